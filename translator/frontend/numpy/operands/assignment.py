"""Storing a value into a whole view, as `view[...] = value` does."""

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.values import AXES, Shape, Value, View, describe, is_number
from ndport.translator.frontend.numpy.operands.arguments import as_array
from ndport.translator.frontend.numpy.operands.broadcast import (
    broadcast_to,
    require_writeable,
    same_elements,
    show_shape,
    unaliased,
)
from ndport.translator.frontend.numpy.operands.convert import stored
from ndport.translator.frontend.numpy.operands.copy_within import copy_within
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, TRUE, DType, Expr
from ndport.translator.ir.facts import compare


def assign(b: Builder, target: View, value: Value) -> None:
    require_writeable(target)
    if is_number(value):
        element = stored(b, value, target.dtype)
        b.fill(target, lambda _: element)
        return
    if isinstance(value, View) and same_elements(b, value, target):
        return  # the end of `a[1:] += x`
    source = fitted(b, value, target.shape, target.dtype)
    if (is_copied := copy_within(b, source, target)) == FALSE:
        _copy(b, source, target)
    elif is_copied != TRUE:
        with b.when(ops.negate(is_copied)):
            _copy(b, source, target)


def masked_assign(b: Builder, target: View, value: View, mask: View) -> None:
    """`np.copyto` with `where`."""
    require_writeable(target)
    source = fitted(b, value, target.shape, target.dtype)
    chosen = unaliased(b, broadcast_to(b, mask, target.shape), target)

    def copy() -> None:
        apart = unaliased(b, source, target)
        b.fill(target, lambda at: ops.cast(apart.read(at), target.dtype), chosen.read)

    if (is_copied := copy_within(b, source, target, chosen)) == FALSE:
        copy()
    elif is_copied != TRUE:
        with b.when(ops.negate(is_copied)):
            copy()


def _copy(b: Builder, source: View, target: View) -> None:
    source = unaliased(b, source, target)
    b.fill(target, lambda at: ops.cast(source.read(at), target.dtype))


def fitted(b: Builder, value: Value, shape: Shape, dtype: DType) -> View:
    """A value that is to be stored, in its target's shape. An array keeps its own dtype."""
    source = value if isinstance(value, View) else as_array(b, value, dtype)
    if (extra := source.ndim - len(shape)) > 0:
        b.require(
            ops.all_of(*(compare("eq", extent, 1) for extent in source.shape[:extra])),
            "ValueError",
            f"shape {show_shape(source.shape)} does not broadcast to {show_shape(shape)}",
            "index or reduce the axes that are too many",
        )
        source = source.remap(source.shape[extra:], (sizes.ZERO,) * extra + AXES[: len(shape)])
    return broadcast_to(b, source, shape)


def one_element(b: Builder, value: Value, dtype: DType) -> Expr:
    """A value that is to be stored in a single element."""
    if isinstance(value, list | tuple) or (isinstance(value, View) and value.ndim):
        raise invalid(
            "ValueError",
            f"one element cannot hold {describe(value)}",
            "store one number, such as x[0], or assign to a slice",
        )
    return stored(b, value, dtype)
