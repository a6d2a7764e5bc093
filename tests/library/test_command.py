"""What `library` writes, keeps and refuses. Nothing here is compiled."""

import os
import subprocess

import pytest

import ndport as api
from tests.folders import write_kernel
from tests.support import ndport, results_of

MODULE = """\
from helpers import twice


def grow(a):
    a[:] = twice(a)


def total(a):
    return a.sum()
"""
ARRAY = "--arg", "a: float64[N]"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "ops.py").write_text(MODULE)
    (tmp_path / "helpers.py").write_text("def twice(x):\n    return 2 * x\n")
    return tmp_path


def library(project, *words):
    return ndport("library", "ops.py", "--name", "fast", "--no-tests", *words, cwd=project)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ((), 1, "no --arg declares `a`"),
        ((*ARRAY, "--name", "my-lib"), 2, "cannot be named 'my-lib'"),
        ((*ARRAY, "--name", "numpy"), 2, "a package that Python needs"),
        ((*ARRAY, "-t", "c,fortran"), 2, "one target"),
        ((*ARRAY, "-t", "cuda"), 2, "one target, among c, cpp, fortran"),
        ((*ARRAY, "-p", "XL"), 2, "there is no preset XL"),
        ((*ARRAY, "--function", "totl"), 2, "did you mean `total`"),
        ((*ARRAY, "--arg", "b: int"), 2, "no chosen function takes such a `b`"),
        (("--arg", "a: real[N]"), 2, "`real` is not a dtype"),
        ((*ARRAY, "--depfile", "helpers.py"), 2, "helpers.py is no depfile"),
        ((*ARRAY, "-o", "helpers.py"), 2, "it is not a folder"),
    ],
)
def test_bad_input_says_why_and_writes_nothing(project, words, status, message):
    done = library(project, *words)
    assert done.returncode == status and message in done.stdout + done.stderr
    assert files_in(project) == {"ops.py", "helpers.py"}


def test_kernels_that_clash_or_raise_give_no_library(tmp_path):
    for parent in ("one", "other"):
        write_kernel(tmp_path / parent)
    with pytest.raises(api.Refusal, match="has a kernel named `scale` too"):
        api.library([tmp_path / "one", tmp_path / "other"], "both", tmp_path / "lib")
    source = "def scale(a, out, alpha):\n    out[:] = 1 // int(0 * a[0, 0])\n"
    with pytest.raises(RuntimeError, match=r"(?s)NumPy raises ZeroDivisionError.*--no-tests"):
        api.library(write_kernel(tmp_path, source=source), "lib", tmp_path / "lib")
    assert not (tmp_path / "lib").exists()


def test_a_capture_without_a_kernel_is_not_left_out_in_silence(tmp_path):
    write_kernel(tmp_path)
    (tmp_path / "step").mkdir()
    (tmp_path / "step/capture.h5").touch()
    with pytest.raises(api.KernelNotFound, match="step has no kernel"):
        api.library(tmp_path, "lib", tmp_path / "lib")


def test_edits_are_kept_and_files_of_another_target_go(project):
    folder = project / "fast"
    api.library(project / "ops.py", "fast", folder, target="fortran", args=["a: float64[N]"])
    assert {"src/fast.f90", "test/data/grow.bin", "fpm.toml"} <= files_in(folder)
    source = folder / "src/fast.f90"
    source.write_text(edited := source.read_text() + "! mine\n")
    done = library(project, *ARRAY, "-t", "fortran")
    assert done.returncode == 2 and "its checksum shows an edit" in done.stderr
    assert (
        "holds the library `fast`" in library(project, *ARRAY, "--name", "b", "-o", "fast").stderr
    )

    (folder / "CMakeLists.txt").write_text("# mine\n")
    (result,) = results_of(library(project, *ARRAY, "--function", "total", "--json"))
    assert result["warnings"] == ["kept the hand-written fast/CMakeLists.txt"]
    assert source.read_text() == edited and (folder / "CMakeLists.txt").read_text() == "# mine\n"
    assert files_in(folder) == {
        *("CMakeLists.txt", "pyproject.toml", "fast.c", "fast.h", "fast.d", "src/fast.f90"),
        *("python/fast/__init__.py", "python/fast/_calls.py"),
    }
    assert "grow" not in (folder / "fast.h").read_text()


def test_make_translates_again_only_when_a_source_has_changed(project):
    (project / "Makefile").write_text("my\\ lib/fast.c:\n\tfalse\n-include my\\ lib/fast.d\n")

    def is_fresh():
        return subprocess.run(["make", "-q"], cwd=project).returncode == 0

    assert library(project, *ARRAY, "-o", "my lib").returncode == 0
    assert is_fresh()
    for name in ("my lib/fast.c", "ops.py"):  # so that only the helper is newer
        os.utime(project / name, (1e9, 1e9))
    assert not is_fresh()
    assert library(project, *ARRAY, "-o", "my lib").returncode == 0
    assert is_fresh()
