"""Takes the threads from a loop whose callee's temporaries have ended up on the heap.

`parallelise` expects a slot for each, but the passes after it may lose the bound that the slot
needs. An allocation can fail, and a thread cannot leave its loop. One thread is always legal.
"""

from collections.abc import Container
from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph, calls
from ndport.translator.ir import traverse
from ndport.translator.ir.statements import Alloc, Body, Call, For, Program, Schedule, Statement
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild


def unthread_allocations(program: Program) -> Program:
    allocating: set[str] = set()
    for procedure in CallGraph(program.procedures).callees_first:
        allocating.update([procedure.name] * _allocates(procedure.body, allocating))

    def unthread(loop: Statement) -> Body:
        if not isinstance(loop, For) or loop.schedule.threaded is None:
            return (loop,)
        if allocating.isdisjoint(calls(loop.body)):
            return (loop,)
        return (replace(loop, schedule=Schedule(obstacle="each trip allocates memory")),)

    if not allocating:
        return program
    return map_procedure_bodies(program, lambda body: rebuild(body, unthread))


def _allocates(body: Body, allocating: Container[str]) -> bool:
    return any(
        (isinstance(each, Alloc) and each.placement == "heap")
        or (isinstance(each, Call) and each.procedure in allocating)
        for each in traverse.walk(body)
    )
