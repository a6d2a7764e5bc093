"""Passes that reorder trips for the processor's sake, at sizes that enter their paths."""

import re

import numpy as np
import pytest

import ndport
from ndport.translator.options import Options
from tests.folders import MANIFEST, write_kernel
from tests.passes.test_loops import THREADS, arrays, checked, kernel_text, random
from tests.support import ALL_TARGETS, assert_matches

BLAS = Options(openmp=True, blas=True)


@pytest.fixture(params=[1, 3])
def threads(request, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(request.param))


def test_mean_and_variance_share_a_sum_over_merged_axes():
    source = """
        def kernel(x, out):
            mean = x.mean(axis=(1, 2, 3), keepdims=True)
            out[:] = (x - mean) / np.sqrt(x.var(axis=(1, 2, 3), keepdims=True) + 1e-5)
    """
    text = checked(source, **arrays("x out", 3, 5, 7, 11), also=[arrays("x out", 2, 1, 3, 1)])
    assert text.count("omp simd reduction") == 2
    assert text.count("for (") == 6  # samples, two blocked sums and the result


def test_a_reduction_is_repeated_once_its_input_has_changed():
    source = """
        def kernel(x, starts, out):
            before, first = x.sum(axis=1), starts[0]
            x[0, 0] = 5.0
            starts[0] = 1
            out[:] = before - x.sum(axis=1) + x[:, first] - x[:, starts[0]]
    """
    assert_matches(source, x=random(4, 20), starts=np.array([2]), out=np.zeros(4))


@pytest.mark.parametrize(("columns", "has_lanes"), [(7, False), (70, True)])
def test_a_sum_that_is_short_at_every_preset_keeps_its_order(tmp_path, columns, has_lanes):
    source = """
        def scale(a, out, alpha):
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    alpha += a[i, j]
                out[i, 0] = alpha
    """
    path = write_kernel(tmp_path, source=source, manifest=MANIFEST.replace("M: 7", f"M: {columns}"))
    ndport.translate(path, tmp_path / "out", targets=["c"])
    assert ("omp simd reduction" in (tmp_path / "out/scale_fp64.c").read_text()) == has_lanes


def test_slices_between_the_same_offsets_need_no_test_of_their_lengths():
    source = """
        def kernel(a, b, starts, out):
            for i in range(len(out)):
                out[i] = a[starts[i] : starts[i + 1]] @ b[starts[i] : starts[i + 1]]
    """
    text = checked(source, **arrays("a b", 90), starts=np.array([0, 7, 7, 8, 90]), out=np.zeros(4))
    assert "ValueError" not in text


@pytest.mark.parametrize("part", ["np.triu(w, 1)", "np.tril(w, -2)", "np.triu(w, 30)"])
def test_a_triangle_is_computed_only_where_it_counts(part):
    source = f"""
        def kernel(x, y):
            w = np.exp(x[:, None] - y[None, :])
            return np.sum({part})
    """
    inputs = {"x": random(23), "y": random(17)}
    text = checked(source, **inputs, also=[{"x": random(3), "y": random(41)}])
    assert not re.search(r"\? (exp|0\.0)", text)


TRIDIAGONAL = """
    def kernel(b, d):
        c = np.empty_like(b)
        last = 1.0 / b[:, 0]
        c[:, 0] = last
        for k in range(1, b.shape[1]):
            last = 1.0 / (b[:, k] - 0.25 * last)
            c[:, k] = last
            d[:, k] -= 0.25 * d[:, k - 1] * c[:, k - 1]
        for k in range(b.shape[1] - 2, -1, -1):
            d[:, k] = (d[:, k] - d[:, k + 1]) * c[:, k]
"""
BY_ROWS = """
    def kernel(b, d):
        for i in range(1, b.shape[0]):
            pivot = b[i, 0]
            for k in range(1, b.shape[1]):
                pivot = b[i, k] - 0.25 / pivot
                d[i, k] /= pivot
            d[i, 0] = pivot
"""


@pytest.mark.parametrize("source", [TRIDIAGONAL, BY_ROWS])
def test_recurrences_run_side_by_side(source):
    def inputs(*shape):
        return {"b": 3 + random(*shape), "d": random(*shape)}

    others = [inputs(1, 2), inputs(8, 1), inputs(6, 9)]
    made = assert_matches(
        source, options=THREADS, targets=("c", "fortran"), **inputs(1003, 50), also=others
    )
    assert source is TRIDIAGONAL or "first += " in made.files["kernel_fp64.c"]


def test_rows_that_depend_on_each_other_stay_in_order():
    source = BY_ROWS.replace("d[i, k] /= pivot", "d[i, k] = d[i - 1, -k] / pivot")
    assert "first += " not in checked(source, b=3 + random(9, 8), d=random(9, 8))


def test_a_transpose_goes_square_by_square():
    source = "def kernel(a, b, out): out[1:, :] = a[1:] + b.T[:-1]"
    small = {"b": random(5, 3), **arrays("a out", 3, 5)}
    assert "j0 +=" in checked(source, b=random(530, 301), **arrays("a out", 301, 530), also=[small])


def test_attention_takes_one_head_at_a_time(threads):
    source = """
        def kernel(q, k, v, out):
            scores = np.exp(q @ k.swapaxes(-1, -2))
            out[:] = (scores / scores.sum(axis=-1, keepdims=True)) @ v
    """
    others = [arrays("q k v out", *shape) for shape in [(1, 1, 70, 9), (2, 2, 1, 5), (2, 2, 5, 1)]]
    inputs = arrays("q k v out", 2, 3, 37, 18)
    made = assert_matches(source, options=BLAS, targets=("c", "fortran"), also=others, **inputs)
    text = kernel_text(made.files["kernel_fp64.c"])
    assert text.count("omp parallel") == 1 and "collapse(2)" in text


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions_in_vector_loops_keep_their_edges(dtype):
    limit = np.log(np.finfo(dtype).max)
    parts = [0.0, -0.0, 1.5, -2.0, 1e-30, limit + 0.25, -30.0, np.inf, -np.inf, np.nan]
    z = np.array([complex(a, b) for a in parts for b in parts if b != limit + 0.25], dtype)
    source = """
        def kernel(z, re, im, size):
            w = np.exp(z)
            re[:], im[:], size[:] = w.real, w.imag, np.abs(z)
    """
    for chosen in (np.abs(z.real) < 31, np.abs(z.real) >= 31, np.isnan(z.real)):
        outputs = {name: np.zeros_like(z.real[chosen]) for name in ("re", "im", "size")}
        made = assert_matches(source, targets=ALL_TARGETS, z=z[chosen], **outputs)
    assert "cexp" not in made.files["kernel_fp64.c"]
    assert "holds" not in made.files["kernel_fp64.c"]  # GCC would leave the loop scalar


def test_an_array_whose_length_is_read_twice_is_read_again_once_it_has_changed():
    source = """
        def kernel(counts, x, out):
            first = counts[0]
            again = counts[0]
            rows, picks = x[:again].copy(), np.zeros(again, np.int64)
            before, old = rows.sum(axis=0), picks[1]
            rows[1] += first
            picks[counts[1]] = 2
            out[:] = before * rows.sum(axis=0) + old + picks[1]
    """
    assert_matches(source, counts=np.array([4, 1]), x=random(6, 3), out=np.zeros(3))


def test_the_largest_integer_serves_as_no_limit():
    source = """
        import sys
        def kernel(x, out, limit, most):
            for j in range(len(x)):
                if j <= limit:
                    out[0, j] = x[j]
            for i in range(len(x)):
                for j in range(len(x)):
                    if j - i < limit:
                        out[1, i] += x[j]
                for j in range(len(x)):
                    if j - i <= sys.maxsize:
                        out[1, i] += x[j]
            for i in range(len(x)):
                out[2, i] = np.where(np.arange(len(x)) > limit, np.exp(x * x[i]), 0.0).sum()
            for k in range(most):
                total = 0.0
                for j in range(2 * k + 1):
                    total += np.exp(x[j])
                out[3, k] = total
                if k > 5:
                    break
    """
    others = [{"limit": 2**63 - 1, "most": 2**63 - 1}, {"limit": -3}]
    inputs = {"x": random(20), "out": np.zeros((4, 20)), "limit": 5, "most": 3}
    assert_matches(source, targets=("c", "fortran"), also=others, **inputs)


def test_a_collapsed_nest_does_not_divide_by_its_empty_outer_range():
    source = """
        def kernel(x, out, groups):
            for g in range(groups):
                out[g, : len(x) // groups] = np.exp(x[: len(x) // groups]) + g
    """
    inputs = {"x": random(9, 5), "out": np.zeros((2, 9, 5)), "groups": 2}
    assert "collapse(2)" in checked(source, **inputs, also=[{"groups": 0}])
