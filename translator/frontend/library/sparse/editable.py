"""The LIL classes, which a kernel fills element by element. A dict holds the entries."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, DType, implements, refuse, require
from ndport.translator.frontend.library.python.dicts import of
from ndport.translator.frontend.library.sparse.formats import (
    INT32,
    as_format,
    by_rows,
    for_entries,
    from_dense,
    is_sparse,
    require_indices_fit,
    stored,
)
from ndport.translator.frontend.library.sparse.indexing import checked_index


class Editable:
    def __init__(self, shape: Array, dtype: DType, family: str) -> None:
        require(min(shape) >= 0, "ValueError", "a shape cannot be negative")
        require_indices_fit(INT32, *shape)
        self.shape, self.dtype, self._family = (int(shape[0]), int(shape[1])), dtype, family
        self._values = of({})

    def _key(self, i: Array, j: Array) -> int:
        return int(np.int64(i) * np.int64(self.shape[1]) + np.int64(j))

    def _index(self, key: Array) -> tuple[Array, Array]:
        if not isinstance(key, tuple) or len(key) != 2:
            refuse("this index of a LIL matrix", "give a row and a column")
        return checked_index(key[0], self.shape[0]), checked_index(key[1], self.shape[1])

    def __getitem__(self, key: Array) -> Array:
        i, j = self._index(key)
        if not (isinstance(i, int) and isinstance(j, int)):
            refuse("reading several elements of a LIL matrix", "convert it with .tocsr() first")
        return self._values.get(self._key(i, j), self.dtype.type(0))

    def __setitem__(self, key: Array, value: Array) -> None:
        i, j = self._index(key)
        if np.ndim(value) > 0 or isinstance(i, np.ndarray) or isinstance(j, np.ndarray):
            refuse("this store into a LIL matrix", "store one number, at integers or slices")
        number = np.asarray(value, self.dtype)[()]
        if isinstance(i, int) and isinstance(j, int):
            self._values[self._key(i, j)] = number
            return
        for row in np.atleast_1d(np.arange(self.shape[0])[i]):
            for col in np.atleast_1d(np.arange(self.shape[1])[j]):
                if number != 0 or self._key(row, col) in self._values:
                    self._values[self._key(row, col)] = number

    def setdiag(self, values: Array, k: int = 0) -> None:
        (m, n), values = self.shape, np.asarray(values, self.dtype)
        require(k == 0 or -m < k < n, "ValueError", "k exceeds the matrix's dimensions")
        length = min(m + min(k, 0), n - max(k, 0))
        for t in range(min(length, len(values)) if values.ndim else length):
            self._values[self._key(t - min(k, 0), t + max(k, 0))] = values[t if values.ndim else ()]

    def tocsr(self) -> Array:
        size, count = len(self._values), 0
        row, col, data = np.empty(size, INT32), np.empty(size, INT32), np.empty(size, self.dtype)
        for key, value in self._values.items():
            row[count], col[count] = divmod(np.int64(key), np.int64(self.shape[1]))
            data[count] = value
            count += int(value != 0)
        arrays = {"row": row[:count], "col": col[:count], "data": data[:count]}
        return by_rows(stored("coo", self.shape, self._family, "", **arrays))

    def tocsc(self) -> Array:
        return as_format(self.tocsr(), "csc")

    def tocoo(self) -> Array:
        return as_format(self.tocsr(), "coo")

    def toarray(self) -> Array:
        return self.tocsr().toarray()

    def __matmul__(self, other: Array) -> Array:
        return self.tocsr() @ other


def _editable(family: str, arg1: Array, dtype: DType | None) -> Editable:
    if isinstance(arg1, tuple):
        return Editable(arg1, np.dtype(float if dtype is None else dtype), family)
    a = by_rows(arg1 if is_sparse(arg1) else from_dense(np.asarray(arg1), family))
    if a._hidden:
        refuse("LIL from a matrix that SciPy may store in blocks", "pass format='csr' to kron")
    result = Editable(a.shape, np.dtype(a.data.dtype if dtype is None else dtype), family)

    def add(i: int, j: int, value: Array) -> None:
        result[i, j] += value.astype(result.dtype)

    text = "LIL is compiled for a matrix that stores no zero"
    require(np.all(a.data.astype(result.dtype) != 0), "NotImplementedError", text)
    for_entries(a, add)
    return result


@implements("scipy.sparse.lil_matrix")
def lil_matrix(arg1: Array, *, dtype: DType | None = None) -> Editable:
    return _editable("matrix", arg1, dtype)


@implements("scipy.sparse.lil_array")
def lil_array(arg1: Array, *, dtype: DType | None = None) -> Editable:
    return _editable("array", arg1, dtype)


@implements("sparse.tolil")
def tolil(a: Array) -> Editable:
    return _editable(a._family, a, None)
