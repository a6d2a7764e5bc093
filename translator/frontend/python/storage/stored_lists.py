"""Lists whose length is decided at run time. Their items are the rows of an array.

One that grows or shrinks has a holder, and each read of it gives its rows at that moment.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.forms import Number, Summariser, parts_of, same
from ndport.translator.frontend.core.frames import Generator
from ndport.translator.frontend.core.problems import (
    NeedMemory,
    NewItemTypes,
    Problem,
    invalid,
    unsupported,
)
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    ARRAY_LIST,
    AXES,
    Arena,
    Box,
    Choice,
    Dict,
    List,
    ListStorage,
    Record,
    Scalar,
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    python_int,
    scalar,
    size_of,
    types_of,
)
from ndport.translator.frontend.python.storage import item_types, list_memory
from ndport.translator.frontend.python.storage.list_memory import (
    FIRST_CAPACITY,
    ITEMS,
    Holder,
    memory_of,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FLOAT, INT, Buffer, DType, Expr, Var
from ndport.translator.ir.facts import compare

PACKED_LIST = "packed list"
Nesting = tuple[str, ...]  # "list" or "tuple" for each level below the outermost
WITHOUT_AXES = "0-D"  # for items that are arrays, although they are kept as numbers are
MIXED = "mixed"  # only NumPy can take such items, as it converts them too
USE_AN_ARRAY = "allocate an array first, `a = np.zeros(n)`, and store into `a[i]`"


def array_list(
    items: View, weak: bool, storage: Holder | None = None, nesting: Nesting = ()
) -> Record:
    names = ("items", "weak", "storage", "nesting")
    return Record(ARRAY_LIST, names, (items, weak, storage, nesting))


def nesting_of(b: Builder, item: Value) -> tuple[Nesting, bool]:
    """The containers that an item is made of, and whether the numbers in them are weak."""
    if is_array_list(item):
        inner = (MIXED,) if WITHOUT_AXES in item.values[3] else item.values[3]
        return ("list", *inner), item.values[1]
    if isinstance(item, View) or is_number(item):
        is_plain = is_number(item) or item.ndim
        if is_number(item):
            item_types.note(b, [item], dtype_of(item), is_weak(item))
        return () if is_plain else (WITHOUT_AXES,), is_weak(item)
    kind = "tuple" if isinstance(item, tuple) else "list" if isinstance(item, List) else ""
    if kind and item and all(map(is_number, item)) and (form := common_number(b, item)):
        item_types.note(b, item, _row_dtype(item), form.weak)
        is_exact = kind == "list" or all(dtype_of(each) == form.dtype for each in item)
        return (kind if is_exact else MIXED,), form.weak
    if (
        kind
        and item
        and all(isinstance(each, View) and each.dtype == item[0].dtype for each in item)
    ):
        return (kind,), False
    return (MIXED,), False


def _row_dtype(numbers: Sequence[Value]) -> DType:
    return np.result_type(*map(dtype_of, numbers))


def has_types(b: Builder, item: Value, dtype: DType) -> bool:
    """Whether a list that keeps its numbers as `dtype` can tag those of this item."""
    if is_number(item) or dtype not in b.lists.mixed:
        return is_number(item)
    if is_array_list(item):
        is_known = item.values[0].dtype == dtype and item_types.tags_of(b, item.values[0])
    else:
        is_flat = isinstance(item, tuple | List) and item and all(map(is_number, item))
        is_known = is_flat and common_number(b, item) and _row_dtype(item) == dtype
    return bool(is_known) and b.keeps("item types")


def store_types(b: Builder, row: View, item: Value) -> None:
    tags, dtype = item_types.tags_of(b, row), row.dtype
    if tags is None:
        return
    if is_array_list(item):
        given = item_types.tags_of(b, item.values[0])
        assert given
        b.fill(tags, given.read)
    elif is_number(item):
        b.store(tags, [], item_types.tag(b, item, dtype))
    else:
        for position, number in enumerate(item):
            b.store(tags, [sizes.size(position)], item_types.tag(b, number, dtype))
        if dtype not in b.lists.unsettled and any(_is_always(each, dtype) for each in item):
            b.lists.settled.add(row.buffer)


def _is_always(number: Value, dtype: DType) -> bool:
    return all(kind.dtype == dtype for kind in types_of(number))


def as_item(b: Builder, row: Value, weak: bool, nesting: Nesting, tag: Value = None) -> Value:
    """The item that a row stands for."""
    if not nesting:
        return item_types.typed(b, expr_of(row), weak, tag) if is_number(row) else row
    if nesting[0] == WITHOUT_AXES:
        return row
    if nesting[0] == MIXED:
        what = "using an item of this list of run-time length"
        raise unsupported(what, "convert it: np.array").unless(lambda: give_memory(b, row.buffer))
    inner = array_list(row, weak, nesting=nesting[1:])
    return tuple(b.items(inner)) if nesting[0] == "tuple" else inner


def is_array_list(value: Value) -> bool:
    return isinstance(value, Record) and value.kind == ARRAY_LIST


def is_packed_list(value: Value) -> bool:
    return isinstance(value, Record) and value.kind == PACKED_LIST


def is_run_time_list(value: Value) -> bool:
    return is_array_list(value) or is_packed_list(value)


def storage_of(value: Value) -> Holder | None:
    if isinstance(value, ListStorage) or (isinstance(value, Box) and not value.arena.cls):
        return value
    return value.values[2] if is_run_time_list(value) else getattr(value, "storage", None)


def columns_of(items: Record) -> tuple[Record, ...]:
    return items.values[0] if is_packed_list(items) else (items,)


def first_array(items: Record) -> View:
    array: View = columns_of(items)[0].values[0]
    return array


def contents(b: Builder, holder: Holder) -> Record:
    if (memory := memory_of(holder)) is None:
        return array_list(b.empty([sizes.ZERO], FLOAT), False, holder)
    return window(memory, *list_memory.extent(b, holder), holder)


def window(memory: ListStorage, first: Expr, count: Expr, holder: Holder | None = None) -> Record:
    if memory.columns:
        columns = tuple(window(column, first, count) for column in memory.columns)
        names = ("columns", "layout", "storage")
        return Record(PACKED_LIST, names, (columns, memory.layout, holder))
    nesting = (WITHOUT_AXES,) * _holds_arrays_without_axes(memory)
    return array_list(list_memory.rows(memory, first, count), memory.weak, holder, nesting)


def example_of(value: Value) -> Value:
    """The value as it is now, which taking back an attempt will not change."""
    if isinstance(value, Choice):
        return replace(value, options=tuple((x, example_of(each)) for x, each in value.options))
    if is_run_time_list(value) or storage_of(value) or not (found := parts_of(value)):
        return storage_of(value) or value
    copy = found[2]([example_of(part) for part in found[1]])
    if isinstance(value, List | Dict):
        copy.slots = value.slots
    return copy


def _holds_arrays_without_axes(storage: ListStorage) -> bool:
    return not storage.shape and isinstance(storage.examples[0], View)


def common_number(b: Builder, items: Sequence[Value]) -> Number | None:
    return Summariser(0, exact=False, narrow=False).number([(item, b.facts) for item in items])


def new_storage(
    b: Builder, items: Sequence[Value], examples: Sequence[Value]
) -> ListStorage | None:
    """Memory that holds the items now and can take the examples later, if they are all alike."""
    every = [*items, *examples]
    if every and all(map(is_number, every)):
        if not (form := common_number(b, every)):
            return None
        dtype, shape, weak = form.dtype, (), form.weak
    elif every and all(isinstance(each, View) for each in every):
        dtype, shape, weak = every[0].dtype, every[0].shape, False
        if any(each.dtype != dtype or not _has_shape(b, each, shape) for each in every):
            return None
    else:
        return None
    storage = list_memory.allocate(b, dtype, shape, weak, every)
    list_memory.reserve(b, storage, sizes.size(len(items) + FIRST_CAPACITY))
    for position, item in enumerate(items):
        put(b, storage, sizes.size(position), item)
    b.emit(ir.Assign(storage.count, sizes.size(len(items))))
    return storage


def _has_shape(b: Builder, array: View, shape: Sequence[Expr]) -> bool:
    pairs = zip(array.shape, shape, strict=False)
    return array.ndim == len(shape) and all(b.hope(compare("eq", *pair)) for pair in pairs)


def put(b: Builder, storage: ListStorage, position: Expr, item: Value) -> None:
    rows = list_memory.rows(storage, position, sizes.ONE)
    if is_number(item):
        item_types.note(b, [item], rows.dtype, storage.weak)
        b.store(rows, [sizes.ZERO], ops.cast(expr_of(item), rows.dtype))
        if tags := item_types.tags_of(b, rows):
            b.store(tags, [sizes.ZERO], item_types.tag(b, item, rows.dtype))
        return
    row = rows.remap(storage.shape, (sizes.ZERO, *AXES[: len(storage.shape)]))
    with b.arranging(storage.buffer):
        b.fill(row, item.read)
    b.stands_for(row, item)


def fits(b: Builder, storage: ListStorage, item: Value) -> bool:
    if storage.columns:
        return bool(storage.layout.holds(b, item))
    dtype = storage.buffer.dtype
    if isinstance(storage.examples[0], View):
        return isinstance(item, View) and item.dtype == dtype and _has_shape(b, item, storage.shape)
    form = common_number(b, [*storage.examples, item]) if is_number(item) else None
    return form is not None and (form.dtype, form.weak) == (dtype, storage.weak)


def fitting_memory(b: Builder, holder: Holder, item: Value) -> ListStorage:
    memory = memory_of(holder)
    if memory is None or not fits(b, memory, item):
        raise _misfit(b, holder, item)
    return memory


def _misfit(b: Builder, holder: Holder, item: Value) -> NeedMemory:
    text = f"{describe(item)} cannot be kept with the other items of this list at run time"
    if isinstance(holder, Box):
        need = NeedMemory(text, USE_AN_ARRAY, List(), [item])
        return need.unless(lambda: teach(b, holder.arena, ITEMS, item))
    need, lessons = NeedMemory(text, USE_AN_ARRAY, holder, [item]), holder.lessons
    return need.unless(lambda: _keeps_apart(b, item) or b.plans.learn(lessons, [example_of(item)]))


def teach(b: Builder, arena: Arena, name: str, item: Value) -> bool:
    return _keeps_apart(b, item) or b.plans.teach(arena, name, example_of(item))


def _keeps_apart(b: Builder, item: Value) -> bool:
    """A list that a join has copied has no site, so no container could share it."""
    if is_run_time_list(item) and not storage_of(item):
        buffer = first_array(item).buffer
        return buffer not in b.plans.sites and give_memory(b, buffer)
    found = None if storage_of(item) else parts_of(item)
    return found is not None and any(_keeps_apart(b, part) for part in found[1])


def require_movable(b: Builder, owner: Record) -> None:
    """Rows are never overwritten, as a name may still hold one. A pool can lend them out."""
    rows, holder = first_array(owner), storage_of(owner)
    if is_array_list(owner) and (rows.ndim > 1 or owner.values[3]):
        any_shape = replace(rows, shape=tuple(Var("", INT) for _ in rows.shape[1:]))
        raise _misfit(b, holder, any_shape) if holder else made_whole(b, owner)


def is_in_place(owner: Record, key: Value, item: Value) -> bool:
    """Whether an assignment only puts back the array that it read, as `items[i] += x` does."""
    memory = (holder := storage_of(owner)) and memory_of(holder)
    read_at, read = memory.last_read if memory else (None, None)
    return isinstance(item, View) and item is read and same(key, read_at)


def give_memory(b: Builder, buffer: Buffer) -> bool:
    plans = b.plans
    if buffer in plans.sites:
        return plans.grow([plans.sites[buffer]])
    has_boxed = any([plans.box([site]) for site in plans.escaped])  # noqa: C419
    return has_boxed or plans.grow(plans.slices)


def made_whole(b: Builder, owner: Record) -> Problem:
    what = "this change to a list that was made whole at run time"
    problem = unsupported(what, "start from `[]` and append each item")
    return problem.unless(lambda: give_memory(b, first_array(owner).buffer))


def will_change(b: Builder, owner: Record) -> Holder | None:
    if holder := storage_of(owner):
        key = holder.arena if isinstance(holder, Box) else holder
        if key in b.plans.frozen:
            what = "changing a list of the caller's that is also kept in a run-time container"
            raise unsupported(what, "change a copy, and return that")
        b.plans.changed.add(key)
    return holder


def resizable(b: Builder, owner: Record) -> Holder:
    if (holder := will_change(b, owner)) is None:
        raise made_whole(b, owner)
    if memory := memory_of(holder):
        memory.resizes += 1
    return holder


def _encoded(b: Builder, memory: ListStorage, item: Value) -> list[tuple[ListStorage, Value]]:
    """What each column gets of the item."""
    if memory.columns:
        return list(zip(memory.columns, memory.layout.numbers(b, item), strict=True))
    if isinstance(item, View) and item.buffer is memory.buffer:
        raise unsupported("appending an item of a list to that list", "append a .copy()")
    return [(memory, item)]


def store(b: Builder, memory: ListStorage, row: Expr, item: Value) -> None:
    for column, part in _encoded(b, memory, item):
        put(b, column, row, part)


@rule(f"{ARRAY_LIST}.append", f"{PACKED_LIST}.append")
def append(b: Builder, owner: Record, item: Value, /) -> None:
    holder = resizable(b, owner)
    parts = _encoded(b, memory := fitting_memory(b, holder, item), item)
    with list_memory.appending(b, holder, memory) as row:
        for column, part in parts:
            put(b, column, row, part)


@rule("intrinsics.extent_of")
def extent_of(b: Builder, owner: Value, /) -> Value:
    if holder := storage_of(owner):
        return tuple(map(python_int, list_memory.extent(b, holder)))
    return 0, b.call("builtins.len", owner)


@rule("intrinsics.prepend")
def prepend(b: Builder, owner: Value, item: Value, /) -> None:
    if isinstance(owner, List):
        b.will_change(owner, [item])
        owner.insert(0, item)
    elif isinstance(holder := resizable(b, owner), Box):
        b.call("lists.insert", owner, 0, item)
    else:
        require_movable(b, owner)
        parts = _encoded(b, fitting_memory(b, holder, item), item)
        with list_memory.prepending(b, holder) as row:
            for column, part in parts:
                put(b, column, row, part)


@rule(f"{ARRAY_LIST}.extend", f"{PACKED_LIST}.extend")
def extend(b: Builder, owner: Record, iterable: Value, /) -> None:
    def unrolled() -> None:
        for item in b.items(iterable):
            b.call("lists.append", owner, item)

    if isinstance(iterable, Generator):
        b.call("lists.extend", owner, iterable)
    else:
        b.or_else(unrolled, lambda: b.call("lists.extend", owner, iterable))


@rule(f"{ARRAY_LIST}.__iadd__", f"{PACKED_LIST}.__iadd__")
def add_in_place(b: Builder, owner: Record, iterable: Value, /) -> Value:
    extend(b, owner, iterable)
    return owner


@rule(f"{ARRAY_LIST}.pop", f"{PACKED_LIST}.pop")
def pop(b: Builder, owner: Record, index: Value = -1, /) -> Value:
    holder = resizable(b, owner)
    position = sizes.literal(b.facts.simplify(size_of(index, "the position of `pop`")))
    if position != 0:
        require_movable(b, owner)
    if position not in (0, -1):
        return b.call("lists.pop", owner, index)
    count = first_array(owner).shape[0]
    b.require(compare("ge", count, 1), "IndexError", "pop from an empty list", "test it first")
    item = b.call(f"{owner.kind}.__getitem__", owner, position)
    if position == 0:
        list_memory.drop_first(b, holder)
    else:
        list_memory.set_count(b, holder, sizes.sub(count, 1))
    return item


@rule("intrinsics.truncate")
def truncate(b: Builder, owner: Value, count: Value, /) -> None:
    if isinstance(owner, List):
        if owner:
            b.will_change(owner, owner[:1])
            del owner[b.static_int(count, "the length of a list") :]
        return
    require_movable(b, owner)
    list_memory.set_count(b, resizable(b, owner), size_of(count))


@rule("intrinsics.swap")
def swap(b: Builder, owner: Value, first: Value, second: Value, /) -> None:
    in_memory(b, owner)
    if not isinstance(owner, List):
        require_movable(b, owner)
        will_change(b, owner)
        for column in columns_of(owner):
            list_memory.swap(b, column.values[0], size_of(first), size_of(second))


@rule("intrinsics.in_memory")
def in_memory(b: Builder, owner: Value, /, *items: Value) -> None:
    if isinstance(owner, List) and (owner or items):
        raise b.need_memory(owner, items or owner[:1])
    if not isinstance(owner, List) and not is_run_time_list(owner):
        raise invalid("TypeError", f"{describe(owner)} is not a list", "pass a list")


@rule("intrinsics.stored")
def stored(b: Builder, items: Value, /) -> Value:
    return b.keep_in_memory(items) if isinstance(items, List) else items


def as_array(b: Builder, operand: Value) -> Value:
    """An operand of arithmetic, as NumPy converts it. The run may decide its dtype."""
    return b.call("numpy.asarray", operand) if is_run_time_list(operand) else operand


def _is_numpy(value: Value) -> bool:
    return isinstance(value, View) or (is_number(value) and not is_weak(value))


@rule(f"{ARRAY_LIST}.__add__", f"{PACKED_LIST}.__add__")
def concatenate(b: Builder, left: Value, right: Value, /) -> Value:
    if _is_numpy(right):
        return b.call("operator.add", as_array(b, left), right)
    examples, parts = [], []
    for side in (left, right):
        if is_array_list(side) and side.values[0].ndim == 1 and not side.values[3]:
            examples.append(Scalar(Var("", side.values[0].dtype), side.values[1]))
            parts.append(side.values[0])
        elif isinstance(side, List) and all(map(is_number, side)):
            examples += side
            parts += [side] if side else []
        else:
            return b.call("lists.join", left, right)
    if not (form := common_number(b, examples)):
        return b.call("lists.join", left, right)
    item_types.note(b, examples, form.dtype, form.weak)
    joined = b.call("numpy.concatenate", tuple(parts), dtype=form.dtype)
    item_types.tag_joined(b, joined, parts)
    return array_list(joined, form.weak)


@rule(f"{ARRAY_LIST}.__radd__", f"{PACKED_LIST}.__radd__")
def concatenate_after(b: Builder, right: Value, left: Value, /) -> Value:
    if _is_numpy(left):
        return b.call("operator.add", left, as_array(b, right))
    return concatenate(b, left, right)


@rule(f"{ARRAY_LIST}.copy", f"{PACKED_LIST}.copy")
def copy(b: Builder, owner: Record, /) -> Value:
    return b.call(f"{owner.kind}.__getitem__", owner, slice(None))


@rule(f"{ARRAY_LIST}.__getitem__")
def get_item(b: Builder, owner: Record, key: Value) -> Value:
    items, weak, storage, nesting = owner.values
    if not isinstance(key, slice):
        size_of(key, "an index into a list")
    is_view = nesting == (WITHOUT_AXES,) and not isinstance(key, slice)
    found = b.call("operator.getitem", items, (key, ...) if is_view else key)
    if isinstance(key, slice):
        return array_list(
            item_types.copy(b, found) if found.ndim == 1 and not nesting else found,
            weak,
            nesting=nesting,
        )
    if memory := storage and memory_of(storage):
        memory.last_read = key, found
    tags = item_types.tags_of(b, items)
    return as_item(b, found, weak, nesting, tags and b.call("operator.getitem", tags, key))


@rule(f"{ARRAY_LIST}.__setitem__")
def set_item(b: Builder, owner: Record, key: Value, item: Value) -> None:
    items, weak, storage, _ = owner.values
    if is_in_place(owner, key, item):
        return
    if isinstance(key, slice):
        b.call("lists.assign_slice", owner, key, item)
        return
    size_of(key, "an index into a list")
    require_movable(b, owner)
    if will_change(b, owner):
        fitting_memory(b, storage, item)
    elif not is_number(item):
        raise made_whole(b, owner)
    elif dtype_of(item) != items.dtype:
        form = common_number(b, [Scalar(Var("", items.dtype), weak), item])
        if form is None or form.dtype != items.dtype:
            raise made_whole(b, owner)
    item_types.note(b, [item], items.dtype, weak)
    if items.buffer in b.lists.settled and not _is_always(item, items.dtype):
        b.lists.unsettled.add(items.dtype)
        raise NewItemTypes
    b.call("operator.setitem", items, key, item)
    if tags := item_types.tags_of(b, items):
        b.call("operator.setitem", tags, key, scalar(item_types.tag(b, item, items.dtype)))
