"""Sorting values, with NaN last. This module chooses among the algorithms."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    call_shared,
    cub,
    has_host,
    host,
    implements,
    known,
    on_card,
    procedure,
    refuse,
    thread_count,
    uses_threads,
)
from ndport.translator.frontend.library.lanes import as_lanes, flattened, from_lanes
from ndport.translator.frontend.library.ordering.complex_order import sorted_complex
from ndport.translator.frontend.library.ordering.keys import (
    integer_at,
    key_range,
    offset_of,
    trend,
    unsigned,
)
from ndport.translator.frontend.library.ordering.networks import LANES, network_sort
from ndport.translator.frontend.library.ordering.radix import radix_sort
from ndport.translator.frontend.library.ordering.splitting import (
    FEWEST_THREADS,
    SHORTEST,
    sort_in_parts,
)

# The longest rows that a network sorts faster than the radix sort, and than NumPy's.
_NETWORK_LENGTH = 256
_NETWORK_LENGTH_BESIDE_HOST = 32


def sort_first(values: Array, count: int) -> None:
    """Sorts the start of an array that is no view. Threads may call it on their own arrays."""
    if has_host():
        host("sort", values, count)
    else:
        call_shared(radix_sort, values, count)


@procedure
def sort_rows(rows: Array, is_stable: bool = False) -> None:
    """In place. Stability shows only in the order of zeros, and of NaN."""
    length = rows.shape[1]
    # NumPy has no vector sort of bytes.
    borrows = has_host() and not is_stable and rows.dtype.itemsize > 1
    splits = uses_threads() and known(len(rows) == 1) and not is_stable and rows.dtype.itemsize > 2
    longest = _NETWORK_LENGTH_BESIDE_HOST if borrows else _NETWORK_LENGTH
    if on_card():
        cub("sort_each_row", rows, len(rows), length)
    elif not is_stable and len(rows) >= LANES and length <= longest:
        network_sort(rows)
    else:
        for row in range(len(rows)):
            if length > 1:
                _sort_lane(rows[row], borrows, splits)


def _sort_lane(lane: Array, borrows: bool, splits: bool) -> None:
    direction = trend(lane)
    for i in range(len(lane) // 2 if direction < 0 else 0):
        lane[i], lane[len(lane) - 1 - i] = lane[len(lane) - 1 - i], lane[i]
    if direction != 0 or (lane.dtype.kind != "f" and _sort_by_counting(lane)):
        return
    if (
        splits
        and len(lane) >= SHORTEST
        and thread_count() >= FEWEST_THREADS
        and sort_in_parts(lane, sort_first)
    ):
        return
    if borrows:
        host("sort", lane, len(lane))
    else:
        values = lane.copy()
        call_shared(radix_sort, values, len(values))
        lane[:] = values


def _sort_by_counting(lane: Array) -> bool:
    """Does nothing, and says so, unless the integers repeat often."""
    counts = np.empty(len(lane) // 8, np.int64)
    low, span = key_range(lane, 0, len(lane))
    if span >= unsigned(len(counts)):
        return False
    used = int(np.int64(span)) + 1
    for offset in range(used):
        counts[offset] = 0
    for i in range(len(lane)):
        counts[offset_of(lane[i], low)] += 1
    start = 0
    for offset in range(used):
        stop = min(start + int(counts[offset]), len(lane))
        for i in range(start, stop):
            lane[i] = integer_at(low, offset, lane.dtype)
        start = stop
    return True


def sortable(a: Array, axis: Array) -> tuple[Array, int]:
    a, axis = flattened(a, axis)
    if a.dtype.kind == "c":
        refuse("this ordering of complex numbers", "use np.sort or np.argsort")
    return a, axis


@implements("numpy.sort")
def sort(a: Array, axis: Array = -1, kind: Array = None, *, stable: Array = None) -> Array:
    if np.iscomplexobj(a):
        return sorted_complex(a, axis)
    a, axis = sortable(a, axis)
    lanes, outer = as_lanes(a, (axis,))
    is_asked = kind not in (None, "quicksort", "heapsort") or stable not in (None, False)
    sort_rows(lanes, a.dtype.kind == "f" and is_asked)
    return from_lanes(lanes, outer, axis)


@implements("ndarray.sort")
def sort_in_place(a: Array, axis: Array = -1, kind: Array = None, *, stable: Array = None) -> None:
    a[...] = sort(a, axis, kind, stable=stable)
