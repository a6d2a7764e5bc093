"""Room on Python's stack for the translator, which takes several frames for each level of code."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

_Result = TypeVar("_Result")
_LIMIT = 10_000
_lock = threading.Lock()
_saved: list[int] = []  # the program's own limit, once for each user of the higher one


@contextmanager
def deep_recursion() -> Iterator[None]:
    """The limit belongs to the process, so the last thread to leave restores it."""
    with _lock:
        _saved.append(_saved[0] if _saved else sys.getrecursionlimit())
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _LIMIT))
    try:
        yield
    finally:
        with _lock:
            own = _saved.pop()
            if not _saved and sys.getrecursionlimit() == _LIMIT:
                with suppress(RecursionError):  # another thread has since gone deeper than that
                    sys.setrecursionlimit(own)


def in_one_chunk(action: Callable[[], _Result]) -> _Result:
    """Run with room for the frames to come.

    CPython keeps frames in small chunks, and maps and unmaps one whenever a call crosses their
    edge. A large frame gets a chunk of twice its size, whose rest then serves its callees.
    """
    return action()


in_one_chunk.__code__ = in_one_chunk.__code__.replace(co_stacksize=2**17)
