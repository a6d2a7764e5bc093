"""The solvers and the norm of `scipy.sparse.linalg`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    implements,
    record,
    refuse,
    require,
)
from ndport.translator.frontend.library.sparse.classes import made
from ndport.translator.frontend.library.sparse.factors import factored, solve_factored
from ndport.translator.frontend.library.sparse.formats import by_rows, canonical, is_sparse


def _square(A: Array) -> Array:
    a = made("csc", "array", A)
    require(a.shape[0] == a.shape[1], "ValueError", "the sparse matrix must be square")
    return a


def _inexact(a: Array) -> DType:
    return np.result_type(a.data.dtype, np.float32)


def _right_side(b: Array, n: int) -> Array:
    if is_sparse(b) or np.ndim(b) not in (1, 2):
        refuse("this right-hand side", "pass a dense vector or matrix")
    require(len(b) == n, "ValueError", "the right-hand side does not fit the sparse matrix")
    return np.asarray(b)


def _solved(lu: Array, b: Array, dtype: DType) -> Array:
    wide = np.result_type(dtype, np.float64)
    columns = np.atleast_2d(b.T)
    x = np.full(columns.shape, np.nan, wide)
    for j in range(0 if lu.is_singular else len(x)):
        solve_factored(lu, columns[j], x[j])
    return (x[0] if b.ndim == 1 else x.T).astype(dtype, copy=False)


@implements("scipy.sparse.linalg.spsolve")
def spsolve(A: Array, b: Array, permc_spec: str | None = None, use_umfpack: bool = True) -> Array:
    a = _square(A)
    b = _right_side(b, a.shape[0])
    dtype = np.result_type(_inexact(a), b.dtype)
    lu = factored(a, np.result_type(a.data.dtype, np.float64))
    return _solved(lu, b[:, 0] if b.ndim == 2 and b.shape[1] == 1 else b, dtype)


@implements("scipy.sparse.linalg.splu")
def splu(A: Array, permc_spec: str | None = None) -> Array:
    a = _square(A).copy()
    lu = factored(a, np.result_type(a.data.dtype, np.float64))
    require(not lu.is_singular, "RuntimeError", "the factor is exactly singular")
    return record("SuperLU", shape=a.shape, _lu=lu, _dtype=_inexact(a))


@implements("SuperLU.solve")
def solve(factors: Array, rhs: Array) -> Array:
    b = _right_side(rhs, factors.shape[0])
    text = "the right-hand side has a wider dtype than the factors"
    require(np.can_cast(b.dtype, factors._dtype), "TypeError", text)
    return _solved(factors._lu, b, factors._dtype)


@implements("scipy.sparse.linalg.factorized")
def factorized(A: Array) -> Function:
    solver: Function = splu(A).solve
    return solver


@implements("scipy.sparse.linalg.spsolve_triangular")
def spsolve_triangular(
    A: Array, b: Array, lower: bool = True, *, unit_diagonal: bool = False
) -> Array:
    a, n = made("csr", "array", A), A.shape[0]
    require(a.shape[1] == n, "ValueError", "the sparse matrix must be square")
    b, diagonal = _right_side(b, n), a.diagonal()
    require(unit_diagonal or np.all(diagonal != 0), "LinAlgError", "the diagonal has a zero")
    is_exact = a.data.dtype.kind in "biu" and not unit_diagonal
    x = b.astype(np.result_type(np.float64 if is_exact else _inexact(a), b.dtype), order="F")
    for step in range(n):
        i = step if lower else n - 1 - step
        for k in range(a.indptr[i], a.indptr[i + 1]):
            j = a.indices[k]
            if j < i if lower else j > i:
                x[i] -= a.data[k] * x[j]
            elif j != i:
                text = "spsolve_triangular is compiled for a triangular matrix"
                require(a.data[k] == 0, "NotImplementedError", text)
        if not unit_diagonal:
            x[i] /= diagonal[i]
    return x


class Operator:
    def __init__(self, shape: Array, matvec: Function, dtype: Array) -> None:
        self.shape, self._apply = tuple(shape), matvec
        probe = np.zeros(shape[1], np.int8)
        self.dtype = np.asarray(matvec(probe)).dtype if dtype is None else np.dtype(dtype)

    def matvec(self, x: Array) -> Array:
        if np.ndim(x) != 1:
            refuse("an operator's product with other than a vector", "loop over the columns")
        require(len(x) == self.shape[1], "ValueError", "the vector does not fit the operator")
        return np.asarray(self._apply(np.asarray(x))).reshape(self.shape[0])

    dot = __call__ = __matmul__ = matvec


@implements("scipy.sparse.linalg.LinearOperator")
def linear_operator(shape: Array, matvec: Function, *, dtype: Array = None) -> Operator:
    return Operator(shape, matvec, dtype)


@implements("scipy.sparse.linalg.cg")
def cg(
    A: Array,
    b: Array,
    x0: Array = None,
    *,
    rtol: Array = 1e-5,
    atol: Array = 0.0,
    maxiter: int | None = None,
    M: Array = None,
) -> tuple[Array, int]:
    dtype, n = np.result_type(A.dtype, b.dtype), A.shape[0]
    if b.ndim != 1 or dtype.kind not in "fc":
        refuse("cg of this right-hand side", "pass a vector of floats")
    require(A.shape[1] == n == len(b), "ValueError", "the shapes of A and b do not fit")
    require(atol >= 0, "ValueError", "atol must not be negative")
    a, b = by_rows(A) if is_sparse(A) else A, b.astype(dtype)
    x, size = np.zeros(n, dtype) if x0 is None else np.array(x0, dtype), np.linalg.norm(b)
    require(x.shape == b.shape, "ValueError", "the shapes of x0 and b differ")
    if size == 0:
        return b, 0
    limit, most = (
        max(float(atol), float(rtol) * float(size)),
        10 * n if maxiter is None else maxiter,
    )
    r, p, before = b - a @ x if np.any(x) else b.copy(), np.zeros(n, dtype), dtype.type(1)
    for step in range(most):
        if np.linalg.norm(r) < limit:
            return x, 0
        z = r if M is None else M @ r
        rho = np.vdot(r, z)
        p[:] = p * (rho / before) + z if step else z
        q = a @ p
        alpha, before = rho / np.vdot(p, q), rho
        x += alpha * p
        r -= alpha * q
    return x, most


@implements("scipy.sparse.linalg.expm_multiply")
def expm_multiply(A: Array, B: Array) -> Array:
    """Taylor's series about the mean eigenvalue, in steps of a norm of at most 2."""
    a, b = made("csr", "array", A), _right_side(B, A.shape[0])
    if np.result_type(a.dtype, b.dtype, np.float32) not in (np.float64, np.complex128):
        refuse("expm_multiply in single precision", "convert the operands with .astype")
    require(a.shape[0] == a.shape[1] > 0, "ValueError", "the matrix must be square")
    mean = np.mean(a.diagonal())
    size = np.max(abs(a).sum(0) - np.abs(a.diagonal()) + np.abs(a.diagonal() - mean))
    steps, total = int(size / 2) + 1, b.astype(np.result_type(a.dtype, b.dtype, np.float64))
    for _ in range(steps):
        term = total.copy()
        for k in range(1, 26):
            term[...] = (a @ term - mean * term) / (steps * k)
            total += term
            if np.max(np.abs(term)) <= 2.0**-55 * np.max(np.abs(total)):
                break
        total *= np.exp(mean / steps)
    return total


@implements("scipy.sparse.linalg.norm")
def norm(x: Array, ord: Array = None) -> Array:
    a = canonical(by_rows(x))
    if ord is None or (isinstance(ord, str) and ord == "fro"):
        return np.linalg.norm(a.data)
    if ord not in (1, np.inf):
        refuse("this norm of a sparse matrix", "use 'fro', 1 or np.inf")
    return np.max(abs(made("csr", "array", a)).sum(0 if ord == 1 else 1))
