"""Computes a result whose size the data decides in the branch that hands it to the caller.

Given `x[n], ret[ret_capacity], ret_shape: int64[1]`, `sink_results` turns

    alloc tmp: float64[n]
    tmp[i] := sqrt(x[i]) for i < n
    ret_shape[0] = n
    if n <= ret_capacity:
      ret[i] := tmp[i] for i < n

into

    ret_shape[0] = n
    if n <= ret_capacity:
      alloc tmp: float64[n]
      tmp[i] := sqrt(x[i]) for i < n
      ret[i] := tmp[i] for i < n

There `drop_copies` can build it in the output. Legal for statements that cannot fail, write only
what that branch alone uses, and read nothing that changes on the way.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, symbols
from ndport.translator.ir import traverse
from ndport.translator.ir.statements import Body, If, Program, Statement
from ndport.translator.passes.common.rewriting import map_inner, map_procedure_bodies


def sink_results(program: Program) -> Program:
    returns = program.signature.returns
    if not returns or not (capacity := returns.capacity):
        return program
    effects = EffectAnalysis(program)

    def hands_over(body: Body) -> bool:
        tests = (each.condition for each in traverse.walk(body) if isinstance(each, If))
        return any(var.name == capacity for test in tests for var in traverse.variables(test))

    def visit(body: Body) -> Body:
        for branch in [each for each in body if isinstance(each, If) and hands_over((each,))]:
            at = next(position for position, each in enumerate(body) if each is branch)
            body = _sunk(body[:at], branch, body[at + 1 :], effects)
        return tuple(map_inner(each, visit) if hands_over((each,)) else each for each in body)

    return map_procedure_bodies(program, visit)


def _sunk(before: Body, branch: If, after: Body, effects: EffectAnalysis) -> Body:
    local = {symbol for each in before if (symbol := declared(each))}
    # What is used, and what is written, by the statements that the next one would have to pass.
    used: set[Symbol] = {
        *symbols(branch.condition),
        *effects.of_body(branch.otherwise + after).uses,
    }
    written: set[Symbol] = set()
    wanted = set(effects.of_body(branch.then).uses)
    staying: list[Statement] = []
    moving: list[Statement] = []
    for statement in reversed(before):
        own = effects.of(statement)
        made = own.writes | {*filter(None, [declared(statement)])}
        is_free = own.falls_through and not own.calls and written.isdisjoint(own.reads)
        if is_free and made <= local and made & wanted and made.isdisjoint(used):
            moving.append(statement)
            wanted |= own.uses
        else:
            staying.append(statement)
            used |= own.uses
            written |= own.writes
    branch = replace(branch, then=(*reversed(moving), *branch.then))
    return *reversed(staying), branch, *after
