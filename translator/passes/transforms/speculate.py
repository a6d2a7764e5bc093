"""Time tiling for a loop whose steps have reductions, such as a residual that ends it.

Given `u[n], v[n], count: int64, errors[count]` with `steps = 4`, `schedule_loops` turns

    for step in range(count):
      for i in range(1, n - 1):
        v[i] = u[i - 1] + u[i + 1]
      var error: float64 = 0.0
      for i in range(1, n - 1):
        error = error + abs(v[i] - u[i])
        u[i] = v[i]
      errors[step] = error

into

    for first in range(0, count, 4):
      alloc error_at: float64[1, 4]
      for t in range(1):
        for t'1 in range(4):
          error_at[t, t'1] = 0.0
      for step0 in range(first, min(first + 4, count), 4):
        for front in range(0, n + 7, 2048):  # threaded if False
          for step in range(step0, min(min(step0 + 4, first + 4), count)):
            var error: float64 = error_at[0, step - first]
            let depth: int64 = 2 * step - 2 * step0
            for i in range(max(front - depth, 1), min(front - depth + 2048, n - 1)):  # independent
              v[i] = u[i - 1] + u[i + 1]
            for i in range(max(front - depth - 1, 1), min(front - depth + 2047, n - 1)):  # independent, add(error)
              error = error + abs(v[i] - u[i])
              u[i] = v[i]
            error_at[0, step - first] = error
      for step in range(first, min(first + 4, count)):
        var error: float64 = 0.0
        error = error + error_at[0, step - first]
        errors[step] = error

The grids take a block of steps first, and leave each step's totals in a table. The scalars follow.
If those may end the loop, the grids are saved before each block. When a trial of the scalars ends
within it, they are restored, and the loop goes on step by step. It also begins so, which bounds
the loss where few steps are needed.
"""  # noqa: E501

from collections.abc import Callable, Iterator
from dataclasses import replace

from ndport.translator.analyses.interleaving import is_counted
from ndport.translator.analyses.residuals import Step, as_exit, as_step, reductions_of
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import (
    BOOL,
    FALSE,
    INT,
    TRUE,
    Buffer,
    Expr,
    Load,
    Var,
    next_serial,
)
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Axis,
    Block,
    Body,
    Check,
    Comment,
    Exit,
    For,
    If,
    Let,
    Resize,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.arrays.expand_computes import nest
from ndport.translator.passes.common.loop_tools import assigning, fresh_copy, without_comments
from ndport.translator.passes.common.rewriting import inherit, rebuild
from ndport.translator.passes.transforms.site import IN_ORDER, Site
from ndport.translator.passes.transforms.skew import skew

ENDLESS = Var("steps", INT)  # the stop of a `for` that stands for a `while`


def as_counted(loop: While) -> For:
    return For(
        Var("step", INT),
        ZERO,
        ENDLESS,
        ONE,
        loop.body,
        origins=loop.origins or loop.body[-1].origins,
    )


class Speculation:
    """Writes a loop in blocks of `most` steps."""

    def __init__(self, site: Site, step: Step, most: int) -> None:
        self.site, self.step, self.most = site, step, most
        self.loop, self.effects = site.loop, site.effects
        self.first = Var("first", INT)  # step of a block
        self.parts = ops.op("thread_count") if site.threads else ONE
        nests = (each for each in traverse.walk(step.body) if id(each) in step.nests)
        # For each reduction of each nest: its own accumulator, and the table of its totals.
        self.totals = {
            (id(each), var): (combiner, _fresh(var), self._table(var))
            for each in nests
            for combiner, var in reductions_of(each)
        }

    @staticmethod
    def of(site: Site, most: int) -> "Speculation | None":
        step = as_step(site.loop, site.effects) if is_counted(site.loop) else None
        if step is None or (site.loop.stop is ENDLESS and not step.may_end):
            return None
        return Speculation(site, step, most)

    def form(self, points: int, least_points: int, least_bytes: int) -> Body | None:
        """A loop that may end runs in blocks only if its grids have `least_bytes`."""
        if not self.step.may_end:
            return self.usual_path(points, least_points)
        if (ahead := self._ahead(self._whole_block, points, least_points)) is None:
            return None
        loop, copies = self.loop, self._copies()
        if not copies:
            return None
        done, goes_on = Var("done", INT, mutable=True), Var("goes_on", BOOL, mutable=True)
        taken = (*self._scalars(self._whole_block, _untested), Assign(done, self._whole_block))
        block = (
            Let(self.first, done),
            *(each for pair in copies.items() for each in _copy(*pair)),
            *ahead,
            self._trial(goes_on),
            If(
                goes_on,
                taken,
                tuple(x for grid, saved in copies.items() for x in _copy(saved, grid)),
            ),
        )
        left = compare("ge", sizes.sub(loop.stop, self.most), done)
        blocks = While(goes_on if loop.stop is ENDLESS else ops.all_of(goes_on, left), block)
        grid = max(copies, key=lambda each: len(each.shape))
        count = least_bytes // grid.dtype.itemsize // len(copies)
        note = Comment("Steps run ahead of their tests in blocks. One that runs too far is undone.")
        large = (*map(Alloc, copies.values()), Let(goes_on, TRUE), blocks)
        body = (
            *self._one_by_one(done),
            If(compare("ge", sizes.mul(*grid.shape), count), large, comments=(note,)),
        )
        going = TRUE if loop.stop is ENDLESS else compare("lt", done, loop.stop)
        return Let(done, loop.start), inherit(While(going, body), loop)

    def usual_path(self, points: int, least_points: int) -> Body | None:
        """The blocks, as they run while the loop does not end."""
        loop = self.loop
        stop = sizes.minimum(self._whole_block, loop.stop)
        if (ahead := self._ahead(stop, points, least_points)) is None:
            return None
        copies = self._copies() if self.step.may_end else {}
        saving = (each for pair in copies.items() for each in (Alloc(pair[1]), *_copy(*pair)))
        body = (*saving, *ahead, *self._scalars(stop, _untested))
        step = sizes.size(self.most)
        return (replace(loop, var=self.first, step=step, body=body, schedule=IN_ORDER),)

    @property
    def _whole_block(self) -> Expr:
        return sizes.add(self.first, self.most)

    def _table(self, total: Var) -> Buffer:
        shape = (self.parts, sizes.size(self.most))
        return Buffer(f"{total.name or 'total'}_at", total.dtype, shape)

    def _entry(self, table: Buffer, part: Expr, step: Expr) -> Load:
        return Load(table, (part, sizes.sub(step, self.first)))

    def _over_block(self, stop: Expr, body: Body) -> For:
        loop = replace(self.loop, start=self.first, stop=stop, body=body, comments=())
        (copy,) = fresh_copy((loop,))
        assert isinstance(copy, For)
        return copy

    def _one_by_one(self, done: Var) -> Body:
        start = Var("first", INT)
        stop = sizes.add(start, self.most)
        stop = stop if self.loop.stop is ENDLESS else sizes.minimum(stop, self.loop.stop)
        steps = replace(self.loop, start=start, stop=stop, comments=())
        return Let(start, done), steps, Assign(done, stop)

    def _copies(self) -> dict[Buffer, Buffer]:
        work = replace(self.loop, body=self.step.on_grids(self.effects))
        grids = [each for each in self.effects.of(work).writes if isinstance(each, Buffer)]
        if any(each.growable for each in grids):
            return {}
        grids.sort(key=lambda each: each.serial)
        return {x: Buffer(f"saved_{x.name}".strip("_"), x.dtype, x.shape) for x in grids}

    def _ahead(self, stop: Expr, points: int, least_points: int) -> Body | None:
        """The grids' steps, on scalars of their own."""

        def reducing(statement: Statement) -> Body:
            own = {var: self.totals[id(statement), var][1] for _, var in reductions_of(statement)}
            return assigning((statement,), own) if own else (statement,)

        work = without_comments(self._with_nests(self.step.on_grids(self.effects), reducing))
        accumulators = {own: table for _, own, table in self.totals.values()}
        lets, loop = self._on_own_scalars(self._over_block(stop, work), {*accumulators})

        def totals(part: Expr) -> dict[Var, Load]:
            return {x: self._entry(table, part, loop.var) for x, table in accumulators.items()}

        site = replace(self.site, loop=loop)
        if (skewed := skew(site, self.most, points, least_points, totals)) is None:
            return None
        tables = (
            x for combiner, _, table in self.totals.values() for x in _cleared(table, combiner)
        )
        return *tables, *lets, *skewed

    def _on_own_scalars(self, loop: For, apart: set[Var]) -> tuple[Body, For]:
        carried = [x for x in self.effects.of(loop).writes if isinstance(x, Var) and x not in apart]
        copies = {var: _fresh(var) for var in sorted(carried, key=lambda each: each.serial)}
        (changed,) = assigning((loop,), copies)
        assert isinstance(changed, For)
        return tuple(Let(copy, var) for var, copy in copies.items()), changed

    def _with_nests(self, body: Body, change: Callable[[Statement], Body]) -> Body:
        def visit(each: Statement) -> Body:
            if id(each) in self.step.nests:
                return change(each)
            return (traverse.map_bodies(each, lambda arm: self._with_nests(arm, change)),)

        return tuple(new for each in body for new in visit(each))

    def _scalars(self, stop: Expr, change: Callable[[Statement], Body]) -> tuple[For]:
        """The steps, in which each nest only adds its totals."""

        def looked_up(statement: Statement) -> Iterator[Statement]:
            for _, var in reductions_of(statement):
                combiner, _, table = self.totals[id(statement), var]
                part = Var("part", INT) if self.site.threads else ZERO
                add = Assign(var, ops.op(combiner, var, self._entry(table, part, self.loop.var)))
                if isinstance(part, Var):
                    yield For(part, ZERO, self.parts, ONE, (add,), schedule=IN_ORDER)
                else:
                    yield add

        body = self._with_nests(self.step.body, lambda each: tuple(looked_up(each)))
        steps = self._over_block(stop, without_comments(rebuild(body, change)))
        return (replace(steps, schedule=IN_ORDER),)

    def _trial(self, goes_on: Var) -> Block:
        """Runs the scalars on copies, to learn whether the loop outlasts the block."""
        way_out = self.step.way_out

        def harmless(statement: Statement) -> Body:
            if isinstance(statement, Store | Resize):
                return ()
            return (as_exit(statement, way_out) if isinstance(statement, Check) else statement,)

        lets, steps = self._on_own_scalars(*self._scalars(self._whole_block, harmless), set())
        return Block(way_out, (Assign(goes_on, FALSE), *lets, steps, Assign(goes_on, TRUE)))


def _untested(statement: Statement) -> Body:
    return () if isinstance(statement, Exit) else (statement,)


def _fresh(var: Var) -> Var:
    return replace(var, serial=next_serial())


def _points(array: Buffer) -> tuple[list[Axis], tuple[Expr, ...]]:
    axes = [Axis(Var("", INT), extent) for extent in array.shape]
    return axes, tuple(axis.var for axis in axes)


def _copy(source: Buffer, target: Buffer) -> Body:
    axes, point = _points(source)
    return nest(axes, (Store(Load(target, point), Load(source, point)),))


def _cleared(table: Buffer, combiner: str) -> Body:
    axes, point = _points(table)
    start = Store(Load(table, point), ops.identity(combiner, table.dtype))
    return Alloc(table), *nest(axes, (start,), IN_ORDER)
