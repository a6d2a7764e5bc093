"""The distances of `scipy.spatial.distance` between two vectors."""

import math

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    require,
)
from ndport.translator.frontend.library.linalg.matrices import as_inexact


def _vectors(u: Array, v: Array) -> tuple[Array, Array]:
    u, v = np.asarray(u), np.asarray(v)
    require(u.ndim == v.ndim == 1, "ValueError", "the inputs must have one axis")
    return u, v


def _weights(w: Array) -> Array:
    w = np.asarray(w, np.float64)
    require(w.ndim == 1 and not np.any(w < 0), "ValueError", "weights are a vector, not negative")
    return w


def _weighted(terms: Array, w: Array) -> Array:
    return terms if w is None else _weights(w) * terms


@implements("scipy.spatial.distance.minkowski")
def minkowski(u: Array, v: Array, p: Array = 2, w: Array = None) -> Array:
    gaps = np.subtract(*_vectors(u, v))
    require(not p <= 0, "ValueError", "p must be positive")
    if w is not None:
        gaps = gaps * (_weights(w) ** (1 / p) * (_weights(w) != 0))
    require(np.all(np.isfinite(gaps)), "ValueError", "array must not contain infs or NaNs")
    length = np.linalg.norm(gaps, p)
    return float(length) if p == 2 and gaps.dtype.kind in "fc" else length


@implements("scipy.spatial.distance.euclidean")
def euclidean(u: Array, v: Array, w: Array = None) -> Array:
    return minkowski(u, v, 2, w)


@implements("scipy.spatial.distance.seuclidean")
def seuclidean(u: Array, v: Array, V: Array) -> Array:
    require(len(u) == len(v) == len(V), "TypeError", "give one variance for each coordinate")
    return minkowski(u, v, 2, 1 / np.asarray(V, np.float64))


@implements("scipy.spatial.distance.sqeuclidean")
def sqeuclidean(u: Array, v: Array, w: Array = None) -> Array:
    gaps = np.subtract(*[as_inexact(each) for each in _vectors(u, v)])
    return np.dot(gaps, _weighted(gaps, w))


@implements("scipy.spatial.distance.cityblock")
def cityblock(u: Array, v: Array, w: Array = None) -> Array:
    return np.sum(_weighted(np.abs(np.subtract(*_vectors(u, v))), w))


@implements("scipy.spatial.distance.chebyshev")
def chebyshev(u: Array, v: Array) -> Array:
    return max(np.abs(np.subtract(*_vectors(u, v))))


@implements("scipy.spatial.distance.cosine")
def cosine(u: Array, v: Array) -> Array:
    u, v = _vectors(u, v)
    require(u.dtype.kind != "c" and v.dtype.kind != "c", "TypeError", "the inputs must be real")
    return np.clip(1.0 - np.dot(u, v) / math.sqrt(np.dot(u, u) * np.dot(v, v)), 0.0, 2.0)


@implements("scipy.spatial.distance.correlation")
def correlation(u: Array, v: Array) -> Array:
    return cosine(*[each - np.mean(each) for each in _vectors(u, v)])


@implements("scipy.spatial.distance.mahalanobis")
def mahalanobis(u: Array, v: Array, VI: Array) -> Array:
    gaps = np.subtract(*_vectors(u, v))
    return np.sqrt(gaps @ np.atleast_2d(VI) @ gaps)


@implements("scipy.spatial.distance.hamming")
def hamming(u: Array, v: Array) -> Array:
    u, v = _vectors(u, v)
    require(len(u) == len(v), "ValueError", "the inputs differ in length")
    return np.mean(u != v)


@implements("scipy.spatial.distance.jaccard")
def jaccard(u: Array, v: Array) -> Array:
    u, v = [each != 0 for each in _vectors(u, v)]
    return np.sum(u != v) / np.maximum(np.sum(u | v), 1)


@implements("scipy.spatial.distance.braycurtis")
def braycurtis(u: Array, v: Array, w: Array = None) -> Array:
    u, v = _vectors(u, np.asarray(v, np.float64))
    return np.sum(_weighted(np.abs(u - v), w)) / np.sum(_weighted(np.abs(u + v), w))


@implements("scipy.spatial.distance.canberra")
def canberra(u: Array, v: Array, w: Array = None) -> Array:
    u, v = _vectors(u, np.asarray(v, np.float64))
    return np.nansum(_weighted(np.abs(u - v) / (np.abs(u) + np.abs(v)), w))


@implements("scipy.spatial.distance.jensenshannon")
def jensenshannon(
    p: Array, q: Array, base: Array = None, *, axis: int = 0, keepdims: bool = False
) -> Array:
    p, q = [np.asarray(each) / np.sum(each, axis, keepdims=True) for each in (p, q)]
    total = sum([np.sum(special.rel_entr(x, (p + q) / 2), axis, keepdims=keepdims) for x in (p, q)])
    if base is not None:
        total /= np.log(base)
    return np.sqrt(total / 2)
