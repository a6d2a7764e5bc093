"""`@`, `dot` and their relatives. Each is one sum of products, which later passes recognise."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, Value, View, describe, is_number
from ndport.translator.frontend.numpy.operands.arguments import as_array, as_axes, as_axis, unwrap
from ndport.translator.frontend.numpy.operands.broadcast import (
    broadcast,
    broadcast_to,
    require_equal,
    require_writeable,
    result_order,
)
from ndport.translator.frontend.numpy.operands.convert import as_dtype
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import DType, Expr
from ndport.translator.ir.facts import compare

Labels = tuple[Hashable, ...]
_ROW, _INNER, _COLUMN = "row", "inner", "column"


@dataclass(frozen=True)
class Factor:
    """An array with a label for each axis, as in `einsum`."""

    view: View
    labels: Labels
    conjugated: bool = False

    def read(self, at: Mapping[Hashable, Expr], dtype: DType) -> Expr:
        value = self.view.read([at[label] for label in self.labels])
        if self.conjugated and value.dtype.kind == "c":
            value = ops.op("conj", value)
        return ops.cast(value, dtype)


def contract(
    b: Builder, factors: Sequence[Factor], output: Labels, dtype: DType, order: Sequence[int] = ()
) -> View:
    """Multiply, and sum over the labels not in `output`. Axes of one label have one extent."""
    extents = {
        label: b.facts.simplify(extent)
        for factor in reversed(factors)
        for label, extent in zip(factor.labels, factor.view.shape, strict=True)
    }
    labels = dict.fromkeys(label for factor in factors for label in factor.labels)
    summed = tuple(label for label in labels if label not in output)
    add, multiply = ("or", "and") if dtype.kind == "b" else ("add", "mul")

    def product(outer: Indices, inner: Indices = ()) -> Expr:
        at = dict(zip(output + summed, outer + inner, strict=True))
        values = [factor.read(at, dtype) for factor in factors]
        return reduce(lambda left, right: ops.op(multiply, left, right), values)

    shape = tuple(extents[label] for label in output)
    over = tuple(extents[label] for label in summed)
    if all(extent == sizes.ONE for extent in over):
        return b.tabulate(shape, lambda at: product(at, (sizes.ZERO,) * len(over)), order)
    return b.reduce(shape, over, add, product, order=order)


def deliver(b: Builder, result: View, out: Value, casting: str = "same_kind") -> Value:
    """Return a product, or store it in `out`."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return unwrap(b, result)
    if not isinstance(out, View):
        raise invalid("TypeError", f"`out` must be an array, not {describe(out)}", "leave it out")
    require_writeable(out)
    if not np.can_cast(result.dtype, out.dtype, casting):  # type: ignore[arg-type]
        raise invalid(
            "TypeError",
            f"cannot store a {result.dtype} product in a {out.dtype} array",
            "assign it instead: `out[...] = product`",
        )
    if out.ndim != result.ndim:
        raise invalid(
            "ValueError",
            f"the product has {result.ndim} axes, but its destination has {out.ndim}",
            "assign it instead: `out[...] = product`",
        )
    for ours, theirs in zip(result.shape, out.shape, strict=True):
        require_equal(b, ours, theirs, "the shapes of the product and of its destination")
    b.fill(out, lambda at: ops.cast(result.read(at), out.dtype))
    return out


def _core_product(
    b: Builder, name: str, left: Factor, right: Factor, output: Labels, out: Value, dtype: Value
) -> Value:
    """A generalised ufunc: the labels name the last axes, and the leading ones are broadcast."""
    factors = (left, right)
    for factor in factors:
        if factor.view.ndim < len(factor.labels):
            raise invalid(
                "ValueError",
                f"{name}: an operand does not have enough dimensions",
                "multiply by a scalar with `*`, or add an axis with `[None]`",
            )
    common = np.result_type(left.view.dtype, right.view.dtype)
    if dtype is not None and not np.can_cast(common, as_dtype(dtype), "same_kind"):
        raise invalid(
            "TypeError",
            f"{name} cannot cast {common} operands to {as_dtype(dtype)}",
            "convert the result with .astype(...)",
        )
    first, second = (f.view.shape[f.labels.index(_INNER) - len(f.labels)] for f in factors)
    require_equal(b, first, second, f"the inner dimensions of {name}")
    stack, _ = broadcast(b, *(_leading(f.view, len(f.labels)) for f in factors))
    batch: Labels = tuple(range(len(stack)))
    stacked = [
        Factor(
            broadcast_to(b, f.view, stack + f.view.shape[-len(f.labels) :]),
            batch + f.labels,
            f.conjugated,
        )
        for f in factors
    ]
    result = contract(b, stacked, batch + output, common if dtype is None else as_dtype(dtype))
    return deliver(b, result, out)


def _leading(view: View, dropped: int) -> View:
    kept = view.ndim - dropped
    return view.remap(view.shape[:kept], AXES[:kept] + (sizes.ZERO,) * dropped)


@rule("numpy.matmul", "numpy.linalg.matmul", "operator.matmul")
def matmul(b: Builder, x1: Value, x2: Value, /, out: Value = None, *, dtype: Value = None) -> Value:
    left, right = as_array(b, x1), as_array(b, x2)
    rows, columns = (_ROW,) * (left.ndim > 1), (_COLUMN,) * (right.ndim > 1)
    factors = Factor(left, (*rows, _INNER)), Factor(right, (_INNER, *columns))
    return _core_product(b, "matmul", *factors, rows + columns, out, dtype)


@rule("operator.imatmul")
def imatmul(b: Builder, x1: Value, x2: Value) -> Value:
    return matmul(b, x1, x2, x1 if isinstance(x1, View) else None)


@rule("numpy.matvec")
def matvec(b: Builder, x1: Value, x2: Value, /, out: Value = None, *, dtype: Value = None) -> Value:
    factors = Factor(as_array(b, x1), (_ROW, _INNER)), Factor(as_array(b, x2), (_INNER,))
    return _core_product(b, "matvec", *factors, (_ROW,), out, dtype)


@rule("numpy.vecmat")
def vecmat(b: Builder, x1: Value, x2: Value, /, out: Value = None, *, dtype: Value = None) -> Value:
    factors = Factor(as_array(b, x1), (_INNER,), True), Factor(as_array(b, x2), (_INNER, _COLUMN))
    return _core_product(b, "vecmat", *factors, (_COLUMN,), out, dtype)


@rule("numpy.vecdot", "numpy.linalg.vecdot")
def vecdot(
    b: Builder, x1: Value, x2: Value, /, out: Value = None, *, axis: Value = -1, dtype: Value = None
) -> Value:
    left, right = (b.call("numpy.moveaxis", as_array(b, x), axis, -1) for x in (x1, x2))
    factors = Factor(left, (_INNER,), True), Factor(right, (_INNER,))
    result = _core_product(b, "vecdot", *factors, (), out, dtype)
    if out is not None or not isinstance(result, View):
        return result
    order = result_order([_leading(each, 1) for each in (left, right)])
    return (
        result if order == result.memory_order() else b.tabulate(result.shape, result.read, order)
    )


def _over_axes(
    b: Builder,
    name: str,
    left: View,
    right: View,
    pairs: Sequence[tuple[int, int]],
    conjugated: bool = False,
) -> View:
    """Sum over pairs of axes. The result has the other axes of `left`, then those of `right`."""
    for ours, theirs in pairs:
        require_equal(b, left.shape[ours], right.shape[theirs], f"the summed dimensions of {name}")
    partner = {theirs: ours for ours, theirs in pairs}
    first = tuple(range(left.ndim))
    second = tuple(partner.get(axis, left.ndim + axis) for axis in range(right.ndim))
    output = tuple(label for label in first + second if label not in partner.values())
    factors = Factor(left, first, conjugated), Factor(right, second)
    result = contract(b, factors, output, np.result_type(left.dtype, right.dtype))
    has_blas = result.dtype.kind in "fc" and (name == "tensordot" or max(left.ndim, right.ndim) < 3)
    if has_blas and result.ndim and not b.in_library:
        _clear_if_scaled_by_zero(b, result, left, right)
        _clear_if_scaled_by_zero(b, result, right, left)
    return result


def _clear_if_scaled_by_zero(b: Builder, result: View, factor: View, other: View) -> None:
    """BLAS skips a product with a single zero, so that infinities and NaN give zeros too."""
    zero = ops.const(0, result.dtype)

    def clear() -> None:
        is_zero = ops.op("eq", ops.cast(factor.read([sizes.ZERO] * factor.ndim), zero.dtype), zero)
        b.choose(b.let(is_zero), lambda: b.fill(result, lambda _: zero), lambda: None)

    is_single = ops.all_of(*(compare("eq", extent, 1) for extent in factor.shape))
    is_longer = ops.any_of(*(compare("gt", extent, 1) for extent in other.shape))
    # Beside a vector, a matrix of one element leaves that vector only one.
    if not (other.ndim == 1 and factor.ndim and result.ndim < factor.ndim):
        b.choose(ops.all_of(is_single, is_longer), clear, lambda: None)


@rule("numpy.dot", "ndarray.dot")
def dot(builder: Builder, /, a: Value, b: Value, out: Value = None) -> Value:
    left, right = as_array(builder, a), as_array(builder, b)
    pairs = [(left.ndim - 1, max(right.ndim - 2, 0))] if left.ndim and right.ndim else []
    result = deliver(builder, _over_axes(builder, "dot", left, right, pairs), out, "no")
    return unwrap(builder, result) if isinstance(result, View) else result


@rule("numpy.inner")
def inner(b: Builder, x1: Value, x2: Value, /) -> Value:
    left, right = as_array(b, x1), as_array(b, x2)
    pairs = [(left.ndim - 1, right.ndim - 1)] if left.ndim and right.ndim else []
    return unwrap(b, _over_axes(b, "inner", left, right, pairs))


@rule("numpy.vdot")
def vdot(b: Builder, x1: Value, x2: Value, /) -> Value:
    left, right = as_array(b, x1), as_array(b, x2)
    if left.ndim != right.ndim or not all(map(b.facts.equal, left.shape, right.shape)):
        left, right = b.call("numpy.ravel", left), b.call("numpy.ravel", right)
    pairs = [(axis, axis) for axis in range(left.ndim)]
    return unwrap(b, _over_axes(b, "vdot", left, right, pairs, conjugated=True))


@rule("numpy.tensordot", "numpy.linalg.tensordot")
def tensordot(builder: Builder, /, a: Value, b: Value, axes: Value = 2) -> View:
    left, right = as_array(builder, a), as_array(builder, b)
    if is_number(axes):
        limit = min(left.ndim, right.ndim)
        count = builder.static_int(axes, "the number of summed axes", range(limit + 1))
        ours = tuple(as_axis(builder, axis, left.ndim) for axis in range(-count, 0))
        theirs = tuple(as_axis(builder, axis, right.ndim) for axis in range(count))
    else:
        rewrite = "pass a number, or two lists of equal length such as `([1], [0])`"
        if len(groups := builder.items(axes)) != 2:
            raise invalid("ValueError", "`axes` of tensordot must be a pair", rewrite)
        ours, theirs = (
            as_axes(builder, group if is_number(group) else tuple(builder.items(group)), view.ndim)
            for group, view in zip(groups, (left, right), strict=True)
        )
        if len(ours) != len(theirs):
            raise invalid("ValueError", "tensordot needs as many axes of each operand", rewrite)
    return _over_axes(builder, "tensordot", left, right, list(zip(ours, theirs, strict=True)))
