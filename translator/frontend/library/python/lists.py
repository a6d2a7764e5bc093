"""The methods of lists whose length or order the run decides."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    are_numbers,
    implements,
    in_memory,
    require,
    stored,
    swap,
    truncate,
)

_NO_ORDER = "`sorted` of a NaN, whose place depends on the comparisons that Python makes"


@implements("lists.listed")
def listed(iterable: Iterable[Any]) -> list[Any]:
    items = []
    for item in iterable:
        items.append(item)
    return items


@implements("lists.extend")
def extend(items: list[Any], iterable: Any) -> None:
    for item in list(iterable) if iterable is items else iterable:
        items.append(item)


@implements("lists.join")
def join(*parts: Iterable[Any]) -> list[Any]:
    items: list[Any] = []
    for part in parts:
        extend(items, part)
    return items


@implements("lists.repeated", "array list.__mul__", "packed list.__mul__")
def repeated(items: list[Any], times: Any) -> Any:
    if isinstance(times, np.ndarray):
        return np.array(items) * times
    result: list[Any] = []
    for _ in range(times):
        extend(result, items)
    return result


@implements("lists.of_rows")
def of_rows(array: Array) -> list[Any]:
    return [row.tolist() for row in array]


@implements("lists.walk")
def walk(items: list[Any]) -> Iterator[Any]:
    """For a loop in which the list's length changes."""
    position = 0
    while position < len(items):
        yield items[position]
        position += 1


@implements("lists.contains")
def contains(items: Iterable[Any], wanted: Any) -> bool:
    return any((item,) == (wanted,) for item in items)  # the tuples test for identity first


@implements("lists.precedes")
def precedes(left: Any, right: Any, or_ties: bool) -> bool:
    """The first items that differ decide, and otherwise the lengths."""
    for x, y in zip(left, right, strict=False):
        if (x,) != (y,):
            return bool(x < y)
    return len(left) < len(right) + or_ties


@implements("lists.equal")
def equal(left: list[Any], right: list[Any]) -> bool:
    if len(left) != len(right):
        return False
    return all((x,) == (y,) for x, y in zip(left, right, strict=False))


@implements("lists.index", "array list.index", "packed list.index")
def index(items: list[Any], wanted: Any, /) -> int:
    for position, item in enumerate(items):
        if (item,) == (wanted,):
            return position
    raise ValueError("the item is not in the sequence")


@implements("lists.count", "array list.count", "packed list.count")
def count(items: list[Any], wanted: Any, /) -> int:
    return sum(1 for item in items if (item,) == (wanted,))


@implements("lists.insert", "array list.insert", "packed list.insert")
def insert(items: list[Any], index: int, item: Any, /) -> None:
    in_memory(items, item)
    length = len(items)
    items.append(item)
    for at in range(length, max(index + length, 0) if index < 0 else index, -1):
        swap(items, at, at - 1)


@implements("lists.pop")
def pop(items: list[Any], index: int, /) -> Any:
    length = len(items)
    require(-length <= index < length, "IndexError", "pop index out of range")
    for at in range(index + length if index < 0 else index, length - 1):
        swap(items, at, at + 1)
    return items.pop()


@implements("array list.remove", "packed list.remove")
def remove(items: list[Any], item: Any, /) -> None:
    pop(items, index(items, item))


@implements("list.clear", "array list.clear", "packed list.clear")
def clear(items: list[Any], /) -> None:
    truncate(items, 0)


@implements("array list.reverse", "packed list.reverse")
def reverse(items: list[Any], /) -> None:
    for at in range(len(items) // 2):
        swap(items, at, len(items) - 1 - at)


@implements("lists.assign_slice")
def assign_slice(items: list[Any], where: slice, values: Iterable[Any]) -> None:
    new = stored(list(values))
    if new:
        in_memory(items, new[0])
    in_memory(items)
    places = range(len(items))[where]
    if len(new) == len(places):
        for at in range(len(new)):
            items[places.start + at * places.step] = new[at]
    else:
        require(places.step == 1, "ValueError", "the items do not fill the stepped slice")
        rest = items[places.start + len(places) :]
        truncate(items, min(places.start, len(items)))
        extend(items, new)
        extend(items, rest)


@implements("lists.sorted")
def sorted_(iterable: Iterable[Any], key: Any, reverse: bool) -> list[Any]:
    items = stored(list(iterable))
    sort(items, key=key, reverse=reverse)
    return items


@implements("lists.sort", "array list.sort", "packed list.sort")
def sort(items: list[Any], /, *, key: Any = None, reverse: bool = False) -> None:
    in_memory(items)
    if items:
        keys = items if key is None else stored([key(item) for item in items])
        _permute(
            items, _number_order(keys, reverse) if are_numbers(keys) else _order(keys, reverse)
        )


def _number_order(keys: list[Any], reverse: bool) -> Array:
    numbers = np.array(keys)
    require(not np.any(numbers != numbers), "ValueError", _NO_ORDER)
    if reverse:  # equal items keep their order in either direction
        return (len(keys) - 1 - np.argsort(numbers[::-1], kind="stable"))[::-1].copy()
    return np.argsort(numbers, kind="stable")


def _order(keys: list[Any], reverse: bool) -> Array:
    """A stable merge sort of the positions."""
    length = len(keys)
    for at in range(length):
        if isinstance(keys[at], tuple):
            require(keys[at] == keys[at], "ValueError", _NO_ORDER)
    order, spare, width = np.arange(length), np.arange(length), 1
    while width < length:
        for start in range(0, length, 2 * width):
            left, middle = start, min(start + width, length)
            right, end = middle, min(middle + width, length)
            for at in range(start, end):
                takes_right = left == middle
                if left < middle and right < end:
                    early, late = order[left], order[right]
                    takes_right = bool(
                        keys[early if reverse else late] < keys[late if reverse else early]
                    )
                spare[at] = order[right if takes_right else left]
                right, left = right + takes_right, left + 1 - takes_right
        order[:] = spare
        width *= 2
    return order


def _permute(items: list[Any], order: Array) -> None:
    """Along each cycle. It uses up the order."""
    for start in range(len(order)):
        at = start
        while order[at] != start:
            source = int(order[at])
            swap(items, at, source)
            order[at] = at
            at = source
        order[at] = at


@implements("lists.unpacked")
def unpacked(iterable: Iterable[Any], before: int, after: int) -> tuple[Any, ...]:
    """For a target with so many names before and after its starred one."""
    items = list(iterable)
    require(len(items) >= before + after, "ValueError", "there are too few values to unpack")
    first, last = [items[at] for at in range(before)], [items[at] for at in range(-after, 0)]
    return *first, items[before : len(items) - after], *last


@implements("lists.contents")
def contents(container: Any) -> Any:
    """What a caller's container is filled with again."""
    return list(container.items() if isinstance(container, dict) else container)


@implements("lists.attributes")
def attributes(objects: list[Any], name: str) -> list[Any]:
    return listed(getattr(each, name) for each in objects)


@implements("stacked.sequence")
def sequence(iterable: Any) -> Any:
    """What a loop around a recursive call can index, and keep on a stack."""
    return iterable if isinstance(iterable, (range, list, tuple, np.ndarray)) else list(iterable)


@implements("stacked.length")
def length(items: Any) -> int:
    return len(items)


@implements("stacked.too_deep")
def too_deep() -> None:
    raise RecursionError("the recursion is too deep")
