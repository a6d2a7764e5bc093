"""Tests an array of indices after the gather that uses it, so that both can be one kernel.

Given `at: int64[n], x[m], out[n]`, `delay_checks` turns

    alloc valid: bool[()]
    valid[()] := and(at[i] < m and at[i] >= -m for i < n)
    check valid[()] else IndexError
    alloc tmp: float64[n]
    tmp[i] := x[wrap(at[i], m)] for i < n
    out[i] := tmp[i] for i < n

into

    check m >= 1 or n < 1 else IndexError
    alloc valid: bool[()]
    valid[()] := and(at[i] < m and at[i] >= -m for i < n)
    alloc tmp: float64[n]
    tmp[i] := x[wrap(min(max(at[i], -m), m - 1), m)] for i < n
    check valid[()] else IndexError
    out[i] := tmp[i] for i < n

The gather clamps its indices, so it is safe whatever they are. Legal as the check passes only
statements that fill temporaries, and nothing else sees those before it. With an empty axis there is
nothing to clamp to, so that is tested first.
"""

from dataclasses import replace

from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Cast, Expr, Load, Op, Select, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Check,
    Compute,
    Let,
    Procedure,
    Program,
    Statement,
)
from ndport.translator.passes.common.rewriting import map_procedures


def delay_checks(program: Program) -> Program:
    def change(procedure: Procedure) -> Procedure:
        def visit(body: Body, facts: Facts) -> Body:
            run = _Run(procedure)
            for statement, known in with_facts(body, facts):
                run.add(map_bodies_with_facts(statement, known, visit), known)
            return run.finish()

        return replace(procedure, body=visit(procedure.body, entry_facts(procedure)))

    return map_procedures(program, change)


class _Run:
    """A body as it is rebuilt, with the checks that are not yet placed."""

    def __init__(self, procedure: Procedure) -> None:
        self.scalars = frozenset(procedure.scalars)
        self.done: list[Statement] = []
        self.start = 0  # of the statements that only fill temporaries
        self.pending: list[Check] = []
        self.temporaries: set[Buffer] = set()  # of this body, but for the flags
        self.flags: set[Expr] = set()  # each says that a whole array is in range
        self.tested: set[Expr] = set()

    def add(self, statement: Statement, facts: Facts) -> None:
        match statement:
            case Check(flag, failure) if flag in self.flags and failure.exception == "IndexError":
                if all(each.condition != flag for each in self.pending):
                    self.pending.append(statement)
                return
            case Alloc(buffer):
                self.temporaries.add(buffer)
            case Let(var, value) if value in self.flags and not var.mutable:
                self.flags.add(var)
            case Let(var, value) if value is not None and _is_plain(value):
                pass
            case Compute(target) if target.buffer in self.temporaries:
                if statement.combiner == "and" and not target.indices:
                    self.temporaries.remove(target.buffer)
                    self.flags.add(target)
                if self.pending and (safe := self._clamped(statement, facts)):
                    statement = safe
                else:
                    self._place()
            case _:
                self._place()
                self.flags = {flag for flag in self.flags if isinstance(flag, Var)}
                self.start = len(self.done) + 1
        self.done.append(statement)

    def finish(self) -> Body:
        self._place()
        return tuple(self.done)

    def _place(self) -> None:
        if self.pending:
            self.done += self.pending
            self.pending, self.start = [], len(self.done)

    def _clamped(self, compute: Compute, facts: Facts) -> Statement | None:
        """None if the data decides an index in any other way than a gather's does."""
        extents: list[Expr] = []
        is_safe = all(map(_is_plain, compute.target.indices))

        def index(value: Expr, extent: Expr | None) -> Expr:
            nonlocal is_safe
            if _is_plain(value):
                return value
            match value:
                case Op("wrap", (position, length)):
                    extents.append(length)
                    least = ops.op("max", element(position), sizes.neg(length))
                    return ops.op("wrap", ops.op("min", least, sizes.sub(length, 1)), length)
                case Cast(Load() as position) if extent and position.dtype.kind == "u":
                    is_safe &= position.dtype.itemsize < INT.itemsize
                    extents.append(extent)
                    return ops.op("min", element(value), sizes.sub(extent, 1))
            is_safe &= not isinstance(value, Load)
            return traverse.map_operands(value, lambda part: index(part, None))

        def element(value: Expr) -> Expr:
            if isinstance(value, Load):
                return Load(value.buffer, tuple(map(index, value.indices, value.buffer.shape)))
            return traverse.map_operands(value, element)

        parts = traverse.subexpressions(compute.value)
        if compute.where is not None or any(isinstance(p, Select) and p.guarded for p in parts):
            return None
        safe = replace(compute, value=element(compute.value))
        is_empty = (compare("lt", axis.extent, 1) for axis in compute.axes + compute.reduced)
        possible = ops.any_of(ops.all_of(*(compare("ge", n, 1) for n in extents)), *is_empty)
        if is_safe and possible not in self.tested and not facts.prove(possible):
            if not traverse.variables(possible) <= self.scalars or not _is_plain(possible):
                return None
            self.tested.add(possible)
            self.done.insert(self.start, replace(self.pending[0], condition=possible, comments=()))
        return safe if is_safe else None


def _is_plain(value: Expr) -> bool:
    return not any(traverse.loads(value))
