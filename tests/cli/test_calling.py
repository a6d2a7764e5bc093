"""Runs the programs and commands of docs/calling.md as they are printed."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT

PAGE = (ROOT / "docs/calling.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", PAGE, re.MULTILINE))
MAIN_FILES = {"c": "main.c", "cpp": "main.cpp", "fortran": "main.f90"}


def blocks_of(*titles):
    text = "".join(SECTIONS[title] for title in titles)
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "titles", [["From C"], ["From C++"], ["From Fortran"], ["From C", "Threads and BLAS"]], ids=str
)
def test_a_main_program_prints_what_the_page_shows(tmp_path, titles):
    blocks = blocks_of(*titles)
    for language, text in blocks:
        if language in MAIN_FILES:
            (tmp_path / MAIN_FILES[language]).write_text(text)
    last = dict(blocks)
    done = subprocess.run(
        ["bash", "-ec", f'ndport() {{ "$PYTHON" -m ndport "$@" >&2; }}\n{last["sh"]}'],
        cwd=tmp_path,
        env={**os.environ, "PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == last["text"]
