"""Densities and distribution functions of `scipy.stats`, with parameters that broadcast."""

from functools import partial

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    kind_of,
    record,
    refuse,
    require,
)

_HALF_LOG_TAU = 0.9189385332046728


def _doubles(*values: Array) -> list[Array]:
    return [np.asarray(each, np.float64) for each in values]


def standardised(function: Function, x: Array, loc: Array, scale: Array, *shapes: Array) -> Array:
    """The function of the standardised x. It is NaN unless all parameters are positive."""
    x, loc, scale, *rest = _doubles(x, loc, scale, *shapes)
    is_valid = scale > 0
    for shape in rest:
        is_valid = is_valid & (shape > 0)
    return np.where(is_valid, function((x - loc) / scale, *rest), np.nan)[()]


def _from_zero(z: Array, inside: Array) -> Array:
    return np.where(z < 0, -np.inf, inside)


def _log_norm(z: Array) -> Array:
    return -0.5 * z * z - _HALF_LOG_TAU


def _log_t(z: Array, df: Array) -> Array:
    finite = -special.betaln(df / 2, 0.5) - 0.5 * np.log(df) - (df + 1) / 2 * np.log1p(z * z / df)
    return np.where(df == np.inf, _log_norm(z), finite)


def _log_gamma(z: Array, a: Array) -> Array:
    return _from_zero(z, special.xlogy(a - 1, z) - z - special.gammaln(a))


def _log_chi2(z: Array, df: Array) -> Array:
    return _log_gamma(z / 2, df / 2) - np.log(2.0)


def _log_lognorm(z: Array, s: Array) -> Array:
    return np.where(z <= 0, -np.inf, _log_norm(np.log(z) / s) - np.log(s * z))


def _log_beta(z: Array, a: Array, b: Array) -> Array:
    inside = special.xlogy(a - 1, z) + special.xlog1py(b - 1, -z) - special.betaln(a, b)
    return np.where((z < 0) | (z > 1), -np.inf, inside)


def _log_expon(z: Array) -> Array:
    return _from_zero(z, -z)


@implements("scipy.stats.norm.logpdf")
def norm_logpdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_norm, x, loc, scale) - np.log(*_doubles(scale))


@implements("scipy.stats.norm.pdf")
def norm_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(norm_logpdf(x, loc, scale))


@implements("scipy.stats.norm.cdf")
def norm_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(special.ndtr, x, loc, scale)


@implements("scipy.stats.norm.sf")
def norm_sf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: special.ndtr(-z), x, loc, scale)


@implements("scipy.stats.norm.logcdf")
def norm_logcdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(special.log_ndtr, x, loc, scale)


@implements("scipy.stats.norm.logsf")
def norm_logsf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: special.log_ndtr(-z), x, loc, scale)


@implements("scipy.stats.norm.ppf")
def norm_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    q, loc, scale = _doubles(q, loc, scale)
    return np.where(scale > 0, loc + scale * special.ndtri(q), np.nan)[()]


@implements("scipy.stats.norm.isf")
def norm_isf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    q, loc, scale = _doubles(q, loc, scale)
    return np.where(scale > 0, loc - scale * special.ndtri(q), np.nan)[()]


@implements("scipy.stats.norm.fit")
def norm_fit(data: Array) -> tuple[Array, Array]:
    x = np.asarray_chkfinite(data)
    return np.mean(x), np.std(x)


@implements("scipy.stats.norm.rvs")
def norm_rvs(
    loc: Array = 0, scale: Array = 1, size: Array = None, *, random_state: Array = None
) -> Array:
    if kind_of(random_state) is None or size is None or np.ndim(loc) or np.ndim(scale):
        refuse("this call of norm.rvs", "draw with rng.normal(loc, scale, size)")
    require(scale > 0, "NotImplementedError", "norm.rvs is compiled for a positive scale")
    return random_state.standard_normal(size) * scale + loc


@implements("scipy.stats.t.logpdf")
def t_logpdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_t, x, loc, scale, df) - np.log(*_doubles(scale))


@implements("scipy.stats.t.pdf")
def t_pdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(t_logpdf(x, df, loc, scale))


@implements("scipy.stats.t.cdf")
def t_cdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.stdtr(k, z), x, loc, scale, df)


@implements("scipy.stats.t.sf")
def t_sf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.stdtr(k, -z), x, loc, scale, df)


@implements("scipy.stats.gamma.logpdf")
def gamma_logpdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_gamma, x, loc, scale, a) - np.log(*_doubles(scale))


@implements("scipy.stats.gamma.pdf")
def gamma_pdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(gamma_logpdf(x, a, loc, scale))


@implements("scipy.stats.gamma.cdf")
def gamma_cdf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.gammainc(k, np.maximum(z, 0)), x, loc, scale, a)


@implements("scipy.stats.gamma.sf")
def gamma_sf(x: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.gammaincc(k, np.maximum(z, 0)), x, loc, scale, a)


@implements("scipy.stats.chi2.logpdf")
def chi2_logpdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_chi2, x, loc, scale, df) - np.log(*_doubles(scale))


@implements("scipy.stats.chi2.pdf")
def chi2_pdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(chi2_logpdf(x, df, loc, scale))


@implements("scipy.stats.chi2.cdf")
def chi2_cdf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.chdtr(k, np.maximum(z, 0)), x, loc, scale, df)


@implements("scipy.stats.chi2.sf")
def chi2_sf(x: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.chdtrc(k, np.maximum(z, 0)), x, loc, scale, df)


@implements("scipy.stats.lognorm.logpdf")
def lognorm_logpdf(x: Array, s: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_lognorm, x, loc, scale, s) - np.log(*_doubles(scale))


@implements("scipy.stats.lognorm.pdf")
def lognorm_pdf(x: Array, s: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(lognorm_logpdf(x, s, loc, scale))


@implements("scipy.stats.lognorm.cdf")
def lognorm_cdf(x: Array, s: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.ndtr(np.log(np.maximum(z, 0)) / k), x, loc, scale, s)


@implements("scipy.stats.lognorm.sf")
def lognorm_sf(x: Array, s: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z, k: special.ndtr(-np.log(np.maximum(z, 0)) / k), x, loc, scale, s)


@implements("scipy.stats.beta.logpdf")
def beta_logpdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_beta, x, loc, scale, a, b) - np.log(*_doubles(scale))


@implements("scipy.stats.beta.pdf")
def beta_pdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(beta_logpdf(x, a, b, loc, scale))


@implements("scipy.stats.beta.cdf")
def beta_cdf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(
        lambda z, p, q: special.betainc(p, q, np.clip(z, 0, 1)), x, loc, scale, a, b
    )


@implements("scipy.stats.beta.sf")
def beta_sf(x: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(
        lambda z, p, q: special.betaincc(p, q, np.clip(z, 0, 1)), x, loc, scale, a, b
    )


@implements("scipy.stats.expon.logpdf")
def expon_logpdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(_log_expon, x, loc, scale) - np.log(*_doubles(scale))


@implements("scipy.stats.expon.pdf")
def expon_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return np.exp(expon_logpdf(x, loc, scale))


@implements("scipy.stats.expon.cdf")
def expon_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: -np.expm1(-np.maximum(z, 0)), x, loc, scale)


@implements("scipy.stats.expon.sf")
def expon_sf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.exp(-np.maximum(z, 0)), x, loc, scale)


def _counted(k: Array, most: Array, is_valid: Array, inside: Array) -> Array:
    is_possible = (k >= 0) & (k <= most) & (k == np.floor(k))
    return np.where(is_valid & (k == k), np.where(is_possible, inside, -np.inf), np.nan)[()]


@implements("scipy.stats.poisson.logpmf")
def poisson_logpmf(k: Array, mu: Array) -> Array:
    k, mu = _doubles(k, mu)
    return _counted(k, np.inf, mu >= 0, special.xlogy(k, mu) - special.gammaln(k + 1) - mu)


@implements("scipy.stats.poisson.pmf")
def poisson_pmf(k: Array, mu: Array) -> Array:
    return np.exp(poisson_logpmf(k, mu))


@implements("scipy.stats.poisson.cdf")
def poisson_cdf(k: Array, mu: Array) -> Array:
    k, mu = _doubles(k, mu)
    return np.where((k < 0) & (mu >= 0), 0.0, special.gammaincc(np.floor(k) + 1, mu))[()]


@implements("scipy.stats.poisson.sf")
def poisson_sf(k: Array, mu: Array) -> Array:
    k, mu = _doubles(k, mu)
    return np.where((k < 0) & (mu >= 0), 1.0, np.where(k == k, special.pdtrc(k, mu), np.nan))[()]


@implements("scipy.stats.binom.logpmf")
def binom_logpmf(k: Array, n: Array, p: Array) -> Array:
    k, n, p = _doubles(k, n, p)
    ways = -np.log1p(n) - special.betaln(k + 1, n - k + 1)
    is_valid = (n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1)
    return _counted(k, n, is_valid, ways + special.xlogy(k, p) + special.xlog1py(n - k, -p))


@implements("scipy.stats.binom.pmf")
def binom_pmf(k: Array, n: Array, p: Array) -> Array:
    return np.exp(binom_logpmf(k, n, p))


@implements("scipy.stats.binom.cdf")
def binom_cdf(k: Array, n: Array, p: Array) -> Array:
    k, n, p = _doubles(np.floor(k), n, p)
    inside = np.where(k < 0, 0.0, np.where(k >= n, 1.0, special.betaincc(k + 1, n - k, p)))
    return np.where((n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1), inside, np.nan)[()]


@implements("scipy.stats.binom.sf")
def binom_sf(k: Array, n: Array, p: Array) -> Array:
    k, n, p = _doubles(np.floor(k), n, p)
    inside = np.where(k < 0, 1.0, np.where(k >= n, 0.0, special.betainc(k + 1, n - k, p)))
    return np.where((n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1), inside, np.nan)[()]


@implements("scipy.stats.nbinom.logpmf")
def nbinom_logpmf(k: Array, n: Array, p: Array) -> Array:
    k, n, p = _doubles(k, n, p)
    ways = -np.log(n + k) - special.betaln(k + 1, n)
    is_valid = (n > 0) & (p > 0) & (p <= 1)
    return _counted(k, np.inf, is_valid, ways + n * np.log(p) + special.xlog1py(k, -p))


@implements("scipy.stats.nbinom.pmf")
def nbinom_pmf(k: Array, n: Array, p: Array) -> Array:
    return np.exp(nbinom_logpmf(k, n, p))


@implements("scipy.stats.uniform.pdf")
def uniform_pdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    inside = standardised(lambda z: np.where(z == z, (z >= 0) & (z <= 1), np.nan), x, loc, scale)
    return inside / _doubles(scale)[0]


@implements("scipy.stats.uniform.cdf")
def uniform_cdf(x: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return standardised(lambda z: np.clip(z, 0, 1), x, loc, scale)


@implements("scipy.stats.multivariate_normal.logpdf")
def multivariate_logpdf(x: Array, mean: Array, cov: Array = 1) -> Array:
    x, mean, cov = _doubles(x, mean, cov)
    if mean.ndim != 1 or x.ndim not in (1, 2) or cov.ndim > 2:
        refuse("a multivariate normal of these ranks", "pass a vector as the mean, and rows as x")
    n = len(mean)
    cov = cov if cov.ndim == 2 else np.diag(cov) if cov.ndim else cov * np.eye(n)
    require(cov.shape == (n, n), "ValueError", "the mean and the covariance do not fit")
    require(np.all(np.isfinite(cov)), "ValueError", "array must not contain infs or NaNs")
    values, vectors = np.linalg.eigh(cov)
    margin = 1e6 * 2.0**-52 * np.max(np.abs(values))
    require(values[0] >= -margin, "ValueError", "the covariance is not positive semidefinite")
    require(values[0] > margin, "LinAlgError", "the covariance is singular")
    points = x[:, None] if x.ndim == 1 and n == 1 else np.atleast_2d(x)
    squares = np.sum(((points - mean) @ (vectors / np.sqrt(values))) ** 2, 1)
    result = -0.5 * (squares + np.sum(np.log(values))) - n * _HALF_LOG_TAU
    return result[0] if len(result) == 1 else result


@implements("scipy.stats.multivariate_normal.pdf")
def multivariate_pdf(x: Array, mean: Array, cov: Array = 1) -> Array:
    return np.exp(multivariate_logpdf(x, mean, cov))


@implements("scipy.stats.multivariate_normal")
def frozen_multivariate(mean: Array, cov: Array = 1) -> Array:
    given = {"mean": np.array(mean, np.float64), "cov": np.array(cov, np.float64)}
    functions = partial(multivariate_pdf, **given), partial(multivariate_logpdf, **given)
    return record("multivariate_normal", pdf=functions[0], logpdf=functions[1])
