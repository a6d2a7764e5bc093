"""`solve_ivp` with the Runge-Kutta pair of Dormand and Prince, in SciPy's steps."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    record,
    refuse,
    require,
)

_TIMES = (0.0, 1 / 5, 3 / 10, 4 / 5, 8 / 9, 1.0, 1.0)
_STAGES = (
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    (1 / 5, 0.0, 0.0, 0.0, 0.0, 0.0),
    (3 / 40, 9 / 40, 0.0, 0.0, 0.0, 0.0),
    (44 / 45, -56 / 15, 32 / 9, 0.0, 0.0, 0.0),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0.0, 0.0),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0.0),
    (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
_ERROR = (-71 / 57600, 0.0, 71 / 16695, -71 / 1920, 17253 / 339200, -22 / 525, 1 / 40)
# Shampine's quartic between two steps is Hermite's cubic, plus this bulge times (x (1 - x))**2.
_BULGE = (
    *(-1.1270175653862835, 0.0, 2.675424484351598, -5.685526961588504),
    *(3.5219323679207912, -1.7672812570757455, 2.382468931778144),
)


def _size(x: Array) -> Array:
    return np.linalg.norm(x) / np.sqrt(x.size)


def _combined(weights: Array, slopes: Array) -> Array:
    terms = [weight * slopes[k] for k, weight in enumerate(weights)]
    return sum(terms[1:], terms[0])


def _first_step(f: Function, t: float, y: Array, slope: Array, span: float, scale: Array) -> Array:
    value, rate = _size(y / scale), _size(slope / scale)
    trial = np.minimum(1e-6 if value < 1e-5 or rate < 1e-5 else 0.01 * value / rate, abs(span))
    h = np.copysign(trial, span)
    bend = _size((f(t + h, y + h * slope) - slope) / scale) / trial
    is_flat = rate <= 1e-15 and bend <= 1e-15
    step = np.maximum(1e-6, trial * 1e-3) if is_flat else (0.01 / np.fmax(rate, bend)) ** 0.2
    return np.fmin(np.fmin(100 * trial, step), abs(span))


def _between(x: Array, h: Array, y: Array, new: Array, slopes: Array) -> Array:
    rise = new - y
    first = h * slopes[0] - rise
    second = rise - h * slopes[6] - first + (1 - x) * h * _combined(_BULGE, slopes)
    return y + x * (rise + (1 - x) * (first + x * second))


def _wanted(t_eval: Array, start: float, end: float) -> Array:
    times = np.array(t_eval)
    require(times.ndim == 1, "ValueError", "t_eval must have one axis")
    is_inside = np.all((times >= min(start, end)) & (times <= max(start, end)))
    is_sorted = np.all(times[1:] > times[:-1] if end > start else times[1:] < times[:-1])
    require(is_inside and is_sorted, "ValueError", "t_eval must run in order within t_span")
    require(
        times.size > 0,
        "NotImplementedError",
        "solve_ivp is compiled for a t_eval that is not empty",
    )
    return times


@implements("scipy.integrate.solve_ivp")
def solve_ivp(
    fun: Function,
    t_span: Array,
    y0: Array,
    method: str = "RK45",
    t_eval: Array = None,
    *,
    args: Array = None,
    rtol: Array = 1e-3,
    atol: Array = 1e-6,
    max_step: Array = np.inf,
    first_step: Array = None,
) -> Array:
    if method != "RK45":
        refuse("this `method` of solve_ivp", 'use "RK45", or call it outside the kernel')
    (start, end), y = [float(each) for each in t_span], np.asarray(y0)
    y = y.astype(np.result_type(y, np.float64), copy=False)
    require(y.ndim == 1 and np.all(np.isfinite(y)), "ValueError", "y0 must be a finite vector")
    require(
        y.size > 0 and start != end,
        "NotImplementedError",
        "solve_ivp is compiled for some work to do",
    )
    rtol, atol = np.maximum(rtol, 100 * 2.0**-52), np.asarray(atol)
    require(max_step > 0 and np.all(atol >= 0), "ValueError", "max_step or atol is too small")

    def f(t: Array, state: Array) -> Array:
        return np.asarray(fun(t, state, *(() if args is None else args)), y.dtype)

    slope, slopes, new = f(start, y), np.empty((7, y.size), y.dtype), np.empty_like(y)
    if first_step is None:
        step, calls = _first_step(f, start, y, slope, end - start, atol + np.abs(y) * rtol), 2
    else:
        require(0 < first_step <= abs(end - start), "ValueError", "first_step is out of range")
        step, calls = np.float64(first_step), 1
    slopes[0], y = slope, y.copy()
    t, direction, done, was_rejected = np.float64(start), np.sign(end - start), 0, False
    if t_eval is None:
        times, states = [t], [y.copy()]
    else:
        wanted = _wanted(t_eval, start, end)
        found = np.empty((y.size, wanted.size), y.dtype)
    stages, offsets = np.array(_STAGES), np.array(_TIMES)
    while t != end:
        least = 10 * abs(np.nextafter(t, direction * np.inf) - t)
        if not was_rejected:
            step = np.float64(max_step) if step > max_step else np.maximum(step, least)
        require(step == step, "ValueError", "the step of solve_ivp is NaN")
        if step < least:
            break
        later = t + step * direction
        later = np.float64(end) if direction * (later - end) > 0 else later
        h = later - t
        for stage in range(1, 7):
            new[:] = 0
            for k in range(stage):
                new += stages[stage, k] * slopes[k]
            state = y + new * h  # which the function may keep, or change
            slopes[stage] = f(t + offsets[stage] * h, state)
            new[:] = state
        scale = atol + np.maximum(np.abs(y), np.abs(new)) * rtol
        error, calls = _size(_combined(_ERROR, slopes) * h / scale), calls + 6
        factor = np.fmin(np.fmax(0.9 * error**-0.2, 0.2), 1.0 if was_rejected else 10.0)
        step, was_rejected = abs(h) * factor, not error < 1
        if was_rejected:
            continue
        if t_eval is None:
            times.append(later)
            states.append(new.copy())
        else:
            while done < wanted.size and direction * (wanted[done] - later) <= 0:
                found[:, done] = _between((wanted[done] - t) / h, h, y, new, slopes)
                done += 1
        t, y[:], slopes[0] = later, new, slopes[6]
    outcome = {"success": bool(t == end), "status": int(t == end) - 1, "nfev": calls}
    if t_eval is None:
        return record("OdeResult", False, t=np.array(times), y=np.array(states).T, **outcome)
    return record("OdeResult", False, t=wanted[:done], y=found[:, :done].copy(), **outcome)
