"""Cuts the kernels out of a program whose memory is placed, and leaves launches in their stead.

Given `a[n]`, `outline` turns

    for i in range(1, n):
      a[i] = a[i] * a[i - 1]

into

    kernel kernel_line_1(a: float64[n], n: int64):
      for i in range(1, n):
        a[i] = a[i] * a[i - 1]
    launch kernel_line_1(a, n) over one thread

A spread loop becomes a kernel. So does each run of other statements that stores or loops over
memory, for one thread. The host keeps control flow, calls and single loads. A kernel gets variables
by value and hands them back through cells in the host's mailbox. Where launches and waits would
cost more than the work, a run of the host's code becomes a grid kernel: see `grid_kernels.py`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product

from ndport.translator.analyses.effects import CallGraph, EffectAnalysis, Symbol, declared, state
from ndport.translator.choices import Choices
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.device import (
    BlockReduce,
    BlockRows,
    GridReduce,
    HostBuffer,
    HostProcedure,
    Kernel,
    Launch,
    OnHost,
    OwnRow,
    Phase,
    Spread,
    Team,
    ThreadColumns,
    Wait,
    builtin,
    is_on_card,
    is_spread,
)
from ndport.translator.ir.expressions import Buffer, DType, Expr, Load, Var
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Body,
    Call,
    For,
    If,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.common.rewriting import rebuild
from ndport.translator.passes.cuda import grid_kernels
from ndport.translator.passes.cuda.cells import mailed, with_cells
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.launch_parameters import for_grid
from ndport.translator.passes.cuda.nest_tools import point_count, with_outcome
from ndport.translator.passes.cuda.ordered_loops import neutral
from ndport.translator.passes.cuda.packs import packed
from ndport.translator.passes.cuda.tallies import tallied, with_tallies
from ndport.translator.passes.cuda.teams import (
    IS_FIRST_BLOCK,
    IS_FIRST_THREAD,
    IS_LEADER,
    Unsynchronised,
    collapsed,
    for_team,
    over_threads,
    strided,
)
from ndport.translator.passes.machine import Card, Nanoseconds, Readability


def outline(program: Program, choices: Choices) -> Program:
    effects, recursive = EffectAnalysis(program), CallGraph(program.procedures).recursive
    estimates, taken = CardEstimates(program), {each.name for each in program.procedures}
    procedures: list[Procedure] = []
    for procedure in program.procedures:
        if not isinstance(procedure, HostProcedure):
            finder = grid_kernels.Finder(effects, estimates, procedure.name in recursive)
            outliner = _Outliner(procedure, finder, taken, choices)
            procedure = replace(procedure, body=outliner.body(procedure.body))
            procedures += outliner.kernels
        procedures.append(procedure)
    return with_cells(replace(program, procedures=tuple(procedures)))


class _Outliner:
    def __init__(
        self, procedure: Procedure, finder: grid_kernels.Finder, taken: set[str], choices: Choices
    ) -> None:
        self.procedure, self.finder, self.taken, self.choices = procedure, finder, taken, choices
        self.effects, self.estimates = finder.effects, finder.estimates
        self.kernels: list[Kernel] = []
        self.in_grid = False  # what would be a launch is then a phase
        self._wanted: list[Var] = []  # after the grid kernel that is being made
        self._touched: dict[str, Unsynchronised] = {}  # by each phase
        self._plain: dict[str, For] = {}  # the nests of the phases that only load and store
        allocs = (each for each in traverse.walk(procedure.body) if isinstance(each, Alloc))
        self._parents = {
            x.buffer: x.placement.parent for x in allocs if isinstance(x.placement, Slot)
        }

    def body(self, body: Body) -> Body:
        if self.in_grid:
            return self._part(body, 0, len(body))
        result: list[Statement] = []
        done = 0
        for first, last in self._grid_runs(body):
            run, unneeded = body[first:last], self._unneeded(body, last)
            result += self._part(body, done, first)
            if _is_chunked(run[0]):
                result += grid_kernels.in_chunks(
                    run[0], lambda part: self._grid((part,), waits=True)
                )
            else:
                result += self._grid(run, unneeded)
            done = last
        return (*result, *self._part(body, done, len(body)))

    def _unneeded(self, body: Body, last: int) -> set[Symbol | None]:
        """What the body declares before a position, and does not use from there on."""
        used = self.effects.of_body(body[last:]).uses
        extents = (n for each in used if isinstance(each, Buffer) for n in each.shape)
        later = used.union(self._wanted, *map(traverse.variables, extents))
        return {symbol for symbol in map(declared, body[:last]) if symbol not in later}

    def _grid_runs(self, body: Body) -> Iterator[tuple[int, int]]:
        """The bounds of each run that is to be one kernel. A long loop is a run of its own."""

        def kind(at: int) -> object:
            if not self.finder.can_join(body[at]):
                return None
            inside = grid_kernels.outside_nests((body[at],))
            if not any(grid_kernels.is_long_loop(s) and grid_kernels.has_phases(s) for s in inside):
                return "straight"
            is_loop = isinstance(body[at], For | While) and grid_kernels.can_be_chunked(body[at])
            return at if is_loop else None

        for key, group in groupby(range(len(body)), kind):
            busy = [at for at in group if _touches_memory(body[at]) and type(body[at]) is not Alloc]
            if key is None or not any(grid_kernels.has_phases(body[at]) for at in busy):
                continue
            first, last = busy[0], busy[-1] + 1
            run = body[first:last]
            waits = self._outputs(run, self._unneeded(body, last)) or with_outcome(run)
            if self.finder.saving(run) > Nanoseconds.wait * bool(waits) + Nanoseconds.launch:
                choose = self.choices.of_nest(run[0].origins)
                if choose("launches", "one", ("one", "many"), variant=True) == "one":
                    yield first, last

    def _part(self, body: Body, end: int, stop: int) -> Body:
        """The statements between two positions, with a launch for each nest and each serial run."""
        result: list[Statement] = []
        for is_serial, group in groupby(body[end:stop], _suits_one_thread):
            run = tuple(group)
            start, end = end, end + len(run)
            if not is_serial:
                result += (new for statement in run for new in self._statement(statement))
                continue
            busy = [at for at, statement in enumerate(run, start) if _touches_memory(statement)]
            if not (any(map(_stores, run)) if self.in_grid else _needs_kernel(run)):
                result += run
                continue
            first, last = busy[0], busy[-1] + 1
            launch = self._in_order(body[first:last], unneeded=self._unneeded(body, last))
            result += (*body[start:first], *launch, *body[last:end])
        return tuple(result)

    def _statement(self, statement: Statement) -> Body:
        match statement:
            case For(schedule=Spread(mapping="one block") as spread):
                return self._in_order((statement,), spread)
            case For(schedule=Spread() as spread):
                return self._parallel(statement, spread)
            case Alloc(_, "stack") if self.finder.is_recursive:  # the calls cannot share a cell
                return (replace(statement, placement="heap"),)
            case LibraryCall(routine, (Address(start), *_) as args) if self.in_grid:
                parts = self._cell("by_block", start.dtype, Card.reducing_grid)
                address = Address(Load(parts, (sizes.ZERO,)), "write")
                return Alloc(parts, "stack"), replace(
                    statement, routine="grid" + routine, args=(*args, address)
                )
            case OnHost():
                return (statement,)
        return (traverse.map_bodies(statement, self.body),)

    def _cell(self, name: str, dtype: DType, *shape: int) -> Buffer:
        return (Buffer if self.in_grid else HostBuffer)(name, dtype, tuple(map(sizes.size, shape)))

    def _declared(self, cells: Sequence[Buffer]) -> Body:
        return tuple(Alloc(cell, "stack") for cell in cells) if self.in_grid else mailed(cells)

    def _parallel(self, head: For, spread: Spread) -> Body:
        nest = collapsed(head)
        nest[0], body = replace(head, comments=()), nest[-1].body
        most = _workers(self.effects.of(head).uses) if self.in_grid else None
        finish: list[Statement] = []
        points: tuple[Expr, ...] = ()
        if spread.mapping == "blocks":
            reused = Unsynchronised.of(self.effects.of(head), BlockRows)
            team = for_team(body, reused, self.effects)
            body = (strided(nest, team, "block_id", "block_count", most),)
            points = point_count(nest), self._team_size((head,))
        else:
            if self.in_grid:
                loop = strided(nest, body, "thread_x", "threads_x", most)
            elif self.estimates.points(nest) >= Card.packed_points and (runs := packed(nest)):
                loop, points = over_threads([runs], 1, 1)
                spread = replace(
                    spread, limits=replace(spread.limits, points=1), collapse=1, merged=1
                )
            else:
                loop, points = over_threads(nest, spread.limits.points, spread.merged)
            body = with_tallies((loop,), tallied(body, self.estimates) if spread.tallies else [])
            finish += (BlockReduce(*pair) for pair in spread.reductions)
        blocks = Card.reducing_grid if self.in_grid else spread.limits.grid
        sums = tuple(
            (name, var, self._cell(f"{var.name}_by_block", var.dtype, blocks))
            for name, var in spread.reductions
        )
        if sums:
            place = (builtin("block_id"),)
            finish.append(If(IS_LEADER, tuple(Store(Load(b, place), var) for _, var, b in sums)))
        start = (Let(var, neutral(name, var)) for name, var in spread.reductions)
        cells = [buffer for _, _, buffer in sums]
        launch = self._launch((head,), (*start, *body, *finish), spread, cells)
        if not self.in_grid:
            return (*mailed(cells), replace(launch, points=points, reductions=sums))
        if spread.mapping == "threads" and not (sums or spread.tallies):
            self._plain[launch.procedure] = head
        combined = (
            GridReduce(var, ops.op(name, var, Load(b, (sizes.ZERO,))), combiner=name, by_block=b)
            for name, var, b in sums
        )
        return (*self._declared(cells), launch, *combined)

    def _outputs(self, run: Body, unneeded: Iterable[Symbol | None]) -> list[Var]:
        """The variables that a run must hand back."""
        changed = {*map(declared, run), *self.effects.of_body(run).writes}
        changed.difference_update(unneeded, map(declared, _repeatable(run)))
        return sorted((s for s in changed if isinstance(s, Var)), key=lambda var: var.serial)

    def _handing_back(
        self, run: Body, body: Body, unneeded: Iterable[Symbol | None]
    ) -> tuple[Body, list[Buffer], Body]:
        """The body, which now leaves the run's variables in cells; those; and what reads them."""
        inside, outputs = set(map(declared, run)), self._outputs(run, unneeded)
        cells = {var: Load(self._cell(f"{var.name}_cell", var.dtype), ()) for var in outputs}
        # What the run declares is needed only if it reaches its end.
        made = [var for var in outputs if var in inside]
        updated = [var for var in outputs if var not in inside]
        body += tuple(Store(cells[var], var) for var in made)
        after: Body = tuple(Assign(var, cells[var]) for var in updated)
        if deferred := with_outcome(body):
            body, outcome, actions = deferred
            cells[outcome] = Load(self._cell("outcome_cell", outcome.dtype), ())
            body, updated = (Let(outcome, sizes.ZERO), *body), [*updated, outcome]
            after += (Let(outcome, cells[outcome]), *actions)
        body += tuple(Store(cells[var], var) for var in updated)
        after += tuple(Let(var, cells[var]) for var in made)
        after += tuple(replace(each, comments=()) for each in _repeatable(run))
        return body, [cell.buffer for cell in cells.values()], after

    def _in_order(
        self, run: Body, spread: Spread | None = None, unneeded: Iterable[Symbol | None] = ()
    ) -> Body:
        """A kernel for one thread, or for one block."""
        body = (replace(run[0], comments=()), *run[1:])
        body, cells, after = self._handing_back(run, body, unneeded)
        points: tuple[Expr, ...] = ()
        if spread:
            points = sizes.ONE, self._team_size(run)
            body = for_team(body, Unsynchronised(), self.effects)
        launch = self._launch(run, body, spread, cells)
        if self.in_grid:
            return (
                *self._declared(cells),
                If(IS_FIRST_BLOCK if spread else IS_FIRST_THREAD, (launch,)),
                *after,
            )
        return (*mailed(cells), replace(launch, points=points), *[Wait()] * bool(cells), *after)

    def _grid(self, run: Body, unneeded: Iterable[Symbol | None] = (), waits: bool = False) -> Body:
        small: list[Statement] = []

        def hoisted(statement: Statement) -> Body:
            is_small = isinstance(statement, Alloc) and statement.placement == "stack"
            small.extend([statement] * is_small)
            return () if is_small else (statement,)

        def by_one_thread(statement: Statement) -> Body:
            return (If(IS_FIRST_THREAD, (statement,)) if type(statement) is Store else statement,)

        self.in_grid, self._wanted = True, self._outputs(run, unneeded)
        body = rebuild(self.body(run), hoisted)
        self.in_grid, self._wanted = False, []
        barriers = grid_kernels.Barriers(self._touched_by, self._interleave)
        body = barriers.body(body, Unsynchronised())[0]
        body, cells, after = self._handing_back(run, body, unneeded)
        passed = [*(each.buffer for each in small if isinstance(each, Alloc)), *cells]
        spread = Spread(mapping="grid", limits=for_grid())
        launch = self._launch(run, rebuild(body, by_one_thread), spread, passed)
        launch = replace(launch, points=(self._grid_size(run),), comments=())
        # The host may go on with a temporary that the kernel has begun.
        slots = (s for s in run if isinstance(s, Alloc) and isinstance(s.placement, Slot))
        again = (replace(each, comments=()) for each in slots)
        return (*small, *mailed(cells), launch, *[Wait()] * (waits or bool(cells)), *after, *again)

    def _touched_by(self, statement: Statement) -> Unsynchronised:
        """By slot, since the buffers that take turns in one are the same memory."""
        if grid_kernels.is_for_the_first(statement):
            ((statement,), _) = traverse.bodies(statement)
        values = traverse.read_expressions(statement)
        found = Unsynchronised(
            frozenset(s for v in values for s in state(v) if isinstance(s, Buffer))
        )
        if isinstance(statement, Call):
            found |= self._touched[statement.procedure]
        elif isinstance(statement, LibraryCall):
            found |= Unsynchronised.of(self.effects.of(statement))
        parts = found.reads, found.writes
        return Unsynchronised(*(frozenset(self._parents.get(b, b) for b in part) for part in parts))

    def _interleave(self, first: Statement, second: Statement) -> bool:
        phases = [self._plain.get(x.procedure) for x in (first, second) if isinstance(x, Launch)]
        if len(phases) < 2 or not phases[0] or not phases[1]:
            return False
        ours, theirs = (
            {(x, x.buffer in self.effects.of(nest).writes) for x in traverse.elements((nest,))}
            for nest in (phases[0], phases[1])
        )
        for (one, is_stored), (other, is_also_stored) in product(ours, theirs):
            slots = {self._parents.get(each.buffer, each.buffer) for each in (one, other)}
            is_shared = len(slots) == 1 and (is_stored or is_also_stored)
            if is_shared and not (
                one.buffer is other.buffer and grid_kernels.are_apart(one, other)
            ):
                return False
        return True

    def _grid_size(self, run: Body) -> Expr:
        """How many threads the widest phase can keep busy."""
        counts: dict[Expr, int] = {}
        for each in grid_kernels.outside_nests(run):
            if isinstance(each, For) and isinstance(spread := each.schedule, Spread):
                nest = collapsed(each)
                count, typical = point_count(nest), self.estimates.points(nest)
                if spread.mapping == "one block":
                    count, typical = sizes.size(Card.grid_block), Card.grid_block
                elif spread.mapping == "blocks":
                    count, typical = sizes.mul(Card.grid_block, count), Card.grid_block * typical
                counts[count] = typical
        return self._widest(counts, run)

    def _team_size(self, run: Body) -> Expr:
        """How many threads the widest team loop can keep busy."""
        loops = (each for each in traverse.walk(run) if isinstance(each, For))
        teams = ((loop, loop.schedule) for loop in loops if isinstance(loop.schedule, Team))
        return self._widest({point_count(collapsed(loop)): t.typical for loop, t in teams}, run)

    def _widest(self, counts: dict[Expr, int], run: Body) -> Expr:
        """The greatest count, with its typical value for one that the host cannot know."""
        effects = self.effects.of_body(run)
        visible = effects.uses.difference(effects.writes, map(declared, run))
        known: dict[Expr, int] = {}
        for count, typical in counts.items():
            is_known = traverse.variables(count) <= visible and not any(traverse.loads(count))
            known[count if is_known else sizes.size(typical)] = typical
        widest = sorted(known, key=known.__getitem__, reverse=True)[: Readability.teams_counted]
        return sizes.maximum(*widest) if widest else sizes.ONE

    def _launch(
        self, run: Body, body: Body, spread: Spread | None, cells: Sequence[Buffer]
    ) -> Launch:
        """Make a kernel of a body that stands for a run of statements."""
        effects = self.effects.of_body(run)
        used = sorted(effects.uses, key=lambda symbol: symbol.serial)
        inside = set(map(declared, (*run, *body)))
        buffers = [s for s in used if isinstance(s, Buffer) and s.data is None and s not in inside]
        extents = (var for b in buffers for each in b.shape for var in traverse.variables(each))
        wanted = {s for s in (*used, *extents) if isinstance(s, Var) and s not in inside}
        scalars = tuple(sorted(wanted, key=lambda var: var.serial))

        is_grid = spread is not None and spread.mapping == "grid"
        rows, workers = ([], None) if is_grid else (_own_rows(buffers), _workers(buffers))
        parents = {row.buffer: row.parent for row in rows}
        parameters = tuple(parents.get(buffer, buffer) for buffer in (*buffers, *cells))

        inner = (place for statement in traverse.walk(run) for place in statement.origins)
        origins = tuple(dict.fromkeys(inner))
        line = run[0].origins[-1:] or origins[-1:]
        word = "from_line" if is_grid else "line"
        line = origins[:1] if is_grid else line
        stem = name = self.procedure.name + "".join(f"_{word}_{place.line}" for place in line)
        copies = 1
        while name in self.taken:
            name = f"{stem}_{(copies := copies + 1)}"
        self.taken.add(name)
        if self.in_grid and spread:  # phases have no shared memory of their own
            spread = replace(spread, limits=replace(spread.limits, shared=0))
        kind = Phase if self.in_grid else Kernel
        self.kernels.append(kind(name, parameters, scalars, (*rows, *body), spread=spread))
        self._touched[name] = Unsynchronised.of(effects) | Unsynchronised(writes=frozenset(cells))
        return Launch(
            name,
            (*buffers, *cells),
            scalars,
            workers=workers,
            shared=rows[0].total if rows else None,
            origins=run[0].origins if spread else origins,
            comments=run[0].comments,
        )


def _suits_one_thread(statement: Statement) -> bool:
    if isinstance(statement, Alloc):  # later kernels may need it
        return False
    return not any(
        isinstance(each, Call | LibraryCall | Resize | OnHost)
        or is_spread(each)
        or (isinstance(each, Alloc) and each.placement == "heap")
        for each in traverse.walk((statement,))
    )


def _loads(body: Body) -> Iterator[Load]:
    values = (value for each in traverse.walk(body) for value in traverse.read_expressions(each))
    return (load for value in values for load in traverse.loads(value) if is_on_card(load.buffer))


def _stores(statement: Statement) -> bool:
    return any(isinstance(s, Store | Alloc | LibraryCall) for s in traverse.walk((statement,)))


def _touches_memory(statement: Statement) -> bool:
    return _stores(statement) or any(_loads((statement,)))


def _is_chunked(statement: Statement) -> bool:
    return grid_kernels.is_long_loop(statement) and grid_kernels.has_phases(statement)


def _repeatable(run: Body) -> list[Let]:
    """The run's names whose values the host can work out for itself."""
    found: list[Let] = []
    hidden = set(map(declared, run))
    for each in run:
        match each:
            case Let(var, value) if value is not None and not (var.mutable or state(value)):
                if hidden.isdisjoint(traverse.variables(value)):
                    found.append(each)
                    hidden.remove(var)
    return found


def _workers(symbols: Iterable[Symbol]) -> Expr | None:
    """For how many threads or blocks the private temporaries have room."""
    for each in sorted(symbols, key=lambda symbol: symbol.serial):
        if isinstance(each, BlockRows | ThreadColumns):
            return each.shape[0 if isinstance(each, BlockRows) else -1]
    return None


def _needs_kernel(run: Body) -> bool:
    return len(list(_loads(run))) > Card.most_fetches or any(
        isinstance(each, Store | Alloc | For | While) and _touches_memory(each)
        for each in traverse.walk(run)
    )


def _own_rows(buffers: Sequence[Buffer]) -> list[OwnRow]:
    """The widest types come first, so that all are aligned."""
    rows = sorted((b for b in buffers if isinstance(b, BlockRows)), key=lambda b: -b.dtype.itemsize)
    counts = [sizes.mul(*buffer.shape[1:]) for buffer in rows]
    lengths = [sizes.mul(b.dtype.itemsize, count) for b, count in zip(rows, counts, strict=True)]
    return [
        OwnRow(
            buffer,
            parent=Buffer(f"{buffer.name or 'tmp'}_rows", buffer.dtype, buffer.shape),
            count=counts[at],
            start=sizes.add(*lengths[:at]),
            total=sizes.add(*lengths),
        )
        for at, buffer in enumerate(rows)
    ]
