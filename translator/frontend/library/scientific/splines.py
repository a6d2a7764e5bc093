"""Piecewise polynomials of `scipy.interpolate`, along one axis."""

import numpy as np
import scipy.linalg

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axis,
    static_int,
)
from ndport.translator.frontend.library.scientific.basis_splines import make_interp_spline

_DEGREES = {"slinear": 1, "quadratic": 2, "cubic": 3}
_ENDS = {"natural": (2, 0.0), "clamped": (1, 0.0), "not-a-knot": (0, 0.0)}


def _spread(values: Array, y: Array) -> Array:
    """With an axis of 1 for each further axis of y."""
    return np.asarray(values)[(..., *(None,) * (y.ndim - 1))]


def _placed(values: Array, rank: int, axis: int) -> Array:
    """The leading axes, which are the points', go where the knots' axis was."""
    return np.moveaxis(np.asarray(values), tuple(range(rank)), tuple(range(axis, axis + rank)))


def _knots(x: Array, y: Array, axis: int) -> tuple[Array, Array]:
    x, y = np.asarray(x, np.float64), np.moveaxis(np.asarray(y), axis, 0)
    require(
        x.ndim == 1 and len(x) == len(y), "ValueError", "x must be a vector as long as y's axis"
    )
    require(len(x) >= 2, "ValueError", "x must have at least 2 elements")
    require(np.all(np.isfinite(x)) and np.all(np.isfinite(y)), "ValueError", "a knot is not finite")
    require(np.all(x[1:] > x[:-1]), "ValueError", "x must be strictly increasing")
    return x.copy(), y.astype(np.result_type(y.dtype, np.float64), order="C")


class Piecewise:
    """`c[k, i]` multiplies the k-th highest power of the distance from `x[i]`."""

    def __init__(self, c: Array, x: Array, axis: int, extrapolate: Array) -> None:
        self.c, self.x, self.axis, self.extrapolate = c, x, axis, extrapolate

    def __call__(self, x: Array, nu: int = 0) -> Array:
        points = np.asarray(x, np.float64)
        if self.extrapolate == "periodic":
            points = np.asarray(self.x[0] + (points - self.x[0]) % (self.x[-1] - self.x[0]))
        c = self.c if static_int(nu, "the order of the derivative") == 0 else self.derivative(nu).c
        piece = np.clip(np.searchsorted(self.x, points, "right") - 1, 0, len(self.x) - 2)
        t = points - self.x[piece]
        if not self.extrapolate:
            t = np.where((points < self.x[0]) | (points > self.x[-1]), np.nan, t)
        t = _spread(t, c[0])
        values = c[0][piece] + 0 * t if len(c) == 1 else c[0][piece]
        for k in tuple(range(1, len(c))):
            values = values * t + c[k][piece]
        return _placed(values, points.ndim, self.axis)

    def derivative(self, nu: int = 1) -> "Piecewise":
        c = self.c
        require(nu >= 0, "ValueError", "the order of the derivative is negative")
        for _ in tuple(range(nu)):
            c = c[:-1] * _spread(np.arange(len(c) - 1, 0, -1), c) if len(c) > 1 else 0 * c
        return Piecewise(c, self.x, self.axis, self.extrapolate)

    def antiderivative(self) -> "Piecewise":
        if self.extrapolate == "periodic":
            refuse("an integral of a periodic spline", "pass extrapolate=False")
        c = np.zeros((len(self.c) + 1, *self.c.shape[1:]), self.c.dtype)
        c[:-1] = self.c / _spread(np.arange(len(self.c), 0, -1), c)
        gaps, areas = _spread(np.diff(self.x), c[0]), np.zeros(c.shape[1:], c.dtype)
        for k in range(len(self.c)):
            areas[...] = (areas + c[k]) * gaps
        c[-1, 1:] = np.cumsum(areas, 0)[:-1]
        return Piecewise(c, self.x, self.axis, self.extrapolate)

    def integrate(self, a: Array, b: Array) -> Array:
        integral = self.antiderivative()
        return np.asarray(integral(b) - integral(a))


def _secants(x: Array, y: Array) -> tuple[Array, Array]:
    gaps = _spread(np.diff(x), y)
    return gaps, np.diff(y, axis=0) / gaps


def _hermite(x: Array, y: Array, slopes: Array, axis: int, extrapolate: Array) -> Piecewise:
    gaps, secants = _secants(x, y)
    bend = (slopes[:-1] + slopes[1:] - 2 * secants) / gaps
    c = np.stack((bend / gaps, (secants - slopes[:-1]) / gaps - bend, slopes[:-1], y[:-1]))
    return Piecewise(c, x, static_axis(axis, y.ndim), extrapolate is None or extrapolate)


def _end_equation(end: Array, h: Array, secants: Array, sign: int, is_parabola: Array) -> Array:
    """The factors of the last two slopes, and the right-hand side. `h` starts at the end."""
    if isinstance(end, str) and end not in _ENDS:
        refuse("this `bc_type`", 'use "not-a-knot", "natural", "clamped" or derivatives')
    order, value = _ENDS[end] if isinstance(end, str) else end
    require(isinstance(end, str) or order in (1, 2), "ValueError", "the order must be 1 or 2")
    fits = isinstance(end, str) or np.shape(value) == secants.shape[1:]
    require(fits, "ValueError", "the derivative has the wrong shape")
    one, zero = np.float64(1.0), np.float64(0.0)
    if order == 1:
        return one, zero, value + 0 * secants[0]
    if order == 2:
        return 2 * one, one, 3 * secants[0] - sign * 0.5 * value * h[0]
    if len(h) == 1:
        return one, zero, 1 * secants[0]
    if is_parabola:
        return one, one, 2 * secants[0]
    span = h[0] + h[1]
    return h[1], span, ((h[0] + 2 * span) * h[1] * secants[0] + h[0] * h[0] * secants[1]) / span


def _periodic_slopes(x: Array, y: Array) -> Array:
    """The cyclic system is a tridiagonal one for all slopes but the first, and one equation."""
    if y.ndim != 1:
        refuse("a periodic spline of several curves", "make one for each")
    require(
        len(x) > 3, "NotImplementedError", "a periodic spline is compiled for four knots or more"
    )
    require(np.allclose(y[0], y[-1], 1e-15, 1e-15), "ValueError", "the ends of y must be equal")
    h, secants = _secants(x, y)
    before = np.roll(h, 1)
    sides = 3 * (h * np.roll(secants, 1) + before * secants)
    bands, columns = np.zeros((3, len(h) - 1)), np.zeros((len(h) - 1, 2), y.dtype)
    bands[0, 1:], bands[1], bands[2, :-1] = before[1:-1], 2 * (before + h)[1:], h[2:]
    columns[:, 0], columns[0, 1], columns[-1, 1] = sides[1:], -h[1], -before[-1]
    parts = scipy.linalg.solve_banded((1, 1), bands, columns, check_finite=False)
    beside = before[0] * parts[0] + h[0] * parts[-1]
    first = (sides[0] - beside[0]) / (2 * (before[0] + h[0]) + beside[1])
    return np.concatenate(([first], parts[:, 0] + first * parts[:, 1], [first]))


@implements("scipy.interpolate.CubicSpline")
def cubic_spline(
    x: Array, y: Array, axis: int = 0, bc_type: Array = "not-a-knot", extrapolate: Array = None
) -> Piecewise:
    x, y = _knots(x, y, axis)
    if isinstance(bc_type, str) and bc_type == "periodic":
        beyond = "periodic" if extrapolate is None else extrapolate
        return _hermite(x, y, _periodic_slopes(x, y), axis, beyond)
    first, last = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
    (gaps, secants), h = _secants(x, y), np.diff(x)
    bands, sides = np.zeros((3, len(x))), np.empty(y.shape, y.dtype)
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    sides[1:-1] = 3 * (gaps[1:] * secants[:-1] + gaps[:-1] * secants[1:])
    is_parabola = first == "not-a-knot" and last == "not-a-knot" and len(x) == 3
    bands[1, 0], bands[0, 1], sides[0] = _end_equation(first, h, secants, 1, is_parabola)
    bands[1, -1], bands[2, -2], sides[-1] = _end_equation(
        last, h[::-1], secants[::-1], -1, is_parabola
    )
    columns = sides if y.ndim <= 2 else sides.reshape(len(x), -1)
    slopes = scipy.linalg.solve_banded((1, 1), bands, columns, check_finite=False)
    return _hermite(x, y, slopes.reshape(y.shape), axis, extrapolate)


@implements("scipy.interpolate.CubicHermiteSpline")
def hermite_spline(
    x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Array = None
) -> Piecewise:
    require(np.shape(y) == np.shape(dydx), "ValueError", "y and dydx differ in shape")
    return _hermite(*_knots(x, y, axis), _knots(x, dydx, axis)[1], axis, extrapolate)


def _monotone_end(h: Array, secants: Array) -> Array:
    slope = ((2 * h[0] + h[1]) * secants[0] - h[0] * secants[1]) / (h[0] + h[1])
    overshoots = (np.sign(secants[0]) != np.sign(secants[1])) & (abs(slope) > 3 * abs(secants[0]))
    limited = np.where(overshoots, 3 * secants[0], slope)
    return np.where(np.sign(slope) != np.sign(secants[0]), 0.0, limited)


@implements("scipy.interpolate.PchipInterpolator")
def pchip(x: Array, y: Array, axis: int = 0, extrapolate: Array = None) -> Piecewise:
    x, y = _knots(x, y, axis)
    require(y.dtype.kind == "f", "ValueError", "y must be real")
    (h, secants), slopes = _secants(x, y), np.empty(y.shape)
    near, far = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1]
    mean = (near + far) / (near / secants[:-1] + far / secants[1:])
    slopes[1:-1] = np.where(np.sign(secants[1:]) * np.sign(secants[:-1]) > 0, mean, 0.0)
    if len(x) == 2:
        slopes[...] = secants[0]
    else:
        slopes[0], slopes[-1] = _monotone_end(h, secants), _monotone_end(h[::-1], secants[::-1])
    return _hermite(x, y, slopes, axis, extrapolate)


@implements("scipy.interpolate.pchip_interpolate")
def pchip_interpolate(xi: Array, yi: Array, x: Array, der: int = 0, axis: int = 0) -> Array:
    return pchip(xi, yi, axis)(x, der)


class Table:
    """What `interp1d` returns."""

    def __init__(
        self, x: Array, y: Array, axis: int, kind: str, strict: Array, fill: Array
    ) -> None:
        self.x, self.rows, self.axis, self.kind = x, y, axis, kind
        self.is_strict, self.fill = strict, fill
        if kind == "cubic":
            require(len(x) >= 4, "ValueError", "a cubic needs at least 4 points")
            self.spline: Array = cubic_spline(x, y)
        elif kind in _DEGREES:
            self.spline = make_interp_spline(x, y, _DEGREES[kind])

    def __call__(self, x: Array) -> Array:
        points = np.asarray(x)
        points = points if points.dtype.kind == "f" else points.astype(np.float64)
        values, is_low, is_high = self._inside(points), points < self.x[0], points > self.x[-1]
        if self.is_strict:
            require(not np.any(is_low | is_high), "ValueError", "a point is outside the range")
        elif not isinstance(self.fill, str):
            low, high = self.fill if isinstance(self.fill, tuple) else (self.fill, self.fill)
            values = np.array(values)
            np.copyto(values, low, "unsafe", _spread(is_low, self.rows))
            np.copyto(values, high, "unsafe", _spread(is_high, self.rows))
        return _placed(values, points.ndim, self.axis)

    def _inside(self, points: Array) -> Array:
        x, y = self.x, self.rows
        if self.kind in _DEGREES:
            return self.spline(points)
        if self.kind == "nearest":
            return y[np.searchsorted(x[1:] / 2.0 + x[:-1] / 2.0, points)]
        if self.kind in ("previous", "next"):
            is_previous = self.kind == "previous"
            at = np.searchsorted(x, points, "right" if is_previous else "left") - int(is_previous)
            is_inside = _spread((at >= 0) & (at < len(x)), y)
            return np.where(is_inside, y[np.clip(at, 0, len(x) - 1)], np.nan)
        require(len(x) >= 2, "NotImplementedError", "interp1d is compiled for at least 2 points")
        low = np.clip(np.searchsorted(x, points, "right") - 1, 0, len(x) - 2)
        slope = (y[low + 1] - y[low]) / _spread(x[low + 1] - x[low], y)
        line = slope * _spread(points - x[low], y) + y[low]
        return np.where(_spread(points == x[-1], y), y[-1], line)


@implements("scipy.interpolate.interp1d")
def interp1d(
    x: Array,
    y: Array,
    kind: str = "linear",
    axis: int = -1,
    copy: bool = True,
    bounds_error: Array = None,
    fill_value: Array = np.nan,
    assume_sorted: bool = False,
) -> Table:
    if not isinstance(kind, str) or kind not in (
        "linear",
        "nearest",
        "previous",
        "next",
        *_DEGREES,
    ):
        refuse("this `kind` of interp1d", 'use "linear", "previous", "nearest" or "cubic"')
    x, y, extrapolates = np.asarray(x), np.asarray(y), isinstance(fill_value, str)
    axis = static_axis(axis, y.ndim)
    y = np.moveaxis(y, axis, 0).astype(y.dtype if y.dtype.kind in "fc" else np.float64, order="C")
    require(x.ndim == 1 and len(x) == len(y) > 0, "ValueError", "x does not fit y's axis")
    is_valid = not extrapolates or (fill_value == "extrapolate" and not bounds_error)
    require(is_valid, "ValueError", "cannot extrapolate with these arguments")
    x = x.copy()
    if not assume_sorted and not np.all(x[1:] >= x[:-1]):
        order = np.argsort(x)
        x[:], y[...] = x[order], y[order]
    is_strict = not extrapolates and (bounds_error is None or bounds_error)
    return Table(x, y, axis, kind, is_strict, fill_value)
