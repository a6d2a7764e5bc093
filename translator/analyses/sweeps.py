"""Sweeps over the rows of a grid, and how far one must stay behind another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ndport.translator.analyses.accesses import AccessAnalysis, Footprint, Span, flatten, gather
from ndport.translator.analyses.dependences import carries
from ndport.translator.analyses.effects import state
from ndport.translator.analyses.nests import is_short, perfect_nest
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, For, Let, Statement, Store


@dataclass(frozen=True)
class Sweep:
    """`for row in range(start, stop): body`. An update of one edge has a single row."""

    statement: Statement
    row: Var
    start: Expr
    stop: Expr
    body: Body
    footprint: Footprint  # of one row
    grid: tuple[For, ...]  # the deepest nest that covers a grid; none for an edge

    def behind(self, row: Expr, lag: int) -> Footprint:
        return renamed(self.footprint, {self.row: sizes.sub(row, lag)})


@dataclass(frozen=True)
class Link:
    """A sweep in a chain, and how many rows it stays behind the first."""

    sweep: Sweep
    lag: int

    @property
    def stop(self) -> Expr:
        return sizes.add(self.sweep.stop, self.lag)


def renamed(footprint: Footprint, values: dict[Var, Expr]) -> Footprint:
    return gather((buffer, access.renamed(values)) for buffer, access in flatten(footprint))


def as_sweep(
    statement: Statement, accesses: AccessAnalysis, longest: int, short: int
) -> Sweep | None:
    """A nest of at most `longest` plain statements, none of whose loops is `short`, or a store."""
    if isinstance(statement, For) and sum(isinstance(each, For) for each in statement.body) > 1:
        return _fused(statement, accesses, longest, short)
    nest = perfect_nest(statement) if isinstance(statement, For) else []
    body = nest[-1].body if nest else (statement,)
    stores = [each for each in body if isinstance(each, Store)]
    names = [each for each in body if isinstance(each, Let) and not each.var.mutable]
    if not stores or len(stores) + len(names) != len(body) or len(body) > longest:
        return None
    if any(len(store.target.indices) < 2 for store in stores):
        return None
    if any(is_short(loop, short) or any(map(state, Span.of(loop).bounds)) for loop in nest):
        return None
    first = stores[0].target.indices[0]
    if nest and nest[0].var in traverse.variables(first):
        loop = nest[0]
        if loop.step != sizes.ONE:
            return None
        grid = tuple(nest) if len(nest) == len(stores[0].target.indices) else ()
        trip = accesses.of_body(loop.body)
        return Sweep(statement, loop.var, loop.start, loop.stop, loop.body, trip, grid)
    inside = {loop.var for loop in nest} | {let.var for let in names}
    if state(first) or not inside.isdisjoint(traverse.variables(first)):
        return None
    # Seen as one trip of a sweep, whose other trips do not run.
    row = Var("", INT)
    moved = gather(
        (buffer, replace(access, indices=(sizes.add(at[0], row, sizes.neg(first)), *at[1:])))
        if (at := access.indices)
        else (buffer, access)
        for buffer, access in flatten(accesses.of(statement))
    )
    return Sweep(statement, row, first, sizes.add(first, 1), (statement,), moved, ())


def _fused(loop: For, accesses: AccessAnalysis, longest: int, short: int) -> Sweep | None:
    """Sweeps that share their loop over rows, but differ in their columns."""
    parts = [as_sweep(replace(loop, body=(each,)), accesses, longest, short) for each in loop.body]
    grids = [part.grid for part in parts if part and part.row is loop.var]
    if not len(grids) == len(parts) <= longest:
        return None
    trip = accesses.of_body(loop.body)
    return Sweep(loop, loop.var, loop.start, loop.stop, loop.body, trip, max(grids, key=len))


def least_lag(
    later: Footprint, row: Var, earlier: Sequence[Link], most: int, facts: Facts
) -> int | None:
    """How far behind the `earlier` sweeps something must run so as to meet no row still to come."""
    # No bound on the rows, which spares the prover the guards of each sweep.
    span = Span(row, Var("", INT), Var("", INT))
    ahead = [link.sweep.behind(row, link.lag) for link in earlier]
    for lag in range(most + 1):
        behind = renamed(later, {row: sizes.sub(row, lag)})
        if not any(carries(behind, each, span, facts) for each in ahead):
            return lag
    return None
