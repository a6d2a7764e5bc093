"""Joins and splits a run-time number of arrays, which may differ in length, rank and dtype."""

from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements


def _common_dtype(arrays: Any) -> Any:
    if not arrays:
        raise ValueError("there are no arrays to join")
    if any(item is None for item in arrays):
        raise NotImplementedError("NumPy makes an array of objects for a list with None")
    dtype = np.asarray(arrays[0]).dtype
    for item in arrays:
        dtype = np.result_type(dtype, np.asarray(item).dtype)
    return dtype


@implements("joining.with_nan")
def with_nan(items: Any) -> Any:
    return [np.nan if item is None else item for item in items]


@implements("joining.stack")
def stack(arrays: Any) -> Array:
    dtype = _common_dtype(arrays)
    result = np.empty((len(arrays), *np.shape(arrays[0])), dtype)
    for position, item in enumerate(arrays):
        if np.shape(item) != result.shape[1:]:
            raise ValueError("the shapes of the arrays to join differ")
        result[position] = item
    return result


def _piece(item: Any, how: str) -> Array:
    array = np.asarray(item)
    if how == "numpy.hstack":
        return np.atleast_1d(array)
    if how == "numpy.vstack":
        return np.atleast_2d(array)
    if how == "numpy.dstack":
        return np.atleast_3d(array)
    if how == "numpy.column_stack" and array.ndim < 2:
        return np.atleast_2d(array).T
    return array


def _across(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]


@implements("joining.concatenate")
def concatenate(arrays: Any, how: str, axis: int = 0) -> Array:
    """`how` names the function, which decides the axis and how an item is given more axes."""
    dtype = _common_dtype(arrays)
    shape = _piece(arrays[0], how).shape
    if how != "numpy.concatenate":
        axis = {"numpy.vstack": 0, "numpy.dstack": 2}.get(how, min(1, len(shape) - 1))
    if not -len(shape) <= axis < len(shape):
        raise ValueError("the arrays to join do not have this axis")
    axis, end = axis % len(shape), 0
    for item in arrays:
        piece = _piece(item, how)
        if piece.ndim != len(shape) or _across(piece.shape, axis) != _across(shape, axis):
            raise ValueError("the shapes of the arrays to join differ")
        end += piece.shape[axis]
    result = np.empty((*shape[:axis], end, *shape[axis + 1 :]), dtype)
    end = 0
    for item in arrays:
        piece = _piece(item, how)
        if piece.ndim == len(shape):
            result[(slice(None),) * axis + (slice(end, end + piece.shape[axis]),)] = piece
            end += piece.shape[axis]
    return result


def pieces(array: Array, cuts: Array, axis: int) -> list[Array]:
    found = []
    for at in range(len(cuts) - 1):
        found.append(array[(slice(None),) * axis + (slice(cuts[at], cuts[at + 1]),)])
    return found
