import shutil
from pathlib import Path

import pytest

from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.signature import SparseOperand
from tests.folders import MANIFEST, write_kernel


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "solver_numpy.py").write_text(
        "def helper(): ...\n"
        "def solve(A, x, weights, spectrum, flags, dt, verbose, order, tol, gain, cap=9, *, k=1):\n"
        "    ...\n"
    )
    return load_manifest(Path(shutil.copy(Path(__file__).with_name("version_1.yaml"), tmp_path)))


def listed(signature):
    return " ".join(
        f"{one.name}:{one.dtype}{'*' * one.is_pointer}{'!' * one.output}"
        for one in signature.arguments
    )


def test_pointers_come_first_and_each_group_is_sorted_by_code_point(manifest):
    assert manifest.warnings == ()
    assert manifest.signature().base == "solver_rows_fp64"
    assert listed(manifest.signature()) == (
        "A_data:float64* A_indices:int64* A_indptr:int64* flags:uint8* history:float64*! "
        "spectrum:complex128* weights:float32* x:float64*! N:int64 dt:float64 gain:float64 "
        "halo:int64 nnz:int64 order:int64 steps:int64 tol:float64 verbose:bool"
    )


def test_fp32_narrows_floats_and_leaves_integers(manifest):
    wide = listed(manifest.signature("fp64"))
    narrow = wide.replace("float64", "float32").replace("complex128", "complex64")
    assert listed(manifest.signature("fp32")) == narrow


def test_shapes_constants_and_sparse_operands(manifest):
    signature = manifest.signature()
    arguments = {one.name: one for one in signature.arguments}
    assert arguments["weights"].shape == (("//", ("*", "N", ("+", "N", 1)), 2), "SPECIES")
    assert arguments["spectrum"].shape == ()
    assert signature.constants == {"SPECIES": 5}
    buffers = {"indptr": "A_indptr", "indices": "A_indices", "data": "A_data"}
    assert signature.sparse == (SparseOperand("A", "csr", ("N", "N"), buffers),)
    assert [name for name in arguments if arguments[name].typed] == ["steps"]
    assert [name for name in arguments if not arguments[name].declared] == ["history", "x", "gain"]


def test_presets_leave_out_what_the_initializer_or_the_matrix_decides(manifest):
    presets = manifest.signature(configuration="loose").presets
    assert list(presets) == ["S", "M"]
    assert presets["M"] == {"N": 80, "dt": 1.0, "halo": 1, "order": 2, "tol": 0.25, "verbose": True}
    assert type(presets["M"]["dt"]) is float


def test_a_configuration_with_undefined_sizes_has_no_signature(manifest):
    with pytest.raises(Refusal, match="size `ND`"):
        manifest.signature(configuration="diagonals")


def test_a_size_may_be_a_constant_of_the_module(tmp_path):
    source = "K = 4\ndef scale(a, out, alpha): ..."
    path = write_kernel(tmp_path, source=source, manifest=MANIFEST.replace("(N, M)", "(N, K)"))
    signature = load_manifest(path).signature()
    assert signature.constants == {"K": 4}
    assert listed(signature) == "a:float64* out:float64*! N:int64 alpha:float64"


def test_all_symbols_are_passed_when_no_shape_names_one(tmp_path):
    path = write_kernel(tmp_path, manifest=MANIFEST.replace("(N, M)", "(3,)"))
    assert listed(load_manifest(path).signature()).endswith("M:int64 N:int64 alpha:float64")
