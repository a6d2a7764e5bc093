"""Reductions and scans that skip NaN."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    require,
)
from ndport.translator.frontend.library.lanes import deliver


def _replaced(a: Array, value: float) -> Array:
    a = np.asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def _given(initial: Array) -> dict[str, Array]:
    return {} if initial is None else {"initial": initial}


@implements("numpy.nansum")
def nansum(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
) -> Array:
    return np.sum(_replaced(a, 0), axis, dtype, out, keepdims, **_given(initial), where=where)


@implements("numpy.nanprod")
def nanprod(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
) -> Array:
    return np.prod(_replaced(a, 1), axis, dtype, out, keepdims, **_given(initial), where=where)


@implements("numpy.nancumsum")
def nancumsum(a: Array, axis: Array = None, dtype: Array = None, out: Array = None) -> Array:
    return np.cumsum(_replaced(a, 0), axis, dtype, out)


@implements("numpy.nancumprod")
def nancumprod(a: Array, axis: Array = None, dtype: Array = None, out: Array = None) -> Array:
    return np.cumprod(_replaced(a, 1), axis, dtype, out)


@implements("numpy.nanmin")
def nanmin(
    a: Array,
    axis: Array = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
) -> Array:
    return np.fmin.reduce(a, axis, out=out, keepdims=keepdims, **_given(initial), where=where)


@implements("numpy.nanmax")
def nanmax(
    a: Array,
    axis: Array = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Array = None,
    where: Array = True,
) -> Array:
    return np.fmax.reduce(a, axis, out=out, keepdims=keepdims, **_given(initial), where=where)


def _require_a_number(a: Array, axis: Array) -> None:
    if np.asarray(a).dtype.kind == "f":
        require(not np.any(np.all(np.isnan(a), axis)), "ValueError", "a slice holds only NaN")


@implements("numpy.nanargmin")
def nanargmin(a: Array, axis: Array = None, out: Array = None, *, keepdims: bool = False) -> Array:
    _require_a_number(a, axis)
    return np.argmin(_replaced(a, np.inf), axis, out, keepdims=keepdims)


@implements("numpy.nanargmax")
def nanargmax(a: Array, axis: Array = None, out: Array = None, *, keepdims: bool = False) -> Array:
    _require_a_number(a, axis)
    return np.argmax(_replaced(a, -np.inf), axis, out, keepdims=keepdims)


@implements("numpy.nanmean")
def nanmean(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return np.mean(a, axis, dtype, out, keepdims=keepdims, where=where)
    require(dtype is None or np.dtype(dtype).kind in "fc", "TypeError", "the dtype must be inexact")
    count = np.sum(~np.isnan(a), axis, keepdims=keepdims, where=where)
    total = nansum(a, axis, dtype, keepdims=keepdims, where=where)
    return deliver((total / count).astype(total.dtype), out)


@implements("numpy.nanvar")
def nanvar(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    ddof: Array = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    a = np.asarray(a)
    if a.dtype.kind not in "fc":
        return np.var(a, axis, dtype, out, ddof, keepdims, where=where)
    centre = nanmean(a, axis, dtype, keepdims=True, where=where)
    distance = np.abs(np.where(np.isnan(a), 0, a - centre).astype(a.dtype, copy=False))
    freedom = np.sum(~np.isnan(a), axis, keepdims=keepdims, where=where) - ddof
    total = np.sum(distance * distance, axis, dtype, keepdims=keepdims, where=where)
    return deliver(np.where(freedom > 0, total / freedom, np.nan).astype(total.dtype)[()], out)


@implements("numpy.nanstd")
def nanstd(
    a: Array,
    axis: Array = None,
    dtype: Array = None,
    out: Array = None,
    ddof: Array = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    return deliver(np.sqrt(nanvar(a, axis, dtype, None, ddof, keepdims, where=where)), out)
