"""Takes apart the values that a kernel can make again from arrays and numbers."""

import sys
from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np

from ndport.translator.frontend.core.registry import LIBRARY_PACKAGE

INTRINSICS = f"{LIBRARY_PACKAGE}.intrinsics"
_MOST_NUMBERS, _MOST_ROWS = 256, 8  # of a container that is passed item by item
_MOST_WORDS = 32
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


def is_worth_columns(value: list[Any] | dict[Any, Any]) -> bool:
    """A dict of names is a record, whose few values are best known one by one."""
    if len(value) <= _MOST_ROWS:
        return False
    first = next(iter(value))
    if isinstance(value, dict):
        return type(first) is not str or len(value) > _MOST_WORDS
    return type(first) in (tuple, list) or len(value) > (
        _MOST_WORDS if type(first) is str else _MOST_NUMBERS
    )


def in_columns(items: list[Any], is_live: bool) -> Built | None:
    """A list of numbers of one type, or of tuples, lists or dicts of those, in any nesting."""
    columns = _Columns(is_live)
    try:
        spelling = columns.spelled(items)
    except _Irregular:
        return None
    return Built(INTRINSICS if is_live else "builtins", spelling, tuple(columns.parts))


class _Irregular(Exception):
    pass


class _Columns:
    def __init__(self, is_live: bool) -> None:
        self.parts: list[Any] = []
        # The caller would not see a change to a container inside.
        self._inner = "{{0}}.unchanging({})" if is_live else "{}"
        self._seen: set[int] = set()

    def _part(self, value: Any) -> str:
        self.parts.append(value)
        return f"{{{len(self.parts)}}}"

    def spelled(self, items: list[Any]) -> str:
        """An expression for a list of these items."""
        kind, *others = {*map(type, items)} or {int}
        if others:
            raise _Irregular
        if kind is tuple and len({*map(len, items)}) == 1 and items[0]:
            columns = (self.spelled(list(each)) for each in zip(*items, strict=True))
            return f"list(zip({', '.join(columns)}))"
        if kind in (list, dict):
            return self._ragged(items, kind)
        if kind is str:
            words, codes = np.unique(np.array(items, object), return_inverse=True)
            if len(words) > _MOST_WORDS:
                raise _Irregular
            return f"[{self._part(tuple(words))}[code] for code in {self._part(codes)}]"
        is_python = kind in (bool, int, float, complex)
        if not (is_python or issubclass(kind, np.number | np.bool_)):
            raise _Irregular
        if (array := np.array(items, None if items else int)).dtype != kind:  # beyond 64 bits
            raise _Irregular
        return f"{self._part(array)}.tolist()" if is_python else f"list({self._part(array)})"

    def _ragged(self, items: list[Any], kind: type) -> str:
        known = len(self._seen)
        self._seen.update(map(id, items))
        if len(self._seen) < known + len(items):  # one of them twice
            raise _Irregular
        flat = self.spelled([x for each in items for x in (each.items() if kind is dict else each)])
        ends = self._part(np.cumsum([0, *map(len, items)]))
        piece = self._inner.format("dict(flat[a:b])" if kind is dict else "flat[a:b]")
        return f"[{piece} for flat in [{flat}] for a, b in zip({ends}[:-1], {ends}[1:])]"
