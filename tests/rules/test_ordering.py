"""Sorts, selections, searches and counts, at sizes and on data that reach each algorithm."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import ndport
from ndport.runtime.python.calling import host_routines

# `jit` warns when it runs the Python function instead.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::RuntimeWarning")

SHAPES = [(0, 5), (3, 0), (2, 1), (1, 23), (70, 7), (33, 256), (3, 1500), (1, 9001)]
# The target, the dtype, and whether NumPy's routines may be called.
BUILDS = [("c", "f8", True), ("fortran", "i8", False)]


def matrices(dtype, shapes=SHAPES):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    for shape in shapes:
        few = rng.integers(0, 7, shape).astype(dtype)
        if dtype.kind == "f":
            info, wide = np.finfo(dtype), rng.normal(size=shape).astype(dtype)
            odd = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, info.max, info.smallest_subnormal]
            crowded = (1 + info.eps * rng.integers(0, 999, shape)).astype(dtype)
        elif dtype.kind == "b":
            odd, wide, crowded = [False, True], rng.random(shape) < 0.5, rng.random(shape) < 0.01
        else:
            info = np.iinfo(dtype)
            wide = rng.integers(info.min, info.max, shape, dtype, endpoint=True)
            odd, crowded = [info.min, info.max, 0], info.max - wide % min(999, info.max)
        odd, rising = rng.choice(np.array(odd, dtype), shape), np.sort(wide)
        yield from (wide, few, odd, rising, rising[:, ::-1].copy(), np.ones(shape, dtype))
        yield crowded
        yield np.where(rng.random(shape) < 0.02, odd, crowded)
        yield np.where(rng.random(shape) < 0.4, odd, wide)


@pytest.fixture(params=BUILDS, ids=lambda build: "-".join(map(str, build)))
def build(request, monkeypatch):
    target, dtype, borrows = request.param
    monkeypatch.setattr(host_routines, "is_wanted", lambda: borrows)
    return lambda function: ndport.jit(function, target=target), dtype


def assert_same(function, *args, rtol=0):
    try:
        expected = function.py_func(*args)
    except (ValueError, IndexError) as error:
        with pytest.raises(type(error)):
            function(*args)
        return
    for number, (ours, theirs) in enumerate(zip(function(*args), expected, strict=True)):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), number
        if rtol:
            np.testing.assert_allclose(ours, theirs, rtol, err_msg=f"result {number}")
        else:
            np.testing.assert_array_equal(ours, theirs, f"result {number}")


def test_sorts(build):
    jit, dtype = build

    @jit
    def sorts(a):
        return np.sort(a), np.argsort(a, kind="stable"), np.signbit(np.sort(a, kind="stable"))

    for a in matrices(dtype, [*SHAPES, (1, 70001)]):
        assert_same(sorts, a)


def test_threads_share_a_long_row(build):
    jit, dtype = build
    ordered = jit(lambda a: (np.sort(a),))
    ordered(np.zeros(2**17, dtype))  # loads OpenMP, so that its threads can be set
    with threadpool_limits(3, "openmp"):
        for (a,) in matrices(dtype, [(1, 2**17 + 5)]):
            assert_same(ordered, a)


def test_partitions(build):
    jit, dtype = build
    both = jit(lambda a, k: (np.partition(a, k), np.argpartition(a, k)))
    for a in matrices(dtype, SHAPES[2:]):
        length, ordered = a.shape[1], np.sort(a)
        for k in {0, -1, length // 70, -(length // 70), length // 3, length - 1}:
            values, order = both(a, k)
            assert (np.sort(order) == np.arange(length)).all()
            for result in values, np.take_along_axis(a, order, 1):
                left, middle, right = np.split(result, [k % length, k % length + 1], 1)
                assert np.array_equal(
                    np.hstack([np.sort(left), middle, np.sort(right)]), ordered, equal_nan=True
                )
        with pytest.raises(ValueError, match="kth is out of bounds"):
            both(a, length)


def test_order_statistics(build):
    jit, dtype = build

    @jit
    def statistics(a, q):
        return (
            np.median(a, axis=1),
            np.nanmedian(a, axis=1),
            np.quantile(a, q, axis=1, method="nearest"),
            np.percentile(a, 37.3, axis=1),
        )

    for a in matrices(dtype, SHAPES[2:]):
        a = np.clip(a, -1e30, 1e30) if a.dtype.kind == "f" else a // 4  # no sum overflows
        for q in [0.0, 0.99, 1.0], np.linspace(0, 1, 11):
            assert_same(statistics, a, np.array(q), rtol=4 * np.finfo(np.result_type(a, 0.5)).eps)


def test_a_misleading_sample_still_gives_the_median():
    a = np.random.default_rng(0).random(8000)
    sampled = np.arange(len(a) // 21)
    a[sampled * 21 + ((sampled * 40503 & 0xFFFF) * 21 >> 16)] += 5
    assert ndport.jit(lambda a: np.median(a))(a) == np.median(a)


def test_sets(build):
    jit, dtype = build

    @jit
    def sets(a, members):
        values, firsts, ranks, counts = np.unique(a, True, True, True)
        return values, firsts, ranks, counts, np.isin(a, members)

    for a in matrices(dtype):
        for count in 0, 5, 300:
            assert_same(sets, a, a.ravel()[:count])


def test_searches(build):
    jit, dtype = build

    @jit
    def searches(table, x):
        return np.searchsorted(table, x), np.searchsorted(table, x, "right")

    queries = np.hstack(list(matrices(dtype, [(1, 300)])))
    for a in matrices(dtype, [(1, 0), (1, 1), (1, 23), (1, 300), (1, 4000)]):
        assert_same(searches, np.sort(a[0]), np.hstack([queries, a]))
        assert_same(searches, np.sort(a[0]), queries[:, :9])


def test_interpolation_and_bins(build):
    jit, dtype = build

    @jit
    def lookups(x, grid, heights):
        return np.interp(x, grid, heights, right=7.0), np.digitize(x, grid[::-1])

    @jit
    def histograms(x, grid):
        even, _ = np.histogram(x, 30, (-1.0, 2.0))
        table, _, _ = np.histogram2d(x, x[::-1], (grid, 6), ((0, 1), (0, 6)))
        return even, np.histogram(x, grid)[0], table

    grids = np.linspace(-1, 2, 31), np.geomspace(1e-9, 9, 200), np.array([0.0, 1, 1, 1, 2, 3])
    for grid in *grids, np.array([1.0]):
        near = np.hstack([grid, np.nextafter(grid, 9), np.nextafter(grid, -9)]).astype(dtype)
        x = np.hstack([near, *(a[0] for a in matrices(dtype, [(1, 300)]))])
        heights = np.where(np.arange(len(grid)) % 9 < 7, 5 + np.cos(grid), np.inf)
        assert_same(lookups, x, grid, heights, rtol=1e-14)
        if len(grid) > 1:
            assert_same(histograms, x, grid)
