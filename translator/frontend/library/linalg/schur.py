"""The complex Schur form, and what rests on it: Sylvester's equations and square roots."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import adjoint
from ndport.translator.frontend.library.linalg.scipy_linalg import checked, checked_matrix
from ndport.translator.frontend.library.linalg.triangular import pivot_size

_EPSILON = 2.0**-52


def _rotate(t: Array, z: Array, k: int, x: Array, y: Array, first: int, last: int) -> None:
    """The similarity in the plane of k and k + 1 that takes (x, y) to the first axis."""
    size = np.hypot(abs(x), abs(y))
    if y != 0:
        c, s = x / size, y / size
        for j in range(first, len(t)):
            u, v = t[k, j], t[k + 1, j]
            t[k, j], t[k + 1, j] = np.conj(c) * u + np.conj(s) * v, c * v - s * u
        for i in range(last + 1):
            u, v = t[i, k], t[i, k + 1]
            t[i, k], t[i, k + 1] = c * u + s * v, np.conj(c) * v - np.conj(s) * u
        for j in range(len(t)):
            u, v = z[k, j], z[k + 1, j]
            z[k, j], z[k + 1, j] = np.conj(c) * u + np.conj(s) * v, c * v - s * u


def _shift(t: Array, k: int) -> Array:
    """The eigenvalue of the block that ends at k which is nearer to its last element."""
    half, product = (t[k - 1, k - 1] - t[k, k]) / 2, t[k - 1, k] * t[k, k - 1]
    root = np.sqrt(half * half + product)
    far = half + root if abs(half + root) > abs(half - root) else half - root
    return t[k, k] - product / far if far != 0 else t[k, k]


@procedure
def triangularise(t: Array, z: Array) -> bool:
    """Replaces t by the triangle z t z^H, and the identity z by that. False if QR steps stall."""
    n = len(t)
    for j in range(n - 2):
        for i in range(n - 2, j, -1):
            _rotate(t, z, i, t[i, j], t[i + 1, j], j, n - 1)
            t[i + 1, j] = 0
    last, steps = n - 1, 0
    while last > 0 and steps < 300:
        first = last
        while first > 0:
            near = pivot_size(t[first, first]) + pivot_size(t[first - 1, first - 1])
            if pivot_size(t[first, first - 1]) <= _EPSILON * near + 1e-290:
                t[first, first - 1] = 0
                break
            first -= 1
        if first == last:
            last, steps = last - 1, 0
            continue
        steps += 1
        shift = _shift(t, last) + (steps % 10 == 0) * abs(t[last, last - 1]) * (0.75 + 0.25j)
        x, y = t[first, first] - shift, t[first + 1, first]
        for k in range(first, last):
            _rotate(t, z, k, x, y, max(k - 1, first), min(k + 2, last))
            if k > first:
                t[k + 1, k - 1] = 0
            x, y = t[k + 1, k], t[min(k + 2, last), k]
    return last <= 0


def _schur(a: Array) -> tuple[Array, Array]:
    t, z = a.astype(np.complex128, order="C"), np.eye(len(a), dtype=np.complex128)
    require(triangularise(t, z), "LinAlgError", "the Schur form was not found")
    return t, z


def _narrowed(x: Array, *given: Array) -> Array:
    dtype = np.result_type(*given)
    return (x if dtype.kind == "c" else x.real).astype(dtype)


@procedure
def solve_triangles(s: Array, t: Array, is_discrete: bool, y: Array) -> bool:
    """Overwrites the right side of s y + y t^H, or of y - s y t^H. False if that is singular."""
    m, n = y.shape
    row = np.empty(n, y.dtype)
    for i in range(m - 1, -1, -1):
        row[:] = 0  # of s y
        for k in range(i + 1, m):
            row += s[i, k] * y[k]
        for j in range(n - 1, -1, -1):
            known, own = np.complex128(0), np.conj(t[j, j])
            for k in range(j + 1, n):
                known += (row[k] if is_discrete else y[i, k]) * np.conj(t[j, k])
            pivot = 1 - s[i, i] * own if is_discrete else s[i, i] + own
            if abs(pivot) <= _EPSILON * (1 if is_discrete else abs(own)):
                return False
            y[i, j] = (y[i, j] + (known + row[j] * own if is_discrete else -known - row[j])) / pivot
            row[j] += s[i, i] * y[i, j]
    return True


def _solved(a: Array, b: Array, q: Array, is_discrete: bool) -> Array:
    """b is the adjoint of the right factor, or None where that is a."""
    factors = [a, a if b is None else b]
    if any(x.dtype.kind != "c" for x in factors) and np.result_type(*factors, q).kind == "c":
        # SciPy takes the real Schur form for a triangle there, and does not solve the equation.
        refuse("real and complex matrices in one equation", "convert all with .astype(complex)")
    s, u = _schur(a)
    t, v = (s, u) if b is None else _schur(b)
    require(q.shape == (len(s), len(t)), "ValueError", "the right-hand side has the wrong shape")
    y = u @ q @ adjoint(v)
    require(solve_triangles(s, t, is_discrete, y), "LinAlgError", "the equation is singular")
    return _narrowed(adjoint(u) @ y @ v, *factors, q)


@implements("scipy.linalg.solve_sylvester")
def solve_sylvester(a: Array, b: Array, q: Array) -> Array:
    a, b = checked_matrix(a, True), checked_matrix(b, True)
    return _solved(a, adjoint(b), checked(q, False), False)


@implements("scipy.linalg.solve_continuous_lyapunov", "scipy.linalg.solve_lyapunov")
def solve_continuous_lyapunov(a: Array, q: Array) -> Array:
    return _solved(checked_matrix(a, True), None, checked_matrix(q, True), False)


@implements("scipy.linalg.solve_discrete_lyapunov")
def solve_discrete_lyapunov(a: Array, q: Array, method: str | None = None) -> Array:
    require(method in (None, "direct", "bilinear"), "ValueError", "unknown solver")
    a = checked_matrix(a, True)
    return _solved(a.astype(np.result_type(a, np.float64)), None, checked_matrix(q, True), True)


@implements("scipy.linalg.sqrtm")
def sqrtm(A: Array) -> Array:
    a = checked_matrix(A, True)
    t, z = _schur(a)
    values, n = np.diagonal(t), len(a)
    margin = 1e-12 * np.max(abs(values), initial=0.0)
    is_clear = np.all((values.real > margin) | (abs(values.imag) > 1e4 * margin))
    require(
        is_clear,
        "NotImplementedError",
        "sqrtm is compiled for eigenvalues off 0 and the negative axis",
    )
    for j in range(n):
        t[j, j] = np.sqrt(t[j, j])
        for i in range(j - 1, -1, -1):
            for k in range(i + 1, j):
                t[i, j] -= t[i, k] * t[k, j]
            t[i, j] /= t[i, i] + t[j, j]
    return _narrowed(adjoint(z) @ t @ z, a)
