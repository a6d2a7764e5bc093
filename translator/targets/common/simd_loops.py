"""Respells simd loops where the plain form keeps compilers from vectorising them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import BOOL, Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Statement, Store
from ndport.translator.ir.traverse import (
    loads,
    map_bodies,
    map_expressions,
    map_operands,
    operands,
    read_expressions,
    subexpressions,
    substitute,
    variables,
    walk,
)
from ndport.translator.targets.common.survey import mentions, parts

_FLAG = np.dtype(np.int32)


def _rewritten(body: Body, change: Callable[[Statement], Body]) -> Body:
    changed = (new for old in body for new in change(old))
    return tuple(map_bodies(new, lambda inner: _rewritten(inner, change)) for new in changed)


def respelled(loop: For) -> Body:
    statements = _with_plain_accumulators(_keep_cosines_apart(loop))
    return tuple(
        _with_updates_last(_with_narrow_loads_first(each)) if isinstance(each, For) else each
        for each in statements
    )


def _keep_cosines_apart(loop: For) -> For:
    """GCC merges sin(x) and cos(x) into one call that it cannot vectorise, but not cos(x + 0)."""

    def expression(value: Expr) -> Expr:
        match value := map_operands(value, expression):
            case Op("cos", (angle,), dtype) if dtype.kind == "f":
                return ops.op("cos", ops.op("add", angle, Const(0.0, dtype)))
        return value

    names = {part.name for s in walk(loop.body) for part in parts(s) if isinstance(part, Op)}
    if not {"sin", "cos"} <= names:
        return loop
    return replace(loop, body=_rewritten(loop.body, lambda s: (map_expressions(s, expression),)))


def _with_plain_accumulators(loop: For) -> Body:
    """Only real and integer reductions vectorise, so flags and complex sums become those."""
    before: list[Statement] = []
    after: list[Statement] = []
    for combiner, total in loop.schedule.reductions:
        is_complex_sum = combiner == "add" and total.dtype.kind == "c"
        if not (is_complex_sum or total.dtype == BOOL) or not all(
            _term(statement, combiner, total) is not None
            for statement in walk(loop.body)
            if total in mentions(statement)
        ):
            continue
        loop, partials, value = _split(loop, combiner, total)
        before += [Let(var, ops.const(combiner == "and", var.dtype)) for var in partials]
        after.append(Assign(total, ops.op(combiner, total, value)))
    if not before:
        return (loop,)
    before[0] = replace(before[0], comments=loop.comments)
    return (*before, replace(loop, comments=()), *after)


def _term(statement: Statement, combiner: str, total: Var) -> Expr | None:
    """What the statement combines into the total, if that is all it does."""
    match statement:
        case Assign(var, Op(name, (left, right))) if var is total and name == combiner:
            term = right if left is total else left
            if total in (left, right) and total not in variables(term):
                return term
    return None


def _split(loop: For, combiner: str, total: Var) -> tuple[For, list[Var], Expr]:
    """The loop with other accumulators than `total`, those, and the value that they stand for."""
    is_flag = total.dtype == BOOL
    plain = f"bit{combiner}" if is_flag else combiner
    dtype = _FLAG if is_flag else ops.real_dtype(total.dtype)
    endings = ("flag",) if is_flag else ("re", "im")
    partials = [Var(f"{total.name}_{ending}", dtype, mutable=True) for ending in endings]

    def change(statement: Statement) -> Body:
        term = _term(statement, combiner, total)
        if term is None:
            return (statement,)
        if is_flag:
            value = ops.op(plain, partials[0], ops.cast(term, dtype))
            return (Assign(partials[0], value, comments=statement.comments),)
        named = Var("", term.dtype)
        sums = zip(partials, (ops.op("real", named), ops.op("imag", named)), strict=True)
        return (
            Let(named, term, comments=statement.comments),
            *(Assign(var, ops.op(plain, var, part)) for var, part in sums),
        )

    kept = [pair for pair in loop.schedule.reductions if pair[1] is not total]
    schedule = replace(loop.schedule, reductions=(*kept, *((plain, var) for var in partials)))
    value = ops.op("ne", *partials, Const(0, dtype)) if is_flag else ops.op("complex", *partials)
    return replace(loop, body=_rewritten(loop.body, change), schedule=schedule), partials, value


def _with_narrow_loads_first(loop: For) -> For:
    """C's `&&` and `?:` make a load conditional, and AVX2 has no masked load of under 4 bytes."""

    def change(statement: Statement) -> Body:
        if not isinstance(statement, Let | Assign | Store | If):
            return (statement,)
        values = read_expressions(statement)
        found = (load for value in values for load in _narrow_loads(value, False))
        names: dict[Expr, Var] = {load: Var("", load.dtype) for load in found}

        def named(value: Expr) -> Expr:
            return names[value] if value in names else map_operands(value, named)

        return (
            *map(Let, names.values(), names),
            map_expressions(statement, named) if names else statement,
        )

    return replace(loop, body=_rewritten(loop.body, change))


def _narrow_loads(value: Expr, is_conditional: bool) -> Iterator[Load]:
    match value:
        case Load():
            yield from [value] if is_conditional and value.dtype.itemsize < 4 else []
        case Op("and" | "or", (Load() as flag, other)):  # as in `any` along an axis
            yield from _narrow_loads(flag, is_conditional)
            if not any(isinstance(x, Select) and x.guarded for x in subexpressions(other)):
                yield from (x for x in loads(other) if not any(any(loads(i)) for i in x.indices))
        case Select(condition, guarded=True):
            yield from _narrow_loads(condition, is_conditional)
        case _:
            for at, operand in enumerate(operands(value)):
                yield from _narrow_loads(operand, is_conditional or (at > 0 and _branches(value)))


def _branches(value: Expr) -> bool:
    return isinstance(value, Select) or (isinstance(value, Op) and value.name in ("and", "or"))


def _with_updates_last(loop: For) -> For:
    """Each trip updates each accumulator once, after all of its tests.

    Where two tests are related, GCC 12 otherwise copies an update into one path, reads the
    accumulator there with a masked load, and runs off the end of its lanes on the stack.
    """
    tests = [
        each for each in walk(loop.body) if isinstance(each, If) or any(map(_branches, parts(each)))
    ]
    if len(tests) < 2 or not loop.schedule.reductions:
        return loop
    combiners = {total: combiner for combiner, total in loop.schedule.reductions}
    uses = {total: [x for x in walk(loop.body) if total in mentions(x)] for total in combiners}
    first: list[Statement] = []
    last: list[Statement] = []
    body = loop.body
    for total, combiner in combiners.items():
        updates = [each for each in uses[total] if not isinstance(each, For)]
        term = _term(updates[0], combiner, total) if len(updates) == 1 else None
        is_once = term is not None and any(each is updates[0] for each in loop.body)
        trip = Var("", total.dtype, mutable=not is_once)
        if is_once:
            named = Let(trip, term, comments=updates[0].comments)
            body = tuple(
                named if _term(each, combiner, total) is not None else each for each in body
            )
        else:
            first.append(Let(trip, ops.identity(combiner, total.dtype)))
            body = _rewritten(body, partial(_redirected, total, trip))
        last.append(Assign(total, ops.op(combiner, total, trip)))
    return replace(loop, body=(*first, *body, *last))


def _redirected(old: Var, new: Var, statement: Statement) -> Body:
    statement = map_expressions(statement, lambda value: substitute(value, {old: new}))
    if isinstance(statement, For):
        kept = tuple(
            (name, new if var is old else var) for name, var in statement.schedule.reductions
        )
        return (replace(statement, schedule=replace(statement.schedule, reductions=kept)),)
    is_update = isinstance(statement, Assign) and statement.var is old
    return (
        replace(statement, var=new) if isinstance(statement, Assign) and is_update else statement,
    )
