"""Algebraic Riccati equations, by the sign function of a Hamiltonian matrix.

The error of a solution satisfies an equation of the same kind, so further rounds refine it.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.linalg.scipy_linalg import checked

_EPSILON = 2.0**-52
_UNSOLVED = "the Riccati equation has no stabilising solution that can be found"


def _size(a: Array) -> Array:
    return np.max(np.sum(np.abs(a), axis=0))


@procedure
def take_sign(h: Array) -> bool:
    """Newton's iteration, scaled while it is far. False if an eigenvalue is nearly imaginary."""
    change = np.float64(1.0)
    for _ in range(45):
        inverse = np.linalg.inv(h)
        scale = np.sqrt(_size(inverse) / _size(h)) if change > 0.01 else np.float64(1.0)
        following = 0.5 * (scale * h + inverse / scale)
        before, change = change, _size(following - h) / _size(following)
        h[...] = following
        if change < 1e-11 or (before < 1e-5 and change > before / 2):
            return True
    return False


def _stabilising(a: Array, g: Array, q: Array, is_discrete: bool) -> Array:
    n, unit = len(a), np.eye(len(a))
    scale = np.sqrt(_size(q) / _size(g)) if _size(q) * _size(g) > 0 else np.float64(1.0)
    h = np.block([[a, -scale * g], [q / -scale, -a.T]])
    if is_discrete:  # the Cayley transform of the symplectic pencil
        plus = np.block([[a + unit, scale * g], [q / -scale, unit + a.T]])
        h[...] = np.linalg.solve(plus, h + np.diag(np.repeat([-1.0, 1.0], n)))
    require(take_sign(h), "LinAlgError", _UNSOLVED)
    h += np.eye(2 * n)
    basis, triangle = np.linalg.qr(h[:, n:])
    require(np.min(abs(np.diagonal(triangle))) > n * _EPSILON, "LinAlgError", _UNSOLVED)
    x = np.linalg.solve(triangle, basis.T @ h[:, :n])
    return -0.5 * scale * (x + x.T)


def _solved(given: Array, s: Array, is_discrete: bool) -> Array:
    matrices = [np.atleast_2d(checked(each, True)) for each in given]
    if any(each.dtype.kind == "c" or each.ndim > 2 for each in matrices):
        refuse("a Riccati equation of complex or stacked matrices", "pass real matrices")
    a, b, q, r = [each.astype(np.float64) for each in matrices]
    n, m = b.shape
    fits = a.shape == q.shape == (n, n) and r.shape == (m, m) and n > 0 and m > 0
    require(fits, "ValueError", "the shapes of the matrices do not fit")
    for each in (q, r):
        is_symmetric = _size(each - each.T) <= 100 * np.spacing(_size(each))
        require(is_symmetric, "ValueError", "q and r must be symmetric")
    require(
        np.linalg.slogdet(r)[0] != 0,
        "NotImplementedError",
        "the equation is compiled for a regular r",
    )
    inverse, x = np.linalg.inv(r), np.zeros((n, n))
    if s is not None:
        s = np.atleast_2d(checked(s, True))
        require(s.shape == b.shape, "ValueError", "b and s must have one shape")
        a, q = a - b @ inverse @ s.T, q - s @ inverse @ s.T
    for _ in range(6):
        if is_discrete:
            inverse[...] = np.linalg.inv(r + b.T @ x @ b)
        gain = inverse @ (b.T @ x @ a if is_discrete else b.T @ x)
        closed = a - b @ gain
        rest = closed.T @ x @ closed - x if is_discrete else closed.T @ x + x @ closed
        rest += q + gain.T @ r @ gain
        change = _stabilising(closed, b @ inverse @ b.T, 0.5 * (rest + rest.T), is_discrete)
        x += change
        if _size(change) <= 1e-7 * _size(x):
            return x
    raise np.linalg.LinAlgError(_UNSOLVED)


@implements("scipy.linalg.solve_continuous_are")
def solve_continuous_are(
    a: Array, b: Array, q: Array, r: Array, *, s: Array = None, balanced: bool = True
) -> Array:
    return _solved((a, b, q, r), s, False)


@implements("scipy.linalg.solve_discrete_are")
def solve_discrete_are(
    a: Array, b: Array, q: Array, r: Array, *, s: Array = None, balanced: bool = True
) -> Array:
    return _solved((a, b, q, r), s, True)
