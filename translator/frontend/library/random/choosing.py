"""Shuffles, and samples from a population."""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    in_c_order,
    known,
    refuse,
    static_axis,
)
from ndport.translator.frontend.library.random.continuous import random
from ndport.translator.frontend.library.random.engines import index_below, is_legacy, require_engine
from ndport.translator.frontend.library.random.integers import fill_up_to, integers
from ndport.translator.frontend.library.random.sampling import forbid, real

_BATCH = 256


def _swap_down(g: Array, items: Array, masked: bool = True, stop: int = 0) -> None:
    """Fisher and Yates's shuffle, which settles the items above `stop`."""
    require_engine(g)
    # Drawing a batch first lets the swaps' cache misses overlap.
    for top in range(len(items) - 1, stop, -_BATCH):
        partners = np.empty(min(_BATCH, top - stop), np.int64)
        fill_up_to(g, partners, top, -1, masked)
        for at in range(len(partners)):
            i, j = top - at, index_below(partners[at], len(items))
            items[i], items[j] = items[j], items[i]


def _shuffled_range(g: Array, count: int) -> Array:
    order = np.arange(count)
    _swap_down(g, order)
    return order


@implements("Generator.shuffle")
def shuffle(g: Array, x: Array, axis: int = 0) -> None:
    if not isinstance(x, np.ndarray):
        if axis != 0 or not isinstance(x, list):
            refuse("shuffling this", "shuffle an array")
        _swap_down(g, x)
        return
    forbid(x.ndim == 0, "len() of unsized object", "TypeError")
    rows = np.swapaxes(x, 0, static_axis(axis, x.ndim))
    if x.ndim == 1:
        _swap_down(g, x)
    elif x.size > 0:
        rows[...] = rows[_shuffled_range(g, len(rows))]


@implements("RandomState.shuffle")
def legacy_shuffle(g: Array, x: Array) -> None:
    shuffle(g, x)


@implements("Generator.permutation")
def permutation(g: Array, x: Array, axis: int = 0) -> Array:
    if isinstance(x, (int, np.integer)):
        return _shuffled_range(g, int(x))
    items = np.array(x)
    forbid(items.ndim == 0, "x must be an integer or at least 1-dimensional", "IndexError")
    if items.ndim == 1:
        shuffle(g, items, axis)
        return items
    along = static_axis(axis, items.ndim)
    return items[(slice(None),) * along + (_shuffled_range(g, items.shape[along]),)]


@implements("RandomState.permutation")
def legacy_permutation(g: Array, x: Array) -> Array:
    return permutation(g, x)


@implements("Generator.permuted")
def permuted(g: Array, x: Array, *, axis: Array = None) -> Array:
    items = np.array(x)
    if axis is None:
        if not in_c_order(items):
            refuse("`permuted` of all of an array that is not in C order", "pass x.copy()")
        _swap_down(g, items.reshape(-1))
    else:
        lanes = np.moveaxis(items, axis, -1)
        for at in np.ndindex(lanes.shape[:-1]):
            _swap_down(g, lanes[at])
    return items


def _weights(p: Array, count: int) -> Array:
    is_single = isinstance(p, np.ndarray) and p.dtype == np.float32
    tolerance = np.sqrt(np.finfo(np.float32 if is_single else np.float64).eps)
    weights = real(p)
    forbid(np.ndim(weights) != 1, "p must be 1-dimensional")
    forbid(len(weights) != count, "a and p must have same size")
    forbid(weights < 0, "probabilities are not non-negative")
    forbid(not abs(weights.sum() - 1.0) <= tolerance, "probabilities do not sum to 1")
    return weights


def _by_weight(g: Array, weights: Array, size: Array) -> Array:
    """For each uniform draw, how many of the running totals are at most that."""
    totals = np.cumsum(weights)
    edges, count = totals / totals[-1], len(totals)
    if size is None:
        return np.searchsorted(edges, random(g), side="right")
    # The edges in earlier slices of [0, 1] need no look, so a search takes two steps on average.
    slices = np.zeros(count + 2, np.int64)
    for edge in edges:
        slices[index_below(edge * count, count + 1) + 1] += 1
    starts, draws = np.cumsum(slices), random(g, size)
    chosen = np.empty(draws.shape, np.int64)
    for at in np.ndindex(draws.shape):
        index = int(starts[index_below(draws[at] * count, count + 1)])
        while edges[index] <= draws[at]:
            index += 1
        chosen[at] = index
    return chosen


def _distinct_by_weight(g: Array, weights: Array, chosen: Array) -> None:
    """Each round draws as many as are missing, and keeps those that are new."""
    forbid(np.count_nonzero(weights > 0) < len(chosen), "Fewer non-zero entries in p than size")
    left, found = weights.copy(), 0
    while found < len(chosen):
        for index in _by_weight(g, left, len(chosen) - found):
            if left[index] > 0:
                chosen[found], left[index] = index, 0.0
                found += 1


def _distinct_by_floyd(g: Array, count: int, chosen: Array) -> None:
    """Each draw has one more candidate than the last, and takes that in place of a repeat."""
    first, slots = count - len(chosen), 1
    while slots < 2 * len(chosen):
        slots *= 2
    table = np.full(slots, -1)

    def is_new(index: Array) -> bool:
        slot = index & (slots - 1)
        while table[slot] != -1:
            if table[slot] == index:
                return False
            slot = (slot + 1) & (slots - 1)
        table[slot] = index
        return True

    fill_up_to(g, chosen, first, 1, False)
    for at in range(len(chosen)):
        if not is_new(chosen[at]):
            chosen[at] = first + at
            is_new(chosen[at])


def _distinct(g: Array, count: int, weights: Array, size: Array, mixed: bool) -> Array:
    shape = np.empty(() if size is None else size, np.bool_).shape
    wanted = math.prod(shape)
    forbid(wanted > count, "Cannot take a larger sample than population when replace is False")
    chosen = np.empty(wanted, np.int64)
    if weights is not None:
        _distinct_by_weight(g, weights, chosen)
    elif is_legacy(g):
        chosen[:] = _shuffled_range(g, count)[:wanted]
    elif count > 10000 and wanted > count // (50 if mixed else 20):
        order = np.arange(count)
        _swap_down(g, order, False, max(count - wanted, 1) - 1)
        chosen[:] = order[count - wanted :]
    else:
        _distinct_by_floyd(g, count, chosen)
        if mixed:
            _swap_down(g, chosen, False)
    return chosen[0] if size is None else chosen.reshape(shape)


@implements("Generator.choice")
def choice(
    g: Array,
    a: Array,
    size: Array = None,
    replace: bool = True,
    p: Array = None,
    axis: int = 0,
    shuffle: bool = True,
) -> Array:
    require_engine(g)
    if isinstance(a, (list, tuple)) and known(len(a) > 0) and isinstance(a[0], str):
        if size is not None:
            refuse("a sample of several strings", "choose their indices")
        return a[choice(g, len(a), None, replace, p)]
    items: Array = a if isinstance(a, int) else np.asarray(a)
    if np.ndim(items) == 0:
        is_whole = np.asarray(items).dtype.kind in "biu"
        forbid(not is_whole, "a must be a sequence or an integer")
        count = int(items)
    else:
        forbid(is_legacy(g) and items.ndim != 1, "a must be 1-dimensional")
        count = items.shape[axis]
    is_wanted = size is None or math.prod(size if np.ndim(size) else (size,)) != 0
    forbid(count <= 0 and is_wanted, "a cannot be empty unless no samples are taken")
    weights = None if p is None else _weights(p, count)
    if not replace:
        index = _distinct(g, count, weights, size, shuffle)
    elif weights is None:
        index = integers(g, 0, count, size)
    else:
        index = _by_weight(g, weights, size)
    if np.ndim(items) == 0:
        return int(index) if size is None else np.asarray(index)
    if size is not None and np.ndim(index) == 0 and items.ndim == 1:
        return np.array(items[index])
    return np.take(items, index, axis)


@implements("RandomState.choice")
def legacy_choice(
    g: Array, a: Array, size: Array = None, replace: bool = True, p: Array = None
) -> Array:
    return choice(g, a, size, replace, p)
