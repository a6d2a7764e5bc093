"""Test once what cannot change.

    for i in range(n): check k > 0; ...    becomes    check n <= 0 or k > 0; for i ...

A check on a procedure's scalars that always runs also moves to its start, out of the way of
fusion. The call fails exactly when it did before, but may do so ahead of some of its writes, or
of another failure.
"""

from dataclasses import replace

from ndport.translator.analyses import context
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, state, symbols
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import Body, Check, For, Procedure, Program, Statement
from ndport.translator.passes.rewriting import map_procedures


def hoist_checks(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def out_of_loop(statement: Statement, facts: Facts) -> Body:
        if not isinstance(statement, For):
            return (statement,)
        checks, rest = _invariant_checks(statement.body, {statement.var}, effects)
        if not checks:
            return (statement,)
        skipped = compare("le" if statement.descending else "ge", statement.start, statement.stop)
        skipped = facts.simplify(skipped)
        hoisted = (replace(c, condition=ops.any_of(skipped, c.condition)) for c in checks)
        return (*hoisted, replace(statement, body=rest))

    def change(procedure: Procedure) -> Procedure:
        if not effects.of_body(procedure.body).fails:
            return procedure
        procedure = context.rebuild_with_facts(procedure, out_of_loop)
        checks, rest = _invariant_checks(procedure.body, set(), effects)
        return replace(procedure, body=(*checks, *rest))

    return map_procedures(program, change)


def _invariant_checks(
    body: Body, local: set[Symbol | None], effects: EffectAnalysis
) -> tuple[list[Check], Body]:
    """Split off the checks that every run of the body reaches, and that could run before it."""
    checks: list[Check] = []
    rest: list[Statement] = []
    for at, statement in enumerate(body):
        if isinstance(statement, Check) and _is_fixed(statement.condition, local):
            checks.append(statement)
        elif effects.of(statement).exits:
            return checks, (*rest, *body[at:])
        else:
            local.add(declared(statement))
            rest.append(statement)
    return checks, tuple(rest)


def _is_fixed(condition: Expr, local: set[Symbol | None]) -> bool:
    loads = any(traverse.loads(condition))
    return not loads and not state(condition) and local.isdisjoint(symbols(condition))
