"""The spectrum of samples at uneven times."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


def _explained(wave: Array, y: Array, w: Array, square: Array, floating_mean: bool) -> Array:
    """The mean square of the best multiple of the wave, whose own is `square`."""
    level = np.sum(w * wave) if floating_mean else 0.0
    overlap = np.sum(w * y * wave) - np.sum(w * y) * level
    return overlap * overlap / np.maximum(square - level * level, 2.0**-53)


@implements("scipy.signal.lombscargle")
def lombscargle(
    x: Array,
    y: Array,
    freqs: Array,
    *,
    normalize: Array = False,
    weights: Array = None,
    floating_mean: bool = False,
) -> Array:
    if normalize not in (False, True, "power", "normalize"):
        refuse("this `normalize`", "pass True or False")
    given = (x, y, freqs, np.ones(np.shape(y)) if weights is None else weights)
    x, y, freqs, w = [np.asarray(each, np.float64) for each in given]
    is_valid = x.ndim == freqs.ndim == 1 and x.shape == y.shape == w.shape and freqs.size > 0
    require(is_valid, "ValueError", "give vectors that are not empty, and one sample for each time")
    require(np.all(w >= 0) and np.sum(w) > 0, "ValueError", "the weights are not positive")
    require(
        len(freqs) > 1, "NotImplementedError", "lombscargle is compiled for several frequencies"
    )
    w, power = w / np.sum(w), np.empty(len(freqs))
    for k in range(len(freqs)):
        c, s = np.cos(freqs[k] * x), np.sin(freqs[k] * x)
        centre = complex(np.sum(w * c), np.sum(w * s)) if floating_mean else 0j
        doubled = complex(2 * np.sum(w * c * c) - 1, 2 * np.sum(w * c * s)) - centre * centre
        turn = np.angle(doubled) / 2  # which makes the two waves orthogonal
        even, odd = c * np.cos(turn) + s * np.sin(turn), s * np.cos(turn) - c * np.sin(turn)
        square = np.sum(w * even * even)
        power[k] = _explained(even, y, w, square, floating_mean)
        power[k] += _explained(odd, y, w, 1 - square, floating_mean)
    if normalize in (False, "power"):
        return power * (len(x) / 2)
    return power / (np.sum(w * y * y) - (np.sum(w * y) ** 2 if floating_mean else 0.0))
