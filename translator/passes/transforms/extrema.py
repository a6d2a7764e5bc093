"""Turns a running `max` or `min` of Python's into a reduction, whose terms may come in any order.

Given `x[n], out[1]`, `schedule_loops` turns

    var peak: float64 = 0.0
    for i in range(n):
      let size: float64 = abs(x[i])
      peak = size if size > peak else peak
    out[0] = peak

into

    var peak: float64 = 0.0
    var largest: float64 = nan
    for i in range(n):  # independent, fmax(largest)
      let size: float64 = abs(x[i])
      largest = fmax(largest, size)
    peak = largest if largest > peak else peak
    out[0] = peak

Python's skips a NaN among the terms, as `fmax` does, and of equal ones keeps the first. Only zeros
of two signs are equal and yet differ, so the terms are taken again in order if a zero wins,
unless they are absolute values.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, symbols
from ndport.translator.analyses.nests import height
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import TRUE, Buffer, Const, Expr, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, Comment, For, If, Let, Statement
from ndport.translator.passes.common.loop_tools import fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import inherit, rebuild
from ndport.translator.passes.machine import CPU
from ndport.translator.passes.transforms.site import IN_ORDER

_COMBINERS = {"gt": "fmax", "lt": "fmin"}


def with_extrema(loop: For, effects: EffectAnalysis) -> Body:
    own = effects.of(loop)
    if loop.schedule.is_ordered or not own.falls_through:
        return (loop,)
    if any(isinstance(x, Var) and x.dtype.kind in "iu" for x in own.writes):
        loop = replace(loop, body=rebuild(loop.body, _of_integers))
    if not any(isinstance(x, Var) and x.dtype.kind == "f" for x in own.writes):
        return (loop,)
    inside = list(traverse.walk(loop.body))
    values = {s.var: s.value for s in inside if isinstance(s, Let) and not s.var.mutable}
    for step in inside:
        if not (found := _as_extremum(step)) or found[0] not in own.writes:
            continue
        var, test, term = found
        if var in effects.of_body(_with(loop, step).body).uses or var in traverse.variables(term):
            continue
        size = values.get(term, term) if isinstance(term, Var) else term
        again = None
        is_size = isinstance(size, Op) and size.name == "abs"
        if not is_size and not (again := _only(loop, step, var, effects)):
            continue
        first, reduced, last = _reduced(loop, step, var, test, term, again)
        return first, *with_extrema(reduced, effects), last
    return (loop,)


def _of_integers(step: Statement) -> Body:
    """`if x > best: best = x` as a `max`, under what else the test asks."""
    match step:
        case If(condition, (*lets, Assign(var, term)), ()) if var.dtype.kind in "iu":
            if not all(isinstance(each, Let) and not each.var.mutable for each in lets):
                return (step,)
        case _:
            return (step,)
    for let in reversed(lets):
        assert isinstance(let, Let) and let.value is not None
        term = traverse.substitute(term, {let.var: let.value})
    guard: Expr = TRUE
    test = condition
    match condition:
        case Select(first, second, Const(False)) | Op("and", (first, second)):
            guard, test = first, second
    if var in traverse.variables(guard) | traverse.variables(term) or not isinstance(test, Op):
        return (step,)
    if test.name not in ("gt", "ge", "lt", "le") or set(test.args) != {var, term}:
        return (step,)
    is_larger = (test.name in ("gt", "ge")) == (test.args[1] is var)
    new = inherit(Assign(var, ops.op("max" if is_larger else "min", var, term)), step)
    return (new if guard == TRUE else If(guard, (new,), origins=step.origins),)


def _as_extremum(step: Statement) -> tuple[Var, str, Expr] | None:
    """The variable, the test that a term must pass to replace it, and the term."""
    match step:
        case Assign(var, Select(Op() as test, term, kept)) if kept is var:
            pass
        case If(Op() as test, (Assign(var, term),), ()):
            pass
        case _:
            return None
    if var.dtype.kind != "f" or test.name not in _COMBINERS:
        return None
    if test.args == (var, term):
        return var, "lt" if test.name == "gt" else "gt", term
    return (var, test.name, term) if test.args == (term, var) else None


def _only(loop: For, step: Statement, var: Var, effects: EffectAnalysis) -> Body | None:
    """A copy of a long loop that only takes the step, if the loop leaves its terms as they were."""

    def kept(each: Statement) -> Body:
        if isinstance(each, For) and each.body:
            return (replace(each, schedule=IN_ORDER),)
        is_name = isinstance(each, Let) and not each.var.mutable and each.var in needed
        return (each,) if is_name or each is step else ()

    needed = set(effects.of(step).uses)
    for each in reversed(list(traverse.walk(loop.body))):
        if isinstance(each, For) or (isinstance(each, Let) and each.var in needed):
            needed.update(*map(symbols, traverse.read_expressions(each)))
    changed = (x for each in traverse.walk(loop.body) for x in effects.of(each).writes)
    if any(x in needed and x is not var for x in changed) or not height(loop, CPU.short_loop):
        return None
    if any(isinstance(x, Buffer) for x in effects.of(loop).writes) or effects.of(loop).calls:
        return None

    def visit(body: Body) -> Body:
        inner = (replace(x, body=visit(x.body)) if isinstance(x, For) else x for x in body)
        return tuple(new for each in inner for new in kept(each))

    copy = visit((loop,))
    has_step = any(each is step for each in traverse.walk(copy))
    return without_comments(fresh_copy(copy)) if has_step else None


def _reduced(
    loop: For, step: Statement, var: Var, test: str, term: Expr, again: Body | None
) -> tuple[Statement, For, Statement]:
    combiner = _COMBINERS[test]
    extreme = Var("largest" if test == "gt" else "smallest", var.dtype, mutable=True)
    new = inherit(Assign(extreme, ops.op(combiner, extreme, term)), step)
    wins = ops.op(test, extreme, var)
    last: Statement = Assign(var, ops.select(wins, extreme, var), origins=loop.origins)
    if again:
        is_zero = ops.op("eq", extreme, ops.const(0, var.dtype))
        note = Comment("Of zeros of both signs, the first wins.")
        last = If(ops.all_of(is_zero, wins), again, (last,), comments=(note,))
    return (
        Let(extreme, ops.identity(combiner, var.dtype), origins=loop.origins),
        _with(loop, step, new),
        last,
    )


def _with(loop: For, old: Statement, *new: Statement) -> For:
    return replace(loop, body=rebuild(loop.body, lambda each: new if each is old else (each,)))
