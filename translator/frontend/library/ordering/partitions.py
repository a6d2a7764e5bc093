"""Partitions. NumPy leaves the order on each side open, and a sorted row is one such partition."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    has_host,
    host,
    implements,
    named,
    on_card,
    procedure,
    require,
)
from ndport.translator.frontend.library.lanes import as_rows, from_lanes
from ndport.translator.frontend.library.ordering.keys import HIGHEST_KEY, key_of
from ndport.translator.frontend.library.ordering.permutations import argsort, order_rows
from ndport.translator.frontend.library.ordering.selection import ranked_values
from ndport.translator.frontend.library.ordering.sorting import (
    sort,
    sort_first,
    sort_rows,
    sortable,
)

_SHORT = 256  # such a row is sorted
_NEAR_END = 64  # a place within this fraction of a row from its end has a quicker way


@implements("numpy.partition")
def partition(a: Array, kth: Array, axis: Array = -1, kind: str = "introselect") -> Array:
    require(kind == "introselect", "ValueError", "unknown kind")
    return _partitioned(a, kth, axis, False)


@implements("ndarray.partition")
def partition_in_place(a: Array, kth: Array, axis: Array = -1) -> None:
    a[...] = _partitioned(a, kth, axis, False)


@implements("numpy.argpartition", "ndarray.argpartition")
def argpartition(a: Array, kth: Array, axis: Array = -1, kind: str = "introselect") -> Array:
    require(kind == "introselect", "ValueError", "unknown kind")
    return _partitioned(a, kth, axis, True)


def _partitioned(a: Array, kth: Array, axis: Array, gives_indices: bool) -> Array:
    a, axis = sortable(a, axis)
    length = a.shape[axis]
    is_whole = np.asarray(kth).dtype.kind in "biu"
    require(is_whole, "TypeError", "kth must be an integer", "use int(kth)")
    if np.ndim(kth) == 0:
        is_inside = -length <= kth < length
    else:
        is_inside = np.all((np.asarray(kth) >= -length) & (np.asarray(kth) < length))
    require(a.size == 0 or is_inside, "ValueError", "kth is out of bounds")
    if on_card() or np.ndim(kth) > 0:
        return argsort(a, axis) if gives_indices else sort(a, axis)
    rows, outer = as_rows(a, (axis,))
    result = np.empty(rows.shape, np.int64 if gives_indices else a.dtype)
    place = int(kth) + length if kth < 0 else int(kth)
    _partition_rows(rows, place, gives_indices, result)
    return from_lanes(result, outer, axis)


def _partition_rows(rows: Array, place: int, gives_indices: bool, result: Array) -> None:
    length = rows.shape[1]
    wanted = min(place + 1, length - place)
    if length <= _SHORT or len(rows) == 0 or (rows.dtype.itemsize == 1 and not gives_indices):
        if gives_indices:
            order_rows(rows, result)
        else:
            result[...] = rows
            sort_rows(result)
    elif wanted * _NEAR_END <= length:
        partition_near_end(rows, wanted, wanted <= place, gives_indices, result)
    elif has_host() and rows.dtype.itemsize > (2 if gives_indices else 1):  # NumPy's vector code
        _borrow(rows, place, gives_indices, result)
    else:
        pivots, _ = ranked_values(rows, np.full((len(rows), 1), place), False)
        split_rows(rows, pivots, gives_indices, result)


def _borrow(rows: Array, place: int, gives_indices: bool, result: Array) -> None:
    is_done = np.zeros(1, np.int64)
    if gives_indices:
        read_only = np.broadcast_to(np.ascontiguousarray(rows), rows.shape)
        host("argpartition", read_only, result, *rows.shape, place, is_done, takes_gil=True)
    else:
        result[...] = rows
        host("partition", result, *rows.shape, place, is_done, takes_gil=True)
    require(is_done[0] != 0, "MemoryError", "there is no memory to partition an array")


def _item(lane: Array, i: int, gives_indices: bool) -> Array:
    return i if gives_indices else lane[i]


@procedure
def split_rows(rows: Array, pivots: Array, gives_indices: bool, result: Array) -> None:
    length = rows.shape[1]
    for row in range(len(rows)):
        lane, pivot, ties = rows[row], pivots[row, 0], np.empty(length, result.dtype)
        if rows.dtype.kind == "f":  # NaN goes to the back anyway, which then includes the place
            pivot = np.fmin(pivot, np.inf)
        front, back, tied = 0, length - 1, 0
        for i in range(length):
            x, item = lane[i], _item(lane, i, gives_indices)
            if x == pivot:
                ties[tied] = item
                tied += 1
            else:
                # Arithmetic rather than a branch, which would be mispredicted half the time.
                is_before = named(int(x < pivot))
                result[row, back + (-is_before & (front - back))] = item
                front += is_before
                back += is_before - 1
        for i in range(tied):
            result[row, front + i] = ties[i]


@procedure
def partition_near_end(
    rows: Array, wanted: int, at_back: bool, gives_indices: bool, result: Array
) -> None:
    """Moves the few least values of each row to its front, or the few greatest to its back.

    The pass that copies a row also finds the least key of each of many interleaved groups. No
    wanted key is above the `wanted` least of those, and only their groups are read again. For
    the back, `flip` inverts the keys.
    """
    length = rows.shape[1]
    groups = named((max(4 * wanted, int(np.sqrt(np.float64(length)))) + 15) // 16 * 16)
    assume(1 <= wanted <= length and groups > 0)
    origin, step = named(length - 1 if at_back else 0), named(-1 if at_back else 1)
    for row in range(len(rows)):
        lane, chosen = rows[row], np.empty(length, np.int64)
        minima, flip = np.empty(length, np.int64), named(-int(at_back))
        for group in range(groups):
            minima[group] = HIGHEST_KEY
        for start in range(0, length, groups):
            for group in range(min(groups, length - start)):
                minima[group] = min(int(minima[group]), key_of(lane[start + group]) ^ flip)
                result[row, start + group] = _item(lane, start + group, gives_indices)
        _choose_least(lane, wanted, flip, minima, groups, chosen)
        stays = np.empty(length, bool)
        for j in range(wanted):
            stays[j] = False
        for j in range(wanted):
            stays[min((chosen[j] - origin) * step, wanted)] = True
        free = 0
        for j in range(wanted):
            if (chosen[j] - origin) * step >= wanted:
                while stays[free]:
                    free += 1
                result[row, chosen[j]] = _item(lane, origin + free * step, gives_indices)
                free += 1
            result[row, origin + j * step] = _item(lane, chosen[j], gives_indices)


def _choose_least(
    lane: Array, wanted: int, flip: int, minima: Array, groups: int, chosen: Array
) -> None:
    """Lists where the least keys are, with the greatest of them last."""
    places, keys = np.empty(len(lane), np.int64), np.empty(len(lane), np.int64)
    count = _candidates(lane, wanted, flip, minima, groups, places, keys)
    sort_first(keys, count)
    front, back = 0, wanted - 1
    limit = keys[back]
    ties = 0
    for j in range(wanted):
        ties += int(keys[j] == limit)
    for j in range(count):
        key = named(key_of(lane[places[j]]) ^ flip)
        if key < limit:
            chosen[front] = places[j]
            front += 1
        elif key == limit and back >= wanted - ties:
            chosen[back] = places[j]
            back -= 1


def _candidates(
    lane: Array, wanted: int, flip: int, minima: Array, groups: int, places: Array, keys: Array
) -> int:
    """Lists a few more than the wanted keys, with their places, and gives their number."""
    for group in range(groups):
        keys[group] = minima[group]
    sort_first(keys, groups)
    limit, count, ties = keys[wanted - 1], 0, 0
    for group in range(groups):
        if minima[group] < limit or (minima[group] == limit and ties < wanted):
            for i in range(group, len(lane), groups):
                key = named(key_of(lane[i]) ^ flip)
                if key < limit or (key == limit and ties < wanted):
                    places[count], keys[count] = i, key
                    count += 1
                    ties += int(key == limit)
    return count
