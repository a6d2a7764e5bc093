"""`ndport capture`, around programs of their own."""

import json
import subprocess
import sys

import h5py
import pytest

from tests.support import ndport

LIBRARY = """
import os, signal

def work(a, ending):
    if ending == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    return a + 1

def spin(n):
    total = 0.0
    for i in range(n):
        total += i * 0.5
    return total

def report(value):
    return eval("value")
"""
MAIN = """
import sys
early = "numpy" in sys.modules
import numpy as np
from tool import work
from tool.inner import report, spin

def local(x):
    return 2 * x

print(sys.argv[1:], sys.path, early, getattr(sys, "customised", None))
print("to stderr", file=sys.stderr)
for n in range(3):
    print(local(work(np.full(2, n), sys.argv[1])), report(spin(100_000)))
sys.exit(int(sys.argv[2]))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool/__init__.py").write_text("from tool.inner import work")
    (tmp_path / "tool/inner.py").write_text(LIBRARY)
    (tmp_path / "tool/__main__.py").write_text(MAIN)
    return tmp_path


def program(ending="go", status=0):
    return [sys.executable, "-m", "tool", ending, str(status)]


def test_the_program_behaves_as_it_does_alone(project, monkeypatch):
    (project / "site").mkdir()
    (project / "site/sitecustomize.py").write_text("import sys; sys.customised = True")
    monkeypatch.setenv("PYTHONPATH", f"{project / 'site'}", prepend=":")
    command = [*program(status=3), "--", "-o"]
    alone = subprocess.run(command, cwd=project, capture_output=True, text=True)
    done = ndport(
        "capture", "tool:work", "--invocation=3", "-o", "a b", "--", *command, cwd=project
    )
    assert (done.returncode, done.stdout) == (3, alone.stdout) and "False True" in done.stdout
    assert done.stderr.startswith(f"{alone.stderr}ndport: captured call 3")
    with h5py.File(project / "a b/capture.h5") as file:
        assert list(file["result"]) == [3, 3]

    before = (project / "a b/capture.h5").read_bytes()
    again = ndport("capture", "tool:work", "-o", "a b", "--", *command, cwd=project)
    assert (again.returncode, again.stdout) == (2, "") and "exists" in again.stderr
    assert (project / "a b/capture.h5").read_bytes() == before


def test_a_function_of_the_main_module_gives_a_kernel_that_check_accepts(project):
    assert ndport("capture", "__main__:local", "--", *program(), cwd=project).returncode == 0
    assert ndport("check", "local", cwd=project).returncode == 0


@pytest.mark.parametrize(
    "words, status, message",
    [
        (
            ["tool:work", "--invocation", "4", "--", *program()],
            1,
            "called 3 times, so invocation 4",
        ),
        (["tool:spin", "--", *program(status=5)], 5, "never called; did you mean tool.inner:spin?"),
        (["tool:work", "--", *program("kill")], 137, "ended during the call"),
        (["tool:work", "--", sys.executable, "-m", "cProfile", "tool/inner.py"], 1, "a profiler"),
        (["tool:work", "--", "true"], 1, "started no Python"),
        (["tool:work", "--", "absent.py"], 2, "try `python absent.py`"),
        (["work", "--", *program()], 2, "pkg.module:function"),
        (["tool:work", "python", "app.py"], 2, "after `--`"),
    ],
)
def test_a_failed_capture_says_why_and_leaves_nothing(project, words, status, message):
    done = ndport("capture", "-o", "out", *words, cwd=project)
    assert done.returncode == status and message in done.stderr, done.stderr
    assert not (project / "out").exists()


def test_a_file_that_a_kill_left_behind_does_not_pass_for_whole(project):
    code = "import ndport, tool\nwith ndport.capture(tool.work, 'out'): tool.work(1, 'kill')"
    assert subprocess.run([sys.executable, "-c", code], cwd=project).returncode == -9
    (partial,) = (project / "out").iterdir()
    assert "there is no capture" in ndport("replay", project / "out").stderr
    done = ndport("replay", partial)
    assert done.returncode == 2 and "incomplete" in done.stderr


def test_find_lists_only_the_programs_own_functions(project):
    done = ndport("capture", "--find", "--json", "--", *program(), cwd=project)
    rows = {row["function"]: row for row in json.loads(done.stdout)["results"]}
    assert {name: (row["calls"], row["translates"]) for name, row in rows.items()} == {
        "tool.inner:spin": (3, True),
        "tool.inner:work": (3, True),
        "tool.inner:report": (3, False),
        "tool.__main__:local": (3, True),
    }
    assert rows["tool.inner:report"]["message"]
    assert 0 < sum(row["own_share"] for row in rows.values()) <= 1


def test_one_run_records_several_functions_and_says_which_it_missed(project):
    functions = "tool:work", "tool.inner:spin", "__main__:local", "tool.inner:work", "tool:absent"
    done = ndport("capture", *functions, "-o", "out", "--", *program(), cwd=project)
    assert done.returncode == 1 and "tool:absent was not captured" in done.stderr
    folders = {path.parent.name for path in project.glob("out/*/capture.h5")}
    assert folders == {"tool_work", "spin", "local", "tool_inner_work"}
    with h5py.File(project / "out/local/capture.h5") as file:
        assert list(file["result"]) == [2, 2]
