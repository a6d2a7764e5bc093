"""Medians, quantiles and percentiles."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    hoped,
    implements,
    numpy_from,
    procedure,
    refuse,
    require,
    static_axes,
)
from ndport.translator.frontend.library.lanes import are_last, as_rows, deliver
from ndport.translator.frontend.library.ordering.selection import ranked_values

_OUT_OF_RANGE = "quantiles must be from 0 to 1"
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
# Hyndman and Fan's plotting positions (k - a) / (n + 1 - a - b), as (a, b).
_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}


def _with_axes(result: Array, a: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    if not keepdims:
        return result[()] if result.ndim == 0 else result
    lead = result.ndim - (a.ndim - len(axes))
    return np.expand_dims(result, tuple(lead + axis for axis in axes))


def _float_type(a: Array) -> Array:
    return a.dtype if a.dtype.kind == "f" else np.dtype(np.float64)


def _rows(a: Array, axes: tuple[int, ...]) -> tuple[Array, tuple[int, ...], bool]:
    return *as_rows(a, axes), not are_last(axes, a.ndim)


def _usable_counts(rows: Array, skip_nan: bool) -> Array:
    """A column of how many numbers each row has, with 0 for a row that a NaN spoils."""
    if rows.dtype.kind != "f":
        return np.full((len(rows), 1), rows.shape[1])
    counts = count_numbers(rows)
    return counts if skip_nan else np.where(counts == rows.shape[1], counts, 0)


@procedure
def count_numbers(rows: Array) -> Array:
    """A loop of its own, since fusing it with the copy of columns would stop that being tiled."""
    return np.sum(rows == rows, axis=1, keepdims=True)


def _median(a: Array, axis: Array, keepdims: bool, skip_nan: bool) -> Array:
    a = np.asarray(a)
    if a.dtype.kind == "c":
        refuse("the median of complex numbers", "take the median of np.abs(z) or of z.real")
    axes = static_axes(axis, a.ndim)
    rows, outer, is_copy = _rows(a, axes)
    counts = _usable_counts(rows, skip_nan)
    low, high = ranked_values(rows, np.maximum(counts - 1, 0) >> 1, is_copy)
    low, high = low.astype(_float_type(a)), high.astype(_float_type(a))
    result = np.where(counts == 0, np.nan, np.where(counts & 1 == 1, low, (low + high) / 2))
    return _with_axes(result.reshape(outer), a, axes, keepdims)


@implements("numpy.median")
def median(
    a: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    return deliver(_median(a, axis, keepdims, False), out)


@implements("numpy.nanmedian")
def nanmedian(
    a: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    return deliver(_median(a, axis, keepdims, True), out)


def _quantile(
    a: Array, q: Array, axis: Array, method: str, keepdims: bool, skip_nan: bool
) -> Array:
    if method not in ("linear", "midpoint", "inverted_cdf", *_ROUNDINGS, *_POSITIONS):
        refuse("this `method` of quantile", "use 'linear', 'inverted_cdf' or 'nearest'")
    a = np.asarray(a)
    is_tested = np.isscalar(q) and numpy_from("2.4.0")
    if is_tested:  # as a number, or the test for an empty array would move ahead of it
        require((q >= 0) & (q <= 1), "ValueError", _OUT_OF_RANGE)
    # A Python number takes the data's precision, though since NumPy 2.4 not for finding its rank.
    given, q = np.asarray(q), np.asarray(q, _float_type(a) if type(q) in (int, float) else None)
    levels = given if numpy_from("2.4.0") else q
    levels = levels if levels.dtype.kind == "f" else levels.astype(np.float64)
    if not is_tested:
        require(np.all((levels >= 0) & (levels <= 1)), "ValueError", _OUT_OF_RANGE)
    axes = static_axes(axis, a.ndim)
    rows, outer, is_copy = _rows(a, axes)
    # NumPy gives the mean of nothing, which has no axis for the levels.
    may_be_empty = skip_nan and q.ndim == 0 and a.dtype.kind == "f"
    if skip_nan and not may_be_empty and not hoped(a.size > 0) and a.size == 0:
        return np.nanmean(a, axis, keepdims=keepdims)
    require(may_be_empty or rows.shape[1] > 0, "IndexError", "an empty array has no quantile")
    counts = _usable_counts(rows, skip_nan)
    last = np.maximum(counts - 1, 0)
    positions = _positions(last.astype(levels.dtype), levels.ravel(), method)
    ranks = np.minimum(_ROUNDINGS.get(method, np.floor)(positions).astype(np.int64), last)
    result, high = ranked_values(rows, ranks, is_copy)
    if method not in ("inverted_cdf", *_ROUNDINGS):
        result = _between(result, np.where(ranks < last, high, result), positions - ranks, q.dtype)
    if a.dtype.kind == "f":
        result = np.where(counts == 0, np.nan, result)
    by_level = np.ascontiguousarray(result.T)
    return _with_axes(by_level.reshape(q.shape + outer), a, axes, keepdims)


def _positions(last: Array, levels: Array, method: str) -> Array:
    if method in _POSITIONS:
        a, b = _POSITIONS[method]
        return np.clip((last + 1) * levels + (a + levels * (1 - a - b)) - 1, 0, last)
    if method == "inverted_cdf":
        return np.maximum(np.ceil((last + 1) * levels - 1), 0)
    plain = last * levels
    return 0.5 * (np.floor(plain) + np.ceil(plain)) if method == "midpoint" else plain


def _between(low: Array, high: Array, weight: Array, precision: Array) -> Array:
    dtype = np.result_type(_float_type(low), precision)
    precision = precision if precision.kind == "f" else dtype
    step = high - low
    from_high = high - step * (1 - weight).astype(precision)
    return np.where(weight >= 0.5, from_high, low + step * weight.astype(precision)).astype(dtype)


def _fraction(percent: Array) -> Array:
    return percent / 100 if type(percent) in (int, float) else np.asarray(percent) / 100


@implements("numpy.quantile")
def quantile(
    a: Array,
    q: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return deliver(_quantile(a, q, axis, method, keepdims, False), out)


@implements("numpy.nanquantile")
def nanquantile(
    a: Array,
    q: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return deliver(_quantile(a, q, axis, method, keepdims, True), out)


@implements("numpy.percentile")
def percentile(
    a: Array,
    q: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return deliver(_quantile(a, _fraction(q), axis, method, keepdims, False), out)


@implements("numpy.nanpercentile")
def nanpercentile(
    a: Array,
    q: Array,
    axis: Array = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    return deliver(_quantile(a, _fraction(q), axis, method, keepdims, True), out)
