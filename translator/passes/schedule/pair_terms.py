"""Adds the terms of a dot product in pairs, from the two halves of its range.

Given `a[n, m], x[m], y[n]`, `pair_terms` turns

    for i in range(n):
      var s: float64 = 0.0
      for k in range(m):  # independent, simd, add(s)
        s = s + a[i, k] * x[k]
      y[i] = s

into

    for i in range(n):
      var s: float64 = 0.0
      let half: int64 = m // 2
      for k in range(half):  # independent, simd, add(s)
        s = s + (a[i, k] * x[k] + a[i, k + half] * x[k + half])
      if 2 * half < m:
        s = s + a[i, m - 1] * x[m - 1]
      y[i] = s

Each addition into the sum waits for the one before, and that wait is all the time that so cheap a
loop takes. The terms of a reduction may be combined in any order.
"""

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.effects import state
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Load, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Program, Statement
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU


def pair_terms(program: Program, choices: Choices) -> Program:
    def visit(body: Body, facts: Facts, depth: int) -> Body:
        return tuple(new for old, at in with_facts(body, facts) for new in change(old, at, depth))

    def change(statement: Statement, facts: Facts, depth: int) -> Body:
        if not isinstance(statement, For):
            return (map_bodies_with_facts(statement, facts, lambda b, at: visit(b, at, depth)),)
        # A lone product waits for memory instead.
        term = _term(statement) if depth else None
        if term is None or not statement.origins:
            return (map_bodies_with_facts(statement, facts, lambda b, at: visit(b, at, depth + 1)),)
        if not choices.of_nest(statement.origins)("paired", True, (False, True)):
            return (statement,)
        return _paired(statement, term, facts)

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p), 0)))


def _term(loop: For) -> Expr | None:
    """The product of two neighbouring elements, if adding those up is all that the loop does."""
    schedule, trips = loop.schedule, costs.literal_trips(loop)
    if not schedule.simd or schedule.threaded is not None or loop.step != sizes.ONE:
        return None
    if (trips is not None and trips < CPU.shortest_paired_sum) or state(loop.start) | state(
        loop.stop
    ):
        return None
    match loop.body:
        case (Assign(total, Op("add", (left, Op("mul", (Load() as a, Load() as b)) as term))),):
            is_plain = type(total) is Var and left is total and total.dtype.kind == "f"
            if is_plain and all(costs.stride(each, loop.var) == sizes.ONE for each in (a, b)):
                return term
    return None


def _paired(loop: For, term: Expr, facts: Facts) -> Body:
    (step,) = loop.body
    assert isinstance(step, Assign)
    count = facts.simplify(sizes.maximum(costs.distance(loop), 0))
    half = Var("half", INT)

    def adding(value: Expr) -> Assign:
        return replace(step, value=ops.op("add", step.var, value))

    partner = traverse.substitute(term, {loop.var: sizes.add(loop.var, half)})
    pairs = replace(loop, stop=sizes.add(loop.start, half))
    last = adding(traverse.substitute(term, {loop.var: sizes.sub(loop.stop, 1)}))
    return (
        Let(half, sizes.floordiv(count, 2), comments=loop.comments),
        replace(pairs, body=(adding(ops.op("add", term, partner)),), comments=()),
        If(ops.op("lt", sizes.mul(2, half), count), (replace(last, comments=()),)),
    )
