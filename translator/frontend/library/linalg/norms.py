"""Norms of vectors and matrices."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axes,
)
from ndport.translator.frontend.library.linalg.matrices import (
    as_inexact,
    as_matrices,
    squared_modulus,
)


@implements("numpy.linalg.norm")
def norm(x: Array, ord: Array = None, axis: Array = None, keepdims: bool = False) -> Array:
    x = as_inexact(x)
    axes = static_axes(axis, x.ndim)
    if ord is None and axis is None:
        return _euclidean(x, axes, keepdims)
    require(
        len(axes) in (1, 2),
        "ValueError",
        "a norm is taken over one axis or two",
        "use np.linalg.vector_norm, which takes any axes",
    )
    if len(axes) == 1:
        return _vector_norm(x, ord, axes, keepdims)
    result = _matrix_norm(np.moveaxis(x, axes, (-2, -1)), ord)
    return np.expand_dims(result, axes) if keepdims else result


@implements("numpy.linalg.vector_norm")
def vector_norm(
    x: Array, /, *, axis: Array = None, keepdims: bool = False, ord: Array = 2
) -> Array:
    x = as_inexact(x)
    return _vector_norm(x, ord, static_axes(axis, x.ndim), keepdims)


@implements("numpy.linalg.matrix_norm")
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Array = "fro") -> Array:
    return norm(x, ord, (-2, -1), keepdims)


@implements("numpy.linalg.cond")
def cond(x: Array, p: Array = None) -> Array:
    x = as_matrices(x)
    require(
        x.shape[-2] * x.shape[-1] > 0,
        "LinAlgError",
        "cond is not defined on empty arrays",
        "test the size first",
    )
    if p is None or p in (2, -2):
        s = np.linalg.svdvals(x)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
        return np.where(np.isnan(ratio), np.inf, ratio)[()]
    refuse("cond in a norm other than 2 and -2", "multiply the norms of `a` and of its inverse")


def _euclidean(x: Array, axes: Array, keepdims: bool) -> Array:
    return np.sqrt(np.sum(squared_modulus(x), axis=axes, keepdims=keepdims))


def _vector_norm(x: Array, order: Array, axes: Array, keepdims: bool) -> Array:
    require(
        not isinstance(order, str), "ValueError", "invalid norm order for vectors", "pass a number"
    )
    if order is None or order == 2:
        return _euclidean(x, axes, keepdims)
    if order == np.inf:
        return np.max(np.abs(x), axis=axes, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return np.min(np.abs(x), axis=axes, keepdims=keepdims)
    if order == 0:
        return np.sum(x != 0, axis=axes, dtype=x.real.dtype, keepdims=keepdims)
    if order == 1:
        return np.sum(np.abs(x), axis=axes, keepdims=keepdims)
    power = x.real.dtype.type(order)
    return np.sum(np.abs(x) ** power, axis=axes, keepdims=keepdims) ** (1 / power)


def _matrix_norm(x: Array, order: Array) -> Array:
    if order is None or isinstance(order, str):
        if order in (None, "f", "fro"):
            return _euclidean(x, (-2, -1), False)
        if order == "nuc":
            return np.sum(np.linalg.svdvals(x), axis=-1)
    elif abs(order) == 1:
        return _extreme(np.sum(np.abs(x), axis=-2), order)
    elif abs(order) == 2:
        return _extreme(np.linalg.svdvals(x), order)
    elif abs(order) == np.inf:
        return _extreme(np.sum(np.abs(x), axis=-1), order)
    raise ValueError("Invalid norm order for matrices.")


def _extreme(values: Array, order: Array) -> Array:
    return np.max(values, axis=-1, initial=0) if order > 0 else np.min(values, axis=-1)
