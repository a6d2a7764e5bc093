"""Room on Python's stack for the translator, which takes several frames for each level of code."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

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
