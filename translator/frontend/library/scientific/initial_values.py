"""`solve_ivp` with the explicit Runge-Kutta pairs, in SciPy's steps."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    event_setting,
    implements,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.scientific.roots import brentq
from ndport.translator.frontend.library.scientific.tableaus import PAIRS

_EVENT_TOLERANCE = 2.0**-50


def _size(x: Array) -> Array:
    return np.linalg.norm(x) / np.sqrt(x.size)


def _combined(weights: Array, slopes: Array) -> Array:
    terms = [weight * slopes[k] for k, weight in enumerate(weights)]
    return sum(terms[1:], terms[0])


def _first_step(
    f: Function, t: float, y: Array, slope: Array, span: float, scale: Array, power: int
) -> Array:
    value, rate = _size(y / scale), _size(slope / scale)
    trial = np.minimum(1e-6 if value < 1e-5 or rate < 1e-5 else 0.01 * value / rate, abs(span))
    h = np.copysign(trial, span)
    bend = _size((f(t + h, y + h * slope) - slope) / scale) / trial
    is_flat = rate <= 1e-15 and bend <= 1e-15
    step = (
        np.maximum(1e-6, trial * 1e-3) if is_flat else (0.01 / np.fmax(rate, bend)) ** (1 / power)
    )
    return np.fmin(np.fmin(100 * trial, step), abs(span))


def _error(weights: Array, slopes: Array, h: Array, scale: Array) -> Array:
    if len(weights) == 1:
        return _size(_combined(weights[0], slopes) * h / scale)
    fine, coarse = [np.linalg.norm(_combined(each, slopes) / scale) ** 2 for each in weights]
    if fine == 0 and coarse == 0:
        return np.float64(0)
    return abs(h) * fine / np.sqrt((fine + 0.01 * coarse) * scale.size)


def _between(x: Array, terms: Array) -> Array:
    """The state at the fraction x of a step. The factors of its terms alternate: x, 1 - x."""
    total = terms[-1]
    for k in tuple(range(len(terms) - 2, -1, -1)):
        total = terms[k] + (1 - x if k % 2 else x) * total
    return total


class Trajectory:
    """`terms[:, :, k]` is the interpolant of step k, which an event may have cut short."""

    def __init__(self, ts: Array, widths: Array, terms: Array, direction: Array) -> None:
        self.ts, self.t_min, self.t_max = ts, np.minimum(ts[0], ts[-1]), np.maximum(ts[0], ts[-1])
        self._widths, self._terms, self._direction = widths, terms, direction

    def __call__(self, t: Array) -> Array:
        t, count = np.asarray(t, np.float64), len(self._widths)
        if t.ndim > 1:
            refuse("dense output at times with several axes", "pass t.ravel()")
        require(t.size > 0 and count > 0, "ValueError", "there is nothing to interpolate")
        step = np.searchsorted(self._direction * self.ts, self._direction * t) - 1
        step = np.clip(step, 0, count - 1)
        return _between((t - self.ts[step]) / self._widths[step], self._terms[:, :, step])


class Events:
    """`levels` has the functions' latest values, and `roots` their zeros in the step, or NaN."""

    def __init__(self, functions: Array, args: Array, t: float, y: Array) -> None:
        self.functions, self.args = functions, args
        limits = [event_setting(each, "terminal") for each in functions]
        is_valid = all(each >= 0 and each == int(each) for each in limits)
        require(is_valid, "ValueError", "`terminal` must be a bool or a positive integer")
        self.left = np.array([float(each) if each else np.inf for each in limits])
        self.levels = np.array([float(each(t, y, *args)) for each in functions])
        self.roots, self.is_active = np.empty(len(functions)), np.empty(len(functions), bool)

    def cross(self, t: Array, y: Array) -> Array:
        for k, function in enumerate(self.functions):
            old, new = self.levels[k], float(function(t, y, *self.args))
            sense = event_setting(function, "direction")
            rises, falls = old <= 0 and new >= 0, old >= 0 and new <= 0
            self.is_active[k] = (rises and sense >= 0) or (falls and sense <= 0)
            self.levels[k] = new
        return np.any(self.is_active)

    def locate(self, t: Array, later: Array, terms: Array) -> None:
        def level(at: float, function: Function) -> Array:
            return function(at, _between((at - t) / (later - t), terms), *self.args)

        for k, function in enumerate(self.functions):
            if self.is_active[k]:
                tolerance = _EVENT_TOLERANCE
                self.roots[k] = brentq(level, t, later, (function,), tolerance, tolerance)

    def take_earliest(self, direction: Array) -> Array:
        k = np.argmin(np.where(self.is_active, direction * self.roots, np.inf))
        self.is_active[k] = False
        self.left[k] -= 1
        return k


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
    dense_output: bool = False,
    events: Array = None,
    *,
    args: Array = None,
    rtol: Array = 1e-3,
    atol: Array = 1e-6,
    max_step: Array = np.inf,
    first_step: Array = None,
) -> Array:
    if method not in PAIRS:
        refuse("this `method` of solve_ivp", 'use "RK45", "RK23" or "DOP853"')
    power, nodes, rows, errors, bulges = PAIRS[method]
    last, args = len(errors[0]) - 1, () if args is None else args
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
    stages = np.array([row + (0.0,) * (len(rows) - len(row)) for row in rows])
    offsets, slopes = np.array(nodes), np.empty((len(rows), y.size), y.dtype)

    def f(t: Array, state: Array) -> Array:
        return np.asarray(fun(t, state, *args), y.dtype)

    def take_stages(first: int, stop: int, t: Array, h: Array, y: Array, reached: Array) -> None:
        for stage in range(first, stop):
            reached[:] = 0
            for k in range(stage):
                reached += stages[stage, k] * slopes[k]
            state = y + reached * h  # which the function may keep, or change
            slopes[stage] = f(t + offsets[stage] * h, state)
            reached[:] = state

    slope, new, terms = f(start, y), np.empty_like(y), np.empty((4 + len(bulges), y.size), y.dtype)
    if first_step is None:
        step, calls = (
            _first_step(f, start, y, slope, end - start, atol + np.abs(y) * rtol, power),
            2,
        )
    else:
        require(0 < first_step <= abs(end - start), "ValueError", "first_step is out of range")
        step, calls = np.float64(first_step), 1
    slopes[0], y = slope, y.copy()
    t, direction, done, was_rejected = np.float64(start), np.sign(end - start), 0, False
    times, states, widths, pieces, status = [t], [y.copy()], [t], [terms.copy()], 0
    if t_eval is not None:
        wanted = _wanted(t_eval, start, end)
        found = np.empty((y.size, wanted.size), y.dtype)
    if events is not None:
        watch = Events((events,) if callable(events) else tuple(events), args, start, y)
        kinds, moments, places = [np.int64(-1)], [t], [y.copy()]
    while t != end and status == 0:
        least = 10 * abs(np.nextafter(t, direction * np.inf) - t)
        if not was_rejected:
            step = np.float64(max_step) if step > max_step else np.maximum(step, least)
        require(step == step, "ValueError", "the step of solve_ivp is NaN")
        if step < least:
            status = -1
            break
        later = t + step * direction
        later = np.float64(end) if direction * (later - end) > 0 else later
        h = later - t
        take_stages(1, last + 1, t, h, y, new)
        scale = atol + np.maximum(np.abs(y), np.abs(new)) * rtol
        error, calls = _error(errors, slopes, h, scale), calls + last
        factor = np.fmin(np.fmax(0.9 * error ** (-1 / power), 0.2), 1.0 if was_rejected else 10.0)
        step, was_rejected = abs(h) * factor, not error < 1
        if was_rejected:
            continue
        has_event = events is not None and watch.cross(later, new)
        is_due = (
            t_eval is not None and done < wanted.size and direction * (wanted[done] - later) <= 0
        )
        if dense_output or has_event or is_due:
            if len(rows) > last + 1:
                take_stages(last + 1, len(rows), t, h, y, terms[0])
                calls += len(rows) - last - 1
            terms[0], terms[1] = y, new - y
            terms[2] = h * slopes[0] - terms[1]
            terms[3] = terms[1] - h * slopes[last] - terms[2]
            for k, bulge in enumerate(bulges):
                terms[4 + k] = h * _combined(bulge, slopes)
        if has_event:
            watch.locate(t, later, terms)
            while status == 0 and np.any(watch.is_active):
                kind = watch.take_earliest(direction)
                place = _between((watch.roots[kind] - t) / h, terms)
                kinds.append(kind)
                moments.append(np.float64(watch.roots[kind]))
                places.append(place.copy())
                if watch.left[kind] == 0:
                    status, later, new[:] = 1, watch.roots[kind], place
        if dense_output and later == t and len(times) > 1:
            break  # an event at the very start of a step adds no piece
        if dense_output or t_eval is None:
            times.append(later)
        if dense_output:
            widths.append(h)
            pieces.append(terms.copy())
        if t_eval is None:
            states.append(new.copy())
        else:
            while done < wanted.size and direction * (wanted[done] - later) <= 0:
                found[:, done] = _between((wanted[done] - t) / h, terms)
                done += 1
        t, y[:], slopes[0] = later, new, slopes[last]
    fields: Array = {"success": status >= 0, "status": status, "nfev": calls, "njev": 0, "nlu": 0}
    if t_eval is None:
        fields["t"], fields["y"] = np.array(times), np.array(states).T
    else:
        require(done > 0, "NotImplementedError", "solve_ivp stopped before the first of t_eval")
        fields["t"], fields["y"] = wanted[:done], found[:, :done].copy()
    fields["sol"] = fields["t_events"] = fields["places"] = None
    if dense_output:
        every = np.array(pieces)[1:].transpose(1, 2, 0)
        fields["sol"] = Trajectory(np.array(times), np.array(widths)[1:], every, direction)
    if events is not None:
        masks = [np.array(kinds) == k for k in range(len(watch.functions))]
        fields["t_events"] = [np.array(moments)[mask] for mask in masks]
        fields["places"] = [np.array(places)[mask] for mask in masks]
    return record("OdeResult", False, **fields)


@implements("OdeResult.y_events", attribute=True)
def y_events(result: Array) -> Array:
    """SciPy's array for an event that never happened has one axis."""
    if result.places is None:
        return None
    return [each if len(each) else np.empty(0) for each in result.places]


@implements("OdeResult.message", attribute=True)
def message(result: Array) -> str:
    if result.status == 0:
        return "The solver successfully reached the end of the integration interval."
    if result.status == 1:
        return "A termination event occurred."
    return "Required step size is less than spacing between numbers."
