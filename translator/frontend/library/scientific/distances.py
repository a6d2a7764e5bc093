"""`scipy.spatial.distance`. One loop over pairs serves every metric, and vectorises over points."""

import math

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    refuse,
    require,
)
from ndport.translator.frontend.library.scientific.metrics import braycurtis, jaccard, jensenshannon

_BLOCK = 512  # points whose sums stay in the cache
_GROUP = (0, 1, 2, 3)  # coordinates for each store


def _squares(total: Array, x: Array, y: Array, p: Array) -> Array:
    return total + (x - y) * (x - y)


def _products(total: Array, x: Array, y: Array, p: Array) -> Array:
    return total + x * y


def _relative_gaps(total: Array, x: Array, y: Array, p: Array) -> Array:
    size = abs(x) + abs(y)
    return total + abs(x - y) / (size + (size == 0))


_TERMS: dict[str, Function] = {
    "euclidean": _squares,
    "sqeuclidean": _squares,
    "cosine": _products,
    "correlation": _products,
    "cityblock": lambda total, x, y, p: total + abs(x - y),
    "chebyshev": lambda total, x, y, p: np.fmax(total, abs(x - y)),
    "minkowski": lambda total, x, y, p: total + abs(x - y) ** p,
    "hamming": lambda total, x, y, p: total + (x != y),
    "canberra": _relative_gaps,
}


def _points(x: Array, metric: str) -> Array:
    if metric not in _TERMS:
        refuse("this metric", "write the distance with broadcasting, or in a loop")
    x = np.asarray(x)
    require(x.ndim == 2, "ValueError", "the points must be a 2-D array")
    if x.dtype.kind == "c":
        refuse("distances of complex points", "pass their parts as coordinates")
    x = x.astype(np.float64, copy=False)
    x = x - np.mean(x, 1, keepdims=True) if metric == "correlation" else x
    if metric in ("cosine", "correlation"):
        return x / np.sqrt(np.sum(x * x, 1, keepdims=True))
    return x


def _measure(point: Array, columns: Array, metric: str, p: Array, out: Array) -> None:
    """Stores the distances from a point to those whose coordinates are the columns."""
    term, count = _TERMS[metric], len(point)
    for block in range(0, len(out), _BLOCK):
        end = min(block + _BLOCK, len(out))
        for j in range(block, end):
            out[j] = 0.0
        for first in range(0, count - _GROUP[-1], len(_GROUP)):
            for j in range(block, end):
                total = out[j]
                for k in _GROUP:
                    total = term(total, point[first + k], columns[first + k, j], p)
                out[j] = total
        for k in range(count - count % len(_GROUP), count):
            for j in range(block, end):
                out[j] = term(out[j], point[k], columns[k, j], p)
        for j in range(block, end):
            out[j] = _finished(out[j], metric, p, count)


def _finished(total: Array, metric: str, p: Array, count: int) -> Array:
    if metric in ("cosine", "correlation"):
        return 1.0 - np.clip(total, -1.0, 1.0)
    if metric == "minkowski":
        return total ** (1.0 / p)
    return (
        np.sqrt(total) if metric == "euclidean" else total / count if metric == "hamming" else total
    )


def _simplest(metric: str, p: Array) -> str:
    if not (isinstance(metric, str) and metric == "minkowski"):
        return metric
    require(p > 0, "ValueError", "p must be positive")
    return (
        "euclidean" if p == 2 else "cityblock" if p == 1 else "chebyshev" if p == np.inf else metric
    )


def _divergence(u: Array, v: Array) -> Array:
    is_invalid = np.any(u < 0) or np.any(v < 0) or np.sum(u) == 0 or np.sum(v) == 0
    return np.float64(np.inf) if is_invalid else jensenshannon(u, v)


_PAIRWISE: dict[str, Function] = {
    "braycurtis": braycurtis,
    "jaccard": jaccard,
    "jensenshannon": _divergence,
}


def _is_pairwise(metric: Array, V: Array, VI: Array, p: Array) -> bool:
    """Whether the metric is no sum of terms, and so is called for each pair."""
    name = metric if isinstance(metric, str) else ""
    for given, owner in ((V, "seuclidean"), (VI, "mahalanobis"), (p, "minkowski")):
        if given is not None and name != owner:
            refuse("this keyword with this metric", "leave it out, or bind it in a lambda")
    return name in ("", "seuclidean", "mahalanobis") or name in _PAIRWISE


def _rows(x: Array, metric: Array) -> Array:
    require(np.ndim(x) == 2, "ValueError", "the points must be a 2-D array")
    return _points(x, "euclidean") if isinstance(metric, str) else np.asarray(x)


def _of_pair(metric: Array, V: Array, VI: Array, *sets: Array) -> Function:
    if not isinstance(metric, str):
        return lambda u, v: metric(u, v)
    if metric in _PAIRWISE:
        return _PAIRWISE[metric]
    points = np.vstack(sets)
    count, rank = points.shape
    if metric == "seuclidean":
        spreads = np.var(points, 0, ddof=1) if V is None else np.asarray(V, np.float64)
        require(spreads.shape == (rank,), "ValueError", "give one variance for each coordinate")
        return lambda u, v: np.sqrt(np.sum((u - v) ** 2 / spreads))
    require(VI is not None or count > rank, "ValueError", "the covariance is singular")
    inverse = np.linalg.inv(np.atleast_2d(np.cov(points.T))) if VI is None else np.asarray(VI)
    require(inverse.shape == (rank, rank), "NotImplementedError", "VI does not fit the points")
    return lambda u, v: np.sqrt(np.sum((u - v)[:, None] * inverse * (u - v)))


@implements("scipy.spatial.distance.cdist")
def cdist(
    XA: Array,
    XB: Array,
    metric: Array = "euclidean",
    *,
    p: Array = None,
    V: Array = None,
    VI: Array = None,
) -> Array:
    if _is_pairwise(metric, V, VI, p):
        a, b = _rows(XA, metric), _rows(XB, metric)
        require(a.shape[1] == b.shape[1], "ValueError", "the points differ in their dimension")
        result, function = np.empty((len(a), len(b))), _of_pair(metric, V, VI, a, b)
        for i in range(len(a)):
            for j in range(len(b)):
                result[i, j] = function(a[i], b[j])
        return result
    p = 2.0 if p is None else p
    a, columns = _points(XA, metric), _points(XB, metric).T.copy()
    require(a.shape[1] == len(columns), "ValueError", "the points differ in their dimension")
    result, metric = np.empty((len(a), columns.shape[1])), _simplest(metric, p)
    for i in range(len(a)):
        _measure(a[i], columns, metric, p, result[i])
    return result


@implements("scipy.spatial.distance.pdist")
def pdist(
    X: Array, metric: Array = "euclidean", *, p: Array = None, V: Array = None, VI: Array = None
) -> Array:
    if _is_pairwise(metric, V, VI, p):
        a = _rows(X, metric)
        n, function = len(a), _of_pair(metric, V, VI, a)
        result, done = np.empty(max(n * (n - 1) // 2, 0)), 0
        for i in range(n):
            for j in range(i + 1, n):
                result[done + j - i - 1] = function(a[i], a[j])
            done += n - 1 - i
        return result
    p = 2.0 if p is None else p
    a = _points(X, metric)
    n, columns, metric = len(a), a.T.copy(), _simplest(metric, p)
    result, done = np.empty(max(n * (n - 1) // 2, 0)), 0
    for i in range(n - 1):
        _measure(a[i], columns[:, i + 1 :], metric, p, result[done : done + n - 1 - i])
        done += n - 1 - i
    return result


@implements("scipy.spatial.distance_matrix")
def distance_matrix(x: Array, y: Array, p: Array = 2) -> Array:
    return cdist(x, y, "minkowski", p=p)


@implements("scipy.spatial.distance.squareform")
def squareform(X: Array, *, checks: bool = True) -> Array:
    x, done = np.asarray(X), 0
    require(x.ndim in (1, 2), "ValueError", "squareform takes a vector or a matrix")
    if x.ndim == 1:
        n = max(math.ceil(math.sqrt(2 * len(x))), 1)
        require(n * (n - 1) == 2 * len(x), "ValueError", "the length is no n * (n - 1) / 2")
        square = np.zeros((n, n), x.dtype)
        for i in range(n):
            for j in range(i + 1, n):
                square[i, j] = square[j, i] = x[done + j - i - 1]
            done += n - 1 - i
        return square
    n = len(x)
    require(x.shape[1] == n, "ValueError", "the matrix must be square")
    is_valid = not checks or (np.all(x == x.T) and np.all(np.diagonal(x) == 0))
    require(is_valid, "ValueError", "the matrix must be symmetric, with a diagonal of 0")
    condensed = np.empty(max(n * (n - 1) // 2, 0), x.dtype)
    for i in range(n):
        for j in range(i + 1, n):
            condensed[done + j - i - 1] = x[i, j]
        done += n - 1 - i
    return condensed
