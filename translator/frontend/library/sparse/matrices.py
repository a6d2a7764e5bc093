"""SciPy's sparse matrices, as far as its matrix classes and its array classes agree."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    implements,
    kind_of,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.formats import (
    compressed,
    for_entries,
    from_dense,
    multiplied,
    summed,
    transposed,
    with_data,
)


@implements("scipy.sparse.issparse")
def issparse(x: Array) -> Array:
    return kind_of(x) == "sparse"


@implements("scipy.sparse.csr_matrix", "scipy.sparse.csr_array")
def csr_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    if isinstance(arg1, tuple) and len(arg1) == 3:
        data, indices, indptr = [np.array(x) if copy else np.asarray(x) for x in arg1]
        rows, columns = (indptr.size - 1, np.max(indices) + 1) if shape is None else shape
        require(
            indptr.size == rows + 1 and indices.size == data.size,
            "ValueError",
            "the arrays of this sparse matrix do not fit each other or its shape",
            "give indptr one element more than there are rows, and an index to each value",
        )
        if indptr[0] != 0 or indptr[-1] > data.size:
            raise ValueError("the index pointer must start at 0 and stay within the data")
        data = np.asarray(data, dtype)
        return compressed((int(rows), int(columns)), indptr, indices, data)
    if isinstance(arg1, tuple):
        return tocsr(coo_array(arg1, shape, dtype))
    a = tocsr(arg1, copy) if issparse(arg1) else from_dense(np.atleast_2d(arg1))
    require(shape is None or shape == a.shape, "ValueError", "wrong `shape`", "leave it out")
    return with_data(a, np.asarray(a.data, dtype))


@implements("scipy.sparse.csc_matrix", "scipy.sparse.csc_array")
def csc_array(
    arg1: Array, shape: Array = None, dtype: DType | None = None, copy: bool = False
) -> Array:
    if isinstance(arg1, tuple) and len(arg1) == 3:
        return transposed(csr_array(arg1, None if shape is None else shape[::-1], dtype, copy))
    return tocsc(csr_array(arg1, shape, dtype, copy))


@implements("scipy.sparse.coo_matrix", "scipy.sparse.coo_array")
def coo_array(arg1: Array, shape: Array = None, dtype: DType | None = None) -> Array:
    if not isinstance(arg1, tuple) or len(arg1) != 2 or not isinstance(arg1[1], (tuple, list)):
        refuse("this way to make a sparse matrix", "pass `(data, (row, col))`")
    data, row, col = np.asarray(arg1[0], dtype), np.asarray(arg1[1][0]), np.asarray(arg1[1][1])
    require(
        row.shape == col.shape == data.shape and data.ndim == 1,
        "ValueError",
        "the values, rows and columns of a sparse matrix must be vectors of one length",
        "flatten them with .ravel()",
    )
    rows, columns = (np.max(row) + 1, np.max(col) + 1) if shape is None else shape
    if np.any((row < 0) | (row >= rows) | (col < 0) | (col >= columns)):
        raise ValueError("an index lies outside the sparse matrix")
    return record(
        "sparse", format="coo", shape=(int(rows), int(columns)), data=data, row=row, col=col
    )


@implements("scipy.sparse.bsr_matrix", "scipy.sparse.bsr_array")
def bsr_array(arg1: Array, shape: Array = None) -> Array:
    if not isinstance(arg1, tuple) or len(arg1) != 3 or shape is None:
        refuse("this way to make a block matrix", "pass `(data, indices, indptr), shape=...`")
    data, indices, indptr = [np.asarray(x) for x in arg1]
    require(
        data.ndim == 3 and (indptr.size - 1) * data.shape[1] == shape[0],
        "ValueError",
        "the arrays of this block matrix do not fit its shape",
        "give data three axes, and indptr one element more than there are rows of blocks",
    )
    shape = (int(shape[0]), int(shape[1]))
    return record("sparse", format="bsr", shape=shape, data=data, indptr=indptr, indices=indices)


@implements("scipy.sparse.dia_matrix", "scipy.sparse.dia_array")
def dia_array(arg1: Array, shape: Array = None) -> Array:
    if not isinstance(arg1, tuple) or len(arg1) != 2 or shape is None:
        refuse("this way to make a matrix of diagonals", "pass `(data, offsets), shape=...`")
    data, offsets = np.atleast_2d(arg1[0]), np.atleast_1d(arg1[1])
    require(
        data.shape[0] == offsets.size,
        "ValueError",
        "the numbers of diagonals and of offsets differ",
        "give one offset for each row of data",
    )
    shape = (int(shape[0]), int(shape[1]))
    return record("sparse", format="dia", shape=shape, data=data, offsets=offsets)


@implements("sparse.tocsr")
def tocsr(a: Array, copy: bool = False) -> Array:
    if a.format == "csr":
        return duplicate(a) if copy else a
    return summed([a], a.format.startswith("dia"))


@implements("sparse.tocsc")
def tocsc(a: Array, copy: bool = False) -> Array:
    return transposed(tocsr(transposed(a), copy))


@implements("sparse.toarray")
def toarray(a: Array) -> Array:
    dense = np.zeros(a.shape, a.data.dtype)

    def add(i: int, j: int, value: Array) -> None:
        dense[i, j] += value

    for_entries(a, add)
    return dense


@implements("sparse.copy")
def duplicate(a: Array) -> Array:
    return with_data(a, a.data.copy())


@implements("sparse.astype")
def astype(a: Array, dtype: DType) -> Array:
    return with_data(a, a.data.astype(dtype))


@implements("sparse.dtype", attribute=True)
def dtype_of_entries(a: Array) -> Array:
    return a.data.dtype


@implements("sparse.ndim", attribute=True)
def ndim(a: Array) -> Array:
    return 2


@implements("sparse.nnz", "sparse.size", attribute=True)
def nnz(a: Array) -> Array:
    if a.format in ("csr", "csc"):
        return int(a.indptr[-1])
    count = np.zeros(1, np.int64)

    def add(i: int, j: int, value: Array) -> None:
        count[0] += 1

    for_entries(a, add)
    return int(count[0])


@implements("sparse.T", attribute=True)
def transposed_view(a: Array) -> Array:
    return transposed(a)


@implements("sparse.transpose")
def transpose(a: Array) -> Array:
    return transposed(a)


@implements("sparse.conj", "sparse.conjugate")
def conjugate(a: Array) -> Array:
    return with_data(a, np.conj(a.data))


@implements("sparse.diagonal")
def diagonal(a: Array, k: int = 0) -> Array:
    rows, columns = a.shape
    result = np.zeros(max(min(rows + min(k, 0), columns - max(k, 0)), 0), a.data.dtype)

    def add(i: int, j: int, value: Array) -> None:
        if j - i == k:
            result[min(i, j)] += value

    for_entries(a, add)
    return result


@implements("sparse.trace")
def trace(a: Array, offset: int = 0) -> Array:
    return np.sum(diagonal(a, offset))


@implements("sparse.sum")
def total(a: Array, axis: int | None = None) -> Array:
    if axis is not None:
        refuse(
            "a sparse sum along an axis, whose shape depends on the matrix's class,",
            "multiply by a vector of ones: `A @ np.ones(A.shape[1])`",
        )
    return np.sum(a @ np.ones(a.shape[1], np.sum(a.data).dtype))


def _require_inner(left: Array, right: Array) -> None:
    require(
        left == right,
        "ValueError",
        "the inner dimensions of this sparse product differ",
        "transpose an operand, or correct its shape",
    )


@implements("sparse.__matmul__")
def matmul(a: Array, x: Array) -> Array:
    if issparse(x):
        _require_inner(a.shape[1], x.shape[0])
        if a.format == "csc":
            return transposed(multiplied(transposed(x), transposed(a)))
        return multiplied(a, x)
    x = np.asarray(x)
    require(x.ndim > 0, "ValueError", "`@` does not take a scalar", "multiply with `*`")
    if x.ndim > 2:
        refuse("a sparse product with a stack of matrices", "loop over the stack")
    _require_inner(a.shape[1], x.shape[0])
    dtype = np.result_type(a.data.dtype, x.dtype)
    if a.format == "csr" and x.ndim == 1:
        y = np.empty(a.shape[0], dtype)
        for i in range(a.shape[0]):
            row_sum = dtype.type(0)
            for k in range(a.indptr[i], a.indptr[i + 1]):
                row_sum += a.data[k] * x[a.indices[k]]
            y[i] = row_sum
        return y
    y = np.zeros((a.shape[0], *x.shape[1:]), dtype)

    def add(i: int, j: int, value: Array) -> None:
        y[i] += value * x[j]

    for_entries(a, add)
    return y


@implements("sparse.__rmatmul__")
def rmatmul(a: Array, x: Array) -> Array:
    return matmul(transposed(a), np.asarray(x).T.copy()).T


@implements("sparse.dot")
def dot(a: Array, other: Array) -> Array:
    return matmul(a, other) if issparse(other) or np.ndim(other) > 0 else scaled(a, other)


def _scalar(x: Array) -> Array:
    if issparse(x) or np.ndim(x) > 0:
        refuse(
            "`*` or `/` between a sparse matrix and an array, whose meaning depends on its class,",
            "write a matrix product with `@`",
        )
    return x


@implements("sparse.__mul__", "sparse.__rmul__")
def scaled(a: Array, factor: Array) -> Array:
    return with_data(a, a.data * _scalar(factor))


@implements("sparse.__truediv__")
def divided(a: Array, divisor: Array) -> Array:
    return with_data(a, a.data.astype(np.result_type(a.dtype, np.float64)) * (1 / _scalar(divisor)))


@implements("sparse.__imul__")
def scale_in_place(a: Array, factor: Array) -> Array:
    a.data[...] *= _scalar(factor)
    return a


@implements("sparse.__itruediv__")
def divide_in_place(a: Array, divisor: Array) -> Array:
    return scale_in_place(a, 1.0 / _scalar(divisor))


@implements("sparse.__neg__")
def negative(a: Array) -> Array:
    return with_data(a, -a.data)


@implements("sparse.__add__", "sparse.__radd__")
def plus(a: Array, other: Array) -> Array:
    if not issparse(other):
        if np.ndim(other) == 0:
            refuse("adding a scalar to a sparse matrix", "add it to `A.toarray()`")
        return toarray(a) + np.broadcast_to(other, a.shape)
    require(a.shape == other.shape, "ValueError", "the sparse shapes differ", "make them equal")
    if a.format == "csc":
        return transposed(summed([transposed(a), transposed(other)], True))
    return summed([a, other], True)


@implements("sparse.__sub__")
def minus(a: Array, other: Array) -> Array:
    return plus(a, -other)


@implements("sparse.__rsub__")
def subtracted_from(a: Array, other: Array) -> Array:
    return plus(-a, other)
