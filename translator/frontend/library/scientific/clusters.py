"""Vector quantisation, of `scipy.cluster.vq`."""

import numpy as np
from scipy.spatial import distance

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse


def _observations(obs: Array, check_finite: bool) -> Array:
    obs = np.asarray_chkfinite(obs) if check_finite else np.asarray(obs)
    if obs.dtype != np.float64 or obs.ndim != 2:
        refuse("such observations", "pass rows of float64")
    return obs


@implements("scipy.cluster.vq.whiten")
def whiten(obs: Array, check_finite: bool = True) -> Array:
    obs = _observations(obs, check_finite)
    spread = np.std(obs, 0)
    return obs / np.where(spread == 0, 1.0, spread)


@implements("scipy.cluster.vq.vq")
def vq(obs: Array, code_book: Array, check_finite: bool = True) -> tuple[Array, Array]:
    rows, codes = _observations(obs, check_finite), _observations(code_book, check_finite)
    squares = distance.cdist(rows, codes, "sqeuclidean")
    return np.argmin(squares, 1).astype(np.int32), np.sqrt(np.min(squares, 1))
