"""Keeps one of the procedures that have come out the same.

A helper is evaluated once for each kind of call, and what is known of one call's sizes often makes
no difference in the end. Equal bodies do the same whatever each was allowed to assume. This runs
last, as the survivor may assume only what holds for all of the calls.
"""

from collections.abc import Hashable
from dataclasses import fields, is_dataclass, replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.ir.expressions import Buffer, Const, Var
from ndport.translator.ir.statements import (
    Body,
    Call,
    Failure,
    Label,
    Procedure,
    Program,
    Statement,
)
from ndport.translator.passes.common.rewriting import rebuild


def merge_procedures(program: Program) -> Program:
    graph = CallGraph(program.procedures)
    survivors: dict[Hashable, Procedure] = {}
    merged: dict[str, str] = {}

    def redirect(statement: Statement) -> Body:
        if isinstance(statement, Call) and statement.procedure in merged:
            return (replace(statement, procedure=merged[statement.procedure]),)
        return (statement,)

    for old in graph.callees_first:
        new = replace(old, body=rebuild(old.body, redirect), assumes=())
        parts = (
            new.name.rstrip("0123456789_"),
            new.order,
            new.doc,
            new.buffers,
            new.scalars,
            new.results,
            new.body,
        )
        key = new.name if new.name in graph.recursive else _form(parts, {})
        merged[new.name] = survivors.setdefault(key, new).name
    entry = replace(program.entry, body=rebuild(program.entry.body, redirect))
    return replace(program, entry=entry, procedures=tuple(survivors.values()))


def _form(node: object, numbers: dict[object, int]) -> Hashable:
    """Equal for two parts of programs that differ only in their symbols' identities and names."""
    match node:
        case Var() | Buffer() | Label() if node in numbers:
            return numbers[node]
        case Var() | Buffer() | Label():
            numbers[node] = len(numbers)
            if isinstance(node, Buffer):
                data = None if node.data is None else node.data.tobytes()
                return node.dtype, _form(node.shape, numbers), data, node.growable, node.is_result
            return (node.dtype, node.mutable) if isinstance(node, Var) else ()
        case tuple():
            return tuple(_form(part, numbers) for part in node)
        case Const() | Failure():
            return (node,)
        case _ if is_dataclass(node):
            parts = (getattr(node, each.name) for each in fields(node) if each.compare)
            return type(node).__name__, _form(tuple(parts), numbers)
    return (node,)
