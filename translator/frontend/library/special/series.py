"""What the special functions share."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array

NAN, INF, ZERO, ONE = np.float64(np.nan), np.float64(np.inf), np.float64(0.0), np.float64(1.0)
ROUND_OFF = 2.0**-53
TINY = 1e-300  # stands for 0 in a continued fraction


def horner(x: Array, coefficients: tuple[float, ...]) -> Array:
    total = np.float64(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


def polynomial(x: Array, coefficients: tuple[float, ...]) -> Array:
    """From the highest power down. Even and odd terms are two chains, which run side by side."""
    square, first = x * x, (len(coefficients) - 1) % 2
    return horner(square, coefficients[first::2]) + x * horner(square, coefficients[1 - first :: 2])


def lentz(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array]:
    """The next term a / (b + ...) of a continued fraction multiplies its value by the new c * d."""
    c, d = b + a / c, b + a * d
    return c if c != 0.0 else np.float64(TINY), 1.0 / (d if d != 0.0 else np.float64(TINY))


def is_whole(x: Array) -> Array:
    return x == np.floor(x)


def is_pole(x: Array) -> Array:
    """Of the gamma function."""
    return (x <= 0.0) & is_whole(x)


def parity(n: Array) -> Array:
    """(-1)**n for a whole number."""
    return ONE if is_whole(0.5 * n) else -ONE


def sin_pi(x: Array) -> Array:
    whole = np.rint(x)
    return parity(whole) * np.sin(np.pi * (x - whole))


def cos_pi(x: Array) -> Array:
    return sin_pi(np.fmod(x, 2.0) + 0.5)
