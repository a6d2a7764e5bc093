"""Picking, placing and comparing elements."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assign_where,
    guarded,
    implements,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import (
    deliver,
    flattened,
    is_sequence,
)


def _along_axis_key(arr: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    require(indices.ndim == arr.ndim, "ValueError", "the indices and the array differ in rank")
    others = np.ix_(*(np.arange(extent) for extent in arr.shape))
    return (*others[:axis], indices, *others[axis + 1 :])


@implements("numpy.take_along_axis")
def take_along_axis(arr: Array, indices: Array, axis: Array = -1) -> Array:
    arr, axis = flattened(arr, axis)
    return arr[_along_axis_key(arr, indices, axis)]


@implements("numpy.put_along_axis")
def put_along_axis(arr: Array, indices: Array, values: Array, axis: int) -> None:
    arr[_along_axis_key(arr, indices, static_axis(axis, arr.ndim))] = values


@implements("numpy.put", "ndarray.put")
def put(a: Array, ind: Array, v: Array, mode: str = "raise") -> None:
    require(mode in ("raise", "wrap", "clip"), "ValueError", "mode must be raise, wrap or clip")
    positions = np.ravel(ind)
    require(a.size > 0 or len(positions) == 0, "IndexError", "the array is empty")
    if mode != "raise":
        wide = positions.astype(np.int64)
        positions = wide % max(a.size, 1) if mode == "wrap" else np.clip(wide, 0, a.size - 1)
    if guarded(np.size(v) == len(positions)) and guarded(len(positions) > 0):
        a.flat[positions] = np.ravel(v)
    elif np.size(v) > 0:
        a.flat[positions] = np.resize(v, len(positions))


@implements("numpy.putmask")
def putmask(a: Array, /, mask: Array, values: Array) -> None:
    chosen = np.asarray(mask, bool).reshape(a.shape)
    if is_sequence(values) and guarded(np.size(values) == a.size):
        a[chosen] = np.reshape(values, a.shape)[chosen]
    else:
        a[chosen] = np.resize(values, a.shape)[chosen] if is_sequence(values) else values


@implements("numpy.place")
def place(arr: Array, mask: Array, vals: Array) -> None:
    chosen = np.asarray(mask, bool).reshape(arr.shape)
    count = np.count_nonzero(chosen)
    require(np.size(vals) > 0 or count == 0, "ValueError", "cannot insert from an empty array")
    arr[chosen] = np.resize(vals, count)


@implements("numpy.copyto")
def copyto(dst: Array, src: Array, casting: Array = "same_kind", where: Array = True) -> None:
    dtype = (
        np.result_type(dst.dtype, src)
        if type(src) in (int, float, complex)
        else np.asarray(src).dtype
    )
    require(
        np.can_cast(dtype, dst.dtype, casting),
        "TypeError",
        "the source cannot be cast to the destination",
        "pass casting='unsafe'",
    )
    if isinstance(where, bool) and where:
        dst[...] = src
    else:
        assign_where(dst, np.asarray(src, dst.dtype), np.asarray(where, bool))


@implements("numpy.compress")
def compress(condition: Array, a: Array, axis: Array = None, out: Array = None) -> Array:
    a, axis = flattened(a, axis)
    condition = np.asarray(condition)
    if out is None and condition.ndim == a.ndim == 1 and guarded(len(condition) == len(a)):
        return a[condition.astype(bool)]
    chosen = np.flatnonzero(condition)
    require(np.all(chosen < a.shape[axis]), "IndexError", "the condition is longer than the axis")
    return np.take(a, chosen, axis, out)


@implements("ndarray.compress")
def compress_method(a: Array, condition: Array, axis: Array = None) -> Array:
    return compress(condition, a, axis)


@implements("numpy.extract")
def extract(condition: Array, arr: Array) -> Array:
    return compress(np.ravel(condition), arr)


@implements("numpy.select")
def select(condlist: Array, choicelist: Array, default: Array = 0) -> Array:
    require(len(condlist) == len(choicelist), "ValueError", "give one choice for each condition")
    given = (*choicelist, default)  # a string must not pass for a dtype
    choices = [np.asarray(x) if is_sequence(x) or isinstance(x, str) else x for x in given]
    dtype = np.result_type(*choices)
    result = np.asarray(default, dtype)
    for condition, choice in zip(tuple(condlist)[::-1], choices[-2::-1], strict=True):
        result = np.where(condition, np.asarray(choice, dtype), result)
    return result


@implements("numpy.choose", "ndarray.choose")
def choose(a: Array, choices: Array, out: Array = None, mode: str = "raise") -> Array:
    a, count = np.asarray(a), len(choices)
    if mode == "raise":
        require(np.all((a >= 0) & (a < count)), "ValueError", "a choice is out of range")
    else:
        a = a % count if mode == "wrap" else np.clip(a, 0, count - 1)
    options = tuple(choices)
    chosen = select([a == number for number in range(len(options))], options, options[0])
    return deliver(chosen[()], out)


@implements("numpy.piecewise")
def piecewise(x: Array, condlist: Array, funclist: Array, *args: Array, **kw: Array) -> Array:
    x = np.asarray(x)
    conditions = list(condlist) if isinstance(condlist, (list, tuple)) else [condlist]
    if len(funclist) == len(conditions) + 1:
        conditions = [*conditions, ~np.any(np.stack(conditions), axis=0)]
    result = np.zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        result[condition] = piece(x[condition], *args, **kw) if callable(piece) else piece
    return result


@implements("numpy.apply_along_axis")
def apply_along_axis(func1d: Array, axis: int, arr: Array, *args: Array, **kwargs: Array) -> Array:
    arr = np.asarray(arr)
    axis = static_axis(axis, arr.ndim)
    for extent in (*arr.shape[:axis], *arr.shape[axis + 1 :]):
        require(extent > 0, "ValueError", "there is no lane to apply the function to")
    results = _applied(lambda lane: func1d(lane, *args, **kwargs), np.moveaxis(arr, axis, -1), 1)
    made = results.ndim - (arr.ndim - 1)
    return np.moveaxis(
        results, tuple(range(arr.ndim - 1, results.ndim)), tuple(range(axis, axis + made))
    )


def _applied(function: Array, a: Array, rank: int) -> Array:
    if a.ndim == rank:
        return np.asarray(function(a))
    return np.array([_applied(function, part, rank) for part in a])


@implements("numpy.trim_zeros")
def trim_zeros(filt: Array, trim: str = "fb") -> Array:
    require(filt.ndim == 1, "ValueError", "only an array of one axis can be trimmed here")
    start, stop = 0, len(filt)
    while "f" in trim.lower() and start < stop and filt[start] == 0:
        start += 1
    while "b" in trim.lower() and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]


@implements("numpy.allclose")
def allclose(
    a: Array, b: Array, rtol: Array = 1e-05, atol: Array = 1e-08, equal_nan: bool = False
) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@implements("numpy.array_equal")
def array_equal(a1: Array, a2: Array, equal_nan: bool = False) -> bool:
    a1, a2 = np.asarray(a1), np.asarray(a2)
    if a1.shape != a2.shape:
        return False
    return bool(np.all((a1 == a2) | ((a1 != a1) & (a2 != a2)) if equal_nan else a1 == a2))


@implements("numpy.isposinf")
def isposinf(x: Array, out: Array = None) -> Array:
    return np.equal(x, np.inf, out=out)


@implements("numpy.isneginf")
def isneginf(x: Array, out: Array = None) -> Array:
    return np.equal(x, -np.inf, out=out)


@implements("numpy.isreal")
def isreal(x: Array) -> Array:
    return np.equal(np.imag(x), 0)


@implements("numpy.iscomplex")
def iscomplex(x: Array) -> Array:
    return np.not_equal(np.imag(x), 0)


@implements("numpy.fix")
def fix(x: Array, out: Array = None) -> Array:
    return np.trunc(x, out=out)


@implements("numpy.real_if_close")
def real_if_close(a: Array, tol: Array = 100) -> Array:
    a = np.asarray(a)
    if a.dtype.kind != "c":
        return a
    limit = float(np.finfo(a.dtype).eps) * tol if tol > 1 else tol
    return a.real if np.all(np.abs(a.imag) < limit) else a
