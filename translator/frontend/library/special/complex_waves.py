"""Spherical Bessel functions and error functions of a complex number."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    complex_of,
    implements,
    procedure,
    require,
    special_function,
)
from ndport.translator.frontend.library.special.waves import wofz_of_parts

_ROOT_PI = 1.772453850905516


def _checked(w: Array) -> Array:
    require(np.isfinite(w), "NotImplementedError", "a function of a complex number is not finite")
    return w


@procedure
def spherical_j_parts(n: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The ratios of neighbouring orders come from above, where their recurrence is stable."""
    z, order = complex_of(x, y), int(np.int64(n))
    if z == 0:
        return np.float64(order == 0), np.float64(0)
    ratio, product = np.complex128(0), np.complex128(1)
    for k in range(
        max(order, int(np.int64(abs(z)))) + 20 + int(np.int64(8 * np.cbrt(abs(z)))), 1, -1
    ):
        ratio = z / (2 * k + 1 - z * ratio)
        if k <= order:
            product *= ratio
    value = np.sin(z) / z
    if order > 0:  # from the larger of the first two orders, as the other may be near a zero
        first = (value - np.cos(z)) / z
        is_larger = abs(z) > 1 and abs(first) > abs(value)
        value = product * (first if is_larger else value * z / (3 - z * ratio))
    return value.real, value.imag


@implements("special._complex_spherical_jn")
def spherical_j(n: Array, x: Array, y: Array) -> Array:
    is_served = 0 <= n <= 1e6 and abs(x) <= 1e6 and abs(y) <= 690
    require(is_served, "NotImplementedError", "the order or the complex argument is out of range")
    return _checked(complex_of(*spherical_j_parts(n, x, y)))


@implements("special._complex_spherical_yn")
def spherical_y(n: Array, x: Array, y: Array) -> Array:
    """By the Hankel function that decays away from the real axis, which is stable upwards."""
    first_kind, z = spherical_j(n, x, y), complex_of(x, y)
    unit = complex_of(np.float64(0), np.copysign(1.0, y))
    low = np.exp(unit * z) / z
    high = -unit * low
    for k in range(int(np.int64(n))):
        low, high = high, (2 * k + 1) / z * high - low
    return _checked(unit * (first_kind - high))


def spherical_of_complex(is_second: bool, n: Array, z: Array, derivative: bool) -> Array:
    name = "_complex_spherical_yn" if is_second else "_complex_spherical_jn"
    n, z = np.asarray(n).astype(np.int64), np.asarray(z)
    value = special_function(name, n, z.real, z.imag)
    if derivative:
        below = special_function(name, abs(n - 1), z.real, z.imag)
        value = np.where(n == 0, -below, below - (n + 1) * value / z)
        value = np.where(z == 0, (n == 1) / 3, value)
    return np.asarray(value).astype(z.dtype)[()]


def _gaussian(x: Array, y: Array) -> Array:
    return np.exp(complex_of((y - x) * (y + x), -2 * x * y))


@implements("special._complex_erfcx")
def erfcx(x: Array, y: Array) -> Array:
    return _checked(wofz_of_parts(-y, x))


@implements("special._complex_erfc")
def erfc(x: Array, y: Array) -> Array:
    tail = _checked(_gaussian(x, y) * wofz_of_parts(y if x < 0 else -y, abs(x)))
    return 2 - tail if x < 0 else tail


@implements("special._complex_erf")
def erf(x: Array, y: Array) -> Array:
    z = complex_of(x, y)
    if abs(z) < 1:
        term = total = z
        for k in range(1, 20):
            term *= -z * z / k
            total += term / (2 * k + 1)
        return total * (2 / _ROOT_PI)
    value = 1 - erfc(abs(x), y)
    return complex_of(np.sign(x) * value.real, value.imag)


@implements("special._complex_erfi")
def erfi(x: Array, y: Array) -> Array:
    value = erf(y, x)
    return complex_of(value.imag, value.real)


@implements("special._complex_dawsn")
def dawsn(x: Array, y: Array) -> Array:
    if x * x + y * y < 1:
        return _ROOT_PI / 2 * _gaussian(x, y) * erfi(x, y)
    value = _checked(0.5j * _ROOT_PI * (_gaussian(x, abs(y)) - wofz_of_parts(x, abs(y))))
    return complex_of(value.real, np.sign(y) * value.imag)
