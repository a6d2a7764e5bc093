"""LU factors of a sparse matrix, column by column as Gilbert and Peierls do.

Column k of the factors is `starts[3 * k]` to `starts[3 * k + 3]` of one pool. It has the part above
the diagonal, from `starts[3 * k + 1]` the pivot and those entries below that a search must follow,
and from `starts[3 * k + 2]` the others. Rows are numbered in the order of the columns.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, procedure, record
from ndport.translator.frontend.library.linalg.triangular import pivot_size
from ndport.translator.frontend.library.sparse.minimum_degree import minimum_degree

_DIAGONAL_SHARE = 0.002  # of the largest candidate, from which the diagonal is the pivot
_MOST_GROWTH = 2.0  # of the entries below a pivot, beyond which a solution is refined


def _reach(root: Array, k: int, lu: Array, work: Array, top: int) -> int:
    """Puts the rows that a root fills in before `found[top]`, in the order of their dependence."""
    starts, step, rows = lu
    seen, path, resume, found = work
    depth, path[0], seen[root] = 0, root, k
    resume[0] = starts[3 * step[root] + 1] if step[root] >= 0 else 0
    while depth >= 0:
        node, at = path[depth], resume[depth]
        end = starts[3 * step[node] + 2] if step[node] >= 0 else np.int64(0)
        while at < end and seen[rows[at]] == k:
            at += 1
        if at < end:
            resume[depth], child = at + 1, rows[at]
            depth += 1
            path[depth], seen[child] = child, k
            resume[depth] = starts[3 * step[child] + 1] if step[child] >= 0 else 0
        else:
            top, depth = top - 1, depth - 1
            found[top] = node
    return top


def _prune(
    column: Array, pivot: Array, starts: Array, step: Array, rows: Array, data: Array
) -> None:
    """If the column holds the new pivot's row, a search finds its later rows through that one."""
    first, last = starts[3 * column + 1] + 1, starts[3 * column + 3]
    if starts[3 * column + 2] < last:
        return
    at = first
    while at < last and rows[at] != pivot:
        at += 1
    if at < last:
        for p in range(first, last):
            if step[rows[p]] >= 0:
                rows[first], rows[p], data[first], data[p] = (
                    rows[p],
                    rows[first],
                    data[p],
                    data[first],
                )
                first += 1
        starts[3 * column + 2] = first


@procedure
def factor_columns(
    a: Array,
    scale: Array,
    order: Array,
    done: int,
    starts: Array,
    step: Array,
    rows: Array,
    data: Array,
) -> int:
    """Goes on until the pool is full. Returns the number of columns done, or -1 if singular."""
    (indptr, indices, values), n = a, order.size
    x, seen = np.zeros(n, data.dtype), np.full(n, -1)
    path, resume, found = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for k in range(done, n):
        assume(k >= 0)
        used, j, top = starts[3 * k], order[k], n
        if used + n > rows.size:
            return k
        for p in range(indptr[j], indptr[j + 1]):
            x[indices[p]] += values[p] * scale[indices[p]]
            if seen[indices[p]] != k:
                top = _reach(indices[p], k, (starts, step, rows), (seen, path, resume, found), top)
        for t in range(top, n):
            i = found[t]
            if step[i] >= 0:
                factor = x[i]
                rows[used], data[used], x[i], used = i, factor, 0, used + 1
                for p in range(starts[3 * step[i] + 1] + 1, starts[3 * step[i] + 3]):
                    x[rows[p]] -= factor * data[p]
        pivot, largest = np.int64(-1), np.float64(0)
        for t in range(top, n):
            if step[found[t]] < 0 and pivot_size(x[found[t]]) > largest:
                pivot, largest = found[t], pivot_size(x[found[t]])
        if pivot < 0:
            return -1
        if step[k] < 0 and pivot_size(x[k]) >= _DIAGONAL_SHARE * largest:
            pivot = np.int64(k)
        diagonal, starts[3 * k + 1], step[pivot] = x[pivot], used, k
        rows[used], data[used], x[pivot], used = pivot, diagonal, 0, used + 1
        for t in range(top, n):
            i = found[t]
            if step[i] < 0:
                rows[used], data[used], x[i], used = i, x[i] / diagonal, 0, used + 1
        starts[3 * k + 2] = starts[3 * k + 3] = used
        for p in range(starts[3 * k], starts[3 * k + 1]):
            _prune(step[rows[p]], pivot, starts, step, rows, data)
    return int(n)


def factored(a: Array, dtype: Array) -> Array:
    """Of a square CSC matrix. Its rows are scaled by powers of two, which rounds nothing."""
    n, width, largest = a.shape[0], 0, np.zeros(a.shape[0])
    for j in range(n):
        for p in range(a.indptr[j], a.indptr[j + 1]):
            i = a.indices[p]
            width, largest[i] = max(width, abs(int(i) - j)), np.fmax(largest[i], abs(a.data[p]))
    scale, order = np.ldexp(1.0, np.clip(-np.frexp(largest)[1], -500, 500)), np.arange(n)
    if width * n > 2 * a.data.size:  # a narrow band is best left as it is
        minimum_degree(a.indptr, a.indices, order)
    place = np.empty(n, a.indices.dtype)
    place[order] = np.arange(n)
    given, scale = (a.indptr, place[a.indices], a.data), scale[order]
    starts, step, done = np.zeros(3 * n + 1, np.int64), np.full(n, -1), 0
    rows, data = np.empty(0, a.indices.dtype), np.empty(0, dtype)
    while 0 <= done < n:
        room = 2 * rows.size + 4 * a.data.size + 2 * n
        more_rows, more_data = np.empty(room, rows.dtype), np.empty(room, dtype)
        more_rows[: rows.size], more_data[: data.size] = rows, data
        done = factor_columns(given, scale, order, done, starts, step, more_rows, more_data)
        rows, data = more_rows, more_data
    is_rough = False
    for k in range(done):
        for p in range(starts[3 * k + 1] + 1, starts[3 * k + 3]):
            is_rough |= bool(pivot_size(data[p]) > _MOST_GROWTH)
    arrays = (scale, order, starts, rows, data)
    return record("sparse_factors", a=a, arrays=arrays, is_singular=done < 0, is_rough=is_rough)


@procedure
def substitute(arrays: Array, given: Array, x: Array) -> None:
    scale, order, starts, rows, data = arrays
    b = given[order] * scale
    for k in range(order.size):
        factor = b[rows[starts[3 * k + 1]]]
        for p in range(starts[3 * k + 1] + 1, starts[3 * k + 3]):
            b[rows[p]] -= factor * data[p]
    for k in range(order.size - 1, -1, -1):
        x[order[k]] = factor = b[rows[starts[3 * k + 1]]] / data[starts[3 * k + 1]]
        for p in range(starts[3 * k], starts[3 * k + 1]):
            b[rows[p]] -= factor * data[p]


def solve_factored(lu: Array, b: Array, x: Array) -> None:
    """Small pivots keep the factors sparse, and two more solves make up for them."""
    rest, change = b.astype(x.dtype), np.empty_like(x)
    for attempt in range(3 if lu.is_rough else 1):
        if attempt:
            rest[:] = b - lu.a @ x
        substitute(lu.arrays, rest, change)
        x[:] = x + change if attempt else change
