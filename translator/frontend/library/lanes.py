"""Ways to address one axis of an array of any rank."""

import math
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, static_axis


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The subscript that applies `key` to one axis, which is not negative."""
    return (slice(None),) * axis + (key,)


def flattened(a: Array, axis: int | None) -> tuple[Array, int]:
    """The array and the axis that a function with `axis=None` works on."""
    a = np.asarray(a)
    return (a.ravel(), 0) if axis is None else (a, static_axis(axis, a.ndim))


def as_lanes(a: Array, axes: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
    """A copy with one row for each lane along the axes, and the shape of the other axes."""
    kept = tuple(axis for axis in range(a.ndim) if axis not in axes)
    outer = tuple(a.shape[axis] for axis in kept)
    length = math.prod(a.shape[axis] for axis in axes)
    lanes = np.empty((math.prod(outer), length), a.dtype)
    lanes.reshape(outer + tuple(a.shape[axis] for axis in axes))[...] = a.transpose(kept + axes)
    return lanes, outer


def are_last(axes: tuple[int, ...], ndim: int) -> bool:
    return axes == tuple(range(ndim - len(axes), ndim))


def as_rows(a: Array, axes: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
    """As `as_lanes`, for reading only: where the axes are the last, it need not copy."""
    if not are_last(axes, a.ndim):
        return as_lanes(a, axes)
    outer = a.shape[: a.ndim - len(axes)]
    return a.reshape((math.prod(outer), math.prod(a.shape[len(outer) :]))), outer


def from_lanes(lanes: Array, outer: tuple[int, ...], axis: int) -> Array:
    return np.moveaxis(lanes.reshape((*outer, lanes.shape[1])), -1, axis)


def is_sequence(value: Any) -> bool:
    return isinstance(value, (tuple, list, range)) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def deliver(result: Array, out: Array | None) -> Array:
    if out is None:
        return result
    out[...] = result
    return out
