"""Convolutions of `scipy.signal`, in any rank."""

import math

import numpy as np
import scipy.fft

from ndport.translator.frontend.library.filters.windowing import slide, weighted_sums
from ndport.translator.frontend.library.intrinsics import (
    Array,
    Shape,
    guarded,
    implements,
    refuse,
    require,
    static_axes,
)
from ndport.translator.frontend.library.linalg.matrices import conjugate

_MOST_TERMS = 400  # for each element. Beyond, transforms are faster
_SPOILT = "a NaN or an infinity spoils all of a convolution by transforms, so pass `method`"
# By mode, SciPy's times for a step of a transform and for a term of a sum.
_LINE_SECONDS = {
    "full": (1.7649070e-9, 2.1414831e-10),
    "same": (3.2646654e-9, 2.8478277e-10),
    "valid": (1.89095737e-9, 2.1364985e-10),
}
_PLANE_SECONDS = {
    "full": (1.99817e-9, 1.66174e-8),
    "same": (2.04735e-9, 1.55367e-8),
    "valid": (1.85927e-9, 2.11242e-8),
}
_BOUNDARIES: dict[str, Array] = {
    "fill": "constant",
    "pad": "constant",
    "wrap": "wrap",
    "circular": "wrap",
    "symm": "symmetric",
    "symmetric": "symmetric",
}


def _operands(in1: Array, in2: Array, mode: str, axes: Array = None) -> tuple[Array, Array]:
    a, b = np.asarray(in1), np.asarray(in2)
    require(mode in ("full", "same", "valid"), "ValueError", "mode must be full, same or valid")
    require(a.ndim == b.ndim, "ValueError", "both inputs must have one rank")
    if a.ndim == 0 or a.dtype.kind == b.dtype.kind == "b":
        refuse("a convolution of numbers, or of two boolean arrays", "pass arrays of numbers")
    require(
        a.size > 0 and b.size > 0,
        "NotImplementedError",
        "convolutions are compiled for no empty array",
    )
    if mode == "valid":
        gaps = [a.shape[axis] - b.shape[axis] for axis in static_axes(axes, a.ndim)]
        is_nested = min(gaps) >= 0 or max(gaps) <= 0
        require(is_nested, "ValueError", "for 'valid', one input must cover the other")
    return a, b


def _kept(n: int, k: int, mode: str, leans_right: int = 0) -> tuple[int, int]:
    """Where the result starts in the full convolution of these lengths, and how long it is."""
    if mode == "valid":
        return min(n, k) - 1, max(n, k) - min(n, k) + 1
    return (0, n + k - 1) if mode == "full" else ((k - 1 + leans_right) // 2, n)


def _directly(
    a: Array, b: Array, parts: Array, padding: Array = "constant", fill: Array = 0
) -> Array:
    dtype = np.result_type(a.dtype, b.dtype)
    widths = [
        (max(k - 1 - start, 0), max(start + length - n, 0))
        for n, k, (start, length) in zip(a.shape, b.shape, parts, strict=True)
    ]
    a = a.astype(dtype, order="C")
    if padding == "constant":
        padded = np.pad(a, widths, constant_values=fill)
    else:
        padded = np.pad(a, widths, padding)
    weights = np.flip(b).astype(dtype, order="C").ravel()
    sums = slide(weighted_sums, padded, np.ones(b.shape, bool), dtype, weights)
    return sums.reshape([length for _, length in parts])


def _transformed(a: Array, b: Array, parts: Array, axes: Shape) -> Array:
    is_real = a.dtype.kind != "c" and b.dtype.kind != "c"
    lengths = [scipy.fft.next_fast_len(a.shape[k] + b.shape[k] - 1, True) for k in axes]
    forward: Array = np.fft.rfftn if is_real else np.fft.fftn
    backward: Array = np.fft.irfftn if is_real else np.fft.ifftn
    full = backward(forward(a, lengths, axes) * forward(b, lengths, axes), lengths, axes)
    cuts = {k: slice(start, start + length) for k, (start, length) in zip(axes, parts, strict=True)}
    return full[tuple([cuts.get(axis, slice(None)) for axis in tuple(range(a.ndim))])].copy()


@implements("scipy.signal.fftconvolve", "scipy.signal.oaconvolve")
def fftconvolve(in1: Array, in2: Array, mode: str = "full", axes: Array = None) -> Array:
    a, b = _operands(in1, in2, mode, axes)
    chosen = static_axes(axes, a.ndim)
    parts = [_kept(a.shape[axis], b.shape[axis], mode) for axis in chosen]
    result = _transformed(a, b, parts, chosen)
    for axis in tuple(range(a.ndim)):
        if mode == "same" and axis not in chosen:
            fits = result.shape[axis] == a.shape[axis]
            require(
                fits,
                "NotImplementedError",
                "'same' is compiled for a first input that is not stretched",
            )
    return result


@implements("scipy.signal.convolve")
def convolve(in1: Array, in2: Array, mode: str = "full", method: str = "auto") -> Array:
    require(method in ("auto", "direct", "fft"), "ValueError", "method must be auto, direct or fft")
    a, b = _operands(in1, in2, mode)
    parts = [_kept(n, k, mode) for n, k in zip(a.shape, b.shape, strict=True)]
    dtype, count = np.result_type(a.dtype, b.dtype), math.prod([length for _, length in parts])
    if dtype.kind in "fc" and method != "direct":
        is_short = guarded(b.size <= _MOST_TERMS) or count * b.size <= _MOST_TERMS * (
            a.size + b.size
        )
        if method == "auto" and _scipy_transforms(a, b, mode, count) == is_short:
            require(np.isfinite(a).all() & np.isfinite(b).all(), "NotImplementedError", _SPOILT)
        if method == "fft" or not is_short:
            return _transformed(a, b, parts, tuple(range(a.ndim))).astype(dtype, copy=False)
    if mode == "valid":
        return _covered(a, b, parts)
    if b.dtype.kind in "fc":  # they would spoil the zeros around `a`
        require(np.isfinite(b).all(), "NotImplementedError", "the weights must be finite")
    return _directly(a, b, parts)


def _scipy_transforms(a: Array, b: Array, mode: str, count: int) -> Array:
    """Whether SciPy's estimates of the times favour transforms, for `count` results."""
    n, k = float(a.size), float(b.size)
    points = math.prod([float(x + y - 1) for x, y in zip(a.shape, b.shape, strict=True)])
    work = 3 * points * np.log(points)
    if a.ndim > 1:
        for_work, for_terms = _PLANE_SECONDS[mode]
        return for_work * work < for_terms * (k if mode == "same" else min(n, k)) * count - 1e-4
    if mode == "same" and n < k:
        return 3.21635404e-9 * work < 1.1773253e-8 * n * k - 1e-5
    terms = min(n, k) * count if mode == "valid" else n * k
    terms -= float(b.size // 2) * ((b.size + 1) // 2) * (mode == "same")
    for_work, for_terms = _LINE_SECONDS[mode]
    return for_work * work < for_terms * terms - 1e-3


def _covered(a: Array, b: Array, parts: Array) -> Array:
    if guarded(a.size >= b.size) or a.size >= b.size:
        return _directly(a, b, parts)
    return _directly(b, a, parts)


@implements("scipy.signal.correlate")
def correlate(in1: Array, in2: Array, mode: str = "full", method: str = "auto") -> Array:
    return convolve(in1, conjugate(np.flip(np.asarray(in2))), mode, method)


def _planar(in1: Array, in2: Array, mode: str, boundary: str, fill: Array, leans: int) -> Array:
    a, b = _operands(in1, in2, mode)
    require(a.ndim == 2, "ValueError", "both inputs must have two axes")
    require(boundary in _BOUNDARIES, "ValueError", "boundary must be fill, wrap or symm")
    parts = [_kept(n, k, mode, leans) for n, k in zip(a.shape, b.shape, strict=True)]
    if mode == "valid":
        return _covered(a, b, parts)
    return _directly(a, b, parts, _BOUNDARIES[boundary], fill)


@implements("scipy.signal.convolve2d")
def convolve2d(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Array = 0
) -> Array:
    return _planar(in1, in2, mode, boundary, fillvalue, 0)


@implements("scipy.signal.correlate2d")
def correlate2d(
    in1: Array, in2: Array, mode: str = "full", boundary: str = "fill", fillvalue: Array = 0
) -> Array:
    return _planar(in1, conjugate(np.flip(np.asarray(in2))), mode, boundary, fillvalue, 1)


@implements("scipy.signal.correlation_lags")
def correlation_lags(in1_len: int, in2_len: int, mode: str = "full") -> Array:
    require(mode in ("full", "same", "valid"), "ValueError", "mode must be full, same or valid")
    start, length = _kept(in1_len, in2_len, mode)
    if mode == "same":
        start = (in1_len + in2_len - 1) // 2 - in1_len // 2
    return np.arange(length) + (start + 1 - in2_len)


@implements("scipy.signal.wiener")
def wiener(im: Array, mysize: Array = None, noise: Array = None) -> Array:
    im, mysize = np.asarray(im), 3 if mysize is None else mysize
    box = np.ones((mysize,) * im.ndim if np.ndim(mysize) == 0 else tuple(mysize))
    mean = correlate(im, box, "same") / box.size
    variance = correlate(im**2, box, "same") / box.size - mean**2
    noise = np.mean(variance) if noise is None else noise
    return np.where(variance < noise, mean, (im - mean) * (1 - noise / variance) + mean)
