"""Banded and tridiagonal systems of `scipy.linalg`, in LAPACK's band storage."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    lapack,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import (
    conjugate,
    require_lapack_sizes,
    wants_lapack,
    working_dtype,
)
from ndport.translator.frontend.library.linalg.scipy_linalg import checked, solve_with
from ndport.translator.frontend.library.linalg.triangular import pivot_size
from ndport.translator.frontend.library.linalg.tridiagonal import (
    tridiagonal_eigenvalues,
    tridiagonal_eigenvectors,
)

_WIDE = 24  # from this many bands, LAPACK's blocks pay


def _bands(ab: Array, check_finite: bool) -> Array:
    ab = checked(ab, check_finite)
    if ab.ndim != 2:
        refuse("bands that are not one 2-D array", "loop over the stack")
    return ab


@implements("scipy.linalg.solve_banded")
def solve_banded(
    l_and_u: Array,
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    ab = _bands(ab, check_finite)
    below, above = int(l_and_u[0]), int(l_and_u[1])
    require(
        below >= 0 and above >= 0 and below + above + 1 == len(ab),
        "ValueError",
        "l + u + 1 does not equal the number of bands",
        "pass one row of `ab` for each diagonal",
    )

    def solver(columns: Array) -> None:
        if ab.shape[1] <= 1:
            columns /= ab[above]
        elif _solve_bands(ab, below, above, columns):
            raise np.linalg.LinAlgError("singular matrix")

    return solve_with(solver, ab, b, check_finite)


def _solve_bands(ab: Array, below: int, above: int, b: Array) -> Array:
    count, n = b.shape
    if below == 1 and above == 1:
        lower, middle, upper = [band.astype(b.dtype) for band in (ab[-1, :-1], ab[-2], ab[0, 1:])]
        return solve_tridiagonal(lower, middle, upper, b) != 0
    a = np.zeros((n, below + len(ab)), b.dtype)
    a[:, below:] = ab.T
    if wants_lapack(len(ab) // 3) and len(ab) >= _WIDE and count > 0:
        pivots, info = np.empty(n, np.int32), np.zeros(1, np.int32)
        require_lapack_sizes(n, count)
        lapack("?gbsv", n, below, above, count, a, a.shape[1], pivots, b, n, info)
        return bool(info[0] != 0)
    return eliminate_bands(a, below, b)


@procedure
def eliminate_bands(a: Array, below: int, b: Array) -> bool:
    """Solves with partial pivoting; true if singular. Row i of column j is a[j, middle + i - j]."""
    count, n = b.shape
    middle = a.shape[1] - 1 - below
    last = 0  # the furthest column that a pivot's row reaches
    for k in range(n):
        depth, best = min(below, n - 1 - k), 0
        for i in range(1, depth + 1):
            if pivot_size(a[k, middle + i]) > pivot_size(a[k, middle + best]):
                best = i
        if a[k, middle + best] == 0.0:
            return True
        last = max(last, min(k + middle - below + best, n - 1))
        for j in range(k, last + 1 if best else k):
            top = middle + k - j
            a[j, top], a[j, top + best] = a[j, top + best], a[j, top]
        inverse = 1.0 / a[k, middle]
        for i in range(1, depth + 1):
            a[k, middle + i] *= inverse
        for j in range(k + 1, last + 1):
            top = middle + k - j
            factor = a[j, top]
            for i in range(1, depth + 1):
                a[j, top + i] -= factor * a[k, middle + i]
        for j in range(count):
            factor = b[j, k + best]
            b[j, k + best] = b[j, k]
            b[j, k] = factor
            for i in range(1, depth + 1):
                b[j, k + i] -= factor * a[k, middle + i]
    for j in range(count):
        for k in range(n - 1, -1, -1):
            b[j, k] = x = b[j, k] / a[k, middle]
            for i in range(max(k - middle, 0), k):
                b[j, i] -= x * a[k, middle + i - k]
    return False


@procedure
def solve_tridiagonal(lower: Array, middle: Array, upper: Array, b: Array) -> Array:
    """As LAPACK's gtsv: leaves U in the diagonals, and returns the place of a zero pivot from 1."""
    count, n = b.shape
    for k in range(n - 1):
        if pivot_size(middle[k]) < pivot_size(lower[k]):
            factor, following = middle[k] / lower[k], middle[k + 1]
            middle[k], middle[k + 1] = lower[k], upper[k] - factor * following
            upper[k] = following
            if k < n - 2:
                lower[k] = upper[k + 1]
                upper[k + 1] *= -factor
            for j in range(count):
                b[j, k], b[j, k + 1] = b[j, k + 1], b[j, k] - factor * b[j, k + 1]
        elif middle[k] == 0.0:
            return k + 1
        else:
            factor = lower[k] / middle[k]
            middle[k + 1] -= factor * upper[k]
            if k < n - 2:
                lower[k] = 0.0
            for j in range(count):
                b[j, k + 1] -= factor * b[j, k]
    if n > 0 and middle[n - 1] == 0.0:
        return n
    substitute_tridiagonal(middle, upper, lower, b)
    return 0


def substitute_tridiagonal(middle: Array, upper: Array, second: Array, b: Array) -> None:
    """Solves with a triangle of three diagonals."""
    count, n = b.shape
    for j in range(count if n > 0 else 0):
        b[j, n - 1] = far = b[j, n - 1] / middle[n - 1]
        if n > 1:
            b[j, n - 2] = near = (b[j, n - 2] - upper[n - 2] * far) / middle[n - 2]
            for k in range(n - 3, -1, -1):
                near, far = (b[j, k] - second[k] * far - upper[k] * near) / middle[k], near
                b[j, k] = near


def _lower_columns(ab: Array, lower: bool, dtype: Array) -> Array:
    """A copy in which row i of column j of the lower triangle is at [j, i - j]."""
    width, n = ab.shape
    require(width > 0, "ValueError", "there is no band", "pass at least the diagonal")
    a = np.empty((n, width), working_dtype(dtype))
    for j in range(n):
        for k in range(width):
            if lower:
                a[j, k] = ab[k, j]
            else:
                a[j, k] = conjugate(ab[width - 1 - k, min(j + k, n - 1)])
    return a


def _factor(a: Array) -> None:
    n, width = a.shape
    if wants_lapack(width // 3) and width >= _WIDE and n > 0:
        info = np.zeros(1, np.int32)
        require_lapack_sizes(n)
        lapack("?pbtrf", "L", n, width - 1, a, width, info)
        failed = bool(info[0] != 0)
    else:
        failed = factor_positive_bands(a)
    if failed:
        raise np.linalg.LinAlgError("a leading minor is not positive definite")


@procedure
def factor_positive_bands(a: Array) -> bool:
    """Overwrites the bands with their Cholesky factor; true if there is none."""
    n, width = a.shape
    for k in range(n):
        if a[k, 0].real <= 0.0:
            return True
        depth = min(width, n - k)
        a[k, 0] = root = np.sqrt(a[k, 0].real)
        for i in range(1, depth):
            a[k, i] *= 1.0 / root
        for j in range(1, depth):
            factor = conjugate(a[k, j])
            for i in range(depth - j):
                a[k + j, i] -= factor * a[k, j + i]
    return False


@procedure
def solve_positive_bands(a: Array, b: Array) -> None:
    n, width = a.shape
    for j in range(len(b)):
        for k in range(n):
            b[j, k] = x = b[j, k] * (1.0 / a[k, 0].real)
            for i in range(1, min(width, n - k)):
                b[j, k + i] -= x * a[k, i]
        for k in range(n - 1, -1, -1):
            total = b[j, k]
            for i in range(1, min(width, n - k)):
                total -= conjugate(a[k, i]) * b[j, k + i]
            b[j, k] = total * (1.0 / a[k, 0].real)


@procedure
def factor_positive_tridiagonal(middle: Array, lower: Array) -> int:
    """L D L^H in place. Returns the place, from 1, of a pivot that is not positive."""
    n = len(middle)
    for k in range(n - 1):
        if middle[k] <= 0.0:
            return k + 1
        factor = lower[k] / middle[k]
        middle[k + 1] -= (factor * conjugate(lower[k])).real
        lower[k] = factor
    return n if n > 0 and middle[n - 1] <= 0.0 else 0


@procedure
def solve_positive_tridiagonal(middle: Array, lower: Array, b: Array) -> None:
    count, n = b.shape
    for j in range(count if n > 0 else 0):
        x = b[j, 0]
        for k in range(1, n):
            b[j, k] = x = b[j, k] - lower[k - 1] * x
        b[j, n - 1] = x = x / middle[n - 1]
        for k in range(n - 2, -1, -1):
            b[j, k] = x = b[j, k] / middle[k] - conjugate(lower[k]) * x


@implements("scipy.linalg.solveh_banded")
def solveh_banded(
    ab: Array,
    b: Array,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    lower: bool = False,
    check_finite: bool = True,
) -> Array:
    ab = _bands(ab, check_finite)

    def solver(columns: Array) -> None:
        if len(ab) != 2:
            a = _lower_columns(ab, lower, columns.dtype)
            _factor(a)
            solve_positive_bands(a, columns)
            return
        middle = ab[0 if lower else -1].real.astype(np.float64)
        beside = (ab[-1, :-1] if lower else conjugate(ab[0, 1:])).astype(columns.dtype)
        if factor_positive_tridiagonal(middle, beside) != 0:
            raise np.linalg.LinAlgError("a leading minor is not positive definite")
        solve_positive_tridiagonal(middle, beside, columns)

    return solve_with(solver, ab, b, check_finite)


@implements("scipy.linalg.cholesky_banded")
def cholesky_banded(
    ab: Array, overwrite_ab: bool = False, lower: bool = False, check_finite: bool = True
) -> Array:
    ab = _bands(ab, check_finite)
    a = _lower_columns(ab, lower, ab.dtype)
    _factor(a)
    result = ab.T.copy()  # the unused corner stays
    n, width = a.shape
    for j in range(n):
        for k in range(min(width, n - j)):
            if lower:
                result[j, k] = a[j, k]
            else:
                result[j + k, width - 1 - k] = conjugate(a[j, k])
    return result.T


@implements("scipy.linalg.cho_solve_banded")
def cho_solve_banded(
    cb_and_lower: Array, b: Array, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    factor, lower = _bands(cb_and_lower[0], check_finite), cb_and_lower[1]

    def solver(columns: Array) -> None:
        solve_positive_bands(_lower_columns(factor, lower, columns.dtype), columns)

    return solve_with(solver, factor, b, check_finite)


@implements("scipy.linalg.eigh_tridiagonal")
def eigh_tridiagonal(
    d: Array,
    e: Array,
    eigvals_only: bool = False,
    select: str = "a",
    select_range: Array = None,
    check_finite: bool = True,
) -> Array:
    d, e = checked(d, check_finite), checked(e, check_finite)
    dtype, n = np.result_type(d.dtype, e.dtype), len(d)
    if select not in ("a", "i") or dtype.kind == "c":
        refuse("this `select`, or complex diagonals,", 'pass real ones, and select="a" or "i"')
    require(d.ndim == e.ndim == 1 and len(e) == n - 1, "ValueError", "d must be one longer than e")
    first, last = (0, n - 1) if select == "a" else (int(select_range[0]), int(select_range[1]))
    require(0 <= first <= last < n, "ValueError", "select_range is out of bounds")
    values, beside = d.astype(np.float64), np.append(e, 0.0).astype(np.float64)
    if select == "i" and wants_lapack(n):
        values, rows = _selected(values, beside, first, last, eigvals_only)
    elif eigvals_only:
        tridiagonal_eigenvalues(values, beside)
        values = values[first : last + 1]
    else:
        rows, values = (
            tridiagonal_eigenvectors(values, beside)[first : last + 1],
            values[first : last + 1],
        )
        for j in range(len(rows) if select == "i" else 0):  # the signs of inverse iteration
            rows[j] *= np.copysign(1.0, rows[j, np.argmax(np.abs(rows[j]))])
    return values.astype(dtype) if eigvals_only else (values.astype(dtype), rows.astype(dtype).T)


def _selected(d: Array, e: Array, first: int, last: int, eigvals_only: bool) -> tuple[Array, Array]:
    """By LAPACK's bisection and inverse iteration."""
    n, count, zero = len(d), last - first + 1, np.float64(0.0)
    require_lapack_sizes(5 * n)
    found, parts, info = [np.zeros(1, np.int32) for _ in range(3)]
    blocks, splits, failures = [np.zeros(n, np.int32) for _ in range(3)]
    values, work, indices = np.empty(n), np.empty(5 * n), np.empty(3 * n, np.int32)
    wanted, results = (zero, zero, first + 1, last + 1, zero), (values, blocks, splits)
    lapack("dstebz", "I", "B", n, *wanted, d, e, found, parts, *results, work, indices, info)
    rows = np.empty((count, 0 if eigvals_only else n))
    if not eigvals_only and info[0] == 0 and found[0] == count:
        lapack("dstein", n, d, e, count, *results, rows, n, work, indices, failures, info)
    if info[0] != 0 or found[0] != count:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    order = np.argsort(values[:count])
    return values[order], rows[order]


@implements("scipy.linalg.eigvalsh_tridiagonal")
def eigvalsh_tridiagonal(
    d: Array, e: Array, select: str = "a", select_range: Array = None, check_finite: bool = True
) -> Array:
    return eigh_tridiagonal(d, e, True, select, select_range, check_finite)
