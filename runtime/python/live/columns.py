"""Passes a long container as a few arrays, from which the kernel makes it again in a loop."""

from typing import Any, NamedTuple

import numpy as np

from ndport.runtime.python.live.literals import is_named_tuple
from ndport.runtime.python.live.objects import (
    Mentions,
    attributes_of,
    declared_fields,
    is_mentioned,
    is_object,
    is_plain_enum,
)
from ndport.runtime.python.live.parts import INTRINSICS, Built
from ndport.translator.frontend.library.intrinsics import code_points
from ndport.translator.result_forms import PARTIAL

# Of a container that is passed item by item.
_MOST_NUMBERS, _MOST_WORDS, _MOST_ARRAYS, _MOST_ROWS = 256, 32, 16, 8
LONGEST_WORD = 32  # a longer string is data, rather than an option to compile for
_MOST_CHOICES = 4  # of the strings in a column, beyond which they travel as code points


def is_worth_columns(value: list[Any] | dict[Any, Any]) -> bool:
    """A dict of names is a record, whose few values are best known one by one."""
    first = next(iter(value), None)
    if len(value) <= _MOST_ROWS:
        return len(value) > 2 and type(first) is str and len(first) > LONGEST_WORD
    if isinstance(value, dict):
        holds_rows = isinstance(value[first], tuple | list | dict | set)
        holds_rows |= is_object(value[first]) and len(value) > _MOST_ARRAYS
        return type(first) is not str or holds_rows or len(value) > _MOST_WORDS
    if type(first) is np.ndarray or is_object(first):
        return len(value) > _MOST_ARRAYS
    return isinstance(first, tuple | list | dict | set | str) or len(value) > _MOST_NUMBERS


def memory_of(array: Any) -> int:
    """Equal for arrays that may overlap."""
    while (base := getattr(array, "base", None)) is not None:
        array = base
    return id(array)


class Watched(NamedTuple):
    """Lists, dicts or objects that travel in columns. Objects get back what the kernel assigns."""

    objects: list[Any]
    may_change: bool = True


class _Irregular(Exception):
    pass


class Columns:
    """Serves one container. Its items are copied, so the kernel may change little of them."""

    def __init__(self, label: str, mentions: Mentions, is_live: bool) -> None:
        self.watched: dict[str, Watched] = {}  # by label
        self.copied: set[int] = set()  # the ids of the containers, objects and memory inside
        self.stacks: list[tuple[Any, list[Any]]] = []  # each array that joins several, and those
        self._parts: list[Any] = []
        self._label, self._mentions, self._is_live = label, mentions, is_live

    def of(self, items: list[Any]) -> Built | None:
        """Numbers of one type, or arrays, containers or objects of those, in any nesting."""
        try:
            spelling = self._spelled(items)
        except _Irregular:
            return None
        return Built(INTRINSICS if self._is_live else "builtins", spelling, tuple(self._parts))

    def _part(self, value: Any) -> str:
        self._parts.append(value)
        return f"{{{len(self._parts)}}}"

    def _unchanging(self, spelling: str) -> str:
        return f"{{0}}.unchanging({spelling})" if self._is_live else spelling

    def _spelled(self, items: list[Any]) -> str:
        """An expression for a list of these items."""
        kind, *others = {*map(type, items)} or {int}
        if others:
            raise _Irregular
        if kind is tuple and len({*map(len, items)}) == 1 and items[0]:
            return f"list({self._zipped(items)})"
        if kind is dict and {*map(type, items[0])} == {str} and len({*map(tuple, items)}) == 1:
            rows = [each.values() for each in items]
            records = self._records(items, rows, [*items[0]], self._unchanging("%s"))
            return self._originals(Watched(items, may_change=False), records)
        if kind in (list, dict) or (kind in (set, frozenset, tuple) and self._is_live):
            return self._ragged(items, kind)
        if is_plain_enum(kind) and self._is_live:
            members = {member: code for code, member in enumerate(dict.fromkeys(items))}
            return self._chosen(tuple(members), np.array([*map(members.get, items)]))
        if kind is str:
            return self._words(items)
        if kind in (bool, int, float, complex) or issubclass(kind, np.number | np.bool_):
            return self._numbers(items, kind)
        if is_named_tuple(kind) and items[0] and self._is_live:
            return f"[{self._part(kind)}(*row) for row in {self._zipped(items)}]"
        if kind is np.ndarray and self._is_live:
            return self._arrays(items)
        if is_object(items[0]) and self._is_live:
            return self._objects(items, kind)
        raise _Irregular

    def _zipped(self, rows: list[Any]) -> str:
        columns = (self._spelled(list(each)) for each in zip(*rows, strict=True))
        return f"zip({', '.join(columns)})"

    def _numbers(self, items: list[Any], kind: type) -> str:
        if (array := np.array(items, None if items else int)).dtype != kind:  # beyond 64 bits
            raise _Irregular
        part = self._part(array)
        return f"list({part})" if issubclass(kind, np.generic) else f"{part}.tolist()"

    def _words(self, items: list[str]) -> str:
        words, codes = np.unique(np.array(items, object), return_inverse=True)
        if self._is_live and (len(words) > _MOST_CHOICES or max(map(len, words)) > LONGEST_WORD):
            flat = self._part(code_points("".join(items)))
            return self._pieces(items, flat, "{0}.string(flat[a:b])")
        if len(words) > _MOST_WORDS:
            raise _Irregular
        return self._chosen(tuple(words), codes)

    def _chosen(self, options: tuple[Any, ...], codes: Any) -> str:
        return f"[{self._part(options)}[code] for code in {self._part(codes)}]"

    def _require_distinct(self, items: list[Any]) -> None:
        known = len(self.copied)
        self.copied.update(map(id, items))
        if len(self.copied) < known + len(items):
            raise _Irregular

    def _pieces(self, items: list[Any], flat: str, piece: str) -> str:
        ends = self._part(np.cumsum([0, *map(len, items)]))
        return f"[{piece} for flat in [{flat}] for a, b in zip({ends}[:-1], {ends}[1:])]"

    def _ragged(self, items: list[Any], kind: type) -> str:
        if kind not in (frozenset, tuple):
            self._require_distinct(items)
        inside = [x for each in items for x in (each.items() if kind is dict else each)]
        piece = self._unchanging("flat[a:b]" if kind is list else f"{kind.__name__}(flat[a:b])")
        pieces = self._pieces(items, self._spelled(inside), piece)
        is_mutable = kind not in (frozenset, tuple)
        return self._originals(Watched(items, kind is list), pieces) if is_mutable else pieces

    def _originals(self, containers: Watched, spelling: str) -> str:
        if not self._is_live:
            return spelling
        self.watched[label := f"{self._label} {len(self.watched)}"] = containers
        return f"{{0}}.originals({self._part(label)}, {spelling})"

    def _arrays(self, items: list[Any]) -> str:
        first = items[0]
        forms = {(x.dtype, x.ndim, x.shape[1:], x.ndim < 2 or x.flags.c_contiguous) for x in items}
        is_plain = first.ndim and first.dtype.kind in "biufc" and first.dtype.isnative
        if not is_plain or forms != {(first.dtype, first.ndim, first.shape[1:], True)}:
            raise _Irregular
        self._require_distinct(items)
        self.copied.update(map(memory_of, items))
        is_regular = len({*map(len, items)}) == 1
        self.stacks.append(
            (whole := np.array(items) if is_regular else np.concatenate(items), items)
        )
        stacked = self._unchanging(self._part(whole))
        return f"list({stacked})" if is_regular else self._pieces(items, stacked, "flat[a:b]")

    def _objects(self, items: list[Any], kind: type) -> str:
        every = [attributes_of(each) for each in items]
        names = [
            x for x in every[0] if is_mentioned(x, self._mentions) or x in declared_fields(kind)
        ]
        if not names or any(each.keys() != every[0].keys() for each in every):
            raise _Irregular
        # Marked as partial, so that no copy is returned in place of the caller's object.
        made = f"{{0}}.instance({self._part(kind)}, %s | {{{{{PARTIAL!r}: True}}}})"
        rows = [[each[name] for name in names] for each in every]
        objects = self._records(items, rows, names, made)
        self.watched[label := f"{self._label} {len(self.watched)}"] = Watched(items)
        given = ", ".join(map(self._part, (label, kind, tuple(names))))
        return f"{{0}}.watched({given}, {objects})"

    def _records(self, items: list[Any], rows: list[Any], names: list[str], made: str) -> str:
        """`made` spells an item, with `%s` for the dict of its values."""
        self._require_distinct(items)
        values = f"dict(zip({self._part(tuple(names))}, row))"
        return f"[{made % values} for row in {self._zipped(rows)}]"
