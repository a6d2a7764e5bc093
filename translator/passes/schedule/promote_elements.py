"""Keeps in a variable an element that a loop updates on every trip.

Given `a[n], total[1]`, `promote_elements` turns

    for i in range(n):
      total[0] = total[0] + a[i]

into

    var total'1: float64 = total[0]
    for i in range(n):
      total'1 = total'1 + a[i]
    total[0] = total'1

Legal when the element's indices do not change in the loop, no other access there can reach it, and
the loop is not left early. The element must exist even if the loop is empty; where that is not
proved, the whole runs only if there is a trip. The loop may then be a reduction.
"""

from dataclasses import replace
from functools import partial

from ndport.translator.analyses.accesses import Access, AccessAnalysis
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.dependences import may_overlap
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import is_in_range
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Body, For, If, Let, Program, Statement, Store
from ndport.translator.passes.common.loop_tools import runs
from ndport.translator.passes.common.rewriting import map_procedures, rebuild
from ndport.translator.passes.machine import Effort


def promote_elements(program: Program) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def visit(body: Body, facts: Facts) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            promoted = _promote(statement, known, accesses) if isinstance(statement, For) else None
            if promoted:
                result += visit(promoted, known)
            else:
                result.append(map_bodies_with_facts(statement, known, visit))
        return tuple(result)

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p))))


def _promote(loop: For, facts: Facts, accesses: AccessAnalysis) -> Body | None:
    effects = accesses.effects.of(loop)
    if loop.schedule.independent or not effects.falls_through:
        return None
    variables: dict[Expr, Var] = {}
    needs_trip = False
    for buffer, found in accesses.of(loop).items():
        if len(found) > Effort.promoted_accesses or buffer.growable:
            continue
        if any(buffer in state(value) for value in traverse.read_expressions(loop)):
            continue
        for access in found:
            if not _is_fixed_update(access, found):
                continue
            others = (other for other in found if other.indices != access.indices)
            if any(may_overlap(buffer, access, other, facts) for other in others):
                continue
            element = Load(buffer, access.indices or ())
            if not all(map(partial(is_in_range, facts=facts), element.indices, buffer.shape)):
                if not any(isinstance(s, Store) and s.target == element for s in loop.body):
                    continue
                if any(accesses.effects.of(each).exits for each in loop.body):
                    continue
                needs_trip = True
            variables[element] = Var("total", element.dtype, mutable=True)
    if not variables:
        return None

    def read(value: Expr) -> Expr:
        return variables.get(value) or traverse.map_operands(value, read)

    def rewrite(statement: Statement) -> Body:
        if isinstance(statement, Store) and statement.target in variables:
            var, value = variables[statement.target], read(statement.value)
            return (Assign(var, value, origins=statement.origins, comments=statement.comments),)
        return (traverse.map_expressions(statement, read),)

    body: Body = (
        *(Let(var, element, origins=loop.origins) for element, var in variables.items()),
        replace(loop, body=rebuild(loop.body, rewrite)),
        *(
            Store(e, var, origins=loop.origins)
            for e, var in variables.items()
            if isinstance(e, Load)
        ),
    )
    if needs_trip and not facts.prove(runs(loop)):
        return (If(runs(loop), body, origins=loop.origins),)
    return body


def _is_fixed_update(access: Access, found: tuple[Access, ...]) -> bool:
    if access.indices is None or access.varying or any(map(state, access.indices)):
        return False
    return access.writes and replace(access, writes=False) in found
