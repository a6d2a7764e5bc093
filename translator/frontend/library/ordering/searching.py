"""Searching in sorted arrays, distinct values and sets."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import (
    as_lanes,
)
from ndport.translator.frontend.library.ordering.sorting import precedes


def bisect(ordered: Array, value: Array, to_right: bool) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        entry = ordered[middle]
        is_before = not precedes(value, entry) if to_right else precedes(entry, value)
        low, high = (middle + 1, high) if is_before else (low, middle)
    return low


@implements("numpy.searchsorted", "ndarray.searchsorted")
def searchsorted(a: Array, v: Array, side: str = "left", sorter: Array = None) -> Array:
    require(side in ("left", "right"), "ValueError", "side must be 'left' or 'right'")
    a, v = np.asarray(a), np.asarray(v)
    require(a.ndim == 1, "ValueError", "the sorted array must have one axis")
    dtype = np.result_type(a.dtype, v.dtype)
    if dtype.kind == "c":
        refuse("searching among complex numbers", "search in z.real")
    ordered = np.asarray(a if sorter is None else a[sorter], dtype)
    wanted = np.asarray(v, dtype).ravel()
    found = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        found[i] = bisect(ordered, wanted[i], side == "right")
    return found[0] if v.ndim == 0 else found.reshape(v.shape)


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


def _starts_of_runs(ordered: Array) -> Array:
    starts = np.ones(len(ordered), bool)
    # All NaN count as one value.
    starts[1:] = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])
    return starts


@implements("numpy.unique")
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Array = None,
) -> Array:
    ar = np.asarray(ar)
    if axis is not None and ar.ndim != 1:
        return _unique_slices(
            ar, static_axis(axis, ar.ndim), return_index, return_inverse, return_counts
        )
    flat = ar.ravel()
    order = np.argsort(flat) if return_index or return_inverse else None
    ordered = np.sort(flat) if order is None else flat[order]
    starts = _starts_of_runs(ordered)
    positions = np.flatnonzero(starts)
    extras = _extras(
        order, starts, positions, ar.shape, return_index, return_inverse, return_counts
    )
    return (ordered[positions], *extras) if extras else ordered[positions]


def _unique_slices(ar: Array, axis: int, index: bool, inverse: bool, counts: bool) -> Array:
    rows, _ = as_lanes(ar, tuple(other for other in range(ar.ndim) if other != axis))
    order = np.lexsort(rows.T[::-1])
    starts = np.ones(len(rows), bool)
    starts[1:] = np.any(rows[order[1:]] != rows[order[:-1]], axis=1)
    positions = np.flatnonzero(starts)
    extras = _extras(order, starts, positions, (len(rows),), index, inverse, counts)
    distinct = np.take(ar, order[positions], axis)
    return (distinct, *extras) if extras else distinct


def _extras(
    order: Array,
    starts: Array,
    positions: Array,
    shape: tuple[int, ...],
    index: bool,
    inverse: bool,
    counts: bool,
) -> tuple[Array, ...]:
    extras: tuple[Array, ...] = ()
    if index:
        extras += (order[positions],)
    if inverse:
        ranks = np.empty(len(starts), np.int64)
        ranks[order] = np.cumsum(starts) - 1
        extras += (ranks.reshape(shape),)
    if counts:
        ends = np.full(len(positions), len(starts))
        ends[:-1] = positions[1:]
        extras += (ends - positions,)
    return extras


@implements("numpy.isin")
def isin(
    element: Array, test_elements: Array, assume_unique: bool = False, invert: bool = False
) -> Array:
    element = np.asarray(element)
    ordered = np.sort(test_elements, axis=None)
    found = searchsorted(ordered, element, "right") > searchsorted(ordered, element)
    return np.asarray((found & (element == element)) != invert)


@implements("numpy.union1d")
def union1d(ar1: Array, ar2: Array) -> Array:
    return unique(np.concatenate((np.ravel(ar1), np.ravel(ar2))))


@implements("numpy.intersect1d")
def intersect1d(ar1: Array, ar2: Array) -> Array:
    distinct = unique(ar1)
    return distinct[isin(distinct, ar2)].astype(
        np.result_type(distinct.dtype, np.asarray(ar2).dtype)
    )


@implements("numpy.setdiff1d")
def setdiff1d(ar1: Array, ar2: Array) -> Array:
    distinct = unique(ar1)
    return distinct[isin(distinct, ar2, invert=True)]
