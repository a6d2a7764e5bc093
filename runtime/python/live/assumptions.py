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
    tests: list[Callable[[], bool]] = field(default_factory=list)

    def hold(self) -> bool:
        return (
            all(names.get(name, ABSENT) is value for names, name, value in self.items)
            and all(getattr(owner, name, ABSENT) is value for owner, name, value in self.attributes)
            and all(test() for test in self.tests)
        )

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
            return

        def parts() -> list[Any]:
            return [*value, *value.values()] if isinstance(value, dict) else value

        before = list(parts())
        self.tests.append(
            lambda: len(now := parts()) == len(before) and all(map(operator.is_, now, before))
        )
