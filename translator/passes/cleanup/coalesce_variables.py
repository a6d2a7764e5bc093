"""Computes a variable's next value in the variable itself.

Given `a[n], out[1]`, `coalesce_variables` turns

    var s: float64 = 0.0
    for i in range(n):
      let s'1: float64 = s + a[i]
      a[i] = s'1
      s = s'1
    out[0] = s

into

    var s: float64 = 0.0
    for i in range(n):
      s = s + a[i]
      let s'1: float64 = s
      a[i] = s'1
      s = s'1
    out[0] = s

`forward_snapshots` then removes the copies. Writing `s` early is legal where it is dead: every path
writes it again before reading it. By the same analysis, an assignment to a dead variable goes.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Exit,
    For,
    If,
    Label,
    Let,
    Procedure,
    Program,
    Statement,
    While,
)
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    inherit,
    map_inner,
    map_procedures,
)


def coalesce_variables(program: Program) -> Program:
    effects = EffectAnalysis(program)
    return map_procedures(program, lambda each: _Coalescer(each, effects).result)


class _Coalescer:
    """Walks backwards, with the mutable variables that may still be read."""

    def __init__(self, procedure: Procedure, effects: EffectAnalysis) -> None:
        self._effects = effects
        self._live_after: dict[Label, frozenset[Var]] = {}
        self._receivers: dict[Var, Var] = {}  # a value -> the variable of its name that receives it
        self._position = {
            each.var: at
            for at, each in enumerate(traverse.walk(procedure.body))
            if isinstance(each, Let)
        }
        self.result = replace(procedure, body=self._body(procedure.body, set(procedure.results)))

    def _body(self, body: Body, live: set[Var]) -> Body:
        """Turns `live` from what is live after the body into what is live before it."""
        rewritten = [self._statement(statement, live) for statement in reversed(body)]
        result = BodyBuilder()
        for old, new in zip(body, reversed(rewritten), strict=True):
            if not new:
                result.drop(old)
            result.add(*new)
        return result.finish()

    def _statement(self, statement: Statement, live: set[Var]) -> Body:
        new: Body = (statement,)
        match statement:
            case Assign(var, value):
                if var not in live:
                    return ()
                live.discard(var)
                if isinstance(value, Var) and not value.mutable and value.name == var.name:
                    self._receivers[value] = var
            case Let(var, _) if var.mutable:
                live.discard(var)
            case Let(var, value) if value is not None and (receiver := self._receivers.get(var)):
                declared = self._position.get(receiver, -1) < self._position[var]
                if receiver not in live and declared and not isinstance(value, Var):
                    new = (inherit(Assign(receiver, value), statement), Let(var, receiver))
                    for earlier in traverse.variables(value):
                        if earlier.name == var.name and earlier.dtype == var.dtype:
                            self._receivers.setdefault(earlier, receiver)
            case Exit(label):
                live.clear()
                live.update(self._live_after[label])
            case Block(label):
                self._live_after[label] = frozenset(live)
                new = (map_inner(statement, lambda body: self._body(body, live)),)
            case If():
                arms = [set(live), live]
                then_live = arms[0]
                new = (map_inner(statement, lambda body: self._body(body, arms.pop(0))),)
                live |= then_live
            case For() | While():
                effects = self._effects.of(statement)
                live.update(each for each in effects.reads if isinstance(each, Var))
                live.update(*(self._live_after[label] for label in effects.exits))
                new = (map_inner(statement, lambda body: self._body(body, set(live))),)
        for value in traverse.read_expressions(statement):
            live.update(each for each in state(value) if isinstance(each, Var))
        return new
