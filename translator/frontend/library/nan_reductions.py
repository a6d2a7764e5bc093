"""Reductions and scans that skip NaN."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    require,
)


def _replaced(a: Array, value: float) -> Array:
    a = np.asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


@implements("numpy.nansum")
def nansum(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    return np.sum(_replaced(a, 0), axis, dtype, out, keepdims, where=where)


@implements("numpy.nanprod")
def nanprod(
    a: Array, axis: Array = None, dtype: Array = None, out: Array = None, keepdims: bool = False
) -> Array:
    return np.prod(_replaced(a, 1), axis, dtype, out, keepdims)


@implements("numpy.nancumsum")
def nancumsum(a: Array, axis: Array = None, dtype: Array = None, out: Array = None) -> Array:
    return np.cumsum(_replaced(a, 0), axis, dtype, out)


@implements("numpy.nancumprod")
def nancumprod(a: Array, axis: Array = None, dtype: Array = None, out: Array = None) -> Array:
    return np.cumprod(_replaced(a, 1), axis, dtype, out)


@implements("numpy.nanmin")
def nanmin(a: Array, axis: Array = None, out: Array = None, keepdims: bool = False) -> Array:
    return np.fmin.reduce(a, axis=axis, out=out, keepdims=keepdims)


@implements("numpy.nanmax")
def nanmax(a: Array, axis: Array = None, out: Array = None, keepdims: bool = False) -> Array:
    return np.fmax.reduce(a, axis=axis, out=out, keepdims=keepdims)


def _require_a_number(a: Array, axis: Array) -> None:
    if np.asarray(a).dtype.kind == "f":
        require(not np.any(np.all(np.isnan(a), axis)), "ValueError", "a slice holds only NaN")


@implements("numpy.nanargmin")
def nanargmin(a: Array, axis: Array = None, *, keepdims: bool = False) -> Array:
    _require_a_number(a, axis)
    return np.argmin(_replaced(a, np.inf), axis, keepdims=keepdims)


@implements("numpy.nanargmax")
def nanargmax(a: Array, axis: Array = None, *, keepdims: bool = False) -> Array:
    _require_a_number(a, axis)
    return np.argmax(_replaced(a, -np.inf), axis, keepdims=keepdims)


@implements("numpy.nanmean")
def nanmean(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    *,
    keepdims: bool = False,
    where: Array = True,
) -> Array:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return np.mean(a, axis, dtype, keepdims=keepdims, where=where)
    require(dtype is None or np.dtype(dtype).kind in "fc", "TypeError", "the dtype must be inexact")
    count = np.sum(~np.isnan(a), axis, keepdims=keepdims, where=where)
    total = nansum(a, axis, dtype, keepdims=keepdims, where=where)
    return (total / count).astype(total.dtype)


@implements("numpy.nanvar")
def nanvar(a: Array, axis: Array = None, *, ddof: Array = 0, keepdims: bool = False) -> Array:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return np.var(a, axis, ddof=ddof, keepdims=keepdims)
    distance = np.abs(np.where(np.isnan(a), 0, a - nanmean(a, axis, keepdims=True)))
    freedom = np.sum(~np.isnan(a), axis, keepdims=keepdims) - ddof
    total = np.sum(distance * distance, axis, keepdims=keepdims)
    return np.where(freedom > 0, total / freedom, np.nan).astype(total.dtype)[()]


@implements("numpy.nanstd")
def nanstd(a: Array, axis: Array = None, *, ddof: Array = 0, keepdims: bool = False) -> Array:
    return np.sqrt(nanvar(a, axis, ddof=ddof, keepdims=keepdims))
