"""How an item of any kind is kept in columns of numbers.

An array is its offset and extents in a pool that only grows. A tuple is its parts. So is a list, a
dict or an object, for as long as nothing changes it: the first change sends its site to an arena,
and from then on it is the number of its row there. Items of several kinds get a column of tags.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.forms import Number, parts_of
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import Replan
from ndport.translator.frontend.core.values import (
    AXES,
    SUBTREE,
    Arena,
    Box,
    Choice,
    Class,
    Dict,
    External,
    Instance,
    List,
    ListStorage,
    Scalar,
    Site,
    Value,
    View,
    class_of,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    python_int,
    size_of,
    types_of,
)
from ndport.translator.frontend.python.storage import list_memory, stored_lists
from ndport.translator.frontend.python.storage.stored_lists import common_number, storage_of
from ndport.translator.frontend.python.string_values import (
    CODE,
    MOST_STRINGS,
    for_the_run,
    is_run_time_string,
)
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import compare
from ndport.translator.result_forms import UNKNOWN_IDENTITY

ANY_INT = Scalar(Var("", INT), weak=True)
_LONGEST_BY_VALUE = 16


class NoLayout(Exception):
    pass


class Layout(ABC):
    columns: list[Sequence[Value]]  # examples of the numbers in each
    parts: Sequence[Layout] = ()

    @abstractmethod
    def holds(self, b: Builder, item: Value) -> bool:
        """Emits nothing, so it may ask for cases."""

    @abstractmethod
    def encode(self, b: Builder, item: Value) -> list[Value]: ...

    @abstractmethod
    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value: ...

    def numbers(self, b: Builder, item: Value) -> list[Value]:
        """A whole item has a column even if it needs none, for the list's length."""
        return self.encode(b, b.resolve(item)) or [0]

    @property
    def pools(self) -> list[ListStorage]:
        return [pool for part in self.parts for pool in part.pools]


@dataclass(eq=False)
class Numbers(Layout):
    examples: Sequence[Value]
    form: Number

    def __post_init__(self) -> None:
        self.columns = [self.examples]

    def holds(self, b: Builder, item: Value) -> bool:
        form = common_number(b, [*self.examples, item]) if is_number(item) else None
        return form is not None and (form.dtype, form.weak) == (self.form.dtype, self.form.weak)

    def encode(self, b: Builder, item: Value) -> list[Value]:
        return [item]

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        return next(numbers)


@dataclass(eq=False)
class Constant(Layout):
    value: Value
    columns: list[Sequence[Value]] = field(default_factory=list)

    def holds(self, b: Builder, item: Value) -> bool:
        return _is_constant(item) and _constant_key(item) == _constant_key(self.value)

    def encode(self, b: Builder, item: Value) -> list[Value]:
        return []

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        return self.value


@dataclass(eq=False)
class Pooled(Layout):
    pool: ListStorage
    ndim: int
    may_change: bool = True  # so that a copy could be told from its array
    _lent: dict[View, list[Value]] = field(default_factory=dict)  # those that are in the pool

    def __post_init__(self) -> None:
        self.columns = [[ANY_INT]] * (self.ndim + 1)

    @property
    def pools(self) -> list[ListStorage]:
        return [self.pool]

    def holds(self, b: Builder, item: Value) -> bool:
        kind = self.pool.buffer.dtype, self.ndim, None
        return isinstance(item, View) and (item.dtype, item.ndim, item.quirk) == kind

    def encode(self, b: Builder, item: Value) -> list[Value]:
        if item in self._lent:
            return self._lent[item]
        source = b.copy(item) if item.buffer is self.pool.buffer else item
        offset = list_memory.take_rows(b, self.pool, item.size)
        target = self.decode(b, map(python_int, (offset, *item.shape)))
        with b.arranging(self.pool.buffer):
            b.fill(target, source.read)
        if self.may_change:
            b.stands_for(target, item)
        return self._lent[target]

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        fields = [next(numbers) for _ in self.columns]
        offset, *shape = map(size_of, fields)
        for number in (offset, *shape):
            b.assume(compare("ge", number, 0))
        index = sizes.add(offset, sizes.flat_index(shape, AXES[: len(shape)]))
        array = View(self.pool.buffer, tuple(shape), (index,))
        self._lent[array] = fields
        return array


@dataclass(eq=False)
class Boxed(Layout):
    arena: Arena

    def __post_init__(self) -> None:
        self.columns = [[ANY_INT]]

    def holds(self, b: Builder, item: Value) -> bool:
        return isinstance(box := _box_of(item), Box) and box.arena is self.arena

    def encode(self, b: Builder, item: Value) -> list[Value]:
        return [_box_of(item).row]

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        box = Box(self.arena, Scalar(expr_of(next(numbers)), weak=True))
        return (
            Instance(self.arena.cls, box)
            if self.arena.cls and self.arena.cls is not SUBTREE
            else box
        )


@dataclass(eq=False)
class Group(Layout):
    example: Value
    parts: Sequence[Layout]
    sites: frozenset[Site] = frozenset()
    has_identity: bool = False  # in its last column

    def __post_init__(self) -> None:
        self.columns = [column for part in self.parts for column in part.columns]
        self.columns += [[ANY_INT]] * self.has_identity

    @property
    def container(self) -> List | Dict | None:
        """The example's, unless it is as immutable as a tuple."""
        return own if isinstance(own := _container_of(self.example), List | Dict) else None

    def holds(self, b: Builder, item: Value) -> bool:
        if _must_be_shared(b, item) or _group_key(item) != _group_key(self.example):
            return False
        pairs = zip(self.parts, parts(item), strict=True)
        return all(layout.holds(b, b.resolve(part)) for layout, part in pairs)

    def encode(self, b: Builder, item: Value) -> list[Value]:
        if isinstance(container := _container_of(item), List | Dict):
            container.region = container.serial = 0  # the copy would miss a change
            self.sites |= container.sites
            b.plans.copied[id(container)] = container
        pairs = zip(self.parts, parts(item), strict=True)
        numbers = [x for layout, part in pairs for x in layout.encode(b, b.resolve(part))]
        return [*numbers, b.identity_of(container)] if self.has_identity else numbers

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        found = parts_of(_container_of(self.example))
        assert found
        b.note_copy(made := found[2]([part.decode(b, numbers) for part in self.parts]))
        if isinstance(made, List | Dict):
            made.sites = self.sites
            made.identity = next(numbers) if self.has_identity else UNKNOWN_IDENTITY
        return Instance(self.example.cls, made) if isinstance(self.example, Instance) else made


class Strings(Group):
    """Any strings, as their code points."""

    def holds(self, b: Builder, item: Value) -> bool:
        return isinstance(item, str) or is_run_time_string(item)

    def encode(self, b: Builder, item: Value) -> list[Value]:
        return super().encode(b, for_the_run(b, item))


@dataclass(eq=False)
class Either(Layout):
    parts: Sequence[Layout]

    def __post_init__(self) -> None:
        self.columns = [[ANY_INT], *(column for part in self.parts for column in part.columns)]

    def holds(self, b: Builder, item: Value) -> bool:
        return any(part.holds(b, item) for part in self.parts)

    def encode(self, b: Builder, item: Value) -> list[Value]:
        numbers = [tag := next(n for n, part in enumerate(self.parts) if part.holds(b, item))]
        for number, part in enumerate(self.parts):
            numbers += part.encode(b, item) if number == tag else map(_zero, part.columns)
        return numbers

    def decode(self, b: Builder, numbers: Iterator[Value]) -> Value:
        tag = b.let(expr_of(next(numbers)), "kind")
        options = ((frozenset([n]), part.decode(b, numbers)) for n, part in enumerate(self.parts))
        return Choice(tag, tuple(options))


def _zero(examples: Sequence[Value]) -> Value:
    number = dtype_of(examples[0]).type(0)
    return number.item() if is_weak(examples[0]) else number


def _is_constant(value: Value) -> bool:
    if isinstance(value, Function):
        return value.parent is None and not value.defaults
    is_member = (cls := class_of(value)) is not None and cls.kind == "enum"
    return is_member or value is None or isinstance(value, str | type | np.dtype | External | Class)


def _constant_key(value: Value) -> Value:
    if isinstance(value, Function):
        return Function, value.node, *value.attributes.items()
    return type(value), value


def _container_of(value: Value) -> Value:
    return value.fields if isinstance(value, Instance) else value


def _box_of(value: Value) -> Value:
    return storage_of(value) or _container_of(value)


def parts(value: Value) -> Sequence[Value]:
    found = parts_of(_container_of(value))
    return found[1] if found else ()


def _group_key(value: Value) -> Value:
    found = parts_of(_container_of(value))
    return found and (type(value), class_of(value), found[0])


def _is_list(value: Value) -> bool:
    return bool(
        isinstance(value, List) or storage_of(value) or stored_lists.is_run_time_list(value)
    )


def _sites(b: Builder, value: Value) -> frozenset[Site]:
    if stored_lists.is_run_time_list(value) and not storage_of(value):
        site = b.plans.sites.get(stored_lists.first_array(value).buffer)
        return frozenset([site] if site else [])
    return getattr(_box_of(value), "sites", frozenset())


def _must_be_shared(b: Builder, value: Value) -> bool:
    """Whether a copy cannot stand for it."""
    container = _container_of(value)
    if isinstance(container, List | Dict) and not storage_of(value):
        is_linked = isinstance(value, Instance) and _holds_object(value, value.cls)
        return bool(container.slots or is_linked or b.plans.arena_at(container.sites))
    return isinstance(container, Box) or _is_list(value)


def _holds_object(value: Value, cls: Class) -> bool:
    inside = (x for each in parts(value) for x in _options_of(each))
    return any(class_of(each) is cls or _holds_object(each, cls) for each in inside)


def _options_of(value: Value) -> list[Value]:
    return [x for _, x in value.options] if isinstance(value, Choice) else [value]


def layout_for(b: Builder, examples: Iterable[Value]) -> Layout:
    """Allocates the pools. Raises `NoLayout`, or `Replan` if some containers need new plans."""
    planner = _Planner(b)
    layout = planner.layout(examples)
    if planner.has_replanned:
        raise Replan
    return layout


class _Planner:
    def __init__(self, b: Builder) -> None:
        self.b, self.has_replanned = b, False

    def layout(self, examples: Iterable[Value], will_change: bool = False) -> Layout:
        kinds: dict[Hashable, list[Value]] = {}
        for each in examples:
            for option in _options_of(each):
                # Such a dict is from an earlier attempt. It is a hash table now.
                if not (isinstance(option, Dict) and option.sites & self.b.plans.hashed):
                    kinds.setdefault(self._kind(option), []).append(option)
        if self.b.plans.is_open and self.b.plans.lengthen_tuples(x[0] for x in kinds.values()):
            raise Replan
        strings = [key for key, (x, *_) in kinds.items() if type(x) is str]
        texts = [key for key, (x, *_) in kinds.items() if is_run_time_string(x)]
        options: list[Layout] = []
        if texts or (len(strings) > MOST_STRINGS and self.b.plans.makes_strings):
            kinds = {key: alike for key, alike in kinds.items() if key not in (*strings, *texts)}
            pool = stored_lists.new_storage(self.b, [], [CODE.type(0)])
            assert pool
            fields = Constant("str"), Pooled(pool, 1, may_change=False)
            options.append(Strings(for_the_run(self.b, " "), fields))
        options += (x for alike in kinds.values() for x in self._options(alike, will_change))
        return options[0] if len(options) == 1 else Either(options) if options else Constant(None)

    def _kind(self, value: Value) -> Value:
        if is_number(value):
            return "number"
        if isinstance(value, View) and not value.quirk:
            return value.dtype, value.ndim
        if _is_constant(value):
            return _constant_key(value)
        if _is_list(value):
            return "list"
        if isinstance(value, Box):
            return value.arena.cls
        if isinstance(value, Instance) and self._arena([value]):
            return value.cls
        if not (key := _group_key(value)):
            raise NoLayout
        return key

    def _options(self, alike: list[Value], will_change: bool) -> list[Layout]:
        b, first = self.b, alike[0]
        if is_number(first):
            return self._numbers(alike)
        if isinstance(first, View):
            pool = stored_lists.new_storage(b, [], [first.dtype.type(0)])
            assert pool
            return [Pooled(pool, first.ndim)]
        if _is_constant(first):
            return [Constant(first)]
        is_copied = len(set(map(_group_key, alike))) == 1 and not any(
            _must_be_shared(b, each)
            or (_is_list(each) and (will_change or len(each) > _LONGEST_BY_VALUE))
            for each in alike
        )
        if is_copied:
            return [self._group(alike)]
        # A global cannot change, and has no site.
        fixed = [x for x in alike if isinstance(_box_of(x), List | Dict) and not _sites(b, x)]
        shared = [x for x in alike if not any(x is each for each in fixed)]
        groups = {
            _group_key(x): [y for y in fixed if _group_key(y) == _group_key(x)] for x in fixed
        }
        return [*map(self._group, groups.values()), *([self._shared(shared)] if shared else [])]

    def _numbers(self, numbers: list[Value]) -> list[Layout]:
        kinds = (tuple(types_of(x)) if isinstance(x, Scalar) else repr(x) for x in numbers)
        numbers = list(dict(zip(kinds, numbers, strict=True)).values())
        if form := common_number(self.b, numbers):
            return [Numbers(numbers, form)]
        by_dtype = {
            dtype_of(x): [y for y in numbers if dtype_of(y) == dtype_of(x)] for x in numbers
        }
        if len(by_dtype) == 1:
            raise NoLayout
        return [layout for some in by_dtype.values() for layout in self._numbers(some)]

    def _group(self, alike: list[Value]) -> Layout:
        columns = zip(*map(parts, alike), strict=True)
        sites = frozenset[Site]().union(*(_sites(self.b, each) for each in alike))
        is_collection = "_class" in getattr(alike[0], "names", ())
        layouts = [self.layout(column, is_collection) for column in columns]
        is_mutable = isinstance(_container_of(alike[0]), List | Dict)
        return Group(alike[0], layouts, sites, is_mutable and self.b.carries_identities)

    def _arena(self, values: Sequence[Value]) -> Arena | None:
        boxes = [box.arena.root for x in values if isinstance(box := _box_of(x), Box)]
        sites = (site for each in values for site in _sites(self.b, each))
        return boxes[0] if boxes else self.b.plans.arena_at(sites)

    def _shared(self, alike: list[Value]) -> Layout:
        plans, sites = self.b.plans, [_sites(self.b, each) for each in alike]
        boxes = [box.arena for each in alike if isinstance(box := _box_of(each), Box)]
        if (
            not plans.is_open
            or self.b.is_importing
            or sum(map(bool, sites)) + len(boxes) < len(alike)
        ):
            raise NoLayout
        if isinstance(alike[0], Dict):
            self.has_replanned |= any([plans.hash(each) for each in alike])  # noqa: C419
            return Constant(None)
        is_new = plans.box(frozenset[Site]().union(*sites), boxes)
        arena = self._arena(alike)
        assert arena
        if is_new and not arena.cls:  # which spares an attempt for each arena
            lists = (storage_of(each) or each for each in alike)
            known: Value = (
                getattr(x, "examples", x) for x in lists if isinstance(x, List | ListStorage)
            )
            items = (item for some in known for item in some)
            arena.examples.setdefault(list_memory.ITEMS, []).extend(
                map(stored_lists.example_of, items)
            )
        self.has_replanned |= is_new
        return Boxed(arena)
