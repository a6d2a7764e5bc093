"""Distribution functions of `scipy.special` that are incomplete gamma or beta functions."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, implements, require
from ndport.translator.frontend.library.special.gamma import incomplete_beta, incomplete_gamma
from ndport.translator.frontend.library.special.inverses import (
    beta_log_odds,
    gamma_quantile,
    student_quantile,
)
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ZERO


@implements("special.stdtrit")
def stdtrit(df: Array, p: Array) -> Array:
    require(p != 0.0, "NotImplementedError", "stdtrit is compiled for a probability other than 0")
    return student_quantile(df, p)


def _fisher(above: Array, below: Array, x: Array) -> tuple[Array, Array]:
    if not (0.0 < above < INF and 0.0 < below < INF and x >= 0.0):
        return NAN, NAN
    odds = above * x / below
    return incomplete_beta(0.5 * above, 0.5 * below, 1 / (1 + 1 / odds), 1 / (1 + odds))


@implements("special.fdtr")
def fdtr(dfn: Array, dfd: Array, x: Array) -> Array:
    return _fisher(dfn, dfd, x)[0]


@implements("special.fdtrc")
def fdtrc(dfn: Array, dfd: Array, x: Array) -> Array:
    return _fisher(dfn, dfd, x)[1]


@implements("special.fdtri")
def fdtri(dfn: Array, dfd: Array, p: Array) -> Array:
    return np.exp(beta_log_odds(0.5 * dfn, 0.5 * dfd, p, 1.0 - p)) * dfd / dfn


@implements("special.betainccinv")
def betainccinv(a: Array, b: Array, q: Array) -> Array:
    return special.expit(beta_log_odds(a, b, 1.0 - q, q))


@implements("special.gdtr")
def gdtr(rate: Array, shape: Array, x: Array) -> Array:
    return NAN if x < 0.0 else incomplete_gamma(shape, rate * x)[0]


@implements("special.gdtrc")
def gdtrc(rate: Array, shape: Array, x: Array) -> Array:
    return NAN if x < 0.0 else incomplete_gamma(shape, rate * x)[1]


def _poisson(k: Array, mean: Array) -> tuple[Array, Array]:
    if k < 0.0 or mean < 0.0:
        return NAN, NAN
    return (ZERO, ONE) if mean == 0.0 else incomplete_gamma(np.floor(k) + 1.0, mean)


@implements("special.pdtr")
def pdtr(k: Array, m: Array) -> Array:
    return _poisson(k, m)[1]


@implements("special.pdtrc")
def pdtrc(k: Array, m: Array) -> Array:
    return _poisson(k, m)[0]


@implements("special.pdtri")
def pdtri(k: Array, y: Array) -> Array:
    return gamma_quantile(np.trunc(k) + 1.0, 1.0 - y, y) if y < 1.0 else NAN


def _binomial(k: Array, n: Array, p: Array) -> tuple[Array, Array]:
    """The chances of more than k successes, and of k or fewer."""
    k, n = np.floor(k), np.trunc(n)
    if not (0.0 <= p <= 1.0 and k <= n < INF):
        return NAN, NAN
    if k < 0.0:
        return ONE, NAN
    return (ZERO, ONE) if k == n else incomplete_beta(k + 1.0, n - k, p, 1.0 - p)


@implements("special.bdtr")
def bdtr(k: Array, n: Array, p: Array) -> Array:
    return _binomial(k, n, p)[1]


@implements("special.bdtrc")
def bdtrc(k: Array, n: Array, p: Array) -> Array:
    return _binomial(k, n, p)[0]


@implements("special.bdtri")
def bdtri(k: Array, n: Array, y: Array) -> Array:
    k = np.floor(k)
    return betainccinv(k + 1.0, np.trunc(n) - k, y)


def _failures(k: Array, n: Array, p: Array) -> tuple[Array, Array]:
    k, n = np.trunc(k), np.trunc(n)
    return incomplete_beta(n, k + 1.0, p, 1.0 - p) if k >= 0.0 and n > 0.0 else (NAN, NAN)


@implements("special.nbdtr")
def nbdtr(k: Array, n: Array, p: Array) -> Array:
    return _failures(k, n, p)[0]


@implements("special.nbdtrc")
def nbdtrc(k: Array, n: Array, p: Array) -> Array:
    return _failures(k, n, p)[1]


@implements("special.kolmogorov")
def kolmogorov(y: Array) -> Array:
    """Two series of one theta function, of which each is quick on its side of 1."""
    if y < 0.1:
        return ONE
    total = ZERO
    for k in range(6, 0, -1):
        if y < 1.0:
            total += np.exp(-0.125 * ((2 * k - 1) * np.pi / y) ** 2)
        else:
            total = np.exp(-2.0 * (k * y) ** 2) - total
    return 1.0 - np.sqrt(2.0 * np.pi) / y * total if y < 1.0 else 2.0 * total


@implements("special._poisson_quantile")
def poisson_quantile(q: Array, mean: Array) -> Array:
    """The least count whose distribution function reaches q, by bisection."""
    if not (0.0 <= q <= 1.0 and mean >= 0.0):
        return NAN
    if q == 0.0 or q == 1.0:
        return -ONE if q == 0.0 else INF
    text = "poisson.ppf is compiled for means below 1e9, and not within rounding of a step"
    require(mean < 1e9, "NotImplementedError", text)
    low, high = -ONE, np.ceil(mean + 10.0 * np.sqrt(mean) + 40.0)
    while high - low > 1.0:
        middle = np.floor(0.5 * (low + high))
        excess = pdtr(middle, mean) - q
        require(abs(excess) > 1e-12 * q, "NotImplementedError", text)
        low, high = (low, middle) if excess > 0.0 else (middle, high)
    return high
