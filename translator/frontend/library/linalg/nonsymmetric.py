"""Eigenvalues of any square matrix, and the roots of polynomials.

Without LAPACK, the same steps give the eigenvalues of a real matrix: balancing, a Hessenberg form
and Francis's double shifts. Here a[i, j] is in row i and column j, until LAPACK gets its columns.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    complex_of,
    implements,
    lapack,
    numpy_from,
    procedure,
    record,
    refuse,
    require,
    uses_blas,
)
from ndport.translator.frontend.library.linalg.matrices import (
    EPSILON,
    LAPACK_BLOCK,
    as_square,
    columns_of,
    for_each,
    is_complex,
    result_dtype,
)
from ndport.translator.frontend.library.linalg.reflections import make_reflection, reflect
from ndport.translator.frontend.library.linalg.scipy_linalg import checked_matrix

_LAPACK_EXTRA = 8192  # workspace for the factor of a block of reflections, and for small orders
_TINY = 2.0**-970


def _decomposed(a: Array, with_vectors: bool) -> tuple[Array, Array]:
    """Both are complex. Eigenvectors are rows."""
    if not uses_blas() and (with_vectors or is_complex(a)):
        refuse(
            "without LAPACK, finding general eigenvectors or a complex matrix's eigenvalues",
            "translate for the CPU with --blas, or use eigh for a Hermitian matrix",
        )
    dtype = np.result_type(result_dtype(a), np.complex64)
    values = np.empty(a.shape[:-1], dtype)
    vectors = np.empty((*a.shape[:-1], a.shape[-1] if with_vectors else 0), dtype)

    def decompose(matrix: Array, w: Array, v: Array) -> None:
        if len(matrix) == 0:
            return
        if uses_blas():
            failed = _with_lapack(columns_of(matrix, matrix.dtype), with_vectors, w, v)
        else:
            failed = real_eigenvalues(matrix.astype(np.float64, order="C"), w)
        if failed:
            raise np.linalg.LinAlgError("Eigenvalues did not converge")

    for_each(a.shape[:-2], decompose, a, values, vectors)
    return values, vectors


def _with_lapack(a: Array, with_vectors: bool, w: Array, v: Array) -> Array:
    n, job = len(a), "V" if with_vectors else "N"
    right, unused = np.empty((n if with_vectors else 1, n), a.dtype), np.empty(1, a.dtype)
    work, info = np.empty(3 * LAPACK_BLOCK * n + _LAPACK_EXTRA, a.dtype), np.zeros(1, np.int32)
    rest = (unused, 1, right, n, work, work.size)
    values, imag = np.empty(n, a.dtype), np.empty(2 * n)
    if is_complex(a):
        lapack("zgeev", "N", job, n, a, n, values, *rest, imag, info)
        w[:] = values
        v[:] = right if with_vectors else 0
        return info[0] != 0
    lapack("dgeev", "N", job, n, a, n, values, imag, *rest, info)
    for j in range(n):
        w[j] = complex_of(values[j], imag[j])
        for i in range(v.shape[1]):  # a pair of vectors is stored as its real and imaginary parts
            if imag[j] > 0.0:
                v[j, i] = complex_of(right[j, i], right[j + 1, i])
            elif imag[j] < 0.0:
                v[j, i] = complex_of(right[j - 1, i], -right[j, i])
            else:
                v[j, i] = right[j, i]
    return info[0] != 0


def _finite_square(a: Array) -> Array:
    a = as_square(a)
    if not np.all(np.isfinite(a)):
        raise np.linalg.LinAlgError("Array must not contain infs or NaNs")
    return a


def _gives_reals(a: Array, values: Array) -> Array:
    return not (is_complex(a) or numpy_from("2.5.0")) and np.all(values.imag == 0.0)


@implements("numpy.linalg.eigvals")
def eigvals(a: Array) -> Array:
    a = _finite_square(a)
    values, _ = _decomposed(a, False)
    return values.real.copy() if _gives_reals(a, values) else values


@implements("numpy.linalg.eig")
def eig(a: Array) -> Array:
    a = _finite_square(a)
    values, rows = _decomposed(a, True)
    if _gives_reals(a, values):
        values, rows = values.real.copy(), rows.real.copy()
    return record("EigResult", True, eigenvalues=values, eigenvectors=rows.mT.copy())


@implements("scipy.linalg.eigvals")
def scipy_eigvals(a: Array, *, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    return _decomposed(checked_matrix(a, check_finite), False)[0]


@implements("scipy.linalg.eig")
def scipy_eig(
    a: Array, *, right: bool = True, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    a = checked_matrix(a, check_finite)
    if not right:
        return _decomposed(a, False)[0]
    values, rows = _decomposed(a, True)
    return values, rows.real.copy().T if not is_complex(a) and np.all(values.imag == 0) else rows.T


@implements("numpy.roots")
def roots(p: Array) -> Array:
    p = np.atleast_1d(p)
    require(p.ndim == 1, "ValueError", "the coefficients must have one axis")
    p = p.astype(result_dtype(p))
    used = np.flatnonzero(p)
    if len(used) == 0:
        return np.zeros(0)
    first, degree = int(used[0]), max(int(used[-1] - used[0]), 0)
    zeros = max(len(p) - 1 - first - degree, 0)
    if degree == 0:
        return np.zeros(zeros)
    companion = np.eye(degree, k=-1, dtype=p.dtype)
    for j in range(degree):
        companion[0, j] = -p[first + 1 + j] / p[first]
    values = np.pad(_decomposed(_finite_square(companion), False)[0], (0, zeros))
    return values.real.copy() if not is_complex(p) and np.all(values.imag == 0.0) else values


@procedure
def real_eigenvalues(a: Array, w: Array) -> bool:
    """Destroys the matrix. True if the iteration fails."""
    low, high = _isolate(a)
    for k in range(len(a)):
        w[k] = a[k, k]
    core = a[low : high + 1, low : high + 1].copy()
    _balance(core)
    return _iterate(_hessenberg(core), w[low : high + 1])


def _exchange(a: Array, first: int, second: int) -> None:
    for i in range(len(a)):
        a[i, first], a[i, second] = a[i, second], a[i, first]
    for i in range(len(a)):
        a[first, i], a[second, i] = a[second, i], a[first, i]


def _is_alone(line: Array, at: int, low: int, high: int) -> bool:
    others = 0
    for i in range(low, high + 1):
        others += int(i != at and line[i] != 0.0)
    return others == 0


def _isolate(a: Array) -> tuple[int, int]:
    """Moves rows and columns that show an eigenvalue to the ends, and gives the range between."""
    low, high, has_moved = 0, len(a) - 1, True
    while has_moved and high > 0:
        has_moved = False
        for i in range(high, -1, -1):
            if high > 0 and _is_alone(a[i], i, 0, high):
                _exchange(a, i, high)
                high, has_moved = high - 1, True
    has_moved = True
    while has_moved and low < high:
        has_moved = False
        for j in range(low, high + 1):
            if low < high and _is_alone(a[:, j], j, low, high):
                _exchange(a, j, low)
                low, has_moved = low + 1, True
    return low, high


def _balance(a: Array) -> None:
    """Scales by powers of two until each row is about as long as its column."""
    has_changed = True
    while has_changed:
        has_changed = False
        for k in range(len(a)):
            column, row = np.float64(0.0), np.float64(0.0)
            for i in range(len(a)):
                column, row = np.hypot(column, a[i, k]), np.hypot(row, a[k, i])
            before, factor = column + row, np.float64(1.0)
            while 0.0 < column < row / 2 and factor < 1 / _TINY:
                factor, column, row = factor * 2, column * 2, row / 2
            while 0.0 < row <= column / 2 and factor > _TINY:
                factor, column, row = factor / 2, column / 2, row * 2
            if column + row < 0.95 * before:
                has_changed = True
                a[k] /= factor
                a[:, k] *= factor


def _hessenberg(matrix: Array) -> Array:
    n = len(matrix)
    a, product = columns_of(matrix, matrix.dtype), np.empty(n)
    for k in range(n - 2):
        tau = make_reflection(a, k, k + 1)
        product[:] = a[k + 1]
        for j in range(k + 2, n):
            product += a[k, j] * a[j]
        a[k + 1] -= tau * product
        for j in range(k + 2, n):
            a[j] -= tau * a[k, j] * product
        for j in range(k + 1, n):
            reflect(a, k, k + 1, tau, a, j)
    return np.triu(a.T, -1).copy()


def _is_negligible(h: Array, k: int) -> Array:
    """Ahues and Tisseur's test of the element before the diagonal in row k."""
    below, above, gap = abs(h[k, k - 1]), abs(h[k - 1, k]), abs(h[k - 1, k - 1] - h[k, k])
    near = abs(h[k - 1, k - 1]) + abs(h[k, k])
    if near == 0.0:
        near = abs(h[k - 1, max(k - 2, 0)]) + abs(h[min(k + 1, len(h) - 1), k])
    total = np.maximum(below, above) + np.maximum(abs(h[k, k]), gap)
    bound = np.maximum(_TINY, 2 * EPSILON * abs(h[k, k]) * (gap / total))
    return (below <= _TINY) | ((below <= 2 * EPSILON * near) & (below * (above / total) <= bound))


def _pair(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array, Array]:
    """The real parts of the eigenvalues of [[a, b], [c, d]], and the first's imaginary part."""
    half, zero = 0.5 * (a - d), np.float64(0.0)
    scale = np.maximum(abs(half), np.maximum(abs(b), abs(c)))
    if c == 0.0:
        return a, d, zero
    if b == 0.0:
        return d, a, zero
    square = (half / scale) * (half / scale) + (b / scale) * (c / scale)
    root = scale * np.sqrt(abs(square))
    if square <= 0.0:
        return d + half, d + half, root
    step = half + np.copysign(root, half)
    return d + step, d - b / step * c, zero


def _iterate(h: Array, w: Array) -> bool:
    last, sweeps = len(h) - 1, 0
    while last >= 0:
        first = last
        while first > 0 and not _is_negligible(h, first):
            first -= 1
        if first > 0:
            h[first, first - 1] = 0.0
        if first == last:
            w[last] = h[last, last]
            last, sweeps = last - 1, 0
            continue
        sweeps += 1
        a, b, c, d = h[last - 1, last - 1], h[last - 1, last], h[last, last - 1], h[last, last]
        if first < last - 1 and sweeps % 10 == 0:  # an exceptional shift breaks a cycle
            at = last if sweeps % 20 == 0 else first + 2
            c = abs(h[at, at - 1]) + abs(h[at - 1, at - 2])
            a = d = 0.75 * c + (d if sweeps % 20 == 0 else h[first, first])
            b = -0.4375 * c
        one, other, imag = _pair(a, b, c, d)
        if first == last - 1:
            w[first], w[last] = complex_of(one, imag), complex_of(other, 0.0 - imag)
            last, sweeps = last - 2, 0
        elif sweeps > 30 * max(len(h), 10):
            return True
        else:
            _sweep(h, first, last, one if abs(one - d) <= abs(other - d) else other, imag)
    return False


def _sweep(h: Array, first: int, last: int, real: Array, imag: Array) -> None:
    """One step with the shifts real ± i imag, as a bulge that is chased down the diagonal."""
    gap = h[first, first] - real
    scale = abs(gap) + imag + abs(h[first + 1, first])
    below = h[first + 1, first] / scale
    x = below * h[first, first + 1] + gap * (gap / scale) + imag * (imag / scale)
    y, z = below * (gap + h[first + 1, first + 1] - real), below * h[first + 2, first + 1]
    for k in range(first, last):
        third = min(k + 2, last)  # the last step has two rows, and z is then 0
        if k > first:
            x, y, z = h[k, k - 1], h[k + 1, k - 1], h[third, k - 1] * (third - k - 1)
        if y == 0.0 and z == 0.0:
            continue
        beta = -np.copysign(np.hypot(x, np.hypot(y, z)), x)
        tau, y, z = (beta - x) / beta, y / (x - beta), z / (x - beta)
        if k > first:
            h[k, k - 1], h[k + 1, k - 1], h[third, k - 1] = beta, 0.0, 0.0
        for j in range(k, last + 1):
            weight = tau * (h[k, j] + y * h[k + 1, j] + z * h[third, j])
            h[k, j] -= weight
            h[k + 1, j] -= weight * y
            h[third, j] -= weight * z
        for i in range(first, min(k + 3, last) + 1):
            weight = tau * (h[i, k] + y * h[i, k + 1] + z * h[i, third])
            h[i, k] -= weight
            h[i, k + 1] -= weight * y
            h[i, third] -= weight * z
