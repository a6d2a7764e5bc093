"""Structured arrays, as an array for each field. One of no axes stands for an element too."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    fields_of,
    implements,
    kind_of,
    refuse,
    require,
    structured,
)


def _each(a: Any, change: Any) -> Any:
    fields = [change(field) for field in a._fields]
    ndim = fields[0].ndim - (a._fields[0].ndim - len(a._axes))
    return structured(a._names, (None,) * ndim, tuple(fields))


def _made(make: Any, shape: Any, dtype: Any) -> Any:
    shape = tuple(shape) if isinstance(shape, (tuple, list)) else (shape,)
    kinds = fields_of(dtype)
    fields = [make((*shape, *inner), kind) for _, kind, inner in kinds]
    return structured(tuple([kind[0] for kind in kinds]), (None,) * len(shape), tuple(fields))


@implements("structured functions.zeros", "structured functions.empty")
def zeros(shape: Any, dtype: Any) -> Any:
    return _made(np.zeros, shape, dtype)


@implements("structured functions.zeros_like", "structured functions.empty_like")
def zeros_like(a: Any) -> Any:
    return _each(a, np.zeros_like)


@implements("structured functions.array")
def array(object: Any, dtype: Any = None) -> Any:
    if kind_of(object) == "structured" and dtype is None:
        return copy(object)
    if not isinstance(object, list) or dtype is None:
        refuse("this way to make a structured array", "pass a list of tuples and the dtype")
    made = zeros(len(object), dtype)
    for position, row in enumerate(object):
        if not isinstance(row, tuple):
            refuse("a structured array of items that are not tuples", "pass a list of tuples")
        set_item(made, position, row)
    return made


@implements("structured functions.asarray")
def asarray(a: Any, dtype: Any = None) -> Any:
    return a if kind_of(a) == "structured" and dtype is None else array(a, dtype)


@implements("structured.copy", "structured functions.copy")
def copy(a: Any) -> Any:
    return _each(a, np.copy)


@implements("structured functions.concatenate")
def concatenate(arrays: Any, /) -> Any:
    first = arrays[0]
    if any(each.dtype != first.dtype for each in arrays):
        refuse("joining structured arrays of different dtypes", "give them one dtype")
    fields = [np.concatenate([each[name] for each in arrays]) for name in first._names]
    return structured(first._names, first._axes, tuple(fields))


@implements("structured.argsort", "structured functions.argsort")
def argsort(a: Any, kind: Any = None, order: Any = ()) -> Array:
    """The fields that `order` leaves out break ties."""
    first = [order] if isinstance(order, str) else list(order)
    names = first + [name for name in a._names if name not in first]
    if len(a._axes) != 1 or any(field.ndim != 1 for field in a._fields):
        refuse("sorting a structured array with several axes", "use np.lexsort of its fields")
    return np.lexsort([a[name] for name in names[::-1]])


@implements("structured functions.sort")
def sort(a: Any, kind: Any = None, order: Any = ()) -> Any:
    return get_item(a, argsort(a, order=order))


@implements("structured.sort")
def sort_in_place(a: Any, kind: Any = None, order: Any = ()) -> None:
    set_item(a, slice(None), sort(a, order=order))


@implements("structured.shape", attribute=True)
def shape(a: Any) -> Any:
    return a._fields[0].shape[: len(a._axes)]


@implements("structured.ndim", attribute=True)
def ndim(a: Any) -> int:
    return len(a._axes)


@implements("structured.size", attribute=True)
def size(a: Any) -> int:
    count = 1
    for extent in shape(a):
        count *= extent
    return count


@implements("structured.__len__")
def length(a: Any) -> int:
    return len(a._fields[0] if a._axes else a._fields)


def _field(a: Any, key: Any) -> Array:
    require(not isinstance(key, str) or key in a._names, "ValueError", "there is no such field")
    return a._fields[a._names.index(key) if isinstance(key, str) else key]


def _place(a: Any, key: Any) -> tuple[Any, ...]:
    """With which every field stays an array, and keeps its own axes."""
    parts = key if isinstance(key, tuple) else (key,)
    is_named = isinstance(key, list) and key and isinstance(key[0], str)
    if is_named or any(part is ... for part in parts) or len(parts) > len(a._axes):
        refuse("this index into a structured array", 'index one field: a["x"][...]')
    return (*parts, ...)


@implements("structured.__getitem__")
def get_item(a: Any, key: Any) -> Any:
    if isinstance(key, str) or not a._axes:
        field = _field(a, key)
        return field if field.ndim else field[()]
    return _each(a, lambda field: field[_place(a, key)])


@implements("structured.__setitem__")
def set_item(a: Any, key: Any, value: Any) -> None:
    if isinstance(key, str) or not a._axes:
        _field(a, key)[...] = value
        return
    parts = value._fields if kind_of(value) == "structured" else value
    if not isinstance(parts, tuple):
        refuse("storing this in a structured array", "store a tuple, or store each field")
    require(len(parts) == len(a._fields), "ValueError", "the numbers of fields differ")
    for field, part in zip(a._fields, parts, strict=False):
        field[_place(a, key)[:-1]] = part


@implements("structured.__iter__")
def iterate(a: Any) -> Any:
    return _rows(a) if a._axes else tuple([get_item(a, name) for name in a._names])


def _rows(a: Any) -> Iterator[Any]:
    for position in range(length(a)):
        yield get_item(a, position)
