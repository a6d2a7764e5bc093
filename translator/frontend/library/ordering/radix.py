"""The portable sort: a stable radix sort from the top, which insertion finishes.

A part is dealt into buckets over the range that its keys really have. Each deal settles at least
five bits, so no data takes more than linear time.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, named, procedure
from ndport.translator.frontend.library.ordering.keys import (
    bit_length,
    distance,
    key_of,
    key_range,
    nearest_slot,
    precedes,
    unsigned,
)

_SHORT = 20  # a part of this length is left to insertion
_MOST_BITS = 16  # a part that fits the cache gets about a bucket for each value
_LONG_BITS = 11  # a longer one gets as many as can be written side by side


@procedure
def radix_sort(values: Array, count: int) -> None:
    """Sorts the first `count` values."""
    spare = np.empty(len(values), values.dtype)
    buckets = np.empty(len(values), np.int32)
    ends = np.empty(min(2 * len(values), 1 << _MOST_BITS), np.int64)
    parts = np.empty((len(values) // _SHORT + 1, 2), np.int64)
    parts[0, 0], parts[0, 1] = 0, count
    waiting = int(count > _SHORT)
    while waiting > 0:
        waiting -= 1
        start, stop = int(parts[waiting, 0]), int(parts[waiting, 1])
        used = _choose_buckets(values, start, stop, stop - start == count, buckets)
        if used > 1:
            for bucket in range(used):
                ends[bucket] = 0
            for i in range(start, stop):
                spare[i] = values[i]
                ends[buckets[i]] += 1
            end = start
            for bucket in range(used):
                size = int(ends[bucket])
                if size > _SHORT:
                    parts[waiting, 0], parts[waiting, 1] = end, end + size
                    waiting += 1
                ends[bucket] = end
                end += size
            for i in range(start, stop):
                place = ends[buckets[i]]
                ends[buckets[i]] = place + 1
                values[place] = spare[i]
    _insertion_sort(values, count)


def _choose_buckets(values: Array, start: int, stop: int, is_whole: bool, buckets: Array) -> int:
    """Notes each value's bucket, and gives the number of buckets."""
    bits = bit_length(stop - start)
    bits = named(_LONG_BITS if bits > _MOST_BITS else bits)
    if values.dtype.kind == "f" and is_whole:
        # Floats of both signs, or of many exponents, spread better by value than by key.
        last, least, greatest = (
            named((1 << (bits & 63)) - 1),
            np.float64(np.inf),
            np.float64(-np.inf),
        )
        for i in range(start, stop):
            least, greatest = np.minimum(least, values[i]), np.maximum(greatest, values[i])
        scale = last / (greatest - least)
        if 0.0 < scale < np.inf:
            for i in range(start, stop):
                buckets[i] = np.int32(np.int64(nearest_slot((values[i] - least) * scale, last)))
            return last + 1
    low, span = key_range(values, start, stop)
    shift = unsigned(bit_length(span >> unsigned(bits)) & 63)
    for i in range(start, stop):
        buckets[i] = distance(low, key_of(values[i])) >> shift
    return named(int(np.int64(span >> shift)) + 1)


def _insertion_sort(values: Array, count: int) -> None:
    for i in range(1, count):
        value, j = values[i], i
        while j > 0 and precedes(value, values[j - 1]):
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
