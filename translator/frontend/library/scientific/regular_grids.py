"""Interpolation on a rectangular grid of any rank."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


class Grid:
    """What `RegularGridInterpolator` returns."""

    def __init__(self, axes: Array, values: Array, method: str, strict: Array, fill: Array) -> None:
        self.grid, self.values, self.method = axes, values, method
        self.bounds_error, self.fill_value = strict, fill

    def __call__(self, xi: Array) -> Array:
        rank = len(self.grid)
        if isinstance(xi, tuple):
            require(len(xi) == rank, "ValueError", "give one coordinate for each axis")
            points: Array = np.broadcast_arrays(*[np.asarray(x, np.float64) for x in xi])
        else:
            xi = np.asarray(xi, np.float64)
            xi = xi.reshape(-1, rank) if xi.ndim == 1 else xi
            require(xi.shape[-1] == rank, "ValueError", "give one coordinate for each axis")
            points = [xi[..., k] for k in tuple(range(rank))]
        cells, is_inside, is_nan = [], np.True_, np.False_
        for x, knots in zip(points, self.grid, strict=True):
            low = np.clip(np.searchsorted(knots, x, "right") - 1, 0, len(knots) - 2)
            cells.append((low, (x - knots[low]) / (knots[low + 1] - knots[low])))
            is_inside, is_nan = is_inside & (knots[0] <= x) & (x <= knots[-1]), is_nan | (x != x)
        values = self._blended((), cells)
        if self.bounds_error:
            require(np.all(is_inside), "ValueError", "a point is outside the grid")
        elif self.fill_value is not None:
            values = np.where(is_inside, values, self.fill_value)
        return np.asarray(np.where(is_nan, np.nan, values))

    def _blended(self, at: tuple[Array, ...], cells: Array) -> Array:
        if not cells:
            return self.values[at]
        (low, t), rest = cells[0], cells[1:]
        if self.method == "nearest":
            return self._blended((*at, low + (t > 0.5)), rest)
        return self._blended((*at, low), rest) * (1 - t) + self._blended((*at, low + 1), rest) * t


@implements("scipy.interpolate.RegularGridInterpolator")
def regular_grid(
    points: Array,
    values: Array,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Array = np.nan,
) -> Grid:
    axes, values = tuple([np.array(x, np.float64) for x in points]), np.asarray(values)
    if method not in ("linear", "nearest") or values.ndim != len(axes) or values.dtype != float:
        refuse(
            "this interpolation on a grid", 'pass one float64 to a point, and "linear" or "nearest"'
        )
    require(
        values.shape == tuple([len(x) for x in axes]),
        "ValueError",
        "the values do not fit the grid",
    )
    for x in axes:
        is_rising = len(x) > 1 and np.all(x[1:] > x[:-1])
        require(
            is_rising,
            "NotImplementedError",
            "grids are compiled for rising axes of two or more points",
        )
    return Grid(axes, values, method, bounds_error, fill_value)


@implements("scipy.interpolate.interpn")
def interpn(
    points: Array,
    values: Array,
    xi: Array,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Array = np.nan,
) -> Array:
    result = regular_grid(points, values, method, bounds_error, fill_value)(xi)
    return np.atleast_1d(result)
