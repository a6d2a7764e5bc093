"""Sets. Their slots are probed and grow as CPython's do, so a loop meets the items in its order.

A slot holds the position of an entry, which is a key and its hash. The entries of keys that were
removed are used again. A "constant set" is a global: a tuple of items, which cannot change.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    hash_of,
    implements,
    in_memory,
    kind_of,
    record,
    require,
    stored,
    truncate,
)
from ndport.translator.frontend.library.python.dicts import REMOVED, is_key, next_slot

_EMPTY, _VACATED = -1, -2
_NEIGHBOURS = 9  # slots that are tried after each one, before a jump
_USED, _FILLED, _FINGER = 0, 1, 2  # in `_counts`


def _empty(kind: str) -> Any:
    hashes, free = stored([REMOVED]), stored([0])
    hashes.pop()
    free.pop()
    slots, counts = stored([_EMPTY] * 8), stored([0, 0, 0])
    return record(
        "set", _class=kind, _keys=[], _hashes=hashes, _free=free, _slots=slots, _counts=counts
    )


@implements("sets.new")
def new(iterable: Iterable[Any], kind: str) -> Any:
    made = _empty(kind)
    _update(made, iterable)
    return made


@implements("set.copy", "constant set.copy")
def copy(items: Any, /) -> Any:
    return new(items, items._class)


def _probe(items: Any, key: Any, code: Array, is_new: bool = False) -> tuple[int, int]:
    """The slot of the key and its entry, or else the slot that it would take."""
    assume(len(items._slots) >= 8)
    mask = np.uint64(len(items._slots) - 1)
    start, perturbation, vacated = code & mask, code, _EMPTY
    while True:
        first = int(start)
        for slot in range(first, first + 1 + _NEIGHBOURS * (first + _NEIGHBOURS <= int(mask))):
            entry = items._slots[slot]
            if entry == _EMPTY:
                return (slot if vacated == _EMPTY else vacated), _EMPTY
            if entry == _VACATED:
                vacated = slot
            elif not is_new and is_key(items, entry, key, code):
                return slot, entry
        perturbation >>= np.uint64(5)
        start = next_slot(start, perturbation, mask)


def _new_entry(items: Any, key: Any, code: Array) -> int:
    in_memory(items._keys, key)
    items._counts[_USED] += 1
    entry = len(items._hashes)
    if items._free:
        entry = items._free.pop()
        items._keys[entry], items._hashes[entry] = key, code
    else:
        items._keys.append(key)
        items._hashes.append(code)
    return entry


def _add(items: Any, key: Any) -> None:
    slot, entry = _probe(items, key, code := hash_of(key))
    if entry == _EMPTY:
        was_empty = items._slots[slot] == _EMPTY
        items._slots[slot] = _new_entry(items, key, code)
        items._counts[_FILLED] += was_empty
        if was_empty and 5 * items._counts[_FILLED] >= 3 * (len(items._slots) - 1):
            _grow(items)


def _grow(items: Any) -> None:
    used = items._counts[_USED]
    _resize(items, used * (2 if used > 50_000 else 4))


def _resize(items: Any, least: int) -> None:
    old, size = items._slots[:], 8
    while size <= least:
        size *= 2
    truncate(items._slots, 0)
    for _ in range(size):
        items._slots.append(_EMPTY)
    for entry in old:
        if entry >= 0:
            items._slots[_probe(items, None, items._hashes[entry], is_new=True)[0]] = entry
    items._counts[_FILLED] = items._counts[_USED]


def _vacate(items: Any, slot: int) -> None:
    items._free.append(items._slots[slot])
    items._slots[slot] = _VACATED
    items._counts[_USED] -= 1


def _discard(items: Any, key: Any) -> bool:
    slot, entry = _probe(items, key, hash_of(key))
    if entry != _EMPTY:
        _vacate(items, slot)
    return entry != _EMPTY


def _is_set(value: Any) -> bool:
    return isinstance(value, (set, frozenset))


def _update(items: Any, other: Any) -> None:
    counts = items._counts
    more = len(other) if _is_set(other) or type(other) is dict else 0
    if more and 5 * (counts[_FILLED] + more) >= 3 * (len(items._slots) - 1):
        _resize(items, 2 * (counts[_USED] + more))
    if kind_of(other) == "set":
        is_alike = len(items._slots) == len(other._slots) and other._counts[_FILLED] == len(other)
        if is_alike and counts[_FILLED] == 0 and other._keys:
            for slot in range(len(other._slots)):
                if (entry := other._slots[slot]) >= 0:
                    items._slots[slot] = _new_entry(items, other._keys[entry], other._hashes[entry])
            counts[_FILLED] = counts[_USED]
            return
    for key in stored(list(other)) if isinstance(other, (tuple, list)) else other:
        _add(items, key)


def _require_mutable(items: Any) -> None:
    require(items._class == "set", "AttributeError", "a frozenset cannot change")


@implements("set.add")
def add(items: Any, key: Any, /) -> None:
    _require_mutable(items)
    _add(items, key)


@implements("set.update")
def update(items: Any, /, *others: Iterable[Any]) -> None:
    _require_mutable(items)
    for other in others:
        _update(items, other)


@implements("set.discard")
def discard(items: Any, key: Any, /) -> None:
    _require_mutable(items)
    _discard(items, key)


@implements("set.remove")
def remove(items: Any, key: Any, /) -> None:
    _require_mutable(items)
    require(_discard(items, key), "KeyError", "the set has no such item")


@implements("set.pop")
def pop(items: Any, /) -> Any:
    _require_mutable(items)
    require(len(items._keys) > 0 and len(items) > 0, "KeyError", "pop from an empty set")
    slot = items._counts[_FINGER] % len(items._slots)
    while (entry := items._slots[slot]) < 0:
        slot = (slot + 1) % len(items._slots)
    _vacate(items, slot)
    items._counts[_FINGER] = slot + 1
    return items._keys[entry]


@implements("set.clear")
def clear(items: Any, /) -> None:
    _require_mutable(items)
    for entries in (items._keys, items._hashes, items._free, items._slots):
        truncate(entries, 0)
    items._counts[_USED] = 0
    _resize(items, 0)


@implements("set.__contains__")
def contains(items: Any, key: Any) -> bool:
    return len(items._keys) > 0 and _probe(items, key, hash_of(key))[1] != _EMPTY


@implements("set.__len__")
def length(items: Any) -> Any:
    return items._counts[_USED] if items._keys else 0


@implements("set.__iter__")
def iterate(items: Any) -> Iterator[Any]:
    slot, used = 0, items._counts[_USED]
    while items._keys and slot < len(items._slots):
        if (entry := items._slots[slot]) >= 0:
            yield items._keys[entry]
            require(len(items) == used, "RuntimeError", "the set changed size in a loop over it")
        slot += 1


@implements("constant set.__iter__")
def constants(items: Any) -> Any:
    return items._items


@implements("constant set.__len__")
def count_constants(items: Any) -> int:
    return len(items._items)


@implements("constant set.__contains__")
def is_constant(items: Any, key: Any) -> bool:
    return key in items._items


@implements("set.union", "constant set.union", "set.__or__", "constant set.__or__")
def union(items: Any, /, *others: Iterable[Any]) -> Any:
    return union_of(items, others)


@implements("sets.union_of")
def union_of(items: Any, others: Iterable[Iterable[Any]]) -> Any:
    made = copy(items)
    for other in others:
        _update(made, other)
    return made


@implements("set.intersection", "constant set.intersection", "set.__and__", "constant set.__and__")
def intersection(items: Any, other: Any, /) -> Any:
    made = _empty(items._class)
    if _is_set(other) and len(other) > len(items):
        _add_common(made, other, items)
    else:
        _add_common(made, items, other)
    return made


def _add_common(made: Any, items: Any, other: Any) -> None:
    for key in other:
        if key in items:
            _add(made, key)


def _subtract(items: Any, other: Any) -> None:
    for key in other:
        _discard(items, key)
    if items._counts[_FILLED] - items._counts[_USED] > (len(items._slots) - 1) // 4:
        _grow(items)


@implements("set.difference", "constant set.difference", "set.__sub__", "constant set.__sub__")
def difference(items: Any, other: Any, /) -> Any:
    made = _empty(items._class)
    if (_is_set(other) or type(other) is dict) and len(items) // 4 <= len(other):
        for key in items:
            if key not in other:
                _add(made, key)
    else:
        _update(made, items)
        _subtract(made, other)
    return made


@implements("set.symmetric_difference", "set.__xor__")
def symmetric_difference(items: Any, other: Any, /) -> Any:
    made = new(other, items._class)
    for key in items:
        if not _discard(made, key):
            _add(made, key)
    return made


@implements("set.difference_update")
def difference_update(items: Any, other: Any, /) -> None:
    _require_mutable(items)
    _subtract(items, other)


@implements("set.intersection_update")
def intersection_update(items: Any, other: Any, /) -> None:
    common = intersection(items, other)
    clear(items)
    _resize(items, len(common._slots) - 1)
    _update(items, common)


@implements("set.__ior__")
def add_all(items: Any, other: Any) -> Any:
    if items._class != "set":
        return union(items, other)
    _update(items, other)
    return items


@implements("set.__isub__")
def discard_all(items: Any, other: Any) -> Any:
    if items._class != "set":
        return difference(items, other)
    _subtract(items, other)
    return items


@implements("set.__iand__")
def keep_only(items: Any, other: Any) -> Any:
    if items._class != "set":
        return intersection(items, other)
    intersection_update(items, other)
    return items


@implements("set.issubset", "constant set.issubset", "set.__le__", "constant set.__le__")
def is_subset(items: Any, other: Any, /) -> bool:
    every = other if _is_set(other) else set(other)
    return all(key in every for key in items)


@implements("set.issuperset", "constant set.issuperset", "set.__ge__", "constant set.__ge__")
def is_superset(items: Any, other: Any, /) -> bool:
    return all(key in items for key in other)


@implements("set.isdisjoint", "constant set.isdisjoint")
def is_disjoint(items: Any, other: Any, /) -> bool:
    return not any(key in items for key in other)


@implements("set.__eq__", "constant set.__eq__")
def equal(items: Any, other: Any) -> bool:
    return _is_set(other) and len(items) == len(other) and is_subset(items, other)


@implements("sets.hash")
def hashed(items: Any) -> Array:
    """CPython's, which does not depend on the order of the items."""
    require(items._class == "frozenset", "TypeError", "a set cannot be a key", "use a frozenset")
    total = np.uint64(0)
    for key in items:
        code = hash_of(key)
        total ^= (code ^ np.uint64(89869747) ^ (code << np.uint64(16))) * np.uint64(3644798167)
    total ^= np.uint64(len(items) + 1) * np.uint64(1927868237)
    total ^= (total >> np.uint64(11)) ^ (total >> np.uint64(25))
    total = total * np.uint64(69069) + np.uint64(907133923)
    return np.uint64(590923713) if total == REMOVED else total


@implements("set.__lt__")
def is_less(items: Any, other: Any) -> bool:
    return len(items) < len(other) and is_subset(items, other)


@implements("set.__gt__")
def is_greater(items: Any, other: Any) -> bool:
    return len(items) > len(other) and is_superset(items, other)
