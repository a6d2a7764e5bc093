"""Divide and conquer for a card, with the decisions of `tridiagonal.py` and so its signs.

All leaves are solved at once, and each round merges all pairs of neighbouring parts. Every row
knows the bounds of its part. Only the search for deflations goes in order, once along the diagonal.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, call_shared
from ndport.translator.frontend.library.linalg.matrices import EPSILON
from ndport.translator.frontend.library.linalg.tridiagonal import (
    LEAF,
    TINY,
    implicit_ql,
    require_convergence,
    secular_root,
)


def eigenvectors_in_rounds(d: Array, e: Array) -> Array:
    """Overwrites d with the eigenvalues, ascending, and returns the eigenvectors."""
    largest = np.fmax.reduce(np.fmax(np.abs(d), np.abs(e)), initial=TINY * TINY)
    d /= largest
    starts, stops = _blocks(d, e / largest)
    scales = np.fmax(_greatest_in_parts(np.fmax(np.abs(d), np.abs(e) / largest), starts), TINY**2)
    d /= scales
    links = e / largest / scales
    z = _leaves(d, links, starts, stops)
    for height in range(1, _depth(int(np.max(stops - starts, initial=0))) + 1):
        _merge(d, z, links, *_parts(starts, stops, height))
    d *= scales * largest
    _sort_in_parts(d, z, np.zeros_like(starts), np.full_like(stops, d.size))
    return z


def _row(number: Array, limit: int) -> int:
    index = int(number)
    assume(0 <= index < limit)
    return index


def _span(low: Array, high: Array, n: int) -> range:
    return range(_row(low, n), _row(high, n + 1))


def _blocks(d: Array, e: Array) -> tuple[Array, Array]:
    """For each row, the bounds of the block that negligible links leave it in."""
    rows, roots = np.arange(d.size), np.sqrt(np.abs(d))
    is_last = np.abs(e) <= EPSILON * roots * np.roll(roots, -1) + TINY
    starts = np.maximum.accumulate(np.where(np.roll(is_last, 1), rows, 0))
    return starts, _greatest_in_parts(rows + 1, starts)


def _greatest_in_parts(values: Array, lows: Array) -> Array:
    greatest = np.zeros_like(values)
    np.maximum.at(greatest, lows, values)
    return greatest[lows]


def _depth(length: int) -> int:
    depth = 0
    while length > LEAF:
        length, depth = (length + 1) // 2, depth + 1
    return depth


def _parts(starts: Array, stops: Array, height: int) -> tuple[Array, Array, Array]:
    """Each row's part at a height above the leaves, and whether its halves are yet to be merged."""
    lows, highs, is_open = np.empty_like(starts), np.empty_like(stops), np.empty(len(starts), bool)
    for i in range(len(starts)):
        low, high = starts[i], stops[i]
        depth = _depth(int(high - low))
        for _ in range(depth - height):
            cut = (low + high) // 2
            low, high = (low, cut) if i < cut else (cut, high)
        lows[i], highs[i], is_open[i] = low, high, depth >= height
    return lows, highs, is_open


def _leaves(d: Array, e: Array, starts: Array, stops: Array) -> Array:
    n, (lows, highs, _) = d.size, _parts(starts, stops, 0)
    rows = np.arange(n)
    d -= np.where((rows + 1 == highs) & (highs < stops), np.abs(e), 0.0)
    d -= np.where((rows == lows) & (lows > starts), np.roll(np.abs(e), 1), 0.0)
    values, vectors = np.empty((n, LEAF)), np.empty((n, LEAF, LEAF))  # by a leaf's first row
    failures = 0
    for first in range(n):
        if lows[first] == first:
            length = _row(highs[first] - first, LEAF + 1)
            own_d, own_e, own_z = np.zeros(LEAF), np.zeros(LEAF), np.eye(LEAF)
            for k in range(length):
                own_d[k], own_e[k] = d[_row(first + k, n)], e[_row(first + k, n)]
            failures += int(call_shared(implicit_ql, own_d, own_e, own_z, 0, length))
            values[first], vectors[first] = own_d, own_z
    require_convergence(failures > 0)
    z = np.zeros((n, n))
    for j in range(n):
        first, k = _row(lows[j], n), _row(j - lows[j], LEAF)
        d[j] = values[first, k]
        for i in _span(first, highs[j], n):
            z[j, i] = vectors[first, k, _row(i - first, LEAF)]
    return z


def _sort_in_parts(d: Array, z: Array, lows: Array, highs: Array) -> None:
    n = d.size
    ranks, order = np.empty(n, np.int64), np.arange(n)
    for j in range(n):
        before = lows[j]
        for k in _span(lows[j], highs[j], n):
            before += (d[k] < d[j]) | ((d[k] == d[j]) & (k < j))
        ranks[j] = before
    order[ranks] = np.arange(n)
    d[:], z[:] = d[order], z[order]


def _merge(d: Array, z: Array, e: Array, lows: Array, highs: Array, is_open: Array) -> None:
    n, rows, cuts = d.size, np.arange(d.size), (lows + highs) // 2
    _sort_in_parts(d, z, lows, highs)
    link = np.where(is_open, e[cuts - 1], 0.0)
    rho = 2.0 * np.abs(link)
    coupling = (z[rows, cuts - 1] + np.copysign(1.0, link) * z[rows, cuts]) * np.sqrt(0.5)
    tolerance = 8.0 * EPSILON * _greatest_in_parts(np.fmax(np.abs(d), np.abs(coupling)), lows)
    order, counts = _deflate(d, z, coupling, rho, tolerance, lows, highs)
    poles, weights, ends = d[order], coupling[order], lows + counts[lows]
    gaps = np.ones((n, n))
    for j in range(n):
        d[j] = poles[j]
        if j < ends[j]:
            part = _span(lows[j], ends[j], n)
            d[j] = secular_root(poles, weights, rho[j], part.start, part.stop, j, gaps)

    # As in `_mix`. A row that stays as it is has a row of the identity.
    is_mixed = (rows < ends) & (ends > lows + 1)
    are_mixed, is_own = (
        is_mixed[:, None] & is_mixed & (lows[:, None] == lows),
        rows[:, None] == rows,
    )
    ratios = np.where(is_own, -gaps, gaps / (poles - poles[:, None]))
    weights = np.copysign(np.sqrt(np.prod(np.where(are_mixed, ratios, 1.0), axis=0)), weights)
    mixing = np.where(are_mixed, weights / gaps, is_own)
    z[:] = (mixing / np.sqrt(np.sum(mixing * mixing, axis=1, keepdims=True))) @ z[order]


def _deflate(
    d: Array, z: Array, coupling: Array, rho: Array, tolerance: Array, lows: Array, highs: Array
) -> tuple[Array, Array]:
    """An order in which each part's coupled pairs come first, and at its first row their count."""
    n = d.size
    order, counts, partners = np.empty(n, np.int64), np.zeros(n, np.int64), np.full(n, -1)
    cosines, sines = np.empty(n), np.empty(n)
    for j in range(n):
        low = _row(lows[j], n)
        count, dropped = counts[low], j
        if rho[j] * abs(coupling[j]) > tolerance[j]:
            dropped = -1
            if count > 0:
                i = _row(order[_row(low + count - 1, n)], n)
                length = np.hypot(coupling[j], coupling[i])
                c, s = coupling[j] / length, -coupling[i] / length
                if abs((d[j] - d[i]) * c * s) <= tolerance[j]:
                    d[i], d[j] = d[i] * c * c + d[j] * s * s, d[i] * s * s + d[j] * c * c
                    coupling[j], partners[j], cosines[j], sines[j] = length, i, c, s
                    count, dropped = count - 1, i
            order[_row(low + count, n)], counts[low] = j, count + 1
        if dropped >= 0:
            order[_row(highs[j] - 1 - (j - low - counts[low]), n)] = dropped
    for column in range(n):
        for j in _span(lows[column], highs[column], n):
            if partners[j] >= 0:
                i = _row(partners[j], n)
                x, y = z[i, column], z[j, column]
                z[i, column] = cosines[j] * x + sines[j] * y
                z[j, column] = cosines[j] * y - sines[j] * x
    return order, counts
