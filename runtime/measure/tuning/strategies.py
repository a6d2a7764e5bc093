"""Ways to search a grid. Each asks for the cost of points, and the caller keeps the cheapest.

All are seeded: given the same costs, they ask for the same points. A search is therefore resumed,
or advanced by one step, by running it again on the costs that are known.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Point: TypeAlias = tuple[int, ...]

_SEED = 0
_FEW_POINTS, _MANY_POINTS = 24, 500
_WORST = 50.0  # a failed point, on the scale of `_energy`; SciPy wants finite values


@dataclass(frozen=True)
class Grid:
    """The combinations of some parameters' values. A point has an index for each parameter."""

    shape: tuple[int, ...]  # at least two values on each axis
    start: Point
    is_ordered: bool  # on every axis, neighbours are alike
    cost: Callable[[Point], float]  # positive; infinite for a failure; cheap when repeated


Strategy: TypeAlias = Callable[[Grid], None]


def exhaustive(grid: Grid) -> None:
    """Nearest the start first, since the budget may end early."""
    for point in sorted(_points(grid), key=lambda point: math.dist(point, grid.start)):
        grid.cost(point)


def random(grid: Grid) -> None:
    """Without repeats, so that only the budget makes it miss a point."""
    points = list(_points(grid))
    for at in np.random.default_rng(_SEED).permutation(len(points)):
        grid.cost(points[at])


def annealing(grid: Grid) -> None:
    from scipy.optimize import dual_annealing

    dual_annealing(
        _energy(grid),
        [(-0.5, count - 0.5) for count in grid.shape],
        x0=np.array(grid.start, float),
        initial_temp=10,
        maxiter=100,
        no_local_search=True,
        seed=_SEED,
    )


def genetic(grid: Grid) -> None:
    """Differential evolution: mutation, crossover and selection in a population."""
    from scipy.optimize import differential_evolution

    differential_evolution(
        _energy(grid),
        [(0, count - 1) for count in grid.shape],
        x0=grid.start,
        integrality=[True] * len(grid.shape),
        popsize=8,
        maxiter=30,
        tol=0,
        polish=False,
        seed=_SEED,
    )


def nelder_mead(grid: Grid) -> None:
    """A simplex shrinks into one cell too early, so it starts again from a cheaper neighbour."""
    from scipy.optimize import minimize

    corner = grid.start
    while True:
        steps = [
            (1 if at < count / 2 else -1) * max(count // 3, 1)
            for at, count in zip(corner, grid.shape, strict=True)
        ]
        simplex = np.vstack([corner, corner + np.diag(steps)])
        found = minimize(
            _energy(grid),
            corner,
            method="Nelder-Mead",
            bounds=[(0, count - 1) for count in grid.shape],
            options={"initial_simplex": simplex, "xatol": 0.5, "fatol": math.inf},
        )
        end = _nearest(grid, found.x)
        corner = min((end, *_neighbours(grid, end)), key=grid.cost)
        if corner == end:
            return


def automatic(grid: Grid) -> None:
    suited_to(grid)(grid)


def suited_to(grid: Grid) -> Strategy:
    points = math.prod(grid.shape)
    if points <= _FEW_POINTS:
        return exhaustive
    if grid.is_ordered:
        return nelder_mead
    return annealing if points <= _MANY_POINTS else genetic


STRATEGIES: Mapping[str, Strategy] = {
    "automatic": automatic,
    "exhaustive": exhaustive,
    "random": random,
    "annealing": annealing,
    "genetic": genetic,
    "nelder-mead": nelder_mead,
}


def _points(grid: Grid) -> Iterator[Point]:
    return itertools.product(*map(range, grid.shape))


def _neighbours(grid: Grid, point: Point) -> Iterator[Point]:
    for axis, count in enumerate(grid.shape):
        for at in (point[axis] - 1, point[axis] + 1):
            if 0 <= at < count:
                yield (*point[:axis], at, *point[axis + 1 :])


def _nearest(grid: Grid, position: Any) -> Point:
    return tuple(np.clip(np.rint(position), 0, np.array(grid.shape) - 1).astype(int).tolist())


def _energy(grid: Grid) -> Callable[[Any], float]:
    """The cost between the points too, on a scale where only ratios matter."""
    return lambda position: min(math.log(grid.cost(_nearest(grid, position))), _WORST)
