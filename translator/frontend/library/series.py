"""The functions of `numpy.polynomial`, whose coefficients start with the lowest degree."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
)


# For each basis, (a, b) of its recurrence P[k + 1] = a x P[k] - b P[k - 1].
def _powers(k: int) -> tuple[float, float]:
    return 1, 0


def _chebyshev(k: int) -> tuple[float, float]:
    return 1 + int(k > 0), 1


def _legendre(k: int) -> tuple[float, float]:
    return (2 * k + 1) / (k + 1), k / (k + 1)


def _hermite(k: int) -> tuple[float, float]:
    return 2, 2 * k


def _hermite_e(k: int) -> tuple[float, float]:
    return 1, k


def _clenshaw(x: Array, c: Array, recurrence: Function) -> Array:
    c = np.atleast_1d(c)
    c = c if c.dtype.kind in "fc" else c.astype(np.float64)
    require(len(c) > 0, "IndexError", "there are no coefficients")
    c, dtype = c[(..., *(None,) * np.ndim(x))], np.result_type(c.dtype, x)
    shape = (*c.shape[1 : c.ndim - np.ndim(x)], *np.shape(x))
    near, far = np.zeros(shape, dtype), np.zeros(shape, dtype)
    for k in range(len(c) - 1, -1, -1):
        value = c[k] + recurrence(k)[0] * x * near
        if recurrence is not _powers:
            value = value - recurrence(k + 1)[1] * far
            far[...] = near
        near[...] = value
    return near[()]


def _vander(x: Array, deg: int, recurrence: Function) -> Array:
    require(deg >= 0, "ValueError", "the degree is negative")
    x = np.atleast_1d(x) + 0.0
    values = np.ones((deg + 1, *x.shape), x.dtype)
    for k in range(deg):
        a, b = recurrence(k)
        values[k + 1] = a * x * values[k]
        if recurrence is not _powers and k > 0:
            values[k + 1] -= b * values[k - 1]
    return np.moveaxis(values, 0, -1)


def _fit(x: Array, y: Array, deg: int, w: Array, recurrence: Function) -> Array:
    if np.ndim(deg) > 0:
        refuse("a list of degrees", "solve for those columns with np.linalg.lstsq")
    x, y = np.asarray(x) + 0.0, np.asarray(y) + 0.0
    require(x.ndim == 1 and len(x) == len(y) > 0, "TypeError", "x and y must have one length")
    basis = _vander(x, deg, recurrence)
    if w is not None:
        basis, y = basis * np.asarray(w)[:, None], (y.T * w).T
    scale = np.linalg.norm(basis, axis=0)
    scale[scale == 0] = 1
    return (np.linalg.lstsq(basis / scale, y, len(x) * np.finfo(x.dtype).eps)[0].T / scale).T


def _points(x: Array) -> Array:
    return np.asarray(x) if isinstance(x, (tuple, list)) else x


@implements("numpy.polynomial.polynomial.polyval")
def polyval(x: Array, c: Array) -> Array:
    return _clenshaw(_points(x), c, _powers)


@implements("numpy.polynomial.polynomial.polyvander")
def polyvander(x: Array, deg: int) -> Array:
    return _vander(x, deg, _powers)


@implements("numpy.polynomial.polynomial.polyfit")
def polyfit(x: Array, y: Array, deg: int, *, w: Array = None) -> Array:
    return _fit(x, y, deg, w, _powers)


@implements("numpy.polynomial.chebyshev.chebval")
def chebval(x: Array, c: Array) -> Array:
    return _clenshaw(_points(x), c, _chebyshev)


@implements("numpy.polynomial.chebyshev.chebvander")
def chebvander(x: Array, deg: int) -> Array:
    return _vander(x, deg, _chebyshev)


@implements("numpy.polynomial.chebyshev.chebfit")
def chebfit(x: Array, y: Array, deg: int, *, w: Array = None) -> Array:
    return _fit(x, y, deg, w, _chebyshev)


@implements("numpy.polynomial.legendre.legval")
def legval(x: Array, c: Array) -> Array:
    return _clenshaw(_points(x), c, _legendre)


@implements("numpy.polynomial.legendre.legvander")
def legvander(x: Array, deg: int) -> Array:
    return _vander(x, deg, _legendre)


@implements("numpy.polynomial.legendre.legfit")
def legfit(x: Array, y: Array, deg: int, *, w: Array = None) -> Array:
    return _fit(x, y, deg, w, _legendre)


@implements("numpy.polynomial.hermite.hermval")
def hermval(x: Array, c: Array) -> Array:
    return _clenshaw(_points(x), c, _hermite)


@implements("numpy.polynomial.hermite.hermvander")
def hermvander(x: Array, deg: int) -> Array:
    return _vander(x, deg, _hermite)


@implements("numpy.polynomial.hermite.hermfit")
def hermfit(x: Array, y: Array, deg: int, *, w: Array = None) -> Array:
    return _fit(x, y, deg, w, _hermite)


@implements("numpy.polynomial.polynomial.polyder")
def polyder(c: Array, m: int = 1, scl: Array = 1) -> Array:
    c = np.atleast_1d(c) + 0.0
    if c.ndim > 1:
        refuse("the derivative of several polynomials", "loop over them")
    require(m >= 0, "ValueError", "the order of a derivative cannot be negative")
    if m >= len(c):
        return c[:1] * 0
    for done in range(m):
        c[done + 1 :] *= np.arange(1, len(c) - done) * scl
    return c[m:].copy()


@implements("numpy.polynomial.hermite_e.hermeval")
def hermeval(x: Array, c: Array) -> Array:
    return _clenshaw(_points(x), c, _hermite_e)


@implements("numpy.polynomial.hermite_e.hermevander")
def hermevander(x: Array, deg: int) -> Array:
    return _vander(x, deg, _hermite_e)


class Polynomial:
    """Its variable is `offset + scale * x`."""

    def __init__(self, coef: Array, offset: Array, scale: Array) -> None:
        self.coef, self._offset, self._scale = coef, offset, scale

    def __call__(self, arg: Array) -> Array:
        return polyval(self._offset + self._scale * _points(arg), self.coef)

    def deriv(self, m: int = 1) -> "Polynomial":
        return Polynomial(polyder(self.coef, m) * self._scale**m, self._offset, self._scale)

    def integ(self) -> "Polynomial":
        return Polynomial(polyint(self.coef, scl=1 / self._scale), self._offset, self._scale)

    def roots(self) -> Array:
        return (polyroots(self.coef) - self._offset) / self._scale

    def degree(self) -> int:
        return len(self.coef) - 1

    def convert(self) -> "Polynomial":
        """In powers of x itself."""
        c = np.zeros_like(self.coef)
        for k in range(len(c) - 1, -1, -1):
            c[1:] = self._offset * c[1:] + self._scale * c[:-1]
            c[0] = self._offset * c[0] + self.coef[k]
        return Polynomial(_trimmed(c), np.float64(0), np.float64(1))


@implements("numpy.polynomial.polynomial.Polynomial")
def polynomial(coef: Array) -> Polynomial:
    c = np.atleast_1d(coef) + 0.0
    require(c.ndim == 1 and c.size > 0, "ValueError", "the coefficients must be a vector")
    return Polynomial(c, np.float64(0), np.float64(1))


@implements("numpy.polynomial.polynomial.Polynomial.fit")
def fitted_polynomial(x: Array, y: Array, deg: int, *, w: Array = None) -> Polynomial:
    points = np.asarray(x) + 0.0
    if points.dtype != np.float64:
        refuse("Polynomial.fit at such points", "convert them with .astype(float)")
    low, high = np.min(points), np.max(points)
    low, high = (low - 1, high + 1) if low == high else (low, high)
    offset, scale = -(high + low) / (high - low), 2 / (high - low)
    return Polynomial(polyfit(offset + scale * points, y, deg, w=w), offset, scale)


def _trimmed(c: Array) -> Array:
    c = np.atleast_1d(c)
    require(c.ndim == 1 and c.size > 0, "ValueError", "the coefficients must be a vector")
    count = len(c)
    while count > 1 and c[count - 1] == 0:
        count -= 1
    return c[:count].astype(c.dtype if c.dtype.kind in "fc" else np.float64)


@implements("numpy.polynomial.polynomial.polyadd")
def polyadd(c1: Array, c2: Array) -> Array:
    return _trimmed(np.polyadd(_trimmed(c1)[::-1], _trimmed(c2)[::-1])[::-1])


@implements("numpy.polynomial.polynomial.polysub")
def polysub(c1: Array, c2: Array) -> Array:
    return polyadd(c1, -_trimmed(c2))


@implements("numpy.polynomial.polynomial.polymul")
def polymul(c1: Array, c2: Array) -> Array:
    return _trimmed(np.convolve(_trimmed(c1), _trimmed(c2)))


@implements("numpy.polynomial.polynomial.polyval2d")
def polyval2d(x: Array, y: Array, c: Array) -> Array:
    x, y, c = np.asarray(x), np.asarray(y), np.asarray(c)
    if c.ndim != 2:
        refuse("polyval2d of other than one matrix", "loop over the polynomials")
    require(x.shape == y.shape, "ValueError", "x and y differ in shape")
    rows = polyval(x, c)
    require(len(rows) > 0, "IndexError", "there are no coefficients")
    total = np.zeros(x.shape, np.result_type(rows, y))
    for k in range(len(rows) - 1, -1, -1):
        total[...] = rows[k] + total * y
    return total[()]


def _differentiated(c: Array, m: int, scl: Array, carry: Function, factor: Function) -> Array:
    """P[k]' is `factor(k)` P[k - 1] plus `carry(k)` P[k - 2]'."""
    c = np.atleast_1d(c) + 0.0
    if c.ndim > 1:
        refuse("the derivative of several polynomials", "loop over them")
    require(m >= 0, "ValueError", "the order of a derivative cannot be negative")
    if m >= len(c):
        return c[:1] * 0
    for done in range(m):
        rest = c[done:]
        rest *= scl
        for k in range(len(rest) - 1, 0, -1):
            if k > 2:
                rest[k - 2] += carry(k) * rest[k]
            rest[k] *= factor(k)
    return c[m:].copy()


@implements("numpy.polynomial.chebyshev.chebder")
def chebder(c: Array, m: int = 1, scl: Array = 1) -> Array:
    return _differentiated(c, m, scl, lambda k: k / (k - 2), lambda k: 2 * k - int(k == 1))


@implements("numpy.polynomial.legendre.legder")
def legder(c: Array, m: int = 1, scl: Array = 1) -> Array:
    return _differentiated(c, m, scl, lambda k: 1, lambda k: 2 * k - 1)


@implements("numpy.polynomial.chebyshev.chebpts1")
def chebpts1(npts: int) -> Array:
    require(npts >= 1 and npts == int(npts), "ValueError", "give a whole number of at least 1")
    return np.sin(np.pi / 2 / npts * (2 * np.arange(npts) + 1 - npts))


@implements("numpy.polynomial.chebyshev.chebpts2")
def chebpts2(npts: int) -> Array:
    require(npts >= 2 and npts == int(npts), "ValueError", "give a whole number of at least 2")
    return np.cos(np.linspace(-np.pi, 0, int(npts)))


@implements("numpy.polynomial.polynomial.polyint")
def polyint(c: Array, *, lbnd: Array = 0, scl: Array = 1) -> Array:
    c = (np.atleast_1d(c) + 0.0) * scl
    require(c.ndim == 1 and c.size > 0, "ValueError", "the coefficients must be a vector")
    result = np.zeros(len(c) + int(len(c) > 1 or c[0] != 0), c.dtype)
    result[1:] = (c / np.arange(1, len(c) + 1))[: len(result) - 1]
    result[0] -= polyval(lbnd, result)
    return result


@implements("numpy.polynomial.polynomial.polyroots")
def polyroots(c: Array) -> Array:
    return np.sort(np.roots(_trimmed(c)[::-1]))


@implements("numpy.polynomial.polynomial.polyfromroots")
def polyfromroots(roots: Array) -> Array:
    roots = np.asarray(roots) + 0.0
    require(roots.ndim == 1, "ValueError", "the roots must be a vector")
    c = np.zeros(len(roots) + 1, roots.dtype)
    c[0] = 1
    for k in range(len(roots)):
        c[1:] -= roots[k] * c[:-1]
    return c[::-1].copy()
