"""Creation, attributes, views, reshaping and joining."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions, kernel_of
from tests.support import assert_fails, assert_matches, refusal

CUBE = np.arange(72.0).reshape(3, 4, 6)


def test_attributes():
    assert_expressions(
        """
        a.shape[1]; a.ndim; a.size; a.nbytes; z.itemsize; np.size(a, -1); np.ndim(x); a.T; a.mT
        np.shape([[1, 2]])[1]; z.real; z[::-1].imag; a.imag; np.real(z[0]); z[1].imag; x.imag
        np.imag(a[0, 0, 1]); (x + 2j).imag; a[0, 0, 1].T; a[0, 0, 1].size; np.real([1j, 2])
        """,
        a=CUBE,
        z=np.array([1 + 2j, 3 - 4j], np.complex64),
        x=2.5,
    )


def test_parts_of_a_complex_array_are_views():
    source = """
        def kernel(z, w):
            z.real = z.imag[::-1]
            z.imag[1:] += 1
            w.imag = 7
            w.real.reshape(-1)[0] = 5
            w.real.ravel()[1] = 6
        """
    assert_matches(source, z=np.arange(5) * (1 + 2j), w=np.ones((2, 3), complex), exact=True)


def test_creation():
    assert_expressions(
        """
        np.zeros(n); np.ones((2, n), np.int8); np.full([n, 2], 1); np.full(2, x, int); np.zeros(())
        np.full((2, 6), a[0, 0], np.float32); np.zeros_like(a, bool); np.ones_like(a, shape=(n,))
        np.full_like(a.astype(int), 2.75); np.zeros_like(x); np.ndarray((n, 2), int).shape[0]
        np.array([[1, 2], [3, 4.5]]); np.array([n, x]); np.array([a[0], a[1]]); np.array([])
        np.array([a[0, 0], [1, 2, 3, 4, 5, n]], np.int32); np.array(x, ndmin=2); np.array(range(n))
        np.array([np.float32(1), x]); np.array([True, n > 2]); np.asarray(a, int); np.array(2**63)
        np.array(a.T).ravel("K"); a.T.copy().ravel("K"); np.copy(a, "F").ravel("K"); x * np.ones(1)
        np.array(np.broadcast_to(a[0, 0], (2, 6))).ravel("K"); np.ascontiguousarray(x)
        (a.T + 1).ravel("K"); (a.T + a.T.copy()).ravel("K"); (a.T * a[0, 0, :3]).ravel("K")
        """,
        a=CUBE,
        n=5,
        x=2.5,
        exact=True,
    )


def test_ranges_and_grids():
    assert_expressions(
        """
        np.arange(n); np.arange(2, n); np.arange(n, -3, -2); np.arange(3, 1); np.arange(9, 0, k)
        np.arange(0.1, 1, 0.1); np.arange(x); np.arange(x, -1, -0.3); np.arange(0, -1, -0.25)
        np.arange(n, dtype=np.float32); np.arange(0.5, n, 1.5, dtype=int); np.arange(stop=n, step=2)
        np.arange(np.float32(0.1), 2); np.arange(1, n, dtype=np.uint8); np.arange(n, dtype=complex)
        np.mgrid[:n, 1:7:2]; np.mgrid[0:1:5j, :2]; np.mgrid[2:n]; np.mgrid[-1:x:4j]; np.mgrid[:1:1j]
        np.ogrid[:n, :x:0.5][1]; np.ogrid[:n, :2][0]; np.r_[0, 1:n, [7, 8], x]; np.r_[0:1:3j, n]
        np.r_[np.ones(2, np.float32), x]; np.c_[:n, np.ones((n, 2))]; np.c_[1, 2]
        """,
        n=5,
        k=-4,
        x=2.5,
    )


def test_views():
    assert_expressions(
        """
        a.transpose(1, 2, 0); a.transpose((2, 0, -2)); np.transpose(a); a.swapaxes(0, -1)
        np.moveaxis(a, 0, -1); np.moveaxis(a, [0, 1], [2, 0]); a[:1, :, 2:3].squeeze()
        np.squeeze(a[:, 1:2], 1); np.expand_dims(a, (0, -1)); np.flip(a); np.flip(a, (0, 2))
        a.diagonal(); a.diagonal(k, 2, 1); np.diagonal(a[0], -k); np.diagonal(a[0], 9)
        np.broadcast_to(a[0, 0], (2, 6)); np.broadcast_arrays(a[:, :1], a[0])[0]; np.atleast_1d(k)
        np.atleast_2d(a[0, 0]); np.atleast_3d(a[0, 0], a[0])[1]; np.broadcast_shapes((k, 1), 3)[0]
        np.lib.stride_tricks.sliding_window_view(a[0], (k, 3)); np.swapaxes(a, k, 0).ravel()
        np.lib.stride_tricks.sliding_window_view(a, 2, axis=1)
        """,
        a=CUBE,
        k=2,
    )


def test_strides():
    strided = "np.lib.stride_tricks.as_strided"
    calls = [
        "np.array(a.strides + a.T[::-2, 1:].strides + a.reshape(-1, 2).strides)",
        f"{strided}(a[1], (3, 2, k), (a.strides[1], a.strides[2] * k, a.itemsize)) * 1",
        f"{strided}(a[:, 1:], (5, 4), (8, 80), writeable=False).sum(0)",
    ]
    assert_expressions(calls, a=CUBE, k=2)


def test_reshapes():
    assert_expressions(
        """
        a.reshape(12, 6); a.reshape(3, -1, k); a.reshape((6, 4, 3)); a.T.reshape(8, 9)
        a.reshape(8, 9, order="F"); a.T.reshape(8, 9, order="A"); a[:, ::2].reshape(-1, 3)[1:, ::-1]
        a.reshape(-1, 6).reshape(a.shape); a.reshape(9, 8).T.reshape(6, 12)[2]
        a.reshape(-1); a[:, :0].reshape(0, 5)
        a.ravel("F"); a.swapaxes(0, 1).flatten("K"); a[::-1].ravel("K"); a[0, 0, :1].reshape(())
        np.reshape([1, 2, 3, 4], (2, 2)); a.reshape(a.shape[0], k, a.shape[1] // k, -1); np.ravel(k)
        a.reshape(-1)[5:65].reshape(6, 10)[:, 3]; a.reshape(1, -1, 1); a.reshape(-1, copy=True)
        """,
        a=CUBE,
        k=2,
    )


@pytest.mark.parametrize(
    "expression",
    [
        "a.ravel()",
        "a.T.ravel()",
        "a[:, :k].ravel()",
        "a[:, ::2].reshape(-1)",
        "a[:, :k].reshape(-1)",
        "a.T.reshape(a.shape)",
        "a.T.reshape(-1, order='F')",
        "np.ascontiguousarray(a[:, :k])",
        "np.asfortranarray(a)",
    ],
)
def test_a_write_reaches_the_original_exactly_if_numpy_made_a_view(expression):
    shapes = [(3, 4), (4, 4), (1, 4), (4, 1), (3, 2), (3, 5), (1, 1)]
    first, *others = [{"a": np.arange(m * n * 1.0).reshape(m, n)} for m, n in shapes]
    source = kernel_of([f"v = {expression}", "v += 100", "out[0] = v.sum()"], ["a", "k", "out"])
    assert_matches(source, k=2, out=np.zeros(1), also=others, **first)


def test_joining():
    assert_expressions(
        """
        np.concatenate((a, a[:1])); np.concatenate([a[:, 1:], a[:, :1], a], 1); np.stack([a, -a])
        np.concatenate((a.T, [k], 2), None); np.concatenate(([k], a[0, 0], (1, 2))); np.stack(a, 2)
        np.concatenate(a, 1); np.concatenate([a, a], -1, dtype=np.float32); np.stack((k, 2.5))
        np.stack((a[0], a[1]), axis=-1); np.concatenate((a.T, a.T)).ravel("K"); np.concatenate(a)
        np.concatenate((a[:1], a[1:]), out=a * 0); np.concatenate((a, a), k).ravel()
        """,
        a=CUBE,
        k=2,
    )


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("a.reshape(5, -1)", "cannot be reshaped"),
        ("a.reshape(-1, -1)", "only one"),
        ("np.zeros(-1)", "negative"),
        ("np.zeros(2.0)", "must be an integer"),
        ("np.zeros(2, order='K')", "order"),
        ("np.array([[1], [1, 2]])", "inhomogeneous"),
        ("np.array([a[0], a[0, 0]])", "differ in depth"),
        ("np.full(2, 300, np.uint8)", "out of bounds"),
        ("a.transpose(0, 0, 1)", "repeated"),
        ("a.swapaxes(0, 3)", "out of bounds"),
        ("a.squeeze(0)", "cannot be squeezed"),
        ("np.concatenate((a, a.T))", "differ"),
        ("np.concatenate((a, a), dtype=int)", "cannot be cast"),
    ],
)
def test_refusals(expression, message):
    (problem,) = refusal(kernel_of([f"a[0] = np.sum({expression})"], "a"), a=CUBE)
    assert message in problem.text


def test_a_reshape_that_does_not_fit_fails_at_run_time():
    source = "def kernel(a, k):\n    a[0] = a.reshape(k, -1)[0].sum()"
    assert_fails(source, "cannot be reshaped", a=np.ones(7), k=2)
