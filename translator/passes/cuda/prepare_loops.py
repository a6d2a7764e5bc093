"""Prepares loops for `spread_nests`: fuses those that are parallel, and spells updates in full.

Given `a[n], b[n]`, `fuse_free_loops` turns

    for i in range(n):
      a[i] = 1.0
    for i in range(n):
      b[i] = 2.0 * a[i]
    for i in range(n):
      a[0] = 0.5 * a[0] + b[i]

into

    for i in range(n):
      a[i] = 1.0
      b[i] = 2.0 * a[i]
    for i in range(n):
      a[0] = 0.5 * a[0] + b[i]

Given `counts: int64[n], at: int64`, `restore_updates` turns

    let t: int64 = counts[at]
    counts[at] = t + 1

into

    let t: int64 = counts[at]
    counts[at] = counts[at] + 1

A loop that needs its order is left apart, since it may yet become a scan or a scatter. An update
that names its element on both sides is one that threads can make atomically.
"""

from dataclasses import replace

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import rebuild_with_facts
from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.reductions import free_order
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Block, Body, For, Label, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import (
    map_inner,
    map_procedure_bodies,
    map_procedures,
    rebuild,
)
from ndport.translator.passes.schedule.fuse_loops import fuse_loops


def fuse_free_loops(program: Program) -> Program:
    accesses, fences = AccessAnalysis(EffectAnalysis(program)), set()

    def fence(statement: Statement, facts: Facts) -> Body:
        if not isinstance(statement, For) or free_order(statement, facts, accesses) is not None:
            return (statement,)
        fences.add(label := Label(""))
        return (Block(label, (statement,)),)

    def free(statement: Statement) -> Body:
        is_fence = isinstance(statement, Block) and statement.label in fences
        return traverse.bodies(statement)[0] if is_fence else (statement,)

    fenced = map_procedures(program, lambda procedure: rebuild_with_facts(procedure, fence))
    return map_procedure_bodies(fuse_loops(fenced, threads=True), lambda body: rebuild(body, free))


def restore_updates(program: Program) -> Program:
    def visit(body: Body) -> Body:
        result: list[Statement] = []
        recent: dict[Var, Expr] = {}  # the snapshots since the last statement with an effect
        for statement in body:
            if isinstance(statement, Store):
                own: dict[Var, Expr] = {v: x for v, x in recent.items() if x == statement.target}
                if own:
                    statement = replace(statement, value=traverse.substitute(statement.value, own))
            if not isinstance(statement, Let):
                recent = {}
            elif statement.value is not None and not statement.var.mutable:
                recent[statement.var] = statement.value
            result.append(map_inner(statement, visit))
        return tuple(result)

    return map_procedure_bodies(program, visit)
