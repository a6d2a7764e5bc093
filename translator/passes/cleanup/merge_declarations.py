"""Declares a variable where it gets its first value, and as a constant if that is its only one.

Given `out[1], x`, `merge_declarations` turns

    var s: float64
    s = 2.0 * x
    out[0] = s

into

    let s: float64 = 2.0 * x
    out[0] = s

Nothing between the declaration and the assignment mentions the variable.
"""

from collections import Counter
from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, Symbol, symbols
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Var
from ndport.translator.ir.statements import Assign, Body, Call, For, Let, Program
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    inherit,
    map_inner,
    map_procedure_bodies,
)


def merge_declarations(program: Program) -> Program:
    effects = EffectAnalysis(program)
    return map_procedure_bodies(program, lambda body: _freeze(_merge(body, effects)))


def _merge(body: Body, effects: EffectAnalysis) -> Body:
    statements = list(body)
    waiting: dict[Symbol, int] = {}
    moved = set()
    for at, statement in enumerate(body):
        match statement:
            case Let(var, None):
                waiting[var] = at
                continue
            case Assign(var, value) if var in waiting and var not in symbols(value):
                moved.add(waiting[var])
                statements[at] = inherit(Let(var, value), statement)
        for symbol in effects.of(statement).uses if waiting else ():
            waiting.pop(symbol, None)
    result = BodyBuilder()
    for at, statement in enumerate(statements):
        if at in moved:
            result.drop(statement)
        else:
            result.add(map_inner(statement, lambda inner: _merge(inner, effects)))
    return result.finish()


def _freeze(body: Body) -> Body:
    changes: Counter[Var] = Counter()
    initialised = []
    for statement in traverse.walk(body):
        match statement:
            case Let(var, value) if var.mutable and value is not None:
                initialised.append(var)
            case Assign(var):
                changes[var] += 1
            case Call(results=results):
                changes.update(results)
            case For(schedule=schedule):
                changes.update(var for _, var in schedule.reductions)
    constants = {var: Var(var.name, var.dtype) for var in initialised if not changes[var]}
    substitution = Substitution(constants)

    def rewrite(old: Body) -> Body:
        new = (map_inner(substitution.header(statement), rewrite) for statement in old)
        return tuple(
            replace(each, var=constants[each.var])
            if isinstance(each, Let) and each.var in constants
            else each
            for each in new
        )

    return rewrite(body) if constants else body
