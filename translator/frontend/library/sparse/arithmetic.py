"""The operators of sparse matrices, and their arithmetic methods."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    as_matrix,
    assume,
    implements,
    kind_of,
    refuse,
    require,
    static_int,
)
from ndport.translator.frontend.library.sparse.formats import (
    as_blocks,
    block_of,
    by_columns,
    by_entries,
    by_rows,
    canonical,
    compressed,
    coordinates,
    filled_out,
    for_entries,
    index_dtype,
    is_diagonal,
    is_matrix,
    is_sparse,
    relabelled,
    require_indices_fit,
    transposed,
    with_data,
)
from ndport.translator.frontend.library.sparse.rows import (
    combine_rows,
    drop_zeros,
    multiply_rows,
    size_of_product,
)

_COMPARISONS: dict[str, Array] = {
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "less": np.less,
    "not_equal": np.not_equal,
}


def _of_rows(how: str, a: Array, b: Array, keeps_zeros: bool = False) -> Array:
    left, right = [(each.indptr, each.indices, each.data) for each in (a, b)]
    shape, index = (a.shape[0], b.shape[1]), index_dtype(a, b)
    if how == "matmul":
        room = size_of_product(shape[1], *left[:2], *right[:2])
        assume(room >= 0)
    else:
        room = a.data.size + b.data.size
    require_indices_fit(index, room, *shape)
    data = np.empty(room, np.result_type(a.data.dtype, b.data.dtype))
    arrays = np.empty(shape[0] + 1, index), np.empty(room, index), data
    if how == "matmul":
        multiply_rows(shape[1], left, right, *arrays, keeps_zeros)
    else:
        combine_rows(how, shape[1], left, right, *arrays)
    return compressed(a, shape, *arrays)


def _of_pair(how: str, a: Array, b: Array) -> Array:
    """A ufunc or the product of two matrices. As a rule, the first decides the class and format."""
    if how == "matmul":
        _require_inner(a.shape[1], b.shape[0])
    elif how == "multiply":
        text = "`multiply` is compiled for sparse matrices of one shape"
        require(a.shape == b.shape, "NotImplementedError", text, "make the smaller one dense")
    else:
        require(a.shape == b.shape, "ValueError", "the sparse shapes differ", "make them equal")
    if how == "add" and is_diagonal(a) and not is_diagonal(b):
        a, b = b, a
    if a._hidden == "blocks" or a.format in ("bsr", "bcsr"):
        return _of_blocks(how, a, b)
    if a.format == "csc" and not is_diagonal(a):
        pair = [transposed(by_columns(each)) for each in ((b, a) if how == "matmul" else (a, b))]
        result = transposed(_of_rows(how, *pair))
    else:
        result = _of_rows(how, by_rows(a), by_rows(b))
    if is_diagonal(a) and is_diagonal(b) and how in ("add", "subtract", "matmul"):
        return relabelled(canonical(result) if how == "matmul" else result, a._family, "dia")
    is_known = a._hidden in ("", "dia") and b._hidden in ("", "dia")
    return relabelled(result, a._family, "" if is_known else "order")


def _of_blocks(how: str, a: Array, b: Array) -> Array:
    """SciPy cuts the second matrix into blocks that fit. Only a product keeps a block of zeros."""
    block, left, right = block_of(a), by_rows(a), by_rows(b)
    if how != "matmul":
        return as_blocks(filled_out(_of_rows(how, left, right), block), a._family, block)
    has_blocks = block[0] > 0
    width = max(block_of(b)[1], 1) * int(has_blocks)
    product = _of_rows(how, left, filled_out(right, (block[1], width)), has_blocks)
    return as_blocks(product, a._family, (block[0], width))


def _require_inner(left: Array, right: Array) -> None:
    require(
        left == right,
        "ValueError",
        "the inner dimensions of this sparse product differ",
        "transpose an operand, or correct its shape",
    )


def _unsigned(index: Array) -> Array:
    """A negative one is then beyond any end, so one comparison tests both bounds."""
    return np.uint32(index) if index.dtype == np.int32 else index


@implements("sparse.__matmul__")
def matmul(a: Array, x: Array) -> Array:
    if is_sparse(x):
        return _of_pair("matmul", a, x)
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
            for k in range(_unsigned(a.indptr[i]), _unsigned(a.indptr[i + 1])):
                row_sum += a.data[k] * x[_unsigned(a.indices[k])]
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


def _is_scalar(x: Array) -> bool:
    return kind_of(x) is None and np.ndim(x) == 0


@implements("sparse.dot")
def dot(a: Array, other: Array) -> Array:
    return multiply(a, other) if _is_scalar(other) else matmul(a, other)


@implements("sparse.multiply")
def multiply(a: Array, other: Array) -> Array:
    if _is_scalar(other):
        return with_data(a, a.data * other)
    if is_diagonal(a):
        refuse("`multiply` of diagonals by an array", "convert them with .tocsr() first")
    if is_sparse(other):
        return _of_pair("multiply", a, other)
    other = np.atleast_2d(other)
    if other.ndim > 2:
        refuse("`multiply` by a stack of matrices", "loop over the stack")
    # With a single element on either side, SciPy gives another format or a dense array.
    require(
        other.size != 1 and other.shape[0] in (1, a.shape[0]) and other.shape[1] in (1, a.shape[1]),
        "NotImplementedError",
        "`multiply` is compiled for several factors that broadcast to the sparse matrix's shape",
    )
    is_blocked = a._hidden == "blocks" or a.format not in ("csr", "csc", "coo")
    source = a if is_blocked or a.format == "csc" else by_rows(a)
    e = by_entries(source)
    factors = np.broadcast_to(other, a.shape)[e.row, e.col]
    return coordinates(source, a.shape, e.row, e.col, e.data * factors)


@implements("sparse.__mul__")
def times(a: Array, other: Array) -> Array:
    if not _is_scalar(other) and is_matrix(a, "`*` of this sparse matrix and an array"):
        return matmul(a, other)
    return multiply(a, other)


@implements("sparse.__rmul__")
def reflected_times(a: Array, other: Array) -> Array:
    if not _is_scalar(other) and is_matrix(a, "`*` of an array and this sparse matrix"):
        return rmatmul(a, other)
    return multiply(a, other)


@implements("sparse.__truediv__")
def divided(a: Array, divisor: Array) -> Array:
    if is_sparse(divisor):
        refuse("a quotient of sparse matrices", "divide by a dense array")
    if not _is_scalar(divisor):
        return multiply(a, np.divide(1, divisor))
    if np.can_cast(a.data.dtype, np.float64):
        a = a.astype(np.float64, copy=False)
    if isinstance(divisor, (int, float, complex)) and not isinstance(divisor, np.generic):
        require(divisor != 0, "ZeroDivisionError", "division by zero")
    return multiply(a, 1 / divisor)


@implements("sparse.__imul__")
def scale_in_place(a: Array, factor: Array) -> Array:
    if not _is_scalar(factor):
        return times(a, factor)
    a.data[...] *= factor
    return a


@implements("sparse.__itruediv__")
def divide_in_place(a: Array, divisor: Array) -> Array:
    return scale_in_place(a, 1.0 / divisor) if _is_scalar(divisor) else divided(a, divisor)


@implements("sparse.__neg__")
def negative(a: Array) -> Array:
    return with_data(a, -a.data)


@implements("sparse.__abs__")
def absolute(a: Array) -> Array:
    a = canonical(a)
    return with_data(a, np.abs(a.data))


@implements("sparse.sqrt")
def sqrt(a: Array) -> Array:
    a = canonical(a)
    return with_data(a, np.sqrt(a.data))


@implements("sparse.log1p")
def log1p(a: Array) -> Array:
    a = canonical(a)
    return with_data(a, np.log1p(a.data))


@implements("sparse.power")
def power(a: Array, n: Array) -> Array:
    require(_is_scalar(n) and n != 0, "NotImplementedError", "the power must be a nonzero scalar")
    a = canonical(a)
    return with_data(a, a.data**n)


@implements("sparse.__pow__")
def raised(a: Array, n: Array) -> Array:
    if not is_matrix(a, "`**` of this sparse matrix"):
        return power(a, n)
    if static_int(n, "the power of a sparse matrix") != 2:
        refuse("a power of a sparse matrix other than 2", "multiply with `@`")
    return matmul(a, a)


def _with_dense(a: Array, other: Array) -> Array:
    if np.ndim(other) == 0:
        refuse("adding a scalar to a sparse matrix", "add it to `A.toarray()`")
    return np.broadcast_to(other, a.shape)


@implements("sparse.__add__", "sparse.__radd__")
def plus(a: Array, other: Array) -> Array:
    if is_sparse(other):
        return _of_pair("add", a, other)
    return as_matrix(a.toarray() + _with_dense(a, other), a._family)


@implements("sparse.__sub__")
def minus(a: Array, other: Array) -> Array:
    if is_sparse(other):
        if np.result_type(a.data, other.data).kind == "b":
            refuse("a difference of sparse booleans", "convert them with .astype(int)")
        return _of_pair("subtract", a, other)
    return as_matrix(a.toarray() - _with_dense(a, other), a._family)


@implements("sparse.__rsub__")
def subtracted_from(a: Array, other: Array) -> Array:
    return as_matrix(_with_dense(a, other) - a.toarray(), a._family)


def _extremes(how: str, a: Array, other: Array) -> Array:
    if not is_sparse(other) or np.result_type(a.data, other.data).kind == "c":
        refuse(f"`{how}` with other than a real sparse matrix", "use the matrix's `.data`")
    return _of_pair(how, a, other)


@implements("sparse.maximum")
def maximum(a: Array, other: Array) -> Array:
    return _extremes("maximum", a, other)


@implements("sparse.minimum")
def minimum(a: Array, other: Array) -> Array:
    return _extremes("minimum", a, other)


def _compared(a: Array, how: str, other: Array) -> Array:
    if is_sparse(other) and how != "greater_equal":
        truths = _extremes(how, a, other)
        return with_data(truths, truths.data != 0)
    if not _is_scalar(other) or a._hidden == "blocks" or a.format in ("bsr", "bcsr"):
        refuse("this comparison of a sparse matrix", "compare A.tocsr() with a number")
    if a.format == "csc" and not is_diagonal(a):
        return transposed(_compared(transposed(a), how, other))
    ufunc = _COMPARISONS[how]
    text = "a sparse comparison is compiled where it is false for the zeros"
    require(
        other == other and not ufunc(0, other), "NotImplementedError", text, "compare A.toarray()"
    )
    a = canonical(by_rows(a))
    data = ufunc(a.data, other)
    drop_zeros(a.indptr, a.indices, data)
    return compressed(a, a.shape, a.indptr, a.indices, data)


@implements("sparse.__gt__")
def greater(a: Array, other: Array) -> Array:
    return _compared(a, "greater", other)


@implements("sparse.__ge__")
def greater_equal(a: Array, other: Array) -> Array:
    return _compared(a, "greater_equal", other)


@implements("sparse.__lt__")
def less(a: Array, other: Array) -> Array:
    return _compared(a, "less", other)


@implements("sparse.__ne__")
def not_equal(a: Array, other: Array) -> Array:
    return _compared(a, "not_equal", other)
