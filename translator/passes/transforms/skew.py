"""Time tiling: advances the grids of a loop by several steps on one trip through memory.

Given `u[n], v[n], count: int64` with `steps = 4`, `schedule_loops` turns

    for step in range(count):
      for i in range(1, n - 1):
        v[i] = u[i - 1] + u[i + 1]
      for i in range(1, n - 1):
        u[i] = v[i - 1] + v[i + 1]

into

    for step0 in range(0, count, 4):
      for front in range(0, n + 7, 2048):  # threaded if False
        for step in range(step0, min(step0 + 4, count)):
          let depth: int64 = 2 * step - 2 * step0
          for i in range(max(front - depth, 1), min(front - depth + 2048, n - 1)):  # independent
            v[i] = u[i - 1] + u[i + 1]
          for i in range(max(front - depth - 1, 1), min(front - depth + 2047, n - 1)):  # independent
            u[i] = v[i - 1] + v[i + 1]

Legal when the step is a sequence of stages, and nothing that a stage computes decides what runs.
The scalars of the steps are computed first, and wait in small tables.
"""  # noqa: E501

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap

from ndport.translator.analyses.dependences import private_axis
from ndport.translator.analyses.effects import Symbol, symbols
from ndport.translator.analyses.interleaving import is_counted
from ndport.translator.analyses.stages import Group, Node, Stage, Stages, as_stages
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Var
from ndport.translator.ir.statements import Alloc, Body, Comment, For, If, Let, Statement, Store
from ndport.translator.passes.common.loop_tools import fresh_copy, named, without_comments
from ndport.translator.passes.common.rewriting import BodyBuilder, Substitution, map_inner
from ndport.translator.passes.transforms.bands import Crossing, band_count, front_rows
from ndport.translator.passes.transforms.site import IN_ORDER, Site, told


def skew(
    site: Site,
    most: int,
    points: int,
    least_points: int,
    totals: Callable[[Expr], Mapping[Var, Load]] = lambda _: {},
) -> Body | None:
    """Up to `most` steps, on `points` elements at a time. A thread takes `least_points` or more.

    `totals` tells where a band keeps each accumulator of the present step.
    """
    loop, band = site.loop, Var("band", INT)
    kept = totals(band if site.threads else sizes.ZERO)
    if not is_counted(loop) or site.effects.of(loop).exits or (hoisted := _hoisted(site)) is None:
        return None
    allocations, body = hoisted
    written = site.effects.of_body(body).writes.difference(kept)
    grids = frozenset(x for x in written if isinstance(x, Buffer) and not _is_record(x, site))
    if (stages := as_stages(body, grids, site.inside, site.accesses, site.unrolled)) is None:
        return None
    for stage in stages.all:
        assigned = {each for each in _outer_writes(stage, site) if isinstance(each, Var)}
        if assigned.difference(kept if stage.sweep else ()):
            return None
    start = Var(f"{loop.var.name.strip('_') or 'step'}0", INT)
    scalars = _Scalars(site, sizes.sub(loop.var, start), most, written)
    prologue, stages.nodes = scalars.split(stages.nodes, {})
    if not site.effects.of_body(prologue).uses.isdisjoint(kept):
        return None
    lets: list[Statement] = []
    rows = named(front_rows(stages, points), "rows", lets)
    bands: Expr = sizes.ONE
    steps: Expr = sizes.size(most)
    if site.threads:
        bands = named(band_count(stages, least_points // most), "bands", lets)
        steps = named(_steps_that_fit(stages, bands, most), "together", lets)
    stop = sizes.minimum(sizes.add(start, steps), loop.stop)

    def over_steps(step: Callable[[Expr], Body]) -> Body:
        depth = sizes.mul(stages.skew, scalars.place)
        body = *starmap(Let, kept.items()), *step(depth), *(Store(x, v) for v, x in kept.items())
        return (replace(loop, start=start, stop=stop, body=body, comments=()),)

    depth = sizes.add(sizes.mul(stages.skew, sizes.sub(steps, 1)), stages.lag)
    depth = named(depth, "deepest", lets)
    block = Crossing(stages, over_steps, depth, rows, bands, band=band).body()
    if scalars.is_needed:
        ahead = replace(loop, start=start, stop=stop, body=prologue, schedule=IN_ORDER, comments=())
        block = (*map(Alloc, scalars.tables), *fresh_copy((ahead,)), *block)
    note = Comment(f"Up to {most} steps cross the grid together, each behind the one before.")
    blocks = replace(
        loop, var=start, step=steps, body=block, schedule=IN_ORDER, comments=(*loop.comments, note)
    )
    return *allocations, *lets, told(blocks, f"skewed, {most} steps at a time")


def _steps_that_fit(stages: Stages, bands: Expr, most: int) -> Expr:
    """The gaps grow with each step, and must not meet."""
    if not stages.skew:
        return sizes.size(most)
    span = sizes.maximum(sizes.sub(stages.rows, 2 * stages.margin), 0)
    spare = sizes.maximum(
        sizes.sub(ops.op("quot", span, bands), 2 * (stages.lag + stages.reach)), 0
    )
    fitting = ops.op("quot", spare, sizes.size(2 * stages.skew))
    return sizes.maximum(sizes.minimum(fitting, most), 1)


def _hoisted(site: Site) -> tuple[Body, Body] | None:
    """The arrays that each step makes, which the steps then share, and the step without them."""
    allocations: list[Alloc] = []

    def without(body: Body) -> Body:
        builder = BodyBuilder()
        for statement in body:
            if isinstance(statement, Alloc):
                allocations.append(replace(statement, comments=()))
                builder.drop(statement)
            else:
                builder.add(
                    map_inner(statement, without) if isinstance(statement, If) else statement
                )
        return builder.finish()

    body = without(site.loop.body)
    own = {each.var for each in traverse.walk((site.loop,)) if isinstance(each, Let | For)}
    for buffer in (each.buffer for each in allocations):
        if buffer.growable or not all(own.isdisjoint(symbols(x)) for x in buffer.shape):
            return None
        if not all(map(site.facts.nonnegative, buffer.shape)):
            return None
    return tuple(allocations), body


def _is_record(buffer: Buffer, site: Site) -> bool:
    """Whether one statement stores an element for each step, and nothing reads it."""
    found = site.accesses.of_body(site.loop.body).get(buffer, ())
    stores = [s for s in traverse.walk(site.loop.body) if isinstance(s, Store)]
    own = [store for store in stores if store.target.buffer is buffer]
    if len(found) != 1 or len(own) != 1 or found[0].varying or not found[0].writes:
        return False
    return own[0] in site.loop.body and private_axis(found, site.loop.var, site.facts) is not None


def _outer_writes(stage: Stage, site: Site) -> frozenset[Symbol]:
    return site.effects.of_body(stage.body).writes - _own(stage)


class _Scalars:
    """Parts the step into what needs no grid, and the stages, which read its values from tables."""

    def __init__(self, site: Site, place: Expr, steps: int, written: frozenset[Symbol]) -> None:
        self.effects, self.place, self.steps = site.effects, place, sizes.size(steps)
        self.carried = {each for each in written if isinstance(each, Var)}
        self.tables: list[Buffer] = []
        self.is_needed = False

    def split(
        self, nodes: Sequence[Node], before: dict[Var, Expr]
    ) -> tuple[Body, tuple[Node, ...]]:
        """`before` has the names that the stages have for the carried variables' present values."""
        ahead, kept, known = list[Statement](), list[Node](), dict(before)

        def look_up(used: frozenset[Symbol]) -> Substitution:
            for var in sorted(self.carried & used - known.keys(), key=lambda each: each.serial):
                self.tables.append(Buffer(f"{var.name or 'value'}_at", var.dtype, (self.steps,)))
                entry, copy = Load(self.tables[-1], (self.place,)), Var(var.name, var.dtype)
                ahead.append(Store(entry, var))
                kept.append(Let(copy, entry))
                known[var] = copy
            return Substitution(known)

        for node in nodes:
            match node:
                case Stage():
                    renaming = look_up(self.effects.of_body(node.body).uses - _own(node))
                    node.body, node.row = (
                        renaming.body(node.body),
                        node.row and renaming.expression(node.row),
                    )
                    node.sweep = node.sweep and next(s for s in node.body if isinstance(s, For))
                    kept.append(node)
                    continue
                case Group(If() as branch, bodies):
                    header = look_up(symbols(branch.condition)).header(branch)
                    (then, first), (otherwise, second) = (self.split(x, known) for x in bodies)
                    assert isinstance(header, If)
                    ahead.append(If(branch.condition, then, otherwise))
                    kept.append(Group(header, (first, second)))
                    changed = self.effects.of(branch).writes
                case Group(loop, bodies):
                    look_up(self.effects.of(loop).uses)
                    kept.append(Group(loop, tuple(self.split(x, known)[1] for x in bodies)))
                    continue
                case Let(var, value) if value and not var.mutable:
                    if self.carried.isdisjoint(symbols(value)):
                        kept.append(node)
                        ahead += without_comments((node,))
                    else:
                        self.carried.add(var)
                        ahead.append(node)
                    continue
                case _:
                    self.is_needed = True
                    if isinstance(node, Let):
                        self.carried.add(node.var)
                    ahead.append(node)
                    changed = self.effects.of(node).writes
            known = {var: name for var, name in known.items() if var not in changed}
        self.is_needed |= bool(self.tables)
        return tuple(ahead), tuple(kept)


def _own(stage: Stage) -> set[Symbol]:
    return {each.var for each in stage.body if isinstance(each, Let)}
