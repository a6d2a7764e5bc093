"""Writes the bounds of some loops in a way that lets GCC 12 vectorise them. No value changes.

Given `a[n, n], out[n]`, `respell_bounds` turns

    for i in range(n):
      var s: float64 = 0.0
      for j in range(i):  # independent, simd, add(s)
        s = s + a[i, j]
      out[i] = s

into

    for i in range(n):
      var s: float64 = 0.0
      for j in range(min(i, n)):  # independent, simd, add(s)
        s = s + a[i, j]
      out[i] = s

If GCC sees in which trips a vector reduction is empty, it copies the loop for those and vectorises
the wrong copy. It must also see that a loop inside a vector loop is never empty, so `range(depth)`
becomes `range(max(depth, 1))` there. This runs after the last simplification, which would undo it.
"""

from dataclasses import replace

from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.effects import state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Block, Body, Exit, For, Program, Statement
from ndport.translator.passes.common.rewriting import map_procedures


def respell_bounds(program: Program) -> Program:
    return map_procedures(program, lambda p: replace(p, body=_body(p.body, entry_facts(p), None)))


def _body(body: Body, facts: Facts, outer: For | None) -> Body:
    return tuple(_statement(each, known, outer) for each, known in with_facts(body, facts))


def _statement(statement: Statement, facts: Facts, outer: For | None) -> Statement:
    around = statement if isinstance(statement, For) else outer
    loop = map_bodies_with_facts(statement, facts, lambda body, at: _body(body, at, around))
    if not isinstance(loop, For) or outer is None:
        return loop
    # A loop that is left early may end at `sys.maxsize`, where the bounds would overflow.
    if loop.schedule.simd and loop.schedule.reductions and not _is_left_early(outer):
        return replace(
            loop,
            start=_with_needless_limit(loop.start, outer),
            stop=_with_needless_limit(loop.stop, outer),
        )
    if outer.schedule.simd and isinstance(loop.stop, Var) and facts.positive(loop.stop):
        return replace(loop, stop=sizes.maximum(loop.stop, 1))
    return loop


def _is_left_early(loop: For) -> bool:
    inside = list(traverse.walk(loop.body))
    labels = [each.label for each in inside if isinstance(each, Block)]
    return any(isinstance(each, Exit) and each.label not in labels for each in inside)


def _with_needless_limit(bound: Expr, outer: For) -> Expr:
    factor, rest = sizes.split(bound, outer.var)
    slope = sizes.literal(factor)
    if not slope or outer.var in traverse.variables(rest) or state(outer.start) | state(outer.stop):
        return bound
    if sizes.literal(outer.step) not in (1, -1):  # a block's start, whose loop is never empty
        return bound
    beyond = traverse.substitute(bound, {outer.var: outer.stop})
    return (sizes.minimum if (slope > 0) != outer.descending else sizes.maximum)(bound, beyond)
