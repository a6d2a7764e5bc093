"""`copy.copy` and `copy.deepcopy`."""

from collections.abc import Callable

from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Dict,
    Instance,
    List,
    Record,
    Value,
    View,
    describe,
)
from ndport.translator.frontend.flow import mutation
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects import classes, members
from ndport.translator.frontend.python.containers import special
from ndport.translator.frontend.python.storage.stored_lists import is_array_list, is_run_time_list
from ndport.translator.result_forms import PARTIAL


def copied(ev: State, value: Value, inner: Callable[[Value], Value]) -> Value:
    """A new value like this, which holds what `inner` makes of each part."""
    value = mutation.current(ev, ev.resolve(value))
    if isinstance(value, View):
        return ev.call("numpy.copy", value)
    if isinstance(value, List):
        return ev.new_list(map(inner, value))
    if isinstance(value, Dict):
        return ev.new_dict((key, inner(item)) for key, item in value.items())
    if isinstance(value, Instance) and isinstance(value.fields, Dict):
        hooks = (members.find(value.cls.mro, f"__{name}__") for name in ("copy", "deepcopy"))
        if PARTIAL not in value.fields and all(each is members.MISSING for each in hooks):
            made = classes.new(ev, value.cls)
            for name, item in list(value.fields.items()):
                if not isinstance(item, mutation.Unset):
                    members.set_field(ev, made, name, inner(item))
            return made
    elif isinstance(value, tuple) or getattr(value, "is_tuple", False):
        found = parts_of(value)
        assert found
        return found[2]([inner(part) for part in found[1]])
    elif is_array_list(value) and value.values[0].ndim == 1:
        return ev.call("builtins.list", value)
    elif not isinstance(value, Instance | Record) or (value.cls and value.cls.kind == "enum"):
        return value
    raise unsupported(f"this copy of {describe(value)}", "make a new one from its parts")


@rule("copy.copy")
def shallow_copy(ev: State, x: Value) -> Value:
    if is_run_time_list(x) or special(x, "copy"):
        return ev.call(f"{x.kind}.copy", x)
    return copied(ev, x, lambda part: part)


@rule("copy.deepcopy")
def deep_copy(ev: State, x: Value) -> Value:
    made: dict[int, tuple[Value, Value]] = {}  # what is held twice is copied once

    def inner(part: Value) -> Value:
        key = id(getattr(part, "fields", part))
        if key not in made:
            made[key] = part, copied(ev, part, inner)
        return made[key][1]

    return inner(x)
