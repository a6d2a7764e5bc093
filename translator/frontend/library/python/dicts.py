"""Dicts whose keys the run decides, with `defaultdict`, `Counter` and `OrderedDict`.

The entries lie in three lists, in the order of their insertion. A table of slots holds their
positions. An entry that is removed keeps its place, with a hash that no key has, until the table
is next rebuilt.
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
    made_for,
    record,
    refuse,
    require,
    stored,
    swap,
    truncate,
)

REMOVED = np.uint64(2**64 - 1)
_EMPTY = -1


def _new(kind: str, factory: Any = None) -> Any:
    hashes = stored([REMOVED])
    hashes.pop()
    return record(
        "hash table",
        _class=kind,
        default_factory=factory,
        _keys=[],
        _values=[],
        _hashes=hashes,
        _slots=stored([_EMPTY] * 8),
        _used=stored([0]),
    )


def next_slot(slot: Array, perturbation: Array, mask: Array) -> Array:
    return (slot * np.uint64(5) + perturbation + np.uint64(1)) & mask


def is_key(table: Any, entry: int, key: Any, code: Array) -> bool:
    """The tuples make an array of neither, and test for identity first."""
    return (
        len(table._keys) > 0
        and bool(table._hashes[entry] == code)
        and (table._keys[entry],) == (key,)
    )


def _probe(table: Any, key: Any, code: Array) -> tuple[Array, int]:
    """The slot of the key and its entry, or else an empty slot."""
    assume(len(table._slots) >= 8)
    mask = np.uint64(len(table._slots) - 1)
    slot, perturbation = code & mask, code
    while True:
        entry = table._slots[slot]
        if entry == _EMPTY or is_key(table, entry, key, code):
            return slot, entry
        perturbation >>= np.uint64(5)
        slot = next_slot(slot, perturbation, mask)


def _find(table: Any, key: Any) -> int:
    return _probe(table, key, hash_of(key))[1]


def _add(table: Any, slot: Array, code: Array, key: Any, value: Any) -> int:
    """Gives the new entry."""
    in_memory(table._keys, key)
    in_memory(table._values, value)
    table._slots[slot] = len(table._hashes)
    table._keys.append(key)
    table._values.append(value)
    table._hashes.append(code)
    assume(len(table._used) == 1)
    table._used[0] += 1
    if 3 * len(table._hashes) >= 2 * len(table._slots):
        _rebuild(table)
    return len(table._hashes) - 1


def _rebuild(table: Any) -> None:
    used, size = 0, 8
    for entry in range(len(table._hashes)):
        if table._hashes[entry] != REMOVED:
            for entries in (table._keys, table._values, table._hashes):
                swap(entries, used, entry)
            used += 1
    for entries in (table._keys, table._values, table._hashes):
        truncate(entries, used)
    while size < 3 * used:
        size *= 2
    truncate(table._slots, 0)
    for _ in range(size):
        table._slots.append(_EMPTY)
    mask = np.uint64(size - 1)
    for entry in range(used):
        slot, perturbation = table._hashes[entry] & mask, table._hashes[entry]
        while table._slots[slot] != _EMPTY:
            perturbation >>= np.uint64(5)
            slot = next_slot(slot, perturbation, mask)
        table._slots[slot] = entry


def _remove(table: Any, entry: int) -> None:
    table._hashes[entry] = REMOVED
    table._used[0] -= 1


def _is_used(table: Any) -> bool:
    """Known to be false until the code that adds an entry has told the types of its parts."""
    return len(table._keys) > 0 and len(table._values) > 0


def _has(table: Any, entry: int) -> bool:
    return _is_used(table) and entry != _EMPTY


@implements("hash table.of")
def of(known: dict[Any, Any]) -> Any:
    table = _new("dict")
    _update(table, stored(list(known.items())))
    return table


@implements("dicts.hashed")
def hashed(sources: tuple[Any, ...]) -> Any:
    table = _new("dict")
    for source in sources:
        _update(table, source)
    return table


@implements("stacked.table")
def empty() -> Any:
    return _new("dict")


@implements("builtins.dict.fromkeys")
def from_keys(iterable: Iterable[Any], value: Any = None, /) -> Any:
    return {key: value for key in iterable}  # noqa: C420


@implements("collections.defaultdict")
def default_dict(default_factory: Any = None, source: Any = (), /) -> Any:
    table = _new("defaultdict", default_factory)
    _update(table, source)
    return table


@implements("collections.OrderedDict")
def ordered_dict(source: Any = (), /) -> Any:
    table = _new("OrderedDict")
    _update(table, source)
    return table


@implements("collections.Counter")
def counter(iterable: Any = (), /) -> Any:
    table = _new("Counter")
    update(table, iterable)
    return table


@implements("hash table.copy")
def copy(table: Any, /) -> Any:
    made = _new(table._class, table.default_factory)
    _update(made, table)
    return made


@implements("dicts.fill")
def fill(mapping: Any, pairs: Any) -> None:
    for key, value in pairs:
        mapping[key] = value


@implements("dicts.search")
def search(keys: tuple[Any, ...], values: tuple[Any, ...], key: Any, default: Any) -> Any:
    """In a dict that is known at translation time. `default` holds that, if there is one."""
    position = len(keys)
    for at, each in enumerate(keys):
        position = at if (each,) == (key,) else position
    if not default:
        require(position < len(keys), "KeyError", "the dict has no such key")
    return (*values, *default)[position]


@implements("hash table.__getitem__")
def get_item(table: Any, key: Any) -> Any:
    if table._class == "Counter":
        return get(table, key, 0)
    if table.default_factory is not None:
        slot, entry = _probe(table, key, code := hash_of(key))
        if not _has(table, entry):
            value = made_for(table._values, lambda: table.default_factory())
            entry = _add(table, slot, code, key, value)
    else:
        require(_has(table, entry := _find(table, key)), "KeyError", "the dict has no such key")
    return table._values[entry]


@implements("hash table.__setitem__")
def set_item(table: Any, key: Any, value: Any) -> None:
    slot, entry = _probe(table, key, code := hash_of(key))
    if _has(table, entry):
        table._values[entry] = value
    else:
        _add(table, slot, code, key, value)


@implements("hash table.get")
def get(table: Any, key: Any, default: Any = None, /) -> Any:
    entry = _find(table, key)
    return table._values[entry] if _has(table, entry) else default


@implements("hash table.setdefault")
def set_default(table: Any, key: Any, default: Any = None, /) -> Any:
    slot, entry = _probe(table, key, code := hash_of(key))
    if not _has(table, entry):
        entry = _add(table, slot, code, key, default)
    return table._values[entry]


@implements("hash table.pop")
def pop(table: Any, key: Any, /, *default: Any) -> Any:
    entry = _find(table, key)
    if default and not _has(table, entry):
        return default[0]
    require(_has(table, entry), "KeyError", "the dict has no such key")
    _remove(table, entry)
    return table._values[entry]


@implements("hash table.__delitem__")
def delete_item(table: Any, key: Any) -> None:
    pop(table, key, *[0] * (table._class == "Counter"))


@implements("hash table.popitem")
def pop_item(table: Any, /, last: bool = True) -> Any:
    require(_is_used(table) and len(table) > 0, "KeyError", "the dict is empty")
    entry = len(table._hashes) - 1 if last else 0
    while table._hashes[entry] == REMOVED:
        entry += -1 if last else 1
    _remove(table, entry)
    return table._keys[entry], table._values[entry]


@implements("hash table.move_to_end")
def move_to_end(table: Any, key: Any, /) -> None:
    require(table._class == "OrderedDict", "AttributeError", "only an OrderedDict can do that")
    table[key] = pop(table, key)


@implements("hash table.clear")
def clear(table: Any, /) -> None:
    for entry in range(len(table._hashes)):
        table._hashes[entry] = REMOVED
    table._used[0] = 0
    _rebuild(table)


def _is_mapping(value: Any) -> bool:
    return isinstance(value, dict)


def _update(table: Any, source: Any) -> None:
    for key, value in source.items() if _is_mapping(source) else source:
        set_item(table, key, value)


@implements("hash table.update")
def update(table: Any, source: Any = (), /) -> None:
    if table._class != "Counter":
        _update(table, source)
    elif _is_mapping(source):
        for key, count in source.items():
            set_item(table, key, count + get(table, key, 0))
    else:
        for key in source:
            set_item(table, key, get(table, key, 0) + 1)


@implements("hash table.most_common")
def most_common(table: Any, /, n: int | None = None) -> Any:
    require(table._class == "Counter", "AttributeError", "only a Counter can do that")
    ranked = sorted(table.items(), key=lambda pair: pair[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@implements("hash table.total")
def total(table: Any, /) -> Any:
    require(table._class == "Counter", "AttributeError", "only a Counter can do that")
    return sum(table.values())


@implements("hash table.subtract")
def subtract(table: Any, source: Any = (), /) -> None:
    require(table._class == "Counter", "AttributeError", "only a Counter can do that")
    for key, count in source.items() if _is_mapping(source) else ((key, 1) for key in source):
        set_item(table, key, get(table, key, 0) - count)


@implements("hash table.elements")
def elements(table: Any, /) -> Iterator[Any]:
    require(table._class == "Counter", "AttributeError", "only a Counter can do that")
    for key, count in table.items():
        for _ in range(count):
            yield key


def _are_counters(left: Any, right: Any) -> bool:
    return kind_of(right) == "hash table" and left._class == right._class == "Counter"


def _combined(left: Any, right: Any, combine: Any, takes_others: bool = True) -> Any:
    """Arithmetic on Counters keeps the positive counts."""
    require(_are_counters(left, right), "TypeError", "only two Counters can do that")
    made = _new("Counter")
    for key, count in left.items():
        if (result := combine(count, right[key])) > 0:
            set_item(made, key, result)
    for key, count in right.items() if takes_others else ():
        if key not in left and (result := combine(0, count)) > 0:
            set_item(made, key, result)
    return made


@implements("hash table.__add__")
def add(left: Any, right: Any) -> Any:
    return _combined(left, right, lambda x, y: x + y)


@implements("hash table.__sub__")
def difference(left: Any, right: Any) -> Any:
    return _combined(left, right, lambda x, y: x - y)


@implements("hash table.__and__")
def intersection(left: Any, right: Any) -> Any:
    return _combined(left, right, lambda x, y: min(y, x), takes_others=False)


@implements("hash table.__or__")
def union(left: Any, right: Any) -> Any:
    if _are_counters(left, right):
        return _combined(left, right, max)
    require(_is_mapping(right), "TypeError", "`|` takes two dicts")
    if left._class in ("dict", "Counter") and type(right) is not dict:
        refuse("`|` of these kinds of dict", "write {**left, **right}")
    made = hashed((left,)) if left._class == "Counter" else copy(left)
    _update(made, right)
    return made


def _keep_positive(table: Any) -> Any:
    for entry in range(len(table._values)):
        if table._hashes[entry] != REMOVED and not table._values[entry] > 0:
            _remove(table, entry)
    return table


@implements("hash table.__iadd__")
def add_in_place(table: Any, other: Any) -> Any:
    require(table._class == "Counter" and _is_mapping(other), "TypeError", "this takes Counters")
    update(table, other)
    return _keep_positive(table)


@implements("hash table.__isub__")
def subtract_in_place(table: Any, other: Any) -> Any:
    require(table._class == "Counter" and _is_mapping(other), "TypeError", "this takes Counters")
    subtract(table, other)
    return _keep_positive(table)


@implements("hash table.__ior__")
def update_in_place(table: Any, other: Any) -> Any:
    if table._class == "Counter":
        refuse("`|=` of a Counter", "write `counts = counts | other`")
    _update(table, other)
    return table


@implements("hash table.__iand__")
def intersect_in_place(table: Any, other: Any) -> Any:
    refuse("`&=` of a Counter", "write `counts = counts & other`")


@implements("hash table.__contains__")
def contains(table: Any, key: Any) -> bool:
    return _has(table, _find(table, key))


@implements("hash table.__len__")
def length(table: Any) -> Any:
    return table._used[0] if table._keys else 0


@implements("hash table.__eq__")
def equal(table: Any, other: Any) -> bool:
    if not _is_mapping(other):
        return False
    if table._class in ("Counter", "OrderedDict"):
        refuse("`==` of a Counter or an OrderedDict", "compare their items")
    is_in = all(key in other and (other[key],) == (value,) for key, value in table.items())
    return len(table) == len(other) and is_in


@implements("hash table.__iter__")
def iterate(table: Any) -> Iterator[Any]:
    return _entries(table, "keys")


def _entries(table: Any, part: str) -> Iterator[Any]:
    entry, used, entries = 0, table._used[0], len(table._keys)
    while _is_used(table) and entry < len(table._keys):
        if table._hashes[entry] != REMOVED:
            if part == "items":
                yield table._keys[entry], table._values[entry]
            else:
                yield table._keys[entry] if part == "keys" else table._values[entry]
            is_same = table._used[0] == used and len(table._keys) == entries
            require(is_same, "RuntimeError", "the dict's keys changed in a loop over it")
        entry += 1


@implements("hash table.keys")
def keys(table: Any, /) -> Any:
    return record("dict view", _table=table, _part="keys")


@implements("hash table.values")
def values(table: Any, /) -> Any:
    return record("dict view", _table=table, _part="values")


@implements("hash table.items")
def items(table: Any, /) -> Any:
    return record("dict view", _table=table, _part="items")


@implements("dict view.__iter__")
def iterate_view(view: Any) -> Iterator[Any]:
    return _entries(view._table, view._part)


@implements("dict view.__len__")
def view_length(view: Any) -> int:
    return len(view._table)


@implements("dict view.__contains__")
def view_contains(view: Any, item: Any) -> bool:
    if view._part == "keys":
        return item in view._table
    return item in _entries(view._table, view._part)


def _as_set(view: Any) -> Any:
    return set(view._table if view._part == "keys" else view)


def _require_set_like(view: Any) -> None:
    require(view._part != "values", "TypeError", "the values of a dict are not a set")


@implements("dict view.__or__")
def view_union(view: Any, other: Any) -> Any:
    _require_set_like(view)
    made = _as_set(view)
    made.update(other)
    return made


@implements("dict view.__sub__")
def view_difference(view: Any, other: Any) -> Any:
    _require_set_like(view)
    made = _as_set(view)
    made.difference_update(other)
    return made


@implements("dict view.__and__")
def view_intersection(view: Any, other: Any) -> Any:
    """CPython loops over the shorter side, which decides the order."""
    _require_set_like(view)
    made: Any = set()
    if (type(other) is set and len(view) <= len(other)) or (
        kind_of(other) == "dict view" and len(view) < len(other)
    ):
        made.update(filter(lambda key: key in other, view))
    else:
        made.update(filter(lambda key: key in view, other))
    return made
