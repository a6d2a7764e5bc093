"""Turns a branch that only chooses a variable's first value into a conditional expression.

Given `out[1], x`, `select_values` turns

    var y: float64
    if x > 0.0:
      y = x
    else:
      y = 0.1 * x
    out[0] = y

into

    var y: float64
    y = x if x > 0.0 else 0.1 * x
    out[0] = y

The select is guarded if an arm loads or divides, so that only the chosen arm is evaluated.
"""

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Expr, Load, Op, Var
from ndport.translator.ir.statements import Assign, Body, If, Let, Program, Statement
from ndport.translator.passes.common.rewriting import inherit, map_procedure_bodies, rebuild
from ndport.translator.passes.machine import Readability


def select_values(program: Program) -> Program:
    return map_procedure_bodies(program, _select_values)


def _select_values(body: Body) -> Body:
    unset: set[Var] = {
        each.var for each in traverse.walk(body) if isinstance(each, Let) and each.value is None
    }

    def change(statement: Statement) -> Body:
        match statement:
            case If(condition, (Assign(var, a) as then,), (Assign(other, b) as otherwise,)) if (
                var is other and var in unset and _is_short(a) and _is_short(b)
            ):
                value = ops.select(condition, a, b, guarded=_is_partial(a) or _is_partial(b))
                return (inherit(Assign(var, value), statement, then, otherwise),)
        return (statement,)

    return rebuild(body, change) if unset else body


def _is_short(value: Expr) -> bool:
    return sum(1 for _ in traverse.subexpressions(value)) <= Readability.largest_arm


def _is_partial(value: Expr) -> bool:
    return any(
        isinstance(part, Load) or (isinstance(part, Op) and part.name in ("quot", "rem"))
        for part in traverse.subexpressions(value)
    )
