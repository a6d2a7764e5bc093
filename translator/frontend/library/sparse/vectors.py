"""The 1-D sparse arrays that an index or a reduction gives. Each wraps a matrix of one row."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, record, refuse


def sparse_vector(row: Array) -> Array:
    return record("sparse_vector", shape=row.shape[1:], ndim=1, dtype=row.dtype, _row=row)


@implements("sparse_vector.toarray", "sparse_vector.todense")
def toarray(v: Array) -> Array:
    return v._row.toarray()[0]


@implements("sparse_vector.sum")
def total(v: Array) -> Array:
    return v._row.sum()


@implements("sparse_vector.__matmul__", "sparse_vector.dot")
def matmul(v: Array, x: Array) -> Array:
    if not isinstance(x, np.ndarray):
        refuse("this product of a sparse vector", "keep both axes, as in A[[i]]")
    return (v._row.tocsr() @ x)[0]
