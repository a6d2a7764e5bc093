"""Counting values into bins."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    hoped,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import (
    is_sequence,
)
from ndport.translator.frontend.library.ordering.searching import bisect


@implements("numpy.bincount")
def bincount(x: Array, /, weights: Array = None, minlength: int = 0) -> Array:
    x = np.asarray(x)
    require(x.ndim == 1, "ValueError", "bincount takes an array of one axis", "use x.ravel()")
    require(x.dtype.kind in "biu", "TypeError", "bincount takes integers", "use x.astype(np.int64)")
    require(minlength >= 0, "ValueError", "minlength is negative")
    x = np.asarray(x, np.int64)
    require(np.min(x, initial=0) >= 0, "ValueError", "bincount takes no negative value")
    length = max(int(np.max(x, initial=-1)) + 1, int(minlength))
    if weights is None:
        counts = np.zeros(length, np.int64)
        for i in range(len(x)):
            counts[x[i]] += 1
        return counts
    weights = np.asarray(weights)
    require(weights.dtype.kind != "c", "TypeError", "the weights of bincount must be real")
    require(weights.shape == x.shape, "ValueError", "the weights and the values differ in length")
    if not hoped(len(x) > 0) and len(x) == 0:
        return np.zeros(length, np.int64)  # as NumPy does, whatever the weights
    sums = np.zeros(length)
    for i in range(len(x)):
        sums[x[i]] += weights[i]
    return sums


@implements("numpy.histogram_bin_edges")
def histogram_bin_edges(a: Array, bins: Array = 10, range: Array = None) -> Array:
    if isinstance(bins, str):
        refuse("choosing the bins by a named estimator", "pass their number")
    if is_sequence(bins):
        edges = np.asarray(bins)
        require(not np.any(edges[:-1] > edges[1:]), "ValueError", "bins must rise monotonically")
        return edges
    a = np.asarray(a)
    require(bins >= 1, "ValueError", "the number of bins must be positive")
    if range is not None:
        low, high = range
    elif a.size == 0:
        low, high = a.dtype.type(0), a.dtype.type(1)
    else:
        low, high = np.min(a), np.max(a)
    require(
        np.isfinite(low) and np.isfinite(high) and low <= high,
        "ValueError",
        "the range of the histogram is not finite and rising",
    )
    dtype = np.result_type(low, high, a.dtype)
    margin = 0.5 * bool(low == high)
    edges = np.linspace(low - margin, high + margin, bins + 1)
    return edges.astype(dtype) if dtype.kind == "f" else edges


def _bin_of(value: Array, edges: Array, is_uniform: bool) -> int:
    """The bin of a value that lies within the edges; the last bin holds its right edge too."""
    last = len(edges) - 2
    if not is_uniform:
        return min(bisect(edges, value, True) - 1, last)
    guess = min(int((value - edges[0]) / (edges[last + 1] - edges[0]) * (last + 1)), last)
    guess = max(guess, 0)
    guess -= int(guess > 0 and value < edges[guess])
    return guess + int(guess < last and value >= edges[guess + 1])


def _binned(
    samples: tuple[Array, ...],
    edges: tuple[Array, ...],
    uniform: tuple[bool, ...],
    weights: Array,
    density: bool,
) -> Array:
    weights = None if weights is None else np.ravel(weights)
    for each in (*samples[1:], *([] if weights is None else [weights])):
        require(
            len(each) == len(samples[0]), "ValueError", "the samples or weights differ in length"
        )
    counts = np.zeros(
        [len(each) - 1 for each in edges], np.int64 if weights is None else weights.dtype
    )
    axes = tuple(range(len(edges)))
    common = [np.result_type(samples[axis].dtype, edges[axis].dtype) for axis in axes]
    limits = [np.asarray(edges[axis], common[axis]) for axis in axes]
    for i in range(len(samples[0])):
        point = [common[axis].type(samples[axis][i]) for axis in axes]
        if all(limits[axis][0] <= point[axis] <= limits[axis][-1] for axis in axes):
            at = tuple(_bin_of(point[axis], limits[axis], uniform[axis]) for axis in axes)
            counts[at] += 1 if weights is None else weights[i]
    if not density:
        return counts
    result = counts / np.sum(counts)
    for axis in axes:
        widths = np.diff(edges[axis]).astype(np.float64)
        result = result / widths.reshape((-1,) + (1,) * (len(axes) - 1 - axis))
    return result


@implements("numpy.histogram")
def histogram(
    a: Array, bins: Array = 10, range: Array = None, density: Array = None, weights: Array = None
) -> tuple[Array, Array]:
    edges = histogram_bin_edges(a, bins, range)
    return _binned((np.ravel(a),), (edges,), (not is_sequence(bins),), weights, density), edges


@implements("numpy.histogram2d")
def histogram2d(
    x: Array,
    y: Array,
    bins: Array = 10,
    range: Array = None,
    density: Array = None,
    weights: Array = None,
) -> tuple[Array, Array, Array]:
    is_pair = isinstance(bins, (tuple, list)) and len(bins) == 2
    if not is_pair and is_sequence(bins):
        require(len(bins) != 2, "ValueError", "two bins in an array are ambiguous", "use a list")
    x_bins, y_bins = bins if is_pair else (bins, bins)
    x_range, y_range = (None, None) if range is None else range
    common = np.result_type(np.asarray(x).dtype, np.asarray(y).dtype)
    x, y = np.asarray(x, common), np.asarray(y, common)
    # Unlike np.histogram's, edges in a given range do not take the dtype of the samples.
    edges = (
        histogram_bin_edges(x if x_range is None else x_range, x_bins, x_range),
        histogram_bin_edges(y if y_range is None else y_range, y_bins, y_range),
    )
    uniform = not is_sequence(x_bins), not is_sequence(y_bins)
    weights = None if weights is None else np.asarray(weights, np.float64)
    counts = _binned((x, y), edges, uniform, weights, density)
    return counts.astype(np.float64), edges[0], edges[1]
