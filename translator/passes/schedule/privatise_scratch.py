"""Gives each trip of a loop its own scratch vector, if sharing one is all that ties the trips.

Given `a[n, m]`, `privatise_scratch` turns

    alloc sums: float64[m + 1]
    for i in range(n):
      sums[0] = 0.0
      for j in range(m):
        sums[j + 1] = sums[j] + a[i, j]
      for j in range(m):
        a[i, j] = sums[m - j]

into

    alloc sums: float64[m + 1]
    for i in range(n):
      alloc sums'1: float64[m + 1]
      sums'1[0] = 0.0
      for j in range(m):
        sums'1[j + 1] = sums'1[j] + a[i, j]
      for j in range(m):
        a[i, j] = sums'1[m - j]

Legal when no trip reads an element that it has not stored itself, and nothing outside such loops
reads the vector.
"""

from collections.abc import Iterator
from dataclasses import replace

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import entry_facts, facts_inside, with_facts
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import height
from ndport.translator.analyses.reductions import accumulators
from ndport.translator.analyses.scratch import is_scratch
from ndport.translator.analyses.updates import collisions
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer, Var, next_serial
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Body, For, Procedure, Program, Statement
from ndport.translator.passes.common.rewriting import Substitution, map_procedures, rebuild
from ndport.translator.passes.machine import CPU


def privatise_scratch(program: Program) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))
    return map_procedures(program, lambda each: _privatised(each, accesses))


def _privatised(procedure: Procedure, accesses: AccessAnalysis) -> Procedure:
    effects = accesses.effects
    buffers = (each.buffer for each in traverse.walk(procedure.body) if isinstance(each, Alloc))
    vectors = [each for each in buffers if len(each.shape) == 1 and not each.growable]
    scratch = dict(_tied_loops(procedure.body, entry_facts(procedure), vectors, accesses))
    while scratch:
        read = set(_read_outside(procedure.body, scratch, effects))
        if not (lost := [var for var, own in scratch.items() if not read.isdisjoint(own)]):
            break
        scratch = {var: own for var, own in scratch.items() if var not in lost}

    def change(loop: Statement) -> Body:
        if not isinstance(loop, For) or loop.var not in scratch:
            return (loop,)
        copies = {each: replace(each, serial=next_serial()) for each in scratch[loop.var]}
        allocs = (Alloc(each, origins=loop.origins) for each in copies.values())
        return (replace(loop, body=(*allocs, *Substitution(buffers=copies).body(loop.body))),)

    return replace(procedure, body=rebuild(procedure.body, change)) if scratch else procedure


def _tied_loops(
    body: Body, facts: Facts, vectors: list[Buffer], accesses: AccessAnalysis
) -> Iterator[tuple[Var, list[Buffer]]]:
    """The counters of the outermost loops that only scratch vectors tie, with those vectors."""
    for statement, known in with_facts(body, facts) if vectors else ():
        inside = facts_inside(statement, known)
        if isinstance(statement, For) and (own := _ties(statement, known, vectors, accesses)):
            yield statement.var, own
            continue
        for inner, at in zip(traverse.bodies(statement), inside, strict=True):
            yield from _tied_loops(inner, at, vectors, accesses)


def _ties(loop: For, facts: Facts, vectors: list[Buffer], accesses: AccessAnalysis) -> list[Buffer]:
    effects, (inside,) = accesses.effects.of(loop), facts_inside(loop, facts)
    if loop.schedule.independent or effects.exits or height(loop, CPU.short_loop) < 2:
        return []
    header = frozenset().union(*map(state, traverse.read_expressions(loop)))
    reused = [x for x in vectors if x in effects.reads and x in effects.writes and x not in header]
    if not reused or accumulators(loop, accesses.effects) is None:
        return []
    own = []
    for buffer in collisions(loop, facts, accesses):
        if buffer not in reused:
            return []
        own.append(buffer)
    return own if all(is_scratch(x, loop.body, inside, accesses.effects) for x in own) else []


def _read_outside(
    body: Body, scratch: dict[Var, list[Buffer]], effects: EffectAnalysis
) -> Iterator[Var | Buffer]:
    for statement in body:
        if isinstance(statement, For) and statement.var in scratch:
            yield from effects.of(statement).reads.difference(scratch[statement.var])
        elif inner := traverse.bodies(statement):
            yield from (x for value in traverse.read_expressions(statement) for x in state(value))
            yield from (x for each in inner for x in _read_outside(each, scratch, effects))
        else:
            yield from effects.of(statement).reads
