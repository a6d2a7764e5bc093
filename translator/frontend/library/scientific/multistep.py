"""`odeint`, in the steps of LSODA: Adams' methods, and backward differences while it is stiff.

Row j of a `history` is the solution's j-th Taylor term for the step h (Nordsieck's form). Tables
are indexed by the method and then by the order. The constants are those of Petzold's control.
"""

from functools import partial

import numpy as np
from scipy import linalg

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    assume,
    implements,
    procedure,
    refuse,
    require,
)

_ADAMS, _BACKWARD = 0, 1
_MOST_ADAMS, _MOST_BACKWARD = 12, 5
_LOWER, _SAME, _HIGHER = 0, 1, 2
_EPSILON = 2.0**-52
_TOLERANCE = 1.49012e-8
_PATIENCE = 20  # steps, before another Jacobian or a change of method
# For each order of Adams, the greatest stable product of the step and the Jacobian's norm.
_STABLE = (0.0, 0.5, 0.575, 0.55, 0.45, 0.35, 0.25, 0.2, 0.15, 0.1, 0.075, 0.05, 0.025)


@procedure
def _tabulate(gains: Array, scales: Array) -> None:
    """How a correction enters each row, and what turns a term into the error at a near order."""
    for method in range(2):
        product, factorial = np.zeros(_MOST_ADAMS + 1), np.float64(1)
        product[0] = 1
        for q in range(1, (_MOST_BACKWARD if method == _BACKWARD else _MOST_ADAMS) + 1):
            root = q - 1 + method
            if root > 0:
                for j in range(q, 0, -1):
                    product[j] = product[j - 1] + root * product[j]
                product[0] *= root
            if method == _BACKWARD:
                gains[method, q] = product / product[1]
                scales[method, q, _LOWER] = 1 / factorial
                scales[method, q, _SAME] = (q + 1) / gains[method, q, 0]
                scales[method, q, _HIGHER] = (q + 2) / gains[method, q, 0]
            else:
                moment = np.float64(0)
                for j in range(q):
                    signed = product[j] * (1 - 2 * (j % 2))
                    gains[method, q, 0] += signed / (j + 1) / factorial
                    gains[method, q, j + 1] = product[j] / (j + 1) / factorial
                    moment += signed / (j + 2)
                scales[method, q, _SAME] = scales[method, q - 1, _HIGHER] = q * factorial / moment
                if q < _MOST_ADAMS:
                    scales[method, q + 1, _LOWER] = 1 / (moment * (q + 1))
            factorial *= q


@procedure
def _size(x: Array, weights: Array) -> Array:
    return np.max(np.abs(x) * weights)


def _growth(error: Array, order: int, caution: float = 1.2) -> Array:
    return 1 / (caution * error ** (1 / np.float64(order + 1)) + caution * 1e-6)


@procedure
def _predict(history: Array, order: int, guess: Array) -> None:
    guess[: order + 1] = history[: order + 1]
    for first in range(order - 1, -1, -1):
        for j in range(first, order):
            for i in range(guess.shape[1]):
                guess[j, i] += guess[j + 1, i]


def _first_step(start: Array, end: Array, rate: Array, rtol: Array) -> Array:
    reach, tolerance = np.maximum(abs(start), abs(end)), np.clip(np.max(rtol), 100 * _EPSILON, 1e-3)
    require(abs(end - start) >= 2 * _EPSILON * reach, "ValueError", "the first times are too close")
    step = 1 / np.sqrt(1 / (tolerance * reach * reach) + tolerance * rate**2)
    return np.copysign(np.minimum(step, abs(end - start)), end - start)


def _differences(f: Function, y: Array, slope: Array, least: Array, jacobian: Array) -> None:
    """`least` is the smallest shift of each component."""
    for j in range(len(y)):
        own = y[j]
        shift = np.maximum(np.sqrt(_EPSILON) * abs(own), least[j])
        y[j] += shift
        jacobian[:, j] = (f(y) - slope) / shift
        y[j] = own


@procedure
def _switch(
    method: int, order: int, error: Array, ratio: Array, limit: Array, noise: Array
) -> Array:
    """The growth of the step under the other method if that pays, or 0.

    `ratio` is that of the other's error to this one's, and `limit` Adams' stable growth.
    """
    own, other = _growth(error, order), _growth(error * ratio, order)
    adams = own if method == _ADAMS else other
    if np.array(_STABLE)[order] * adams > 1e-5 * limit:
        adams = np.minimum(adams, limit)
    if method == _ADAMS:
        return other if other >= 5 * adams else np.float64(0)
    is_noise = np.maximum(1e-3, adams) ** (1 / np.float64(order + 1)) * error * ratio <= 10 * noise
    return np.float64(0) if adams < own or is_noise else adams


@procedure
def _next_order(growths: Array, order: int, stiffness: Array, failures: int) -> tuple[int, Array]:
    """With the growth of the step, which is 0 if no change pays. `stiffness` is 0 but for Adams."""
    stable = np.array(_STABLE)
    if stiffness > 0:
        for k in range(3):
            growths[k] = np.minimum(growths[k], stable[min(order + k - 1, _MOST_ADAMS)] / stiffness)
    lower, same, higher = growths[_LOWER], growths[_SAME], growths[_HIGHER]
    if higher > same and higher > lower:
        return (order + 1, higher) if higher >= 1.1 else (order, np.float64(0))
    new, growth = order, same
    if lower > same:
        new, growth = order - 1, np.minimum(lower, 1) if failures else lower
    if failures == 0 and growth < 1.1 and growth * stiffness * 1.00001 < stable[new]:
        return order, np.float64(0)
    return new, np.minimum(growth, 0.2) if failures >= 2 else growth


@implements("scipy.integrate.odeint")
def odeint(
    func: Function,
    y0: Array,
    t: Array,
    args: Array = (),
    *,
    rtol: Array = None,
    atol: Array = None,
    hmax: Array = 0.0,
    mxstep: int = 0,
    tfirst: bool = False,
) -> Array:
    if np.iscomplexobj(y0) or np.ndim(y0) > 1 or np.ndim(t) != 1:
        refuse("odeint of other than a real vector at a vector of times", "flatten them")
    if not isinstance(args, tuple):
        refuse("`args` that are no tuple", "write `args=(a,)`")
    y, t = np.array(y0, np.float64).reshape(-1), np.array(t, np.float64)
    n, gaps = len(y), np.diff(t)
    require(np.all(gaps >= 0) or np.all(gaps <= 0), "ValueError", "the times must be monotonic")
    rtol, atol = [np.zeros(n) + (_TOLERANCE if x is None else np.asarray(x)) for x in (rtol, atol)]
    is_usual = n > 0 and len(t) > 0 and np.all(rtol > 0) and np.all(atol >= 0) and hmax >= 0
    require(is_usual, "NotImplementedError", "odeint is compiled for some work, and rtol above 0")

    def f(time: Array, state: Array) -> Array:
        given = (float(time), state) if tfirst else (state, float(time))
        slope = np.asarray(func(*given, *args), np.float64)
        require(slope.ndim <= 1 and slope.size == n, "RuntimeError", "the slope does not fit y0")
        require(np.all(np.isfinite(slope)), "NotImplementedError", "odeint has met NaN or infinity")
        return slope.reshape(n).copy()

    result = np.empty((len(t), n))
    _integrate(f, y, t, rtol, atol, np.float64(hmax), mxstep if mxstep > 0 else 500, result)
    return result


def _integrate(
    f: Function, y: Array, t: Array, rtol: Array, atol: Array, hmax: Array, most: int, result: Array
) -> None:
    n, zero, stable = len(y), np.float64(0), np.array(_STABLE)
    gains, scales = np.zeros((2, len(stable), len(stable))), np.zeros((2, len(stable), 3))
    _tabulate(gains, scales)
    history, guess = np.zeros((len(stable), n)), np.zeros((len(stable), n))
    correction, earlier, growths = np.zeros(n), np.zeros(n), np.zeros(3)
    factors, pivots = np.empty((n, n)), np.zeros(n, np.int32)
    history[0], now, h, method, order = y, t[0], zero, _ADAMS, 1
    done, steps, failures, stalls = 0, 0, 0, 0  # the last three since the last time or step
    wait, patience, most_growth = 2, _PATIENCE, np.float64(1e4)
    needs_slope, is_held = True, False  # the latter if stability limits the step
    age, factored_for, contraction = _PATIENCE, zero, np.float64(0.7)  # of the Jacobian
    jacobian_norm, seen_norm, last_norm = zero, zero, zero  # the last two from the iteration
    while done < len(t):
        assume(1 <= order <= _MOST_ADAMS and 0 <= method <= 1)
        if t[done] == now or (now - t[done]) * h > 0:
            result[done] = history[0]
            if t[done] != now:
                result[done] = history[order]
                for j in range(order - 1, -1, -1):
                    result[done] = history[j] + (t[done] - now) / h * result[done]
            done, steps = done + 1, 0
            continue
        weights = 1 / (rtol * np.abs(history[0]) + atol)
        is_able = steps < most and max(failures, stalls) < 10
        is_able = is_able and _EPSILON * _size(history[0], weights) <= 0.01
        require(is_able, "ValueError", "odeint cannot reach the tolerance within its steps")
        if needs_slope:
            y[:] = history[0]
            slope = f(now, y)
            if h == 0:
                h = _first_step(now, t[done], _size(slope, weights), rtol)
                h = np.copysign(hmax, h) if 0 < hmax < abs(h) else h
            history[1], needs_slope = h * slope, False

        # Predict, and correct up to three times.
        _predict(history, order, guess)
        gain, scale, time = gains[method, order], scales[method, order], now + h
        noise = 100 * _EPSILON * _size(guess[0], weights)
        is_fresh = age >= _PATIENCE or abs(h * gain[0] / factored_for - 1) > 0.3
        y[:], correction[:] = guess[0], 0
        has_converged, change, rate = False, zero, zero
        for trip in range(3):
            slope = f(time, y)
            if method == _BACKWARD and is_fresh and trip == 0:
                least = 1000 * abs(h) * _EPSILON * n * _size(slope, weights)
                least = (least if least != 0 else np.float64(1)) / weights
                _differences(partial(f, time), y, slope, least, factors)
                jacobian_norm = _size(np.sum(np.abs(factors) / weights, 1), weights)
                age, factored_for, contraction = 0, h * gain[0], np.float64(0.7)
                matrix = np.eye(n) - factored_for * factors
                factors[:], pivots[:] = linalg.lu_factor(matrix, check_finite=False)
            update = h * slope - guess[1] - correction
            if method == _BACKWARD:
                update[:] = linalg.lu_solve((factors, pivots), update, check_finite=False)
            correction += update
            y[:] = guess[0] + gain[0] * correction
            before, change = change, _size(update, weights)
            has_converged = bool(change <= noise)
            if not has_converged and trip > 0:
                shrinking = np.minimum(change / before, 1024)
                rate, contraction = (
                    np.maximum(rate, shrinking),
                    np.maximum(0.2 * contraction, shrinking),
                )
            is_near = change * np.minimum(1, 1.5 * contraction) <= scale[_SAME] * 0.5 / (order + 2)
            if not has_converged and is_near and (trip > 0 or method == _BACKWARD):
                has_converged, seen_norm = True, np.maximum(seen_norm, rate / abs(h * gain[0]))
                last_norm = seen_norm if seen_norm != 0 else last_norm
            if has_converged or (trip > 0 and change > 2 * before):
                break

        # Take the step or not, and choose the next one's method, order and length.
        error, growth = _size(correction, weights) / scale[_SAME], zero
        is_taken, reconsiders = has_converged and bool(error <= 1), False
        growths[:] = 0
        if is_taken:
            now, steps, age, failures, stalls = time, steps + 1, age + 1, 0, 0
            for j in range(order + 1):
                history[j] = guess[j] + gain[j] * correction
            patience, wait = patience - 1, wait - 1
            if patience < 0 and order <= _MOST_BACKWARD:
                if method == _ADAMS and (error <= noise or seen_norm == 0):
                    growth = np.float64(2 * is_held)
                else:
                    constants = scales[:, order, _SAME] * gains[:, order, order]
                    limit = stable[order] / abs(h * (jacobian_norm if method else last_norm))
                    ratio = constants[method] / constants[1 - method]
                    growth = _switch(method, order, error, ratio, limit, noise)
            if growth > 0:
                method, patience, age, last_norm = 1 - method, _PATIENCE, _PATIENCE, zero
            elif wait == 1:
                earlier[:] = correction
            elif wait == 0:
                reconsiders, wait = True, 3
                if order < (_MOST_BACKWARD if method else _MOST_ADAMS):
                    higher = _size(correction - earlier, weights) / scale[_HIGHER]
                    growths[_HIGHER] = _growth(higher, order + 1, 1.4)
        elif has_converged:
            failures, most_growth, reconsiders = failures + 1, np.float64(2), failures < 2
            if not reconsiders:  # the history is wrong, so start again
                h, order, wait, age, needs_slope = 0.1 * h, 1, 5, _PATIENCE, True
        else:
            if method == _ADAMS or is_fresh:
                stalls, most_growth, growth = stalls + 1, np.float64(2), np.float64(0.25)
            age = _PATIENCE
        stiffness = zero if method else np.maximum(abs(h) * last_norm, 1e-6)
        if reconsiders:
            growths[_SAME] = _growth(error, order)
            if order > 1:
                lower = _size(history[order], weights) / scale[_LOWER]
                growths[_LOWER] = _growth(lower, order - 1, 1.3)
            new, growth = _next_order(growths, order, stiffness, failures)
            if new > order:
                history[new] = correction * (gain[order] / new)
            order, seen_norm = new, seen_norm if method else zero
        if growth > 0:
            growth = np.minimum(growth, most_growth)
            growth = np.minimum(growth, hmax / abs(h)) if hmax > 0 else growth
            if method == _ADAMS:
                is_held = bool(growth * stiffness * 1.00001 >= stable[order])
                growth = stable[order] / stiffness if is_held else growth
            power = np.float64(1)
            for j in range(1, order + 1):
                power *= growth
                history[j] *= power
            h, wait = h * growth, order + 1
            most_growth = np.float64(10) if is_taken else most_growth
