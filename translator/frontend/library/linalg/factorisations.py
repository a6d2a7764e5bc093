"""The functions of `numpy.linalg` that factorise a matrix directly."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    guarded,
    hoped,
    implements,
    known,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import (
    as_matrices,
    as_square,
    columns_of,
    for_each,
    real_dtype,
    result_dtype,
    unit_columns,
    working_dtype,
)
from ndport.translator.frontend.library.linalg.reflections import factor_qr, multiply_by_q
from ndport.translator.frontend.library.linalg.small import (
    cholesky_stack,
    is_tiny_stack,
    measure_stack,
    solve_stack,
    tiny,
)
from ndport.translator.frontend.library.linalg.triangular import (
    factor_cholesky,
    factor_lu,
    solve_lu,
)


def solve_columns(matrix: Array, sides: Array) -> None:
    """Overwrites the columns `sides` with the solutions."""
    lu = columns_of(matrix, sides.dtype)
    pivots = np.empty(lu.shape[0], np.int32)
    if factor_lu(lu, pivots):
        raise np.linalg.LinAlgError("Singular matrix")
    solve_lu(lu, pivots, sides)


@implements("numpy.linalg.solve")
def solve(a: Array, b: Array) -> Array:
    a, b = as_square(a), np.asarray(b)
    require(b.ndim > 0, "ValueError", "solve needs a vector or a matrix, not a number", "pass one")
    sides = b[:, None] if b.ndim == 1 else b
    require(
        sides.shape[-2] == a.shape[-1],
        "ValueError",
        "the right-hand side of solve must have as many rows as the matrix",
        "for a stack of vectors, pass `b[..., None]` and take `[..., 0]` of the result",
    )
    stack = np.broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    result = np.empty(stack + sides.shape[-2:], result_dtype(a, b))

    def solve_one(matrix: Array, side: Array, x: Array) -> None:
        columns = columns_of(side, result.dtype)
        solve_columns(matrix, columns)
        x[:] = columns.T

    matrices = np.broadcast_to(a, stack + a.shape[-2:])
    sides = np.broadcast_to(sides, result.shape)
    if is_tiny_stack(result) and tiny(a.shape[-1]):
        solve_stack(matrices, sides, result)
    else:
        for_each(stack, solve_one, matrices, sides, result)
    return result[..., 0] if b.ndim == 1 else result


@implements("numpy.linalg.inv")
def inv(a: Array) -> Array:
    a = as_square(a)
    n = a.shape[-1]
    result = np.empty(a.shape, result_dtype(a))

    def invert(matrix: Array, inverse: Array) -> None:
        columns = unit_columns(n, n, result.dtype)
        solve_columns(matrix, columns)
        inverse[:] = columns.T

    if is_tiny_stack(a):
        solve_stack(a, np.broadcast_to(np.eye(n), a.shape), result)
    else:
        for_each(a.shape[:-2], invert, a, result)
    return result


def _log_determinants(a: Array) -> tuple[Array, Array]:
    signs = np.empty(a.shape[:-2], working_dtype(a.dtype))
    logarithms = np.empty(a.shape[:-2])

    def measure(matrix: Array, sign_out: Array, logarithm_out: Array) -> None:
        lu = columns_of(matrix, matrix.dtype)
        pivots = np.empty(lu.shape[0], np.int32)
        singular = factor_lu(lu, pivots)
        sign, logarithm = lu.dtype.type(1), np.float64(0.0)
        for k in range(lu.shape[0]):
            pivot = lu[k, k]
            if lu.dtype.kind == "c":
                sign *= pivot / abs(pivot)
            elif pivot < 0.0:
                sign = -sign
            if pivots[k] != k + 1:
                sign = -sign
            logarithm += np.log(abs(pivot))
        sign_out[...] = lu.dtype.type(0) if singular else sign
        logarithm_out[...] = np.float64(-np.inf) if singular else logarithm

    if is_tiny_stack(a):
        measure_stack(a, signs, logarithms)
    else:
        for_each(a.shape[:-2], measure, a, signs, logarithms)
    return signs[()], logarithms[()]


@implements("numpy.linalg.slogdet")
def slogdet(a: Array) -> Array:
    a = as_square(a)
    dtype = result_dtype(a)
    sign, logarithm = _log_determinants(a)
    logarithm = logarithm.astype(real_dtype(dtype))
    return record("SlogdetResult", True, sign=sign.astype(dtype), logabsdet=logarithm)


@implements("numpy.linalg.det")
def det(a: Array) -> Array:
    a = as_square(a)
    sign, logarithm = _log_determinants(a)  # as NumPy does, so that no partial product overflows
    return (sign * np.exp(logarithm)).astype(result_dtype(a))


@implements("numpy.linalg.cholesky")
def cholesky(a: Array, /, *, upper: bool = False) -> Array:
    a = as_square(a)
    result = np.empty(a.shape, result_dtype(a))

    def factorise(matrix: Array, factor: Array) -> None:
        if upper:
            factor[:] = factor_cholesky(matrix.T, result.dtype)
        else:
            factor[:] = factor_cholesky(matrix, result.dtype).T

    if not is_tiny_stack(a):
        for_each(a.shape[:-2], factorise, a, result)
    elif upper:
        cholesky_stack(a.mT, result.mT)
    else:
        cholesky_stack(a, result)
    return result


@implements("numpy.linalg.qr")
def qr(a: Array, mode: str = "reduced") -> Array:
    if mode not in ("reduced", "complete", "r"):
        refuse("this mode of qr", 'use mode="reduced", "complete" or "r"')
    a = as_matrices(a)
    stack, (m, n), dtype = a.shape[:-2], a.shape[-2:], result_dtype(a)
    k = m if mode == "complete" else min(m, n)
    unitary = np.empty((*stack, m, 0 if mode == "r" else k), dtype)
    triangle = np.empty((*stack, k, n), dtype)

    def factorise(matrix: Array, q: Array, r: Array) -> None:
        factors = columns_of(matrix, dtype)
        tau = factor_qr(factors)
        r[:] = np.triu(factors.T[:k])
        if mode != "r":
            columns = unit_columns(k, m, dtype)
            multiply_by_q(factors, tau, 0, columns)
            q[:] = columns.T

    for_each(stack, factorise, a, unitary, triangle)
    return triangle if mode == "r" else record("QRResult", True, Q=unitary, R=triangle)


@implements("numpy.linalg.matrix_power")
def matrix_power(a: Array, n: int) -> Array:
    a = as_square(a)
    require(isinstance(n, (int, np.integer)), "TypeError", "exponent must be an integer", "use int")
    # The inverse of integers has another dtype.
    if known(n < 0) or (a.dtype.kind not in "fc" and not guarded(n >= 0) and hoped(n < 0)):
        a, n = inv(a), -n
    if known(n == 1):
        return a
    if known(n == 2):
        return a @ a
    square = a.copy()
    if a.dtype.kind not in "fc":
        require(
            n >= 0,
            "ValueError",
            "a negative power of an integer matrix changes its dtype",
            "convert the matrix with .astype(float) first",
        )
    elif n < 0:
        square[...] = inv(a)
    result = np.empty(a.shape, a.dtype)
    result[...] = np.eye(a.shape[-1], dtype=a.dtype)
    bits = abs(int(n))
    started = False  # multiplying by the identity would turn infinities into NaN
    while bits > 0:
        if bits % 2 == 1:
            if started:
                result[...] = result @ square
            else:
                result[...] = square
            started = True
        bits //= 2
        if bits > 0:
            square[...] = square @ square
    return result
