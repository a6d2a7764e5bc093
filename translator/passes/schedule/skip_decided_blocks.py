"""Stops reading once `any`, `all` or the search for a first position has its answer.

Given `x[n], out: bool[1]`, `skip_decided_blocks` turns

    var found: bool = False
    for i in range(n):  # independent, simd, or(found)
      found = found or x[i] > 0.0
    out[0] = found

into

    var found: bool = False
    for block in range(0, n, 2048):  # independent, or(found)
      if not found:
        for i in range(block, min(block + 2048, n)):  # independent, simd, or(found)
          found = found or x[i] > 0.0
    out[0] = found

The loop changes nothing else, and the trips that are skipped cannot change its result. No jump
leaves it, so that it may keep its threads, each of which tests its own copy.
"""

from dataclasses import replace

from ndport.translator.analyses.context import facts_inside, rebuild_with_facts
from ndport.translator.analyses.nests import collapsed_counters
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Op, Select, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Assign,
    Body,
    Check,
    For,
    If,
    Let,
    Procedure,
    Program,
    Statement,
)
from ndport.translator.passes.common.loop_tools import in_blocks, skipped_unless_any
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU


def skip_decided_blocks(program: Program) -> Program:
    return map_procedures(program, _procedure)


def _procedure(procedure: Procedure) -> Procedure:
    collapsed, tested = collapsed_counters(procedure.body), _tested(procedure.body)

    def change(loop: Statement, facts: Facts) -> Body:
        if not (isinstance(loop, For) and loop.schedule.simd and loop.step == sizes.ONE):
            return (loop,)
        match loop.schedule.reductions, loop.body:
            case [(combiner, var)], [*before, Assign(_, value)] if var not in tested:
                pass
            case _:
                return (loop,)
        is_pure = all(isinstance(each, Let) for each in before) and loop.var not in collapsed
        size = CPU.search_block if combiner == "min" else CPU.test_block
        if not is_pure or facts.at_most(sizes.sub(loop.stop, loop.start), size):
            return (loop,)
        if combiner == "min" and not _finds_first(loop, var, value, facts):
            return (loop,)

        def block(part: For) -> Body:
            if combiner != "min":
                return (If(var if combiner == "and" else ops.negate(var), (part,)),)
            # Compilers vectorise this by themselves, and without the setup of an OpenMP reduction.
            plain = replace(part, schedule=replace(part.schedule, simd=False))
            offered = _offered(var, value)
            assert isinstance(offered, Select)
            search = skipped_unless_any(plain, tuple(before), offered.condition)
            return (If(ops.op("gt", var, part.start), search),)

        return (in_blocks(loop, size, block),) if combiner in ("or", "and", "min") else (loop,)

    return rebuild_with_facts(procedure, change)


def _tested(body: Body) -> set[Var]:
    """What checks read. Those nearly always pass, so their loops run to the end anyway."""
    found: set[Var] = set()
    for statement in reversed(list(traverse.walk(body))):
        if isinstance(statement, Check) or (isinstance(statement, Let) and statement.var in found):
            found.update(*map(traverse.variables, traverse.read_expressions(statement)))
    return found


def _offered(var: Var, minimum: Expr) -> Expr:
    assert isinstance(minimum, Op)
    return minimum.args[minimum.args[0] is var]


def _finds_first(loop: For, var: Var, value: Expr, facts: Facts) -> bool:
    """Whether no trip offers the minimum less than its own counter."""
    if not (var.dtype == INT and isinstance(value, Op) and value.name == "min"):
        return False
    offered = _offered(var, value)
    if not (isinstance(offered, Select) and offered.then is loop.var):
        return False
    return facts_inside(loop, facts)[0].at_most(loop.var, offered.otherwise)
