"""Fills only the border of an array whose inside is assigned next, in the nest that assigns it.

Given `a[n], b[n]` with `n = 1000`, `merge_fills` turns

    for i in range(n):
      b[i] = 0.0
    for j in range(n - 2):  # independent
      b[j + 1] = a[j] + a[j + 2]

into

    for i in range(n):  # independent
      if i >= 1 and i < n - 1:
        b[i] = a[i - 1] + a[i + 1]
      else:
        b[i] = 0.0

That saves a sweep over memory, and a launch or a barrier. Legal as nothing reads the array before
the second nest has stored in it, and nothing changes what the fill reads.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import Timeline, as_axes, covers, perfect_nest
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Var
from ndport.translator.ir.statements import Body, For, If, Let, Program, Schedule, Statement, Store
from ndport.translator.passes.common.loop_tools import comments_inward
from ndport.translator.passes.common.rewriting import Substitution, map_inner, map_procedure_bodies
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.nest_tools import nested


def merge_fills(program: Program) -> Program:
    effects, estimates = EffectAnalysis(program), CardEstimates(program)

    def visit(old: Body) -> Body:
        body = [map_inner(each, visit) for each in old]
        timeline, dropped = Timeline(tuple(body), effects), set()
        for at, fill in enumerate(body[:]):
            if not isinstance(fill, For) or fill is not body[at] or not (target := _filled(fill)):
                continue
            later = next((use for use in timeline.uses[target.buffer] if use > at), None)
            if later is None or not isinstance(inside := body[later], For):
                continue
            reads = effects.of(fill).reads
            if target.buffer in reads or timeline.written_between(reads, at, later + 1):
                continue
            if timeline.exits_between(at, later + 1) or effects.of(inside).calls:
                continue
            outer, inner = (perfect_nest(comments_inward(each)) for each in (fill, inside))
            is_most = 2 * estimates.points(inner) >= estimates.points(outer)
            if is_most and (merged := _merged(outer, target, inner, effects)):
                body[later] = merged
                dropped.add(at)
        return tuple(each for at, each in enumerate(body) if at not in dropped)

    return map_procedure_bodies(program, visit)


def _filled(loop: For) -> Load | None:
    """The element that a nest stores, if it does nothing else and so covers an array."""
    nest = perfect_nest(loop)
    match nest[-1].body:
        case (*names, Store(target)) if all(isinstance(each, Let) for each in names):
            axes = as_axes(nest)
            return target if axes and covers(target, axes) else None
    return None


def _merged(
    outer: list[For], target: Load, inner: list[For], effects: EffectAnalysis
) -> For | None:
    body = inner[-1].body
    uses = [each for each in body if target.buffer in effects.of(each).uses]
    if len(inner) != len(outer) or not as_axes(inner) or not _is_one_store(uses, target, effects):
        return None
    if not all(each.schedule.independent and not state(each.stop) for each in inner):
        return None
    store = uses[0]
    assert isinstance(store, Store)
    places = dict(zip(target.indices, store.target.indices, strict=True))
    shifted: dict[Var, Expr] = {}
    tests: list[Expr] = []
    for whole, part in zip(outer, inner, strict=True):
        border = sizes.sub(places.get(whole.var, sizes.ZERO), part.var)
        if sizes.literal(border) is None:
            return None
        shifted[part.var], end = sizes.sub(whole.var, border), sizes.add(part.stop, border)
        tests += [ops.op("ge", whole.var, border)] * (border != sizes.ZERO)
        tests += [ops.op("lt", whole.var, end)] * (end != whole.stop)
    choice = If(ops.all_of(*tests), Substitution(shifted).body(body), outer[-1].body)
    origins = tuple(dict.fromkeys(outer[0].origins + inner[0].origins))
    loops = [
        replace(whole, schedule=Schedule(True, part.schedule.reductions), origins=origins)
        for whole, part in zip(outer, inner, strict=True)
    ]
    return nested(loops, (choice,))


def _is_one_store(uses: list[Statement], target: Load, effects: EffectAnalysis) -> bool:
    """Whether they start with a plain store, and touch no other element of the array."""
    if not uses or not isinstance(uses[0], Store) or target.buffer in effects.of(uses[0]).reads:
        return False
    elements = (each for each in traverse.elements(tuple(uses)) if each.buffer is target.buffer)
    return set(elements) == {uses[0].target}
