"""Whether a helper under `lru_cache` would answer as its body does.

Generated code has no cache, and computes each answer anew. Python's answer differs once something
that the helper reads has changed, or the program has changed a result that the cache still holds.
"""

import gc
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ndport.runtime.python.live.assumptions import Watches
from ndport.runtime.python.live.literals import NoSource

_MOST_COMPARED = 64  # entries of one cache, the newest
_states: WeakKeyDictionary[Any, "_State"] = WeakKeyDictionary()


class _State:
    """What one cached helper read when it was first seen, and what its body gives."""

    def __init__(self, watches: Watches, reads_data: bool) -> None:
        self.watches, self.reads_data = watches, reads_data  # as the helper was first seen
        self.fresh: dict[Any, Any] = {}  # what its body gives, by the cache's key

    def holds(self, wrapper: Any) -> bool:
        return self.watches.hold() and self._entries_agree(wrapper)

    def _entries_agree(self, wrapper: Any) -> bool:
        parts = [each for each in gc.get_referents(wrapper) if each is not vars(wrapper)]
        table = next((each for each in reversed(parts) if type(each) is dict), {})
        marks = [each for each in parts if type(each) is object]
        is_typed = wrapper.cache_parameters()["typed"]
        keys = list(table)[-_MOST_COMPARED:]
        self.fresh = {key: self.fresh[key] for key in keys if key in self.fresh}
        for key in keys:
            args, keywords = _arguments(key, marks, is_typed)
            held = wrapper(*args, **keywords)
            if not (self.reads_data or _can_change(held)):
                return True
            if key not in self.fresh:
                self.fresh[key] = wrapper.__wrapped__(*args, **keywords)
            if not _equal(held, self.fresh[key]):
                return False
        return True


def cache_test(
    wrapper: Any, variables_read: Callable[[Any], tuple[Watches, bool]]
) -> Callable[[], bool]:
    """A test that passes for as long as the cache cannot be told apart. Raises `NoSource`."""
    if wrapper.cache_parameters()["maxsize"] == 0:
        return lambda: True
    if wrapper not in _states:
        _states[wrapper] = _State(*variables_read(wrapper.__wrapped__))
    state = _states[wrapper]
    if not state.watches.hold():
        raise NoSource("a cached function whose globals have changed since it was first called")
    if not state.holds(wrapper):
        raise NoSource("a cached function whose cache holds other values than it now computes")
    return lambda: state.holds(wrapper)


def _arguments(key: Any, marks: list[Any], is_typed: bool) -> tuple[list[Any], dict[str, Any]]:
    """A key is a lone argument, or the arguments, a mark, the keywords and all their types."""
    items = list(key) if type(key) is tuple else [key]
    at = next((n for n, item in enumerate(items) if any(item is mark for mark in marks)), None)
    if at is None:
        return items[: len(items) // 2] if is_typed else items, {}
    count = (len(items) - 2 * at - 1) // 3 if is_typed else (len(items) - at - 1) // 2
    named = items[at + 1 : at + 1 + 2 * count]
    return items[:at], dict(zip(named[::2], named[1::2], strict=True))


def _can_change(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_can_change, value))
    return isinstance(value, np.ndarray | list | dict)


def _equal(held: Any, fresh: Any) -> bool:
    if isinstance(held, dict) and isinstance(fresh, dict):
        return _equal(list(held.items()), list(fresh.items()))
    if isinstance(held, tuple | list) and type(held) is type(fresh):
        return len(held) == len(fresh) and all(map(_equal, held, fresh))
    if isinstance(held, np.ndarray | np.generic | int | float | complex):
        return np.array_equal(held, fresh, equal_nan=np.asarray(held).dtype.kind in "fc")
    return callable(held) or bool(held == fresh)
