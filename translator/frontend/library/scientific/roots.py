"""Roots and minima of a function of one number, by the steps of `scipy.optimize`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    record,
    refuse,
    require,
)

_LEAST_RTOL = 2.0**-50
_GOLDEN, _ROOT_EPSILON = 0.5 * (3.0 - 5.0**0.5), 2.2e-16**0.5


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


@implements("scipy.optimize.root_scalar")
def root_scalar(
    f: Function,
    args: Array = (),
    method: str | None = None,
    *,
    bracket: Array,
    xtol: Array = 2e-12,
    rtol: Array = _LEAST_RTOL,
) -> Array:
    if method not in (None, "brentq", "bisect"):
        refuse("this `method` of root_scalar", 'use "brentq"')
    root = (bisect if method == "bisect" else brentq)(f, bracket[0], bracket[1], args, xtol, rtol)
    return record("RootResults", root=root, converged=True)


@implements("scipy.optimize.newton")
def newton(
    func: Function,
    x0: Array,
    fprime: Function | None = None,
    args: Array = (),
    tol: Array = 1.48e-8,
    maxiter: int = 50,
) -> Array:
    if np.ndim(x0) > 0 or (np.asarray(x0) * 1.0).dtype != np.float64:
        refuse("newton from other than one float64", "loop over the starting points")
    require(tol > 0 and maxiter >= 1, "ValueError", "tol and maxiter must be positive")
    x = np.float64(x0)
    if fprime is None:
        return _secant(lambda at: np.float64(func(at, *args)), x, tol, maxiter)
    for _ in range(maxiter):
        value = np.float64(func(x, *args))
        if value == 0:
            return x
        slope = np.float64(fprime(x, *args))
        require(slope != 0, "RuntimeError", "the derivative is zero")
        last, x = x, x - value / slope
        if abs(x - last) <= tol or x == last:
            return x
    raise RuntimeError("newton failed to converge")


def _secant(function: Function, last: Array, tol: Array, maxiter: int) -> Array:
    x = last * (1 + 1e-4)
    x += 1e-4 if x >= 0 else -1e-4
    at_last, at_x = function(last), function(x)
    if abs(at_x) < abs(at_last):
        last, x, at_last, at_x = x, last, at_x, at_last
    for _ in range(maxiter):
        if at_x == at_last:
            require(x == last, "RuntimeError", "the secant is flat")
            return x
        is_worse = abs(at_x) > abs(at_last)
        good, bad, ratio = (last, x, at_last / at_x) if is_worse else (x, last, at_x / at_last)
        last, at_last, x = x, at_x, (good - ratio * bad) / (1 - ratio)
        if abs(x - last) <= tol or x == last:
            return x
        at_x = function(x)
    raise RuntimeError("newton failed to converge")


@implements("scipy.optimize.minimize_scalar")
def minimize_scalar(
    fun: Function,
    *,
    bounds: Array = None,
    args: Array = (),
    method: str | None = None,
    options: Array = None,
) -> Array:
    """Brent's method. x is the best point so far, w the second, and v the one that was second."""
    options = {} if options is None else options
    if bounds is None or method not in (None, "bounded", "Bounded"):
        refuse("minimize_scalar without bounds", 'pass bounds=(low, high) and method="bounded"')
    if any(name not in ("xatol", "maxiter") for name in options):
        refuse("this option of minimize_scalar", "pass only xatol and maxiter")
    args = args if isinstance(args, tuple) else (args,)
    low, high = [np.float64(each) for each in bounds]
    require(-np.inf < low <= high < np.inf, "ValueError", "the bounds must be finite and in order")
    x = w = v = low + _GOLDEN * (high - low)
    at_x = at_w = at_v = np.float64(fun(x, *args))
    step, earlier, at_u, calls, status = np.float64(0), np.float64(0), np.float64(0), 1, 0
    while status == 0:
        middle, least = 0.5 * (low + high), _ROOT_EPSILON * abs(x) + options.get("xatol", 1e-5) / 3
        if not abs(x - middle) > 2 * least - 0.5 * (high - low):
            break
        near, far = (x - w) * (at_x - at_v), (x - v) * (at_x - at_w)
        p, q = (x - v) * far - (x - w) * near, 2 * (far - near)
        p, q = -p if q > 0 else p, abs(q)
        is_short = abs(earlier) > least and abs(p) < abs(0.5 * q * earlier)
        if is_short and q * (low - x) < p < q * (high - x):
            earlier, step = step, p / q
            if x + step - low < 2 * least or high - (x + step) < 2 * least:
                step = least if middle >= x else -least
        else:
            earlier = (low if x >= middle else high) - x
            step = _GOLDEN * earlier
        u = x + np.maximum(abs(step), least) * (-1 if step < 0 else 1)
        at_u, calls = np.float64(fun(u, *args)), calls + 1
        if at_u <= at_x:
            low, high = (x, high) if u >= x else (low, x)
            v, w, x, at_v, at_w, at_x = w, x, u, at_w, at_x, at_u
        else:
            low, high = (u, high) if u < x else (low, u)
            if at_u <= at_w or w == x:
                v, w, at_v, at_w = w, u, at_w, at_u
            elif at_u <= at_v or v in (x, w):
                v, at_v = u, at_u
        status = int(calls >= options.get("maxiter", 500))
    status = 2 if np.isnan(x) or np.isnan(at_x) or np.isnan(at_u) else status
    counts = {"nit": calls, "nfev": calls}
    return record(
        "OptimizeResult", False, x=x, fun=at_x, success=status == 0, status=status, **counts
    )
