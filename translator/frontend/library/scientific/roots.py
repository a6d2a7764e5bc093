"""Roots of a function of one number, by the steps of `scipy.optimize`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    require,
)

_LEAST_RTOL = 2.0**-50


def _bracket(f: Function, args: Array, xtol: Array, rtol: Array) -> Function:
    """The function, from a float64 to a float64 that is no NaN."""
    require(xtol > 0 and rtol >= _LEAST_RTOL, "ValueError", "a tolerance is too small")

    def checked(x: Array) -> Array:
        value = np.float64(f(float(x), *(args if isinstance(args, tuple) else (args,))))
        require(value == value, "ValueError", "the function's value is NaN")
        return value

    return checked


def _require_a_root(first: Array, second: Array) -> None:
    has_root = first == 0.0 or second == 0.0 or (first < 0.0) != (second < 0.0)
    require(has_root, "ValueError", "f(a) and f(b) must have different signs")


@implements("scipy.optimize.bisect")
def bisect(
    f: Function,
    a: Array,
    b: Array,
    args: Array = (),
    xtol: Array = 2e-12,
    rtol: Array = _LEAST_RTOL,
    maxiter: int = 100,
) -> float:
    function, low, high = _bracket(f, args, xtol, rtol), np.float64(a), np.float64(b)
    at_low, at_high, step = function(low), function(high), high - low
    _require_a_root(at_low, at_high)
    if at_low == 0.0 or at_high == 0.0:
        return float(low if at_low == 0.0 else high)
    for _ in range(maxiter):
        step *= 0.5
        middle = low + step
        value = function(middle)
        if value == 0.0 or abs(step) < xtol + rtol * abs(middle):
            return float(middle)
        low = middle if (value < 0.0) == (at_low < 0.0) else low
    raise RuntimeError("bisect failed to converge")


@implements("scipy.optimize.brentq")
def brentq(
    f: Function,
    a: Array,
    b: Array,
    args: Array = (),
    xtol: Array = 2e-12,
    rtol: Array = _LEAST_RTOL,
    maxiter: int = 100,
) -> float:
    """x is the best guess and `last` the one before. The root lies between x and `far`."""
    function, last, x = _bracket(f, args, xtol, rtol), np.float64(a), np.float64(b)
    at_last, at_x = function(last), function(x)
    _require_a_root(at_last, at_x)
    if at_last == 0.0:
        return float(last)
    far, at_far, step, earlier = last, at_last, x - last, x - last
    for _ in range(maxiter):
        if at_x != 0.0 and (at_last < 0.0) != (at_x < 0.0):
            far, at_far, step, earlier = last, at_last, x - last, x - last
        if abs(at_far) < abs(at_x):
            last, x, far, at_last, at_x, at_far = x, far, x, at_x, at_far, at_x
        tolerance, half = (xtol + rtol * abs(x)) / 2, (far - x) / 2
        if at_x == 0.0 or abs(half) < tolerance:
            return float(x)
        near_slope, far_slope = (at_last - at_x) / (last - x), (at_far - at_x) / (far - x)
        trial = -at_x * (x - last) / (at_x - at_last)
        if last != far:  # inverse quadratic interpolation
            trial = -at_x * (at_far * far_slope - at_last * near_slope)
            trial /= far_slope * near_slope * (at_far - at_last)
        is_falling = abs(earlier) > tolerance and abs(at_x) < abs(at_last)
        is_short = 2 * abs(trial) < np.minimum(abs(earlier), 3 * abs(half) - tolerance)
        earlier, step = (step, trial) if is_falling and is_short else (half, half)
        last, at_last = x, at_x
        x += step if abs(step) > tolerance else np.copysign(tolerance, half)
        at_x = function(x)
    raise RuntimeError("brentq failed to converge")
