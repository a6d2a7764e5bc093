"""Lets the trips of a threaded loop use the heap. One that finds no room sets a flag and ends.

Given `a[n]`, `flag_allocations` turns

    for i in range(n):  # independent, threaded if True
      alloc row: float64[i] on heap

into

    var failure: int32 = 0
    for i in range(n):  # independent, max(failure), threaded if True
      block trip:
        var lacking: int32
        alloc row: float64[i] on heap with lacking
        if lacking != 0:
          failure = max(failure, 1)
          exit trip
    check failure != 1 else MemoryError('out of memory')

A thread cannot leave its loop, so the call fails after it. This runs after the last pass that
looks for dead code, since none knows that an `Alloc` sets its status.
"""

from dataclasses import replace

import numpy as np

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import FALSE, Var
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Check,
    Failure,
    For,
    Let,
    Program,
    Statement,
)
from ndport.translator.passes.checks.deferred_checks import end_failing_trips
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild


def flag_allocations(program: Program) -> Program:
    failure = Failure(program.place, "MemoryError", "out of memory")

    def tested(alloc: Statement) -> Body:
        if not isinstance(alloc, Alloc) or alloc.placement != "heap" or alloc.status:
            return (alloc,)
        status = Var("lacking", np.dtype(np.int32), mutable=True)
        has_room = ops.op("eq", status, ops.const(0, status.dtype))
        return Let(status, None), replace(alloc, status=status), Check(has_room, failure)

    def change(loop: Statement) -> Body:
        if not isinstance(loop, For) or loop.schedule.threaded in (None, FALSE):
            return (loop,)
        body = rebuild(loop.body, tested)
        if not any(isinstance(each, Check) for each in traverse.walk(body)):
            return (loop,)
        schedule = replace(loop.schedule, collapse=1)
        return end_failing_trips(replace(loop, body=body, schedule=schedule))

    return map_procedure_bodies(program, lambda body: rebuild(body, change))
