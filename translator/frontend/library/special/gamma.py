"""The gamma and beta functions, their incomplete forms, and their relatives."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, implements, primitive, procedure
from ndport.translator.frontend.library.special.fits import GAMMA_SLOPE
from ndport.translator.frontend.library.special.series import (
    INF,
    NAN,
    ONE,
    ROUND_OFF,
    TINY,
    ZERO,
    horner,
    is_pole,
    is_whole,
    lentz,
    parity,
    polynomial,
)

_BERNOULLI = (-3617 / 510, 7 / 6, -691 / 2730, 5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6)  # B16 to B2
_STIRLING = tuple(b / ((16 - 2 * k) * (15 - 2 * k)) for k, b in enumerate(_BERNOULLI))
_DIGAMMA = tuple(b / (16 - 2 * k) for k, b in enumerate(_BERNOULLI))
_LARGE = 10.0  # from here those series reach round-off
_FEW_STEPS = 24.0  # factorials below it are exact
_HALF_LOG_TAU = 0.9189385332046728
_MOST_TERMS = 10**7  # the incomplete functions need about the root of a parameter


@implements("special.gamma")
@procedure
def gamma(x: Array) -> Array:
    """The C library's is four times as slow as a few steps of the recurrence."""
    if not 0.0 < x < _FEW_STEPS:
        return primitive("tgamma", x)
    steps = np.rint(x)
    m = x - steps
    top = ONE
    for step in range(1, int(steps)):
        top *= m + step
    return top / ((1.0 + m * polynomial(2.0 * m, GAMMA_SLOPE)) * (m if steps == 0.0 else ONE))


@implements("special.gammasgn")
def gammasgn(x: Array) -> Array:
    if x >= 0.0:
        return np.copysign(ONE, x)
    return NAN if is_whole(x) or x != x else parity(np.floor(x))


@implements("special.rgamma")
def rgamma(x: Array) -> Array:
    return ZERO if x < 0.0 and is_whole(x) else 1.0 / special.gamma(x)


@implements("special.loggamma")
def loggamma(x: Array) -> Array:
    return NAN if x < 0.0 else special.gammaln(x)


@implements("special.psi", "special.digamma")
@procedure
def digamma(x: Array) -> Array:
    if is_pole(x):
        return np.copysign(INF, -x) if x == 0.0 else NAN
    total = ZERO
    if x < 0.0:
        total, x = -np.pi / np.tan(np.pi * (x - np.rint(x))), 1.0 - x
    above, below = ZERO, ONE  # the sum of reciprocals as one fraction, which spares divisions
    while x < _LARGE:
        pair = x * (x + 1.0)
        above, below, x = above * pair + (2.0 * x + 1.0) * below, below * pair, x + 2.0
    inverse = 1.0 / x
    series = inverse * (0.5 + inverse * polynomial(inverse * inverse, _DIGAMMA))
    return total - above / below + (np.log(x) - series)


@implements("special._zeta")
@procedure
def hurwitz_zeta(s: Array, q: Array) -> Array:
    """By the Euler-Maclaurin formula."""
    if s <= 1.0:
        return INF if s == 1.0 else NAN
    if is_pole(q):
        return INF
    if q < 0.0 and not is_whole(s):
        return NAN
    total, term = ZERO, INF
    while q < _LARGE + s and not (q > 1.0 and abs(term) <= ROUND_OFF * abs(total) / _LARGE):
        term = q**-s
        total, q = total + term, q + 1.0
    if q < _LARGE + s:
        return total
    tail = ZERO
    for k, number in enumerate(_BERNOULLI):
        n = 16 - 2 * k
        tail = number + tail * (s + (n - 1)) * (s + n) / ((n + 1) * (n + 2) * q * q)
    return total + q ** (1.0 - s) * (1.0 / (s - 1.0) + (0.5 + 0.5 * tail * s / q) / q)


def _stirling_error(x: Array) -> Array:
    """log gamma(x) less (x - 1/2) log x - x + log(2 pi) / 2."""
    if x >= _LARGE:
        return horner(1.0 / (x * x), _STIRLING) / x
    return special.gammaln(x) - (x - 0.5) * np.log(x) + x - _HALF_LOG_TAU


@procedure
def log_rising(a: Array, m: Array) -> Array:
    """log |gamma(a + m) / gamma(a)|, with no cancellation for a large a."""
    if not (_LARGE <= a < INF and _LARGE <= a + m < INF):
        return special.gammaln(a + m) - special.gammaln(a)
    main = (a + m - 0.5) * np.log1p(m / a) - m + m * np.log(a)
    return main + _stirling_error(a + m) - _stirling_error(a)


@implements("special.poch")
@procedure
def poch(a: Array, m: Array) -> Array:
    if is_whole(m) and abs(m) <= 200.0:
        product = ONE
        for k in range(int(np.int64(abs(m)))):
            product *= a + k if m > 0.0 else 1.0 / (a - (k + 1))
        return INF if m < 0.0 and is_pole(a + m) and not is_pole(a) else product
    if is_pole(a + m) and is_pole(a):
        return parity(m) * np.exp(log_rising(1.0 - a - m, m))
    if is_pole(a + m) or is_pole(a):
        return ZERO if is_pole(a) else INF
    return gammasgn(a + m) * gammasgn(a) * np.exp(log_rising(a, m))


@procedure
def log_beta(a: Array, b: Array) -> tuple[Array, Array]:
    """The logarithm of its size, and its sign."""
    sign = ONE
    if is_pole(b) and not is_pole(a):
        a, b = b, a
    if is_pole(a):
        if not (is_whole(b) and b > 0.0 and -INF < a + b < 1.0):
            return INF, ONE
        a, sign = 1.0 - a - b, parity(b)
    if is_pole(a + b):
        return -INF, ONE
    small, large = (a, b) if abs(a) < abs(b) else (b, a)
    if large == INF and small < INF:
        return -INF * np.sign(small), gammasgn(small)
    sign *= gammasgn(a) * gammasgn(b) * gammasgn(a + b)
    return special.gammaln(small) - log_rising(large, small), sign


@implements("special.betaln")
def betaln(a: Array, b: Array) -> Array:
    return log_beta(a, b)[0]


@implements("special.beta")
def beta(a: Array, b: Array) -> Array:
    logarithm, sign = log_beta(a, b)
    return sign * np.exp(logarithm)


@implements("special.binom")
@procedure
def binom(n: Array, k: Array) -> Array:
    if n < 0.0 and is_whole(n):
        return NAN
    count = n - k if is_whole(n) and n > 0.0 and k > 0.5 * n else k
    if is_whole(count) and 0.0 <= count < 20.0:
        numerator, denominator = ONE, ONE
        for i in range(1, int(np.int64(count)) + 1):
            numerator, denominator = numerator * (n - (count - i)), denominator * i
            if abs(numerator) > 1e50:
                numerator, denominator = numerator / denominator, ONE
        return numerator / denominator
    logarithm, sign = log_beta(1.0 + n - k, 1.0 + k)
    return sign * np.exp(-logarithm) / (n + 1.0)


def _deviance(a: Array, x: Array) -> Array:
    """a log(x / a) + a - x."""
    gap = (x - a) / a
    if abs(gap) > 0.1:
        return a * (np.log(x / a) if 0.0 < x / a < INF else np.log(x) - np.log(a)) + (a - x)
    v = gap / (2.0 + gap)
    odd_terms = horner(v * v, (1 / 15, 1 / 13, 1 / 11, 1 / 9, 1 / 7, 1 / 5, 1 / 3))
    return a * v * (2.0 * v * v * odd_terms - gap)


@procedure
def incomplete_gamma(a: Array, x: Array) -> tuple[Array, Array]:
    """The regularised lower and upper functions."""
    if not (a >= 0.0 and x >= 0.0) or (a == x and (a == 0.0 or a == INF)):
        return NAN, NAN
    if a == 0.0 or x == INF:
        return ONE, ZERO
    if x == 0.0 or a == INF:
        return ZERO, ONE
    if a < _LARGE:
        weight = np.exp(a * np.log(x) - x - special.gammaln(a))
    else:
        weight = np.sqrt(a) * np.exp(_deviance(a, x) - _stirling_error(a) - _HALF_LOG_TAU)
    if x < a + 2.0:
        term, total = ONE, ONE
        for k in range(1, _MOST_TERMS):
            term *= x / (a + k)
            total += term
            if term <= ROUND_OFF * total:
                lower = np.minimum(weight * total / a, 1.0)
                return lower, 1.0 - lower if a > 0.01 else _upper_of_small(a, x)
        return NAN, NAN
    c, d = np.float64(1 / TINY), 1.0 / (x + 1.0 - a)
    value = d
    for k in range(1, _MOST_TERMS):
        c, d = lentz(k * (a - k), x + (2 * k + 1) - a, c, d)
        value *= c * d
        if abs(c * d - 1.0) <= 4 * ROUND_OFF:
            return 1.0 - weight * value, weight * value
    return NAN, NAN


def _upper_of_small(a: Array, x: Array) -> Array:
    """Where the lower function is too near 1 to subtract."""
    zetas = (-0.1440498967688461, 0.1695571769974082, -0.207385551028674, 0.2705808084277845)
    log_factorial = a * horner(a, (*zetas, -0.4006856343865314, np.pi**2 / 12, -np.euler_gamma))
    exponent, term, total = a * np.log(x) - log_factorial, ONE, ZERO
    for k in range(1, 26):
        term *= -x / k
        total += term / (a + k)
    return -np.expm1(exponent) - np.exp(exponent) * a * total


@implements("special.gammainc")
def gammainc(a: Array, x: Array) -> Array:
    return incomplete_gamma(a, x)[0]


@implements("special.gammaincc")
def gammaincc(a: Array, x: Array) -> Array:
    return incomplete_gamma(a, x)[1]


@implements("special.chdtr")
def chdtr(df: Array, x: Array) -> Array:
    return gammainc(0.5 * df, 0.5 * x)


@implements("special.chdtrc")
def chdtrc(df: Array, x: Array) -> Array:
    return gammaincc(0.5 * df, 0.5 * x)


@procedure
def incomplete_beta(a: Array, b: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The regularised lower and upper functions, where y = 1 - x."""
    if not (a >= 0.0 and b >= 0.0 and x >= 0.0 and y >= 0.0) or (a == b and (a == 0 or a == INF)):
        return NAN, NAN
    if x == 0.0 or ((a == INF or b == 0.0) and y > 0.0):
        return ZERO, ONE
    if y == 0.0 or a == 0.0 or b == INF:
        return ONE, ZERO
    is_mirrored = x * (a + b + 2.0) > a + 1.0
    if is_mirrored:
        a, b, x, y = b, a, y, x
    both = a + b
    if both < 4 * _LARGE:
        exponent = special.gammaln(both) - special.gammaln(a + 1.0) - special.gammaln(b)
        value = np.exp(exponent + a * np.log(x) + b * np.log(y))
    else:
        exponent = _deviance(a, x * both) + _deviance(b, y * both) - _HALF_LOG_TAU
        exponent += _stirling_error(both) - _stirling_error(a) - _stirling_error(b)
        value = np.sqrt(b / both) / np.sqrt(a) * np.exp(exponent)
    c, d = lentz(-both * x / (a + 1.0), ONE, INF, ONE)
    value *= d
    for k in range(1, _MOST_TERMS):
        at = a + 2 * k
        c, d = lentz(k * (b - k) * x / ((at - 1.0) * at), ONE, c, d)
        value *= c * d
        c, d = lentz(-(a + k) * (both + k) * x / (at * (at + 1.0)), ONE, c, d)
        value *= c * d
        if not abs(c * d - 1.0) > 4 * ROUND_OFF:
            return (1.0 - value, value) if is_mirrored else (value, 1.0 - value)
    return NAN, NAN


@implements("special.betainc")
def betainc(a: Array, b: Array, x: Array) -> Array:
    return incomplete_beta(a, b, x, 1.0 - x)[0]


@implements("special.betaincc")
def betaincc(a: Array, b: Array, x: Array) -> Array:
    return incomplete_beta(a, b, x, 1.0 - x)[1]


@implements("special.stdtr")
def stdtr(df: Array, t: Array) -> Array:
    if df == INF:
        return special.ndtr(t)
    ratio = t * t / df
    tail = 0.5 * incomplete_beta(0.5 * df, ONE / 2, 1 / (1 + ratio), 1 / (1 + 1 / ratio))[0]
    return NAN if df <= 0.0 else tail if t < 0.0 else 1.0 - tail
