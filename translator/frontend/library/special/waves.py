"""Functions of optics and quantum mechanics: Faddeeva's, Fresnel's, Airy's and their like."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    complex_of,
    implements,
    procedure,
    refuse,
    require,
    special_function,
)
from ndport.translator.frontend.library.special.bessel_orders import bessel_ik, bessel_jy
from ndport.translator.frontend.library.special.series import (
    INF,
    NAN,
    ONE,
    ZERO,
    cos_pi,
    horner,
    parity,
    sin_pi,
)

_AIRY_REACH, _BI_REACH = 2.0**20, 103.2827799460052  # beyond these, SciPy gives NaN
_ROOT_PI, _ROOT_2, _ROOT_3 = 1.772453850905516, 1.4142135623730951, 1.7320508075688772
_AI, _AI_SLOPE = 0.3550280538878172, -0.2588194037928068  # at 0


@procedure
def faddeeva(x: Array, y: Array) -> tuple[Array, Array]:
    """The parts of w(x + iy) for y >= 0, by the trapezoid rule with its pole's correction.

    Of two staggered grids, the one farther from x is taken. All real terms are positive.
    """
    if abs(x) + y > 1e7:
        w = 1j / _ROOT_PI / complex_of(x, y)
        return (ZERO, ZERO) if abs(x) + y == INF else (w.real, w.imag)
    is_staggered = abs(2.0 * x - np.rint(2.0 * x)) < 0.25
    square = x * x + y * y
    real = imag = ZERO if is_staggered else 0.5 / square
    for k in tuple(range(1, 14)):
        t = np.float64(0.5 * k - 0.25 if is_staggered else 0.5 * k)
        weight = np.exp(-((0.5 * k - 0.25) ** 2)) if is_staggered else np.exp(-0.25 * k * k)
        weight /= ((x - t) * (x - t) + y * y) * ((x + t) * (x + t) + y * y)
        real, imag = real + weight * (square + t * t), imag + weight * (square - t * t)
    real, imag = real * y / np.pi, imag * x / np.pi
    if not (y < 2 * np.pi and x * x - y * y < 750.0):
        return real, imag
    turn = np.exp(complex_of(4 * np.pi * y, -4 * np.pi * x))
    pole = (
        2 * np.exp(complex_of(y * y - x * x, -2 * x * y)) / (1 + (turn if is_staggered else -turn))
    )
    return real + pole.real, imag + pole.imag


@implements("special._wofz")
def wofz_of_parts(x: Array, y: Array) -> Array:
    real, imag = faddeeva(x, abs(y))
    if y < 0.0:
        overflows = (y - x) * (y + x) > 709.0
        require(not overflows, "NotImplementedError", "wofz is compiled for where it is finite")
        return 2 * np.exp(complex_of((y - x) * (y + x), -2 * x * y)) - complex_of(real, -imag)
    return complex_of(real, imag)


@implements("scipy.special.wofz")
def wofz(z: Array) -> Array:
    z = np.asarray(z)
    w = special_function("_wofz", z.real, z.imag)
    return w.astype(np.result_type(z.dtype, np.complex64), copy=False)


@implements("special.voigt_profile")
def voigt_profile(x: Array, sigma: Array, gamma: Array) -> Array:
    if sigma == 0.0:
        return INF if x == 0.0 and gamma == 0.0 else gamma / np.pi / (x * x + gamma * gamma)
    scale = 1.0 / (_ROOT_2 * sigma)
    return wofz_of_parts(x * scale, gamma * scale).real * scale / _ROOT_PI


def _scaled_gamma(a: float, z: Array) -> Array:
    """The upper incomplete gamma function times exp(z) / z**a, for an imaginary z from 4i on."""
    rest = z * 0.0
    for k in range(5 + int(np.int64(240.0 / abs(z.imag))), 0, -1):
        rest = k * (k - a) / (z + (2 * k + 1 - a) - rest)
    return 1.0 / (z + (1 - a) - rest)


def _integrated(x: Array, shift: float) -> tuple[Array, Array]:
    """The odd and the even terms of the sum of (ix)**k / (k! (k + shift)), from k = 1."""
    term, odd, even = ONE, ZERO, ZERO
    for k in tuple(range(1, 32, 2)):
        term *= x * (1 / k)
        odd += term * (1 / (k + shift))
        term *= x * (-1 / (k + 1))
        even += term * (1 / (k + 1 + shift))
    return odd, even


@implements("special._sici")
@procedure
def sine_integrals(x: Array) -> tuple[Array, Array]:
    if not abs(x) > 4.0:
        odd, even = _integrated(x, 0.0)
        return odd, np.euler_gamma + np.log(abs(x)) + even
    if abs(x) == INF:
        return np.copysign(np.pi / 2, x), ZERO if x > 0.0 else NAN
    z = complex_of(ZERO, abs(x))
    tail = np.exp(-z) * _scaled_gamma(0.0, z)
    return np.sign(x) * (np.pi / 2 + tail.imag), -tail.real


@implements("special._fresnel")
@procedure
def fresnel_integrals(x: Array) -> tuple[Array, Array]:
    phase = 0.5 * x * x
    if not np.pi * phase > 4.0:
        odd, even = _integrated(np.pi * phase, 0.5)
        return 0.5 * x * odd, x + 0.5 * x * even
    if phase == INF:
        return np.copysign(0.5, x), np.copysign(0.5, x)
    turn = complex_of(cos_pi(phase), sin_pi(phase))
    tail = 0.5 * x * turn * _scaled_gamma(0.5, complex_of(ZERO, -np.pi * phase))
    return np.copysign(0.5, x) - tail.imag, np.copysign(0.5, x) - tail.real


def _airy_series(x: Array, value: float, slope: float) -> tuple[Array, Array]:
    """The solution of y'' = x y from these at 0, and its derivative."""
    terms = [value, slope, 0.0]
    for n in tuple(range(3, 36)):
        terms.append(terms[n - 3] / (n * (n - 1)))
    slopes, cube = [n * term for n, term in enumerate(terms)], x * x * x
    y = horner(cube, tuple(terms[::3][::-1])) + x * horner(cube, tuple(terms[1::3][::-1]))
    return y, x * x * horner(cube, tuple(slopes[3::3][::-1])) + horner(
        cube, tuple(slopes[1::3][::-1])
    )


@implements("special._airy")
@procedure
def airy_functions(x: Array) -> tuple[Array, ...]:
    if not 2.2 < abs(x) < _AIRY_REACH:
        x = NAN if abs(x) >= _AIRY_REACH else x
        bi = _airy_series(x, _ROOT_3 * _AI, -_ROOT_3 * _AI_SLOPE)
        return (*_airy_series(x, _AI, _AI_SLOPE), *bi)
    root, orders = np.sqrt(abs(x)), (ONE / 3, 2 * ONE / 3)
    z = 2 / 3 * abs(x) * root
    if x > 0.0:
        k, k2 = [bessel_ik(v, z, True, z) / np.pi for v in orders]
        i, i2 = [bessel_ik(v, z, False, z) * 2 / _ROOT_3 for v in orders]
        root_of_bi, x_of_bi = (NAN, NAN) if x > _BI_REACH else (root, x)
        return root * k / _ROOT_3, -x * k2 / _ROOT_3, root_of_bi * (k + i), x_of_bi * (k2 + i2)
    j, j2 = [bessel_jy(v, z, False) / 2 for v in orders]
    y, y2 = [bessel_jy(v, z, True) / 2 for v in orders]
    ai, bi = root * (j - y / _ROOT_3), -root * (j / _ROOT_3 + y)
    return ai, -x * (j2 + y2 / _ROOT_3), bi, -x * (j2 / _ROOT_3 - y2)


def _several(name: str, x: Array) -> tuple[Array, ...]:
    dtype = np.result_type(np.asarray(x).dtype, np.float32)
    return tuple([each.astype(dtype, copy=False) for each in special_function(name, x)])


@implements("scipy.special.sici")
def sici(x: Array) -> Array:
    return _several("_sici", x)


@implements("scipy.special.fresnel")
def fresnel(z: Array) -> Array:
    return _several("_fresnel", z)


@implements("scipy.special.airy")
def airy(z: Array) -> Array:
    return _several("_airy", z)


@implements("special._spherical_legendre")
@procedure
def spherical_legendre(n: Array, m: Array, theta: Array) -> Array:
    """The recurrence of the normalised functions, which cannot overflow."""
    order, x, sine = abs(m), np.cos(theta), abs(np.sin(theta))
    if order > n:
        return ZERO
    before, value, factor = ZERO, 0.5 / _ROOT_PI * ONE, ONE
    for k in range(1, int(np.int64(order)) + 1):
        value *= -np.sqrt(1 + 0.5 / k) * sine
    for k in range(int(np.int64(order)) + 1, int(np.int64(n)) + 1):
        earlier, factor = factor, np.sqrt((4.0 * k * k - 1) / ((k - order) * (k + order)))
        before, value = value, factor * (x * value - before / earlier)
    return value * parity(m) if m < 0.0 else value


@implements("scipy.special.sph_harm_y")
def sph_harm_y(n: Array, m: Array, theta: Array, phi: Array) -> Array:
    if np.result_type(n, m).kind not in "iu" or np.result_type(theta, phi, 1.0) != np.float64:
        refuse("sph_harm_y of these dtypes", "pass integers, and angles in float64")
    size = special_function("_spherical_legendre", n, m, theta)
    return size * np.exp(1j * np.multiply(m, phi))


@implements("scipy.special.hankel1")
def hankel1(v: Array, z: Array) -> Array:
    return _hankel(v, z, 1j)


@implements("scipy.special.hankel2")
def hankel2(v: Array, z: Array) -> Array:
    return _hankel(v, z, -1j)


def _hankel(v: Array, x: Array, unit: complex) -> Array:
    first, second = special.jv(v, x), special.yv(v, x)
    require(
        not np.any(np.less(x, 0)),
        "NotImplementedError",
        "Hankel's functions are compiled for x >= 0",
    )
    return np.where(np.isfinite(second), first + unit * second, complex(np.nan, np.nan))[()]
