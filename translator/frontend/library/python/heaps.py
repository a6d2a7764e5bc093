"""`heapq`. The items move as in CPython, since that decides among equal ones."""

from collections.abc import Iterable
from typing import Any

from ndport.translator.frontend.library.intrinsics import implements, in_memory, require, swap


def _rise(heap: list[Any], top: int, position: int) -> None:
    while position > top:
        parent = (position - 1) >> 1
        if not heap[position] < heap[parent]:
            break
        swap(heap, position, parent)
        position = parent


def _sink(heap: list[Any], top: int) -> None:
    """Down to a leaf and up again, which takes fewer comparisons than stopping on the way."""
    position, length = top, len(heap)
    while (child := 2 * position + 1) < length:
        if child + 1 < length and not heap[child] < heap[child + 1]:
            child += 1
        swap(heap, position, child)
        position = child
    _rise(heap, top, position)


@implements("heapq.heappush")
def push(heap: list[Any], item: Any, /) -> None:
    in_memory(heap, item)
    heap.append(item)
    _rise(heap, 0, len(heap) - 1)


@implements("heapq.heappop")
def pop(heap: list[Any], /) -> Any:
    in_memory(heap)
    require(len(heap) > 0, "IndexError", "the heap is empty")
    swap(heap, 0, len(heap) - 1)
    least = heap.pop()
    _sink(heap, 0)
    return least


@implements("heapq.heapify")
def heapify(heap: list[Any], /) -> None:
    in_memory(heap)
    for position in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, position)


@implements("heapq.heapreplace")
def replace(heap: list[Any], item: Any, /) -> Any:
    in_memory(heap, item)
    require(len(heap) > 0, "IndexError", "the heap is empty")
    heap.append(item)
    return pop(heap)


@implements("heapq.heappushpop")
def push_pop(heap: list[Any], item: Any, /) -> Any:
    in_memory(heap, item)
    return replace(heap, item) if heap and heap[0] < item else item


@implements("heapq.nsmallest")
def smallest(n: int, iterable: Iterable[Any], key: Any = None) -> list[Any]:
    return _ordered(iterable, key, reverse=False)[: max(n, 0)]


@implements("heapq.nlargest")
def largest(n: int, iterable: Iterable[Any], key: Any = None) -> list[Any]:
    return _ordered(iterable, key, reverse=True)[: max(n, 0)]


def _ordered(iterable: Iterable[Any], key: Any, reverse: bool) -> list[Any]:
    """Unlike `sorted`, it asks for each item's key before it takes the next item."""
    if key is None:
        return sorted(iterable, reverse=reverse)
    pairs = [(key(item), item) for item in iterable]
    return [pair[1] for pair in sorted(pairs, key=lambda pair: pair[0], reverse=reverse)]
