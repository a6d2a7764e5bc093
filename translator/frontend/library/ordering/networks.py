"""Sorts many short rows at once, each in a vector lane, by a fixed sequence of exchanges."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array

LANES = 32
_MOST_PAIRS_EACH = 16  # enough for rows of 256


def network_sort(rows: Array) -> None:
    """It takes at least `LANES` rows, and is not stable."""
    length = rows.shape[1]
    pairs = np.empty((_MOST_PAIRS_EACH * length, 2), np.int64)
    exchanges = _merge_exchange(length, pairs)
    for first in range(0, len(rows), LANES):
        block = np.zeros((length, LANES), rows.dtype)
        for row in range(first, min(first + LANES, len(rows))):
            for i in range(length):
                block[i, row - first] = rows[row, i]
        for pair in range(exchanges):
            left, right = pairs[pair, 0], pairs[pair, 1]
            for lane in range(LANES):
                x, y = block[left, lane], block[right, lane]
                swaps = (y < x) | (x != x)
                block[left, lane] = y if swaps else x
                block[right, lane] = x if swaps else y
        for row in range(first, min(first + LANES, len(rows))):
            for i in range(length):
                rows[row, i] = block[i, row - first]


def _merge_exchange(length: int, pairs: Array) -> int:
    """Lists the pairs of Batcher's odd-even merge sort, and gives their number."""
    count, run = 0, 1
    while run < length:
        gap = run
        while gap > 0:
            for i in range(length - gap):
                is_first = ((i & gap) == 0) == (gap == run)
                if is_first and (i ^ (i + gap)) < 2 * run:
                    pairs[count, 0], pairs[count, 1] = i, i + gap
                    count += 1
            gap >>= 1
        run *= 2
    return count
