"""Reductions over consecutive segments of an axis."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, implements, require


@implements("ufuncs.reduceat")
def reduceat(function: np.ufunc, array: Array, starts: Array, axis: int, dtype: np.dtype) -> Array:
    length, count = array.shape[axis], starts.shape[0]
    require(
        np.all((starts >= 0) & (starts < length)),
        "IndexError",
        "an index of reduceat is out of bounds",
    )
    result: Array = np.empty((*array.shape[:axis], count, *array.shape[axis + 1 :]), dtype)
    before = (slice(None),) * axis
    for segment in range(count):
        start = int(starts[segment])
        end = int(starts[segment + 1]) if segment + 1 < count else length
        stop = max(end, start + 1)
        assume(start >= 0)
        assume(stop <= length)
        items = array[(*before, slice(start, stop))]
        result[(*before, segment)] = function.reduce(items, axis, dtype)
    return result
