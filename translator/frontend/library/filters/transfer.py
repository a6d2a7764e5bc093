"""Filters as ratios of polynomials, and conversions between their forms."""

import math

import numpy as np
from scipy import signal

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
)


def _doubles(*given: Array) -> list[Array]:
    vectors = [np.atleast_1d(each) for each in given]
    if any(x.ndim > 1 or x.dtype not in (np.float64, np.int64) for x in vectors):
        refuse("such coefficients", "pass vectors of float64")
    return [x.astype(np.float64) for x in vectors]


@implements("scipy.signal.bilinear")
def bilinear(b: Array, a: Array, fs: Array = 1.0) -> tuple[Array, Array]:
    top, bottom = [np.trim_zeros(each, "f")[::-1] for each in _doubles(b, a)]
    count = max(len(top), len(bottom))
    above, below = np.zeros(count), np.zeros(count)
    for k in range(count):  # s**k becomes (2 fs (z - 1))**k (z + 1)**(count - 1 - k)
        term = np.zeros(count)
        term[0] = (2.0 * fs) ** k
        for j in range(count - 1):
            term[1:] += term[:-1] * (-1.0 if j < k else 1.0)
        above += term * (top[k] if k < len(top) else np.float64(0))
        below += term * (bottom[k] if k < len(bottom) else np.float64(0))
    is_plain = len(bottom) > 0 and below[0] != 0 and abs(above[0] / below[0]) > 1e-14
    require(is_plain, "NotImplementedError", "bilinear is compiled for first terms above 1e-14")
    return above / below[0], below / below[0]


@implements("scipy.signal.freqs")
def freqs(b: Array, a: Array, worN: Array) -> tuple[Array, Array]:
    if np.ndim(worN) == 0:
        refuse("freqs at frequencies of its own choice", "pass an array as `worN`")
    w = np.asarray(worN)
    return w, np.polyval(b, 1j * w) / np.polyval(a, 1j * w)


@implements("scipy.signal.lfiltic")
def lfiltic(b: Array, a: Array, y: Array, x: Array = None) -> Array:
    b, a, y, x = _doubles(b, a, y, np.zeros(0) if x is None else x)
    require(len(a) > 0 and a[0] != 0, "ValueError", "a must start with a number other than 0")
    state = np.zeros(max(len(a), len(b)) - 1)
    for weights, past in ((b, x), (-a, y)):
        for k in range(min(len(past), len(weights) - 1)):
            state[: len(weights) - 1 - k] += weights[k + 1 :] * past[k]
    return state / a[0]


@implements("scipy.signal.sos2tf")
def sos2tf(sos: Array) -> tuple[Array, Array]:
    sos = np.asarray(sos)
    if sos.dtype != np.float64:
        refuse("sos2tf of this dtype", "convert the sections with .astype(float)")
    text = "sos2tf is compiled for rows of six, whose polynomials do not start with 0"
    require(sos.shape[1] == 6 and np.all(sos[:, ::3] != 0), "NotImplementedError", text)
    both = np.zeros((2, 2 * len(sos) + 1))
    both[:, 0] = 1.0
    for k in range(len(sos)):
        for side in range(2):
            factor = sos[k, 3 * side : 3 * side + 3]
            both[side, : 2 * k + 3] = np.convolve(both[side, : 2 * k + 1], factor)
    return both[0].copy(), both[1].copy()


@implements("scipy.signal.iirpeak")
def iirpeak(w0: Array, Q: Array, fs: Array = 2.0) -> tuple[Array, Array]:
    notch, a = signal.iirnotch(w0, Q, fs)
    return (1 - notch[0]) * np.array([1.0, 0.0, -1.0]), a


@implements("scipy.signal.kaiser_beta")
def kaiser_beta(a: Array) -> Array:
    if a > 50:
        return 0.1102 * (a - 8.7)
    return 0.5842 * abs(a - 21) ** 0.4 + 0.07886 * (a - 21) if a > 21 else 0.0


@implements("scipy.signal.kaiserord")
def kaiserord(ripple: Array, width: Array) -> tuple[int, Array]:
    loss = abs(ripple)
    require(not loss < 8, "ValueError", "Kaiser's formula needs an attenuation of 8 dB")
    return math.ceil((loss - 7.95) / 2.285 / (np.pi * width) + 1), kaiser_beta(loss)


@implements("scipy.signal.group_delay")
def group_delay(system: Array, w: Array = 512, whole: bool = False, fs: Array = math.tau) -> Array:
    b, a = _doubles(*system)
    c = np.convolve(b, a[::-1])
    frequencies, below = signal.freqz(c, 1, w, whole, fs=fs)
    above = signal.freqz(c * np.arange(len(c)), 1, w, whole, fs=fs)[1]
    is_regular = np.all(np.abs(below) > 1e-6 * np.sum(np.abs(c)))
    require(is_regular, "NotImplementedError", "the delay is compiled away from zeros and poles")
    return frequencies, (above / below).real - len(a) + 1


@implements("scipy.signal.deconvolve")
def deconvolve(signal: Array, divisor: Array) -> tuple[Array, Array]:
    top, bottom = _doubles(signal, divisor)
    text = "deconvolve is compiled for a divisor that starts with no 0, and is not the longer"
    require(0 < len(bottom) <= len(top) and bottom[0] != 0, "NotImplementedError", text)
    quotient, rest = np.empty(len(top) - len(bottom) + 1), top.copy()
    for k in range(len(quotient)):
        quotient[k] = rest[k] / bottom[0]
        rest[k : k + len(bottom)] -= quotient[k] * bottom
    return quotient, top - np.convolve(bottom, quotient)


@implements("scipy.signal.vectorstrength")
def vectorstrength(events: Array, period: Array) -> tuple[Array, Array]:
    (times,), periods = _doubles(events), np.asarray(period)
    require(periods.ndim <= 1 and np.all(periods > 0), "ValueError", "periods must be positive")
    mean = np.mean(np.exp(2j * np.pi / periods[..., None] * times), -1)
    return np.abs(mean), np.angle(mean)
