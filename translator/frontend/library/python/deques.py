"""`collections.deque`: a list, which can grow and shrink at both ends, and a limit."""

from collections.abc import Iterable
from typing import Any

from ndport.translator.frontend.library.intrinsics import (
    extent_of,
    implements,
    prepend,
    record,
    require,
)


@implements("collections.deque")
def new(iterable: Iterable[Any] = (), maxlen: int | None = None) -> Any:
    if maxlen is None:
        return record("deque", _class="deque", _items=list(iterable), maxlen=None)
    require(maxlen >= 0, "ValueError", "maxlen must be non-negative")
    queue = record("deque", _class="deque", _items=[], maxlen=int(maxlen))
    extend(queue, iterable)
    return queue


@implements("deque.copy")
def copy(queue: Any, /) -> Any:
    return new(queue, queue.maxlen)


@implements("deque.append")
def append(queue: Any, item: Any, /) -> None:
    queue._items.append(item)
    if queue.maxlen is not None and len(queue._items) > queue.maxlen:
        queue._items.pop(0)


@implements("deque.appendleft")
def append_left(queue: Any, item: Any, /) -> None:
    prepend(queue._items, item)
    if queue.maxlen is not None and len(queue._items) > queue.maxlen:
        queue._items.pop()


@implements("deque.extend")
def extend(queue: Any, iterable: Iterable[Any], /) -> None:
    for item in iterable:
        append(queue, item)


@implements("deque.__iadd__")
def add_all(queue: Any, iterable: Iterable[Any], /) -> Any:
    extend(queue, iterable)
    return queue


@implements("deque.extendleft")
def extend_left(queue: Any, iterable: Iterable[Any], /) -> None:
    for item in iterable:
        append_left(queue, item)


@implements("deque.pop")
def pop(queue: Any, /) -> Any:
    return queue._items.pop()


@implements("deque.popleft")
def pop_left(queue: Any, /) -> Any:
    return queue._items.pop(0)


@implements("deque.rotate")
def rotate(queue: Any, n: int = 1, /) -> None:
    if len(queue._items) > 1:
        for _ in range(n % len(queue._items) if n > 0 else 0):
            prepend(queue._items, queue._items.pop())
        for _ in range(-n % len(queue._items) if n < 0 else 0):
            queue._items.append(queue._items.pop(0))


@implements("deque.clear")
def clear(queue: Any, /) -> None:
    queue._items.clear()


@implements("deque.remove")
def remove(queue: Any, item: Any, /) -> None:
    queue._items.remove(item)


@implements("deque.reverse")
def reverse(queue: Any, /) -> None:
    queue._items.reverse()


@implements("deque.count")
def count(queue: Any, item: Any, /) -> Any:
    return queue._items.count(item)


@implements("deque.index")
def index(queue: Any, item: Any, /) -> Any:
    return queue._items.index(item)


@implements("deque.__iter__", "deque.__array__")
def items(queue: Any) -> Any:
    return queue._items


@implements("deques.walk")
def walk(queue: Any) -> Any:
    """For a loop that may change some deque."""
    position, before = 0, extent_of(queue._items)
    while position < len(queue._items):
        yield queue._items[position]
        require(extent_of(queue._items) == before, "RuntimeError", "a deque changed in its loop")
        position += 1


@implements("deque.__len__")
def length(queue: Any) -> int:
    return len(queue._items)


@implements("deque.__getitem__")
def get_item(queue: Any, index: int) -> Any:
    require(not isinstance(index, slice), "TypeError", "a deque cannot be sliced")
    return queue._items[index]


@implements("deque.__setitem__")
def set_item(queue: Any, index: int, item: Any) -> None:
    queue._items[index] = item


@implements("deque.__delitem__")
def delete_item(queue: Any, index: int) -> None:
    del queue._items[index]
