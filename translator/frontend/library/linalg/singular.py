"""The singular value decomposition, and what is computed from it."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    call_shared,
    cub,
    hoped,
    implements,
    lapack,
    on_card,
    procedure,
    record,
    refuse,
    require,
    uses_blas,
)
from ndport.translator.frontend.library.linalg.eigen import eigvalsh
from ndport.translator.frontend.library.linalg.matrices import (
    EPSILON,
    LAPACK_BLOCK,
    adjoint,
    as_matrices,
    columns_of,
    conjugate,
    fills_a_card,
    for_each,
    is_complex,
    real_dtype,
    require_lapack_sizes,
    result_dtype,
    squared_modulus,
    swap_rows,
    unit_columns,
    working_dtype,
    workspace_length,
)
from ndport.translator.frontend.library.linalg.reflections import (
    apply_reflections,
    make_reflection,
    qr_factor,
    reflect,
    rotate,
    rotation,
)

_SWEEPS_PER_VALUE = 30
_JACOBI_ORDER = 1024  # up to which cuSOLVER's Jacobi method beats its QR iteration
_BLOCK_ELEMENTS = 1 << 14  # of a narrow matrix that one block of a card's threads takes


@implements("numpy.linalg.svd")
def svd(
    a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Array:
    a = as_matrices(a)
    if not compute_uv:
        return np.sort(np.abs(eigvalsh(a)))[..., ::-1] if hermitian else svdvals(a)
    if hermitian:
        refuse("svd with hermitian=True", "leave `hermitian` out, or use np.linalg.eigh")
    stack, (m, n), dtype = a.shape[:-2], a.shape[-2:], result_dtype(a)
    k = min(m, n)
    left = np.empty((*stack, m, m if full_matrices else k), dtype)
    values = np.empty((*stack, k), real_dtype(dtype))
    right = np.empty((*stack, n if full_matrices else k, n), dtype)

    def decompose(matrix: Array, u: Array, s: Array, vh: Array) -> None:
        u[:], s[:], vh[:] = _decompose(matrix, "A" if full_matrices else "S")

    for_each(stack, decompose, a, left, values, right)
    return record("SVDResult", True, U=left, S=values, Vh=right)


@implements("numpy.linalg.svdvals")
def svdvals(x: Array, /) -> Array:
    a = as_matrices(x)
    values = np.empty((*a.shape[:-2], min(a.shape[-2:])), real_dtype(result_dtype(a)))

    def decompose(matrix: Array, s: Array) -> None:
        s[:] = _decompose(matrix, "N")[1]

    for_each(a.shape[:-2], decompose, a, values)
    return values


@implements("numpy.linalg.pinv")
def pinv(a: Array, rcond: Array = None, hermitian: bool = False, *, rtol: Array = 1e-15) -> Array:
    a = as_matrices(a)
    if hermitian:
        a = np.tril(a) + adjoint(np.tril(a, -1))
    if rcond is None:
        rcond = max(a.shape[-2:]) * np.finfo(result_dtype(a)).eps if rtol is None else rtol
    u, s, vh = svd(a, full_matrices=False)
    cutoff = np.asarray(rcond)[..., None] * np.max(s, axis=-1, keepdims=True, initial=0)
    return adjoint(vh) @ (np.where(s > cutoff, 1 / s, 0)[..., None] * adjoint(u))


@implements("numpy.linalg.matrix_rank")
def matrix_rank(
    A: Array, tol: Array = None, hermitian: bool = False, *, rtol: Array = None
) -> Array:
    a = np.asarray(A)
    require(
        tol is None or rtol is None, "ValueError", "both `tol` and `rtol` are set", "leave one out"
    )
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = np.abs(eigvalsh(a)) if hermitian else svdvals(a)
    if tol is not None:
        return np.sum(s > np.asarray(tol)[..., None], axis=-1)
    if rtol is None:
        rtol = max(a.shape[-2:]) * np.finfo(s.dtype).eps
    largest = np.max(s, axis=-1, keepdims=True, initial=0)
    return np.sum(s > largest * np.asarray(rtol)[..., None], axis=-1)


@implements("numpy.linalg.lstsq")
def lstsq(a: Array, b: Array, rcond: Array = None) -> tuple[Array, Array, Array, Array]:
    a, b = np.asarray(a), np.asarray(b)
    require(
        a.ndim == 2 and b.ndim in (1, 2),
        "LinAlgError",
        "lstsq needs one matrix, and a vector or a matrix",
        "loop over the stack",
    )
    m, n = a.shape
    require(b.shape[0] == m, "LinAlgError", "Incompatible dimensions", "give b a row for each of a")
    dtype = result_dtype(a, b)
    sides = (b[:, None] if b.ndim == 1 else b).astype(working_dtype(dtype))
    if rcond is None:
        rcond = 2.0 * EPSILON * max(m, n)
    u, s, vh = _decompose(a, "S")
    significant = s > (rcond if 0.0 < rcond < 1.0 else EPSILON) * np.max(s, initial=0)
    rank = int(np.sum(significant))
    x = adjoint(vh) @ (np.where(significant, 1 / s, 0)[:, None] * (adjoint(u) @ sides))
    residuals = np.sum(squared_modulus(sides - a @ x), axis=0).astype(real_dtype(dtype))
    return (
        (x[:, 0] if b.ndim == 1 else x).astype(dtype),
        residuals[: sides.shape[1] if rank == n and m > n else 0],
        np.int32(rank),
        s.astype(real_dtype(dtype)),
    )


def _decompose(matrix: Array, job: str) -> tuple[Array, Array, Array]:
    """U, s and V^H in double precision. `job` asks for All vectors, Some or None."""
    m, n = matrix.shape
    k = min(m, n)
    dtype = working_dtype(matrix.dtype)
    lefts, rights = {"A": (m, n), "S": (k, k), "N": (0, 0)}[job]
    u, s, v = unit_columns(lefts, m, dtype), np.empty(k), unit_columns(rights, n, dtype)
    if not np.all(np.isfinite(matrix)):
        raise np.linalg.LinAlgError("SVD did not converge")
    if on_card() and uses_blas() and (fills_a_card(k) or not hoped(m * n <= _BLOCK_ELEMENTS)):
        if m >= n:
            failed = k > 0 and _decompose_on_card(columns_of(matrix, dtype), job, u, s, v)
        else:
            failed = k > 0 and _decompose_on_card(columns_of(adjoint(matrix), dtype), job, v, s, u)
    elif uses_blas() and not on_card():
        failed = k > 0 and _decompose_with_lapack(columns_of(matrix, dtype), job, u, s, v)
    elif m >= n:
        failed = decompose_tall(columns_of(matrix, dtype), u, s, v)
    else:
        failed = decompose_tall(columns_of(adjoint(matrix), dtype), v, s, u)
    if failed:
        raise np.linalg.LinAlgError("SVD did not converge")
    return u.T, s, conjugate(v)


def _decompose_on_card(a: Array, job: str, u: Array, s: Array, v: Array) -> Array:
    """By cuSOLVER, which takes no wide matrix."""
    n, m = a.shape
    require_lapack_sizes(m)
    vh, info = np.empty((n, max(v.shape[0], 1)), a.dtype), np.zeros(1, np.int32)
    if job != "N" and n <= _JACOBI_ORDER:
        cub("jacobi_singular_values", a.copy(), job, m, n, s, u, v, info)
        if info[0] == 0:
            return False
    cub("singular_values", a, job, m, n, s, vh if job == "N" else u, vh, info)
    if job != "N":
        v[:] = adjoint(vh)
    return info[0] != 0


def _decompose_with_lapack(a: Array, job: str, u: Array, s: Array, v: Array) -> Array:
    n, m = a.shape
    k = s.size
    squares = 0 if job == "N" else k * k
    vh = np.empty((n, max(v.shape[0], 1)), a.dtype)
    # A long side is first reduced by QR, and needs blocks only to form all its vectors.
    longest = max(m, n)
    least = 4 * squares + 10 * k + longest
    blocks = LAPACK_BLOCK * (5 * k + (longest if job == "A" else 0))
    work = np.empty(least + blocks, a.dtype)
    workspace: tuple[Array, ...] = (work, workspace_length(work, least))
    if is_complex(a):
        workspace += (np.empty(7 * k + (0 if job == "N" else 5 * squares + 2 * m * n)),)
    info = np.zeros(1, np.int32)
    results = (s, vh if job == "N" else u, m, vh, vh.shape[1])  # without vectors, neither is used
    lapack("?gesdd", job, m, n, a, m, *results, *workspace, np.empty(8 * k, np.int32), info)
    if job != "N":
        v[:] = adjoint(vh)
    return info[0] != 0


@procedure
def decompose_tall(a: Array, u: Array, s: Array, v: Array) -> Array:
    """The SVD of columns that are no more than they are long; true if it does not converge.

    u and v start as unit columns, or have none.
    """
    n = a.shape[0]
    count = v.shape[0]
    tau = np.empty(n, a.dtype)
    qr_factor(a, tau)
    r, rows = np.zeros((n, n), a.dtype), np.empty((n, n), a.dtype)
    for j in range(n):
        for i in range(j + 1):
            r[j, i] = a[j, i]
    e = np.zeros(n)
    column_tau, row_tau = np.empty(n, a.dtype), np.empty(max(n - 1, 0), a.dtype)
    bidiagonalise(r, rows, s, e, column_tau, row_tau)
    left, right = unit_columns(n, count, s.dtype), unit_columns(n, count, s.dtype)
    failed = diagonalise_bidiagonal(s, e, left, right)
    inner = np.empty((count, n), a.dtype)
    for j in range(count):
        for i in range(n):
            inner[j, i], v[j, i] = left[j, i], right[j, i]
    call_shared(apply_reflections, rows, row_tau, 1, v)
    call_shared(apply_reflections, r, column_tau, 0, inner)
    for j in range(count):
        for i in range(n):
            u[j, i] = inner[j, i]
    call_shared(apply_reflections, a, tau, 0, u)
    return failed


@procedure
def bidiagonalise(
    a: Array, rows: Array, d: Array, e: Array, column_tau: Array, row_tau: Array
) -> None:
    """Reduces a square matrix to a real upper bidiagonal one by reflections on both sides."""
    n = a.shape[0]
    w = np.empty(n, a.dtype)
    for k in range(n):
        column_tau[k] = call_shared(make_reflection, a, k, k)
        d[k] = a[k, k].real
        for j in range(k + 1, n):
            reflect(a, k, k, conjugate(column_tau[k]), a, j)
            rows[k, j] = conjugate(a[j, k])
        if k < n - 1:
            row_tau[k] = call_shared(make_reflection, rows, k, k + 1)
            e[k] = rows[k, k + 1].real
            rows[k, k + 1] = 1.0
            w[:] = 0.0
            for j in range(k + 1, n):
                for i in range(k + 1, n):
                    w[i] += rows[k, j] * a[j, i]
            for j in range(k + 1, n):
                factor = row_tau[k] * conjugate(rows[k, j])
                for i in range(k + 1, n):
                    a[j, i] -= factor * w[i]


@procedure
def diagonalise_bidiagonal(d: Array, e: Array, u: Array, v: Array) -> bool:
    """Golub and Kahan's implicit QR iteration; true if it does not converge."""
    n, width = u.shape
    negligible = EPSILON * np.max(np.abs(d) + np.abs(e), initial=0)
    sweeps_left = _SWEEPS_PER_VALUE * n
    last = n - 1
    while last > 0:
        first = last
        smallest = abs(d[last])
        while first > 0 and abs(e[first - 1]) > negligible:
            first -= 1
            smallest = np.minimum(smallest, abs(d[first]))
        if first == last:
            last -= 1
        elif sweeps_left == 0:
            return True
        else:
            sweeps_left -= 1
            if smallest <= negligible:
                _sweep_without_shift(d, e, u, v, first, last, negligible)
            else:
                _sweep(d, e, u, v, first, last)
    for i in range(n):
        for k in range(width):
            v[i, k] *= np.copysign(1.0, d[i])
        d[i] = abs(d[i])
    for i in range(n - 1):
        largest = i
        for j in range(i + 1, n):
            if d[j] > d[largest]:
                largest = j
        d[i], d[largest] = d[largest], d[i]
        swap_rows(u, i, largest)
        swap_rows(v, i, largest)
    return False


def _sweep(d: Array, e: Array, u: Array, v: Array, first: int, last: int) -> None:
    """Shifts by the smaller singular value of the last 2 x 2 block, and chases the bulge down."""
    top, link, bottom = abs(d[last - 1]), e[last - 1], abs(d[last])
    shift = top * (2.0 * bottom / (np.hypot(top + bottom, link) + np.hypot(top - bottom, link)))
    f = (abs(d[first]) - shift) * (np.copysign(1.0, d[first]) + shift / d[first])
    g = e[first]
    for i in range(first, last):
        c, s, r = rotation(f, g)
        call_shared(rotate, v, i, i + 1, c, s, 0, v.shape[1])
        if i > first:
            e[i - 1] = r
        f, link = c * d[i] + s * e[i], c * e[i] - s * d[i]
        g, bottom = s * d[i + 1], c * d[i + 1]
        c, s, d[i] = rotation(f, g)
        call_shared(rotate, u, i, i + 1, c, s, 0, u.shape[1])
        f, d[i + 1] = c * link + s * bottom, c * bottom - s * link
        if i < last - 1:
            g, e[i + 1] = s * e[i + 1], c * e[i + 1]
    e[last - 1] = f


def _sweep_without_shift(
    d: Array, e: Array, u: Array, v: Array, first: int, last: int, negligible: Array
) -> None:
    """Demmel and Kahan's sweep, which moves a zero on the diagonal to the end and splits it off."""
    for i in range(first, last + 1):
        if abs(d[i]) <= negligible:
            d[i] = 0.0
    c, left_c, left_s = np.float64(1.0), np.float64(1.0), np.float64(0.0)
    for i in range(first, last):
        c, s, r = rotation(c * d[i], e[i])
        call_shared(rotate, v, i, i + 1, c, s, 0, v.shape[1])
        if i > first:
            e[i - 1] = left_s * r
        left_c, left_s, d[i] = rotation(left_c * r, s * d[i + 1])
        call_shared(rotate, u, i, i + 1, left_c, left_s, 0, u.shape[1])
    e[last - 1], d[last] = left_s * c * d[last], left_c * c * d[last]
