"""Incomplete elliptic integrals, by Carlson's duplication, and Jacobi's functions."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    special_function,
)
from ndport.translator.frontend.library.special.integrals import elliptic
from ndport.translator.frontend.library.special.series import INF, NAN, ONE, ROUND_OFF, ZERO


@procedure
def carlson(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
    """R_F and R_D. Once the arguments agree to 1e-9, each is a power of their weighted mean."""
    total, weight = ZERO, ONE
    while abs(x - z) + abs(y - z) > 1e-9 * z and weight > 1e-60:
        p, q, r = np.sqrt(x), np.sqrt(y), np.sqrt(z)
        shift = p * q + (p + q) * r
        total += 3.0 * weight / (r * (z + shift))
        x, y, z, weight = 0.25 * (x + shift), 0.25 * (y + shift), 0.25 * (z + shift), 0.25 * weight
    return 1.0 / np.sqrt((x + y + z) / 3.0), total + weight * ((x + y + 3.0 * z) / 5.0) ** -1.5


def _incomplete(phi: Array, m: Array) -> tuple[Array, Array]:
    if m > 1.0 or m != m or phi != phi:
        return NAN, NAN
    is_finite = abs(phi) < INF and m > -INF
    require(is_finite, "NotImplementedError", "elliptic integrals are compiled for finite numbers")
    turns = np.rint(phi / np.pi)
    s, c = np.sin(phi - turns * np.pi), np.cos(phi)
    if m == 1.0:
        return np.arcsinh(np.tan(phi)) if abs(phi) < np.pi / 2 else INF, s + 2.0 * turns
    f, d = carlson(c * c, c * c + (1.0 - m) * s * s, ONE)
    first, second = elliptic(m, 1.0 - m)
    return s * f + 2.0 * turns * first, s * (f - m * s * s * d / 3.0) + 2.0 * turns * second


@implements("special.ellipkinc")
def ellipkinc(phi: Array, m: Array) -> Array:
    return _incomplete(phi, m)[0]


@implements("special.ellipeinc")
def ellipeinc(phi: Array, m: Array) -> Array:
    return _incomplete(phi, m)[1]


@implements("special._ellipj")
@procedure
def jacobi_functions(u: Array, m: Array) -> tuple[Array, Array, Array, Array]:
    """The amplitude is a multiple of u at the arithmetic-geometric mean, and is carried back."""
    if not 0.0 <= m <= 1.0:
        return NAN, NAN, NAN, NAN
    is_clear = m < 1.0 - 1e-9 or (m == 1.0 and not abs(u) > 300.0)
    require(is_clear, "NotImplementedError", "ellipj is not compiled for m within 1e-9 of 1")
    if m == 1.0:
        return np.tanh(u), 1.0 / np.cosh(u), 1.0 / np.cosh(u), np.arctan(np.sinh(u))
    ratios, count = np.empty(12), 0
    a, b, c, phi = ONE, np.sqrt(1.0 - m), np.sqrt(m), u
    while count < 12 and c > ROUND_OFF * a:
        a, b, phi = 0.5 * (a + b), np.sqrt(a * b), 2.0 * phi
        c = 0.25 * c * c / a
        ratios[count] = c / a
        count += 1
    phi = phi * a
    for k in range(count - 1, -1, -1):
        phi = 0.5 * (phi + np.arcsin(ratios[k] * np.sin(phi)))
    return np.sin(phi), np.cos(phi), np.sqrt(1.0 - m + m * np.cos(phi) ** 2), phi


@implements("scipy.special.ellipj")
def ellipj(u: Array, m: Array, /) -> tuple[Array, ...]:
    if np.result_type(u, m).itemsize < 8:
        refuse("ellipj of these dtypes", "convert them to float64")
    return tuple(special_function("_ellipj", u, m))
