"""Summaries of samples in `scipy.stats`."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    implements,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import as_lanes, flattened, from_lanes


def as_sample(a: Array, axis: Array) -> tuple[Array, int]:
    a, axis = flattened(a, axis)
    if a.dtype.kind == "c":
        refuse("statistics of complex numbers", "pass .real, .imag or np.abs(z)")
    return a if a.dtype.kind == "f" else a.astype(np.float64), axis


def _floats(*samples: Array) -> DType:
    """In which SciPy gives a result for these samples. A Python number has no say."""
    given = [x if np.isscalar(x) else np.asarray(x) for x in samples]
    dtype = np.result_type(*given, 1.0)
    if dtype.char not in "fd":
        refuse("this statistic of complex numbers", "convert with .astype(float)")
    return dtype


@implements("scipy.stats.zscore")
def zscore(a: Array, axis: Array = 0, ddof: int = 0, nan_policy: str = "propagate") -> Array:
    if nan_policy not in ("propagate", "omit"):
        refuse("this `nan_policy`", "test with np.isnan first")
    x, axis = as_sample(a, axis)
    average: Function = np.nanmean if nan_policy == "omit" else np.mean
    deviation: Function = np.nanstd if nan_policy == "omit" else np.std
    mean, spread = average(x, axis, keepdims=True), deviation(x, axis, ddof=ddof, keepdims=True)
    is_constant = spread <= np.abs(np.finfo(x.dtype).eps * mean)
    return np.where(is_constant, np.nan, (x - mean) / spread).reshape(np.shape(a))


@implements("scipy.stats.sem")
def sem(a: Array, axis: Array = 0, ddof: int = 1) -> Array:
    a, axis = as_sample(a, axis)
    return np.std(a, axis, ddof=ddof) / a.shape[axis] ** 0.5


def _standard_moment(a: Array, axis: Array, order: int) -> tuple[Array, Array]:
    a, axis = as_sample(a, axis)
    mean = np.mean(a, axis, keepdims=True)
    squares = (a - mean) ** 2
    variance = np.mean(squares, axis)
    moment = np.mean(squares * (squares if order == 4 else a - mean), axis)
    is_constant = variance <= (np.finfo(a.dtype).eps * np.squeeze(mean, axis)) ** 2
    ratio = np.where(is_constant, np.nan, moment / variance ** (order / 2))
    return ratio[()], a.dtype.type(a.shape[axis])


@implements("scipy.stats.skew")
def skew(a: Array, axis: Array = 0, bias: bool = True) -> Array:
    ratio, n = _standard_moment(a, axis, 3)
    return ratio if bias or n <= 2 else ratio * (np.sqrt((n - 1) * n) / (n - 2))


@implements("scipy.stats.kurtosis")
def kurtosis(a: Array, axis: Array = 0, fisher: bool = True, bias: bool = True) -> Array:
    ratio, n = _standard_moment(a, axis, 4)
    if not bias and n > 3:
        ratio = ((n * n - 1) * ratio - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3)) + 3
    return ratio - 3 if fisher else ratio


@implements("scipy.stats.entropy")
def entropy(pk: Array, qk: Array = None, base: Array = None, axis: Array = 0) -> Array:
    require(base is None or base > 0, "ValueError", "`base` must be positive")
    if qk is not None:
        pk, qk = np.broadcast_arrays(pk, qk)
        pk, qk = [each.astype(np.result_type(pk, qk, 1.0)) for each in (pk, qk)]
    p, along = as_sample(pk, axis)
    p = p / np.sum(p, along, keepdims=True)
    if qk is None:
        total = np.sum(special.entr(p), along)
    else:
        q, _ = as_sample(qk, axis)
        total = np.sum(special.rel_entr(p, q / np.sum(q, along, keepdims=True)), along)
    return total if base is None else total / float(np.log(base))


@implements("scipy.stats.rankdata")
def rankdata(a: Array, method: str = "average", *, axis: Array = None) -> Array:
    require(method in ("average", "min", "max", "dense", "ordinal"), "ValueError", "unknown method")
    a, axis = flattened(a, axis)
    lanes, outer = as_lanes(a, (axis,))
    order, ranks, length = np.argsort(lanes, stable=True), np.empty(lanes.shape), lanes.shape[1]
    for row in range(len(lanes)):
        start, groups = 0, 1
        for stop in range(1, length + 1):
            if stop == length or lanes[row, order[row, stop]] != lanes[row, order[row, start]]:
                for i in range(start, stop):
                    ranks[row, order[row, i]] = {
                        "average": 0.5 * (start + stop + 1),
                        "min": start + 1,
                        "max": stop,
                        "dense": groups,
                        "ordinal": i + 1,
                    }[method]
                start, groups = stop, groups + 1
        if np.any(np.isnan(lanes[row])):
            require(
                method == "average", "NotImplementedError", "this ranking is compiled without NaN"
            )
            ranks[row] = np.nan
    return from_lanes(ranks if method == "average" else ranks.astype(np.int64), outer, axis)


def _paired(x: Array, y: Array) -> tuple[Array, Array]:
    x, y = np.asarray(x), np.asarray(y)
    if x.ndim != 1 or y.ndim != 1:
        refuse("a correlation of other than two vectors", "loop over them, or use np.corrcoef")
    require(len(x) == len(y) >= 2, "ValueError", "the samples must have one length of at least 2")
    return x.astype(np.float64), y.astype(np.float64)


def _correlation(x: Array, y: Array) -> tuple[Array, Array]:
    """With its two-sided p-value."""
    u, v, freedom = x - np.mean(x), y - np.mean(y), len(x) - 2.0
    r = np.clip(np.dot(u, v) / (np.linalg.norm(u) * np.linalg.norm(v)), -1.0, 1.0)
    r = np.float64(np.nan) if np.all(x == x[0]) or np.all(y == y[0]) else r
    return r, special.betainc(freedom / 2, 0.5, (1 - r) * (1 + r))


@implements("scipy.stats.pearsonr")
def pearsonr(x: Array, y: Array) -> Array:
    r, p = _correlation(*_paired(x, y))
    if len(x) == 2:
        r, p = np.rint(r), 1.0 + 0.0 * r
    number = _floats(x, y).type
    return record("PearsonRResult", True, statistic=number(r), pvalue=number(p))


@implements("scipy.stats.spearmanr")
def spearmanr(a: Array, b: Array) -> Array:
    r, p = _correlation(*[rankdata(each) for each in _paired(a, b)])
    p = p if len(a) > 2 else np.float64(np.nan)
    return record("SignificanceResult", True, statistic=r, pvalue=p)


@implements("PearsonRResult.correlation", "SignificanceResult.correlation", attribute=True)
def correlation(result: Array) -> Array:
    return result.statistic


@implements("scipy.stats.linregress")
def linregress(x: Array, y: Array) -> Array:
    x, y = _paired(x, y)
    require(not np.all(x == x[0]), "ValueError", "all values of x are identical")
    (r, p), u = _correlation(x, y), x - np.mean(x)
    slope = np.dot(u, y - np.mean(y)) / np.dot(u, u)
    error = np.sqrt((1 - r * r) * np.var(y) / np.var(x) / (len(x) - 2))
    if len(x) == 2:
        p, error = np.float64(y[0] == y[1]), np.float64(0.0)
    fields = {"intercept": np.mean(y) - slope * np.mean(x), "rvalue": r, "pvalue": p}
    return record("LinregressResult", True, slope=slope, **fields, stderr=error)


@implements("scipy.stats.gmean")
def gmean(a: Array, axis: Array = 0) -> Array:
    a, axis = flattened(a, axis)  # narrow integers have narrow logarithms, in SciPy too
    logarithms, _ = as_sample(np.log(a), axis)
    return np.exp(np.mean(logarithms, axis))


@implements("scipy.stats.hmean")
def hmean(a: Array, axis: Array = 0) -> Array:
    a, axis = as_sample(a, axis)
    return 1 / np.mean(1 / np.where(a < 0, np.nan, a), axis)


@implements("scipy.stats.moment")
def moment(a: Array, order: int = 1, axis: Array = 0) -> Array:
    if np.ndim(order) > 0:
        refuse("several orders of a moment", "loop over them")
    a, axis = as_sample(a, axis)
    is_plain = order >= 2 and order == int(order)
    require(is_plain, "NotImplementedError", "moments are compiled for whole orders from 2")
    return np.mean((a - np.mean(a, axis, keepdims=True)) ** int(order), axis)


@implements("scipy.stats.variation")
def variation(a: Array, axis: Array = 0, *, ddof: int = 0) -> Array:
    a, axis = as_sample(a, axis)
    require(ddof < a.shape[axis], "NotImplementedError", "it is compiled for a ddof below n")
    return np.std(a, axis, ddof=ddof) / np.mean(a, axis)


@implements("scipy.stats.circmean")
def circmean(samples: Array, high: Array = 2 * np.pi, low: Array = 0, axis: Array = None) -> Array:
    x, axis = as_sample(samples, axis)
    angles = x * (2 * np.pi / (high - low))
    mean = np.arctan2(np.sum(np.sin(angles), axis), np.sum(np.cos(angles), axis))
    turned = (mean * ((high - low) / (2 * np.pi)) - low) % (high - low) + low
    return np.where(x.shape[axis] == 0, np.nan, turned)[()]


@implements("scipy.stats.mode")
def mode(a: Array, axis: Array = 0) -> Array:
    a, _ = flattened(a, axis)
    if a.ndim != 1:
        refuse("the modes of several samples", "loop over them")
    is_plain = len(a) > 0 and not np.any(np.isnan(a))
    require(is_plain, "NotImplementedError", "the mode is compiled for some data, without NaN")
    values, counts = np.unique(a, return_counts=True)
    return record("ModeResult", True, mode=values[np.argmax(counts)], count=np.max(counts))


@implements("scipy.stats.percentileofscore")
def percentileofscore(a: Array, score: Array, kind: str = "rank") -> Array:
    require(kind in ("rank", "weak", "strict", "mean"), "ValueError", "unknown kind")
    a, score = np.asarray(a), np.asarray(score)
    require(a.ndim == 1, "ValueError", "the sample must be a vector")
    low, high = np.sum(a < score[..., None], -1), np.sum(a <= score[..., None], -1)
    twice = {"weak": 2 * high, "strict": 2 * low, "mean": low + high}.get(
        kind, low + high + (low < high)
    )
    return np.where(
        np.any(np.isnan(a)) | np.isnan(score), np.nan, twice * (50.0 / np.float64(len(a)))
    )[()]


@implements("scipy.stats.iqr")
def iqr(x: Array, axis: Array = None, rng: Array = (25, 75)) -> Array:
    x, axis = as_sample(x, axis)
    ends = np.percentile(x, np.array([min(rng), max(rng)], np.float64), axis)
    return (ends[1] - ends[0]).astype(x.dtype)


@implements("scipy.stats.median_abs_deviation")
def median_abs_deviation(x: Array, axis: Array = 0, *, scale: Array = 1.0) -> Array:
    x, axis = as_sample(x, axis)
    if isinstance(scale, str):
        require(scale == "normal", "ValueError", "unknown scale")
        scale = 0.6744897501960817
    return np.median(np.abs(x - np.median(x, axis, keepdims=True)), axis) / scale


@implements("scipy.stats.trim_mean")
def trim_mean(a: Array, proportiontocut: Array, axis: Array = 0) -> Array:
    a, axis = as_sample(a, axis)
    n = a.shape[axis]
    cut = int(proportiontocut * n)
    require(0 <= cut <= n - cut, "ValueError", "the proportion is too big, or negative")
    means = np.mean(np.moveaxis(np.sort(a, axis), axis, 0)[cut : n - cut], 0)
    return np.where(np.any(np.isnan(a), axis), np.nan, means)[()]


def _moments(a: Array, axis: Array) -> tuple[Array, Array, int]:
    a, axis = as_sample(a, axis)
    a = np.asarray(a, np.float64)
    require(
        a.shape[axis] > 1, "NotImplementedError", "t-tests are compiled for samples of two or more"
    )
    return np.mean(a, axis), np.var(a, axis, ddof=1), a.shape[axis]


def _t_test(t: Array, freedom: Array, alternative: str, dtype: DType) -> Array:
    require(alternative in ("two-sided", "less", "greater"), "ValueError", "unknown alternative")
    edge = t if alternative == "less" else -t if alternative == "greater" else -np.abs(t)
    p = special.stdtr(np.float64(freedom), edge) * (2 if alternative == "two-sided" else 1)
    return record("TtestResult", True, statistic=t.astype(dtype), pvalue=p.astype(dtype))


@implements("scipy.stats.ttest_1samp")
def ttest_1samp(
    a: Array, popmean: Array, axis: Array = 0, *, alternative: str = "two-sided"
) -> Array:
    if np.ndim(popmean) > 0:
        refuse("an array as `popmean`", "subtract it from the sample, and pass 0")
    mean, variance, n = _moments(a, axis)
    return _t_test(
        (mean - popmean) / np.sqrt(variance / n), n - 1, alternative, _floats(a, popmean)
    )


@implements("scipy.stats.ttest_rel")
def ttest_rel(a: Array, b: Array, axis: Array = 0, *, alternative: str = "two-sided") -> Array:
    first, second = [as_sample(each, axis)[0].astype(_floats(a, b)) for each in (a, b)]
    return ttest_1samp(first - second, 0, axis, alternative=alternative)


@implements("scipy.stats.ttest_ind")
def ttest_ind(
    a: Array, b: Array, *, axis: Array = 0, equal_var: bool = True, alternative: str = "two-sided"
) -> Array:
    if np.ndim(a) != np.ndim(b):
        refuse("a t-test of samples of two ranks", "give them one rank")
    (first, u, m), (second, v, n) = _moments(a, axis), _moments(b, axis)
    if equal_var:
        freedom: Array = m + n - 2.0
        variance = ((m - 1) * u + (n - 1) * v) / freedom * (1 / m + 1 / n)
    else:
        variance = u / m + v / n
        freedom = variance**2 / ((u / m) ** 2 / (m - 1) + (v / n) ** 2 / (n - 1))
        freedom = np.where(np.isnan(freedom), 1.0, freedom)
    return _t_test((first - second) / np.sqrt(variance), freedom, alternative, _floats(a, b))
