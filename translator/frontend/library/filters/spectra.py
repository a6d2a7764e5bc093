"""Trends, analytic signals, spectral densities and spectrograms."""

import numpy as np

from ndport.translator.frontend.library.filters.windows import get_window
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.linalg.matrices import as_inexact


@implements("scipy.signal.detrend")
def detrend(data: Array, axis: int = -1, type: str = "linear") -> Array:
    require(type in ("linear", "l", "constant", "c"), "ValueError", "unknown type of trend")
    x = as_inexact(data)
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
    x = as_inexact(x)
    require(x.dtype.kind != "c", "ValueError", "x must be real")
    axis = static_axis(axis, x.ndim)
    n = x.shape[axis] if N is None else N
    spectrum = np.fft.rfft(x, n, axis)
    np.moveaxis(spectrum, axis, 0)[1 : (n + 1) // 2] *= 2
    return np.fft.ifft(spectrum, n, axis)


class _Segments:
    """How a signal of n samples is cut, tapered and transformed."""

    def __init__(
        self, n: int, window: Array, lengths: Array, share: int, is_onesided: bool
    ) -> None:
        length, overlap, padded = lengths
        require(n > 0, "NotImplementedError", "spectra are compiled for signals that are not empty")
        if isinstance(window, (str, tuple)):
            self.taper = get_window(window, min(256 if length is None else int(length), n))
        else:
            self.taper = np.asarray(window)
            fits = len(self.taper) <= n and (length is None or length == len(self.taper))
            require(fits, "ValueError", "the window does not fit nperseg or the signal")
        self.length = length = len(self.taper)
        self.step = length - (length // share if overlap is None else int(overlap))
        self.padded, self.is_onesided = length if padded is None else int(padded), is_onesided
        is_ordered = self.step > 0 and self.padded >= length
        require(is_ordered, "ValueError", "noverlap < nperseg <= nfft does not hold")

    def transformed(self, lanes: Array, trend: Array) -> Array:
        parts = np.lib.stride_tricks.sliding_window_view(lanes, self.length, -1)
        parts = parts[..., :: self.step, :]
        parts = (parts if trend is False else detrend(parts, type=trend)) * self.taper
        return (np.fft.rfft if self.is_onesided else np.fft.fft)(parts, self.padded)

    def divisor(self, fs: Array, scaling: str) -> Array:
        require(scaling in ("density", "spectrum"), "ValueError", "unknown scaling")
        return fs * np.sum(self.taper**2) if scaling == "density" else np.sum(self.taper) ** 2

    def scale(self, power: Array, fs: Array, scaling: str) -> None:
        power /= self.divisor(fs, scaling)
        if self.is_onesided:
            power[..., 1 : (self.padded + 1) // 2] *= 2

    def frequencies(self, fs: Array) -> Array:
        return (np.fft.rfftfreq if self.is_onesided else np.fft.fftfreq)(self.padded, 1 / fs)


def _density(
    x: Array, y: Array, fs: Array, window: Array, lengths: Array, *options: Array
) -> Array:
    """The mean cross-spectrum of segments along an axis. `y` is None for x itself."""
    trend, is_onesided, scaling, axis, *average = options
    is_onesided = x.dtype.kind != "c" and (y is None or y.dtype.kind != "c") and is_onesided
    cut = _Segments(x.shape[axis], window, lengths, 2, is_onesided)
    first = cut.transformed(np.moveaxis(x, axis, -1), trend)
    if average == ["median"]:
        # The median of n exponential numbers is this share of their mean.
        even = 2.0 * np.arange(1, (first.shape[-2] - 1) // 2 + 1)
        power = np.median(first.real**2 + first.imag**2, -2) / (
            1 + np.sum(1 / (even + 1) - 1 / even)
        )
    elif y is None:
        power = np.mean(first.real**2 + first.imag**2, -2)
    else:
        power = np.mean(np.conj(first) * cut.transformed(np.moveaxis(y, axis, -1), trend), -2)
    cut.scale(power, fs, scaling)
    dtype = np.finfo(x.dtype).dtype if y is None else np.result_type(x, y, np.complex64)
    return cut.frequencies(fs), np.moveaxis(power.astype(dtype, copy=False), -1, axis)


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
    average: str = "mean",
) -> Array:
    require(average in ("mean", "median"), "ValueError", "unknown average")
    options = (detrend, return_onesided, scaling, axis, average)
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
    require(x.shape == y.shape, "NotImplementedError", "csd is compiled for signals of one shape")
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


@implements("scipy.signal.coherence")
def coherence(
    x: Array,
    y: Array,
    fs: Array = 1.0,
    window: Array = "hann",
    nperseg: Array = None,
    noverlap: Array = None,
    nfft: Array = None,
    detrend: Array = "constant",
    axis: int = -1,
) -> Array:
    options = (fs, window, nperseg, noverlap, nfft, detrend)
    frequencies, cross = csd(x, y, *options, axis=axis)
    first, second = [welch(each, *options, axis=axis)[1] for each in (x, y)]
    return frequencies, np.abs(cross) ** 2 / first / second


@implements("scipy.signal.spectrogram")
def spectrogram(
    x: Array,
    fs: Array = 1.0,
    window: Array = ("tukey", 0.25),
    nperseg: Array = None,
    noverlap: Array = None,
    nfft: Array = None,
    detrend: Array = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> Array:
    if mode not in ("psd", "complex", "magnitude"):
        refuse("this `mode` of spectrogram", 'take np.angle of mode="complex"')
    x, axis = _signal(x), static_axis(axis, np.ndim(x))
    is_onesided = x.dtype.kind != "c" and return_onesided
    cut = _Segments(x.shape[axis], window, (nperseg, noverlap, nfft), 8, is_onesided)
    values = cut.transformed(np.moveaxis(x, axis, -1), detrend)
    if mode == "psd":
        values = values.real**2 + values.imag**2
        cut.scale(values, fs, scaling)
    else:
        values /= np.sqrt(cut.divisor(fs, scaling))
        values = np.abs(values) if mode == "magnitude" else values
    dtype = np.result_type(x, np.complex64) if mode == "complex" else np.finfo(x.dtype).dtype
    times = (cut.length / 2 + cut.step * np.arange(values.shape[-2])) / fs
    return cut.frequencies(fs), times, np.moveaxis(values.astype(dtype, copy=False), -1, axis)


@implements("scipy.signal.stft")
def stft(
    x: Array,
    fs: Array = 1.0,
    window: Array = "hann",
    nperseg: Array = 256,
    noverlap: Array = None,
    nfft: Array = None,
    detrend: Array = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> Array:
    if boundary not in (None, "zeros"):
        refuse("this `boundary` of stft", "extend the signal with np.pad, and pass None")
    require(scaling in ("psd", "spectrum"), "ValueError", "unknown scaling")
    x, axis = _signal(x), static_axis(axis, np.ndim(x))
    n, is_onesided = x.shape[axis], x.dtype.kind != "c" and return_onesided
    cut = _Segments(n, window, (nperseg, noverlap, nfft), 2, is_onesided)
    margin = 0 if boundary is None else cut.length // 2
    more = (cut.length - n - 2 * margin) % cut.step % cut.length if padded else 0
    widths = ((0, 0),) * (x.ndim - 1) + ((margin, margin + more),)
    values = cut.transformed(np.pad(np.moveaxis(x, axis, -1), widths), detrend)
    values /= np.sqrt(cut.divisor(fs, "density" if scaling == "psd" else scaling))
    times = cut.step * np.arange(values.shape[-2]) + (cut.length / 2 if boundary is None else 0.0)
    values = values.astype(np.result_type(x, np.complex64), copy=False)
    return cut.frequencies(fs), times / fs, np.moveaxis(values, -1, axis)


@implements("scipy.signal.istft")
def istft(
    Zxx: Array,
    fs: Array = 1.0,
    window: Array = "hann",
    nperseg: Array = None,
    noverlap: Array = None,
    nfft: Array = None,
    *,
    boundary: bool = True,
) -> tuple[Array, Array]:
    z = np.asarray(Zxx) + 0j
    if z.ndim != 2:
        refuse("istft of other than one 2-D array", "loop over the signals")
    usual, count = 2 * (len(z) - 1), z.shape[1]
    length = usual if nperseg is None else int(nperseg)
    padded = (length if length == usual + 1 else usual) if nfft is None else int(nfft)
    cut = _Segments(length, window, (length, noverlap, padded), 2, True)
    parts = np.fft.irfft(z.T, padded)[:, :length]
    taper = cut.taper.astype(parts.dtype)
    x, weights = np.zeros((2, length + (count - 1) * cut.step), parts.dtype)
    for k in range(count):
        x[k * cut.step : k * cut.step + length] += parts[k] * taper
        weights[k * cut.step : k * cut.step + length] += taper * taper
    x = x * np.sum(taper) / np.where(weights > 1e-10, weights, 1.0)
    x = x[length // 2 : -(length // 2)] if boundary else x
    return np.arange(len(x)) / float(fs), x
