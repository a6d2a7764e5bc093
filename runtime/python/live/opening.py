"""Puts plain containers in the place of a call's objects, so that patterns can describe them."""

from operator import is_
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from ndport.runtime.python.live.columns import (
    LONGEST_WORD,
    Columns,
    is_worth_columns,
    memory_of,
)
from ndport.runtime.python.live.literals import is_named_tuple
from ndport.runtime.python.live.objects import (
    APPENDED,
    CALLED,
    EVERY,
    Mentions,
    attributes_of,
    declared_fields,
    is_object,
    is_read,
)
from ndport.runtime.python.live.parts import INTRINSICS, Built, collection, in_parts, matrix_label
from ndport.runtime.python.live.patterns import MOST_ITEMS
from ndport.translator.frontend.library.intrinsics import code_points
from ndport.translator.result_forms import COLLECTIONS, PARTIAL

_MUTABLE = {list, *COLLECTIONS.values()} - {frozenset, tuple, str}


class Opened(NamedTuple):
    """An object, a list or a dict that the kernel may change."""

    label: str  # its path from a parameter
    kind: type
    contents: dict[Any, Any] | list[Any] | Built


class Again(NamedTuple):
    """The same object as an earlier one."""

    label: str


class Bound(NamedTuple):
    """A bound method."""

    function: Any
    owner: Any


class Tail(NamedTuple):
    """A list to which the code only appends. The kernel gets an empty one, whatever its length."""

    whole: list[Any]


class Opener:
    """Serves one call."""

    def __init__(self, mentions: Mentions, packs: bool = True, is_live: bool = True) -> None:
        """With `packs`, a container of many rows travels in columns, whatever its length."""
        self.mentions, self.packs, self.has_packed = mentions, packs, False
        self._is_live = is_live
        self.originals: dict[str, Any] = {}  # by label
        self.stacks: list[tuple[Any, list[Any]]] = []  # see `Columns`
        self._labels: dict[int, str] = {}
        self._matrices: dict[int, int] = {}  # the number of each sparse one
        self._unfinished: set[int] = set()
        self._copied: set[int] = set()
        self._memory: set[int] = set()
        self._is_split = False  # an object is in the columns of two containers

    def open(self, value: Any, label: str) -> Any:
        """Raises `TypeError` for an object that holds itself."""
        kind = type(value)
        if kind in _MUTABLE or is_object(value):
            return self._lend(value, label, value)
        if kind is str and len(value) > LONGEST_WORD and self.packs and self._is_live:
            self.has_packed = True
            return Built(INTRINSICS, "{0}.string({1})", (code_points(value),))
        if kind is np.ndarray:
            self._memory.add(memory_of(value))
        if built := in_parts(value):
            return self._numbered(value, built) if built.module == "scipy.sparse" else built
        if kind is MethodType and is_object(value.__self__):
            return Bound(value.__func__, self.open(value.__self__, label))
        if kind is tuple or (isinstance(value, tuple) and is_named_tuple(kind)):
            items = [self.open(item, f"{label}[{at}]") for at, item in enumerate(value)]
            return value if all(map(is_, items, value)) else tuple.__new__(kind, items)
        return value

    def _numbered(self, matrix: Any, built: Built) -> Built:
        if not self._is_live:
            return built
        number = self._matrices.setdefault(id(matrix), len(self._matrices) + 1)
        self.originals[matrix_label(number)] = matrix
        return Built(INTRINSICS, f"{{0}}.original({number}, {{1}})", (built,))

    def _lend(self, value: Any, label: str, original: Any) -> Opened | Again:
        if earlier := self._labels.get(id(value)):
            if id(value) in self._unfinished:
                raise TypeError(f"`{label}` is `{earlier}` again; objects must not form a cycle")
            if type(self.originals[earlier]) is not type(original):
                raise TypeError(f"`{label}` grows, and is also `{earlier}`; pass two lists")
            return Again(earlier)
        self._labels[id(value)], self.originals[label] = label, original
        self._unfinished.add(id(value))
        contents = [] if type(original) is Tail else self._contents(value, label)
        self._unfinished.remove(id(value))
        return Opened(label, type(value), contents)

    def _in_columns(self, value: Any, items: list[Any], label: str) -> Built | None:
        is_tried = (self.packs and is_worth_columns(value)) or len(value) > MOST_ITEMS
        columns = Columns(label, self.mentions, self._is_live)
        if packed := columns.of(items) if is_tried else None:
            self.has_packed = True
            groups = (group for group in columns.watched.values() if group.may_change)
            objects = (each for group in groups for each in group.objects)
            self._is_split |= not self._copied.isdisjoint(map(id, objects))
            self._copied |= columns.copied
            self.originals |= columns.watched
            self.stacks += columns.stacks
        return packed

    def has_split_an_alias(self) -> bool:
        """Whether something went into columns that the kernel also gets as itself."""
        return self._is_split or not self._copied.isdisjoint((*self._labels, *self._memory))

    def _each(self, items: list[Any], label: str) -> list[Any]:
        return [self.open(item, f"{label}[{at}]") for at, item in enumerate(items)]

    def _contents(self, value: Any, label: str) -> dict[Any, Any] | list[Any] | Built:
        if type(value) is list:
            return self._in_columns(value, value, label) or self._each(value, label)
        if type(value) in COLLECTIONS.values():
            items = list(value.items() if isinstance(value, dict) else value)
            if (packed := self._in_columns(value, items, label)) or type(value) is not dict:
                return collection(value, packed or self._each(items, label))
            return {key: self.open(item, f"{label}[{key!r}]") for key, item in value.items()}
        fields: dict[str, Any] = {}
        declared = declared_fields(type(value))
        for name, item in attributes_of(value).items():
            is_needed, grows = is_read(name, self.mentions), APPENDED.format(name) in self.mentions
            is_copied = name in declared and CALLED.format(EVERY) in self.mentions  # by `replace`
            if grows and type(item) is list and not (is_needed or is_copied):
                fields[name] = self._lend(item, f"{label}.{name}", Tail(item))
            elif is_needed or grows or name in declared:
                fields[name] = self.open(item, f"{label}.{name}")
            else:
                fields[PARTIAL] = True
        return fields


def holds_object(value: Any) -> bool:
    """Or anything else that must be opened."""
    if type(value) in (tuple, list, dict) or is_named_tuple(type(value)):
        if len(value) > MOST_ITEMS or _is_packed(value):
            return True
        items = value.values() if isinstance(value, dict) else value
        return any(holds_object(item) for item in items if item is not value)
    if type(value) is str:
        return len(value) > LONGEST_WORD
    owner = value.__self__ if type(value) is MethodType else value
    return type(value) in _MUTABLE or is_object(owner) or in_parts(value) is not None


def _is_packed(value: Any) -> bool:
    if type(value) not in (list, dict) or not is_worth_columns(value):
        return False
    items = list(value.items() if type(value) is dict else value)
    return Columns("", frozenset([EVERY]), is_live=True).of(items) is not None
