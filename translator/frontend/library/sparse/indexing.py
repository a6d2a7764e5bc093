"""Reading elements, rows and submatrices of CSR and CSC matrices."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    as_matrix,
    assume,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.formats import (
    compressed,
    index_dtype,
    is_matrix,
    require_indices_fit,
    transposed,
)
from ndport.translator.frontend.library.sparse.rows import group_by_row
from ndport.translator.frontend.library.sparse.vectors import sparse_vector


def checked_index(key: Array, length: int) -> Array:
    """A slice as it is. Otherwise an int or an array of positions, none of them negative."""
    if isinstance(key, slice):
        return key
    if key is None or key is Ellipsis or isinstance(key, (bool, np.bool_)):
        refuse("this index of a sparse matrix", "use integers, slices or vectors")
    if isinstance(key, (int, np.integer)):
        require(-length <= int(key) < length, "IndexError", "a sparse index is out of range")
        return int(key) + length * (int(key) < 0)
    key = np.asarray(key)
    if key.dtype.kind == "b" and key.ndim == 1:
        require(key.size == length, "IndexError", "a mask does not fit the sparse matrix")
        return np.flatnonzero(key)
    if key.dtype.kind not in "iu" or key.ndim == 0:
        refuse("this index of a sparse matrix", "use integers, slices or vectors")
    key = key.astype(np.int64)
    is_inside = np.all((key >= -length) & (key < length))
    require(is_inside, "IndexError", "a sparse index is out of range")
    return key + length * (key < 0)


def _element(a: Array, i: Array, j: Array) -> Array:
    total = a.data.dtype.type(0)
    for k in range(a.indptr[i], a.indptr[i + 1]):
        if a.indices[k] == j:
            total += a.data[k]
    return total


def _room(a: Array, rows: int, count: int) -> tuple[Array, Array, Array]:
    index = index_dtype(a)
    assume(count >= 0)
    require_indices_fit(index, rows, count)
    return np.zeros(rows + 1, index), np.empty(count, index), np.empty(count, a.data.dtype)


def _rows(a: Array, key: Array) -> Array:
    chosen = np.arange(a.shape[0])[key] if isinstance(key, slice) else np.atleast_1d(key)
    count = 0
    for i in range(chosen.size):
        count += int(a.indptr[chosen[i] + 1] - a.indptr[chosen[i]])
    (indptr, indices, data), count = _room(a, chosen.size, count), 0
    for i in range(chosen.size):
        for k in range(a.indptr[chosen[i]], a.indptr[chosen[i] + 1]):
            indices[count], data[count] = a.indices[k], a.data[k]
            count += 1
        indptr[i + 1] = count
    return compressed(a, (chosen.size, a.shape[1]), indptr, indices, data)


def _columns(a: Array, key: Array) -> Array:
    if isinstance(key, slice) and key.start is None and key.stop is None and key.step is None:
        return a
    chosen = np.arange(a.shape[1])[key] if isinstance(key, slice) else np.atleast_1d(key)
    # Column j goes to the places from starts[j] on.
    starts, order = np.empty(a.shape[1] + 1, np.int64), np.arange(chosen.size)
    places = np.empty_like(order)
    group_by_row(chosen, order, order, starts, places, np.empty_like(order))
    count = 0
    for k in range(a.data.size):
        count += int(starts[a.indices[k] + 1] - starts[a.indices[k]])
    (indptr, indices, data), count = _room(a, a.shape[0], count), 0
    for i in range(a.shape[0]):
        for k in range(a.indptr[i], a.indptr[i + 1]):
            for p in range(starts[a.indices[k]], starts[a.indices[k] + 1]):
                indices[count], data[count] = places[p], a.data[k]
                count += 1
        indptr[i + 1] = count
    return compressed(a, (a.shape[0], chosen.size), indptr, indices, data)


def _block(a: Array, row: Array, col: Array) -> Array:
    if a.format == "csc":
        return transposed(_block(transposed(a), col, row))
    return _columns(_rows(a, row), col)


def _samples(a: Array, row: Array, col: Array) -> Array:
    require(
        row.size == col.size or 1 in (row.size, col.size),
        "IndexError",
        "the indices differ in number",
    )
    row, col = np.broadcast_arrays(row, col)
    require(
        row.size > 0, "NotImplementedError", "pairs of sparse indices are compiled for one or more"
    )
    values = np.empty(row.size, a.data.dtype)
    for k in range(row.size):
        values[k] = _element_at(a, row[k], col[k])
    return as_matrix(values[None], "matrix") if is_matrix(a, "this index") else values


def _element_at(a: Array, i: Array, j: Array) -> Array:
    return _element(a, i, j) if a.format == "csr" else _element(a, j, i)


@implements("sparse.__getitem__")
def getitem(a: Array, key: Array) -> Array:
    if a.format not in ("csr", "csc") or a._hidden in ("dia", "blocks"):
        refuse("indexing a matrix that is not CSR or CSC", "convert it with .tocsr() first")
    key = key if isinstance(key, tuple) else (key, slice(None))
    if len(key) != 2:
        refuse("this index of a sparse matrix", "give a row and a column")
    row, col = checked_index(key[0], a.shape[0]), checked_index(key[1], a.shape[1])
    if isinstance(row, int) and isinstance(col, int):
        return _element_at(a, row, col)
    ranks = [each.ndim for each in (row, col) if isinstance(each, np.ndarray)]
    if ranks == [1, 1]:
        return _samples(a, row, col)
    if ranks in ([2, 1], [2, 2]):
        is_outer = row.shape[1] == 1 and (col.ndim == 1 or col.shape[0] == 1)
        require(
            is_outer, "NotImplementedError", "2-D sparse indices are compiled as np.ix_ makes them"
        )
        return _block(a, row[:, 0], col.ravel())
    is_strided = any(isinstance(x, slice) and x.step is not None for x in (row, col))
    if ranks not in ([], [1]) or (is_strided and not isinstance(row, type(col))):
        refuse("this index of a sparse matrix", "index the rows, and then the columns")
    block = _block(a, row, col)
    if (isinstance(row, int) or isinstance(col, int)) and not is_matrix(a, "this index"):
        return sparse_vector(block if isinstance(row, int) else transposed(block))
    return block


@implements("sparse.getrow")
def getrow(a: Array, i: int) -> Array:
    require(is_matrix(a, "`getrow`"), "AttributeError", "a sparse array has no `getrow`")
    if a.format != "csr":
        refuse("`getrow` of a matrix that is not CSR", "convert it with .tocsr() first")
    return getitem(a, int(i))


@implements("sparse.getcol")
def getcol(a: Array, j: int) -> Array:
    require(is_matrix(a, "`getcol`"), "AttributeError", "a sparse array has no `getcol`")
    return getitem(a, (slice(None), int(j)))
