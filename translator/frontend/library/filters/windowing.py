"""Loops over sliding windows of any rank.

The array is padded and flattened. A window is then a list of offsets, and each row of the result
has a start. So the innermost loop runs along a row, and vectorises.
"""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, Function, Shape, procedure

_BLOCK = 1024  # elements of a row that stay in the cache for all offsets
_RANKED_BLOCK = 64
_GROUP = (0, 1, 2, 3)  # terms for each store


def offsets_in(shape: Shape, box: Shape) -> Array:
    """Where the elements of a box at the origin lie, in a flattened array of this shape."""
    offsets = np.zeros(box, np.int64)
    for axis, length in enumerate(box):
        steps = np.arange(length) * math.prod(shape[axis + 1 :])
        offsets += steps[(slice(None),) + (None,) * (len(box) - 1 - axis)]
    return offsets.ravel()


def slide(loop: Function, padded: Array, footprint: Array, dtype: Array, *more: Array) -> Array:
    """The result of `loop` for each place where the footprint fits."""
    shape = tuple(max(n - k + 1, 0) for n, k in zip(padded.shape, footprint.shape, strict=True))
    starts = offsets_in(padded.shape, (*shape[:-1], 1))
    offsets = offsets_in(padded.shape, footprint.shape)[footprint.ravel()]
    rows = np.empty((len(starts), shape[-1]), dtype)
    loop(padded.ravel(), starts, offsets, rows, *more)
    return rows.reshape(shape)


@procedure
def weighted_sums(flat: Array, starts: Array, offsets: Array, rows: Array, weights: Array) -> None:
    grouped = len(offsets) // len(_GROUP) * len(_GROUP)
    for row in range(len(rows)):
        for block in range(0, rows.shape[1], _BLOCK):
            end = min(block + _BLOCK, rows.shape[1])
            for i in range(block, end):
                rows[row, i] = 0
            for first in range(0, grouped, len(_GROUP)):
                places = [int(starts[row] + offsets[first + k]) for k in _GROUP]
                factors = [weights[first + k] for k in _GROUP]
                for i in range(block, end):
                    total = rows[row, i]
                    for k in _GROUP:
                        total = total + flat[places[k] + i] * factors[k]
                    rows[row, i] = total
            for tap in range(grouped, len(offsets)):
                place, factor = int(starts[row] + offsets[tap]), weights[tap]
                for i in range(block, end):
                    rows[row, i] += flat[place + i] * factor


def _extremes(flat: Array, starts: Array, offsets: Array, rows: Array, is_largest: bool) -> None:
    for row in range(len(rows)):
        for block in range(0, rows.shape[1], _BLOCK):
            end = min(block + _BLOCK, rows.shape[1])
            place = int(starts[row] + offsets[0])
            for i in range(block, end):
                rows[row, i] = flat[place + i]
            for tap in range(1, len(offsets)):
                place = int(starts[row] + offsets[tap])
                for i in range(block, end):
                    x, best = flat[place + i], rows[row, i]
                    rows[row, i] = x if (x > best if is_largest else x < best) else best


@procedure
def window_maxima(flat: Array, starts: Array, offsets: Array, rows: Array) -> None:
    _extremes(flat, starts, offsets, rows, True)


@procedure
def window_minima(flat: Array, starts: Array, offsets: Array, rows: Array) -> None:
    _extremes(flat, starts, offsets, rows, False)


@procedure
def window_ranks(flat: Array, starts: Array, offsets: Array, rows: Array, rank: int) -> None:
    """Sorts a block of windows at once, by Batcher's merge exchange."""
    count, top = len(offsets), 1
    while 2 * top < count:
        top *= 2
    for row in range(len(rows)):
        values = np.zeros((count, _RANKED_BLOCK), flat.dtype)
        for block in range(0, rows.shape[1], _RANKED_BLOCK):
            width = min(_RANKED_BLOCK, rows.shape[1] - block)
            for tap in range(count):
                place = int(starts[row] + offsets[tap]) + block
                for i in range(width):
                    values[tap, i] = flat[place + i]
            bit = top
            while bit > 0:
                _exchange(values, bit, bit, 0)
                span = top
                while span > bit:
                    _exchange(values, span - bit, bit, bit)
                    span //= 2
                bit //= 2
            for i in range(width):
                rows[row, block + i] = values[rank, i]


def _exchange(values: Array, distance: int, bit: int, wanted: int) -> None:
    for low in range(len(values) - distance):
        if low & bit == wanted:
            for i in range(_RANKED_BLOCK):
                x, y = values[low, i], values[low + distance, i]
                values[low, i], values[low + distance, i] = y if y < x else x, x if y < x else y


@procedure
def running_ranks(line: Array, rank: int, result: Array) -> None:
    """For long windows of a vector: keeps the window sorted, as one value replaces another."""
    size = len(line) - len(result) + 1
    window = np.sort(line[:size])
    result[0] = window[rank]
    for i in range(1, len(result)):
        old, new, source, target = line[i - 1], line[i + size - 1], 0, 0
        for k in range(size):
            source, target = source + int(window[k] < old), target + int(window[k] < new)
        source, target = min(source, size - 1), target - int(target > source)
        for k in range(source, target):
            window[k] = window[k + 1]
        for k in range(source, target, -1):
            window[k] = window[k - 1]
        window[target] = new
        result[i] = window[rank]
