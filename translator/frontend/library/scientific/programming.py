"""Assignments and constrained least squares, of `scipy.optimize`."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure, require


@procedure
def assign(cost: Array, column_of: Array) -> bool:
    """Crouse's shortest augmenting paths. Ties go as in SciPy, whose search starts at the end."""
    rows, columns = cost.shape
    u, v, row_of = np.zeros(rows), np.zeros(columns), np.full(columns, -1)
    before = np.zeros(columns, np.int64)
    for row in range(rows):
        distances, order = np.full(columns, np.inf), np.arange(columns)[::-1].copy()
        i, j, left, reached = np.int64(row), np.int64(0), columns, np.float64(0)
        while i >= 0:
            best, least = 0, np.float64(np.inf)
            for k in range(left):
                j = order[k]
                further = reached + cost[i, j] - u[i] - v[j]
                if further < distances[j]:
                    before[j], distances[j] = i, further
                if distances[j] < least or (distances[j] == least and row_of[j] < 0):
                    best, least = k, distances[j]
            if least == np.inf:
                return False
            j, left, reached = order[best], left - 1, least
            order[best], order[left], i = order[left], j, row_of[j]
        u[row] += reached
        for k in range(left, columns):
            v[order[k]] -= reached - distances[order[k]]
            if row_of[order[k]] >= 0:
                u[row_of[order[k]]] += reached - distances[order[k]]
        while j >= 0:
            i = row_of[j] = before[j]
            column_of[i], j = j, column_of[i]
    return True


@implements("scipy.optimize.linear_sum_assignment")
def linear_sum_assignment(cost_matrix: Array, maximize: bool = False) -> tuple[Array, Array]:
    cost = np.asarray(cost_matrix, np.float64) * (-1.0 if maximize else 1.0)
    require(cost.ndim == 2, "ValueError", "the costs must be a matrix")
    require(np.all(cost > -np.inf), "ValueError", "the matrix has an invalid entry")
    is_tall = cost.shape[0] > cost.shape[1]
    wide, chosen = cost.T.copy() if is_tall else cost.copy(), np.full(min(cost.shape), -1)
    require(assign(wide, chosen), "ValueError", "the cost matrix is infeasible")
    order = np.argsort(chosen) if is_tall else np.arange(len(chosen))
    return chosen[order] if is_tall else order.copy(), order if is_tall else chosen


@implements("scipy.optimize.nnls")
def nnls(A: Array, b: Array) -> tuple[Array, float]:
    """Lawson and Hanson's active set. With independent columns there is one solution."""
    a, b = np.asarray_chkfinite(A, np.float64), np.asarray_chkfinite(b, np.float64)
    require(a.ndim == 2 and b.shape == a.shape[:1], "ValueError", "A and b do not fit")
    n = a.shape[1]
    is_unique = n > 0 and np.linalg.matrix_rank(a) == n
    require(is_unique, "NotImplementedError", "nnls is compiled for independent columns")
    x, z, is_free = np.zeros(n), np.zeros(n), np.zeros(n, bool)
    noise = 10 * 2.0**-52 * np.linalg.norm(a, axis=0) * np.linalg.norm(b)
    for _ in range(30 * n):
        if np.all(z[is_free] > 0):
            x[:] = z
            slopes = np.where(is_free, 0.0, (b - a @ x) @ a - noise)
            if np.max(slopes) <= 0:
                return x, float(np.linalg.norm(b - a @ x))
            is_free[np.argmax(slopes)] = True
        else:
            shares = np.where(is_free & (z <= 0), x / np.maximum(x - z, 5e-324), np.inf)
            x += np.min(shares) * (z - x)
            is_free[np.argmin(shares)] = False
        z[:] = 0
        z[is_free] = np.linalg.lstsq(a[:, is_free], b)[0]
    raise RuntimeError("nnls failed to converge")
