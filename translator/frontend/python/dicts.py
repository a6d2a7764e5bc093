"""Dicts whose keys are known at translation time. `library/python/dicts.py` has the others."""

from functools import partial

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.forms import same
from ndport.translator.frontend.core.frames import Generator
from ndport.translator.frontend.core.problems import NeedStatic, invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Dict,
    List,
    Scalar,
    Value,
    View,
    class_of,
    describe,
    plain_member,
    size_of,
)
from ndport.translator.frontend.python.containers import MOST_CASES, holds_arrays, opened, static
from ndport.translator.frontend.python.dict_views import view
from ndport.translator.frontend.python.storage.stored_lists import is_run_time_list
from ndport.translator.ir import ops
from ndport.translator.ir.facts import compare

_MOST_SEARCHED = 32


def require_hashable(key: Value) -> None:
    if isinstance(key, List | Dict | View | slice) or is_run_time_list(key):
        raise invalid("TypeError", f"{describe(key)} cannot be a key", "use a tuple")


def _known(b: Builder, key: Value) -> Value:
    require_hashable(key)
    if isinstance(key, tuple):
        return tuple(_known(b, part) for part in key)
    return static(b, key, "a dict's key")


def _key_in(b: Builder, mapping: Dict, key: Value) -> Value:
    try:
        known = _known(b, key)
        if known in mapping or not (class_of(known) or class_of(next(iter(mapping), None))):
            return known
        alike = (each for each in mapping if plain_member(each) == plain_member(known))
        return next(alike, known)  # an integer equals the member of an `IntEnum`
    except NeedStatic as need:
        raise need.unless(lambda: b.plans.hash(mapping)) from None


def _is_searched(b: Builder, mapping: Dict) -> bool:
    """Whether a run-time key is compared with each of the dict's, rather than hashed."""
    most = _MOST_SEARCHED if holds_arrays(mapping) else MOST_CASES
    return len(mapping) <= most or not (mapping.sites - b.plans.hashed)


def get_item(b: Builder, mapping: Dict, key: Value, *default: Value) -> Value:
    def known() -> Value:
        if (found := _key_in(b, mapping, key)) not in mapping and not default:
            raise invalid("KeyError", f"the dict has no key {found!r}", "correct the key")
        return mapping.get(found, *default)

    if not _is_searched(b, mapping):
        return known()
    are_integers = isinstance(key, Scalar) and key.dtype.kind in "iu" and not default
    if are_integers and 0 < len(mapping) <= _MOST_SEARCHED and {*map(type, mapping)} == {int}:
        is_there = ops.any_of(*(compare("eq", size_of(key), each) for each in mapping))
        b.require(is_there, "KeyError", "the dict has no such key", "correct the key")
        key = b.static_int(key, "a dict's key", mapping)
    entries = tuple(mapping), tuple(mapping.values())
    return b.or_else(known, partial(b.call, "dicts.search", *entries, key, default))


def set_item(b: Builder, mapping: Dict, key: Value, value: Value) -> None:
    if (key := _key_in(b, mapping, key)) not in mapping:
        b.will_change(mapping, moves=False)
        mapping[key] = value
    elif not same(mapping[key], value):  # as after `arrays[i] += x`
        b.replace_item(mapping, key, value)


def _pairs(b: Builder, source: Value) -> list[tuple[Value, Value]]:
    if isinstance(source, Dict):
        return list(source.items())
    if isinstance(source, Generator) or getattr(source, "kind", None) == "hash table":
        raise NeedStatic("the keys are decided at run time", "loop over them")
    pairs = map(b.items, b.items(opened(b, source)))
    return [(_known(b, key), value) for key, value in pairs]


@rule("dicts.merged")
def merged(b: Builder, *sources: Value) -> Value:
    def known() -> Dict:
        return b.new_dict([pair for source in sources for pair in _pairs(b, source)])

    return b.or_else(known, partial(b.call, "dicts.hashed", sources))


@rule("builtins.dict", "dict.copy")
def make_dict(b: Builder, source: Value = (), /, **keywords: Value) -> Value:
    return merged(b, source, *[tuple(keywords.items())] * bool(keywords))


@rule("dict.get")
def get(b: Builder, mapping: Dict, key: Value, default: Value = None, /) -> Value:
    return get_item(b, mapping, key, default)


@rule("dict.setdefault")
def set_default(b: Builder, mapping: Dict, key: Value, default: Value = None, /) -> Value:
    if (key := _key_in(b, mapping, key)) not in mapping:
        set_item(b, mapping, key, default)
    return mapping[key]


@rule("dict.pop")
def pop(b: Builder, mapping: Dict, key: Value, /, *default: Value) -> Value:
    if len(default) > 1:
        raise invalid("TypeError", "`pop` takes a key and one default", "correct the call")
    found = get_item(b, mapping, key := _key_in(b, mapping, key), *default)
    if key in mapping:
        b.will_change(mapping)
        del mapping[key]
    return found


@rule("dict.popitem")
def pop_last(b: Builder, mapping: Dict, /) -> Value:
    if not mapping:
        raise invalid("KeyError", "the dict is empty", "test it first")
    b.will_change(mapping)
    return mapping.popitem()


@rule("dict.clear")
def clear(b: Builder, mapping: Dict, /) -> None:
    if mapping:
        b.will_change(mapping)
        mapping.clear()


@rule("dict.keys")
def keys(b: Builder, mapping: Dict, /) -> Value:
    return view(b, mapping, "keys")


@rule("dict.values")
def values(b: Builder, mapping: Dict, /) -> Value:
    return view(b, mapping, "values")


@rule("dict.items")
def pairs_of(b: Builder, mapping: Dict, /) -> Value:
    return view(b, mapping, "items")


@rule("dict.update")
def update(b: Builder, mapping: Dict, source: Value = (), /, **keywords: Value) -> None:
    if isinstance(source, Generator) and not keywords:
        b.call("dicts.fill", mapping, source)
        return
    try:
        pairs = [*_pairs(b, source), *keywords.items()]
    except NeedStatic as need:
        raise need.unless(lambda: b.plans.hash(mapping)) from None
    for key, value in pairs:
        set_item(b, mapping, key, value)
