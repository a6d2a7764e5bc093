"""Exponential, trigonometric and complete elliptic integrals."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure
from ndport.translator.frontend.library.special.gamma import digamma
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ROUND_OFF, ZERO


@implements("special.expn")
@procedure
def expn(n: Array, x: Array) -> Array:
    n = np.trunc(n)
    if not (n >= 0.0 and x >= 0.0):
        return NAN
    if x == 0.0:
        return INF if n < 2.0 else 1.0 / (n - 1.0)
    if n == 0.0 or x == INF:
        return np.exp(-x) / x
    if x > 2.0 or n > 24.0:
        rest = ZERO
        for k in range(6 + int(np.int64(110.0 / np.maximum(x, 2.0))), 0, -1):
            rest = k * (n + (k - 1)) / (x + n + 2 * k - rest)
        return np.exp(-x) / (x + n - rest)
    term, total = ONE, ZERO
    for k in range(26):
        total += term * (digamma(n) - np.log(x)) if n == k + 1 else term / (n - (k + 1))
        term *= -x / (k + 1)
    return total


@implements("special.exp1")
def exp1(x: Array) -> Array:
    return expn(ONE, x)


@implements("special.expi")
@procedure
def expi(x: Array) -> Array:
    if not x > 0.0:
        return -expn(ONE, -x)
    term, total, k = ONE, ONE, ONE
    if x > 40.0:
        while k < 40.0 and term > ROUND_OFF:
            term *= k / x
            total, k = total + term, k + 1.0
        return x if x == INF else np.exp(x) / x * total
    while term > ROUND_OFF * total:
        term *= k * x / ((k + 1.0) * (k + 1.0))
        total, k = total + term, k + 1.0
    return np.euler_gamma + np.log(x) + x * total


@procedure
def elliptic(m: Array, complement: Array) -> tuple[Array, Array]:
    """K and E, by the arithmetic-geometric mean."""
    if complement == 0.0 or complement == INF:
        return (INF, ONE) if complement == 0.0 else (ZERO, INF)
    a, b, weight, total = ONE, np.sqrt(complement), ONE, 1.0 - 0.5 * m
    while abs(a - b) > 1e-4 * a:
        total -= weight * 0.25 * (a - b) * (a - b)
        a, b, weight = 0.5 * (a + b), np.sqrt(a * b), 2.0 * weight
    gap, mean = 0.25 * (a - b) * (a - b), 0.5 * (a + b)
    first = 0.5 * np.pi / (mean - 0.25 * gap / mean)
    return first, first * (total - weight * gap * (1.0 + 0.125 * gap / (mean * mean)))


@implements("special.ellipk")
def ellipk(m: Array) -> Array:
    return elliptic(m, 1.0 - m)[0]


@implements("special.ellipkm1")
def ellipkm1(p: Array) -> Array:
    return elliptic(1.0 - p, p)[0]


@implements("special.ellipe")
def ellipe(m: Array) -> Array:
    return elliptic(m, 1.0 - m)[1]
