"""Distributions of counts, each with its sampler."""

import numpy as np
import scipy.special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    call_shared,
    has_host,
    implements,
    numpy_from,
    procedure,
)
from ndport.translator.frontend.library.random.engines import host_draw, is_legacy, next_double
from ndport.translator.frontend.library.random.sampling import (
    forbid,
    positive,
    probability,
    real,
    sample,
    whole,
)
from ndport.translator.frontend.library.random.standard import next_exponential, next_gamma

_LARGEST_MEAN = 9.223372006484771e18  # ten deviations below the largest int64


@procedure
def poisson_count(g: Array, mean: Array) -> Array:
    """By a product of uniform draws, or from 10 on by Hörmann's transformed rejection."""
    if mean == 0.0:
        return np.int64(0)
    if not mean >= 10.0:
        count, product, least = np.int64(0), next_double(g), np.exp(-mean)
        while product > least:
            count, product = count + 1, product * next_double(g)
        return count
    b = 0.931 + 2.53 * np.sqrt(mean)
    a, scale, squeeze = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)
    while True:
        u, v = next_double(g) - 0.5, next_double(g)
        edge = 0.5 - abs(u)
        k = np.floor((2.0 * a / edge + b) * u + mean + 0.43)
        if edge >= 0.07 and v <= squeeze:
            break
        if k >= 0.0 and not (edge < 0.013 and v > edge):
            height = np.log(v) + np.log(scale) - np.log(a / (edge * edge) + b)
            if height <= -mean + k * np.log(mean) - scipy.special.gammaln(k + 1.0):
                break
    return _as_count(k)


def _as_count(x: Array) -> Array:
    return x.astype(np.int64)


def next_poisson(g: Array, mean: Array) -> Array:
    if has_host():
        return host_draw(g, "poisson", np.int64, mean)
    return call_shared(poisson_count, g, mean)


@implements("Generator.poisson", "RandomState.poisson")
def poisson(g: Array, lam: Array = 1.0, size: Array = None) -> Array:
    lam = real(lam)
    forbid(~((lam >= 0) & (lam <= _LARGEST_MEAN)), "lam < 0, lam is NaN or lam value too large")
    return sample(g, "poisson", next_poisson, size, lam, dtype=np.int64)


def _binomial_by_inversion(g: Array, n: Array, p: Array) -> Array:
    q = 1.0 - p
    first = np.exp(n * (np.log(q) if is_legacy(g) else np.log1p(-p)))
    bound = np.floor(np.minimum(n, n * p + 10.0 * np.sqrt(n * p * q + 1.0)))
    count, mass, u = np.float64(0), first, next_double(g)
    while u > mass:
        count += 1.0
        if count > bound:
            count, mass, u = np.float64(0), first, next_double(g)
        else:
            u, mass = u - mass, ((n - count + 1.0) * p * mass) / (count * q)
    return count


def _stirling_error(x: Array) -> Array:
    """With NumPy's 13680, where the series has 13860."""
    square = x * x
    series = 462.0 - (132.0 - (99.0 - 140.0 / square) / square) / square
    return (13680.0 - series / square) / x / 166320.0


def _is_under_binomial(v: Array, y: Array, mode: Array, n: Array, p: Array) -> Array:
    """Whether `v` is at most the mass at `y` over that at the mode."""
    q, distance = 1.0 - p, abs(y - mode)
    variance = n * p * q
    if not 20.0 < distance < variance / 2.0 - 1.0:
        odds, ratio, i = p / q, np.float64(1), np.minimum(y, mode) + 1.0
        while i <= np.maximum(y, mode):
            step = odds * (n + 1.0) / i - odds
            ratio, i = ratio * step if mode < y else ratio / step, i + 1.0
        return not v > ratio
    slack = (distance * (distance / 3.0 + 0.625) + 1.0 / 6.0) / variance + 0.5
    slack, middle = distance / variance * slack, -distance * distance / (2.0 * variance)
    height = np.log(v)
    if height < middle - slack or height > middle + slack:
        return bool(height < middle)
    x, f, z, w = y + 1.0, mode + 1.0, n + 1.0 - mode, n - y + 1.0
    bound = (mode + 0.5) * np.log(f / x) + (n - mode + 0.5) * np.log(z / w)
    bound += (y - mode) * np.log(w * p / (x * q))
    errors = _stirling_error(f) + _stirling_error(z) + _stirling_error(x) + _stirling_error(w)
    return not height > bound + errors


def _binomial_by_rejection(g: Array, n: Array, p: Array) -> Array:
    """Kachitvichyanukul and Schmeiser's BTPE: a triangle, two parallelograms and two tails."""
    q, peak = 1.0 - p, n * p + p
    mode = np.floor(peak)
    triangle = np.floor(2.195 * np.sqrt(n * p * q) - 4.6 * q) + 0.5
    left, right, c = mode + 0.5 - triangle, mode + 0.5 + triangle, 0.134 + 20.5 / (15.3 + mode)
    a, b = (peak - left) / (peak - left * p), (right - peak) / (right * q)
    left_rate, right_rate = a * (1.0 + a / 2.0), b * (1.0 + b / 2.0)
    body = triangle * (1.0 + 2.0 * c)
    with_left = body + c / left_rate
    while True:
        u, v = next_double(g) * (with_left + c / right_rate), next_double(g)
        if u <= triangle:
            return np.floor(mode + 0.5 - triangle * v + u)
        if u <= body:
            x = left + (u - triangle) / c
            y, v = np.floor(x), v * c + 1.0 - abs(mode - x + 0.5) / triangle
            is_inside = v <= 1.0
        elif u <= with_left:
            y, v = np.floor(left + np.log(v) / left_rate), v * (u - body) * left_rate
            is_inside = y >= 0.0
        else:
            y, v = np.floor(right - np.log(v) / right_rate), v * (u - with_left) * right_rate
            is_inside = y <= n
        if is_inside and _is_under_binomial(v, y, mode, n, p):
            return y


@procedure
def binomial_count(g: Array, n: Array, p: Array) -> Array:
    if not is_legacy(g) and (n == 0 or p == 0.0):
        return np.int64(0)
    trials, rarer = np.float64(n), p if p <= 0.5 else 1.0 - p
    if rarer * trials <= 30.0:
        count = _as_count(_binomial_by_inversion(g, trials, rarer))
    else:
        count = _as_count(_binomial_by_rejection(g, trials, rarer))
    return count if p <= 0.5 else n - count


def _binomial(g: Array, n: Array, p: Array) -> Array:
    return call_shared(binomial_count, g, n, p)


@implements("Generator.binomial", "RandomState.binomial")
def binomial(g: Array, n: Array, p: Array, size: Array = None) -> Array:
    p, n = probability(p, "p"), whole(n)
    forbid(n < 0, "n < 0")
    return any_binomial(g, n, p, size)


def any_binomial(g: Array, n: Array, p: Array, size: Array = None) -> Array:
    """Without the tests, since rounding may leave `p` of a multinomial just above 1."""
    # NumPy 2.5 changes the test of BTPE for a Generator.
    sampler = _binomial if is_legacy(g) or not numpy_from("2.5.0") else None
    return sample(g, "binomial", sampler, size, n, p, dtype=np.int64)


def _negative_binomial(g: Array, n: Array, p: Array) -> Array:
    return next_poisson(g, (1.0 - p) / p * next_gamma(g, n))


@implements("Generator.negative_binomial", "RandomState.negative_binomial")
def negative_binomial(g: Array, n: Array, p: Array, size: Array = None) -> Array:
    n, p = positive(n, "n"), probability(p, "p")
    if not is_legacy(g):
        largest = (1.0 - p) / p * (n + 10.0 * np.sqrt(n))
        forbid(np.isnan(n) | (p == 0) | (largest > _LARGEST_MEAN), "n too large or p too small")
    return sample(g, "negative_binomial", _negative_binomial, size, n, p, dtype=np.int64)


def _geometric(g: Array, p: Array) -> Array:
    if p >= 1.0 / 3.0:
        count, mass, total, u = np.int64(1), p, p, next_double(g)
        while u > total:
            mass *= 1.0 - p
            count, total = count + 1, total + mass
        return count
    if is_legacy(g):
        return _as_count(np.ceil(np.log1p(-next_double(g)) / np.log(1.0 - p)))
    trials = np.ceil(-next_exponential(g) / np.log1p(-p))
    return np.int64(2**63 - 1) if trials >= 2.0**63 else _as_count(trials)


@implements("Generator.geometric", "RandomState.geometric")
def geometric(g: Array, p: Array, size: Array = None) -> Array:
    p = positive(probability(p, "p"), "p")
    return sample(g, "geometric", _geometric, size, p, dtype=np.int64)


@implements("Generator.zipf")
def zipf(g: Array, a: Array, size: Array = None) -> Array:
    a = real(a)
    forbid(~(a > 1), "a <= 1 or a is NaN")
    return sample(g, "zipf", None, size, a, dtype=np.int64)


@implements("Generator.logseries")
def logseries(g: Array, p: Array, size: Array = None) -> Array:
    p = probability(p, "p")
    forbid(p == 1, "p >= 1")
    return sample(g, "logseries", None, size, p, dtype=np.int64)


@implements("Generator.hypergeometric")
def hypergeometric(
    g: Array, ngood: Array, nbad: Array, nsample: Array, size: Array = None
) -> Array:
    good, bad, taken = whole(ngood), whole(nbad), whole(nsample)
    forbid((good >= 10**9) | (bad >= 10**9), "both ngood and nbad must be less than 1000000000")
    forbid(good + bad < taken, "ngood + nbad < nsample")
    forbid((good < 0) | (bad < 0) | (taken < 0), "ngood, nbad or nsample < 0")
    return sample(g, "hypergeometric", None, size, good, bad, taken, dtype=np.int64)
