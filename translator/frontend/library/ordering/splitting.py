"""A sample sort, which shares one long row among threads.

Each chunk of the row is ordered by ranges of values. Then each range is gathered and sorted.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, Function
from ndport.translator.frontend.library.ordering.keys import limits_of, scattered

_PARTS = 32  # chunks, and ranges
_HALVES = (16, 8, 4, 2, 1)  # the steps of a search among them
_SAMPLES_EACH = 128
SHORTEST = 1 << 17
FEWEST_THREADS = 3  # dealing costs nearly as much as sorting


def sort_in_parts(lane: Array, sort_first: Function) -> bool:
    """Does nothing, and says so, if ties make the ranges too unequal."""
    width = len(lane) // _PARTS + 1
    chunks, starts = np.empty((_PARTS, width), lane.dtype), np.empty((_PARTS, _PARTS + 1), np.int64)
    bounds = _bounds(lane, sort_first)
    for chunk in range(_PARTS):
        _deal(lane, chunk * width, bounds, chunks[chunk], starts[chunk])
    places = np.sum(starts, axis=0)
    if np.any(places[1:] - places[:-1] > 2 * width):
        return False
    ranges = np.empty((_PARTS, 2 * width), lane.dtype)
    for part in range(_PARTS):
        values, size = np.empty(2 * width, lane.dtype), 0
        for chunk in range(_PARTS):
            first, count = int(starts[chunk, part]), starts[chunk, part + 1] - starts[chunk, part]
            for i in range(count):
                values[size + i] = chunks[chunk, first + i]
            size += int(count)
        sort_first(values, size)
        for i in range(size):
            ranges[part, i] = values[i]
    for part in range(_PARTS):
        first = int(places[part])
        for i in range(places[part + 1] - first):
            lane[first + i] = ranges[part, i]
    return True


def _bounds(lane: Array, sort_first: Function) -> Array:
    """The least value of each range."""
    sample = np.empty(_PARTS * _SAMPLES_EACH, lane.dtype)
    for i in range(len(sample)):
        sample[i] = lane[scattered(i, len(lane) // len(sample))]
    sort_first(sample, len(sample))
    return np.fmin(sample[::_SAMPLES_EACH], limits_of(lane.dtype)[1])


def _deal(lane: Array, first: int, bounds: Array, chunk: Array, starts: Array) -> None:
    """Fills the chunk from `lane[first:]`, range by range, and notes where each starts."""
    count = min(len(chunk), len(lane) - first)
    parts, places = np.empty(len(chunk), np.int32), np.zeros(_PARTS, np.int64)
    for i in range(count):
        part = np.int32(0)
        for half in _HALVES:
            part += np.int32(half) * np.int32(not lane[first + i] < bounds[part + half])
        parts[i] = part
    for i in range(count):
        places[parts[i]] += 1
    start = 0
    for each in range(_PARTS):
        starts[each] = start
        places[each], start = start, start + int(places[each])
    starts[_PARTS] = start
    for i in range(count):
        place = places[parts[i]]
        places[parts[i]] = place + 1
        chunk[place] = lane[first + i]
