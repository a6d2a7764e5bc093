"""Runs the sweeps of a time loop together, each a few rows behind the one that it reads.

Given `a[n, n], b[n, n], steps: int64`, `chain_sweeps` turns

    for step in range(steps):
      for i in range(n - 2):  # independent
        for j in range(n):
          b[i + 1, j] = a[i, j] + a[i + 2, j]
      for i in range(n - 2):  # independent
        for j in range(n):
          a[i + 1, j] = b[i, j] + b[i + 2, j]

into

    for step in range(steps):
      for t in range(n - 1):  # threaded if False
        if t + 2 < n:
          for j in range(n):
            b[t + 1, j] = a[t, j] + a[t + 2, j]
        if t >= 1:
          for j in range(n):
            a[t, j] = b[t - 1, j] + b[t + 1, j]

A row is then still in cache for the next sweep. The lag is the least at which no row of a later
sweep conflicts with one of an earlier sweep that is still to come. The chain is serial, so with
threads it serves only when there is just one, unless `skew_steps` can take the whole loop.
"""

from dataclasses import dataclass, replace

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.sweeps import Link, Sweep, as_sweep, least_lag
from ndport.translator.choices import Choices
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Buffer, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, If, Procedure, Program, Statement, While
from ndport.translator.passes.common.loop_tools import ONE_THREAD
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU, Machine
from ndport.translator.passes.schedule.skew_steps import chained, skew_steps


def chain_sweeps(
    program: Program, choices: Choices, threads: bool = False, machine: Machine = CPU
) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def change(procedure: Procedure) -> Procedure:
        chainer = _Chainer(frozenset(procedure.buffers), accesses, threads, choices, machine)
        return replace(procedure, body=chainer.time_loops(procedure.body, entry_facts(procedure)))

    return map_procedures(program, change)


@dataclass(frozen=True)
class _Chainer:
    parameters: frozenset[Buffer]
    accesses: AccessAnalysis
    threads: bool
    choices: Choices
    machine: Machine

    def time_loops(self, body: Body, facts: Facts) -> Body:
        return tuple(self._visit(statement, known) for statement, known in with_facts(body, facts))

    def _visit(self, statement: Statement, facts: Facts) -> Statement:
        if isinstance(statement, For) and statement.schedule.independent:
            return statement
        if isinstance(statement, For) and self.threads:
            skewed = skew_steps(statement, facts, self.accesses, self.choices, self.machine)
            if skewed:
                return skewed
        change = self._step if isinstance(statement, For | While) else self.time_loops
        return map_bodies_with_facts(statement, facts, change)

    def _step(self, body: Body, facts: Facts) -> Body:
        result: list[Statement] = []
        chain: list[Link] = []
        for statement, known in with_facts(body, facts):
            sweep = self._as_sweep(statement)
            if sweep and (link := self._link(sweep, chain, known)):
                chain.append(link)
                continue
            result += self._written(chain)
            chain = [Link(sweep, 0)] if sweep else []
            if not sweep:
                result.append(statement)
        return (*result, *self._written(chain))

    def _as_sweep(self, statement: Statement) -> Sweep | None:
        """A small nest that updates arguments, which are the arrays that fill the cache."""
        if not isinstance(statement, For) or not statement.schedule.independent:
            return None
        if not self.accesses.effects.of(statement).writes <= self.parameters:
            return None
        machine = self.machine
        sweep = as_sweep(statement, self.accesses, machine.longest_sweep, machine.short_loop)
        return sweep if sweep and sweep.grid and sweep.start == sizes.ZERO else None

    def _link(self, sweep: Sweep, chain: list[Link], facts: Facts) -> Link | None:
        if not 0 < len(chain) < self.machine.longest_chain:
            return None
        if sizes.literal(sizes.sub(sweep.stop, chain[0].sweep.stop)) is None:
            return None
        if all(sweep.footprint.keys().isdisjoint(link.sweep.footprint) for link in chain):
            return None
        row = Var("", INT)
        lag = least_lag(sweep.behind(row, 0), row, chain, self.machine.longest_lag, facts)
        return None if lag is None else Link(sweep, lag)

    def _written(self, chain: list[Link]) -> Body:
        separate = tuple(link.sweep.statement for link in chain)
        if len(chain) < 2:
            return separate
        loop = chained(chain)
        if not self.choices.of_nest(loop.origins)("chained", True, (False, True)):
            return separate
        if not self.threads:
            return (loop,)
        return (If(ONE_THREAD, (loop,), separate, origins=loop.origins),)
