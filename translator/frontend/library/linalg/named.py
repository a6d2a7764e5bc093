"""Matrices that `scipy.linalg` builds from a formula."""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
)


def _vectors(*given: Array) -> list[Array]:
    if any(np.ndim(each) > 1 for each in given):
        refuse("a stack of structured matrices", "pass one vector, as with .ravel()")
    return [np.atleast_1d(each) for each in given]


@implements("scipy.linalg.hilbert")
def hilbert(n: int) -> Array:
    return 1.0 / (np.arange(n)[:, None] + np.arange(n) + 1.0)


@implements("scipy.linalg.hadamard")
def hadamard(n: int, dtype: Array = int) -> Array:
    require(n > 0 and n & (n - 1) == 0, "ValueError", "n is no power of 2")
    is_odd = np.bitwise_count(np.arange(n)[:, None] & np.arange(n)) & 1
    return np.where(is_odd, -1, 1).astype(dtype)


@implements("scipy.linalg.dft")
def dft(n: int, scale: str | None = None) -> Array:
    require(scale in (None, "sqrtn", "n"), "ValueError", "the scale is unknown")
    roots = np.exp(-2j * np.pi * np.arange(n) / n)
    matrix = roots[np.arange(n)[:, None] * np.arange(n) % max(n, 1)]
    return matrix if scale is None else matrix / (n if scale == "n" else math.sqrt(n))


def _under_row(first: Array, below: Array) -> Array:
    require(len(first) > 0, "ValueError", "there are too few coefficients")
    matrix = np.zeros((len(first), len(first)), np.result_type(first, below))
    matrix[0], matrix[np.arange(1, len(first)), np.arange(len(first) - 1)] = first, below
    return matrix


@implements("scipy.linalg.companion")
def companion(a: Array) -> Array:
    (a,) = _vectors(a)
    require(len(a) > 1 and a[0] != 0, "ValueError", "give two coefficients, the first not zero")
    return _under_row(-a[1:] / (1.0 * a[0]), 1)


@implements("scipy.linalg.leslie")
def leslie(f: Array, s: Array) -> Array:
    f, s = _vectors(f, s)
    require(len(f) == len(s) + 1 > 1, "ValueError", "s must be one shorter than f, and not empty")
    return _under_row(f, s)


@implements("scipy.linalg.convolution_matrix")
def convolution_matrix(a: Array, n: int, mode: str = "full") -> Array:
    (a,) = _vectors(a)
    require(n > 0 and len(a) > 0, "ValueError", "a length is not positive")
    require(mode in ("full", "same", "valid"), "ValueError", "the mode is unknown")
    full, overlap = np.zeros((len(a) + n - 1, n), a.dtype), min(len(a), n) - 1
    for j in range(n):
        full[j : j + len(a), j] = a
    if mode == "same":
        return full[overlap // 2 : len(full) - (overlap + 1) // 2].copy()
    return full if mode == "full" else full[overlap : len(full) - overlap].copy()


@implements("scipy.linalg.diagsvd")
def diagsvd(s: Array, M: int, N: int) -> Array:
    (s,) = _vectors(s)
    require(len(s) == min(M, N), "ValueError", "the length of s does not fit")
    matrix = np.zeros((M, N), s.dtype)
    matrix[np.arange(len(s)), np.arange(len(s))] = s
    return matrix


@implements("scipy.linalg.khatri_rao")
def khatri_rao(a: Array, b: Array) -> Array:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 2 or b.ndim != 2:
        refuse("khatri_rao of other than two matrices", "loop over the stack")
    require(a.shape[1] == b.shape[1], "ValueError", "the numbers of columns differ")
    return (a[:, None] * b).reshape(len(a) * len(b), a.shape[1])


@implements("scipy.linalg.solve_circulant")
def solve_circulant(c: Array, b: Array, singular: str = "raise") -> Array:
    (c,), b = _vectors(c), np.atleast_1d(b)
    require(len(c) == len(b), "ValueError", "the lengths of c and b differ")
    require(b.size > 0, "NotImplementedError", "solve_circulant is not compiled for no elements")
    values = np.fft.fft(c)
    is_lost = np.abs(values) <= np.max(np.abs(values)) * len(c) * 2.0**-52
    require(singular != "raise" or not np.any(is_lost), "LinAlgError", "the matrix is singular")
    x = np.fft.ifft(np.where(is_lost, 0, np.fft.fft(b.T) / values)).T
    return x if "c" in (c.dtype.kind, b.dtype.kind) else x.real
