"""`scipy.stats.binned_statistic`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, record, refuse, require

_STATISTICS = {"mean": np.mean, "std": np.std, "median": np.median, "min": np.min, "max": np.max}


def _edges(x: Array, bins: Array, limits: Array) -> Array:
    if np.ndim(bins) > 0:
        return np.array(bins, np.float64)
    low, high = (np.min(x), np.max(x)) if limits is None else np.ravel(limits).astype(np.float64)
    require(low <= high and bins > 0, "ValueError", "the range or the count of bins is invalid")
    margin = 0.5 if low == high else 0.0
    return np.linspace(low - margin, high + margin, bins + 1)


def _bin_numbers(x: Array, edges: Array) -> Array:
    """The last bin takes what rounds to its edge, at a millionth of the narrowest bin."""
    narrowest = np.min(np.diff(edges))
    require(narrowest > 0, "ValueError", "the edges must rise")
    places = int(-np.log10(narrowest)) + 6
    is_on_edge = (x >= edges[-1]) & (np.round(x, places) == np.round(edges[-1], places))
    return np.searchsorted(edges, x, "right") - is_on_edge


def _by_bin(function: Array, numbers: Array, values: Array, counts: Array) -> Array:
    grouped, stops = values[np.argsort(numbers, stable=True)], np.cumsum(counts)
    results = np.full(len(counts) - 2, np.nan)
    for k in range(len(results)):
        if counts[k + 1] > 0:
            results[k] = function(grouped[stops[k] : stops[k + 1]])
    return results


@implements("scipy.stats.binned_statistic")
def binned_statistic(
    x: Array, values: Array, statistic: str = "mean", bins: Array = 10, range: Array = None
) -> Array:
    if not isinstance(statistic, str) or statistic not in ("count", "sum", *_STATISTICS):
        refuse("this `statistic`", 'name one, such as "mean", or loop over the bins')
    x = np.asarray(x)
    values = x if statistic == "count" else np.asarray(values)
    if any(each.ndim != 1 or each.dtype.char in "efFD" for each in (x, values)):
        refuse("binning such data", "pass two vectors of float64")
    require(len(x) == len(values) > 0, "NotImplementedError", "x is empty, or does not fit values")
    x, values = x.astype(np.float64), values.astype(np.float64)
    has_nan = statistic in ("median", "min", "max") and np.any(np.isnan(values))
    require(np.all(np.isfinite(x)) and not has_nan, "NotImplementedError", "the data is not finite")
    edges = _edges(x, bins, range)
    numbers = _bin_numbers(x, edges)
    counts = np.bincount(numbers, minlength=len(edges) + 1)
    if statistic in ("count", "sum", "mean"):
        weights = np.ones(len(x)) if statistic == "count" else values
        sums = np.bincount(numbers, weights, len(edges) + 1)[1:-1]
        results = sums / counts[1:-1] if statistic == "mean" else sums
    else:
        results = _by_bin(_STATISTICS[statistic], numbers, values, counts)
    fields = {"statistic": results, "bin_edges": edges, "binnumber": numbers}
    return record("BinnedStatisticResult", True, **fields)
