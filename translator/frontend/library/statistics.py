"""Spread, averages, order statistics and correlation."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    hoped,
    implements,
    refuse,
    require,
    static_axes,
    static_axis,
)
from ndport.translator.frontend.library.lanes import (
    as_lanes,
    deliver,
)
from ndport.translator.frontend.library.ordering.sorting import select_in_rows, sort_rows


def _count(a: Array, axes: tuple[int, ...]) -> int:
    count = 1
    for axis in axes:
        count *= a.shape[axis]
    return count


def _squared(x: Array) -> Array:
    return x.real * x.real + x.imag * x.imag if np.iscomplexobj(x) else x * x


@implements("numpy.var", "ndarray.var")
def var(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    ddof: Array = 0,
    keepdims: bool = False,
) -> Array:
    a = np.asarray(a)
    axes = static_axes(axis, a.ndim)
    deviation = a - np.mean(a, axes, dtype, keepdims=True)
    total = np.sum(_squared(deviation), axes, dtype, keepdims=keepdims)
    return deliver(total / total.dtype.type(max(_count(a, axes) - ddof, 0)), out)


@implements("numpy.std", "ndarray.std")
def std(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    ddof: Array = 0,
    keepdims: bool = False,
) -> Array:
    return deliver(np.sqrt(var(a, axis, dtype, None, ddof, keepdims)), out)


@implements("numpy.ptp")
def ptp(a: Array, axis: Array = None, out: Array = None, keepdims: bool = False) -> Array:
    return deliver(np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims), out)


@implements("numpy.average")
def average(
    a: Array, axis: Array = None, weights: Array = None, *, keepdims: bool = False
) -> Array:
    a = np.asarray(a)
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        require(np.size(mean) > 0, "ZeroDivisionError", "the average has no elements")
        return mean
    weights = np.asarray(weights)
    if weights.ndim != a.ndim:
        require(
            weights.ndim == 1 and axis is not None,
            "TypeError",
            "the weights differ in shape and no axis is given",
        )
        axis = static_axis(axis, a.ndim)
        require(len(weights) == a.shape[axis], "ValueError", "the weights do not span the axis")
        weights = weights.reshape((-1,) + (1,) * (a.ndim - 1 - axis))
    dtype = np.result_type(a.dtype, weights.dtype)
    dtype = np.result_type(dtype, np.float64) if a.dtype.kind in "biu" else dtype
    scale = np.sum(np.broadcast_to(weights, a.shape), axis, dtype, keepdims=keepdims)
    require(np.all(scale != 0), "ZeroDivisionError", "the weights sum to zero")
    return np.sum(np.multiply(a, weights, dtype=dtype), axis, keepdims=keepdims) / scale


def _with_axes(result: Array, a: Array, axes: tuple[int, ...], keepdims: bool) -> Array:
    if not keepdims:
        return result[()] if result.ndim == 0 else result
    lead = result.ndim - (a.ndim - len(axes))
    return np.expand_dims(result, tuple(lead + axis for axis in axes))


def _float_type(a: Array) -> Array:
    return a.dtype if a.dtype.kind == "f" else np.dtype(np.float64)


def _median(a: Array, axis: Array, keepdims: bool, skip_nan: bool) -> Array:
    a = np.asarray(a)
    if a.dtype.kind == "c":
        refuse("the median of complex numbers", "take the median of np.abs(z) or of z.real")
    axes = static_axes(axis, a.ndim)
    lanes, outer = as_lanes(a, axes)
    counts = select_in_rows(lanes)
    result = np.full(len(lanes), np.nan, _float_type(a))
    for row in range(len(lanes)):
        count = int(counts[row])
        if count > 0 and (skip_nan or count == lanes.shape[1]):
            middle = result.dtype.type(lanes[row, count // 2])
            if count % 2 == 0:
                middle = (result.dtype.type(np.max(lanes[row, : count // 2])) + middle) / 2
            result[row] = middle
    return _with_axes(result.reshape(outer), a, axes, keepdims)


@implements("numpy.median")
def median(a: Array, axis: Array = None, out: Array = None, *, keepdims: bool = False) -> Array:
    return deliver(_median(a, axis, keepdims, False), out)


@implements("numpy.nanmedian")
def nanmedian(a: Array, axis: Array = None, out: Array = None, *, keepdims: bool = False) -> Array:
    return deliver(_median(a, axis, keepdims, True), out)


def _quantile(
    a: Array, q: Array, axis: Array, method: str, keepdims: bool, skip_nan: bool
) -> Array:
    if method not in ("linear", "lower", "higher", "nearest"):
        refuse("this `method` of quantile", "use 'linear', 'lower', 'higher' or 'nearest'")
    a = np.asarray(a)
    # A Python number takes the data's precision, as in NumPy.
    q = np.asarray(q, _float_type(a)) if type(q) in (int, float) else np.asarray(q)
    require(np.all((q >= 0) & (q <= 1)), "ValueError", "quantiles must be from 0 to 1")
    axes = static_axes(axis, a.ndim)
    lanes, outer = as_lanes(a, axes)
    # NumPy gives the mean of nothing, which has no axis for the levels.
    may_be_empty = skip_nan and q.ndim == 0 and a.dtype.kind == "f"
    if skip_nan and not may_be_empty and not hoped(a.size > 0) and a.size == 0:
        return np.nanmean(a, axis, keepdims=keepdims)
    require(may_be_empty or lanes.shape[1] > 0, "IndexError", "an empty array has no quantile")
    sort_rows(lanes)
    dtype = np.result_type(_float_type(a), q.dtype) if method == "linear" else a.dtype
    levels = q.ravel()
    result = np.empty((len(levels), len(lanes)), dtype)
    for row in range(len(lanes)):
        count = int(np.count_nonzero(lanes[row] == lanes[row]))
        for level in range(len(levels)):
            if may_be_empty and count == 0:
                result[level, row] = np.nan
            elif count == 0 or (count < lanes.shape[1] and not skip_nan):
                result[level, row] = lanes[row, lanes.shape[1] - 1]
            else:
                result[level, row] = _pick(lanes[row], count, (count - 1) * levels[level], method)
    return _with_axes(result.reshape(q.shape + outer), a, axes, keepdims)


def _pick(ordered: Array, count: int, position: Array, method: str) -> Array:
    if method != "linear":
        rounded = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}[method](position)
        return ordered[int(rounded)]
    below = min(int(position), count - 1)
    low, high = ordered[below], ordered[min(below + 1, count - 1)]
    weight = position - below
    return high - (high - low) * (1 - weight) if weight >= 0.5 else low + (high - low) * weight


def _fraction(percent: Array) -> Array:
    return percent / 100 if type(percent) in (int, float) else np.asarray(percent) / 100


@implements("numpy.quantile")
def quantile(
    a: Array, q: Array, axis: Array = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantile(a, q, axis, method, keepdims, False)


@implements("numpy.nanquantile")
def nanquantile(
    a: Array, q: Array, axis: Array = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantile(a, q, axis, method, keepdims, True)


@implements("numpy.percentile")
def percentile(
    a: Array, q: Array, axis: Array = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantile(a, _fraction(q), axis, method, keepdims, False)


@implements("numpy.nanpercentile")
def nanpercentile(
    a: Array, q: Array, axis: Array = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return _quantile(a, _fraction(q), axis, method, keepdims, True)


def _variables(m: Array, rowvar: bool) -> Array:
    m = np.asarray(m)
    require(m.ndim <= 2, "ValueError", "the data has more than two axes")
    return np.atleast_2d(m.T if m.ndim == 2 and not rowvar else m)


@implements("numpy.cov")
def cov(
    m: Array, y: Array = None, rowvar: bool = True, bias: bool = False, ddof: Array = None
) -> Array:
    x = _variables(m, rowvar)
    if y is not None:
        x = np.concatenate((x, _variables(y, rowvar)))
    x = x.astype(np.result_type(x.dtype, np.float64))
    x -= np.mean(x, axis=1, keepdims=True)
    freedom = x.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    c = (x @ x.T.conj()) * (1 / np.float64(max(freedom, 0)))
    return c if hoped(len(c) != 1) or len(c) != 1 else np.asarray(c[0, 0])


@implements("numpy.corrcoef")
def corrcoef(x: Array, y: Array = None, rowvar: bool = True) -> Array:
    c = cov(x, y, rowvar)
    if c.ndim == 0:
        return c / c
    spread = np.sqrt(np.diagonal(c).real)
    c = c / spread[:, None] / spread[None, :]
    if c.dtype.kind == "c":
        return np.clip(c.real, -1, 1) + 1j * np.clip(c.imag, -1, 1)
    return np.clip(c, -1, 1)
