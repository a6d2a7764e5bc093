"""Samplers of the standard normal, exponential and gamma distributions, on which the rest build.

A Generator uses Marsaglia and Tsang's ziggurats, and a RandomState the polar method and inversion.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    call_shared,
    float_bits,
    has_host,
    procedure,
    ziggurat,
)
from ndport.translator.frontend.library.random.engines import (
    GAUSS,
    HAS_GAUSS,
    host_draw,
    index_below,
    is_legacy,
    next_32,
    next_64,
    next_double,
    next_float,
)
from ndport.translator.frontend.library.random.sampling import routine_for

# Where the lowest layer of each ziggurat ends, and its tail starts.
_NORMAL_EDGE = 3.654152885361009
_INVERSE_NORMAL_EDGE = 0.27366123732975828
_EXPONENTIAL_EDGE = 7.69711747013105


def _uniform(g: Array, dtype: Array) -> Array:
    return next_float(g) if dtype is np.float32 else next_double(g)


@procedure
def ziggurat_normal(g: Array, dtype: Array) -> Array:
    inner, widths, heights = ziggurat("normal", dtype)
    while True:
        bits = next_32(g) if dtype is np.float32 else next_64(g)
        layer, along = index_below(bits & 255, 256), np.int64((bits >> 9) & (2**52 - 1))
        x = dtype(along) * widths[layer]
        x = -x if bits & 256 else x
        if along < inner[layer]:
            return x
        if layer == 0:
            break
        height = (heights[layer - 1] - heights[layer]) * _uniform(g, dtype) + heights[layer]
        if height < np.exp(-0.5 * np.float64(x) * x):
            return x
    while True:
        x = -_INVERSE_NORMAL_EDGE * np.log1p(-_uniform(g, dtype))
        y = -np.log1p(-_uniform(g, dtype))
        if y + y > x * x:
            return -(_NORMAL_EDGE + x) if along & 256 else _NORMAL_EDGE + x


@procedure
def ziggurat_exponential(g: Array, dtype: Array) -> Array:
    inner, widths, heights = ziggurat("exponential", dtype)
    while True:
        bits = next_32(g) >> 1 if dtype is np.float32 else next_64(g) >> 3
        layer, along = index_below(bits & 255, 256), np.int64(bits >> 8)
        x = dtype(along) * widths[layer]
        if along < inner[layer]:
            return x
        if layer == 0:
            return _EXPONENTIAL_EDGE - np.log1p(-_uniform(g, dtype))
        if (heights[layer - 1] - heights[layer]) * _uniform(g, dtype) + heights[layer] < np.exp(-x):
            return x


def _from_bits(bits: Array) -> Array:
    exponent, fraction = ((bits >> 52) & 2047).astype(int), (bits & (2**52 - 1)).astype(int)
    size = np.ldexp(np.float64(fraction + min(exponent, 1) * 2**52), max(exponent, 1) - 1075)
    return -size if bits >> 63 else size


@procedure
def polar_normal(g: Array) -> Array:
    """Each accepted point gives two draws, and the state keeps the second."""
    state = g._state
    assume(len(state) > GAUSS)
    if state[HAS_GAUSS] != 0:
        spare = _from_bits(state[GAUSS])
        state[HAS_GAUSS], state[GAUSS] = 0, 0
        return spare
    while True:
        x, y = 2.0 * next_double(g) - 1.0, 2.0 * next_double(g) - 1.0
        square = x * x + y * y
        if 0.0 < square < 1.0:
            factor = np.sqrt(-2.0 * np.log(square) / square)
            state[HAS_GAUSS], state[GAUSS] = 1, np.uint64(float_bits(factor * x))
            return factor * y


def next_normal(g: Array, dtype: Array = np.float64) -> Array:
    if has_host():
        return host_draw(g, str(routine_for(g, "standard_normal")), dtype)
    return polar_normal(g) if is_legacy(g) else ziggurat_normal(g, dtype)


def next_exponential(g: Array, dtype: Array = np.float64) -> Array:
    if has_host():
        return host_draw(g, str(routine_for(g, "standard_exponential")), dtype)
    return -np.log(1.0 - next_double(g)) if is_legacy(g) else ziggurat_exponential(g, dtype)


def _small_gamma(g: Array, shape: Array, dtype: Array) -> Array:
    while True:
        u, bound = _uniform(g, dtype), next_exponential(g, dtype)
        if u <= 1.0 - shape:
            x = u ** (1.0 / shape)
        else:
            y = -np.log((1.0 - u) / shape)
            x, bound = (1.0 - shape + shape * y) ** (1.0 / shape), bound + y
        if x <= bound:
            return x


@procedure
def gamma_by_rejection(g: Array, shape: Array) -> Array:
    """In the dtype of `shape`. Above 1 this is Marsaglia and Tsang's method."""
    dtype = shape.dtype.type
    if shape == 1.0:
        return next_exponential(g, dtype)
    if shape == 0.0:
        return dtype(0)
    if shape < 1.0:
        return _small_gamma(g, shape, dtype)
    base = shape - 1.0 / 3.0
    slope = 1.0 / np.sqrt(9.0 * base)
    while True:
        x = next_normal(g, dtype)
        v = 1.0 + slope * x
        if v <= 0.0:
            continue
        v, u = v * v * v, _uniform(g, dtype)
        if u < 1.0 - 0.0331 * (x * x) * (x * x):
            return base * v
        if np.log(u) < 0.5 * x * x + base * (1.0 - v + np.log(v)):
            return base * v


def next_gamma(g: Array, shape: Array) -> Array:
    if has_host():
        return host_draw(g, str(routine_for(g, "standard_gamma")), shape.dtype, np.float64(shape))
    return call_shared(gamma_by_rejection, g, shape)
