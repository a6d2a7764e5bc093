"""`dataclasses`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ndport.translator.frontend.core.frames import Broken
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Class,
    External,
    Instance,
    Partial,
    Value,
    class_of,
    describe,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects import members
from ndport.translator.frontend.objects.copies import copied
from ndport.translator.frontend.objects.members import FROZEN, MISSING, Descriptor
from ndport.translator.syntax import nodes as py

FIELDS = "__dataclass_fields__"


@dataclass(frozen=True)
class Field:
    default: Value = MISSING
    factory: Value = MISSING
    init: bool = True
    kw_only: bool | None = None
    compare: bool = True
    call: py.Call | None = None  # of `field`, which is the site of what the factory makes


@rule("dataclasses.field")
def make_field(
    ev: State,
    *,
    default: Value = MISSING,
    default_factory: Value = MISSING,
    init: Value = True,
    kw_only: Value = None,
    repr: Value = True,
    compare: Value = True,
    metadata: Value = None,
) -> Value:
    return Field(default, default_factory, init, kw_only, compare, ev.inlining.call)


@rule("dataclasses.dataclass")
def decorate(ev: State, cls: Value = None, /, **options: Value) -> Value:
    if cls is None:
        return Partial(External("dataclasses.dataclass"), (), tuple(options.items()))
    if not isinstance(cls, Class) or cls.kind != "plain":
        raise unsupported(f"`dataclass` on {describe(cls)}", "use it on a plain class")
    fields: dict[str, Field] = {}
    for base in reversed(cls.ancestors):
        fields |= base.members.get(FIELDS, ())
    kw_only = options.get("kw_only", False)
    for name, annotation in cls.annotations.items():
        if re.search(r"\bInitVar\b", annotation):
            raise unsupported("`InitVar`", "write `__init__` out")
        if re.search(r"\bKW_ONLY\b", annotation):
            kw_only = True
        elif not re.search(r"\bClassVar\b", annotation):
            given = members.find(cls.mro, name)
            field = given if isinstance(given, Field) else Field(given)
            fields[name] = replace(field, kw_only=kw_only) if field.kw_only is None else field
            cls.members.pop(name, None)
            if field.default is not MISSING:
                cls.members[name] = field.default
    pairs = cls.members[FIELDS] = tuple(fields.items())
    cls.members[FROZEN] = options.get("frozen", False)
    if options.get("slots"):
        cls.members["__slots__"] = tuple(fields)
    if options.get("init", True):
        own = Partial(External("dataclass.__init__"), (pairs, _has_post_init(cls)))
        cls.members.setdefault("__init__", Descriptor("method", own))
    compared = tuple(name for name, field in pairs if field.compare)
    relations = ["eq"] * bool(options.get("eq", True))
    for name in relations + ["lt", "le", "gt", "ge"] * bool(options.get("order")):
        method = Partial(External("dataclass.compare"), (name, compared))
        cls.members.setdefault(f"__{name}__", Descriptor("method", method))
    if options.get("unsafe_hash") or (relations and options.get("frozen")):
        method = Partial(External("dataclass.values"), (compared,))
        cls.members.setdefault("__hash__", Descriptor("method", method))
    positional = (name for name, field in pairs if field.init and not field.kw_only)
    cls.members.setdefault("__match_args__", tuple(positional))
    return cls


def _has_post_init(cls: Class) -> bool:
    return members.find(cls.mro, "__post_init__") is not MISSING


@rule("dataclass.values")
def values_of(ev: State, names: Value, owner: Value, /) -> Value:
    return tuple(members.attribute(ev, owner, name) for name in names)


@rule("dataclass.compare")
def compare(ev: State, relation: str, names: Value, left: Value, right: Value, /) -> Value:
    if class_of(left) is not class_of(right):
        return External("builtins.NotImplemented")
    pair = values_of(ev, names, left), values_of(ev, names, right)
    return ev.call("iterables.compare", relation, *pair)


@rule("dataclass.__init__")
def initialise(
    ev: State, pairs: Value, has_post_init: bool, owner: Instance, /, *args: Value, **named: Value
) -> None:
    fields: Mapping[str, Field] = dict(pairs)
    taken = [name for name, field in fields.items() if field.init]
    positional = [name for name in taken if not fields[name].kw_only]
    given = dict(zip(positional, args, strict=False))
    wrong = invalid(
        "TypeError", f"these are not the fields of `{owner.cls.name}`", f"give {', '.join(taken)}"
    )
    if len(args) > len(positional) or named.keys() & given.keys() or named.keys() - {*taken}:
        raise wrong
    for name, field in fields.items():
        value = (given | named).get(name, field.default)
        if value is MISSING and field.factory is not MISSING:
            value = ev.call("intrinsics.made_at", field.call, field.factory)
        if value is MISSING and field.init:
            raise wrong
        if isinstance(value, Broken):
            ev.call("object.unavailable", value)
        if value is not MISSING:
            members.set_unfrozen(ev, owner, name, value)
    if has_post_init:
        ev.call(members.special(ev, owner, "__post_init__"))


@rule("dataclasses.replace")
def with_changes(ev: State, owner: Value, /, **changes: Value) -> Value:
    if not isinstance(owner, Instance) or (pairs := members.find(owner.cls.mro, FIELDS)) is MISSING:
        raise invalid("TypeError", f"{describe(owner)} is not a dataclass", "call its class")
    if fixed := next((name for name, x in pairs if name in changes and not x.init), None):
        raise invalid("ValueError", f"`{fixed}` is declared with init=False", "leave it out")
    kept = (name for name, field in pairs if field.init and name not in changes)
    return ev.call(owner.cls, **{x: members.attribute(ev, owner, x) for x in kept}, **changes)


def _converted(ev: State, value: Value, as_dict: bool) -> Value:
    if (
        isinstance(value, Instance)
        and (pairs := members.find(value.cls.mro, FIELDS)) is not MISSING
    ):
        fields = {x: _converted(ev, members.attribute(ev, value, x), as_dict) for x, _ in pairs}
        return ev.new_dict(fields.items()) if as_dict else tuple(fields.values())
    return copied(ev, value, lambda part: _converted(ev, part, as_dict))


@rule("dataclasses.asdict")
def as_dict(ev: State, owner: Instance, /) -> Value:
    return _converted(ev, owner, True)


@rule("dataclasses.astuple")
def as_tuple(ev: State, owner: Instance, /) -> Value:
    return _converted(ev, owner, False)
