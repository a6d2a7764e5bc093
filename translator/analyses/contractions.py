"""Recognises sums of products, and sorts their axes as a matrix product does."""

from dataclasses import dataclass, replace

from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Load, Op, Var
from ndport.translator.ir.statements import Axis, Compute, Statement

_BLAS_TYPES = ("float32", "float64", "complex64", "complex128")


@dataclass(frozen=True)
class Contraction:
    """`target[batch, rows, columns]` is the sum over `inner` of `left * right`.

    `left` does not depend on the columns, nor `right` on the rows. No axis has the extent 1.
    """

    target: Load
    left: Expr
    right: Expr
    batch: tuple[Axis, ...]
    rows: tuple[Axis, ...]
    columns: tuple[Axis, ...]
    inner: tuple[Axis, ...]

    def transposed(self) -> "Contraction":
        return replace(self, left=self.right, right=self.left, rows=self.columns, columns=self.rows)

    def is_matrix_product(self, narrow: int) -> bool:
        """Whether both operands are reused enough: no side is known to be `narrow` or less."""
        return all(wider_than(side, narrow) for side in (self.rows, self.columns, self.inner))


def extent(axes: tuple[Axis, ...]) -> Expr:
    return sizes.mul(*(axis.extent for axis in axes))


def wider_than(axes: tuple[Axis, ...], limit: int) -> bool:
    count = sizes.literal(extent(axes))
    return count is None or count > limit


def as_contraction(statement: Statement) -> Contraction | None:
    match statement:
        case Compute(target, axes, Op("mul", (left, right)), reduced, "add", None) if (
            target.dtype.name in _BLAS_TYPES
        ):
            pass
        case _:
            return None
    units: dict[Var, Expr] = {a.var: sizes.ZERO for a in axes + reduced if a.extent == sizes.ONE}
    left, right = traverse.substitute(left, units), traverse.substitute(right, units)
    target = Load(target.buffer, tuple(traverse.substitute(i, units) for i in target.indices))

    def used_by(candidates: tuple[Axis, ...], *patterns: tuple[bool, bool]) -> tuple[Axis, ...]:
        in_left, in_right = traverse.variables(left), traverse.variables(right)
        return tuple(
            axis
            for axis in candidates
            if axis.var not in units and (axis.var in in_left, axis.var in in_right) in patterns
        )

    if used_by(reduced, (True, False), (False, True), (False, False)):
        return None
    batch = used_by(axes, (True, True), (False, False))
    rows, columns = used_by(axes, (True, False)), used_by(axes, (False, True))
    return Contraction(target, left, right, batch, rows, columns, used_by(reduced, (True, True)))
