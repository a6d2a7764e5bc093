"""Searching, sorting and moving the items of a list that is known at translation time.

Where the run decides the outcome, `library/python/lists.py` takes over.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.frames import Generator
from ndport.translator.frontend.core.problems import NeedStatic, Replan, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Dict,
    List,
    Range,
    Value,
    View,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
)
from ndport.translator.frontend.python import containers
from ndport.translator.frontend.python.containers import (
    as_operand,
    as_view,
    is_static,
    list_of,
    make_list,
    static,
)
from ndport.translator.frontend.python.storage import item_types
from ndport.translator.frontend.python.storage.stored_lists import (
    WITHOUT_AXES,
    array_list,
    give_memory,
    is_array_list,
    storage_of,
)
from ndport.translator.ir import ops, sizes


def _or_library(
    b: Builder, known: Callable[[], Value], name: str, *args: Value, **keywords: Value
) -> Value:
    return b.or_else(known, partial(b.call, f"lists.{name}", *args, **keywords))


@rule("lists.append")
def append_to_any(b: Builder, items: Value, item: Value, /) -> None:
    b.call(f"{getattr(items, 'kind', 'list')}.append", items, item)


@rule("list.insert")
def insert(b: Builder, items: List, index: Value, item: Value, /) -> None:
    def known() -> None:
        b.will_change(items, [item])
        items.insert(b.static_int(index, "a position in a list"), item)

    _or_library(b, known, "insert", items, index, item)


@rule("list.pop")
def pop(b: Builder, items: List, index: Value = -1, /) -> Value:
    if items:
        b.will_change(items, items[:1])
    return items.pop(containers.position_in(b, items, index))


@rule("list.reverse")
def reverse(b: Builder, items: List, /) -> None:
    if items:
        b.will_change(items, items[:1])
        items.reverse()


@rule("list.index", "tuple.index")
def index_of(b: Builder, items: Sequence[Value], item: Value, /) -> Value:
    def known() -> int:
        every, wanted = static(b, (items, item), "a sequence that is searched")
        if wanted not in every:
            raise invalid(
                "ValueError", f"{wanted!r} is not in the sequence", "test with `in` first"
            )
        return int(every.index(wanted))

    return _or_library(b, known, "index", items, item)


@rule("list.remove")
def remove(b: Builder, items: List, item: Value, /) -> None:
    if not is_static((items, item)) and items:
        raise b.need_memory(items, items[:1])
    pop(b, items, index_of(b, items, item))


@rule("list.count", "tuple.count")
def count_of(b: Builder, items: Sequence[Value], item: Value, /) -> Value:
    def known() -> Value:
        every, wanted = static(b, (items, item), "a sequence that is searched")
        return every.count(wanted)

    return _or_library(b, known, "count", items, item)


@rule("list.sort")
def sort(b: Builder, items: List, /, *, key: Value = None, reverse: Value = False) -> None:
    def known() -> None:
        containers.set_item(b, items, slice(None), _sorted(b, items, key, reverse))

    _or_library(b, known, "sort", items, key=key, reverse=reverse)


@rule("builtins.sorted")
def sorted_list(b: Builder, iterable: Value, /, key: Value = None, reverse: Value = False) -> Value:
    if isinstance(iterable := containers.opened(b, iterable), Generator):
        iterable = make_list(b, iterable)
    is_of_rows = is_array_list(iterable) and not (are_numbers(b, iterable) or storage_of(iterable))
    if is_of_rows and b.plans.is_open and give_memory(b, iterable.values[0].buffer):
        raise Replan  # the rows of an array cannot change places
    known = partial(_sorted, b, iterable, key, reverse)
    return _or_library(b, known, "sorted", iterable, key, reverse)


def _sorted(b: Builder, iterable: Value, key: Value, reverse: Value) -> Value:
    reverse = static(b, reverse, "reverse")
    is_nested = is_array_list(iterable) and iterable.values[3] not in ((), (WITHOUT_AXES,))
    if key is None and not (is_static(iterable) or isinstance(iterable, Range | Dict) or is_nested):
        return _sorted_numbers(b, iterable, reverse)
    items = b.items(iterable)
    ranks = [static(b, b.call(key, x) if key else x, "what `sorted` compares") for x in items]
    try:
        order = sorted(range(len(items)), key=ranks.__getitem__, reverse=reverse)
    except TypeError:
        raise NeedStatic("these items have an order of their own, or none", "pass a key") from None
    return b.new_list(items[position] for position in order)


@rule("intrinsics.are_numbers")
def are_numbers(b: Builder, items: Value, /) -> bool:
    return is_array_list(items) and items.values[0].ndim == 1 and not items.values[3]


def _sorted_numbers(b: Builder, iterable: Value, reverse: bool) -> Value:
    numbers, weak = as_operand(iterable), is_array_list(iterable) and iterable.values[1]
    if not isinstance(numbers, View):
        items = b.items(iterable)
        if not all(map(is_number, items)) or len(set(map(dtype_of, items))) > 1:
            raise NeedStatic("these items have several types", "use np.sort or np.argsort")
        weak = all(map(is_weak, items))
        item_types.note(b, items, dtype_of(items[0]), weak)
        item_types.tag_each(b, numbers := as_view(b, items), items)
    if is_array_list(iterable) and iterable.values[3] == (WITHOUT_AXES,):
        raise unsupported("sorting 0-D arrays", "use np.sort")
    if numbers.ndim != 1 or numbers.dtype.kind == "c":
        raise invalid("TypeError", "these items have no order", "use np.sort")
    has_nan = expr_of(b.call("numpy.any", b.call("numpy.isnan", numbers)))
    text = "`sorted` of a NaN, whose place depends on the comparisons that Python makes"
    b.require(ops.negate(has_nan), "ValueError", text, "use np.sort")
    # Equal items keep their order in either direction.
    direction = slice(None, None, -1 if reverse else 1)
    if not (tags := item_types.tags_of(b, numbers)):
        ordered = b.call("numpy.sort", b.call("operator.getitem", numbers, direction))
        listed = array_list(b.call("operator.getitem", ordered, direction), weak)
        if is_array_list(iterable) or sizes.literal(numbers.shape[0]) is not None:
            return make_list(b, listed)
        return list_of(b, b.copy(as_operand(listed)), weak)
    given = [b.call("operator.getitem", each, direction) for each in (numbers, tags)]
    order = b.call("operator.getitem", b.call("numpy.argsort", given[0]), direction)
    ordered, moved = (b.call("operator.getitem", each, order) for each in given)
    b.lists.tags[ordered.buffer] = moved.buffer
    return make_list(b, array_list(ordered, weak))
