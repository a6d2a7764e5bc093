"""Corners in which an answer is easily almost NumPy's."""

import math
import mmap

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, assert_same


def outcome(function, *args):
    try:
        return repr(function(*args))
    except (OverflowError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("target", ["c", "fortran"])
def test_fsum_is_exact(target):
    fsum, rng = ndport.jit(lambda x: math.fsum(x), target=target), np.random.default_rng(0)
    wide = rng.normal(size=(200, 12)) * 2.0 ** rng.integers(-1074, 1000, (200, 12))
    ties = rng.choice([1.0, -1.0, 2.0**-53, -(2.0**-53), 2.0**-106, 2.0**-54, 3.0], (200, 6))
    special = [[], [-0.0], [1e308, 1e308, -1e308], [np.inf, -np.inf], [np.inf, 1], [np.nan, np.inf]]
    for x in (*np.hstack([wide, -wide[:, :9]]), *ties, *map(np.float64, special)):
        assert outcome(fsum, x) == outcome(math.fsum, x)


def test_byte_order_reaches_results_and_dtype_tests():
    @ndport.jit
    def convert(a, out):
        out[:] = a + 1
        tests = a.dtype == np.int16, a.dtype == out.dtype, a.copy().dtype == a.dtype
        return (a * 0.5).astype(a.dtype), a * 2, a[a > 2], a[::2], a, tests

    for dtype in (np.dtype(np.int16).newbyteorder(), np.dtype(np.int16)):
        a = np.arange(7).astype(dtype)
        assert_like_numpy(convert, a, np.zeros(7, dtype))
        assert np.shares_memory(convert(a, a.copy())[3], a)


def test_load_keeps_byte_order_and_a_python_floats_digits(tmp_path):
    (tmp_path / "keep_numpy.py").write_text(
        "def keep(x, tiny):\n    return x.copy(), tiny * 1e60, x * tiny\n"
    )
    (tmp_path / "keep.yaml").write_text(
        "func_name: keep\nparameters: {S: {N: 4}}\n"
        "init: {arrays: {x: '(N,)'}, scalars: {tiny: 0.5}}\n"
    )
    keep = ndport.load(tmp_path, precision="fp32")
    for dtype in (np.dtype("f4"), np.dtype("f4"), np.dtype("f4").newbyteorder()):
        x = np.ones(3, dtype)
        assert_same(keep(x, 1e-60), (x.copy(), 1e-60 * 1e60, x * 1e-60))


def test_an_integer_beyond_64_bits_is_exact_or_an_error():
    assert_like_numpy(ndport.jit(lambda n, x: (n % 7, n > 3, x * n, n + 1)), 2**70, np.ones(2))
    add = ndport.jit(lambda n, m: n + m)
    assert add(1, 2) == add(1, 2) == 3
    with pytest.raises((OverflowError, ndport.Refusal)):
        ndport.jit(lambda n, a: a + n)(2**70, np.arange(2))
    assert add(2**64, -(2**64)) == 0


def test_where_of_numbers_is_an_array_that_serves_as_a_number():
    @ndport.jit
    def uses(x, k):
        best = 0.0
        for value in x:
            best = np.where(value > best, value, best)
        n = np.where(k > 1, k, 1)
        alias = total = np.where(k > 0, 1.0, 2.0)
        total += 1
        numbers = math.sqrt(best), float(best), int(n), max(best, 0.5) + 0, abs(best), x[n]
        sized = np.zeros(n), x[:n] * best, sum(i for i in range(n)), [1, 2, 3][n] if best else 0
        return best, alias, np.isscalar(n), numbers, sized, np.array([best, 1.0])

    x = np.array([1.0, -2.0, 4.0])
    assert_like_numpy(uses, x, 2)
    assert_like_numpy(ndport.jit(lambda x: np.array([np.where(v > 0, v, 0.0) for v in x])), x)


def test_the_covariance_of_one_variable_has_no_axes():
    both = ndport.jit(lambda m: (np.cov(m), np.corrcoef(m)))
    for rows in (2, 1):
        assert_like_numpy(both, np.arange(4.0 * rows).reshape(rows, 4) ** 2)


def test_clip_drops_an_integer_bound_that_is_out_of_range():
    clip = ndport.jit(lambda a, low, high: (np.clip(a, low, high), np.clip(a, low, 40_000)))
    for high in (2**63 - 1, 5):
        assert_like_numpy(clip, np.int16([0, 7]), 2.0**24, high)


def test_counts_of_nothing():
    edges = ndport.jit(lambda a, n: (np.nanquantile(a, 0.5, 1), np.fromiter(range(3), int, n)))
    with pytest.warns(RuntimeWarning, match="empty"):
        assert_like_numpy(edges, np.zeros((2, 0)), -2)
    with pytest.raises(ZeroDivisionError):
        ndport.jit(lambda n: np.fft.rfftfreq(n, 0.5))(0)


def test_a_masked_copy_takes_numpys_order():
    @ndport.jit
    def spread(x, y, mask):
        np.copyto(x[::2], x[:5], where=mask)
        np.copyto(y[1:6], y[::2], where=mask)

    assert_like_numpy(spread, np.arange(10.0), np.arange(10.0), np.arange(5) != 3)


def test_a_dimension_beyond_blas_gets_code_without_it():
    pages = mmap.mmap(-1, 2**33, mmap.MAP_PRIVATE, mmap.PROT_READ)  # never touched
    long = np.frombuffer(pages, np.float32)
    product = ndport.jit(lambda a, x: a @ x)
    assert_like_numpy(product, np.ones((2, 3), np.float32), np.ones(3, np.float32))
    assert product(long.reshape(1, -1)[:0], long).shape == (0,)


def test_lapack_needs_little_room_for_a_long_side():
    @ndport.jit(openmp=False)
    def factors(a):
        return np.linalg.svd(a, False)[1], np.linalg.svdvals(a), np.abs(np.linalg.qr(a, "r"))

    rng = np.random.default_rng(0)
    for shape in ((3000, 2), (2, 3000), (70, 40)):
        assert_like_numpy(factors, rng.random(shape))


@pytest.mark.parametrize("target", ["c", "fortran"])
def test_a_failure_raises_its_own_class(target):
    @ndport.jit(target=target)
    def failing(a, kind, n, x):
        if kind == 0:
            return a[n]
        if kind == 1:
            return 1 / (x - 1)
        if kind == 2:
            return math.exp(x * 1e9)
        if kind == 3:
            return math.sqrt(-x)
        raise FloatingPointError("diverged")

    classes = IndexError, ZeroDivisionError, OverflowError, ValueError, FloatingPointError
    for kind, expected in enumerate(classes):
        with pytest.raises(expected) as caught:
            failing(np.ones(2), kind, 5, 1.0)
        assert caught.type is expected


def test_a_python_integer_that_shares_a_name_is_exact_or_an_error():
    @ndport.jit
    def mixed(e, big, kind):
        x, y = e[0] and big, 1
        if kind == 0:
            return (x + big) >> 3
        if kind == 1:
            return (x + 1) >> 3
        if kind == 2:
            return x == float(big)
        z = 1
        for _ in range(kind):
            z = 0.5 if e[0] > 5 else z
            z, y = y, z + y
        return y

    one, big = np.ones(1, int), 2**63 - 1
    for args in ((one, 99, 0), (one, 99, 1), (one, big, 2), (one * 0, big, 0), (one, 0, 70)):
        assert_like_numpy(mixed, *args)
    for kind in (0, 1, 85):
        with pytest.raises(OverflowError):
            mixed(one, big, kind)
