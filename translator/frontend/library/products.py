"""Products that sum over nothing, and the trace."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    guarded,
    hoped,
    implements,
    numpy_from,
    require,
)


@implements("numpy.outer")
def outer(a: Array, b: Array, out: Array = None) -> Array:
    return np.multiply(np.ravel(a)[:, None], np.ravel(b)[None, :], out=out)


@implements("numpy.linalg.outer")
def outer_of_vectors(x1: Array, x2: Array, /) -> Array:
    a, b = np.asarray(x1), np.asarray(x2)
    require(a.ndim == b.ndim == 1, "ValueError", "linalg.outer needs two vectors", "use np.outer")
    return outer(a, b)


@implements("numpy.kron")
def kron(a: Array, b: Array) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    ndim = max(a.ndim, b.ndim)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    a, b = a[(None,) * (ndim - a.ndim)], b[(None,) * (ndim - b.ndim)]
    blocks = a[(slice(None), None) * ndim] * b[(None, slice(None)) * ndim]
    return blocks.reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


@implements("numpy.cross", "numpy.linalg.cross")
def cross(
    a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    if axis is not None:
        axisa, axisb, axisc = axis, axis, axis
    a, b = np.asarray(a), np.asarray(b)
    dtype = np.result_type(a.dtype, b.dtype)
    a, b = _components(a, axisa, dtype), _components(b, axisb, dtype)
    z = a[0] * b[1] - a[1] * b[0]
    if len(a) == 2 and len(b) == 2:
        return np.asarray(z)
    result = np.empty((*z.shape, 3), dtype)
    if len(a) == 2:
        result[..., 0], result[..., 1] = a[1] * b[2], -(a[0] * b[2])
    elif len(b) == 2:
        result[..., 0], result[..., 1] = -(a[2] * b[1]), a[2] * b[0]
    else:
        result[..., 0] = a[1] * b[2] - a[2] * b[1]
        result[..., 1] = a[2] * b[0] - a[0] * b[2]
    result[..., 2] = z
    return np.moveaxis(result, -1, axisc)


def _components(vectors: Array, axis: int, dtype: DType) -> Array:
    vectors = np.moveaxis(vectors, axis, 0)
    length = vectors.shape[0]
    count = 2 if not (numpy_from("2.5.0") or guarded(length == 3)) and hoped(length == 2) else 3
    require(
        length == count,
        "ValueError",
        "cross needs vectors of 3 components, or before NumPy 2.5 of 2 if the presets have those",
        "slice the components, as in `a[..., :2]`, or give their number as a literal in the shape",
    )
    return [vectors[i].astype(dtype) for i in range(count)]


@implements("numpy.trace", "ndarray.trace")
def trace(
    a: Array,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DType | None = None,
    out: Array = None,
) -> Array:
    return np.sum(np.diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype, out=out)


@implements("numpy.linalg.trace")
def trace_of_stack(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    return trace(x, offset, -2, -1, dtype)


@implements("numpy.linalg.diagonal")
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return np.diagonal(x, offset, -2, -1)
