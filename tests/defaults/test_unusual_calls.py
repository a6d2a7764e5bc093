"""Calls for which NumPy goes on, although a translation for the usual ones could not."""

import numpy as np

from tests.defaults.support import assert_like_python
from tests.support import assert_matches

GRID = np.arange(6.0).reshape(2, 3)


def test_an_argument_may_leave_an_extent_open():
    assert_like_python(lambda a, n: a.reshape(n, 2) * 2, [(GRID, 3), (GRID, -1), (GRID, 4)])
    assert_matches("def kernel(a, n):\n    a.reshape(n, 2)[1] = 0", a=GRID, n=-1)


def test_an_argument_may_decide_the_dtype_of_a_matrix_power():
    a = np.array([[2, 0], [0, 4]])
    assert_like_python(lambda a, n: np.linalg.matrix_power(a, n), [(a, 3), (a, -2)])


def test_a_cross_product_in_the_plane():
    assert_like_python(lambda a: np.cross(a, a[::-1]), [(GRID,), (GRID.T.copy(),)])


def test_nothing_is_taken_from_no_rows_and_nothing_is_stored_from_no_values():
    def kernel(a, k, n):
        a.flat[1:] = (a[0] * 2)[:n] if len(a) else np.zeros(n)
        return np.take(a, k, axis=1)

    assert_like_python(kernel, [(GRID, 1, 2), (GRID, -1, 0), (GRID, 7, 0), (GRID[:0], 7, 0)])


def test_bins_may_end_in_nan():
    nan, x = np.nan, np.array([0.5, 2.0, np.inf, np.nan])
    every = [1, 2, nan], [nan, 2, 1], [nan, nan, 1], [nan] * 3, [1, 1, 1], [3, 3, 1], [1, 3, 2]
    assert_like_python(
        lambda x, bins: np.digitize(x, bins), [(x, np.array(b, float)) for b in every]
    )


def test_an_arm_that_is_not_taken_does_not_raise():
    def kernel(a):
        return a.shape[2] if a[0, 1] < 0 else 1, a[0, 1] > 0 or a[0, 0, 0]

    assert_like_python(kernel, [(GRID,), (-GRID,)])
