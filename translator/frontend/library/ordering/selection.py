"""The values of a few ranks, without a full sort.

As in Floyd and Rivest's algorithm, a sample gives two pivots that nearly always enclose a rank.
One pass copies the few values between them, and only those are sorted.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    has_host,
    named,
    on_card,
    procedure,
)
from ndport.translator.frontend.library.ordering.keys import limits_of, scattered
from ndport.translator.frontend.library.ordering.sorting import sort_first, sort_rows

_SHORT = 256  # such a row is sorted
_FEW_RANKS = 8
_DEVIATIONS = 2.75  # from the rank's expected place in the sample to each pivot


def ranked_values(rows: Array, ranks: Array, may_reorder: bool) -> tuple[Array, Array]:
    """What each row would hold at its row of `ranks` if it were sorted, and in the next place."""
    values, successors = np.empty(ranks.shape, rows.dtype), np.empty(ranks.shape, rows.dtype)
    length, levels = rows.shape[1], ranks.shape[1]
    # Each rank costs a pass, which is worth more of NumPy's sort than of ours.
    shortest = _SHORT * levels * levels * levels if has_host() else _SHORT * levels
    if on_card() or levels > _FEW_RANKS or length <= max(shortest, _SHORT):
        ordered = rows if may_reorder else rows.copy()
        sort_rows(ordered)
        for row in range(len(rows) if length > 0 else 0):
            for level in range(levels):
                values[row, level] = ordered[row, ranks[row, level]]
                successors[row, level] = ordered[row, min(ranks[row, level] + 1, length - 1)]
    else:
        select_ranks(rows, ranks, values, successors)
    return values, successors


@procedure
def select_ranks(rows: Array, ranks: Array, values: Array, successors: Array) -> None:
    length = rows.shape[1]
    assume(length > _SHORT)
    for row in range(len(rows)):
        window = np.empty(length, rows.dtype)
        for level in range(ranks.shape[1]):
            rank = int(ranks[row, level])
            following = named(min(rank + 1, length - 1))
            below, size = _fill_window(rows[row], rank, window)
            if rank < below or following >= below + size:
                window[:], below, size = rows[row], 0, length
            if _varies(window, size):
                sort_first(window, size)
            values[row, level] = window[rank - below]
            successors[row, level] = window[following - below]


def _varies(window: Array, size: int) -> bool:
    i = 1
    while i < size and window[i] == window[0]:
        i += 1
    return i < size


def _fill_window(lane: Array, rank: int, window: Array) -> tuple[int, int]:
    """Copies the values near a rank. Gives how many are less than those, and how many they are."""
    low, high = _pivots(lane, rank, window)
    below, size = 0, 0
    for i in range(len(lane)):
        x = lane[i]
        window[size] = x
        below += int(x < low)
        size += int(x <= high) - int(x < low)
    return below, size


def _pivots(lane: Array, rank: int, sample: Array) -> tuple[Array, Array]:
    stride = named(int(np.cbrt(np.float64(len(lane)))) + 1)
    assume(stride > 0)
    count = named(len(lane) // stride)
    for i in range(count):
        sample[i] = lane[scattered(i, stride)]
    sort_first(sample, count)
    share = np.float64(rank) / len(lane)
    margin = _DEVIATIONS * np.sqrt(count * share * (1 - share)) + 2
    first, last = named(int(share * count - margin)), named(int(share * count + margin) + 1)
    low, high = limits_of(lane.dtype)
    if first > 0 and sample[first] == sample[first]:
        low = sample[first]
    if last < count and sample[last] == sample[last]:
        high = sample[last]
    return low, high
