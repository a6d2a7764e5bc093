"""Computes each part of a compound condition before it is combined, in vector loops.

Given `x[n], y[n], mask: bool[n]`, `name_conditions` turns

    for i in range(n):  # independent, simd
      mask[i] = x[i] < 0.5 and y[i] > 0.5

into

    for i in range(n):  # independent, simd
      let holds: bool = x[i] < 0.5
      let holds'1: bool = y[i] > 0.5
      mask[i] = holds and holds'1

C and Fortran compilers branch around the second load, and then leave a loop that makes a mask
scalar. Both sides of `and` and `or` may be evaluated; only a guarded select protects its arms.
"""

from dataclasses import replace

from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import BOOL, Expr, Op, Select, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import (
    inherit,
    map_procedure_bodies,
    map_values,
    rebuild,
)

_LOGIC = ("and", "or")


def name_conditions(program: Program) -> Program:
    def change(statement: Statement) -> Body:
        if isinstance(statement, For) and statement.schedule.simd:
            return (replace(statement, body=rebuild(statement.body, _with_names)),)
        return (statement,)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _with_names(statement: Statement) -> Body:
    if not isinstance(statement, Let | Assign | Store):
        return (statement,)
    names: list[Statement] = []

    def named(value: Expr) -> Expr:
        if isinstance(value, Op) and value.name in _LOGIC:
            return traverse.map_operands(value, named)
        if isinstance(value, Var):
            return value
        flag = Var("holds", BOOL)
        names.append(Let(flag, visit(value), origins=statement.origins))
        return flag

    def visit(value: Expr) -> Expr:
        if isinstance(value, Select):  # compilers have masked loads for these
            return value
        return named(value) if _would_branch(value) else traverse.map_operands(value, visit)

    changed = map_values(statement, visit)
    if not names:
        return (statement,)
    return inherit(names[0], statement), *names[1:], replace(changed, comments=())


def _parts(value: Expr) -> list[Expr]:
    if isinstance(value, Op) and value.name in _LOGIC:
        return [part for each in value.args for part in _parts(each)]
    return [] if isinstance(value, Var) else [value]


def _would_branch(value: Expr) -> bool:
    """Whether a later part reads an element that the first does not."""
    reads = [set(traverse.loads(part)) for part in _parts(value)]
    return any(later - reads[0] for later in reads[1:])
