"""Small builders that the loop passes share."""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Load, Var
from ndport.translator.ir.statements import Axis, Body, Compute, For, Statement
from ndport.translator.passes.rewriting import inherit, rebuild


def comments_inward(loop: For) -> For:
    """Hand the comments on a loop's head to its first plain statement."""
    if not loop.body:
        return loop
    first: Statement = loop.body[0]
    if loop.comments and first.comments != loop.comments:
        first = replace(first, comments=loop.comments + first.comments)
    if isinstance(first, For):
        first = comments_inward(first)
    if first is loop.body[0] and not loop.comments:
        return loop
    return replace(loop, body=(first, *loop.body[1:]), comments=())


def runs(loop: For) -> Expr:
    """The condition that a loop has at least one trip."""
    if costs.literal_trips(loop) is not None:
        return ops.op("gt", costs.distance(loop), sizes.ZERO)
    return ops.op("gt" if loop.descending else "lt", loop.start, loop.stop)


def over_axes(axes: Sequence[Axis], body: Body) -> Body:
    for axis in reversed(axes):
        body = (For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, body),)
    return body


def fresh_axes(axes: Sequence[Axis]) -> tuple[tuple[Axis, ...], dict[Var, Expr]]:
    """Copies of axes, as each variable is declared once, and the renaming that leads to them."""
    copies = tuple(Axis(Var(axis.var.name, INT), axis.extent) for axis in axes)
    return copies, {old.var: new.var for old, new in zip(axes, copies, strict=True)}


def fresh_compute(target: Load, axes: Sequence[Axis], value: Expr) -> Compute:
    copies, names = fresh_axes(axes)
    indices = tuple(traverse.substitute(index, names) for index in target.indices)
    return Compute(Load(target.buffer, indices), copies, traverse.substitute(value, names))


def standing_for(body: Body, *sources: Statement) -> Body:
    """Give new statements the origins of those that they replace, and the first their comments."""
    origins = tuple(dict.fromkeys(place for source in sources for place in source.origins))
    first, *rest = rebuild(body, lambda statement: [replace(statement, origins=origins)])
    return (inherit(first, *sources), *rest)
