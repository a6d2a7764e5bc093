"""Matrix products: BLAS calls, the packed routine, and nests that users wrote by hand."""

import numpy as np
import pytest

from ndport.translator.options import Options
from tests.support import ALL_TARGETS, PLAIN, TUNED, assert_matches, generated

THREADS = Options(openmp=True)
BOTH = pytest.mark.parametrize("options", [TUNED, THREADS], ids=["blas", "own"])


def random(*shape, dtype=np.float64):
    rng = np.random.default_rng(sum(shape))
    values = rng.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(-1, 1, shape)
    return values.astype(dtype)


def c_source(translation):
    return next(text for name, text in translation.files.items() if name.endswith(".c"))


def product_calls(text):
    return text.count("    multiply_float64(") or text.count("dgemm('")


LAYOUTS = """
    def kernel(a, b, bt, at, plain, left, right, window, stepped, flipped, updated):
        plain[:] = a @ b
        left[:] = at.T @ b
        right[:] = (a @ bt.T).T
        window[1:, 2:] = a[1:, 1:] @ b[1:, 2:]
        stepped[:, ::2] = a[:, ::2] @ b[::2, ::2]
        flipped[:] = a[::-1] @ b[:, ::-1]
        updated -= 0.5 * (at.T @ bt.T)
"""


def layouts(m, n, k):
    results = dict.fromkeys(("plain", "left", "window", "stepped", "flipped", "updated"), (m, n))
    shapes = {"a": (m, k), "b": (k, n), "bt": (n, k), "at": (k, m), "right": (n, m)} | results
    return {name: random(*shape) for name, shape in shapes.items()}


@BOTH
def test_transposed_strided_and_empty_operands(options):
    others = [layouts(*sizes) for sizes in [(0, 5, 3), (4, 0, 3), (4, 5, 0), (1, 1, 1), (7, 2, 3)]]
    translation = assert_matches(
        LAYOUTS, options=options, targets=ALL_TARGETS, also=others, **layouts(131, 277, 301)
    )
    assert product_calls(c_source(translation)) >= 7


def test_beside_a_batch_one_thread_still_calls_blas_in_every_layout(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    source = LAYOUTS + "        return a[:, :, None] @ a[:, None, :] @ (a[:, :, None] * b)"
    others = [layouts(*sizes) for sizes in [(0, 5, 3), (4, 5, 0), (1, 1, 1), (1, 3, 2), (7, 1, 3)]]
    made = assert_matches(source, options=TUNED, also=others, **layouts(13, 27, 30))
    assert c_source(made).count("dgemm('") == 4


def test_transposes_and_windows_need_no_copy():
    source = "def kernel(a, b, c):\n    c[1:] += a.T[1:] @ b.T"
    text = generated(source, options=TUNED, a=random(5, 6), b=random(7, 5), c=random(6, 7))
    assert "dgemm('T', 'T'" in text
    assert "for (" not in text and "packed" not in text


@BOTH
def test_batches_merge_into_rows_or_become_loops(options):
    source = """
        def kernel(x, w, q, k, merged, scores, heads):
            merged[:] = np.maximum(x @ w, 0.0)
            scores[:] = q @ np.swapaxes(k, 1, 2)
            heads[:] = np.einsum("bid,bjd->ijb", q, k)
    """
    inputs = {"x": (3, 40, 50), "w": (50, 30), "q": (3, 40, 50), "k": (3, 30, 50)}
    inputs |= {"merged": (3, 40, 30), "scores": (3, 40, 30), "heads": (40, 30, 3)}
    arrays = {name: random(*shape) for name, shape in inputs.items()}
    assert product_calls(c_source(assert_matches(source, options=options, **arrays))) == 3


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.complex128])
def test_every_precision_and_conjugates(dtype):
    source = """
        def kernel(a, b, x, y, gram, mixed, ax, ya):
            gram[:] = a.conj().T @ a
            mixed[:] = a.conj() @ b
            ax[:] = b @ x
            ya[:] = a.conj().T @ y
    """
    shapes = {"a": (9, 7), "b": (7, 8), "x": (8,), "y": (9,), "gram": (7, 7), "mixed": (9, 8)}
    shapes |= {"ax": (7,), "ya": (7,)}
    arrays = {name: random(*shape, dtype=dtype) for name, shape in shapes.items()}
    text = c_source(assert_matches(source, options=TUNED, targets=("c", "fortran"), **arrays))
    prefix = {np.float32: "s", np.complex64: "c", np.complex128: "z"}[dtype]
    assert f"{prefix}gemm_(" in text and f"{prefix}gemv_(" in text


def test_an_empty_matrix_vector_product_is_zero():
    source = "def kernel(a, x, y):\n    y[:] = a @ x"
    empty = {"a": random(6, 0), "x": random(0), "y": np.full(6, np.nan)}
    inputs = {"a": random(6, 5), "x": random(5), "y": np.full(6, np.nan)}
    assert "dgemv_(" in c_source(assert_matches(source, options=TUNED, also=[empty], **inputs))


@BOTH
def test_a_zero_factor_keeps_nans(options):
    source = "def kernel(alpha, beta, a, b, c):\n    c[:] = alpha * (a @ b) + beta * c"
    a, c = random(20, 21), random(20, 22)
    a[3, 4], c[7, 8] = np.inf, np.nan
    zeros = [{"alpha": 0.0}, {"beta": 0.0}]
    assert_matches(
        source, options=options, also=zeros, alpha=2.0, beta=3.0, a=a, b=random(21, 22), c=c
    )


@BOTH
def test_a_product_may_read_the_array_that_it_updates(options):
    source = """
        def kernel(a, b):
            a[20:, 20:] -= a[20:, :20] @ a[:20, 20:]
            b[:] = b @ b
            b += b @ b.T
    """
    assert_matches(source, options=options, a=random(50, 50), b=random(30, 30))


def test_tiny_products_and_dots_stay_inline():
    source = "def kernel(a, r, v, out):\n    out[:] = (a @ r) * (v @ v)"
    shapes = {"a": "(N, 3)", "r": "(3, 3)", "out": "(N, 3)"}
    inputs = {"a": random(9, 3), "r": random(3, 3), "v": random(11), "out": random(9, 3)}
    text = c_source(assert_matches(source, options=TUNED, shapes=shapes, **inputs))
    assert "gemm" not in text and "gemv" not in text


@BOTH
def test_products_written_as_loops(options):
    source = """
        def kernel(a, b, c, d, e, f):
            m, k = a.shape
            n = b.shape[1]
            for i in range(m):
                for j in range(n):
                    c[i, j] *= 0.5
                    for p in range(k):
                        c[i, j] += 2.0 * a[i, p] * b[p, j]
            for p in range(1, k):
                for i in range(2, m):
                    for j in range(n):
                        d[i, j] -= a[i, p] * b[p - 1, j]
            for i in range(m):
                e[i] = a[i] @ b
            for i in range(1, m):  # each row needs the one before
                for j in range(n):
                    for p in range(min(k, n)):
                        f[i, j] += f[i - 1, p] * b[p, j] * 0.125
    """
    arrays = {name: random(23, 19) for name in "cdef"}
    translation = assert_matches(
        source, options=options, a=random(23, 29), b=random(29, 19), **arrays
    )
    assert product_calls(c_source(translation)) == 3


CONVOLUTION = """
    def kernel(x, w, bias, out, stride, groups):
        n, channels, _, _ = x.shape
        filters, per_group, kh, kw = w.shape
        for b in range(n):
            for f in range(filters):
                g = f // (filters // groups)
                for y in range((x.shape[2] - kh) // stride + 1):
                    for z in range((x.shape[3] - kw) // stride + 1):
                        total = bias[f]
                        for c in range(per_group):
                            for i in range(kh):
                                for j in range(kw):
                                    pixel = x[b, g * per_group + c, y * stride + i, z * stride + j]
                                    total += pixel * w[f, c, i, j]
                        out[b, f, y, z] = total
"""


@BOTH
def test_grouped_and_strided_convolution(options):
    inputs = {"x": random(2, 4, 15, 47), "w": random(14, 2, 3, 2), "bias": random(14)}
    inputs["out"] = random(2, 14, 13, 46)
    others = [{"stride": 1}, {"stride": 3, "groups": 1}]
    translation = assert_matches(
        CONVOLUTION, options=options, also=others, stride=2, groups=2, **inputs
    )
    assert product_calls(c_source(translation)) >= 1


@BOTH
def test_transposed_convolution(options):
    source = """
        def kernel(x, w, out, stride, pad):
            for b in range(x.shape[0]):
                for c in range(x.shape[1]):
                    for y in range(x.shape[2]):
                        for z in range(x.shape[3]):
                            for i in range(w.shape[2]):
                                oy = y * stride - pad + i
                                if 0 <= oy < out.shape[2]:
                                    for j in range(w.shape[3]):
                                        oz = z * stride - pad + j
                                        if 0 <= oz < out.shape[3]:
                                            for f in range(w.shape[1]):
                                                out[b, f, oy, oz] += x[b, c, y, z] * w[c, f, i, j]
    """
    x = random(2, 6, 19, 29)
    x[1, 2, 0, 0] = np.inf
    inputs = {"x": x, "w": random(6, 5, 3, 4), "out": random(2, 5, 36, 55)}
    others = [{"stride": 3, "pad": 5}, {"stride": 0}]
    translation = assert_matches(source, options=options, also=others, stride=2, pad=1, **inputs)
    assert product_calls(c_source(translation)) >= 1


def test_a_window_summed_by_numpy_is_one_product():
    source = """
        def kernel(x, w, out):
            k = w.shape[0]
            for i in range(x.shape[1] - k + 1):
                out[:, i] = np.sum(x[:, i : i + k, :, None] * w[None], axis=(1, 2))
    """
    shapes = {"x": "(B, L, C)", "w": "(K, C, F)", "out": "(B, L - K + 1, F)"}
    arrays = {"x": (2, 700, 5), "w": (3, 5, 17), "out": (2, 698, 17)}
    inputs = {name: random(*shape, dtype=np.float32) for name, shape in arrays.items()}
    text = c_source(assert_matches(source, options=PLAIN, shapes=shapes, **inputs))
    assert "    multiply_float32(" in text


def test_products_both_in_a_branch_and_beside_it():
    source = """
        def kernel(a, p, update):
            p[:] = a @ p @ a.T
            if update[0] > 0.0:
                p[:] = p @ a + a
    """
    assert_matches(source, a=random(20, 20), p=random(20, 20), update=np.ones(2))


def test_a_step_of_zero_makes_rows_meet():
    source = """
        def kernel(a, b, c, step):
            for i in range(a.shape[0]):
                for j in range(b.shape[1]):
                    for p in range(a.shape[1]):
                        c[i * step, j] += a[i, p] * b[p, j]
    """
    inputs = {"a": random(9, 8), "b": random(8, 7), "c": random(18, 7)}
    assert_matches(source, options=TUNED, also=[{"step": 0}], step=2, **inputs)
