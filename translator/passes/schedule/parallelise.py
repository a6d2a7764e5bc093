"""Finds the loops whose trips may run in any order, and gives them vector lanes and threads.

Given `a[n, m], out[n]` with `threads`, `parallelise` turns

    for i in range(n):
      var s: float64 = 0.0
      for j in range(m):
        s = s + a[i, j]
      out[i] = s

into

    for i in range(n):  # independent, threaded if n * m > 10000
      var s: float64 = 0.0
      for j in range(m):  # independent, simd, add(s)
        s = s + a[i, j]
      out[i] = s

Legal when no trip touches an element that another writes, every outer variable that changes is a
plain reduction, and the loop is not left early. Only the outermost such loop of a nest is threaded.
A loop that resizes an array or calls BLAS never is, and a check inside becomes a flag.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from math import inf

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    entry_facts,
    facts_inside,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.dependences import may_meet_across_rows
from ndport.translator.analyses.effects import CallGraph, EffectAnalysis
from ndport.translator.analyses.estimates import Estimates
from ndport.translator.analyses.memory import Capacities
from ndport.translator.analyses.nests import is_vector_loop
from ndport.translator.analyses.reductions import Reductions, free_order, obstacle
from ndport.translator.choices import Choices
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import FALSE, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Body,
    Call,
    For,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Schedule,
    Statement,
    While,
)
from ndport.translator.passes.checks.deferred_checks import (
    end_failing_trips,
    flag_failures,
    may_run_on,
)
from ndport.translator.passes.common.loop_tools import walk_beside_threads
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU, Machine
from ndport.translator.passes.schedule.cost_model import CostModel
from ndport.translator.passes.schedule.ordered_loops import shared_anyway
from ndport.translator.passes.schedule.split_extrema import split_extrema
from ndport.translator.passes.schedule.threads import Enclosing, Threader, is_leaf
from ndport.translator.passes.transforms.site import Site


def parallelise(
    program: Program,
    choices: Choices,
    threads: bool = False,
    machine: Machine = CPU,
    reorders: bool = True,
) -> Program:
    """`reorders` lets it rewrite a loop whose trips depend on each other."""
    accesses = AccessAnalysis(EffectAnalysis(program))
    statements = (each for p in program.procedures for each in walk_beside_threads(p.body))
    uses_blas = any(isinstance(s, LibraryCall) and s.provider == "blas" for s in statements)
    least = machine.region_cycles_beside_blas if uses_blas else machine.region_cycles
    model = CostModel(Estimates(program, grown=True), machine)
    depths = _call_depths(program)
    leaves = {
        p.name: p
        for p in program.procedures
        if threads and depths[p.name] and is_leaf(p, accesses.effects)
    }

    # A single preset may be a toy, or the first of many calls.
    estimates = Estimates(program) if len(program.signature.presets) > 1 else None

    def schedule(procedure: Procedure) -> Procedure:
        # Threads may call a leaf, which must not come to allocate.
        may_reorder = reorders and procedure.name not in leaves
        threader = Threader(
            Capacities(procedure), accesses, leaves, model, estimates, least, choices, machine
        )
        scheduler = _Scheduler(threader, accesses, estimates, machine, may_reorder)
        around = Enclosing(threads, depths[procedure.name])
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


@dataclass
class _Scheduler:
    threader: Threader
    accesses: AccessAnalysis
    estimates: Estimates | None
    machine: Machine
    may_reorder: bool
    never_nan: set[Var] = field(default_factory=set)  # accumulators from `split_extrema`

    def body(self, body: Body, facts: Facts, around: Enclosing) -> Body:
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

    def _loop(self, loop: For, facts: Facts, around: Enclosing) -> Body:
        if loop.schedule.simd:  # written that way by an earlier pass, with all inside it
            return (loop,)
        (known,) = facts_inside(loop, facts)
        if loop.schedule.is_ordered:
            return (replace(loop, body=self.body(loop.body, known, around)),)
        if loop.schedule.threaded == FALSE:  # an earlier pass wants it on one thread
            around = replace(around, may_thread=False)
        matters = self._matters(loop, around)
        reductions = free_order(loop, facts, self.accesses) if matters else None
        if (
            around.may_thread
            and self.may_reorder
            and (reductions is None or self._allocates(loop, facts))
        ):
            site = Site(loop, facts, self.accesses, self.machine.short_loop)
            if form := shared_anyway(site, self.threader, around):
                return self.body(form, facts, replace(around, reordered=loop.origins))
        schedule = Schedule()
        if reductions is not None and all(self._is_portable(*each) for each in reductions):
            schedule = self._schedule(loop, reductions, facts, around)
        elif reductions is not None:
            others = tuple(each for each in reductions if each[1] not in self.never_nan)
            tried = self._schedule(loop, reductions, facts, around)
            if (tried.simd or tried.threaded is not None) and (
                split := split_extrema(loop, others)
            ):
                before, loop, after = split
                self.never_nan.update(each.var for each in before if isinstance(each, Let))
                return (*before, *self._loop(loop, facts, around), *after)
            names = ", ".join(f"`{var.name}`" for _, var in reductions if var.name) or "its result"
            schedule = Schedule(obstacle=f"OpenMP has no exact reduction for {names}")
        elif matters:
            schedule = Schedule(obstacle=obstacle(loop, facts, self.accesses))
        may_thread = around.may_thread and schedule.threaded is loop.schedule.threaded is None
        inside = Enclosing(may_thread, around.loops + 1, around.variables | {loop.var})
        if reductions is not None and self.threader.has_few_trips(loop):
            inside = replace(around, may_thread=may_thread)
        body = self.body(loop.body, known, inside)
        loop = replace(loop, body=body, schedule=schedule)
        if not self.accesses.effects.of(loop).fails:
            return (loop,)
        if schedule.simd:
            return flag_failures(loop)
        return (loop,) if schedule.threaded is None else end_failing_trips(loop)

    def _allocates(self, loop: For, facts: Facts) -> bool:
        return loop.schedule.threaded is None and self.threader.capacities.needs_heap(loop, facts)

    def _matters(self, loop: For, around: Enclosing) -> bool:
        """Whether anything would follow from a proof that the loop's trips are independent."""
        return around.may_thread or loop.schedule.independent or self._vectorises(loop)

    def _schedule(
        self, loop: For, reductions: Reductions, facts: Facts, around: Enclosing
    ) -> Schedule:
        if loop.schedule.threaded not in (None, FALSE):  # a transform has cut it for the threads
            effects = self.accesses.effects.of(loop)
            may_thread = around.may_thread and not (effects.calls and effects.fails)
            preset = loop.schedule.threaded if may_thread else None
            return Schedule(True, reductions, threaded=preset)
        schedule = Schedule(True, reductions, self._vectorises(loop))
        if schedule.simd and reductions and self._stays_short(loop, around):
            schedule = replace(schedule, simd=False, obstacle="it is short at every preset")
        elif schedule.simd and may_meet_across_rows(loop, facts_inside(loop, facts)[0]):
            obstacle = "a trip may store an element that it also reaches by another index"
            schedule = replace(schedule, simd=False, obstacle=obstacle)
        return self.threader.schedule(loop, schedule, facts, around)

    def _stays_short(self, loop: For, around: Enclosing) -> bool:
        """Lanes would then change a sum's rounding, and cost more to combine than they save."""
        if (costs.most_trips(loop) or inf) <= self.machine.short_sum:
            return True
        if not self.estimates or around.variables & traverse.variables(costs.distance(loop)):
            return False
        return self.estimates.trips(loop) <= self.machine.short_sum

    def _is_portable(self, combiner: str, var: Var) -> bool:
        """Whether OpenMP's reduction of this kind means the same in every target."""
        match var.dtype.kind:
            case "f":
                return combiner in ("add", "mul") or var in self.never_nan
            case "c":
                return combiner == "add"
        return var.dtype.kind == "b" or (var.dtype.kind == "i" and var.dtype.itemsize >= 4)

    def _vectorises(self, loop: For) -> bool:
        is_edge = costs.most_trips(loop) in (1, 2)
        if is_edge or not is_vector_loop(loop, self.machine.short_loop):
            return False
        return not self.accesses.effects.of(loop).fails or may_run_on(loop)
