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
by value and hands them back through cells: small buffers in the workspace.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from ndport.translator.analyses.effects import CallGraph, EffectAnalysis, Symbol, declared
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.device import (
    BlockReduce,
    BlockRows,
    Kernel,
    Launch,
    OwnRow,
    Spread,
    Team,
    ThreadColumns,
    builtin,
    is_spread,
)
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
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
from ndport.translator.passes.cuda.nest_tools import point_count, with_outcome
from ndport.translator.passes.cuda.ordered_loops import neutral
from ndport.translator.passes.cuda.teams import (
    IS_LEADER,
    Unsynchronised,
    collapsed,
    for_team,
    over_threads,
    strided,
)
from ndport.translator.passes.machine import Card, Readability

_BYTE = np.dtype(np.uint8)
_CELL_ALIGNMENT = 16


def outline(program: Program) -> Program:
    effects, recursive = EffectAnalysis(program), CallGraph(program.procedures).recursive
    taken = {procedure.name for procedure in program.procedures}
    procedures: list[Procedure] = []
    for procedure in program.procedures:
        outliner = _Outliner(procedure, effects, taken, procedure.name in recursive)
        host = replace(procedure, body=outliner.body(procedure.body))
        procedures += (*outliner.kernels, host)
    return _with_cells(replace(program, procedures=tuple(procedures)))


class _Outliner:
    def __init__(
        self, procedure: Procedure, effects: EffectAnalysis, taken: set[str], is_recursive: bool
    ) -> None:
        self.procedure, self.effects, self.taken = procedure, effects, taken
        self.is_recursive = is_recursive
        self.kernels: list[Kernel] = []

    def body(self, body: Body) -> Body:
        result: list[Statement] = []
        end = 0
        for is_serial, group in groupby(body, _suits_one_thread):
            run = tuple(group)
            start, end = end, end + len(run)
            if not is_serial:
                result += (new for statement in run for new in self._statement(statement))
                continue
            busy = [at for at, statement in enumerate(run, start) if _touches_memory(statement)]
            if not _needs_kernel(run):
                result += run
                continue
            first, last = busy[0], busy[-1] + 1
            later = self.effects.of_body(body[last:]).uses
            local = {symbol for symbol in map(declared, body[:last]) if symbol not in later}
            launch = self._in_order(body[first:last], unneeded=local)
            result += (*body[start:first], *launch, *body[last:end])
        return tuple(result)

    def _statement(self, statement: Statement) -> Body:
        match statement:
            case For(schedule=Spread(mapping="one block") as spread):
                return self._in_order((statement,), spread)
            case For(schedule=Spread() as spread):
                return self._parallel(statement, spread)
            case Alloc(_, "stack") if self.is_recursive:  # the calls cannot share a cell
                return (replace(statement, placement="heap"),)
        return (traverse.map_bodies(statement, self.body),)

    def _parallel(self, head: For, spread: Spread) -> Body:
        nest = collapsed(head)
        nest[0], body = replace(head, comments=()), nest[-1].body
        finish: list[Statement] = []
        if spread.mapping == "threads":
            loop, points = over_threads(nest, spread.limits.points)
            body = (loop,)
            finish += (BlockReduce(*pair) for pair in spread.reductions)
        else:
            reused = Unsynchronised.of(self.effects.of(head), BlockRows)
            team = for_team(body, reused, self.effects)
            body = (strided(nest, team, "block_id", "block_count"),)
            points = point_count(nest), self._team_size((head,))
        size = (sizes.size(spread.limits.grid),)
        sums = tuple(
            (name, var, Buffer(f"{var.name}_by_block", var.dtype, size))
            for name, var in spread.reductions
        )
        if sums:
            place = (builtin("block_id"),)
            finish.append(If(IS_LEADER, tuple(Store(Load(b, place), var) for _, var, b in sums)))
        start = (Let(var, neutral(name, var)) for name, var in spread.reductions)
        cells = [buffer for _, _, buffer in sums]
        launch = self._launch((head,), (*start, *body, *finish), spread, cells)
        return (*_allocated(cells), replace(launch, points=points, reductions=sums))

    def _in_order(
        self, run: Body, spread: Spread | None = None, unneeded: Iterable[Symbol | None] = ()
    ) -> Body:
        """A kernel for one thread, or for one block."""
        inside = set(map(declared, run))
        changed = (inside | self.effects.of_body(run).writes).difference(unneeded)
        outputs = sorted((s for s in changed if isinstance(s, Var)), key=lambda var: var.serial)
        cells = {var: Load(Buffer(f"{var.name}_cell", var.dtype, ()), ()) for var in outputs}
        # What the run declares is needed only if it reaches its end.
        made = [var for var in outputs if var in inside]
        updated = [var for var in outputs if var not in inside]
        body = (replace(run[0], comments=()), *run[1:], *(Store(cells[v], v) for v in made))
        after: Body = tuple(Assign(var, cells[var]) for var in updated)
        if deferred := with_outcome(body):
            body, outcome, actions = deferred
            cells[outcome] = Load(Buffer("outcome_cell", outcome.dtype, ()), ())
            body, updated = (Let(outcome, sizes.ZERO), *body), [*updated, outcome]
            after += (Let(outcome, cells[outcome]), *actions)
        body += tuple(Store(cells[var], var) for var in updated)
        points: tuple[Expr, ...] = ()
        if spread:
            points = sizes.ONE, self._team_size(run)
            body = for_team(body, Unsynchronised(), self.effects)
        buffers = [cell.buffer for cell in cells.values()]
        launch = replace(self._launch(run, body, spread, buffers), points=points)
        return (*_allocated(buffers), launch, *after, *(Let(var, cells[var]) for var in made))

    def _team_size(self, run: Body) -> Expr:
        """How many threads the widest team loop can keep busy, as far as the host can tell."""
        effects = self.effects.of_body(run)
        counts: dict[Expr, int] = {}
        for loop in traverse.walk(run):
            if isinstance(loop, For) and isinstance(loop.schedule, Team):
                count, typical = point_count(collapsed(loop)), loop.schedule.typical
                is_known = traverse.variables(count) <= effects.uses - effects.writes
                is_known &= not any(traverse.loads(count))
                counts[count if is_known else sizes.size(typical)] = typical
        widest = sorted(counts, key=counts.__getitem__, reverse=True)[: Readability.teams_counted]
        return sizes.maximum(*widest) if widest else sizes.ONE

    def _launch(
        self, run: Body, body: Body, spread: Spread | None, cells: Sequence[Buffer]
    ) -> Launch:
        """Make a kernel of a body that stands for a run of statements."""
        used = sorted(self.effects.of_body(run).uses, key=lambda symbol: symbol.serial)
        inside = set(map(declared, (*run, *body)))
        buffers = [s for s in used if isinstance(s, Buffer) and s.data is None and s not in inside]
        extents = (var for b in buffers for each in b.shape for var in traverse.variables(each))
        wanted = {s for s in (*used, *extents) if isinstance(s, Var) and s not in inside}
        scalars = tuple(sorted(wanted, key=lambda var: var.serial))

        rows, workers = _own_rows(buffers), None
        for buffer in buffers:
            if isinstance(buffer, BlockRows | ThreadColumns):
                workers = buffer.shape[0 if isinstance(buffer, BlockRows) else -1]
        parents = {row.buffer: row.parent for row in rows}
        parameters = tuple(parents.get(buffer, buffer) for buffer in (*buffers, *cells))

        inner = (place for statement in traverse.walk(run) for place in statement.origins)
        origins = tuple(dict.fromkeys(inner))
        line = run[0].origins[-1:] or origins[-1:]
        stem = name = self.procedure.name + "".join(f"_line_{place.line}" for place in line)
        copies = 1
        while name in self.taken:
            name = f"{stem}_{(copies := copies + 1)}"
        self.taken.add(name)
        self.kernels.append(Kernel(name, parameters, scalars, (*rows, *body), spread=spread))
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
        isinstance(each, Call | LibraryCall | Resize)
        or is_spread(each)
        or (isinstance(each, Alloc) and each.placement == "heap")
        for each in traverse.walk((statement,))
    )


def _loads(body: Body) -> Iterator[Load]:
    values = (value for each in traverse.walk(body) for value in traverse.read_expressions(each))
    return (load for value in values for load in traverse.loads(value) if load.buffer.data is None)


def _touches_memory(statement: Statement) -> bool:
    stores = any(isinstance(each, Store | Alloc) for each in traverse.walk((statement,)))
    return stores or any(_loads((statement,)))


def _needs_kernel(run: Body) -> bool:
    return len(list(_loads(run))) > Card.most_fetches or any(
        isinstance(each, Store | Alloc | For | While) and _touches_memory(each)
        for each in traverse.walk(run)
    )


def _allocated(cells: Iterable[Buffer]) -> Iterator[Alloc]:
    return (Alloc(cell, "stack") for cell in cells)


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


def _with_cells(program: Program) -> Program:
    """Put what the host would keep on its stack into one part of the workspace."""
    hosts = [each for each in program.procedures if not isinstance(each, Kernel)]
    offsets: dict[Buffer, int] = {}
    owners = set()
    size = 0
    for procedure in hosts:
        for statement in traverse.walk(procedure.body):
            if isinstance(statement, Alloc) and statement.placement == "stack":
                buffer = statement.buffer
                length = sizes.literal(sizes.mul(buffer.dtype.itemsize, *buffer.shape)) or 0
                offsets[buffer], size = size, size + length + -length % _CELL_ALIGNMENT
                owners.add(procedure.name)
    graph = CallGraph(program.procedures)
    users = {each.name for each in hosts if owners.intersection(graph.reachable([each.name]))}

    def placed(procedure: Procedure, cells: Buffer) -> Procedure:
        def change(statement: Statement) -> Body:
            match statement:
                case Alloc(buffer, "stack"):
                    slot = Slot(cells, sizes.size(offsets[buffer]))
                    return (replace(statement, placement=slot),)
                case Alloc(_, "heap"):  # device memory that frees itself
                    return (replace(statement, placement=None),)
                case Call(name, buffers) if name in users:
                    return (replace(statement, buffers=(*buffers, cells)),)
            return (statement,)

        return replace(procedure, body=rebuild(procedure.body, change))

    def with_parameter(procedure: Procedure) -> Procedure:
        if isinstance(procedure, Kernel):
            return procedure
        cells = replace(shared)
        extra = (cells,) if procedure.name in users else ()
        return replace(placed(procedure, cells), buffers=procedure.buffers + extra)

    shared = Buffer("cells", _BYTE, (sizes.size(size),))
    return replace(
        program,
        entry=placed(program.entry, shared),
        procedures=tuple(map(with_parameter, program.procedures)),
        workspace=program.workspace + ((shared,) if size else ()),
    )
