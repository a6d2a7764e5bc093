"""Keeps GCC from giving -0.0 for a truncated float that is converted back.

Given `out[1], x`, `unsign_zeros` turns

    out[0] = float64(int64(x))

into

    out[0] = trunc(x) + 0.0 if abs(x) < 9.223372036854776e+18 else -9.223372036854776e+18

Under `-fno-trapping-math`, GCC 12 makes one rounding instruction of the two conversions, which
keeps the sign of -0.5. It does so through variables and arrays too. A term of a sum and a side of a
comparison are left alone, so that the usual `x - int(x)` costs nothing.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import Symbol
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import FLOAT, INT, Cast, Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, Let, Procedure, Program, Store
from ndport.translator.passes.common.rewriting import map_inner, map_procedures, map_values

_BLIND = ("add", "sub", "eq", "ne", "lt", "le", "gt", "ge")
_ROUND_TRIP = INT, FLOAT, FLOAT


def unsign_zeros(program: Program) -> Program:
    return map_procedures(program, _procedure)


def _procedure(procedure: Procedure) -> Procedure:
    holders = _holders(procedure.body)

    def change(value: Expr, is_blind: bool = False) -> Expr:
        inside = isinstance(value, Op) and value.name in _BLIND
        value = traverse.map_operands(value, lambda operand: change(operand, inside))
        if is_blind or not (isinstance(value, Cast) and value.dtype.kind == "f"):
            return value
        if not _is_truncated(whole := value.value, holders):
            return value
        if isinstance(whole, Cast) and (whole.dtype, whole.value.dtype, value.dtype) == _ROUND_TRIP:
            return _truncated(whole.value)
        is_zero = ops.op("eq", whole, ops.const(0, whole.dtype))
        return ops.select(is_zero, ops.const(0, value.dtype), value)

    def visit(body: Body) -> Body:
        return tuple(map_inner(map_values(each, change), visit) for each in body)

    return replace(procedure, body=visit(procedure.body))


def _truncated(value: Expr) -> Expr:
    """With no integer, whose test for zero the processor could not predict."""
    is_whole = isinstance(value, Op) and value.name in ("rint", "floor", "ceil", "trunc")
    whole = ops.op("add", value if is_whole else ops.op("trunc", value), Const(0.0, FLOAT))
    fits = ops.op("lt", ops.op("abs", value), Const(2.0**63, FLOAT))
    return ops.select(fits, whole, Const(-(2.0**63), FLOAT))


def _holders(body: Body) -> set[Symbol]:
    """The integer variables and arrays into which a truncated float may come unchanged."""
    given: list[tuple[Symbol, Expr]] = []
    for statement in traverse.walk(body):
        match statement:
            case Let(var, value) | Assign(var, value) if value and var.dtype.kind in "iu":
                given.append((var, value))
            case Store(target, value) if value.dtype.kind in "iu":
                given.append((target.buffer, value))
    found: set[Symbol] = set()
    while more := {x for x, value in given if x not in found and _is_truncated(value, found)}:
        found |= more
    return found


def _is_truncated(value: Expr, holders: set[Symbol]) -> bool:
    match value:
        case _ if value.dtype.kind not in "iu":
            return False
        case Cast(inner):
            return inner.dtype.kind == "f" or _is_truncated(inner, holders)
        case Var():
            return value in holders
        case Load(buffer):
            return buffer in holders
        case Select(_, then, otherwise):
            return _is_truncated(then, holders) or _is_truncated(otherwise, holders)
        case Op("min" | "max", args):
            return any(_is_truncated(each, holders) for each in args)
    return False
