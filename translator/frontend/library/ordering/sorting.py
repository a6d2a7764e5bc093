"""Sorting. Every sort is stable and puts NaN last."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    cub,
    has_host,
    host,
    implements,
    on_card,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import (
    as_lanes,
    flattened,
    from_lanes,
)

_RUN = 8  # rows start as runs of this length, sorted by insertion


def precedes(x: Array, y: Array) -> Array:
    return (x < y) | ((y != y) & (x == x)) if x.dtype.kind == "f" else x < y


def _sort_runs(keys: Array, order: Array) -> None:
    for i in range(1, len(keys)):
        key, j = keys[i], i
        while j % _RUN != 0 and precedes(key, keys[j - 1]):
            keys[j] = keys[j - 1]
            if order is not None:
                order[j], order[j - 1] = order[j - 1], order[j]
            j -= 1
        keys[j] = key


def _merge_runs(keys: Array, order: Array, merged: Array, merged_order: Array, width: int) -> None:
    count = len(keys)
    for start in range(0, count, 2 * width):
        middle, stop = min(start + width, count), min(start + 2 * width, count)
        left, right = start, middle
        for k in range(start, stop):
            # Arithmetic rather than a branch, which random data would mispredict half the time.
            if left < middle and right < stop:
                takes_right = int(precedes(keys[right], keys[left]))
            else:
                takes_right = int(left >= middle)
            source = left + takes_right * (right - left)
            merged[k] = keys[source]
            if order is not None:
                merged_order[k] = order[source]
            right += takes_right
            left += 1 - takes_right


@procedure
def sort_rows(keys: Array, order: Array = None) -> None:
    """Merge sort of each row in place; the rows of `order` are permuted alike."""
    count = keys.shape[1]
    if on_card():
        if order is None:
            cub("sort_each_row", keys, len(keys), count)
        else:
            cub("sort_with_order", keys, order, len(keys), count)
        return
    if has_host() and order is None and keys.dtype.kind != "f":
        for row in range(len(keys) if count else 0):
            host("sort", keys[row], count)
        return
    spare = np.empty(count, keys.dtype)
    spare_order = None if order is None else np.empty(count, np.int64)
    for row in range(len(keys)):
        row_order = None if order is None else order[row]
        _sort_runs(keys[row], row_order)
        width = _RUN
        while width < count:
            _merge_runs(keys[row], row_order, spare, spare_order, width)
            _merge_runs(spare, spare_order, keys[row], row_order, 2 * width)
            width *= 4


@procedure
def select_in_rows(keys: Array) -> Array:
    """Partitions each row around the middle of its numbers, NaN last. Gives how many they are."""
    counts = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        lane = keys[row]
        count = _partition(lane, 0, len(lane), lambda x: x == x)
        counts[row] = count
        low, high, seed = 0, count, 1
        while high - low > 1:
            # A scattered pivot, so that no ordinary pattern in the data is a worst case.
            seed = seed * 48271 % 2147483647
            pivot = lane[low + seed % (high - low)]
            less = _partition(lane, low, high, lambda x, pivot=pivot: x < pivot)
            if count // 2 < less:
                high = less
            else:
                low = _partition(lane, less, high, lambda x, pivot=pivot: x == pivot)
                if count // 2 < low:
                    break
    return counts


def _partition(lane: Array, start: int, stop: int, goes_first: Array) -> int:
    boundary = start
    for i in range(start, stop):
        value = lane[i]
        lane[i] = lane[boundary]
        lane[boundary] = value
        boundary += int(goes_first(value))
    return boundary


def _sortable(a: Array, axis: Array) -> tuple[Array, int]:
    a, axis = flattened(a, axis)
    if a.dtype.kind == "c":
        refuse("sorting complex numbers", "use np.lexsort((z.imag, z.real))")
    return a, axis


@implements("numpy.sort")
def sort(a: Array, axis: Array = -1, kind: Array = None, *, stable: Array = None) -> Array:
    a, axis = _sortable(a, axis)
    lanes, outer = as_lanes(a, (axis,))
    sort_rows(lanes)
    return from_lanes(lanes, outer, axis)


@implements("ndarray.sort")
def sort_in_place(a: Array, axis: Array = -1, kind: Array = None, *, stable: Array = None) -> None:
    a[...] = sort(a, axis)


@implements("numpy.argsort", "ndarray.argsort")
def argsort(a: Array, axis: Array = -1, kind: Array = None, *, stable: Array = None) -> Array:
    a, axis = _sortable(a, axis)
    lanes, outer = as_lanes(a, (axis,))
    order = np.empty(lanes.shape, np.int64)
    order[...] = np.arange(lanes.shape[1])
    sort_rows(lanes, order)
    return from_lanes(order, outer, axis)


@implements("numpy.lexsort")
def lexsort(keys: Array, axis: Array = -1) -> Array:
    order = argsort(keys[0], axis)
    for number in range(1, len(keys)):
        within = argsort(np.take_along_axis(np.asarray(keys[number]), order, axis), axis)
        order = np.take_along_axis(order, within, axis)
    return order


def _require_positions(a: Array, kth: Array, axis: Array) -> None:
    a, axis = flattened(a, axis)
    if np.ndim(kth) == 0:
        is_inside = -a.shape[axis] <= kth < a.shape[axis]
    else:
        kth = np.asarray(kth)
        is_inside = np.all((kth >= -a.shape[axis]) & (kth < a.shape[axis]))
    require(a.size == 0 or is_inside, "ValueError", "kth is out of bounds")


@implements("numpy.partition")
def partition(a: Array, kth: Array, axis: Array = -1) -> Array:
    """NumPy leaves the order on each side open, and a sorted array is one such partition."""
    _require_positions(a, kth, axis)
    return sort(a, axis)


@implements("numpy.argpartition", "ndarray.argpartition")
def argpartition(a: Array, kth: Array, axis: Array = -1) -> Array:
    _require_positions(a, kth, axis)
    return argsort(a, axis)
