"""Nelder and Mead's minimisation, in SciPy's steps."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    record,
    refuse,
    require,
)

_OPTIONS = ("maxiter", "maxfev", "xatol", "fatol", "adaptive", "initial_simplex", "disp")


def _box(bounds: Array, n: int) -> tuple[Array, Array]:
    low = np.array([-np.inf if pair[0] is None else float(pair[0]) for pair in bounds])
    high = np.array([np.inf if pair[1] is None else float(pair[1]) for pair in bounds])
    require(len(low) in (1, n) and np.all(low <= high), "ValueError", "the bounds are invalid")
    require(np.any(low < high), "NotImplementedError", "the bounds leave nothing to vary")
    return low, high


def _budgets(options: Array, n: int) -> tuple[float, float]:
    """The most iterations and calls. One that is finite lifts the other's default."""
    steps, calls = options.get("maxiter"), options.get("maxfev")
    is_limited = (steps is not None and steps != np.inf) or (calls is not None and calls != np.inf)
    default = np.inf if is_limited else 200.0 * n
    return default if steps is None else float(steps), default if calls is None else float(calls)


def _first_corners(x: Array, given: Array) -> Array:
    if given is not None:
        if np.asarray(given).dtype.char in "efFD":
            refuse("such an `initial_simplex`", "pass float64")
        corners = np.array(given, np.float64)
        require(corners.shape == (len(x) + 1, len(x)), "ValueError", "the simplex does not fit x0")
        return corners
    corners = np.tile(x, (len(x) + 1, 1))
    for k in range(len(x)):
        corners[k + 1, k] = 1.05 * x[k] if x[k] != 0 else 0.00025
    return corners


def _nelder_mead(fun: Function, x0: Array, args: Array, bounds: Array, options: Array) -> Array:
    if any(name not in _OPTIONS for name in options):
        refuse("this option of Nelder-Mead", "pass only tolerances, budgets and the first simplex")
    if options.get("disp"):
        refuse("printing the outcome of a minimisation", "pass disp=False")
    if np.asarray(x0).dtype.char in "efFD":
        refuse("minimising from such an `x0`", "pass float64")
    x = np.atleast_1d(x0).astype(np.float64)
    require(x.ndim == 1 and x.size > 0, "ValueError", "x0 must be a vector")
    n = len(x)
    most_steps, most_calls = _budgets(options, n)
    require(most_calls > n, "NotImplementedError", "maxfev must cover the first simplex")
    if bounds is not None:
        low, high = _box(bounds, n)

    def inside(point: Array) -> Array:
        return point if bounds is None else np.clip(point, low, high)

    def value_at(point: Array) -> Array:
        return np.float64(np.asarray(fun(point.copy(), *args)).item())

    corners, values = _first_corners(inside(x), options.get("initial_simplex")), np.empty(n + 1)
    if bounds is not None:
        corners[...] = inside(np.where(corners > high, 2 * high - corners, corners))
    growth, contraction, shrinkage = 2.0, 0.5, 0.5
    if options.get("adaptive"):
        growth, contraction, shrinkage = 1 + 2 / n, 0.75 - 1 / (2 * n), 1 - 1 / n
    for k in range(n + 1):
        values[k] = value_at(corners[k])
    steps, calls = 1, n + 1
    while True:
        order = np.argsort(values)
        corners[...], values[:] = corners[order], values[order]
        is_small = np.max(np.abs(corners[1:] - corners[0])) <= options.get("xatol", 1e-4)
        is_level = np.max(np.abs(values[1:] - values[0])) <= options.get("fatol", 1e-4)
        if calls >= most_calls or steps >= most_steps or (is_small and is_level):
            break
        centre = np.sum(corners[:n], 0) / n
        mirrored = inside(2 * centre - corners[n])
        at_mirrored, calls = value_at(mirrored), calls + 1
        is_best, is_better = at_mirrored < values[0], at_mirrored < values[n]
        if not is_best and at_mirrored < values[n - 1]:
            corners[n], values[n], steps = mirrored, at_mirrored, steps + 1
            continue
        if calls >= most_calls:
            continue
        reach = growth if is_best else contraction if is_better else -contraction
        trial = inside((1 + reach) * centre - reach * corners[n])
        at_trial, calls, steps = value_at(trial), calls + 1, steps + 1
        if is_best and not at_trial < at_mirrored:
            corners[n], values[n] = mirrored, at_mirrored
        elif is_best or (at_trial <= at_mirrored if is_better else at_trial < values[n]):
            corners[n], values[n] = trial, at_trial
        else:
            for k in range(1, n + 1):
                corners[k] = inside(corners[0] + shrinkage * (corners[k] - corners[0]))
                if calls >= most_calls:
                    steps -= 1
                    break
                values[k], calls = value_at(corners[k]), calls + 1
    status = 1 if calls >= most_calls else 2 if steps >= most_steps else 0
    fields = {"success": status == 0, "status": status, "nit": steps, "nfev": calls}
    best = {"x": corners[0], "fun": np.min(values), "final_simplex": (corners, values)}
    return record("SimplexResult", False, **best, **fields)


@implements("SimplexResult.message", attribute=True)
def message(result: Array) -> str:
    if result.status == 0:
        return "Optimization terminated successfully."
    if result.status == 1:
        return "Maximum number of function evaluations has been exceeded."
    return "Maximum number of iterations has been exceeded."


@implements("scipy.optimize.minimize")
def minimize(
    fun: Function,
    x0: Array,
    args: Array = (),
    method: str | None = None,
    *,
    bounds: Array = None,
    tol: Array = None,
    options: Array = None,
) -> Array:
    if not isinstance(method, str) or method.lower() != "nelder-mead":
        refuse("this `method` of minimize", 'use "Nelder-Mead", or jit the objective alone')
    tolerances = {} if tol is None else {"xatol": tol, "fatol": tol}
    every = {**tolerances, **({} if options is None else options)}
    return _nelder_mead(fun, x0, args if isinstance(args, tuple) else (args,), bounds, every)


@implements("scipy.optimize.fmin")
def fmin(
    func: Function,
    x0: Array,
    args: Array = (),
    xtol: Array = 1e-4,
    ftol: Array = 1e-4,
    maxiter: int | None = None,
    maxfun: int | None = None,
    full_output: bool = False,
    disp: bool = True,
) -> Array:
    options = {"xatol": xtol, "fatol": ftol, "maxiter": maxiter, "maxfev": maxfun, "disp": disp}
    found = _nelder_mead(func, np.ravel(x0), args, None, options)
    return (found.x, found.fun, found.nit, found.nfev, found.status) if full_output else found.x
