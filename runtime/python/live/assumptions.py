"""What a translation assumed about the running program, in a form that is quick to test."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

ABSENT: Any = object()


@dataclass
class Watches:
    """Variables and attributes that must keep their values, or the code is out of date.

    The shim reads these lists too.
    """

    items: list[tuple[dict[str, Any], str, Any]] = field(default_factory=list)
    attributes: list[tuple[Any, str, Any]] = field(default_factory=list)
    contents: list[tuple[Any, tuple[Any, ...]]] = field(default_factory=list)  # see `_parts`
    tests: list[Callable[[], bool]] = field(default_factory=list)

    def hold(self) -> bool:
        for names, name, value in self.items:
            if names.get(name, ABSENT) is not value:
                return False
        for owner, name, value in self.attributes:
            if getattr(owner, name, ABSENT) is not value:
                return False
        for container, before in self.contents:
            now = _parts(container)
            if len(now) != len(before) or not all(map(operator.is_, now, before)):
                return False
        return all(test() for test in self.tests)

    def add_definition(self, function: Any) -> None:
        """For what a reloader replaces in a function that stays the same object."""
        if any(owner is function and name == "__code__" for owner, name, _ in self.attributes):
            return
        for name in ("__code__", "__defaults__", "__kwdefaults__"):
            self.attributes.append((function, name, getattr(function, name)))
        named = function.__kwdefaults__ or {}
        self.items += ((named, key, value) for key, value in named.items())

    def add_contents(self, value: list[Any] | dict[Any, Any] | np.ndarray[Any, Any]) -> None:
        """For an object that can change while it stays the same object."""
        if isinstance(value, np.ndarray):
            state = value.shape, value.dtype, value.tobytes()
            self.tests.append(lambda: state == (value.shape, value.dtype, value.tobytes()))
        else:
            self.contents.append((value, _parts(value)))


def _parts(container: list[Any] | dict[Any, Any]) -> tuple[Any, ...]:
    return (*container, *container.values()) if isinstance(container, dict) else tuple(container)
