"""The gamma function of a complex number, its logarithm and its logarithmic derivative.

The recurrence moves the argument to where Stirling's series holds. A sum of principal logarithms
on the way gives the principal branch.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    complex_of,
    implements,
    require,
    special_function,
)

_FAR = 10.0
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_HALF_LOG_TAU = 0.9189385332046728


def _is_pole(x: Array, y: Array) -> Array:
    is_served = -100 < x < 1e150 and abs(y) < 1e150
    require(is_served, "NotImplementedError", "it is compiled for a real part from -100 to 1e150")
    return y == 0 and x <= 0 and x == np.floor(x)


@implements("special._complex_loggamma")
def loggamma_of_parts(x: Array, y: Array) -> Array:
    if _is_pole(x, y):
        return np.complex128(complex(np.nan, np.nan))
    total = np.complex128(0)
    while x < _FAR:
        total -= np.log(complex_of(x, y))
        x += 1
    z, series = complex_of(x, y), np.complex128(0)
    for k in tuple(range(len(_BERNOULLI), 0, -1)):
        series = series / (z * z) + _BERNOULLI[k - 1] / (2 * k * (2 * k - 1))
    return total + ((z - 0.5) * np.log(z) - z + _HALF_LOG_TAU + series / z)


@implements("special._complex_digamma")
def digamma_of_parts(x: Array, y: Array) -> Array:
    if _is_pole(x, y):
        return np.complex128(complex(np.nan, np.nan))
    total = np.complex128(0)
    while x < _FAR:
        total -= 1 / complex_of(x, y)
        x += 1
    z, series = complex_of(x, y), np.complex128(0)
    for k in tuple(range(len(_BERNOULLI), 0, -1)):
        series = (series + _BERNOULLI[k - 1] / (2 * k)) / (z * z)
    return total + (np.log(z) - 0.5 / z - series)


@implements("complex special.call")
def call(name: str, z: Array) -> Array:
    z = np.asarray(z)
    if name in ("erf", "erfc", "erfcx", "erfi", "dawsn"):
        return special_function("_complex_" + name, z.real, z.imag).astype(z.dtype, copy=False)
    inner = "_complex_digamma" if name in ("digamma", "psi") else "_complex_loggamma"
    result = special_function(inner, z.real, z.imag)
    return (np.exp(result) if name == "gamma" else result).astype(z.dtype, copy=False)
