"""Runs docs/tutorial-library.md as it is printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

PAGE = (ROOT / "docs/tutorial-library.md").read_text("utf-8")


def test_the_tutorial_ends_in_a_cmake_project_that_gives_pythons_numbers(tmp_path):
    for name, text in re.findall(r"Save this as `(\S+)`.*?^```\w+\n(.*?)^```", PAGE, re.M | re.S):
        (tmp_path / name).write_text(text)
    steps = re.findall(r"^```sh\n(.*?)^```\n\n```text\n(.*?)^```", PAGE, re.M | re.S)
    assert len(steps) == PAGE.count("```sh") and steps[-1][1].endswith(steps[0][1])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for commands, shown in steps:
        done = subprocess.run(
            ["bash", "-ec", f'ndport() {{ python -m ndport "$@"; }}\n{commands}'],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stdout) == (0, shown), done.stderr
