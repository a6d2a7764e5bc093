"""The linear filters of `scipy.ndimage`. Like SciPy, each pass sums in double precision."""

import math

import numpy as np

from ndport.translator.frontend.library.filters.borders import (
    as_image,
    by_axis,
    converted,
    delivered,
    each_axis,
    extended,
    mirrored_origin,
    on_axis,
    output_dtype,
)
from ndport.translator.frontend.library.filters.windowing import slide, weighted_sums
from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    implements,
    procedure,
    refuse,
    require,
    static_axis,
)

_AS_FLOATS = "convert the input with .astype(float), or pass output=float"


def _summed_dtype(a: Array, output: Array) -> Array:
    dtype = output_dtype(a, output)
    if dtype.kind in "bc":
        refuse("a linear filter with a result of this dtype", _AS_FLOATS)
    return dtype


def _correlated(
    a: Array, weights: Array, used: Array, dtype: DType, mode: str, cval: Array, origin: Array
) -> Array:
    if dtype.kind != "f":  # the last bit of an inexact sum would decide what it is truncated to
        is_exact = np.all(weights * 2.0**24 == np.floor(weights * 2.0**24))
        text = "a filter with an integer result is compiled only for weights that sum exactly"
        require(is_exact, "NotImplementedError", text, _AS_FLOATS)
    padded = extended(a, weights.shape, origin, mode, cval, np.dtype(np.float64))
    sums = slide(weighted_sums, padded, used, np.float64, weights.ravel()[used.ravel()])
    return converted(sums.reshape(a.shape), dtype)


def _along(
    a: Array, weights: Array, axis: int, dtype: DType, mode: str, cval: Array, origin: int = 0
) -> Array:
    weights = as_image(weights).astype(np.float64)
    require(weights.ndim == 1, "RuntimeError", "the weights must have one axis")
    line = weights[on_axis(a, axis, slice(None), None)]
    used = np.ones(line.shape, bool)
    return _correlated(a, line, used, dtype, mode, cval, on_axis(a, axis, origin, 0))


@implements("scipy.ndimage.correlate")
def correlate(
    input: Array,
    weights: Array,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    if np.iscomplexobj(input) and output is None:
        real = correlate(input.real, weights, None, mode, np.real(cval), origin)
        return real + 1j * correlate(input.imag, weights, None, mode, np.imag(cval), origin)
    a, weights = as_image(input), as_image(weights).astype(np.float64)
    require(weights.ndim == a.ndim, "RuntimeError", "the weights must have the input's rank")
    used = np.abs(weights) > np.finfo(np.float64).eps
    result = _correlated(a, weights, used, _summed_dtype(a, output), mode, cval, origin)
    return delivered(result, a, output)


@implements("scipy.ndimage.convolve")
def convolve(
    input: Array,
    weights: Array,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    weights = np.flip(np.asarray(weights))
    return correlate(input, weights, output, mode, cval, mirrored_origin(origin, weights.shape))


@implements("scipy.ndimage.correlate1d")
def correlate1d(
    input: Array,
    weights: Array,
    axis: int = -1,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: int = 0,
) -> Array:
    a = as_image(input)
    axis, dtype = static_axis(axis, a.ndim), _summed_dtype(a, output)
    return delivered(_along(a, weights, axis, dtype, mode, cval, origin), a, output)


@implements("scipy.ndimage.convolve1d")
def convolve1d(
    input: Array,
    weights: Array,
    axis: int = -1,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: int = 0,
) -> Array:
    origin = len(weights) % 2 - 1 - origin
    return correlate1d(input, np.asarray(weights)[::-1], axis, output, mode, cval, origin)


def _gaussian(sigma: Array, order: int, truncate: Array, radius: Array) -> Array:
    """The weights for a correlation. A derivative is a Hermite polynomial times the bell."""
    require(order >= 0, "ValueError", "the order is negative")
    reach = int(truncate * float(sigma) + 0.5) if radius is None else int(radius)
    require(reach >= 0, "ValueError", "the radius is negative")
    x, precision = np.arange(-reach, reach + 1), 1.0 / (float(sigma) * float(sigma))
    weights = np.exp(-0.5 * precision * x**2)
    weights /= np.sum(weights)
    for i in range(len(x) if order > 0 else 0):
        before, value = np.float64(0.0), weights[i]
        for k in range(order):
            before, value = value, precision * (x[i] * value - k * before)
        weights[i] = value
    return weights


def _smooth_dtype(a: Array, output: Array) -> Array:
    if output_dtype(a, output).kind != "f":
        refuse("a Gaussian filter with an integer result, which rounding would decide,", _AS_FLOATS)
    return output_dtype(a, output)


@implements("scipy.ndimage.gaussian_filter1d")
def gaussian_filter1d(
    input: Array,
    sigma: Array,
    axis: int = -1,
    order: int = 0,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    truncate: Array = 4.0,
    *,
    radius: Array = None,
) -> Array:
    _smooth_dtype(as_image(input), output)
    return correlate1d(input, _gaussian(sigma, order, truncate, radius), axis, output, mode, cval)


@implements("scipy.ndimage.gaussian_filter")
def gaussian_filter(
    input: Array,
    sigma: Array,
    order: Array = 0,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    truncate: Array = 4.0,
    *,
    radius: Array = None,
    axes: Array = None,
) -> Array:
    a = result = as_image(input)
    dtype = _smooth_dtype(a, output)
    for axis, width, degree, border, reach in by_axis(a, axes, sigma, order, mode, radius):
        weights = _gaussian(width, degree, truncate, reach) if width > 1e-15 else np.ones(1)
        result = _along(result, weights, axis, dtype, border, cval)
    return delivered(result.copy() if result is a else result, a, output)


def _each_derivative(a: Array, sigma: Array, order: int, dtype: DType, *rest: Array) -> list[Array]:
    orders = [on_axis(a, axis, order, 0) for axis in tuple(range(a.ndim))]
    return [gaussian_filter(a, sigma, each, dtype, *rest) for each in orders]


@implements("scipy.ndimage.gaussian_laplace")
def gaussian_laplace(
    input: Array,
    sigma: Array,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    *,
    truncate: Array = 4.0,
) -> Array:
    a = as_image(input)
    parts = _each_derivative(a, sigma, 2, output_dtype(a, output), mode, cval, truncate)
    return delivered(sum(parts[1:], parts[0]), a, output)


@implements("scipy.ndimage.gaussian_gradient_magnitude")
def gaussian_gradient_magnitude(
    input: Array,
    sigma: Array,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    *,
    truncate: Array = 4.0,
) -> Array:
    a = as_image(input)
    parts = _each_derivative(a, sigma, 1, output_dtype(a, output), mode, cval, truncate)
    return delivered(np.sqrt(sum([part * part for part in parts])), a, output)


def _edges(
    input: Array, axis: int, output: Array, mode: Array, cval: Array, middle: float
) -> Array:
    a = as_image(input)
    axis, dtype = static_axis(axis, a.ndim), _summed_dtype(a, output)
    modes = each_axis(mode, a.ndim)
    result = _three_points(a, (-1.0, 0.0, 1.0), axis, dtype, modes[axis], cval)
    for other in tuple(range(a.ndim)):
        if other != axis:
            result = _three_points(result, (1.0, middle, 1.0), other, dtype, modes[other], cval)
    return delivered(result, a, output)


def _three_points(
    a: Array, weights: tuple[float, ...], axis: int, dtype: DType, mode: str, cval: Array
) -> Array:
    padded = extended(a, on_axis(a, axis, 3, 1), 0, mode, cval, np.dtype(np.float64))
    cuts = (slice(None, -2), slice(1, -1), slice(2, None))
    before, own, after = [padded[on_axis(a, axis, cut, slice(None))] for cut in cuts]
    return converted(own * weights[1] + (before * weights[0] + after * weights[2]), dtype)


@implements("scipy.ndimage.sobel")
def sobel(
    input: Array, axis: int = -1, output: Array = None, mode: Array = "reflect", cval: Array = 0.0
) -> Array:
    return _edges(input, axis, output, mode, cval, 2.0)


@implements("scipy.ndimage.prewitt")
def prewitt(
    input: Array, axis: int = -1, output: Array = None, mode: Array = "reflect", cval: Array = 0.0
) -> Array:
    return _edges(input, axis, output, mode, cval, 1.0)


@implements("scipy.ndimage.laplace")
def laplace(
    input: Array, output: Array = None, mode: Array = "reflect", cval: Array = 0.0
) -> Array:
    if np.iscomplexobj(input) and output is None:
        real = laplace(input.real, None, mode, np.real(cval))
        return real + 1j * laplace(input.imag, None, mode, np.imag(cval))
    a = as_image(input)
    dtype, axes = _summed_dtype(a, output), by_axis(a, None, mode)
    parts = [_three_points(a, (1.0, -2.0, 1.0), axis, dtype, each, cval) for axis, each in axes]
    return delivered(sum(parts[1:], parts[0]), a, output)


@procedure
def running_means(padded: Array, means: Array) -> None:
    """Along the middle of three axes. As in SciPy, a NaN spoils the rest of its line."""
    count, length, width = means.shape
    size = padded.shape[1] - length + 1
    for outer in range(count if length > 0 else 0):
        if width == 1:
            total = np.float64(0.0)
            for i in range(size):
                total += padded[outer, i, 0]
            means[outer, 0, 0] = total / size
            for i in range(1, length):
                total += padded[outer, i + size - 1, 0] - padded[outer, i - 1, 0]
                means[outer, i, 0] = total / size
        else:
            totals = np.sum(padded[outer, :size], axis=0)
            means[outer, 0] = totals / size
            for i in range(1, length):
                totals += padded[outer, i + size - 1] - padded[outer, i - 1]
                means[outer, i] = totals / size


@implements("scipy.ndimage.uniform_filter1d")
def uniform_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: int = 0,
) -> Array:
    a = as_image(input)
    axis, _ = static_axis(axis, a.ndim), _summed_dtype(a, output)
    box, origins = on_axis(a, axis, int(size), 1), on_axis(a, axis, origin, 0)
    padded = extended(a, box, origins, mode, cval, np.dtype(np.float64))
    count, width = math.prod(a.shape[:axis]), math.prod(a.shape[axis + 1 :])
    means = np.empty((count, a.shape[axis], width))
    running_means(padded.reshape(count, padded.shape[axis], width), means)
    return delivered(means.reshape(a.shape), a, output)


@implements("scipy.ndimage.uniform_filter")
def uniform_filter(
    input: Array,
    size: Array = 3,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
    *,
    axes: Array = None,
) -> Array:
    a = result = as_image(input)
    dtype = _summed_dtype(a, output)
    for axis, length, border, shift in by_axis(a, axes, size, mode, origin):
        if length > 1:
            result = uniform_filter1d(result, length, axis, dtype, border, cval, shift)
        else:
            result = result.astype(dtype, order="C")
    return delivered(result, a, output)
