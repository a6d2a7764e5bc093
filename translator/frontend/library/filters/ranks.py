"""The filters of `scipy.ndimage` that pick one element of each window."""

import numpy as np

from ndport.translator.frontend.library.filters.borders import (
    as_image,
    by_axis,
    delivered,
    each_axis,
    extended,
    mirrored_origin,
    on_axis,
)
from ndport.translator.frontend.library.filters.windowing import (
    running_ranks,
    slide,
    window_maxima,
    window_minima,
    window_ranks,
)
from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    known,
    require,
)

_LONG_WINDOW = 24  # from here, a vector's window is kept sorted


def as_footprint(a: Array, size: Array, footprint: Array) -> Array:
    require(size is not None or footprint is not None, "RuntimeError", "give a size or a footprint")
    if footprint is None:
        return np.ones([int(n) for n in each_axis(size, a.ndim)], bool)
    footprint = np.asarray(footprint) != 0
    require(footprint.ndim == a.ndim, "RuntimeError", "the footprint must have the input's rank")
    require(np.any(footprint), "ValueError", "the footprint is all zero")
    return footprint


def _padded(a: Array, footprint: Array, origin: Array, mode: str, cval: Array) -> Array:
    is_own = "constant" not in mode or known(cval == 0)
    dtype = a.dtype if is_own else np.dtype(np.float64)
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    return extended(a, footprint.shape, origin, mode, cval, dtype)


def _picked(
    loop: Function, a: Array, footprint: Array, origin: Array, mode: str, cval: Array
) -> Array:
    padded = _padded(a, footprint, origin, mode, cval)
    return slide(loop, padded, footprint, padded.dtype).reshape(a.shape)


def _extreme(
    loop: Function,
    input: Array,
    size: Array,
    footprint: Array,
    output: Array,
    mode: Array,
    cval: Array,
    origin: Array,
    axes: Array = None,
) -> Array:
    a = result = as_image(input)
    if size is None or footprint is not None:
        require(axes is None, "NotImplementedError", "`axes` is compiled only with a `size`")
        result = _picked(loop, a, as_footprint(a, size, footprint), origin, mode, cval)
        return delivered(result, a, output)
    for axis, length, border, shift in by_axis(a, axes, size, mode, origin):
        line = np.ones(on_axis(a, axis, max(int(length), 1), 1), bool)
        result = _picked(loop, result, line, on_axis(a, axis, shift, 0), border, cval)
    return delivered(result, a, output)


def _mirrored(input: Array, size: Array, footprint: Array, origin: Array) -> tuple[Array, Array]:
    """A dilation reverses its footprint."""
    box = as_footprint(as_image(input), size, footprint)
    return None if footprint is None else np.flip(box), mirrored_origin(origin, box.shape)


def _ranked(
    a: Array, footprint: Array, rank: Array, output: Array, mode: str, cval: Array, origin: Array
) -> Array:
    count = np.count_nonzero(footprint)
    require(-count <= rank < count, "RuntimeError", "the rank is not within the footprint")
    rank = int(rank + count if rank < 0 else rank)
    padded = _padded(a, footprint, origin, mode, cval)
    result = np.empty(a.shape, padded.dtype)
    if a.ndim == 1 and len(footprint) >= _LONG_WINDOW and count == len(footprint) and len(a) > 0:
        running_ranks(padded, rank, result)
    else:
        result[...] = slide(window_ranks, padded, footprint, padded.dtype, rank).reshape(a.shape)
    return delivered(result, a, output)


@implements("scipy.ndimage.minimum_filter")
def minimum_filter(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
    *,
    axes: Array = None,
) -> Array:
    return _extreme(window_minima, input, size, footprint, output, mode, cval, origin, axes)


@implements("scipy.ndimage.minimum_filter1d")
def minimum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    require(size > 0, "RuntimeError", "the filter is empty")
    return _extreme(window_minima, input, size, None, output, mode, cval, origin, axis)


@implements("scipy.ndimage.maximum_filter")
def maximum_filter(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
    *,
    axes: Array = None,
) -> Array:
    return _extreme(window_maxima, input, size, footprint, output, mode, cval, origin, axes)


@implements("scipy.ndimage.maximum_filter1d")
def maximum_filter1d(
    input: Array,
    size: int,
    axis: int = -1,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    require(size > 0, "RuntimeError", "the filter is empty")
    return _extreme(window_maxima, input, size, None, output, mode, cval, origin, axis)


@implements("scipy.ndimage.grey_erosion")
def grey_erosion(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    return _extreme(window_minima, input, size, footprint, output, mode, cval, origin)


@implements("scipy.ndimage.grey_dilation")
def grey_dilation(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    footprint, origin = _mirrored(input, size, footprint, origin)
    return _extreme(window_maxima, input, size, footprint, output, mode, cval, origin)


@implements("scipy.ndimage.rank_filter")
def rank_filter(
    input: Array,
    rank: int,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    a = as_image(input)
    return _ranked(a, as_footprint(a, size, footprint), rank, output, mode, cval, origin)


@implements("scipy.ndimage.median_filter")
def median_filter(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    a = as_image(input)
    footprint = as_footprint(a, size, footprint)
    return _ranked(a, footprint, np.count_nonzero(footprint) // 2, output, mode, cval, origin)


@implements("scipy.ndimage.percentile_filter")
def percentile_filter(
    input: Array,
    percentile: Array,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: Array = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
) -> Array:
    a, percentile = as_image(input), percentile + 100.0 * (percentile < 0)
    require(0 <= percentile <= 100, "RuntimeError", "invalid percentile")
    footprint = as_footprint(a, size, footprint)
    count = int(np.count_nonzero(footprint))
    rank = min(int(count * percentile / 100.0), count - 1)
    return _ranked(a, footprint, rank, output, mode, cval, origin)


@implements("scipy.signal.medfilt", "scipy.signal.medfilt2d")
def medfilt(volume: Array, kernel_size: Array = None) -> Array:
    a = np.atleast_1d(volume)
    sizes = each_axis(3 if kernel_size is None else kernel_size, a.ndim)
    for size in sizes:
        require(size % 2 == 1, "ValueError", "each kernel size must be odd")
    return median_filter(a, sizes, mode="constant")


def _less(a: Array, b: Array) -> Array:
    return np.not_equal(a, b) if np.result_type(a, b).kind == "b" else np.subtract(a, b)


@implements("scipy.ndimage.grey_opening")
def grey_opening(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    mode: str = "reflect",
    cval: Array = 0.0,
) -> Array:
    border = {"mode": mode, "cval": cval}
    return grey_dilation(grey_erosion(input, size, footprint, **border), size, footprint, **border)


@implements("scipy.ndimage.grey_closing")
def grey_closing(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    mode: str = "reflect",
    cval: Array = 0.0,
) -> Array:
    border = {"mode": mode, "cval": cval}
    return grey_erosion(grey_dilation(input, size, footprint, **border), size, footprint, **border)


@implements("scipy.ndimage.morphological_gradient")
def morphological_gradient(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    mode: str = "reflect",
    cval: Array = 0.0,
) -> Array:
    border = {"mode": mode, "cval": cval}
    return grey_dilation(input, size, footprint, **border) - grey_erosion(
        input, size, footprint, **border
    )


@implements("scipy.ndimage.white_tophat")
def white_tophat(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    mode: str = "reflect",
    cval: Array = 0.0,
) -> Array:
    return _less(input, grey_opening(input, size, footprint, mode=mode, cval=cval))


@implements("scipy.ndimage.black_tophat")
def black_tophat(
    input: Array,
    size: Array = None,
    footprint: Array = None,
    *,
    mode: str = "reflect",
    cval: Array = 0.0,
) -> Array:
    return _less(grey_closing(input, size, footprint, mode=mode, cval=cval), input)
