"""Add a long sum up in blocks, to keep it about as accurate as NumPy's pairwise one.

    for i in range(n): total += a[i]

becomes

    for block in range(0, n, 2048):
        part = 0
        for i in range(block, min(block + 2048, n)): part += a[i]
        total += part

The terms of a reduction may be combined in any order. The rounding error now grows with
2048 + n / 2048 rather than with n. This runs late, as other passes prefer the single loop.
"""

from dataclasses import replace

from ndport.translator.analyses.context import rebuild_with_facts
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Body, For, Let, Procedure, Program, Statement
from ndport.translator.passes.expand_computes import LongSum
from ndport.translator.passes.rewriting import Substitution, map_procedures, rebuild

_BLOCK = 2048


def block_sums(program: Program) -> Program:
    def change_procedure(procedure: Procedure) -> Procedure:
        blocked: set[Var] = set()

        def change(statement: Statement, facts: Facts) -> Body:
            """Inner loops come first, and one blocked loop is enough for each sum."""
            if not isinstance(statement, For):
                return (statement,)
            sums = [var for var in _long_sums(statement) if var not in blocked]
            if not sums or facts.at_most(sizes.sub(statement.stop, statement.start), 2 * _BLOCK):
                return (statement,)
            blocked.update(sums)
            return (_in_blocks(statement, sums),)

        loops = (each for each in traverse.walk(procedure.body) if isinstance(each, For))
        return rebuild_with_facts(procedure, change) if any(map(_long_sums, loops)) else procedure

    return map_procedures(program, change_procedure)


def _long_sums(loop: For) -> list[Var]:
    if loop.step != sizes.ONE:
        return []
    return [var for _, var in loop.schedule.reductions if isinstance(var, LongSum)]


def _in_blocks(loop: For, sums: list[Var]) -> For:
    parts = {total: Var("part", total.dtype, mutable=True) for total in sums}

    def redirect(statement: Statement) -> Body:
        match statement:
            case Assign(var) if var in parts:
                return (replace(statement, var=parts[var]),)
            case For(schedule=schedule):
                reductions = tuple((name, parts.get(var, var)) for name, var in schedule.reductions)
                return (replace(statement, schedule=replace(schedule, reductions=reductions)),)
        return (statement,)

    block = Var("block", INT)
    inner = replace(
        loop,
        start=block,
        stop=sizes.minimum(sizes.add(block, _BLOCK), loop.stop),
        body=Substitution(parts).body(loop.body),
        schedule=replace(loop.schedule, threaded=None, collapse=1, dynamic=False),
        comments=(),
    )
    body = (
        *(Let(part, ops.identity("add", part.dtype)) for part in parts.values()),
        *rebuild((inner,), redirect),
        *(Assign(total, ops.op("add", total, part)) for total, part in parts.items()),
    )
    schedule = replace(loop.schedule, simd=False, collapse=1)
    return replace(loop, var=block, step=sizes.size(_BLOCK), body=body, schedule=schedule)
