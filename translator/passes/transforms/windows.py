"""Gives each thread a copy of only those rows of a large array that its trips accumulate into.

Given `rows: int64[n], x[n], sums[n]` with `threads`, `parallelise` turns

    for i in range(n):
      sums[rows[i]] = sums[rows[i]] + x[i]

into

    let parts: int64 = int64(min(float64(max(n, 0)) / 5000.0, float64(thread_count())))
    if parts >= 4:
      alloc edges: int64[parts, 4]
      alloc place_at: int64[parts + 1]
      place_at[0] = 0
      for part in range(parts):  # independent, threaded if True
        let count: int64 = max(n, 0)
        let first: int64 = quot(part * count, parts)
        let end: int64 = quot(part * count + count, parts)
        var low: int64 = n
        var high: int64 = -1
        for i in range(first, end):  # independent, simd, min(low), max(high)
          low = min(low, rows[i])
          high = max(high, rows[i])
        edges[part, 0] = low
        edges[part, 3] = high + 1
      var later: int64 = n
      var earlier: int64 = 0
      for part in range(parts - 1, -1, -1):
        edges[part, 2] = later
        later = min(later, edges[part, 0])
      for part in range(parts):
        edges[part, 1] = max(edges[part, 0], min(earlier, edges[part, 3]))
        earlier = max(earlier, edges[part, 3])
        edges[part, 3] = max(edges[part, 0], edges[part, 3])
        edges[part, 2] = max(edges[part, 1], min(edges[part, 2], edges[part, 3]))
        let rows'1: int64 = edges[part, 1] - edges[part, 0] - edges[part, 2] + edges[part, 3]
        place_at[part + 1] = place_at[part] + rows'1 + 512
      let copied: int64 = place_at[parts]
      if float64(copied) <= float64(max(n, 0)) / 2.0 * float64(parts):
        alloc sums_parts: float64[copied]
        for part in range(parts):  # independent, threaded if True
          let low: int64 = edges[part, 0]
          let own_low: int64 = edges[part, 1]
          let own_high: int64 = edges[part, 2]
          let high: int64 = edges[part, 3]
          let shift: int64 = place_at[part] - low
          for t in range(low, own_low):  # independent, simd
            sums_parts[shift + t] = -0.0
          for t in range(own_high, high):  # independent, simd
            sums_parts[own_low - own_high + shift + t] = -0.0
          let count: int64 = max(n, 0)
          let first: int64 = quot(part * count, parts)
          let end: int64 = quot(part * count + count, parts)
          for i in range(first, end):
            if rows[i] < own_low or rows[i] >= own_high:
              let moved: int64 = shift if rows[i] < own_low else own_low - own_high + shift
              sums_parts[rows[i] + moved] = sums_parts[rows[i] + moved] + x[i]
            else:
              sums[rows[i]] = sums[rows[i]] + x[i]
        for share in range(parts):  # independent, threaded if True
          let count: int64 = max(n, 0)
          let first: int64 = quot(share * count, parts)
          let end: int64 = quot(share * count + count, parts)
          for part in range(parts):
            let low: int64 = edges[part, 0]
            let own_low: int64 = edges[part, 1]
            let own_high: int64 = edges[part, 2]
            let high: int64 = edges[part, 3]
            let shift: int64 = place_at[part] - low
            for t in range(max(low, first), min(own_low, end)):  # independent, simd
              sums[t] = sums[t] + sums_parts[shift + t]
            for t in range(max(own_high, first), min(high, end)):  # independent, simd
              sums[t] = sums[t] + sums_parts[own_low - own_high + shift + t]
      else:
        for i in range(n):
          sums[rows[i]] = sums[rows[i]] + x[i]
    else:
      for i in range(n):
        sums[rows[i]] = sums[rows[i]] + x[i]

Neighbouring trips often update neighbouring rows, as in a sparse product or the assembly of finite
elements. A first pass finds each part's window. Its rows that lie above all earlier windows and
below all later ones are the part's own, and need no copy. That is legal where `privatise` is, if
the rows follow from what the loop leaves as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

from ndport.translator.analyses.reductions import accumulators
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FLOAT, INT, Bound, Buffer, Expr, Load, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Comment,
    For,
    If,
    Let,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import (
    fresh_copy,
    named,
    standing_for,
    without_comments,
)
from ndport.translator.passes.common.rewriting import Substitution, rebuild
from ndport.translator.passes.machine import CPU
from ndport.translator.passes.transforms.parts import one_part, over_parts, slice_for
from ndport.translator.passes.transforms.privatise import neutral
from ndport.translator.passes.transforms.site import IN_ORDER, Site, told

# A window runs from its first edge to its last, and the part owns the rows between the inner two.
_EDGES = ("low", "own_low", "own_high", "high")


def privatise_windows(
    site: Site, buffer: Buffer, combiner: str, parts: Var, most: Expr, otherwise: Body
) -> Body | None:
    """`otherwise` runs if the copies have more than `most` elements on average."""
    if not buffer.shape or site.effects.of(site.loop).fails:
        return None
    edges = Buffer("edges", INT, (parts, sizes.size(len(_EDGES))))
    places = Buffer("place_at", INT, (sizes.add(parts, 1),))
    windows = _Windows(site, buffer, combiner, parts, edges, places)
    if (finding := windows.finding()) is None:
        return None
    total = Bound("copied", INT)
    copies = Buffer(f"{buffer.name or 'result'}_parts", buffer.dtype, (total, *buffer.shape[1:]))
    elements = reduce(partial(ops.op, "mul"), (ops.cast(each, FLOAT) for each in copies.shape))
    are_narrow = ops.op("le", elements, ops.op("mul", most, ops.cast(parts, FLOAT)))
    note = Comment(
        "Each thread finds the rows that it updates, and copies those that others may too."
    )
    source = Statement(origins=site.loop.origins)
    before = (*finding, Let(total, Load(windows.places, (parts,))))
    shared = (
        Alloc(copies),
        windows.accumulating(copies),
        *standing_for((windows.combining(copies),), source),
    )
    return *standing_for(before, replace(source, comments=(note,))), If(
        are_narrow, shared, otherwise
    )


@dataclass(frozen=True)
class _Side:
    """The rows of a window below or above those that its part owns."""

    start: Expr
    stop: Expr
    shift: Expr  # how far their copy lies from them

    def __call__(self, copies: Buffer, at: tuple[Expr, ...]) -> Load:
        return Load(copies, (sizes.add(at[0], self.shift), *at[1:]))


@dataclass(frozen=True)
class _Windows:
    site: Site
    buffer: Buffer
    combiner: str
    parts: Var
    edges: Buffer
    places: Buffer  # where its copy starts, and so where the one before ends

    def finding(self) -> Body | None:
        loop, effects, part = self.site.loop, self.site.effects, Var("part", INT)
        low, high = Var("low", INT, mutable=True), Var("high", INT, mutable=True)

        def note(statement: Statement) -> Body:
            match statement:
                case Store(Load(self.buffer, (row, *_))):
                    return Assign(low, ops.op("min", low, row)), Assign(
                        high, ops.op("max", high, row)
                    )
                case For():
                    return (replace(statement, schedule=Schedule()),)
            return (statement,)

        search = slice_for(replace(loop, body=rebuild(loop.body, note)), {low, high})
        if not effects.of(search).reads.isdisjoint(effects.of(loop).writes):
            return None
        lets, own = one_part(search, part, self.parts)
        first, _, _, last = self._edges(part)
        body = (
            *(*lets, Let(low, self.buffer.shape[0]), Let(high, sizes.size(-1)), own),
            *(Store(first, low), Store(last, sizes.add(high, 1))),
        )
        return (
            *(Alloc(self.edges), Alloc(self.places), Store(Load(self.places, (ZERO,)), ZERO)),
            *without_comments(fresh_copy((over_parts(loop, part, self.parts, body, Schedule()),))),
            *self._sharing_out(),
        )

    def _sharing_out(self) -> Body:
        """Finds the inner edges and the copies' places. An empty window starts at the end."""
        later, earlier = Var("later", INT, mutable=True), Var("earlier", INT, mutable=True)
        back, part = Var("part", INT), Var("part", INT)
        low, _, own_high, _ = self._edges(back)
        downwards = Store(own_high, later), Assign(later, ops.op("min", later, low))
        low, own_low, own_high, high = self._edges(part)
        here, following = (Load(self.places, (sizes.add(part, k),)) for k in (0, 1))
        copied = Bound("rows", INT)
        upwards = (
            Store(own_low, ops.op("max", low, ops.op("min", earlier, high))),
            Assign(earlier, ops.op("max", earlier, high)),
            Store(high, ops.op("max", low, high)),
            Store(own_high, ops.op("max", own_low, ops.op("min", own_high, high))),
            Let(copied, sizes.add(sizes.sub(own_low, low), sizes.sub(high, own_high))),
            Store(following, sizes.add(here, copied, self._gap())),
        )
        end = sizes.size(-1)
        return (
            *(Let(later, self.buffer.shape[0]), Let(earlier, ZERO)),
            For(back, sizes.sub(self.parts, 1), end, end, downwards, True, IN_ORDER),
            For(part, ZERO, self.parts, ONE, upwards, schedule=IN_ORDER),
        )

    def accumulating(self, copies: Buffer) -> For:
        loop, part, lets = self.site.loop, Var("part", INT), list[Statement]()
        below, above = self._sides(part, lets)
        empty = neutral(self.combiner, copies.dtype)

        def cleared(side: _Side) -> Statement:
            return self._over_rows(side.start, side.stop, lambda at: Store(side(copies, at), empty))

        def updated(store: Statement) -> Body:
            if not isinstance(store, Store) or store.target.buffer is not self.buffer:
                return (store,)
            row = store.target.indices[0]
            is_below, is_above = compare("lt", row, below.stop), compare("ge", row, above.start)
            names = list[Statement]()
            shift = named(ops.select(is_below, below.shift, above.shift), "moved", names)
            copy = Substitution(
                accesses={self.buffer: partial(replace(below, shift=shift), copies)}
            )
            choice = If(ops.any_of(is_below, is_above), (*names, copy.statement(store)), (store,))
            return standing_for(without_comments((choice,)), store)

        cuts, own = one_part(loop, part, self.parts)
        body = *lets, cleared(below), cleared(above), *cuts, *rebuild((own,), updated)
        schedule = Schedule(reductions=accumulators(loop, self.site.effects) or ())
        shared = replace(over_parts(loop, part, self.parts, body, schedule), comments=())
        return told(shared, "each thread has its own copy of the rows that it accumulates into")

    def combining(self, copies: Buffer) -> For:
        """Each thread takes some rows of the array, through all the copies in order."""
        share, part, lets = Var("share", INT), Var("part", INT), list[Statement]()
        every = For(Var("", INT), ZERO, self.buffer.shape[0], ONE, ())
        cuts, own = one_part(every, share, self.parts)

        def added(side: _Side) -> Statement:
            def step(at: tuple[Expr, ...]) -> Store:
                element = Load(self.buffer, at)
                return Store(element, ops.op(self.combiner, element, side(copies, at)))

            start, stop = sizes.maximum(side.start, own.start), sizes.minimum(side.stop, own.stop)
            return self._over_rows(start, stop, step)

        rows = tuple(map(added, self._sides(part, lets)))
        body = *cuts, For(part, ZERO, self.parts, ONE, (*lets, *rows), schedule=IN_ORDER)
        return over_parts(every, share, self.parts, body, Schedule())

    def _gap(self) -> Expr:
        """The rows between two threads' copies."""
        row = sizes.maximum(sizes.mul(*self.buffer.shape[1:]), 1)
        return sizes.add(sizes.floordiv(CPU.thread_gap // self.buffer.dtype.itemsize - 1, row), 1)

    def _edges(self, part: Var) -> list[Load]:
        return [Load(self.edges, (part, sizes.size(at))) for at in range(len(_EDGES))]

    def _sides(self, part: Var, lets: list[Statement]) -> tuple[_Side, _Side]:
        pairs = zip(self._edges(part), _EDGES, strict=True)
        low, own_low, own_high, high = (named(edge, name, lets) for edge, name in pairs)
        shift = named(sizes.sub(Load(self.places, (part,)), low), "shift", lets)
        upper = sizes.add(shift, sizes.sub(own_low, own_high))
        return _Side(low, own_low, shift), _Side(own_high, high, upper)

    def _over_rows(
        self, start: Expr, stop: Expr, store: Callable[[tuple[Expr, ...]], Store]
    ) -> Statement:
        at = tuple(Var("", INT) for _ in self.buffer.shape)
        bounds = [(start, stop), *((ZERO, extent) for extent in self.buffer.shape[1:])]
        nest: Statement = store(at)
        for var, (first, end) in reversed(list(zip(at, bounds, strict=True))):
            nest = For(var, first, end, ONE, (nest,), schedule=Schedule(True))
        return nest
