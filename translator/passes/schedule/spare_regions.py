"""Gives each nest of a procedure that threads call a serial copy, for when it has little work.

OpenMP sets up a team even where a region's condition is false. That takes longer than a small
matrix product, of which a thread may compute thousands.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import calls
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import TRUE, Const
from ndport.translator.ir.statements import Body, For, If, Procedure, Program, Statement
from ndport.translator.passes.common.loop_tools import fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import map_procedures, rebuild


def spare_regions(program: Program) -> Program:
    loops = (x for p in program.procedures for x in traverse.walk(p.body) if isinstance(x, For))
    called = {name for loop in loops if loop.schedule.threaded for name in calls(loop.body)}

    def change(procedure: Procedure) -> Procedure:
        if procedure.name not in called:
            return procedure
        return replace(procedure, body=rebuild(procedure.body, _in_two_versions))

    return map_procedures(program, change)


def _in_two_versions(loop: Statement) -> Body:
    if not isinstance(loop, For) or (condition := loop.schedule.threaded) is None:
        return (loop,)
    if isinstance(condition, Const):
        return (loop,)
    serial = replace(loop.schedule, threaded=None, threads=None, collapse=1, dynamic=False)
    alone = without_comments(fresh_copy((replace(loop, schedule=serial),)))
    shared = replace(loop, schedule=replace(loop.schedule, threaded=TRUE), comments=())
    return (If(condition, (shared,), alone, origins=loop.origins, comments=loop.comments),)
