"""Seeded data for arrays that no initializer makes."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import PCG64, PCG64DXSM, SFC64, Generator, Philox, SeedSequence
from numpy.typing import NDArray

from ndport.translator.manifest.model import Array

DEFAULT_RANGE = (-1000.0, 1000.0)
_BIT_GENERATORS = (PCG64, PCG64DXSM, SFC64, Philox)
MATRIX_DISTRIBUTIONS = ("well_conditioned", "near_singular", "stable", "unstable")
Shape = tuple[int, ...]


def streams(seed: int, count: int) -> Iterator[Generator]:
    """One independent stream for each array, so that resizing one leaves the others as they are."""
    for index, child in enumerate(SeedSequence(seed).spawn(count)):
        yield Generator(_BIT_GENERATORS[index % len(_BIT_GENERATORS)](child))


def _with_singular_values(rng: Generator, shape: Shape, low: float, high: float) -> NDArray[Any]:
    """Matrices whose singular values span [low, high]; for a vector, those values themselves."""
    if len(shape) < 2 or 0 in shape:
        return np.exp(rng.uniform(np.log(low), np.log(high), shape))
    left, _, right = np.linalg.svd(rng.standard_normal(shape), full_matrices=False)
    return np.asarray((left * np.geomspace(high, low, min(shape[-2:]))) @ right)


_DISTRIBUTIONS: dict[str, Callable[[Generator, Shape], NDArray[Any]]] = {
    "normal": lambda rng, shape: rng.normal(0.0, 1.0, shape),
    "lognormal": lambda rng, shape: rng.lognormal(0.0, 0.5, shape),
    "exponential": lambda rng, shape: rng.exponential(1.0, shape),
    "gamma": lambda rng, shape: rng.gamma(2.0, 1.0, shape),
    "beta": lambda rng, shape: rng.beta(2.0, 2.0, shape),
    "laplace": lambda rng, shape: rng.laplace(0.0, 1.0, shape),
    "well_conditioned": lambda rng, shape: _with_singular_values(rng, shape, 1.0, 2.0),
    "near_singular": lambda rng, shape: _with_singular_values(rng, shape, 1e-8, 1.0),
    "stable": lambda rng, shape: _with_singular_values(rng, shape, 0.1, 0.9),
    "unstable": lambda rng, shape: _with_singular_values(rng, shape, 1.1, 2.0),
}


def fill(
    array: Array,
    shape: Shape,
    dtype: np.dtype[Any],
    rng: Generator,
    float_range: tuple[float, float],
) -> NDArray[Any]:
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return _integers(array, shape, rng).astype(dtype)
    sample = _floats(array, shape, rng, float_range)
    if dtype.kind == "c":
        sample = sample + 1j * _floats(array, shape, rng, float_range)
    return np.asarray(sample, dtype)


def _integers(array: Array, shape: Shape, rng: Generator) -> NDArray[Any]:
    """Values that are valid indices, unless a domain asks for others."""
    if isinstance(array.domain, tuple):
        low, high = array.domain
        return rng.integers(int(np.ceil(low)), int(np.floor(high)), shape, endpoint=True)
    if len(shape) == 1:
        sample = rng.permutation(shape[0])
    else:
        sample = rng.integers(0, max(2, min(shape, default=0)), shape)
    if array.domain in ("positive", "negative"):
        sample = sample + 1
    return np.asarray(-sample if array.domain in ("negative", "nonpos") else sample)


def _floats(
    array: Array, shape: Shape, rng: Generator, float_range: tuple[float, float]
) -> NDArray[Any]:
    if array.dist is None:
        sample = rng.uniform(*float_range, shape)
    elif array.dist == "uniform":
        sample = rng.uniform(*DEFAULT_RANGE, shape)
    else:
        sample = _DISTRIBUTIONS[array.dist](rng, shape)
    match array.domain:
        case "positive" | "nonneg":
            return np.abs(sample)
        case "negative" | "nonpos":
            return -np.abs(sample)
        case (float(low), float(high)) if sample.size:
            spread = np.ptp(sample)
            share = (sample - sample.min()) / spread if spread else np.full(shape, 0.5)
            return np.asarray(np.clip(low + share * (high - low), low, high))
    return sample
