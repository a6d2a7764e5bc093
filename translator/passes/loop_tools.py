"""Small builders that the loop passes share."""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.statements import Axis, Body, For, Schedule, Statement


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


def over_axes(axes: Sequence[Axis], body: Body, independent: bool = False) -> Body:
    for axis in reversed(axes):
        schedule = Schedule(independent=independent)
        body = (For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, body, schedule=schedule),)
    return body
