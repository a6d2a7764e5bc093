"""np.pad."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    implements,
    known,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import (
    is_sequence,
)

_STATISTICS: dict[str, Array] = {
    "maximum": np.max,
    "minimum": np.min,
    "mean": np.mean,
    "median": np.median,
}
_MAPPINGS = ("edge", "wrap", "reflect", "symmetric")


def _pairs(value: Array, rank: int) -> list[tuple[Array, Array]]:
    """A (before, after) for each axis, from any of the spellings that NumPy broadcasts."""
    rows = list(value) if is_sequence(value) else [value]
    if not is_sequence(rows[0]):
        rows = [rows]
    require(len(rows) in (1, rank), "ValueError", "give one pair of widths, or one for each axis")
    require(all(len(row) in (1, 2) for row in rows), "ValueError", "a pair has one or two items")
    return [(row[0], row[-1]) for row in rows] * (rank if len(rows) == 1 else 1)


def _source(position: Array, length: int, mode: str) -> Array:
    """Which element a position outside 0 to length - 1 repeats."""
    if mode == "edge":
        return min(max(position, 0), length - 1)
    if mode == "wrap":
        return position % length
    if mode == "symmetric":
        phase = position % (2 * length)
        return min(phase, 2 * length - 1 - phase)
    phase = position % max(2 * length - 2, 1)
    return min(phase, 2 * length - 2 - phase)


@implements("numpy.pad")
def pad(
    array: Array,
    pad_width: Array,
    mode: str = "constant",
    *,
    constant_values: Array = 0,
    end_values: Array = 0,
    reflect_type: str = "even",
) -> Array:
    if mode not in ("constant", "empty", "linear_ramp", *_MAPPINGS, *_STATISTICS):
        refuse("this `mode` of np.pad", "pad with zeros, then fill the borders by slices")
    array = np.asarray(array)
    widths = _pairs(pad_width, array.ndim)
    for before, after in widths:
        require(before >= 0 and after >= 0, "ValueError", "a width to pad by is negative")
    starts = [int(before) for before, _ in widths]
    stops = [start + length for start, length in zip(starts, array.shape, strict=True)]
    result = np.empty(
        [stop + int(after) for stop, (_, after) in zip(stops, widths, strict=True)], array.dtype
    )
    inner = tuple(slice(start, stop) for start, stop in zip(starts, stops, strict=True))
    result[inner] = array
    values = _pairs(end_values if mode == "linear_ramp" else constant_values, array.ndim)
    for axis in tuple(range(array.ndim)):
        # Earlier axes are padded already, so the corners come from them.
        part = np.moveaxis(result[(slice(None),) * (axis + 1) + inner[axis + 1 :]], axis, 0)
        _pad_first_axis(part, starts[axis], stops[axis], mode, values[axis])
        if reflect_type == "odd" and mode in ("reflect", "symmetric"):
            _mirror_values(part, starts[axis], stops[axis], int(mode == "reflect"))
    return result


def _pad_first_axis(
    part: Array, start: int, stop: int, mode: str, values: tuple[Array, Array]
) -> None:
    if mode in ("constant", "empty"):
        part[:start] = values[0]
        part[stop:] = values[1]
        return
    if known(stop - start == len(part)) or len(part) == 0:
        return
    require(stop > start, "ValueError", "an empty axis can be padded only with a constant")
    if mode == "linear_ramp":
        if part.dtype != np.float64:
            refuse("a ramp in this dtype", "convert the array with .astype(float)")
        part[:start] = np.linspace(values[0], part[start], start, endpoint=False)
        part[stop:] = np.linspace(values[1], part[stop - 1], len(part) - stop, endpoint=False)[::-1]
        return
    if mode in _STATISTICS:
        value = _STATISTICS[mode](part[start:stop], axis=0)
        part[:start] = part[stop:] = np.round(value) if part.dtype.kind in "iu" else value
        return
    for border in (range(start), range(stop, len(part))):
        for position in border:
            source = start + _source(position - start, stop - start, mode)
            assume(start <= source < stop)
            part[position] = part[source]


def _mirror_values(part: Array, start: int, stop: int, skipped: int) -> None:
    """Turns an even reflection into an odd one."""
    is_single = max(start, len(part) - stop) <= stop - start - skipped and stop > start
    require(is_single, "NotImplementedError", "an odd reflection is compiled to go round once")
    part[:start] = 2 * part[start] - part[:start]
    part[stop:] = 2 * part[stop - 1] - part[stop:]
