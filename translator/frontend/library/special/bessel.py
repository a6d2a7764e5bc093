"""Bessel functions of orders 0 and 1."""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure
from ndport.translator.frontend.library.special.fits import (
    I0,
    I1,
    J0,
    J1,
    K0,
    K1,
    P0,
    P1,
    Q0,
    Q1,
    Y0,
    Y1,
)
from ndport.translator.frontend.library.special.series import INF, polynomial


def _taylor(order: int, weights: list[float]) -> tuple[float, ...]:
    """The series of I(x) / (x / 2)**order in x**2 / 4, with a weight for each term."""
    terms = [w / (math.gamma(k + 1) * math.gamma(k + 1 + order)) for k, w in enumerate(weights)]
    return tuple(terms[::-1])


_DIGAMMAS = [sum([1 / j for j in range(1, k + 1)]) - np.euler_gamma for k in range(15)]
_SERIES_I0, _SERIES_I1 = _taylor(0, [1.0] * 22), _taylor(1, [1.0] * 22)
_SERIES_K0 = _taylor(0, _DIGAMMAS[:14])
_SERIES_K1 = _taylor(1, [_DIGAMMAS[k] + _DIGAMMAS[k + 1] for k in range(14)])


def _wave(x: Array, p: Array, q: Array, phase: float) -> tuple[Array, Array]:
    """J and Y from 8 on."""
    t, size = 128.0 / (x * x) - 1.0, np.sqrt(2 / np.pi / x)
    even, odd = polynomial(t, p), polynomial(t, q) / x
    cosine, sine = np.cos(x - phase), np.sin(x - phase)
    return size * (even * cosine - odd * sine), size * (even * sine + odd * cosine)


@implements("special.j0")
@procedure
def bessel_j0(x: Array) -> Array:
    if abs(x) < 1e-4:  # exactly 1 at 0
        return 1.0 - 0.25 * x * x
    if abs(x) <= 8.0:
        return polynomial(x * x / 32 - 1.0, J0)
    return _wave(abs(x), P0, Q0, np.pi / 4)[0]


@implements("special.j1")
@procedure
def bessel_j1(x: Array) -> Array:
    if abs(x) <= 8.0:
        return x * polynomial(x * x / 32 - 1.0, J1)
    return np.sign(x) * _wave(abs(x), P1, Q1, 3 * np.pi / 4)[0]


@implements("special.y0")
@procedure
def bessel_y0(x: Array) -> Array:
    if x <= 8.0:
        t = x * x / 32 - 1.0
        return polynomial(t, Y0) + 2 / np.pi * np.log(x) * polynomial(t, J0)
    return _wave(x, P0, Q0, np.pi / 4)[1]


@implements("special.y1")
@procedure
def bessel_y1(x: Array) -> Array:
    if x == 0.0:
        return -INF
    if x <= 8.0:
        t = x * x / 32 - 1.0
        singular = np.log(x) * x * polynomial(t, J1) - 1.0 / x
        return x * polynomial(t, Y1) + 2 / np.pi * singular
    return _wave(x, P1, Q1, 3 * np.pi / 4)[1]


def _first_kind(order: int, x: Array, is_scaled: bool) -> Array:
    size = abs(x)
    if size <= 8.0:
        value = (
            0.5 * x * polynomial(x * x / 4, _SERIES_I1)
            if order
            else polynomial(x * x / 4, _SERIES_I0)
        )
        return value * np.exp(-size) if is_scaled else value
    value = polynomial(16.0 / size - 1.0, I1 if order else I0) / np.sqrt(size)
    value = np.copysign(value, x) if order else value
    return value if is_scaled else value * np.exp(size)


def _second_kind(order: int, x: Array, is_scaled: bool) -> Array:
    if x == 0.0:
        return INF
    if x <= 2.0:
        t, logarithm = x * x / 4, np.log(0.5 * x)
        if order:
            value = 1 / x + x * (
                logarithm * polynomial(t, _SERIES_I1[-14:]) / 2 - polynomial(t, _SERIES_K1) / 4
            )
        else:
            value = polynomial(t, _SERIES_K0) - logarithm * polynomial(t, _SERIES_I0[-14:])
        return value * np.exp(x) if is_scaled else value
    value = polynomial(4.0 / x - 1.0, K1 if order else K0) / np.sqrt(x)
    return value if is_scaled else value * np.exp(-x)


@implements("special.i0")
@procedure
def bessel_i0(x: Array) -> Array:
    return _first_kind(0, x, False)


@implements("special.i0e")
@procedure
def bessel_i0e(x: Array) -> Array:
    return _first_kind(0, x, True)


@implements("special.i1")
@procedure
def bessel_i1(x: Array) -> Array:
    return _first_kind(1, x, False)


@implements("special.i1e")
@procedure
def bessel_i1e(x: Array) -> Array:
    return _first_kind(1, x, True)


@implements("special.k0")
@procedure
def bessel_k0(x: Array) -> Array:
    return _second_kind(0, x, False)


@implements("special.k0e")
@procedure
def bessel_k0e(x: Array) -> Array:
    return _second_kind(0, x, True)


@implements("special.k1")
@procedure
def bessel_k1(x: Array) -> Array:
    return _second_kind(1, x, False)


@implements("special.k1e")
@procedure
def bessel_k1e(x: Array) -> Array:
    return _second_kind(1, x, True)
