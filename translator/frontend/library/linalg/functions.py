"""Functions of a matrix, on top of its exponential and its square root."""

import numpy as np
import scipy.linalg

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require
from ndport.translator.frontend.library.linalg.scipy_linalg import checked_matrix


def _double(A: Array) -> Array:
    a = checked_matrix(A, False)
    if a.dtype not in (np.float64, np.complex128):
        refuse("this function of a matrix in single precision", "convert it with .astype")
    return a


@implements("scipy.linalg.logm")
def logm(A: Array) -> Array:
    """Roots bring the matrix near I. There log(I + X) is the integral of X / (I + t X)."""
    root = _double(A).copy()
    require(np.all(np.isfinite(root)), "ValueError", "array must not contain infs or NaNs")
    unit, scale = np.eye(len(root)), 1.0
    while np.max(np.sum(np.abs(root - unit), 0), initial=0.0) > 0.5:
        root[...] = scipy.linalg.sqrtm(root)
        scale *= 2.0
    (nodes, weights), total = np.polynomial.legendre.leggauss(12), np.zeros_like(root)
    for k in range(len(nodes)):
        total += weights[k] * np.linalg.solve(
            unit + (nodes[k] + 1) / 2 * (root - unit), root - unit
        )
    return total * (scale / 2)


@implements("scipy.linalg.coshm")
def coshm(A: Array) -> Array:
    return (scipy.linalg.expm(_double(A)) + scipy.linalg.expm(-_double(A))) / 2


@implements("scipy.linalg.sinhm")
def sinhm(A: Array) -> Array:
    return (scipy.linalg.expm(_double(A)) - scipy.linalg.expm(-_double(A))) / 2


@implements("scipy.linalg.cosm")
def cosm(A: Array) -> Array:
    a = _double(A)
    return coshm(1j * a) if a.dtype.kind == "c" else scipy.linalg.expm(1j * a).real


@implements("scipy.linalg.sinm")
def sinm(A: Array) -> Array:
    a = _double(A)
    return -1j * sinhm(1j * a) if a.dtype.kind == "c" else scipy.linalg.expm(1j * a).imag
