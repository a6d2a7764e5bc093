"""The algorithms of `rows.py` as sorts, scans and searches, for a card.

They leave the entries in the same order, and add duplicates in the same order.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume


def rows_of(indptr: Array) -> Array:
    """The row of each entry."""
    return np.searchsorted(indptr, np.arange(indptr[-1]), side="right") - 1


def _fill(
    row: Array, col: Array, values: Array, indptr: Array, indices: Array, data: Array
) -> None:
    """From entries that are in the order of their rows."""
    indptr[:] = np.searchsorted(row, np.arange(indptr.size))
    indices[: len(row)], data[: len(row)] = col, values


def _groups(row: Array, col: Array) -> tuple[Array, Array]:
    """The order that sorts the entries, and where each new position starts in it."""
    order = np.lexsort((col, row))
    row, col = row[order], col[order]
    is_new = np.ones(len(order), bool)
    is_new[1:] = (row[1:] != row[:-1]) | (col[1:] != col[:-1])
    return order, np.flatnonzero(is_new)


def _sums(values: Array, heads: Array) -> Array:
    """Term by term, since that decides which sums are exactly zero."""
    sums = np.empty(len(heads), values.dtype)
    for group in range(len(heads)):
        at, end = (
            int(heads[group]),
            int(heads[group + 1]) if group + 1 < len(heads) else len(values),
        )
        assume(0 <= at < len(values))
        total = values[at]
        while (at := at + 1) < end:
            assume(0 <= at < len(values))
            total += values[at]
        sums[group] = total
    return sums


def _fill_nonzero(row: Array, col: Array, values: Array, order: Array, *arrays: Array) -> None:
    kept = order[values[order] != 0]
    _fill(row[kept], col[kept], values[kept], *arrays)


def group_by_sorting(row: Array, col: Array, values: Array, *arrays: Array) -> None:
    order = np.argsort(row, kind="stable")
    _fill(row[order], col[order], values[order], *arrays)


def sum_by_sorting(indptr: Array, indices: Array, data: Array) -> None:
    row = rows_of(indptr)
    order, heads = _groups(row, indices[: len(row)])
    first = order[heads]
    _fill(row[first], indices[first], _sums(data[order], heads), indptr, indices, data)


def drop_by_mask(indptr: Array, indices: Array, data: Array) -> None:
    row = rows_of(indptr)
    _fill_nonzero(row, indices, data, np.arange(len(row)), indptr, indices, data)


def combine_by_sorting(how: str, a: Array, b: Array, is_sorted: bool, *arrays: Array) -> None:
    """Unless both are sorted, a row has its columns in the reverse of the order they were met."""
    left, right, dtype = rows_of(a[0]), rows_of(b[0]), arrays[2].dtype
    row = np.concatenate((left, right))
    col = np.concatenate((a[1][: len(left)], b[1][: len(right)]))
    order, heads = _groups(row, col)
    values = np.concatenate((a[2][: len(left)], b[2][: len(right)])).astype(dtype)[order]
    x = _sums(np.where(order < len(left), values, dtype.type(0)), heads)
    y = _sums(np.where(order < len(left), dtype.type(0), values), heads)
    if how in ("maximum", "minimum"):
        combined = np.where(x < y if how == "maximum" else y < x, y, x)
    else:
        combined = _UFUNCS[how](x, y).astype(dtype)
    first, final = order[heads], np.arange(len(heads))
    if not is_sorted:
        final[:] = np.lexsort((-first, row[first]))
    _fill_nonzero(row[first], col[first], combined, final, *arrays)


_UFUNCS: dict[str, Array] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "greater": np.greater,
    "less": np.less,
    "not_equal": np.not_equal,
}


def terms_of_product(a_starts: Array, a_at: Array, b_starts: Array) -> Array:
    """How many products each entry of the left matrix is in."""
    return np.diff(b_starts).astype(np.int64)[a_at[: a_starts[-1]]]


def multiply_by_sorting(a: Array, b: Array, keeps_zeros: bool, *arrays: Array) -> None:
    counts = terms_of_product(a[0], a[1], b[0])
    ends = np.cumsum(counts)
    terms = np.arange(np.sum(counts))
    k = np.searchsorted(ends, terms, side="right")
    n = b[0][a[1][k] + 1] + (terms - ends[k])
    row, col = rows_of(a[0])[k], b[1][n]
    order, heads = _groups(row, col)
    first, sums = order[heads], _sums((a[2][k] * b[2][n])[order], heads)
    final = np.lexsort((-first, row[first]))
    kept = final[(sums[final] != 0) | keeps_zeros]
    _fill(row[first][kept], col[first][kept], sums[kept], *arrays)
