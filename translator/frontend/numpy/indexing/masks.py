"""Work on `a[mask]` done in place of the compaction, under the mask.

    z[abs(z) < h] = z[abs(z) < h] ** 2      becomes      z[i] = z[i] ** 2 where abs(z[i]) < h

Selections are always emitted as compactions. A masked store or a reduction then looks back over
the statements just emitted, and if it can restate its operand in the full arrays, it reads those
instead, which leaves the compaction dead. Nothing is remembered outside the statements, so an
evaluation that is taken back leaves no trace here.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from ndport.translator.frontend.core.builder import Builder, Hole, Indices
from ndport.translator.frontend.core.values import AXES, Shape, View
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, INT, Buffer, Expr, Load, Var
from ndport.translator.ir.traverse import (
    bodies,
    map_operands,
    subexpressions,
    substitute,
    variables,
)

_WINDOW = 300  # statements looked back over, so that long kernels take linear time
_STEPS = 200  # definitions that one question may open
_LARGEST = 400  # nodes in a restated expression
_CANDIDATES = 8  # earlier masks that a new one is compared with


@dataclass(frozen=True, eq=False)
class Counted(Hole):
    """Notes that `total` elements of the mask are not zero here."""

    mask: View = field(kw_only=True)
    total: Var = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class Compacted(Hole):
    """Notes that `result` holds the elements of `source` that a counted mask selects."""

    source: View = field(kw_only=True)
    result: Buffer = field(kw_only=True)


def holds(mask: View, at: Indices) -> Expr:
    return ops.cast(mask.read(at), BOOL)


def _latest_first(body: Sequence[ir.Statement]) -> Iterator[ir.Statement]:
    for statement in reversed(body):
        if type(statement) is Hole:
            yield from _latest_first(statement.body)
        else:
            yield statement


def _written(statement: ir.Statement) -> Iterator[Buffer]:
    match statement:
        case ir.Store(target) | ir.Compute(target):
            yield target.buffer
        case ir.Resize(buffer) | Compacted(result=buffer):
            yield buffer
        case ir.Call():
            yield from statement.buffers
        case ir.LibraryCall():
            yield from (arg.start.buffer for arg in statement.args if isinstance(arg, ir.Address))
    for body in (statement.body,) if isinstance(statement, Hole) else bodies(statement):
        for inner in body:
            yield from _written(inner)


class _Lost(Exception):
    """A value cannot be had from what memory holds now."""


class _History:
    """The latest statements of the body being built. A moment is a position among them."""

    def __init__(self, b: Builder) -> None:
        self.statements = list(islice(_latest_first(b.body), _WINDOW))[::-1]
        self.now = len(self.statements)
        self.steps = _STEPS
        self.writes: dict[Buffer, list[int]] = {}
        self.snapshots: dict[Var, tuple[Expr, int]] = {}
        self.counts: list[tuple[Counted, int]] = []
        for moment, statement in enumerate(self.statements):
            for buffer in _written(statement):
                self.writes.setdefault(buffer, []).append(moment)
            match statement:
                case Counted():
                    self.counts.insert(0, (statement, moment))
                case ir.Let(var, Load() as value) if not var.mutable:
                    self.snapshots[var] = value, moment

    def writer(self, buffer: Buffer, moment: int) -> tuple[ir.Statement | None, int]:
        """The last statement before a moment that wrote a buffer, and its own moment."""
        moments = self.writes.get(buffer, [])
        earlier = bisect_left(moments, moment)
        self.steps -= 1
        if not earlier or self.steps < 0:
            return None, 0
        return self.statements[moments[earlier - 1]], moments[earlier - 1]

    def unchanged(self, value: Expr, moment: int) -> Expr:
        for part in subexpressions(value):
            if isinstance(part, Load) and self.is_written_since(part, moment):
                raise _Lost
            if isinstance(part, Var) and part.mutable:
                raise _Lost
        return value

    def defined(self, load: Load, moment: int) -> tuple[Expr, int] | None:
        """An element as the elementwise operation that last filled its whole buffer."""
        statement, when = self.writer(load.buffer, moment)
        if not isinstance(statement, ir.Compute) or statement.combiner or statement.where:
            return None
        extents = {axis.var: axis.extent for axis in statement.axes}
        values = {}
        for own, index, extent in zip(
            statement.target.indices, load.indices, load.buffer.shape, strict=True
        ):
            if isinstance(own, Var) and extents.pop(own, None) == extent:
                values[own] = index
            elif extent != sizes.ONE:
                return None
        return None if extents else (substitute(statement.value, values), when)

    def origin(self, value: Expr, moment: int) -> Expr:
        """What a value was at a moment, in the oldest terms that still hold now."""
        earlier = None
        if isinstance(value, Load):
            earlier = self.defined(value, moment)
        elif isinstance(value, Var):
            earlier = self.snapshots.get(value)
        if earlier:
            with suppress(_Lost):
                return self.origin(*earlier)
        if isinstance(value, Load | Var):
            return self.unchanged(value, moment)
        return map_operands(value, lambda operand: self.origin(operand, moment))

    def spread(self, value: Expr, moment: int, number: Var, total: Expr, at: Indices) -> Expr:
        """A value of the selected element `number`, as one of the element `at` of the mask."""
        if number not in variables(value):
            return self.unchanged(value, moment)
        if isinstance(value, Load) and value.indices == (number,):
            if value.buffer.shape != (total,):
                raise _Lost
            if earlier := self.defined(value, moment):
                return self.spread(*earlier, number, total, at)
            statement, when = self.writer(value.buffer, moment)
            if isinstance(statement, Compacted):
                return self.unchanged(statement.source.read(at), when)
        if value is number or (isinstance(value, Load) and self.is_written_since(value, moment)):
            raise _Lost
        return map_operands(value, lambda operand: self.spread(operand, moment, number, total, at))

    def is_written_since(self, load: Load, moment: int) -> bool:
        return self.writes.get(load.buffer, [-1])[-1] >= moment

    def restate(self, value: Expr, number: Var, total: Expr, at: Indices) -> Expr | None:
        with suppress(_Lost):
            result = self.spread(value, self.now, number, total, at)
            if next(islice(subexpressions(result), _LARGEST, None), None) is None:
                return result
        return None


def known_count(b: Builder, mask: View) -> Var | None:
    """The count of an earlier mask with the same values."""
    history, at = _History(b), AXES[: mask.ndim]

    def origin(view: View, moment: int) -> Expr | None:
        history.steps = _STEPS
        with suppress(_Lost):
            return history.origin(holds(view, at), moment)
        return None

    candidates = [(note, when) for note, when in history.counts if note.mask.shape == mask.shape]
    ours = origin(mask, history.now) if candidates else None
    for note, moment in candidates[:_CANDIDATES]:
        if ours is not None and origin(note.mask, moment) == ours:
            return note.total
    return None


def uncompacted(b: Builder, values: View, total: Expr, ndim: int) -> Expr | None:
    """One value for each selected element, as an expression in the mask's own `AXES`."""
    number = Var("", INT)
    return _History(b).restate(values.read((number,)), number, total, AXES[:ndim])


def reduce(
    b: Builder,
    shape: Shape,
    over: Shape,
    combiner: str,
    element: Callable[[Indices, Indices], Expr],
    where: Callable[[Indices, Indices], Expr] | None = None,
    order: Sequence[int] = (),
) -> View:
    """`Builder.reduce`, but a total over selected elements reads them where they came from."""
    if not shape and where is None and len(over) == 1 and isinstance(total := over[0], Var):
        history, number = _History(b), Var("", INT)
        for note, moment in history.counts:
            mask, axes = note.mask, AXES[: note.mask.ndim]
            if note.total is not total or history.is_written_since(mask.element(axes), moment):
                continue
            value = history.restate(element((), (number,)), number, total, axes)
            if value is None:
                break
            return _reduce_under(b, mask, combiner, value)
    return b.reduce(shape, over, combiner, element, where, order)


def at_element(value: Expr, at: Indices) -> Expr:
    return substitute(value, dict(zip(AXES, at, strict=False)))


def _reduce_under(b: Builder, mask: View, combiner: str, value: Expr) -> View:
    return b.reduce(
        (), mask.shape, combiner, lambda _, at: at_element(value, at), lambda _, at: holds(mask, at)
    )
