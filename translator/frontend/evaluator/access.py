"""The attributes and items of any value: `x.name`, `x[key]`, and their assignment."""

from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core import registry
from ndport.translator.frontend.core.frames import Function, Module
from ndport.translator.frontend.core.problems import Problem, invalid, unsupported
from ndport.translator.frontend.core.values import (
    Class,
    Dict,
    External,
    Instance,
    List,
    Partial,
    Range,
    Record,
    Scalar,
    Value,
    View,
    class_of,
    describe,
    is_number,
    is_weak,
    plain_member,
)
from ndport.translator.frontend.evaluator.modules import is_ufunc, member
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.evaluator.protocols import is_numeric
from ndport.translator.frontend.evaluator.quirks import require_known_storage
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.numpy.operands.arguments import as_index
from ndport.translator.frontend.numpy.operands.convert import as_lists, require_items_fit
from ndport.translator.frontend.objects import events, members
from ndport.translator.frontend.python import containers, dicts
from ndport.translator.frontend.python.containers import special
from ndport.translator.frontend.python.storage import stored_lists
from ndport.translator.result_forms import EVENT_SETTINGS

_DTYPE_ATTRIBUTES = ("type", "kind", "itemsize", "name", "char", "names")
_FIELDS = ("start", "stop", "step")


def _kind(value: Value) -> str:
    if is_numeric(value):
        return "ndarray"
    if isinstance(value, External):
        return "ufunc"
    return value.kind if isinstance(value, Record) else type(value).__name__.lower()


def get_attribute(ev: State, owner: Value, name: str) -> Value:
    if (found := members.attribute(ev, owner, name)) is not NotImplemented:
        return usable(ev, found)
    match owner:
        case Module():
            return usable(ev, member(ev, owner, name))
        case External(path) if not is_ufunc(path):
            return member(ev, owner, name)
        case Record() if name in owner.names:
            require_known_storage(ev, owner, name)
            return owner.values[owner.names.index(name)]
        case Partial(External("namedtuple.new"), (fields, _)) if name in ("_fields", "_make"):
            return fields if name == "_fields" else Partial(External("namedtuple.make"), (owner,))
        case np.dtype() if name in _DTYPE_ATTRIBUTES:
            return getattr(owner, name)
        case slice() | Range() if name in _FIELDS:
            return getattr(owner, name)
        case type() if name == "__name__":
            return owner.__name__
        case type() if registry.find(path := f"{owner.__module__}.{owner.__name__}.{name}"):
            return External(path)
        case str() if hasattr(str, name):
            return Partial(External("str.method"), (owner, name))
    path = f"{_kind(owner)}.{name}"
    if isinstance(owner, Record) and owner.is_tuple and name.startswith("_"):
        path = f"namedtuple.{name}"
    if getattr(owner, "quirk", None) == "matrix" and registry.find(f"matrix.{name}"):
        path = f"matrix.{name}"
    if rule := registry.find(path):
        return ev.call(path, owner) if rule.is_attribute else Partial(External(path), (owner,))
    if owner is None or (is_numeric(owner) and not hasattr(np.ndarray, name)):
        text = f"{describe(owner)} has no attribute `{name}`"
        raise invalid("AttributeError", text, "correct the name")
    raise unsupported(
        f"`.{name}` of {describe(owner)}", "write it with the functions that the manual lists"
    )


def set_attribute(ev: State, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Instance):
        members.set_attribute(ev, owner, name, value)
    elif isinstance(owner, View):
        ev.call("ndarray.__setattr__", owner, name, value)
    elif isinstance(owner, Function) and name in EVENT_SETTINGS:
        events.set_setting(ev, owner, name, value)
    elif not (isinstance(value, View) and get_attribute(ev, owner, name) is value):  # as after `*=`
        raise unsupported(f"assigning to `.{name}` of {describe(owner)}", "use a variable")


def _as_key(ev: State, key: Value) -> Value:
    """With the lists and the options inside a tuple as they are here."""
    if isinstance(key, Record) and key.is_tuple:
        key = key.values
    if type(key) is tuple:
        return tuple(_as_key(ev, usable(ev, resolve(ev, part))) for part in key)
    return containers.as_operand(plain_member(key))


def get_item(ev: State, owner: Value, key: Value) -> Value:
    if isinstance(owner, View) or (is_number(owner) and not is_weak(owner)):
        array = owner if isinstance(owner, View) else ev.call("numpy.asarray", owner)
        found = ev.call("operator.getitem", array, _as_key(ev, key))
        return replace(found) if found is owner else found  # `a[...] is not a`
    if isinstance(owner, Class) and owner.kind == "enum":
        named = ((name, x) for name, x in owner.members.items() if class_of(x) is owner)
        return get_item(ev, ev.new_dict(named), key)
    if (method := members.special(ev, owner, "__getitem__")) is not None:
        return ev.call(method, key)
    if isinstance(owner, External) and registry.find(f"{owner.path}.__getitem__"):
        return ev.call(f"{owner.path}.__getitem__", key)
    if stored_lists.is_run_time_list(owner):
        key = plain_member(key)
    if path := special(owner, "__getitem__"):
        return ev.call(path, owner, key)
    if isinstance(owner, Dict):
        return dicts.get_item(ev, owner, as_index(ev, key))
    if isinstance(owner, Record) and owner.is_tuple:
        owner = owner.values
    if isinstance(owner, tuple | List | str | Range):
        return containers.get_item(ev, owner, as_index(ev, plain_member(key)))
    raise _not_subscriptable(owner)


def set_item(ev: State, owner: Value, key: Value, value: Value) -> None:
    if isinstance(owner, View):
        if stored_lists.is_packed_list(value) or special(value, "__array__"):
            value = ev.call("numpy.asarray", value)
        items = containers.as_operand(value)
        if items is not value:
            with as_lists(ev, {items.buffer: value.values[1]}):
                require_items_fit(ev, items, owner.dtype)
        ev.call("operator.setitem", owner, _as_key(ev, key), items)
    elif (method := members.special(ev, owner, "__setitem__")) is not None:
        ev.call(method, key, value)
    elif path := special(owner, "__setitem__"):
        ev.call(
            path, owner, plain_member(key) if stored_lists.is_run_time_list(owner) else key, value
        )
    elif isinstance(owner, List):
        containers.set_item(ev, owner, as_index(ev, plain_member(key)), value)
    elif isinstance(owner, Dict):
        dicts.set_item(ev, owner, as_index(ev, key), value)
    else:
        raise _not_subscriptable(owner)


def delete_item(ev: State, owner: Value, key: Value) -> None:
    if (method := members.special(ev, owner, "__delitem__")) is not None:
        ev.call(method, key)
    elif not registry.find(path := f"{_kind(owner)}.pop") or special(owner, "add"):
        raise unsupported(f"`del` of an item of {describe(owner)}", "use np.delete")
    elif not isinstance(key, slice):
        ev.call(special(owner, "__delitem__") or path, owner, key)
    elif key.step is None:
        set_item(ev, owner, key, ())
    else:
        raise unsupported("`del` of a slice with a step", "keep the others in a new list")


def _not_subscriptable(owner: Value) -> Problem:
    if owner is None or isinstance(owner, tuple | Scalar) or is_number(owner):
        text = f"{describe(owner)} cannot be indexed like this"
        return invalid("TypeError", text, "if it is an array, declare it under init.arrays")
    return unsupported(f"indexing {describe(owner)}", "use an array")
