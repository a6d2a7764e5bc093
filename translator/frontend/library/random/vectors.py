"""Distributions whose every draw is a vector."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, has_host, host, implements, refuse
from ndport.translator.frontend.library.random.continuous import next_beta, standard_normal
from ndport.translator.frontend.library.random.discrete import any_binomial
from ndport.translator.frontend.library.random.engines import is_legacy
from ndport.translator.frontend.library.random.sampling import (
    forbid,
    probability,
    real,
    sample,
    whole,
)
from ndport.translator.frontend.library.random.standard import next_gamma


def _leading(size: Array) -> Array:
    return () if size is None else tuple(size) if np.ndim(size) else (size,)


@implements("Generator.multinomial", "RandomState.multinomial")
def multinomial(g: Array, n: Array, pvals: Array, size: Array = None) -> Array:
    n, shares = whole(n), probability(pvals, "pvals")
    if np.ndim(n) != 0 or np.ndim(shares) != 1:
        refuse("`multinomial` of several distributions", "call it for each in a loop")
    kinds = len(shares)
    if not is_legacy(g):
        forbid(kinds == 0, "pvals must not be empty")
    forbid(shares[:-1].sum() > 1.0 + 1e-12, "sum(pvals[:-1]) > 1.0")
    forbid(n < 0, "n < 0")
    counts = np.zeros((*_leading(size), kinds), np.int64)
    for at in np.ndindex(counts.shape[:-1]):
        row, left, share_left = counts[at], n, np.float64(1)
        for kind in range(kinds - 1):
            if left > 0 and shares[kind] > 0:
                row[kind] = any_binomial(g, left, shares[kind] / share_left)
            left, share_left = left - row[kind], share_left - shares[kind]
        if left > 0 and kinds > 0:
            row[kinds - 1] = left
    return counts


@implements("Generator.dirichlet", "RandomState.dirichlet")
def dirichlet(g: Array, alpha: Array, size: Array = None) -> Array:
    alpha = real(alpha)
    forbid(np.ndim(alpha) != 1, "alpha must be 1-dimensional")
    forbid(alpha <= 0 if is_legacy(g) else alpha < 0, "alpha is not positive")
    shares = np.zeros((*_leading(size), len(alpha)))
    if not is_legacy(g) and len(alpha) > 0 and alpha.max() < 0.1:
        _break_sticks(g, alpha, shares)
    else:
        shares[...] = sample(g, "standard_gamma", next_gamma, shares.shape, alpha)
        shares *= 1.0 / shares.sum(-1, keepdims=True)
    return shares


def _break_sticks(g: Array, alpha: Array, shares: Array) -> None:
    """For parameters so small that gamma draws would underflow."""
    rest = np.cumsum(alpha[::-1])[::-1]
    for at in np.ndindex(shares.shape[:-1]):
        if rest[0] > 0:
            row, stick = shares[at], np.float64(1)
            for kind in range(len(alpha) - 1):
                part = sample(g, "beta", next_beta, None, alpha[kind], rest[kind + 1])
                row[kind], stick = stick * part, stick * (1.0 - part)
                if rest[kind + 1] == 0:
                    break
            row[-1] = stick


def _factor(cov: Array, method: str) -> Array:
    """A matrix whose product with its own transpose is `cov`."""
    if method == "cholesky":
        return np.linalg.cholesky(cov)
    if not has_host():
        refuse(
            "`multivariate_normal` by vectors whose signs only NumPy's own LAPACK can tell",
            'use a Generator with method="cholesky", or draw before the call and pass the array',
        )
    vectors, values, done = cov.copy(), np.empty(len(cov)), np.zeros(1, np.int64)
    if len(cov) > 0:
        which = ("svd", "eigh", "legacy").index(method)
        host("random_axes", vectors, values, len(cov), which, done, takes_gil=True)
        if not done[0]:
            raise np.linalg.LinAlgError("the decomposition of the covariance did not converge")
    return (vectors.T if method == "legacy" else vectors) * np.sqrt(np.abs(values))


def _multivariate_normal(g: Array, mean: Array, cov: Array, size: Array, method: str) -> Array:
    mean, cov = real(mean), real(cov)
    forbid(np.ndim(mean) != 1 or np.ndim(cov) != 2, "mean must be a vector, and cov a matrix")
    forbid(cov.shape != (len(mean), len(mean)), "cov must be square, and as long as mean")
    normals = standard_normal(g, (*_leading(size), len(mean)))
    return mean + normals @ _factor(cov, method).T


@implements("Generator.multivariate_normal")
def multivariate_normal(
    g: Array, mean: Array, cov: Array, size: Array = None, *, method: str = "svd"
) -> Array:
    forbid(method not in ("svd", "eigh", "cholesky"), "method must be svd, eigh or cholesky")
    return _multivariate_normal(g, mean, cov, size, method)


@implements("RandomState.multivariate_normal")
def legacy_multivariate_normal(g: Array, mean: Array, cov: Array, size: Array = None) -> Array:
    return _multivariate_normal(g, mean, cov, size, "legacy")
