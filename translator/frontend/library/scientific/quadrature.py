"""The fixed rules of `scipy.integrate`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
    static_axis,
)


def _samples(y: Array, x: Array, axis: int) -> tuple[Array, Array]:
    """The values and the gaps between their points, along the last axis."""
    y = np.moveaxis(np.asarray(y), axis, -1)
    require(y.shape[-1] > 0, "ValueError", "at least one point is required")
    if x is None:
        return y, None
    x = np.asarray(x)
    require(x.ndim in (1, y.ndim), "ValueError", "x must have one axis, or as many as y")
    x = x if x.ndim == 1 else np.moveaxis(x, axis, -1)
    require(x.shape[-1] == y.shape[-1], "ValueError", "x and y differ in length")
    return y, np.diff(x)


@implements("scipy.integrate.cumulative_trapezoid")
def cumulative_trapezoid(
    y: Array, x: Array = None, dx: Array = 1.0, axis: int = -1, initial: Array = None
) -> Array:
    require(initial is None or initial == 0, "ValueError", "`initial` must be None or 0")
    y, gaps = _samples(y, x, axis)
    areas = (dx if x is None else gaps) * (y[..., 1:] + y[..., :-1]) / 2.0
    axis = static_axis(axis, y.ndim)
    sums = np.cumsum(np.moveaxis(areas, -1, axis), axis)
    widths = [(int(each == axis), 0) for each in tuple(range(y.ndim))]
    return sums if initial is None else np.pad(sums, widths)


def _ratio(x: Array, y: Array) -> Array:
    return np.where(y != 0, x / y, 0)


@implements("scipy.integrate.simpson")
def simpson(y: Array, x: Array = None, *, dx: Array = 1.0, axis: int = -1) -> Array:
    y, gaps = _samples(y, x, axis)
    n = y.shape[-1]
    pairs = (n - 1) // 2
    left, middle, right = [y[..., k : k + 2 * pairs : 2] for k in (0, 1, 2)]
    if x is None:
        total = np.sum(left + 4.0 * middle + right, -1) * (dx / 3.0)
        gaps = np.broadcast_to(np.float64(dx), n - 1)
    else:
        gaps = gaps.astype(np.float64)
        h, k = gaps[..., : 2 * pairs : 2], gaps[..., 1 : 2 * pairs : 2]
        both, skew = h + k, _ratio(h, k)
        sums = left * (2 - _ratio(1.0, skew)) + middle * both * _ratio(both, h * k)
        total = np.sum(both / 6 * (sums + right * (2 - skew)), -1)
    total = np.asarray(total)
    if n == 2:
        total += 0.5 * gaps[..., -1] * (y[..., -1] + y[..., -2])
    elif n % 2 == 0:  # the last interval lies under the parabola through the last three points
        h, k = gaps[..., -2], gaps[..., -1]
        last = _ratio(2 * k * k + 3 * h * k, 6 * (h + k)) * y[..., -1]
        last += _ratio(k * k + 3 * h * k, 6 * h) * y[..., -2]
        last -= _ratio(k * k * k, 6 * h * (h + k)) * y[..., -3]
        if total.ndim == 0:
            return total + last  # in double precision
        total += last
    return total[()]


@implements("scipy.integrate.romb")
def romb(y: Array, dx: Array = 1.0, axis: int = -1) -> Array:
    y = np.moveaxis(np.asarray(y), axis, 0)
    step = len(y) - 1
    require(step > 0 and step & (step - 1) == 0, "ValueError", "romb needs 2**k + 1 samples")
    first = (y[0] + y[-1]) / 2.0 * (step * dx)
    table, levels = np.empty((64, *first.shape), first.dtype), 0
    table[0] = first
    while step > 1:  # row j holds the trapezoid sum of level j, extrapolated as far as it can be
        levels += 1
        table[levels] = first = 0.5 * (first + step * dx * np.sum(y[step // 2 :: step], 0))
        for j in range(levels - 1, -1, -1):
            table[j] = table[j + 1] + (table[j + 1] - table[j]) / (4.0 ** (levels - j) - 1)
        step //= 2
    return table[0].copy()


@implements("scipy.integrate.fixed_quad")
def fixed_quad(func: Function, a: Array, b: Array, args: Array = (), n: int = 5) -> Array:
    require(not (np.isinf(a) or np.isinf(b)), "ValueError", "the limits must be finite")
    nodes, weights = np.polynomial.legendre.leggauss(n)
    return (b - a) / 2.0 * np.sum(weights * func((b - a) * (nodes + 1) / 2.0 + a, *args), -1), None


def _first_part(y0: Array, y1: Array, y2: Array, h: Array, k: Array) -> Array:
    """The area over the gap h, under the parabola through points with the gaps h and k."""
    bend = ((y2 - y1) / k - (y1 - y0) / h) / (h + k)
    return h * ((y0 + y1) / 2 - bend * h * h / 6)


@implements("scipy.integrate.cumulative_simpson")
def cumulative_simpson(
    y: Array, *, x: Array = None, dx: Array = 1.0, axis: int = -1, initial: Array = None
) -> Array:
    if np.ndim(dx) > 0 or np.ndim(initial) > 0 or np.result_type(np.asarray(y), 1.0) == np.float32:
        refuse("this cumulative_simpson", "pass float64, and numbers as `dx` and `initial`")
    y, gaps = _samples(np.asarray(y) + 0.0, x, axis)
    n = y.shape[-1]
    if x is None:
        require(dx != 0, "NotImplementedError", "cumulative_simpson is not compiled for dx = 0")
        gaps = np.full(n - 1, dx)
    require(x is None or n < 3 or not np.any(gaps <= 0), "ValueError", "x must rise")
    gaps = gaps + 0.0
    areas = gaps * (y[..., 1:] + y[..., :-1]) / 2
    if n > 2:  # intervals share a parabola in pairs, and the last takes the last three points
        left, middle, right, h, k = (
            y[..., :-2],
            y[..., 1:-1],
            y[..., 2:],
            gaps[..., :-1],
            gaps[..., 1:],
        )
        areas[..., 1:] = _first_part(right, middle, left, k, h)
        areas[..., :-1:2] = _first_part(left, middle, right, h, k)[..., ::2]
    sums = np.cumsum(areas, -1)
    if initial is not None:
        sums = np.concatenate((np.zeros((*y.shape[:-1], 1)), sums), -1) + initial
    return np.moveaxis(sums, -1, axis)
