"""Distinct values and sets. Integers of a small range are counted, and the rest is sorted."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    implements,
    on_card,
    procedure,
    record,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import as_lanes
from ndport.translator.frontend.library.ordering.bisection import search_each
from ndport.translator.frontend.library.ordering.keys import (
    distance,
    integer_at,
    key_of,
    key_range,
    offset_of,
    unsigned,
)
from ndport.translator.frontend.library.ordering.sorting import sort_rows

_FEW_MEMBERS = 12  # each element is compared with all of so few
_BLOCK = 1024  # elements that stay in the cache meanwhile


@implements("numpy.unique")
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Array = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Array:
    ar = np.asarray(ar)
    if not sorted:
        refuse("np.unique in an order that NumPy leaves open", "leave `sorted` out")
    if not equal_nan:
        text = "np.unique with equal_nan=False is compiled for data without NaN"
        require(not np.any(np.isnan(ar)), "NotImplementedError", text)
    if axis is not None and ar.ndim != 1:
        return _unique_slices(
            ar, static_axis(axis, ar.ndim), return_index, return_inverse, return_counts
        )
    if ar.dtype.kind == "c":
        refuse("sorting complex numbers", "use np.lexsort((z.imag, z.real))")
    distinct = _unique_by_masks if on_card() else _unique_by_loops
    values, *extras = distinct(ar.ravel(), ar.shape, return_index, return_inverse, return_counts)
    return (values, *extras) if len(extras) > 0 else values


def _unique_by_loops(
    flat: Array, shape: tuple[int, ...], index: bool, inverse: bool, counts: bool
) -> tuple[Array, ...]:
    values = np.empty(len(flat), flat.dtype)
    firsts = np.empty(len(flat), np.int64) if index else None
    ranks = np.empty(len(flat), np.int64) if inverse else None
    sizes = np.empty(len(flat), np.int64) if counts else None
    count = -1 if flat.dtype.kind == "f" else tally_distinct(flat, values, firsts, ranks, sizes)
    if count < 0:
        count = sort_distinct(flat, values, firsts, ranks, sizes)
    assume(0 <= count <= len(flat))
    results: tuple[Array, ...] = (values[:count],)
    results += () if firsts is None else (firsts[:count],)
    results += () if ranks is None else (ranks.reshape(shape),)
    return results + (() if sizes is None else (sizes[:count],))


@procedure
def tally_distinct(flat: Array, values: Array, firsts: Array, ranks: Array, sizes: Array) -> int:
    """Gives the number of distinct integers, or -1 if their range is too wide for a table."""
    table = np.empty(len(flat), np.int64)
    low, span = key_range(flat, 0, len(flat))
    if span >= unsigned(len(table)):
        return -1
    used, count = int(np.int64(span)) + 1, 0
    for offset in range(used):
        table[offset] = 0
    for i in range(len(flat)):
        table[offset_of(flat[i], low)] += 1
    for offset in range(used):
        size = table[offset]
        values[count], table[offset] = integer_at(low, offset, flat.dtype), count
        if sizes is not None:
            sizes[count] = size
        count += int(size > 0)
    if ranks is not None:
        for i in range(len(flat)):
            ranks[i] = table[offset_of(flat[i], low)]
    if firsts is not None:
        for i in range(len(flat) - 1, -1, -1):
            firsts[table[offset_of(flat[i], low)]] = i
    return count


@procedure
def sort_distinct(flat: Array, values: Array, firsts: Array, ranks: Array, sizes: Array) -> int:
    order: Array = None if firsts is None and ranks is None else np.argsort(flat)
    for i in range(len(flat)):
        values[i] = flat[i if order is None else order[i]]
    if order is None:
        sort_rows(values[None])
    count, previous = 0, 0
    for i in range(len(flat)):
        # The next free place is always written, and is kept if the value is new.
        values[count], key = values[i], key_of(values[i])
        if firsts is not None:
            firsts[count] = order[i]
        if sizes is not None:
            sizes[count] = i
        count, previous = max(count + int(key != previous), 1), key
        if ranks is not None:
            ranks[order[i]] = count - 1
    if sizes is not None and count > 0:
        for k in range(count - 1):
            sizes[k] = sizes[k + 1] - sizes[k]
        sizes[count - 1] = len(flat) - sizes[count - 1]
    return count


def _unique_by_masks(
    flat: Array, shape: tuple[int, ...], index: bool, inverse: bool, counts: bool
) -> tuple[Array, ...]:
    order = np.argsort(flat) if index or inverse else None
    ordered = np.sort(flat) if order is None else flat[order]
    starts = np.ones(len(ordered), bool)
    # All NaN count as one value.
    starts[1:] = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])
    positions = np.flatnonzero(starts)
    return ordered[positions], *_extras(order, starts, positions, shape, index, inverse, counts)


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
    element: Array,
    test_elements: Array,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    require(kind in (None, "sort", "table"), "ValueError", "unknown kind")
    element, members = np.asarray(element), np.ravel(test_elements)
    dtype = np.result_type(element.dtype, members.dtype)
    if dtype.kind == "c":
        refuse("searching among complex numbers", "search in z.real")
    flat, members = np.asarray(element, dtype).ravel(), np.asarray(members, dtype)
    found = np.empty(len(flat), bool)
    if on_card():
        _find_by_search(flat, members, found)
    elif len(members) <= _FEW_MEMBERS:
        _find_by_comparing(flat, members, found)
    elif dtype.kind == "f" or not find_in_table(flat, members, found):
        _find_by_search(flat, members, found)
    return np.asarray(found.reshape(element.shape) != invert)


def _find_by_comparing(flat: Array, members: Array, found: Array) -> None:
    for start in range(0, len(flat), _BLOCK):
        count, hits = min(_BLOCK, len(flat) - start), np.zeros(_BLOCK, np.uint8)
        for member in members:
            for j in range(count):
                hits[j] |= np.uint8(flat[start + j] == member)
        for j in range(count):
            found[start + j] = hits[j] != 0


@procedure
def find_in_table(flat: Array, members: Array, found: Array) -> bool:
    """Does nothing, and says so, unless the members are integers of a small range."""
    table = np.empty(8 * (len(flat) + len(members)) + 1, bool)
    low, span = key_range(members, 0, len(members))
    if span >= unsigned(len(table) - 1):
        return False
    outside = span + np.uint64(1)
    for offset in range(int(np.int64(outside)) + 1):
        table[offset] = False
    for i in range(len(members)):
        table[offset_of(members[i], low)] = True
    for i in range(len(flat)):
        found[i] = table[np.int64(np.minimum(distance(low, key_of(flat[i])), outside))]
    return True


def _find_by_search(flat: Array, members: Array, found: Array) -> None:
    ordered, last = np.sort(members), len(members) - 1
    if last < 0:
        found[:] = False
    else:
        found[:] = search_each(
            ordered, flat, False, bool, lambda x, at: ordered[min(at, last)] == x
        )


@implements("numpy.union1d")
def union1d(ar1: Array, ar2: Array) -> Array:
    return unique(np.concatenate((np.ravel(ar1), np.ravel(ar2))))


def _require_distinct(*arrays: Array) -> None:
    for each in arrays:
        text = "`assume_unique` is compiled for arrays that are unique"
        require(len(unique(each)) == np.size(each), "NotImplementedError", text)


@implements("numpy.intersect1d")
def intersect1d(
    ar1: Array, ar2: Array, assume_unique: bool = False, return_indices: bool = False
) -> Array:
    if assume_unique:
        _require_distinct(ar1, ar2)
    if return_indices:
        (first, at), (second, other_at) = unique(ar1, True), unique(ar2, True)
        return intersect1d(first, second), at[isin(first, second)], other_at[isin(second, first)]
    distinct = unique(ar1)
    return distinct[isin(distinct, ar2)].astype(
        np.result_type(distinct.dtype, np.asarray(ar2).dtype)
    )


@implements("numpy.setdiff1d")
def setdiff1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    distinct = np.ravel(ar1) if assume_unique else unique(ar1)
    return distinct[isin(distinct, ar2, invert=True)]


@implements("numpy.setxor1d")
def setxor1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> Array:
    if assume_unique:
        _require_distinct(ar1, ar2)
    return np.sort(np.concatenate((setdiff1d(ar1, ar2), setdiff1d(ar2, ar1))))


def _require_no_nan(x: Array) -> None:
    text = "the unique functions of the array API are compiled for arrays without NaN"
    require(not np.any(np.isnan(x)), "NotImplementedError", text)


@implements("numpy.unique_counts")
def unique_counts(x: Array) -> Array:
    _require_no_nan(x)
    values, counts = unique(x, return_counts=True)
    return record("UniqueCountsResult", True, values=values, counts=counts)


@implements("numpy.unique_inverse")
def unique_inverse(x: Array) -> Array:
    _require_no_nan(x)
    values, inverse = unique(x, return_inverse=True)
    return record("UniqueInverseResult", True, values=values, inverse_indices=inverse)
