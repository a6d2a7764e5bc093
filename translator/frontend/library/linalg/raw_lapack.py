"""The tridiagonal routines of `scipy.linalg.lapack`, for one dtype each.

Callers rely on their `overwrite_*` arguments, so those are honoured.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    in_c_order,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.banded import (
    factor_positive_tridiagonal,
    solve_positive_tridiagonal,
    solve_tridiagonal,
    substitute_tridiagonal,
)
from ndport.translator.frontend.library.linalg.matrices import conjugate, real_dtype
from ndport.translator.frontend.library.linalg.triangular import pivot_size


def _operand(a: Array, dtype: Array, length: int, overwrite: Array = False) -> Array:
    """The array that LAPACK would be given."""
    a = np.asarray(a)
    if a.ndim not in (1, 2):
        refuse("an operand of LAPACK that is no vector or matrix", "pass one")
    require(len(a) == length, "ValueError", "an operand of LAPACK has the wrong length")
    if not overwrite or a.dtype != dtype:
        return a.astype(dtype, order="F")
    if not in_c_order(a.T):
        refuse("overwriting an array that may not be Fortran-contiguous", "leave `overwrite_*` out")
    return a


def _columns(b: Array) -> Array:
    return b[None] if b.ndim == 1 else b.T


@implements("lapack.gtsv")
def gtsv(
    dtype: Array,
    dl: Array,
    d: Array,
    du: Array,
    b: Array,
    overwrite_dl: Array = 0,
    overwrite_d: Array = 0,
    overwrite_du: Array = 0,
    overwrite_b: Array = 0,
) -> Array:
    n = len(d)
    dl, du = _operand(dl, dtype, n - 1, overwrite_dl), _operand(du, dtype, n - 1, overwrite_du)
    d, b = _operand(d, dtype, n, overwrite_d), _operand(b, dtype, n, overwrite_b)
    return dl, d, du, b, solve_tridiagonal(dl, d, du, _columns(b))


@implements("lapack.gttrf")
def gttrf(
    dtype: Array,
    dl: Array,
    d: Array,
    du: Array,
    overwrite_dl: Array = 0,
    overwrite_d: Array = 0,
    overwrite_du: Array = 0,
) -> Array:
    n = len(d)
    dl, du = _operand(dl, dtype, n - 1, overwrite_dl), _operand(du, dtype, n - 1, overwrite_du)
    d = _operand(d, dtype, n, overwrite_d)
    second, pivots = np.zeros(n - 2, dtype), np.arange(1, n + 1).astype(np.int32)
    return dl, d, du, second, pivots, factor_tridiagonal(dl, d, du, second, pivots)


@procedure
def factor_tridiagonal(dl: Array, d: Array, du: Array, second: Array, pivots: Array) -> int:
    n = len(d)
    for k in range(n - 1):
        if pivot_size(d[k]) < pivot_size(dl[k]):
            factor, following = d[k] / dl[k], d[k + 1]
            d[k], d[k + 1] = dl[k], du[k] - factor * following
            dl[k], du[k] = factor, following
            if k < n - 2:
                second[k] = du[k + 1]
                du[k + 1] *= -factor
            pivots[k] += 1
        elif d[k] != 0.0:
            dl[k] /= d[k]
            d[k + 1] -= dl[k] * du[k]
    for k in range(n):
        if d[k] == 0.0:
            return k + 1
    return 0


@implements("lapack.gttrs")
def gttrs(
    dtype: Array,
    dl: Array,
    d: Array,
    du: Array,
    du2: Array,
    ipiv: Array,
    b: Array,
    *,
    overwrite_b: Array = 0,
) -> Array:
    n = len(d)
    fits = len(dl) == len(du) == n - 1 and len(du2) == n - 2 and len(ipiv) == n
    require(fits, "ValueError", "an operand of LAPACK has the wrong length")
    b = _operand(b, dtype, n, overwrite_b)
    dl, d, du, du2 = [np.asarray(each, dtype) for each in (dl, d, du, du2)]
    columns = _columns(b)
    for j in range(len(columns)):
        x = columns[j, 0]
        for k in range(n - 1):
            y = columns[j, k + 1]
            if ipiv[k] != k + 1:
                x, y = y, x
            columns[j, k] = x
            x = y - dl[k] * x
        columns[j, n - 1] = x
    substitute_tridiagonal(d, du, du2, columns)
    return b, 0


@implements("lapack.pttrf")
def pttrf(
    dtype: Array, d: Array, e: Array, overwrite_d: Array = 0, overwrite_e: Array = 0
) -> Array:
    d = _operand(d, real_dtype(dtype), len(d), overwrite_d)
    e = _operand(e, dtype, len(d) - 1, overwrite_e)
    return d, e, factor_positive_tridiagonal(d, e)


@implements("lapack.pttrs")
def pttrs(
    dtype: Array, d: Array, e: Array, b: Array, *, lower: Array = 0, overwrite_b: Array = 0
) -> Array:
    require(len(e) == len(d) - 1, "ValueError", "an operand of LAPACK has the wrong length")
    e, b = np.asarray(e, dtype), _operand(b, dtype, len(d), overwrite_b)
    d = np.asarray(d, real_dtype(dtype))
    solve_positive_tridiagonal(d, e if lower else conjugate(e), _columns(b))
    return b, 0


@implements("lapack.ptsv")
def ptsv(
    dtype: Array,
    d: Array,
    e: Array,
    b: Array,
    overwrite_d: Array = 0,
    overwrite_e: Array = 0,
    overwrite_b: Array = 0,
) -> Array:
    d, e, info = pttrf(dtype, d, e, overwrite_d, overwrite_e)
    b = _operand(b, dtype, len(d), overwrite_b)
    if info == 0:
        solve_positive_tridiagonal(d, e, _columns(b))
    return d, e, b, info
