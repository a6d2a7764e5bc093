"""The storage of SciPy's sparse matrices: walking each format, and converting between them.

A matrix is a record of kind "sparse" with a `format`, a `shape`, `data` and index arrays. Where no
format describes a transpose, the original's arrays are kept and ".T" is added to its format.
`_family` is "matrix" or "array" for SciPy's two sets of classes, or "either". `_hidden` says how
SciPy's storage may differ, and a kernel may read the storage only if it is empty:

    "dia"     SciPy has diagonals, which convert to the same CSR arrays
    "blocks"  SciPy may have blocks. We store their zeros too, and their shape as `_block`
    "order"   SciPy has this format, but may have the entries in another order

`_original` is 0, or the number by which a caller in Python knows that very matrix.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    assume,
    implements,
    kind_of,
    on_card,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.by_sorting import rows_of
from ndport.translator.frontend.library.sparse.rows import group_by_row, sum_duplicates

_FORMATS = ("csr", "csc", "bsr", "bcsr", "coo", "bcoo", "dia", "ell")
INT32 = np.dtype(np.int32)
NO_BLOCK = (0, 0)


def _storage(a: Array) -> Array:
    name = a.format.removesuffix(".T")
    if name not in _FORMATS:
        refuse(f"arithmetic on the sparse format {name}", "use csr, or loop over its arrays")
    return name


def is_sparse(x: Array) -> bool:
    return kind_of(x) == "sparse"


def is_matrix(a: Array, what: str) -> bool:
    if a._family == "either":
        rewrite = "convert it with scipy.sparse.csr_array(...) or csr_matrix(...) first"
        refuse(f"{what}, whose meaning depends on its class,", rewrite)
    return bool(a._family == "matrix")


def is_diagonal(a: Array) -> bool:
    return bool(a.format == "dia" or a._hidden == "dia")


def stored(
    layout: str,
    shape: Array,
    family: str,
    hidden: str = "",
    block: Array = NO_BLOCK,
    **arrays: Array,
) -> Array:
    shape = (int(shape[0]), int(shape[1]))
    marks = {"_family": family, "_hidden": hidden, "_block": block, "_original": 0}
    return record("sparse", format=layout, shape=shape, **marks, **arrays)


def block_of(a: Array) -> Array:
    """The shape of SciPy's blocks, or `NO_BLOCK`."""
    if _storage(a) not in ("bsr", "bcsr"):
        return a._block
    return a.data.shape[:0:-1] if a.format.endswith(".T") else a.data.shape[1:]


def _positions(a: Array) -> dict[str, Array]:
    storage = _storage(a)
    if storage in ("coo", "bcoo"):
        return {"row": a.row, "col": a.col}
    if storage == "dia":
        return {"offsets": a.offsets}
    return (
        {"indices": a.indices} if storage == "ell" else {"indptr": a.indptr, "indices": a.indices}
    )


def relabelled(a: Array, family: str, hidden: str, dtype: DType | None = None) -> Array:
    data = np.asarray(a.data, dtype)
    return stored(a.format, a.shape, family, hidden, **_positions(a), data=data)


def as_blocks(a: Array, family: str, block: Array) -> Array:
    """It must have every entry of each block."""
    return stored(a.format, a.shape, family, "blocks", block, **_positions(a), data=a.data)


def with_data(a: Array, data: Array) -> Array:
    positions = {name: each.copy() for name, each in _positions(a).items()}
    return stored(a.format, a.shape, a._family, a._hidden, a._block, **positions, data=data)


@implements("sparse.with_entries")
def with_entries(a: Array, data: Array) -> Array:
    text = "assigning to `.data` is compiled for an array of its shape"
    require(a._hidden == "" and data.shape == a.data.shape, "NotImplementedError", text)
    return stored(a.format, a.shape, a._family, **_positions(a), data=data)


def _converted(a: Array) -> str:
    """What is still hidden in a format that the kernel has asked for."""
    return "order" if a._hidden in ("blocks", "order") else ""


def compressed(like: Array, shape: Array, indptr: Array, indices: Array, data: Array) -> Array:
    count = int(indptr[-1])
    assume(0 <= count <= indices.size and count <= data.size)
    arrays = {"indptr": indptr, "indices": indices[:count], "data": data[:count]}
    return stored("csr", shape, like._family, _converted(like), **arrays)


def coordinates(like: Array, shape: Array, row: Array, col: Array, data: Array) -> Array:
    return stored("coo", shape, like._family, _converted(like), row=row, col=col, data=data)


def transposed(a: Array) -> Array:
    positions, hidden = _positions(a), a._hidden
    if a.format == "coo":
        layout, positions = "coo", {"row": a.col, "col": a.row}
    elif a.format in ("csr", "csc"):
        layout = "csc" if a.format == "csr" else "csr"
    else:
        layout = _storage(a) if a.format.endswith(".T") else a.format + ".T"
        hidden = "dia" if _storage(a) == "dia" else "blocks"
    return stored(
        layout, a.shape[::-1], a._family, hidden, a._block[::-1], **positions, data=a.data
    )


def index_dtype(*matrices: Array) -> DType:
    """Of a result. Only the array classes keep wide indices that they do not need."""
    kept = [a for a in matrices if a._family != "matrix" and _storage(a) != "dia"]
    dtypes = [each.dtype for a in kept for each in _positions(a).values()]
    return INT32 if all(np.can_cast(each, INT32) for each in dtypes) else np.dtype(np.int64)


def require_indices_fit(dtype: DType, *counts: int) -> None:
    if dtype == INT32:
        text = "this sparse matrix is too large for indices of int32"
        require(max(counts) < 2**31, "OverflowError", text, "use csr_array, with indices of int64")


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


def entries(a: Array) -> tuple[Array, Array, Array]:
    """Rows, columns and values in the order of storage, but for the zeros of diagonals."""
    if a.format == "coo":
        return a.row, a.col, a.data
    dtype, count = index_dtype(a), np.zeros(1, np.int64)
    require_indices_fit(dtype, *a.shape)
    if on_card() and _storage(a) in ("csr", "csc", "dia"):
        return _entries_at_once(a, dtype)
    row, col = np.empty(a.data.size, dtype), np.empty(a.data.size, dtype)
    data = np.empty(a.data.size, a.data.dtype)

    def add(i: int, j: int, value: Array) -> None:
        if _storage(a) != "dia" or value != 0:
            row[count[0]], col[count[0]], data[count[0]] = i, j, value
            count[0] += 1

    for_entries(a, add)
    found = int(count[0])
    assume(0 <= found <= data.size)
    return row[:found], col[:found], data[:found]


def _entries_at_once(a: Array, dtype: DType) -> tuple[Array, Array, Array]:
    is_flipped = a.format == "csc" or a.format.endswith(".T")
    if _storage(a) == "dia":
        rows, columns = a.shape[::-1] if is_flipped else a.shape
        j = np.arange(a.data.shape[1])
        i = j - a.offsets[:, None]
        k, col = np.nonzero((i >= 0) & (i < rows) & (j < columns) & (a.data != 0))
        row, data = col - a.offsets[k], a.data[k, col]
    else:
        row = rows_of(a.indptr)
        col, data = a.indices[: len(row)], a.data[: len(row)].copy()
    row, col = row.astype(dtype), col.astype(dtype)
    return (col, row, data) if is_flipped else (row, col, data)


def grouped(a: Array, is_summed: bool) -> Array:
    """In CSR. Unless it is summed, each row keeps its order and its duplicates."""
    (row, col, values), dtype = entries(a), index_dtype(a)
    require_indices_fit(dtype, values.size, *a.shape)
    indptr, indices = np.empty(a.shape[0] + 1, dtype), np.empty(values.size, dtype)
    data = np.empty(values.size, values.dtype)
    group_by_row(row, col, values, indptr, indices, data)
    if is_summed:
        sum_duplicates(a.shape[1], indptr, indices, data)
    return compressed(a, a.shape, indptr, indices, data)


def by_rows(a: Array) -> Array:
    """In CSR, with SciPy's order of entries. It may share the arrays."""
    if a.format != "csr":
        return grouped(a, _storage(a) in ("coo", "bcoo", "dia", "ell"))
    return relabelled(a, a._family, _converted(a)) if a._hidden else a


def by_columns(a: Array) -> Array:
    return transposed(by_rows(transposed(a if a.format in ("csc", "coo") else by_rows(a))))


def by_entries(a: Array) -> Array:
    return coordinates(a, a.shape, *entries(by_rows(a) if is_diagonal(a) else a))


def as_format(a: Array, layout: str | None) -> Array:
    if layout is None or (layout == a.format and not a._hidden):
        return a
    if layout not in ("csr", "csc", "coo"):
        refuse(f"conversion to the sparse format {layout}", "use csr, csc or coo")
    return by_rows(a) if layout == "csr" else by_columns(a) if layout == "csc" else by_entries(a)


def canonical(a: Array) -> Array:
    """A copy in the same format, sorted and without duplicates."""
    if a.format == "csc":
        return transposed(canonical(transposed(a)))
    if _storage(a) == "dia":
        return with_data(a, a.data.copy())
    if a.format == "csr":
        result, hidden = with_data(a, a.data.copy()), a._hidden
        sum_duplicates(a.shape[1], result.indptr, result.indices, result.data)
        result = compressed(a, a.shape, result.indptr, result.indices, result.data)
    elif a.format == "coo":
        result, hidden = by_entries(by_rows(a)), a._hidden
    else:
        result, hidden = grouped(a, True), "blocks"
    if hidden == "blocks":
        return as_blocks(result, a._family, block_of(a))
    return relabelled(result, a._family, hidden)


def filled_out(a: Array, block: Array) -> Array:
    """A CSR matrix, with zeros for the rest of each block in which it has an entry."""
    height, width = block
    if height <= 0 or width <= 0:
        return a
    row, col, data = entries(a)
    counts = a.shape[0] // height, a.shape[1] // width
    tops, lefts, _ = entries(
        grouped(coordinates(a, counts, row // height, col // width, data), True)
    )
    at = np.arange(height * width, dtype=row.dtype)
    rows, columns = tops[:, None] * height + at // width, lefts[:, None] * width + at % width
    row, col = np.append(row, rows), np.append(col, columns)
    data = np.append(data, np.zeros(rows.size, data.dtype))
    return grouped(coordinates(a, a.shape, row, col, data), True)


def from_dense(matrix: Array, family: str) -> Array:
    if matrix.ndim != 2:
        refuse("a sparse array that is not 2-D", "add an axis with [None, :]")
    require_indices_fit(INT32, *matrix.shape)
    row, col = np.nonzero(matrix)
    positions = {"row": row.astype(INT32), "col": col.astype(INT32)}
    return stored("coo", matrix.shape, family, "", **positions, data=matrix[row, col])
