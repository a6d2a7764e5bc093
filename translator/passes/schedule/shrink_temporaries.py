"""Moves a temporary into the one loop that uses it, and keeps only what one trip needs.

Given `a[n, m]`, `shrink_temporaries` turns

    alloc old: float64[n, m]
    for i in range(n):
      for j in range(m):
        old[i, j] = a[i, j]
      for j in range(1, m):
        a[i, j] = old[i, j - 1]

into

    for i in range(n):
      alloc old: float64[m]
      for j in range(m):
        old[j] = a[i, j]
      for j in range(1, m):
        a[i, j] = old[j - 1]

Legal when every access has the same index on an axis and that index differs from trip to trip:
no trip can then see what another stored. A temporary also moves in whole if each trip overwrites
it before reading, which makes a user's scratch array private. One element becomes a variable.
"""

from dataclasses import replace
from functools import partial

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import entry_facts, map_bodies_with_facts, with_facts
from ndport.translator.analyses.dependences import has_division, private_axis
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import Timeline, as_axes, covers
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    For,
    Let,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    inherit,
    map_inner,
    map_procedures,
)


def shrink_temporaries(program: Program) -> Program:
    shrinker = Shrinker(AccessAnalysis(EffectAnalysis(program)))
    return map_procedures(program, lambda p: replace(p, body=shrinker.body(p.body, entry_facts(p))))


class Shrinker:
    """Shrinks the temporaries of a body. `split_batches` uses it too."""

    def __init__(self, accesses: AccessAnalysis) -> None:
        self.accesses = accesses
        self.effects = accesses.effects

    def body(self, body: Body, facts: Facts) -> Body:
        if any(isinstance(statement, Alloc) for statement in body):
            body = self._to_variables(self.sink(body, facts))
        return tuple(
            map_bodies_with_facts(statement, known, self.body)
            for statement, known in with_facts(body, facts)
        )

    def sink(self, body: Body, facts: Facts) -> Body:
        timeline = Timeline(body, self.effects)
        known = [before for _, before in with_facts(body, facts)]
        sinking: dict[int, list[tuple[Alloc, int | None]]] = {}
        dropped: set[int] = set()
        for position, alloc in enumerate(body):
            if not isinstance(alloc, Alloc) or alloc.buffer.growable:
                continue
            buffer = alloc.buffer
            *before, last = timeline.uses.get(buffer) or [position]
            user = body[last]
            if isinstance(user, Block) and not before:
                axis = None
            elif not isinstance(user, For) or _reads_in_header(user, buffer):
                continue
            elif before:
                if not all(self._only_fills(body[at], buffer) for at in before):
                    continue
                if not self._overwrites(user.body, buffer):
                    continue
                axis = None
            else:
                axis = self._private_axis(user, buffer, known[last])
                if axis is None and not self._overwrites(user.body, buffer):
                    continue
            sinking.setdefault(last, []).append((alloc, axis))
            dropped.update((position, *before))
        builder = BodyBuilder()
        for position, statement in enumerate(body):
            if position in dropped:
                builder.drop(statement)
            elif position in sinking:
                builder.add(_with_allocations(statement, sinking[position]))
            else:
                builder.add(statement)
        return builder.finish()

    def _private_axis(self, loop: For, buffer: Buffer, facts: Facts) -> int | None:
        found = self.accesses.of_body(loop.body)[buffer]
        # The indices of a reshaped view are cheap only in the shape that they were made for.
        if any(has_division(access.indices or (), access.varying) for access in found):
            return None
        return private_axis(found, loop.var, facts)

    def _only_fills(self, statement: Statement, buffer: Buffer) -> bool:
        effects = self.effects.of(statement)
        is_plain = isinstance(statement, For | Store) and effects.falls_through
        return is_plain and effects.writes == {buffer}

    def _overwrites(self, body: Body, buffer: Buffer) -> bool:
        """Whether a body stores every element of a buffer before it reads any."""
        nest: list[For] = []
        while True:
            first = next(each for each in body if buffer in self.effects.of(each).uses)
            if not isinstance(first, For):
                break
            if self.effects.of(first).exits or _reads_in_header(first, buffer):
                return False
            nest.append(first)
            body = first.body
        if not isinstance(first, Store) or buffer in self.effects.of(first).reads:
            return False
        axes = as_axes(nest)
        if axes is None or not covers(first.target, axes):
            return False
        # Beside the store, the nest may use only the element that it has just stored.
        inside = self.accesses.of(nest[0])[buffer] if nest else ()
        return all(access.indices == first.target.indices for access in inside)

    def _to_variables(self, body: Body) -> Body:
        single = [
            statement.buffer
            for statement in body
            if isinstance(statement, Alloc)
            and all(extent == sizes.ONE for extent in statement.buffer.shape)
        ]
        if not single:
            return body
        timeline = Timeline(body, self.effects)
        variables: dict[Buffer, Var] = {}
        defined_at: dict[Buffer, int] = {}
        for buffer in single:
            uses = timeline.uses.get(buffer, [])
            found = [access for at in uses for access in self.accesses.of(body[at])[buffer]]
            if not found or any(access.indices is None for access in found):
                continue
            first = body[uses[0]]
            if isinstance(first, Store) and buffer not in self.effects.of(first).reads:
                defined_at[buffer] = uses[0]
            is_fixed = buffer in defined_at and timeline.writes[buffer] == uses[:1]
            variables[buffer] = Var(buffer.name, buffer.dtype, mutable=not is_fixed)
        builder = BodyBuilder()
        for position, statement in enumerate(body):
            match statement:
                case Alloc(buffer) if buffer in defined_at:
                    builder.drop(statement)
                case Alloc(buffer) if buffer in variables:
                    builder.add(inherit(Let(variables[buffer], None), statement))
                case Store(Load(buffer), value) if defined_at.get(buffer) == position:
                    let = Let(variables[buffer], _read(value, variables))
                    builder.add(inherit(let, statement))
                case _:
                    builder.add(self._use_variables(statement, variables))
        return builder.finish()

    def _use_variables(self, statement: Statement, variables: dict[Buffer, Var]) -> Statement:
        if variables.keys().isdisjoint(self.effects.of(statement).uses):
            return statement
        statement = traverse.map_expressions(statement, partial(_read, variables=variables))
        if isinstance(statement, Store) and statement.target.buffer in variables:
            var, value = variables[statement.target.buffer], statement.value
            return Assign(var, value, origins=statement.origins, comments=statement.comments)
        return map_inner(
            statement, lambda body: tuple(self._use_variables(each, variables) for each in body)
        )


def _read(value: Expr, variables: dict[Buffer, Var]) -> Expr:
    if variables.keys().isdisjoint(state(value)):
        return value
    if isinstance(value, Load) and value.buffer in variables:
        return variables[value.buffer]
    return traverse.map_operands(value, partial(_read, variables=variables))


def _reads_in_header(loop: For, buffer: Buffer) -> bool:
    return any(buffer in state(value) for value in traverse.read_expressions(loop))


def _with_allocations(statement: Statement, sinking: list[tuple[Alloc, int | None]]) -> Statement:
    assert isinstance(statement, For | Block)
    allocations = []
    substitution = Substitution()
    for alloc, axis in sinking:
        buffer = alloc.buffer
        if axis is not None:
            buffer = Buffer(buffer.name, buffer.dtype, _without(buffer.shape, axis))
            substitution.accesses[alloc.buffer] = partial(_element, buffer, axis)
        allocations.append(Alloc(buffer, origins=alloc.origins))
    body = substitution.body(statement.body) if substitution.accesses else statement.body
    return replace(statement, body=(*allocations, *body))


def _element(buffer: Buffer, axis: int, indices: tuple[Expr, ...]) -> Load:
    return Load(buffer, _without(indices, axis))


def _without(items: tuple[Expr, ...], position: int) -> tuple[Expr, ...]:
    return items[:position] + items[position + 1 :]
