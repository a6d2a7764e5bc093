"""Runs the sweeps of one time step together, each a few rows behind the one that it reads.

    for i in range(n): b[i] = f(a[i - 1], a[i + 1])        for i in range(n + 1):
    for i in range(n): a[i] = f(b[i - 1], b[i + 1])   ->       if i < n: b[i] = ...
                                                               if i >= 1: a[i - 1] = ...

A row is then still in cache for the next sweep. The lag is the least at which no row of a later
sweep conflicts with one of an earlier sweep that is still to come. The chain is serial, so with
threads it serves only when there is just one.
"""

from dataclasses import dataclass, replace

from ndport.translator.analyses.accesses import AccessAnalysis, Footprint, Span, flatten, gather
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.dependences import carries
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import is_short, perfect_nest
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, TRUE, Buffer, Expr, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import (
    Body,
    For,
    If,
    Let,
    Procedure,
    Program,
    Schedule,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.rewriting import Substitution, inherit, map_procedures, rebuild
from ndport.translator.passes.tuning import DEFAULT, Tuning


def chain_sweeps(program: Program, threads: bool = False, tuning: Tuning = DEFAULT) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def change(procedure: Procedure) -> Procedure:
        chainer = _Chainer(frozenset(procedure.buffers), accesses, threads, tuning)
        return replace(procedure, body=chainer.time_loops(procedure.body, entry_facts(procedure)))

    return map_procedures(program, change)


@dataclass(frozen=True)
class _Link:
    loop: For
    lag: int
    footprint: Footprint  # of the trip that runs when the chain is at its row


@dataclass(frozen=True)
class _Chainer:
    parameters: frozenset[Buffer]
    accesses: AccessAnalysis
    threads: bool
    tuning: Tuning

    def time_loops(self, body: Body, facts: Facts) -> Body:
        def visit(statement: Statement, known: Facts) -> Statement:
            if isinstance(statement, For) and statement.schedule.independent:
                return statement
            change = self._step if isinstance(statement, For | While) else self.time_loops
            return map_bodies_with_facts(statement, known, change)

        return tuple(visit(statement, known) for statement, known in with_facts(body, facts))

    def _step(self, body: Body, facts: Facts) -> Body:
        result: list[Statement] = []
        chain: list[_Link] = []
        row = Var("", INT)
        for statement, known in with_facts(body, facts):
            sweep = self._as_sweep(statement)
            link = self._link(sweep, chain, row, known) if sweep else None
            if link is None:
                result += self._written(chain, row)
                chain, row = [], Var("", INT)
                link = self._link(sweep, chain, row, known) if sweep else None
            if link is None:
                result.append(statement)
            else:
                chain.append(link)
        return (*result, *self._written(chain, row))

    def _as_sweep(self, statement: Statement) -> For | None:
        """A small nest that updates arguments, which are the arrays that fill the cache."""
        if not isinstance(statement, For) or not statement.schedule.independent:
            return None
        nest = perfect_nest(statement)
        body = nest[-1].body
        if len(nest) < 2 or any(is_short(loop, self.tuning.short_loop) for loop in nest):
            return None
        if (statement.start, statement.step) != (sizes.ZERO, sizes.ONE) or state(statement.stop):
            return None
        is_plain = all(
            isinstance(each, Store) or (isinstance(each, Let) and not each.var.mutable)
            for each in body
        )
        if not is_plain or len(body) > self.tuning.longest_sweep:
            return None
        return statement if self.accesses.effects.of(statement).writes <= self.parameters else None

    def _link(self, loop: For, chain: list[_Link], row: Var, facts: Facts) -> _Link | None:
        trip = self.accesses.of_body(loop.body)
        if chain:
            if len(chain) == self.tuning.longest_chain:
                return None
            if sizes.literal(sizes.sub(loop.stop, chain[0].loop.stop)) is None:
                return None
            if all(trip.keys().isdisjoint(link.footprint) for link in chain):
                return None
        for lag in range(self.tuning.longest_lag + 1):
            renaming = {loop.var: sizes.sub(row, lag)}
            footprint = gather((buffer, each.renamed(renaming)) for buffer, each in flatten(trip))
            link = _Link(loop, lag, footprint)
            span = Span(row, sizes.ZERO, _stop([*chain, link]))
            if not any(carries(footprint, earlier.footprint, span, facts) for earlier in chain):
                return link
        return None

    def _written(self, chain: list[_Link], row: Var) -> Body:
        separate = tuple(link.loop for link in chain)
        if len(chain) < 2:
            return separate
        stop = _stop(chain)
        body: list[Statement] = []
        for link in chain:
            end = sizes.add(link.loop.stop, link.lag)
            active = ops.all_of(
                compare("ge", row, link.lag) if link.lag else TRUE,
                compare("lt", row, end) if end != stop else TRUE,
            )
            first, *rest = trip = _copied(link.loop.body, {link.loop.var: sizes.sub(row, link.lag)})
            if active == TRUE:
                body += [inherit(first, link.loop), *rest]
            else:
                body.append(inherit(If(active, trip), link.loop))
        serial = Schedule(threaded=FALSE)
        chained = For(row, sizes.ZERO, stop, sizes.ONE, tuple(body), schedule=serial)
        chained = replace(chained, origins=sum((loop.origins for loop in separate), ()))
        if not self.threads:
            return (chained,)
        is_alone = ops.op("eq", ops.op("thread_count"), sizes.ONE)
        return (If(is_alone, (chained,), separate, origins=chained.origins),)


def _stop(chain: list[_Link]) -> Expr:
    return sizes.maximum(*(sizes.add(link.loop.stop, link.lag) for link in chain))


def _copied(body: Body, values: dict[Var, Expr]) -> Body:
    """A body of loops, stores and constants, with variables of its own."""
    declared = (each.var for each in traverse.walk(body) if isinstance(each, For | Let))
    fresh = {var: Var(var.name, var.dtype) for var in declared}

    def rename(statement: Statement) -> Body:
        if isinstance(statement, For | Let):
            return (replace(statement, var=fresh[statement.var]),)
        return (statement,)

    return rebuild(Substitution({**values, **fresh}).body(body), rename)
