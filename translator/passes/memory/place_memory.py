"""Decides where each temporary lives.

Given `u[n]`, `place_memory` turns

    alloc a: float64[n]
    a[0] = u[0]
    u[1] = a[0]
    alloc b: float64[n]
    b[0] = u[1]
    u[2] = b[0]
    alloc small: float64[3]

into

    alloc a: float64[n] at a_or_b[0]
    a[0] = u[0]
    u[1] = a[0]
    alloc b: float64[n] at a_or_b[0]
    b[0] = u[1]
    u[2] = b[0]
    alloc small: float64[3] on stack

Small buffers go on the stack. Those whose size the arguments bound share slots, which become new
parameters, named after them if they are few. A caller allocates its callee's slots like any other
temporary, and what reaches the entry is the workspace. The rest use the heap. Buffers in one slot
are never alive together, but they do alias, so no later pass may move an access. Nor may one take
the extents of the new parameters as facts: they are only known not to be negative where the buffer
was allocated.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ndport.translator.analyses import context
from ndport.translator.analyses.effects import CallGraph, EffectAnalysis, Symbol, state
from ndport.translator.analyses.memory import Capacities, clamped, element_count, fits_stack
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, DType, Expr, Op, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Call,
    For,
    If,
    Let,
    Procedure,
    Program,
    Slot,
    Statement,
)
from ndport.translator.passes.common.rewriting import BodyBuilder, inherit, map_inner, rebuild
from ndport.translator.passes.machine import CPU, Effort, Readability

# For each procedure: its scalars, and the parameters that it gained.
Scratch: TypeAlias = Mapping[str, tuple[tuple[Var, ...], tuple[Buffer, ...]]]


def place_memory(program: Program) -> Program:
    graph = CallGraph(program.procedures)
    effects = EffectAnalysis(program)
    scratch: dict[str, tuple[tuple[Var, ...], tuple[Buffer, ...]]] = {}
    placed = {}
    for procedure in graph.callees_first:
        body = rebuild(procedure.body, lambda statement: _provide_scratch(statement, scratch))
        planner = _Planner(replace(procedure, body=body), effects)
        new = planner.place(use_slots=procedure.name not in graph.recursive)
        gained = new.buffers[len(procedure.buffers) :]
        requests = (replace(buffer, shape=planner.safe_shape(buffer)) for buffer in gained)
        scratch[new.name] = (new.scalars, tuple(requests))
        placed[new.name] = new
    body, workspace = _carve_workspace(program.entry.body, scratch, Facts())
    return replace(
        program,
        entry=replace(program.entry, body=body),
        procedures=tuple(placed[procedure.name] for procedure in program.procedures),
        workspace=tuple(workspace),
    )


def _scratch_for(call: Call, scratch: Scratch) -> list[Buffer]:
    scalars, parameters = scratch.get(call.procedure, ((), ()))
    values = dict(zip(scalars, call.scalars, strict=False))
    return [
        Buffer(each.name, each.dtype, tuple(traverse.substitute(x, values) for x in each.shape))
        for each in parameters
    ]


def _provide_scratch(statement: Statement, scratch: Scratch) -> Body:
    if not isinstance(statement, Call) or not _scratch_for(statement, scratch):
        return (statement,)
    # A shape may only use immutable variables.
    scalars, parameters = scratch[statement.procedure]
    needed = {var for each in parameters for x in each.shape for var in traverse.variables(x)}
    snapshots = []
    arguments = list(statement.scalars)
    for at, (var, value) in enumerate(zip(scalars, statement.scalars, strict=True)):
        if var in needed and (state(value) or any(traverse.loads(value))):
            arguments[at] = copy = Var(var.name, var.dtype)
            snapshots.append(Let(copy, value))
    call = replace(statement, scalars=tuple(arguments))
    buffers = _scratch_for(call, scratch)
    return (*snapshots, *map(Alloc, buffers), replace(call, buffers=(*call.buffers, *buffers)))


def _carve_workspace(body: Body, scratch: Scratch, facts: Facts) -> tuple[Body, list[Buffer]]:
    """Give the entry's calls their scratch. Only the branch that runs is paid for."""
    result: list[Statement] = []
    workspace: list[Buffer] = []
    for statement in body:
        if isinstance(statement, Call):
            buffers = [
                replace(buffer, shape=clamped(buffer.shape, facts))
                for buffer in _scratch_for(statement, scratch)
            ]
            workspace += buffers
            statement = replace(statement, buffers=(*statement.buffers, *buffers))
        elif isinstance(statement, If):
            condition = statement.condition
            then, first = _carve_workspace(statement.then, scratch, facts.assume(condition))
            otherwise, second = _carve_workspace(statement.otherwise, scratch, facts)
            shared = _share(condition, first, second)
            workspace += dict.fromkeys(shared.values())
            statement = _with_arguments(replace(statement, then=then, otherwise=otherwise), shared)
        result.append(statement)
    return tuple(result), workspace


def _share(
    condition: Expr, first: Sequence[Buffer], second: Sequence[Buffer]
) -> dict[Buffer, Buffer]:
    """For the buffers of two exclusive branches, ones that have the right size in either."""
    unpaired = list(second)
    pairs: list[tuple[Buffer | None, Buffer | None]] = []
    for buffer in first:
        alike = [other for other in unpaired if other.dtype == buffer.dtype]
        partner = min(alike, key=lambda other: other.name != buffer.name, default=None)
        if partner:
            unpaired.remove(partner)
        pairs.append((buffer, partner))
    shared = {}
    for pair in (*pairs, *((None, buffer) for buffer in unpaired)):
        then, otherwise = (element_count(each) if each else sizes.ZERO for each in pair)
        members = [each for each in pair if each]
        both = Buffer(members[0].name, members[0].dtype, (ops.select(condition, then, otherwise),))
        shared.update(dict.fromkeys(members, both))
    return shared


def _with_arguments(statement: Statement, new: Mapping[Buffer, Buffer]) -> Statement:
    if isinstance(statement, Call):
        return replace(statement, buffers=tuple(new.get(b, b) for b in statement.buffers))
    return map_inner(statement, lambda body: tuple(_with_arguments(each, new) for each in body))


@dataclass
class _Temporary:
    buffer: Buffer
    capacity: Expr
    threads: Expr | None  # how many have a copy each, inside a threaded loop
    first: int | None = None  # positions in program order
    last: int = 0


@dataclass
class _Pool:
    """One slot, and the buffers that take turns in it."""

    temporaries: list[_Temporary] = field(default_factory=list)
    capacities: list[Expr] = field(default_factory=list)


class _Planner:
    def __init__(self, procedure: Procedure, effects: EffectAnalysis) -> None:
        self._procedure = procedure
        self._effects = effects
        self._capacities = Capacities(procedure)
        self._temporaries: list[_Temporary] = []
        self._position = 0
        self._slots: dict[Buffer, Slot] = {}
        self._promoted: set[Buffer] = set()

    def place(self, use_slots: bool) -> Procedure:
        body = self._procedure.body
        if use_slots and any(isinstance(each, Alloc) for each in traverse.walk(body)):
            self._collect(body, self._capacities.facts, (), threads=None)
        parameters = [self._parameter(pool) for pool in self._colour()]
        buffers = (*self._procedure.buffers, *parameters)
        return replace(self._procedure, buffers=buffers, body=self._apply(body))

    def safe_shape(self, buffer: Buffer) -> tuple[Expr, ...]:
        """A shape that callers may evaluate even if the buffer's `Alloc` is never reached."""
        return clamped(map(self._capacities.expand, buffer.shape), self._capacities.facts)

    def _collect(
        self, body: Body, facts: Facts, path: tuple[Expr, ...], threads: Expr | None
    ) -> None:
        """Find temporaries. Each lives through whole statements of the body that declares it."""
        local: dict[Symbol, _Temporary] = {}
        for statement, known in context.with_facts(body, facts):
            self._position += 1
            start = self._position
            if isinstance(statement, Alloc):
                if (capacity := self._capacity(statement.buffer, known, path)) is not None:
                    local[statement.buffer] = _Temporary(statement.buffer, capacity, threads)
                    self._temporaries.append(local[statement.buffer])
                continue
            for inner, inside, conditions in _branches(statement, known):
                self._collect(inner, inside, path + conditions, threads or self._threads(statement))
            for symbol in self._effects.of(statement).uses if local else ():
                if temporary := local.get(symbol):
                    temporary.first = temporary.first or start
                    temporary.last = self._position

    def _threads(self, statement: Statement) -> Expr | None:
        """How many threads may run a loop. Copies of a sample must not outnumber the samples."""
        if not isinstance(statement, For) or statement.schedule.threaded is None:
            return None
        everyone, capacities = ops.op("thread_count"), self._capacities
        match condition := capacities.expand(statement.schedule.threaded):
            case Op("ge", (trips, limit)) if limit == everyone and capacities.is_known_at_entry(
                trips
            ):
                return ops.select(condition, everyone, sizes.ONE)
        return everyone

    def _capacity(self, buffer: Buffer, facts: Facts, path: tuple[Expr, ...]) -> Expr | None:
        capacities = self._capacities
        count = None if fits_stack(buffer) else capacities.of(buffer, facts)
        if count is None:
            return None
        # `if n < 100: np.zeros((n, n, n))` must not ask for the memory when n is a million.
        guards = [
            guard
            for guard in map(capacities.expand, path)
            if capacities.is_known_at_entry(guard)
            and not traverse.variables(guard).isdisjoint(traverse.variables(count))
        ]
        if not guards or capacities.is_modest(count):
            return count
        is_asked = ops.all_of(*guards)
        return None if self._may_overflow(is_asked) else ops.select(is_asked, count, sizes.ZERO)

    def _may_overflow(self, condition: Expr) -> bool:
        """The workspace is measured before the entry has tested that its integers are not huge."""
        shapes = (extent for buffer in self._procedure.buffers for extent in buffer.shape)
        lengths = {var for extent in shapes for var in traverse.variables(extent)}
        sums = (each for each in traverse.subexpressions(condition) if isinstance(each, Size))
        return any(len(used := traverse.variables(x)) > 1 and used - lengths for x in sums)

    def _colour(self) -> list[_Pool]:
        pools: list[_Pool] = []
        open_pools: dict[tuple[DType, Expr | None], list[_Pool]] = defaultdict(list)
        for temporary in sorted(self._temporaries, key=lambda temporary: temporary.first or 0):
            peers = open_pools[temporary.buffer.dtype, temporary.threads]
            free = [pool for pool in peers if pool.temporaries[-1].last < (temporary.first or 0)]
            pool = min(
                free, key=lambda pool: _size_mismatch(pool, temporary.capacity), default=None
            )
            if pool is None:
                pool = _Pool()
                pools.append(pool)
                peers.append(pool)
            pool.temporaries.append(temporary)
            self._make_room(pool, temporary.capacity)
            if len(pool.capacities) >= Readability.sizes_per_slot:
                peers[:] = [other for other in peers if other is not pool]
        return pools

    def _make_room(self, pool: _Pool, capacity: Expr) -> None:
        if capacity in pool.capacities:
            return
        at_most = self._capacities.facts.at_most
        # Proofs only shorten the maximum, so few are tried, and only easy ones.
        nodes = (1 for each in (capacity, *pool.capacities) for _ in traverse.subexpressions(each))
        if sum(nodes) <= Effort.compared_nodes:
            if any(at_most(capacity, other) for other in pool.capacities):
                return
            pool.capacities = [other for other in pool.capacities if not at_most(other, capacity)]
        pool.capacities.append(capacity)

    def _parameter(self, pool: _Pool) -> Buffer:
        first = pool.temporaries[0]
        buffer, capacities = first.buffer, self._capacities
        alone = len(pool.temporaries) == 1
        if (
            alone
            and first.threads is None
            and all(map(capacities.is_known_at_entry, buffer.shape))
            and first.capacity == sizes.mul(*self.safe_shape(buffer))
        ):
            self._promoted.add(buffer)
            return buffer
        count = sizes.maximum(*pool.capacities)
        offset: Expr = sizes.ZERO
        if first.threads is not None:
            line = CPU.cache_line // buffer.dtype.itemsize
            slab = sizes.mul(ops.op("quot", sizes.add(count, line - 1), sizes.size(line)), line)
            gap = CPU.thread_gap // buffer.dtype.itemsize
            offset = sizes.mul(ops.op("thread_id"), sizes.add(slab, gap))
            count = sizes.sub(sizes.mul(first.threads, sizes.add(slab, gap)), gap)
        name = f"{buffer.name}_memory" if alone and buffer.name else "scratch"
        tenants = dict.fromkeys(each.buffer.name for each in pool.temporaries)
        if (
            len(tenants) == 2
            and all(tenants)
            and sum(map(len, tenants)) <= Readability.joined_names
        ):
            name = "_or_".join(tenants)
        parent = Buffer(name, buffer.dtype, (count,))
        self._slots.update(
            (temporary.buffer, Slot(parent, offset)) for temporary in pool.temporaries
        )
        return parent

    def _apply(self, body: Body) -> Body:
        result = BodyBuilder()
        for statement in body:
            if not isinstance(statement, Alloc):
                result.add(self._unshare(map_inner(statement, self._apply), statement))
            elif (buffer := statement.buffer) in self._promoted:
                result.drop(statement)
            elif buffer in self._slots:
                result.add(inherit(Alloc(buffer, self._slots[buffer]), statement))
            else:
                result.add(replace(statement, placement="stack" if fits_stack(buffer) else "heap"))
        return result.finish()

    def _unshare(self, new: Statement, old: Statement) -> Statement:
        """Trips that reuse one slot are no longer independent, unless each thread has its own."""
        if not isinstance(new, For) or not isinstance(old, For) or new is old:
            return new
        if not any(
            isinstance(each, Alloc) and not fits_stack(each.buffer)
            for each in traverse.walk(old.body)
        ):
            return new
        independent = new.schedule.independent and new.schedule.threaded is not None
        return replace(new, schedule=replace(new.schedule, independent=independent, simd=False))


def _branches(statement: Statement, facts: Facts) -> Iterator[tuple[Body, Facts, tuple[Expr, ...]]]:
    """Each inner body, with its facts and the condition that it runs under."""
    inside = context.facts_inside(statement, facts)
    for at, body in enumerate(traverse.bodies(statement)):
        conditions: tuple[Expr, ...] = ()
        if isinstance(statement, If):
            conditions = (ops.negate(statement.condition) if at else statement.condition,)
        yield body, inside[at], conditions


def _size_mismatch(pool: _Pool, capacity: Expr) -> tuple[bool, int]:
    """Prefers a slot of this very size, then one of the same order of magnitude."""

    def degree(count: Expr) -> int:
        return max(map(len, sizes.terms(count)), default=0)

    return capacity not in pool.capacities, abs(degree(pool.capacities[0]) - degree(capacity))
