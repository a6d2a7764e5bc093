"""`zip` and `zip_longest` beside a generator, which drives the loop.

Each other iterable is a reader: `has(at)` tells whether it has an item at a position, and `get(at)`
makes it, once and in order. So a reader sees what earlier trips of the loop have changed.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    implements,
    record,
    refuse,
    require,
    stored,
)


@implements("zipping.zip")
def zip_(before: Any, iterator: Iterator[Any], after: Any) -> Iterator[Any]:
    """A reader that ends before the iterator keeps it from making an item."""
    position = 0
    if all(each.has(0) for each in before):
        for item in iterator:
            if not all(each.has(position) for each in after):
                break
            yield *[x.get(position) for x in before], item, *[x.get(position) for x in after]
            position += 1
            if not all(each.has(position) for each in before):
                break


@implements("zipping.strict_zip")
def strict_zip(before: Any, iterator: Iterator[Any], after: Any) -> Iterator[Any]:
    position, text = 0, "the arguments of zip differ in length"
    for item in iterator:
        require(all(each.has(position) for each in (*before, *after)), "ValueError", text)
        yield *[x.get(position) for x in before], item, *[x.get(position) for x in after]
        position += 1
    require(not any(each.has(position) for each in (*before, *after)), "ValueError", text)


@implements("zipping.zip_longest")
def zip_longest(before: Any, iterator: Any, after: Any, fill: Any) -> Iterator[Any]:
    """`iterator` is None if all are readers."""
    position = 0
    if iterator is not None:
        for item in iterator:
            yield *_padded(before, position, fill), item, *_padded(after, position, fill)
            position += 1
    ended = () if iterator is None else (fill,)
    while any(each.has(position) for each in (*before, *after)):
        yield *_padded(before, position, fill), *ended, *_padded(after, position, fill)
        position += 1


def _padded(readers: Any, at: int, fill: Any) -> Any:
    row: Any = ()
    for each in readers:
        row = (*row, each.get(at) if each.has(at) else fill)
    return row


@implements("zipping.reader")
def reader(items: Any) -> Any:
    if not isinstance(items, (list, range, np.ndarray)):
        items = stored(list(items))
    return record("reader", has=lambda at: at < len(items), get=lambda at: items[at])


@implements("zipping.counted")
def counted(length: int, get: Any) -> Any:
    return record("reader", has=lambda at: at < length, get=get)


@implements("zipping.reader.pairwise")
def pairs(iterable: Any) -> Any:
    source = _sequence(iterable)
    is_view = isinstance(iterable, np.ndarray) and iterable.ndim > 1
    last: Any = None if is_view else stored([])

    def get(at: int) -> Any:
        if is_view:
            return source.get(at), source.get(at + 1)
        if at == 0:
            last.append(source.get(0))
        last.append(source.get(at + 1))
        return last[at], last[at + 1]

    return record("reader", has=lambda at: source.has(at + 1), get=get)


@implements("zipping.reader.accumulate")
def totals(iterable: Any, func: Any, initial: Any) -> Any:
    source, given = _sequence(iterable), int(initial is not None)
    made = stored([] if initial is None else [initial])

    def get(at: int) -> Any:
        if at >= given:
            item = source.get(at - given)
            if at == 0:
                made.append(item)
            else:
                made.append(made[at - 1] + item if func is None else func(made[at - 1], item))
        return made[at]

    return record("reader", has=lambda at: at < given or source.has(at - given), get=get)


@implements("zipping.reader._entries")
def entries(table: Any, part: str) -> Any:
    keys = stored(list(table))

    def get(at: int) -> Any:
        if part == "keys":
            return keys[at]
        return table[keys[at]] if part == "values" else (keys[at], table[keys[at]])

    return record("reader", has=lambda at: at < len(keys), get=get)


@implements("zipping.reader.iterate")
def members(items: Any) -> Any:
    return reader(items)  # a set may not change in a loop over it


def _sequence(iterable: Any) -> Any:
    if not isinstance(iterable, (list, tuple, range, str, np.ndarray)):
        refuse("`zip` of two generators", "make a `list` of one")
    return reader(iterable)
