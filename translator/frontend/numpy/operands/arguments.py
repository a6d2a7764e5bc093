"""Arguments as NumPy takes them: anything like an array, a shape, an axis."""

from collections.abc import Iterator, Sequence

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import Problem, invalid, unsupported
from ndport.translator.frontend.core.values import (
    AXES,
    Range,
    Record,
    Scalar,
    Shape,
    Value,
    View,
    checked_rank,
    describe,
    dtype_of,
    is_number,
    is_weak,
    size_of,
)
from ndport.translator.frontend.numpy.operands.broadcast import require_equal
from ndport.translator.frontend.numpy.operands.convert import (
    as_dtype,
    as_lists,
    convert,
    require_items_fit,
    stored,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import DType, Expr
from ndport.translator.ir.facts import compare

_RAGGED = "give every row the same length"


def as_array(b: Builder, value: Value, dtype: DType | None = None) -> View:
    """`np.asarray`: an array of the right dtype stays itself, and anything else is a new one."""
    is_range, value = isinstance(value, Range), _resolved(b, value, dtype)
    if isinstance(value, View):
        if dtype is not None:
            with as_lists(b, {value.buffer: True} if is_range else {}):
                require_items_fit(b, value, dtype)
        return value if dtype is None or dtype == value.dtype else _converted(b, value, dtype)
    leaves = list(_leaves(value))
    if isinstance(value, tuple) and not any(isinstance(leaf, View | Scalar) for leaf in leaves):
        return b.copy(b.table(_constants(value, dtype)))
    if dtype is None:
        dtype = as_dtype(np.result_type(*map(_natural_dtype, leaves)))
    result = b.empty(_nested_shape(b, value), dtype)
    if is_number(value):
        b.store(result, (), convert(b, value, dtype))
    else:
        _store_nested(b, result, value)
    return result


def _converted(b: Builder, view: View, dtype: DType) -> View:
    return b.tabulate(view.shape, lambda at: ops.cast(view.read(at), dtype), view.memory_order())


def _resolved(b: Builder, value: Value, dtype: DType | None, is_item: bool = False) -> Value:
    """A number, an array, or nested tuples of them."""
    value = b.resolve(value)
    if isinstance(value, View) or is_number(value):
        return value
    if value is None and dtype is not None and dtype.kind in "fb":
        return dtype.kind == "f" and np.nan
    if value is None and is_item and dtype is None:
        text = "NumPy makes an array of objects for a list with None"
        raise Problem("unsupported", text, "pass dtype=float, for NaN", "NotImplementedError")
    if isinstance(value, Range):
        return b.call("numpy.arange", value.start, value.stop, value.step)
    if isinstance(value, Record) and value.kind == "flatiter":
        return b.call("numpy.ravel", *value.values)
    if isinstance(value, list | tuple) or (isinstance(value, Record) and value.is_tuple):
        return tuple(_resolved(b, item, dtype, is_item=True) for item in b.items(value))
    if isinstance(value, str):
        raise unsupported("an array of strings", "keep them in a list, or use their positions")
    raise invalid(
        "TypeError",
        f"expected an array or numbers, not {describe(value)}",
        "pass an array, a number, or a list of them",
    )


def _leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _natural_dtype(leaf: Value) -> DType:
    return np.asarray(leaf).dtype if isinstance(leaf, int) else dtype_of(leaf)


def _constants(value: tuple[Value, ...], dtype: DType | None) -> np.ndarray:
    try:
        with np.errstate(all="ignore"):
            data = np.array(value, dtype)
    except (OverflowError, TypeError, ValueError) as error:
        rewrite = _RAGGED if "sequence" in str(error) else "use a dtype that holds every element"
        raise invalid(type(error).__name__, str(error).rstrip("."), rewrite) from None
    checked_rank(map(sizes.size, data.shape))
    return data.astype(as_dtype(data.dtype))


def _nested_shape(b: Builder, value: Value) -> Shape:
    if not isinstance(value, tuple):
        return value.shape if isinstance(value, View) else ()
    shape, *others = [_nested_shape(b, item) for item in value] or [()]
    for other in others:
        if len(other) != len(shape):
            raise invalid("ValueError", "the rows of this array differ in depth", _RAGGED)
        pairs = zip(shape, other, strict=True)
        shape = tuple(require_equal(b, x, y, "the lengths of this array's rows") for x, y in pairs)
    return (sizes.size(len(value)), *shape)


def _store_nested(b: Builder, target: View, value: Value) -> None:
    if isinstance(value, tuple):
        for number, item in enumerate(value):
            at = (sizes.size(number), *AXES[: target.ndim - 1])
            _store_nested(b, target.remap(target.shape[1:], at), item)
    elif isinstance(value, View):
        require_items_fit(b, value, target.dtype)
        b.fill(target, lambda at: ops.cast(value.read(at), target.dtype))
    else:
        element = stored(b, value, target.dtype)
        b.fill(target, lambda _: element)


def promoted(*operands: Value) -> DType:
    """`np.result_type` of arrays and numbers, for which a zero stands in if they are weak."""
    types = [dtype_of(x).type(0).item() if is_weak(x) else dtype_of(x) for x in operands]
    return as_dtype(np.result_type(*types))


def unwrap(b: Builder, view: View) -> Value:
    """A result without axes is a NumPy scalar."""
    return view if view.ndim else b.snapshot(view.read(()))


def as_index(b: Builder, value: Value) -> Value:
    """An integer array without axes as its element. Anything else stays as it is."""
    return unwrap(b, value) if isinstance(value, View) and value.dtype.kind in "iu" else value


def as_integer(b: Builder, value: Value, what: str) -> Expr:
    """`operator.index`, which takes an array without axes too."""
    return size_of(unwrap(b, value) if isinstance(value, View) else value, what)


def one_or_many(b: Builder, value: Value) -> Sequence[Value]:
    """The items of an argument that may be a sequence or a single number."""
    if isinstance(value, list | tuple | Range | Record) or (isinstance(value, View) and value.ndim):
        return b.items(value)
    return [value]


def as_extent(b: Builder, value: Value) -> Expr:
    extent = b.facts.simplify(as_integer(b, value, "an extent"))
    if not b.facts.nonnegative(extent):
        text = f"the extent {show(extent)} is negative"
        b.require(compare("ge", extent, 0), "ValueError", text, "limit it with max(..., 0)")
    return extent


def as_shape(b: Builder, value: Value) -> Shape:
    return checked_rank([as_extent(b, item) for item in one_or_many(b, value)])


def as_axis(b: Builder, value: Value, ndim: int) -> int:
    """An axis counted from the front."""
    if not ndim:
        raise _no_such_axis("an axis", ndim)
    number = unwrap(b, value) if isinstance(value, View) else value
    axis = b.static_int(number, "the axis", range(-ndim, ndim))
    if not -ndim <= axis < ndim:
        raise _no_such_axis(f"axis {axis}", ndim)
    return axis % ndim


def _no_such_axis(axis: str, ndim: int) -> Problem:
    rewrite = f"use an axis from {-ndim} to {ndim - 1}" if ndim else "leave the axis out"
    return invalid("AxisError", f"{axis} is out of bounds for a {ndim}-D array", rewrite)


def as_axes(b: Builder, value: Value, ndim: int) -> tuple[int, ...]:
    """Distinct axes in the order given. None means all."""
    if value is None:
        return tuple(range(ndim))
    axes = tuple(as_axis(b, item, ndim) for item in one_or_many(b, value))
    if len(set(axes)) < len(axes):
        raise invalid("ValueError", "an axis is repeated", "name each axis once")
    return axes


def as_flag(b: Builder, value: Value, what: str) -> bool:
    """A keyword such as `copy`, which must be known at translation time."""
    if isinstance(value, Scalar):
        return bool(b.static_int(b.call("operator.truth", value), what, (0, 1)))
    return bool(value)
