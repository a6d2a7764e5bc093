"""What a translation depends on in a call's arguments, apart from the data that it is passed.

Arrays and numbers are the leaves. Calls with equal patterns share their code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ndport.runtime.base.generators import engine_of, is_generator
from ndport.runtime.python.live.literals import is_named_tuple, is_supported

MOST_ITEMS = 256  # of a tuple, list or dict; each item is an argument in C
_INTEGERS = (int, np.integer, np.bool_)
_BY_VALUE = (str, int, bytes, range, slice, np.dtype, np.generic)
PYTHON_NUMBERS = (bool, int, float, complex)


class ArrayPattern(NamedTuple):
    """An array of any size with this dtype and this order in memory."""

    dtype: np.dtype[Any]
    axes: tuple[int, ...]  # from the largest stride to the smallest


class NumberPattern(NamedTuple):
    """Any number of this type."""

    kind: type


class GeneratorPattern(NamedTuple):
    """A random generator of this class on this kind of bit generator."""

    kind: type
    engine: str


class Repeat(NamedTuple):
    """The same array or generator as an earlier leaf."""

    leaf: int


class Group(NamedTuple):
    """A tuple, list or dict, with the patterns of its items."""

    kind: type
    keys: tuple[Any, ...]  # of a dict
    items: tuple[Pattern, ...]


class Framed(NamedTuple):
    """An argument that stands for a view: a part of a contiguous array, which the kernel cuts."""

    frame: np.ndarray[Any, Any]
    bounds: tuple[int, ...]
    spelling: str  # of the view, with a `{}` for the frame and for each bound


@dataclass(frozen=True, eq=False)
class Static:
    """A value that is written into the code, so that another value needs other code."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> Any:
        if isinstance(function := self.value, FunctionType):
            code = id(function.__code__), id(function.__globals__)
            return code if is_bare(function) else id(function)
        return repr(self.value) if isinstance(self.value, _BY_VALUE) else id(self.value)


Pattern: TypeAlias = ArrayPattern | NumberPattern | GeneratorPattern | Repeat | Group | Static


def is_bare(function: FunctionType) -> bool:
    """Whether its code says all about it. A lambda in a call is a new object each time."""
    has_defaults = function.__defaults__ or function.__kwdefaults__
    return not (function.__closure__ or has_defaults or vars(function))


def has_integer(pattern: Pattern) -> bool:
    if isinstance(pattern, Group):
        return any(map(has_integer, pattern.items))
    return isinstance(pattern, NumberPattern) and issubclass(pattern.kind, _INTEGERS)


def containers_in(values: Iterable[Any]) -> Iterator[Any]:
    """The tuples, lists and dicts among and inside values that `flatten` has taken."""
    for value in values:
        if type(value) in (tuple, list, dict) or is_named_tuple(type(value)):
            yield value
            yield from containers_in(value.values() if isinstance(value, dict) else value)


def mapped(value: Any, change: Callable[[str, Any], Any], name: str = "") -> Any:
    """With its leaves changed. A container with no changed leaf stays the same object."""
    kind = type(value)
    if not (kind in (tuple, list, dict) or is_named_tuple(kind)):
        return change(name, value)
    old = value if kind is dict else dict(enumerate(value))
    new = {key: mapped(item, change, f"{name} {key}".strip()) for key, item in old.items()}
    if all(new[key] is item for key, item in old.items()):
        return value
    if kind is dict:
        return new
    return kind(*new.values()) if is_named_tuple(kind) else kind(new.values())


def sharing(values: Iterable[Any], constants: Iterable[Any]) -> tuple[int, ...]:
    """For each container in the values, the position of the first that is the same object."""
    first = {id(each): position for position, each in enumerate(constants)}
    return tuple(first.setdefault(id(each), len(first)) for each in containers_in(values))


def memory_order(array: np.ndarray[Any, Any]) -> tuple[int, ...]:
    """Axes that are broadcast or shorter than 2 stay in place."""
    if array.flags.c_contiguous:
        return tuple(range(array.ndim))
    moving = [axis for axis in range(array.ndim) if array.shape[axis] > 1 and array.strides[axis]]
    ordered = iter(sorted(moving, key=lambda axis: -abs(array.strides[axis])))
    return tuple(next(ordered) if axis in moving else axis for axis in range(array.ndim))


def require_plain_array(name: str, value: Any) -> None:
    """A subclass, such as a masked array, computes differently."""
    if type(value) not in (np.ndarray, np.memmap):
        raise TypeError(f"`{name}` must be a plain NumPy array, not {type(value).__name__}")


def flatten(name: str, value: Any, leaves: list[Any], fixed_integers: bool = False) -> Pattern:
    """Appends the value's leaves. Raises `TypeError` for an array that no code can take."""
    kind = type(value)
    if isinstance(value, np.ndarray):
        require_plain_array(name, value)
        if not is_supported(value.dtype):
            raise TypeError(f"`{name}` has the dtype {value.dtype}, which is not supported")
    if isinstance(value, np.ndarray) or is_generator(value):
        for position, earlier in enumerate(leaves):
            if earlier is value:
                return Repeat(position)
        leaves.append(value)
        if is_generator(value):
            return GeneratorPattern(kind, engine_of(value))
        return ArrayPattern(value.dtype, memory_order(value))
    if kind is bool or (kind is int and not -(2**63) <= value < 2**63):
        return Static(value)
    if kind in PYTHON_NUMBERS or (isinstance(value, np.generic) and is_supported(value.dtype)):
        if fixed_integers and isinstance(value, _INTEGERS):
            return Static(value)
        leaves.append(value)
        return NumberPattern(kind)
    if kind in (tuple, list, dict, Framed) or is_named_tuple(kind):
        if len(value) > MOST_ITEMS:
            raise TypeError(f"`{name}` has more than {MOST_ITEMS} items; make it a NumPy array")
        keys, items = (tuple(map(Static, value)), value.values()) if kind is dict else ((), value)
        return Group(kind, keys, tuple(flatten(name, x, leaves, fixed_integers) for x in items))
    return Static(value)
