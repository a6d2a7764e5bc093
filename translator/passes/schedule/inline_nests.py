"""Computes a temporary's elements where they are read, as scalars that keep its name.

Given `u[n], out[n]`, `inline_nests` turns

    alloc flux: float64[n - 1]
    for i in range(n - 1):
      flux[i] = u[i + 1] - u[i]
    for i in range(n - 2):
      out[i] = flux[i + 1] - flux[i]

into

    for i in range(n - 2):
      let flux: float64 = u[i + 2] - u[i + 1]
      let flux'1: float64 = u[i + 1] - u[i]
      out[i] = flux - flux'1

Legal when one nest writes the whole temporary, one later nest reads it, and nothing up to the end
of that nest changes what the first one reads. It pays when each element is read once, or a few
times and is cheap.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ndport.translator.analyses import costs, thresholds
from ndport.translator.analyses.dependences import has_division
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import (
    Timeline,
    as_axes,
    covers,
    own_indices,
    perfect_nest,
    point_of,
)
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Select, Var
from ndport.translator.ir.statements import (
    Assign,
    Axis,
    Body,
    Call,
    For,
    If,
    Let,
    LibraryCall,
    Program,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.common.loop_tools import comments_inward
from ndport.translator.passes.common.rewriting import inherit, map_inner, map_procedure_bodies
from ndport.translator.passes.machine import CPU, Machine


def inline_nests(program: Program, machine: Machine = CPU) -> Program:
    effects = EffectAnalysis(program)
    return map_procedure_bodies(program, lambda body: inlined(body, effects, machine))


def inlined(body: Body, effects: EffectAnalysis, machine: Machine) -> Body:
    body = tuple(map_inner(s, lambda inner: inlined(inner, effects, machine)) for s in body)
    if sum(isinstance(statement, For) for statement in body) < 2:
        return body
    return _inline_in(body, effects, machine)


@dataclass(frozen=True)
class Producer:
    axes: tuple[Axis, ...]
    lets: tuple[Let, ...]
    store: Store

    @property
    def buffer(self) -> Buffer:
        return self.store.target.buffer

    @property
    def cost(self) -> int:
        values = [let.value for let in self.lets if let.value is not None] + [self.store.value]
        return sum(costs.cost(value) + len(set(traverse.loads(value))) // 2 for value in values)

    def at(self, element: Load) -> list[Let]:
        """Statements whose last one declares the element's value."""
        values = point_of(self.store.target, self.axes, element.indices)
        result = Let(Var(self.buffer.name, element.dtype), self.store.value)
        lets = []
        for let in (*self.lets, result):
            assert let.value is not None
            var = Var(let.var.name, let.var.dtype)
            lets.append(Let(var, traverse.substitute(let.value, values)))
            values[let.var] = var
        return lets


def as_producer(statement: Statement) -> Producer | None:
    if not isinstance(statement, For):
        return None
    nest = perfect_nest(statement)
    axes, body = as_axes(nest), nest[-1].body
    if axes is None or not body or not isinstance(store := body[-1], Store):
        return None
    lets = tuple(let for let in body[:-1] if isinstance(let, Let) and not let.var.mutable)
    if len(lets) < len(body) - 1 or not covers(store.target, axes):
        return None
    return Producer(axes, lets, store)


def _inline_in(body: Body, effects: EffectAnalysis, machine: Machine) -> Body:
    timeline = Timeline(body, effects)
    statements = list(body)
    moved: dict[int, int] = {}  # from an inlined producer to the nest that now does its reads
    dropped: set[int] = set()
    recomputed: dict[int, int] = {}
    # Backwards, so that a value with several readers is reached once they have become one nest.
    for position in reversed(range(len(body))):
        producer = as_producer(statements[position])
        if producer is None or (buffer := producer.buffer) not in timeline.declared:
            continue
        first, *later = timeline.uses[buffer]
        readers = {moved.get(at, at) for at in later}
        if first != position or timeline.writes[buffer] != [position] or len(readers) != 1:
            continue
        (reader,) = readers
        consumer, inputs = statements[reader], effects.of(statements[position]).reads
        if not isinstance(consumer, For) or buffer in inputs:
            continue
        if timeline.written_between(inputs, position, reader + 1):
            continue
        if traverse.count([consumer]) > machine.largest_nest:
            continue
        copies = count_copies(consumer, producer)
        if copies is None:
            continue
        extra = recomputed.get(reader, 0) + (copies - 1) * producer.cost
        if extra > machine.recompute_cost:
            continue
        recomputed[reader] = extra
        declaration = timeline.declared[buffer]
        sources = (statements[declaration], *traverse.walk([statements[position]]))
        statements[reader] = insert_producer(consumer, producer, sources)
        moved[position] = reader
        dropped |= {declaration, position}
    return tuple(each for position, each in enumerate(statements) if position not in dropped)


def _reads(statement: Statement, buffer: Buffer) -> list[Load]:
    values = (value for value in traverse.read_expressions(statement) if buffer in state(value))
    found = (load for value in values for load in traverse.loads(value) if load.buffer is buffer)
    return list(dict.fromkeys(found))


def _is_guarded(statement: Statement, buffer: Buffer) -> bool:
    return any(
        isinstance(part, Select)
        and part.guarded
        and buffer in state(part.then) | state(part.otherwise)
        for value in traverse.read_expressions(statement)
        for part in traverse.subexpressions(value)
    )


def count_copies(consumer: For, producer: Producer) -> int | None:
    """How often each element would be computed, if that is a known small number."""
    buffer = producer.buffer
    is_costly = producer.cost >= thresholds.LIBRARY_FUNCTION_COST

    def counts(body: Body, loops: tuple[For, ...], seen: set[Load]) -> Iterator[int | None]:
        for statement in body:
            if reads := _reads(statement, buffer):
                hoistable = isinstance(statement, Let | Assign | Store | If)
                # A serial loop would lose the vector form of a library function.
                serial = is_costly and not (loops and loops[-1].schedule.independent)
                if not hoistable or serial or _is_guarded(statement, buffer):
                    yield None
                yield from (_repeats(read, loops) for read in reads if read not in seen)
                seen.update(reads)
            elif isinstance(statement, While) and any(
                _reads(inner, buffer) for inner in traverse.walk(statement.body)
            ):
                yield None
            inside = (*loops, statement) if isinstance(statement, For) else loops
            for inner in traverse.bodies(statement):
                yield from counts(inner, inside, set(seen))

    if any(isinstance(each, Call | LibraryCall) for each in traverse.walk([consumer])):
        return None
    total = 0
    for count in counts((consumer,), (), set()):
        if count is None:
            return None
        total += count
    return total


def _repeats(read: Load, loops: tuple[For, ...]) -> int | None:
    if any(map(state, read.indices)) or has_division(read.indices, (loop.var for loop in loops)):
        return None
    repeats = 1
    for loop in _unseen_loops(read, loops):
        if (trips := costs.literal_trips(loop)) is None:
            return None
        repeats *= max(trips, 1)
    return repeats


def _unseen_loops(read: Load, loops: tuple[For, ...]) -> list[For]:
    """The loops that may come back to an element: those with no index of their own."""
    told = own_indices(read, [loop.var for loop in loops])
    for pair in combinations(loops, 2):
        if any(_is_in_strips(index, *pair, loops) for index in read.indices):
            told.update(loop.var for loop in pair)
    return [loop for loop in loops if loop.var not in told]


def _is_in_strips(index: Expr, outer: For, inner: For, loops: tuple[For, ...]) -> bool:
    """Whether it is `length * outer + inner`, where the inner loop stops at the length."""
    length, rest = sizes.split(sizes.sub(index, inner.var), outer.var)
    is_fixed = traverse.variables(rest).isdisjoint(loop.var for loop in loops)
    return is_fixed and length in sizes.candidates("min", inner.stop)


def insert_producer(consumer: For, producer: Producer, sources: tuple[Statement, ...]) -> Statement:
    pending = list(sources)

    def visit(body: Body, known: dict[Expr, Expr]) -> Body:
        def redirect(value: Expr) -> Expr:
            if producer.buffer not in state(value):
                return value
            return known.get(value) or traverse.map_operands(value, redirect)

        result: list[Statement] = []
        for statement in body:
            reads = _reads(statement, producer.buffer)
            for read in reads:
                if read not in known:
                    head, *rest = lets = producer.at(read)
                    known[read] = lets[-1].var
                    result += [inherit(head, *pending), *rest]
                    pending.clear()
            if reads:
                statement = traverse.map_expressions(statement, redirect)
            result.append(map_inner(statement, lambda inner: visit(inner, dict(known))))
        return tuple(result)

    # Comments move inside, to stay in the order of the statements that they describe.
    (nest,) = visit((comments_inward(consumer),), {})
    origins = (place for source in (*sources, nest) for place in source.origins)
    return replace(nest, origins=tuple(dict.fromkeys(origins)))
