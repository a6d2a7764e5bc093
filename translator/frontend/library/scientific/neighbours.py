"""Nearest neighbours by a k-d tree.

The tree is an order of the points. The middle one of a range splits it along `axes[middle]`.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)

_LEAF = 12  # points in a range that is searched whole
_DEPTH = 128


def _select(
    points: Array, order: Array, axis: Array, low: Array, high: Array, middle: Array
) -> None:
    """Hoare's selection of the middle one, from low to high inclusive."""
    while low < high:
        pivot, i, j = points[order[middle], axis], low, high
        while i <= j:
            while points[order[i], axis] < pivot:
                i += 1
            while points[order[j], axis] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high


@procedure
def build_tree(points: Array, order: Array, axes: Array) -> None:
    ranges, top = np.zeros((_DEPTH, 2), np.int64), 1
    ranges[0, 1] = len(points)
    while top > 0:
        top -= 1
        low, high = ranges[top, 0], ranges[top, 1]
        while high - low > _LEAF:
            middle, widest = (low + high) >> 1, np.float64(-1)
            for axis in range(points.shape[1]):
                least = most = points[order[low], axis]
                for i in range(low, high):
                    least, most = (
                        min(least, points[order[i], axis]),
                        max(most, points[order[i], axis]),
                    )
                if most - least > widest:
                    axes[middle], widest = axis, most - least
            _select(points, order, axes[middle], low, high - 1, middle)
            ranges[top, 0], ranges[top, 1], high = middle + 1, high, middle
            top += 1


@procedure
def search_tree(
    points: Array, order: Array, axes: Array, x: Array, squares: Array, found: Array
) -> None:
    """Each row of squares stays sorted, and starts full of the bound."""
    ranges, gaps, last = np.empty((_DEPTH, 2), np.int64), np.empty(_DEPTH), squares.shape[1] - 1
    for q in range(len(x)):
        ranges[0, 0], ranges[0, 1], gaps[0], top = 0, len(points), 0.0, 1
        while top > 0:
            top -= 1
            low, high = ranges[top, 0], ranges[top, 1]
            if not gaps[top] < squares[q, last]:
                continue
            while high - low > _LEAF:  # the far side takes the middle point, as a range of its own
                middle = (low + high) >> 1
                gap = x[q, axes[middle]] - points[middle, axes[middle]]
                far = (middle + 1, high) if gap < 0 else (low, middle)
                low, high = (low, middle) if gap < 0 else (middle + 1, high)
                for begin, end in (far, (middle, middle + 1)):
                    ranges[top, 0], ranges[top, 1], gaps[top] = begin, end, gap * gap
                    top += 1
            for i in range(low, high):
                square, at = np.float64(0), last
                for axis in range(points.shape[1]):
                    square += (x[q, axis] - points[i, axis]) ** 2
                if square < squares[q, last]:
                    while at > 0 and squares[q, at - 1] > square:
                        squares[q, at], found[q, at] = squares[q, at - 1], found[q, at - 1]
                        at -= 1
                    squares[q, at], found[q, at] = square, order[i]


@procedure
def search_ball(points: Array, axes: Array, x: Array, square: Array, found: Array) -> int:
    """Puts the positions of the points within the ball first in `found`, and counts them."""
    ranges, top, count = np.zeros((_DEPTH, 2), np.int64), 1, 0
    ranges[0, 1] = len(points)
    while top > 0:
        top -= 1
        low, high = ranges[top, 0], ranges[top, 1]
        while high - low > _LEAF:
            middle = (low + high) >> 1
            gap = x[axes[middle]] - points[middle, axes[middle]]
            far = (middle + 1, high) if gap < 0 else (low, middle)
            low, high = (low, middle) if gap < 0 else (middle + 1, high)
            if gap * gap <= square:
                for begin, end in (far, (middle, middle + 1)):
                    ranges[top, 0], ranges[top, 1] = begin, end
                    top += 1
        for i in range(low, high):
            found[count] = i
            count += int(np.sum((x - points[i]) ** 2) <= square)
    return count


class Neighbourhoods:
    """Stands for SciPy's array of lists."""

    def __init__(self, starts: Array, members: Array) -> None:
        self._starts, self._members = starts, members

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, key: Array) -> Array:
        if not isinstance(key, (int, np.integer)):
            refuse("this index into the lists of neighbours", "take one list at a time")
        at = range(len(self))[key]
        return self._members[self._starts[at] : self._starts[at + 1]].tolist()

    def __iter__(self) -> Array:
        for at in range(len(self)):
            yield self[at]


class Tree:
    def __init__(self, data: Array, integer: Array) -> None:
        require(data.ndim == 2 and data.shape[1] > 0, "ValueError", "the points must be rows")
        require(np.all(np.isfinite(data)), "ValueError", "the points must be finite")
        self._integer = integer  # the type of a single index
        self.data, (self.n, self.m) = data, data.shape
        self._order, self._axes = np.arange(self.n), np.zeros(self.n, np.int64)
        build_tree(data, self._order, self._axes)
        self._points = data[self._order]

    def query(
        self, x: Array, k: int = 1, *, distance_upper_bound: Array = np.inf, workers: int = 1
    ) -> tuple[Array, Array]:
        x = np.asarray(x, np.float64)
        if np.ndim(k) > 0 or x.ndim == 0:
            refuse("this query of a tree", "pass points, and one number as k")
        require(x.shape[-1] == self.m and k >= 1, "ValueError", "x or k does not fit the tree")
        require(np.all(np.isfinite(x)), "ValueError", "x must be finite")
        rows, outer = x.reshape(-1, self.m), x.shape[:-1]
        squares = np.full((len(rows), k), np.float64(distance_upper_bound) ** 2)
        found = np.full(squares.shape, self.n)
        search_tree(self._points, self._order, self._axes, rows, squares, found)
        distances = np.where(found < self.n, np.sqrt(squares), np.inf)
        if k > 1:
            return distances.reshape(*outer, k), found.reshape(*outer, k)
        if x.ndim == 1:
            return float(distances[0, 0]), self._integer(found[0, 0])
        return distances.reshape(outer), found.reshape(outer)

    def query_ball_point(
        self,
        x: Array,
        r: Array,
        *,
        workers: int = 1,
        return_sorted: Array = None,
        return_length: bool = False,
    ) -> Array:
        x = np.asarray(x, np.float64)
        if x.ndim not in (1, 2) or np.ndim(r) > 0:
            refuse("this query of a tree", "pass a point or rows of them, and one radius")
        if not (return_length or (x.ndim == 2 if return_sorted is None else return_sorted)):
            refuse("neighbours in the order of SciPy's own tree", "pass return_sorted=True")
        is_valid = x.shape[-1] == self.m and np.all(np.isfinite(x))
        require(is_valid, "ValueError", "x must be finite, and fit the tree")
        rows, found = np.atleast_2d(x), np.empty(self.n + 1, np.int64)
        counts, square, members = np.empty(len(rows), np.int64), np.float64(r) ** 2, [0]
        for q in range(len(rows)):
            counts[q] = search_ball(self._points, self._axes, rows[q].copy(), square, found)
            if not return_length:
                members.extend(np.sort(self._order[found[: counts[q]]]).tolist())
        if return_length:
            return counts if x.ndim == 2 else counts[0]
        lists = Neighbourhoods(
            np.cumulative_sum(counts, include_initial=True) + 1, np.array(members)
        )
        return lists if x.ndim == 2 else lists[0]


@implements("scipy.spatial.cKDTree")
def c_tree(data: Array, leafsize: int = 16) -> Tree:
    return Tree(np.asarray(data, np.float64), int)


@implements("scipy.spatial.KDTree")
def tree(data: Array, leafsize: int = 10) -> Tree:
    return Tree(np.asarray(data, np.float64), np.int64)
