"""Turns objects that only hold data, such as dataclasses, into named tuples, which translate."""

import inspect
from collections import namedtuple
from collections.abc import Collection
from functools import cached_property
from types import FunctionType
from typing import Any

from ndport.runtime.python.live.objects import attributes_of, is_object
from ndport.runtime.python.live.origins import is_library
from ndport.runtime.verify.capture_file.values import fields_of

# With any of these, an object and a tuple would not behave alike.
_BEHAVIOUR = "__getitem__ __getattr__ __len__ __iter__ __bool__ __call__ __add__ __mul__ __rmul__"
_COMPUTED = (FunctionType, property, cached_property, staticmethod, classmethod)
_DEEPEST = 4


def has_behaviour(value: Any, attributes: Collection[str]) -> bool:
    """Whether it is or holds an object whose methods or properties the code may reach."""
    if type(value) in (tuple, list, dict):
        items = value.values() if isinstance(value, dict) else value
        return any(has_behaviour(item, attributes) for item in items if item is not value)
    if not is_object(value):
        return False
    members = (
        inspect.getattr_static(type(value), x, None) for x in (*attributes, *_BEHAVIOUR.split())
    )
    if any(isinstance(each, _COMPUTED) for each in members):
        return True
    reached = (
        x for name, x in attributes_of(value).items() if name in attributes and x is not value
    )
    return any(has_behaviour(each, attributes) for each in reached)


def as_records(value: Any, attributes: Collection[str], depth: int = 0) -> Any:
    """Only the fields named in `attributes` are kept."""
    cls = type(value)
    if depth == _DEEPEST:
        return value
    if cls in (tuple, list):
        return cls(as_records(item, attributes, depth + 1) for item in value)
    if cls is dict:
        return {key: as_records(item, attributes, depth + 1) for key, item in value.items()}
    is_data = cls.__name__ in ("SimpleNamespace", "Namespace") or not is_library(cls.__module__)
    if not is_data or set(dir(cls)) & set(_BEHAVIOUR.split()):
        return value
    fields = {
        name: as_records(item, attributes, depth + 1)
        for name, item in fields_of(value).items()
        if name in attributes and not name.startswith("_")
    }
    return namedtuple(cls.__name__, fields)(**fields) if fields else value
