"""Keeps the usual special arguments away from vector routines, which take such lanes one by one.

Given `x[n], y[n]`, `tame_lanes` turns

    for i in range(n):  # independent, simd
      y[i] = log(x[i]) if x[i] > 0.0 else exp(x[i])

into

    for i in range(n):  # independent, simd
      y[i] = tame_log(x[i]) if x[i] > 0.0 else tame_exp(x[i])

These forms have the same values. Far tails and masks of -inf make `exp` underflow, and a logarithm
under a condition is computed for the lanes that the condition is there to leave out.
"""

from dataclasses import replace
from functools import partial

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Expr, Op, Select
from ndport.translator.ir.statements import Body, For, If, Program, Statement
from ndport.translator.passes.common.rewriting import (
    map_inner,
    map_procedure_bodies,
    map_values,
    rebuild,
)

_LOGARITHMS = ("log", "log2", "log10")


def tame_lanes(program: Program) -> Program:
    def change(loop: Statement) -> Body:
        if not (isinstance(loop, For) and loop.schedule.simd):
            return (loop,)
        inside = list(traverse.walk(loop.body))
        values = (value for each in inside for value in traverse.read_expressions(each))
        parts = (part for value in values for part in traverse.subexpressions(value))
        has_choice = any(isinstance(each, If | Select) for each in (*inside, *parts))
        return (replace(loop, body=_body(loop.body, has_choice)),)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _body(body: Body, has_choice: bool) -> Body:
    tamed, inner = partial(_tamed, has_choice=has_choice), partial(_body, has_choice=has_choice)
    return tuple(map_inner(map_values(each, tamed), inner) for each in body)


def _tamed(value: Expr, has_choice: bool) -> Expr:
    value = traverse.map_operands(value, partial(_tamed, has_choice=has_choice))
    if not isinstance(value, Op) or value.dtype.kind != "f":
        return value
    is_tamed = value.name == "exp" or (has_choice and value.name in _LOGARITHMS)
    return ops.op(f"tame_{value.name}", *value.args) if is_tamed else value
