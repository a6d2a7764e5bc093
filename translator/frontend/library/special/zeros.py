"""Special functions that are roots: Lambert's W, the zeros of Bessel's J, and Gauss's nodes."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    special_function,
)
from ndport.translator.frontend.library.special.series import INF, ONE


@implements("special._lambertw")
@procedure
def real_lambert(x: Array, branch: Array) -> Array:
    if x != x:
        return x
    is_real = x > -np.exp(-ONE) and (branch == 0.0 or (branch == -1.0 and x < 0.0))
    require(is_real, "NotImplementedError", "lambertw is compiled where its value is real")
    if x == 0.0 or x == INF:
        return x
    if x < -0.25:
        p = (1.0 + 2.0 * branch) * np.sqrt(np.maximum(2.0 * (np.e * x + 1.0), 1e-16))
        w = p - p * p / 3.0 - 1.0
    else:
        w = np.log1p(x) if branch == 0.0 else np.log(-x) - np.log(-np.log(-x))
    for _ in range(40):  # Newton's method on w + log(w / x)
        excess = w + (np.log(w / x) if abs(w) < 500.0 else np.log(abs(w)) - np.log(abs(x)))
        step = excess * w / (1.0 + w)
        w -= step
        if abs(step) <= 1e-9 * abs(w * (1.0 + w)) / (1.0 + abs(w)):
            break
    return w


@implements("scipy.special.lambertw")
def lambertw(z: Array, k: Array = 0) -> Array:
    if np.result_type(z).itemsize < 8:
        refuse("lambertw of this dtype", "convert it to float64")
    return special_function("_lambertw", z, k).astype(np.complex128)


@implements("scipy.special.jn_zeros")
def jn_zeros(n: Array, nt: Array) -> Array:
    """No zero lies below the order, and two are more than 3 apart."""
    is_valid = nt > 0 and n == np.floor(n) and nt == np.floor(nt)
    require(is_valid, "ValueError", "the order and the count must be whole, and the count positive")
    order, zeros = np.abs(np.float64(n)), np.empty(int(nt))
    x = order + 1.0
    for k in range(len(zeros)):
        while (special.jv(order, x + 0.5) > 0.0) == (k % 2 == 0):
            x += 0.5
        x += 0.25
        for _ in range(6):
            value = special.jv(order, x)
            x -= value / (order / x * value - special.jv(order + 1.0, x))
        zeros[k] = x
        x += 2.0
    return zeros


def _gauss(diagonal: Array, squares: Array, mass: Array) -> tuple[Array, Array]:
    """From the recurrence of orthonormal polynomials, whose squares sum to a weight's inverse."""
    n, beside = len(diagonal), np.sqrt(squares)
    require(n > 0, "ValueError", "the number of nodes must be positive")
    require(n <= 150, "NotImplementedError", "this rule is compiled for at most 150 nodes")
    nodes = np.linalg.eigvalsh(np.diag(diagonal) + np.diag(beside[1:n], -1))
    weights = np.empty(n)
    for i in range(n):
        for _ in range(2):
            before, value, total = 0.0 * ONE, ONE, 0.0 * ONE
            for k in range(n):
                total += value * value
                following = (nodes[i] - diagonal[k]) * value - beside[k] * before
                before, value = value, following / beside[k + 1]
            nodes[i] -= beside[n] * value * (before / total)  # Newton, with Christoffel's slope
            weights[i] = mass / total
    return nodes, weights


@implements("scipy.special.roots_hermite")
def roots_hermite(n: int) -> tuple[Array, Array]:
    nodes, weights = _gauss(np.zeros(n), np.arange(n + 1) / 2, np.sqrt(np.pi))
    return (nodes - nodes[::-1]) / 2, (weights + weights[::-1]) / 2


@implements("scipy.special.roots_hermitenorm")
def roots_hermitenorm(n: int) -> tuple[Array, Array]:
    nodes, weights = roots_hermite(n)
    return nodes * np.sqrt(2.0), weights * np.sqrt(2.0)


@implements("scipy.special.roots_genlaguerre")
def roots_genlaguerre(n: int, alpha: Array) -> tuple[Array, Array]:
    require(alpha >= -1, "ValueError", "alpha is below -1")
    require(alpha > -1, "NotImplementedError", "this rule is compiled for alpha above -1")
    k = np.arange(n + 1.0)
    return _gauss(2 * k[:-1] + 1 + alpha, k * (k + alpha), special.gamma(alpha + ONE))


@implements("scipy.special.roots_laguerre")
def roots_laguerre(n: int) -> tuple[Array, Array]:
    return roots_genlaguerre(n, 0.0)


@implements("scipy.special.roots_chebyt")
def roots_chebyt(n: int) -> tuple[Array, Array]:
    require(n > 0, "ValueError", "the number of nodes must be positive")
    return np.sin(np.pi * np.arange(1 - n, n, 2) / (2 * n)), np.full(n, np.pi / n)
