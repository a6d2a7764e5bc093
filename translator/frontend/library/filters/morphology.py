"""Binary images: erosion and dilation, connected regions, and measurements of them."""

import numpy as np

from ndport.translator.frontend.library.disjoint_sets import root_of
from ndport.translator.frontend.library.filters.borders import (
    as_image,
    by_axis,
    delivered,
    extended,
    mirrored_origin,
)
from ndport.translator.frontend.library.filters.windowing import (
    offsets_in,
    slide,
    window_maxima,
    window_minima,
)
from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
    static_int,
)
from ndport.translator.frontend.library.lanes import as_lanes, from_lanes

_BYTE = np.dtype(np.uint8)


@implements("scipy.ndimage.generate_binary_structure")
def generate_binary_structure(rank: int, connectivity: int) -> Array:
    box = (3,) * static_int(rank, "the rank of a structure")
    return np.sum(np.abs(np.indices(box) - 1), axis=0) <= max(connectivity, 1)


def _structure(a: Array, structure: Array) -> Array:
    chosen = (
        generate_binary_structure(a.ndim, 1) if structure is None else np.asarray(structure) != 0
    )
    require(chosen.ndim == a.ndim, "RuntimeError", "the structure must have the input's rank")
    return chosen


def _morphed(
    grows: bool,
    input: Array,
    structure: Array,
    iterations: int,
    mask: Array,
    output: Array,
    border_value: Array,
    origin: Array,
) -> Array:
    a = as_image(input) != 0
    structure, result = _structure(a, structure), a.astype(_BYTE, order="C")
    require(
        np.any(structure),
        "NotImplementedError",
        "morphology is compiled for structures not all zero",
    )
    if grows:
        structure, origin = np.flip(structure), mirrored_origin(origin, structure.shape)
    if mask is not None:
        require(np.shape(mask) == a.shape, "RuntimeError", "mask and input must have equal sizes")
    done, has_changed = 0, True
    while has_changed and (iterations < 1 or done < iterations):
        padded = extended(
            result, structure.shape, origin, "constant", int(border_value != 0), _BYTE
        )
        loop = window_maxima if grows else window_minima
        new = slide(loop, padded, structure, _BYTE).reshape(a.shape)
        new = new if mask is None else np.where(np.asarray(mask) != 0, new, result)
        done, has_changed = done + 1, iterations != 1 and bool(np.any(new != result))
        result[...] = new
    return delivered(result, a, output)


@implements("scipy.ndimage.binary_erosion")
def binary_erosion(
    input: Array,
    structure: Array = None,
    iterations: int = 1,
    mask: Array = None,
    output: Array = None,
    border_value: Array = 0,
    origin: Array = 0,
) -> Array:
    return _morphed(False, input, structure, iterations, mask, output, border_value, origin)


@implements("scipy.ndimage.binary_dilation")
def binary_dilation(
    input: Array,
    structure: Array = None,
    iterations: int = 1,
    mask: Array = None,
    output: Array = None,
    border_value: Array = 0,
    origin: Array = 0,
) -> Array:
    return _morphed(True, input, structure, iterations, mask, output, border_value, origin)


@implements("scipy.ndimage.binary_propagation")
def binary_propagation(input: Array, structure: Array = None, mask: Array = None) -> Array:
    return binary_dilation(input, structure, -1, mask)


@implements("scipy.ndimage.binary_hit_or_miss")
def binary_hit_or_miss(input: Array, structure1: Array = None, structure2: Array = None) -> Array:
    a = as_image(input)
    hits = _structure(a, structure1)
    misses = ~hits if structure2 is None else structure2
    return binary_erosion(a, hits) & binary_erosion(a == 0, misses, border_value=1)


@implements("scipy.ndimage.binary_opening")
def binary_opening(
    input: Array,
    structure: Array = None,
    iterations: int = 1,
    output: Array = None,
    origin: Array = 0,
    mask: Array = None,
    border_value: Array = 0,
) -> Array:
    half = _morphed(False, input, structure, iterations, mask, None, border_value, origin)
    return _morphed(True, half, structure, iterations, mask, output, border_value, origin)


@implements("scipy.ndimage.binary_closing")
def binary_closing(
    input: Array,
    structure: Array = None,
    iterations: int = 1,
    output: Array = None,
    origin: Array = 0,
    mask: Array = None,
    border_value: Array = 0,
) -> Array:
    half = _morphed(True, input, structure, iterations, mask, None, border_value, origin)
    return _morphed(False, half, structure, iterations, mask, output, border_value, origin)


@procedure
def number_regions(flat: Array, offsets: Array) -> int:
    """Replaces each 1 by the number of its region, by union-find. Offsets lead backwards."""
    parents, made = np.empty(len(flat) + 1, np.int32), np.int32(0)
    parents[0] = 0
    for i in range(len(flat)):
        if flat[i] != 0:
            own = np.int32(0)
            for k in range(len(offsets)):
                other = flat[i - int(offsets[k])]
                if other != 0 and other != own:
                    other = root_of(parents, other)
                    least = other if own == 0 or other < own else own
                    parents[np.maximum(own, other)] = own = least
            if own == 0:
                own = made = made + 1
                parents[own] = own
            flat[i] = own
    count = np.int32(0)
    for region in range(1, int(made) + 1):
        if parents[region] == region:
            parents[region] = count = count + 1
        else:
            parents[region] = parents[parents[region]]
    for i in range(len(flat)):
        flat[i] = parents[flat[i]]
    return int(count)


@implements("scipy.ndimage.label")
def label(input: Array, structure: Array = None) -> tuple[Array, int]:
    a = as_image(input)
    structure = _structure(a, structure)
    require(
        structure.shape == (3,) * a.ndim, "ValueError", "each extent of the structure must be 3"
    )
    require(np.all(structure == np.flip(structure)), "AssertionError", "it is not symmetric")
    padded = np.pad((a != 0).astype(np.int32, order="C"), 1)
    require(padded.size < 2**31, "OverflowError", "label is compiled for under 2**31 elements")
    offsets, middle = offsets_in(padded.shape, (3,) * a.ndim), 3**a.ndim // 2
    earlier = (offsets[middle] - offsets[:middle])[structure.ravel()[:middle]]
    count = number_regions(padded.ravel(), earlier)
    return padded[(slice(1, -1),) * a.ndim].copy(), count


@implements("scipy.ndimage.binary_fill_holes")
def binary_fill_holes(input: Array, structure: Array = None) -> Array:
    a = as_image(input)
    regions, _ = label(np.pad(a == 0, 1, constant_values=True), structure)
    border = np.zeros(regions.size + 1, bool)
    for axis in tuple(range(a.ndim)):
        border[np.moveaxis(regions, axis, 0)[0]] = border[np.moveaxis(regions, axis, 0)[-1]] = True
    return ~border[regions[(slice(1, -1),) * a.ndim]]


@procedure
def lower_envelope(lines: Array, step: Array) -> None:
    """Gives each element of a row the least of any other plus their squared distance."""
    length = lines.shape[1]
    for row in range(len(lines)):
        sites, bounds = np.empty(length, np.int64), np.empty(length)
        heights, top = lines[row].copy(), 0
        for i in range(length):
            if heights[i] < np.inf:
                crossing = np.float64(-np.inf)
                while top > 0:
                    j = int(sites[top - 1])
                    crossing = 0.5 * ((heights[i] - heights[j]) / (step * step * (i - j)) + i + j)
                    if crossing > bounds[top - 1]:
                        break
                    top -= 1
                sites[top], bounds[top] = i, crossing
                top += 1
        k = 0
        for i in range(length if top > 0 else 0):
            while k + 1 < top and bounds[k + 1] < i:
                k += 1
            lines[row, i] = heights[sites[k]] + ((i - sites[k]) * step) ** 2


@implements("scipy.ndimage.distance_transform_cdt")
def distance_transform_cdt(input: Array, metric: str = "chessboard") -> Array:
    """One sweep forwards and one backwards, each over the neighbours that it has passed."""
    if not isinstance(metric, str) or metric not in (
        "chessboard",
        "taxicab",
        "cityblock",
        "manhattan",
    ):
        refuse("this metric", 'pass "chessboard" or "taxicab"')
    a = as_image(input)
    structure = generate_binary_structure(a.ndim, a.ndim if metric == "chessboard" else 1)
    padded = np.pad(
        np.where(a == 0, 0, a.size).astype(np.int64, order="C"), 1, constant_values=a.size
    )
    offsets, middle = offsets_in(padded.shape, (3,) * a.ndim), 3**a.ndim // 2
    earlier = (offsets[middle] - offsets[:middle])[structure.ravel()[:middle]]
    flat, places = padded.reshape(-1), offsets_in(padded.shape, a.shape) + offsets[middle]
    for sign, sweep in ((1, places), (-1, places[::-1])):
        for at in sweep:
            for step in earlier:
                flat[at] = min(flat[at], flat[at - sign * step] + 1)
    return np.where(flat[places] < a.size, flat[places], -1).astype(np.int32).reshape(a.shape)


@implements("scipy.ndimage.distance_transform_edt")
def distance_transform_edt(input: Array, sampling: Array = None) -> Array:
    a = as_image(input)
    has_background = a.size == 0 or np.any(a == 0)
    require(
        has_background, "NotImplementedError", "distances are compiled for an image that has a zero"
    )
    squares = np.where(a == 0, 0.0, np.inf)
    for axis, step in by_axis(a, None, 1.0 if sampling is None else sampling):
        lines, outer = as_lanes(squares, (axis,))
        lower_envelope(lines, np.float64(step))
        squares = from_lanes(lines, outer, axis)
    return np.sqrt(squares)


@implements("scipy.ndimage.iterate_structure")
def iterate_structure(structure: Array, iterations: int) -> Array:
    structure = np.asarray(structure)
    if structure.dtype != bool:
        refuse("iterate_structure of this dtype", "convert the structure with .astype(bool)")
    if iterations < 2:
        return structure.copy()
    more = iterations - 1
    widths = [(more * (n // 2), more * (n - 1 - n // 2)) for n in structure.shape]
    return binary_dilation(np.pad(structure, widths), structure, more)
