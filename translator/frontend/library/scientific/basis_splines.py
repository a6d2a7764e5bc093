"""Interpolation by B-splines, of `scipy.interpolate`. Smoothing is left out."""

import numpy as np
import scipy.linalg

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    static_axis,
    static_int,
)

_BEYOND = {"extrapolate": 0, "zeros": 1, "raise": 2, "const": 3}


@procedure
def fill_basis(t: Array, nu: Array, x: Array, first: Array, weights: Array) -> None:
    """Cox and de Boor's recurrence, whose last `nu` rounds differentiate."""
    k = weights.shape[1] - 1
    for p in range(len(x)):
        weights[p, 0] = 1.0 if nu <= k else 0.0
        for degree in range(1, k + 1):
            carried = np.float64(0)
            for j in range(degree):
                high = first[p] + k + j + 1
                share = weights[p, j] / (t[high] - t[high - degree])
                if degree > k - nu:
                    weights[p, j], carried = carried - degree * share, degree * share
                else:
                    weights[p, j] = carried + (t[high] - x[p]) * share
                    carried = (x[p] - t[high - degree]) * share
            weights[p, degree] = carried


def _basis(t: Array, k: int, x: Array, nu: Array = 0) -> tuple[Array, Array]:
    """For each point, the first of the k + 1 B-splines that reach it, and their values."""
    require(nu >= 0, "NotImplementedError", "the order of the derivative is negative")
    points = np.array(x, np.float64).ravel()
    first = np.clip(np.searchsorted(t, points, "right") - 1, k, len(t) - k - 2) - k
    weights = np.empty((len(points), k + 1))
    fill_basis(t, np.int64(nu), points, first, weights)
    return first, weights


def _down(vector: Array, c: Array) -> Array:
    return vector[(slice(None), *(None,) * (c.ndim - 1))]


def _interpolating(x: Array, y: Array, k: int) -> tuple[Array, Array]:
    """Knots and coefficients. The points next to the ends are no knots."""
    x, y = np.asarray_chkfinite(x, np.float64), np.asarray_chkfinite(y)
    if static_int(k, "the degree of a spline") < 1:
        refuse("a spline of degree 0", "use np.searchsorted")
    require(x.ndim == 1 and len(x) == len(y) > k, "ValueError", "x does not fit y or the degree")
    require(np.all(x[1:] > x[:-1]), "ValueError", "x must be strictly increasing")
    n, half = len(x), (k + 1) // 2
    inner = x[half : n - half] if k % 2 else (x[half : n - half - 1] + x[half + 1 : n - half]) / 2
    t = np.concatenate((np.full(k + 1, x[0]), inner, np.full(k + 1, x[-1])))
    (first, weights), bands = _basis(t, k, x), np.zeros((2 * k + 1, n))
    for i in range(n):
        for j in range(k + 1):
            bands[k + i - first[i] - j, first[i] + j] = weights[i, j]
    sides = y.astype(np.result_type(y.dtype, np.float64), order="C").reshape(n, -1)
    return t, scipy.linalg.solve_banded((k, k), bands, sides, check_finite=False).reshape(y.shape)


class Spline:
    def __init__(self, t: Array, c: Array, k: int, extrapolate: Array, axis: int) -> None:
        self.t, self.c, self.k, self.extrapolate, self.axis = t, c, k, extrapolate, axis

    def __call__(self, x: Array, nu: int = 0) -> Array:
        x, t, k, c = np.asarray(x, np.float64), self.t, self.k, self.c
        first, weights = _basis(t, k, x, nu)
        values = np.zeros((len(first), *c.shape[1:]), c.dtype)
        for j in range(k + 1):
            values += _down(weights[:, j], c) * c[first + j]
        is_known = x == x if self.extrapolate else (x >= t[k]) & (x <= t[len(t) - k - 1])
        values = np.where(_down(np.ravel(is_known), c), values, np.nan)
        places = tuple(range(self.axis, self.axis + x.ndim))
        return np.moveaxis(values.reshape((*x.shape, *c.shape[1:])), tuple(range(x.ndim)), places)

    def derivative(self, nu: int = 1) -> "Spline":
        t, c, k = self.t, self.c, self.k
        require(0 <= nu <= k, "ValueError", "the order of the derivative is out of range")
        for _ in tuple(range(nu)):
            n = len(t) - k - 1
            widths, padded = (
                t[k + 1 : n + k] - t[1:n],
                np.zeros((len(t) - 2, *c.shape[1:]), c.dtype),
            )
            require(np.all(widths > 0), "ValueError", "repeated knots leave no derivative")
            padded[: n - 1] = (c[1:n] - c[: n - 1]) * k / _down(widths, c)
            t, c, k = t[1:-1], padded, k - 1
        return Spline(t, c, k, self.extrapolate, self.axis)

    def antiderivative(self) -> "Spline":
        t, c, k, n = self.t, self.c, self.k, len(self.t) - self.k - 1
        sums = np.zeros((len(t) + 2, *c.shape[1:]), c.dtype)
        sums[1 : n + 1] = np.cumsum(c[:n] * _down(t[k + 1 :] - t[:n], c), 0) / (k + 1)
        sums[n + 1 :] = sums[n]
        return Spline(np.concatenate((t[:1], t, t[-1:])), sums, k + 1, self.extrapolate, self.axis)

    def integrate(self, a: Array, b: Array) -> Array:
        ends = np.array([float(a), float(b)])
        ends = ends if self.extrapolate else _clamped(self.t, self.k, ends)
        areas = Spline(self.t, self.c, self.k, True, 0).antiderivative()(ends)
        return np.asarray(areas[1] - areas[0])


def _clamped(t: Array, k: int, x: Array) -> Array:
    return np.clip(x, t[k], t[len(t) - k - 1])


@implements("scipy.interpolate.BSpline")
def basis_spline(t: Array, c: Array, k: int, extrapolate: Array = True, axis: int = 0) -> Spline:
    if isinstance(extrapolate, str):
        refuse("a periodic B-spline", "wrap the points with %")
    t, c, k = np.asarray(t, np.float64), np.asarray(c), static_int(k, "the degree of a spline")
    axis, n = static_axis(axis, c.ndim), len(t) - k - 1
    c = np.moveaxis(c, axis, 0).astype(np.result_type(c.dtype, np.float64), copy=False)
    require(t.ndim == 1 and 0 <= k < n <= len(c), "ValueError", "t, c and k do not fit")
    require(np.all(np.isfinite(t)) and np.all(t[1:] >= t[:-1]), "ValueError", "t must be sorted")
    has_ends = t[k] < t[k + 1] and t[n - 1] < t[n]
    require(has_ends, "NotImplementedError", "the first or last piece of the spline is empty")
    return Spline(t, c, k, extrapolate, axis)


@implements("scipy.interpolate.make_interp_spline")
def make_interp_spline(x: Array, y: Array, k: int = 3, *, axis: int = 0) -> Spline:
    axis = static_axis(axis, np.ndim(y))
    return Spline(*_interpolating(x, np.moveaxis(np.asarray(y), axis, 0), k), k, True, axis)


def _real(y: Array, ndim: int, s: Array) -> Array:
    y = np.asarray(y)
    if s is None or s != 0:
        refuse("a smoothing spline", "pass s=0, or fit it outside the kernel")
    if y.ndim != ndim or y.dtype.kind == "c":
        refuse("a spline of such values", "use make_interp_spline")
    require(np.all(np.isfinite(y)), "NotImplementedError", "a value of the spline is not finite")
    return y


@implements("scipy.interpolate.splrep")
def splrep(x: Array, y: Array, *, k: int = 3, s: Array = None) -> Array:
    require(1 <= k <= 5 and len(x) > k, "TypeError", "k is out of range")
    t, c = _interpolating(x, _real(y, 1, 0 if s is None else s), k)
    return t, np.concatenate((c, np.zeros(k + 1))), k


def _extended(spline: Spline, x: Array, nu: int, ext: int) -> Array:
    """FITPACK's four ways to go beyond the ends."""
    require(0 <= nu <= spline.k and 0 <= ext <= 3, "ValueError", "the order or `ext` is invalid")
    require(nu == 0 or ext != 3, "NotImplementedError", "a derivative is not compiled for ext=3")
    x = np.asarray(x, np.float64)
    within = _clamped(spline.t, spline.k, x)
    is_beyond = (x < within) | (x > within)
    require(ext != 2 or not np.any(is_beyond), "ValueError", "a point is outside the range")
    values = spline(np.where(ext == 3, within, x), nu)
    return np.asarray(np.where(is_beyond & (ext == 1), 0.0, values))


@implements("scipy.interpolate.splev")
def splev(x: Array, tck: Array, der: int = 0, ext: int = 0) -> Array:
    t, c, k = tck
    require(np.size(x) > 0, "ValueError", "there are no points")
    return _extended(basis_spline(t, _real(c, 1, 0), k), x, der, ext)


class Curve:
    def __init__(self, spline: Spline, ext: int) -> None:
        self._spline, self.ext = spline, ext

    def __call__(self, x: Array, nu: int = 0) -> Array:
        return _extended(self._spline, x, nu, self.ext)

    def derivative(self, n: int = 1) -> "Curve":
        return Curve(self._spline.derivative(n), 1 if self.ext == 3 else self.ext)

    def antiderivative(self) -> "Curve":
        return Curve(self._spline.antiderivative(), self.ext)

    def integral(self, a: Array, b: Array) -> float:
        spline = self._spline
        return float(Spline(spline.t, spline.c, spline.k, False, 0).integrate(a, b))


@implements("scipy.interpolate.UnivariateSpline")
def univariate(x: Array, y: Array, *, k: int = 3, s: Array = None, ext: Array = 0) -> Curve:
    require(1 <= k <= 5, "ValueError", "k is out of range")
    t, c = _interpolating(x, _real(y, 1, s), k)
    return Curve(Spline(t, c, k, True, 0), _BEYOND[ext] if isinstance(ext, str) else ext)


@implements("scipy.interpolate.InterpolatedUnivariateSpline")
def interpolated_univariate(x: Array, y: Array, *, k: int = 3, ext: Array = 0) -> Curve:
    return univariate(x, y, k=k, s=0, ext=ext)


class Surface:
    """Beyond its rectangle it has the value of the nearest edge."""

    def __init__(self, tx: Array, ty: Array, c: Array, degrees: tuple[int, int]) -> None:
        self._tx, self._ty, self._c, self.degrees = tx, ty, c, degrees

    def __call__(self, x: Array, y: Array, dx: int = 0, dy: int = 0, grid: bool = True) -> Array:
        x, y, (kx, ky) = np.asarray(x, np.float64), np.asarray(y, np.float64), self.degrees
        require(0 <= dx < kx and 0 <= dy < ky, "ValueError", "a derivative's order is too high")
        x, y = (np.atleast_1d(x), np.atleast_1d(y)) if grid else np.broadcast_arrays(x, y)
        has_nan = np.any(np.isnan(x)) or np.any(np.isnan(y))
        require(not has_nan, "NotImplementedError", "a point of the surface is NaN")
        rows, down = _basis(self._tx, kx, _clamped(self._tx, kx, x), dx)
        columns, across = _basis(self._ty, ky, _clamped(self._ty, ky, y), dy)

        def value(p: int, q: int) -> Array:
            total = np.float64(0)
            for i in range(kx + 1):
                for j in range(ky + 1):
                    total += self._c[rows[p] + i, columns[q] + j] * down[p, i] * across[q, j]
            return total

        if not grid:
            values = np.empty(x.size)
            for p in range(x.size):
                values[p] = value(p, p)
            return values.reshape(x.shape)
        is_grid = x.ndim == y.ndim == 1 and np.all(x[1:] >= x[:-1]) and np.all(y[1:] >= y[:-1])
        require(is_grid, "ValueError", "x and y must be rising vectors")
        table = np.empty((x.size, y.size))
        for p in range(x.size):
            for q in range(y.size):
                table[p, q] = value(p, q)
        return table

    def ev(self, xi: Array, yi: Array, dx: int = 0, dy: int = 0) -> Array:
        return self(xi, yi, dx, dy, False)


@implements("scipy.interpolate.RectBivariateSpline")
def rectangular(x: Array, y: Array, z: Array, *, kx: int = 3, ky: int = 3, s: Array = 0) -> Surface:
    require(kx <= 5 and ky <= 5, "ValueError", "a degree is too high")
    tx, along_x = _interpolating(np.ravel(x), _real(z, 2, s), kx)
    ty, c = _interpolating(np.ravel(y), along_x.T, ky)
    return Surface(tx, ty, c.T.copy(), (kx, ky))
