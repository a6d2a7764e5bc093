"""Computes a repeated value once.

Given `out[1], x`, `share_subexpressions` turns

    out[0] = exp(x) / (1.0 + exp(x))

into

    let t: float64 = exp(x)
    out[0] = t / (1.0 + t)

Two occurrences are equal if nothing that they read is written between them. The first must be
evaluated whenever its statement runs, so the arms of a guarded select are left alone. So are
indices, which compilers share anyway and which would be harder to read in pieces.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from ndport.translator.analyses.costs import cost
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, state
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Expr, Load, Select, Size, Var
from ndport.translator.ir.statements import Assign, Body, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    map_inner,
    map_procedure_bodies,
    map_values,
)
from ndport.translator.passes.machine import Readability

# An expression, and how often what it reads has been written so far.
Key: TypeAlias = tuple[Expr, int]


def share_subexpressions(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body) -> Body:
        shared = _Sharing(body, effects).rewrite()
        return tuple(map_inner(statement, visit) for statement in shared)

    return map_procedure_bodies(program, visit)


class _Sharing:
    """Among the plain statements of one body."""

    def __init__(self, body: Body, effects: EffectAnalysis) -> None:
        self._body = body
        self._effects = effects
        self._writes: Counter[Symbol] = Counter()
        self._counts: Counter[Key] = Counter()
        self._names: dict[Key, Var] = {}
        self._pending: list[Statement] = []

    def rewrite(self) -> Body:
        for statement in self._in_order():
            if (value := _value(statement)) is not None:
                self._count(value)
        if all(count == 1 for count in self._counts.values()):
            return self._body
        result = BodyBuilder()
        for statement in self._in_order():
            if (value := _value(statement)) is not None:
                own = statement.var if isinstance(statement, Let) else None
                new = self._share(value, own if own and not own.mutable else None)
                statement = map_values(statement, lambda x: new if x is value else x)  # noqa: B023
            if self._pending and statement.comments:
                result.drop(statement)
                statement = replace(statement, comments=())
            result.add(*self._pending, statement)
            self._pending.clear()
        return result.finish()

    def _in_order(self) -> Iterator[Statement]:
        self._writes.clear()
        for statement in self._body:
            yield statement
            self._writes.update(self._effects.of(statement).writes)

    def _key(self, value: Expr) -> Key:
        return value, sum(self._writes[symbol] for symbol in state(value))

    def _count(self, value: Expr) -> None:
        if not _is_candidate(value):
            return
        key = self._key(value)
        self._counts[key] += 1
        if self._counts[key] == 1:
            for part in _always_evaluated(value):
                self._count(part)

    def _share(self, value: Expr, name: Var | None = None) -> Expr:
        """`name` is the variable that the statement gives this value to anyway."""
        if not _is_candidate(value):
            return value
        key = self._key(value)
        if key in self._names:
            return self._names[key]
        parts = _always_evaluated(value)
        new = traverse.map_operands(value, lambda x: self._share(x) if x in parts else x)
        if self._counts[key] < 2:
            return new
        self._names[key] = name or Var("", value.dtype)
        if name:
            return new
        self._pending.append(Let(self._names[key], new))
        return self._names[key]


def _value(statement: Statement) -> Expr | None:
    return statement.value if isinstance(statement, Let | Assign | Store) else None


@lru_cache(maxsize=1 << 16)
def _is_candidate(value: Expr) -> bool:
    if isinstance(value, Load | Size):
        return False
    return cost(value) >= Readability.worth_a_name or (
        cost(value) + 2 * sum(1 for _ in traverse.loads(value)) >= Readability.worth_a_name
    )


def _always_evaluated(value: Expr) -> tuple[Expr, ...]:
    if isinstance(value, Select) and value.guarded:
        return (value.condition,)
    return traverse.operands(value)
