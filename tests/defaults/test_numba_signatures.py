"""The reference here is the kernel under Numba itself."""

import numpy as np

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
