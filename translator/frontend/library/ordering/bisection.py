"""Binary search with no branch on the data, of one value or of a block of them in step."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, named, on_card, procedure
from ndport.translator.frontend.library.ordering.keys import bit_length, nearest_slot

BLOCK = 256  # values that are searched together
_SHORT = 4  # so few entries need no table


def _is_before(entry: Array, value: Array, to_right: bool) -> int:
    """For a value that is not NaN. One comparison needs no branch."""
    return int(entry <= value if to_right else entry < value)


def bisect(ordered: Array, value: Array, to_right: bool) -> int:
    """Where the value would be inserted."""
    return _place_of_nan(ordered, to_right) if value != value else _halve(ordered, value, to_right)


def _halve(ordered: Array, value: Array, to_right: bool) -> int:
    found, choices = 0, len(ordered) + 1
    while choices > 1:
        half = named(choices >> 1)
        found += half * _is_before(ordered[found + half - 1], value, to_right)
        choices -= half
    return found


def _place_of_nan(ordered: Array, to_right: bool) -> int:
    if to_right or ordered.dtype.kind != "f":
        return len(ordered)
    return _halve(ordered, ordered.dtype.type(np.inf), True)


def bucket_table(ordered: Array, queries: int, to_right: bool) -> tuple[Array, ...]:
    """What `search_block` needs, to start each search near its end.

    Equal buckets cover the entries' range. A greater value never has a lower bucket, so a search
    need only cover as many entries as the fullest bucket has: one or two, with even spacing.
    """
    starts = np.empty(2 * len(ordered) + 1, np.int64)
    low, scale, last, widest = fill_buckets(ordered, queries, starts)
    return starts, low, scale, last, widest, bit_length(widest), _place_of_nan(ordered, to_right)


@procedure
def fill_buckets(ordered: Array, queries: int, starts: Array) -> tuple[Array, Array, int, int]:
    count = len(ordered)
    starts[:1] = 0
    if count <= _SHORT or queries < max(count, BLOCK):
        return np.float64(0.0), np.float64(0.0), 0, count
    low, last = np.float64(ordered[0]), 2 * count - 2
    scale = last / (np.float64(ordered[count - 1]) - low)
    if not 0.0 < scale < np.inf:
        return np.float64(0.0), np.float64(0.0), 0, count
    for bucket in range(last + 1):
        starts[bucket] = 0
    for i in range(count):
        starts[nearest_slot((np.float64(ordered[i]) - low) * scale, last)] += 1
    widest, start = 0, 0
    for bucket in range(last + 1):
        widest = max(widest, int(starts[bucket]))
    for bucket in range(last + 1):
        starts[bucket], start = min(start, count - widest), start + int(starts[bucket])
    return low, scale, last, widest


def shared_place(ordered: Array, table: Array, values: Array, count: int, to_right: bool) -> int:
    """The place of all the values if they have one, as values in order mostly do. Else -1."""
    scale = table[2]
    spread = (np.float64(values[count - 1]) - np.float64(values[0])) * scale
    if len(ordered) == 0 or not abs(spread) < 1.0:
        return -1
    place = _halve(ordered, values[0], to_right)
    before, after = ordered[max(place - 1, 0)], ordered[min(place, len(ordered) - 1)]
    follow_before, follow_after, numbers = 0, 0, 0
    for j in range(count):
        follow_before += _is_before(before, values[j], to_right)
        follow_after += _is_before(after, values[j], to_right)
        numbers += int(values[j] == values[j])
    is_above = place == 0 or follow_before == count
    is_below = place == len(ordered) or follow_after == 0
    return place if is_above and is_below and numbers == count else -1


def search_block(
    ordered: Array, table: Array, values: Array, count: int, to_right: bool, found: Array
) -> None:
    """`bisect` of the first `count` values. The searches overlap, as none waits for another."""
    starts, low, scale, last, widest, steps, of_nan = table
    for j in range(count):
        found[j] = starts[nearest_slot((np.float64(values[j]) - low) * scale, last)]
    choices = widest + 1
    for _ in range(steps):
        half = named(choices >> 1)
        for j in range(count):
            entry = ordered[found[j] + half - 1]
            found[j] += half * _is_before(entry, values[j], to_right)
        choices -= half
    for j in range(count if values.dtype.kind == "f" else 0):
        found[j] = np.where(values[j] != values[j], of_nan, found[j])


def search_each(
    ordered: Array, values: Array, to_right: bool, dtype: Array, answer: Array
) -> Array:
    """An array of `answer(value, place)`, from the place where each value would be inserted."""
    result = np.empty(len(values), dtype)
    if on_card():
        for i in range(len(values)):
            result[i] = answer(values[i], bisect(ordered, values[i], to_right))
        return result
    table = bucket_table(ordered, len(values), to_right)
    for start in range(0, len(values), BLOCK):
        count = min(BLOCK, len(values) - start)
        block, found = values[start : start + count], np.empty(BLOCK, np.int64)
        place = shared_place(ordered, table, block, count, to_right)
        if place >= 0:
            for j in range(count):
                result[start + j] = answer(block[j], place)
        else:
            search_block(ordered, table, block, count, to_right, found)
            for j in range(count):
                result[start + j] = answer(block[j], int(found[j]))
    return result
