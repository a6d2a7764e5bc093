"""`scipy.optimize.linprog`, by the simplex method in two phases on a dense tableau.

These are not HiGHS's steps, so a result gives only what the program itself determines.
The tableau's last column holds the basic values, and its last row the reduced costs.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    record,
    refuse,
    require,
)

_PIVOT, _NOISE = 1e-9, 1e-11
_CLEAR = 1e-6  # ten times HiGHS's tolerances
_OPTIMAL, _INFEASIBLE, _UNBOUNDED, _UNCLEAR = 0, 2, 3, 4


@procedure
def pivot(table: Array, basis: Array, row: int, column: int) -> None:
    table[row] /= table[row, column]
    for i in range(len(table)):
        factor = table[i, column]
        if i != row and factor != 0:
            for j in range(table.shape[1]):
                table[i, j] -= factor * table[row, j]
    basis[row] = column


@procedure
def descend(table: Array, basis: Array, costs: Array, may_enter: Array) -> int:
    """Dantzig's rule, and Bland's after a long stall, since that cannot cycle."""
    m, stalls = len(basis), 0
    table[m] = costs
    for i in range(m):
        for j in range(table.shape[1]):
            table[m, j] -= costs[basis[i]] * table[i, j]
    for _ in range(100 * table.shape[1]):
        column, least, is_stalled = -1, np.float64(-_NOISE), stalls > 2 * m + 20
        for j in range(len(may_enter)):
            if may_enter[j] and table[m, j] < least and not (is_stalled and column >= 0):
                column, least = j, table[m, j]
        if column < 0:
            return _OPTIMAL
        row, reach = -1, np.float64(np.inf)
        for i in range(m):
            if table[i, column] > _PIVOT:
                reach = min(reach, (max(table[i, -1], 0.0) + 1e-13) / table[i, column])
        for i in range(m):  # among the rows that nearly tie, the largest pivot is the safest
            entry = table[i, column]
            if not (entry > _PIVOT and table[i, -1] / entry <= reach):
                continue
            if row < 0 or (basis[i] < basis[row] if is_stalled else entry > table[row, column]):
                row = i
        if row < 0:
            return _UNBOUNDED if least < -_CLEAR else _UNCLEAR
        stalls = stalls + 1 if reach < _PIVOT else 0
        pivot(table, basis, row, column)
    return _UNCLEAR


@procedure
def solve_standard(a: Array, b: Array, c: Array, twins: Array, z: Array) -> tuple[int, bool]:
    """Minimises c z where a z = b and z >= 0. Gives the status, and whether z is the only optimum.

    A free variable is the difference of two twins. Any other column is its own twin.
    """
    m, n = a.shape
    table, basis, costs = np.zeros((m + 1, n + m + 1)), np.arange(n, n + m), np.zeros(n + m + 1)
    table[:m, :n], table[:m, -1], costs[n : n + m] = a, b, 1.0
    for i in range(m):
        table[i, n + i] = 1.0
    may_enter, size = np.ones(n, bool), np.max(b, initial=1.0)
    if descend(table, basis, costs, may_enter) != _OPTIMAL:
        return _UNCLEAR, False
    excess = np.sum(np.where(basis >= n, table[:m, -1], 0.0))
    if excess > 1e-12 * size:
        return _INFEASIBLE if excess > _CLEAR + _PIVOT * size else _UNCLEAR, False
    for i in range(m):  # an artificial variable stays only in a row that the others imply
        if basis[i] >= n and np.max(np.abs(table[i, :n])) > _PIVOT:
            pivot(table, basis, i, int(np.argmax(np.abs(table[i, :n]))))
    unit = np.max(np.abs(c), initial=1.0)
    costs[:n], costs[n:] = c / unit, 0.0
    status = descend(table, basis, costs, may_enter)
    if status != _OPTIMAL:
        return status, False
    reduced = costs[:n].copy()
    for i in range(m):
        reduced += table[m, n + i] * a[i]
        if basis[i] < n:
            z[basis[i]], may_enter[twins[basis[i]]] = max(table[i, -1], 0.0), False
    # The tableau gathers rounding, so the data themselves must confirm the optimum.
    is_feasible = np.all(np.abs(np.sum(a * z, 1) - b) <= _NOISE * np.max(z, initial=size))
    if not (is_feasible and np.all(reduced > -_PIVOT) and np.all(np.abs(reduced[z > 0]) < _PIVOT)):
        return _UNCLEAR, False
    may_enter &= reduced < _CLEAR / unit + _NOISE
    costs[:n] = np.where(may_enter, -1.0, 0.0)
    for i in range(m):
        costs[basis[i]] = 0.0
    is_bounded = descend(table, basis, costs, may_enter) == _OPTIMAL
    return _OPTIMAL, bool(is_bounded and table[m, -1] <= _NOISE * size)


def _constraints(a: Array, b: Array, n: int) -> tuple[Array, Array]:
    matrix = np.zeros((0, n)) if a is None else np.asarray_chkfinite(a, np.float64)
    sides = np.zeros(0) if b is None else _vector(b)
    require(matrix.shape == (len(sides), n), "ValueError", "the constraints do not fit")
    return matrix, sides


def _vector(v: Array) -> Array:
    given = np.asarray_chkfinite(v, np.float64)
    require(given.ndim < 2 or given.size == max(given.shape), "ValueError", "a vector has two axes")
    return given.ravel()


def _pair(pair: Array) -> list[float]:
    low, high = pair
    return [np.nan if low is None else float(low), np.nan if high is None else float(high)]


def _box(bounds: Array, n: int) -> tuple[Array, Array]:
    if bounds is None:
        pairs = np.array([[0.0, np.inf]])
    elif isinstance(bounds, np.ndarray):
        pairs = np.atleast_2d(bounds).astype(np.float64)
    elif bounds[0] is None or np.isscalar(bounds[0]):
        pairs = np.array([_pair(bounds)])
    else:
        pairs = np.array([_pair(each) for each in bounds])
    fits = len(pairs) in (1, n) and pairs.shape[1] == 2
    require(fits, "NotImplementedError", "the bounds must be one pair, or a pair for each variable")
    low, high = np.broadcast_to(pairs, (n, 2)).T
    return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


@implements("scipy.optimize.linprog")
def linprog(
    c: Array,
    A_ub: Array = None,
    b_ub: Array = None,
    A_eq: Array = None,
    b_eq: Array = None,
    bounds: Array = (0, None),
    method: str = "highs",
) -> Array:
    if method not in ("highs", "highs-ds", "highs-ipm"):
        refuse("this `method` of linprog", 'use "highs"')
    c = _vector(c)
    n = len(c)
    require(n > 0, "ValueError", "there are no variables")
    (upper, most), (equal, sides) = _constraints(A_ub, b_ub, n), _constraints(A_eq, b_eq, n)
    low, high = _box(bounds, n)
    has_low, has_high = low != -np.inf, high != np.inf
    origin = np.where(has_low, low, np.where(has_high, high, 0.0))
    sign = np.where(has_high & ~has_low, -1.0, 1.0)
    free, boxed = np.flatnonzero(~has_low & ~has_high), np.flatnonzero(has_low & has_high)
    rows = np.concatenate((np.arange(n) == boxed[:, None], upper, equal))
    b = np.concatenate((high[boxed], most, sides)) - np.sum(rows * origin, 1)
    is_tame = np.all((rows == 0) | ((np.abs(rows) > 1e-8) & (np.abs(rows) < 1e12)))
    is_tame = is_tame and np.all(np.abs(np.concatenate((b, c, origin))) < 1e15)
    require(is_tame, "NotImplementedError", "a number of the linear program is too large or small")
    scale = np.max(np.abs(rows), 1)
    scale[scale == 0] = 1.0
    rows, b, slacks = rows / scale[:, None], b / scale, len(boxed) + len(most)
    a = np.concatenate((rows * sign, -rows[:, free], np.eye(len(b), slacks)), 1)
    a *= np.where(b < 0, -1.0, 1.0)[:, None]
    twins, z, mirrors = np.arange(a.shape[1]), np.zeros(a.shape[1]), n + np.arange(len(free))
    twins[free], twins[mirrors] = mirrors, free
    costs = np.concatenate((c * sign, -c[free], np.zeros(slacks)))
    status, is_unique = solve_standard(a, np.abs(b), costs, twins, z)
    require(status != _UNCLEAR, "NotImplementedError", "tolerances decide this linear program")
    x = origin + sign * z[:n]
    x[free] -= z[mirrors]
    hidden = {"_x": x, "_fun": float(np.sum(c * x)), "_status": status, "_is_unique": is_unique}
    gaps = {"_slack": most - np.sum(upper * x, 1), "_con": sides - np.sum(equal * x, 1)}
    return record("LinearResult", False, success=status == _OPTIMAL, **hidden, **gaps)


def _require_optimum(result: Array, of_point: bool) -> None:
    require(result.success, "NotImplementedError", "the linear program has no optimum to read")
    if of_point:
        require(result._is_unique, "NotImplementedError", "the linear program has several optima")


@implements("LinearResult.status", attribute=True)
def status_of(result: Array) -> Array:
    text = "HiGHS may call an unbounded program infeasible"
    require(result._status != _UNBOUNDED, "NotImplementedError", text)
    return result._status


@implements("LinearResult.fun", attribute=True)
def value_of(result: Array) -> Array:
    _require_optimum(result, False)
    return result._fun


@implements("LinearResult.x", attribute=True)
def point_of(result: Array) -> Array:
    _require_optimum(result, True)
    return result._x


@implements("LinearResult.slack", attribute=True)
def slack_of(result: Array) -> Array:
    _require_optimum(result, True)
    return result._slack


@implements("LinearResult.con", attribute=True)
def residual_of(result: Array) -> Array:
    _require_optimum(result, False)
    return result._con
