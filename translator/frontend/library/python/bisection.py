"""`bisect`."""

from typing import Any

from ndport.translator.frontend.library.intrinsics import implements, in_memory, require


def _bisect(a: Any, x: Any, lo: int, hi: Any, key: Any, goes_right: bool) -> int:
    require(lo >= 0, "ValueError", "lo must be non-negative")
    low, high = int(lo), len(a) if hi is None else int(hi)
    while low < high:
        middle = (low + high) // 2
        item = a[middle] if key is None else key(a[middle])
        if (not x < item) if goes_right else item < x:
            low = middle + 1
        else:
            high = middle
    return low


@implements("bisect.bisect_left")
def bisect_left(a: Any, x: Any, lo: int = 0, hi: Any = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, False)


@implements("bisect.bisect_right", "bisect.bisect")
def bisect_right(a: Any, x: Any, lo: int = 0, hi: Any = None, *, key: Any = None) -> int:
    return _bisect(a, x, lo, hi, key, True)


@implements("bisect.insort_left")
def insort_left(a: Any, x: Any, lo: int = 0, hi: Any = None, *, key: Any = None) -> None:
    in_memory(a, x)
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, False), x)


@implements("bisect.insort_right", "bisect.insort")
def insort_right(a: Any, x: Any, lo: int = 0, hi: Any = None, *, key: Any = None) -> None:
    in_memory(a, x)
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, True), x)
