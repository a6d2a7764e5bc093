"""Tuples whose length the run decides: each is a list that nothing changes."""

from collections.abc import Iterable
from typing import Any

from ndport.translator.frontend.library.intrinsics import (
    hash_of,
    implements,
    record,
    require,
    stored,
)
from ndport.translator.frontend.library.python.lists import precedes


@implements("tuples.long")
def long(iterable: Iterable[Any]) -> Any:
    return record("long tuple", _class="tuple", _items=stored(list(iterable)))


@implements("tuples.transposed")
def transposed(rows: list[Any]) -> Any:
    """`zip(*rows)`, for rows of one length that is known."""
    if not rows:
        return ()
    width = len(tuple(rows[0]))
    require(
        all(len(row) == width for row in rows), "NotImplementedError", "the rows differ in length"
    )
    return tuple([long([row[at] for row in rows]) for at in range(width)])


@implements("tuples.hashes")
def hashes(items: Any) -> Any:
    return [hash_of(item) for item in items._items]


@implements("long tuple.__iter__", "long tuple.__array__")
def items_of(items: Any) -> Any:
    return items._items


@implements("long tuple.__len__")
def length(items: Any) -> int:
    return len(items._items)


@implements("long tuple.__getitem__")
def get_item(items: Any, key: Any) -> Any:
    return long(items._items[key]) if isinstance(key, slice) else items._items[key]


@implements("long tuple.index")
def index(items: Any, item: Any, /) -> Any:
    return items._items.index(item)


@implements("long tuple.count")
def count(items: Any, item: Any, /) -> Any:
    return items._items.count(item)


def _require_tuple(other: Any) -> None:
    require(isinstance(other, tuple), "NotImplementedError", "a tuple meets another kind of value")


@implements("long tuple.__add__")
def add(left: Any, right: Any) -> Any:
    _require_tuple(right)
    return long([*left, *right])


@implements("long tuple.__radd__")
def add_after(right: Any, left: Any) -> Any:
    _require_tuple(left)
    return long([*left, *right])


@implements("long tuple.__eq__")
def equal(left: Any, right: Any) -> bool:
    return isinstance(right, tuple) and left._items == list(right)


def _precedes(left: Any, right: Any, or_ties: bool) -> bool:
    _require_tuple(left)
    _require_tuple(right)
    return precedes(left, right, or_ties)


@implements("long tuple.__lt__", "long tuple.__rgt__")
def less(left: Any, right: Any) -> bool:
    return _precedes(left, right, False)


@implements("long tuple.__le__", "long tuple.__rge__")
def at_most(left: Any, right: Any) -> bool:
    return _precedes(left, right, True)


@implements("long tuple.__gt__", "long tuple.__rlt__")
def greater(left: Any, right: Any) -> bool:
    return _precedes(right, left, False)


@implements("long tuple.__ge__", "long tuple.__rle__")
def at_least(left: Any, right: Any) -> bool:
    return _precedes(right, left, True)
