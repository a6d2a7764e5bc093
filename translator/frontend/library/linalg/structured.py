"""Matrices with a pattern, and the matrix exponential."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require
from ndport.translator.frontend.library.linalg.matrices import (
    as_square,
    conjugate,
    for_each,
    result_dtype,
    working_dtype,
)
from ndport.translator.frontend.library.linalg.scipy_linalg import checked

# Padé approximants of exp, and the norms up to which they are exact in double precision. From
# Al-Mohy and Higham, "A new scaling and squaring algorithm for the matrix exponential" (2009).
_PADE_7 = (17297280.0, 8648640.0, 1995840.0, 277200.0, 25200.0, 1512.0, 56.0, 1.0)
_PADE_13 = (
    *(64764752532480000.0, 32382376266240000.0, 7771770303897600.0, 1187353796428800.0),
    *(129060195264000.0, 10559470521600.0, 670442572800.0, 33522128640.0, 1323241920.0),
    *(40840800.0, 960960.0, 16380.0, 182.0, 1.0),
)
_REACH_7, _REACH_13 = 0.95, 4.25
_ERROR_13 = 2.0**53 / 113250775606021113483283660800000000.0  # its first term, in round-offs


def _vector(c: Array) -> Array:
    c = np.atleast_1d(c)
    if c.ndim > 1:
        refuse("a stack of structured matrices", "pass one vector, as with .ravel()")
    return c


def _windows(values: Array, rows: int, columns: int) -> Array:
    result = np.empty((rows, columns), values.dtype)
    for i in range(rows):
        for j in range(columns):
            result[i, j] = values[i + j]
    return result


@implements("scipy.linalg.toeplitz")
def toeplitz(c: Array, r: Array = None) -> Array:
    c = _vector(c)
    r = conjugate(c) if r is None else _vector(r)
    return _windows(np.concatenate((c[::-1], r[1:])), len(c), len(r))[::-1].copy()


@implements("scipy.linalg.hankel")
def hankel(c: Array, r: Array = None) -> Array:
    c = _vector(c)
    r = np.zeros_like(c) if r is None else _vector(r)
    return _windows(np.concatenate((c, r[1:])), len(c), len(r))


@implements("scipy.linalg.circulant")
def circulant(c: Array) -> Array:
    c = _vector(c)
    return _windows(np.concatenate((c[::-1], c[:0:-1])), len(c), len(c))[::-1].copy()


@implements("scipy.linalg.block_diag")
def block_diag(*arrs: Array) -> Array:
    blocks = [np.atleast_2d(each) for each in arrs]
    if not blocks or any(each.ndim > 2 for each in blocks):
        refuse("block_diag of no matrix, or of stacks", "pass matrices")
    shape = sum(each.shape[0] for each in blocks), sum(each.shape[1] for each in blocks)
    result = np.zeros(shape, np.result_type(*[each.dtype for each in blocks]))
    row, column = 0, 0
    for block in blocks:
        result[row : row + block.shape[0], column : column + block.shape[1]] = block
        row, column = row + block.shape[0], column + block.shape[1]
    return result


@implements("scipy.linalg.solve_toeplitz")
def solve_toeplitz(c_or_cr: Array, b: Array, check_finite: bool = True) -> Array:
    c = _vector(checked(c_or_cr[0] if isinstance(c_or_cr, tuple) else c_or_cr, check_finite))
    r = _vector(checked(c_or_cr[1], check_finite)) if isinstance(c_or_cr, tuple) else conjugate(c)
    b = checked(b, check_finite)
    require(len(c) == len(r) == len(b), "ValueError", "incompatible dimensions")
    x = np.zeros(b.shape, working_dtype(np.result_type(c, r, b)))
    for_each(b.shape[:0:-1], lambda side, out: _levinson(c, r, side, out), b.T, x.T)
    return x


def _levinson(c: Array, r: Array, b: Array, x: Array) -> None:
    """Grows the solution, and the first and last columns of the inverse, one order at a time."""
    n = len(c)
    first, last = np.zeros(n, x.dtype), np.zeros(n, x.dtype)  # `last` is kept at the far end
    for k in range(n):
        below, above, reached = x.dtype.type(0), x.dtype.type(0), x.dtype.type(0)
        for i in range(k):
            below += c[k - i] * first[i]
            above += r[i + 1] * last[n - k + i]
            reached += c[k - i] * x[i]
        pivot = 1.0 - below * above if k > 0 else x.dtype.type(c[0])
        if pivot == 0.0:
            raise np.linalg.LinAlgError("Singular principal minor")
        if k == 0:
            first[0] = last[n - 1] = 1.0
        inverse, missing = 1.0 / pivot, b[k] - reached
        for i in range(k + 1):
            f, g = first[i], last[n - 1 - k + i]
            first[i], g = (f - below * g) * inverse, (g - above * f) * inverse
            last[n - 1 - k + i] = g
            x[i] += missing * g


@implements("scipy.linalg.expm")
def expm(A: Array) -> Array:
    a = as_square(A)
    result = np.empty(a.shape, result_dtype(a))

    def exponentiate(matrix: Array, out: Array) -> None:
        out[...] = _exponential(matrix.astype(working_dtype(result.dtype), order="C"))

    for_each(a.shape[:-2], exponentiate, a, result)
    return result


def _norm(a: Array) -> Array:
    return np.max(np.sum(np.abs(a), axis=0), initial=0.0)


def _halvings(a: Array, a4: Array, a6: Array) -> int:
    """Powers bound the error better than the norm does, unless they are small by cancellation."""
    reach = np.maximum(_norm(a4) ** (1 / 4), _norm(a6) ** (1 / 6))
    count = np.maximum(np.ceil(np.log2(reach / _REACH_13)), 0.0)
    sizes, sums = np.abs(a) * np.exp2(-count), np.ones(len(a))
    step = 0
    while step < 2 * len(_PADE_13) - 1:
        sums[:] = sums @ sizes
        step += 1
    error = _ERROR_13 * np.max(sums, initial=0.0) / _norm(sizes)
    count += np.fmax(np.ceil(np.log2(error) / 26), 0.0)
    return int(np.int64(count if count < 1100.0 else np.float64(0.0)))


def _exponential(a: Array) -> Array:
    a2 = a @ a
    a4 = a2 @ a2
    a6 = a4 @ a2
    unit = np.eye(len(a))

    def terms(c: Array) -> Array:
        return c[0] * unit + c[1] * a2 + c[2] * a4 + c[3] * a6

    even, odd, halvings = np.empty_like(a), np.empty_like(a), 0
    if _norm(a) <= _REACH_7:
        even[...], odd[...] = terms(_PADE_7[0::2]), terms(_PADE_7[1::2])
    else:
        halvings = _halvings(a, a4, a6)
        scale = np.exp2(-np.float64(halvings))
        a *= scale
        a2 *= scale**2
        a4 *= scale**4
        a6 *= scale**6
        even[...] = terms(_PADE_13[0::2]) + a6 @ terms((0.0, *_PADE_13[8::2]))
        odd[...] = terms(_PADE_13[1::2]) + a6 @ terms((0.0, *_PADE_13[9::2]))
    odd = a @ odd
    result = np.linalg.solve(even - odd, even + odd)
    for _ in range(halvings):
        result[...] = result @ result
    return result


@implements("scipy.linalg.polar")
def polar(a: Array, side: str = "right") -> tuple[Array, Array]:
    require(side in ("right", "left"), "ValueError", "side must be 'right' or 'left'")
    u, s, vh = np.linalg.svd(checked(a, True), full_matrices=False)
    return u @ vh, (vh.conj().T * s) @ vh if side == "right" else (u * s) @ u.conj().T


@implements("scipy.linalg.orthogonal_procrustes")
def orthogonal_procrustes(A: Array, B: Array, check_finite: bool = True) -> tuple[Array, Array]:
    a, b = checked(A, check_finite), checked(B, check_finite)
    require(a.ndim == 2 and a.shape == b.shape, "ValueError", "A and B must have one shape")
    u, s, vh = np.linalg.svd(a.conj().T @ b)
    return u @ vh, np.sum(s)
