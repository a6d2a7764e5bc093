"""Turns each whole-array statement into a loop nest.

Given `a[n, m], out[m]`, `expand_computes` turns

    out[j] := add(a[i, j] for i < n) for j < m

into

    for j in range(m):  # independent
      out[j] = 0.0
    for i in range(n):
      for j in range(m):  # independent
        out[j] = out[j] + a[i, j]

A `Compute` may visit its points, and combine its terms, in any order. So the axis with the
shortest strides goes innermost. If that is a reduced axis, the terms meet in a scalar instead.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import log2, prod

import numpy as np

from ndport.translator.analyses.effects import symbols
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Cast, DType, Expr, Load, LongSum, Op, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Axis,
    Body,
    Compute,
    For,
    If,
    Let,
    Program,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import Substitution, map_procedure_bodies, rebuild
from ndport.translator.passes.machine import CPU

_INDEPENDENT = Schedule(independent=True)


def expand_computes(program: Program) -> Program:
    def change(statement: Statement) -> Body:
        if not isinstance(statement, Compute):
            return (statement,)
        is_empty = any(axis.extent == sizes.ZERO for axis in statement.axes)
        return () if is_empty and not statement.comments else expand(statement)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def expand(compute: Compute) -> Body:
    compute = without_unit_axes(compute)
    order = _loop_order(compute)
    axes = [axis for axis in order if axis in compute.axes]
    reduced = [axis for axis in order if axis in compute.reduced]
    if compute.combiner is None:
        body = nest(axes, _guarded(compute, Store(compute.target, compute.value)))
    elif order and order[-1] in axes and _suits_rows(compute):
        body = nest(axes[:-1], _reduce_by_rows(compute, compute.combiner, reduced, axes[-1]))
    else:
        body = nest(axes, _reduce_in_scalar(compute, compute.combiner, reduced))
    first, *rest = rebuild(body, lambda each: [replace(each, origins=compute.origins)])
    return (replace(first, comments=compute.comments), *rest)


def without_unit_axes(compute: Compute) -> Compute:
    units = [axis for axis in compute.axes + compute.reduced if axis.extent == sizes.ONE]
    if not units:
        return compute
    fixed = Substitution({axis.var: sizes.ZERO for axis in units}).header(compute)
    assert isinstance(fixed, Compute)
    gone = {axis.var for axis in units}
    return replace(
        fixed,
        axes=tuple(axis for axis in fixed.axes if axis.var not in gone),
        reduced=tuple(axis for axis in fixed.reduced if axis.var not in gone),
    )


def _is_rectangular(compute: Compute) -> bool:
    axes = compute.axes + compute.reduced
    variables = {axis.var for axis in axes}
    return all(variables.isdisjoint(traverse.variables(axis.extent)) for axis in axes)


def _loop_order(compute: Compute) -> list[Axis]:
    """All axes, outermost first."""
    axes = [*compute.axes, *compute.reduced]
    if len(axes) < 2 or not _is_rectangular(compute):
        return axes
    values = [compute.value] if compute.where is None else [compute.value, compute.where]
    reads = dict.fromkeys(load for value in values for load in traverse.loads(value))
    costs = dict.fromkeys((axis.var for axis in axes), 0.0)
    # A scattered store costs more than a scattered load, which also settles a plain transpose.
    for access, weight in [(compute.target, 1.25), *((load, 1.0) for load in reads)]:
        for var, stride in _strides(access).items():
            if var in costs:
                costs[var] += weight * _cost_of_stride(stride)
    *outer, innermost = sorted(axes, key=lambda axis: -costs[axis.var])
    # The others follow the target, so that neighbouring nests agree and can be fused.
    strides = _strides(compute.target)
    return [*sorted(outer, key=lambda axis: -strides.get(axis.var, 0.0)), innermost]


def _cost_of_stride(stride: float) -> float:
    """Beyond a few cache lines, one stride is nearly as bad as another."""
    return log2(min(stride, CPU.typical_stride)) + log2(stride) / 100


def _strides(access: Load) -> dict[Var, float]:
    """Roughly how many elements apart the neighbours along each variable lie."""
    offset = sizes.flat_index(access.buffer.shape, access.indices)
    strides: dict[Var, float] = {}
    for monomial, factor in sizes.terms(offset).items():
        stride = abs(factor) * float(CPU.typical_stride) ** (len(monomial) - 1)
        for atom in monomial:
            for var in traverse.variables(atom):
                strides[var] = max(strides.get(var, 1.0), stride)
    return strides


def _suits_rows(compute: Compute) -> bool:
    """Whether it is legal and worthwhile to keep partial results in memory."""
    terms = [sizes.literal(axis.extent) for axis in compute.reduced]
    if None not in terms and prod(count or 0 for count in terms) <= CPU.short_loop:
        return False
    read = traverse.read_expressions(compute)
    return not any(compute.target.buffer in symbols(value) for value in read)


def _reduce_in_scalar(compute: Compute, combiner: str, reduced: Sequence[Axis]) -> Body:
    dtype = compute.target.dtype
    wide = dtype if _is_matrix_product(compute) else _accumulator_dtype(compute)
    name = compute.target.buffer.name if not compute.target.indices and wide == dtype else ""
    kind = LongSum if wide == dtype and _may_be_long_sum(compute) else Var
    total = kind(name, wide, mutable=True)
    step = Assign(total, ops.op(combiner, total, ops.cast(compute.value, wide)))
    schedule = Schedule(independent=True, reductions=((combiner, total),))
    return (
        Let(total, ops.identity(combiner, wide)),
        *nest(reduced, _guarded(compute, step), schedule),
        Store(compute.target, ops.cast(total, dtype)),
    )


def _reduce_by_rows(compute: Compute, combiner: str, reduced: Sequence[Axis], row: Axis) -> Body:
    dtype = compute.target.dtype
    wide = dtype if _factors(compute) else _accumulator_dtype(compute)
    total = compute.target
    if wide != dtype:
        total = Load(Buffer("sums", wide, (sizes.maximum(row.extent, 0),)), (row.var,))

    def along_row(statement: Statement) -> Body:
        var = Var(row.var.name, row.var.dtype)
        return nest([Axis(var, row.extent)], Substitution({row.var: var}).body([statement]))

    step = Store(total, ops.op(combiner, total, ops.cast(compute.value, wide)))
    body = (
        *along_row(Store(total, ops.identity(combiner, wide))),
        *nest(reduced, nest([row], _guarded(compute, step)), Schedule()),
    )
    if wide == dtype:
        return body
    return (Alloc(total.buffer), *body, *along_row(Store(compute.target, ops.cast(total, dtype))))


def _accumulator_dtype(compute: Compute) -> DType:
    """Single-precision sums run in double precision, to be as accurate as pairwise ones."""
    dtype = compute.target.dtype
    terms = [sizes.literal(axis.extent) for axis in compute.reduced]
    short = None not in terms and prod(count or 0 for count in terms) <= CPU.short_loop
    if compute.combiner != "add" or dtype.kind not in "fc" or short:
        return dtype
    return np.promote_types(dtype, np.float64)


def _factors(compute: Compute) -> tuple[Load, ...]:
    """The two elements of a sum of products, else nothing."""

    def element(value: Expr) -> Expr:
        match value:
            case Cast(inner) | Op("conj", (inner,)):
                return element(inner)
        return value

    match compute.value:
        case Op("mul", args) if compute.combiner == "add":
            found = tuple(part for part in map(element, args) if isinstance(part, Load))
            return found if len(found) == 2 else ()
    return ()


def _is_matrix_product(compute: Compute) -> bool:
    """Whether each factor is reused along some axis, so that arithmetic bounds the speed."""
    axes = {axis.var for axis in compute.axes}
    factors = _factors(compute)
    return bool(factors) and all(axes - traverse.variables(factor) for factor in factors)


def _may_be_long_sum(compute: Compute) -> bool:
    """Products of rows are left out: NumPy sends them to BLAS, which does not add pairwise."""
    if compute.combiner != "add" or compute.target.dtype.kind not in "fc":
        return False
    if isinstance(compute.value, Cast) and compute.value.value.dtype.itemsize <= 4:
        return False  # the sum has digits to spare
    reduced = {axis.var for axis in compute.reduced}
    factors = _factors(compute)
    if len(reduced) > 1 or len(set(factors)) < 2:
        return True
    return all(traverse.variables(factor) <= reduced for factor in factors)


def _guarded(compute: Compute, statement: Statement) -> Body:
    return (statement,) if compute.where is None else (If(compute.where, (statement,)),)


def nest(axes: Sequence[Axis], body: Body, schedule: Schedule = _INDEPENDENT) -> Body:
    for axis in reversed(axes):
        body = (For(axis.var, sizes.ZERO, _stop(axis.extent), sizes.ONE, body, schedule=schedule),)
    return body


def _stop(extent: Expr) -> Expr:
    """A loop up to max(n, 0) may as well run up to n."""
    arms = sizes.candidates("max", extent)
    kept = [arm for arm in arms if (number := sizes.literal(arm)) is None or number > 0]
    return sizes.maximum(*kept) if 0 < len(kept) < len(arms) else extent
