"""Small builders that the CUDA passes share."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.context import same_statements
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import depends_on
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Expr, Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Check,
    Exit,
    For,
    If,
    Label,
    Let,
    Statement,
)
from ndport.translator.passes.common.rewriting import inherit, rebuild


def trip_count(loop: For) -> Expr:
    """Not positive if the loop is empty."""
    step = sizes.neg(loop.step) if loop.descending else loop.step
    return sizes.floordiv(sizes.add(costs.distance(loop), step, -1), step)


def point_count(nest: Sequence[For]) -> Expr:
    """Not positive if the nest is empty."""
    first, *others = map(trip_count, nest)
    return sizes.mul(first, *(sizes.maximum(count, 0) for count in others))


def tightened(loop: For, effects: EffectAnalysis) -> For | None:
    """The loop with one rectangular loop as its whole body, if only names stand in the way."""
    if not loop.body or not isinstance(inner := loop.body[-1], For):
        return None
    names, changed = loop.body[:-1], effects.of(inner).writes
    moving = [loop.var]
    for name in names:
        if not isinstance(name, Let) or name.var.mutable:
            return None
        if not changed.isdisjoint(effects.of(name).reads):
            return None
        moving.append(name.var)
    if depends_on(inner, moving) or any(map(state, traverse.read_expressions(inner))):
        return None
    return replace(loop, body=(replace(inner, body=names + inner.body),)) if names else loop


def rectangle(loop: For, effects: EffectAnalysis, joins: Callable[[list[For]], bool]) -> list[For]:
    """The loops of a nest, for as long as each `joins` those before. Only the last body counts."""
    nest = [loop]
    while tight := tightened(nest[-1], effects):
        (inner,) = tight.body
        assert isinstance(inner, For)
        if depends_on(inner, [each.var for each in nest]) or not joins([*nest, inner]):
            break
        nest.append(inner)
    return nest


def nested(nest: Sequence[For], body: Body) -> For:
    for loop in reversed(nest):
        body = (result := replace(loop, body=body),)
    return result


def with_outcome(body: Body) -> tuple[Body, Var, Body] | None:
    """Make a body note why it ends early, as a thread can neither fail nor leave its kernel.

    Gives the new body, the variable that must start as 0, and what then acts on that variable.
    """
    outcome, end = Var("outcome", INT, mutable=True), Label("done")
    inside = {each.label for each in traverse.walk(body) if isinstance(each, Block)}
    actions: dict[object, Statement] = {}

    def note(statement: Statement) -> Body:
        if isinstance(statement, Check):
            reason: object = statement.failure
        elif isinstance(statement, Exit) and statement.label not in inside:
            reason = statement.label
        else:
            return (statement,)
        number = sizes.size([*actions, reason].index(reason) + 1)
        leave: Body = (Assign(outcome, sizes.maximum(outcome, number)), Exit(end))
        action: Statement = If(ops.op("eq", outcome, number), (statement,))
        if isinstance(statement, Check):
            action = replace(statement, condition=ops.op("ne", outcome, number), comments=())
            if statement.condition != FALSE:
                leave = (inherit(If(ops.negate(statement.condition), leave), statement),)
        actions.setdefault(reason, action)
        return leave

    noted = rebuild(body, note)
    if same_statements(body, noted):
        return None
    return (Block(end, noted),), outcome, tuple(actions.values())
