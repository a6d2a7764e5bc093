"""Functions that rearrange axes and always return a view."""

from collections.abc import Callable
from dataclasses import replace

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    AXES,
    Value,
    View,
    checked_rank,
    is_number,
    python_int,
    scalar,
)
from ndport.translator.frontend.numpy.operands import broadcast as broadcasting
from ndport.translator.frontend.numpy.operands.arguments import (
    as_array,
    as_axes,
    as_axis,
    as_flag,
    as_integer,
    as_shape,
    one_or_many,
    unwrap,
)
from ndport.translator.frontend.numpy.operands.strides import permuted, transposed
from ndport.translator.ir import sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO


def without_axes(view: View, axes: tuple[int, ...]) -> View:
    """The first element along each of these axes."""
    kept = [axis for axis in range(view.ndim) if axis not in axes]
    at = [AXES[kept.index(axis)] if axis in kept else ZERO for axis in range(view.ndim)]
    return view.remap((view.shape[axis] for axis in kept), at)


def with_axes(view: View, axes: tuple[int, ...]) -> View:
    """The view with new axes of length 1, which have these numbers in the result."""
    ndim = len(checked_rank(view.shape + (ONE,) * len(axes)))
    kept = [axis for axis in range(ndim) if axis not in axes]
    shape = (view.shape[kept.index(axis)] if axis in kept else ONE for axis in range(ndim))
    return view.remap(shape, [AXES[axis] for axis in kept])


@rule("numpy.transpose", "numpy.permute_dims")
def transpose(b: Builder, a: Value, axes: Value = None) -> Value:
    view = as_array(b, a)
    if axes is None:
        return unwrap(b, view) if is_number(a) else transposed(view)
    order = as_axes(b, axes, view.ndim)
    if len(order) != view.ndim:
        text = f"{len(order)} axes are given for a {view.ndim}-D array"
        raise invalid("ValueError", text, "name each axis once")
    return permuted(view, order)


@rule("ndarray.transpose")
def transpose_method(b: Builder, a: Value, /, *axes: Value) -> Value:
    return transpose(b, a, axes[0] if len(axes) == 1 else axes or None)


@rule("numpy.swapaxes", "ndarray.swapaxes")
def swapaxes(b: Builder, a: Value, axis1: Value, axis2: Value) -> View:
    view = as_array(b, a)
    first, second = as_axis(b, axis1, view.ndim), as_axis(b, axis2, view.ndim)
    swapped = {first: second, second: first}
    return permuted(view, [swapped.get(axis, axis) for axis in range(view.ndim)])


@rule("numpy.moveaxis")
def moveaxis(b: Builder, a: Value, source: Value, destination: Value) -> View:
    view = as_array(b, a)
    moved, places = as_axes(b, source, view.ndim), as_axes(b, destination, view.ndim)
    if len(moved) != len(places):
        text = "`source` and `destination` differ in length"
        raise invalid("ValueError", text, "give one destination for each axis")
    arrivals = dict(zip(places, moved, strict=True))
    others = (axis for axis in range(view.ndim) if axis not in moved)
    return permuted(
        view, [arrivals[k] if k in arrivals else next(others) for k in range(view.ndim)]
    )


@rule("numpy.squeeze", "ndarray.squeeze")
def squeeze(b: Builder, a: Value, axis: Value = None) -> Value:
    view = as_array(b, a)
    if axis is None:
        axes = tuple(k for k, extent in enumerate(view.shape) if _is_one(b, extent))
    else:
        axes = as_axes(b, axis, view.ndim)
        for extent in (view.shape[k] for k in axes):
            text = f"an axis of length {show(extent)} cannot be squeezed out"
            b.require(compare("eq", extent, 1), "ValueError", text, "index that axis instead")
    return unwrap(b, view) if is_number(a) else without_axes(view, axes)


def _is_one(b: Builder, extent: Expr) -> bool:
    """The rank of a result depends on this, so what is not known is taken case by case."""
    is_one = compare("eq", extent, 1)
    if b.hope(compare("ne", extent, 1)):
        return False
    return b.hope(is_one) or as_flag(b, scalar(is_one, weak=True), "the rank after squeeze")


@rule("numpy.expand_dims")
def expand_dims(b: Builder, a: Value, axis: Value) -> View:
    view, axes = as_array(b, a), tuple(one_or_many(b, axis))
    return with_axes(view, as_axes(b, axes, view.ndim + len(axes)))


@rule("numpy.flip")
def flip(b: Builder, m: Value, axis: Value = None) -> Value:
    view = as_array(b, m)
    axes = as_axes(b, axis, view.ndim)
    at = [
        sizes.sub(sizes.sub(extent, 1), AXES[k]) if k in axes else AXES[k]
        for k, extent in enumerate(view.shape)
    ]
    return unwrap(b, view.remap(view.shape, at))


@rule("numpy.diagonal", "ndarray.diagonal")
def diagonal(b: Builder, a: Value, offset: Value = 0, axis1: Value = 0, axis2: Value = 1) -> View:
    view = as_array(b, a)
    if view.ndim < 2:
        raise invalid("ValueError", "a diagonal needs two axes", "build a matrix with np.diag")
    rows, columns = as_axes(b, (axis1, axis2), view.ndim)
    shift = as_integer(b, offset, "`offset`")
    starts = {
        rows: b.facts.simplify(sizes.maximum(sizes.neg(shift), 0)),
        columns: b.facts.simplify(sizes.maximum(shift, 0)),
    }
    room = sizes.minimum(*(sizes.sub(view.shape[axis], start) for axis, start in starts.items()))
    others = [axis for axis in range(view.ndim) if axis not in starts]
    at = [
        sizes.add(starts[axis], AXES[len(others)]) if axis in starts else AXES[others.index(axis)]
        for axis in range(view.ndim)
    ]
    shape = (*(view.shape[axis] for axis in others), b.facts.simplify(sizes.maximum(room, 0)))
    return replace(view.remap(shape, at), writeable=False)


@rule("numpy.broadcast_to")
def broadcast_to(b: Builder, array: Value, shape: Value) -> View:
    stretched = broadcasting.broadcast_to(b, as_array(b, array), as_shape(b, shape))
    return replace(stretched, writeable=False)


@rule("numpy.broadcast_arrays")
def broadcast_arrays(b: Builder, *args: Value) -> tuple[View, ...]:
    views = [as_array(b, arg) for arg in args]
    _, stretched = broadcasting.broadcast(b, *views)
    return tuple(
        new
        if new.indices == old.indices and new.ndim == old.ndim
        else replace(new, writeable=False)
        for old, new in zip(views, stretched, strict=True)
    )


@rule("numpy.broadcast_shapes")
def broadcast_shapes(b: Builder, *args: Value) -> tuple[Value, ...]:
    shapes = [as_shape(b, arg) for arg in args]
    return tuple(map(python_int, broadcasting.broadcast_shapes(b, *shapes)))


def _at_least(*new_axes: tuple[int, ...]) -> Callable[..., Value]:
    """`new_axes[n]` are the axes that an array with `n` axes gains."""

    def raised(b: Builder, *arys: Value) -> Value:
        views = [as_array(b, array) for array in arys]
        results = [with_axes(v, new_axes[v.ndim]) if v.ndim < len(new_axes) else v for v in views]
        return results[0] if len(results) == 1 else tuple(results)

    return raised


rule("numpy.atleast_1d")(_at_least((0,)))
rule("numpy.atleast_2d")(_at_least((0, 1), (0,)))
rule("numpy.atleast_3d")(_at_least((0, 1, 2), (0, 2), (2,)))


@rule("numpy.lib.stride_tricks.as_strided")
def as_strided(
    b: Builder, x: Value, shape: Value = None, strides: Value = None, *, writeable: Value = True
) -> View:
    """Read-only whatever `writeable` says, as its elements may overlap each other."""
    view = as_array(b, x)
    if strides is None:
        raise unsupported("as_strided without `strides`", "pass strides made from x.strides")
    extents = view.shape if shape is None else as_shape(b, shape)
    in_bytes = [as_integer(b, item, "a stride") for item in one_or_many(b, strides)]
    if len(in_bytes) != len(extents):
        raise invalid("ValueError", "`shape` and `strides` differ in length", "give one per axis")
    buffer = view.buffer
    offset = sizes.flat_index(buffer.shape, view.element([ZERO] * view.ndim).indices)
    for axis, stride in enumerate(in_bytes):
        step, rest = sizes.divide(stride, buffer.dtype.itemsize)
        if rest != ZERO:
            raise unsupported(
                "a stride that may not be a whole number of elements",
                "write it as a multiple of x.strides[k] or of x.itemsize",
            )
        offset = sizes.add(offset, sizes.mul(step, AXES[axis]))
    return View(buffer, extents, sizes.unflatten(offset, buffer.shape), view.part, writeable=False)


@rule("numpy.lib.stride_tricks.sliding_window_view")
def sliding_window_view(
    b: Builder, x: Value, window_shape: Value, axis: Value = None, *, writeable: Value = False
) -> View:
    if writeable is not False:
        raise unsupported("a writeable sliding window", "write to slices of the array")
    view, windows = as_array(b, x), as_shape(b, window_shape)
    given = range(view.ndim) if axis is None else one_or_many(b, axis)
    axes = [as_axis(b, item, view.ndim) for item in given]  # an axis may repeat
    if len(axes) != len(windows):
        text = f"{len(windows)} window lengths are given for {len(axes)} axes"
        raise invalid("ValueError", text, "name the axes with `axis`")
    checked_rank(view.shape + windows)
    shape, at = list(view.shape), list[Expr](AXES[: view.ndim])
    for number, (k, window) in enumerate(zip(axes, windows, strict=True)):
        text = f"a window of {show(window)} is longer than its axis of {show(shape[k])}"
        b.require(compare("le", window, shape[k]), "ValueError", text, "pad the array first")
        shape[k] = sizes.add(sizes.sub(shape[k], window), 1)
        at[k] = sizes.add(at[k], AXES[view.ndim + number])
    return replace(view.remap((*shape, *windows), at), writeable=False)
