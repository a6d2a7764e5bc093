"""Images between their pixels: splines of order 0, 1 and 3."""

import numpy as np

from ndport.translator.frontend.library.filters.borders import (
    as_image,
    delivered,
    each_axis,
    output_dtype,
)
from ndport.translator.frontend.library.intrinsics import (
    Array,
    assume,
    implements,
    procedure,
    refuse,
    require,
    static_int,
)
from ndport.translator.frontend.library.lanes import as_lanes, from_lanes
from ndport.translator.frontend.library.linalg.matrices import for_each

_POLE = -0.2679491924311227  # of the cubic spline's filter
_MEMORY = 30  # samples after which that filter has forgotten its start
_MARGIN = 12  # that SciPy adds for mode="nearest"
# How the coefficients go on beyond the image.
_PADDINGS: dict[str, Array] = {
    "constant": "reflect",
    "mirror": "reflect",
    "wrap": "reflect",
    "grid-wrap": "wrap",
    "nearest": "symmetric",
    "reflect": "symmetric",
}


@procedure
def cubic_coefficients(lanes: Array) -> None:
    for row in range(len(lanes)):
        c = np.float64(0.0)
        for i in range(lanes.shape[1]):
            lanes[row, i] = c = lanes[row, i] + _POLE * c
        for i in range(lanes.shape[1] - 1, -1, -1):
            lanes[row, i] = c = _POLE * c - 6 * _POLE * lanes[row, i]


def _prefiltered(a: Array, mode: str) -> Array:
    for axis in tuple(range(a.ndim)):
        lanes, outer = as_lanes(a, (axis,))
        padded = np.pad(lanes, ((0, 0), (_MEMORY, _MEMORY)), _PADDINGS[mode])
        cubic_coefficients(padded)
        a = from_lanes(padded[:, _MEMORY : _MEMORY + a.shape[axis]].copy(), outer, axis)
    return a


def _folded(x: Array, n: int, mode: str) -> Array:
    """A coordinate within two elements of the image."""
    if mode in ("constant", "nearest") or 0.0 <= x <= n - 1:
        return np.clip(x, -2.0, n)
    if mode == "grid-wrap":
        return x % n
    if n == 1:
        return np.float64(0.0)
    if mode == "wrap":
        return np.fmod(x, n - 1) + (n - 1) * (x < 0.0)
    if mode == "mirror":
        return n - 1 - abs(x % (2 * n - 2) - (n - 1))
    return n - 0.5 - abs((x + 0.5) % (2 * n) - n)


def _taps(x: Array, n: int, order: int) -> tuple[int, list[Array]]:
    """Where they start in the padded coefficients, and their weights."""
    base = np.floor(x + 0.5 * (order == 0))
    t, u = x - base, 1.0 - (x - base)
    start = min(max(int(np.int64(base)), -2), n) + 3 - order // 2
    assume(start >= 0)
    if order == 3:
        middle = [(each * each * (each - 2) * 3 + 4) / 6 for each in (t, u)]
        return start, [u * u * u / 6, *middle, t * t * t / 6]
    return start, [u, t] if order == 1 else [1.0]


def _blended(c: Array, taps: list[tuple[int, list[Array]]]) -> Array:
    if not taps:
        return c
    start, weights = taps[0]
    terms = [weight * _blended(c[start + k], taps[1:]) for k, weight in enumerate(weights)]
    return sum(terms[1:], terms[0])


def _sampled(a: Array, points: list[Array], output: Array, *options: Array) -> Array:
    order, (mode, cval, prefilter) = static_int(options[0], "the spline's order"), options[1:]
    if order not in (0, 1, 3) or mode not in _PADDINGS:
        refuse("this `order` or `mode`", "use order 0, 1 or 3, and a mode without `grid-`")
    if order > 0 and output_dtype(a, output).kind != "f":
        refuse("interpolation with an integer result", "pass output=float, and round that")
    require(
        a.size > 0, "NotImplementedError", "interpolation is compiled for images that are not empty"
    )
    is_filtered = order == 3 and prefilter
    margin = _MARGIN if is_filtered and mode == "nearest" else 0
    c = np.pad(a, margin, "edge") if margin else a
    c = _prefiltered(c.astype(np.float64), mode) if is_filtered else c
    shape, c = c.shape, np.pad(c, 3, "edge" if mode == "nearest" else _PADDINGS[mode])
    grids = np.broadcast_arrays(*points)
    result = np.empty(grids[0].shape)

    def sample(out: Array, *place: Array) -> None:
        at = [np.float64(x[()]) + margin for x in place]
        is_inside = np.True_
        for axis, x in enumerate(at):
            is_inside &= (x >= 0.0) & (x <= shape[axis] - 1)
        taps = [_taps(_folded(x, shape[k], mode), shape[k], order) for k, x in enumerate(at)]
        value = np.float64(_blended(c, taps))
        out[...] = value if mode != "constant" or is_inside else np.float64(cval)

    for_each(result.shape, sample, result, *grids)
    return delivered(result, a, output)


@implements("scipy.ndimage.map_coordinates")
def map_coordinates(
    input: Array,
    coordinates: Array,
    output: Array = None,
    order: int = 3,
    mode: str = "constant",
    cval: Array = 0.0,
    prefilter: bool = True,
) -> Array:
    a, coordinates = as_image(input), np.asarray(coordinates)
    fits = coordinates.ndim > 1 and len(coordinates) == a.ndim
    require(fits, "RuntimeError", "invalid shape for the coordinates")
    points = [coordinates[axis] for axis in tuple(range(a.ndim))]
    return _sampled(a, points, output, order, mode, cval, prefilter)


@implements("scipy.ndimage.shift")
def shift(
    input: Array,
    shift: Array,
    output: Array = None,
    order: int = 3,
    mode: str = "constant",
    cval: Array = 0.0,
    prefilter: bool = True,
) -> Array:
    a = as_image(input)
    grids, steps = np.indices(a.shape, np.float64, sparse=True), each_axis(shift, a.ndim)
    points = [grid - steps[axis] for axis, grid in enumerate(grids)]
    return _sampled(a, points, output, order, mode, cval, prefilter)


@implements("scipy.ndimage.zoom")
def zoom(
    input: Array,
    zoom: Array,
    output: Array = None,
    order: int = 3,
    mode: str = "constant",
    cval: Array = 0.0,
    prefilter: bool = True,
) -> Array:
    a = as_image(input)
    shape = tuple([round(a.shape[k] * float(f)) for k, f in enumerate(each_axis(zoom, a.ndim))])
    grids = np.indices(shape, np.float64, sparse=True)
    points = [grid * ((a.shape[k] - 1) / max(shape[k] - 1, 1)) for k, grid in enumerate(grids)]
    return _sampled(a, points, output, order, mode, cval, prefilter)


@implements("scipy.ndimage.affine_transform")
def affine_transform(
    input: Array,
    matrix: Array,
    offset: Array = 0.0,
    output_shape: Array = None,
    output: Array = None,
    order: int = 3,
    mode: str = "constant",
    cval: Array = 0.0,
    prefilter: bool = True,
) -> Array:
    a, m = as_image(input), np.asarray(matrix, np.float64)
    if m.ndim != 2:
        refuse("a transform that is no matrix", "pass np.diag(factors)")
    n, like = a.ndim, output if isinstance(output, np.ndarray) else a
    shape, shifts = tuple(like.shape if output_shape is None else output_shape), np.empty(n)
    shifts[:] = m[:n, n] if m.shape[1] == n + 1 else np.array(each_axis(offset, n), np.float64)
    if m.shape == (n + 1, n + 1):
        is_affine = np.all(m[n, :n] == 0) and m[n, n] == 1
        require(is_affine, "ValueError", "the last row of the matrix must be 0, ..., 0, 1")
    else:
        fits = len(m) == n and n <= m.shape[1] <= n + 1 and len(shape) == n
        require(fits, "RuntimeError", "the affine matrix has the wrong shape")
    grids = np.indices(shape, np.float64, sparse=True)
    points = [sum([m[i, j] * x for j, x in enumerate(grids)], shifts[i]) for i in tuple(range(n))]
    return _sampled(a, points, output, order, mode, cval, prefilter)


def _sine_of_degrees(angle: Array) -> Array:
    """Exact at right angles."""
    turns = np.rint(angle / 180)
    return np.sin(np.deg2rad(angle - 180 * turns)) * (1 - 2 * (turns % 2))


@implements("scipy.ndimage.rotate")
def rotate(
    input: Array,
    angle: Array,
    *,
    reshape: bool = True,
    output: Array = None,
    order: int = 3,
    mode: str = "constant",
    cval: Array = 0.0,
    prefilter: bool = True,
) -> Array:
    a, angle = as_image(input), np.float64(angle)
    if a.ndim != 2 or order == 0:  # whose choice of a pixel hangs on the last bit of a sine
        refuse("rotating with order 0, or an image that is not 2-D", "rotate planes with order 1")
    require(np.isfinite(angle), "ValueError", "the angle must be finite")
    c, s, (m, n) = _sine_of_degrees(90 - abs(angle)), _sine_of_degrees(angle), a.shape
    rows = int(abs(c) * m + abs(s) * n + 0.5) if reshape else m
    columns = int(abs(s) * m + abs(c) * n + 0.5) if reshape else n
    y, x = (rows - 1) / 2, (columns - 1) / 2
    offset = (m - 1) / 2 - (c * y + s * x), (n - 1) / 2 - (c * x - s * y)
    if mode == "constant" and angle % 90 != 0:
        i, j = np.indices((rows, columns), np.float64, sparse=True)
        down, across = abs(c * (i - y) + s * (j - x)), abs(c * (j - x) - s * (i - y))
        excess = np.maximum(down - (m - 1) / 2, across - (n - 1) / 2)
        text = "rounding decides whether a rotated pixel is inside the image"
        require(np.all(abs(excess) > 1e-14 * (m + n)), "ValueError", text, "pass another `mode`")
    options = (output, order, mode, cval, prefilter)
    return affine_transform(a, np.array([[c, s], [-s, c]]), offset, (rows, columns), *options)
