"""LU and Cholesky factors, and substitution with them. Matrices are held as columns."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, DType, lapack, procedure
from ndport.translator.frontend.library.linalg.matrices import (
    PANEL,
    columns_of,
    conjugate,
    is_complex,
    require_lapack_sizes,
    wants_lapack,
)


def factor_lu(a: Array, pivots: Array) -> Array:
    """Overwrites `a` with L and U, and says whether it is singular. Pivots count from 1."""
    n, m = a.shape
    if not wants_lapack(n):
        return lu_factor(a, pivots)
    info = np.zeros(1, np.int32)
    if n > 0 and m > 0:
        lapack("?getrf", m, n, a, m, pivots, info)
    return info[0] != 0


def solve_lu(lu: Array, pivots: Array, b: Array) -> None:
    for j in range(b.shape[0]):
        for k in range(b.shape[1]):
            row = int(pivots[k]) - 1
            b[j, k], b[j, row] = b[j, row], b[j, k]
    solve_lower(lu, b, True)
    solve_upper(lu, b, False)


def factor_cholesky(matrix: Array, dtype: DType) -> Array:
    """The columns of L, from the lower triangle of a matrix."""
    a = columns_of(matrix, dtype)
    n = a.shape[0]
    if wants_lapack(n):
        info = np.zeros(1, np.int32)
        if n > 0:
            lapack("?potrf", "L", n, a, n, info)
        failed = info[0] != 0
    else:
        failed = cholesky_factor(a)
    if failed:
        raise np.linalg.LinAlgError("Matrix is not positive definite")
    for j in range(n):
        for i in range(j):
            a[j, i] = 0.0
    return a


def solve_lower(a: Array, b: Array, unit: bool) -> None:
    if wants_lapack(a.shape[0]):
        solve_with_blas(a, b, "L", unit)
    else:
        forward_substitute(a, b, unit)


def solve_upper(a: Array, b: Array, unit: bool) -> None:
    if wants_lapack(a.shape[0]):
        solve_with_blas(a, b, "U", unit)
    else:
        back_substitute(a, b, unit)


def solve_adjoint_of_lower(a: Array, b: Array) -> None:
    solve_upper(columns_of(conjugate(a), a.dtype), b, False)


def solve_cholesky(a: Array, lower: bool, b: Array) -> None:
    """Solves with L L^H or U^H U, from that triangle of a."""
    if wants_lapack(a.shape[0]):
        solve_with_blas(a, b, "L" if lower else "U", False, "N" if lower else "C")
        solve_with_blas(a, b, "L" if lower else "U", False, "C" if lower else "N")
    elif lower:
        forward_substitute(a, b, False)
        substitute_adjoint(a, b, True)
    else:
        substitute_adjoint(a, b, False)
        back_substitute(a, b, False)


def solve_with_blas(a: Array, b: Array, triangle: str, unit: bool, form: str = "N") -> None:
    count, n = b.shape
    diagonal = "U" if unit else "N"
    if n > 0 and count == 1:
        lapack("?trsv", triangle, form, diagonal, n, a, n, b, 1)
    elif n > 0 and count > 0:
        require_lapack_sizes(count)
        lapack("?trsm", "L", triangle, form, diagonal, n, count, a.dtype.type(1), a, n, b, n)


def _subtract_column(
    target: Array, j: int, factor: Array, source: Array, k: int, start: int, stop: int
) -> None:
    for i in range(start, stop):
        target[j, i] -= factor * source[k, i]


def pivot_size(x: Array) -> Array:
    return abs(x.real) + abs(x.imag) if is_complex(x) else abs(x)


@procedure
def lu_factor(a: Array, pivots: Array) -> Array:
    """Gaussian elimination with partial pivoting, a panel of columns at a time."""
    n, m = a.shape
    singular = False
    for start in range(0, min(m, n), PANEL):
        stop = min(start + PANEL, m, n)
        for k in range(start, stop):
            row = k
            for i in range(k + 1, m):
                if pivot_size(a[k, i]) > pivot_size(a[k, row]):
                    row = i
            pivots[k] = np.int64(row + 1).astype(np.int32)  # a cast, which cannot fail
            for j in range(n):
                a[j, k], a[j, row] = a[j, row], a[j, k]
            if a[k, k] == 0.0:
                singular = True
            else:
                inverse = 1.0 / a[k, k]
                for i in range(k + 1, m):
                    a[k, i] *= inverse
            for j in range(k + 1, stop):
                _subtract_column(a, j, a[j, k], a, k, k + 1, m)
        for j in range(stop, n):
            for k in range(start, stop):
                _subtract_column(a, j, a[j, k], a, k, k + 1, m)
    return singular


@procedure
def cholesky_factor(a: Array) -> bool:
    """Overwrites the lower triangle with its Cholesky factor; true if there is none."""
    n = a.shape[0]
    for start in range(0, n, PANEL):
        stop = min(start + PANEL, n)
        for k in range(stop):
            if k >= start:
                if a[k, k].real <= 0.0:
                    return True
                root = np.sqrt(a[k, k].real)
                a[k, k] = root
                for i in range(k + 1, n):
                    a[k, i] *= 1.0 / root
            for j in range(max(start, k + 1), stop):
                _subtract_column(a, j, conjugate(a[k, j]), a, k, j, n)
    return False


@procedure
def forward_substitute(a: Array, b: Array, unit: bool) -> None:
    """Solves with the lower triangle of a, for each column of b."""
    count, n = b.shape
    for start in range(0, count, PANEL):
        for k in range(n):
            for j in range(start, min(start + PANEL, count)):
                if not unit:
                    b[j, k] /= a[k, k]
                _subtract_column(b, j, b[j, k], a, k, k + 1, n)


@procedure
def back_substitute(a: Array, b: Array, unit: bool) -> None:
    """Solves with the upper triangle of a, for each column of b."""
    count, n = b.shape
    for start in range(0, count, PANEL):
        for k in range(n - 1, -1, -1):
            for j in range(start, min(start + PANEL, count)):
                if not unit:
                    b[j, k] /= a[k, k]
                _subtract_column(b, j, b[j, k], a, k, 0, k)


@procedure
def substitute_adjoint(a: Array, b: Array, lower: bool) -> None:
    """Solves with the conjugate transpose of a triangle of a, for each column of b."""
    count, n = b.shape
    for j in range(count):
        for step in range(n):
            k = n - 1 - step if lower else step
            total = b.dtype.type(0)
            for i in range(k + 1 if lower else 0, n if lower else k):
                total += conjugate(a[k, i]) * b[j, i]
            b[j, k] = (b[j, k] - total) / conjugate(a[k, k])
