"""Eigenpairs of a real symmetric tridiagonal matrix with diagonal d and off-diagonal e.

Mathematics leaves each eigenvector's sign open. To get NumPy's, this takes the decisions that
LAPACK takes: implicit QL or QR on small blocks, and Cuppen's divide and conquer on large ones.
Eigenvector j is z[j].
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    call_shared,
    known,
    lapack,
    procedure,
)
from ndport.translator.frontend.library.linalg.matrices import (
    EPSILON,
    PANEL,
    require_lapack_sizes,
    swap_rows,
    unit_columns,
    wants_lapack,
)
from ndport.translator.frontend.library.linalg.reflections import rotate, rotation

LEAF = 25  # the largest block that is not divided
_SWEEPS_PER_VALUE = 30
_SECULAR_STEPS = 200  # enough for bisection alone
TINY = 2.0**-511  # its square is the smallest normal number


def tridiagonal_eigenvalues(d: Array, e: Array) -> None:
    """Overwrites d with the eigenvalues, ascending."""
    n = d.size
    if wants_lapack(n):
        info = np.zeros(1, np.int32)
        if n > 0:
            lapack("dsterf", n, d, e, info)
        require_convergence(info[0] != 0)
    else:
        scale = _normalise(d, e, 0, n)
        require_convergence(call_shared(implicit_ql, d, e, np.empty((n, 0)), 0, n))
        d *= scale


def tridiagonal_eigenvectors(d: Array, e: Array) -> Array:
    """Overwrites d with the eigenvalues, ascending, and returns the eigenvectors."""
    n = d.size
    z = unit_columns(n, n, d.dtype)
    if wants_lapack(n):
        work = np.empty(n * n + 4 * n + 1)
        indices = np.empty(5 * n + 3, np.int32)
        info = np.zeros(1, np.int32)
        if n > 0:
            require_lapack_sizes(work.size)
            lapack("dstedc", "I", n, d, e, z, n, work, work.size, indices, indices.size, info)
        require_convergence(info[0] != 0)
    else:
        scale = _normalise(d, e, 0, n)
        if known(n <= LEAF):
            require_convergence(call_shared(implicit_ql, d, e, z, 0, n))
        else:
            require_convergence(divide_and_conquer(d, e, z))
        d *= scale
    return z


def require_convergence(failed: Array) -> None:
    if failed:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")


def _normalise(d: Array, e: Array, start: int, stop: int) -> Array:
    """Divides a block by its largest element, which it returns."""
    scale = np.float64(TINY * TINY)
    for i in range(start, stop):
        scale = np.fmax(scale, np.fmax(abs(d[i]), abs(e[i])))
    for i in range(start, stop):
        d[i] /= scale
        e[i] /= scale
    return scale


@procedure
def unreduced_end(d: Array, e: Array, start: int, end: int, step: int) -> Array:
    """Walks from start towards end until an off-diagonal element is negligible, and zeroes it."""
    i = start
    while i != end:
        link = min(i, i + step)
        if abs(e[link]) <= EPSILON * np.sqrt(abs(d[i])) * np.sqrt(abs(d[i + step])) + TINY:
            e[link] = 0.0
            break
        i += step
    return i


@procedure
def sort_eigenpairs(d: Array, z: Array, start: int, stop: int) -> None:
    """Selection sort, which moves each vector at most once."""
    for i in range(start, stop - 1):
        least = i
        for j in range(i + 1, stop):
            if d[j] < d[least]:
                least = j
        if least != i:
            d[i], d[least] = d[least], d[i]
            swap_rows(z, i, least)


def _diagonalise_pair(d: Array, e: Array, i: int) -> tuple[Array, Array]:
    """Solves the 2 x 2 block at i, the eigenvalue of larger modulus first. Returns its vector."""
    total = d[i] + d[i + 1]
    gap = d[i] - d[i + 1]
    twice = 2.0 * e[i]
    spread = np.hypot(gap, twice)
    major = 0.5 * (total - spread if total < 0.0 else total + spread)
    d[i + 1] = (d[i] * d[i + 1] - e[i] * e[i]) / major
    d[i] = major
    e[i] = 0.0
    lead = gap + spread if gap >= 0.0 else gap - spread
    length = np.copysign(np.hypot(lead, twice), lead if abs(lead) > abs(twice) else -twice)
    c = -twice / length
    s = lead / length
    if (total < 0.0) == (gap < 0.0):
        c, s = -s, c
    return c, s


@procedure
def implicit_ql(d: Array, e: Array, z: Array, start: int, stop: int) -> bool:
    """Diagonalises a block with Wilkinson's shifts; true if that does not converge."""
    width = min(stop, z.shape[1])
    sweeps_left = _SWEEPS_PER_VALUE * (stop - start)
    following = start
    while following < stop:
        near = following
        far = call_shared(unreduced_end, d, e, near, stop - 1, 1)
        following = far + 1
        step = 1
        if abs(d[far]) < abs(d[near]):  # eigenvalues appear at the smaller end
            near, far, step = far, near, -1
        back = min(step, 0)  # e[i + back] links i with i + step
        while (far - near) * step > 0:
            end = call_shared(unreduced_end, d, e, near, far, step)
            if end == near:
                near += step
            elif end == near + step:
                c, s = _diagonalise_pair(d, e, near + back)
                call_shared(rotate, z, near + back, near + back + 1, c, s, start, width)
                near += 2 * step
            elif sweeps_left == 0:
                return True
            else:
                sweeps_left -= 1
                g = (d[near + step] - d[near]) / (2.0 * e[near + back])
                g = d[end] - d[near] + e[near + back] / (g + np.copysign(np.hypot(g, 1.0), g))
                c, s, p = np.float64(1.0), np.float64(1.0), np.float64(0.0)
                for done in range((end - near) * step):
                    i = end - (done + 1) * step
                    b = c * e[i + back]
                    c, s, r = rotation(g, s * e[i + back])
                    if done > 0:
                        e[i + step + back] = r
                    g = d[i + step] - p
                    r = (d[i] - g) * s + 2.0 * c * b
                    p = s * r
                    d[i + step] = g + p
                    g = c * r - b
                    call_shared(rotate, z, i + step, i, c, s, start, width)
                d[near] -= p
                e[near + back] = g
    call_shared(sort_eigenpairs, d, z, start, stop)
    return False


@procedure
def divide_and_conquer(d: Array, e: Array, z: Array) -> bool:
    """Diagonalises a tridiagonal matrix by halving it; true if that does not converge."""
    n = d.size
    cuts = np.empty(n + 1, np.int64)
    start = 0
    while start < n:
        stop = call_shared(unreduced_end, d, e, start, n - 1, 1) + 1
        scale = _normalise(d, e, start, stop)
        cuts[0], cuts[1] = start, stop
        parts = 1
        while cuts[parts] - cuts[parts - 1] > LEAF:
            for part in range(parts - 1, -1, -1):
                low, high = cuts[part], cuts[part + 1]
                cuts[2 * part + 1], cuts[2 * part + 2] = (low + high) // 2, high
            parts *= 2
        for part in range(1, parts):  # what is torn off here is a matrix of rank one
            cut = cuts[part]
            d[cut - 1] -= abs(e[cut - 1])
            d[cut] -= abs(e[cut - 1])
        for part in range(parts):
            if call_shared(implicit_ql, d, e, z, int(cuts[part]), int(cuts[part + 1])):
                return True
        while parts > 1:
            parts //= 2
            for part in range(parts):
                low, cut, high = cuts[2 * part], cuts[2 * part + 1], cuts[2 * part + 2]
                call_shared(merge_halves, d, z, e[cut - 1], int(low), int(cut), int(high))
                cuts[part + 1] = high
        for i in range(start, stop):
            d[i] *= scale
        start = stop
    call_shared(sort_eigenpairs, d, z, 0, n)
    return False


@procedure
def merge_halves(d: Array, z: Array, link: Array, start: int, cut: int, stop: int) -> None:
    """Joins the eigenpairs of two neighbouring blocks across the element that links them."""
    n = d.size
    rho = 2.0 * abs(link)
    call_shared(sort_eigenpairs, d, z, start, stop)
    coupling = np.empty(n)
    tolerance = np.float64(0.0)
    for j in range(start, stop):
        coupling[j] = (z[j, cut - 1] + np.copysign(1.0, link) * z[j, cut]) * np.sqrt(0.5)
        tolerance = np.fmax(tolerance, 8.0 * EPSILON * np.fmax(abs(d[j]), abs(coupling[j])))

    # A pair stays as it is if it is hardly coupled, or can be made so by a rotation.
    kept = np.empty(n, np.int64)
    count = 0
    for j in range(start, stop):
        if rho * abs(coupling[j]) > tolerance:
            if count > 0:
                i = int(kept[count - 1])
                length = np.hypot(coupling[j], coupling[i])
                c, s = coupling[j] / length, -coupling[i] / length
                if abs((d[j] - d[i]) * c * s) <= tolerance:
                    call_shared(rotate, z, i, j, c, s, start, stop)
                    d[i], d[j] = d[i] * c * c + d[j] * s * s, d[i] * s * s + d[j] * c * c
                    coupling[j] = length
                    count -= 1
            kept[count] = j
            count += 1

    poles, weights = np.empty(n), np.empty(n)
    basis, mixing = np.empty((n, n)), np.empty((n, n))
    for k in range(count):
        poles[k], weights[k] = d[kept[k]], coupling[kept[k]]
        for i in range(start, stop):
            basis[k, i] = z[kept[k], i]
            z[kept[k], i] = 0.0
    for k in range(count):
        d[kept[k]] = call_shared(secular_root, poles, weights, rho, 0, count, k, mixing)
    _mix(poles, weights, count, mixing)
    for first in range(0, count, PANEL):
        for k in range(count):
            for j in range(first, min(first + PANEL, count)):
                row, share = kept[j], mixing[j, k]
                for i in range(start, stop):
                    z[row, i] += share * basis[k, i]


def _mix(poles: Array, weights: Array, count: int, gaps: Array) -> None:
    """Turns the gaps between poles and roots into the eigenvectors of the rank-one update.

    Weights recomputed from the roots, after Gu and Eisenstat, make them orthogonal.
    """
    for k in range(count):
        product = -gaps[k, k]
        for j in range(count):
            if j != k:
                product *= gaps[j, k] / (poles[k] - poles[j])
        weights[k] = np.copysign(np.sqrt(product), weights[k])
    for j in range(count):
        squares = np.float64(0.0)
        for k in range(count):
            gaps[j, k] = weights[k] / gaps[j, k]
            squares += gaps[j, k] * gaps[j, k]
        for k in range(count):
            gaps[j, k] /= np.sqrt(squares)
    if count == 1:
        gaps[0, 0] = 1.0


@procedure
def secular_root(
    poles: Array, weights: Array, rho: Array, start: int, stop: int, j: int, gaps: Array
) -> Array:
    """Root j of 1 / rho + sum(weights**2 / (poles - x)). Leaves poles - root in gaps[j]."""
    is_last = j == stop - 1
    # The root is found as an offset from the nearer pole, so that every gap is accurate.
    origin = poles[j]
    low = np.float64(0.0)
    high = 2.0 * rho if is_last else poles[j + 1] - poles[j]
    offset = 0.5 * high
    for attempt in range(_SECULAR_STEPS):
        for k in range(start, stop):
            gaps[j, k] = (poles[k] - origin) - offset
        left, left_slope = _secular_terms(weights, gaps, j, start, j + 1)
        right, right_slope = _secular_terms(weights, gaps, j, j + 1, stop)
        value = 1.0 / rho + left + right
        slope = left_slope + right_slope
        if abs(value) <= EPSILON * (8.0 * (right - left) + 2.0 / rho + 3.0 * abs(offset) * slope):
            break
        if value > 0.0:
            high = offset
        elif attempt == 0 and not is_last:
            origin, offset = poles[j + 1], -offset
            low, high = offset, np.float64(0.0)
        else:
            low = offset
        # The step solves a model that has only the neighbouring poles.
        below = gaps[j, j]
        if is_last:
            step = below * value / (value - below * slope)
        else:
            above = gaps[j, j + 1]
            a = value - below * left_slope - above * right_slope
            b = (below + above) * value - below * above * slope
            c = below * above * value
            root = np.sqrt(abs(b * b - 4.0 * a * c))
            step = 2.0 * c / (b + root) if b > 0.0 else (b - root) / (2.0 * a)
        offset = offset + step if low < offset + step < high else 0.5 * (low + high)
    return origin + offset


def _secular_terms(
    weights: Array, gaps: Array, j: int, start: int, stop: int
) -> tuple[Array, Array]:
    total, slope = np.float64(0.0), np.float64(0.0)
    for k in range(start, stop):
        ratio = weights[k] / gaps[j, k]
        total += weights[k] * ratio
        slope += ratio * ratio
    return total, slope
