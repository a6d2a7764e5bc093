"""The peaks of a signal, with their prominences and widths."""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    procedure,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import is_sequence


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


def _signal(x: Array) -> Array:
    x = np.asarray(x, np.float64)
    require(x.ndim == 1, "ValueError", "`x` must have one axis")
    return x


@implements("scipy.signal.peak_prominences")
def peak_prominences(x: Array, peaks: Array, wlen: Array = None) -> tuple[Array, Array, Array]:
    x, peaks = _signal(x), np.asarray(peaks)
    require(peaks.dtype.kind in "iu", "TypeError", "the peaks must be integers")
    require(np.all((peaks >= 0) & (peaks < len(x))), "ValueError", "a peak is not in the signal")
    require(wlen is None or wlen > 1, "ValueError", "`wlen` must be larger than 1")
    reach = len(x) if wlen is None else math.ceil(wlen) // 2
    left, right = np.empty(len(peaks), np.int64), np.empty(len(peaks), np.int64)
    for k in range(len(peaks)):
        at = int(peaks[k])
        left[k] = _base(x, at, -1, max(at - reach, 0) - 1)
        right[k] = _base(x, at, 1, min(at + reach + 1, len(x)))
    return x[peaks] - np.maximum(x[left], x[right]), left, right


def _crossing(x: Array, peak: Array, base: Array, step: int, level: Array) -> Array:
    i = np.int64(peak)
    while i != base and level < x[i]:
        i += step
    return i - step * ((level - x[i]) / (x[i - step] - x[i])) if x[i] < level else np.float64(i)


def _widths(x: Array, peaks: Array, share: Array, bases: Array) -> tuple[Array, ...]:
    require(share >= 0, "ValueError", "`rel_height` must not be negative")
    levels, left, right = x[peaks] - bases[0] * share, np.empty(len(peaks)), np.empty(len(peaks))
    for k in range(len(peaks)):
        left[k] = _crossing(x, peaks[k], bases[1][k], -1, levels[k])
        right[k] = _crossing(x, peaks[k], bases[2][k], 1, levels[k])
    return right - left, levels, left, right


@implements("scipy.signal.peak_widths")
def peak_widths(x: Array, peaks: Array, rel_height: Array = 0.5, *, wlen: Array = None) -> Array:
    return _widths(_signal(x), np.asarray(peaks), rel_height, peak_prominences(x, peaks, wlen))


@implements("scipy.signal.find_peaks")
def find_peaks(
    x: Array,
    height: Array = None,
    threshold: Array = None,
    distance: Array = None,
    prominence: Array = None,
    width: Array = None,
    wlen: Array = None,
    rel_height: Array = 0.5,
) -> tuple[Array, dict[str, Array]]:
    x = _signal(x)
    found = np.empty(len(x) // 2 + 1, np.int64)
    peaks, more = found[: local_maxima(x, found)].copy(), {}
    if height is not None:
        peaks = peaks[_within(x[peaks], height)]
    if threshold is not None:
        steps = x[peaks] - x[peaks - 1], x[peaks] - x[peaks + 1]
        peaks = peaks[_within(steps[0], threshold) & _within(steps[1], threshold)]
    if distance is not None:
        peaks = peaks[_spaced(x, peaks, distance)]
    if prominence is not None or width is not None:
        bases = peak_prominences(x, peaks, wlen)
        more = dict(zip(("prominences", "left_bases", "right_bases"), bases, strict=True))
        kept = _within(bases[0], (prominence, None) if prominence is None else prominence)
        if width is not None:
            widths = _widths(x, peaks, rel_height, bases)
            names = ("widths", "width_heights", "left_ips", "right_ips")
            more.update(dict(zip(names, widths, strict=True)))
            kept &= _within(widths[0], width)
        peaks, more = peaks[kept], {name: each[kept] for name, each in more.items()}
    if threshold is not None:
        more = {"right_thresholds": x[peaks] - x[peaks + 1], **more}
        more = {"left_thresholds": x[peaks] - x[peaks - 1], **more}
    return peaks, more if height is None else {"peak_heights": x[peaks], **more}


@implements("scipy.signal.argrelextrema")
def argrelextrema(
    data: Array, comparator: Function, axis: int = 0, order: int = 1, mode: Array = "clip"
) -> Array:
    require(order >= 1, "ValueError", "the order must be at least 1")
    places, is_extreme = np.arange(data.shape[axis]), np.ones(data.shape, bool)
    for shift in range(1, order + 1):
        for others in (places + shift, places - shift):
            is_extreme &= comparator(data, np.take(data, others, axis, mode=mode))
    return np.nonzero(is_extreme)


@implements("scipy.signal.argrelmax")
def argrelmax(data: Array, axis: int = 0, order: int = 1, mode: Array = "clip") -> Array:
    return argrelextrema(data, np.greater, axis, order, mode)


@implements("scipy.signal.argrelmin")
def argrelmin(data: Array, axis: int = 0, order: int = 1, mode: Array = "clip") -> Array:
    return argrelextrema(data, np.less, axis, order, mode)
