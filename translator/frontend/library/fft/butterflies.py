"""The passes of Cooley and Tukey's transform, in place, on several lines at once.

Each line has a lane of the work array, which is indexed by point, part (real or imaginary) and
lane. So a butterfly is a few vector instructions with no shuffle, whatever the pass.
"""

import numpy as np

from ndport.translator.frontend.library.fft.roots import scaled, times_minus_i
from ndport.translator.frontend.library.intrinsics import (
    Array,
    Shape,
    assume,
    call_shared,
    complex_of,
    named,
    procedure,
)

LANES = 8
LARGEST_RADIX = 61  # beyond it, a convolution is cheaper than a pass of quadratic cost
_SIN_60 = 0.8660254037844386
_COS_72, _SIN_72 = 0.30901699437494745, 0.9510565162951535
_COS_144, _SIN_144 = -0.8090169943749475, 0.5877852522924731


def empty_lanes(n: int, data: Array) -> Array:
    """Room for n + 1 points, which is the half spectrum of 2 n real ones."""
    return np.empty((n + 1, 2, LANES), data.real.dtype)


def lanes_of(work: Array) -> range:
    """In a procedure this count is a parameter. A literal would leave the loop without `simd`."""
    return range(work.shape[2])


def point(work: Array, j: int, lane: int) -> Array:
    return complex_of(work[j, 0, lane], work[j, 1, lane])


def set_point(work: Array, j: int, lane: int, z: Array) -> None:
    work[j, 0, lane], work[j, 1, lane] = z.real, z.imag


@procedure
def next_radix(n: int) -> Array:
    """The radix of the next pass for a length above 1: 4, or else its smallest factor."""
    if n % 4 == 0:
        return 4
    for candidate in range(2, LARGEST_RADIX + 1):
        if n % candidate == 0:
            return candidate
    return n


@procedure
def reverse_digits(places: Array, n: int) -> None:
    """Where each of n points must start, for the passes to leave the transform in order."""
    assume(len(places) > 0)
    places[0] = 0
    done, rest = 1, n
    while rest > 1:
        radix = call_shared(next_radix, rest)
        assume(radix > 0)
        for j in range(done - 1, -1, -1):
            place = places[j]
            for q in range(radix):
                places[j * radix + q] = place + q * done
        done *= radix
        rest //= radix


def _butterfly(x: list[Array]) -> tuple[Array, ...]:
    """The discrete Fourier transform of two to five points."""
    if len(x) == 2:
        return x[0] + x[1], x[0] - x[1]
    if len(x) == 3:
        total = x[1] + x[2]
        even = x[0] - scaled(0.5, total)
        odd = times_minus_i(scaled(_SIN_60, x[1] - x[2]))
        return x[0] + total, even + odd, even - odd
    if len(x) == 4:
        even_sum, even_gap = x[0] + x[2], x[0] - x[2]
        odd_sum, odd_gap = x[1] + x[3], times_minus_i(x[1] - x[3])
        return even_sum + odd_sum, even_gap + odd_gap, even_sum - odd_sum, even_gap - odd_gap
    outer_sum, outer_gap = x[1] + x[4], x[1] - x[4]
    inner_sum, inner_gap = x[2] + x[3], x[2] - x[3]
    even1 = x[0] + scaled(_COS_72, outer_sum) + scaled(_COS_144, inner_sum)
    even2 = x[0] + scaled(_COS_144, outer_sum) + scaled(_COS_72, inner_sum)
    odd1 = times_minus_i(scaled(_SIN_72, outer_gap) + scaled(_SIN_144, inner_gap))
    odd2 = times_minus_i(scaled(_SIN_144, outer_gap) - scaled(_SIN_72, inner_gap))
    return x[0] + outer_sum + inner_sum, even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1


def _unrolled_pass(work: Array, roots: Array, legs: Shape, done: int, rest: int) -> None:
    """A pass whose radix is the length of `legs`, the tuple (0, 1, ...)."""
    for block in range(rest):
        for k in range(done):
            twiddles = [roots[q * k * rest] for q in legs[1:]]
            at = [named((block * len(legs) + q) * done + k) for q in legs]
            for lane in lanes_of(work):
                turned = [twiddles[q - 1] * point(work, at[q], lane) for q in legs[1:]]
                results = _butterfly([point(work, at[0], lane), *turned])
                for q in legs:
                    set_point(work, at[q], lane, results[q])


def _odd_pass(work: Array, roots: Array, radix: int, done: int, rest: int) -> None:
    """Points q and radix - q are taken as a sum and a difference, which need only real factors."""
    half = radix // 2
    sums, gaps = (
        empty_lanes(LARGEST_RADIX // 2, work),
        empty_lanes(LARGEST_RADIX // 2, work),
    )
    even, odd = empty_lanes(0, work), empty_lanes(0, work)
    for block in range(rest):
        for k in range(done):
            first = named(block * radix * done + k)
            for lane in lanes_of(work):
                set_point(sums, 0, lane, point(work, first, lane))
            for q in range(1, half + 1):
                low, high = roots[q * k * rest], roots[(radix - q) * k * rest]
                for lane in lanes_of(work):
                    x = low * point(work, first + q * done, lane)
                    y = high * point(work, first + (radix - q) * done, lane)
                    set_point(sums, q, lane, x + y)
                    set_point(gaps, q, lane, x - y)
                    set_point(work, first, lane, point(work, first, lane) + (x + y))
            for j in range(1, half + 1):
                for lane in lanes_of(work):
                    set_point(even, 0, lane, point(sums, 0, lane))
                    set_point(odd, 0, lane, 0j)
                turn = 0
                for q in range(1, half + 1):
                    turn = turn + j - radix if turn + j >= radix else turn + j
                    root = roots[turn * done * rest]
                    for lane in lanes_of(work):
                        for part in (0, 1):
                            even[0, part, lane] += root.real * sums[q, part, lane]
                            odd[0, part, lane] += root.imag * gaps[q, part, lane]
                for lane in lanes_of(work):
                    x, y = point(even, 0, lane), times_minus_i(point(odd, 0, lane))
                    set_point(work, first + j * done, lane, x - y)
                    set_point(work, first + (radix - j) * done, lane, x + y)


@procedure
def fft_pass(work: Array, roots: Array, radix: int, done: int, rest: int) -> None:
    """Joins transforms of length `done`, `radix` at a time, into `rest` longer ones."""
    assume(radix > 0)
    if radix == 4:
        _unrolled_pass(work, roots, (0, 1, 2, 3), done, rest)
    elif radix == 2:
        _unrolled_pass(work, roots, (0, 1), done, rest)
    elif radix == 3:
        _unrolled_pass(work, roots, (0, 1, 2), done, rest)
    elif radix == 5:
        _unrolled_pass(work, roots, (0, 1, 2, 3, 4), done, rest)
    else:
        _odd_pass(work, roots, radix, done, rest)


@procedure
def fft_passes(work: Array, roots: Array, n: int) -> None:
    """Transforms lanes whose points are in the order of `reverse_digits`, given the nth roots."""
    done, rest = 1, n
    while rest > 1:
        radix = call_shared(next_radix, rest)
        assume(radix > 0)
        rest //= radix
        call_shared(fft_pass, work, roots, radix, done, rest)
        done *= radix
