"""Decides which loops become kernels, and how their trips are spread over the card.

Given `v[n, m], out[n]`, `spread_nests` turns

    for i in range(n):
      for j in range(m):
        v[i, j] = exp(v[i, j])
    for i in range(n):
      var s: float64 = 0.0
      for j in range(m):
        s = s + v[i, j]
      out[i] = s

into

    for i in range(n):  # on threads, collapse 2
      for j in range(m):
        v[i, j] = exp(v[i, j])
    for i in range(n):  # on blocks
      var s: float64 = 0.0
      for j in range(m):  # shared by the block, add(s)
        s = s + v[i, j]
      out[i] = s

Legal when no trip touches an element that another writes, other than by updates of one kind, which
become atomic, and every outer variable that changes is a plain reduction. A check inside becomes a
reduction too. What stays unmarked runs in order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.context import (
    entry_facts,
    facts_inside,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.analyses.memory import Capacities, fits_stack
from ndport.translator.analyses.nests import is_innermost, is_short
from ndport.translator.analyses.reductions import Reductions
from ndport.translator.analyses.updates import Parallelism, is_scattered, parallelism
from ndport.translator.choices import Choices
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.device import Atomic, Mapping, Spread, Team
from ndport.translator.ir.expressions import Buffer, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Body,
    Call,
    For,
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
from ndport.translator.passes.common.rewriting import map_procedures, rebuild
from ndport.translator.passes.cuda import private_memory
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.launch_parameters import (
    for_blocks,
    for_one_block,
    for_threads,
    for_transposes,
)
from ndport.translator.passes.cuda.nest_tools import nested, point_count, rectangle, with_outcome
from ndport.translator.passes.cuda.ordered_loops import in_parallel
from ndport.translator.passes.cuda.packs import packed
from ndport.translator.passes.cuda.tallies import tallied
from ndport.translator.passes.machine import Card


def spread_nests(program: Program, choices: Choices) -> Program:
    accesses, estimates = AccessAnalysis(EffectAnalysis(program)), CardEstimates(program)

    def spread(procedure: Procedure) -> Procedure:
        planner = _Planner(accesses, estimates, Capacities(procedure), choices)
        return replace(procedure, body=planner.on_host(procedure.body, entry_facts(procedure)))

    return map_procedures(program, spread)


@dataclass(frozen=True)
class _Nest:
    """Loops whose points may all run at once."""

    loops: list[For]
    reductions: Reductions
    atomic: frozenset[Buffer]
    facts: Facts  # in the body

    @property
    def body(self) -> Body:
        def mark(each: Statement) -> Body:
            if isinstance(each, Store) and each.target.buffer in self.atomic:
                each = Atomic(each.target, each.value, origins=each.origins, comments=each.comments)
            return (each,)

        return rebuild(self.loops[-1].body, mark) if self.atomic else self.loops[-1].body

    def scheduled(self, body: Body, schedule: Schedule) -> tuple[Body, For, Body]:
        """What comes before the nest, the nest around this body, and what comes after it."""
        before: Body = ()
        after: Body = ()
        reductions = self.reductions
        if deferred := with_outcome(body):
            body, outcome, after = deferred
            before, reductions = (Let(outcome, sizes.ZERO),), (*reductions, ("max", outcome))
        inner = Schedule(reductions=reductions)
        head = replace(schedule, reductions=reductions, collapse=len(self.loops))
        loop = nested([replace(each, schedule=inner) for each in self.loops], body)
        return before, replace(loop, schedule=head), after


@dataclass
class _Planner:
    accesses: AccessAnalysis
    estimates: CardEstimates
    capacities: Capacities
    choices: Choices
    # By identity. The entry keeps the key alive.
    _nests: dict[int, tuple[For, _Nest | None]] = field(default_factory=dict)

    def on_host(self, body: Body, facts: Facts, in_loop: bool = False) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            if isinstance(statement, For) and (new := self._kernels(statement, known, in_loop)):
                result += new
            else:
                repeats = in_loop or isinstance(statement, For | While)
                inside = partial(self.on_host, in_loop=repeats)
                result.append(map_bodies_with_facts(statement, known, inside))
        return tuple(result)

    def _kernels(self, loop: For, facts: Facts, in_loop: bool) -> Body | None:
        """None leaves the loop to the host."""
        if is_short(loop, Card.few_points) and is_innermost(loop):
            return None
        if nest := self._nest(loop, facts):
            return self._parallel(nest, facts)
        is_long = not in_loop or self.estimates.trips(loop) >= Card.long_scan
        if is_long and (steps := in_parallel(loop, facts, self.accesses)):
            return self.on_host(steps, facts, in_loop)
        return self._in_one_block(loop, facts)

    def _nest(self, loop: For, facts: Facts) -> _Nest | None:
        if id(loop) not in self._nests:
            self._nests[id(loop)] = loop, self._find_nest(loop, facts)
        return self._nests[id(loop)][1]

    def _find_nest(self, loop: For, facts: Facts) -> _Nest | None:
        found: list[Parallelism] = []
        inside = facts

        def joins(loops: list[For]) -> bool:
            nonlocal inside
            free = parallelism(loops[-1], inside, self.accesses)
            if free is None or not self._atomics_pay(loops, free, inside, found):
                return False
            found.append(free)
            (inside,) = facts_inside(loops[-1], inside)
            return True

        if not joins([loop]) or private_memory.bounded_shapes(loop, facts, self.capacities) is None:
            return None
        loops = rectangle(loop, self.accesses.effects, joins)
        atomic = frozenset[Buffer]().union(*(each.atomic for each in found))
        return _Nest(loops, found[0].reductions, atomic, inside)

    def _atomics_pay(
        self, loops: list[For], free: Parallelism, facts: Facts, outer: list[Parallelism]
    ) -> bool:
        *around, loop = loops
        added = free.atomic.difference(*(each.atomic for each in outer))
        if not added:
            return True
        if self.estimates.points(around) >= Card.enough_threads:
            return False
        if all(is_scattered(buffer, loop) for buffer in added):
            return True
        inner = self._teams(loop.body, facts_inside(loop, facts)[0])
        return all(self.estimates.points(nest.loops) < Card.wide_nest for nest in inner)

    def _team(self, statement: Statement, facts: Facts) -> _Nest | None:
        """The nest that starts here, if the threads of a block can share it and should."""
        if not isinstance(statement, For):
            return None
        writes = self.accesses.effects.of(statement).writes
        only_sums = not any(isinstance(symbol, Buffer) for symbol in writes)
        if only_sums and is_short(statement, Card.few_points) and is_innermost(statement):
            return None
        temporaries = (s.buffer for s in traverse.walk(statement.body) if isinstance(s, Alloc))
        nest = self._nest(statement, facts) if all(map(fits_stack, temporaries)) else None
        if nest and (points := self.estimates.points(nest.loops)) < Card.few_points:
            inner = self._teams(nest.loops[-1].body, nest.facts)
            if any(self.estimates.points(each.loops) >= Card.warp * points for each in inner):
                return None
        return nest

    def _teams(self, body: Body, facts: Facts) -> Iterator[_Nest]:
        for statement, known in with_facts(body, facts):
            if nest := self._team(statement, known):
                yield nest
            else:
                pairs = zip(traverse.bodies(statement), facts_inside(statement, known), strict=True)
                yield from (nest for pair in pairs for nest in self._teams(*pair))

    def _with_teams(self, body: Body, facts: Facts) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            if nest := self._team(statement, known):
                team = Team(typical=self.estimates.points(nest.loops))
                before, loop, after = nest.scheduled(nest.body, team)
                result += (*before, loop, *after)
            else:
                result.append(map_bodies_with_facts(statement, known, self._with_teams))
        return tuple(result)

    def _parallel(self, nest: _Nest, facts: Facts) -> Body | None:
        head, body = nest.loops[0], nest.body
        choose = self.choices.of_nest(head.origins)
        way = "threads"
        scanned = self._with_scans(body, nest.facts)
        if teams := list(self._teams(scanned, nest.facts)):
            default = self._best_mapping(nest, scanned, teams)
            way = choose("mapping", default, ("threads", "blocks", "host"), variant=True)
        if way == "host":
            return None
        body = scanned if way == "blocks" else body
        shapes = private_memory.bounded_shapes(nested(nest.loops, body), facts, self.capacities)
        if shapes is None:
            return None
        mapping: Mapping = "threads" if way == "threads" else "blocks"
        if mapping == "blocks":
            body = self._with_teams(body, nest.facts)
        reduces = bool(nest.reductions) or self.accesses.effects.of(head).fails
        merged, tallies = 1, False
        if mapping == "threads":
            is_light = not shapes and is_innermost(nest.loops[-1], Card.few_points)
            light = is_light * self.estimates.points(nest.loops)
            merged = self._merged(nest.loops)
            tallies = self._wants_tallies(nest) and choose("tally", True, (False, True), True)
            if (
                light
                and merged == 1
                and not (reduces or tallies)
                and (turned := self._turned(nest))
            ):
                nest, limits = turned, for_transposes(choose)
            else:
                packs = light >= Card.packed_points and packed(nest.loops) is not None
                rank = len(nest.loops) - merged + 1
                limits = for_threads(choose, rank, reduces, light, tallies, packs)
        else:
            limits = for_blocks(choose, self.estimates.points(nest.loops), reduces, bool(shapes))
        spread = Spread(mapping=mapping, limits=limits, nest=choose.nest)
        spread = replace(spread, merged=merged, tallies=tallies)
        before, loop, after = nest.scheduled(body, spread)
        share = private_memory.for_threads if mapping == "threads" else private_memory.for_blocks
        return (*before, *share(loop, shapes, point_count(nest.loops)), *after)

    def _with_scans(self, body: Body, facts: Facts) -> Body:
        """With each long scan in the steps that a block can share."""
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            steps: Body = ()
            if (
                isinstance(statement, For)
                and self.estimates.trips(statement) >= Card.row_scan
                and not self._nest(statement, known)
            ):
                steps = in_parallel(statement, known, self.accesses) or ()
            result += (
                steps
                if any(isinstance(s, LibraryCall) for s in traverse.walk(steps))
                else (statement,)
            )
        return tuple(result)

    def _turned(self, nest: _Nest) -> _Nest | None:
        """If it reads an array across its rows: with the loop along them last but one."""
        *outer, last = nest.loops
        for element in traverse.elements(nest.body):
            stride = costs.stride(element, last.var)
            if stride is None or abs(self.estimates.value(stride)) < Card.warp:
                continue
            for loop in outer:
                is_long = self.estimates.trips(loop) >= Card.warp
                if is_long and costs.stride(element, loop.var) == sizes.ONE:
                    return replace(nest, loops=[*(x for x in outer if x is not loop), loop, last])
        return None

    def _merged(self, loops: list[For]) -> int:
        """How many of the innermost loops it takes to fill a warp."""
        counts = range(1, len(loops) + 1)
        return next((n for n in counts if self.estimates.points(loops[-n:]) >= Card.warp), 1)

    def _wants_tallies(self, nest: _Nest) -> bool:
        if self.estimates.points(nest.loops) < Card.tallied_points:
            return False
        return bool(tallied(nest.body, self.estimates))

    def _best_mapping(self, nest: _Nest, body: Body, teams: list[_Nest]) -> str:
        outer = self.estimates.points(nest.loops)
        widest = max(teams, key=lambda team: self.estimates.points(team.loops))
        inner = self.estimates.points(widest.loops)
        if outer < Card.enough_blocks and inner > Card.points_per_launch * outer:
            return "host"
        if inner < Card.warp:
            return "threads" if outer >= inner else "blocks"
        if outer >= Card.wide_nest and self._has_recurrence(body, teams):
            return "threads"
        if outer < Card.enough_threads or any(map(_is_tile, body)):
            return "blocks"
        elements = {
            element
            for statement in traverse.walk(widest.body)
            for value in (*traverse.read_expressions(statement), *_targets(statement))
            for element in traverse.loads(value)
        }
        across, along = (self._traffic(elements, each.loops[-1]) for each in (nest, widest))
        return "threads" if across <= along else "blocks"

    def _has_recurrence(self, body: Body, teams: list[_Nest]) -> bool:
        """Whether a long loop would keep all threads of a block but one idle."""
        heads = {team.loops[0].var for team in teams}
        for statement in body:
            inner = {each.var for each in traverse.walk((statement,)) if isinstance(each, For)}
            if not isinstance(statement, For) or (statement.var not in heads and heads & inner):
                if any(self._has_recurrence(each, teams) for each in traverse.bodies(statement)):
                    return True
            elif statement.var not in heads and self.estimates.trips(statement) >= Card.warp:
                return True
        return False

    def _traffic(self, elements: set[Load], loop: For) -> int:
        """What these accesses cost if neighbouring threads take neighbouring trips of a loop."""
        is_long = self.estimates.trips(loop) >= Card.few_points
        total = 0
        for stride in (costs.stride(element, loop.var) for element in elements):
            distance = Card.far_load if stride is None else abs(self.estimates.value(stride))
            total += min(distance, Card.far_load) if is_long or not distance else Card.far_load
        return total

    def _in_one_block(self, loop: For, facts: Facts) -> Body | None:
        """A serial sweep whose steps are too small for a launch each."""
        inside = list(traverse.walk(loop.body))
        if any(isinstance(each, Call | LibraryCall | Resize) for each in inside):
            return None
        (known,) = facts_inside(loop, facts)
        teams = list(self._teams(loop.body, known))
        counters = {loop.var} | {each.var for each in inside if isinstance(each, For | Let)}
        if not teams or not all(self._is_small_step(team, counters) for team in teams):
            return None
        shapes = private_memory.bounded_shapes(loop, facts, self.capacities)
        choose = self.choices.of_nest(loop.origins)
        ways = ("one block", "host")
        if shapes is None or choose("mapping", ways[0], ways, variant=True) == "host":
            return None
        limits = for_one_block(choose, bool(shapes))
        spread = Spread(mapping="one block", limits=limits, nest=choose.nest)
        loop = replace(loop, body=self._with_teams(loop.body, known), schedule=spread)
        return private_memory.for_blocks(loop, shapes, sizes.ONE)

    def _is_small_step(self, team: _Nest, counters: set[Var]) -> bool:
        """A preset may be small by chance, but a row of a matrix is short in any case."""
        loops = [s for s in traverse.walk((nested(team.loops, team.body),)) if isinstance(s, For)]
        trips = [costs.literal_trips(each) for each in loops]
        if None not in trips:
            return prod(count or 0 for count in trips) <= Card.points_per_launch
        uses = self.accesses.effects.of(team.loops[0]).uses
        rows = [each for each in loops if not is_short(each, Card.few_points)]
        if len(rows) > 1 or self.estimates.points(rows) > Card.points_per_launch:
            return False
        places = (access for each in self.accesses.of(team.loops[0]).values() for access in each)
        return any(access.varying and uses & counters & access.variables for access in places)


def _is_tile(statement: Statement) -> bool:
    """Whether it declares an array of fixed shape that is too large for one thread."""
    if not isinstance(statement, Alloc) or fits_stack(statement.buffer):
        return False
    return None not in map(sizes.literal, statement.buffer.shape)


def _targets(statement: Statement) -> tuple[Load, ...]:
    return (statement.target,) if isinstance(statement, Store) else ()
