"""Which of the program's objects can be translated, and which of their parts the code can reach."""

import dataclasses
from abc import ABC, ABCMeta
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, IntEnum, StrEnum
from functools import lru_cache
from types import MemberDescriptorType
from typing import Any, Generic, TypeVar

from ndport.runtime.python.live.origins import is_library, is_users_function
from ndport.translator.result_forms import CLASS_HOOKS
from ndport.translator.syntax import nodes as py

# A set of mentions has the attributes that the code reads, and these marks.
Mentions = frozenset[str]
EVERY = "*"  # the code computes the names
APPENDED, ASSIGNED = "{}.append", "{}="
CALLED = "{}()"  # with the qualified name of a class, or with EVERY

_Answer = TypeVar("_Answer")
_NEUTRAL: tuple[Any, ...] = (object, ABC, Generic)
ENUM_BASES = ((Enum,), (IntEnum,), (StrEnum,), (int, Enum), (str, Enum))
_NAMESPACES = ("SimpleNamespace", "Namespace")
_IMMUTABLE = 1 << 8  # the flag of a type that is written in C


def _by_class(function: Callable[[type], _Answer]) -> Callable[[type], _Answer]:
    return lru_cache(maxsize=1024)(function)


def mentions_in(function: py.Node) -> Iterator[str]:
    appended: set[py.Node] = set()
    updated: set[py.Node] = set()
    for node in py.walk(function):
        match node:
            case py.ExprStmt(py.Call(py.Attribute(py.Attribute() as owner, "append"))):
                appended.add(owner)
            case py.AugAssign(target):
                updated.add(target)
            case py.Name("getattr" | "hasattr" | "setattr" | "deepcopy" | "attrgetter"):
                yield EVERY
            case py.Attribute(py.Name("copy" | "operator"), "copy" | "deepcopy" | "attrgetter"):
                yield EVERY
            case py.Name("type") | py.Attribute(_, "__class__" | "replace"):
                yield CALLED.format(EVERY)
        if isinstance(node, py.Attribute):
            is_assigned = node.is_target and node not in updated
            form = APPENDED if node in appended else ASSIGNED if is_assigned else "{}"
            yield form.format(node.attr)


def is_read(name: str, mentions: Mentions) -> bool:
    return name in mentions or EVERY in mentions


def is_mentioned(name: str, mentions: Mentions) -> bool:
    marks = APPENDED.format(name), ASSIGNED.format(name)
    return is_read(name, mentions) or not mentions.isdisjoint(marks)


def is_namespace(kind: type) -> bool:
    return kind.__name__ in _NAMESPACES and is_library(kind.__module__)


def users_bases(kind: type) -> list[type]:
    return [] if is_namespace(kind) else [x for x in kind.__bases__ if x not in _NEUTRAL]


@_by_class
def is_plain_class(kind: type) -> bool:
    """Whether its objects are only attributes and methods."""
    if is_namespace(kind):
        return True
    own = [each for each in kind.__mro__ if each not in _NEUTRAL]
    if not own or type(kind) not in (type, ABCMeta):
        return False
    return not any(
        each.__flags__ & _IMMUTABLE or is_library(each.__module__) or _has_hook(each)
        for each in own
    )


def _has_hook(kind: type) -> bool:
    hooks = vars(kind).keys() & {*CLASS_HOOKS}
    return bool(hooks - {"__setattr__"} if is_frozen(kind) else hooks)


def is_frozen(kind: type) -> bool:
    return "__dataclass_params__" in vars(kind) and vars(kind)["__dataclass_params__"].frozen


def is_plain_enum(kind: Any) -> bool:
    if not (isinstance(kind, type) and kind.__bases__ in ENUM_BASES):
        return False
    hooks = (vars(kind).get(name) for name in ("__init__", "__new_member__", "_missing_"))
    is_own = any(is_users_function(getattr(each, "__func__", each)) for each in hooks)
    return not (is_own or is_library(kind.__module__))


def is_object(value: Any) -> bool:
    """A wrapper with a `py_func` stands for that function instead."""
    return is_plain_class(type(value)) and not hasattr(value, "py_func")


@_by_class
def _slots(kind: type) -> dict[str, Any]:
    members = (pair for each in reversed(kind.__mro__) for pair in vars(each).items())
    slots = ((name, x) for name, x in members if isinstance(x, MemberDescriptorType))
    return {name: slot for name, slot in slots if not name.startswith("__")}


@_by_class
def declared_fields(kind: type) -> frozenset[str]:
    is_data = dataclasses.is_dataclass(kind)
    return frozenset(each.name for each in dataclasses.fields(kind)) if is_data else frozenset()


def attributes_of(owner: Any) -> dict[str, Any]:
    found: dict[str, Any] = getattr(owner, "__dict__", {})
    for name, slot in _slots(type(owner)).items():
        with suppress(AttributeError):
            found = {**found, name: slot.__get__(owner)}
    return found


def set_attributes(owner: Any, attributes: dict[str, Any]) -> None:
    """Past any property, since the kernel has run its setter."""
    slots = _slots(type(owner))
    for name, value in attributes.items():
        if name in slots:
            slots[name].__set__(owner, value)
        elif hasattr(owner, "__dict__"):
            vars(owner)[name] = value
        else:
            setattr(owner, name, value)  # for Python's own error
