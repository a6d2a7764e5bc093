"""Agglomerative clustering, of `scipy.cluster.hierarchy`. Ties are broken as SciPy does."""

import numpy as np
from scipy.spatial import distance

from ndport.translator.frontend.library.disjoint_sets import root_of
from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


def _pair(i: Array, j: Array, n: int) -> Array:
    """The place of two points' distance in the condensed form."""
    low, high = np.minimum(i, j), np.maximum(i, j)
    return n * low - low * (low + 1) // 2 + high - low - 1


def _spanning_tree(gaps: Array, ends: Array, heights: Array) -> None:
    """Prim's algorithm."""
    n, latest = len(heights) + 1, 0
    nearest, is_outside = np.full(n, np.inf), np.ones(n, bool)
    for k in range(n - 1):
        is_outside[latest], ends[k, 0], heights[k] = False, latest, np.inf
        for i in range(n):
            if is_outside[i]:
                nearest[i] = np.minimum(nearest[i], gaps[_pair(latest, i, n)])
                if nearest[i] < heights[k]:
                    ends[k, 1], heights[k] = i, nearest[i]
        latest = int(ends[k, 1])


def _joined(method: str, gaps: Array, between: Array, sizes: Array, other: Array) -> Array:
    """Lance and Williams's distance from the union of two clusters to another one."""
    (first, second), (m, n) = gaps, sizes
    if method == "complete":
        return np.maximum(first, second)
    if method == "average":
        return (m * first + n * second) / (m + n)
    if method == "weighted":
        return 0.5 * (first + second)
    share = 1.0 / (m + n + other)
    squares = (other + m) * share * first * first + (other + n) * share * second * second
    return np.sqrt(squares - other * share * between * between)


def _neighbour_chain(gaps: Array, ends: Array, heights: Array, method: str) -> None:
    """Follows nearest neighbours until two are each other's, and joins those."""
    n, top = len(heights) + 1, -1
    sizes, chain = np.ones(n), np.zeros(n, np.int64)
    for k in range(n - 1):
        if top < 0:
            chain[0], top = np.argmax(sizes > 0), 0
        while True:
            best = chain[max(top - 1, 0)]
            least = gaps[_pair(chain[top], best, n)] if top > 0 else np.float64(np.inf)
            for i in range(n):
                if sizes[i] > 0 and i != chain[top] and gaps[_pair(chain[top], i, n)] < least:
                    best, least = np.int64(i), gaps[_pair(chain[top], i, n)]
            require(least < np.inf, "NotImplementedError", "a distance of clusters overflows")
            if top > 0 and best == chain[top - 1]:
                break
            top += 1
            chain[top] = best
        low, high = np.minimum(best, chain[top]), np.maximum(best, chain[top])
        ends[k, 0], ends[k, 1], heights[k], both = low, high, least, (sizes[low], sizes[high])
        sizes[low], sizes[high], top = 0, both[0] + both[1], top - 2
        for i in range(n):
            if sizes[i] > 0 and i != high:
                old = gaps[_pair(i, low, n)], gaps[_pair(i, high, n)]
                gaps[_pair(i, high, n)] = _joined(method, old, least, both, sizes[i])


@implements("scipy.cluster.hierarchy.linkage")
def linkage(y: Array, method: str = "single", metric: str = "euclidean") -> Array:
    if method not in ("single", "complete", "average", "weighted", "ward"):
        refuse("this `method` of linkage", 'use "single", "complete", "average" or "ward"')
    y = np.asarray(y, np.float64)
    require(y.ndim in (1, 2), "ValueError", "y must have one or two axes")
    is_euclidean = y.ndim == 1 or method != "ward" or metric == "euclidean"
    require(is_euclidean, "ValueError", "Ward's method needs Euclidean distances")
    gaps = y.copy() if y.ndim == 1 else distance.pdist(y, metric)
    n = int(np.ceil(np.sqrt(2.0 * len(gaps))))
    require(n >= 2 and n * (n - 1) == 2 * len(gaps), "ValueError", "y is no set of distances")
    require(np.all(np.isfinite(gaps)), "ValueError", "the distances must be finite")
    ends, heights = np.zeros((n - 1, 2), np.int64), np.empty(n - 1)
    if method == "single":
        _spanning_tree(gaps, ends, heights)
    else:
        _neighbour_chain(gaps, ends, heights, method)
    tree, parents, sizes = np.empty((n - 1, 4)), np.arange(2 * n - 1), np.ones(2 * n - 1)
    for row, k in enumerate(np.argsort(heights, stable=True)):
        a, b = root_of(parents, ends[k, 0]), root_of(parents, ends[k, 1])
        parents[a] = parents[b] = n + row
        sizes[n + row] = sizes[a] + sizes[b]
        tree[row] = np.minimum(a, b), np.maximum(a, b), heights[k], sizes[n + row]
    return tree


def _children(tree: Array) -> Array:
    if tree.dtype != np.float64 or tree.ndim != 2:
        refuse("such a linkage", "pass the result of linkage")
    require(len(tree) > 0 and tree.shape[1] == 4, "ValueError", "Z is no linkage")
    children, n = tree[:, :2].astype(np.int64), len(tree) + 1
    is_ordered = np.all((children >= 0) & (children < np.arange(n, 2 * n - 1)[:, None]))
    is_tree = is_ordered and np.all(np.bincount(children.ravel()) == 1)
    require(is_tree and not np.any(tree[:, 2:] < 0), "ValueError", "Z is no linkage")
    return children


def _spans(children: Array, weights: Array, inner_first: bool) -> Array:
    """How much weight lies before each node, if a parent has that of its children."""
    n = len(children) + 1
    starts = np.zeros(2 * n - 1, np.int64)
    for k in range(n - 2, -1, -1):
        first, second = children[k, 0], children[k, 1]
        if inner_first and first < n <= second:
            first, second = second, first
        starts[first], starts[second] = starts[n + k], starts[n + k] + weights[first]
    return starts


@implements("scipy.cluster.hierarchy.leaves_list")
def leaves_list(Z: Array) -> Array:
    children = _children(np.asarray(Z))
    n = len(children) + 1
    sizes, order = np.ones(2 * n - 1, np.int64), np.empty(n, np.int32)
    for k in range(n - 1):
        sizes[n + k] = sizes[children[k, 0]] + sizes[children[k, 1]]
    order[_spans(children, sizes, False)[:n]] = np.arange(n)
    return order


@implements("scipy.cluster.hierarchy.fcluster")
def fcluster(Z: Array, t: Array, criterion: str = "inconsistent") -> Array:
    if criterion not in ("distance", "maxclust"):
        refuse("this `criterion` of fcluster", 'use "distance" or "maxclust"')
    children, heights = _children(np.asarray(Z)), np.asarray(Z)[:, 2]
    n, cut = len(children) + 1, np.float64(t)
    is_rising = np.all(heights[1:] >= heights[:-1]) and heights[0] >= 0
    require(is_rising, "NotImplementedError", "fcluster is compiled for heights that rise")
    if criterion == "maxclust":
        require(t >= 1, "NotImplementedError", "fcluster is compiled for one cluster or more")
        if t >= n:
            return np.arange(1, n + 1, dtype=np.int32)
        cut = heights[n - 1 - int(t)]
    counts = np.ones(2 * n - 1, np.int64)  # of the flat clusters under each node
    for k in range(n - 1):
        if not heights[k] <= cut:
            counts[n + k] = counts[children[k, 0]] + counts[children[k, 1]]
    labels = _spans(children, counts, True) + 1
    for k in range(n - 2, -1, -1):
        if heights[k] <= cut:
            labels[children[k, 0]] = labels[children[k, 1]] = labels[n + k]
    return labels[:n].astype(np.int32)


@implements("scipy.cluster.hierarchy.ward")
def ward(y: Array) -> Array:
    return linkage(y, "ward")
