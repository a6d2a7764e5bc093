"""The fast Fourier transform: Stockham's passes, and Bluestein's convolution for awkward lengths.

Several lines are transformed together, interleaved: point j of lane l is at j * lanes + l. So the
innermost loop of a pass has unit stride and one set of twiddle factors.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Shape,
    assume,
    call_shared,
    complex_of,
    procedure,
)

_LANES = 8
_LANE_POINTS = 1 << 14  # in all lanes but the first, so that they stay in cache
_LARGEST_RADIX = 61  # beyond it, a convolution is cheaper than a pass of quadratic cost
_FINE_ROOTS = 64
_SIN_60 = 0.8660254037844386
_COS_72, _SIN_72 = 0.30901699437494745, 0.9510565162951535
_COS_144, _SIN_144 = -0.8090169943749475, 0.5877852522924731


def _times_minus_i(z: Array) -> Array:
    return complex_of(z.imag, -z.real)


def _scaled(factor: Array, z: Array) -> Array:
    return complex_of(factor * z.real, factor * z.imag)


@procedure
def root_of_unity(k: int, n: int) -> Array:
    """exp(-2 pi i k / n), from an angle of at most 45 degrees so that it is accurate."""
    assume(n > 0)
    quarters = (4 * k + n // 2) // n
    angle = np.float64(0.5 * np.pi) * (4 * k - quarters * n) / n
    root = complex_of(np.cos(angle), -np.sin(angle))
    for _ in range(quarters):
        root = _times_minus_i(root)
    return root


@procedure
def fill_roots(roots: Array, count: int, n: int) -> None:
    """The first nth roots of unity, each as the product of two that are computed directly."""
    fine = np.empty(_FINE_ROOTS, np.complex128)
    for k in range(min(count, _FINE_ROOTS)):
        fine[k] = call_shared(root_of_unity, k, n)
    for start in range(0, count, _FINE_ROOTS):
        coarse = call_shared(root_of_unity, start, n)
        for k in range(min(count - start, _FINE_ROOTS)):
            roots[start + k] = coarse * fine[k]


@procedure
def next_radix(n: int) -> Array:
    """The radix of the next pass for a length above 1: 4, or else its smallest factor."""
    factor = n
    for candidate in range(2, _LARGEST_RADIX + 1):
        if n % candidate == 0:
            factor = candidate
            break
    return 4 if n % 4 == 0 else factor


@procedure
def transform_length(n: int) -> Array:
    """n if passes can do it, or else a length below 3 n for Bluestein's convolution."""
    rest = n
    for radix in range(2, _LARGEST_RADIX + 1):
        while rest % radix == 0:
            rest //= radix
    quarter = 1
    while 4 * quarter < 2 * n - 1:
        quarter *= 2
    return n if rest == 1 else (3 if 3 * quarter >= 2 * n - 1 else 4) * quarter


def _butterfly(x: list[Array]) -> tuple[Array, ...]:
    """The discrete Fourier transform of two to five points."""
    if len(x) == 2:
        return x[0] + x[1], x[0] - x[1]
    if len(x) == 3:
        total = x[1] + x[2]
        even = x[0] - _scaled(0.5, total)
        odd = _times_minus_i(_scaled(_SIN_60, x[1] - x[2]))
        return x[0] + total, even + odd, even - odd
    if len(x) == 4:
        even_sum, even_gap = x[0] + x[2], x[0] - x[2]
        odd_sum, odd_gap = x[1] + x[3], _times_minus_i(x[1] - x[3])
        return even_sum + odd_sum, even_gap + odd_gap, even_sum - odd_sum, even_gap - odd_gap
    outer_sum, outer_gap = x[1] + x[4], x[1] - x[4]
    inner_sum, inner_gap = x[2] + x[3], x[2] - x[3]
    even1 = x[0] + _scaled(_COS_72, outer_sum) + _scaled(_COS_144, inner_sum)
    even2 = x[0] + _scaled(_COS_144, outer_sum) + _scaled(_COS_72, inner_sum)
    odd1 = _times_minus_i(_scaled(_SIN_72, outer_gap) + _scaled(_SIN_144, inner_gap))
    odd2 = _times_minus_i(_scaled(_SIN_144, outer_gap) - _scaled(_SIN_72, inner_gap))
    return x[0] + outer_sum + inner_sum, even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1


def _unrolled_pass(
    source: Array, target: Array, roots: Array, places: Shape, done: int, rest: int, run: int
) -> None:
    """A pass whose radix is the length of `places`, the tuple (0, 1, ...)."""
    for k in range(done):
        twiddles = [roots[q * k * rest] for q in places[1:]]
        for i in range(run):
            points = []
            for q in places:
                at = (k * len(places) + q) * run + i
                x = twiddles[q - 1] * source[at] if q else source[at]
                points.append(x)
            results = _butterfly(points)
            for q in places:
                target[(q * done + k) * run + i] = results[q]


@procedure
def fft_pass(
    source: Array, target: Array, roots: Array, radix: int, done: int, rest: int, run: int
) -> None:
    """Joins transforms of length `done`, `radix` at a time, into `rest` longer ones in each lane.

    `run` is their number in all lanes.
    """
    assume(radix > 0)
    if radix == 4:
        _unrolled_pass(source, target, roots, (0, 1, 2, 3), done, rest, run)
    elif radix == 2:
        _unrolled_pass(source, target, roots, (0, 1), done, rest, run)
    elif radix == 3:
        _unrolled_pass(source, target, roots, (0, 1, 2), done, rest, run)
    elif radix == 5:
        _unrolled_pass(source, target, roots, (0, 1, 2, 3, 4), done, rest, run)
    else:
        _odd_pass(source, target, roots, radix, done, rest, run)


def _odd_pass(
    source: Array, target: Array, roots: Array, radix: int, done: int, rest: int, run: int
) -> None:
    """Points q and radix - q are taken as a sum and a difference, which need only real factors."""
    half = radix // 2
    for k in range(done):
        base = k * radix * run
        for i in range(run):
            target[k * run + i] = source[base + i]
        for q in range(1, half + 1):
            low, high = roots[q * k * rest], roots[(radix - q) * k * rest]
            for i in range(run):
                x = low * source[base + q * run + i]
                y = high * source[base + (radix - q) * run + i]
                source[base + q * run + i], source[base + (radix - q) * run + i] = x + y, x - y
                target[k * run + i] += x + y
        for j in range(1, half + 1):
            for i in range(run):
                even, odd = source[base + i], source.dtype.type(0)
                turn = 0
                for q in range(1, half + 1):
                    turn = turn + j - radix if turn + j >= radix else turn + j
                    root = roots[turn * done * rest]
                    even += _scaled(root.real, source[base + q * run + i])
                    odd += _scaled(root.imag, source[base + (radix - q) * run + i])
                target[(j * done + k) * run + i] = even - _times_minus_i(odd)
                target[((radix - j) * done + k) * run + i] = even + _times_minus_i(odd)


@procedure
def fft_passes(work: Array, spare: Array, roots: Array, n: int, lanes: int) -> None:
    """Transforms the lanes of `work`, given the nth roots of unity."""
    done, rest = 1, n
    in_spare = False
    while rest > 1:
        radix = call_shared(next_radix, rest)
        assume(radix > 0)
        rest //= radix
        if in_spare:
            call_shared(fft_pass, spare, work, roots, radix, done, rest, rest * lanes)
        else:
            call_shared(fft_pass, work, spare, roots, radix, done, rest, rest * lanes)
        in_spare = not in_spare
        done *= radix
    if in_spare:
        for i in range(n * lanes):
            work[i] = spare[i]


def scratch_for(n: int, dtype: DType) -> tuple[Array, Array, Array]:
    """Tables and two work arrays for transforms of up to n points.

    The tables hold the roots of unity and then, for Bluestein's convolution, the transform of what
    it convolves with and the chirp.
    """
    capacity = 3 * n + _LANE_POINTS
    return np.empty(7 * n, dtype), np.empty(capacity, dtype), np.empty(capacity, dtype)


def _prepare_convolution(tables: Array, work: Array, spare: Array, n: int, length: int) -> None:
    for j in range(length):
        work[j] = 0.0
    square = 0
    for j in range(n):
        chirp = call_shared(root_of_unity, square, 2 * n)
        tables[2 * length + j] = chirp
        work[j] = work[length - j if j > 0 else 0] = np.conj(chirp)
        square = (square + 2 * j + 1) % (2 * n)
    call_shared(fft_passes, work, spare, tables, length, 1)
    scale = work.real.dtype.type(1.0 / np.float64(length))
    for j in range(length):
        tables[length + j] = _scaled(scale, work[j])


@procedure
def bluestein(tables: Array, work: Array, spare: Array, n: int, length: int, lanes: int) -> None:
    """Transforms the lanes of `work` by way of two transforms of a more convenient length."""
    for j in range(n):
        for lane in range(lanes):
            work[j * lanes + lane] *= tables[2 * length + j]
    for i in range(n * lanes, length * lanes):
        work[i] = 0.0
    call_shared(fft_passes, work, spare, tables, length, lanes)
    for j in range(length):
        for lane in range(lanes):
            work[j * lanes + lane] = np.conj(work[j * lanes + lane] * tables[length + j])
    call_shared(fft_passes, work, spare, tables, length, lanes)
    for j in range(n):
        for lane in range(lanes):
            work[j * lanes + lane] = np.conj(work[j * lanes + lane]) * tables[2 * length + j]


@procedure
def fft_lanes(
    data: Array,
    starts: Array,
    tables: Array,
    work: Array,
    spare: Array,
    n: int,
    length: int,
    stride: int,
    lanes: int,
    sign: Array,
    scale: Array,
) -> None:
    """Transforms a few lines. The inverse is the conjugate of the transform of the conjugate."""
    for j in range(n):
        for lane in range(lanes):
            z = data[starts[lane] + j * stride]
            work[j * lanes + lane] = complex_of(z.real, sign * z.imag)
    if length == n:
        call_shared(fft_passes, work, spare, tables, n, lanes)
    else:
        call_shared(bluestein, tables, work, spare, n, length, lanes)
    for j in range(n):
        for lane in range(lanes):
            z = work[j * lanes + lane]
            data[starts[lane] + j * stride] = complex_of(scale * z.real, sign * scale * z.imag)


@procedure
def fft_lines(
    data: Array,
    tables: Array,
    work: Array,
    spare: Array,
    outer: int,
    n: int,
    inner: int,
    sign: Array,
    scale: Array,
) -> None:
    """Transforms the middle axis of (outer, n, inner) points in place. Sign -1 is the inverse."""
    assume(n > 0)
    length = call_shared(transform_length, n)
    assume(length > 0)
    call_shared(fill_roots, tables, length, length)
    if length != n:
        _prepare_convolution(tables, work, spare, n, length)
    most = min(_LANE_POINTS // length + 1, _LANES)
    starts = np.empty(_LANES, np.int64)
    for first in range(0, outer * inner, most):
        assume(inner > 0)
        lanes = min(most, outer * inner - first)
        for lane in range(lanes):
            line = first + lane
            starts[lane] = line // inner * n * inner + line % inner
        scratch = (tables, work, spare)
        call_shared(fft_lanes, data, starts, *scratch, n, length, inner, lanes, sign, scale)


@procedure
def rfft_rows(
    x: Array,
    spectrum: Array,
    packed: Array,
    tables: Array,
    work: Array,
    spare: Array,
    count: int,
    n: int,
    scale: Array,
) -> None:
    """The first half of the transform of each real row. Even and odd points share a transform."""
    assume(count >= 0 and n > 0)
    half = n // 2
    length = half if n % 2 == 0 else n
    if n % 2 == 0:
        for j in range(count * half):
            packed[j] = complex_of(x[2 * j], x[2 * j + 1])
    else:
        for j in range(count * n):
            packed[j] = x[j]
    call_shared(fft_lines, packed, tables, work, spare, count, length, 1, x.dtype.type(1), scale)
    call_shared(fill_roots, tables, half, n)
    for row in range(count):
        source, target = row * length, row * (half + 1)
        first = packed[source]
        if n % 2 == 0:
            spectrum[target] = first.real + first.imag
            spectrum[target + half] = first.real - first.imag
            for k in range(1, half):
                z, mirror = packed[source + k], np.conj(packed[source + half - k])
                odd = tables[k] * (z - mirror)
                spectrum[target + k] = _scaled(0.5, z + mirror + _times_minus_i(odd))
        else:
            spectrum[target] = first.real
            for k in range(1, half + 1):
                spectrum[target + k] = packed[source + k]


@procedure
def irfft_rows(
    spectrum: Array,
    x: Array,
    packed: Array,
    tables: Array,
    work: Array,
    spare: Array,
    count: int,
    n: int,
    scale: Array,
) -> None:
    """The real rows whose transforms start with the rows of `spectrum`."""
    assume(count >= 0 and n > 0)
    half = n // 2
    length = half if n % 2 == 0 else n
    call_shared(fill_roots, tables, half, n)
    for row in range(count):
        source, target = row * (half + 1), row * length
        first, last = spectrum[source].real, spectrum[source + half].real
        if n % 2 == 0:
            packed[target] = complex_of(first + last, first - last)
            for k in range(1, half):
                z, mirror = spectrum[source + k], np.conj(spectrum[source + half - k])
                odd = np.conj(tables[k]) * (z - mirror)
                packed[target + k] = z + mirror - _times_minus_i(odd)
        else:
            packed[target] = first
            for k in range(1, half + 1):
                packed[target + k] = spectrum[source + k]
                packed[target + n - k] = np.conj(spectrum[source + k])
    call_shared(fft_lines, packed, tables, work, spare, count, length, 1, x.dtype.type(-1), scale)
    if n % 2 == 0:
        for j in range(count * half):
            x[2 * j], x[2 * j + 1] = packed[j].real, packed[j].imag
    else:
        for j in range(count * n):
            x[j] = packed[j].real
