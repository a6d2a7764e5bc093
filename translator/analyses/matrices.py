"""Sees array elements as strided matrices, and several axes as one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ndport.translator.analyses import costs
from ndport.translator.analyses.contractions import extent
from ndport.translator.analyses.effects import state
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Axis

Axes = tuple[Axis, ...]


@dataclass(frozen=True)
class Matrix:
    """Two axes of a buffer, from one element on."""

    start: Load
    extents: tuple[Expr, Expr]
    strides: tuple[Expr, Expr]
    conjugated: bool = False
    spaced: bool = False  # its lines are known not to overlap

    @property
    def is_transposed(self) -> bool:
        """Whether its columns, not its rows, lie along memory."""
        return self.strides[1] != sizes.ONE

    def leading_dimension(self, facts: Facts) -> Expr | None:
        """The distance between lines, in a form that BLAS accepts for an empty matrix too."""
        unit = 0 if self.is_transposed else 1
        distance, length = self.strides[1 - unit], self.extents[unit]
        if self.strides[unit] != sizes.ONE:
            return None
        filled = facts
        for each in self.extents + self.start.buffer.shape:
            filled = filled.assume(ops.op("ge", each, sizes.ONE))
        if not (self.spaced or filled.at_most(length, distance)):
            return None
        return facts.simplify(sizes.maximum(distance, length, 1))


def plain_element(value: Expr) -> tuple[Load, bool] | None:
    """The element that a value is, and whether it is conjugated."""
    conjugated = isinstance(value, Op) and value.name == "conj"
    element = value.args[0] if isinstance(value, Op) and conjugated else value
    if isinstance(element, Load) and not any(map(state, element.indices)):
        return element, conjugated
    return None


def merged_stride(element: Load, axes: Axes, moving: frozenset[Var]) -> Expr | None:
    """The stride of axes that, outermost first, walk through memory as one axis does."""
    strides = [costs.stride(element, axis.var) for axis in axes]
    known = [s for s in strides if s is not None and moving.isdisjoint(traverse.variables(s))]
    if len(known) < len(axes):
        return None
    for outer, inner, axis in zip(known, known[1:], axes[1:], strict=False):
        if outer != sizes.mul(inner, axis.extent):
            return None
    return known[-1] if known else sizes.ZERO


def as_matrix(value: Expr, rows: Axes, columns: Axes) -> Matrix | None:
    if (plain := plain_element(value)) is None:
        return None
    element, conjugated = plain
    origin: dict[Var, Expr] = {axis.var: sizes.ZERO for axis in rows + columns}
    down, across = (merged_stride(element, side, frozenset(origin)) for side in (rows, columns))
    if down is None or across is None:
        return None
    start = Load(element.buffer, tuple(traverse.substitute(i, origin) for i in element.indices))
    return Matrix(start, (extent(rows), extent(columns)), (down, across), conjugated)


def in_memory_order(axes: Sequence[Axis], value: Expr) -> Axes:
    """Axes sorted as they index the first element in a value, outermost first."""
    element = next(traverse.loads(value), None)

    def position(axis: Axis) -> tuple[int, int]:
        if element is None:
            return 0, 0
        using = [at for at, i in enumerate(element.indices) if axis.var in traverse.variables(i)]
        is_unit = costs.stride(element, axis.var) == sizes.ONE
        return max(using, default=-1), is_unit

    return tuple(sorted(axes, key=position))


def runs_of(element: Load, axes: Axes) -> list[Axes]:
    """The longest groups of axes that merge in an element, outermost first."""
    moving = frozenset(axis.var for axis in axes)
    runs: list[Axes] = []
    for axis in in_memory_order(axes, element):
        if runs and merged_stride(element, (*runs[-1], axis), moving) is not None:
            runs[-1] += (axis,)
        else:
            runs.append((axis,))
    return runs


def has_window(value: Expr, side: Axes, inner: Axes) -> bool:
    """Whether one index adds an axis of each group, so that packing repeats elements."""
    return any(
        all(any(axis.var in traverse.variables(index) for axis in axes) for axes in (side, inner))
        for load in traverse.loads(value)
        for index in load.indices
    )
