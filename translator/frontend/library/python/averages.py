"""The module `statistics`. Its exact fractions become exact sums, with a correction."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.special.errors import ndtri


def _listed(data: Iterable[Any], least: int) -> list[Any]:
    items = list(data)
    require(len(items) >= least, "ValueError", "there are too few data points")
    return items


def _zero(items: list[Any]) -> Any:
    """Of the type that Python gives the result."""
    zero = items[0] * 0
    for item in items:
        zero = zero + item * 0
    if not isinstance(zero, (int, float)):
        refuse("this statistic of NumPy's integers or narrow floats", "pass `.tolist()`")
    return zero


def _like(value: float, zero: Any) -> Any:
    return np.float64(value) if isinstance(zero, np.float64) else value


def _quotient(above: int, below: int) -> Any:
    return above // below if above % below == 0 else above / below


def _centre(x: Array) -> float:
    rough = math.fsum(x) / len(x)
    return rough + math.fsum(np.concatenate((x, np.full(len(x), -rough)))) / len(x)


@implements("statistics.mean")
def mean(data: Iterable[Any]) -> Any:
    items = _listed(data, 1)
    zero = _zero(items)
    if isinstance(zero, int):
        return _quotient(sum(items), len(items))
    x = np.array([float(item) for item in items])
    return _like(_centre(x) if zero == 0 else float(np.sum(x)), zero)


@implements("statistics.fmean")
def fmean(data: Iterable[Any], weights: Any = None) -> float:
    items = _listed(data, 1)
    if weights is None:
        return math.fsum(items) / len(items)
    shares = list(weights)
    total = math.fsum(shares)
    require(len(shares) == len(items), "ValueError", "give one weight for each data point")
    require(total != 0, "ValueError", "the weights sum to zero")
    return math.fsum([items[k] * shares[k] for k in range(len(items))]) / total


@implements("statistics.geometric_mean")
def geometric_mean(data: Iterable[Any]) -> float:
    return math.exp(fmean([math.log(item) for item in data]))


@implements("statistics.median")
def median(data: Iterable[Any]) -> Any:
    items = sorted(_listed(data, 1))
    half = len(items) // 2
    return items[half] if len(items) % 2 else (items[half - 1] + items[half]) / 2


@implements("statistics.median_low")
def median_low(data: Iterable[Any]) -> Any:
    items = sorted(_listed(data, 1))
    return items[(len(items) - 1) // 2]


@implements("statistics.median_high")
def median_high(data: Iterable[Any]) -> Any:
    items = sorted(_listed(data, 1))
    return items[len(items) // 2]


@implements("statistics.mode")
def mode(data: Iterable[Any]) -> Any:
    items = _listed(data, 1)
    counts = {items[0]: 0}
    for item in items:
        counts[item] = counts.get(item, 0) + 1
    return max(counts, key=lambda item: counts[item])


@implements("statistics.quantiles")
def quantiles(data: Iterable[Any], *, n: int = 4, method: str = "exclusive") -> list[Any]:
    require(n >= 1, "ValueError", "n is below 1")
    require(method in ("exclusive", "inclusive"), "ValueError", "the method is unknown")
    items, cuts = sorted(_listed(data, 2)), []
    for k in range(1, n):
        place = k * (len(items) + 1) - n if method == "exclusive" else k * (len(items) - 1)
        low = min(max(place // n, 0), len(items) - 2)
        share = place - low * n
        cuts.append((items[low] * (n - share) + items[low + 1] * share) / n)
    return cuts


def _spread(items: list[Any], lost: int) -> float:
    x = np.array([float(item) for item in items])
    text = "this statistic is compiled for finite data"
    require(np.all(np.isfinite(x)), "NotImplementedError", text)
    gaps = x - _centre(x)
    widest = np.max(np.abs(gaps))
    text = "this statistic is compiled for deviations from 1e-150 to 1e150"
    require(widest == 0 or 1e-150 < widest < 1e150, "NotImplementedError", text)
    return (math.fsum(gaps * gaps) - math.fsum(gaps) ** 2 / len(x)) / (len(x) - lost)


def _variance(data: Iterable[Any], lost: int) -> Any:
    items = _listed(data, lost + 1)
    zero, n = _zero(items), len(items)
    if isinstance(zero, int):
        gaps = [item - items[0] for item in items]
        return _quotient(n * sum([gap * gap for gap in gaps]) - sum(gaps) ** 2, n * (n - lost))
    return _like(_spread(items, lost), zero)


@implements("statistics.variance")
def variance(data: Iterable[Any]) -> Any:
    return _variance(data, 1)


@implements("statistics.pvariance")
def pvariance(data: Iterable[Any]) -> Any:
    return _variance(data, 0)


def _deviation(data: Iterable[Any], lost: int) -> float:
    items = _listed(data, lost + 1)
    if isinstance(_zero(items), int):  # which may be too long for a float
        return math.sqrt(_spread([item - items[0] for item in items], lost))
    return math.sqrt(_spread(items, lost))


@implements("statistics.stdev")
def stdev(data: Iterable[Any]) -> float:
    return _deviation(data, 1)


@implements("statistics.pstdev")
def pstdev(data: Iterable[Any]) -> float:
    return _deviation(data, 0)


def _deviations(x: Any, y: Any) -> tuple[Array, Array]:
    require(len(x) == len(y) >= 2, "ValueError", "give two inputs of one length, of at least 2")
    return np.asarray(x) - fmean(x), np.asarray(y) - fmean(y)


@implements("statistics.covariance")
def covariance(x: Any, y: Any, /) -> float:
    u, v = _deviations(x, y)
    return math.fsum(u * v) / (len(u) - 1)


@implements("statistics.correlation")
def correlation(x: Any, y: Any, /) -> float:
    u, v = _deviations(x, y)
    scale = math.sqrt(math.fsum(u * u) * math.fsum(v * v))
    require(scale != 0, "ValueError", "an input is constant")
    return math.fsum(u * v) / scale


@implements("statistics.linear_regression")
def linear_regression(x: Any, y: Any, /) -> Any:
    u, v = _deviations(x, y)
    scale = math.fsum(u * u)
    require(scale != 0, "ValueError", "x is constant")
    slope = math.fsum(u * v) / scale
    return record("LinearRegression", True, slope=slope, intercept=fmean(y) - slope * fmean(x))


class Normal:
    """What `NormalDist` returns."""

    def __init__(self, mu: float, sigma: float) -> None:
        self.mean, self.median, self.mode = mu, mu, mu
        self.stdev, self.variance = sigma, sigma * sigma

    def zscore(self, x: Any) -> Any:
        require(self.stdev != 0, "ValueError", "sigma is zero")
        return (x - self.mean) / self.stdev

    def pdf(self, x: Any) -> float:
        require(self.variance != 0, "ValueError", "sigma is zero")
        gap = x - self.mean
        return math.exp(-gap * gap / (2 * self.variance)) / math.sqrt(math.tau * self.variance)

    def cdf(self, x: Any) -> float:
        require(self.stdev != 0, "ValueError", "sigma is zero")
        return (1 + math.erf((x - self.mean) / (self.stdev * math.sqrt(2)))) / 2

    def inv_cdf(self, p: Any) -> float:
        require(not (p <= 0 or p >= 1), "ValueError", "p is not between 0 and 1")
        require(self.stdev != 0, "ValueError", "sigma is zero")
        return self.mean + self.stdev * float(ndtri(np.float64(p)))


@implements("statistics.NormalDist")
def normal(mu: Any = 0.0, sigma: Any = 1.0) -> Normal:
    require(not sigma < 0, "ValueError", "sigma is negative")
    return Normal(float(mu), float(sigma))


@implements("statistics.NormalDist.from_samples")
def fitted_normal(data: Iterable[Any]) -> Normal:
    items = _listed(data, 2)
    return normal(mean(items), stdev(items))
