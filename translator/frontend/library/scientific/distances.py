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
    if not isinstance(metric, str) or metric not in _TERMS:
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


@implements("scipy.spatial.distance.cdist")
def cdist(XA: Array, XB: Array, metric: str = "euclidean", *, p: Array = 2.0) -> Array:
    a, columns = _points(XA, metric), _points(XB, metric).T.copy()
    require(a.shape[1] == len(columns), "ValueError", "the points differ in their dimension")
    result, metric = np.empty((len(a), columns.shape[1])), _simplest(metric, p)
    for i in range(len(a)):
        _measure(a[i], columns, metric, p, result[i])
    return result


@implements("scipy.spatial.distance.pdist")
def pdist(X: Array, metric: str = "euclidean", *, p: Array = 2.0) -> Array:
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


def _vectors(u: Array, v: Array) -> tuple[Array, Array]:
    u, v = np.asarray(u), np.asarray(v)
    require(u.ndim == v.ndim == 1, "ValueError", "the inputs must have one axis")
    return u, v


@implements("scipy.spatial.distance.euclidean")
def euclidean(u: Array, v: Array) -> float:
    gaps = np.subtract(*_vectors(u, v))
    require(np.all(np.isfinite(gaps)), "ValueError", "array must not contain infs or NaNs")
    return float(np.linalg.norm(gaps))


@implements("scipy.spatial.distance.cityblock")
def cityblock(u: Array, v: Array) -> Array:
    return np.sum(np.abs(np.subtract(*_vectors(u, v))))


@implements("scipy.spatial.distance.cosine")
def cosine(u: Array, v: Array) -> Array:
    u, v = _vectors(u, v)
    return np.clip(1.0 - np.dot(u, v) / math.sqrt(np.dot(u, u) * np.dot(v, v)), 0.0, 2.0)


@implements("scipy.spatial.distance.mahalanobis")
def mahalanobis(u: Array, v: Array, VI: Array) -> Array:
    gaps = np.subtract(*_vectors(u, v))
    return np.sqrt(gaps @ np.atleast_2d(VI) @ gaps)
