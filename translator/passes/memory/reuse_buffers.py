"""Lets arrays of one name and shape be one array, as a variable that is assigned again is.

Given `a[n], out[n]`, `reuse_buffers` turns

    alloc x: float64[n]
    x[i] := a[i] + 1.0 for i < n
    alloc x'1: float64[n]
    x'1[i] := x[i] * x[i] for i < n
    out[i] := x'1[i] * x'1[i] for i < n

into

    alloc x: float64[n]
    x[i] := a[i] + 1.0 for i < n
    x[i] := x[i] * x[i] for i < n
    out[i] := x[i] * x[i] for i < n

Legal when the old array's last use comes before the new one's first, or is the same statement and
reads only the element that it stores.
"""

from collections.abc import Hashable

from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.nests import Timeline
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer
from ndport.translator.ir.statements import Alloc, Body, Compute, Program, Statement
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    map_inner,
    map_procedure_bodies,
)


def reuse_buffers(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body) -> Body:
        body = tuple(map_inner(statement, visit) for statement in body)
        if sum(isinstance(statement, Alloc) for statement in body) < 2:
            return body
        uses = Timeline(body, effects).uses
        # For each kind of array, the buffers that serve it, each with its latest tenant.
        pools: dict[Hashable, dict[Buffer, Buffer]] = {}
        moved, result = Substitution(), BodyBuilder()
        for statement in body:
            if isinstance(statement, Alloc) and (new := statement.buffer).name and new in uses:
                pool = pools.setdefault((new.name, new.dtype, new.shape, new.growable), {})
                first = uses[new][0]
                free = (
                    home
                    for home, old in pool.items()
                    if uses[old][-1] < first + _is_in_place(body[first], old, new)
                )
                home = new if new.growable else next(free, new)
                pool[home] = new
                if home is not new:
                    moved.buffers[new] = home
                    result.drop(statement)
                    continue
            result.add(moved.statement(statement) if moved.buffers else statement)
        return result.finish()

    return map_procedure_bodies(program, visit)


def _is_in_place(statement: Statement, old: Buffer, new: Buffer) -> bool:
    if not isinstance(statement, Compute) or statement.combiner:
        return False
    reads = (x for value in traverse.read_expressions(statement) for x in traverse.loads(value))
    stored = statement.target
    return stored.buffer is new and all(
        x.indices == stored.indices for x in reads if x.buffer is old
    )
