"""Special functions that are short formulas, and those that SciPy builds from its ufuncs."""

import math

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    special_function,
)
from ndport.translator.frontend.library.special.complex_waves import spherical_of_complex
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ZERO


@implements("special.log1p")
def log1p(x: Array) -> Array:
    return np.log1p(x)


@implements("special.expm1")
def expm1(x: Array) -> Array:
    return np.expm1(x)


@implements("special.cbrt")
def cbrt(x: Array) -> Array:
    return np.cbrt(x)


@implements("special.exp2")
def exp2(x: Array) -> Array:
    return np.exp2(x)


@implements("special.exp10")
def exp10(x: Array) -> Array:
    return np.power(10.0, x)


@implements("special.cosm1")
def cosm1(x: Array) -> Array:
    return -2.0 * np.sin(0.5 * x) ** 2


@implements("special.exprel")
def exprel(x: Array) -> Array:
    return ONE if x == 0.0 else INF if x == INF else np.expm1(x) / x


@implements("special.entr")
def entr(x: Array) -> Array:
    return ZERO if x == 0.0 else -INF if x < 0.0 else -x * np.log(x)


@implements("special.rel_entr")
def rel_entr(x: Array, y: Array) -> Array:
    if not (x > 0.0 and y > 0.0):
        return NAN if x != x or y != y else ZERO if x == 0.0 and y >= 0.0 else INF
    if 0.5 < x / y < 2.0:
        return x * np.log1p((x - y) / y)
    return x * (np.log(x / y) if 1e-300 < x / y < INF else np.log(x) - np.log(y))


@implements("special.kl_div")
def kl_div(x: Array, y: Array) -> Array:
    if x > 0.0 and y > 0.0:
        return x * np.log(x / y) - x + y
    return NAN if x != x or y != y else y if x == 0.0 and y >= 0.0 else INF


@implements("special.huber")
def huber(delta: Array, r: Array) -> Array:
    return INF if delta < 0.0 else 0.5 * r * r if abs(r) <= delta else delta * (abs(r) - delta / 2)


@implements("special.boxcox")
def boxcox(x: Array, power: Array) -> Array:
    return np.log(x) if abs(power) < 1e-19 else np.expm1(power * np.log(x)) / power


@implements("special.boxcox1p")
def boxcox1p(x: Array, power: Array) -> Array:
    return np.log1p(x) if abs(power) < 1e-19 else np.expm1(power * np.log1p(x)) / power


@implements("special.inv_boxcox")
def inv_boxcox(y: Array, power: Array) -> Array:
    return np.exp(y) if power == 0.0 else np.exp(np.log1p(power * y) / power)


@implements("scipy.special.softplus")
def softplus(x: Array) -> Array:
    return np.logaddexp(0, x)


def _floats(a: Array) -> Array:
    a = np.asarray(a)
    if a.dtype.kind == "c":
        refuse("this function of complex numbers", "write out its formula")
    return a if a.dtype.kind == "f" else a.astype(np.float64)


def _finite_peak(a: Array, axis: Array) -> Array:
    peak = np.max(a, axis, keepdims=True, initial=-np.inf)
    return np.where(np.isfinite(peak), peak, 0)


@implements("scipy.special.logsumexp")
def logsumexp(
    a: Array, axis: Array = None, b: Array = None, keepdims: bool = False, return_sign: bool = False
) -> Array:
    a = np.atleast_1d(_floats(a))
    if b is not None:
        a, b = np.broadcast_arrays(a.astype(np.result_type(a, b)), np.asarray(b))
        a = np.where(b == 0, -np.inf, a)
    peak = _finite_peak(a, axis)
    # The largest terms are counted apart, so that a sum near 1 loses nothing.
    is_top, weights = a == peak, 1 if b is None else b.astype(a.dtype)
    top = np.sum(is_top * a.dtype.type(1) * weights, axis, keepdims=True)
    rest = np.sum(np.where(is_top, 0, np.exp(a - peak)) * weights, axis, keepdims=True)
    size = np.where(top == 1, np.log1p(np.maximum(rest, -2 - rest)), np.log(np.abs(top + rest)))
    results = [size + peak, np.sign(top + rest)]
    if not return_sign:
        results = [np.where(results[1] < 0, np.nan, results[0])]
    results = [each if keepdims else np.squeeze(each, axis)[()] for each in results]
    return tuple(results) if return_sign else results[0]


@implements("scipy.special.softmax")
def softmax(x: Array, axis: Array = None) -> Array:
    x = _floats(x)
    powers = np.exp(x - np.max(x, axis, keepdims=True))
    return powers / np.sum(powers, axis, keepdims=True)


@implements("scipy.special.log_softmax")
def log_softmax(x: Array, axis: Array = None) -> Array:
    x = _floats(x)
    shifted = x - _finite_peak(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


@implements("scipy.special.comb")
def comb(N: Array, k: Array, *, exact: bool = False, repetition: bool = False) -> Array:
    if repetition:
        N = np.maximum(N + k - 1, 0 * k) if not exact else max(N + k - 1, 0)
    if exact:
        return math.comb(int(N), int(k)) if 0 <= k <= N else 0
    N, k = np.asarray(N), np.asarray(k)
    return np.where((k <= N) & (N >= 0) & (k >= 0), special.binom(N, k), 0)[()]


@implements("scipy.special.perm")
def perm(N: Array, k: Array, exact: bool = False) -> Array:
    if exact:
        return math.perm(int(N), int(k)) if 0 <= k <= N else 0
    N, k = np.asarray(N), np.asarray(k)
    return np.where((k <= N) & (N >= 0) & (k >= 0), special.poch(N - k + 1, k), 0)[()]


@implements("special._factorial")
def real_factorial(n: Array) -> Array:
    if 0.0 <= n < 23.0 and n == np.floor(n):  # these are exact
        product = ONE
        for k in range(2, int(np.int64(n)) + 1):
            product *= k
        return product
    return ZERO if n < 0.0 else special.gamma(n + 1.0)


@implements("scipy.special.factorial")
def factorial(n: Array, exact: bool = False) -> Array:
    if not exact:
        return special_function("_factorial", _floats(n))
    if np.ndim(n) > 0:
        refuse("exact factorials of an array", "leave `exact` out, or loop with math.factorial")
    return math.factorial(n) if n >= 0 else 0


@implements("scipy.special.zeta")
def zeta(x: Array, q: Array = None) -> Array:
    if q is None:
        require(
            not np.any(np.less(x, 1)),
            "NotImplementedError",
            "Riemann's zeta is compiled for x >= 1",
        )
    result = special_function("_zeta", x, 1 if q is None else q)
    return result.astype(np.result_type(x, 1.0 if q is None else q, 1.0))


@implements("scipy.special.polygamma")
def polygamma(n: Array, x: Array) -> Array:
    n, x = np.asarray(n), np.asarray(x)
    others = (-1.0) ** (n + 1) * special.gamma(n + 1.0) * special_function("_zeta", n + 1, x)
    return np.asarray(np.where(n == 0, special.digamma(x), others))


def _spherical(name: str, n: Array, z: Array, derivative: bool) -> Array:
    if np.iscomplexobj(z):
        return spherical_of_complex(name == "_spherical_yn", n, z, derivative)
    n, z = np.asarray(n).astype(np.int64), _floats(z)
    value = special_function(name, n, z)
    if derivative:
        below = special_function(name, abs(n - 1), z)
        value = np.where(n == 0, -below, below - (n + 1) * value / z)
        if name == "_spherical_jn":
            value = np.where((z == 0) & (n > 0), (n == 1) / 3, value)
        value = np.where(n < 0, np.nan, value)
    return value[()]


@implements("scipy.special.spherical_jn")
def spherical_jn(n: Array, z: Array, derivative: bool = False) -> Array:
    return _spherical("_spherical_jn", n, z, derivative)


@implements("scipy.special.spherical_yn")
def spherical_yn(n: Array, z: Array, derivative: bool = False) -> Array:
    return _spherical("_spherical_yn", n, z, derivative)


@implements("scipy.special.roots_legendre")
def roots_legendre(n: int) -> Array:
    return np.polynomial.legendre.leggauss(n)


@implements("scipy.special.sinc")
def sinc(x: Array) -> Array:
    return np.sinc(x)
