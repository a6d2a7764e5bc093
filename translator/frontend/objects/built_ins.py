"""Built-in functions, when they are given one of the user's classes or objects."""

from collections.abc import Mapping, Sequence

from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import (
    Box,
    Class,
    Instance,
    Record,
    Value,
    class_of,
    describe,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects import members
from ndport.translator.frontend.objects.members import MISSING

_BY_METHOD = ("len", "abs", "float", "int", "complex", "round")
_OTHERS = ("type", "isinstance", "callable", "getattr", "hasattr", "setattr")
TAKING_OBJECTS = frozenset(f"builtins.{name}" for name in (*_BY_METHOD, *_OTHERS))


def involves_class(values: Sequence[Value]) -> bool:
    """`isinstance` takes classes in a tuple too."""
    given = [*values[:1], *_classes(values[1:2])]
    return any(isinstance(each, Class) or class_of(each) for each in given)


def _classes(value: Value) -> list[Value]:
    return (
        [x for each in value for x in _classes(each)] if type(value) in (tuple, list) else [value]
    )


def call(ev: State, path: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    name = path.removeprefix("builtins.")
    value, *rest = args
    if name in _BY_METHOD and (method := members.special(ev, value, f"__{name}__")) is not None:
        return ev.call(method, *rest, **keywords)
    is_test = name == "hasattr" or (name == "getattr" and len(rest) > 1)
    if is_test and isinstance(getattr(value, "fields", None), Box):
        raise unsupported(f"`{name}` of an object in a run-time container", "set it to None")
    match name, rest:
        case "len", [] if isinstance(value, Record) and value.is_tuple:
            return len(value.values)
        case "len", [] if isinstance(value, Class) and value.kind == "enum":
            return len(ev.items(value))
        case "type", [] if cls := class_of(value):
            return cls
        case "isinstance", [classes]:
            return any(_is_instance(ev, value, each) for each in _classes(classes))
        case "callable", []:
            return isinstance(value, Class) or members.special(ev, value, "__call__") is not None
        case "hasattr", [str(attribute)] if not attribute.startswith("__"):
            return members.lookup(ev, value, attribute) is not MISSING
        case "getattr", [str(attribute)]:
            return members.attribute(ev, value, attribute)
        case "getattr", [str(attribute), default] if not attribute.startswith("__"):
            return default if (found := members.lookup(ev, value, attribute)) is MISSING else found
        case "setattr", [str(attribute), new] if isinstance(value, Instance):
            return members.set_attribute(ev, value, attribute, new)
    raise unsupported(f"this `{name}` of {describe(value)}", "use its attributes")


def _is_instance(ev: State, value: Value, wanted: Value) -> bool:
    own = class_of(value)
    if isinstance(wanted, Class):
        return bool(own and wanted in own.mro)
    if not (own or isinstance(value, Class)):
        return bool(ev.call("builtins.isinstance", value, wanted))
    if not isinstance(wanted, type):
        raise unsupported(f"`isinstance` with {describe(wanted)}", "test for a class of your own")
    return issubclass(
        tuple if getattr(value, "is_tuple", False) else object if own else type, wanted
    )
