"""Extends an array where it lies, instead of copying it out and back.

Given `x[n], out[1]`, `grow_in_place` turns

    alloc a: float64[...]
    resize a to n
    alloc longer: float64[n + 1]
    longer[i] := a[i] for i < n
    longer[n] = x[0]
    resize a to n + 1
    a[i] := longer[i] for i < n + 1
    out[0] = a[n]

into

    alloc a: float64[...]
    resize a to n
    grow a to n + 1
    a[n] = x[0]
    out[0] = a[n]

So `a = np.append(a, v)` in a loop takes linear time, as do `concatenate` and `vstack`, also under
an `if`. Legal when nothing else uses the array from the first copy to the second.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import Timeline, covers
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load
from ndport.translator.ir.statements import Body, Compute, If, Program, Resize, Statement, Store
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    inherit,
    map_inner,
    map_procedure_bodies,
)


def grow_in_place(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body) -> Body:
        for at in reversed(range(1, len(body))):
            if at < len(body) and (copy := _refill(body[at - 1], body[at])):
                body = _without_copy(body, at, copy, effects) or body
        return tuple(map_inner(statement, visit) for statement in body)

    return map_procedure_bodies(program, visit)


def _refill(resize: Statement, copy: Statement) -> Compute | None:
    """The second of two statements, if they replace all of a growable array."""
    match resize, copy:
        case Resize(buffer, length, False), Compute(target, combiner=None, where=None) as found:
            is_whole = length == sizes.mul(*(axis.extent for axis in found.axes))
            return found if target.buffer is buffer and is_whole else None
    return None


def _flat(element: Load) -> Expr:
    if element.buffer.growable:
        return element.indices[0]
    return sizes.flat_index(element.buffer.shape, element.indices)


def _source(statement: Statement) -> Buffer | None:
    """Of a copy that keeps each element's place in memory."""
    match statement:
        case Compute(target, _, Load() as value, combiner=None, where=None):
            is_aligned = _flat(target) == _flat(value) and not state(_flat(target))
            return value.buffer if is_aligned else None
    return None


def _without_copy(body: Body, at: int, copy: Compute, effects: EffectAnalysis) -> Body | None:
    array, source = copy.target.buffer, _source(copy)
    timeline = Timeline(body, effects)
    if source is None or source not in timeline.declared or source is array:
        return None
    *users, last = timeline.uses[source]
    if last != at or not users or timeline.declared.get(array, -1) > users[0]:
        return None
    if timeline.used_between(array, users[0], at - 1) or timeline.exits_between(users[0] - 1, at):
        return None
    first = body[users[0]]
    changed: dict[int, Body] = {timeline.declared[source]: (), at - 1: (), at: ()}
    if source.growable:
        if len(users) > 1 or not (joined := _joined((first,), source, array, effects)):
            return None
        changed[users[0]] = joined
    else:
        assert isinstance(copy.value, Load)
        if _source(first) is not array or not covers(copy.value, copy.axes):
            return None
        if not all(isinstance(body[each], Compute | Store) for each in users):
            return None
        moved = Substitution(accesses={source: lambda x: Load(array, (_flat(Load(source, x)),))})
        changed |= {each: (moved.statement(body[each]),) for each in users[1:]}
        changed[users[0]] = (inherit(Resize(array, sizes.mul(*source.shape), True), first),)
    result = BodyBuilder()
    for position, statement in enumerate(body):
        if changed.get(position) == ():
            result.drop(statement)
        result.add(*changed.get(position, (statement,)))
    return result.finish()


def _joined(body: Body, join: Buffer, array: Buffer, effects: EffectAnalysis) -> Body | None:
    """Fills `array` where each path fills `join`, if that is the last that it does with either."""
    timeline = Timeline(body, effects)
    uses = timeline.uses.get(join, [])
    if not uses or timeline.uses.get(array, [-1])[-1] > uses[-1]:
        return None
    before, old, after = body[: uses[0]], body[uses[0] : uses[-1] + 1], body[uses[-1] + 1 :]
    match old:
        case (If(condition) as branch,) if join not in state(condition):
            then, otherwise = (
                _joined(arm, join, array, effects) for arm in traverse.bodies(branch)
            )
            if then is None or otherwise is None:
                return None
            return *before, replace(branch, then=then, otherwise=otherwise), *after
        case (resize, filling) if copy := _refill(resize, filling):
            if _source(copy) is array:
                return *before, *after
            if effects.of_body(old).reads.isdisjoint((array, join)):
                return *before, *Substitution(buffers={join: array}).body(old), *after
    return None
