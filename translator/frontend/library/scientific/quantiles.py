"""The quantile functions of `scipy.stats`."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    special_function,
)


def quantile(function: Function, q: Array, loc: Array, scale: Array, *shapes: Array) -> Array:
    q, loc, scale, *rest = [np.asarray(each, np.float64) for each in (q, loc, scale, *shapes)]
    is_valid = (scale > 0) & (q >= 0) & (q <= 1)
    for shape in rest:
        is_valid = is_valid & (shape > 0)
    return np.where(is_valid, function(q, *rest) * scale + loc, np.nan)[()]


def _student(q: Array, df: Array) -> Array:
    return special_function("_student_quantile", df, q)


@implements("scipy.stats.t.ppf")
def t_ppf(q: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(_student, q, loc, scale, df)


@implements("scipy.stats.t.isf")
def t_isf(q: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, k: -_student(p, k), q, loc, scale, df)


@implements("scipy.stats.chi2.ppf")
def chi2_ppf(q: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, k: 2 * special.gammaincinv(k / 2, p), q, loc, scale, df)


@implements("scipy.stats.chi2.isf")
def chi2_isf(q: Array, df: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, k: special.chdtri(k, p), q, loc, scale, df)


@implements("scipy.stats.gamma.ppf")
def gamma_ppf(q: Array, a: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, k: special.gammaincinv(k, p), q, loc, scale, a)


@implements("scipy.stats.beta.ppf")
def beta_ppf(q: Array, a: Array, b: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, j, k: special.betaincinv(j, k, p), q, loc, scale, a, b)


@implements("scipy.stats.lognorm.ppf")
def lognorm_ppf(q: Array, s: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p, k: np.exp(k * special.ndtri(p)), q, loc, scale, s)


@implements("scipy.stats.expon.ppf")
def expon_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p: -np.log1p(-p), q, loc, scale)


@implements("scipy.stats.uniform.ppf")
def uniform_ppf(q: Array, loc: Array = 0, scale: Array = 1) -> Array:
    return quantile(lambda p: p, q, loc, scale)


@implements("scipy.stats.poisson.ppf")
def poisson_ppf(q: Array, mu: Array) -> Array:
    return special_function("_poisson_quantile", q, mu)
