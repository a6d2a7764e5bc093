"""Searching in sorted arrays."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require
from ndport.translator.frontend.library.ordering.bisection import bisect, search_each


@implements("numpy.searchsorted", "ndarray.searchsorted")
def searchsorted(a: Array, v: Array, side: str = "left", sorter: Array = None) -> Array:
    require(side in ("left", "right"), "ValueError", "side must be 'left' or 'right'")
    a, v = np.asarray(a), np.asarray(v)
    require(a.ndim == 1, "ValueError", "the sorted array must have one axis")
    dtype = np.result_type(a.dtype, v.dtype)
    if dtype.kind == "c":
        refuse("searching among complex numbers", "search in z.real")
    ordered = np.asarray(a if sorter is None else a[sorter], dtype)
    wanted, to_right = np.asarray(v, dtype).ravel(), side == "right"
    if v.ndim == 0:
        return np.int64(bisect(ordered, wanted[0], to_right))
    return search_each(ordered, wanted, to_right, np.int64, lambda _, place: place).reshape(v.shape)


@implements("numpy.digitize")
def digitize(x: Array, bins: Array, right: bool = False) -> Array:
    bins = np.asarray(bins)
    # NumPy takes the direction from the first bin that differs, and a NaN there for a fall.
    rises = np.all(bins[1:] == bins[:-1]) or np.any(bins[1:] > bins[:-1])
    rising = np.where(rises, bins, bins[::-1])
    is_sorted = np.all((rising[1:] >= rising[:-1]) | np.isnan(rising[1:]))
    require(is_sorted, "ValueError", "bins must rise or fall monotonically")
    found = searchsorted(rising, x, "left" if right else "right")
    return np.where(rises, found, len(bins) - found)[()]
