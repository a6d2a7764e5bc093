"""Moves lines into the lanes of a work array and out again.

An index counts complex points in C order. A real array holds a point in each pair of elements.
Swapping the parts before and after a transform makes it the inverse.
"""

import numpy as np

from ndport.translator.frontend.library.fft.butterflies import LANES, lanes_of, reverse_digits
from ndport.translator.frontend.library.fft.roots import roots_of_unity
from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    assume,
    call_shared,
    complex_of,
    named,
    procedure,
)

_EVERY_LANE = (0, 1, 2, 3, 4, 5, 6, 7)


def flat(a: Array) -> Array:
    return a.reshape(a.size)


def plan(n: int, dtype: DType) -> tuple[Array, Array]:
    """The place of each point in a lane, and the roots for the passes."""
    places = np.empty(n, np.int64)
    call_shared(reverse_digits, places, n)
    return places, roots_of_unity(n, n, dtype)


def spread(starts: Array, start: int, step: int, first: int, count: int) -> None:
    """Where evenly spaced lines start, from the `first`. Lanes beyond the last line repeat it."""
    for lane in range(LANES):
        starts[lane] = start + step * min(first + lane, count - 1)


def _each_point(move: Function, work: Array, data: Array, starts: Array, n: int, step: int) -> None:
    """Calls `move(j, lanes, indices)`. Unrolling the lanes avoids slow gather instructions."""
    assume(work.shape[2] >= LANES and len(starts) >= LANES)
    at = [named(int(starts[lane])) for lane in _EVERY_LANE]
    if data.dtype.kind == "c" and at[-1] - at[0] == LANES - 1 and at[-1] > at[-2]:
        for j in range(n):
            for lane in lanes_of(work):
                move(j, [lane], [at[0] + j * step + lane])
    else:
        for j in range(n):
            move(j, _EVERY_LANE, [start + j * step for start in at])


def _parts(data: Array, index: int) -> tuple[Array, Array]:
    if data.dtype.kind == "c":
        z = flat(data)[index]
        return z.real, z.imag
    return flat(data)[2 * index], flat(data)[2 * index + 1]


@procedure
def load_lanes(
    work: Array, source: Array, starts: Array, places: Array, n: int, step: int, swap: int
) -> None:
    assume(0 <= swap <= 1)

    def load(j: int, lanes: Array, indices: Array) -> None:
        place, points = named(int(places[j])), [_parts(source, index) for index in indices]
        for part, row in enumerate((swap, 1 - swap)):
            for at, lane in enumerate(lanes):
                work[place, row, lane] = points[at][part]

    _each_point(load, work, source, starts, n, step)


@procedure
def store_lanes(
    work: Array, target: Array, starts: Array, n: int, step: int, swap: int, scale: Array
) -> None:
    assume(0 <= swap <= 1)

    def store(j: int, lanes: Array, indices: Array) -> None:
        for at, lane in enumerate(lanes):
            real, imag = scale * work[j, swap, lane], scale * work[j, 1 - swap, lane]
            if target.dtype.kind == "c":
                flat(target)[indices[at]] = complex_of(real, imag)
            else:
                flat(target)[2 * indices[at]], flat(target)[2 * indices[at] + 1] = real, imag

    _each_point(store, work, target, starts, n, step)
