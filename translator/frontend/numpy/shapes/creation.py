"""New arrays: filled, copied, or counted up."""

from collections.abc import Callable

import numpy as np

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
)
from ndport.translator.frontend.numpy.operands.arguments import as_array, as_flag, as_shape, unwrap
from ndport.translator.frontend.numpy.operands.assignment import assign, one_element
from ndport.translator.frontend.numpy.operands.broadcast import require_writeable
from ndport.translator.frontend.numpy.operands.convert import as_dtype, convert, require_items_fit
from ndport.translator.frontend.numpy.operands.strides import (
    as_order,
    is_contiguous,
    layout,
    transposed,
    view_or_copy,
)
from ndport.translator.frontend.numpy.shapes.views import with_axes
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FLOAT, INT, TRUE, Const, DType, Expr
from ndport.translator.ir.facts import compare


@rule("numpy.empty")
def empty(b: Builder, shape: Value, dtype: Value = None, order: Value = "C") -> View:
    extents = as_shape(b, shape)
    direction = -1 if as_order(order, "C", "CF") == "F" else 1
    return b.empty(extents, as_dtype(dtype), range(len(extents))[::direction])


@rule("numpy.ndarray")
def ndarray(b: Builder, shape: Value, dtype: Value = None, *, order: Value = None) -> View:
    return empty(b, shape, dtype, order)


@rule("numpy.empty_like")
def empty_like(
    b: Builder, prototype: Value, dtype: Value = None, order: Value = "K", *, shape: Value = None
) -> View:
    like, letter = as_array(b, prototype), as_order(order, "K")
    extents = like.shape if shape is None else as_shape(b, shape)
    axes = layout(b, like, letter)
    if len(extents) != like.ndim:
        is_fortran = letter == "F" or (letter == "A" and list(axes) != sorted(axes))
        axes = tuple(range(len(extents))[:: -1 if is_fortran else 1])
    return b.empty(extents, like.dtype if dtype is None else as_dtype(dtype), axes)


def _filled(b: Builder, result: View, value: Value) -> View:
    """Only a Python int must fit the dtype; any other value is cast."""
    if is_number(value) and not (is_weak(value) and dtype_of(value).kind == "i"):
        element = ops.cast(expr_of(value), result.dtype)
        b.fill(result, lambda _: element)
    else:
        assign(b, result, value if is_number(value) else as_array(b, value))
    return result


@rule("numpy.full")
def full(
    b: Builder, shape: Value, fill_value: Value, dtype: Value = None, order: Value = "C"
) -> View:
    value = fill_value if is_number(fill_value) else as_array(b, fill_value)
    if dtype is None:
        dtype = np.asarray(value).dtype if isinstance(value, int) else dtype_of(value)
    return _filled(b, empty(b, shape, dtype, order), value)


@rule("numpy.full_like")
def full_like(
    b: Builder,
    a: Value,
    fill_value: Value,
    dtype: Value = None,
    order: Value = "K",
    *,
    shape: Value = None,
) -> View:
    return _filled(b, empty_like(b, a, dtype, order, shape=shape), fill_value)


def _constant_rules(name: str, value: int) -> None:
    @rule(f"numpy.{name}")
    def by_shape(b: Builder, shape: Value, dtype: Value = None, order: Value = "C") -> View:
        return _filled(b, empty(b, shape, dtype, order), value)

    @rule(f"numpy.{name}_like")
    def like(
        b: Builder, a: Value, dtype: Value = None, order: Value = "K", *, shape: Value = None
    ) -> View:
        return full_like(b, a, value, dtype, order, shape=shape)


_constant_rules("zeros", 0)
_constant_rules("ones", 1)


@rule("ndarray.fill")
def fill(b: Builder, a: Value, value: Value) -> None:
    if not isinstance(a, View):
        raise invalid("TypeError", f"{describe(a)} cannot be filled", "assign to its name")
    require_writeable(a)
    element = one_element(b, value, a.dtype)
    b.fill(a, lambda _: element)


@rule("numpy.array")
def array(
    b: Builder,
    object: Value,
    dtype: Value = None,
    *,
    copy: Value = True,
    order: Value = "K",
    ndmin: Value = 0,
) -> Value:
    letter, rank = as_order(order, "K"), b.static_int(ndmin, "`ndmin`")
    wanted = None if dtype is None else as_dtype(dtype)
    source = object if isinstance(object, View) else as_array(b, object, wanted)
    result_dtype = source.dtype if wanted is None else wanted
    require_items_fit(b, source, result_dtype)
    new_axes = tuple(range(rank - source.ndim))

    def itself() -> View:
        return with_axes(source, new_axes) if new_axes else source

    def copied() -> View:
        axes = layout(b, source, letter)
        made = b.tabulate(source.shape, lambda at: ops.cast(source.read(at), result_dtype), axes)
        return with_axes(made, new_axes)

    fits: Expr = TRUE
    if letter in "CF":
        fits = is_contiguous(source if letter == "C" else transposed(source))
    if source is not object:
        return itself() if b.facts.prove(fits) else copied()
    if copy is not None and as_flag(b, copy, "`copy`"):
        return copied()
    fits = ops.all_of(fits, ops.const(result_dtype == source.dtype, TRUE.dtype))
    if copy is None:
        return view_or_copy(b, source, fits, itself, copied)
    b.require(fits, "ValueError", "this conversion needs a copy", "leave `copy=False` out")
    return itself()


@rule("numpy.asarray", "numpy.asanyarray")
def asarray(
    b: Builder, a: Value, dtype: Value = None, order: Value = None, *, copy: Value = None
) -> Value:
    return array(b, a, dtype, copy=copy, order=order)


@rule("numpy.ascontiguousarray")
def ascontiguousarray(b: Builder, a: Value, dtype: Value = None) -> Value:
    return array(b, a, dtype, copy=None, order="C", ndmin=1)


@rule("numpy.asfortranarray")
def asfortranarray(b: Builder, a: Value, dtype: Value = None) -> Value:
    return array(b, a, dtype, copy=None, order="F", ndmin=1)


@rule("numpy.copy")
def copy(b: Builder, a: Value, order: Value = "K") -> Value:
    return array(b, a, order=order)


@rule("ndarray.copy")
def copy_method(b: Builder, a: Value, order: Value = "C") -> Value:
    return a if is_number(a) else array(b, a, order=as_order(order, "C"))


@rule("numpy.arange")
def arange(
    b: Builder, start: Value = None, stop: Value = None, step: Value = None, dtype: Value = None
) -> View:
    if stop is None:
        start, stop = None, start
    bounds = [0 if start is None else start, stop, 1 if step is None else step]
    bounds = [unwrap(b, bound) if isinstance(bound, View) else bound for bound in bounds]
    for bound in bounds:
        if not is_number(bound):
            text = f"np.arange takes numbers, not {describe(bound)}"
            raise invalid("TypeError", text, "write np.arange(start, stop, step)")
    natural = np.result_type(INT, *map(dtype_of, bounds))
    chosen = natural if dtype is None else as_dtype(dtype)
    if natural.kind == "c" or chosen.kind == "b":
        raise unsupported("a complex or boolean np.arange", "convert a real one with .astype")
    if natural == INT:
        first, end, stride = (sizes.as_size(ops.cast(expr_of(bound), INT)) for bound in bounds)
        length = _integer_count(b, sizes.sub(end, first), stride)
        if chosen == INT:
            return b.tabulate((length,), lambda at: sizes.add(first, sizes.mul(stride, at[0])))
    else:
        length = _float_count(b, *bounds)
    return b.tabulate((length,), _ramp(b, bounds[0], bounds[2], chosen))


def _integer_count(b: Builder, span: Expr, step: Expr) -> Expr:
    b.require(compare("ne", step, 0), "ZeroDivisionError", "the step is zero", "use another step")
    if b.hope(compare("ge", step, 1)):
        count = sizes.floordiv(sizes.add(span, step, -1), step)
    else:
        count = sizes.neg(sizes.floordiv(sizes.neg(span), step))
    return b.facts.simplify(sizes.maximum(count, 0))


def _float_count(b: Builder, start: Value, stop: Value, step: Value) -> Expr:
    quotient = b.call("operator.truediv", b.call("operator.sub", stop, start), step)
    steps = ops.op("ceil", ops.cast(expr_of(quotient), FLOAT))
    b.require(
        ops.op("lt", ops.op("abs", steps), Const(2.0**63, FLOAT)),
        "ValueError",
        "the length of this np.arange is not a finite number",
        "use finite bounds and a step that is not zero",
    )
    return sizes.maximum(ops.cast(steps, INT), 0)


def _ramp(b: Builder, start: Value, step: Value, dtype: DType) -> Callable[[Indices], Expr]:
    """NumPy stores the first two elements, and continues with their rounded difference."""
    first, second = convert(b, start, dtype), convert(b, b.call("operator.add", start, step), dtype)
    from_zero = isinstance(first, Const) and first.value == 0
    delta = second if from_zero else ops.op("sub", second, first)
    reached = ops.op("add", first, delta)
    is_exact = from_zero or dtype.kind in "iu" or reached == second

    def element(at: Indices) -> Expr:
        value = ops.cast(at[0], dtype)
        if delta != ops.const(1, dtype):
            value = ops.op("mul", value, delta)
            if dtype.kind == "f" and not from_zero:
                # A compiler fuses this sum instead of the next, which then rounds as in NumPy.
                value = ops.op("add", value, ops.op("copysign", ops.const(0, dtype), delta))
        # Zero times a negative step is -0.0 until the start is added.
        if not (from_zero and isinstance(delta, Const) and delta.value.real > 0):
            value = ops.op("add", first, value)
        return value if is_exact else ops.select(compare("eq", at[0], 1), second, value)

    return element
