"""Makes a recursion that goes too deep fail with RecursionError, before the stack overflows.

    fill(grid, i):              ->      fill(grid, i, depth_left):
        fill(grid, i + 1)                   check depth_left > 0
                                            fill(grid, i + 1, depth_left - 1)

A caller in Python passes the depth. Any other code allows what surely fits a usual stack.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.analyses.memory import element_count, fits_stack
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import INT, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.host_arguments import with_host_argument
from ndport.translator.ir.traverse import map_bodies, walk
from ndport.translator.result_forms import USUAL_STACK

# Bytes of stack. They are generous, and hold for Numba and without an optimiser too.
_CALL, _ARRAY, _NUMBER, _VECTOR_SPILLS = 128, 96, 16, 1024


def limit_recursion(program: ir.Program, is_hosted: bool) -> ir.Program:
    graph = CallGraph(program.procedures)
    if not graph.recursive:
        return program
    below = set(graph.reachable(graph.recursive))
    level = sum(_frame_bytes(each) for each in program.procedures if each.name in below)
    limit: Expr = sizes.size(max(USUAL_STACK // level, 1))
    if is_hosted:
        program, limit = with_host_argument(program, "depth", level_bytes=level)
    counters = {
        name: Var("depth_left", INT)
        for name in graph.callees
        if (is_hosted or name in below) and graph.recursive.intersection(graph.reachable([name]))
    }

    def limited(procedure: ir.Procedure) -> ir.Procedure:
        if (left := counters.get(procedure.name)) is None:
            return replace(procedure, body=_passing(procedure.body, counters, limit))
        is_recursive = procedure.name in graph.recursive
        body = _passing(procedure.body, counters, sizes.sub(left, int(is_recursive)))
        if is_recursive:
            calls = (each for each in walk(body) if isinstance(each, ir.Call))
            place = next(each for each in calls if each.procedure in graph.recursive).origins[0]
            failure = ir.Failure(place, "RecursionError", "maximum recursion depth exceeded")
            body = (ir.Check(compare("gt", left, 0), failure, origins=(place,)), *body)
        return replace(procedure, scalars=(*procedure.scalars, left), body=body)

    entry = replace(program.entry, body=_passing(program.entry.body, counters, limit))
    return replace(program, entry=entry, procedures=tuple(map(limited, program.procedures)))


def _passing(body: Iterable[ir.Statement], takers: Mapping[str, Var], depth: Expr) -> ir.Body:
    return tuple(
        replace(each, scalars=(*each.scalars, depth))
        if isinstance(each, ir.Call) and each.procedure in takers
        else map_bodies(each, lambda inner: _passing(inner, takers, depth))
        for each in body
    )


def _frame_bytes(procedure: ir.Procedure) -> int:
    total = _CALL + _ARRAY * len(procedure.buffers) + _NUMBER * len(procedure.scalars)
    statements = list(walk(procedure.body))
    for statement in statements:
        match statement:
            case ir.Alloc(buffer):
                count = sizes.literal(element_count(buffer)) if fits_stack(buffer) else 0
                total += _ARRAY + (count or 0) * buffer.dtype.itemsize
            case ir.Let() | ir.For() | ir.Compute():
                total += _NUMBER
    has_loops = any(isinstance(each, ir.For | ir.Compute) for each in statements)
    return total + _VECTOR_SPILLS * has_loops
