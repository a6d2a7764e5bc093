"""The arguments that the functions of `scipy.ndimage` share."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Shape,
    refuse,
    require,
    static_axes,
)
from ndport.translator.frontend.library.lanes import is_sequence

_PADDINGS: dict[str, Array] = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


def as_image(a: Array) -> Array:
    a = np.asarray(a)
    if a.dtype.kind == "c" or a.ndim == 0:
        refuse("this filter of a number, or of complex numbers", "filter .real and .imag apart")
    return a


def each_axis(value: Array, count: int) -> list[Array]:
    if not is_sequence(value):
        return [value] * count
    require(len(value) == count, "RuntimeError", "a sequence must have one item for each axis")
    return [value[axis] for axis in tuple(range(count))]


def by_axis(a: Array, axes: Array, *values: Array) -> list[tuple[Array, ...]]:
    """Each axis that is to be filtered, with its own of each value."""
    chosen = static_axes(axes, a.ndim)
    return list(zip(chosen, *[each_axis(value, len(chosen)) for value in values], strict=True))


def on_axis(a: Array, axis: int, value: Array, others: Array) -> Array:
    return (others,) * axis + (value,) + (others,) * (a.ndim - 1 - axis)


def extended(a: Array, box: Shape, origin: Array, mode: str, cval: Array, dtype: DType) -> Array:
    """The array with the borders that a window of this shape reaches, in C order."""
    require(mode in _PADDINGS, "RuntimeError", "boundary mode not supported", "correct `mode`")
    widths = []
    for size, shift in zip(box, each_axis(origin, a.ndim), strict=True):
        require(size > 0, "RuntimeError", "the filter is empty")
        before = size // 2 + int(shift)
        require(0 <= before < size, "ValueError", "the origin lies outside the filter")
        widths.append((before, size - 1 - before))
    shape = [n + size - 1 for n, size in zip(a.shape, box, strict=True)]
    if _PADDINGS[mode] != "constant":
        require(
            a.size > 0, "NotImplementedError", "filters are compiled for arrays that are not empty"
        )
        return np.pad(a.astype(dtype, order="C"), widths, _PADDINGS[mode]).reshape(shape)
    return np.pad(a.astype(dtype, order="C"), widths, constant_values=cval).reshape(shape)


def mirrored_origin(origin: Array, box: Shape) -> list[Array]:
    """That of the reversed window."""
    return [
        size % 2 - 1 - shift for size, shift in zip(box, each_axis(origin, len(box)), strict=True)
    ]


def output_dtype(a: Array, output: Array) -> Array:
    if output is None:
        return a.dtype
    return output.dtype if isinstance(output, np.ndarray) else np.dtype(output)


def converted(values: Array, dtype: DType) -> Array:
    """As SciPy's C code converts them: a negative sum wraps around in an unsigned type."""
    if values.dtype.kind == "f" and dtype.kind in "iu" and dtype != np.uint64:
        return values.astype(np.int64).astype(dtype, copy=False)
    return values.astype(dtype, copy=False)


def delivered(values: Array, a: Array, output: Array) -> Array:
    values = converted(values, output_dtype(a, output))
    if not isinstance(output, np.ndarray):
        return values
    require(output.shape == values.shape, "RuntimeError", "output shape not correct")
    output[...] = values
    return output
