"""Lists whose length is decided at run time. Their items are the rows of an array.

One that grows or shrinks has a `ListStorage`, and each read of it gives its rows at that moment.
"""

from collections.abc import Sequence

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.forms import Number, Summariser, same
from ndport.translator.frontend.core.problems import NeedMemory, Problem, StartOver, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    AXES,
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
    scalar,
    size_of,
    types_of,
)
from ndport.translator.frontend.python import item_types
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Buffer, DType, Expr, Var
from ndport.translator.ir.facts import compare

ARRAY_LIST = "array list"
PACKED_LIST = "packed list"
Nesting = tuple[str, ...]  # "list" or "tuple" for each level below the outermost
WITHOUT_AXES = "0-D"  # for items that are arrays, although they are kept as numbers are
_MIXED = "mixed"  # only NumPy can take such items, as it converts them too
_FIRST_CAPACITY = 16
USE_AN_ARRAY = "allocate an array first, `a = np.zeros(n)`, and store into `a[i]`"


def array_list(
    items: View, weak: bool, storage: ListStorage | None = None, nesting: Nesting = ()
) -> Record:
    names = ("items", "weak", "storage", "nesting")
    return Record(ARRAY_LIST, names, (items, weak, storage, nesting))


def nesting_of(b: Builder, item: Value) -> tuple[Nesting, bool]:
    """The containers that an item is made of, and whether the numbers in them are weak."""
    if is_array_list(item):
        inner = (_MIXED,) if WITHOUT_AXES in item.values[3] else item.values[3]
        return ("list", *inner), item.values[1]
    if isinstance(item, View) or is_number(item):
        is_plain = is_number(item) or item.ndim
        if is_number(item):
            item_types.note(b, [item], dtype_of(item), is_weak(item))
        return () if is_plain else (WITHOUT_AXES,), is_weak(item)
    kind = "tuple" if isinstance(item, tuple) else "list" if isinstance(item, List) else ""
    if kind and item and all(map(is_number, item)) and (form := _common_number(b, item)):
        item_types.note(b, item, _row_dtype(item), form.weak)
        is_exact = kind == "list" or all(dtype_of(each) == form.dtype for each in item)
        return (kind if is_exact else _MIXED,), form.weak
    if (
        kind
        and item
        and all(isinstance(each, View) and each.dtype == item[0].dtype for each in item)
    ):
        return (kind,), False
    return (_MIXED,), False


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
        is_known = is_flat and _common_number(b, item) and _row_dtype(item) == dtype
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
    if nesting[0] == _MIXED:
        raise unsupported("using an item of this list of run-time length", "convert it: np.array")
    inner = array_list(row, weak, nesting=nesting[1:])
    return tuple(b.items(inner)) if nesting[0] == "tuple" else inner


def is_array_list(value: Value) -> bool:
    return isinstance(value, Record) and value.kind == ARRAY_LIST


def is_packed_list(value: Value) -> bool:
    return isinstance(value, Record) and value.kind == PACKED_LIST


def is_run_time_list(value: Value) -> bool:
    return is_array_list(value) or is_packed_list(value)


def storage_of(value: Value) -> ListStorage | None:
    if isinstance(value, ListStorage):
        return value
    return value.values[2] if is_run_time_list(value) else getattr(value, "storage", None)


def _rows(storage: ListStorage, first: Expr, count: Expr) -> View:
    shape = (count, *storage.shape)
    at = (sizes.add(first, AXES[0]), *AXES[1 : len(shape)])
    return View(storage.buffer, shape, (sizes.flat_index(shape, at),))


def contents(b: Builder, storage: ListStorage) -> Record:
    if storage.columns:
        columns = tuple(contents(b, column) for column in storage.columns)
        return Record(PACKED_LIST, ("columns", "pool", "storage"), (columns, storage.pool, storage))
    first, count = b.let(storage.first), b.let(storage.count)
    b.assume(ops.all_of(compare("ge", first, 0), compare("ge", count, 0)))
    nesting = (WITHOUT_AXES,) * _holds_arrays_without_axes(storage)
    return array_list(_rows(storage, first, count), storage.weak, storage, nesting)


def _holds_arrays_without_axes(storage: ListStorage) -> bool:
    return not storage.shape and isinstance(storage.examples[0], View)


def _common_number(b: Builder, items: Sequence[Value]) -> Number | None:
    return Summariser(0, exact=False, narrow=False).number([(item, b.facts) for item in items])


def new_storage(
    b: Builder, items: Sequence[Value], examples: Sequence[Value]
) -> ListStorage | None:
    """Memory that holds the items now and can take the examples later, if they are all alike."""
    every = [*items, *examples]
    if every and all(map(is_number, every)):
        if not (form := _common_number(b, every)):
            return None
        dtype, shape, weak = form.dtype, (), form.weak
    elif every and all(isinstance(each, View) for each in every):
        dtype, shape, weak = every[0].dtype, every[0].shape, False
        if any(each.dtype != dtype or not _has_shape(b, each, shape) for each in every):
            return None
    else:
        return None
    buffer = Buffer("", dtype, (sizes.ZERO,), growable=True)
    b.emit(ir.Alloc(buffer))
    if is_number(every[0]):
        item_types.allocate_tags(b, buffer)
    first, count, capacity = (b.variable(name, sizes.ZERO) for name in ("first", "count", "room"))
    storage = ListStorage(buffer, first, count, capacity, shape, weak, tuple(every))
    _reserve(b, storage, sizes.size(len(items) + _FIRST_CAPACITY))
    for position, item in enumerate(items):
        _put(b, storage, sizes.size(position), item)
    b.emit(ir.Assign(count, sizes.size(len(items))))
    return storage


def _has_shape(b: Builder, array: View, shape: Sequence[Expr]) -> bool:
    pairs = zip(array.shape, shape, strict=False)
    return array.ndim == len(shape) and all(b.hope(compare("eq", *pair)) for pair in pairs)


def _reserve(b: Builder, storage: ListStorage, capacity: Expr) -> None:
    b.emit(ir.Resize(storage.buffer, sizes.mul(capacity, *storage.shape)))
    if tags := b.lists.tags.get(storage.buffer):
        b.emit(ir.Resize(tags, capacity))
    b.emit(ir.Assign(storage.capacity, capacity))


def _put(b: Builder, storage: ListStorage, position: Expr, item: Value) -> None:
    rows = _rows(storage, position, sizes.ONE)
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
    dtype = storage.buffer.dtype
    if isinstance(storage.examples[0], View):
        return isinstance(item, View) and item.dtype == dtype and _has_shape(b, item, storage.shape)
    form = _common_number(b, [*storage.examples, item]) if is_number(item) else None
    return form is not None and (form.dtype, form.weak) == (dtype, storage.weak)


def _require_fit(b: Builder, storage: ListStorage, item: Value) -> None:
    if not fits(b, storage, item):
        text = "the items of a list that changes at run time must have one dtype and one shape"
        raise NeedMemory(text, USE_AN_ARRAY, storage, [item])


def make_room(b: Builder, storage: ListStorage, used: Expr, needed: Expr) -> None:
    """Grow to `needed` items at least, and keep the first `used`."""
    with b.when(compare("gt", needed, b.let(storage.capacity))), b.arranging(storage.buffer):
        b.assume(compare("ge", used, 0))
        kept = View(storage.buffer, (sizes.mul(used, *storage.shape),), AXES[:1])
        arrays = [each for each in (kept, item_types.tags_of(b, kept)) if each]
        saved = list(map(b.copy, arrays))
        _reserve(b, storage, sizes.mul(needed, 2))
        for array, old in zip(arrays, saved, strict=True):
            b.fill(array, old.read)


def is_in_place(owner: Record, key: Value, item: Value) -> bool:
    """Whether an assignment only puts back the array that it read, as `items[i] += x` does."""
    storage = storage_of(owner)
    read_at, read = storage.last_read if storage else (None, None)
    return isinstance(item, View) and item is read and same(key, read_at)


def resizable(owner: Record, method: str) -> ListStorage:
    if (storage := storage_of(owner)) is None:
        rewrite = "start from `[]` and append each item"
        raise unsupported(f"`.{method}` of a list that was made whole at run time", rewrite)
    storage.resizes += 1
    return storage


@rule(f"{ARRAY_LIST}.append")
def append(b: Builder, owner: Record, item: Value, /) -> None:
    storage = resizable(owner, "append")
    _require_fit(b, storage, item)
    if isinstance(item, View) and item.buffer is storage.buffer:
        raise unsupported("appending an item of a list to that list", "append a .copy()")
    count = b.let(storage.count)
    end = sizes.add(b.let(storage.first), count)
    make_room(b, storage, end, sizes.add(end, 1))
    _put(b, storage, end, item)
    b.emit(ir.Assign(storage.count, sizes.add(count, 1)))


@rule(f"{ARRAY_LIST}.extend", f"{PACKED_LIST}.extend")
def extend(b: Builder, owner: Record, iterable: Value, /) -> None:
    for item in b.items(iterable):
        b.call(f"{owner.kind}.append", owner, item)


@rule(f"{ARRAY_LIST}.__iadd__", f"{PACKED_LIST}.__iadd__")
def add_in_place(b: Builder, owner: Record, iterable: Value, /) -> Value:
    extend(b, owner, iterable)
    return owner


@rule(f"{ARRAY_LIST}.pop")
def pop(b: Builder, owner: Record, index: Value = -1, /) -> Value:
    storage = resizable(owner, "pop")
    position = b.static_int(index, "the position of `pop`", (0, -1))
    # Rows are never overwritten, as a name may still hold one.
    if position != 0 and (position != -1 or isinstance(storage.examples[0], View)):
        raise unsupported("this `pop` from a list that changes at run time", USE_AN_ARRAY)
    now = contents(b, storage)
    count = now.values[0].shape[0]
    b.require(compare("ge", count, 1), "IndexError", "pop from an empty list", "test it first")
    item = get_item(b, now, position)
    b.emit(ir.Assign(storage.count, sizes.sub(count, 1)))
    if position == 0:
        b.emit(ir.Assign(storage.first, sizes.add(b.let(storage.first), 1)))
    return item


@rule(f"{ARRAY_LIST}.popleft", f"{PACKED_LIST}.popleft", "list.popleft")
def pop_first(b: Builder, owner: Value, /) -> Value:
    return b.call(f"{getattr(owner, 'kind', 'list')}.pop", owner, 0)


def as_array(b: Builder, operand: Value) -> Value:
    """An operand of arithmetic, as NumPy converts it. The run may decide its dtype."""
    return b.call("numpy.asarray", operand) if is_array_list(operand) else operand


def _is_numpy(value: Value) -> bool:
    return isinstance(value, View) or (is_number(value) and not is_weak(value))


@rule(f"{ARRAY_LIST}.__add__")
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
            raise unsupported(f"adding {describe(side)} to a list", "use np.concatenate")
    if not (form := _common_number(b, examples)):
        raise unsupported("a run-time list of numbers of several types", "use np.concatenate")
    item_types.note(b, examples, form.dtype, form.weak)
    joined = b.call("numpy.concatenate", tuple(parts), dtype=form.dtype)
    item_types.tag_joined(b, joined, parts)
    return array_list(joined, form.weak)


@rule(f"{ARRAY_LIST}.__radd__")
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
    if storage:
        storage.last_read = key, found
    tags = item_types.tags_of(b, items)
    return as_item(b, found, weak, nesting, tags and b.call("operator.getitem", tags, key))


@rule(f"{ARRAY_LIST}.__setitem__")
def set_item(b: Builder, owner: Record, key: Value, item: Value) -> None:
    items, weak, storage, nesting = owner.values
    if is_in_place(owner, key, item):
        return
    if items.ndim > 1 or nesting or isinstance(key, slice) or not is_number(item):
        raise unsupported("this assignment into a list of run-time length", USE_AN_ARRAY)
    size_of(key, "an index into a list")
    if storage:
        _require_fit(b, storage, item)
    elif dtype_of(item) != items.dtype:
        form = _common_number(b, [Scalar(Var("", items.dtype), weak), item])
        if form is None or form.dtype != items.dtype:
            text = f"{describe(item)} cannot be stored in a run-time list of {items.dtype}"
            raise Problem("type", text, USE_AN_ARRAY)
    item_types.note(b, [item], items.dtype, weak)
    if items.buffer in b.lists.settled and not _is_always(item, items.dtype):
        b.lists.unsettled.add(items.dtype)
        raise StartOver
    b.call("operator.setitem", items, key, item)
    if tags := item_types.tags_of(b, items):
        b.call("operator.setitem", tags, key, scalar(item_types.tag(b, item, items.dtype)))
