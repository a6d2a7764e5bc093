"""Takes apart the values that a kernel can make again from arrays and numbers."""

import sys
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np

from ndport.translator.frontend.core.registry import LIBRARY_PACKAGE

INTRINSICS = f"{LIBRARY_PACKAGE}.intrinsics"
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
    if sparse.isspmatrix(value) and np.asarray(parts[1]).itemsize == 8:  # so that they stay wide
        spelling, shape = f"{{0}}.{value.format}_array(({spelling}), {shape})", ""
    return Built("scipy.sparse", f"{{0}}.{type(value).__name__}(({spelling}), {shape})", parts)


def matrix_label(number: int) -> str:
    """Arguments count up from 1, and globals down from -1."""
    return f"sparse matrix {number}"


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
