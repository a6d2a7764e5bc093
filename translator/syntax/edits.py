"""Changes to Python text, as plain data. `rewriting.py` applies them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ndport.translator.syntax import nodes as py


class NodeId(NamedTuple):
    """Finds a node again in another parse of the same text."""

    kind: str
    start: int
    end: int


def id_of(node: py.Node) -> NodeId:
    return NodeId(type(node).__name__, node.span.start, node.span.end)


@dataclass(frozen=True)
class Edit:
    """In the template, `{0}` stands for the first of the parts, with its own edits applied."""

    node: NodeId
    action: Literal["replace", "append", "before", "after"]
    template: str
    parts: tuple[NodeId, ...] = ()


def replaced(node: py.Expr | py.Stmt, template: str, *parts: py.Expr) -> Edit:
    """Another expression, or statements for a simple one. Brackets are added as needed."""
    return Edit(id_of(node), "replace", template, tuple(map(id_of, parts)))


def appended(node: py.Call | py.Subscript, items: str) -> Edit:
    """More arguments, or more indices."""
    return Edit(id_of(node), "append", items)


def inserted_before(node: py.Stmt, template: str, *parts: py.Expr) -> Edit:
    return Edit(id_of(node), "before", template, tuple(map(id_of, parts)))


def inserted_after(node: py.Stmt, template: str) -> Edit:
    return Edit(id_of(node), "after", template)
