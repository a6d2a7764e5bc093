from pathlib import Path

import pytest

from tests.folders import SOURCE, write_kernel
from tests.support import ndport, results_of

QUICK = ("--seeds", 0, "--json")
C = """\
#include <stdint.h>
#include "offset.h"
void scale_fp64(const double *a, double *out, int64_t M, int64_t N, double alpha,
                uint8_t *workspace, int64_t workspace_size) {
    #pragma omp parallel for
    for (int64_t i = 0; i < M * N; i++) out[i] = alpha * a[i] + OFFSET;
}
"""
CPP = """\
#include "scale_fp64.hpp"
void scale_fp64(const double *a, double *out, int64_t M, int64_t N, double alpha,
                uint8_t *, int64_t) {
    for (int64_t i = 0; i < M * N; i++) out[i] = alpha * a[i] + 0.625;
}
"""
FORTRAN = """\
subroutine scale_fp32(a, out, m, n, alpha) bind(c)
  use iso_c_binding
  integer(c_int64_t), value :: m, n
  real(c_float), value :: alpha
  real(c_float) :: a(m * n), out(m * n)
  out = alpha * a + 0.625
end subroutine
"""
PYTHON = {
    "same": (SOURCE, "ok", ""),
    "returning": ("def scale(a, alpha):\n    return alpha * a + 0.625", "ok", ""),
    "renamed": ("def scale(x, y, k):\n    y[:] = k * x + 0.625", "ok", ""),
    "relative": ("from .scale_numpy import scale", "ok", ""),
    "wrong": (SOURCE.replace("0.625", "0.626"), "mismatch", "out[0, 0] is"),
    "clobbering": (SOURCE + "    a[1, 2] = 0", "mismatch", "a[1, 2] is 0.0"),
    "copying": ("def scale(a, out, alpha): return alpha * a", "mismatch", "is not compared"),
    "silent": ("def scale(a, alpha):\n    pass", "mismatch", "it returns 0 values"),
    "raising": (SOURCE + "    1 / 0", "mismatch", "ZeroDivisionError at raising_reference.py:3"),
    "exiting": ("import os\ndef scale(a, out, alpha): os._exit(3)", "crashed", "exit status 3"),
    "unparsable": ("def scale(", "build-failed", "SyntaxError"),
    "nameless": ("def other(): pass", "refused", "defines no function `scale`"),
    "demanding": ("def scale(a, out, alpha, more): pass", "refused", "needs `more`"),
    "absent": (None, "skipped", "there is no"),
}


def test_against_the_python_reference_of_each_kernel(tmp_path):
    for name, (text, _, _) in PYTHON.items():
        folder = write_kernel(tmp_path, name).parent
        (folder / "scale_numpy.py").write_text(SOURCE)
        if text:
            (folder / f"{name}_reference.py").write_text(text)
    done = ndport("verify", tmp_path, "--against", "{k}_reference.py", *QUICK)
    results = {Path(one["kernel"]).name: one for one in results_of(done)}
    assert done.returncode == 1
    for name, (_, status, message) in PYTHON.items():
        assert results[name]["status"] == status and message in results[name]["message"], name
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(("name", "text"), [("mine.cpp", CPP), ("scale_fp32.f90", FORTRAN)])
def test_against_a_source_with_our_abi(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    done = ndport("verify", write_kernel(tmp_path), "--against", name, *QUICK, cwd=tmp_path)
    assert [(one["status"], one["files"]) for one in results_of(done)] == [("ok", [name])]


def test_a_changed_header_is_not_hidden_by_the_cache(tmp_path):
    (tmp_path / "mine.c").write_text(C)
    for offset, status in (("0.625", 0), ("0.626", 1)):
        (tmp_path / "offset.h").write_text(f"#define OFFSET {offset}\n")
        done = ndport("verify", write_kernel(tmp_path), "--against", tmp_path / "mine.c", *QUICK)
        assert done.returncode == status, done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--against", "absent.c"), "cannot read absent.c"),
        (("--against", "notes.txt"), "give a file that ends in"),
        (("--against", "a.c", "--siblings"), "not both"),
        (("--siblings",), "no siblings on disk"),
    ],
)
def test_wrong_usage(tmp_path, arguments, message):
    done = ndport("verify", write_kernel(tmp_path), *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_siblings_are_the_files_on_disk(tmp_path):
    folder = write_kernel(tmp_path).parent
    ndport("regen", folder, "-t", "c")
    (folder / "cpp_backend/scale_fp64.c").write_text(
        C.replace('include "offset.h"', "define OFFSET 1")
    )
    (folder / "scale_numba_np.py").write_text(SOURCE)
    results = results_of(ndport("verify", folder, "--siblings", *QUICK))
    assert [(Path(one["files"][0]).name, one["precision"], one["status"]) for one in results] == [
        ("scale_fp64.c", "fp64", "mismatch"),
        ("scale_numba_np.py", "fp64", "ok"),
        ("scale_fp32.c", "fp32", "ok"),
        ("scale_numba_np.py", "fp32", "ok"),
    ]
    missing = ndport("verify", folder, "--siblings", "-t", "fortran")
    assert missing.returncode == 1 and "scale_fp64.f90: there is no such file" in missing.stdout


def test_the_override_of_a_kernel_that_does_not_translate(tmp_path):
    folder = write_kernel(tmp_path, source=SOURCE.replace("0.625", "eval('0.625')")).parent
    (folder / "cpp_backend").mkdir()
    (folder / "cpp_backend/scale_fp64.c").write_text(C)
    (folder / "cpp_backend/offset.h").write_text("#define OFFSET 0.625\n")
    (result,) = results_of(ndport("verify", folder, "--siblings", *QUICK))
    assert result["status"] == "ok" and "cannot translate" in result["warnings"][0]
