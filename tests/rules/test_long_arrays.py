"""Functions that take another path, or work in blocks, once their arrays are long."""

import numpy as np
import pytest

import ndport
from tests.support import TUNED, assert_fails, assert_matches, generated

RNG = np.random.default_rng(1)
BOTH = ("c", "fortran")


def test_any_all_and_positions_find_an_answer_in_any_block():
    source = """
        def kernel(x, flags, places, peaks):
            flags[0] = np.any(x > 2)
            flags[1] = np.all(x < 2)
            places[:] = np.argmax(x), np.argmin(-x), np.argmax(x > 2)
            peaks[:] = np.nanmax(x), np.nanmin(x), np.max(x)
        """
    cases = []
    for at, value in [
        (0, 3),
        (255, 3),
        (256, 3),
        (2048, np.nan),
        (8999, np.inf),
        (slice(700, None), 3),
    ]:
        cases.append({"x": RNG.random(9000)})
        cases[-1]["x"][at] = value
    cases += [{"x": np.full(9000, each)} for each in (-np.inf, np.nan)]
    outputs = {"flags": np.zeros(2, bool), "places": np.zeros(3, int), "peaks": np.zeros(3)}
    inputs = {"x": RNG.random(9000), **outputs}
    assert_matches(source, targets=BOTH, options=TUNED, also=cases, **inputs)


def test_a_long_vectors_extreme_is_found_by_blocks():
    def places(x):
        grid = x[1:].reshape(200, -1)
        return np.argmax(x), x.argmin(keepdims=True), grid.argmax(), grid.T.argmin()

    fast = ndport.jit(places)
    for at, value in [
        (0, 0.5),
        (4096, 2),
        (20_000, -2),
        (slice(9000, None), -1),
        ([5000, 30000], np.nan),
        (-1, 2),
    ]:
        x = RNG.random(40_001)
        x[at] = value
        assert fast(x) == places(x)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_remainders_and_frexp_are_exact(dtype):
    source = """
        def kernel(x, y, out):
            out[0], out[1], out[2] = np.fmod(x, y), x % y, x // y
            out[3], out[4] = np.frexp(x)
        """
    y = (RNG.normal(size=3000) * 10.0 ** RNG.integers(-9, 9, 3000)).astype(dtype)
    near = y * RNG.integers(-(2**20), 2**20, 3000).astype(dtype)
    x = np.concatenate(
        [near, np.nextafter(near, 0), y[::-1], [np.finfo(dtype).tiny / 8, 0, np.inf]]
    )
    inputs = {"x": x.astype(dtype), "y": np.resize(y, x.size), "out": np.zeros((5, x.size), dtype)}
    assert_matches(source, exact=True, **inputs)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_a_convolution_adds_each_tap_once(mode):
    source = f"def kernel(x, v, out):\n    y = np.convolve(x, v, {mode!r})\n    out[: len(y)] = y"
    sizes = [(2100, 19), (9, 8), (8, 8), (17, 16), (5, 1100), (30, 7), (1, 1)]
    first, *others = (
        {"x": RNG.integers(9, size=n), "v": RNG.integers(9, size=m)} for n, m in sizes
    )
    others = [each | {"N0": len(each["x"]), "N1": len(each["v"])} for each in others]
    assert_matches(source, also=others, **first, out=np.zeros(2200, int))


@pytest.mark.parametrize("order", [2, 3, 4])
def test_stacks_of_tiny_matrices_pivot_as_lapack_does(order):
    source = """
        def kernel(a, b, x, inverse, factor, measures):
            x[:] = np.linalg.solve(a, b)
            inverse[:] = np.linalg.inv(a)
            factor[:] = np.linalg.cholesky(a @ a.mT, upper=True)
            a[0, 1] = 0
            measures[0] = np.linalg.det(a)
            measures[1], measures[2] = np.linalg.slogdet(a)
        """
    a = RNG.random((40, order, order)) + 3 * np.eye(order)[RNG.random((40, order)).argsort()]
    square = f"(N, {order}, {order})"
    shapes = dict.fromkeys(("a", "inverse", "factor"), square) | {"measures": "(3, N)"}
    shapes |= dict.fromkeys("bx", f"(N, {order}, 2)")
    inputs = {"a": a, "inverse": 0 * a, "factor": 0 * a, "measures": np.zeros((3, 40))}
    inputs |= {"b": RNG.random((40, order, 2)), "x": np.zeros((40, order, 2)), "shapes": shapes}
    assert_matches(source, **inputs)
    assert "lu_factor" not in generated(source, **inputs)
    if order == 2:
        assert_fails(source, "Singular matrix", **inputs | {"a": a * np.arange(40)[:, None, None]})


def test_a_matrix_times_its_transpose_takes_half_a_product():
    source = "def kernel(a, left, right):\n    left[:] = a @ a.T\n    right[:] = a.T @ a"
    inputs = {"a": RNG.random((30, 41)), "left": np.ones((30, 30)), "right": np.ones((41, 41))}
    files = assert_matches(source, targets=BOTH, options=TUNED, **inputs).files
    assert all("dsyrk" in text and "dgemm" not in text for x, text in files.items() if ".c" in x)
