"""Finding and setting attributes, in Python's order."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from ndport.translator.frontend.core.forms import holds, same
from ndport.translator.frontend.core.frames import Broken, Function
from ndport.translator.frontend.core.problems import NeedMemory, Problem, invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Box,
    Class,
    Dict,
    External,
    Instance,
    Partial,
    Record,
    Value,
    class_of,
    describe,
)
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage import arenas

MISSING = object()
FROZEN = "<frozen>"  # a member of a frozen dataclass
_OF_EVERY_OBJECT = ("__init__", "__new__", "__setattr__")


@dataclass(frozen=True)
class Descriptor:
    """A member that is not simply its value. A "method" is one that we supply."""

    kind: str
    function: Value
    setter: Value = None


@dataclass(frozen=True)
class Super:
    classes: tuple[Class, ...]
    owner: Value


def find(classes: Iterable[Class], name: str) -> Value:
    return next((each.members[name] for each in classes if name in each.members), MISSING)


def special(ev: State, owner: Value, name: str) -> Value:
    """A bound method that an operator looks for in the class alone, or None."""
    cls = class_of(owner)
    member = find(cls.mro, name) if cls else MISSING
    if isinstance(member, Broken):
        return Partial(External("object.unavailable"), (member,))
    return None if member is MISSING else _bound(ev, member, owner, name)


@rule("object.unavailable")
def unavailable(ev: State, member: Broken, /, *args: Value, **keywords: Value) -> Value:
    return member


def attribute(ev: State, owner: Value, name: str) -> Value:
    """Gives `NotImplemented` for a value that has nothing to do with the user's classes."""
    if owner is object and name in _OF_EVERY_OBJECT:
        return External(f"object.{name}")
    if isinstance(owner, Descriptor) and owner.kind == "property" and name == "setter":
        return Partial(External("property.with_setter"), (owner,))
    if isinstance(owner, Super):
        if (member := find(owner.classes, name)) is not MISSING:
            return _bound(ev, member, owner.owner, name)
        if name in _OF_EVERY_OBJECT:
            return Partial(External(f"object.{name}"), (owner.owner,))
        raise _no_attribute(owner.owner, name)
    if not (isinstance(owner, Class) or class_of(owner)):
        return NotImplemented
    if (found := lookup(ev, owner, name)) is not MISSING:
        return found
    if isinstance(owner, Record) and name in ("_replace", "_asdict", "_fields"):
        return NotImplemented
    raise _no_attribute(owner, name)


def _no_attribute(owner: Value, name: str) -> Problem:
    if name.startswith("__") or (not isinstance(owner, Instance) and name.startswith("_")):
        return unsupported(f"`.{name}` of {describe(owner)}", "use its own attributes")
    if _is_the_librarys(owner):  # the real class has more
        return unsupported(f"`.{name}` of {describe(owner)}", "use what the manual lists for it")
    text = f"{describe(owner)} has no attribute `{name}`"
    return invalid("AttributeError", text, "correct the name, or set it in `__init__`")


def _is_the_librarys(owner: Value) -> bool:
    cls = class_of(owner)
    made_by = find(cls.mro, "__init__") if cls else None
    return isinstance(made_by, Function) and made_by.source.is_library


def lookup(ev: State, owner: Class | Instance | Record, name: str) -> Value:
    if isinstance(owner, Class):
        member = owner.name if name == "__name__" else find(owner.mro, name)
        return _bound(ev, member, owner, name)
    assert owner.cls
    member = owner.cls if name == "__class__" else find(owner.cls.mro, name)
    if not _is_property(member):
        if isinstance(owner, Record) and name in owner.names:
            return owner.values[owner.names.index(name)]
        if isinstance(owner, Instance) and (own := field(ev, owner, name)) is not MISSING:
            return own
    return _bound(ev, member, owner, name)


def field(ev: State, owner: Instance, name: str) -> Value:
    if isinstance(box := owner.fields, Box):
        if name not in box.arena.stores:
            return MISSING
        is_set, own = arenas.is_set(ev, box, name), partial(arenas.attribute, ev, box, name)
        if (member := find(owner.cls.mro, name)) is not MISSING:
            return ev.choose(is_set, own, lambda: _bound(ev, member, owner, name))
        ev.require(
            is_set, "AttributeError", _no_attribute(owner, name).text, "set it in `__init__`"
        )
        return own()
    value = resolve(ev, mutation.current(ev, owner.fields).get(name, MISSING))
    return MISSING if isinstance(value, mutation.Unset) else value


def _is_property(member: Value) -> bool:
    return isinstance(member, Descriptor) and member.kind == "property"


def _bound(ev: State, member: Value, owner: Value, name: str) -> Value:
    is_class = isinstance(owner, Class)
    match member:
        case Descriptor("staticmethod", function):
            return function
        case Descriptor("classmethod", function):
            return Partial(function, (owner if is_class else owner.cls,))
        case Descriptor("method", function) | (Function() as function):
            return function if is_class else Partial(function, (owner,))
        case Descriptor(kind, function) if not is_class:
            value = ev.call(function, owner)
            if kind == "cached_property":
                set_field(ev, owner, name, value)
            return value
    return member


def set_attribute(ev: State, owner: Instance, name: str, value: Value) -> None:
    if find(owner.cls.mro, FROZEN) is True:
        text = f"{describe(owner)} is frozen, so `{name}` cannot be assigned"
        raise invalid("FrozenInstanceError", text, "make a new one with dataclasses.replace")
    set_unfrozen(ev, owner, name, value)


@rule("object.__setattr__")
def set_unfrozen(ev: State, owner: Value, name: Value, value: Value, /) -> None:
    if not isinstance(owner, Instance) or not isinstance(name, str) or name.startswith("__"):
        raise unsupported(f"setting this attribute of {describe(owner)}", "use a variable")
    member = find(owner.cls.mro, name)
    if isinstance(member, Broken):  # it may be a property
        ev.call("object.unavailable", member)
    slots = [each.members.get("__slots__", "__dict__") for each in owner.cls.mro]
    allowed = {x for each in slots for x in ([each] if isinstance(each, str) else each)}
    if _is_property(member):
        if member.setter is None:
            raise invalid("AttributeError", f"the property `{name}` has no setter", "add one")
        ev.call(member.setter, owner, value)
    elif allowed.isdisjoint((name, "__dict__")):
        raise _no_attribute(owner, name)
    else:
        set_field(ev, owner, name, value)


def set_field(ev: State, owner: Instance, name: str, value: Value) -> None:
    if isinstance(owner.fields, Box):
        arenas.set_attribute(ev, owner.fields, name, value)
        return
    fields = mutation.current(ev, owner.fields)
    if holds(value, fields):
        problem = unsupported("objects that form a cycle", "keep their positions in a list")
        raise problem.unless(lambda: ev.plans.share(fields))
    try:
        if name not in fields:
            ev.will_change(fields, moves=False)
            fields[name] = value
        elif not same(fields[name], value):  # as after `self.u += x`
            ev.replace_item(fields, name, value)
    except NeedMemory:
        text = f"`{name}` is assigned on {describe(owner)} that is a global, or a copy"
        need = NeedMemory(text, "pass the object as an argument", fields, [mutation.Unset(name)])
        raise need.unless(lambda: ev.plans.share(fields)) from None


@rule("object.__iter__")
def iterate(ev: State, owner: Value, /) -> Value:
    if isinstance(owner, Class) and owner.kind == "enum":
        return tuple(dict.fromkeys(x for x in owner.members.values() if class_of(x) is owner))
    if (method := special(ev, owner, "__iter__")) is None:
        raise unsupported(f"iterating over {describe(owner)}", "give it an `__iter__` that yields")
    if isinstance(result := ev.call(method), Instance):
        raise unsupported("an iterator with `__next__`", "let `__iter__` yield the items")
    return result


@rule("object.__hash__")
def hash_of(ev: State, owner: Instance, /) -> Value:
    own = next(
        (x.members for x in owner.cls.mro if {"__hash__", "__eq__"} & x.members.keys()), None
    )
    if own is not None and own.get("__hash__") is None:
        raise invalid("TypeError", f"{describe(owner)} cannot be a key", "define `__hash__`")
    if own is not None:
        return ev.call("intrinsics.hash_of", ev.call(special(ev, owner, "__hash__")))
    if isinstance(fields := owner.fields, Dict):
        problem = unsupported(f"{describe(owner)} that is a global as a key", "use a number")
        raise problem.unless(lambda: ev.plans.share(fields))
    return ev.call("intrinsics.hash_of", fields.row)


@rule("object.__init__")
def initialise(ev: State, owner: Value, /) -> None:
    """What a class without `__init__` does."""


@rule("builtins.super")
def make_super(ev: State, cls: Value = None, owner: Value = None, /) -> Value:
    if cls is None:
        cell, method = ev.frame.parent, ev.inlining.active[-1][0].node
        if not (cell and "__class__" in cell.names and method.parameters):
            raise unsupported("`super()` outside a method's own body", "name the class and object")
        cls, owner = cell.names["__class__"].value, ev.frame.names[method.parameters[0].name].value
    own = owner if isinstance(owner, Class) else class_of(owner)
    if not own or cls not in own.mro:
        raise invalid("TypeError", f"{describe(owner)} is not of that class", "write `super()`")
    return Super(own.mro[own.mro.index(cls) + 1 :], owner)


@rule("builtins.property")
def make_property(ev: State, fget: Value, fset: Value = None) -> Value:
    return Descriptor("property", fget, fset)


@rule("property.with_setter")
def with_setter(ev: State, member: Descriptor, setter: Value, /) -> Value:
    return replace(member, setter=setter)


@rule("functools.cached_property")
def cached_property(ev: State, function: Value, /) -> Value:
    return Descriptor("cached_property", function)


@rule("builtins.staticmethod")
def static_method(ev: State, function: Value, /) -> Value:
    return Descriptor("staticmethod", function)


@rule("builtins.classmethod")
def class_method(ev: State, function: Value, /) -> Value:
    return Descriptor("classmethod", function)


@rule("abc.abstractmethod")
def abstract_method(ev: State, function: Value, /) -> Value:
    return replace(function, is_abstract=True) if isinstance(function, Function) else function
