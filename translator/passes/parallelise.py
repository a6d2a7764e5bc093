"""Finds the loops whose trips may run in any order, and gives them vector lanes and threads.

    for i:                              for i (threads if N * M is large):
        s = 0                     ->        s = 0
        for j: s += a[i, j]                 for j (simd, sum into s): s += a[i, j]
        out[i] = s                          out[i] = s

Legal when no trip touches an element that another writes, every outer variable that changes is a
plain reduction, and the loop is not left early. Only the outermost such loop of a nest is threaded.
A loop that allocates on the heap or calls BLAS never is, and a check inside becomes a flag.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from math import prod

from ndport.translator.analyses import costs, work
from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    entry_facts,
    facts_inside,
    map_bodies_with_facts,
    walk_with_facts,
    with_facts,
)
from ndport.translator.analyses.effects import CallGraph, EffectAnalysis, state
from ndport.translator.analyses.memory import Capacities
from ndport.translator.analyses.nests import depends_on, is_innermost, is_short, perfect_nest
from ndport.translator.analyses.reductions import Reductions, free_order
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import BOOL, FALSE, TRUE, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Call,
    Check,
    Exit,
    Failure,
    For,
    If,
    Label,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Schedule,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.loop_tools import runs
from ndport.translator.passes.rewriting import inherit, map_procedures, rebuild
from ndport.translator.passes.split_extrema import split_extrema
from ndport.translator.passes.tuning import DEFAULT, Tuning


def parallelise(program: Program, threads: bool = False, tuning: Tuning = DEFAULT) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))
    statements = (each for p in program.procedures for each in traverse.walk(p.body))
    uses_blas = any(isinstance(statement, LibraryCall) for statement in statements)
    least_work = tuning.thread_work_beside_blas if uses_blas else tuning.thread_work
    depths = _call_depths(program)
    leaves = {
        p.name: p
        for p in program.procedures
        if threads and depths[p.name] and _is_leaf(p, accesses.effects)
    }

    def schedule(procedure: Procedure) -> Procedure:
        scheduler = _Scheduler(Capacities(procedure), accesses, leaves, least_work, tuning)
        around = _Around(threads, depths[procedure.name])
        return replace(
            procedure, body=scheduler.body(procedure.body, entry_facts(procedure), around)
        )

    return map_procedures(program, schedule)


def _call_depths(program: Program) -> dict[str, int]:
    """For each procedure, how many loops enclose the deepest call of it. Recursion is left out."""
    depths = {procedure.name: 0 for procedure in program.procedures}
    done: set[str] = set()

    def visit(body: Body, depth: int) -> None:
        for statement in body:
            if isinstance(statement, Call) and statement.procedure not in done:
                depths[statement.procedure] = max(depths[statement.procedure], depth)
            for inner in traverse.bodies(statement):
                visit(inner, depth + isinstance(statement, For | While))

    for procedure in reversed(CallGraph(program.procedures).callees_first):
        done.add(procedure.name)
        visit(procedure.body, depths[procedure.name])
    return depths


@dataclass(frozen=True)
class _Around:
    may_thread: bool
    loops: int = 0  # how many enclose the statement
    variables: frozenset[Var] = frozenset()  # theirs, and those computed from them


@dataclass
class _Scheduler:
    capacities: Capacities
    accesses: AccessAnalysis
    leaves: dict[str, Procedure]
    least_work: int
    tuning: Tuning
    never_nan: set[Var] = field(default_factory=set)  # accumulators from `split_extrema`

    def body(self, body: Body, facts: Facts, around: _Around) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            if isinstance(statement, For):
                result += self._loop(statement, known, around)
                continue
            if (
                isinstance(statement, Let)
                and around.variables & self.accesses.effects.of(statement).uses
            ):
                around = replace(around, variables=around.variables | {statement.var})
            inside = replace(around, loops=around.loops + isinstance(statement, While))
            result.append(
                map_bodies_with_facts(statement, known, partial(self.body, around=inside))
            )
        return tuple(result)

    def _loop(self, loop: For, facts: Facts, around: _Around) -> Body:
        if loop.schedule.simd:  # written that way by an earlier pass, with all inside it
            return (loop,)
        if loop.schedule.threaded == FALSE:  # an earlier pass wants it on one thread
            around = replace(around, may_thread=False)
        reductions = free_order(loop, facts, self.accesses) if self._matters(loop, around) else None
        schedule = Schedule()
        if reductions is not None and all(self._is_portable(*each) for each in reductions):
            schedule = self._schedule(loop, reductions, facts, around)
        elif reductions is not None:
            tried = self._schedule(loop, reductions, facts, around)
            if (tried.simd or tried.threaded is not None) and (
                split := split_extrema(loop, reductions)
            ):
                before, loop, after = split
                self.never_nan.update(each.var for each in before if isinstance(each, Let))
                return (*before, *self._loop(loop, facts, around), *after)
        may_thread = around.may_thread and schedule.threaded is None
        inside = _Around(may_thread, around.loops + 1, around.variables | {loop.var})
        body = self.body(loop.body, facts_inside(loop, facts)[0], inside)
        loop = replace(loop, body=body, schedule=schedule)
        if schedule.threaded is not None and self.accesses.effects.of(loop).fails:
            return _defer_checks(loop)
        if schedule.simd and schedule.reductions and depends_on(loop, around.variables):
            # GCC 12 leaves a reduction scalar if it can tell that the loop is empty at first.
            return (loop,) if facts.prove(runs(loop)) else (If(runs(loop), (loop,)),)
        return (loop,)

    def _matters(self, loop: For, around: _Around) -> bool:
        """Whether anything would follow from a proof that the loop's trips are independent."""
        return around.may_thread or loop.schedule.independent or self._vectorises(loop)

    def _schedule(
        self, loop: For, reductions: Reductions, facts: Facts, around: _Around
    ) -> Schedule:
        schedule = Schedule(True, reductions, self._vectorises(loop))
        return self._with_threads(loop, schedule, facts, around) if around.may_thread else schedule

    def _is_portable(self, combiner: str, var: Var) -> bool:
        """Whether OpenMP's reduction of this kind means the same in every target."""
        match var.dtype.kind:
            case "f":
                return combiner in ("add", "mul") or var in self.never_nan
            case "c":
                return combiner == "add"
        return var.dtype.kind == "b" or (var.dtype.kind == "i" and var.dtype.itemsize >= 4)

    def _vectorises(self, loop: For) -> bool:
        short = self.tuning.short_loop
        if is_short(loop, short) or not is_innermost(loop, short):
            return False
        plain = Let | Assign | Store | If | For
        return all(isinstance(statement, plain) for statement in traverse.walk(loop.body))

    def _with_threads(
        self, loop: For, schedule: Schedule, facts: Facts, around: _Around
    ) -> Schedule:
        inside = list(traverse.walk(loop.body))
        calls = [statement for statement in inside if isinstance(statement, Call)]
        if any(call.procedure not in self.leaves for call in calls):
            return schedule
        if any(isinstance(statement, LibraryCall | Resize) for statement in inside):
            return schedule
        counts, cost = work.main_term(work.work(loop))
        # A call of something like a matrix product outweighs the rest, whatever its sizes.
        heavy = any(_depth_of(self.leaves[call.procedure]) > 2 for call in calls)
        is_flat = is_innermost(loop, self.tuning.short_loop) and not heavy
        # A region costs about a thousand additions even when it stays on one thread, so the more
        # often a nest may run, the deeper it must be.
        if around.loops > (1 if is_flat else 2) and len(counts) <= 2:
            return schedule
        if is_flat and self._follows(loop, around.variables):
            return schedule
        condition = TRUE if heavy else work.exceeds(counts, self.least_work // cost)
        if facts.decide(condition) is False or self.capacities.needs_heap(loop, facts):
            return schedule
        shared = self._sharing(loop, schedule.reductions, facts, heavy)
        trips = [costs.literal_trips(each) for each in shared]
        if None not in trips and prod(count or 0 for count in trips) <= self.tuning.few_trips:
            return schedule
        if heavy:  # with few trips, the callee's own loops make better use of the threads
            condition = ops.op("ge", sizes.mul(*map(work.trips, shared)), ops.op("thread_count"))
        uneven = any(isinstance(s, For) and _is_triangular(s, loop.var) for s in inside)
        return replace(schedule, threaded=condition, collapse=len(shared), dynamic=uneven)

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
            unknown = self.tuning.few_trips
            if (
                prod(costs.literal_trips(each) or unknown for each in shared)
                >= self.tuning.many_trips
            ):
                break
            if (is_innermost(inner, self.tuning.short_loop) and not heavy) or depends_on(
                inner, [each.var for each in shared]
            ):
                break
            if any(map(state, traverse.read_expressions(inner))):
                break
            if free_order(inner, facts, self.accesses) != reductions:
                break
            shared.append(inner)
        return shared


def _is_leaf(procedure: Procedure, effects: EffectAnalysis) -> bool:
    """Whether threads may call it: it cannot fail, and neither calls nor uses the heap."""
    capacities = Capacities(procedure)
    return not effects.summary(procedure.name).fails and not any(
        isinstance(statement, Call | LibraryCall | Resize)
        or (isinstance(statement, Alloc) and capacities.of(statement.buffer, facts) is None)
        for statement, facts in walk_with_facts(procedure.body, capacities.facts)
    )


def _depth_of(procedure: Procedure) -> int:
    return max((work.weight(statement)[0] for statement in procedure.body), default=0)


def _is_triangular(inner: For, var: Var) -> bool:
    limits = sizes.candidates("min", costs.distance(inner))
    return all(var in traverse.variables(limit) and not state(limit) for limit in limits)


def _defer_checks(loop: For) -> Body:
    """Make a failing trip note its failure and end, as a thread cannot leave its loop."""
    flags: dict[Failure, Var] = {}
    trip = Label("trip")

    def defer(statement: Statement) -> Body:
        if not isinstance(statement, Check):
            return (statement,)
        flag = flags.setdefault(statement.failure, Var("failed", BOOL, mutable=True))
        note = (Assign(flag, TRUE), Exit(trip))
        return (inherit(If(ops.negate(statement.condition), note), statement),)

    body = (Block(trip, rebuild(loop.body, defer)),)
    reductions = loop.schedule.reductions + tuple(("or", flag) for flag in flags.values())
    return (
        *(Let(flag, FALSE) for flag in flags.values()),
        replace(loop, body=body, schedule=replace(loop.schedule, reductions=reductions)),
        *(Check(ops.negate(flag), failure) for failure, flag in flags.items()),
    )
