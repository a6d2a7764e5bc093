"""Respells simd loops where the plain form keeps compilers from vectorising them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import BOOL, Const, Expr, Op, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Statement
from ndport.translator.ir.traverse import (
    map_bodies,
    map_expressions,
    map_operands,
    variables,
    walk,
)
from ndport.translator.targets.common.survey import mentions, parts

_FLAG = np.dtype(np.int32)


def _rewritten(body: Body, change: Callable[[Statement], Body]) -> Body:
    changed = (new for old in body for new in change(old))
    return tuple(map_bodies(new, lambda inner: _rewritten(inner, change)) for new in changed)


def keep_cosines_apart(loop: For) -> For:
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


def with_plain_accumulators(loop: For) -> Body:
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
