"""Tests and distances of `scipy.stats` that compare samples or counts, and `gaussian_kde`."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, implements, record, refuse, require


def finite_vector(a: Array) -> Array:
    a = np.asarray(a)
    if a.ndim != 1 or a.dtype.char in "fFD":
        refuse("such a sample", "pass a vector of float64 or of integers")
    is_plain = len(a) > 0 and np.all(np.isfinite(a))
    require(is_plain, "NotImplementedError", "it is compiled for finite samples that are not empty")
    return a.astype(np.float64)


@implements("scipy.stats.f_oneway")
def f_oneway(*samples: Array) -> Array:
    groups = [finite_vector(each) for each in samples]
    require(len(groups) >= 2, "TypeError", "at least two samples are needed")
    varies = any(np.any(x != x[0]) for x in groups)
    require(varies, "NotImplementedError", "f_oneway is compiled for samples that are not constant")
    count = sum([len(x) for x in groups])
    mean, between, within = (
        sum([np.sum(x) for x in groups]) / count,
        len(groups) - 1,
        count - len(groups),
    )
    explained = sum([len(x) * (np.mean(x) - mean) ** 2 for x in groups]) / between
    f = explained / (sum([len(x) * np.var(x) for x in groups]) / within)
    return record("F_onewayResult", True, statistic=f, pvalue=special.fdtrc(between, within, f))


@implements("scipy.stats.chisquare")
def chisquare(f_obs: Array, f_exp: Array = None, ddof: int = 0) -> Array:
    seen = finite_vector(f_obs)
    expected = (
        np.full(len(seen), np.mean(seen)) if f_exp is None else finite_vector(f_exp) + 0 * seen
    )
    totals = np.sum(seen), np.sum(expected)
    differ = abs(totals[0] - totals[1]) / np.minimum(*totals) > 2.0**-26
    require(not differ, "ValueError", "the observed and the expected counts differ in their sums")
    total = np.sum((seen - expected) ** 2 / expected)
    p = special.chdtrc(len(seen) - 1 - ddof, total)
    return record("Power_divergenceResult", True, statistic=total, pvalue=p)


@implements("scipy.stats.chi2_contingency")
def chi2_contingency(observed: Array, correction: bool = True) -> Array:
    seen = np.asarray(observed, np.float64)
    if seen.ndim != 2:
        refuse("a contingency table of other than two axes", "sum over the others")
    require(seen.size > 0 and not np.any(seen < 0), "ValueError", "the counts are invalid")
    expected = np.sum(seen, 1)[:, None] * np.sum(seen, 0) / np.sum(seen)
    require(not np.any(expected == 0), "ValueError", "an expected count is zero")
    freedom = (seen.shape[0] - 1) * (seen.shape[1] - 1)
    require(freedom > 0, "NotImplementedError", "it is compiled for two rows and columns or more")
    gaps = np.maximum(np.abs(seen - expected) - 0.5 * (freedom == 1 and correction), 0.0)
    total = np.sum(gaps * gaps / expected)
    fields = {"pvalue": special.chdtrc(freedom, total), "dof": freedom, "expected_freq": expected}
    return record("Chi2ContingencyResult", True, statistic=total, **fields)


@implements("scipy.stats.wasserstein_distance")
def wasserstein_distance(u_values: Array, v_values: Array) -> Array:
    u, v = np.sort(finite_vector(u_values)), np.sort(finite_vector(v_values))
    every = np.sort(np.concatenate((u, v)))
    below = [np.searchsorted(x, every[:-1], "right") / len(x) for x in (u, v)]
    return np.sum(np.abs(below[0] - below[1]) * np.diff(every))


class Density:
    """Its points are columns."""

    def __init__(self, dataset: Array, factor: Array) -> None:
        self.dataset, (self.d, self.n), self.factor = dataset, dataset.shape, factor
        centred = dataset - np.mean(dataset, 1, keepdims=True)
        self.covariance = centred @ centred.T * (factor**2 / (self.n - 1))
        self._root = np.linalg.cholesky(self.covariance)

    def evaluate(self, points: Array) -> Array:
        x = np.atleast_2d(points).astype(np.float64)
        x = x.T.copy() if len(x) != self.d and x.shape == (1, self.d) else x
        require(len(x) == self.d, "ValueError", "the points do not fit the data")
        whitening = np.linalg.inv(self._root)
        data, x, sums = whitening @ self.dataset, whitening @ x, np.empty(x.shape[1])
        for k in range(len(sums)):
            sums[k] = np.sum(np.exp(-0.5 * np.sum((data - x[:, k, None]) ** 2, 0)))
        return sums / (self.n * np.prod(np.sqrt(2 * np.pi) * np.diagonal(self._root)))

    __call__ = pdf = evaluate


@implements("scipy.stats.gaussian_kde")
def gaussian_kde(dataset: Array, bw_method: Array = None) -> Density:
    data = np.atleast_2d(np.asarray_chkfinite(dataset)).astype(np.float64)
    d, n = data.shape
    require(n > 1 and d <= n, "ValueError", "there are too few points")
    if bw_method is None or isinstance(bw_method, str):
        require(bw_method in (None, "scott", "silverman"), "ValueError", "unknown bw_method")
        count = n * (d + 2.0) / 4.0 if bw_method == "silverman" else 1.0 * n
        return Density(data, np.power(count, -1.0 / (d + 4)))
    return Density(data, bw_method)
