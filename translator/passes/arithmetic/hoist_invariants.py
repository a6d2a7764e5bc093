"""Computes a costly value ahead of a loop that does not change it.

Given `a[n], x`, `hoist_invariants` turns

    for i in range(n):
      a[i] = a[i] * exp(x)

into

    let t: float64 = exp(x)
    for i in range(n):
      a[i] = a[i] * t

Expressions have no effects and cannot fail, so it does no harm if the loop never runs, provided
that their loads are in range even then.
"""

from dataclasses import replace
from functools import lru_cache

from ndport.translator.analyses import context
from ndport.translator.analyses.costs import cost
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, symbols
from ndport.translator.analyses.nests import collapsed_counters
from ndport.translator.analyses.thresholds import LIBRARY_FUNCTION_COST
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Op, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Assign,
    Body,
    For,
    Let,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import map_procedures, map_values


def hoist_invariants(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def change(procedure: Procedure) -> Procedure:
        nested = collapsed_counters(procedure.body)

        def hoist(statement: Statement, facts: Facts) -> Body:
            if isinstance(statement, For) and statement.var not in nested:
                return _Hoister(statement, facts, effects).result
            return (statement,)

        return context.rebuild_with_facts(procedure, hoist)

    return map_procedures(program, change)


@lru_cache(maxsize=1 << 16)
def _is_costly(value: Expr) -> bool:
    """Compilers move plain arithmetic themselves, but not a call that may set `errno`."""
    if isinstance(value, Op) and value.name == "sqrt":
        return True
    return cost(value) >= LIBRARY_FUNCTION_COST or any(map(_is_costly, traverse.operands(value)))


class _Hoister:
    def __init__(self, loop: For, facts: Facts, effects: EffectAnalysis) -> None:
        self._facts = facts
        self._varying: set[Symbol | None] = {loop.var, *effects.of(loop).writes}
        self._names: dict[Expr, Var] = {}
        self._hoisted: list[Statement] = []
        body = []
        for statement in loop.body:
            match statement:
                case Let(var, value) if value and not var.mutable and self._can_leave(value):
                    self._hoisted.append(statement)
                    continue
                case Let() | Assign() | Store():
                    statement = map_values(statement, self._extract)
            self._varying.add(declared(statement))
            body.append(statement)
        if not self._hoisted:
            self.result: Body = (loop,)
            return
        first, *others = self._hoisted
        first = replace(first, comments=loop.comments + first.comments)
        self.result = (first, *others, replace(loop, body=tuple(body), comments=()))

    def _can_leave(self, value: Expr) -> bool:
        return (
            _is_costly(value)
            and self._varying.isdisjoint(symbols(value))
            and all(map(self._is_in_range, traverse.loads(value)))
        )

    def _is_in_range(self, load: Load) -> bool:
        return not load.buffer.growable and all(
            self._facts.nonnegative(index) and self._facts.positive(sizes.sub(extent, index))
            for index, extent in zip(load.indices, load.buffer.shape, strict=True)
        )

    def _extract(self, value: Expr) -> Expr:
        if isinstance(value, Load | Size) or not _is_costly(value):
            return value
        if value not in self._names:
            if not self._can_leave(value):
                return traverse.map_operands(value, self._extract)
            self._names[value] = Var("", value.dtype)
            self._hoisted.append(Let(self._names[value], value))
        return self._names[value]
