"""Tests the indices of a short gather as they are used, and not in a loop of their own.

Given `cols: int64[n, m], lengths: int64[n], x[m], y[n]`, `fuse_index_checks` turns

    for i in range(n):
      let length: int64 = lengths[i]
      var ok: bool = True
      for j in range(length):
        ok = ok and cols[i, j] < m
      check ok else IndexError
      var total: float64 = 0.0
      for j in range(length):
        total = total + x[cols[i, j]]
      y[i] = total

into

    for i in range(n):
      let length: int64 = lengths[i]
      var ok: bool = True
      var total: float64 = 0.0
      for j in range(length):
        check cols[i, j] < m else IndexError
        total = total + x[cols[i, j]]
      y[i] = total

Where the data gives each row its length, the end of each loop is a mispredicted branch, which
costs more than vectors gain. Legal as the second loop changes only variables, so that nothing shows
how far it got.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import is_innermost
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import TRUE, Op, Var
from ndport.translator.ir.statements import Assign, Body, Check, For, Let, Program, Statement
from ndport.translator.passes.common.rewriting import inherit, map_procedure_bodies, rebuild


def fuse_index_checks(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def change(statement: Statement) -> Body:
        if not (isinstance(statement, For) and effects.of(statement).fails):
            return (statement,)
        body = statement.body
        data = {
            each.var for each in body if isinstance(each, Let) and each.value and state(each.value)
        }
        for at in reversed(range(len(body))):
            if (fused := _fused(body[at : at + 5], data, effects)) is not None:
                body = (*body[:at], *fused, *body[at + 5 :])
        return (statement if body is statement.body else replace(statement, body=body),)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _fused(run: Body, data: set[Var], effects: EffectAnalysis) -> Body | None:
    match run:
        case (
            Let(flag, first) as start,
            For(body=(Assign(same, Op("and", (old, test))),)) as tests,
            Check(checked) as check,
            Let() as total,
            For() as uses,
        ) if flag is same is old is checked and first == TRUE:
            done = effects.of_body((total, uses))
            if (
                (tests.start, tests.stop, tests.step) == (uses.start, uses.stop, uses.step)
                and not data.isdisjoint(traverse.variables(uses.stop))
                and is_innermost(uses)
                and done.falls_through
                and not effects.of(total).reads
                and all(isinstance(each, Var) for each in done.writes)
                and done.writes.isdisjoint(state(test))
            ):
                test = traverse.substitute(test, {tests.var: uses.var})
                body = (replace(check, condition=test, comments=()), *uses.body)
                return start, total, inherit(replace(uses, body=body), tests, check)
    return None
