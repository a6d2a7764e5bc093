"""A `class` statement for a live class, with only the members that the code can reach."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cached_property
from types import FunctionType, MemberDescriptorType
from typing import Any

from ndport.runtime.python.live.literals import Literals, NoSource, is_named_tuple
from ndport.runtime.python.live.objects import (
    CALLED,
    EVERY,
    Mentions,
    is_frozen,
    is_mentioned,
    is_namespace,
    is_plain_enum,
    users_bases,
)

_OPERATORS = {
    name for name in dir(operator) if name[:2] == "__" and callable(getattr(operator, name))
}
# Python calls these without their names being written.
_IMPLICIT = {
    *_OPERATORS,
    *(f"__r{name[2:]}" for name in _OPERATORS),
    *("__len__", "__bool__", "__float__", "__int__", "__complex__", "__round__"),
    *("__iter__", "__hash__", "__match_args__", "__copy__", "__deepcopy__"),
    *("__array__", "__array_ufunc__", "__array_priority__"),
}
_CONSTRUCTORS = ("__init__", "__post_init__")
# Given a member's name and a function of it, or else None for its own value, how to spell that.
Spell = Callable[[str, Any], str]


def reached_members(kind: type, mentions: Mentions) -> dict[str, Any]:
    is_called = not mentions.isdisjoint(map(CALLED.format, (EVERY, kind.__qualname__)))
    given = {*getattr(kind, "_fields", ()), *getattr(kind, "_member_map_", ())}
    given |= {each.name for each in _own_fields(kind)}

    def is_reached(name: str, member: Any) -> bool:
        if name in given or isinstance(member, MemberDescriptorType) or _is_generated(member):
            return False
        if name in _CONSTRUCTORS:
            return is_called
        if name.startswith("__"):
            return name in _IMPLICIT
        is_internal = name in ("_abc_impl", "_replace", "_fields", "_make", "_asdict")
        is_enums_own = issubclass(kind, Enum) and name.startswith("_") and name.endswith("_")
        return is_mentioned(name, mentions) and not (is_internal or is_enums_own)

    owners = kind.__mro__[-3::-1] if is_named_tuple(kind) else () if is_namespace(kind) else [kind]
    return {name: x for each in owners for name, x in vars(each).items() if is_reached(name, x)}


def _is_generated(member: Any) -> bool:
    """By `dataclass`, which the source applies too."""
    return isinstance(member, FunctionType) and "__create_fn__" in member.__code__.co_qualname


def _own_fields(kind: type) -> list[dataclasses.Field[Any]]:
    if "__dataclass_fields__" not in vars(kind):
        return []
    inherited = [
        x for base in kind.__bases__ for x in vars(base).get("__dataclass_fields__", {}).values()
    ]
    return [each for each in dataclasses.fields(kind) if each not in inherited]


def class_lines(
    source: Literals, kind: Any, name: str, members: dict[str, Any], spell: Spell
) -> list[str]:
    head, body = list[str](), list[str]()
    if is_named_tuple(kind):
        bases = [source.named_tuple(kind)]
    elif is_plain_enum(kind):
        bases = [source.expression(each) for each in kind.__bases__]
        body += (f"{key} = {source.expression(x.value)}" for key, x in kind.__members__.items())
    else:
        bases = [source.cls(each) for each in users_bases(kind)]
    if "__dataclass_fields__" in vars(kind):
        if any("INITVAR" in repr(x._field_type) for x in kind.__dataclass_fields__.values()):
            raise NoSource("a dataclass with an InitVar")
        options = kind.__dataclass_params__
        given = f"frozen={is_frozen(kind)}, init={options.init}, eq={options.eq}"
        given += ", order=True" * options.order + ", unsafe_hash=True" * options.unsafe_hash
        head.append(f"@{source.module('dataclasses')}.dataclass({given})")
        body += (f"{x.name}: object = {_field(source, x)}" for x in _own_fields(kind))
    if abstract := sorted(getattr(kind, "__abstractmethods__", ())):
        body.append(f"__abstractmethods__ = {tuple(abstract)}")
    body += (f"{key} = {_member(source, key, x, spell)}" for key, x in members.items())
    head.append(f"class {name}({', '.join(bases)}):" if bases else f"class {name}:")
    return [*head, *(f"    {line}" for line in body or ["pass"])]


def _field(source: Literals, field: dataclasses.Field[Any]) -> str:
    def options() -> Iterator[str]:
        for option in ("default", "default_factory"):
            if (value := getattr(field, option)) is not dataclasses.MISSING:
                yield f"{option}={source.expression(value)}"
        yield from ["init=False"] * (not field.init) + ["kw_only=True"] * (field.kw_only is True)
        yield from ["compare=False"] * (not field.compare)

    return f"{source.module('dataclasses')}.field({', '.join(options())})"


def _member(source: Literals, name: str, member: Any, spell: Spell) -> str:
    if type(member) is property:
        functions = (spell(name, each) for each in (member.fget, member.fset) if each)
        return f"{source.builtin('property')}({', '.join(functions)})"
    if type(member) is cached_property:
        return f"{source.module('functools')}.cached_property({spell(name, member.func)})"
    if type(member) in (staticmethod, classmethod):
        return f"{source.builtin(type(member).__name__)}({spell(name, member.__func__)})"
    return spell(name, member if hasattr(type(member), "__get__") else None)
