"""Coefficients of digital filters, and their response."""

import math

import numpy as np
import scipy.ndimage

from ndport.translator.frontend.library.filters.windows import get_window
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axis,
)

_BANDS = {
    "low": "low",
    "lowpass": "low",
    "l": "low",
    "lp": "low",
    "high": "high",
    "highpass": "high",
    "h": "high",
    "hp": "high",
    "band": "pass",
    "bandpass": "pass",
    "pass": "pass",
    "bp": "pass",
    "stop": "stop",
    "bandstop": "stop",
    "bands": "stop",
    "bs": "stop",
}


def _edges(frequencies: Array, fs: Array) -> Array:
    """As fractions of the Nyquist frequency."""
    edges = np.atleast_1d(np.asarray(frequencies, np.float64)) / (1.0 if fs is None else fs / 2)
    require(
        np.all((edges > 0) & (edges < 1)), "ValueError", "a frequency is not within (0, fs / 2)"
    )
    require(np.all(edges[1:] > edges[:-1]), "ValueError", "the frequencies must rise")
    return edges


def _digital(prototype: Array, level: Array, edges: Array, band: str) -> tuple[Array, Array, Array]:
    """Zeros, poles and gain, from a low-pass prototype that has this level at frequency 0."""
    require(
        len(edges) == (1 if band in ("low", "high") else 2), "ValueError", "Wn does not fit btype"
    )
    warped, count = np.tan(np.pi / 2 * edges), len(prototype)
    centre, width = np.sqrt(warped[0] * warped[-1]), warped[-1] - warped[0]
    ones, notch = np.ones(count, complex), (1 + 1j * centre) / (1 - 1j * centre)
    if band in ("low", "high"):
        analog = centre * prototype if band == "low" else centre / prototype
        zeros = -ones if band == "low" else ones
    else:
        half = width / 2 * prototype if band == "pass" else width / 2 / prototype
        root = np.sqrt(half * half - centre * centre)
        analog = np.concatenate((half + root, half - root))
        first, second = (ones, -ones) if band == "pass" else (notch * ones, np.conj(notch) * ones)
        zeros = np.concatenate((first, second))
    poles = (1 + analog) / (1 - analog)
    passed = notch if band == "pass" else -1.0 if band == "high" else 1.0
    return zeros, poles, level * (np.prod(passed - poles) / np.prod(passed - zeros)).real


def _expanded(roots: Array) -> Array:
    p = np.zeros(len(roots) + 1, complex)
    p[0] = 1
    for k in range(len(roots)):
        for i in range(k + 1, 0, -1):
            p[i] -= roots[k] * p[i - 1]
    return p.real.copy()


def _take_pair(roots: Array, is_free: Array, costs: Array) -> Array:
    """The cheapest free root, with its conjugate or the next real one, as a quadratic."""
    is_real = np.abs(roots.imag) <= 100 * np.finfo(np.float64).eps * np.abs(roots)
    first = int(np.argmin(np.where(is_free & (is_real | (roots.imag > 0)), costs, np.inf)))
    is_free[first] = False
    partners = np.where(is_real, costs, np.inf)
    if not is_real[first]:
        partners[:] = np.abs(roots - np.conj(roots[first]))
    second = int(np.argmin(np.where(is_free, partners, np.inf)))
    is_free[second] = False
    x, y = roots[first], roots[second]
    return x, np.array([1.0, -(x + y).real, (x * y).real])


def _as_sections(zeros: Array, poles: Array, gain: Array) -> Array:
    """SciPy's pairing: the poles nearest the unit circle come last, and get the nearest zeros."""
    zeros, poles = np.pad(zeros, (0, len(poles) % 2)), np.pad(poles, (0, len(poles) % 2))
    free_zeros, free_poles = np.ones(len(zeros), bool), np.ones(len(poles), bool)
    sos = np.empty((len(poles) // 2, 6))
    for k in range(len(sos) - 1, -1, -1):
        pole, sos[k, 3:] = _take_pair(poles, free_poles, np.abs(1 - np.abs(poles)))
        _, sos[k, :3] = _take_pair(zeros, free_zeros, np.abs(zeros - pole))
    sos[0, :3] *= gain
    return sos


def _angles(order: int) -> Array:
    require(order > 0, "NotImplementedError", "filters are compiled for an order of at least 1")
    return np.pi * np.arange(1 - order, order, 2) / (2 * order)


def _analog(prototype: Array, level: Array, edges: Array, band: str) -> tuple[Array, Array]:
    count, is_single = len(prototype), band in ("low", "high")
    require(len(edges) == (1 if is_single else 2), "ValueError", "Wn does not fit btype")
    is_rising = edges[0] > 0 and (is_single or edges[0] < edges[-1])
    require(is_rising, "ValueError", "the frequencies must be positive, and rise")
    square, width = edges[0] * edges[-1], edges[0] if is_single else edges[-1] - edges[0]
    poles = width * prototype if band in ("low", "pass") else width / prototype
    gain = level * np.prod(-poles).real if band in ("low", "pass") else level
    zeros = np.zeros(0 if band == "low" else count, complex)
    if not is_single:
        root = np.sqrt(poles * poles / 4 - square)
        poles = np.concatenate((poles / 2 + root, poles / 2 - root))
    if band == "stop":
        zeros = np.concatenate((zeros + 1j * np.sqrt(square), zeros - 1j * np.sqrt(square)))
    return gain * _expanded(zeros), _expanded(poles)


def _designed(
    prototype: Array, level: Array, Wn: Array, fs: Array, btype: str, form: Array
) -> Array:
    if form not in ((False, "ba"), (False, "sos"), (True, "ba")):
        refuse("this `output` of a filter", 'pass output="ba"')
    require(btype in _BANDS, "ValueError", "unknown btype")
    if form[0]:
        require(fs is None, "ValueError", "an analog filter takes no fs")
        return _analog(prototype, level, np.atleast_1d(np.asarray(Wn, np.float64)), _BANDS[btype])
    zeros, poles, gain = _digital(prototype, level, _edges(Wn, fs), _BANDS[btype])
    if form[1] == "sos":
        return _as_sections(zeros, poles, gain)
    return gain * _expanded(zeros), _expanded(poles)


@implements("scipy.signal.butter")
def butter(
    N: int,
    Wn: Array,
    btype: str = "low",
    analog: bool = False,
    output: str = "ba",
    fs: Array = None,
) -> Array:
    return _designed(-np.exp(1j * _angles(N)), 1.0, Wn, fs, btype, (analog, output))


@implements("scipy.signal.cheby1")
def cheby1(
    N: int,
    rp: Array,
    Wn: Array,
    btype: str = "low",
    analog: bool = False,
    output: str = "ba",
    fs: Array = None,
) -> Array:
    squared = np.power(10.0, 0.1 * rp) - 1.0
    prototype = -np.sinh(np.arcsinh(1 / np.sqrt(squared)) / N + 1j * _angles(N))
    level = 1 / np.sqrt(1 + squared * (1 - N % 2))
    return _designed(prototype, level, Wn, fs, btype, (analog, output))


@implements("scipy.signal.iirfilter")
def iirfilter(
    N: int,
    Wn: Array,
    rp: Array = None,
    rs: Array = None,
    btype: str = "band",
    analog: bool = False,
    ftype: str = "butter",
    output: str = "ba",
    fs: Array = None,
) -> Array:
    if ftype == "cheby1":
        require(rp is not None, "ValueError", "this filter needs `rp`")
        return cheby1(N, rp, Wn, btype, analog, output, fs)
    if ftype not in ("butter", "butterworth"):
        refuse("this `ftype`", 'use "butter" or "cheby1", or pass the coefficients')
    return butter(N, Wn, btype, analog, output, fs)


@implements("scipy.signal.iirnotch")
def iirnotch(w0: Array, Q: Array, fs: Array = 2.0) -> tuple[Array, Array]:
    angle = 2 * np.pi * w0 / fs
    require(0 <= angle <= np.pi, "ValueError", "w0 is not within (0, fs / 2)")
    gain, middle = 1 / (1 + np.tan(angle / Q / 2)), -2 * np.cos(angle)
    return gain * np.array([1.0, middle, 1.0]), np.array([1.0, gain * middle, 2 * gain - 1])


@implements("scipy.signal.firwin")
def firwin(
    numtaps: int,
    cutoff: Array,
    *,
    window: Array = "hamming",
    pass_zero: Array = True,
    scale: bool = True,
    fs: Array = None,
) -> Array:
    edges = _edges(cutoff, fs)
    if isinstance(pass_zero, str):
        is_single = pass_zero in ("lowpass", "highpass")
        is_known = is_single or pass_zero in ("bandpass", "bandstop")
        require(is_known and is_single == (len(edges) == 1), "ValueError", "cutoff does not fit")
        pass_zero = pass_zero in ("lowpass", "bandstop")
    reaches_top = (len(edges) % 2 == 1) != pass_zero
    require(numtaps % 2 == 1 or not reaches_top, "ValueError", "an even filter cannot pass fs / 2")
    edges = np.concatenate((np.zeros(int(pass_zero)), edges, np.ones(int(reaches_top))))
    m, h = np.arange(numtaps) - 0.5 * (numtaps - 1), np.zeros(numtaps)
    for k in range(0, len(edges) - 1, 2):
        h += edges[k + 1] * np.sinc(edges[k + 1] * m) - edges[k] * np.sinc(edges[k] * m)
    h *= get_window(window, numtaps, False)
    if scale:
        middle = edges[0] if pass_zero else edges[1] if edges[1] == 1 else (edges[0] + edges[1]) / 2
        h /= np.sum(h * np.cos(np.pi * m * middle))
    return h


@implements("scipy.signal.freqz")
def freqz(
    b: Array, a: Array = 1, worN: Array = 512, whole: bool = False, *, fs: Array = math.tau
) -> tuple[Array, Array]:
    b, a = np.atleast_1d(b), np.atleast_1d(a)
    if b.ndim > 1 or a.ndim > 1:
        refuse("freqz of several filters", "loop over them")
    if isinstance(worN, (int, np.integer)):
        angles = np.linspace(0, math.tau if whole else np.pi, worN, endpoint=False)
    else:
        angles = math.tau * np.atleast_1d(worN) / fs
    delay = np.exp(-1j * angles)
    return angles * (fs / math.tau), np.polyval(b[::-1], delay) / np.polyval(a[::-1], delay)


def _fitting(length: int, order: int, deriv: int, delta: Array, places: Array) -> Array:
    """The matrix from samples to a derivative of their polynomial, at places from the middle."""
    require(0 <= order < length, "ValueError", "polyorder must be less than window_length")
    reach, powers = max(length - 1, 1) / 2, np.arange(order + 1)
    samples = (np.arange(length) - (length - 1) / 2) / reach
    factors = np.ones(order + 1)
    for k in range(deriv):
        factors *= (powers - k) / (reach * delta)
    values = factors * (places[:, None] / reach) ** np.maximum(powers - deriv, 0)
    q, r = np.linalg.qr(samples[:, None] ** powers)
    return values @ np.linalg.solve(r, q.T)


@implements("scipy.signal.savgol_coeffs")
def savgol_coeffs(window_length: int, polyorder: int, deriv: int = 0, delta: Array = 1.0) -> Array:
    return _fitting(window_length, polyorder, deriv, delta, np.zeros(1))[0, ::-1].copy()


@implements("scipy.signal.savgol_filter")
def savgol_filter(
    x: Array,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: Array = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: Array = 0.0,
) -> Array:
    require(
        mode in ("interp", "mirror", "constant", "nearest", "wrap"), "ValueError", "unknown mode"
    )
    x = np.asarray(x)
    x, axis = x if x.dtype.kind in "fc" else x.astype(np.float64), static_axis(axis, x.ndim)
    half = max(window_length // 2, 0)
    ends = np.arange(half) - (window_length - 1) / 2
    places = np.concatenate((np.zeros(1), ends, -ends[::-1]))
    fits = _fitting(window_length, polyorder, deriv, delta, places)
    border = "constant" if mode == "interp" else mode
    y = scipy.ndimage.convolve1d(x, fits[0, ::-1], axis, mode=border, cval=cval)
    if mode == "interp":
        n, source, target = x.shape[axis], np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1)
        require(window_length <= n, "ValueError", "the window is longer than the input")
        target[..., :half] = source[..., :window_length] @ fits[1 : half + 1].T
        target[..., n - half :] = source[..., n - window_length :] @ fits[half + 1 :].T
    return y


@implements("scipy.signal.freqz_sos", "scipy.signal.sosfreqz")
def freqz_sos(sos: Array, worN: Array = 512, whole: bool = False, fs: Array = math.tau) -> Array:
    sos = np.atleast_2d(sos)
    is_valid = sos.ndim == 2 and sos.shape[1] == 6 and len(sos) > 0 and np.all(sos[:, 3] == 1)
    require(is_valid, "ValueError", "sos must have rows of six, whose fourth is 1")
    frequencies, response = freqz(sos[0, :3], sos[0, 3:], worN, whole, fs=fs)
    for k in range(1, len(sos)):
        response *= freqz(sos[k, :3], sos[k, 3:], worN, whole, fs=fs)[1]
    return frequencies, response
