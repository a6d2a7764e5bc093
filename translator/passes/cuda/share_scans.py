"""Scans a mask once, however many arrays it selects from.

Given `keep: bool[n], out: int64[2]`, `share_scans` turns

    let found: int64 = 0
    alloc running: int64[n + 1]
    for i in range(n):
      running[i] = int64(keep[i])
    scan_add(write &running[0], n, found)
    out[0] = running[1]
    alloc again: int64[n + 1]
    for j in range(n):
      again[j] = int64(keep[j])
    scan_add(write &again[0], n, found)
    out[1] = again[2]

into

    let found: int64 = 0
    alloc running: int64[n + 1]
    for i in range(n):
      running[i] = int64(keep[i])
    scan_add(write &running[0], n, found)
    out[0] = running[1]
    out[1] = running[2]

`spread_nests` gives each `a[mask]` a nest that finds the terms, a scan, and a nest that reads the
running totals. A later scan is dropped if it has the same terms and start, and nothing in between
writes what the terms read.
"""

from dataclasses import dataclass

from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer, Const, Expr, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    For,
    If,
    Let,
    LibraryCall,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    map_inner,
    map_procedure_bodies,
)
from ndport.translator.passes.cuda.ordered_loops import SCAN


@dataclass(frozen=True)
class _Scan:
    totals: Buffer
    terms: For
    routine: str
    start: Expr


def share_scans(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body) -> Body:
        result, renaming = BodyBuilder(), Substitution()
        scans: list[_Scan] = []  # whose totals still hold
        constants: dict[Symbol, Expr] = {}
        at = 0
        while at < len(body):
            steps, scan = body[at : at + 1], _scan_at(body[at : at + 3], constants)
            steps = body[at : at + 3] if scan else steps
            at += len(steps)
            if scan and (earlier := next((s for s in scans if _is_same(s, scan)), None)):
                renaming.buffers[scan.totals] = earlier.totals
                result.drop(steps[0])
                continue
            written = effects.of_body(steps).writes
            scans = [s for s in scans if written.isdisjoint(effects.of(s.terms).reads)]
            scans += [scan] if scan else []
            constants = {var: x for var, x in constants.items() if var not in written}
            match steps[0]:
                case Let(var, Const() as value):
                    constants[var] = value
            steps = renaming.body(steps) if renaming.buffers else steps
            result.add(*(map_inner(each, visit) for each in steps))
        return result.finish()

    return map_procedure_bodies(program, visit)


def _scan_at(steps: Body, constants: dict[Symbol, Expr]) -> _Scan | None:
    match steps:
        case (Alloc(totals), For() as terms, LibraryCall(routine, (_, _, Var() as start))):
            if routine.startswith(SCAN) and start in constants:
                return _Scan(totals, terms, routine, constants[start])
    return None


def _is_same(first: _Scan, second: _Scan) -> bool:
    """Apart from the names that each declares."""
    ours, theirs = (list(traverse.walk((each.terms,))) for each in (first, second))
    if (first.routine, first.start, len(ours)) != (second.routine, second.start, len(theirs)):
        return False
    names = Substitution(buffers={second.totals: first.totals})
    for one, other in zip(ours, theirs, strict=True):
        if type(one) is not type(other) or not isinstance(one, For | If | Let | Assign | Store):
            return False
        own, its = (x.var if isinstance(x, For) else declared(x) for x in (one, other))
        if isinstance(own, Var) and isinstance(its, Var):
            if own.dtype != its.dtype:
                return False
            names.values[its] = own
        if _parts(one, Substitution()) != _parts(other, names):
            return False
    return True


def _parts(statement: Statement, names: Substitution) -> list[object]:
    values = list(traverse.read_expressions(statement))
    values += [statement.var] if isinstance(statement, Assign) else []
    values += [statement.target] if isinstance(statement, Store) else []
    return [*map(names.expression, values), *map(len, traverse.bodies(statement))]
