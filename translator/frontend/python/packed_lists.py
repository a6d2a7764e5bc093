"""Lists that grow at run time and hold tuples of numbers, or arrays whose shapes differ.

Each field of a tuple has a stored list of its own. An array is a tuple of its offset and its
extents, and its elements lie in a pool that only grows.
"""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import NeedMemory, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    AXES,
    ListStorage,
    Record,
    Scalar,
    Value,
    View,
    is_number,
    python_int,
    size_of,
)
from ndport.translator.frontend.python import stored_lists
from ndport.translator.frontend.python.stored_lists import PACKED_LIST, USE_AN_ARRAY, get_item
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import compare


def _kind(item: Value) -> tuple[object, ...] | None:
    if isinstance(item, View) and item.ndim:
        return item.dtype, item.ndim
    return (len(item),) if isinstance(item, tuple) and item and all(map(is_number, item)) else None


def new_storage(
    b: Builder, items: Sequence[Value], examples: Sequence[Value]
) -> ListStorage | None:
    every = [*items, *examples]
    kinds = set(map(_kind, every))
    if len(kinds) != 1 or None in kinds:
        return None
    pool, fields = None, list(zip(*every, strict=True)) if type(every[0]) is tuple else []
    if not fields:
        pool = stored_lists.new_storage(b, [], [every[0].dtype.type(0)])
        fields = [(Scalar(Var("", INT), weak=True),)] * (every[0].ndim + 1)
    columns = [found for field in fields if (found := stored_lists.new_storage(b, [], field))]
    if len(columns) < len(fields):
        return None
    storage = replace(columns[0], examples=tuple(every), columns=tuple(columns), pool=pool)
    for item in items:
        append(b, stored_lists.contents(b, storage), item)
    return storage


def _pooled(b: Builder, pool: ListStorage, array: View) -> tuple[Value, ...]:
    if array.buffer is pool.buffer:
        raise unsupported("appending an item of a list to that list", "append a .copy()")
    offset = b.let(pool.count)
    end = sizes.add(offset, array.size)
    stored_lists.make_room(b, pool, offset, end)
    fields = tuple(map(python_int, (offset, *array.shape)))
    target = _array(b, pool, fields)
    with b.arranging(pool.buffer):
        b.fill(target, array.read)
    b.stands_for(target, array)
    b.emit(ir.Assign(pool.count, end))
    return fields


def _array(b: Builder, pool: ListStorage, fields: Sequence[Value]) -> View:
    offset, *shape = map(size_of, fields)
    for number in (offset, *shape):
        b.assume(compare("ge", number, 0))
    index = sizes.add(offset, sizes.flat_index(shape, AXES[: len(shape)]))
    return View(pool.buffer, tuple(shape), (index,))


def _item(b: Builder, pool: ListStorage | None, fields: Sequence[Value]) -> Value:
    return _array(b, pool, fields) if pool else tuple(fields)


@rule(f"{PACKED_LIST}.append")
def append(b: Builder, owner: Record, item: Value, /) -> None:
    storage = stored_lists.resizable(owner, "append")
    columns = owner.values[0]
    fits = _kind(item) == _kind(storage.examples[0])
    if fits and not storage.pool:
        pairs = zip(storage.columns, item, strict=True)
        fits = all(stored_lists.fits(b, column, field) for column, field in pairs)
    if not fits:
        text = "the items of a list that changes at run time must have one type"
        raise NeedMemory(text, USE_AN_ARRAY, storage, [item])
    fields = _pooled(b, storage.pool, item) if storage.pool else item
    for column, field in zip(columns, fields, strict=True):
        stored_lists.append(b, column, field)


@rule(f"{PACKED_LIST}.pop")
def pop(b: Builder, owner: Record, index: Value = -1, /) -> Value:
    stored_lists.resizable(owner, "pop")
    columns, pool, _ = owner.values
    return _item(b, pool, [stored_lists.pop(b, column, index) for column in columns])


@rule(f"{PACKED_LIST}.__getitem__")
def item_at(b: Builder, owner: Record, key: Value) -> Value:
    columns, pool, storage = owner.values
    fields = tuple(get_item(b, column, key) for column in columns)
    if isinstance(key, slice):
        return replace(owner, values=(fields, pool, None))
    item = _item(b, pool, fields)
    if storage:
        storage.last_read = key, item
    return item


@rule(f"{PACKED_LIST}.__setitem__")
def set_item(b: Builder, owner: Record, key: Value, item: Value) -> None:
    if not stored_lists.is_in_place(owner, key, item):
        raise unsupported("this assignment into a list of run-time length", USE_AN_ARRAY)


def as_array(b: Builder, items: Record) -> Value:
    columns, pool, _ = items.values
    if pool:
        return b.call("iterables.stack", items)
    return b.call("numpy.stack", tuple(column.values[0] for column in columns), axis=1)


def joins_rows(path: str, items: Value) -> bool:
    """Whether a call of this function on the list alone joins its arrays along their first axis."""
    if not (stored_lists.is_packed_list(items) and items.values[1]):
        return False
    is_flat = len(items.values[0]) == 2
    return path in ("numpy.concatenate", "numpy.hstack" if is_flat else "numpy.vstack")
