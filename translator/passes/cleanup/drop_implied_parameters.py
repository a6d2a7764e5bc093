"""Drops the parameters of our own routines that all calls derive alike from the others.

A general routine takes starts, strides and factors. If every call of `multiply(n, m, stride, beta)`
passes its `m` as `stride` and 0.0 as `beta`, it becomes `multiply(n, m)`, whose body says so.
"""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph, calls
from ndport.translator.ir.expressions import INT, Const, Expr, Size, Var
from ndport.translator.ir.statements import Body, Call, Procedure, Program, Statement
from ndport.translator.ir.traverse import loads, substitute, variables, walk
from ndport.translator.passes.common.rewriting import Substitution, map_procedure_bodies, rebuild
from ndport.translator.passes.machine import Readability


def drop_implied_parameters(program: Program) -> Program:
    graph = CallGraph(program.procedures)
    exempt = {*graph.recursive, *calls(program.entry.body)}
    for name in (each.name for each in reversed(graph.callees_first) if each.name not in exempt):
        procedure = next(each for each in program.procedures if each.name == name)
        if len(procedure.scalars) > Readability.few_scalars and not procedure.order:
            program = _without_implied(program, procedure)
    return program


def _without_implied(program: Program, old: Procedure) -> Program:
    statements = (each for procedure in program.procedures for each in walk(procedure.body))
    sites = [x.scalars for x in statements if isinstance(x, Call) and x.procedure == old.name]
    implied = _implied(old.scalars, sites) if sites else {}
    change = Substitution(implied)
    for buffer in old.buffers:
        change.reshape(buffer, tuple(map(change.expression, buffer.shape)))
    new = replace(
        old,
        buffers=tuple(change.buffers.get(buffer, buffer) for buffer in old.buffers),
        scalars=tuple(var for var in old.scalars if var not in implied),
        body=change.body(old.body),
        assumes=tuple(map(change.expression, old.assumes)),
    )

    def shorten(statement: Statement) -> Body:
        if not isinstance(statement, Call) or statement.procedure != old.name:
            return (statement,)
        pairs = zip(old.scalars, statement.scalars, strict=True)
        return (replace(statement, scalars=tuple(x for var, x in pairs if var not in implied)),)

    procedures = tuple(new if each is old else each for each in program.procedures)
    program = replace(program, procedures=procedures)
    return map_procedure_bodies(program, lambda body: rebuild(body, shorten))


def _implied(parameters: Sequence[Var], sites: Sequence[Sequence[Expr]]) -> dict[Var, Expr]:
    """Some parameters in terms of earlier ones that stay. The first call suggests how."""
    implied: dict[Var, Expr] = {}
    kept: dict[Var, Expr] = {}  # the parameter that gets each of that call's variables
    given = [dict(zip(parameters, site, strict=True)) for site in sites]
    for var, value in given[0].items():
        is_simple = isinstance(value, Const) or (
            value.dtype == INT and isinstance(value, Var | Size)
        )
        if is_simple and variables(value) <= kept.keys() and not any(loads(value)):
            guess = substitute(value, kept)
            if all(substitute(guess, site) == site[var] for site in given):
                implied[var] = guess
                continue
        if isinstance(value, Var):
            kept.setdefault(value, var)
    return implied
