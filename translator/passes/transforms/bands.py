"""Takes stages across their grids together, a few rows at a time. `skew` and `shift` use it.

A front moves down the rows, and each stage works as far behind it as its depth says. For threads,
the rows are cut into bands. A band's stages stay their depth away from its ends, so that bands are
independent. Then the gaps between the bands are closed, which are independent too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ndport.translator.analyses.reductions import Reductions
from ndport.translator.analyses.stages import Group, Node, Stage, Stages, unwrapped
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Buffer, Expr, Load, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO, Int
from ndport.translator.ir.statements import Body, Comment, For, If, Schedule, Statement
from ndport.translator.passes.common.loop_tools import fresh_copy, named, without_comments
from ndport.translator.passes.common.rewriting import Substitution, inherit
from ndport.translator.passes.transforms.site import IN_ORDER

_SERIAL = Schedule(threaded=FALSE)


@dataclass(frozen=True)
class Crossing:
    stages: Stages
    # Runs a body for each step. Its argument makes the body, from the depth of the step.
    over_steps: Callable[[Callable[[Expr], Body]], Body]
    depth: Expr  # of the last stage of the last step
    rows: Expr  # that a front takes
    bands: Expr = ONE
    reductions: Reductions = ()
    band: Var = field(default_factory=lambda: Var("band", INT))

    def body(self) -> Body:
        stages, depth = self.stages, self.depth
        if self.bands == ONE and not stages.is_periodic:
            return (self._fronts(ZERO, sizes.add(stages.rows, depth), None),)
        start = sizes.size(stages.margin) if stages.is_periodic else sizes.neg(depth)
        stop = sizes.sub(stages.rows, start)
        if self.bands == ONE:
            return self._fronts(start, stop, (start, stop, ONE)), *self._ends(start, stop)
        closing, band = Var("closing", INT), self.band
        before, lets = list[Statement](), list[Statement]()
        span = named(sizes.maximum(sizes.sub(stop, start), 0), "span", before)

        def cut(number: Expr) -> Expr:
            return sizes.add(start, ops.op("quot", sizes.mul(number, span), self.bands))

        is_gap = compare("eq", closing, 1)
        low = named(cut(band), "low", lets)
        high = named(ops.select(is_gap, low, cut(sizes.add(band, 1))), "high", lets)
        last_front = ops.select(is_gap, sizes.add(low, sizes.mul(2, depth)), high)
        slope = named(ops.select(is_gap, sizes.size(-1), ONE), "slope", lets)
        body: Body = (*lets, self._fronts(low, last_front, (low, high, slope)))
        if stages.is_periodic:
            body = (If(compare("lt", band, closing), self._ends(start, stop), body),)
        schedule = Schedule(True, self.reductions, threaded=compare("gt", self.bands, 1))
        note = Comment("Each thread takes a band of rows, and then closes the gap before it.")
        bands = For(band, ZERO, self.bands, ONE, body, schedule=schedule)
        return *before, For(
            closing, ZERO, sizes.size(2), ONE, (bands,), schedule=IN_ORDER, comments=(note,)
        )

    def _fronts(self, start: Expr, stop: Expr, band: tuple[Expr, Expr, Expr] | None) -> For:
        front = Var("front", INT)

        def window(depth: Expr) -> tuple[Expr, Expr]:
            first = sizes.sub(front, depth)
            end = sizes.add(first, self.rows)
            if band is None:
                return first, end
            low, high, inset = *band[:2], sizes.mul(band[2], depth)
            first = sizes.maximum(first, sizes.add(low, inset))
            return first, sizes.minimum(end, sizes.sub(high, inset))

        def step(depth: Expr) -> Body:
            names: list[Statement] = []
            depth = named(depth, "depth", names)
            windows: dict[int, tuple[Expr, Expr]] = {}
            for lag in sorted({stage.lag for stage in self.stages.all if stage.row is not None}):
                first, end = window(sizes.add(depth, lag))
                if band is not None:
                    first, end = named(first, "first", names), named(end, "end", names)
                windows[lag] = first, end

            def placed(stage: Stage) -> Body:
                return () if stage.row is None else self._inner(stage, *windows[stage.lag])

            return *names, *_written(self.stages.nodes, placed)

        return For(front, start, stop, self.rows, self.over_steps(step), schedule=_SERIAL)

    def _inner(self, stage: Stage, first: Expr, end: Expr) -> Body:
        """Far from the ends of the rows, where no index wraps around."""
        plain = Substitution()
        for grid, axis in self.stages.axes.items() if self.stages.is_periodic else ():

            def element(at: tuple[Expr, ...], grid: Buffer = grid, axis: int = axis) -> Load:
                row = unwrapped(at[axis], grid.shape[axis])
                return Load(grid, (*at[:axis], row, *at[axis + 1 :]))

            plain.accesses[grid] = element
        body = _within(stage, first, end)
        return plain.body(body) if stage.sweep else body

    def _ends(self, start: Expr, stop: Expr) -> Body:
        def step(depth: Expr) -> Body:
            names: list[Statement] = []
            depth = named(depth, "depth", names)

            def placed(stage: Stage) -> Body:
                if stage.row is None:
                    return stage.body
                side, inset = Var("side", INT), sizes.add(depth, stage.lag)
                top = sizes.add(start, inset)
                bottom = sizes.maximum(sizes.sub(stop, inset), top)
                is_top = compare("eq", side, 0)
                first, end = (
                    ops.select(is_top, ZERO, bottom),
                    ops.select(is_top, top, self.stages.rows),
                )
                body = _within(stage, first, end)
                return (For(side, ZERO, sizes.size(2), ONE, body, schedule=_SERIAL),)

            return *names, *_written(self.stages.nodes, placed)

        first, *rest = without_comments(fresh_copy(self.over_steps(step)))
        note = Comment("The rows at both ends, which depend on each other.")
        return replace(first, comments=(note,)), *rest


def band_count(stages: Stages, least_points: int) -> Expr:
    """So many that each is worth a thread, and that the gaps of one step stay apart."""
    assert stages.main
    height = 2 * (stages.lag + stages.reach) + 1
    most = sizes.floordiv(sizes.sub(stages.rows, 2 * stages.margin), height)
    busy = sizes.floordiv(sizes.mul(*stages.main.shape), max(least_points, 1))
    return sizes.maximum(sizes.minimum(ops.op("thread_count"), most, busy), 1)


def front_rows(stages: Stages, points: Int) -> Expr:
    assert stages.main
    axis, shape = stages.axes[stages.main], stages.main.shape
    row = sizes.maximum(sizes.mul(*shape[:axis], *shape[axis + 1 :]), 1)
    return sizes.maximum(sizes.floordiv(points, row), 1)


def _within(stage: Stage, first: Expr, end: Expr) -> Body:
    assert stage.row is not None
    if (loop := stage.sweep) is None:
        is_due = ops.all_of(compare("le", first, stage.row), compare("lt", stage.row, end))
        return (inherit(If(is_due, without_comments(stage.body)), *stage.body),)
    shift = sizes.sub(stage.row, loop.var)
    start = sizes.maximum(loop.start, sizes.sub(first, shift))
    return (replace(loop, start=start, stop=sizes.minimum(loop.stop, sizes.sub(end, shift))),)


def _written(nodes: Sequence[Node], placed: Callable[[Stage], Body]) -> Body:
    result: list[Statement] = []
    for node in nodes:
        if isinstance(node, Stage):
            result += placed(node)
        elif isinstance(node, Group):
            bodies = [_written(body, placed) for body in node.bodies]
            result.append(traverse.map_bodies(node.statement, lambda _: bodies.pop(0)))  # noqa: B023
        else:
            result.append(node)
    return tuple(result)
