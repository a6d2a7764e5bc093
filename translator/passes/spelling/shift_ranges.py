"""Counts a generated loop the way its subscripts do.

Given `u[n], v[n]`, `shift_ranges` turns

    for t in range(n - 2):
      v[t + 1] = u[t] + u[t + 2]

into

    for t in range(1, n - 1):
      v[t] = u[t - 1] + u[t + 1]

This is only a change of variable. Loops that the user wrote keep their ranges.
"""

from collections import Counter
from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.statements import Body, For, Program, Store
from ndport.translator.passes.common.rewriting import Substitution, map_inner, map_procedure_bodies
from ndport.translator.passes.machine import Readability


def shift_ranges(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, collapsed: int) -> Body:
        """`collapsed` more levels share their threads, and must stay rectangular."""
        result = []
        for statement in body:
            inside = 0
            if isinstance(statement, For):
                inside = max(collapsed, statement.schedule.collapse) - 1
                if not statement.var.name and statement.step == sizes.ONE:
                    offset = _best_offset(statement, effects, literal_only=collapsed > 0)
                    statement = _shifted(statement, offset)
            result.append(map_inner(statement, lambda inner: visit(inner, inside)))  # noqa: B023
        return tuple(result)

    return map_procedure_bodies(program, lambda body: visit(body, 0))


def _best_offset(loop: For, effects: EffectAnalysis, literal_only: bool) -> Expr:
    votes: Counter[Expr] = Counter({sizes.ZERO: 0})
    for statement in traverse.walk(loop.body):
        accesses = [
            (load, Readability.load_votes)
            for value in traverse.read_expressions(statement)
            if loop.var in traverse.variables(value)
            for load in traverse.loads(value)
        ]
        if isinstance(statement, Store):
            accesses.append((statement.target, Readability.store_votes))
        for access, weight in accesses:
            for index in access.indices:
                if loop.var in traverse.variables(index):
                    coefficient, rest = sizes.split(index, loop.var)
                    votes[rest if coefficient == sizes.ONE else sizes.ZERO] += weight
    for offset, _ in votes.most_common():
        if sizes.literal(offset) is not None:
            return offset
        simple = all(isinstance(atom, Var) for atom in sizes.atoms(offset)) and not state(offset)
        # Where another subscript is the counter itself, the offset would only move there.
        simple &= not votes[sizes.ZERO] or all(len(each) < 2 for each in sizes.terms(offset))
        if simple and not literal_only and traverse.variables(offset) <= effects.of(loop).uses:
            return offset
    return sizes.ZERO


def _shifted(loop: For, offset: Expr) -> For:
    if offset == sizes.ZERO:
        return loop
    var = Var(loop.var.name, loop.var.dtype)
    return replace(
        loop,
        var=var,
        start=sizes.add(loop.start, offset),
        stop=sizes.add(loop.stop, offset),
        body=Substitution({loop.var: sizes.sub(var, offset)}).body(loop.body),
    )
