"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    cub,
    implements,
    lapack,
    on_card,
    procedure,
    record,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import (
    LAPACK_BLOCK,
    as_square,
    columns_of,
    conjugate,
    fills_a_card,
    for_each,
    is_complex,
    real_dtype,
    require_success,
    result_dtype,
    wants_lapack,
)
from ndport.translator.frontend.library.linalg.reflections import make_reflection, multiply_by_q
from ndport.translator.frontend.library.linalg.tridiagonal import (
    tridiagonal_eigenvalues,
    tridiagonal_eigenvectors,
)
from ndport.translator.frontend.library.linalg.tridiagonal_rounds import eigenvectors_in_rounds


@implements("numpy.linalg.eigh")
def eigh(a: Array, UPLO: str = "L") -> Array:
    a, lower = as_square(a), _is_lower(UPLO)
    dtype = result_dtype(a)
    values = np.empty(a.shape[:-1], real_dtype(dtype))
    vectors = np.empty(a.shape, dtype)

    def decompose(matrix: Array, w: Array, v: Array) -> None:
        w[:], columns = eigenpairs(matrix, lower, False)
        v[:] = columns.T

    for_each(a.shape[:-2], decompose, a, values, vectors)
    return record("EighResult", True, eigenvalues=values, eigenvectors=vectors)


@implements("numpy.linalg.eigvalsh")
def eigvalsh(a: Array, UPLO: str = "L") -> Array:
    a, lower = as_square(a), _is_lower(UPLO)
    values = np.empty(a.shape[:-1], real_dtype(result_dtype(a)))

    def decompose(matrix: Array, w: Array) -> None:
        w[:] = eigenvalues(matrix, lower)

    for_each(a.shape[:-2], decompose, a, values)
    return values


def _is_lower(triangle: str) -> Array:
    require(
        triangle in ("L", "U", "l", "u"), "ValueError", "UPLO must be 'L' or 'U'", "pass UPLO='L'"
    )
    return triangle in ("L", "l")


def eigenvalues(matrix: Array, lower: bool) -> Array:
    if on_card() and wants_lapack(matrix.shape[0]):
        a, d = columns_of(matrix if lower else matrix.T, matrix.dtype), np.empty(matrix.shape[0])
        info = np.zeros(1, np.int32)
        if d.size > 0:
            cub("symmetric_eigenvalues", a, d.size, d, info)
        require(info[0] == 0, "LinAlgError", "Eigenvalues did not converge")
        return d
    _, _, d, e = _reduce(matrix, lower)
    tridiagonal_eigenvalues(d, e)
    return d


def eigenpairs(matrix: Array, lower: bool, peak_positive: bool) -> tuple[Array, Array]:
    """Eigenvalues, and eigenvectors as columns, from one triangle of a matrix.

    `peak_positive` asks for the signs of LAPACK's solvers for selected eigenvectors.
    """
    a, tau, d, e = _reduce(matrix, lower)
    z = (eigenvectors_in_rounds if fills_a_card(d.size) else tridiagonal_eigenvectors)(d, e)
    if peak_positive:
        for j in range(d.size):
            z[j] *= np.copysign(1.0, z[j, np.argmax(np.abs(z[j]))])
    vectors = np.empty(z.shape, a.dtype)
    if lower:
        vectors[:] = z
    else:
        vectors[:] = z[:, ::-1]
    multiply_by_q(a, tau, 1, vectors)
    if not lower:
        vectors[:] = vectors[:, ::-1]
    return d, vectors


def _reduce(matrix: Array, lower: bool) -> tuple[Array, Array, Array, Array]:
    """The reflections that make a matrix tridiagonal, and its diagonals.

    LAPACK reduces an upper triangle from its far corner, like the reversed matrix's lower one.
    """
    n = matrix.shape[0]
    a = columns_of(matrix, matrix.dtype)
    if not lower:
        a[:] = matrix[::-1, ::-1].T
    d, e, tau = np.empty(n), np.zeros(n), np.empty(max(n - 1, 0), a.dtype)
    if not wants_lapack(n):
        tridiagonalise(a, d, e, tau)
    elif n > 1:
        work, info = np.empty(LAPACK_BLOCK * n, a.dtype), np.zeros(1, np.int32)
        routine = "zhetrd" if is_complex(a) else "dsytrd"
        lapack(routine, "L", n, a, n, d, e, tau, work, work.size, info)
        require_success(info)
    else:
        d[:] = np.diagonal(a).real
    if not lower:
        d[:] = d[::-1]
        for i in range((n - 1) // 2):
            e[i], e[n - 2 - i] = e[n - 2 - i], e[i]
    return a, tau, d, e


@procedure
def tridiagonalise(a: Array, d: Array, e: Array, tau: Array) -> None:
    """Reduces the Hermitian matrix in the lower triangle of a to a real tridiagonal one."""
    n = a.shape[0]
    v, w = np.empty(n, a.dtype), np.empty(n, a.dtype)
    for k in range(n - 1):
        factor = make_reflection(a, k, k + 1)
        tau[k], e[k] = factor, a[k, k + 1].real
        for i in range(k + 1, n):
            v[i], w[i] = a[k, i], 0.0
        v[k + 1] = 1.0
        for j in range(k + 1, n):  # w = A v, reading each stored element once
            vj = v[j]
            total = a[j, j].real * vj
            for i in range(j + 1, n):
                w[i] += a[j, i] * vj
                total += conjugate(a[j, i]) * v[i]
            w[j] = factor * (w[j] + total)
        overlap = a.dtype.type(0)
        for i in range(k + 1, n):
            overlap += conjugate(w[i]) * v[i]
        for i in range(k + 1, n):
            w[i] -= 0.5 * factor * overlap * v[i]
        for j in range(k + 1, n):
            vj, wj = conjugate(v[j]), conjugate(w[j])
            for i in range(j, n):
                a[j, i] -= v[i] * wj + w[i] * vj
    for k in range(n):
        d[k] = a[k, k].real
