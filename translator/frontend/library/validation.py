"""Functions that test their arguments."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


@implements("numpy.iterable")
def iterable(y: Array) -> bool:
    if isinstance(y, np.ndarray):
        return y.ndim > 0
    if isinstance(y, (list, tuple, range, dict, set, str)):
        return True
    if y is not None and not np.isscalar(y):
        refuse("np.iterable of this value", "use isinstance")
    return False


@implements("numpy.asarray_chkfinite")
def asarray_chkfinite(a: Array, dtype: Array = None, order: Array = None) -> Array:
    a = np.asarray(a, dtype, order)
    require(np.all(np.isfinite(a)), "ValueError", "array must not contain infs or NaNs")
    return a


def _comparable(actual: Array, desired: Array) -> None:
    is_single = np.ndim(actual) == 0 or np.ndim(desired) == 0
    fits = is_single or np.shape(actual) == np.shape(desired)
    require(fits, "AssertionError", "the shapes of the arrays differ")


@implements("numpy.testing.assert_allclose")
def assert_allclose(
    actual: Array,
    desired: Array,
    rtol: Array = 1e-7,
    atol: Array = 0,
    equal_nan: bool = True,
    err_msg: Array = "",
) -> None:
    _comparable(actual, desired)
    is_close = np.allclose(actual, desired, rtol, atol, equal_nan)
    require(is_close, "AssertionError", "the arrays are not equal to the tolerance")


@implements("numpy.testing.assert_array_equal")
def assert_array_equal(actual: Array, desired: Array, err_msg: Array = "") -> None:
    _comparable(actual, desired)
    is_equal = np.all(np.equal(actual, desired) | (np.isnan(actual) & np.isnan(desired)))
    require(is_equal, "AssertionError", "the arrays are not equal")
