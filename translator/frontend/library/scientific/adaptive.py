"""`quad`: Gauss-Kronrod rules, bisection and Wynn's extrapolation, in QUADPACK's steps."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    Function,
    implements,
    procedure,
    require,
)

_EPSILON, _HUGE = 2.0**-52, 1.7976931348623157e308
_LONGEST = 50  # of the table of extrapolation
# Each point from the edge to the middle, with its weights in Kronrod's rule and in Gauss's.
_FINITE = (
    (0.9956571630258081, 0.011694638867371874, 0.0),
    (0.9739065285171717, 0.032558162307964725, 0.06667134430868814),
    (0.9301574913557082, 0.054755896574351995, 0.0),
    (0.8650633666889845, 0.07503967481091996, 0.1494513491505806),
    (0.7808177265864169, 0.0931254545836976, 0.0),
    (0.6794095682990244, 0.10938715880229764, 0.21908636251598204),
    (0.5627571346686047, 0.12349197626206584, 0.0),
    (0.4333953941292472, 0.13470921731147334, 0.26926671930999635),
    (0.2943928627014602, 0.14277593857706009, 0.0),
    (0.14887433898163122, 0.14773910490133849, 0.29552422471475287),
    (0, 0.1494455540029169, 0.0),
)
_INFINITE = (
    (0.9914553711208126, 0.022935322010529224, 0.0),
    (0.9491079123427585, 0.06309209262997856, 0.1294849661688697),
    (0.8648644233597691, 0.10479001032225019, 0.0),
    (0.7415311855993945, 0.14065325971552592, 0.27970539148927664),
    (0.5860872354676911, 0.1690047266392679, 0.0),
    (0.4058451513773972, 0.19035057806478542, 0.3818300505051189),
    (0.20778495500789848, 0.20443294007529889, 0.0),
    (0.0, 0.20948214108472782, 0.4179591836734694),
)


@procedure
def estimate(rule: Array, values: Array, half: Array) -> tuple[Array, Array, bool]:
    """The integral, its error, and whether that is merely the integrand's whole variation."""
    fine, coarse, size, spread = np.float64(0), np.float64(0), np.float64(0), np.float64(0)
    for k in range(2 * len(rule) - 1):
        fine, coarse = fine + rule[k // 2, 1] * values[k], coarse + rule[k // 2, 2] * values[k]
        size += rule[k // 2, 1] * abs(values[k])
    for k in range(2 * len(rule) - 1):
        spread += rule[k // 2, 1] * abs(values[k] - 0.5 * fine)
    error, spread = abs(fine - coarse) * half, spread * half
    if spread != 0 and error != 0:
        error = spread * np.minimum(1.0, (200 * error / spread) ** 1.5)
    error = np.maximum(error, 50 * _EPSILON * size * half)
    return fine * half, error, bool(error == spread)


def _is_level(x: Array, y: Array) -> Array:
    return abs(x - y) <= _EPSILON * np.maximum(abs(x), abs(y))


@procedure
def extrapolate(table: Array, count: int) -> tuple[Array, Array, int]:
    """Adds a diagonal to the epsilon table, whose last item is the new sum.

    Returns the limit, its error if three items are level and else -1, and the table's new length.
    """
    at, kept, least = count - 1, min(count, _LONGEST - 1), np.float64(_HUGE)
    best = table[at + 2] = table[at]
    table[at] = _HUGE
    for column in range((count - 1) // 2):
        before, middle, after, above = table[at - 2], table[at - 1], table[at + 2], table[at]
        moves = abs(after - middle) + abs(middle - before)
        if _is_level(after, middle) and _is_level(middle, before):
            return after, moves, count
        table[at], total = (
            middle,
            1 / (middle - above) + 1 / (after - middle) - 1 / (middle - before),
        )
        is_level = _is_level(after, middle) or _is_level(middle, before) or _is_level(middle, above)
        if is_level or abs(total * middle) <= 1e-4:
            kept = 2 * column + 1
            break
        table[at] = value = middle + 1 / total
        at -= 2
        if moves + abs(value - after) <= least:
            best, least = value, moves + abs(value - after)
    for k in range(1 - count % 2, count, 2):
        table[k] = table[k + 2]
    for k in range(kept):
        table[k] = table[k + count - kept]
    return best, np.float64(-1), kept


def _worst(pieces: Array, count: int, narrowest: Array) -> int:
    """The piece with the largest error among those that are wider, or -1."""
    found = -1
    for k in range(count):
        if pieces[k, 1] - pieces[k, 0] > narrowest and (
            found < 0 or pieces[k, 3] > pieces[found, 3]
        ):
            found = k
    return found


def _require_plausible(limit: Array, area: Array, size: Array) -> None:
    cancels = max(abs(limit), abs(area)) <= 0.01 * size
    require(cancels or 0.01 <= limit / area <= 100, "ValueError", "the integral seems to diverge")


def _adapted(fill: Function, pieces: Array, tolerance: Function) -> tuple[Array, Array]:
    """A piece has its ends, integral and error. `fill` computes the last two."""
    table, recent, least = np.empty(_LONGEST + 3), np.zeros(3), np.float64(_HUGE)
    count, at, length, rounds, is_narrowing = 1, 0, 0, 0, False
    small, target = 0.375 * (pieces[0, 1] - pieces[0, 0]), np.float64(0)
    while True:
        is_blind = False
        for side in range(min(count, 2)):
            is_blind = fill(pieces[count - 1 if side else at])
        area, error = np.sum(pieces[:count, 2]), np.sum(pieces[:count, 3])
        if error == 0 or (error <= tolerance(area) and not (count == 1 and is_blind)):
            return area, error
        require(count < len(pieces) and error < np.inf, "ValueError", "quad does not converge")
        at = _worst(pieces, count, 0.0)
        if count <= 2:
            table[count - 1], length, target = area, count, tolerance(area)
        elif length > 1 and (is_narrowing or pieces[at, 1] - pieces[at, 0] <= small):
            is_wide = pieces[:count, 1] - pieces[:count, 0] > small
            wide = max(_worst(pieces, count, small), 0)
            rank = np.sum(pieces[:count, 3] > pieces[wide, 3])
            is_in_reach = count <= 2 + len(pieces) // 2 or rank < len(pieces) + 3 - count
            is_narrowing = bool(is_in_reach and np.sum(pieces[:count, 3], where=is_wide) > target)
            if is_narrowing:
                at = wide
            else:
                table[length], small, rounds = area, small / 2, rounds + 1
                limit, doubt, length = extrapolate(table, length + 1)
                if doubt < 0:
                    doubt = np.sum(np.abs(limit - recent)) if rounds > 3 else np.float64(_HUGE)
                    recent[rounds % 3] = limit
                doubt = np.maximum(doubt, 5 * _EPSILON * abs(limit))
                if doubt < least:
                    least, target = doubt, tolerance(limit)
                    if doubt <= target:
                        _require_plausible(limit, area, np.sum(np.abs(pieces[:count, 2])))
                        return limit, doubt
        pieces[count, 1] = pieces[at, 1]
        pieces[count, 0] = pieces[at, 1] = 0.5 * (pieces[at, 0] + pieces[at, 1])
        require(pieces[at, 0] < pieces[at, 1], "ValueError", "quad does not converge")
        count += 1


@implements("scipy.integrate.quad")
def quad(
    func: Function,
    a: Array,
    b: Array,
    args: Array = (),
    *,
    epsabs: Array = 1.49e-8,
    epsrel: Array = 1.49e-8,
    limit: int = 50,
) -> tuple[float, float]:
    is_valid = limit >= 1 and (epsabs > 0 or epsrel >= 50 * _EPSILON)
    require(is_valid, "ValueError", "the limit or the tolerances of quad are too small")
    if a == b:
        return 0.0, 0.0
    low, high = np.minimum(np.float64(a), b), np.maximum(np.float64(a), b)
    is_finite, is_whole = -np.inf < low and high < np.inf, -np.inf == low and high == np.inf
    rule = np.array(_FINITE) if is_finite else np.array(_INFINITE)
    # Otherwise x is at (1 - t) / t from the finite end, for t between 0 and 1.
    origin, sign = (
        np.float64(0) if is_whole else low if low > -np.inf else high,
        1 if high == np.inf else -1,
    )
    values, pieces = np.empty(2 * len(_FINITE)), np.empty((limit, 4))
    pieces[0, 0], pieces[0, 1] = low if is_finite else 0.0, high if is_finite else 1.0

    def fill(piece: Array) -> bool:
        middle, half = 0.5 * (piece[0] + piece[1]), 0.5 * (piece[1] - piece[0])
        for k in range(2 * len(rule) - 1):
            t = middle + half * rule[k // 2, 0] * (k % 2 * 2 - 1)
            x, values[k] = t if is_finite else origin + sign * (1 - t) / t, 0
            for side in range(1 + int(is_whole)):
                value = float(
                    func(float(-x if side else x), *(args if isinstance(args, tuple) else (args,)))
                )
                values[k] += value if is_finite else value / t / t
        piece[2], piece[3], is_blind = estimate(rule, values, half)
        return is_blind

    area, error = _adapted(fill, pieces, lambda x: np.maximum(np.float64(epsabs), epsrel * abs(x)))
    return float(-area if b < a else area), float(error)


@implements("scipy.integrate.dblquad")
def dblquad(
    func: Function,
    a: Array,
    b: Array,
    gfun: Array,
    hfun: Array,
    args: Array = (),
    epsabs: Array = 1.49e-8,
    epsrel: Array = 1.49e-8,
) -> tuple[float, float]:
    """Its error is the largest that any of the integrations reports."""
    worst = np.zeros(1)

    def across(x: float) -> float:
        low, high = [limit(x) if callable(limit) else limit for limit in (gfun, hfun)]
        area, error = quad(func, low, high, (x, *args), epsabs=epsabs, epsrel=epsrel)
        worst[0] = np.maximum(worst[0], error)
        return area

    volume, error = quad(across, a, b, epsabs=epsabs, epsrel=epsrel)
    return volume, max(error, float(worst[0]))
