"""Whether a loop with independent trips gets threads, and how they share it."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

from ndport.translator.analyses import costs, work
from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    facts_inside,
    walk_with_facts,
)
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.memory import Capacities
from ndport.translator.analyses.nests import depends_on, is_innermost, perfect_nest
from ndport.translator.analyses.reductions import Reductions, free_order
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import TRUE, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Call,
    For,
    LibraryCall,
    Procedure,
    Resize,
    Schedule,
    Statement,
)
from ndport.translator.passes.common.loop_tools import walk_beside_threads
from ndport.translator.passes.machine import Candidates, Machine

_ALL_THREADS = 0


@dataclass(frozen=True)
class Enclosing:
    """What the loops around a statement mean for threading it."""

    may_thread: bool
    loops: int = 0  # how many enclose the statement
    variables: frozenset[Var] = frozenset()  # theirs, and those computed from them


@dataclass(frozen=True)
class Threader:
    """Decides on threads for the loops of one procedure."""

    capacities: Capacities
    accesses: AccessAnalysis
    leaves: dict[str, Procedure]
    least_work: int
    choices: Choices
    machine: Machine

    def schedule(self, loop: For, schedule: Schedule, facts: Facts, around: Enclosing) -> Schedule:
        """The schedule with threads, or with the reason why it has none."""
        if not around.may_thread:
            return schedule
        inside = list(traverse.walk(loop.body))
        calls = [statement for statement in inside if isinstance(statement, Call)]
        if any(call.procedure not in self.leaves for call in calls):
            return replace(schedule, obstacle="it calls a helper that allocates or may fail")
        if any(map(_needs_own_thread, inside)):
            return replace(schedule, obstacle="the library that it calls has the threads")
        counts, cost = work.main_term(work.work(loop))
        # A call of something like a matrix product outweighs the rest, whatever its sizes.
        heavy = any(_depth_of(self.leaves[call.procedure]) > 2 for call in calls)
        is_flat = is_innermost(loop, self.machine.short_loop) and not heavy
        # A region costs about a thousand additions even when it stays on one thread, so the more
        # often a nest may run, the deeper it must be.
        runs_often = around.loops > (1 if is_flat else 2) and len(counts) <= 2
        if runs_often or (is_flat and self._follows(loop, around.variables)):
            return replace(schedule, obstacle="it runs too often to start threads each time")
        condition = TRUE if heavy else work.exceeds(counts, self.least_work // cost)
        if facts.decide(condition) is False:
            return replace(schedule, obstacle="it has too little work for threads")
        resizes = any(isinstance(statement, Resize) for statement in inside)
        if resizes or self.capacities.needs_heap(loop, facts):
            return replace(schedule, obstacle="each trip allocates memory")
        shared = self._sharing(loop, schedule.reductions, facts, heavy)
        trips = [costs.literal_trips(each) for each in shared]
        if None not in trips and prod(count or 0 for count in trips) <= self.machine.few_trips:
            return replace(schedule, obstacle="it has too few trips for threads")
        if heavy:  # with few trips, the callee's own loops make better use of the threads
            condition = ops.op("ge", sizes.mul(*map(work.trips, shared)), ops.op("thread_count"))
        uneven = any(isinstance(s, For) and _is_triangular(s, loop.var) for s in inside)
        default = replace(schedule, threaded=condition, collapse=len(shared), dynamic=uneven)
        return self._chosen(loop, default) if loop.origins else default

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
        return any(access.varying and not outer.isdisjoint(access.variables) for access in found)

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


def _is_triangular(inner: For, var: Var) -> bool:
    limits = sizes.candidates("min", costs.distance(inner))
    return all(var in traverse.variables(limit) and not state(limit) for limit in limits)
