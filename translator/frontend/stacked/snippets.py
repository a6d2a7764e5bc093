"""Statements that we write among the user's. No name of the user's ends in a space, and ours do."""

import itertools
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any

from ndport.translator.frontend.core.values import External
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_statements


@cache
def _parsed(text: str) -> py.Body:
    (loop,) = parse_statements("while True:\n" + textwrap.indent(text, " "))  # so that it may jump
    assert isinstance(loop, py.While)
    return loop.body


def rebuilt(node: Any, change: Callable[[py.Node], py.Node | None]) -> Any:
    """With each node for which `change` gives one replaced by that."""
    if not isinstance(node, py.Node):
        return tuple(rebuilt(each, change) for each in node) if type(node) is tuple else node
    if (new := change(node)) is not None:
        return new
    old = {each.name: getattr(node, each.name) for each in fields(node)}
    parts = {name: rebuilt(part, change) for name, part in old.items()}
    return node if parts == old else replace(node, **parts)


def snippet(text: str, at: py.Node, **given: Any) -> py.Body:
    """A name in `given` stands for that node, name or constant. A `CAPITAL` one is a rule."""

    def filled(node: py.Node) -> py.Node:
        if not isinstance(node, py.Name):
            parts = {each.name: rebuilt(getattr(node, each.name), filled) for each in fields(node)}
            return replace(node, **(parts | {"span": at.span}))
        if node.id.isupper():
            return py.Constant(External(f"stacked.{node.id.lower()}"), span=at.span)
        match given.get(node.id, f"{node.id} "):
            case py.Node() as part:
                return part
            case str(name):
                return py.Name(name, node.is_target, span=at.span)
            case list(names):
                items = (py.Name(name, node.is_target, span=at.span) for name in names)
                return py.Tuple(tuple(items), span=at.span)
            case constant:
                return py.Constant(constant, span=at.span)

    body: py.Body = rebuilt(_parsed(text), filled)
    return body


class Temporaries:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def fresh(self, hint: str) -> str:
        return hint + " " * next(self._numbers) + " "


def holds(nodes: Sequence[py.Node], test: Callable[[py.Node], bool]) -> bool:
    return any(map(test, py.walk(*nodes)))
