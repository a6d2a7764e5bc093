"""Computes a costly temporary tile by tile, in shared memory, for the stencil that reads it.

Given `u[n], out[n]` with `n = 100000000`, `stage_producers` turns

    alloc flux: float64[n]
    for i in range(n):  # independent
      flux[i] = exp(sin(u[i])) * log(cos(u[i]))
    for j in range(n - 1):  # independent
      out[j] = flux[j + 1] - flux[j]

into

    for tile_x in range((n + 1022) // 1024):  # independent
      alloc flux: float64[1025]
      for t in range(1025):  # independent
        if 1024 * tile_x + t < n:
          flux[t] = exp(sin(u[1024 * tile_x + t])) * log(cos(u[1024 * tile_x + t]))
      for t in range(1024):  # independent
        if 1024 * tile_x + t < n - 1:
          out[1024 * tile_x + t] = flux[t + 1] - flux[t]

Each tile has a border as wide as the shifts, and `spread_nests` gives it a block. Only the border
is computed twice. A cheap producer that is only shifted is sooner computed at each use, which
`inline_nests` does. Legal for the same reason as that.
"""

from dataclasses import dataclass, replace
from math import prod

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import Timeline, as_axes, perfect_nest
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Op, Select, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Axis,
    Body,
    For,
    If,
    Let,
    Program,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import comments_inward, standing_for
from ndport.translator.passes.common.rewriting import Substitution, map_inner, map_procedure_bodies
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.machine import GPU, Card
from ndport.translator.passes.schedule.inline_nests import (
    Producer,
    as_producer,
    inlined,
)

_FREE = Schedule(independent=True)


@dataclass(frozen=True)
class _Stage:
    """A producer, and how its one reader reaches into it along the axes that are tiled."""

    producer: Producer
    shifts: dict[Load, tuple[int, ...]]
    rolled: tuple[bool, ...]

    @property
    def lows(self) -> tuple[int, ...]:
        return tuple(map(min, zip(*self.shifts.values(), strict=True)))

    @property
    def width(self) -> int:
        return self.producer.buffer.dtype.itemsize

    @property
    def is_costly(self) -> bool:
        """To compute at each use. Rolls of rolls always are, as their indices share nothing."""
        return any(self.rolled) or (len(self.shifts) - 1) * self.producer.cost >= Card.staged_cost

    def shape(self, sides: tuple[int, ...]) -> tuple[int, ...]:
        along = zip(sides, zip(*self.shifts.values(), strict=True), strict=True)
        return tuple(side + max(shifts) - min(shifts) for side, shifts in along)


def stage_producers(program: Program) -> Program:
    effects, estimates = EffectAnalysis(program), CardEstimates(program)
    sparing = replace(GPU, recompute_cost=Card.staged_cost - 1)

    def is_large(statement: Statement) -> bool:
        nest = perfect_nest(statement) if isinstance(statement, For) else []
        return estimates.points(nest) >= Card.staged_points

    def visit(old: Body) -> Body:
        old = tuple(map_inner(each, visit) for each in old)
        if sum(map(is_large, old)) < 2:
            return old
        body = list(inlined(old, effects, sparing))
        timeline, dropped = Timeline(tuple(body), effects), set[int]()
        for at, reader in reversed(list(enumerate(body))):
            if at in dropped or not (isinstance(reader, For) and is_large(reader)):
                continue
            stages = _stages(body, at, timeline, effects)
            if _pays(list(stages.values()), perfect_nest(reader), estimates):
                body[at] = _tiled(reader, [(body[place], x) for place, x in stages.items()])
                dropped.update(
                    stages, (timeline.declared[x.producer.buffer] for x in stages.values())
                )
        return tuple(each for at, each in enumerate(body) if at not in dropped) if dropped else old

    return map_procedure_bodies(program, visit)


def _sides(rank: int) -> tuple[int, ...]:
    return Card.staged_tile if rank > 1 else (prod(Card.staged_tile),)


def _pays(stages: list[_Stage], nest: list[For], estimates: CardEstimates) -> bool:
    sides = _sides(len(nest))
    room = sum(prod(each.shape(sides)) * each.width for each in stages)
    return (
        any(each.is_costly and each.width >= Card.staged_bytes for each in stages)
        and room <= Card.shared_bytes
        and all(estimates.trips(x) >= 4 * n for x, n in zip(nest[::-1], sides[::-1], strict=False))
    )


def _stages(
    body: list[Statement], at: int, timeline: Timeline, effects: EffectAnalysis
) -> dict[int, _Stage]:
    """By position, the producers that only the nest at one position reads."""
    reader = body[at]
    assert isinstance(reader, For)
    nest, found = perfect_nest(reader), dict[int, _Stage]()
    if not as_axes(nest) or not all(x.schedule.independent and not state(x.stop) for x in nest):
        return found
    if not all(isinstance(each, Let | Assign | Store) for each in nest[-1].body):
        return found
    values = (value for each in nest[-1].body for value in traverse.read_expressions(each))
    if any(isinstance(x, Select) and x.guarded for v in values for x in traverse.subexpressions(v)):
        return found
    for buffer in sorted(effects.of(reader).reads, key=lambda symbol: symbol.serial):
        place, *later = timeline.uses[buffer]
        if buffer not in timeline.declared or later != [at] or timeline.writes[buffer] != [place]:
            continue
        producer, inputs = as_producer(body[place]), effects.of(body[place]).reads
        if not producer or buffer in inputs or timeline.written_between(inputs, place, at + 1):
            continue
        if stage := _stage(producer, nest):
            found[place] = stage
    return found


def _stage(producer: Producer, nest: list[For]) -> _Stage | None:
    buffer, rank = producer.buffer, len(_sides(len(nest)))
    reads = [each for each in traverse.elements(nest[-1].body) if each.buffer is buffer]
    tiled = [loop.var for loop in nest[-rank:]]
    if not reads or len(buffer.shape) < rank or len({each.indices[:-rank] for each in reads}) != 1:
        return None
    outer = {loop.var for loop in nest[:-rank]}
    if any(state(x) or traverse.variables(x) - outer for x in reads[0].indices[:-rank]):
        return None
    shifts: dict[Load, tuple[int, ...]] = {}
    for read in reads:
        found = list(map(_shift, read.indices[-rank:], tiled, buffer.shape[-rank:]))
        if None in found:
            return None
        shifts[read] = tuple(each or 0 for each in found)
    along = zip(*(read.indices[-rank:] for read in reads), strict=True)
    return _Stage(producer, shifts, tuple(any(isinstance(x, Op) for x in each) for each in along))


def _shift(index: Expr, counter: Var, extent: Expr) -> int | None:
    """How far an index is from a counter; that of a roll, modulo the extent."""

    def plain(value: Expr) -> Expr:
        match value:
            case Op("wrap" | "mod", (position, length)) if length == extent:
                return plain(position)
            case Op():
                return value
        return traverse.map_operands(value, plain)

    if not isinstance(index, Op):
        return sizes.literal(sizes.sub(index, counter))
    distance = sizes.sub(plain(index), counter)
    turned = (sizes.literal(sizes.add(distance, sizes.mul(k, extent))) for k in (0, 1, -1))
    return next((each for each in turned if each is not None), None)


def _tiled(reader: For, stages: list[tuple[Statement, _Stage]]) -> Statement:
    nest = perfect_nest(comments_inward(reader))
    sides = _sides(len(nest))
    outer, tiled = nest[: -len(sides)], nest[-len(sides) :]
    tiles = [
        Axis(Var(f"tile_{name}", INT), sizes.floordiv(sizes.add(loop.stop, side - 1), side))
        for loop, side, name in zip(tiled, sides, "yx"[-len(sides) :], strict=True)
    ]
    corner = [sizes.mul(side, tile.var) for side, tile in zip(sides, tiles, strict=True)]
    inside = [Axis(Var("", INT), sizes.size(side)) for side in sides]
    places = {x.var: sizes.add(c, own.var) for x, c, own in zip(tiled, corner, inside, strict=True)}
    steps: Body = ()
    elements: dict[Expr, Expr] = {}
    for source, stage in stages:
        old = stage.producer.buffer
        tile = Buffer(old.name or "tile", old.dtype, tuple(map(sizes.size, stage.shape(sides))))
        steps += standing_for(
            (Alloc(tile), *_filling(tile, stage, corner)), *traverse.walk([source])
        )
        for read, shifts in stage.shifts.items():
            along = zip(inside, shifts, stage.lows, strict=True)
            elements[read] = Load(tile, tuple(sizes.add(x.var, k - low) for x, k, low in along))

    def staged(value: Expr) -> Expr:
        return elements.get(value) or traverse.map_operands(value, staged)

    body = Substitution(places).body(traverse.map_expressions(x, staged) for x in nest[-1].body)
    fits = ops.all_of(*(ops.op("lt", places[loop.var], loop.stop) for loop in tiled))
    steps += _loops(inside, (If(fits, body),), reader.schedule)
    around = [Axis(loop.var, loop.stop) for loop in outer] + tiles
    return replace(_loops(around, steps, reader.schedule)[0], origins=reader.origins)


def _filling(tile: Buffer, stage: _Stage, corner: list[Expr]) -> Body:
    axes = [Axis(Var("", INT), side) for side in tile.shape]
    buffer, rank = stage.producer.buffer, len(axes)
    names: list[Statement] = []
    tests: list[Expr] = []
    indices = list(next(iter(stage.shifts)).indices[:-rank])
    along = zip(axes, corner, stage.lows, stage.rolled, buffer.shape[-rank:], strict=True)
    for axis, start, low, is_rolled, extent in along:
        index = sizes.add(start, axis.var, low)
        fits = ops.all_of(
            *[ops.op("ge", index, sizes.ZERO)] * (low < 0), ops.op("lt", index, extent)
        )
        if is_rolled:
            turned = ops.select(fits, index, ops.op("mod", index, extent))
            names.append(Let(index := Var("turned", INT), turned))
            fits = ops.op("lt", index, extent)
        tests.append(fits)
        indices.append(index)
    lets = stage.producer.at(Load(buffer, tuple(indices)))
    assert lets[-1].value is not None
    store = Store(Load(tile, tuple(axis.var for axis in axes)), lets[-1].value)
    return _loops(axes, (*names, If(ops.all_of(*tests), (*lets[:-1], store))), _FREE)


def _loops(axes: list[Axis], body: Body, schedule: Schedule) -> Body:
    for axis in reversed(axes):
        body = (For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, body, schedule=schedule),)
    return body
