"""Distributions of real numbers, each with its sampler."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, numpy_from
from ndport.translator.frontend.library.random.chunks import can_jump
from ndport.translator.frontend.library.random.discrete import next_poisson
from ndport.translator.frontend.library.random.engines import is_legacy, next_double, next_float
from ndport.translator.frontend.library.random.sampling import (
    float_type,
    forbid,
    new_array,
    nonnegative,
    positive,
    real,
    sample,
)
from ndport.translator.frontend.library.random.standard import (
    next_exponential,
    next_gamma,
    next_normal,
)


@implements("Generator.random")
def random(g: Array, size: Array = None, dtype: Array = np.float64, out: Array = None) -> Array:
    dtype = float_type(dtype)
    sampler = next_float if dtype is np.float32 else next_double
    return sample(g, "random", sampler, size, dtype=dtype, out=out)


@implements("RandomState.random", "RandomState.random_sample")
def random_sample(g: Array, size: Array = None) -> Array:
    return random(g, size)


@implements("RandomState.rand")
def rand(g: Array, *shape: int) -> Array:
    return random(g, shape if shape else None)


def _is_scaled_later(g: Array, *parameters: Array) -> bool:
    """Whether standard draws come first, as those can be made in parallel."""
    return can_jump(g) and any(np.ndim(each) > 0 for each in parameters)


def _shape(size: Array, *parameters: Array) -> Array:
    shape = new_array(size, parameters, np.bool_).shape
    for each in parameters:
        np.broadcast_to(each, shape)
    return shape


@implements("Generator.uniform", "RandomState.uniform")
def uniform(g: Array, low: Array = 0.0, high: Array = 1.0, size: Array = None) -> Array:
    start = real(low)
    width = real(high) - start
    forbid(~np.isfinite(width), "high - low range exceeds valid bounds", "OverflowError")
    if not is_legacy(g):
        nonnegative(width, "high - low")
    if _is_scaled_later(g, start, width):
        return np.ascontiguousarray(start + width * random(g, _shape(size, start, width)))
    return sample(g, "uniform", lambda g, a, b: a + b * next_double(g), size, start, width)


@implements("Generator.standard_normal")
def standard_normal(
    g: Array, size: Array = None, dtype: Array = np.float64, out: Array = None
) -> Array:
    kind = float_type(dtype)
    return sample(g, "standard_normal", lambda g: next_normal(g, kind), size, dtype=kind, out=out)


@implements("RandomState.standard_normal")
def legacy_standard_normal(g: Array, size: Array = None) -> Array:
    return standard_normal(g, size)


@implements("RandomState.randn")
def randn(g: Array, *shape: int) -> Array:
    return standard_normal(g, shape if shape else None)


def _normal(g: Array, loc: Array, scale: Array) -> Array:
    return loc + scale * next_normal(g)


@implements("Generator.normal", "RandomState.normal")
def normal(g: Array, loc: Array = 0.0, scale: Array = 1.0, size: Array = None) -> Array:
    loc, scale = real(loc), nonnegative(scale, "scale")
    if _is_scaled_later(g, loc, scale):
        return np.ascontiguousarray(loc + scale * standard_normal(g, _shape(size, loc, scale)))
    return sample(g, "normal", _normal, size, loc, scale)


@implements("Generator.lognormal", "RandomState.lognormal")
def lognormal(g: Array, mean: Array = 0.0, sigma: Array = 1.0, size: Array = None) -> Array:
    parameters = real(mean), nonnegative(sigma, "sigma")
    if _is_scaled_later(g, *parameters):
        return np.exp(normal(g, *parameters, size))
    return sample(g, "lognormal", lambda g, a, b: np.exp(_normal(g, a, b)), size, *parameters)


@implements("Generator.standard_exponential")
def standard_exponential(
    g: Array, size: Array = None, dtype: Array = np.float64, method: str = "zig", out: Array = None
) -> Array:
    kind = float_type(dtype)

    def sampler(g: Array) -> Array:
        if method == "zig":
            return next_exponential(g, kind)
        return kind(-np.log1p(-np.float64(next_float(g) if kind is np.float32 else next_double(g))))

    name = "standard_exponential" if method == "zig" else "inverted_exponential"
    return sample(g, name, sampler, size, dtype=kind, out=out)


@implements("RandomState.standard_exponential")
def legacy_standard_exponential(g: Array, size: Array = None) -> Array:
    return standard_exponential(g, size)


@implements("Generator.exponential", "RandomState.exponential")
def exponential(g: Array, scale: Array = 1.0, size: Array = None) -> Array:
    scale = nonnegative(scale, "scale")
    if _is_scaled_later(g, scale):
        return np.ascontiguousarray(scale * standard_exponential(g, _shape(size, scale)))
    return sample(g, "exponential", lambda g, a: a * next_exponential(g), size, scale)


@implements("Generator.standard_gamma")
def standard_gamma(
    g: Array, shape: Array, size: Array = None, dtype: Array = np.float64, out: Array = None
) -> Array:
    kind, shape = float_type(dtype), nonnegative(shape, "shape")
    return sample(
        g, "standard_gamma", lambda g, a: next_gamma(g, kind(a)), size, shape, dtype=kind, out=out
    )


@implements("RandomState.standard_gamma")
def legacy_standard_gamma(g: Array, shape: Array, size: Array = None) -> Array:
    return standard_gamma(g, shape, size)


@implements("Generator.gamma", "RandomState.gamma")
def gamma(g: Array, shape: Array, scale: Array = 1.0, size: Array = None) -> Array:
    parameters = nonnegative(shape, "shape"), nonnegative(scale, "scale")
    return sample(g, "gamma", lambda g, a, b: b * next_gamma(g, a), size, *parameters)


def next_beta(g: Array, a: Array, b: Array) -> Array:
    """By Jöhnk's method if neither parameter is above 1."""
    if not (a <= 1.0 and b <= 1.0):
        first = next_gamma(g, a)
        return first / (first + next_gamma(g, b))
    if not is_legacy(g) and a < 3e-103 and b < 3e-103:
        return np.float64((a + b) * next_double(g) < a)
    while True:
        u, v = next_double(g), next_double(g)
        x, y = u ** (1.0 / a), v ** (1.0 / b)
        if x + y <= 1.0 and (is_legacy(g) or u + v > 0.0):
            break
    if (x + y if is_legacy(g) else np.minimum(x, y)) > 0.0:
        return x / (x + y)
    gap = np.log(u) / a - np.log(v) / b  # of logarithms, since the powers have underflowed
    return np.exp(np.minimum(gap, 0.0) - np.log1p(np.exp(-abs(gap))))


@implements("Generator.beta", "RandomState.beta")
def beta(g: Array, a: Array, b: Array, size: Array = None) -> Array:
    return sample(g, "beta", next_beta, size, positive(a, "a"), positive(b, "b"))


def _chisquare(g: Array, df: Array) -> Array:
    return 2.0 * next_gamma(g, df / 2.0)


@implements("Generator.chisquare", "RandomState.chisquare")
def chisquare(g: Array, df: Array, size: Array = None) -> Array:
    return sample(g, "chisquare", _chisquare, size, positive(df, "df"))


def _f(g: Array, above: Array, below: Array) -> Array:
    return (_chisquare(g, above) * below) / (_chisquare(g, below) * above)


@implements("Generator.f", "RandomState.f")
def f(g: Array, dfnum: Array, dfden: Array, size: Array = None) -> Array:
    return sample(g, "f", _f, size, positive(dfnum, "dfnum"), positive(dfden, "dfden"))


def _student(g: Array, df: Array) -> Array:
    return np.sqrt(df / 2.0) * next_normal(g) / np.sqrt(next_gamma(g, df / 2.0))


@implements("Generator.standard_t", "RandomState.standard_t")
def standard_t(g: Array, df: Array, size: Array = None) -> Array:
    return sample(g, "standard_t", _student, size, positive(df, "df"))


@implements("Generator.standard_cauchy", "RandomState.standard_cauchy")
def standard_cauchy(g: Array, size: Array = None) -> Array:
    return sample(g, "standard_cauchy", lambda g: next_normal(g) / next_normal(g), size)


def _expm1(g: Array, x: Array) -> Array:
    return np.exp(x) - 1.0 if is_legacy(g) else np.expm1(x)


@implements("Generator.pareto", "RandomState.pareto")
def pareto(g: Array, a: Array, size: Array = None) -> Array:
    a = positive(a, "a")
    return sample(g, "pareto", lambda g, a: _expm1(g, next_exponential(g) / a), size, a)


def _power(g: Array, a: Array) -> Array:
    return abs(_expm1(g, -next_exponential(g))) ** (1.0 / a)


@implements("Generator.power", "RandomState.power")
def power(g: Array, a: Array, size: Array = None) -> Array:
    return sample(g, "power", _power, size, positive(a, "a"))


def _weibull(g: Array, a: Array) -> Array:
    return np.float64(0) if a == 0.0 else next_exponential(g) ** (1.0 / a)


@implements("Generator.weibull", "RandomState.weibull")
def weibull(g: Array, a: Array, size: Array = None) -> Array:
    return sample(g, "weibull", _weibull, size, nonnegative(a, "a"))


def _above_zero(g: Array) -> Array:
    while True:
        u = next_double(g)
        if u > 0.0:
            return u


def _laplace(g: Array, loc: Array, scale: Array) -> Array:
    u = _above_zero(g)
    return loc - scale * np.log(2.0 - u - u) if u >= 0.5 else loc + scale * np.log(u + u)


@implements("Generator.laplace", "RandomState.laplace")
def laplace(g: Array, loc: Array = 0.0, scale: Array = 1.0, size: Array = None) -> Array:
    return sample(g, "laplace", _laplace, size, real(loc), nonnegative(scale, "scale"))


def _gumbel(g: Array, loc: Array, scale: Array) -> Array:
    return loc - scale * np.log(-np.log(1.0 - _above_zero(g)))


@implements("Generator.gumbel", "RandomState.gumbel")
def gumbel(g: Array, loc: Array = 0.0, scale: Array = 1.0, size: Array = None) -> Array:
    return sample(g, "gumbel", _gumbel, size, real(loc), nonnegative(scale, "scale"))


def _logistic(g: Array, loc: Array, scale: Array) -> Array:
    u = _above_zero(g)
    return loc + scale * np.log(u / (1.0 - u))


@implements("Generator.logistic", "RandomState.logistic")
def logistic(g: Array, loc: Array = 0.0, scale: Array = 1.0, size: Array = None) -> Array:
    return sample(g, "logistic", _logistic, size, real(loc), nonnegative(scale, "scale"))


def _rayleigh(g: Array, scale: Array) -> Array:
    return scale * np.sqrt(2.0 * next_exponential(g))


@implements("Generator.rayleigh", "RandomState.rayleigh")
def rayleigh(g: Array, scale: Array = 1.0, size: Array = None) -> Array:
    return sample(g, "rayleigh", _rayleigh, size, nonnegative(scale, "scale"))


def _wald(g: Array, mean: Array, scale: Array) -> Array:
    z = next_normal(g)
    y = mean * z * z
    if is_legacy(g) or not numpy_from("2.3.4"):
        x = mean + mean / (2.0 * scale) * (y - np.sqrt(4.0 * scale * y + y * y))
    else:
        x = mean * (1.0 - 2.0 / (1.0 + np.sqrt(1.0 + 4.0 * scale / y)))
    return x if next_double(g) <= mean / (mean + x) else mean * mean / x


@implements("Generator.wald", "RandomState.wald")
def wald(g: Array, mean: Array, scale: Array, size: Array = None) -> Array:
    return sample(g, "wald", _wald, size, positive(mean, "mean"), positive(scale, "scale"))


def _triangular(g: Array, left: Array, mode: Array, right: Array) -> Array:
    u, base = next_double(g), right - left
    if u <= (mode - left) / base:
        return left + np.sqrt(u * ((mode - left) * base))
    return right - np.sqrt((1.0 - u) * ((right - mode) * base))


@implements("Generator.triangular", "RandomState.triangular")
def triangular(g: Array, left: Array, mode: Array, right: Array, size: Array = None) -> Array:
    left, mode, right = real(left), real(mode), real(right)
    forbid(left > mode, "left > mode")
    forbid(mode > right, "mode > right")
    forbid(left == right, "left == right")
    return sample(g, "triangular", _triangular, size, left, mode, right)


def _legacy_vonmises(g: Array, mu: Array, kappa: Array) -> Array:
    """Best and Fisher's method."""
    if np.isnan(kappa):
        return kappa
    if kappa < 1e-8:
        return np.pi * (2.0 * next_double(g) - 1.0)
    r = 1.0 + np.sqrt(1.0 + 4.0 * kappa * kappa)
    rho = (r - np.sqrt(2.0 * r)) / (2.0 * kappa)
    s = 1.0 / kappa + kappa if kappa < 1e-5 else (1.0 + rho * rho) / (2.0 * rho)
    while True:
        z = np.cos(np.pi * next_double(g))
        w = (1.0 + s * z) / (s + z)
        y, v = kappa * (s - w), next_double(g)
        if y * (2.0 - y) - v >= 0.0 or np.log(y / v) + 1.0 - y >= 0.0:
            break
    angle = mu + (-np.arccos(w) if next_double(g) < 0.5 else np.arccos(w))
    wrapped = np.fmod(abs(angle) + np.pi, 2.0 * np.pi) - np.pi
    return -wrapped if angle < 0.0 else wrapped


@implements("Generator.vonmises", "RandomState.vonmises")
def vonmises(g: Array, mu: Array, kappa: Array, size: Array = None) -> Array:
    sampler = _legacy_vonmises if is_legacy(g) else None
    return sample(g, "vonmises", sampler, size, real(mu), nonnegative(kappa, "kappa"))


def _noncentral_chisquare(g: Array, df: Array, nonc: Array) -> Array:
    if np.isnan(nonc) and not is_legacy(g):
        return nonc
    if nonc == 0.0:
        return _chisquare(g, df)
    if df > 1.0:
        return _chisquare(g, df - 1.0) + (next_normal(g) + np.sqrt(nonc)) ** 2
    drawn = _chisquare(g, df + 2 * next_poisson(g, nonc / 2.0))
    return nonc if np.isnan(nonc) else drawn


@implements("Generator.noncentral_chisquare", "RandomState.noncentral_chisquare")
def noncentral_chisquare(g: Array, df: Array, nonc: Array, size: Array = None) -> Array:
    parameters = positive(df, "df"), nonnegative(nonc, "nonc")
    return sample(g, "noncentral_chisquare", _noncentral_chisquare, size, *parameters)


def _noncentral_f(g: Array, above: Array, below: Array, nonc: Array) -> Array:
    return (_noncentral_chisquare(g, above, nonc) * below) / (_chisquare(g, below) * above)


@implements("Generator.noncentral_f", "RandomState.noncentral_f")
def noncentral_f(g: Array, dfnum: Array, dfden: Array, nonc: Array, size: Array = None) -> Array:
    parameters = positive(dfnum, "dfnum"), positive(dfden, "dfden"), nonnegative(nonc, "nonc")
    return sample(g, "noncentral_f", _noncentral_f, size, *parameters)
