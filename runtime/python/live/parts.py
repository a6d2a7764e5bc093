"""Takes apart the values that a kernel can make again from arrays and numbers."""

import sys
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np

from ndport.translator.frontend.core.registry import LIBRARY_PACKAGE

INTRINSICS = f"{LIBRARY_PACKAGE}.intrinsics"
_MOST_NUMBERS, _MOST_TUPLES = 256, 16  # of a list that is passed item by item
_SPARSE = {
    **dict.fromkeys(("csr", "csc", "bsr"), ("{1}, {2}, {3}", ("data", "indices", "indptr"))),
    "coo": ("{1}, ({2}, {3})", ("data", "row", "col")),
    "dia": ("{1}, {2}", ("data", "offsets")),
}


class Built(NamedTuple):
    """A value that the kernel makes from plain parts."""

    module: str
    spelling: str  # with `{0}` for the module, and then a number for each part
    parts: tuple[Any, ...]


def in_parts(value: Any) -> Built | None:
    """Of a sparse matrix, a structured array or a frozenset."""
    if type(value) is np.ndarray:
        return _structured(value) if value.dtype.names else None
    if type(value) is frozenset:
        return collection(value, tuple(value))
    sparse = sys.modules.get("scipy.sparse")
    if not (sparse and sparse.issparse(value) and value.format in _SPARSE and value.ndim == 2):
        return None
    if getattr(sparse, type(value).__name__, None) is not type(value):
        return None
    spelling, roles = _SPARSE[value.format]
    shape = f"shape=({{{len(roles) + 1}}}, {{{len(roles) + 2}}})"
    parts = (*(getattr(value, role) for role in roles), *map(int, value.shape))
    return Built("scipy.sparse", f"{{0}}.{type(value).__name__}(({spelling}), {shape})", parts)


def _structured(array: Any) -> Built:
    names = array.dtype.names
    fields = ", ".join(f"{{{number}}}" for number in range(3, len(names) + 3))
    spelling = f"{{0}}.structured({{1}}, {{2}}, ({fields},))"
    return Built(INTRINSICS, spelling, (names, (None,) * array.ndim, *(array[x] for x in names)))


def collection(value: Any, items: Any) -> Built:
    """`items` stands for the sequence of its items, or of its pairs."""
    kind = type(value)
    if kind is deque:
        return Built("collections", "{0}.deque({1}, {2})", (items, value.maxlen))
    if kind is defaultdict:
        return Built("collections", "{0}.defaultdict({1}, {2})", (value.default_factory, items))
    contents = "dict({1})" if kind.__name__ == "Counter" else "{1}"
    return Built(kind.__module__, f"{{0}}.{kind.__name__}({contents})", (items,))


def is_worth_columns(items: list[Any]) -> bool:
    return len(items) > (_MOST_TUPLES if items and type(items[0]) is tuple else _MOST_NUMBERS)


def in_columns(items: list[Any]) -> Built | None:
    """A long list of numbers of one type, or of tuples of those."""
    if not is_worth_columns(items):
        return None
    is_flat = type(items[0]) is not tuple
    if not (is_flat or ({*map(type, items)} == {tuple} and len({*map(len, items)}) == 1)):
        return None
    columns, spellings = [], []
    for number, column in enumerate([items] if is_flat else zip(*items, strict=True), 1):
        kind, *others = {*map(type, column)}
        is_python = kind in (bool, int, float, complex)
        if others or not (is_python or issubclass(kind, np.number | np.bool_)):
            return None
        columns.append(np.array(column))
        if columns[-1].dtype != kind:  # an integer beyond 64 bits
            return None
        spellings.append(f"{{{number}}}" + ".tolist()" * is_python)
    every = spellings[0] if is_flat else f"{{0}}.zip({', '.join(spellings)})"
    return Built("builtins", f"{{0}}.list({every})", tuple(columns)) if columns else None
