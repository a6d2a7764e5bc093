"""Whether a loop with independent trips gets threads, and how they share it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

from ndport.translator.analyses import costs, work
from ndport.translator.analyses.accesses import AccessAnalysis, Span
from ndport.translator.analyses.context import (
    facts_inside,
    walk_with_facts,
)
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.estimates import Estimates
from ndport.translator.analyses.memory import Capacities
from ndport.translator.analyses.nests import depends_on, is_innermost, perfect_nest
from ndport.translator.analyses.reductions import Reductions, free_order
from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import TRUE, Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Call,
    For,
    Let,
    LibraryCall,
    Procedure,
    Resize,
    Schedule,
    Statement,
)
from ndport.translator.passes.common.loop_tools import walk_beside_threads
from ndport.translator.passes.machine import Candidates, Machine
from ndport.translator.passes.schedule.cost_model import CostModel, rounded

_ALL_THREADS = 0
ALLOCATES = "each trip allocates memory"


@dataclass(frozen=True)
class Enclosing:
    """What the loops around a statement mean for threading it."""

    may_thread: bool
    loops: int = 0  # how many enclose the statement
    variables: frozenset[Var] = frozenset()  # theirs, and those computed from them
    reordered: tuple[Place, ...] = ()  # the origins of the loop that the statement was made from


@dataclass(frozen=True)
class Threader:
    """Decides on threads for the loops of one procedure."""

    capacities: Capacities
    accesses: AccessAnalysis
    leaves: dict[str, Procedure]
    model: CostModel
    presets: Estimates | None  # unless there is only one, which may be a toy
    least_cycles: int  # that are worth waking the threads
    choices: Choices
    machine: Machine

    def schedule(self, loop: For, schedule: Schedule, facts: Facts, around: Enclosing) -> Schedule:
        """The schedule with threads, or with the reason why it has none."""
        if not around.may_thread:
            return schedule
        if obstacle := self._obstacle(loop, facts, around):
            return replace(schedule, obstacle=obstacle)
        heavy = self._is_heavy(loop)
        shared = self._sharing(loop, schedule.reductions, facts, heavy)
        trips = [costs.literal_trips(each) for each in shared]
        if None not in trips and prod(count or 0 for count in trips) <= self.machine.few_trips:
            return replace(schedule, obstacle="it has too few trips for threads")
        is_narrow = self.model.estimates.points(shared) < self.machine.many_trips
        if is_narrow and not heavy and self.has_wide_loop(shared[-1].body):
            return replace(schedule, obstacle="a loop inside it has more trips to share")
        condition = self._is_worth_threads(loop)
        if heavy:  # with few trips, the callee's own loops make better use of the threads
            condition = ops.op("ge", sizes.mul(*map(work.trips, shared)), ops.op("thread_count"))
        default = replace(
            schedule, threaded=condition, collapse=len(shared), dynamic=is_uneven(loop)
        )
        return self._chosen(loop, default) if loop.origins else default

    def may_reorder(self, loop: For, facts: Facts, around: Enclosing) -> bool:
        """Whether to look for a transform that parts trips which depend on each other."""
        effects = self.accesses.effects.of(loop)
        if effects.exits or effects.calls or any(map(state, Span.of(loop).bounds)):
            return False
        return not self.has_few_trips(loop) and self._obstacle(loop, facts, around) in (
            "",
            ALLOCATES,
        )

    def has_few_trips(self, loop: For) -> bool:
        return self.model.estimates.trips(loop) < self.machine.many_trips

    def cycles_per_point(self, loop: For) -> tuple[tuple[Expr, ...], float]:
        """The trip counts whose product decides the loop's work, and the cycles of one point."""
        terms = work.work(loop)
        counts, _ = work.main_term(terms)
        # Loops that share out a range, as the two runs of a roll do, count as one.
        alike = (
            each[-1] for each in terms if len(each) == len(counts) > 1 and each[:-1] == counts[:-1]
        )
        if isinstance(joined := sizes.add(*alike), Var):
            counts = (*counts[:-1], joined)
        points = prod(max(self.model.estimates.value(count), 1) for count in counts)
        return counts, self.model.issue((loop,)) / points

    def _obstacle(self, loop: For, facts: Facts, around: Enclosing) -> str:
        inside = list(traverse.walk(loop.body))
        if any(isinstance(each, Call) and each.procedure not in self.leaves for each in inside):
            return "it calls a helper that allocates or may fail"
        if any(map(_needs_own_thread, inside)):
            return "the library that it calls has the threads"
        heavy = self._is_heavy(loop)
        is_flat = is_innermost(loop, self.machine.short_loop) and not heavy
        # A region costs about a thousand additions even when it stays on one thread, so the more
        # often a nest may run, the deeper it must be.
        runs_often = around.loops > (1 if is_flat else 2) and work.weight(loop)[0] <= 2
        runs_often |= is_flat and self._follows(loop, around.variables)
        if runs_often and not (self.presets and self.presets.known(self._is_worth_threads(loop))):
            return "it runs too often to start threads each time"
        if not heavy and facts.decide(self._is_worth_threads(loop)) is False:
            return "it has too little work for threads"
        if any(isinstance(each, Resize) for each in inside):
            return "it resizes an array"
        return ALLOCATES if self.capacities.needs_heap(loop, facts) else ""

    def _is_worth_threads(self, loop: For) -> Expr:
        counts, cycles = self.cycles_per_point(loop)
        return work.exceeds(counts, int(rounded(self.least_cycles / cycles)))

    def _is_heavy(self, loop: For) -> bool:
        """A call of something like a matrix product outweighs the rest, whatever its sizes."""
        calls = (each for each in traverse.walk(loop.body) if isinstance(each, Call))
        return any(_depth_of(self.leaves[call.procedure]) > 2 for call in calls)

    def has_wide_loop(self, body: Body) -> bool:
        """Whether most of the work is in a loop that could use all threads well by itself."""
        inner = max(body, key=lambda each: self.model.issue((each,)), default=None)
        if not isinstance(inner, For):
            return False
        if not inner.schedule.independent or self.has_few_trips(inner):
            return self.has_wide_loop(inner.body)
        return self.model.issue((inner,)) >= self.least_cycles

    def _chosen(self, loop: For, default: Schedule) -> Schedule:
        choose = self.choices.of_nest(loop.origins)
        when = choose("threaded", "if-large", ("never", "if-large", "always"), variant=True)
        if when == "never":
            serial = Schedule(default.independent, default.reductions, default.simd)
            return replace(serial, obstacle="tuning chose one thread")
        most = choose("threads", _ALL_THREADS, Candidates.threads)
        kind = choose("schedule", "dynamic" if default.dynamic else "static", ("static", "dynamic"))
        # Each thread has its scratch memory, so there may be no more than the workspace expects.
        threads = None if most == _ALL_THREADS else sizes.minimum(ops.op("thread_count"), most)
        threaded = TRUE if when == "always" else default.threaded
        return replace(default, threaded=threaded, threads=threads, dynamic=kind == "dynamic")

    def _follows(self, loop: For, outer: frozenset[Var]) -> bool:
        """Whether a loop is one row of a sweep, and so runs often, rather than one time step."""
        found = (access for each in self.accesses.of(loop).values() for access in each)
        return any(loop.var in x.varying and not outer.isdisjoint(x.variables) for x in found)

    def _sharing(self, loop: For, reductions: Reductions, facts: Facts, heavy: bool) -> list[For]:
        """The loops that share the threads: the outer extent of a nest is often a small batch."""
        shared = [loop]
        if self.accesses.effects.of(loop).fails:
            return shared
        for outer, inner in pairwise(perfect_nest(loop)):
            (facts,) = facts_inside(outer, facts)
            unknown = self.machine.few_trips
            if (
                prod(costs.literal_trips(each) or unknown for each in shared)
                >= self.machine.many_trips
            ):
                break
            if (is_innermost(inner, self.machine.short_loop) and not heavy) or depends_on(
                inner, [each.var for each in shared]
            ):
                break
            if any(map(state, traverse.read_expressions(inner))):
                break
            if free_order(inner, facts, self.accesses) != reductions:
                break
            shared.append(inner)
        return shared


def is_leaf(procedure: Procedure, effects: EffectAnalysis) -> bool:
    """Whether threads may call it: it cannot fail, and neither calls nor uses the heap."""
    capacities = Capacities(procedure)
    inside = walk_beside_threads(procedure.body)
    if any(isinstance(each, Call | Resize) or _needs_own_thread(each) for each in inside):
        return False
    return not effects.summary(procedure.name).fails and not any(
        isinstance(statement, Alloc) and capacities.of(statement.buffer, facts) is None
        for statement, facts in walk_with_facts(procedure.body, capacities.facts)
    )


def _needs_own_thread(statement: Statement) -> bool:
    return isinstance(statement, LibraryCall) and statement.provider != "host"


def _depth_of(procedure: Procedure) -> int:
    return max((work.weight(statement)[0] for statement in procedure.body), default=0)


def is_uneven(loop: For) -> bool:
    """Whether an inner loop's length follows the counter, as in a triangle."""
    following = {loop.var}
    for statement in traverse.walk(loop.body):
        match statement:
            case Let(var, value) if value and not state(value):
                following.update([var] if following & traverse.variables(value) else ())
            case For():
                limits = sizes.candidates("min", costs.distance(statement))
                if all(following & traverse.variables(x) and not state(x) for x in limits):
                    return True
    return False
