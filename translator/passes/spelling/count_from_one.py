"""Shifts loops so that their variables are the subscripts of arrays that start at 1.

Given `a[n], b[n]`, `count_from_one` turns

    for i in range(n - 1):
      a[i] = b[i + 1]

into

    for i in range(1, n):
      a[i - 1] = b[i]

This is only a change of variable, and the printer adds 1 to every subscript. A variable that serves
as a number more often than as a subscript keeps Python's values.
"""

from dataclasses import replace

from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Size, Var
from ndport.translator.ir.statements import Body, Compute, For, Program, Statement, Store
from ndport.translator.passes.common.rewriting import Substitution, map_inner, map_procedure_bodies


def count_from_one(program: Program) -> Program:
    return map_procedure_bodies(program, _body)


def _body(body: Body) -> Body:
    return tuple(map_inner(_shifted(statement), _body) for statement in body)


def _shifted(loop: Statement) -> Statement:
    if not isinstance(loop, For):
        return loop
    votes = [_votes(each, loop.var) for each in traverse.walk(loop.body)]
    is_idle = not any(loop.var in traverse.variables(x) for x in _values(loop.body))
    if not (loop.start == sizes.ZERO if is_idle else sum(votes) > 0):
        return loop
    body = Substitution({loop.var: sizes.sub(loop.var, 1)}).body(loop.body)
    return replace(loop, start=sizes.add(loop.start, 1), stop=sizes.add(loop.stop, 1), body=body)


def _values(body: Body) -> list[Expr]:
    return [value for each in traverse.walk(body) for value in traverse.read_expressions(each)]


def _votes(statement: Statement, var: Var) -> int:
    """Its uses as a subscript, less those as a number. An inner loop's bounds shift as well."""

    def count(value: Expr) -> int:
        if var not in traverse.variables(value):
            return 0
        if isinstance(value, Load):
            return sum(1 if _follows(index, var) else count(index) for index in value.indices)
        return -1 if value is var else sum(map(count, traverse.operands(value)))

    match statement:
        case For():
            return 0
        case Store(target, value) | Compute(target, _, value):
            return count(target) + count(value)
    return sum(map(count, traverse.read_expressions(statement)))


def _follows(index: Expr, var: Var) -> bool:
    return isinstance(index, Var | Size) and sizes.split(index, var)[0] == sizes.ONE
