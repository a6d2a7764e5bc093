"""Names each array that the user did not, after where it comes from or what it goes into.

Given `a[n], u[n]`, `name_temporaries` turns

    alloc tmp: float64[n]
    tmp[i] := a[i] * u[n - i - 1] for i < n
    u[i] := tmp[i] for i < n

into

    alloc new_u: float64[n]
    new_u[i] := a[i] * u[n - i - 1] for i < n
    u[i] := new_u[i] for i < n

Only names change. It runs late, as other passes keep what has a name.
"""

import re
from collections import defaultdict
from dataclasses import replace

from ndport.translator.analyses.effects import symbols
from ndport.translator.ir.expressions import Buffer, Const, Expr, Load, Op, Var
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Call,
    Compute,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.ir.traverse import walk
from ndport.translator.passes.common.rewriting import Substitution, map_procedures

_TOTALS = {"add": "sums", "mul": "products", "max": "maxima", "min": "minima"}
_LONGEST_CHAIN = 8  # of unnamed values between an array and the name that it goes into


def name_temporaries(program: Program) -> Program:
    callees = {each.name: each for each in program.procedures}

    def rename(procedure: Procedure) -> Procedure:
        own = (each.buffer for each in walk(procedure.body) if isinstance(each, Alloc))
        unnamed = [buffer for buffer in (*procedure.buffers, *own) if not buffer.name]
        if not unnamed:
            return procedure
        flow = _Flow(procedure, callees)
        # A buffer is known by its identity, and earlier programs may still hold this one.
        renamed = {x: replace(x, name=flow.name(x), is_anonymous=True) for x in unnamed}
        buffers = tuple(renamed.get(buffer, buffer) for buffer in procedure.buffers)
        body = Substitution(buffers=renamed).body(procedure.body)
        return replace(procedure, buffers=buffers, body=body)

    return map_procedures(program, rename)


class _Flow:
    def __init__(self, procedure: Procedure, callees: dict[str, Procedure]) -> None:
        self._origins: dict[Buffer | Var, str] = {}
        self._copies: dict[Buffer | Var, Buffer] = {}  # to where each is copied
        self._sinks: dict[Buffer | Var, list[Buffer | Var]] = defaultdict(list)
        for statement in walk(procedure.body):
            if isinstance(statement, Call):
                self._call(statement, callees[statement.procedure])
            else:
                self._statement(statement)

    def name(self, buffer: Buffer) -> str:
        if buffer.is_result:
            return "result"
        if origin := self._origins.get(buffer):
            return origin
        if (copy := self._copies.get(buffer)) and copy.name:
            return f"new_{copy.name}"
        symbol: Buffer | Var = buffer
        for _ in range(_LONGEST_CHAIN):
            symbol = next((x for x in self._sinks[symbol] if x is not symbol), symbol)
            if symbol.name:
                return f"{symbol.name}_{'mask' if buffer.dtype.kind == 'b' else 'term'}"
        return ""

    def _call(self, call: Call, callee: Procedure) -> None:
        stem = re.sub(r"_\d+$", "", callee.name)  # of a copy for other arguments
        for given, own in zip(call.buffers, callee.buffers, strict=True):
            if own.is_result:
                self._origins.setdefault(given, f"{stem}_result")
            elif own.name and callee.order:
                self._origins.setdefault(given, f"{stem}_{own.name}")

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Let(var, value) | Assign(var, value) if value is not None:
                self._feeds(var, value)
            case Compute(target, _, value) | Store(target, value):
                self._feeds(target.buffer, value)
                if isinstance(value, Load):
                    self._copies.setdefault(value.buffer, target.buffer)
                if not isinstance(value, Const) or isinstance(statement, Compute):
                    self._origins.setdefault(target.buffer, _origin(statement, value))
            case LibraryCall(_, args):
                arrays = [arg for arg in args if isinstance(arg, Address)]
                for written in (each for each in arrays if each.access == "write"):
                    for each in arrays:
                        self._feeds(written.start.buffer, each.start)

    def _feeds(self, sink: Buffer | Var, value: Expr) -> None:
        for symbol in symbols(value):
            self._sinks[symbol].append(sink)


def _origin(statement: Statement, value: Expr) -> str:
    combiner = statement.combiner if isinstance(statement, Compute) else None
    match value:
        case Load(buffer) if buffer.name:
            return f"{buffer.name}_{_TOTALS.get(combiner, 'total') if combiner else 'copy'}"
        case Op("mul", (Load(left), Load(right))) if combiner == "add" and left.name and right.name:
            return f"{left.name}_times_{right.name}"
    return ""
