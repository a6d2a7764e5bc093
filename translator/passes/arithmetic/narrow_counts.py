"""Counts the true elements of masks in 16 bits, so that a vector holds four times as many.

Given `mask: bool[n], out: int64[1]`, `narrow_counts` turns

    var total: int64 = 0
    for i in range(n):  # independent, simd, add(total)
      total = total + int64(mask[i])
    out[0] = total

into

    var total: int64 = 0
    for block in range(0, n, 8192):  # independent, add(total)
      var part: uint16 = 0
      for i in range(block, min(block + 8192, n)):  # independent, simd, add(part)
        part = part + uint16(mask[i])
      total = total + int64(part)
    out[0] = total

A block is too short for its count to overflow. Wide elements in the loop would set its pace.
"""

from dataclasses import replace

import numpy as np

from ndport.translator.analyses.context import rebuild_with_facts
from ndport.translator.analyses.nests import collapsed_counters
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import BOOL, INT, Cast, Expr, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Assign,
    Body,
    For,
    Let,
    Procedure,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import in_blocks
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU

_NARROW = np.dtype(np.uint16)


def narrow_counts(program: Program) -> Program:
    return map_procedures(program, _procedure)


def _procedure(procedure: Procedure) -> Procedure:
    collapsed = collapsed_counters(procedure.body)

    def change(loop: Statement, facts: Facts) -> Body:
        if not (isinstance(loop, For) and loop.var not in collapsed and _only_counts(loop)):
            return (loop,)
        if facts.at_most(sizes.sub(loop.stop, loop.start), CPU.mask_block):
            return (loop,)
        return (in_blocks(loop, CPU.count_block, _in_parts),)

    return rebuild_with_facts(procedure, change)


def _flag(statement: Statement) -> Expr | None:
    """The flag that a statement adds to its variable."""
    if not (isinstance(statement, Assign) and statement.var.dtype == INT):
        return None
    term = sizes.sub(statement.value, statement.var)
    if isinstance(statement.value, Op) and statement.value.name == "add":
        term = statement.value.args[statement.value.args[0] is statement.var]
    return term.value if isinstance(term, Cast) and term.value.dtype == BOOL else None


def _only_counts(loop: For) -> bool:
    counted = [each.var for each in loop.body if isinstance(each, Assign) and _flag(each)]
    values = (value for each in loop.body for value in traverse.read_expressions(each))
    return (
        loop.schedule.simd
        and loop.step == sizes.ONE
        and 0 < len(counted) == len(loop.schedule.reductions)
        and {("add", var) for var in counted} == {*loop.schedule.reductions}
        and all(_flag(x) or isinstance(x, Let | Store) for x in loop.body)
        and all(x.dtype.itemsize <= 4 for value in values for x in traverse.loads(value))
    )


def _in_parts(loop: For) -> Body:
    parts = {total: Var("part", _NARROW, mutable=True) for _, total in loop.schedule.reductions}

    def redirected(statement: Statement) -> Statement:
        if not (isinstance(statement, Assign) and (flag := _flag(statement))):
            return statement
        part = parts[statement.var]
        return replace(statement, var=part, value=ops.op("add", part, ops.cast(flag, _NARROW)))

    schedule = replace(loop.schedule, reductions=tuple(("add", part) for part in parts.values()))
    return (
        *(Let(part, ops.const(0, _NARROW)) for part in parts.values()),
        replace(loop, body=tuple(map(redirected, loop.body)), schedule=schedule),
        *(Assign(total, ops.op("add", total, ops.cast(x, INT))) for total, x in parts.items()),
    )
