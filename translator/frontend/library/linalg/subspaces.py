"""Ranges, null spaces and inverses that a tolerance decides."""

import math

import numpy as np
import scipy.linalg

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    require,
)
from ndport.translator.frontend.library.linalg.scipy_linalg import checked_matrix


def _is_kept(sizes: Array, extent: int, rtol: Array, atol: Array = 0.0) -> Array:
    rtol = np.finfo(sizes.dtype).eps * extent if rtol is None else rtol
    return sizes > atol + rtol * np.max(sizes, initial=0.0)


@implements("scipy.linalg.orth")
def orth(A: Array, rcond: Array = None) -> Array:
    u, s, _ = scipy.linalg.svd(A, full_matrices=False)
    return u[:, : int(np.sum(_is_kept(s, max(np.shape(A)), rcond)))]


@implements("scipy.linalg.null_space")
def null_space(A: Array, rcond: Array = None) -> Array:
    _, s, vh = scipy.linalg.svd(A)
    return vh[int(np.sum(_is_kept(s, max(np.shape(A)), rcond))) :].conj().T


@implements("scipy.linalg.pinvh")
def pinvh(a: Array, atol: Array = None, rtol: Array = None, lower: bool = True) -> Array:
    values, vectors = scipy.linalg.eigh(checked_matrix(a, True), lower=lower)
    for tolerance in (atol, rtol):
        require(tolerance is None or not tolerance < 0, "ValueError", "a tolerance is negative")
    is_kept = _is_kept(np.abs(values), len(values), rtol, 0.0 if atol is None else atol)
    return (vectors * np.where(is_kept, 1 / values, 0)) @ vectors.conj().T


@implements("numpy.linalg.tensorinv")
def tensorinv(a: Array, ind: int = 2) -> Array:
    a = np.asarray(a)
    require(ind > 0, "ValueError", "ind must be positive")
    inverse = np.linalg.inv(a.reshape(math.prod(a.shape[ind:]), -1))
    return inverse.reshape(a.shape[ind:] + a.shape[:ind])


@implements("numpy.linalg.tensorsolve")
def tensorsolve(a: Array, b: Array) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    shape = a.shape[b.ndim - a.ndim :]
    count = math.prod(shape)
    require(a.size == count * count, "LinAlgError", "the system is not square")
    return np.linalg.solve(a.reshape(count, count), b.ravel()).reshape(shape)
