"""A few eigenvalues of a symmetric matrix, chosen from its whole spectrum.

ARPACK builds on one starting vector. Whether it finds an eigenvalue that is repeated, that is 0 or
that the start lacks depends on rounding, so those cases are left out.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require
from ndport.translator.frontend.library.sparse.formats import is_sparse

_LARGEST = 4000  # rows, as the time grows with their cube
_APART = 1e-9  # of the largest eigenvalue


def _dense(A: Array) -> Array:
    if not (is_sparse(A) or isinstance(A, np.ndarray)) or A.dtype.char in "efFD":
        refuse("eigsh of this operand", "pass a matrix of float64")
    require(A.ndim == 2 and A.shape[0] == A.shape[1], "ValueError", "the matrix must be square")
    require(A.shape[0] <= _LARGEST, "NotImplementedError", "eigsh is compiled for up to 4000 rows")
    a = np.asarray(A.toarray() if is_sparse(A) else A, np.float64)
    is_symmetric = np.all(np.abs(a - a.T) <= 1e-14 * np.max(np.abs(a), initial=0.0))
    require(is_symmetric, "NotImplementedError", "eigsh is compiled for a symmetric matrix")
    return a


@implements("scipy.sparse.linalg.eigsh")
def eigsh(
    A: Array,
    k: int = 6,
    *,
    sigma: Array = None,
    which: str = "LM",
    v0: Array = None,
    return_eigenvectors: bool = True,
) -> Array:
    if return_eigenvectors:
        rewrite = "pass return_eigenvectors=False, or call np.linalg.eigh"
        refuse("asking eigsh for eigenvectors, whose signs follow ARPACK's steps,", rewrite)
    if which not in ("LM", "SM", "LA", "SA"):
        refuse("this `which` of eigsh", 'use "LM", "SM", "LA" or "SA"')
    a = _dense(A)
    require(k > 0, "ValueError", "k must be positive")
    require(k < len(a), "NotImplementedError", "eigsh is compiled for k below the matrix's size")
    if v0 is None:
        values, shares = np.linalg.eigvalsh(a), np.ones(len(a))
    else:
        require(np.shape(v0) == (len(a),), "ValueError", "v0 does not fit the matrix")
        values, vectors = np.linalg.eigh(a)
        shares = np.abs(np.asarray(v0, np.float64) @ vectors) / np.linalg.norm(v0)
    shifted, noise = values if sigma is None else values - sigma, _APART * np.max(np.abs(values))
    seen = values if sigma is None else 1 / shifted
    if which == "SM":  # ARPACK may skip an eigenvalue in the interior of the spectrum
        is_definite = np.all(seen > 0) or np.all(seen < 0)
        require(is_definite, "NotImplementedError", '"SM" is compiled for a definite matrix')
    sizes = np.abs(seen) if which in ("LM", "SM") else seen
    order = np.argsort(-sizes if which in ("LM", "LA") else sizes, kind="stable")
    chosen, near = order[:k], shifted[order[: k + 1]]
    gaps = np.abs(np.diff(np.abs(near) if which in ("LM", "SM") else near))
    is_apart = np.all(gaps[:-1] > noise) and (gaps[-1] > noise or abs(near[-1] - near[-2]) <= noise)
    require(is_apart, "NotImplementedError", "eigsh is compiled for eigenvalues that do not tie")
    is_regular = np.all(np.abs(values[chosen] if sigma is None else shifted) > noise)
    require(is_regular, "NotImplementedError", "an eigenvalue is at sigma, or at 0 without one")
    require(np.all(shares[chosen] > 1e-8), "NotImplementedError", "v0 lacks a wanted eigenvector")
    return values[chosen[::-1]] if sigma is None else np.sort(values[chosen])
