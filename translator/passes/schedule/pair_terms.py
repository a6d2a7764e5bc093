"""Takes the terms of a dot product or an extremum in pairs, from the two halves of its range.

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
loop takes. The terms of a reduction may be combined in any order. An extremum waits for its sum
of NaNs (see `split_extrema`), and may read the middle element twice.
"""

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.effects import state
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Load, Op, Select, Var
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
        if _is_extremum(statement, depth):
            return (_overlapped(statement, facts),)
        # A lone product waits for memory instead.
        term = _term(statement) if depth else None
        if term is None or not statement.origins:
            return (map_bodies_with_facts(statement, facts, lambda b, at: visit(b, at, depth + 1)),)
        if not choices.of_nest(statement.origins)("paired", True, (False, True)):
            return (statement,)
        return _paired(statement, term, facts)

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p), 0)))


def _is_long_vector_loop(loop: For) -> bool:
    trips = costs.literal_trips(loop)
    is_short = trips is not None and trips < CPU.shortest_paired_sum
    is_fixed = loop.step == sizes.ONE and not state(loop.start) | state(loop.stop)
    return loop.schedule.simd and is_fixed and not is_short


def _is_extremum(loop: For, depth: int) -> bool:
    """Whether the loop only takes the extremum of neighbouring elements, after `split_extrema`."""
    match loop.body:
        case (
            Assign(extreme, Op("fmax" | "fmin", (first, Load() as element))),
            Assign(nans, Op("add", (second, Select(Op("isnan", (tested,))) as note))),
        ) if (first, second, tested) == (extreme, nans, element) and _is_split(note, element):
            is_row = depth and len(element.indices) > 1  # two short streams defeat the prefetcher
            is_dense = costs.stride(element, loop.var) == sizes.ONE
            return _is_long_vector_loop(loop) and is_dense and not is_row
    return False


def _is_split(note: Select, element: Expr) -> bool:
    """Whether it adds only NaNs, which may be added twice."""
    return (note.then, note.otherwise) == (element, ops.const(0, element.dtype))


def _overlapped(loop: For, facts: Facts) -> For:
    count = facts.simplify(sizes.maximum(costs.distance(loop), 0))
    half = sizes.floordiv(count, 2)
    later = {loop.var: sizes.add(loop.var, half)}

    def paired(step: Statement) -> Statement:
        assert isinstance(step, Assign) and isinstance(step.value, Op)
        name, term = step.value.name, step.value.args[1]
        pair = ops.op(name, term, traverse.substitute(term, later))
        return replace(step, value=ops.op(name, step.var, pair))

    stop = sizes.add(loop.start, sizes.sub(count, half))
    return replace(loop, stop=stop, body=tuple(map(paired, loop.body)))


def _term(loop: For) -> Expr | None:
    """The product of two neighbouring elements, if adding those up is all that the loop does."""
    if not _is_long_vector_loop(loop) or loop.schedule.threaded is not None:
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
