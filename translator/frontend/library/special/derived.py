"""Special functions that are a line or two on top of others."""

import math

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
    static_int,
)
from ndport.translator.frontend.library.special.series import INF, ONE, ZERO, cos_pi, sin_pi


@implements("special.pseudo_huber")
def pseudo_huber(delta: Array, r: Array) -> Array:
    if delta < 0.0 or delta == 0.0 or r == 0.0:
        return INF if delta < 0.0 else ZERO
    return delta * delta * np.expm1(0.5 * np.log1p((r / delta) ** 2))


@implements("special.inv_boxcox1p")
def inv_boxcox1p(y: Array, power: Array) -> Array:
    return np.expm1(y) if power == 0.0 else np.expm1(np.log1p(power * y) / power)


@implements("special.sindg")
def sindg(x: Array) -> Array:
    return ZERO if abs(x) > 1e14 else sin_pi(np.fmod(x, 360.0) / 180.0)


@implements("special.cosdg")
def cosdg(x: Array) -> Array:
    return ZERO if abs(x) > 1e14 else cos_pi(np.fmod(x, 360.0) / 180.0)


@implements("scipy.special.multigammaln")
def multigammaln(a: Array, d: int) -> Array:
    a = np.asarray(a)
    if a.dtype.itemsize < 8:
        refuse("multigammaln of this dtype", "convert it to float64")
    require(not np.any(a <= (d - 1) / 2), "ValueError", "a must exceed (d - 1) / 2")
    terms = special.gammaln(a[..., None] - np.arange(d) / 2)
    return d * (d - 1) / 4 * np.log(np.pi) + np.sum(terms, -1)


@implements("scipy.special.factorial2")
def factorial2(n: Array, exact: bool = False) -> Array:
    if not isinstance(n, (int, np.integer)):
        refuse("factorial2 of other than one integer", "loop over integers")
    product = 1 if exact else ONE
    for k in range(n, 1, -2):
        product *= k
    return product * int(n >= 0)


@implements("scipy.special.assoc_laguerre")
def assoc_laguerre(x: Array, n: Array, k: Array = 0.0) -> Array:
    return special.eval_genlaguerre(n, k, x)


def _derivative(function: Function, v: Array, z: Array, n: int, sign: int) -> Array:
    """One derivative is half of the order below, plus or minus half of the order above."""
    require(n >= 0, "ValueError", "the order of the derivative is negative")
    order = np.asarray(v)
    terms = [sign**k * math.comb(n, k) * function(order - n + 2 * k, z) for k in _upto(n)]
    return sum(terms) / 2**n


def _upto(n: int) -> tuple[int, ...]:
    return tuple(range(static_int(n, "the order of the derivative") + 1))


@implements("scipy.special.jvp")
def jvp(v: Array, z: Array, n: int = 1) -> Array:
    return _derivative(special.jv, v, z, n, -1)


@implements("scipy.special.yvp")
def yvp(v: Array, z: Array, n: int = 1) -> Array:
    return _derivative(special.yv, v, z, n, -1)


@implements("scipy.special.ivp")
def ivp(v: Array, z: Array, n: int = 1) -> Array:
    return _derivative(special.iv, v, z, n, 1)


@implements("scipy.special.kvp")
def kvp(v: Array, z: Array, n: int = 1) -> Array:
    return (-1) ** n * _derivative(special.kv, v, z, n, 1)


def _modified_spherical(function: Function, n: Array, z: Array, at_zero: Array) -> Array:
    n, z = np.asarray(n).astype(np.int64), np.asarray(z)
    if z.dtype.kind == "c" or z.dtype.itemsize < 8:
        refuse("a modified spherical Bessel function of this dtype", "pass float64")
    text = "modified spherical Bessel functions are compiled for z from 0 to 700"
    require(not np.any((z < 0) | (z > 700)), "NotImplementedError", text)
    value = np.where(z == 0, at_zero, np.sqrt(np.pi / 2 / z) * function(n + 0.5, z))
    return np.where(n < 0, np.nan, value)[()]


@implements("scipy.special.spherical_in")
def spherical_in(n: Array, z: Array) -> Array:
    return _modified_spherical(special.iv, n, z, np.equal(n, 0))


@implements("scipy.special.spherical_kn")
def spherical_kn(n: Array, z: Array) -> Array:
    return _modified_spherical(special.kv, n, z, np.inf)
