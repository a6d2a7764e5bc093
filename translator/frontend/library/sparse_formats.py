"""The storage of SciPy's sparse matrices: walking each format, and converting to CSR.

A matrix is a record of kind "sparse" with a `format`, a `shape`, `data` and index arrays. Where no
format describes a transpose, the original's arrays are kept and ".T" is added to its format.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import assume, record, refuse

_COMPRESSED, _COORDINATES = ("indptr", "indices"), ("row", "col")
_INDEX_ARRAYS = {
    "csr": _COMPRESSED,
    "csc": _COMPRESSED,
    "bsr": _COMPRESSED,
    "bcsr": _COMPRESSED,
    "coo": _COORDINATES,
    "bcoo": _COORDINATES,
    "dia": ("offsets",),
    "ell": ("indices",),
}


def _storage(a):
    name = a.format.removesuffix(".T")
    if name not in _INDEX_ARRAYS:
        refuse(f"arithmetic on the sparse format {name}", "use csr, or loop over its arrays")
    return name


def _rebuilt(a, layout, shape, data):
    arrays = {role: getattr(a, role) for role in _INDEX_ARRAYS[_storage(a)]}
    return record("sparse", format=layout, shape=shape, data=data, **arrays)


def with_data(a, data):
    return _rebuilt(a, a.format, a.shape, data)


def compressed(shape, indptr, indices, data):
    return record("sparse", format="csr", shape=shape, data=data, indptr=indptr, indices=indices)


def transposed(a):
    shape = (a.shape[1], a.shape[0])
    if a.format == "coo":
        return record("sparse", format="coo", shape=shape, data=a.data, row=a.col, col=a.row)
    other = _storage(a) if a.format.endswith(".T") else a.format + ".T"
    return _rebuilt(a, {"csr": "csc", "csc": "csr"}.get(a.format, other), shape, a.data)


def for_entries(a, visit):
    """Calls `visit(row, column, value)` for each stored entry, in the order of storage."""
    storage, data = _storage(a), a.data
    is_flipped = a.format == "csc" or a.format.endswith(".T")
    rows, columns = a.shape[::-1] if is_flipped else a.shape

    def entry(i, j, value):
        if is_flipped:
            visit(j, i, value)
        else:
            visit(i, j, value)

    def block(i, j, k):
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


def _first(array, count):
    count = int(count)
    assume(0 <= count <= array.size)
    return array[:count]


def _grouped_by_row(parts, dtype):
    """A counting sort of the entries of several matrices, which keeps their order in each row."""
    rows = parts[0].shape[0]
    indptr = np.zeros(rows + 1, np.int64)
    capacity = sum(part.data.size for part in parts)
    indices, data = np.empty(capacity, np.int64), np.empty(capacity, dtype)

    def count(i, j, value):
        indptr[i + 1] += 1

    for part in parts:
        for_entries(part, count)
    for i in range(rows):
        indptr[i + 1] += indptr[i]
    free = indptr.copy()

    def place(i, j, value):
        indices[free[i]], data[free[i]] = j, value
        free[i] += 1

    for part in parts:
        for_entries(part, place)
    return compressed(parts[0].shape, indptr, indices, data)


def by_rows(a):
    """The matrix in CSR for walking: it may hold duplicates, and its arrays may be too long."""
    return a if a.format == "csr" else _grouped_by_row([a], a.data.dtype)


def summed(parts, drop_zeros):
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


def multiplied(a, b):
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


def from_dense(matrix):
    row, col = np.nonzero(matrix)
    entries = record(
        "sparse", format="coo", shape=matrix.shape, data=matrix[row, col], row=row, col=col
    )
    return _grouped_by_row([entries], matrix.dtype)
