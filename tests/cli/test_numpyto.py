"""The stand-in for HPCAgent-Bench's translator, called as its harness calls it."""

import ctypes
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from ndport.cli.numpyto import run_protocol
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.tasks.numpyto import dtypes, emit_io, sanitize
from tests.support import ndport

KERNEL = "def scale(x, y, alpha):\n    # a hint\n    y[:] = alpha * x.reshape(-1, 2).sum(axis=1)\n"
DESCRIPTION = {
    "name": "Scaled pairs",
    "module_name": "k",
    "func_name": "scale",
    "domain": "none",
    "parameters": {"S": {"N": 6, "M": 3}, "L": {"N": 7, "M": 3}},  # NumPy raises at L
    "input_args": ["x", "y", "alpha"],
    "array_args": ["x", "y"],
    "output_args": ["y"],
    "init": {
        "func_name": "",
        "input_args": [],
        "arrays": {"y": "(M,)"},
        "shapes": {"x": "(N,)"},
        "scalars": {"alpha": 0.5},
    },
}


@pytest.fixture
def numpyto(tmp_path, monkeypatch):
    """Runs the command in a kernel's folder, and gives its exit status or its last words."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr("gc.set_threshold", lambda threshold: None)
    (tmp_path / "k_numpy.py").write_text(KERNEL)
    (tmp_path / "info.json").write_text(json.dumps({"benchmark": DESCRIPTION}))

    def run(target, *flags, out="cpp_backend"):
        given = ["--kernel", "k_numpy.py", "--bench-info", "info.json", "--out", out, *flags]
        monkeypatch.setattr(sys, "argv", ["numpyto", "--target", target, *given])
        with pytest.raises(SystemExit) as ending:
            run_protocol(None)
        return ending.value.code

    return run


def test_the_source_has_the_harnesss_symbol_and_fails_where_numpy_does(numpyto, tmp_path):
    assert numpyto("c", "--precision", "float32", "--config", "csr") == 0
    source = tmp_path / "cpp_backend/k_csr_fp32.c"
    assert source.with_suffix(".cpp").exists()
    library = ctypes.CDLL(build_library(source.name, source.read_text(), find_toolchain("c")))
    x, y = np.arange(7, dtype=np.float32), np.zeros(3, np.float32)

    def call(function, count):  # with no workspace
        return function(x.ctypes, y.ctypes, *map(ctypes.c_int64, (3, count)), ctypes.c_float(2))

    call(library.k_csr_fp32, 6)
    assert y.tolist() == [2, 10, 18] and call(library.k_csr_fp32_try, 7) != 0


@pytest.mark.parametrize(
    "arguments, out, written",
    [
        (["fortran"], "cpp_backend", ["cpp_backend/k_fp64.f90", "k_cpp.py"]),
        (["cpp_omp"], "elsewhere", ["elsewhere/k_fp64_omp.cpp"]),
        (["numba", "--suffix", "np", "--sanitize"], ".", ["k_numba_np.py"]),
    ],
)
def test_each_target_has_its_files(arguments, out, written, numpyto, tmp_path):
    assert numpyto(*arguments, out=out) == 0
    assert all(emit_io.is_generated(name) for name in written)
    assert ("a hint" in (tmp_path / written[0]).read_text()) != ("--sanitize" in arguments)


def test_an_edit_stays_and_a_refusal_removes_stale_code(numpyto, tmp_path):
    assert numpyto("c") == 0
    edited, stale = tmp_path / "cpp_backend/k_fp64.c", tmp_path / "cpp_backend/k_fp64.cpp"
    edited.write_text(text := edited.read_text() + "// mine\n")
    assert numpyto("c") == 0 and emit_io.is_override(edited)
    (tmp_path / "k_numpy.py").write_text(KERNEL + "    open('f')\n")
    assert "k_numpy.py:4" in numpyto("c")
    assert edited.read_text() == text and not stale.exists()


def test_a_wrong_description_is_named(numpyto, tmp_path):
    (tmp_path / "info.json").write_text("[]")
    assert "no object `benchmark`" in numpyto("c")


def test_the_packages_lead_here_and_name_what_is_lacking(numpyto, tmp_path):
    folder = ndport("numpyto", "packages", cwd=tmp_path).stdout.strip()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, *sys.path])}

    def last_line(*arguments):
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
        return done.stderr.decode().splitlines()[-1]

    flags = "--kernel", "k_numpy.py", "--out", "."
    assert "no CuPy" in last_line("-m", "numpyto_cupy.cli", "emit", *flags)
    imports = "numpyto_common.dtypes, numpyto_common.emit_io, numpyto_common.sanitize, numpyto_jax"
    assert "no JAX" in last_line("-c", f"import {imports}; numpyto_jax.emit_jax('', 'f')")
    (tmp_path / "packages/numpyto_c/cli.py").write_text("mine = 1\n")
    assert "not ndport's" in ndport("numpyto", "packages", cwd=tmp_path).stderr


def test_the_harness_may_replace_only_its_own_files(tmp_path):
    path = tmp_path / "k_cpp.py"
    assert [emit_io.write_generated(path, x, source="a\nb") for x in ("1", "2")] == ["ok", "ok"]
    assert path.read_text().split("\n")[1:] == ["2"]
    path.write_text("mine")
    assert emit_io.write_generated(path, "3") == "override" and path.read_text() == "mine"


def test_dtypes_have_numpys_sizes():
    for name, row in dtypes.REGISTRY.items():
        stored = np.dtype(dtypes.storage_dtype(name))
        assert row.ctype is None or np.dtype(dtypes.ctype_for(name)) == stored
        assert dtypes.numpy_for_kind(dtypes.ptr_kind(name)) == stored.name


@pytest.mark.parametrize(
    "language, text, expected",
    [
        ("c", '// (c) Me\n\n// how\nint/**/go = "go//";', '// (c) Me\n\n\nint f1 = "go//";'),
        ("python", "# Licence: X\n#\n# how\ngo = '#go'  # why", "# Licence: X\n\n\nf1 = '#go'  "),
        ("fortran", "! how\n!$omp simd\ncall GO(ago)", "\n!$omp simd\ncall f1(ago)"),
    ],
)
def test_sanitizing_keeps_licences_strings_and_directives(language, text, expected):
    names = sanitize.build_name_map(["main"], ["main", "go"])
    assert sanitize.mangle(sanitize.strip_comments(text, language), language, names) == expected
