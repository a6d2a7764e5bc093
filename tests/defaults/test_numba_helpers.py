"""The reference here is the kernel under Numba itself."""

import numpy as np
import pytest

import ndport
from ndport.runtime.base.processes import isolated
from tests.defaults.support import assert_like_python
from tests.support import assert_matches


def test_numbers_are_converted_on_the_way_in_and_out():
    assert_matches(
        """
        from numba import njit

        @njit("f4(float64)")
        def third(x):
            return x / 3

        @njit("Tuple((int64, boolean))(float32, float64[:])")
        def scaled(x, a):
            return x * a[0], a[1]

        @njit(["float32(float32)", "float64(float64)"], fastmath=False)
        def half(x):
            return x / 2

        def kernel(a, out):
            out[0] = third(a[0]) * 0.1
            out[1], out[2] = scaled(a[2], a)
            out[3] = half(a[0])
        """,
        exact=True,
        a=np.array([1.7, 0.3, 2.0**30 + 1]),
        out=np.zeros(4),
    )


def in_child(test):
    """Numba's compiled code stays out of the process that forks for other tests."""
    return lambda: isolated(test) and None


@in_child
def test_narrow_types_are_promoted_as_numba_promotes_them():
    from numba import njit, prange

    @njit
    def on_numbers(small, counts, x):
        best = 0
        for i in prange(len(small)):
            if small[i] > best:
                best = small[i]
        small[0] = small[0] + small[1]
        wide = counts[0] + counts[1], counts[0] << 4, best - small[1] - small[1], sum(counts)
        return wide, x[0] * 0.1, x[0] > 0.1, max(x[0], 0), (x[0] > 0) + (x[1] > 0)

    @njit
    def on_arrays(small, counts, x):
        named = small + small
        x *= 0.1
        return (small + small) // small, named // small, counts + 1, x * 2, x * 2.0, x * counts

    def kernel(small, counts, x):
        numbers = on_numbers(small, counts, x)
        return numbers, x * numbers[1], on_arrays(small, counts, x)

    arrays = np.uint8([200, 150]), np.int32([2**31 - 1, 7]), np.float32([0.1, 3])
    assert_like_python(kernel, [arrays])


@in_child
def test_numba_s_options_reach_jit():
    from numba import njit

    loud, quiet = njit(lambda x, y: x / y), njit(error_model="numpy")(lambda x, y: x / y)
    whole = njit("int32(float64[:], int8)")(lambda a, k: a[1] + k)
    a = np.array([0.0, 2.5])
    assert_like_python(lambda a: (quiet(a[1], a[0]), quiet(1.0, len(a) - 2), whole(a, 300)), [(a,)])
    with pytest.raises(ZeroDivisionError):
        ndport.jit(lambda a: loud(a[1], a[0]))(a)


@in_child
def test_paths_that_are_not_taken_still_decide_types():
    from numba import njit

    @njit
    def mixed(x, scales, weights):
        s, count, last = x[0], 0, x[1]
        if scales:
            s *= 2.0
        if weights is not None:
            count = 0.5
        for factor in (3.0, 5.0):
            square, last = last * last, last * factor
        return s * s, count, square, 7 if not scales else 0.5

    @njit
    def early(n):
        if n == 0:
            return 0
        return 1 / n

    assert_like_python(lambda x: (mixed(x, False, None), early(0)), [(np.float32([0.1, 0.7]),)])


@in_child
def test_a_returned_uint64_is_a_python_integer():
    from numba import njit

    flipped = njit(lambda h: ~h)

    def kernel(words, n):
        h = flipped(words[0])
        reduced = h % n, h >> 60, h // 1, h ^ 5, (h * 31 + 7) & 0xFFFF, h / 2**64, h > 5
        return h, reduced, isinstance(h, int), words ^ h, [flipped(each) for each in words]

    words = np.uint64([12345, 2**64 - 77])
    assert_like_python(kernel, [(words, 1000), (words[::-1].copy(), 7), (words, 0)])
    assert_like_python(lambda x: flipped(x[0]) * 2, [(words[1:],)], too_large=[(words,)])
