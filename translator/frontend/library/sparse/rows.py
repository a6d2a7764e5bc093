"""Algorithms on the arrays of compressed rows.

Each fills its `indptr`, `indices` and `data`, with the entries in the order that SciPy leaves them.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, on_card, procedure
from ndport.translator.frontend.library.sparse.by_sorting import (
    combine_by_sorting,
    drop_by_mask,
    group_by_sorting,
    multiply_by_sorting,
    sum_by_sorting,
    terms_of_product,
)


@procedure
def group_by_row(
    row: Array, col: Array, values: Array, indptr: Array, indices: Array, data: Array
) -> None:
    """A counting sort, which keeps the order within each row."""
    if on_card():
        group_by_sorting(row, col, values, indptr, indices, data)
        return
    indptr[:] = 0
    for k in range(values.size):
        indptr[row[k] + 1] += 1
    for i in range(indptr.size - 1):
        indptr[i + 1] += indptr[i]
    free = indptr.copy()
    for k in range(values.size):
        at = free[row[k]]
        indices[at], data[at], free[row[k]] = col[k], values[k], at + 1


def _is_canonical(indptr: Array, indices: Array) -> bool:
    falls = 0
    for i in range(indptr.size - 1):
        for k in range(indptr[i] + 1, indptr[i + 1]):
            falls += int(indices[k - 1] >= indices[k])
    return falls == 0


def _transpose(
    starts: Array, columns: Array, values: Array, indptr: Array, indices: Array, data: Array
) -> None:
    indptr[:] = 0
    for k in range(starts[-1]):
        indptr[columns[k] + 1] += 1
    for i in range(indptr.size - 1):
        indptr[i + 1] += indptr[i]
    free = indptr.copy()
    for i in range(starts.size - 1):
        for k in range(starts[i], starts[i + 1]):
            at = free[columns[k]]
            indices[at], data[at], free[columns[k]] = i, values[k], at + 1


def _sort_short_rows(indptr: Array, indices: Array, data: Array) -> None:
    for i in range(indptr.size - 1):
        for k in range(indptr[i] + 1, indptr[i + 1]):
            j, value, at = indices[k], data[k], k
            while at > indptr[i] and indices[at - 1] > j:
                indices[at], data[at] = indices[at - 1], data[at - 1]
                at -= 1
            indices[at], data[at] = j, value


@procedure
def sum_duplicates(columns: int, indptr: Array, indices: Array, data: Array) -> None:
    """Sorts each row, and merges equal indices."""
    if _is_canonical(indptr, indices):
        return
    if on_card():
        sum_by_sorting(indptr, indices, data)
        return
    if np.max(indptr[1:] - indptr[:-1], initial=0) <= 48:
        _sort_short_rows(indptr, indices, data)
    else:
        other = np.empty(columns + 1, indptr.dtype), np.empty_like(indices), np.empty_like(data)
        _transpose(indptr, indices, data, *other)
        _transpose(*other, indptr, indices, data)
    k, count = 0, 0
    for i in range(indptr.size - 1):
        while k < indptr[i + 1]:
            indices[count], data[count] = indices[k], data[k]
            k += 1
            while k < indptr[i + 1] and indices[k] == indices[count]:
                data[count] += data[k]
                k += 1
            count += 1
        indptr[i + 1] = count


@procedure
def drop_zeros(indptr: Array, indices: Array, data: Array) -> None:
    if on_card():
        drop_by_mask(indptr, indices, data)
        return
    k, count = 0, 0
    for i in range(indptr.size - 1):
        while k < indptr[i + 1]:
            indices[count], data[count] = indices[k], data[k]
            count += int(data[k] != 0)
            k += 1
        indptr[i + 1] = count


@procedure
def combine_rows(
    how: str, columns: int, a: Array, b: Array, indptr: Array, indices: Array, data: Array
) -> None:
    """The ufunc `how` of two triples of arrays, where either has an entry. Zeros are dropped."""
    (a_starts, a_at, a_data), (b_starts, b_at, b_data) = a, b
    is_sorted = _is_canonical(a_starts, a_at) and _is_canonical(b_starts, b_at)
    if on_card():
        combine_by_sorting(how, a, b, is_sorted, indptr, indices, data)
        return
    zero, count = data.dtype.type(0), 0
    indptr[0] = 0

    def put(at: int, j: Array, x: Array, y: Array) -> int:
        if how in ("add", "subtract"):
            value = x + y if how == "add" else x - y
        elif how == "multiply":
            value = x * y
        elif how in ("greater", "less", "not_equal"):
            value = data.dtype.type(
                x > y if how == "greater" else x < y if how == "less" else x != y
            )
        else:
            value = y if (x < y if how == "maximum" else y < x) else x
        indices[at], data[at] = j, value
        return int(value != 0)

    if is_sorted:
        for i in range(indptr.size - 1):
            k, n = np.int64(a_starts[i]), np.int64(b_starts[i])
            while k < a_starts[i + 1] or n < b_starts[i + 1]:
                left = np.int64(a_at[k]) if k < a_starts[i + 1] else np.int64(columns)
                right = np.int64(b_at[n]) if n < b_starts[i + 1] else np.int64(columns)
                x = data.dtype.type(a_data[k]) if left <= right else zero
                y = data.dtype.type(b_data[n]) if right <= left else zero
                count += put(count, np.minimum(left, right), x, y)
                k, n = k + (left <= right), n + (right <= left)
            indptr[i + 1] = count
        return
    totals, seen = np.zeros((columns, 2), data.dtype), np.empty(columns, np.int64)
    last_row = np.full(columns, -1, np.int64)  # in which each column has been seen
    for i in range(indptr.size - 1):
        width = 0
        for side, (starts, at, values) in enumerate((a, b)):
            for p in range(starts[i], starts[i + 1]):
                totals[at[p], side] += values[p]
                if last_row[at[p]] != i:
                    last_row[at[p]], seen[width] = i, at[p]
                    width += 1
        for position in range(width - 1, -1, -1):
            j = seen[position]
            count += put(count, j, totals[j, 0], totals[j, 1])
            totals[j, 0] = totals[j, 1] = zero
        indptr[i + 1] = count


@procedure
def size_of_product(
    columns: int, a_starts: Array, a_at: Array, b_starts: Array, b_at: Array
) -> int:
    if on_card():  # a bound
        return int(np.sum(terms_of_product(a_starts, a_at, b_starts)))
    last_row, count = np.full(columns, -1, np.int64), 0
    for i in range(a_starts.size - 1):
        for k in range(a_starts[i], a_starts[i + 1]):
            for n in range(b_starts[a_at[k]], b_starts[a_at[k] + 1]):
                count += int(last_row[b_at[n]] != i)
                last_row[b_at[n]] = i
    return count


@procedure
def multiply_rows(
    columns: int, a: Array, b: Array, indptr: Array, indices: Array, data: Array, keeps_zeros: bool
) -> None:
    """Gustavson's product of two triples of arrays. It leaves rows unsorted."""
    if on_card():
        multiply_by_sorting(a, b, keeps_zeros, indptr, indices, data)
        return
    (a_starts, a_at, a_data), (b_starts, b_at, b_data) = a, b
    totals, seen = np.zeros(columns, data.dtype), np.empty(columns + 1, np.int64)
    last_row, count = np.full(columns, -1, np.int64), 0
    indptr[0] = 0
    for i in range(indptr.size - 1):
        width = 0
        for k in range(a_starts[i], a_starts[i + 1]):
            factor = a_data[k]
            for n in range(b_starts[a_at[k]], b_starts[a_at[k] + 1]):
                j = seen[width] = b_at[n]
                totals[j] += factor * b_data[n]
                width += int(last_row[j] != i)
                last_row[j] = i
        for position in range(width - 1, -1, -1):
            j = seen[position]
            if keeps_zeros or totals[j] != 0:
                indices[count], data[count] = j, totals[j]
                count += 1
            totals[j] = 0
        indptr[i + 1] = count
