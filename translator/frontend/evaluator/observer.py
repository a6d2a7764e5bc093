"""Lets a linter watch the evaluation of the user's code, where ranks and shapes are known."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ndport.translator.syntax import nodes as py

if TYPE_CHECKING:
    from ndport.translator.frontend.core.frames import Function
    from ndport.translator.frontend.core.values import Value
    from ndport.translator.frontend.flow.state import State
    from ndport.translator.ir.expressions import Expr, Var


class Observer:
    """Each event comes before its effect, and again for every trial, call and version.

    An observer emits nothing and assumes nothing, so the translation is the same without it.
    """

    def enters(self, ev: State, function: Function, arguments: Mapping[str, Value]) -> None: ...

    def runs(self, ev: State, node: py.Stmt) -> None: ...

    def assigns(self, ev: State, target: py.Expr, value: Value) -> None: ...

    def indexes(self, ev: State, node: py.Subscript, owner: Value, key: Value) -> None: ...

    def reads_attribute(self, ev: State, node: py.Attribute, owner: Value) -> None: ...

    def calls(
        self,
        ev: State,
        node: py.Call,
        function: Value,
        args: Sequence[Value],
        keywords: Mapping[str, Value],
    ) -> None: ...

    def defines(self, var: Var, value: Expr) -> None: ...

    def relies_on(self, ev: State, condition: Expr) -> None: ...


_OBSERVERS: ContextVar[tuple[Observer, ...]] = ContextVar("observers", default=())
observers = _OBSERVERS.get


def watching(ev: State) -> tuple[Observer, ...]:
    """The observers, unless the code being evaluated is our own library's."""
    present = observers()
    return () if present and ev.in_library else present


@contextmanager
def observed_by(*chosen: Observer) -> Iterator[None]:
    token = _OBSERVERS.set(chosen)
    try:
        yield
    finally:
        _OBSERVERS.reset(token)
