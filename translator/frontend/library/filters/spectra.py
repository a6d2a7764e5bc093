"""Trends, analytic signals, spectral densities and peaks."""

import math

import numpy as np

from ndport.translator.frontend.library.filters.windows import get_window
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import is_sequence


def _inexact(x: Array) -> Array:
    x = np.asarray(x)
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


@implements("scipy.signal.detrend")
def detrend(data: Array, axis: int = -1, type: str = "linear") -> Array:
    require(type in ("linear", "l", "constant", "c"), "ValueError", "unknown type of trend")
    x = _inexact(data)
    axis = static_axis(axis, x.ndim)
    centred = x - np.mean(x, axis, keepdims=True)
    if type in ("constant", "c"):
        return centred
    require(np.all(np.isfinite(x)), "ValueError", "array must not contain infs or NaNs")
    n = x.shape[axis]
    t = (np.arange(n) - (n - 1) / 2)[(slice(None),) + (None,) * (x.ndim - 1 - axis)]
    slope = np.sum(centred * t, axis, keepdims=True) / max(n * (n * 1.0 * n - 1) / 12, 0.5)
    return (centred - slope * t).astype(x.dtype, copy=False)


@implements("scipy.signal.hilbert")
def hilbert(x: Array, N: Array = None, axis: int = -1) -> Array:
    x = _inexact(x)
    require(x.dtype.kind != "c", "ValueError", "x must be real")
    axis = static_axis(axis, x.ndim)
    n = x.shape[axis] if N is None else N
    spectrum = np.fft.rfft(x, n, axis)
    np.moveaxis(spectrum, axis, 0)[1 : (n + 1) // 2] *= 2
    return np.fft.ifft(spectrum, n, axis)


def _density(
    x: Array, y: Array, fs: Array, window: Array, lengths: Array, *options: Array
) -> Array:
    """The mean cross-spectrum of segments along an axis. `y` is None for x itself."""
    (length, overlap, padded), (trend, is_onesided, scaling, axis) = lengths, options
    require(scaling in ("density", "spectrum"), "ValueError", "unknown scaling")
    n = x.shape[axis]
    require(n > 0, "ValueError", "spectra are compiled for signals that are not empty")
    if isinstance(window, (str, tuple)):
        taper = get_window(window, min(256 if length is None else int(length), n))
    else:
        taper = np.asarray(window)
        fits = len(taper) <= n and (length is None or length == len(taper))
        require(fits, "ValueError", "the window does not fit nperseg or the signal")
    length = len(taper)
    step = length - (length // 2 if overlap is None else int(overlap))
    padded = length if padded is None else int(padded)
    require(step > 0 and padded >= length, "ValueError", "noverlap < nperseg <= nfft does not hold")
    is_onesided = x.dtype.kind != "c" and (y is None or y.dtype.kind != "c") and is_onesided

    def transformed(signal: Array) -> Array:
        lanes = np.moveaxis(signal, axis, -1)
        parts = np.lib.stride_tricks.sliding_window_view(lanes, length, -1)[..., ::step, :]
        parts = (parts if trend is False else detrend(parts, type=trend)) * taper
        return np.fft.rfft(parts, padded) if is_onesided else np.fft.fft(parts, padded)

    first = transformed(x)
    products = first.real**2 + first.imag**2 if y is None else np.conj(first) * transformed(y)
    power = np.mean(products, -2)
    power /= fs * np.sum(taper * taper) if scaling == "density" else np.sum(taper) ** 2
    if is_onesided:
        power[..., 1 : (padded + 1) // 2] *= 2
    dtype = np.finfo(x.dtype).dtype if y is None else np.result_type(x, y, np.complex64)
    frequencies = np.fft.rfftfreq(padded, 1 / fs) if is_onesided else np.fft.fftfreq(padded, 1 / fs)
    return frequencies, np.moveaxis(power.astype(dtype, copy=False), -1, axis)


def _signal(x: Array) -> Array:
    x = np.asarray(x)
    return x.astype(np.result_type(x.dtype, np.float32), copy=False)


@implements("scipy.signal.welch")
def welch(
    x: Array,
    fs: Array = 1.0,
    window: Array = "hann",
    nperseg: Array = None,
    noverlap: Array = None,
    nfft: Array = None,
    detrend: Array = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> Array:
    options = (detrend, return_onesided, scaling, axis)
    return _density(_signal(x), None, fs, window, (nperseg, noverlap, nfft), *options)


@implements("scipy.signal.csd")
def csd(
    x: Array,
    y: Array,
    fs: Array = 1.0,
    window: Array = "hann",
    nperseg: Array = None,
    noverlap: Array = None,
    nfft: Array = None,
    detrend: Array = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> Array:
    x, y, options = _signal(x), _signal(y), (detrend, return_onesided, scaling, axis)
    require(x.shape == y.shape, "ValueError", "csd is compiled for signals of one shape")
    return _density(x, y, fs, window, (nperseg, noverlap, nfft), *options)


@implements("scipy.signal.periodogram")
def periodogram(
    x: Array,
    fs: Array = 1.0,
    window: Array = "boxcar",
    nfft: Array = None,
    detrend: Array = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> Array:
    x = np.moveaxis(np.moveaxis(_signal(x), axis, 0)[:nfft], 0, axis)
    lengths = (x.shape[axis], 0, nfft)
    return _density(x, None, fs, window, lengths, detrend, return_onesided, scaling, axis)


@procedure
def local_maxima(x: Array, peaks: Array) -> int:
    """Stores the middle of each plateau above its neighbours, and counts them."""
    count, start = 0, 0
    for i in range(1, len(x)):
        if x[i] != x[i - 1]:
            peaks[count] = (start + i - 1) // 2
            count += int((start > 0) & (x[i] < x[i - 1]))
            start = i if x[i] > x[i - 1] else 0
    return count


def _base(x: Array, peak: int, step: int, end: int) -> int:
    """The lowest point before the signal passes the peak's height."""
    lowest = peak
    for i in range(peak, end, step):
        if not x[i] <= x[peak]:
            break
        if x[i] < x[lowest]:
            lowest = i
    return lowest


def _within(values: Array, limits: Array) -> Array:
    low, high = limits if is_sequence(limits) else (limits, None)
    if (
        isinstance(limits, np.ndarray)
        or np.ndim(low) > 0
        or (high is not None and np.ndim(high) > 0)
    ):
        refuse(
            "an array as a limit of find_peaks", "pass a number or a pair, and filter afterwards"
        )
    inside = np.ones(len(values), bool) if low is None else values >= low
    return inside if high is None else inside & (values <= high)


def _spaced(x: Array, peaks: Array, distance: Array) -> Array:
    require(distance >= 1, "ValueError", "`distance` must be at least 1")
    kept, order, least = np.ones(len(peaks), bool), np.argsort(x[peaks]), math.ceil(distance)
    for turn in range(len(peaks) - 1, -1, -1):
        own = int(order[turn])
        for step, end in ((-1, -1), (1, len(peaks))):
            for other in range(own + step, end, step):
                if not kept[own] or abs(peaks[other] - peaks[own]) >= least:
                    break
                kept[other] = False
    return kept


@implements("scipy.signal.find_peaks")
def find_peaks(
    x: Array, height: Array = None, *, distance: Array = None, prominence: Array = None
) -> tuple[Array, dict[str, Array]]:
    x = np.asarray(x, np.float64)
    require(x.ndim == 1, "ValueError", "`x` must have one axis")
    found = np.empty(len(x) // 2 + 1, np.int64)
    peaks = found[: local_maxima(x, found)].copy()
    if height is not None:
        peaks = peaks[_within(x[peaks], height)]
    if distance is not None:
        peaks = peaks[_spaced(x, peaks, distance)]
    more = {}
    if prominence is not None:
        left, right = np.empty_like(peaks), np.empty_like(peaks)
        for k in range(len(peaks)):
            left[k], right[k] = _base(x, int(peaks[k]), -1, -1), _base(x, int(peaks[k]), 1, len(x))
        rise = x[peaks] - np.maximum(x[left], x[right])
        kept = _within(rise, prominence)
        more = {"prominences": rise[kept], "left_bases": left[kept], "right_bases": right[kept]}
        peaks = peaks[kept]
    return peaks, more if height is None else {"peak_heights": x[peaks], **more}
