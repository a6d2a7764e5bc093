"""The continuous distributions of `scipy.stats` for ratios, lifetimes and extremes."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, implements
from ndport.translator.frontend.library.scientific.distributions import standardised
from ndport.translator.frontend.library.scientific.quantiles import quantile


def _hazard(z: Array, c: Array) -> Array:
    """The integral of Weibull's rate of failure."""
    return np.maximum(z, 0) ** c


def _weibull_density(z: Array, c: Array) -> Array:
    return np.where(z < 0, 0.0, c * z ** (c - 1) * np.exp(-_hazard(z, c)))


def _laplace_below(z: Array) -> Array:
    return np.where(z > 0, 1 - np.exp(-z) / 2, np.exp(z) / 2)


def _laplace_level(p: Array) -> Array:
    return np.where(p > 0.5, -np.log(2 * (1 - p)), np.log(2 * p))


def _any_shape(c: Array) -> Array:
    c = np.asarray(c, np.float64)
    return np.where(np.isfinite(c), c, np.nan)


def _reduced(z: Array, c: Array) -> Array:
    """log(1 + c z) / c, which is infinite beyond the end of the support."""
    return np.where(c == 0, z, np.log1p(np.maximum(c * z, -1)) / c)


def _expanded(y: Array, c: Array) -> Array:
    return np.where(c == 0, y, np.expm1(c * y) / c)


@implements("scipy.stats.f.cdf")
def f_cdf(x: Array, dfn: Array, dfd: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(
        lambda z, dfn, dfd: special.fdtr(dfn, dfd, np.maximum(z, 0)), x, loc, scale, dfn, dfd
    )


@implements("scipy.stats.f.sf")
def f_sf(x: Array, dfn: Array, dfd: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(
        lambda z, dfn, dfd: special.fdtrc(dfn, dfd, np.maximum(z, 0)), x, loc, scale, dfn, dfd
    )


@implements("scipy.stats.f.ppf")
def f_ppf(q: Array, dfn: Array, dfd: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, dfn, dfd: special.fdtri(dfn, dfd, p), q, loc, scale, dfn, dfd)


@implements("scipy.stats.weibull_min.pdf")
def weibull_min_pdf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_weibull_density, x, loc, scale, c) / np.asarray(scale, np.float64)


@implements("scipy.stats.weibull_min.cdf")
def weibull_min_cdf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, c: -np.expm1(-_hazard(z, c)), x, loc, scale, c)


@implements("scipy.stats.weibull_min.sf")
def weibull_min_sf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, c: np.exp(-_hazard(z, c)), x, loc, scale, c)


@implements("scipy.stats.weibull_min.ppf")
def weibull_min_ppf(q: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, c: (-np.log1p(-p)) ** (1 / c), q, loc, scale, c)


@implements("scipy.stats.laplace.pdf")
def laplace_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.exp(-np.abs(z)) / 2, x, loc, scale) / np.asarray(
        scale, np.float64
    )


@implements("scipy.stats.laplace.cdf")
def laplace_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_laplace_below, x, loc, scale)


@implements("scipy.stats.laplace.ppf")
def laplace_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(_laplace_level, q, loc, scale)


@implements("scipy.stats.logistic.pdf")
def logistic_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: special.expit(z) * special.expit(-z), x, loc, scale) / np.asarray(
        scale, np.float64
    )


@implements("scipy.stats.logistic.cdf")
def logistic_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(special.expit, x, loc, scale)


@implements("scipy.stats.logistic.ppf")
def logistic_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(special.logit, q, loc, scale)


@implements("scipy.stats.cauchy.pdf")
def cauchy_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: 1 / np.pi / (1 + z * z), x, loc, scale) / np.asarray(
        scale, np.float64
    )


@implements("scipy.stats.cauchy.cdf")
def cauchy_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.arctan2(1, -z) / np.pi, x, loc, scale)


@implements("scipy.stats.gumbel_r.pdf")
def gumbel_r_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.exp(-z - np.exp(-z)), x, loc, scale) / np.asarray(
        scale, np.float64
    )


@implements("scipy.stats.gumbel_r.cdf")
def gumbel_r_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.exp(-np.exp(-z)), x, loc, scale)


@implements("scipy.stats.gumbel_r.sf")
def gumbel_r_sf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: -np.expm1(-np.exp(-z)), x, loc, scale)


@implements("scipy.stats.gumbel_r.ppf")
def gumbel_r_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p: -np.log(-np.log(p)), q, loc, scale)


@implements("scipy.stats.genextreme.cdf")
def genextreme_cdf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return standardised(lambda z: np.exp(-np.exp(-_reduced(z, -shape))), x, loc, scale)


@implements("scipy.stats.genextreme.sf")
def genextreme_sf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return standardised(lambda z: -np.expm1(-np.exp(-_reduced(z, -shape))), x, loc, scale)


@implements("scipy.stats.genextreme.ppf")
def genextreme_ppf(q: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return quantile(lambda p: _expanded(-np.log(-np.log(p)), -shape), q, loc, scale)


@implements("scipy.stats.genpareto.cdf")
def genpareto_cdf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return standardised(lambda z: -np.expm1(-_reduced(np.maximum(z, 0), shape)), x, loc, scale)


@implements("scipy.stats.genpareto.sf")
def genpareto_sf(x: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return standardised(lambda z: np.exp(-_reduced(np.maximum(z, 0), shape)), x, loc, scale)


@implements("scipy.stats.genpareto.ppf")
def genpareto_ppf(q: Array, c: Array, loc: Array = 0, scale: Array = 1) -> Array:
    shape = _any_shape(c)
    return quantile(lambda p: _expanded(-np.log1p(-p), shape), q, loc, scale)
