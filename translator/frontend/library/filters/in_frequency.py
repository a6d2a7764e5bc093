"""The filters of `scipy.ndimage` that multiply a spectrum."""

import numpy as np

from ndport.translator.frontend.library.filters.borders import by_axis
from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    static_axis,
)


def _scaled(spectrum: Array, given: Array, n: int, axis: int, factor: Function) -> Array:
    """By `factor(value, frequency)` along each axis. With n >= 0, `axis` is that of `rfft`."""
    result = np.asarray(spectrum)
    if result.dtype not in (np.float64, np.complex128):
        refuse("a Fourier filter of this dtype", "convert the spectrum with .astype(complex)")
    for each, value in by_axis(result, None, given):
        k, length = np.arange(result.shape[each]), result.shape[each]
        is_half = each == static_axis(axis, result.ndim) and n >= 0
        frequencies = k / n if is_half else np.where(k < (length + 1) // 2, k, k - length) / length
        shaped = frequencies[(slice(None),) + (None,) * (result.ndim - 1 - each)]
        result = result * factor(value, shaped)
    return result


@implements("scipy.ndimage.fourier_shift")
def fourier_shift(input: Array, shift: Array, n: int = -1, axis: int = -1) -> Array:
    return _scaled(input, shift, n, axis, lambda by, f: np.exp(-2j * np.pi * by * f))


@implements("scipy.ndimage.fourier_gaussian")
def fourier_gaussian(input: Array, sigma: Array, n: int = -1, axis: int = -1) -> Array:
    return _scaled(input, sigma, n, axis, lambda width, f: np.exp(-2 * (np.pi * width * f) ** 2))
