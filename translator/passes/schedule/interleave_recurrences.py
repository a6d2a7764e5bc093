"""Runs a few independent recurrences side by side.

Given `c[n, m]`, `interleave_recurrences` turns

    for j in range(n):
      for k in range(1, m):
        c[j, k] = 1.0 / (c[j, k] - c[j, k - 1])

into

    for first in range(0, n, 4):  # independent
      for k in range(1, m):
        for j in range(first, min(first + 4, n)):  # threaded if False
          c[j, k] = 1.0 / (c[j, k] - c[j, k - 1])

A step that divides by the result of the step before leaves the processor idle most of the time;
the other trips of the outer loop fill it. Legal when those are independent and run the inner loops
equally often. What a trip declares outside its inner loops becomes an array with one entry a lane.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import facts_inside, rebuild_with_facts
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, state, symbols
from ndport.translator.analyses.nests import is_innermost, only_names
from ndport.translator.analyses.reductions import free_order
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Buffer, Expr, Load, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    For,
    If,
    Let,
    Program,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import Substitution, inherit, map_procedures, rebuild
from ndport.translator.passes.machine import CPU, Candidates, Machine

_TOO_FEW = Schedule(threaded=FALSE)


def interleave_recurrences(program: Program, choices: Choices, machine: Machine = CPU) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def change(loop: Statement, facts: Facts) -> Body:
        if not isinstance(loop, For) or not _has_shape(loop, machine):
            return (loop,)
        (inside,) = facts_inside(loop, facts)
        inner = (each for each in loop.body if isinstance(each, For))
        if not any(_waits(each, inside, accesses) for each in inner):
            return (loop,)
        if free_order(loop, facts, accesses) != ():
            return (loop,)
        lanes = choices.of_nest(loop.origins)(
            "interleaved", machine.recurrences, Candidates.interleaved
        )
        return (loop if lanes == 1 else _Interleaver(loop, lanes, accesses.effects).result(),)

    return map_procedures(program, lambda procedure: rebuild_with_facts(procedure, change))


def _has_shape(loop: For, machine: Machine) -> bool:
    """Plain statements and innermost loops, whose bounds and shapes are the same in every trip."""
    inner = [each for each in loop.body if isinstance(each, For)]
    if not inner or not all(map(is_innermost, inner)) or loop.step != sizes.ONE:
        return False
    trips = costs.literal_trips(loop)
    if (trips is not None and trips < machine.recurrences) or state(loop.start) | state(loop.stop):
        return False
    varying = {loop.var, *map(declared, loop.body)}
    for statement in loop.body:
        if isinstance(statement, For | Alloc):
            values = traverse.read_expressions(statement)
            if any(state(value) or not varying.isdisjoint(symbols(value)) for value in values):
                return False
        if isinstance(statement, Alloc) and statement.buffer.growable:
            return False
        inside = traverse.walk(statement.body if isinstance(statement, For) else [statement])
        plain = Alloc if isinstance(statement, Alloc) else Let | Assign | Store | If
        if not all(isinstance(each, plain) for each in inside):
            return False
    return True


def _waits(loop: For, facts: Facts, accesses: AccessAnalysis) -> bool:
    """Whether a slow operation lies on the way from one trip's result to the next one's."""
    if any(isinstance(each, If) for each in loop.body):  # a branch is predicted, not waited for
        return False
    tainted: set[Symbol] = set(accesses.effects.of(loop).writes)
    is_slow = False
    for statement in loop.body:
        for value in traverse.read_expressions(statement):
            is_slow |= any(
                isinstance(part, Op)
                and part.name in ("div", "sqrt")
                and not tainted.isdisjoint(symbols(part))
                for part in traverse.subexpressions(value)
            )
            if isinstance(statement, Let) and not tainted.isdisjoint(symbols(value)):
                tainted.add(statement.var)
    return is_slow and free_order(loop, facts, accesses) is None


@dataclass
class _Interleaver:
    loop: For
    lanes: int
    effects: EffectAnalysis

    def result(self) -> For:
        loop, first = self.loop, Var("first", INT)
        allocations = [each for each in loop.body if isinstance(each, Alloc)]
        others = (each for each in loop.body if not isinstance(each, Alloc))
        parts: list[Body] = []
        for is_loop, group in groupby(others, lambda each: isinstance(each, For)):
            run = tuple(group)
            parts += [(each,) for each in run] if is_loop else [run]
        homes: dict[Symbol, Buffer] = {}
        for alloc in allocations:
            buffer = alloc.buffer
            homes[buffer] = Buffer(buffer.name, buffer.dtype, (*buffer.shape, self._width))
        for position, part in enumerate(parts):
            later = self.effects.of_body(sum(parts[position + 1 :], ())).uses
            for let in part:
                if isinstance(let, Let) and let.var in later:
                    homes[let.var] = Buffer(let.var.name, let.var.dtype, (self._width,))
        comments = tuple(line for alloc in allocations for line in alloc.comments)
        body: list[Statement] = [Alloc(home, origins=loop.origins) for home in homes.values()]
        for part in parts:
            match part:
                case (For() as inner,):
                    lanes = self._over_lanes(inner.body, first, homes)
                    body.append(replace(inner, body=(lanes,), schedule=Schedule()))
                case _ if not all(only_names(s) and declared(s) not in homes for s in part):
                    body.append(self._over_lanes(part, first, homes))
        blocks = replace(loop, var=first, step=self._width, body=tuple(body))
        schedule = Schedule(independent=True)
        return replace(blocks, schedule=schedule, comments=loop.comments + comments)

    @property
    def _width(self) -> Expr:
        return sizes.size(self.lanes)

    def _over_lanes(self, body: Body, first: Var, homes: dict[Symbol, Buffer]) -> For:
        var = Var(self.loop.var.name, INT)
        lane = sizes.sub(var, first)
        moved = Substitution({self.loop.var: var})
        for symbol, home in homes.items():
            if isinstance(symbol, Var):
                moved.values[symbol] = Load(home, (lane,))
            else:
                moved.accesses[symbol] = partial(_element, home, lane)

        def store(statement: Statement) -> Body:
            match statement:
                case Let(name, value) | Assign(name, value) if name in homes:
                    value = ops.const(0, name.dtype) if value is None else value
                    return (inherit(Store(Load(homes[name], (lane,)), value), statement),)
            return (statement,)

        stop = sizes.minimum(sizes.add(first, self.lanes), self.loop.stop)
        body = rebuild(moved.body(body), store)
        return For(var, first, stop, sizes.ONE, body, schedule=_TOO_FEW, origins=self.loop.origins)


def _element(home: Buffer, lane: Expr, indices: tuple[Expr, ...]) -> Load:
    return Load(home, (*indices, lane))
