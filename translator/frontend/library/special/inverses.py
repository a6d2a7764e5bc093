"""Inverses of the incomplete gamma and beta functions, and of Student's distribution."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, Function, implements, procedure
from ndport.translator.frontend.library.special.gamma import incomplete_beta, incomplete_gamma
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ZERO

_LEAST, _MOST = -745.0, 709.0  # logarithms


def _root(tails: Function, log_density: Function, p: Array, q: Array, u: Array) -> Array:
    """Where the tails are p and q. The smaller one's logarithm is concave, which suits Newton."""
    if p == 0.0 or q == 0.0:
        return -INF if p == 0.0 else INF
    low, high, sign, u = ONE * _LEAST, ONE * _MOST, ONE if p <= q else -ONE, np.clip(u, -700, 700)
    for _ in range(200):
        lower, upper = tails(u)
        tail = lower if p <= q else upper
        excess = sign * np.log(tail / np.minimum(p, q))
        low, high = (u, high) if excess < 0.0 else (low, u)
        step = excess * np.exp(np.log(tail) - log_density(u))
        if abs(step) < 1e-9 and abs(excess) < 1e-6:
            return u - step
        u = u - step if low < u - step < high else 0.5 * (low + high)
    return -INF if u < _LEAST + 1 else u


@procedure
def gamma_quantile(a: Array, p: Array, q: Array) -> Array:
    if not (0.0 < a < INF and p >= 0.0 and q >= 0.0):
        return NAN
    level = special.gammaln(a)

    def tails(u: Array) -> Array:
        return incomplete_gamma(a, np.exp(u))

    return np.exp(_root(tails, lambda u: a * u - np.exp(u) - level, p, q, np.log(a)))


@procedure
def beta_log_odds(a: Array, b: Array, p: Array, q: Array) -> Array:
    if not (0.0 < a < INF and 0.0 < b < INF and p >= 0.0 and q >= 0.0):
        return NAN
    level = special.betaln(a, b)

    def tails(u: Array) -> Array:
        return incomplete_beta(a, b, special.expit(u), special.expit(-u))

    def log_density(u: Array) -> Array:
        return a * special.log_expit(u) + b * special.log_expit(-u) - level

    return _root(tails, log_density, p, q, np.log(a / b))


@implements("special.gammaincinv")
def gammaincinv(a: Array, p: Array) -> Array:
    return gamma_quantile(a, p, 1.0 - p)


@implements("special.gammainccinv")
def gammainccinv(a: Array, q: Array) -> Array:
    return gamma_quantile(a, 1.0 - q, q)


@implements("special.chdtri")
def chdtri(df: Array, q: Array) -> Array:
    return 2.0 * gamma_quantile(0.5 * df, 1.0 - q, q)


@implements("special.betaincinv")
def betaincinv(a: Array, b: Array, p: Array) -> Array:
    return special.expit(beta_log_odds(a, b, p, 1.0 - p))


@implements("special._student_quantile")
def student_quantile(df: Array, p: Array) -> Array:
    if df > 1e5:  # the next term of this series is below the rounding
        z = special.ndtri(p)
        if df == INF or not abs(z) < INF:
            return z
        s = z * z
        terms = (s + 1) / 4, ((5 * s + 16) * s + 3) / 96, (((3 * s + 19) * s + 17) * s - 15) / 384
        last = ((((79 * s + 776) * s + 1482) * s - 1920) * s - 945) / 92160
        return z * (1 + (terms[0] + (terms[1] + (terms[2] + last / df) / df) / df) / df)
    u = beta_log_odds(0.5 * df, ONE / 2, 2.0 * np.minimum(p, 1.0 - p), abs(1.0 - 2.0 * p))
    return np.sqrt(df) * np.exp(-0.5 * u) * (-ONE if p < 0.5 else ONE) + ZERO
