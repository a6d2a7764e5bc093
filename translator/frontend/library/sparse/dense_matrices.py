"""The attributes in which the `np.matrix` that a sparse matrix gives differs from an array."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, as_matrix, implements


@implements("matrix.A", attribute=True)
def as_array(m: Array) -> Array:
    return np.asarray(m)


@implements("matrix.A1", attribute=True)
def as_vector(m: Array) -> Array:
    return np.asarray(m).ravel()


@implements("matrix.ravel")
def ravel(m: Array) -> Array:
    return as_matrix(np.asarray(m).ravel()[None], "matrix")


@implements("matrix.flatten")
def flatten(m: Array) -> Array:
    return as_matrix(np.asarray(m).flatten()[None], "matrix")
