"""The common form of the values that one name has on several paths, and where it is kept."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ndport.translator.frontend.core.frames import Frame, Function, Generator
from ndport.translator.frontend.core.problems import Distinction
from ndport.translator.frontend.core.values import (
    ARRAY_LIST,
    Box,
    Choice,
    Dict,
    Instance,
    List,
    ListStorage,
    NumberType,
    Partial,
    Range,
    Record,
    Scalar,
    Value,
    View,
    distinct_types,
    dtype_of,
    is_number,
    is_weak,
    python_int,
    size_of,
    types_of,
)
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import BOOL, INT, Buffer, DType, Expr
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.result_forms import Quirk

Seen: TypeAlias = tuple[Value, Facts]  # a value, and what is known on its path
Rebuild: TypeAlias = Callable[[Sequence[Value]], Value]


def parts_of(value: Value) -> tuple[Hashable, Sequence[Value], Rebuild] | None:
    """A compound value's kind, its parts, and how to build one like it from other parts."""
    match value:
        case tuple():
            return ("tuple", len(value)), value, tuple
        case List():
            return ("list", len(value)), value, lambda new: _like(value, List(new))
        case Dict():
            keys = tuple(value)
            return (
                keys,
                list(value.values()),
                lambda new: _like(value, Dict(zip(keys, new, strict=True))),
            )
        case slice():
            return "slice", (value.start, value.stop, value.step), lambda new: slice(*new)
        case Range():
            return "range", (value.start, value.stop, value.step), lambda new: Range(*new)
        case Record():
            kind: tuple[Hashable, ...] = value.kind, value.names, value.cls
            if value.kind == ARRAY_LIST:  # whether its numbers are Python's is no number to carry
                kind = (*kind, value.values[1])
            return kind, value.values, lambda new: replace(value, values=tuple(new))
        case Instance(cls, fields):
            return cls, (fields,), lambda new: Instance(cls, *new)
        case Box(arena, row):
            return arena, (row,), lambda new: Box(arena, *new)
    return None


def holds(value: Value, part: Value) -> bool:
    """Whether this very object is the value, or is inside it."""
    if isinstance(value, Choice):
        return any(holds(option, part) for _, option in value.options)
    found = parts_of(value)
    return value is part or bool(found and any(holds(each, part) for each in found[1]))


def _like(original: List | Dict, copy: List | Dict) -> Value:
    copy.sites, copy.is_frozen = original.sites, original.is_frozen
    copy.identity, copy.is_copy = original.identity, original.is_copy
    return copy


def _with_identity(rebuild: Rebuild, parts: Sequence[Value]) -> Value:
    made = rebuild(parts[:-1])
    made.identity = parts[-1]
    return made


def same(first: Value, second: Value) -> bool:
    """Whether two values are interchangeable, unlike 0, 0.0 and -0.0 or two equal lists."""
    if first is second:
        return True
    if type(first) is not type(second) or isinstance(first, List | Dict):
        return False
    if (left := parts_of(first)) and (right := parts_of(second)):
        return left[0] == right[0] and all(map(same, left[1], right[1]))
    if is_number(first) and not isinstance(first, Scalar):
        return repr(first) == repr(second)
    return bool(first == second)


@dataclass(frozen=True, eq=False)
class Fixed:
    """The same on every path, and made before the paths parted."""

    value: Value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fixed) and same(self.value, other.value)

    __hash__ = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Number:
    """Kept in a mutable variable."""

    dtype: DType
    weak: bool
    at_least: int | None = None
    other_types: tuple[NumberType, ...] = ()  # each has a flag beside the variable


@dataclass(frozen=True)
class Group:
    kind: Hashable
    parts: tuple[Form, ...]
    rebuild: Rebuild = field(compare=False)
    has_identity: bool = False  # as its last part


@dataclass(frozen=True)
class Window:
    """Views of one buffer; `numbers` are their extents and then their linear form."""

    buffer: Buffer
    rank: int
    numbers: tuple[Form, ...]
    example: View = field(compare=False)


@dataclass(frozen=True)
class Owned:
    """Arrays that each path copies into a buffer of the name's own."""

    dtype: DType
    extents: tuple[Form, ...]
    order: tuple[int, ...]
    quirk: Quirk = None
    is_tagged: bool = False  # the items of lists, each with its type; see `item_types`


Form: TypeAlias = Fixed | Number | Group | Window | Owned


@dataclass(frozen=True)
class Summariser:
    start: int  # what is older than this serial is visible at the join
    exact: bool  # never let a copy stand for an array that is visible at the join
    narrow: bool  # an fp32 build, which may round a Python float to float32
    accumulates: bool = False  # the name only ever meets its next value in `name op= value`
    carried: bool = False  # at a loop head, where a run-time number is expected to change
    keeps_types: bool = True  # the numbers are the user's, so their types can show
    unifies: bool = False  # as Numba does, which converts them all to one type
    keeps: Callable[[Distinction], bool] = lambda _: True
    tagged: Container[Buffer] = ()
    carries_identities: bool = False

    def is_visible(self, value: Value, frames: tuple[Frame, ...] = ()) -> bool:
        match value:
            case Scalar():
                conditions = (condition for _, condition in value.other_types)
                return max(map(sizes.age, (value.expr, *conditions))) < self.start
            case View():
                ages = map(sizes.age, value.shape + value.indices)
                return self.sees(value.buffer) and max(ages, default=0) < self.start
            case ListStorage():
                return self.sees(value.buffer)
            case Generator():
                return value.serial < self.start
            case _ if (pools := getattr(value, "pools", None)) is not None:  # of a list's layout
                return all(map(self.is_visible, pools))
            case List() | Dict() if 0 < value.tracked_since < self.start:
                return True
            case Choice():
                return value.tag.serial < self.start
            case List() | Dict() if value.region > self.start and not frames:
                return False
            case List() | Dict() if not self.is_visible(value.identity):
                return False
            case Partial():
                given = (value.function, *value.args, *(item for _, item in value.keywords))
                return all(self.is_visible(item, frames) for item in given)
            case Function():
                defaults = (default for _, default in value.defaults)
                return all(map(self.is_visible, defaults)) and self._sees_frame(
                    value.parent, frames
                )
        found = parts_of(value)
        return not found or all(self.is_visible(part, frames) for part in found[1])

    def sees(self, buffer: Buffer) -> bool:
        return buffer.serial < self.start or buffer.data is not None

    def _sees_frame(self, frame: Frame | None, frames: tuple[Frame, ...]) -> bool:
        if frame is None or frame.serial < self.start or frame in frames:
            return True
        held = (part for each in frame.names.values() for part in (each.value, each.is_bound))
        return (
            frame.has_returned
            and all(self.is_visible(value, (*frames, frame)) for value in held)
            and self._sees_frame(frame.parent, frames)
        )

    def summarise(self, seen: Sequence[Seen]) -> Form | None:
        """The one form that holds each of these values exactly, if there is one."""
        values = [value for value, _ in seen]
        first = values[0]
        expected_to_change = self.carried and isinstance(first, Scalar)
        unchanged = all(same(first, other) for other in values[1:])
        if unchanged and not expected_to_change and self.is_visible(first):
            return Fixed(first)
        if all(map(is_number, values)):
            return self.number(seen)
        if all(isinstance(value, View) for value in values):
            return self._array(seen)
        if any(isinstance(value, List | Dict) and value.slots for value in values):
            return None  # a copy would miss the changes to come
        if all(isinstance(value, List | Dict) and self.is_visible(value) for value in values):
            return None  # each keeps its identity
        compounds = [found for value in values if (found := parts_of(value))]
        if len(compounds) < len(values) or any(kind != compounds[0][0] for kind, *_ in compounds):
            return None
        (kind, _, rebuild), rows = compounds[0], [parts for _, parts, _ in compounds]
        if has_identity := self.carries_identities and isinstance(first, List | Dict):
            rows = [(*row, value.identity) for row, value in zip(rows, values, strict=True)]
            rebuild = partial(_with_identity, rebuild)
        parts = self._columns(rows, seen)
        return None if parts is None else Group(kind, parts, rebuild, has_identity)

    def _columns(
        self, rows: Sequence[Sequence[Value]], seen: Sequence[Seen]
    ) -> tuple[Form, ...] | None:
        inner = replace(self, carried=False, accumulates=False)
        forms = []
        for column in zip(*rows, strict=True):
            pairs = [(value, facts) for value, (_, facts) in zip(column, seen, strict=True)]
            if (form := inner.summarise(pairs)) is None:
                return None
            forms.append(form)
        return tuple(forms)

    def number(self, seen: Sequence[Seen]) -> Number | None:
        values = [value for value, _ in seen]
        kinds = [dtype_of(v).type(0).item() if is_weak(v) else dtype_of(v) for v in values]
        dtype = np.result_type(*(map(dtype_of, values) if self.unifies else kinds))
        if not all(self._converts(value, dtype) for value in values):
            return None
        weak = all(map(is_weak, values))
        keeps_types = self.keeps_types and not self.unifies
        found = {kind for value in values for kind in types_of(value) if keeps_types}
        others = tuple(distinct_types(kind for kind in found if kind.differs_from(dtype, weak)))
        # Only a few bounds are tried, so that a falling counter soon settles.
        for bound in (1, 0, -1) if dtype == INT else ():
            if all(facts.at_most(bound, _as_int(value)) for value, facts in seen):
                return Number(dtype, weak, bound, others)
        return Number(dtype, weak, None, others)

    def rounds(self, value: Value, form: Form) -> bool:
        """Whether the value has this form only because it is the start of a sum."""
        if not isinstance(form, Number) or form.dtype.kind not in "fc":
            return False
        return not replace(self, accumulates=False)._converts(value, form.dtype)

    def _converts(self, value: Value, dtype: DType) -> bool:
        """Whether code computes the same from the value as from its conversion."""
        own = dtype_of(value)
        if type(value) is int and not -(2**63) <= value < 2**63:
            return dtype == np.uint64 and self.accumulates and 0 <= value < 2**64
        if self.unifies or own == dtype or (own == BOOL and is_weak(value) and dtype == INT):
            return True
        differs_in_width = own.kind == dtype.kind and own.kind in "fc"
        if differs_in_width and is_weak(value) and (self.narrow or self.accumulates):
            return True
        if differs_in_width and self.narrow and not self.keeps_types:
            return True
        is_widened = differs_in_width and own.itemsize < dtype.itemsize and self.keeps_types
        if is_widened and (self.narrow or isinstance(value, Scalar)) and not self.keeps("widths"):
            return True
        if isinstance(value, Scalar) or not (is_weak(value) or own.kind == dtype.kind == "f"):
            return False
        if dtype.kind in "iu":
            # A narrow integer wraps around where a Python int would not.
            return self.accumulates and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
        with np.errstate(all="ignore"):
            is_rounded = self.narrow and is_weak(value)
            return is_rounded or bool(dtype.type(value).item() == value or value != value)

    def _array(self, seen: Sequence[Seen]) -> Window | Owned | None:
        views: list[View] = [view for view, _ in seen]
        first = views[0]
        if len({(view.dtype, view.ndim, view.quirk) for view in views}) > 1:
            return None
        # The order of the axes shows in `ravel`, `order="K"` and results.
        long = [
            axis for axis in range(first.ndim) if any(v.shape[axis] != sizes.ONE for v in views)
        ]
        orders = {view.memory_order() for view in views}
        if len({tuple(axis for axis in order if axis in long) for order in orders}) > 1:
            return None
        visible = [self.sees(view.buffer) for view in views]
        if all(visible):
            if len({(view.buffer, view.part, view.writeable) for view in views}) > 1:
                return None
            forms = [form for view in views if (form := view.linear_form()) is not None]
            if len(forms) == len(views):
                rows = [view.shape + form for view, form in zip(views, forms, strict=True)]
                numbers = self._columns([list(map(python_int, row)) for row in rows], seen)
                return Window(first.buffer, first.ndim, numbers or (), first)
            if any(map(self.is_visible, views)):
                return None
        elif any(visible) and self.exact:
            return None
        extents = tuple(self._extent(seen, axis) for axis in range(first.ndim))
        is_tagged = all(view.buffer in self.tagged for view in views)
        return Owned(first.dtype, extents, min(orders), first.quirk, is_tagged)

    def _extent(self, seen: Sequence[Seen], axis: int) -> Form:
        extents: list[Expr] = [view.shape[axis] for view, _ in seen]
        for candidate in dict.fromkeys(extents):
            if sizes.age(candidate) < self.start and all(
                extent == candidate or facts.prove(compare("eq", extent, candidate))
                for extent, (_, facts) in zip(extents, seen, strict=True)
            ):
                return Fixed(python_int(candidate))
        return Number(INT, True, 0)


def _as_int(value: Any) -> Expr:
    """Wrapping arithmetic stays opaque here, since a bound on it must survive overflow."""
    return value.expr if isinstance(value, Scalar) and value.dtype == INT else size_of(value)
