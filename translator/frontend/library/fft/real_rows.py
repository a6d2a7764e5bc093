"""Transforms between real rows and the first halves of their spectra.

A row of even length is transformed as a complex one of half that length. Many short rows do all
that in lanes. The others are packed into complex copies, in batches that stay in cache.
"""

import numpy as np

from ndport.translator.frontend.library.fft.butterflies import (
    LANES,
    empty_lanes,
    fft_passes,
    lanes_of,
    point,
    set_point,
)
from ndport.translator.frontend.library.fft.lanes import flat, load_lanes, plan, spread, store_lanes
from ndport.translator.frontend.library.fft.lines import BATCH_POINTS, batch_size, fft_lines, fold
from ndport.translator.frontend.library.fft.roots import roots_of_unity, scaled, times_minus_i
from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    assume,
    call_shared,
    complex_of,
    named,
    on_card,
    procedure,
)


def _scratch_for(count: int, n: int, dtype: DType) -> tuple[Array, Array]:
    """Room for a batch of packed rows, and for their transforms."""
    size = count * n if on_card() else min(count * n, BATCH_POINTS + LANES * n)
    return np.empty(size, dtype), np.empty(size, dtype)


def _packing(count: int, n: int, dtype: DType) -> tuple[int, int, Array]:
    """The length of a packed row, the rows in a batch, and the roots that unpack them."""
    length = named(n // 2 if n % 2 == 0 else n)
    assume(length > 0)
    most = named(batch_size(max(count, 1), length))
    assume(most > 0)
    return length, most, roots_of_unity(n // 4 + 1, n, dtype)


def _joined(z: Array, mirror: Array, root: Array) -> tuple[Array, Array]:
    """Points k and n / 2 - k of one spectrum from those of the other, doubled."""
    even, odd = z + np.conj(mirror), times_minus_i(root * (z - np.conj(mirror)))
    return even + odd, np.conj(even - odd)


def _forward_packed(
    rows: Array, spectra: Array, packed: Array, result: Array, count: int, n: int, scale: Array
) -> None:
    x, spectrum, half = flat(rows), flat(spectra), n // 2
    length, most, roots = _packing(count, n, packed.dtype)
    for first in range(0, count, most):
        taken = named(min(most, count - first))
        if n % 2 == 0:
            for j in range(taken * length):
                packed[j] = complex_of(x[first * n + 2 * j], x[first * n + 2 * j + 1])
        else:
            for j in range(taken * n):
                packed[j] = x[first * n + j]
        fft_lines(packed, result, taken, length, 1, 0, scale)
        for row in range(taken):
            source, target = named(row * length), named((first + row) * (half + 1))
            start = result[source]
            if n % 2 == 0:
                spectrum[target] = start.real + start.imag
                spectrum[target + half] = start.real - start.imag
                for k in range(1, n // 4 + 1):
                    low, high = _joined(result[source + k], result[source + half - k], roots[k])
                    spectrum[target + k] = scaled(0.5, low)
                    spectrum[target + half - k] = scaled(0.5, high)
            else:
                spectrum[target] = start.real
                for k in range(1, half + 1):
                    spectrum[target + k] = result[source + k]


def _inverse_packed(
    spectra: Array, rows: Array, packed: Array, result: Array, count: int, n: int, scale: Array
) -> None:
    x, spectrum, half = flat(rows), flat(spectra), n // 2
    length, most, roots = _packing(count, n, packed.dtype)
    for first in range(0, count, most):
        taken = named(min(most, count - first))
        for row in range(taken):
            source, target = named((first + row) * (half + 1)), named(row * length)
            start, end = spectrum[source].real, spectrum[source + half].real
            if n % 2 == 0:
                packed[target] = complex_of(start + end, start - end)
                for k in range(1, n // 4 + 1):
                    pair = spectrum[source + k], spectrum[source + half - k]
                    packed[target + k], packed[target + half - k] = _joined(
                        *pair, -np.conj(roots[k])
                    )
            else:
                packed[target] = start
                for k in range(1, half + 1):
                    packed[target + k] = spectrum[source + k]
                    packed[target + n - k] = np.conj(spectrum[source + k])
        fft_lines(packed, result, taken, length, 1, 1, scale)
        if n % 2 == 0:
            for j in range(taken * length):
                x[first * n + 2 * j], x[first * n + 2 * j + 1] = result[j].real, result[j].imag
        else:
            for j in range(taken * n):
                x[first * n + j] = result[j].real


@procedure
def join_lanes(work: Array, roots: Array, half: int) -> None:
    """Turns transforms of paired points into half spectra, doubled."""
    assume(len(work) > half > 0)
    for lane in lanes_of(work):
        z = point(work, 0, lane)
        work[0, 0, lane], work[half, 0, lane] = 2 * (z.real + z.imag), 2 * (z.real - z.imag)
        work[0, 1, lane] = work[half, 1, lane] = 0.0
    for k in range(1, half // 2 + 1):
        for lane in lanes_of(work):
            low, high = _joined(point(work, k, lane), point(work, half - k, lane), roots[k])
            set_point(work, k, lane, low)
            set_point(work, half - k, lane, high)


@procedure
def split_lanes(work: Array, places: Array, roots: Array, half: int) -> None:
    """The reverse, for points at their `places`. It leaves the parts swapped, for the inverse."""
    assume(len(work) > half > 0)
    for lane in lanes_of(work):
        start, end = work[0, 0, lane], work[half, 0, lane]
        set_point(work, 0, lane, complex_of(start - end, start + end))
    for k in range(1, half // 2 + 1):
        at = named(int(places[k])), named(int(places[half - k]))
        for lane in lanes_of(work):
            pair = _joined(point(work, at[0], lane), point(work, at[1], lane), -np.conj(roots[k]))
            for place, z in zip(at, pair, strict=True):
                set_point(work, place, lane, complex_of(z.imag, z.real))


def _in_lanes(rows: Array, spectra: Array, count: int, half: int, scale: Array, swap: int) -> None:
    places, roots = plan(half, spectra.dtype)
    joining = roots_of_unity(half // 2 + 1, 2 * half, spectra.dtype)
    work, starts = empty_lanes(half, rows), np.empty(LANES, np.int64)
    if swap:
        places = np.append(places, half)
    for first in range(0, count, LANES):
        spread(starts, 0, half + swap, first, count)
        if swap:
            call_shared(load_lanes, work, spectra, starts, places, half + 1, 1, 0)
            call_shared(split_lanes, work, places, joining, half)
        else:
            call_shared(load_lanes, work, rows, starts, places, half, 1, 0)
        call_shared(fft_passes, work, roots, half)
        spread(starts, 0, half + 1 - swap, first, count)
        if swap:
            call_shared(store_lanes, work, rows, starts, half, 1, 1, scale)
        else:
            call_shared(join_lanes, work, joining, half)
            call_shared(store_lanes, work, spectra, starts, half + 1, 1, 0, scale / 2)


def _real_fft(rows: Array, spectra: Array, count: int, n: int, scale: Array, swap: int) -> None:
    assume(count >= 0 and n > 0)
    folds, half = call_shared(fold, count, n // 2, 1)
    if not on_card() and n % 2 == 0 and folds == 1:
        assume(half > 0)
        _in_lanes(rows, spectra, count, half, scale, swap)
    elif swap:
        _inverse_packed(spectra, rows, *_scratch_for(count, n, spectra.dtype), count, n, scale)
    else:
        _forward_packed(rows, spectra, *_scratch_for(count, n, spectra.dtype), count, n, scale)


@procedure
def rfft_rows(rows: Array, spectra: Array, count: int, n: int, scale: Array) -> None:
    _real_fft(rows, spectra, count, n, scale, 0)


@procedure
def irfft_rows(spectra: Array, rows: Array, count: int, n: int, scale: Array) -> None:
    _real_fft(rows, spectra, count, n, scale, 1)
