"""A kernel's procedures as a whole: which are called, what they write, and their final names."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ndport.translator.diagnostics import Place
from ndport.translator.frontend.core.builder import Link, ModulesEnd
from ndport.translator.frontend.flow.session import (
    Session,
)
from ndport.translator.frontend.version import Version
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.traverse import (
    map_bodies,
    walk,
)


def reachable(session: Session, versions: Iterable[Version]) -> list[ir.Procedure]:
    """The versions' procedures and all that they call, each after those that it calls."""
    known = {s.procedure.name: s.procedure for s in session.procedures.summaries.values() if s}
    ordered: list[ir.Procedure] = []

    def visit(procedure: ir.Procedure) -> None:
        for statement in walk(procedure.body):
            if isinstance(statement, ir.Call) and statement.procedure in known:
                visit(known.pop(statement.procedure))
        ordered.append(procedure)

    for version in versions:
        visit(version.procedure)
    return ordered


def first_writes(
    procedures: list[ir.Procedure], after_modules: bool = False
) -> dict[Buffer, Place]:
    """Where each buffer is first written, directly or through a call."""
    parameters = {procedure.name: procedure.buffers for procedure in procedures}
    written: dict[Buffer, Place] = {}
    count = -1
    while count != len(written):
        count = len(written)
        for statement in (each for p in procedures for each in _own_statements(p, after_modules)):
            match statement:
                case ir.Store(target) | ir.Compute(target):
                    buffers = [target.buffer]
                case ir.LibraryCall(_, args):
                    addresses = (arg for arg in args if isinstance(arg, ir.Address))
                    buffers = [arg.start.buffer for arg in addresses if arg.access == "write"]
                case ir.Call(name, given):
                    pairs = zip(parameters[name], given, strict=True)
                    buffers = [buffer for parameter, buffer in pairs if parameter in written]
                case _:
                    continue
            for buffer in buffers:
                written.setdefault(buffer, statement.origins[0])
    return written


def _own_statements(procedure: ir.Procedure, after_modules: bool) -> Iterator[ir.Statement]:
    body = procedure.body
    if after_modules:
        body = body[next(n for n, each in enumerate(body) if isinstance(each, ModulesEnd)) :]
    return walk(body)


def plain_names(procedures: list[ir.Procedure]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name in dict.fromkeys(procedure.name for procedure in procedures):
        hint = name.rpartition(" ")[0] or name
        numbered = (f"{hint}_{number}" for number in itertools.count(2))
        names[name] = next(n for n in itertools.chain([hint], numbered) if n not in names.values())
    return names


def finished(body: ir.Body, names: Mapping[str, str]) -> ir.Body:
    """The body without the evaluator's own markers, and with its calls by their final names."""
    return tuple(
        replace(each, procedure=names[each.procedure])
        if isinstance(each, ir.Call)
        else map_bodies(each, lambda inner: finished(inner, names))
        for each in body
        if not isinstance(each, Link | ModulesEnd)
    )
