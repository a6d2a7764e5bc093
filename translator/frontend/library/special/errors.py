"""Relatives of the error function."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure
from ndport.translator.frontend.library.special.fits import ERFINV, ERFINV_MIDDLE, ERFINV_TAIL
from ndport.translator.frontend.library.special.series import INF, ONE, ZERO, polynomial

_ROOT_PI, _ROOT_2 = 1.772453850905516, 1.4142135623730951


def _asymptotic(step: Array) -> Array:
    """1 + step + 3 step**2 + 15 step**3 + ..., for a step below 1 / 200."""
    total = ONE
    for factor in (27.0, 25.0, 23.0, 21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0):
        total = 1.0 + factor * step * total
    return total


@implements("special.erfcx")
@procedure
def erfcx(x: Array) -> Array:
    if x < 10.0:
        return np.exp(x * x) * special.erfc(x)
    return _asymptotic(-0.5 / (x * x)) / _ROOT_PI / x


@implements("special.dawsn")
@procedure
def dawsn(x: Array) -> Array:
    if not abs(x) < 10.0:
        return _asymptotic(0.5 / (x * x)) * 0.5 / x
    if abs(x) < 0.5:
        total = ONE
        for odd in range(25, 1, -2):
            total = 1.0 - 2.0 * x * x * total / odd
        return x * total
    # Rybicki's sum of Gaussians at the odd multiples of 1/4, around the nearest even one.
    middle = 2.0 * np.rint(2.0 * x)
    offset = x - 0.25 * middle
    growth, total = np.exp(0.5 * offset), ZERO
    up, down = growth, 1.0 / growth
    for n in (1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25):
        total += np.exp(-n * n / 16) * (up / (middle + n) + down / (middle - n))
        up, down = up * (growth * growth), down * (1.0 / (growth * growth))
    return np.exp(-offset * offset) * total / _ROOT_PI


@implements("special.erfi")
def erfi(x: Array) -> Array:
    return np.copysign(INF, x) if abs(x) > 27.0 else np.exp(x * x) * (dawsn(x) * (2 / _ROOT_PI))


@implements("special.log_ndtr")
@procedure
def log_ndtr(x: Array) -> Array:
    t = x / _ROOT_2
    if x > -1.0:
        return np.log1p(-0.5 * special.erfc(t))
    return np.log(0.5 * special.erfc(-t)) if x > -20.0 else np.log(0.5 * erfcx(-t)) - t * t


@procedure
def inverse_erf(x: Array, complement: Array) -> Array:
    """`complement` is 1 - x**2, which the callers know more exactly."""
    w = -np.log(complement)
    if w <= 4.0:
        return x * polynomial(0.5 * w - 1.0, ERFINV)
    if w <= 16.0:
        return x * polynomial(np.sqrt(w) - 3.0, ERFINV_MIDDLE)
    if w == INF:
        return x * INF
    return x * np.sqrt(w) * polynomial(0.5 * (np.log(w) - 4.7), ERFINV_TAIL)


@implements("special.erfinv")
def erfinv(x: Array) -> Array:
    return inverse_erf(x, (1.0 - x) * (1.0 + x))


@implements("special.erfcinv")
def erfcinv(y: Array) -> Array:
    return inverse_erf(1.0 - y, y * (2.0 - y))


@implements("special.ndtri")
def ndtri(p: Array) -> Array:
    return _ROOT_2 * inverse_erf(2.0 * p - 1.0, 4.0 * p * (1.0 - p))
