"""The API on kernel folders: load, translate, check and verify."""

import inspect

import numpy as np
import pytest
import scipy.sparse

import ndport
from tests.api.support import assert_same
from tests.folders import write_kernel
from tests.support import ndport as command
from tests.support import results_of

SOURCE = """import numpy as np

def gaps(edges, out, N, alpha, lag=1, *, mode="plain"):
    out[:] = alpha * (edges[1:] - edges[:-1])
    return out[lag:] * 2, out.sum() / N
"""
MANIFEST = """
parameters: {S: {N: 6}}
input_args: [edges, out, N, alpha, lag]
init:
  arrays: {edges: (N + 1,), out: (N,)}
  scalars: {alpha: 0.5, lag: 1}
output_args: [out]
"""


@pytest.fixture(scope="module")
def gaps(tmp_path_factory):
    return ndport.load(write_kernel(tmp_path_factory.mktemp("load"), "gaps", SOURCE, MANIFEST))


def test_a_loaded_kernel_is_called_as_its_reference(gaps):
    scope = {}
    exec(SOURCE, scope)
    assert inspect.signature(gaps) == inspect.signature(scope["gaps"])
    for n, alpha, lag in ((6, 0.5, 1), (6, 0.5, 1), (3, 2, np.int64(0)), (4, 1.5, -2), (2, 1.0, 5)):
        edges, ours, theirs = np.arange(2 * n + 2.0)[::-2] ** 2, np.zeros(n), np.zeros(n)
        wanted = scope["gaps"](edges, theirs, n, alpha, lag)
        assert_same((gaps(edges, ours, n, alpha, lag), ours), (wanted, theirs))
        assert_same(gaps(edges.copy(), ours, n, alpha, lag), wanted)
        assert_same(gaps(edges, ours, alpha=alpha, lag=lag), wanted)


@pytest.mark.parametrize(
    ("wrong", "exception", "text"),
    [
        ({"edges": np.ones(4, np.float32)}, TypeError, "`edges` must have the dtype float64"),
        ({"edges": [1.0] * 4}, TypeError, "`edges` must be a plain NumPy array"),
        ({"edges": np.ones((4, 1))}, ValueError, "`edges` must be 1-D"),
        ({"edges": np.ones(3)}, ValueError, r"must have \(N \+ 1\) = \(4,\)"),
        ({"N": 2}, ValueError, "`edges` has the shape"),
        ({"out": np.broadcast_to(0.0, 3)}, ValueError, "`out` is read-only"),
        ({"lag": 1.5}, TypeError, "`lag` must be a number that fits int"),
        ({"lag": 2**70}, OverflowError, "does not fit int64"),
        ({"mode": "other"}, TypeError, "the manifest fixes `mode`"),
    ],
)
def test_a_wrong_argument_is_named(gaps, wrong, exception, text):
    with pytest.raises(exception, match=text):
        gaps(**{"edges": np.ones(4), "out": np.ones(3), "N": 3, "alpha": 1.0, **wrong})


def test_fp32_in_fortran_with_an_operand_in_fortran_order():
    gemm = ndport.load("gemm", "fortran", precision="fp32")
    A, B, C = (np.random.default_rng(0).random(s, np.float32) for s in ((2, 3), (4, 3), (2, 4)))
    wanted = 2.0 * A @ B.T + 0.5 * C
    assert gemm(2.0, 0.5, C, A, B.T) is None
    assert_same(C, wanted)


def test_returned_expressions_fill_the_outputs_in_the_manifests_order(tmp_path):
    manifest = """
        parameters: {S: {N: 4}}
        init: {arrays: {a: "(N,)", x: "(N,)", y: "(N,)"}}
        output_args: [y, x]
    """
    path = write_kernel(tmp_path, "both", "def both(a):\n    return a * 2, a * 3\n", manifest)
    assert command("translate", path, "-t", "c", "-o", tmp_path / "out").returncode == 0
    (source,) = (tmp_path / "out").rglob("*fp64.c")
    assert "y[i] = a[i] * 2.0;" in source.read_text()
    assert "x[i] = a[i] * 3.0;" in source.read_text()


def test_a_sparse_operand(tmp_path):
    manifest = """
parameters: {S: {M: 4, N: 5, nnz: 6}}
init: {arrays: {x: (N,)}}
sparse_layouts:
  A:
    logical_shape: [M, N]
    default_dtype: float64
    variants:
      csr:
        buffers:
          - {role: indptr, name: A_indptr, shape: [M + 1], dtype: int64}
          - {role: indices, name: A_indices, shape: [nnz], dtype: int64}
          - {role: data, name: A_data, shape: [nnz], dtype: float64}
configurations: {csr: {A: csr}}
"""
    product = ndport.load(
        write_kernel(tmp_path, "mv", "def mv(A, x):\n    return A @ x, A\n", manifest)
    )
    A, x = scipy.sparse.csr_array(np.triu(np.ones((3, 7)))), np.arange(7.0)
    y, returned = product(A, x)
    assert_same(y, A @ x)
    assert returned is A
    with pytest.raises(TypeError, match="`A` must be a SciPy csr matrix"):
        product(A.tocsc(), x)
    with pytest.raises(ValueError, match="`x` has the shape"):
        product(A, x[1:])


def test_the_api_and_the_command_line_agree(tmp_path):
    folder = write_kernel(tmp_path)
    report = ndport.translate(folder, tmp_path / "ours", targets="c,fortran")
    command("translate", folder, "-o", tmp_path / "its", "-t", "c,fortran", "--openmp", "--blas")
    ours, its = ({x.name: x.read_text() for x in (tmp_path / y).iterdir()} for y in ("ours", "its"))
    assert ours == its
    assert ours.keys() == report.sources.keys()
    verified = ndport.verify(folder, targets=["c"])
    assert verified
    done = command("verify", folder, "-t", "c", "--openmp", "--blas", "--json")
    assert [each.as_json()["status"] for each in verified] == [
        x["status"] for x in results_of(done)
    ]


def test_a_kernel_with_a_problem(tmp_path):
    folder = write_kernel(tmp_path, source="def scale(a, out, alpha):\n    out[:] = b\n")
    report = ndport.check(folder)
    assert not report
    assert str(report).count("scale_numpy.py:2:14: error[name]") == 1
    with pytest.raises(ndport.Refusal, match="`b` is not defined"):
        ndport.translate(folder)
    with pytest.raises(ndport.Refusal, match="`b` is not defined"):
        ndport.load(folder)
    with pytest.raises(ndport.KernelNotFound):
        ndport.load(tmp_path / "missing")
    for takes_a_folder in (ndport.load, ndport.translate, ndport.check, ndport.verify):
        with pytest.raises(TypeError, match=r"`ndport\.jit` takes a function"):
            takes_a_folder(write_kernel)
    with pytest.raises(ValueError, match="there is no preset XL"):
        ndport.check(folder, presets="XL")
    with pytest.raises(ValueError, match="targets must be among"):
        ndport.check(folder, targets="rust")
