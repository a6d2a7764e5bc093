"""Stacks of tiny real matrices, with each element in a variable.

Pivots are chosen by selects, so the code for one matrix is straight, and the loop over the stack
runs in vector lanes and threads. Matrices are lists of rows here.
"""

from typing import TypeAlias

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, known
from ndport.translator.frontend.library.linalg.matrices import for_each

Rows: TypeAlias = "list[list[Array]]"
_ORDERS = (1, 2, 3, 4)  # beyond these the code outgrows the registers


def tiny(length: Array) -> int:
    """The length if it is known to be tiny, and else 0."""
    for order in _ORDERS:
        if known(length == order):
            return order
    return 0


def is_tiny_stack(a: Array) -> Array:
    return a.ndim > 2 and a.dtype.kind != "c" and tiny(a.shape[-1]) > 0


def _rows(matrix: Array) -> Rows:
    rows, columns = tiny(matrix.shape[0]), tiny(matrix.shape[1])
    return [[np.float64(matrix[i, j]) for j in range(columns)] for i in range(rows)]


def _store(matrix: Array, rows: Rows) -> None:
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            matrix[i, j] = value


def _choose(condition: Array, then: Array, otherwise: Array) -> Array:
    chosen: Array = np.where(condition, then, otherwise)
    return chosen[()]


def _eliminated(rows: Rows) -> tuple[Rows, Array]:
    """The rows of U from the diagonal on, and whether they were swapped an odd number of times."""
    head, is_odd = rows[0], np.False_
    if len(rows) == 1:
        return rows, is_odd
    others = []
    for row in rows[1:]:
        swaps = abs(row[0]) > abs(head[0])
        others.append([_choose(swaps, head[j], row[j]) for j in range(len(row))])
        head = [_choose(swaps, row[j], head[j]) for j in range(len(row))]
        is_odd = is_odd ^ swaps
    inverse = 1.0 / _choose(head[0] == 0.0, 1.0, head[0])
    factors = [row[0] * inverse for row in others]
    rest = [
        [row[j] - factors[i] * head[j] for j in range(1, len(row))] for i, row in enumerate(others)
    ]
    lower, is_rest_odd = _eliminated(rest)
    return [head, *lower], is_odd ^ is_rest_odd


def _substituted(upper: Rows) -> Rows:
    """The solutions for the columns that follow the triangle."""
    if not upper:
        return []
    head, later = upper[0], _substituted(upper[1:])
    sides, inverse = head[len(upper) :], 1.0 / head[0]
    known_parts = [sum(head[k + 1] * x[j] for k, x in enumerate(later)) for j in range(len(sides))]
    return [[(side - known_parts[j]) * inverse for j, side in enumerate(sides)], *later]


def solve_stack(a: Array, b: Array, result: Array) -> None:
    """All three have one leading shape, and `b` a tiny number of columns."""
    singular = np.empty(a.shape[:-2], bool)

    def solve_one(matrix: Array, sides: Array, x: Array, flag: Array) -> None:
        left, right = _rows(matrix), _rows(sides)
        upper, _ = _eliminated([row + right[i] for i, row in enumerate(left)])
        flag[...] = _has_zero_pivot(upper)
        _store(x, _substituted(upper))

    for_each(a.shape[:-2], solve_one, a, b, result, singular)
    if np.any(singular):
        raise np.linalg.LinAlgError("Singular matrix")


def _has_zero_pivot(upper: Rows) -> Array:
    return (upper[0][0] == 0.0) | _has_zero_pivot(upper[1:]) if upper else np.False_


def measure_stack(a: Array, signs: Array, logarithms: Array) -> None:
    """Stores the signs of the determinants, and the logarithms of their sizes."""

    def measure(matrix: Array, sign: Array, logarithm: Array) -> None:
        upper, is_negative = _eliminated(_rows(matrix))
        for row in upper:
            is_negative = is_negative ^ (row[0] < 0.0)
        is_singular = _has_zero_pivot(upper)
        sign[...] = _choose(is_singular, 0.0, _choose(is_negative, -1.0, 1.0))
        logarithm[...] = _choose(is_singular, -np.inf, sum(np.log(abs(row[0])) for row in upper))

    for_each(a.shape[:-2], measure, a, signs, logarithms)


def cholesky_stack(a: Array, result: Array) -> None:
    failed = np.empty(a.shape[:-2], bool)

    def factorise(matrix: Array, factor: Array, flag: Array) -> None:
        rows = _rows(matrix)
        columns, flag[...] = _cholesky([row[: i + 1] for i, row in enumerate(rows)])
        order = range(len(rows))
        _store(factor, [[columns[j][i - j] if j <= i else 0.0 for j in order] for i in order])

    for_each(a.shape[:-2], factorise, a, result, failed)
    if np.any(failed):
        raise np.linalg.LinAlgError("Matrix is not positive definite")


def _cholesky(triangle: Rows) -> tuple[Rows, Array]:
    """The columns of L from the diagonal on, and whether there is no such factor."""
    if not triangle:
        return [], np.False_
    root = np.sqrt(triangle[0][0])
    inverse = 1.0 / root
    column = [row[0] * inverse for row in triangle[1:]]
    rest = [
        [row[j + 1] - column[i] * column[j] for j in range(i + 1)]
        for i, row in enumerate(triangle[1:])
    ]
    later, fails = _cholesky(rest)
    return [[root, *column], *later], fails | (triangle[0][0] <= 0.0)
