"""Linear interpolation in a table."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, numpy_from, require
from ndport.translator.frontend.library.ordering.bisection import bisect, search_each


@implements("numpy.interp")
def interp(
    x: Array, xp: Array, fp: Array, left: Array = None, right: Array = None, period: Array = None
) -> Array:
    if np.iscomplexobj(fp):
        ends = [
            (None, None) if end is None else (np.real(end), np.imag(end)) for end in (left, right)
        ]
        real = interp(x, xp, np.real(fp), ends[0][0], ends[1][0], period)
        return real + 1j * interp(x, xp, np.imag(fp), ends[0][1], ends[1][1], period)
    x, xp, fp = (np.asarray(each, np.float64) for each in (x, xp, fp))
    require(len(xp) == len(fp), "ValueError", "xp and fp differ in length")
    needs_none = numpy_from("2.5.0") and x.size == 0
    require(needs_none or len(xp) > 0, "ValueError", "there are no points to interpolate between")
    if period is not None:
        require(period != 0, "ValueError", "the period is zero")
        period, order = abs(period), np.argsort(xp % abs(period))
        xp, fp = (xp % period)[order], fp[order]
        xp = np.concatenate((xp[-1:] - period, xp, xp[:1] + period))
        return interp(x % period, xp, np.concatenate((fp[-1:], fp, fp[:1])))
    if needs_none and len(xp) == 0:
        return np.empty(x.shape)
    below = fp[0] if left is None else np.float64(left)
    above = fp[-1] if right is None else np.float64(right)
    of_nan = fp[0] if len(xp) == 1 else np.float64(np.nan)

    def answer(point: Array, place: int) -> Array:
        return _interpolated(point, place, xp, fp, (below, above, of_nan))

    if x.ndim == 0:
        return answer(x[()], bisect(xp, x[()], True))
    return search_each(xp, x.ravel(), True, np.float64, answer).reshape(x.shape)


def _interpolated(x: Array, place: int, xp: Array, fp: Array, outside: Array) -> Array:
    """All cases are computed and one is chosen, so that a loop of these vectorises."""
    (below, above, of_nan), last = outside, len(xp) - 1
    before, after = max(place - 1, 0), min(place, last)
    x0, x1, y0, y1 = xp[before], xp[after], fp[before], fp[after]
    slope = (y1 - y0) / (x1 - x0)
    value = slope * (x - x0) + y0
    # With an infinity on one side, NumPy tries from the other.
    second = slope * (x - x1) + y1
    second = np.where(second != second, np.where(y0 == y1, y0, np.nan), second)
    value = np.where(x == x0, y0, np.where(value != value, second, value))
    value = np.where(x < x0, below, np.where(x > x1, above, value))
    return np.where(x != x, of_nan, value)
