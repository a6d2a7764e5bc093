"""Bessel functions of any real order.

The second kind starts at the order's fraction, by Temme's series or Steed's continued fraction,
and recurs upwards. The first kind then follows from its own ratio and the Wronskian.
"""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, complex_of, implements, procedure
from ndport.translator.frontend.library.special.bessel import (
    bessel_j0,
    bessel_j1,
    bessel_k0e,
    bessel_k1e,
    bessel_y0,
    bessel_y1,
)
from ndport.translator.frontend.library.special.fits import GAMMA_GAP
from ndport.translator.frontend.library.special.series import (
    INF,
    NAN,
    ONE,
    ZERO,
    cos_pi,
    is_whole,
    parity,
    polynomial,
    sin_pi,
)

_HUGE = 2.0**500  # a recurrence is scaled down by this
_HIGHEST_ORDER = 1e9  # the work grows with the order


def _temme(mu: Array, x: Array, sign: Array) -> tuple[Array, Array]:
    """For |mu| <= 1/2 and x <= 2: K at mu and mu + 1, or for a sign of -1, Y times -pi/2."""
    plus, gap = 1.0 / special.gamma(1.0 + mu), polynomial(8.0 * mu * mu - 1.0, GAMMA_GAP)
    minus, logarithm = plus + 2.0 * mu * gap, -np.log(0.5 * x)
    sigma = mu * logarithm
    stretch = np.sinh(sigma) / sigma if sigma != 0.0 else ONE
    f = (gap * np.cosh(sigma) + 0.5 * (plus + minus) * stretch * logarithm) / np.sinc(mu)
    p, q = 0.5 * np.exp(sigma) / plus, 0.5 * np.exp(-sigma) / minus
    extra = 0.5 * np.pi**2 * mu * np.sinc(0.5 * mu) ** 2 if sign < 0.0 else ZERO
    weight, first, second = ONE, f + extra * q, p
    for k in range(1, 16):
        f = (k * f + p + q) / (k * k - mu * mu)
        p, q, weight = p / (k - mu), q / (k + mu), weight * sign * x * x / (4 * k)
        term = weight * (f + extra * q)
        first, second = first + term, second + weight * p - k * term
    return first, second * 2.0 / x


def _steed(mu: Array, z: Array) -> tuple[Array, Array]:
    """exp(z) K(z) at mu and mu + 1, for |z| >= 2, by Miller's recurrence for Kummer's U."""
    ratio, total = z * 0.0, z * 0.0 + 1.0
    for k in range(8 + int(np.int64((400.0 if np.iscomplexobj(z) else 200.0) / abs(z))), 0, -1):
        weight = ((k - 0.5) ** 2 - mu * mu) / k
        ratio = weight / (2.0 * (z + k) - (k + 1) * ratio)
        total = 1.0 + ratio * total
    first = np.sqrt(0.5 * np.pi / z) / total
    return first, first * (z + mu + 0.5 - ratio) / z


@procedure
def first_kind_ratio(v: Array, x: Array, sign: Array) -> Array:
    """I at v + 1 over I at v, or that of J for a sign of -1 and x below about v."""
    extra = 7.0 * np.sqrt(x) if sign > 0.0 else 10.0 * np.cbrt(x)
    ratio = ZERO
    for k in range(12 + int(np.int64(extra)), 0, -1):
        ratio = x / (2.0 * (v + k) + sign * x * ratio)
    return ratio


def _power_series(v: Array, x: Array, sign: Array) -> Array:
    """I or J, where x**2 <= 4 (v + 1)."""
    total = ONE
    for k in range(18, 0, -1):
        total = 1.0 + total * (sign * x * x / (4 * k * (v + k)))
    if v < 100.0:
        return total * (0.5 * x) ** v / special.gamma(v + 1.0)
    return total * np.exp(v * np.log(0.5 * x) - special.gammaln(v + 1.0))


def _upwards(v: Array, x: Array, sign: Array, low: Array, high: Array) -> tuple[Array, ...]:
    """From the fraction of v to v and v + 1, with the logarithm of a factor that was taken out."""
    mu, logarithm = v - np.floor(v + 0.5), ZERO
    for k in range(1, int(np.int64(np.floor(v + 0.5))) + 1):
        if abs(high) > _HUGE:
            low, high, logarithm = low / _HUGE, high / _HUGE, logarithm + np.log(_HUGE)
        low, high = high, 2.0 * (mu + k) / x * high + sign * low
    return low, high, logarithm


@procedure
def bessel_jy(v: Array, x: Array, wants_y: bool) -> Array:
    """For 0 <= v and 0 < x < inf."""
    if not wants_y and x * x <= 4.0 * (v + 1.0):
        return _power_series(v, x, -ONE)
    mu, is_wave = v - np.floor(v + 0.5), not wants_y and v < x
    if mu == 0.0:
        low, high = (bessel_j0(x), bessel_j1(x)) if is_wave else (bessel_y0(x), bessel_y1(x))
    elif x <= 2.0:
        low, high = [-2 / np.pi * each for each in _temme(mu, x, -ONE)]
    else:
        first, second = _steed(mu, complex_of(ZERO, -x))
        turn = np.exp(complex_of(ZERO, x)) * np.exp(complex_of(ZERO, -np.pi / 2 * mu)) * 2 / np.pi
        first, second = first * turn * -1j, -second * turn  # Hankel's functions J + iY
        low, high = (first.real, second.real) if is_wave else (first.imag, second.imag)
    low, high, logarithm = _upwards(v, x, -ONE, low, high)
    if wants_y or is_wave:
        return -INF if low != low else low * np.exp(logarithm)
    return 2 / np.pi / x / (first_kind_ratio(v, x, -ONE) * low - high) * np.exp(-logarithm)


@procedure
def bessel_ik(v: Array, x: Array, wants_k: bool, shift: Array) -> Array:
    """I exp(shift - x) or K exp(x - shift), for 0 <= v and 0 < x < inf."""
    if not wants_k and x * x <= 4.0 * (v + 1.0):
        return _power_series(v, x, ONE) * np.exp(shift - x)
    if not wants_k and x > 30.0 + 0.5 * v * v:
        total = ONE
        for k in range(20, 0, -1):
            total = 1.0 + total * (((k - 0.5) ** 2 - v * v) / (2 * k * x))
        return total / np.sqrt(2 * np.pi * x) * np.exp(0.5 * shift) * np.exp(0.5 * shift)
    mu = v - np.floor(v + 0.5)
    if mu == 0.0:
        low, high = bessel_k0e(x), bessel_k1e(x)
    elif x <= 2.0:
        low, high = [np.exp(x) * each for each in _temme(mu, x, ONE)]
    else:
        low, high = _steed(mu, x)
    low, high, logarithm = _upwards(v, x, ONE, low, high)
    if wants_k:
        half = np.exp(0.5 * (logarithm - shift))
        return low * half * half
    half = np.exp(0.5 * (shift - logarithm))
    return half / x / (first_kind_ratio(v, x, ONE) * low + high) * half


def _is_unusable(v: Array, x: Array) -> Array:
    return not (abs(v) <= _HIGHEST_ORDER and abs(x) < INF)


@implements("special.jv", "special.jn")
@procedure
def bessel_jv(v: Array, x: Array) -> Array:
    if _is_unusable(v, x) or (x < 0.0 and not is_whole(v)):
        return NAN
    if x == 0.0:
        return ONE if v == 0.0 else ZERO if v > 0.0 or is_whole(v) else INF * sin_pi(-v)
    value = bessel_jy(abs(v), abs(x), False)
    if is_whole(v):
        return value * parity(v) if (v < 0.0) != (x < 0.0) else value
    return value if v > 0.0 else value * cos_pi(v) + bessel_jy(-v, x, True) * sin_pi(v)


@implements("special.yv")
@procedure
def bessel_yv(v: Array, x: Array) -> Array:
    if _is_unusable(v, x) or x < 0.0:
        return NAN
    value = -INF if x == 0.0 else bessel_jy(abs(v), x, True)
    if v >= 0.0 or is_whole(v):
        return value * parity(v) if v < 0.0 else value
    rest = ZERO if x == 0.0 else -bessel_jy(-v, x, False) * sin_pi(v)
    return rest if is_whole(v + 0.5) else rest + value * cos_pi(v)


@implements("special.yn")
def bessel_yn(n: Array, x: Array) -> Array:
    return bessel_yv(np.trunc(n), x)


@procedure
def bessel_i(v: Array, x: Array, shift: Array) -> Array:
    if _is_unusable(v, x) or (x < 0.0 and not is_whole(v)):
        return NAN
    if x == 0.0:
        return ONE if v == 0.0 else ZERO if v > 0.0 or is_whole(v) else INF
    value = bessel_ik(abs(v), abs(x), False, shift)
    if v > 0.0 or is_whole(v):
        return value * parity(v) if x < 0.0 else value
    return value - 2 / np.pi * sin_pi(v) * bessel_ik(-v, x, True, 2.0 * x - shift)


@implements("special.iv")
def bessel_iv(v: Array, x: Array) -> Array:
    return bessel_i(v, x, abs(x))


@implements("special.ive")
def bessel_ive(v: Array, x: Array) -> Array:
    return NAN if x == 0.0 and v < 0.0 and not is_whole(v) else bessel_i(v, x, ZERO)


def _bessel_k(v: Array, x: Array, shift: Array) -> Array:
    if _is_unusable(v, x) or x < 0.0:
        return ZERO if shift == INF and v == v else NAN
    return INF if x == 0.0 else bessel_ik(abs(v), x, True, shift)


@implements("special.kv")
def bessel_kv(v: Array, x: Array) -> Array:
    return _bessel_k(v, x, x)


@implements("special.kve")
def bessel_kve(v: Array, x: Array) -> Array:
    return _bessel_k(v, x, ZERO)


@implements("special.kn")
def bessel_kn(n: Array, x: Array) -> Array:
    return _bessel_k(np.trunc(n), x, x)


def _spherical_upwards(n: Array, x: Array, low: Array, high: Array) -> Array:
    """From the orders -1 and 0."""
    for k in range(int(np.int64(n))):
        if abs(high) < INF:
            low, high = high, (2 * k + 1) / x * high - low
    return high


@implements("special._spherical_jn")
@procedure
def spherical_j(n: Array, x: Array) -> Array:
    size = abs(x)
    if x != x or not 0.0 <= n <= _HIGHEST_ORDER:
        return NAN
    if size == 0.0 or size == INF:
        return ONE if n == 0.0 and size == 0.0 else ZERO
    if size > n:
        return _spherical_upwards(n, x, np.cos(x) / x, np.sin(x) / x)
    value = np.sqrt(np.pi / 2 / size) * bessel_jy(n + 0.5, size, False)
    return value * parity(n) if x < 0.0 else value


@implements("special._spherical_yn")
@procedure
def spherical_y(n: Array, x: Array) -> Array:
    if x != x or not 0.0 <= n <= _HIGHEST_ORDER:
        return NAN
    if x == 0.0 or abs(x) == INF:
        return -INF if x == 0.0 else ZERO
    return _spherical_upwards(n, x, np.sin(x) / x, -np.cos(x) / x)
