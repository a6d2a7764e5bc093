"""The attributes, conversions and reductions of a sparse matrix."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    as_matrix,
    implements,
    kind_of,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.sparse.editable import Editable
from ndport.translator.frontend.library.sparse.formats import (
    as_format,
    by_entries,
    canonical,
    for_entries,
    from_dense,
    is_matrix,
    is_sparse,
    transposed,
    with_data,
)
from ndport.translator.frontend.library.sparse.vectors import sparse_vector


@implements("scipy.sparse.issparse")
def issparse(x: Array) -> Array:
    return kind_of(x) in ("sparse", "sparse_vector") or isinstance(x, Editable)


@implements("scipy.sparse.isspmatrix")
def isspmatrix(x: Array) -> Array:
    return (is_sparse(x) or isinstance(x, Editable)) and is_matrix(x, "isspmatrix of this matrix")


@implements("sparse.asformat")
def asformat(a: Array, format: str | None, copy: bool = False) -> Array:
    result = as_format(a, format)
    return duplicate(result) if copy else result


@implements("sparse.tocsr")
def tocsr(a: Array, copy: bool = False) -> Array:
    return asformat(a, "csr", copy)


@implements("sparse.tocsc")
def tocsc(a: Array, copy: bool = False) -> Array:
    return asformat(a, "csc", copy)


@implements("sparse.tocoo")
def tocoo(a: Array, copy: bool | None = None) -> Array:
    if copy is not None and not copy and a.format in ("csr", "csc", "bsr"):
        refuse("tocoo(copy=False) of compressed rows", "leave `copy` out")
    return asformat(a, "coo", bool(copy))


@implements("sparse.toarray")
def toarray(a: Array) -> Array:
    dense = np.zeros(a.shape, a.data.dtype, "F" if a.format == "csc" else "C")

    def add(i: int, j: int, value: Array) -> None:
        dense[i, j] += value

    for_entries(a, add)
    return dense


@implements("sparse.todense")
def todense(a: Array) -> Array:
    return as_matrix(toarray(a), a._family)


@implements("sparse.copy")
def duplicate(a: Array) -> Array:
    return with_data(a, a.data.copy())


@implements("sparse.astype")
def astype(a: Array, dtype: DType, *, copy: bool = True) -> Array:
    if a.data.dtype == np.dtype(dtype):
        return duplicate(a) if copy else a
    return canonical(with_data(a, a.data.astype(dtype)))


@implements("sparse.dtype", attribute=True)
def dtype_of_entries(a: Array) -> Array:
    return a.data.dtype


@implements("sparse.ndim", attribute=True)
def ndim(a: Array) -> Array:
    return 2


def _require_entries(a: Array, what: str) -> None:
    if a._hidden not in ("", "dia"):
        rewrite = "pass format='csr' to kron, and convert blocks with .tocsr() first"
        refuse(f"{what} of a matrix that SciPy may store in blocks", rewrite)


def _counts(a: Array, axis: int) -> Array:
    counts = np.zeros(a.shape[1 - axis], np.int64)

    def add(i: int, j: int, value: Array) -> None:
        counts[i if axis else j] += 1

    for_entries(a, add)
    return counts


@implements("sparse.nnz", "sparse.size", attribute=True)
def nnz(a: Array) -> Array:
    if a.format in ("csr", "csc"):
        return int(a.indptr[-1])
    return a.data.size if a.format == "coo" else int(np.sum(_counts(a, 1)))


@implements("sparse.getnnz")
def getnnz(a: Array, axis: int | None = None) -> Array:
    require(is_matrix(a, "`getnnz`"), "AttributeError", "a sparse array has no `getnnz`")
    if a._hidden or a.format not in ("csr", "csc", "coo"):
        refuse("`getnnz` of diagonals or blocks", "convert them with .tocsr() first")
    if axis is None:
        return nnz(a)
    axis = static_axis(axis, 2)
    return np.diff(a.indptr) if a.format == ("csc", "csr")[axis] else _counts(a, axis)


@implements("sparse.count_nonzero")
def count_nonzero(a: Array) -> Array:
    return np.count_nonzero(canonical(tocsr(a)).data)


@implements("sparse.nonzero")
def nonzero(a: Array) -> Array:
    _require_entries(a, "`nonzero`")
    a = by_entries(tocsr(a) if a.format == "csc" else a)
    return a.row[a.data != 0], a.col[a.data != 0]


@implements("scipy.sparse.find")
def find(A: Array) -> Array:
    a = canonical(by_entries(A))
    return a.row[a.data != 0], a.col[a.data != 0], a.data[a.data != 0]


@implements("sparse.T", attribute=True)
def transposed_view(a: Array) -> Array:
    return transposed(a)


@implements("sparse.transpose")
def transpose(a: Array) -> Array:
    return transposed(a)


@implements("sparse.conj", "sparse.conjugate")
def conjugate(a: Array) -> Array:
    return with_data(a, np.conj(a.data) if a.data.dtype.kind == "c" else a.data.copy())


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
    dtype = np.sum(a.data).dtype
    if axis is None:  # SciPy merges duplicates first, in their own dtype
        return np.sum((a if a.data.dtype == dtype else canonical(a)) @ np.ones(a.shape[1], dtype))
    axis = static_axis(axis, 2)
    sums = (a if axis else transposed(a)) @ np.ones(a.shape[axis], dtype)
    if is_matrix(a, "a sum of this sparse matrix along an axis"):
        return as_matrix(np.expand_dims(sums, axis), "matrix")
    return sums


@implements("sparse.mean")
def mean(a: Array, axis: int | None = None) -> Array:
    count = a.shape[0] * a.shape[1] if axis is None else a.shape[static_axis(axis, 2)]
    require(count > 0, "ZeroDivisionError", "the mean of an empty sparse matrix")
    data = a.data if a.data.dtype.kind in "fc" else a.data.astype(np.float64)
    return total(with_data(a, data * (1.0 / count)), axis)


def _extreme(a: Array, axis: int | None, ufunc: Array) -> Array:
    if a._hidden in ("dia", "blocks") or a.format not in ("csr", "csc", "coo"):
        refuse("an extreme of diagonals or blocks", "convert them with .tocsr() first")
    along = 1 if axis is None else static_axis(axis, 2)
    require(a.shape[along] > 0, "ValueError", "an empty sparse matrix has no extreme")
    rows = canonical(tocsr(a if along else transposed(a)))
    found = np.zeros(rows.shape[0], a.data.dtype)
    for i in range(found.size):
        first, last = rows.indptr[i], rows.indptr[i + 1]
        if last - first == rows.shape[1]:
            found[i] = rows.data[first]
        for k in range(first, last):
            found[i] = ufunc(found[i], rows.data[k])
    if axis is None:
        return ufunc.reduce(found)
    if is_matrix(a, "an extreme of this sparse matrix along an axis"):
        return from_dense(np.expand_dims(found, along), "matrix")
    return sparse_vector(from_dense(found[None], "array"))


@implements("sparse.max")
def largest(a: Array, axis: int | None = None) -> Array:
    return _extreme(a, axis, np.maximum)


@implements("sparse.min")
def smallest(a: Array, axis: int | None = None) -> Array:
    return _extreme(a, axis, np.minimum)
