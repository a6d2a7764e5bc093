"""Gives each temporary memory of its own, so that the workspace is empty.

Given `u[n], steps: int64`, `place_on_heap` turns

    for step in range(steps):
      alloc a: float64[n]
      a[0] = u[0]
      u[1] = a[0]

into

    alloc a: float64[n] on heap
    for step in range(steps):
      a[0] = u[0]
      u[1] = a[0]

Small buffers go on the stack. Another moves to the start of its procedure if its size is known
there: its contents are undefined wherever it is declared.
"""

from dataclasses import replace
from itertools import takewhile

from ndport.translator.analyses import context
from ndport.translator.analyses.memory import Capacities, element_count, fits_stack
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Check,
    For,
    If,
    Let,
    Procedure,
    Program,
    Statement,
)
from ndport.translator.passes.common.rewriting import BodyBuilder, map_inner, map_procedures


def place_on_heap(program: Program) -> Program:
    return map_procedures(program, _placed)


def _is_opening(statement: Statement) -> bool:
    is_size = isinstance(statement, Let) and context.defines_size(statement)
    return is_size or isinstance(statement, Check)


def _placed(procedure: Procedure) -> Procedure:
    opening = tuple(takewhile(_is_opening, procedure.body))
    known = {*procedure.scalars, *(each.var for each in opening if isinstance(each, Let))}
    facts, capacities = context.entry_facts(procedure), Capacities(procedure)
    for statement in opening:
        facts = context.facts_after(statement, facts)
    lengths = {extent for buffer in procedure.buffers for extent in buffer.shape}
    hoisted: list[Statement] = []

    def may_move(buffer: Buffer, is_conditional: bool) -> bool:
        if buffer.growable:
            return False
        count = element_count(buffer)
        is_harmless = not is_conditional or count in lengths or capacities.is_modest(count)
        are_known = (traverse.variables(x) <= known and facts.nonnegative(x) for x in buffer.shape)
        return is_harmless and all(are_known)

    def visit(body: Body, is_conditional: bool) -> Body:
        result = BodyBuilder()
        for each in body:
            if not isinstance(each, Alloc):
                inside = is_conditional or isinstance(each, If)
                result.add(_unshared(map_inner(each, lambda b, x=inside: visit(b, x)), each))  # type: ignore[misc]
            elif fits_stack(each.buffer):
                result.add(replace(each, placement="stack"))
            elif may_move(each.buffer, is_conditional):
                hoisted.append(replace(each, placement="heap", comments=()))
                result.drop(each)
            else:
                result.add(replace(each, placement="heap"))
        return result.finish()

    rest = visit(procedure.body[len(opening) :], False)
    return replace(procedure, body=(*opening, *hoisted, *rest))


def _unshared(new: Statement, old: Statement) -> Statement:
    """Trips that share a buffer, or may fail to get one, run in order."""
    inner = (each for each in traverse.walk((old,)) if isinstance(each, Alloc))
    if not isinstance(new, For) or all(fits_stack(each.buffer) for each in inner):
        return new
    schedule = replace(new.schedule, independent=False, simd=False, threaded=None, collapse=1)
    return replace(new, schedule=schedule)
