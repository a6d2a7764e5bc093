"""Test signals."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


def _times(t: Array) -> Array:
    t = np.asarray(t)
    if t.dtype.kind == "c" or t.dtype == np.float32:
        refuse("a waveform at such times", "convert them with .astype(float)")
    return t.astype(np.float64, copy=False)


@implements("scipy.signal.sawtooth")
def sawtooth(t: Array, width: Array = 1) -> Array:
    phase, w = _times(t) % (2 * np.pi), np.asarray(width, np.float64)
    falling = (np.pi * (w + 1) - phase) / (np.pi * (1 - w))
    wave = np.where(phase < w * 2 * np.pi, phase / (np.pi * w) - 1, falling)
    return np.where((w > 1) | (w < 0), np.nan, wave)


@implements("scipy.signal.square")
def square(t: Array, duty: Array = 0.5) -> Array:
    w = np.asarray(duty, np.float64)
    wave = np.where(_times(t) % (2 * np.pi) < w * 2 * np.pi, 1.0, -1.0)
    return np.where((w > 1) | (w < 0), np.nan, wave)


@implements("scipy.signal.chirp")
def chirp(
    t: Array, f0: Array, t1: Array, f1: Array, method: str = "linear", phi: Array = 0
) -> Array:
    t, f0, t1, f1 = _times(t), float(f0), float(t1), float(f1)
    require(t1 != 0, "NotImplementedError", "chirp is compiled for a t1 other than 0")
    if method in ("linear", "lin", "li"):
        turns = f0 * t + 0.5 * ((f1 - f0) / t1) * t * t
    elif method in ("logarithmic", "log", "lo"):
        require(f0 * f1 > 0, "ValueError", "f0 and f1 must have one sign")
        sweep = t1 / np.log(f1 / f0) * f0 * (np.power(f1 / f0, t / t1) - 1.0)
        turns = np.where(f0 == f1, f0 * t, sweep)
    else:
        refuse("this `method` of chirp", 'use "linear" or "logarithmic"')
    return np.cos(2 * np.pi * turns + np.deg2rad(np.float64(phi)))


@implements("scipy.signal.unit_impulse")
def unit_impulse(shape: Array, idx: Array = None, dtype: Array = float) -> Array:
    impulse = np.zeros(shape, dtype)
    if isinstance(idx, str):
        require(idx == "mid", "IndexError", "the only named place is 'mid'")
        idx = tuple([n // 2 for n in impulse.shape])
    idx = 0 if idx is None else idx
    impulse[(idx,) * impulse.ndim if np.ndim(idx) == 0 else idx] = 1
    return impulse


@implements("scipy.signal.gausspulse")
def gausspulse(
    t: Array,
    fc: Array = 1000,
    bw: Array = 0.5,
    bwr: Array = -6,
    *,
    retquad: bool = False,
    retenv: bool = False,
) -> Array:
    if isinstance(t, str):
        refuse("the cutoff time of gausspulse", "write out its formula")
    require(not (fc < 0 or bw <= 0 or bwr >= 0), "ValueError", "fc, bw or bwr has the wrong sign")
    t, rate = _times(t), (np.pi * fc * bw) ** 2 * 5 / (bwr * np.log(10.0))
    envelope, phase = np.exp(rate * t * t), 2 * np.pi * fc * t
    extras = ((envelope * np.sin(phase),) if retquad else ()) + ((envelope,) if retenv else ())
    return (envelope * np.cos(phase), *extras) if extras else envelope * np.cos(phase)
