"""Joining arrays along an old axis or a new one."""

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    AXES,
    Value,
    View,
    describe,
    dtype_of,
    is_number,
    is_weak,
)
from ndport.translator.frontend.numpy.operands.arguments import as_array, as_axis, promoted
from ndport.translator.frontend.numpy.operands.assignment import assign
from ndport.translator.frontend.numpy.operands.broadcast import require_equal, result_order
from ndport.translator.frontend.numpy.operands.convert import as_dtype
from ndport.translator.frontend.numpy.shapes.reshape import regrouped
from ndport.translator.frontend.numpy.shapes.views import with_axes
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import DType, Expr
from ndport.translator.ir.facts import compare

_SAME_SHAPES = "the shapes of the arrays to join"


def _result_dtype(items: list[Value], out: Value, dtype: Value, casting: Value) -> DType:
    if not items:
        raise invalid("ValueError", "there are no arrays to join", "pass at least one")
    if out is not None and (dtype is not None or not isinstance(out, View)):
        raise invalid("TypeError", "`out` must be an array, without `dtype`", "leave one out")
    if dtype is None:
        dtype = promoted(*items) if out is None else out.dtype
    chosen = as_dtype(dtype)
    if casting not in ("no", "equiv", "safe", "same_kind", "unsafe"):
        raise invalid("ValueError", "unknown `casting`", "use 'same_kind' or 'unsafe'")
    for item in items:
        if not is_weak(item) and not np.can_cast(dtype_of(item), chosen, casting):
            text = f"{describe(item)} cannot be cast to {chosen} under the rule {casting!r}"
            raise invalid("TypeError", text, "convert it with .astype(...)")
    return chosen


def _deliver(b: Builder, result: View, out: Value) -> Value:
    if out is None:
        return result
    if out.ndim != result.ndim:
        raise invalid("ValueError", f"`out` must have {result.ndim} axes", "assign the result")
    for ours, theirs in zip(result.shape, out.shape, strict=True):
        require_equal(b, ours, theirs, "the shapes of the result and of `out`")
    assign(b, out, result)
    return out


def _join(b: Builder, views: list[View], axis: int, dtype: DType) -> View:
    shape = list(views[0].shape)
    for view in views[1:]:
        if view.ndim != len(shape):
            text = f"a {len(shape)}-D array cannot be joined with a {view.ndim}-D one"
            raise invalid("ValueError", text, "add the missing axis with None")
        for k, extent in enumerate(view.shape):
            if k != axis:
                shape[k] = require_equal(b, shape[k], extent, _SAME_SHAPES)
    shape[axis] = sizes.add(*(view.shape[axis] for view in views))
    result = b.empty(shape, dtype, result_order(views))
    offset: Expr = sizes.ZERO
    for view in views:
        at = [sizes.add(AXES[k], offset if k == axis else 0) for k in range(view.ndim)]
        extents = [*shape[:axis], view.shape[axis], *shape[axis + 1 :]]
        assign(b, result.remap(extents, at), view.remap(extents, AXES[: view.ndim]))
        offset = sizes.add(offset, view.shape[axis])
    return result


def _join_flat(b: Builder, items: list[Value], dtype: DType) -> View:
    shapes = [() if is_number(item) else item.shape for item in items]
    result = b.empty([sizes.add(*(sizes.mul(*shape) for shape in shapes))], dtype)
    offset: Expr = sizes.ZERO
    for item, shape in zip(items, shapes, strict=True):
        at = sizes.add(offset, sizes.flat_index(shape, AXES[: len(shape)]))
        assign(b, result.remap(shape, [at]), item)
        offset = sizes.add(offset, sizes.mul(*shape))
    return result


@rule("numpy.concatenate", "numpy.concat")
def concatenate(
    b: Builder,
    arrays: Value,
    /,
    axis: Value = 0,
    out: Value = None,
    *,
    dtype: Value = None,
    casting: Value = "same_kind",
) -> Value:
    if isinstance(arrays, View) and arrays.ndim > 1:
        return _deliver(b, _join_rows(b, arrays, axis, out, dtype, casting), out)
    items = [item if is_number(item) else as_array(b, item) for item in b.items(arrays)]
    chosen = _result_dtype(items, out, dtype, casting)
    if axis is None:
        return _deliver(b, _join_flat(b, items, chosen), out)
    if any(is_number(item) or not item.ndim for item in items):
        raise invalid("ValueError", "a number has no axis to join along", "put it in a list: [x]")
    return _deliver(b, _join(b, items, as_axis(b, axis, items[0].ndim), chosen), out)


def _join_rows(
    b: Builder, rows: View, axis: Value, out: Value, dtype: Value, casting: Value
) -> View:
    """The arrays are the rows of one array, of which there may be any number."""
    chosen = _result_dtype([rows], out, dtype, casting)
    text = "there are no arrays to join"
    b.require(compare("ge", rows.shape[0], 1), "ValueError", text, "pass at least one")
    shape: tuple[Expr, ...] = (rows.size,)
    if axis is not None:
        k = as_axis(b, axis, rows.ndim - 1)
        rows = b.call("numpy.moveaxis", rows, 0, k)
        shape = (*rows.shape[:k], sizes.mul(*rows.shape[k : k + 2]), *rows.shape[k + 2 :])
    result = b.empty(rows.shape, chosen)
    assign(b, result, rows)
    return regrouped(b, result, shape)


@rule("numpy.stack")
def stack(
    b: Builder,
    arrays: Value,
    axis: Value = 0,
    out: Value = None,
    *,
    dtype: Value = None,
    casting: Value = "same_kind",
) -> Value:
    if isinstance(arrays, View):
        rows = b.call("numpy.moveaxis", arrays, 0, axis)
        result = b.empty(rows.shape, _result_dtype([rows], out, dtype, casting))
        assign(b, result, rows)
        return _deliver(b, result, out)
    views = [as_array(b, item) for item in b.items(arrays)]
    chosen = _result_dtype(views, out, dtype, casting)
    if len({view.ndim for view in views}) > 1:
        raise invalid("ValueError", f"{_SAME_SHAPES} differ in rank", "broadcast them first")
    new = as_axis(b, axis, views[0].ndim + 1)
    return _deliver(b, _join(b, [with_axes(view, (new,)) for view in views], new, chosen), out)
