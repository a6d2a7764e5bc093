"""Marks the loops whose trips are independent, and searches for each nest's schedule.

Given `a[n, m], x[m], y[n]`, `schedule_loops` turns

    for i in range(n):
      for j in range(m):
        a[i, j] = x[j] * y[i]

into

    for i in range(n):  # independent
      for j in range(m):  # independent
        a[i, j] = x[j] * y[i]

`transforms/` shows what each move does. Where none gains enough, as here, a nest stays as it is.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    entry_facts,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.nests import height
from ndport.translator.choices import Choices
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import TRUE, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, If, Procedure, Program, Statement, While
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import CPU, Machine
from ndport.translator.passes.schedule import moves
from ndport.translator.passes.schedule.marks import marked
from ndport.translator.passes.schedule.merge_axes import will_merge
from ndport.translator.passes.schedule.search import Around, Offer, Search
from ndport.translator.passes.transforms.shift import runs, shift
from ndport.translator.passes.transforms.site import Site
from ndport.translator.passes.transforms.speculate import as_counted

# These leave each nest's loops in their places, as skewing and shifting need them.
_KEEPING_ROWS: tuple[moves.Move, ...] = (moves.unrolling, moves.peeling)
_REORDERING: tuple[moves.Move, ...] = (
    moves.swapping,
    moves.tiling,
    moves.sinking,
    # A serial loop goes first, as the remainder of another would hide that it may.
    partial(moves.jamming, independent=False),
    partial(moves.jamming, independent=True),
    moves.splitting,
    moves.trailing,
    moves.folding,
)


def schedule_loops(
    program: Program,
    choices: Choices,
    threads: bool = False,
    machine: Machine = CPU,
    in_bands: bool = True,
) -> Program:
    """Without `in_bands`, nests are neither skewed nor shifted."""
    accesses = AccessAnalysis(EffectAnalysis(program))
    scheduler = _Scheduler(Search(program, choices, machine), accesses, threads)

    def change(procedure: Procedure) -> Procedure:
        facts = entry_facts(procedure)
        body = marked(procedure.body, facts, accesses)
        scheduler.search.enter(body)
        for move in _KEEPING_ROWS:
            body = scheduler.apply(move, body, facts, ())
        if in_bands:
            body = scheduler.shifted(scheduler.apply(moves.skewing, body, facts, ()), facts, ())
        for move in _REORDERING:
            body = scheduler.apply(move, body, facts, ())
        return replace(procedure, body=body)

    return map_procedures(program, change)


def stagger_rows(program: Program, choices: Choices, machine: Machine = CPU) -> Program:
    """The one move that follows `parallelise`, as it applies within the tiles of a wavefront."""
    accesses = AccessAnalysis(EffectAnalysis(program))
    scheduler = _Scheduler(Search(program, choices, machine, threads=1), accesses, False)

    def change(procedure: Procedure) -> Procedure:
        scheduler.search.enter(procedure.body)
        body = scheduler.apply(moves.staggering, procedure.body, entry_facts(procedure), ())
        return replace(procedure, body=body)

    return map_procedures(program, change)


class _Scheduler:
    def __init__(self, search: Search, accesses: AccessAnalysis, threads: bool) -> None:
        self.search, self.accesses, self.threads = search, accesses, threads
        self.short = search.machine.short_loop
        self._merging: dict[Var, bool] = {}
        self.finished: set[Var] = set()  # the counters of loops that are cut into bands

    def apply(self, move: moves.Move, body: Body, facts: Facts, around: Around) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            if not self._is_open(statement) or self._will_merge(statement, known):
                result.append(statement)
                continue
            inside = partial(self.apply, move, around=self._entered(statement, around))
            loop, form = self._within(statement, known, inside), None
            is_endless = (
                move is moves.skewing and isinstance(loop, While) and loop.condition == TRUE
            )
            counted = as_counted(loop) if isinstance(loop, While) and is_endless else loop
            if isinstance(counted, For) and not any(map(self._is_finished, counted.body)):
                site = Site(counted, known, self.accesses, self.short, self.threads)
                if offer := move(site, self.search):
                    form = self.search.decide(offer, (loop,), counted.origins, around)
            if form and move is moves.skewing:
                self._finish(form)
            result += form or (loop,)
        return tuple(result)

    def shifted(self, body: Body, facts: Facts, around: Around) -> Body:
        result = [
            (
                map_bodies_with_facts(
                    s, known, partial(self.shifted, around=self._entered(s, around))
                ),
            )
            if self._is_open(s)
            else (s,)
            for s, known in with_facts(body, facts)
        ]
        body = tuple(each for (each,) in result)
        forms: list[Body] = list(result)
        for run in runs(body, self.accesses.effects):
            nests = body[run.start : run.stop]
            if any(map(self._is_finished, nests)):
                continue
            known = next(at for n, (_, at) in enumerate(with_facts(body, facts)) if n == run.start)
            if form := self._shifted_run(nests, known, around):
                forms[run.start : run.stop] = [form, *[()] * (len(run) - 1)]
                self._finish(form)
        return tuple(each for form in forms for each in form)

    def _shifted_run(self, run: Body, facts: Facts, around: Around) -> Body | None:
        machine = self.search.machine
        if traverse.count(run) > machine.largest_repeated:
            return None
        form = partial(shift, run, facts, self.accesses, self.short)
        points = machine.front_points[min(max(height(each, self.short) for each in run), 2) - 1]
        if form(points, None) is None:
            return None
        least = moves.least_points(run, self.search) if self.threads else None
        offer = Offer(
            "shift", (points,), lambda x: form(x, least), lambda x: form(x, None) if x else None
        )
        return self.search.decide(offer, run, run[-1].origins, around)

    def _within(
        self, statement: Statement, facts: Facts, change: Callable[[Body, Facts], Body]
    ) -> Statement:
        """The general form of a nest that was written out for its usual length stays as it is."""
        unused = None
        if isinstance(statement, If):
            holds = self.search.model.estimates.known(statement.condition)
            is_general = holds and any(
                each.transforms for each in statement.then if isinstance(each, For)
            )
            unused = statement.otherwise if is_general else None
        return map_bodies_with_facts(
            statement, facts, lambda b, at: b if b is unused else change(b, at)
        )

    def _is_open(self, statement: Statement) -> bool:
        """Whether it has long loops that no earlier pass has given their final form."""
        if isinstance(statement, For) and (
            statement.schedule.simd
            or statement.schedule.threaded == TRUE
            or statement.var in self.finished
        ):
            return False
        return height(statement, self.short) > 0

    def _will_merge(self, loop: Statement, facts: Facts) -> bool:
        if not isinstance(loop, For) or len(loop.body) != 1 or not isinstance(loop.body[0], For):
            return False
        if loop.var not in self._merging:
            self._merging[loop.var] = will_merge(loop, facts, self.search.model.estimates)
        return self._merging[loop.var]

    def _is_finished(self, statement: Statement) -> bool:
        inside = traverse.walk((statement,)) if self.finished else ()
        return any(isinstance(each, For) and each.var in self.finished for each in inside)

    def _finish(self, form: Body) -> None:
        self.finished.update(each.var for each in form if isinstance(each, For))
        inside = (each for each in traverse.walk(form) if isinstance(each, For))
        self.finished.update(each.var for each in inside if each.schedule.is_ordered)

    @staticmethod
    def _entered(statement: Statement, around: Around) -> Around:
        return (*around, statement) if isinstance(statement, For | While) else around
