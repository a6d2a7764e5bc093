"""A call's arguments and results as trees of plain data, which need no pickle to be stored."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import MemberDescriptorType, ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ndport.runtime.base.overlap import may_overlap

Key: TypeAlias = str | int
KeyPath: TypeAlias = tuple[Key, ...]  # from a parameter's name down to a value

# An object may lead to the whole program's state, so only this much of it is followed.
_DEEPEST, _MOST_ITEMS, _MOST_VALUES = 4, 256, 4096
_LONG_LIST = 32  # beyond this, a list of numbers is one value


@dataclass(frozen=True)
class Node:
    """One value. docs/capture.md lists the kinds."""

    kind: str
    type: str = ""
    value: Any = None  # once stored, an array is anything with `shape`, `dtype` and `[()]`
    items: Mapping[Key, "Node"] = field(default_factory=dict)

    @property
    def is_array(self) -> bool:
        return self.kind in ("array", "numbers")

    @property
    def is_number(self) -> bool:
        return self.kind in ("scalar", "bool", "int", "float", "complex")

    @property
    def sparse_format(self) -> str | None:
        """`csr` or `csc`, for such a matrix of SciPy's."""
        match = re.fullmatch(r"scipy\.sparse\..*\.(cs[rc])_(matrix|array)", self.type)
        return match[1] if match and self.kind == "object" else None

    def walk(self, key_path: KeyPath = ()) -> Iterator[tuple[KeyPath, "Node"]]:
        yield key_path, self
        for key, item in self.items.items():
            yield from item.walk((*key_path, key))

    def without_data(self) -> "Node":
        """The kinds alone, which keep none of the program's arrays alive."""
        items = {key: one.without_data() for key, one in self.items.items()}
        return replace(self, value=None, items=items)


def describe(value: object) -> Node:
    """Arrays are referred to, and not copied. No property or other code of the user's is run."""
    return _Describer().node(value, ())


def describe_arguments(arguments: Mapping[str, object]) -> Node:
    return Node("dict", items={name: describe(value) for name, value in arguments.items()})


class _Describer:
    """Builds the tree for one value, within the limits on depth and size."""

    def __init__(self) -> None:
        self.values_left = _MOST_VALUES

    def node(self, value: Any, parents: tuple[int, ...]) -> Node:
        cls = type(value)
        name = f"{cls.__module__}.{cls.__qualname__}".removeprefix("builtins.")
        if leaf := _leaf(value, cls):
            return Node(leaf[0], name, leaf[1])
        kind, items = _contents(value, cls)
        is_too_far = len(parents) == _DEEPEST or id(value) in parents
        if is_too_far or len(items) > min(_MOST_ITEMS, self.values_left):
            return Node("opaque", name)
        self.values_left -= len(items)
        inside = (*parents, id(value))
        return Node(kind, name, items={key: self.node(one, inside) for key, one in items.items()})


def _leaf(value: Any, cls: type) -> tuple[str, Any] | None:
    if issubclass(cls, np.ndarray):
        return ("array", np.asarray(value)) if value.dtype.kind in "biufc" else ("opaque", None)
    if issubclass(cls, np.number | np.bool_):
        return ("scalar", value) if value.dtype.kind in "biufc" else ("opaque", None)
    if value is None:
        return "none", None
    if cls in (bool, float, complex) or (cls is int and -(2**63) <= value < 2**63):
        return cls.__name__, value
    if cls is str:
        return "str", value
    if issubclass(cls, np.dtype) and value.kind in "biufc":
        return "dtype", value.name
    if cls is type and value in (bool, int, float, complex, *np.sctypeDict.values()):
        return "type", f"{value.__module__}.{value.__name__}".removeprefix("builtins.")
    if cls in (list, tuple) and len(value) > _LONG_LIST:
        is_uniform = set(map(type, value)) in ({float}, {int}, {bool}, {complex})
        if is_uniform and (numbers := np.array(value)).dtype.kind in "bifc":
            return "numbers", numbers
    return None


def _contents(value: Any, cls: type) -> tuple[str, dict[Key, Any]]:
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return "namedtuple", dict(zip(cls._fields, value, strict=False))
    if cls in (tuple, list):
        return cls.__name__, dict(enumerate(value[: _MOST_ITEMS + 1]))
    if cls is dict and all(type(key) in (str, int) for key in value):
        return "dict", dict(value)
    if cls is slice:
        return "slice", {"start": value.start, "stop": value.stop, "step": value.step}
    if issubclass(cls, type | ModuleType | dict | list | tuple) or cls.__module__ == "builtins":
        return "opaque", {}
    fields = fields_of(value)
    return ("object" if fields else "opaque"), dict(fields.items())


def fields_of(value: Any) -> dict[str, Any]:
    """What `value.name` finds without running code: plain data of the class, slots, `__dict__`."""
    fields: dict[str, Any] = {}
    is_class = isinstance(value, type)
    for owner in reversed((value if is_class else type(value)).__mro__):
        for name, member in vars(owner).items():
            if name.startswith("__"):
                continue
            fields.pop(name, None)
            if isinstance(member, int | float | complex | str | tuple | np.ndarray | np.generic):
                fields[name] = member
            elif isinstance(member, MemberDescriptorType) and not is_class:
                with suppress(AttributeError):
                    fields[name] = member.__get__(value)
    with suppress(AttributeError):
        own = {} if is_class else object.__getattribute__(value, "__dict__")
        fields |= {name: one for name, one in own.items() if type(name) is str}
    return fields


def view_of(array: Any) -> tuple[Any, ...]:
    """Equal for two live arrays exactly if they are the same elements in the same places."""
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


def overlaps(root: Node) -> list[tuple[KeyPath, KeyPath]]:
    """The pairs of live arrays that share an element, or of which that is too hard to tell."""
    arrays = [(key_path, node.value) for key_path, node in root.walk() if node.kind == "array"]
    pairs, reaching = [], list[tuple[KeyPath, Any]]()
    for key_path, array in sorted(arrays, key=lambda each: byte_bounds(each[1])):
        reaching = [each for each in reaching if byte_bounds(each[1])[1] > byte_bounds(array)[0]]
        pairs += [(earlier, key_path) for earlier, other in reaching if may_overlap(array, other)]
        reaching.append((key_path, array))
    return pairs


def contained(arguments: Node) -> dict[KeyPath, object]:
    """What the lists and dicts among live arguments hold, to tell whether a call changes that."""
    return {
        (*key_path, key): view_of(item.value) if item.kind == "array" else _fingerprint(item)
        for key_path, node in arguments.walk()
        if key_path and node.kind in ("list", "dict")
        for key, item in node.items.items()
    }


def _fingerprint(node: Node) -> object:
    return node.value.tobytes() if node.is_array else (node.kind, repr(node.value))


def returned_values(result: Node, key_path: KeyPath = ()) -> dict[KeyPath, Node]:
    """The arrays and numbers in a result, which are those that a kernel returns."""
    if result.kind not in ("tuple", "list", "namedtuple", "dict"):
        return {key_path: result} if result.is_array or result.is_number else {}
    found = (returned_values(item, (*key_path, key)) for key, item in result.items.items())
    return {inner: node for leaves in found for inner, node in leaves.items()}
