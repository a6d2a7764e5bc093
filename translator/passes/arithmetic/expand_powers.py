"""Computes small constant powers without `pow`, which is many times slower.

Given `out[2], x`, `expand_powers` turns

    out[0] = x ** 3.0
    out[1] = x ** (-2.0)

into

    out[0] = x * x * x
    out[1] = 1.0 / x * (1.0 / x)

The results agree within rounding, and exactly for zeros, infinities and NaN: where a square root
would differ from `pow`, at -0.0 and -inf, the expression makes up for it. The reciprocal comes
first, since a product may overflow where the power is still a subnormal number.
"""

from dataclasses import replace
from functools import lru_cache, partial, reduce
from math import inf

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Const, Expr, Op, Select
from ndport.translator.ir.statements import Body, If, Program, Statement, While
from ndport.translator.passes.common.rewriting import map_inner, map_procedure_bodies, map_values
from ndport.translator.passes.machine import CPU


def expand_powers(program: Program) -> Program:
    return map_procedure_bodies(program, lambda body: _body(body, None))


def _body(body: Body, positive: Expr | None) -> Body:
    """`positive` is a value that is above zero at the first statement."""
    result: list[Statement] = []
    for statement in body:
        known = None if isinstance(statement, While) else positive
        statement = map_values(statement, partial(_expression, positive=known))
        if isinstance(statement, If) and (tested := _tested_positive(statement.condition)):
            then, otherwise = _body(statement.then, tested), _body(statement.otherwise, None)
            result.append(replace(statement, then=then, otherwise=otherwise))
        else:
            result.append(map_inner(statement, lambda inner: _body(inner, None)))
        positive = None
    return tuple(result)


def _tested_positive(condition: Expr) -> Expr | None:
    match condition:
        case Op("gt", (value, Const(limit))) if limit.real >= 0:
            return value
    return None


@lru_cache(maxsize=1 << 16)
def _has_power(value: Expr) -> bool:
    is_power = isinstance(value, Op) and value.name.endswith("pow")
    return is_power or any(map(_has_power, traverse.operands(value)))


def _expression(value: Expr, positive: Expr | None) -> Expr:
    if not _has_power(value):
        return value
    if isinstance(value, Select) and (tested := _tested_positive(value.condition)):
        value = replace(value, then=_expression(value.then, tested))
    match value := traverse.map_operands(value, partial(_expression, positive=positive)):
        case Op("pow" | "wrapping_pow", (base, Const(exponent))) if not exponent.imag:
            return _power(base, exponent.real, base == positive) or value
    return value


def _power(base: Expr, exponent: float, positive: bool) -> Expr | None:
    kind, size = base.dtype.kind, abs(exponent)
    if kind == "c":
        return _product(base, int(exponent)) if exponent in (2, 3) else None
    one = ops.const(1, base.dtype)
    if exponent == 0:
        return one
    if not size <= CPU.largest_whole_exponent or size * 2 != int(size * 2):
        return None
    if size == int(size):
        if exponent < 0 and kind != "f":
            return None
        return _product(base if exponent > 0 else ops.op("div", one, base), int(size))
    if size > CPU.largest_other_exponent:
        return None
    value = ops.op("sqrt", base)
    if exponent < 0:
        value = _product(ops.op("div", one, value), int(2 * size))
    elif size > 1:
        value = ops.op("mul", _product(base, int(size)), value)
    if positive or _is_never_negative(base):
        return value
    if exponent < 0 or int(size) % 2 == 0:
        value = ops.op("abs", value)  # the square root of -0.0 is -0.0
    at_infinity = ops.const(inf if exponent > 0 else 0.0, base.dtype)
    return ops.select(ops.op("eq", base, ops.const(-inf, base.dtype)), at_infinity, value)


def _product(base: Expr, count: int) -> Expr:
    if count <= 3:
        return reduce(lambda left, right: ops.op("mul", left, right), [base] * count)
    half = _product(base, count // 2)
    square = ops.op("mul", half, half)
    return ops.op("mul", square, base) if count % 2 else square


def _is_never_negative(value: Expr) -> bool:
    """Not even -0.0, though it may be NaN."""
    match value:
        case Const(number):
            return number.real > 0
        case Op("abs" | "exp" | "hypot"):
            return True
        case Op("mul", (left, right)) if left == right:
            return True
        case Op("add" | "mul" | "div", args):
            return all(map(_is_never_negative, args))
    return False
