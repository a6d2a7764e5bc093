"""Running totals, and the other methods of ufuncs that are not plain reductions."""

from collections.abc import Callable, Sequence

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, External, Value, View, expr_of
from ndport.translator.frontend.numpy.arithmetic.reductions import (
    accumulator_dtype,
    combiner_for,
    deliver_exactly,
    ufunc_name,
)
from ndport.translator.frontend.numpy.arithmetic.ufuncs import apply
from ndport.translator.frontend.numpy.operands.arguments import as_array, as_axis
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import DType, Expr
from ndport.translator.ir.facts import compare


def accumulate(b: Builder, name: str, array: View, axis: int, dtype: DType) -> View:
    """The loops follow memory, so that the innermost never jumps."""
    order = array.memory_order()
    result = b.empty(array.shape, dtype, order)
    outer, inner = order[: order.index(axis)], order[order.index(axis) + 1 :]
    length, inner_shape = array.shape[axis], [array.shape[each] for each in inner]
    combiner = combiner_for(name, dtype)

    def section(view: View, at: Sequence[Expr], step: Expr) -> View:
        indices = dict(zip(order, (*at, step, *AXES), strict=False))
        return view.remap(inner_shape, [indices[each] for each in range(view.ndim)])

    with b.loops(array.shape[each] for each in outer) as at:
        if not inner and combiner and not (combiner == "mul" and dtype.kind == "c"):
            # Only a negative zero leaves every float as it is.
            zero = combiner == "add" and dtype.kind == "f"
            total = b.variable(
                "total", ops.const(-0.0, dtype) if zero else ops.identity(combiner, dtype)
            )
            with b.loops([length]) as (step,):
                element = ops.cast(section(array, at, step).read(()), dtype)
                b.emit(ir.Assign(total, ops.op(combiner, total, element)))
                b.store(section(result, at, step), (), total)
        else:
            with b.when(compare("ge", length, 1)):
                first = section(array, at, sizes.ZERO)
                b.fill(section(result, at, sizes.ZERO), lambda i: ops.cast(first.read(i), dtype))
                with b.loops([sizes.sub(length, 1)]) as (before,):
                    step = sizes.add(before, 1)
                    operands = section(result, at, before), section(array, at, step)
                    _advance(b, name, *operands, section(result, at, step))
    return result


def _advance(b: Builder, name: str, previous: View, items: View, target: View) -> None:
    dtype = target.dtype
    if combiner := combiner_for(name, dtype):
        b.fill(
            target, lambda at: ops.op(combiner, previous.read(at), ops.cast(items.read(at), dtype))
        )
        return
    with b.loops(target.shape) as at:
        operands = b.snapshot(previous.read(at)), b.snapshot(ops.cast(items.read(at), dtype))
        b.store(target, at, ops.cast(expr_of(apply(b, name, *operands)), dtype))


@rule("ufunc.accumulate")
def ufunc_accumulate(
    b: Builder,
    function: Value,
    /,
    array: Value,
    axis: Value = 0,
    dtype: Value = None,
    out: Value = None,
) -> Value:
    name, view = ufunc_name(function, "accumulate"), as_array(b, array)
    if axis is None and view.ndim != 1:
        raise invalid("ValueError", "accumulate works along one axis", "give a single axis")
    along = as_axis(b, 0 if axis is None else axis, view.ndim)
    result = accumulate(b, name, view, along, accumulator_dtype(name, view, dtype, out))
    return deliver_exactly(b, result, out)


def _cumulative(name: str) -> Callable[..., Value]:
    def call(
        b: Builder, a: Value, axis: Value = None, dtype: Value = None, out: Value = None
    ) -> Value:
        array = as_array(b, a)
        if array.ndim != 1 and (axis is None or not array.ndim):
            array = b.call("numpy.ravel", array)
        return ufunc_accumulate(b, External(f"numpy.{name}"), array, axis, dtype, out)

    return call


rule("numpy.cumsum", "ndarray.cumsum")(_cumulative("add"))
rule("numpy.cumprod", "ndarray.cumprod")(_cumulative("multiply"))


@rule("ufunc.outer")
def outer(
    b: Builder,
    function: Value,
    first: Value,
    second: Value,
    /,
    *,
    out: Value = None,
    where: Value = True,
    dtype: Value = None,
) -> Value:
    name, rows, columns = ufunc_name(function, "outer"), as_array(b, first), as_array(b, second)
    rows = rows.remap((*rows.shape, *[sizes.ONE] * columns.ndim), AXES[: rows.ndim])
    return apply(b, name, rows, columns, out=out, where=where, dtype=dtype)


@rule("ufunc.reduceat")
def reduceat(
    b: Builder,
    function: Value,
    /,
    array: Value,
    indices: Value,
    axis: Value = 0,
    dtype: Value = None,
    out: Value = None,
) -> Value:
    name, view = ufunc_name(function, "reduceat"), as_array(b, array)
    starts = as_array(b, indices)
    if starts.ndim != 1 or starts.dtype.kind not in "iu":
        raise invalid(
            "TypeError", "the indices of reduceat must be a 1-D integer array", "pass such an array"
        )
    along, kind = as_axis(b, axis, view.ndim), accumulator_dtype(name, view, dtype, out)
    result = b.call("ufuncs.reduceat", External(f"numpy.{name}"), view, starts, along, kind)
    return deliver_exactly(b, result, out)
