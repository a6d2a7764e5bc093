"""The constructors of SciPy's sparse classes."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, DType, implements, refuse, require
from ndport.translator.frontend.library.sparse.editable import Editable
from ndport.translator.frontend.library.sparse.formats import (
    INT32,
    as_format,
    from_dense,
    is_sparse,
    relabelled,
    require_indices_fit,
    stored,
    transposed,
    with_data,
)


def _indices(family: str, shape: Array, *given: Array) -> list[Array]:
    """Their values must have been checked against the shape."""
    if family == "array" and not all(np.can_cast(each.dtype, INT32) for each in given):
        return [np.asarray(each, np.int64) for each in given]
    require_indices_fit(INT32, given[0].size, *shape)
    return [np.asarray(each, INT32) for each in given]


def _from_rows(family: str, arrays: Array, shape: Array) -> Array:
    data, indices, indptr = [np.asarray(x) for x in arrays]
    rows, columns = (indptr.size - 1, int(np.max(indices)) + 1) if shape is None else shape
    require(
        indptr.size == rows + 1 and indices.size == data.size,
        "ValueError",
        "the arrays of this sparse matrix do not fit each other or its shape",
        "give indptr one element more than there are rows, and an index to each value",
    )
    if indptr[0] != 0 or indptr[-1] > data.size:
        raise ValueError("the index pointer must start at 0 and stay within the data")
    indices, indptr = _indices(family, (rows, columns), indices, indptr)
    return stored("csr", (rows, columns), family, indptr=indptr, indices=indices, data=data)


def _from_entries(family: str, arg1: Array, shape: Array, dtype: DType | None) -> Array:
    if len(arg1) != 2 or len(arg1[1]) != 2:
        refuse("this way to make a sparse matrix", "pass `(data, (row, col))`")
    data, row, col = np.asarray(arg1[0], dtype), np.asarray(arg1[1][0]), np.asarray(arg1[1][1])
    require(
        row.shape == col.shape == data.shape and data.ndim == 1,
        "ValueError",
        "the values, rows and columns of a sparse matrix must be vectors of one length",
        "flatten them with .ravel()",
    )
    rows, columns = (int(np.max(row)) + 1, int(np.max(col)) + 1) if shape is None else shape
    if np.any((row < 0) | (row >= rows) | (col < 0) | (col >= columns)):
        raise ValueError("an index lies outside the sparse matrix")
    row, col = _indices(family, (rows, columns), row, col)
    return stored("coo", (rows, columns), family, row=row, col=col, data=data)


def _from_blocks(family: str, arg1: Array, shape: Array) -> Array:
    if not isinstance(arg1, tuple) or len(arg1) != 3 or shape is None:
        refuse("this way to make a block matrix", "pass `(data, indices, indptr), shape=...`")
    data, indices, indptr = [np.asarray(x) for x in arg1]
    require(
        data.ndim == 3 and (indptr.size - 1) * data.shape[1] == shape[0],
        "ValueError",
        "the arrays of this block matrix do not fit its shape",
        "give data three axes, and indptr one element more than there are rows of blocks",
    )
    indices, indptr = _indices(family, shape, indices, indptr)
    return stored("bsr", shape, family, indptr=indptr, indices=indices, data=data)


def _from_diagonals(family: str, arg1: Array, shape: Array) -> Array:
    if not isinstance(arg1, tuple) or len(arg1) != 2 or shape is None:
        refuse("this way to make a matrix of diagonals", "pass `(data, offsets), shape=...`")
    data, offsets = np.atleast_2d(arg1[0]), np.atleast_1d(arg1[1])
    require(
        data.shape[0] == offsets.size,
        "ValueError",
        "the numbers of diagonals and of offsets differ",
        "give one offset for each row of data",
    )
    for k in range(offsets.size):
        require(not np.any(offsets[:k] == offsets[k]), "ValueError", "an offset is repeated")
    require_indices_fit(INT32, *shape)
    return stored("dia", shape, family, offsets=np.asarray(offsets, INT32), data=data)


def _given(layout: str, family: str, arg1: Array, shape: Array, dtype: DType | None) -> Array:
    if layout in ("bsr", "dia"):
        return (_from_blocks if layout == "bsr" else _from_diagonals)(family, arg1, shape)
    if isinstance(arg1, tuple) and len(arg1) == 3 and layout != "coo":
        if layout == "csr":
            return _from_rows(family, arg1, shape)
        return transposed(_from_rows(family, arg1, None if shape is None else shape[::-1]))
    if isinstance(arg1, tuple) and len(arg1) == 2 and isinstance(arg1[1], (int, np.integer)):
        require(min(arg1) >= 0, "ValueError", "a shape cannot be negative")
        none = {"row": np.zeros(0, INT32), "col": np.zeros(0, INT32), "data": np.zeros(0)}
        a = stored("coo", arg1, family, "", **none)
    elif isinstance(arg1, tuple):
        return _from_entries(family, arg1, shape, dtype)
    elif is_sparse(arg1):
        a = arg1
    elif isinstance(arg1, Editable):
        a = arg1.tocsr()
    else:
        a = from_dense(np.atleast_2d(arg1) if family == "matrix" else np.asarray(arg1), family)
    require(shape is None or shape == a.shape, "ValueError", "wrong `shape`", "leave it out")
    return a


def made(
    layout: str,
    family: str,
    arg1: Array,
    shape: Array = None,
    dtype: DType | None = None,
    copy: bool = False,
) -> Array:
    a = as_format(_given(layout, family, arg1, shape, dtype), layout)
    return relabelled(with_data(a, a.data.copy()) if copy else a, family, a._hidden, dtype)


@implements("scipy.sparse.csr_matrix")
def csr_matrix(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("csr", "matrix", arg1, shape, dtype, copy)


@implements("scipy.sparse.csr_array")
def csr_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("csr", "array", arg1, shape, dtype, copy)


@implements("scipy.sparse.csc_matrix")
def csc_matrix(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("csc", "matrix", arg1, shape, dtype, copy)


@implements("scipy.sparse.csc_array")
def csc_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("csc", "array", arg1, shape, dtype, copy)


@implements("scipy.sparse.coo_matrix")
def coo_matrix(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("coo", "matrix", arg1, shape, dtype, copy)


@implements("scipy.sparse.coo_array")
def coo_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("coo", "array", arg1, shape, dtype, copy)


@implements("scipy.sparse.bsr_matrix")
def bsr_matrix(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("bsr", "matrix", arg1, shape, dtype, copy)


@implements("scipy.sparse.bsr_array")
def bsr_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("bsr", "array", arg1, shape, dtype, copy)


@implements("scipy.sparse.dia_matrix")
def dia_matrix(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("dia", "matrix", arg1, shape, dtype, copy)


@implements("scipy.sparse.dia_array")
def dia_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    return made("dia", "array", arg1, shape, dtype, copy)
