"""The storage of SciPy's sparse matrices: walking each format, and converting to CSR.

A matrix is a record of kind "sparse" with a `format`, a `shape`, `data` and index arrays. Where no
format describes a transpose, the original's arrays are kept and ".T" is added to its format.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    assume,
    record,
    refuse,
)

_FORMATS = ("csr", "csc", "bsr", "bcsr", "coo", "bcoo", "dia", "ell")


def _storage(a: Array) -> Array:
    name = a.format.removesuffix(".T")
    if name not in _FORMATS:
        refuse(f"arithmetic on the sparse format {name}", "use csr, or loop over its arrays")
    return name


def _rebuilt(a: Array, layout: str, shape: Array, data: Array) -> Array:
    storage = _storage(a)
    if storage in ("coo", "bcoo"):
        arrays = {"row": a.row, "col": a.col}
    elif storage == "dia":
        arrays = {"offsets": a.offsets}
    elif storage == "ell":
        arrays = {"indices": a.indices}
    else:
        arrays = {"indptr": a.indptr, "indices": a.indices}
    return record("sparse", format=layout, shape=shape, **arrays, data=data)


def with_data(a: Array, data: Array) -> Array:
    return _rebuilt(a, a.format, a.shape, data)


def compressed(shape: Array, indptr: Array, indices: Array, data: Array) -> Array:
    return record("sparse", format="csr", shape=shape, data=data, indptr=indptr, indices=indices)


def transposed(a: Array) -> Array:
    shape = (a.shape[1], a.shape[0])
    if a.format == "coo":
        return record("sparse", format="coo", shape=shape, data=a.data, row=a.col, col=a.row)
    if a.format in ("csr", "csc"):
        return _rebuilt(a, "csc" if a.format == "csr" else "csr", shape, a.data)
    return _rebuilt(a, _storage(a) if a.format.endswith(".T") else a.format + ".T", shape, a.data)


def for_entries(a: Array, visit: Function) -> None:
    """Calls `visit(row, column, value)` for each stored entry, in the order of storage."""
    storage, data = _storage(a), a.data
    is_flipped = a.format == "csc" or a.format.endswith(".T")
    rows, columns = a.shape[::-1] if is_flipped else a.shape

    def entry(i: int, j: int, value: Array) -> None:
        if is_flipped:
            visit(j, i, value)
        else:
            visit(i, j, value)

    def block(i: int, j: int, k: int) -> None:
        height, width = data.shape[1:]
        for r in range(height):
            for c in range(width):
                entry(i * height + r, j * width + c, data[k, r, c])

    if storage in ("csr", "csc"):
        for i in range(rows):
            for k in range(a.indptr[i], a.indptr[i + 1]):
                entry(i, int(a.indices[k]), data[k])
    elif storage in ("bsr", "bcsr"):
        for i in range(a.indptr.size - 1):
            for k in range(a.indptr[i], a.indptr[i + 1]):
                block(i, int(a.indices[k]), k)
    elif storage == "coo":
        for k in range(data.size):
            entry(int(a.row[k]), int(a.col[k]), data[k])
    elif storage == "bcoo":
        for k in range(data.shape[0]):
            block(int(a.row[k]), int(a.col[k]), k)
    elif storage == "dia":
        for k in range(data.shape[0]):
            offset = int(a.offsets[k])
            for j in range(max(offset, 0), min(rows + offset, columns, data.shape[1])):
                entry(j - offset, j, data[k, j])
    else:  # a row of ELL is padded with zero values or negative indices
        for i in range(rows):
            for k in range(data.shape[1]):
                if a.indices[i, k] >= 0 and data[i, k] != 0:
                    entry(i, int(a.indices[i, k]), data[i, k])


def _first(array: Array, count: int) -> Array:
    count = int(count)
    assume(0 <= count <= array.size)
    return array[:count]


def _grouped_by_row(parts: Array, dtype: DType) -> Array:
    """A counting sort of the entries of several matrices, which keeps their order in each row."""
    rows = parts[0].shape[0]
    indptr = np.zeros(rows + 1, np.int64)
    capacity = sum(part.data.size for part in parts)
    indices, data = np.empty(capacity, np.int64), np.empty(capacity, dtype)

    def count(i: int, j: int, value: Array) -> None:
        indptr[i + 1] += 1

    for part in parts:
        for_entries(part, count)
    for i in range(rows):
        indptr[i + 1] += indptr[i]
    free = indptr.copy()

    def place(i: int, j: int, value: Array) -> None:
        indices[free[i]], data[free[i]] = j, value
        free[i] += 1

    for part in parts:
        for_entries(part, place)
    return compressed(parts[0].shape, indptr, indices, data)


def by_rows(a: Array) -> Array:
    """The matrix in CSR for walking: it may hold duplicates, and its arrays may be too long."""
    return a if a.format == "csr" else _grouped_by_row([a], a.data.dtype)


def summed(parts: Array, drop_zeros: bool) -> Array:
    """The sum of matrices of one shape, in CSR with sorted indices and no duplicates."""
    dtype = np.result_type(*[part.data.dtype for part in parts])
    by_column = _grouped_by_row([transposed(part) for part in parts], dtype)
    a = _grouped_by_row([transposed(by_column)], dtype)
    indptr, indices, data = a.indptr, a.indices, a.data
    k, count = 0, 0
    for i in range(a.shape[0]):
        while k < indptr[i + 1]:
            j, total = indices[k], dtype.type(0)
            while k < indptr[i + 1] and indices[k] == j:
                total += data[k]
                k += 1
            if not drop_zeros or total != 0:
                indices[count], data[count] = j, total
                count += 1
        indptr[i + 1] = count
    return compressed(a.shape, indptr, _first(indices, count), _first(data, count))


def multiplied(a: Array, b: Array) -> Array:
    """Gustavson's product, row by row. Like SciPy's, it drops zeros and leaves rows unsorted."""
    a, b = by_rows(a), by_rows(b)
    rows, columns = a.shape[0], b.shape[1]
    dtype = np.result_type(a.data.dtype, b.data.dtype)
    last_row = np.full(columns, -1, np.int64)  # in which each column has been seen
    capacity = 0
    for i in range(rows):
        for k in range(a.indptr[i], a.indptr[i + 1]):
            for n in range(b.indptr[a.indices[k]], b.indptr[a.indices[k] + 1]):
                if last_row[b.indices[n]] != i:
                    last_row[b.indices[n]] = i
                    capacity += 1
    assume(capacity >= 0)
    indptr = np.zeros(rows + 1, np.int64)
    indices, data = np.empty(capacity, np.int64), np.empty(capacity, dtype)
    totals, seen = np.zeros(columns, dtype), np.empty(columns, np.int64)
    last_row[:] = -1
    count = 0
    for i in range(rows):
        width = 0
        for k in range(a.indptr[i], a.indptr[i + 1]):
            factor = a.data[k]
            for n in range(b.indptr[a.indices[k]], b.indptr[a.indices[k] + 1]):
                j = b.indices[n]
                totals[j] += factor * b.data[n]
                if last_row[j] != i:
                    last_row[j], seen[width] = i, j
                    width += 1
        for position in range(width - 1, -1, -1):
            j = seen[position]
            if totals[j] != 0:
                indices[count], data[count] = j, totals[j]
                count += 1
            totals[j] = 0
        indptr[i + 1] = count
    return compressed((rows, columns), indptr, _first(indices, count), _first(data, count))


def from_dense(matrix: Array) -> Array:
    row, col = np.nonzero(matrix)
    entries = record(
        "sparse", format="coo", shape=matrix.shape, data=matrix[row, col], row=row, col=col
    )
    return _grouped_by_row([entries], matrix.dtype)
