"""Brings more parallel loops to the outside of a nest, where the grid can take them.

Given `a[n, m]`, `sink_serial_loops` turns

    for k in range(1, n):
      for j in range(m):
        a[k, j] = a[k, j] + a[k - 1, j]

into

    for j in range(m):
      for k in range(1, n):
        a[k, j] = a[k, j] + a[k - 1, j]

Given `a[4, n], b[4, n]` with `n = 100000`, `split_narrow_loops` turns

    for i in range(4):
      for j in range(n):
        a[i, j] = 1.0
      for j in range(1, n):
        b[i, j] = a[i, j - 1]

into

    for i in range(4):
      for j in range(n):
        a[i, j] = 1.0
    for i in range(4):
      for j in range(1, n):
        b[i, j] = a[i, j - 1]

The first is legal if the trips of the loop that moves out are independent there. The second is if
those of the loop are, and no local name crosses the cut.
"""

from dataclasses import dataclass, replace
from functools import partial

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    entry_facts,
    facts_inside,
    map_bodies_with_facts,
    rebuild_with_facts,
    with_facts,
)
from ndport.translator.analyses.effects import CallGraph, EffectAnalysis, Symbol, declared
from ndport.translator.analyses.reductions import free_order
from ndport.translator.ir.expressions import Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, Procedure, Program, Statement
from ndport.translator.passes.common.rewriting import Substitution, map_procedures
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.nest_tools import tightened
from ndport.translator.passes.machine import Card
from ndport.translator.passes.transforms.interchange import sink_loop


def sink_serial_loops(program: Program) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def sink(statement: Statement, facts: Facts) -> Body:
        if not isinstance(statement, For) or statement.schedule.independent:
            return (statement,)
        loop, effects = tightened(statement, accesses.effects), accesses.effects.of(statement)
        if loop is None or effects.calls or not effects.falls_through:
            return (statement,)
        if any(isinstance(symbol, Var) for symbol in effects.writes):
            return (statement,)
        if free_order(loop, facts, accesses) is not None:
            return (statement,)
        swapped = sink_loop(loop, 1, facts, accesses)
        if swapped is None or free_order(swapped, facts, accesses) is None:
            return (statement,)
        return (replace(swapped, body=sink(swapped.body[0], facts_inside(swapped, facts)[0])),)

    return map_procedures(program, lambda procedure: rebuild_with_facts(procedure, sink))


def split_narrow_loops(program: Program) -> Program:
    accesses, estimates = AccessAnalysis(EffectAnalysis(program)), CardEstimates(program)
    recursive = CallGraph(program.procedures).recursive

    def change(procedure: Procedure) -> Procedure:
        # Most calls of a recursion are far smaller than the first, which the estimates are of.
        splitter = _Splitter(accesses, estimates, always=procedure.name in recursive)
        return replace(procedure, body=splitter.body(procedure.body, entry_facts(procedure)))

    return map_procedures(program, change)


@dataclass(frozen=True)
class _Splitter:
    accesses: AccessAnalysis
    estimates: CardEstimates
    always: bool

    def body(self, body: Body, facts: Facts, around: int = 1) -> Body:
        return tuple(new for each in with_facts(body, facts) for new in self._split(*each, around))

    def _split(self, statement: Statement, facts: Facts, around: int) -> Body:
        accesses, estimates = self.accesses, self.estimates
        if not isinstance(loop := statement, For) or free_order(loop, facts, accesses) != ():
            return (map_bodies_with_facts(statement, facts, partial(self.body, around=around)),)
        if (points := around * estimates.trips(loop)) >= Card.many_blocks and not self.always:
            return (loop,)
        body = self.body(loop.body, facts_inside(loop, facts)[0], points)
        least = Card.warp if self.always else Card.large_part
        if all(estimates.work(each) < least for each in body) or accesses.effects.of(loop).fails:
            return (replace(loop, body=body),)
        first, *others = _parts(body, accesses.effects)
        loops = [replace(loop, body=first)]
        for part in others:
            var = Var(loop.var.name, loop.var.dtype)
            origins = next((each.origins for each in reversed(part) if each.origins), loop.origins)
            renamed = Substitution({loop.var: var}).body(part)
            loops.append(replace(loop, var=var, body=renamed, origins=origins, comments=()))
        return tuple(loops)


def _parts(body: Body, effects: EffectAnalysis) -> list[Body]:
    """The body, cut beside its loops wherever no local name is used on both sides."""
    last_use: dict[Symbol, int] = {
        symbol: at for at, each in enumerate(body) for symbol in effects.of(each).uses
    }
    parts: list[Body] = []
    start = needed_until = 0
    has_loop = False
    for at, statement in enumerate(body):
        if at > needed_until and (has_loop or (isinstance(statement, For) and at > start)):
            parts.append(body[start:at])
            start, has_loop = at, False
        has_loop |= isinstance(statement, For)
        if (symbol := declared(statement)) is not None:
            needed_until = max(needed_until, last_use.get(symbol, at))
    return [*parts, body[start:]]
