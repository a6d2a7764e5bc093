"""What all element-by-element functions share: operands, broadcasting, `out` and `where`."""

from collections.abc import Callable, Sequence

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.values import (
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    scalar,
)
from ndport.translator.frontend.numpy.operands.arguments import as_array, unwrap
from ndport.translator.frontend.numpy.operands.broadcast import (
    broadcast,
    broadcast_to,
    require_writeable,
    result_order,
    unaliased,
)
from ndport.translator.frontend.numpy.operands.convert import convert
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import BOOL, TRUE, DType, Expr

# An array with at least one axis, or a number that is the same for every element.
Source = View | Expr


def as_operand(b: Builder, value: Value) -> Value:
    """A number, or an array with at least one axis."""
    if is_number(value):
        return value
    view = as_array(b, value)
    return view if view.ndim else unwrap(b, view)


def as_source(b: Builder, operand: Value, dtype: DType) -> Source:
    """An array stays as it is, to be converted element by element."""
    return operand if isinstance(operand, View) else convert(b, operand, dtype)


def as_mask(b: Builder, where: Value) -> Source:
    mask = as_operand(b, where)
    if dtype_of(mask) != BOOL:
        raise invalid(
            "TypeError", f"`where` must be boolean, not {describe(mask)}", "pass where=mask != 0"
        )
    return mask if isinstance(mask, View) else expr_of(mask)


def as_output(out: Value) -> View | None:
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return None
    if not isinstance(out, View):
        raise invalid(
            "TypeError",
            f"`out` must be an array, not {describe(out)}",
            "assign the result instead of passing `out`",
        )
    require_writeable(out)
    return out


def read(source: Source, at: Indices) -> Expr:
    return source.read(at) if isinstance(source, View) else source


def map_elements(
    b: Builder,
    formula: Callable[..., Expr],
    sources: Sequence[Source],
    out: View | None = None,
    mask: Source = TRUE,
) -> Value:
    """`formula` of the sources' elements: a number, a new array, or `out` where `mask` holds."""
    if out is None:
        views = [source for source in sources if isinstance(source, View)]
        masks = [mask] if isinstance(mask, View) else []
        if not views and not masks:
            return scalar(formula(*sources))
        # Elements that the mask leaves out are undefined, so they may be computed as well.
        shape, views = broadcast(b, *views, *masks)
        stretched = iter(views)
        aligned = [next(stretched) if isinstance(s, View) else s for s in sources]
        order = result_order(views)
        return b.tabulate(shape, lambda at: formula(*(read(s, at) for s in aligned)), order)

    target = out
    *aligned, guard = (
        unaliased(b, broadcast_to(b, s, target.shape), target) if isinstance(s, View) else s
        for s in (*sources, mask)
    )
    b.fill(
        target,
        lambda at: ops.cast(formula(*(read(s, at) for s in aligned)), target.dtype),
        None if guard == TRUE else lambda at: read(guard, at),
    )
    return target


def deliver(b: Builder, result: Value, out: Value) -> Value:
    """A finished result, copied to `out` if there is one."""
    target = as_output(out)
    if target is None:
        return unwrap(b, result) if isinstance(result, View) and not result.ndim else result
    source = result if isinstance(result, View) else expr_of(result)
    return map_elements(b, lambda element: element, [source], target)
