"""Changing the rate at which a signal is sampled."""

import math

import numpy as np

from ndport.translator.frontend.library.filters.design import cheby1, firwin
from ndport.translator.frontend.library.filters.recursive import sosfilt, sosfiltfilt
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
    static_axis,
)
from ndport.translator.frontend.library.lanes import along, as_lanes, from_lanes
from ndport.translator.frontend.library.linalg.matrices import as_inexact


@implements("scipy.signal.resample")
def resample(x: Array, num: int, t: Array = None, axis: int = 0) -> Array:
    x = np.moveaxis(as_inexact(x), axis, -1)
    n = x.shape[-1]
    require(num != 0, "ZeroDivisionError", "division by zero")
    require(num > 0 and n > 0, "ValueError", "the numbers of samples must be positive")
    kept = min(n, num)
    half, is_split = kept // 2, kept % 2 == 0 and num != n
    if x.dtype.kind == "c":
        spectrum, wider = np.fft.fft(x), np.zeros((*x.shape[:-1], num), x.dtype)
        wider[..., : half + 1] = spectrum[..., : half + 1]
        wider[..., num - (kept - 1) // 2 :] = spectrum[..., n - (kept - 1) // 2 :]
        if is_split and num < n:
            wider[..., half] += spectrum[..., n - half]
        elif is_split:
            wider[..., half] = wider[..., num - half] = spectrum[..., half] / 2
        y: Array = np.fft.ifft(wider)
    else:
        spectrum = np.fft.rfft(x)[..., : half + 1]
        if is_split:
            spectrum[..., half] *= 2.0 if num < n else 0.5
        y = np.fft.irfft(spectrum, num)
    y = np.moveaxis(y * (int(num) / n), -1, axis)
    return y if t is None else (y, t[0] + (t[1] - t[0]) * (n / num) * np.arange(num))


def _polyphase(h: Array, x: Array, up: int, down: int, axis: int, delay: int, count: int) -> Array:
    """Samples delay, delay + down, ... of the convolution of h with x spread out by up."""
    axis = static_axis(axis, x.ndim)
    lanes, outer = as_lanes(x, (axis,))
    dtype, taps = np.result_type(h, x, np.float32), -(-len(h) // up)
    phases = np.pad(h.astype(dtype), (0, taps * up - len(h))).reshape(taps, up).T[:, ::-1].copy()
    y = np.empty((len(lanes), count), dtype)
    for row in range(len(lanes)):
        for k in range(count):
            newest, phase = divmod(np.int64(delay) + np.int64(k) * down, np.int64(up))
            first = int(newest) - taps + 1
            low, high = max(-first, 0), min(taps, lanes.shape[1] - first)
            total = dtype.type(0)
            for j in range(low, high):
                total += phases[phase, j] * lanes[row, first + j]
            y[row, k] = total
    return from_lanes(y, outer, axis)


@implements("scipy.signal.upfirdn")
def upfirdn(h: Array, x: Array, up: int = 1, down: int = 1, axis: int = -1) -> Array:
    h, x, up, down = np.asarray(h), np.asarray(x), int(up), int(down)
    require(h.ndim == 1 and h.size > 0, "ValueError", "h must be a vector that is not empty")
    require(up >= 1 and down >= 1, "ValueError", "up and down must be at least 1")
    require(
        x.shape[axis] > 0,
        "NotImplementedError",
        "upfirdn is compiled for signals that are not empty",
    )
    return _polyphase(h, x, up, down, axis, 0, ((x.shape[axis] - 1) * up + len(h) - 1) // down + 1)


@implements("scipy.signal.resample_poly")
def resample_poly(
    x: Array, up: int, down: int, axis: int = 0, window: Array = ("kaiser", 5.0)
) -> Array:
    x = np.asarray(x)
    if x.dtype.kind not in "fc":
        refuse("resample_poly of integers", "convert them with .astype(float)")
    require(up >= 1 and down >= 1, "ValueError", "up and down must be at least 1")
    common = math.gcd(up, down)
    up, down = int(up) // common, int(down) // common
    if up == down:
        h = np.ones(1, x.dtype)
    elif isinstance(window, (str, tuple)):
        h = firwin(20 * max(up, down) + 1, 1.0 / max(up, down), window=window).astype(x.dtype)
    else:
        h = np.array(window)
    return _polyphase(h * up, x, up, down, axis, (len(h) - 1) // 2, -(-x.shape[axis] * up // down))


@implements("scipy.signal.decimate")
def decimate(
    x: Array,
    q: int,
    n: int | None = None,
    ftype: str = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Array:
    require(ftype in ("iir", "fir"), "ValueError", "unknown ftype")
    x, axis = as_inexact(x), static_axis(axis, np.ndim(x))
    if ftype == "iir":
        sos = cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos").astype(x.dtype)
        y = sosfiltfilt(sos, x, axis) if zero_phase else sosfilt(sos, x, axis)
        return y[along(axis, slice(None, None, q))]
    h = firwin((20 * q if n is None else n) + 1, 1.0 / q).astype(x.dtype)
    delay = (len(h) - 1) // 2 if zero_phase else 0
    return _polyphase(h, x, 1, int(q), axis, delay, -(-x.shape[axis] // int(q)))
