"""Small builders that the loop passes share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ndport.translator.analyses import costs
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Bound, Const, Expr, Load, Var, next_serial
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Axis,
    Block,
    Body,
    Call,
    Compute,
    Exit,
    For,
    If,
    Label,
    Let,
    Schedule,
    Statement,
)
from ndport.translator.passes.common.rewriting import Substitution, inherit, rebuild

ONE_THREAD = ops.op("eq", ops.op("thread_count"), sizes.ONE)


def walk_beside_threads(body: Body) -> Iterator[Statement]:
    """`traverse.walk`, without what runs only when there is just one thread."""
    for statement in body:
        yield statement
        is_choice = isinstance(statement, If) and statement.condition == ONE_THREAD
        for inner in traverse.bodies(statement)[is_choice:]:
            yield from walk_beside_threads(inner)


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


def fresh_copy(body: Body, values: Mapping[Var, Expr] | None = None) -> Body:
    """A second copy of a body, which declares symbols of its own and reads `values` for others."""
    fresh: dict[Var, Var] = {}
    labels: dict[Label, Label] = {}
    substitution = Substitution(values)
    for statement in traverse.walk(body):
        match statement:
            case For(var) | Let(var):
                fresh[var] = substitution.values[var] = replace(var, serial=next_serial())
            case Block(label):
                labels[label] = Label(label.name)
            case Alloc(buffer):
                shape = tuple(map(substitution.expression, buffer.shape))
                substitution.buffers[buffer] = replace(buffer, shape=shape, serial=next_serial())

    def rename(statement: Statement) -> Body:
        match statement:
            case For(var, schedule=schedule):
                reductions = tuple((name, fresh.get(v, v)) for name, v in schedule.reductions)
                schedule = replace(schedule, reductions=reductions)
                return (replace(statement, var=fresh[var], schedule=schedule),)
            case Let(var) | Assign(var):
                return (replace(statement, var=fresh.get(var, var)),)
            case Block(label) | Exit(label):
                return (replace(statement, label=labels.get(label, label)),)
            case Call(results=results):
                return (replace(statement, results=tuple(fresh.get(v, v) for v in results)),)
        return (statement,)

    return rebuild(substitution.body(body), rename)


def without_comments(body: Body) -> Body:
    return rebuild(body, lambda statement: [replace(statement, comments=())])


def in_blocks(loop: For, size: int, body_for: Callable[[For], Body]) -> For:
    """A loop over blocks of a loop's trips, which has its threads. Its step must be 1.

    `body_for` is given the loop over one block.
    """
    block = Var("block", INT)
    part = replace(
        loop,
        start=block,
        stop=sizes.minimum(sizes.add(block, size), loop.stop),
        schedule=replace(loop.schedule, threaded=None, collapse=1, dynamic=False),
        comments=(),
    )
    schedule = replace(loop.schedule, simd=False, collapse=1)
    return replace(loop, var=block, step=sizes.size(size), body=body_for(part), schedule=schedule)


def skipped_unless_any(loop: For, before: Body, flag: Expr) -> Body:
    """First a loop over the same trips runs `before`, and notes whether the flag ever holds."""
    seen = Var("any", np.dtype(np.uint8), mutable=True)
    note = Assign(seen, ops.op("bitor", seen, ops.cast(flag, seen.dtype)))
    # Compilers vectorise this by themselves, and without the setup of an OpenMP reduction.
    scan = fresh_copy(
        (replace(loop, body=(*before, note), schedule=Schedule(True, (("bitor", seen),))),)
    )
    zero = ops.const(0, seen.dtype)
    return Let(seen, zero), *without_comments(scan), If(ops.op("ne", seen, zero), (loop,))


def named(value: Expr, name: str, lets: list[Let] | list[Statement]) -> Expr:
    """A name for a bound, whose declaration joins `lets`."""
    if isinstance(value, Const | Var):
        return value
    lets.append(Let(var := Bound(name, INT), value))
    return var


def accumulating_in(loop: For, others: Mapping[Var, Var]) -> For:
    """The loop with other variables for some that it assigns."""
    (changed,) = assigning((loop,), others)
    assert isinstance(changed, For)
    return changed


def assigning(body: Body, others: Mapping[Var, Var]) -> Body:
    """The same, for any statements."""

    def redirect(statement: Statement) -> Body:
        match statement:
            case Assign(var) if var in others:
                return (replace(statement, var=others[var]),)
            case For(schedule=schedule):
                reductions = tuple(
                    (name, others.get(var, var)) for name, var in schedule.reductions
                )
                return (replace(statement, schedule=replace(schedule, reductions=reductions)),)
        return (statement,)

    return rebuild(Substitution(others).body(body), redirect)
