"""Functions of a matrix, on top of its exponential and its square root."""

import numpy as np
import scipy.linalg
import scipy.signal

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require
from ndport.translator.frontend.library.linalg.scipy_linalg import checked, checked_matrix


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


@implements("scipy.linalg.fractional_matrix_power")
def fractional_matrix_power(A: Array, t: Array) -> Array:
    a = _double(A)
    if t == int(t):
        return np.linalg.matrix_power(a, int(t))
    return scipy.linalg.expm(t * logm(a))


@implements("scipy.linalg.svdvals")
def svdvals(a: Array, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    return np.linalg.svdvals(checked(a, check_finite))


def _equals(a: Array, mirrored: Array, atol: Array, rtol: Array) -> bool:
    if atol is None and rtol is None:
        text = "symmetry is compiled for a diagonal without NaN"
        require(not np.any(np.isnan(np.diagonal(a))), "NotImplementedError", text)
        return bool(np.all(a == mirrored))
    return np.allclose(a, mirrored, 0.0 if rtol is None else rtol, 0.0 if atol is None else atol)


@implements("scipy.linalg.issymmetric")
def issymmetric(a: Array, atol: Array = None, rtol: Array = None) -> bool:
    a = checked_matrix(a, False)
    return _equals(a, a.T, atol, rtol)


@implements("scipy.linalg.ishermitian")
def ishermitian(a: Array, atol: Array = None, rtol: Array = None) -> bool:
    a = checked_matrix(a, False)
    return _equals(a, a.T.conj(), atol, rtol)


@implements("scipy.linalg.matmul_toeplitz")
def matmul_toeplitz(c_or_cr: Array, x: Array) -> Array:
    """As a convolution with the matrix's diagonals."""
    c, r = c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr, np.conj(c_or_cr))
    if np.ndim(c) != 1 or np.ndim(r) != 1 or np.ndim(x) not in (1, 2):
        refuse("a stack of Toeplitz products", "loop over the stack")
    require(len(x) == len(r), "ValueError", "x does not fit the matrix")
    diagonals = np.concatenate((np.asarray(r)[:0:-1], c)) + np.float64(0)
    diagonals = diagonals if np.ndim(x) == 1 else diagonals[:, None]
    return scipy.signal.fftconvolve(diagonals, x + np.float64(0))[len(r) - 1 : len(diagonals)]
