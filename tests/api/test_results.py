"""What a jitted function returns."""

from collections import namedtuple

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, assert_same

Pair = namedtuple("Pair", "low high")
MATRIX = np.arange(12.0).reshape(3, 4)


def test_numbers_keep_their_python_or_numpy_types_inside_any_container():
    @ndport.jit
    def summary(a, n, z):
        numbers = n + 1, n / 2, n > 0, z * 2, a.sum(), a.argmax(), (a > 0).all(), np.array(a[0])
        return numbers, [None, "text", 3], {"range": Pair(a.min(), a.max())}, a.dtype

    assert_like_numpy(summary, np.float32([1, 5, 2]), 3, 1 + 2j)


def test_python_numbers_are_weak_and_numpy_scalars_are_not():
    scale = ndport.jit(lambda a, factor: a * factor)
    for factor in (0.1, np.float64(0.1)):
        assert_like_numpy(scale, np.float32([1, 2]), factor)


def test_views_of_arguments_stay_views_in_any_layout():
    @ndport.jit
    def views(a):
        return a, a[1:, ::-2].T, a[1].imag, a[:0]

    wide = np.arange(48).reshape(6, 8) * (1 + 2j)
    for a in (wide, wide, wide[::2, 1:6], wide[::-1], wide.T, wide.T, wide[::2].T):
        ours, theirs = views(a), views.py_func(a)
        assert ours[0] is a
        assert_same(ours, theirs)
        for pair in zip(ours[:3], theirs[:3], strict=True):
            assert pair[0].__array_interface__ == pair[1].__array_interface__


def test_new_arrays_keep_their_order_and_their_aliases():
    @ndport.jit
    def made(a):
        b = a + 1
        return b, b, b[1], (a * 2).T

    assert_like_numpy(made, MATRIX)
    b, again, row, transposed = made(MATRIX)
    assert b is again
    assert np.shares_memory(b, row)
    assert transposed.flags.f_contiguous
    assert not np.shares_memory(b, made(MATRIX)[0])


def test_the_data_may_decide_a_size_and_the_writes_still_happen_once():
    @ndport.jit
    def expand(counts):
        counts += 1
        return np.repeat(counts, counts), [n for n in counts if n > 1]

    for counts in ([0, 2], [-1], [70_000, 200_000]):  # the last is beyond the first guess
        assert_like_numpy(expand, np.array(counts))


def test_selections_by_one_mask_share_a_pass_and_fill_the_results():
    @ndport.jit(openmp=False)
    def select(x, y, points, m):
        first, second = x[m], y[m]
        y[0] = 5.0
        third = y[m]
        m[1] = not m[1]
        return first - second * third, points[m]

    rng = np.random.default_rng(0)
    arrays = rng.random(999), rng.random(999), rng.random((999, 3))
    for share in (0.5, 0.01, 0, 1):
        assert_like_numpy(select, *arrays, rng.random(999) < share)
    assert select.source("c").count("int64_t found") == 3


@pytest.mark.parametrize("target", ["c", "fortran"])
def test_an_array_that_is_appended_to_grows_where_it_lies(target):
    @ndport.jit(target=target)
    def gather(x):
        seen, rows = np.zeros(1), x[:0].copy()
        for row in x:
            if row[0] > 0.3:
                seen = np.append(seen, seen[-1] + row[1])
            elif row[0] < 0.1 and len(seen) > 1:
                seen = seen[:-1]
            rows = np.vstack([rows, row * len(seen)])
        return seen, rows

    assert_like_numpy(gather, np.random.default_rng(0).random((300, 2000)))  # over 4 MiB
    assert gather.source("c").count("= reallocate(") == 2


def test_paths_may_return_different_things():
    @ndport.jit
    def search(a, limit):
        if limit < 0:
            return None
        if a[0] > limit:
            return a[0], 0
        return a * limit

    for limit in (-1.0, 0.5, 2.0):
        assert_like_numpy(search, np.ones(3), limit)


def test_a_swap_returns_the_callers_own_array():
    @ndport.jit
    def swap(u, v, steps):
        for _ in range(steps):
            u, v = v, u
        return u

    u, v = np.zeros(2), np.ones(2)
    assert [swap(u, v, steps) is u for steps in range(3)] == [True, False, True]


def test_a_negative_size_raises_whichever_call_comes_first():
    for sizes in ((3, -1, 0), (-1, 3)):
        ones = ndport.jit(lambda n: np.ones(n))
        for n in sizes:
            if n >= 0:
                assert_like_numpy(ones, n)
                continue
            with pytest.raises(ValueError, match="negative"):
                ones(n)


def test_views_of_an_array_that_has_grown_share_its_memory():
    @ndport.jit
    def halvings(x):
        rows = np.empty((0, 2))
        while x > 1:
            x /= 2
            rows = np.vstack((rows, [x, -x]))
        return rows[:, 0], rows[::-1, 1], rows[:2], rows[9:]

    for start in (20.0, 0.5):
        assert_like_numpy(halvings, start)
    first, _, top, _ = halvings(20.0)
    assert np.shares_memory(first, top)
