"""Ranges, grids, triangles and diagonals."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.lanes import (
    is_sequence,
)


@implements("numpy.linspace")
def linspace(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Array = None,
    axis: int = 0,
) -> Array:
    require(num >= 0, "ValueError", "the number of samples is negative")
    start, stop = (np.asarray(end) if is_sequence(end) else end for end in (start, stop))
    working = np.result_type(start, stop, 0.0)
    first, last = np.asarray(start, working), np.asarray(stop, working)
    intervals = num - 1 if endpoint else num
    span = last - first
    step = span / max(int(intervals), 1)
    counts = np.arange(num).reshape((num,) + (1,) * np.ndim(span))
    offsets = counts.astype(working) * step
    if working.kind == "f":
        # A compiler fuses this sum instead of the next, so a grid has NumPy's very points.
        offsets = offsets + np.copysign(working.type(0), step)
    samples = offsets + first
    if endpoint:
        samples = np.where((counts == intervals) & (num > 1), last, samples)
    if dtype is not None:
        samples = (np.floor(samples) if np.issubdtype(dtype, np.integer) else samples).astype(dtype)
    samples = np.moveaxis(samples, 0, axis)
    return (samples, step if intervals > 0 else step * np.nan) if retstep else samples


@implements("numpy.logspace")
def logspace(
    start: Array,
    stop: Array,
    num: int = 50,
    endpoint: bool = True,
    base: Array = 10.0,
    dtype: Array = None,
    axis: int = 0,
) -> Array:
    if is_sequence(base):
        refuse("an array as the base of np.logspace", "write base[:, None] ** np.linspace(...)")
    return np.asarray(np.power(base, linspace(start, stop, num, endpoint, axis=axis)), dtype)


@implements("numpy.geomspace")
def geomspace(
    start: Array, stop: Array, num: int = 50, endpoint: bool = True, dtype: Array = None
) -> Array:
    if dtype is not None and np.dtype(dtype).kind != "f":
        refuse("np.geomspace in this dtype, which rounding would decide,", "round the result")
    if np.iscomplexobj(start) or np.iscomplexobj(stop) or is_sequence(start) or is_sequence(stop):
        refuse("np.geomspace between complex numbers or arrays", "use np.exp(np.linspace(...))")
    require(start != 0 and stop != 0, "ValueError", "a geometric sequence cannot include zero")
    first, last = np.float64(start), np.float64(stop)
    sign = np.sign(first)
    samples = sign * logspace(np.log10(first * sign), np.log10(last * sign), num, endpoint)
    counts = np.arange(num)
    samples = np.where((counts == num - 1) & endpoint, last, samples)
    return np.asarray(np.where(counts == 0, first, samples), dtype)


def _on_axis(values: Array, axis: int, rank: int) -> Array:
    return values[(None,) * axis + (slice(None),) + (None,) * (rank - 1 - axis)]


@implements("numpy.meshgrid")
def meshgrid(
    *xi: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    require(indexing in ("xy", "ij"), "ValueError", "indexing must be 'xy' or 'ij'")
    rank = len(xi)
    axes = (1, 0, *range(2, rank)) if indexing == "xy" and rank > 1 else tuple(range(rank))
    grids: Array = [_on_axis(np.ravel(x), axis, rank) for x, axis in zip(xi, axes, strict=True)]
    grids = grids if sparse else np.broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


def _require_extents(*extents: int) -> None:
    for extent in extents:
        require(extent >= 0, "ValueError", "an extent is negative")


@implements("numpy.indices")
def indices(dimensions: Array, dtype: Array = int, sparse: bool = False) -> Array:
    if not sparse:
        _require_extents(*dimensions)
    grids = meshgrid(*(np.arange(n, dtype=dtype) for n in dimensions), sparse=sparse, indexing="ij")
    return grids if sparse else np.stack(grids)


@implements("numpy.fromfunction")
def fromfunction(function: Array, shape: Array, *, dtype: Array = float, **kwargs: Array) -> Array:
    _require_extents(*shape)
    return function(*meshgrid(*(np.arange(n, dtype=dtype) for n in shape), indexing="ij"), **kwargs)


@implements("numpy.unravel_index")
def unravel_index(indices: Array, shape: Array, order: str = "C") -> tuple[Array, ...]:
    extents = tuple(shape) if is_sequence(shape) else (shape,)
    if order == "F":
        return unravel_index(indices, extents[::-1])[::-1]
    rest = np.asarray(indices, np.int64)[()]
    for extent in extents[1:]:
        require(extent > 0 or np.size(rest) == 0, "ValueError", "an index is out of bounds")
    found: tuple[Array, ...] = ()
    for extent in extents[:0:-1]:
        rest, found = rest // extent, (rest % extent, *found)
    require(np.all((rest >= 0) & (rest < extents[0])), "ValueError", "an index is out of bounds")
    return (rest + 0, *found)


@implements("numpy.ravel_multi_index")
def ravel_multi_index(
    multi_index: Array, dims: Array, mode: str = "raise", order: str = "C"
) -> Array:
    require(order in ("C", "F"), "ValueError", "order must be 'C' or 'F'")
    if order == "F":
        return ravel_multi_index(multi_index[::-1], tuple(dims)[::-1], mode)
    require(
        mode in ("raise", "wrap", "clip"), "ValueError", "mode must be 'raise', 'wrap' or 'clip'"
    )
    offset = np.int64(0)
    for index, extent in zip(multi_index, tuple(dims), strict=True):
        index = np.asarray(index, np.int64)[()]
        if mode == "raise":
            require(
                np.all((index >= 0) & (index < extent)), "ValueError", "an index is out of bounds"
            )
        else:
            require(extent != 0 or np.size(index) == 0, "ValueError", "the shape is empty")
            index = index % extent if mode == "wrap" else np.clip(index, 0, extent - 1)
        offset = offset * extent + index
    return offset


def _diagonal_numbers(rows: int, columns: Array) -> Array:
    """For each element of a matrix, the diagonal that it lies on."""
    columns = rows if columns is None else columns
    return np.arange(columns)[None, :] - np.arange(rows)[:, None]


@implements("numpy.eye")
def eye(N: int, M: Array = None, k: int = 0, dtype: Array = float, order: Array = "C") -> Array:
    _require_extents(N, N if M is None else M)
    ones = (_diagonal_numbers(N, M) == k).astype(dtype)
    return ones if order == "C" else np.asarray(ones, order=order)


@implements("numpy.identity")
def identity(n: int, dtype: Array = None) -> Array:
    return eye(n, dtype=float if dtype is None else dtype)


@implements("numpy.tri")
def tri(N: int, M: Array = None, k: int = 0, dtype: Array = float) -> Array:
    return (_diagonal_numbers(N, M) <= k).astype(dtype)


@implements("numpy.tril")
def tril(m: Array, k: int = 0) -> Array:
    m = np.asarray(m)
    return np.where(_diagonal_numbers(m.shape[-2:][0], m.shape[-1]) <= k, m, m.dtype.type(0))


@implements("numpy.triu")
def triu(m: Array, k: int = 0) -> Array:
    m = np.asarray(m)
    return np.where(_diagonal_numbers(m.shape[-2:][0], m.shape[-1]) >= k, m, m.dtype.type(0))


@implements("numpy.tril_indices")
def tril_indices(n: int, k: int = 0, m: Array = None) -> tuple[Array, ...]:
    return np.nonzero(_diagonal_numbers(n, m) <= k)


@implements("numpy.triu_indices")
def triu_indices(n: int, k: int = 0, m: Array = None) -> tuple[Array, ...]:
    return np.nonzero(_diagonal_numbers(n, m) >= k)


@implements("numpy.tril_indices_from")
def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@implements("numpy.triu_indices_from")
def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@implements("numpy.diag_indices")
def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    return (np.arange(n),) * ndim


@implements("numpy.diag_indices_from")
def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    require(
        all(extent == len(arr) for extent in arr.shape), "ValueError", "the array is not square"
    )
    return diag_indices(len(arr), arr.ndim)


@implements("numpy.diag")
def diag(v: Array, k: int = 0) -> Array:
    v = np.asarray(v)
    require(v.ndim in (1, 2), "ValueError", "np.diag takes one axis or two")
    if v.ndim == 2:
        return np.diagonal(v, k)
    result = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    for i in range(len(v)):
        result[i + max(-k, 0), i + max(k, 0)] = v[i]
    return result


@implements("numpy.diagflat")
def diagflat(v: Array, k: int = 0) -> Array:
    return diag(np.ravel(v), k)


@implements("numpy.fill_diagonal")
def fill_diagonal(a: Array, val: Array, wrap: bool = False) -> None:
    require(a.ndim >= 2, "ValueError", "the array must have two axes or more")
    if a.ndim > 2:
        require(
            all(extent == len(a) for extent in a.shape), "ValueError", "the array is not a cube"
        )
    values = np.array(val).ravel()
    if wrap and a.ndim == 2 and len(values) > 0:
        for i, at in enumerate(range(0, a.size, a.shape[1] + 1)):
            a[at // a.shape[1], at % a.shape[1]] = values[i % len(values)]
    elif len(values) > 0:
        for i in range(min(a.shape)):
            a[(i,) * a.ndim] = values[i % len(values)]


@implements("numpy.vander")
def vander(x: Array, N: Array = None, increasing: bool = False) -> Array:
    x = np.asarray(x)
    result = np.ones((len(x), len(x) if N is None else N), np.promote_types(x.dtype, int))
    powers = result if increasing else result[:, ::-1]
    for i in range(len(x)):
        for j in range(1, result.shape[1]):
            powers[i, j] = powers[i, j - 1] * x[i]
    return result
