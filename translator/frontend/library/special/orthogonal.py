"""Orthogonal polynomials of a whole degree, by their recurrences."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    procedure,
    require,
)
from ndport.translator.frontend.library.special.series import NAN, ONE, ZERO, is_whole, parity


def _recur(n: Array, step: Function) -> Array:
    """step(k, p[k - 1], p[k]) is p[k + 1], and p[0] is 1."""
    before, value = ZERO, ONE
    for k in range(int(np.int64(n))):
        before, value = value, step(np.float64(k), before, value)
    return value


@implements("special.eval_legendre")
def legendre(n: Array, x: Array) -> Array:
    degree = -n - 1.0 if n < 0.0 else n
    return _recur(degree, lambda k, q, p: ((2 * k + 1) * x * p - k * q) * (1 / (k + 1)))


@implements("special.eval_chebyt")
def chebyt(n: Array, x: Array) -> Array:
    return _recur(abs(n), lambda k, q, p: 2 * x * p - q if k > 0 else x)


@implements("special.eval_chebyu")
def chebyu(n: Array, x: Array) -> Array:
    return np.sign(n + 1.0) * _recur(abs(n + 1.0) - 1.0, lambda k, q, p: 2 * x * p - q)


@implements("special.eval_hermite")
def hermite(n: Array, x: Array) -> Array:
    return NAN if n < 0.0 or x != x else _recur(n, lambda k, q, p: 2 * (x * p - k * q))


@implements("special.eval_hermitenorm")
def hermitenorm(n: Array, x: Array) -> Array:
    return NAN if n < 0.0 or x != x else _recur(n, lambda k, q, p: x * p - k * q)


@implements("special.eval_genlaguerre")
def genlaguerre(n: Array, alpha: Array, x: Array) -> Array:
    if not alpha > -1.0 or x != x:
        return NAN
    if n < 0.0:
        return ZERO
    return _recur(n, lambda k, q, p: ((2 * k + 1 + alpha - x) * p - (k + alpha) * q) / (k + 1))


@implements("special.eval_laguerre")
def laguerre(n: Array, x: Array) -> Array:
    return genlaguerre(n, ZERO, x)


@implements("special.eval_gegenbauer")
def gegenbauer(n: Array, alpha: Array, x: Array) -> Array:
    if not alpha > -0.5 or x != x:
        return NAN
    if n < 0.0:
        return ZERO
    return _recur(n, lambda k, q, p: (2 * (k + alpha) * x * p - (k + 2 * alpha - 1) * q) / (k + 1))


@implements("special.eval_jacobi")
def jacobi(n: Array, alpha: Array, beta: Array, x: Array) -> Array:
    is_classical = n >= 0.0 and not (alpha <= -1.0 or beta <= -1.0)
    require(
        is_classical,
        "NotImplementedError",
        "eval_jacobi is compiled for n >= 0 and alpha, beta > -1",
    )

    def step(k: Array, q: Array, p: Array) -> Array:
        s = 2 * k + alpha + beta
        if k == 0.0:
            return 0.5 * (alpha - beta + (s + 2) * x)
        rising = (s + 1) * (s * (s + 2) * x + alpha * alpha - beta * beta)
        falling = 2 * (k + alpha) * (k + beta) * (s + 2)
        return (rising * p - falling * q) / (2 * (k + 1) * (k + alpha + beta + 1) * s)

    return _recur(n, step)


@implements("special.lpmv")
@procedure
def associated_legendre(m: Array, v: Array, x: Array) -> Array:
    require(is_whole(v), "NotImplementedError", "lpmv is compiled for whole degrees only")
    degree, order = -v - 1.0 if v < 0.0 else v, abs(m)
    if not is_whole(m) or m < -degree or x != x or (m != 0.0 and abs(x) > 1.0):
        return NAN
    if m > degree:
        return ZERO
    start, root = ONE, np.sqrt((1.0 - x) * (1.0 + x))
    for j in range(int(np.int64(order))):
        start *= -(2 * j + 1) * root
        if m < 0.0:
            start /= (degree - j) * (degree + j + 1)

    def step(k: Array, q: Array, p: Array) -> Array:
        return ((2 * (k + order) + 1) * x * p - (k + 2 * order) * q) / (k + 1)

    return start * _recur(degree - order, step) * (parity(m) if m < 0.0 else ONE)
