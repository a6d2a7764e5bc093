"""Selects from several arrays in one pass over their mask.

Given `x[n], y[n], keep: bool[n], xs[m], ys[m]`, `fuse_compactions` turns

    var found: int64 = 0
    for i in range(n):
      if keep[i]:
        xs[found] = x[i]
        found = found + 1
    var found'1: int64 = 0
    for i in range(n):
      if keep[i]:
        ys[found'1] = y[i]
        found'1 = found'1 + 1

into

    var found: int64 = 0
    for i in range(n):
      if keep[i]:
        xs[found] = x[i]
        ys[found] = y[i]
        found = found + 1

The two counts are equal at every trip. Legal when nothing else uses the first count, and neither
the second loop nor what lies between them conflicts with the first.
"""

from dataclasses import dataclass, replace

from ndport.translator.analyses.effects import EffectAnalysis, declared, symbols
from ndport.translator.analyses.nests import Timeline, perfect_nest
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Program, Statement
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    inherit,
    map_inner,
    map_procedure_bodies,
)


@dataclass(frozen=True)
class _Selection:
    """A nest that counts from zero the trips on which a condition holds."""

    nest: list[For]
    branch: If
    cursor: Var
    start: int  # the position of the cursor's declaration

    def shape(self, counters: list[For]) -> list[Expr]:
        """What decides which trips count, in terms of another nest's counters."""
        names: dict[Var, Expr] = {a.var: b.var for a, b in zip(self.nest, counters, strict=False)}
        bounds = (bound for loop in self.nest for bound in (loop.start, loop.stop, loop.step))
        return [traverse.substitute(each, names) for each in (*bounds, self.branch.condition)]


def fuse_compactions(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body) -> Body:
        body = tuple(map_inner(statement, visit) for statement in body)
        if sum(isinstance(each, For) and _branch_of(each) is not None for each in body) < 2:
            return body
        timeline, places = Timeline(body, effects), list[Statement | None](body)
        earlier: tuple[int, _Selection] | None = None
        for at in range(len(body)):
            if not (found := _selection(body, at, timeline, effects)):
                continue
            if earlier and (fused := _fused(*earlier, at, found, body, timeline, effects)):
                places[earlier[0]] = places[earlier[1].start] = None
                places[at], found = fused, _reshaped(found, fused)
            earlier = at, found
        result = BodyBuilder()
        for statement, place in zip(body, places, strict=True):
            result.add(place) if place else result.drop(statement)
        return result.finish()

    return map_procedure_bodies(program, visit)


def _branch_of(loop: For) -> If | None:
    match perfect_nest(loop)[-1].body:
        case (If(_, (*_, Assign()), ()) as branch,):
            return branch
    return None


def _reshaped(old: _Selection, loop: For) -> _Selection:
    branch = _branch_of(loop)
    assert branch
    return replace(old, nest=perfect_nest(loop), branch=branch)


def _selection(
    body: Body, at: int, timeline: Timeline, effects: EffectAnalysis
) -> _Selection | None:
    loop = body[at]
    if not isinstance(loop, For) or not (branch := _branch_of(loop)):
        return None
    *work, step = branch.then
    assert isinstance(step, Assign)
    cursor, own = step.var, effects.of(loop)
    start = timeline.declared.get(cursor)
    if start is None or body[start] != Let(cursor, sizes.ZERO):
        return None
    if timeline.uses[cursor] != [start, at] or cursor in effects.of_body(work).writes:
        return None
    copies = {x.var for x in work if isinstance(x, Let) and x.value is cursor and not x.var.mutable}
    if not any(step.value == sizes.add(each, 1) for each in (cursor, *copies)):
        return None
    if not own.falls_through or own.calls or not own.writes.isdisjoint(symbols(branch.condition)):
        return None
    return _Selection(perfect_nest(loop), branch, cursor, start)


def _fused(
    place: int,
    first: _Selection,
    at: int,
    second: _Selection,
    body: Body,
    timeline: Timeline,
    effects: EffectAnalysis,
) -> For | None:
    if first.shape(second.nest) != second.shape(second.nest) or timeline.exits_between(place, at):
        return None
    moved, passed = effects.of(first.nest[0]), effects.of_body(body[place + 1 : at + 1])
    is_local = moved.writes <= set(map(declared, body))
    if moved.conflicts(passed) or (passed.fails and not is_local):
        return None
    names = {a.var: b.var for a, b in zip(first.nest, second.nest, strict=True)}
    work = Substitution(names | {first.cursor: second.cursor}).body(first.branch.then[:-1])
    result: Statement = replace(second.branch, then=(*work, *second.branch.then))
    for loop in reversed(second.nest):
        result = replace(loop, body=(result,))
    assert isinstance(result, For)
    return inherit(result, replace(first.nest[0], comments=()))
