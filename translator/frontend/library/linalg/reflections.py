"""Householder reflections and plane rotations, with LAPACK's signs. Matrices are held as columns.

A reflection is I - tau v v^H. It is stored where it made zeros, without the leading 1 of v.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, lapack, procedure
from ndport.translator.frontend.library.linalg.matrices import (
    LAPACK_BLOCK,
    PANEL,
    conjugate,
    is_complex,
    require_success,
    squared_modulus,
    wants_lapack,
    workspace_length,
)

_LAPACK_BLOCK_FACTOR = 65 * 64  # workspace for the triangular factor of a block of reflections


def factor_qr(a: Array) -> Array:
    """Overwrites `a` with R and the reflections of Q, and returns their factors tau."""
    n, m = a.shape
    tau = np.empty(min(m, n), a.dtype)
    if not wants_lapack(min(m, n)):
        qr_factor(a, tau)
    elif m > 0 and n > 0:
        work, info = np.empty(min(LAPACK_BLOCK, m) * n, a.dtype), np.zeros(1, np.int32)
        lapack("?geqrf", m, n, a, m, tau, work, workspace_length(work, max(m, n)), info)
        require_success(info)
    return tau


def multiply_by_q(v: Array, tau: Array, shift: int, c: Array) -> None:
    """Multiplies c by all reflections. Reflection k starts in row k + shift."""
    count, m = c.shape
    if not wants_lapack(tau.size):
        apply_reflections(v, tau, shift, c)
    elif count > 0 and tau.size > 0:
        work = np.empty(min(LAPACK_BLOCK, m) * count + _LAPACK_BLOCK_FACTOR, c.dtype)
        length, info = workspace_length(work, max(m, count)), np.zeros(1, np.int32)
        routine = "zunmqr" if is_complex(c) else "dormqr"
        operands = (v[:, shift:], m, tau, c[:, shift:], m)
        lapack(routine, "L", "N", m - shift, count, tau.size, *operands, work, length, info)
        require_success(info)


@procedure
def make_reflection(a: Array, j: int, top: int) -> Array:
    """Reflects a[j, top:] onto a real multiple of its first axis, and returns tau."""
    m = a.shape[1]
    head = a[j, top]
    largest = abs(head.imag)
    for i in range(top + 1, m):
        largest = np.maximum(largest, abs(a[j, i]))
    tau = a.dtype.type(0)
    if largest != 0.0:
        largest = np.maximum(largest, abs(head.real))
        squares = np.float64(0.0)
        for i in range(top, m):
            squares += squared_modulus(a[j, i] / largest)
        beta = -np.copysign(largest * np.sqrt(squares), head.real)
        tau = (beta - head) / beta
        for i in range(top + 1, m):
            a[j, i] /= head - beta
        a[j, top] = beta
    return tau


def reflect(v: Array, k: int, top: int, tau: Array, c: Array, j: int) -> None:
    """Applies the reflection in v[k, top:] to column j of c."""
    m = c.shape[1]
    weight = c[j, top]
    for i in range(top + 1, m):
        weight += conjugate(v[k, i]) * c[j, i]
    weight *= tau
    c[j, top] -= weight
    for i in range(top + 1, m):
        c[j, i] -= weight * v[k, i]


@procedure
def qr_factor(a: Array, tau: Array) -> None:
    """Householder's QR factorisation, a panel of columns at a time."""
    n = a.shape[0]
    for start in range(0, n, PANEL):
        stop = min(start + PANEL, n)
        for k in range(min(stop, tau.size)):
            if k >= start:
                tau[k] = make_reflection(a, k, k)
            for j in range(max(start, k + 1), stop):
                reflect(a, k, k, conjugate(tau[k]), a, j)


@procedure
def apply_reflections(v: Array, tau: Array, shift: int, c: Array) -> None:
    """Multiplies the columns c by a product of Householder reflections."""
    count = c.shape[0]
    for start in range(0, count, PANEL):
        for k in range(tau.size - 1, -1, -1):
            for j in range(start, min(start + PANEL, count)):
                reflect(v, k, k + shift, tau[k], c, j)


def rotation(f: Array, g: Array) -> tuple[Array, Array, Array]:
    """(c, s, r) of the rotation that takes (f, g) to (r, 0)."""
    r = np.copysign(np.hypot(f, g), g * g if f == 0.0 else f)
    c = np.float64(1.0) if r == 0.0 else f / r
    s = np.float64(0.0) if r == 0.0 else g / r
    return c, s, r


@procedure
def rotate(a: Array, first: int, second: int, c: Array, s: Array, start: int, stop: int) -> None:
    """Rotates a stretch of two columns into each other."""
    for i in range(start, stop):
        x = a[first, i]
        y = a[second, i]
        a[first, i] = c * x + s * y
        a[second, i] = c * y - s * x
