"""Hypergeometric functions, where their power series keep their digits."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    procedure,
    require,
)
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ROUND_OFF, is_pole

_MOST_TERMS = 200000


def _series(ratio: Function, settled: Array, share: Array) -> Array:
    """From the index `settled` on, a small term is at least this share of all that follow."""
    term, total, size, k = ONE, ONE, ONE, 0
    while k < _MOST_TERMS and term != 0.0 and size < INF:
        term *= ratio(np.float64(k))
        total, size, k = total + term, size + abs(term), k + 1
        if k > settled and abs(term) < 0.1 * ROUND_OFF * share * abs(total):
            break
    is_exact = k < _MOST_TERMS and size < INF and size <= 1e4 * abs(total)
    text = "a hypergeometric function is compiled where its series converges without cancelling"
    require(is_exact, "NotImplementedError", text)
    return total


@implements("special.hyp1f1")
@procedure
def hyp1f1(a: Array, b: Array, x: Array) -> Array:
    if np.isnan(a + b + x):
        return NAN
    require(not is_pole(b), "NotImplementedError", "hyp1f1 is not compiled for a whole b <= 0")
    if is_pole(a) and a > -_MOST_TERMS and b > 0.0:  # a multiple of Laguerre's polynomial
        before, value = ONE, ONE
        for k in range(int(np.int64(-a))):
            before, value = value, ((2 * k + b - x) * value - k * before) / (k + b)
        return value
    top, factor = (b - a, np.exp(x)) if x < 0.0 else (a, ONE)  # Kummer's transformation
    return factor * _series(lambda k: (top + k) * abs(x) / ((b + k) * (k + 1)), abs(x) - b, ONE)


@implements("special.hyp2f1")
@procedure
def hyp2f1(a: Array, b: Array, c: Array, x: Array) -> Array:
    if np.isnan(a + b + c + x):
        return NAN
    text = "hyp2f1 is compiled for x below 1, and not for a whole c <= 0"
    require(x < 1.0 and not is_pole(c), "NotImplementedError", text)
    p, q, z, factor = np.minimum(a, b), np.maximum(a, b), x, ONE
    if x < 0.0 and not (is_pole(a) or is_pole(b)):  # Pfaff's transformation
        p, q = (p, q) if q <= c else (q, p)
        q, z, factor = c - q, x / (x - 1.0), (1.0 - x) ** -p
    settled = abs(p) + abs(q) + abs(c)
    return factor * _series(lambda k: (p + k) * (q + k) * z / ((c + k) * (k + 1)), settled, 1 - z)
