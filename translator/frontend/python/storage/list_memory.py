"""The memory of lists that grow and shrink at run time, whatever their items mean.

The items of a list are `count` rows from `first` on. Its own storage keeps those two in variables,
and an arena keeps them in a table, since all its lists share one storage.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import AXES, Box, ListStorage, Shape, Value, View
from ndport.translator.frontend.python.storage import item_types
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Buffer, DType, Expr, Load
from ndport.translator.ir.facts import compare
from ndport.translator.options import TARGETS

Holder = ListStorage | Box
ITEMS = ""  # the name of an arena's store of list items
FIRST_CAPACITY = 16
_FIRST, _COUNT, _END = range(3)  # the columns of an arena's table
_LEAST_FREED = 1024  # rows before a queue's first, from which on its items move down


def allocate(
    b: Builder,
    dtype: DType,
    shape: Shape,
    weak: bool,
    examples: Sequence[Value],
    beside: ListStorage | None = None,
) -> ListStorage:
    """With no room yet. A column shares the counters of the one that it is `beside`."""
    buffer = Buffer("", dtype, (sizes.ZERO,), growable=True)
    b.emit(ir.Alloc(buffer))
    if not isinstance(examples[0], View):
        item_types.allocate_tags(b, buffer)
    if beside:
        first, count, room = beside.first, beside.count, beside.capacity
    else:
        first, count, room = (b.variable(name, sizes.ZERO) for name in ("first", "count", "room"))
    return ListStorage(buffer, first, count, room, shape, weak, tuple(examples))


def columns_of(storage: ListStorage) -> tuple[ListStorage, ...]:
    return storage.columns or (storage,)


def memory_of(holder: Holder) -> ListStorage | None:
    """None for an arena in which no list has had an item."""
    return holder.arena.stores.get(ITEMS) if isinstance(holder, Box) else holder


def rows(storage: ListStorage, first: Expr, count: Expr) -> View:
    shape = (count, *storage.shape)
    at = (sizes.add(first, AXES[0]), *AXES[1 : len(shape)])
    return View(storage.buffer, shape, (sizes.flat_index(shape, at),))


def reserve(b: Builder, storage: ListStorage, capacity: Expr, keeps: bool = False) -> None:
    for column in columns_of(storage):
        b.emit(ir.Resize(column.buffer, sizes.mul(capacity, *column.shape), keeps))
        if tags := b.lists.tags.get(column.buffer):
            b.emit(ir.Resize(tags, capacity, keeps))
    b.emit(ir.Assign(storage.capacity, capacity))


def buffers_of(b: Builder, storage: ListStorage) -> list[Buffer]:
    own = [column.buffer for column in columns_of(storage)]
    return [x for buffer in own for x in (buffer, b.lists.tags.get(buffer)) if x]


def make_room(b: Builder, storage: ListStorage, used: Expr, needed: Expr) -> None:
    """Grow to `needed` items at least, and keep the first `used`."""
    with b.when(compare("gt", needed, b.let(storage.capacity))), b.arranging(storage.buffer):
        b.assume(compare("ge", used, 0))
        if set(b.options.targets) <= set(TARGETS):
            reserve(b, storage, sizes.mul(needed, 2), keeps=True)
            return
        length = sizes.mul(used, *storage.shape)
        arrays = [View(buffer, (length,), AXES[:1]) for buffer in buffers_of(b, storage)]
        saved = list(map(b.copy, arrays))
        reserve(b, storage, sizes.mul(needed, 2))
        for array, old in zip(arrays, saved, strict=True):
            b.fill(array, old.read)


def take_rows(b: Builder, storage: ListStorage, count: Expr) -> Expr:
    """Add rows that hold nothing yet to a storage that starts at 0, and give the first."""
    used = b.let(storage.count)
    b.assume(compare("ge", used, 0))
    make_room(b, storage, used, sizes.add(used, count))
    b.emit(ir.Assign(storage.count, sizes.add(used, count)))
    return used


def move(b: Builder, storage: ListStorage, target: Expr, source: Expr, count: Expr) -> None:
    """Copy rows of numbers to a place that they do not overlap."""
    with b.loops([count]) as (at,):
        for buffer in buffers_of(b, storage):
            moved = Load(buffer, (sizes.add(source, at),))
            b.emit(ir.Store(Load(buffer, (sizes.add(target, at),)), moved))


def clear(b: Builder, storage: ListStorage, first: Expr, count: Expr) -> None:
    """For rows of an arena that hold nothing yet. A result takes its columns whole."""
    with b.loops([count]) as (at,):
        for buffer in buffers_of(b, storage):
            b.emit(ir.Store(Load(buffer, (sizes.add(first, at),)), ops.const(0, buffer.dtype)))


def swap(b: Builder, array: View, first: Expr, second: Expr) -> None:
    for each in filter(None, (array, item_types.tags_of(b, array))):
        one, other = b.let(each.read([first])), b.let(each.read([second]))
        b.store(each, [first], other)
        b.store(each, [second], one)


def _entry(box: Box, column: int) -> Load:
    return Load(box.arena.rows.columns[column].buffer, (sizes.as_size(box.row.expr),))


def extent(b: Builder, holder: Holder) -> tuple[Expr, Expr]:
    """The first row and the count, as they are now."""
    if isinstance(holder, Box):
        first, count = b.let(_entry(holder, _FIRST)), b.let(_entry(holder, _COUNT))
    else:
        first, count = b.let(holder.first), b.let(holder.count)
    b.known = replace(b.known, facts=b.facts.counting(first, count))
    return first, count


def set_count(b: Builder, holder: Holder, count: Expr) -> None:
    if isinstance(holder, Box):
        b.emit(ir.Store(_entry(holder, _COUNT), count))
    else:
        b.emit(ir.Assign(holder.count, count))


def claim(b: Builder, box: Box, memory: ListStorage, count: int) -> Expr:
    """Rows for the first items of a list, which the caller fills."""
    first = take_rows(b, memory, sizes.size(count))
    for column, value in enumerate((first, sizes.size(count), sizes.add(first, count))):
        b.emit(ir.Store(_entry(box, column), value))
    return first


@contextmanager
def appending(b: Builder, holder: Holder, memory: ListStorage) -> Iterator[Expr]:
    """Gives the row for a new last item."""
    if isinstance(holder, Box):
        first, count = extent(b, holder)
        with b.when(compare("ge", sizes.add(first, count), b.let(_entry(holder, _END)))):
            room = sizes.add(sizes.mul(count, 2), 2)
            move(b, memory, start := take_rows(b, memory, room), first, count)
            clear(b, memory, sizes.add(start, count), sizes.sub(room, count))
            b.emit(ir.Store(_entry(holder, _FIRST), start))
            b.emit(ir.Store(_entry(holder, _END), sizes.add(start, room)))
        yield sizes.add(b.let(_entry(holder, _FIRST)), count)
    else:
        count = b.let(holder.count)
        end = sizes.add(b.let(holder.first), count)
        make_room(b, holder, end, sizes.add(end, 1))
        yield end
    set_count(b, holder, sizes.add(count, 1))


@contextmanager
def prepending(b: Builder, storage: ListStorage) -> Iterator[Expr]:
    """Gives the row for a new first item."""
    first, count = extent(b, storage)
    with b.when(compare("eq", first, 0)):
        start = sizes.add(count, 1)
        make_room(b, storage, count, sizes.add(start, count))
        move(b, storage, start, sizes.ZERO, count)
        b.emit(ir.Assign(storage.first, start))
    yield (row := sizes.sub(b.let(storage.first), 1))
    b.emit(ir.Assign(storage.first, row))
    set_count(b, storage, sizes.add(count, 1))


def drop_first(b: Builder, holder: Holder) -> None:
    first, count = extent(b, holder)
    first, count = sizes.add(first, 1), sizes.sub(count, 1)
    set_count(b, holder, count)
    if isinstance(holder, Box):
        b.emit(ir.Store(_entry(holder, _FIRST), first))
        return
    b.emit(ir.Assign(holder.first, first))
    if not isinstance(holder.examples[0], View) or holder.columns:  # a name may still hold a row
        with b.when(compare("gt", first, sizes.add(count, _LEAST_FREED))):
            move(b, holder, sizes.ZERO, first, count)
            b.emit(ir.Assign(holder.first, sizes.ZERO))
