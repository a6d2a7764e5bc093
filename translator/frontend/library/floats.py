"""Element-by-element functions that are made of ufuncs, and their counterparts in math."""

import cmath
import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, float_bits, implements, require


@implements("numpy.divmod")
def divmod_(x1: Array, x2: Array, /) -> tuple[Array, Array]:
    return np.floor_divide(x1, x2), np.remainder(x1, x2)


@implements("numpy.modf")
def modf(x: Array, /) -> tuple[Array, Array]:
    real = np.copysign(x, x)  # in the dtype that NumPy's functions of floats use
    whole = np.trunc(real)
    return np.copysign(np.where(np.isinf(real), 0, real - whole), real), whole


@implements("numpy.frexp")
def frexp(x: Array, /) -> tuple[Array, Array]:
    size = np.fabs(x)
    limits = np.finfo(size.dtype)
    ordinary = np.isfinite(size) & (size != 0)
    # A subnormal number is first scaled up, so that the bits of its exponent tell.
    shift = np.where(size < limits.tiny, np.int32(limits.nmant), np.int32(0))
    normal = np.where(size < limits.tiny, size * 2.0**limits.nmant, size)
    exponent = (float_bits(normal) >> limits.nmant).astype(np.int32) + limits.minexp - shift
    fraction = (float_bits(normal) & (2**limits.nmant - 1)).astype(size.dtype)
    mantissa = np.copysign(0.5 + fraction * 2.0 ** -(limits.nmant + 1), x)
    return np.where(ordinary, mantissa, np.copysign(size, x))[()], (exponent * ordinary)[()]


@implements("numpy.angle")
def angle(z: Array, deg: bool = False) -> Array:
    radians = np.arctan2(np.imag(z), np.real(z)) if np.iscomplexobj(z) else np.arctan2(0, z)
    return radians * (180 / np.pi) if deg else radians


@implements("numpy.isclose")
def isclose(
    a: Array, b: Array, rtol: Array = 1e-05, atol: Array = 1e-08, equal_nan: bool = False
) -> Array:
    x = np.asarray(a) if isinstance(a, (list, tuple)) else a
    y = np.asarray(b) if isinstance(b, (list, tuple)) else b
    if not isinstance(y, (float, complex)) and np.result_type(y).kind not in "fc":
        y = y * 1.0
    close = np.less_equal(abs(x - y), atol + rtol * abs(y)) & np.isfinite(y) | (x == y)
    return close | (np.isnan(x) & np.isnan(y)) if equal_nan else close


@implements("numpy.nan_to_num")
def nan_to_num(
    x: Array,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    values = np.asarray(x) if isinstance(x, (list, tuple)) else x
    if np.result_type(values).kind not in "fc":
        result = np.maximum(values, values)
    elif np.iscomplexobj(values):
        real, imag = [finite(part, nan, posinf, neginf) for part in (values.real, values.imag)]
        result = np.add(real, np.multiply(imag, 1j))
    else:
        result = finite(values, nan, posinf, neginf)
    if copy or not isinstance(values, np.ndarray):
        return result
    values[...] = result
    return values


def finite(values: Array, nan: float, posinf: float | None, neginf: float | None) -> Array:
    limits = np.finfo(np.result_type(values))
    real = limits.dtype.type
    largest = limits.max if posinf is None else real(posinf)
    smallest = limits.min if neginf is None else real(neginf)
    bounded = np.where(values == np.inf, largest, np.where(values == -np.inf, smallest, values))
    return np.where(np.isnan(values), real(nan), bounded)


@implements("floats.round")
def round_to_digits(number: float, digits: int) -> float:
    """Python rounds the exact value, so a product that was rounded to a tie must not decide."""
    scale = 10.0 ** abs(digits)
    scaled = number * scale if digits >= 0 else number / scale
    if not abs(scaled) < 2.0**52:
        return number
    below = float(np.floor(scaled))
    tie = below + 0.5
    if digits >= 0:
        # Each half is short enough for its product to be exact.
        high = float(np.float32(number))
        excess = (high * scale - tie) + (number - high) * scale
    else:
        excess = number - tie * scale
    whole = float(np.rint(tie)) if excess == 0 else below + (excess > 0)
    return math.copysign(whole / scale if digits >= 0 else whole * scale, number)


@implements("math.modf")
def math_modf(x: float, /) -> tuple[float, float]:
    fraction, whole = modf(float(x))
    return float(fraction), float(whole)


@implements("math.frexp")
def math_frexp(x: float, /) -> tuple[float, int]:
    mantissa, exponent = frexp(float(x))
    return float(mantissa), int(exponent)


@implements("math.remainder")
def remainder(x: float, y: float, /) -> float:
    size = abs(float(y))
    is_defined = math.isnan(x) or math.isnan(y) or (math.isfinite(x) and size != 0)
    require(is_defined, "ValueError", "the argument of math.remainder is outside its domain")
    rest = math.fmod(abs(float(x)), size)
    is_odd = math.fmod(abs(float(x)), 2 * size) >= size
    if rest > size - rest or (rest == size - rest and is_odd):
        rest -= size
    return math.copysign(1.0, x) * rest


@implements("math.isclose")
def math_isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    return complex_or_real_isclose(float(a), float(b), float(rel_tol), float(abs_tol))


@implements("cmath.isclose")
def cmath_isclose(a: complex, b: complex, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    return complex_or_real_isclose(complex(a), complex(b), float(rel_tol), float(abs_tol))


def complex_or_real_isclose(a: complex, b: complex, relative: float, absolute: float) -> bool:
    require(not (relative < 0 or absolute < 0), "ValueError", "tolerances must not be negative")
    gap = abs(a - b)
    near = gap <= relative * abs(a) or gap <= relative * abs(b) or gap <= absolute
    return a == b or (near and not np.isinf(a) and not np.isinf(b))


@implements("cmath.polar")
def polar(z: complex, /) -> tuple[float, float]:
    return abs(complex(z)), cmath.phase(z)


@implements("cmath.rect")
def rect(r: float, phi: float, /) -> complex:
    is_defined = not math.isinf(phi) or r == 0 or math.isnan(r)
    require(is_defined, "ValueError", "the argument of cmath.rect is outside its domain")
    return complex(float(r) * math.cos(phi), float(r) * math.sin(phi))


@implements("numpy.emath.sqrt", "numpy.lib.scimath.sqrt")
def complex_if_negative_sqrt(x: Array) -> Array:
    x = np.asarray(x)
    if x.dtype.kind != "c" and np.any(x < 0):
        return np.sqrt(x.astype(np.result_type(x.dtype, np.complex64)))
    return np.sqrt(x)


@implements("numpy.emath.log", "numpy.lib.scimath.log")
def complex_if_negative_log(x: Array) -> Array:
    x = np.asarray(x)
    if x.dtype.kind != "c" and np.any(x < 0):
        return np.log(x.astype(np.result_type(x.dtype, np.complex64)))
    return np.log(x)
