"""Lists of run-time length whose items are neither numbers nor arrays of one shape.

Each is a few lists of numbers, its columns, and a layout that tells what a row of them means.
"""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import ListStorage, Record, Value, size_of
from ndport.translator.frontend.python.storage import item_layouts, list_memory, stored_lists
from ndport.translator.frontend.python.storage.item_layouts import Group, Numbers
from ndport.translator.frontend.python.storage.stored_lists import PACKED_LIST, get_item
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir


def new_storage(
    b: Builder, items: Sequence[Value], examples: Sequence[Value]
) -> ListStorage | None:
    every = [*items, *examples]
    try:
        layout = item_layouts.layout_for(b, every)
    except item_layouts.NoLayout:
        return None
    storage = in_columns(b, layout.columns or [[0]], len(items))
    storage.examples, storage.layout = tuple(every), layout
    for position, item in enumerate(items):
        if not layout.holds(b, item := b.resolve(item)):
            return None  # a container that was made before its site had a plan
        stored_lists.store(b, storage, sizes.size(position), item)
    b.emit(ir.Assign(storage.count, sizes.size(len(items))))
    return storage


def in_columns(b: Builder, examples: Sequence[Sequence[Value]], count: int = 0) -> ListStorage:
    """Memory for rows of numbers like these, with room for `count` of them."""
    columns: list[ListStorage] = []
    for numbers in examples:
        form = stored_lists.common_number(b, numbers)
        assert form
        columns.append(list_memory.allocate(b, form.dtype, (), form.weak, numbers, *columns[:1]))
    storage = replace(columns[0], columns=tuple(columns))
    list_memory.reserve(b, storage, sizes.size(count + list_memory.FIRST_CAPACITY))
    return storage


@rule(f"{PACKED_LIST}.__getitem__")
def item_at(b: Builder, owner: Record, key: Value) -> Value:
    columns, layout, _ = owner.values
    fields = tuple(get_item(b, column, key) for column in columns)
    if isinstance(key, slice):
        return replace(owner, values=(fields, layout, None))
    return layout.decode(b, iter(fields))


@rule(f"{PACKED_LIST}.__setitem__")
def set_item(b: Builder, owner: Record, key: Value, item: Value) -> None:
    if isinstance(key, slice):
        b.call("lists.assign_slice", owner, key, item)
        return
    size_of(key, "an index into a list")
    if (holder := stored_lists.will_change(b, owner)) is None:
        raise stored_lists.made_whole(b, owner)
    numbers = stored_lists.fitting_memory(b, holder, item).layout.numbers(b, item)
    for column, number in zip(owner.values[0], numbers, strict=True):
        stored_lists.set_item(b, column, key, number)


def as_array(b: Builder, items: Record) -> Value:
    columns, layout, _ = items.values
    example = layout.example if isinstance(layout, Group) and layout.parts else None
    is_sequence = isinstance(example, tuple | list) or getattr(example, "is_tuple", False)
    if is_sequence and all(isinstance(part, Numbers) for part in layout.parts):
        numbers = tuple(column.values[0] for column in columns[: len(layout.parts)])
        return b.call("numpy.stack", numbers, axis=1)
    return b.call("joining.stack", items)
