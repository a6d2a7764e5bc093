"""Leaves it to the allocation to find that an array is too big.

Given `n: int64`, `drop_memory_tests` turns

    check float64(n) * float64(n) < 1e+17 else MemoryError('the array is too big')
    alloc a: float64[n, n]

into

    alloc a: float64[n, n]

Fortran's `allocate` and readable C count the elements without overflow. An array that Fortran
declares with one axis is not counted so, and its procedure keeps its tests.
"""

from ndport.translator.analyses.offsets import cancels_divisions
from ndport.translator.ir.statements import Body, Check, Program
from ndport.translator.ir.traverse import elements
from ndport.translator.passes.common.rewriting import BodyBuilder, map_inner, map_procedure_bodies
from ndport.translator.passes.overflow.check_overflow import TOO_BIG


def drop_memory_tests(program: Program) -> Program:
    def change(body: Body) -> Body:
        return body if any(map(cancels_divisions, elements(body))) else _without(body)

    return map_procedure_bodies(program, change)


def _without(body: Body) -> Body:
    result = BodyBuilder()
    for statement in body:
        if isinstance(statement, Check) and statement.failure.text == TOO_BIG:
            result.drop(statement)
        else:
            result.add(map_inner(statement, _without))
    return result.finish()
