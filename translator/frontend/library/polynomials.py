"""Arithmetic on polynomials, whose coefficients start with the highest power."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    known,
    require,
    static_int,
)


def _aligned(first: Array, second: Array) -> tuple[Array, Array]:
    first, second = np.atleast_1d(first), np.atleast_1d(second)
    length = max(len(first), len(second))
    return np.pad(first, (length - len(first), 0)), np.pad(second, (length - len(second), 0))


@implements("numpy.polyadd")
def polyadd(a1: Array, a2: Array) -> Array:
    first, second = _aligned(a1, a2)
    return first + second


@implements("numpy.polysub")
def polysub(a1: Array, a2: Array) -> Array:
    first, second = _aligned(a1, a2)
    return first - second


def _without_leading_zeros(p: Array) -> Array:
    p = np.atleast_1d(p)
    if not known(len(p) > 0):
        p = np.pad(p, (1, 0))  # no coefficients stand for the zero polynomial
    start = 0
    while start < len(p) - 1 and p[start] == 0:
        start += 1
    return p[start:]


@implements("numpy.polymul")
def polymul(a1: Array, a2: Array) -> Array:
    return np.convolve(_without_leading_zeros(a1), _without_leading_zeros(a2))


@implements("numpy.poly")
def poly(seq_of_zeros: Array) -> Array:
    zeros = np.atleast_1d(seq_of_zeros)
    if zeros.ndim == 2:
        zeros = np.linalg.eigvals(zeros)
    require(zeros.ndim == 1, "ValueError", "the input must be a vector or a square matrix")
    if len(zeros) == 0:
        return 1.0
    p = np.zeros(len(zeros) + 1, zeros.dtype if zeros.dtype.kind in "fc" else np.float64)
    p[0] = 1
    for k in range(len(zeros)):
        for i in range(k + 1, 0, -1):
            p[i] -= zeros[k] * p[i - 1]
    if p.dtype.kind == "c" and np.all(np.sort(zeros) == np.sort(np.conj(zeros))):
        return p.real.copy()
    return p


def _derivative(p: Array) -> Array:
    return p[:-1] * np.arange(len(p) - 1, 0, -1)


@implements("numpy.polyder")
def polyder(p: Array, m: int = 1) -> Array:
    if m < 0:
        raise ValueError("the order of a derivative cannot be negative")
    p = np.asarray(p)
    if m == 1:  # without a loop, the length stays known
        return _derivative(p)
    for _ in range(m):
        p = _derivative(p)
    return p


@implements("numpy.polyint")
def polyint(p: Array, m: int = 1, k: Array = 0.0) -> Array:
    p, constants, order = np.asarray(p), np.atleast_1d(k), static_int(m, "the order of np.polyint")
    require(order >= 0, "ValueError", "the order of an integral cannot be negative")
    require(len(constants) == 1 or len(constants) >= order, "ValueError", "k is too short")
    for done in tuple(range(order)):
        constant = constants[min(done, len(constants) - 1)]
        p = np.append(p / np.arange(len(p), 0, -1), constant)
    return p


class Poly1d:
    def __init__(self, coefficients: Array) -> None:
        require(np.ndim(coefficients) <= 1, "ValueError", "a polynomial has one axis")
        self.c = self.coef = self.coeffs = self.coefficients = _without_leading_zeros(coefficients)
        self.order = len(self.c) - 1

    def __call__(self, val: Array) -> Array:
        return np.polyval(self.c, val)

    def deriv(self, m: int = 1) -> "Poly1d":
        return Poly1d(polyder(self.c, m))

    def integ(self, m: int = 1, k: Array = 0) -> "Poly1d":
        return Poly1d(polyint(self.c, m, k))

    @property
    def roots(self) -> Array:
        return np.roots(self.c)

    r = roots

    def __neg__(self) -> "Poly1d":
        return Poly1d(-self.c)

    def __add__(self, other: Array) -> "Poly1d":
        return Poly1d(polyadd(self.c, _coefficients(other)))

    def __sub__(self, other: Array) -> "Poly1d":
        return Poly1d(polysub(self.c, _coefficients(other)))

    def __mul__(self, other: Array) -> "Poly1d":
        return Poly1d(polymul(self.c, _coefficients(other)))


def _coefficients(p: Array) -> Array:
    return p.c if isinstance(p, Poly1d) else p


@implements("numpy.poly1d")
def poly1d(c_or_r: Array, r: bool = False) -> Poly1d:
    return Poly1d(poly(c_or_r) if r else _coefficients(c_or_r))


@implements("numpy.polydiv")
def polydiv(u: Array, v: Array) -> tuple[Array, Array]:
    u, v = np.atleast_1d(u) + 0.0, np.atleast_1d(v) + 0.0
    require(len(u) > 0 and len(v) > 0, "IndexError", "there are no coefficients")
    rest = u.astype(np.result_type(u, v))
    quotient = np.zeros(max(len(u) - len(v) + 1, 1), rest.dtype)
    for k in range(len(u) - len(v) + 1):
        quotient[k] = 1.0 / v[0] * rest[k]
        rest[k : k + len(v)] -= quotient[k] * v
    first = 0
    while first < len(rest) - 1 and abs(rest[first]) <= 1e-8:
        first += 1
    return quotient, rest[first:]
