"""Computes each part of a compound condition before it is combined, in vector loops.

Given `x[n], y[n], mask: bool[n]`, `name_conditions` turns

    for i in range(n):  # independent, simd
      mask[i] = x[i] < 0.5 and y[i] > 0.5

into

    for i in range(n):  # independent, simd
      let holds: bool = x[i] < 0.5
      let holds'1: bool = y[i] > 0.5
      mask[i] = holds and holds'1

C and Fortran compilers branch around a second load, or around a third test, and then leave the loop
scalar. GCC also lacks a vector form for a choice between two flags. Both sides of `and` and `or`
may be evaluated; only a guarded select protects its arms.
"""

from dataclasses import replace

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import BOOL, Expr, Load, Op, Select, Var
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
        if isinstance(value, Var):
            return value
        flag = Var("holds", BOOL)
        is_logic = isinstance(value, Op) and value.name in _LOGIC
        value = traverse.map_operands(value, named) if is_logic else visit(value)
        names.append(Let(flag, value, origins=statement.origins))
        return flag

    def visit(value: Expr) -> Expr:
        match value:
            case Select(test, then, otherwise, guarded=False) if value.dtype == BOOL:
                flag = named(test)
                arms = ops.all_of(flag, then), ops.all_of(ops.negate(flag), otherwise)
                return visit(ops.any_of(*arms))
            case Select(test):  # compilers have masked loads for the arms
                # Two tests beside a flag, as in a complex `exp`, are vectorised only as they stand.
                is_long = _is_long(test) and len(_parts(test)) > 2
                return replace(value, condition=visit(test)) if is_long else value
            case Op("and" | "or", (Var(mutable=True), Op("and" | "or"))):  # a reduction's step
                pass
            case Op("and" | "or") if _is_long(value) or _reads_more(value):
                return traverse.map_operands(value, named)
            case Op("eq" | "ne", (first, _)) if first.dtype == BOOL:  # of one kind, in Fortran
                return traverse.map_operands(value, named)
        return traverse.map_operands(value, visit)

    changed = map_values(statement, visit)
    if not names:
        return (statement,)
    return inherit(names[0], statement), *names[1:], replace(changed, comments=())


def _parts(value: Expr) -> list[Expr]:
    if isinstance(value, Op) and value.name in _LOGIC:
        return [part for each in value.args for part in _parts(each)]
    return [] if isinstance(value, Var) else [value]


def _is_long(value: Expr) -> bool:
    """Whether it joins three tests or more, other than of counters."""
    if not isinstance(value, Op) or value.name not in _LOGIC:
        return False
    is_nested = any(isinstance(each, Op) and each.name in _LOGIC for each in value.args)
    return is_nested and any(
        isinstance(each, Load) or each.dtype.kind == "f" for each in traverse.subexpressions(value)
    )


def _reads_more(value: Expr) -> bool:
    """Whether a later part reads an element that the first does not."""
    reads = [set(traverse.loads(part)) for part in _parts(value)]
    return any(later - reads[0] for later in reads[1:])
