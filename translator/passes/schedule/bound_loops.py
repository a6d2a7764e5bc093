"""Turns a guard around a loop's whole body into the loop's bounds.

Given `a[n], first: int64`, `bound_loops` turns

    for i in range(n):
      if i >= first:
        a[i] = 0.0

into

    for i in range(max(first, 0), n):
      a[i] = 0.0

The trips that go would have done nothing. Only comparisons that are linear in the loop's variable
and read nothing that changes are taken.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.analyses.context import rebuild_with_facts
from ndport.translator.analyses.effects import declared, state
from ndport.translator.analyses.huge_bounds import may_overflow, open_limits
from ndport.translator.analyses.nests import only_names
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, TRUE, Expr, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, If, Procedure, Program, Statement
from ndport.translator.passes.common.rewriting import inherit, map_procedures


def bound_loops(program: Program) -> Program:
    def change(procedure: Procedure) -> Procedure:
        return rebuild_with_facts(procedure, partial(_tighten, limits=open_limits(procedure)))

    return map_procedures(program, change)


def _tighten(loop: Statement, facts: Facts, limits: frozenset[Var]) -> Body:
    if not isinstance(loop, For) or loop.step != sizes.ONE or not loop.body:
        return (loop,)
    *names, guard = loop.body
    if not isinstance(guard, If) or guard.otherwise or not all(map(only_names, names)):
        return (loop,)
    inside = set(map(declared, names))
    starts, stops, kept = [loop.start], [loop.stop], []
    for condition in _conjuncts(guard.condition):
        slack = _slack(condition) if inside.isdisjoint(traverse.variables(condition)) else None
        found = None if slack is None else _bound(slack, loop.var, facts)
        if found is None or may_overflow(found[0], condition, limits, facts):
            kept.append(condition)
        else:
            bound, is_start = found
            (starts if is_start else stops).append(bound)
    if len(starts) + len(stops) == 2:
        return (loop,)
    condition = ops.all_of(*kept)
    body = guard.then if condition == TRUE else (replace(guard, condition=condition, comments=()),)
    start, stop = facts.simplify(sizes.maximum(*starts)), facts.simplify(sizes.minimum(*stops))
    bounded = replace(loop, start=start, stop=stop, body=(*names, *body), comments=())
    return (inherit(bounded, loop, guard),)


def _bound(slack: Expr, var: Var, facts: Facts) -> tuple[Expr, bool] | None:
    """Where the slack starts or stops being zero or more, and whether it starts."""
    factor, rest = sizes.split(slack, var)
    if factor == sizes.ZERO or var in traverse.variables(factor) | traverse.variables(rest):
        return None
    if facts.positive(factor):
        return sizes.floordiv(sizes.sub(sizes.sub(factor, 1), rest), factor), True
    if facts.positive(sizes.neg(factor)):
        return sizes.add(sizes.floordiv(rest, sizes.neg(factor)), 1), False
    return None


def _conjuncts(condition: Expr) -> Iterator[Expr]:
    if isinstance(condition, Op) and condition.name == "and":
        for part in condition.args:
            yield from _conjuncts(part)
    else:
        yield condition


def _slack(condition: Expr) -> Expr | None:
    """A size that is not negative exactly when the condition holds."""
    match condition:
        case Op("lt" | "le" | "gt" | "ge" as name, (left, right)) if left.dtype == INT:
            low, high = (left, right) if name in ("lt", "le") else (right, left)
            slack = sizes.sub(sizes.sub(high, low), int(name in ("lt", "gt")))
            return None if state(condition) else slack
    return None
