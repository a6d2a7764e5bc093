"""Sparse matrices from diagonals, Kronecker products and blocks."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, DType, implements, refuse, require
from ndport.translator.frontend.library.sparse.classes import made
from ndport.translator.frontend.library.sparse.formats import (
    NO_BLOCK,
    as_blocks,
    as_format,
    by_entries,
    by_rows,
    coordinates,
    grouped,
    index_dtype,
    is_sparse,
    relabelled,
    require_indices_fit,
    stored,
    transposed,
)

_INEXACT = "inexact"  # the default dtype of diagonals


def _diagonals(family: str, given: Array, offsets: Array, shape: Array, dtype: Array) -> Array:
    if np.ndim(offsets) == 0:
        given, offsets = [given], [offsets]
        require(np.ndim(given[0]) == 1, "ValueError", "one offset takes one diagonal")
    require(len(given) == len(offsets), "ValueError", "each diagonal needs one offset")
    diagonals = [np.atleast_1d(each) for each in given]
    if shape is None:
        shape = (len(diagonals[0]) + abs(int(offsets[0])),) * 2
    if isinstance(dtype, str) and dtype == _INEXACT:
        require(all(x.dtype.kind != "b" for x in diagonals), "TypeError", "booleans need a `dtype`")
        dtype = np.result_type(*[x.dtype if x.dtype.kind in "fc" else float for x in diagonals])
    (m, n), width = (int(shape[0]), int(shape[1])), 0
    for k in range(len(diagonals)):
        width = max(width, min(m + int(offsets[k]), n - int(offsets[k])) + max(int(offsets[k]), 0))
    data = np.zeros((len(diagonals), width), np.result_type(*diagonals) if dtype is None else dtype)
    for k, diagonal in enumerate(diagonals):
        offset = int(offsets[k])
        length = min(m + offset, n - offset, m, n)
        require(length >= 0, "ValueError", "an offset lies outside the matrix")
        fits = diagonal.ndim == 1 and (diagonal.size == 1 or diagonal.size >= length)
        require(fits, "ValueError", "a diagonal is too short for the matrix")
        for j in range(length):
            data[k, max(offset, 0) + j] = diagonal[j if diagonal.size > 1 else 0]
    return made("dia", family, (data, np.array(offsets)), (m, n))


@implements("scipy.sparse.diags")
def diags(
    diagonals: Array,
    offsets: Array = 0,
    shape: Array = None,
    format: str | None = None,
    dtype: Array = _INEXACT,
) -> Array:
    return as_format(_diagonals("matrix", diagonals, offsets, shape, dtype), format)


@implements("scipy.sparse.diags_array")
def diags_array(
    diagonals: Array,
    *,
    offsets: Array = 0,
    shape: Array = None,
    format: str | None = None,
    dtype: Array = _INEXACT,
) -> Array:
    return as_format(_diagonals("array", diagonals, offsets, shape, dtype), format)


@implements("scipy.sparse.spdiags")
def spdiags(
    data: Array, diags: Array, m: Array = None, n: Array = None, format: str | None = None
) -> Array:
    shape = (len(data[0]),) * 2 if m is None else m if n is None else (m, n)
    return as_format(made("dia", "matrix", (data, diags), shape), format)


def _eye(family: str, m: int, n: int | None, k: int, dtype: Array) -> Array:
    return _diagonals(family, np.ones(1, dtype), k, (m, m if n is None else n), dtype)


@implements("scipy.sparse.eye")
def eye(
    m: int, n: int | None = None, k: int = 0, dtype: Array = float, format: str | None = None
) -> Array:
    return as_format(_eye("matrix", m, n, k, dtype), format)


@implements("scipy.sparse.eye_array")
def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: Array = float, format: str | None = None
) -> Array:
    return as_format(_eye("array", m, n, k, dtype), format)


@implements("scipy.sparse.identity")
def identity(n: int, dtype: Array = float, format: str | None = None) -> Array:
    return eye(n, n, 0, dtype, format)


def _family(operands: Array) -> str:
    families = [each._family for each in operands if is_sparse(each)]
    return "array" if "array" in families else "either" if "either" in families else "matrix"


def _as_entries(x: Array) -> Array:
    return by_entries(x) if is_sparse(x) else made("coo", "matrix", x)


@implements("scipy.sparse.kron")
def kron(A: Array, B: Array, format: str | None = None) -> Array:
    a, b = _as_entries(A), _as_entries(B)
    size, is_empty = b.shape[0] * b.shape[1], min(a.data.size, b.data.size) == 0
    has_blocks = format is None and 2 * b.data.size >= size and not is_empty
    if has_blocks:  # SciPy's rule, by which the zeros of B are stored too
        rows, columns = np.divmod(np.arange(size, dtype=b.row.dtype), b.shape[1])
        b = coordinates(b, b.shape, rows, columns, b.toarray().ravel())
    shape, index = (a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]), index_dtype(a)
    require_indices_fit(index, a.data.size * b.data.size, *shape)
    row = (a.row.astype(index)[:, None] * b.shape[0] + b.row.astype(index)).ravel()
    col = (a.col.astype(index)[:, None] * b.shape[1] + b.col.astype(index)).ravel()
    data = (a.data[:, None] * b.data).ravel()
    if data.dtype != np.float64:
        text = "kron of a matrix without entries is compiled for float64"
        require(data.size > 0, "NotImplementedError", text)
    hidden = "order" if a._hidden or b._hidden else ""
    product = stored("coo", shape, _family((A, B)), hidden, row=row, col=col, data=data)
    if format is None:
        keeps_repeats = is_sparse(A) and A.format in ("csr", "csc") and has_blocks
        block = b.shape if has_blocks else NO_BLOCK
        return as_blocks(grouped(product, not keeps_repeats), product._family, block)
    return as_format(product, format)


@implements("scipy.sparse.kronsum")
def kronsum(A: Array, B: Array, format: str | None = None) -> Array:
    a, b = _as_entries(A), _as_entries(B)
    is_square = a.shape[0] == a.shape[1] and b.shape[0] == b.shape[1]
    require(is_square, "ValueError", "the matrices must be square")
    dtype = np.result_type(a.data.dtype, b.data.dtype)
    left, right = [_eye(_family((A, B)), x.shape[0], None, 0, dtype) for x in (b, a)]
    return as_format(kron(left, a, "coo") + kron(b, right, "coo"), format)


def _placed(blocks: Array, shape: Array, dtype: DType | None) -> Array:
    """`blocks` has each matrix with the row and column at which it starts."""
    given = [block for block, _, _ in blocks]
    parts = [_as_entries(block) for block in given]
    index = index_dtype(*parts)
    require_indices_fit(index, *shape)
    row = np.concatenate([a.row.astype(index) + blocks[k][1] for k, a in enumerate(parts)])
    col = np.concatenate([a.col.astype(index) + blocks[k][2] for k, a in enumerate(parts)])
    data = np.asarray(np.concatenate([a.data for a in parts]), dtype)
    hidden = "order" if any(a._hidden != "" for a in parts) else ""
    return stored("coo", shape, _family(given), hidden, row=row, col=col, data=data)


def _starts(lines: Array, axis: int) -> list[int]:
    starts = [0]
    for line in lines:
        extents = [block.shape[axis] for block in line if block is not None]
        require(all(x == extents[0] for x in extents), "ValueError", "the blocks do not fit")
        starts.append(starts[-1] + (extents[0] if extents else 0))
    return starts


@implements("scipy.sparse.bmat")
def bmat(blocks: Array, format: str | None = None, dtype: DType | None = None) -> Array:
    given = [block for line in blocks for block in line]
    if not all(x is None or is_sparse(x) for x in given):
        refuse("a block that is not sparse", "convert it with scipy.sparse.coo_matrix")
    tops, lefts = _starts(blocks, 0), _starts(list(zip(*blocks, strict=True)), 1)
    placed = [
        (block, tops[i], lefts[j])
        for i, line in enumerate(blocks)
        for j, block in enumerate(line)
        if block is not None
    ]
    result = _placed(placed, (tops[-1], lefts[-1]), dtype)
    for layout in ("csr", "csc"):
        if format in (None, layout) and all(x is not None and x.format == layout for x in given):
            if any(x._hidden in ("dia", "blocks") for x in given) and format is None:
                return relabelled(by_rows(result), result._family, "blocks")
            if layout == "csr":
                return grouped(result, False)
            return transposed(grouped(transposed(result), False))
    return as_format(result, format)


@implements("scipy.sparse.block_diag")
def block_diag(mats: Array, format: str | None = None, dtype: DType | None = None) -> Array:
    if not all(is_sparse(x) for x in mats):
        refuse("a block that is not sparse", "convert it with scipy.sparse.coo_matrix")
    tops, lefts = [_starts([[block] for block in mats], axis) for axis in (0, 1)]
    placed = [(block, tops[k], lefts[k]) for k, block in enumerate(mats)]
    return as_format(_placed(placed, (tops[-1], lefts[-1]), dtype), format)


@implements("scipy.sparse.vstack")
def vstack(blocks: Array, format: str | None = None, dtype: DType | None = None) -> Array:
    return bmat([[block] for block in blocks], format, dtype)


@implements("scipy.sparse.hstack")
def hstack(blocks: Array, format: str | None = None, dtype: DType | None = None) -> Array:
    return bmat([list(blocks)], format, dtype)


def _triangle(A: Array, k: int, sign: int, layout: str | None) -> Array:
    a = _as_entries(A)
    kept = sign * (a.col.astype(np.int64) - a.row - k) >= 0
    return as_format(coordinates(a, a.shape, a.row[kept], a.col[kept], a.data[kept]), layout)


@implements("scipy.sparse.triu")
def triu(A: Array, k: int = 0, format: str | None = None) -> Array:
    return _triangle(A, k, 1, format)


@implements("scipy.sparse.tril")
def tril(A: Array, k: int = 0, format: str | None = None) -> Array:
    return _triangle(A, k, -1, format)
