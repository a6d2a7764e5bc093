"""Splits a costly inner loop where a test of its counter changes its answer.

Given `a[n, n]`, `split_ranges` turns

    for i in range(n):
      for j in range(n):
        a[i, j] = exp(a[i, j]) if j > i else 0.0

into

    for i in range(n):
      for j in range(i + 1):
        a[i, j] = 0.0
      for j in range(i + 1, n):
        a[i, j] = exp(a[i, j])

Vector code computes both arms of a choice, so `triu`, `tril` and their kin cost double without
this. The trips keep their order.
"""

from collections.abc import Iterator
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.effects import declared, state
from ndport.translator.analyses.huge_bounds import may_overflow, open_limits
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import BOOL, INT, Const, Expr, Op, Select, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Assign,
    Body,
    For,
    If,
    Let,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import map_procedures, map_values, rebuild
from ndport.translator.passes.machine import CPU, Machine


def split_ranges(program: Program, machine: Machine = CPU) -> Program:
    return map_procedures(program, lambda procedure: _procedure(procedure, machine))


def _procedure(procedure: Procedure, machine: Machine) -> Procedure:
    limits = open_limits(procedure)

    def visit(body: Body, facts: Facts, counters: frozenset[Var]) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            inside = counters | {statement.var} if isinstance(statement, For) else counters
            if counters and (parts := _split(statement, known, inside, limits, machine)):
                result += parts
                continue
            result.append(
                map_bodies_with_facts(statement, known, lambda b, at: visit(b, at, inside))  # noqa: B023
            )
        return tuple(result)

    return replace(procedure, body=visit(procedure.body, entry_facts(procedure), frozenset()))


def _split(
    loop: Statement,
    facts: Facts,
    counters: frozenset[Var],
    limits: frozenset[Var],
    machine: Machine,
) -> Body | None:
    if not isinstance(loop, For) or loop.step != sizes.ONE or state(loop.start) | state(loop.stop):
        return None
    inside = list(traverse.walk(loop.body))
    if len(inside) > machine.longest_copy:
        return None
    if not all(isinstance(statement, Let | Assign | Store | If) for statement in inside):
        return None
    values = [value for statement in inside for value in traverse.read_expressions(statement)]
    tests = set(_masks(values))
    if len(tests) != 1 or sum(map(costs.cost, values)) < machine.worth_splitting:
        return None
    (test,) = tests
    if not traverse.variables(test).isdisjoint(map(declared, inside)):
        return None
    if (turn := _turning_point(test, loop.var, counters)) is None:
        return None
    point, holds_later = turn
    if may_overflow(point, test, limits, facts):
        return None
    middle = facts.simplify(sizes.maximum(sizes.minimum(point, loop.stop), loop.start))
    second = without_comments(fresh_copy((_given(loop, test, holds_later),)))[0]
    assert isinstance(second, For)
    return replace(_given(loop, test, not holds_later), stop=middle), replace(second, start=middle)


def _masks(values: list[Expr]) -> Iterator[Expr]:
    """The tests on integers that choose between a constant and something else."""
    for part in (part for value in values for part in traverse.subexpressions(value)):
        match part:
            case Select(Op("lt" | "le" | "gt" | "ge", (left, _)) as test, then, otherwise):
                has_constant = isinstance(then, Const) != isinstance(otherwise, Const)
                if has_constant and left.dtype == INT and not state(test):
                    yield test


def _turning_point(test: Expr, var: Var, counters: frozenset[Var]) -> tuple[Expr, bool] | None:
    """The first value of `var` with the later answer, and that answer."""
    assert isinstance(test, Op)
    low, high = test.args if test.name in ("lt", "le") else test.args[::-1]
    for side in (low, high):
        # NumPy's integers wrap, which sums of counters are too small to do.
        if (polynomial := sizes.as_size(side)) != side and not (
            counters.issuperset(sizes.atoms(polynomial))
            and all(len(m) == 1 and abs(k) == 1 for m, k in sizes.terms(polynomial).items())
        ):
            return None
    strict = int(test.name in ("lt", "gt"))
    slack = sizes.sub(sizes.as_size(high), sizes.add(sizes.as_size(low), strict))
    factor, rest = sizes.split(slack, var)
    if var in traverse.variables(rest) or sizes.literal(factor) not in (1, -1):
        return None
    return (sizes.neg(rest), True) if factor == sizes.ONE else (sizes.add(rest, 1), False)


def _given(loop: For, test: Expr, answer: bool) -> For:
    sums = {var for combiner, var in loop.schedule.reductions if combiner == "add"}

    def decide(value: Expr) -> Expr:
        return Const(answer, BOOL) if value == test else traverse.map_operands(value, decide)

    def change(statement: Statement) -> Body:
        match statement := map_values(statement, decide):
            # A sum that started from zero is never -0.0, so adding zero leaves it as it is.
            case Assign(var, Op("add", (left, Const(0)))) if left is var and var in sums:
                return ()
        return (statement,)

    return replace(loop, body=rebuild(loop.body, change))
