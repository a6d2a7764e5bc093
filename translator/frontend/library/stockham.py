"""The fast Fourier transform: Stockham's passes, and Bluestein's convolution for awkward lengths.

Several lines are transformed together, interleaved: point j of lane l is at j * lanes + l. So the
innermost loop of a pass has unit stride and one set of twiddle factors.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import assume, complex_of, procedure

_LANES = 8
_CACHED_POINTS = 1 << 16  # longer lines get fewer lanes
_LARGEST_RADIX = 61  # beyond it, a convolution is cheaper than a pass of quadratic cost
_FINE_ROOTS = 64
_SIN_60 = 0.8660254037844386
_COS_72, _SIN_72 = 0.30901699437494745, 0.9510565162951535
_COS_144, _SIN_144 = -0.8090169943749475, 0.5877852522924731


def _times_minus_i(z):
    return complex_of(z.imag, -z.real)


def _scaled(factor, z):
    return complex_of(factor * z.real, factor * z.imag)


@procedure
def root_of_unity(k, n):
    """exp(-2 pi i k / n), from an angle of at most 45 degrees so that it is accurate."""
    assume(n > 0)
    quarters = (4 * k + n // 2) // n
    angle = np.float64(0.5 * np.pi) * (4 * k - quarters * n) / n
    root = complex_of(np.cos(angle), -np.sin(angle))
    for _ in range(quarters):
        root = _times_minus_i(root)
    return root


@procedure
def fill_roots(roots, count, n):
    """The first nth roots of unity, each as the product of two that are computed directly."""
    fine = np.empty(_FINE_ROOTS, np.complex128)
    for k in range(min(count, _FINE_ROOTS)):
        fine[k] = root_of_unity(k, n)
    for start in range(0, count, _FINE_ROOTS):
        coarse = root_of_unity(start, n)
        for k in range(min(count - start, _FINE_ROOTS)):
            roots[start + k] = coarse * fine[k]


@procedure
def next_radix(n):
    """The radix of the next pass for a length above 1, or 0 if its factors are all too large."""
    if n % 4 == 0:
        return 4
    for radix in range(2, _LARGEST_RADIX + 1):
        if n % radix == 0:
            return radix
    return 0


@procedure
def transform_length(n):
    """n if passes can do it, or else a length below 3 n for Bluestein's convolution."""
    rest = n
    while rest > 1:
        radix = next_radix(rest)
        if radix == 0:
            length = 4
            while length < 2 * n - 1:
                length *= 2
            return length // 4 * 3 if length // 4 * 3 >= 2 * n - 1 else length
        rest //= radix
    return n


def _butterfly(x):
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


def _unrolled_pass(source, target, roots, places, done, rest, run):
    """A pass whose radix is the length of `places`, the tuple (0, 1, ...)."""
    for k in range(done):
        twiddles = [roots[q * k * rest] for q in places[1:]]
        for i in range(run):
            first, *others = [source[(k * len(places) + q) * run + i] for q in places]
            turned = [w * x for w, x in zip(twiddles, others, strict=True)]
            for q, y in zip(places, _butterfly([first, *turned]), strict=True):
                target[(q * done + k) * run + i] = y


@procedure
def fft_pass(source, target, roots, radix, done, rest, lanes):
    """Joins transforms of length `done`, `radix` at a time; `rest` longer ones result."""
    run = rest * lanes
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


def _odd_pass(source, target, roots, radix, done, rest, run):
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
def fft_passes(work, spare, roots, n, lanes):
    """Transforms the lanes of `work`, given the nth roots of unity."""
    done, rest = 1, n
    in_spare = False
    while rest > 1:
        radix = next_radix(rest)
        assume(radix > 0)
        rest //= radix
        if in_spare:
            fft_pass(spare, work, roots, radix, done, rest, lanes)
        else:
            fft_pass(work, spare, roots, radix, done, rest, lanes)
        in_spare = not in_spare
        done *= radix
    if in_spare:
        for i in range(n * lanes):
            work[i] = spare[i]


@procedure
def prepare_chirp(chirp, response, spare, roots, length):
    """Fills in exp(-pi i j^2 / n), and the transform of what Bluestein convolves with."""
    n = chirp.size
    for j in range(length):
        response[j] = 0.0
    square = 0
    for j in range(n):
        root = root_of_unity(square, 2 * n)
        chirp[j] = root
        response[j] = response[length - j if j > 0 else 0] = np.conj(root) / np.float64(length)
        square = (square + 2 * j + 1) % (2 * n)
    fft_passes(response, spare, roots, length, 1)


@procedure
def convolve_with_chirp(work, spare, roots, chirp, response, length, lanes):
    """Bluestein's transform of the lanes of `work`, through two of a more convenient length."""
    n = chirp.size
    for lane in range(lanes):
        for j in range(n):
            work[j * lanes + lane] *= chirp[j]
    for i in range(n * lanes, length * lanes):
        work[i] = 0.0
    fft_passes(work, spare, roots, length, lanes)
    for lane in range(lanes):
        for j in range(length):
            work[j * lanes + lane] = np.conj(work[j * lanes + lane] * response[j])
    fft_passes(work, spare, roots, length, lanes)
    for lane in range(lanes):
        for j in range(n):
            work[j * lanes + lane] = np.conj(work[j * lanes + lane]) * chirp[j]


@procedure
def fft_lines(data, outer, n, inner, sign, scale):
    """Transforms the middle axis of (outer, n, inner) points in place. Sign -1 is the inverse."""
    assume(n > 0)
    if outer * inner == 0:
        return
    assume(inner > 0)
    most = max(min(_LANES, outer * inner, _CACHED_POINTS // n), 1)
    length = transform_length(n)
    roots, response = np.empty(3 * n, data.dtype), np.empty(3 * n, data.dtype)
    chirp = np.empty(n, data.dtype)
    work, spare = np.empty(3 * n * most, data.dtype), np.empty(3 * n * most, data.dtype)
    starts = np.empty(_LANES, np.int64)
    fill_roots(roots, length, length)
    if length != n:
        prepare_chirp(chirp, response, spare, roots, length)
    for first in range(0, outer * inner, most):
        lanes = min(most, outer * inner - first)
        for lane in range(lanes):
            line = first + lane
            starts[lane] = line // inner * n * inner + line % inner
        # The inverse is the conjugate of the transform of the conjugate.
        for j in range(n):
            for lane in range(lanes):
                z = data[starts[lane] + j * inner]
                work[j * lanes + lane] = complex_of(z.real, sign * z.imag)
        if length == n:
            fft_passes(work, spare, roots, n, lanes)
        else:
            convolve_with_chirp(work, spare, roots, chirp, response, length, lanes)
        for j in range(n):
            for lane in range(lanes):
                z = work[j * lanes + lane]
                data[starts[lane] + j * inner] = complex_of(scale * z.real, sign * scale * z.imag)


def _transform_rows(rows, sign, scale):
    part = rows.real.dtype.type
    fft_lines(rows.reshape(-1), rows.shape[0], rows.shape[1], 1, part(sign), part(scale))


@procedure
def rfft_rows(x, spectrum, scale):
    """The first half of each real row's transform. Even and odd points share one transform."""
    count, n = x.shape
    half = n // 2
    if n % 2 == 1:
        whole = x.astype(spectrum.dtype)
        _transform_rows(whole, 1, scale)
        for row in range(count):
            spectrum[row, 0] = whole[row, 0].real
            for k in range(1, half + 1):
                spectrum[row, k] = whole[row, k]
        return
    packed, roots = np.empty((count, half), spectrum.dtype), np.empty(half, spectrum.dtype)
    for row in range(count):
        for j in range(half):
            packed[row, j] = complex_of(x[row, 2 * j], x[row, 2 * j + 1])
    _transform_rows(packed, 1, scale)
    fill_roots(roots, half, n)
    for row in range(count):
        mean = packed[row, 0]
        spectrum[row, 0], spectrum[row, half] = mean.real + mean.imag, mean.real - mean.imag
        for k in range(1, half):
            z, mirror = packed[row, k], np.conj(packed[row, half - k])
            spectrum[row, k] = _scaled(0.5, z + mirror + _times_minus_i(roots[k] * (z - mirror)))


@procedure
def irfft_rows(spectrum, x, scale):
    """The real rows whose transforms start with the rows of `spectrum`."""
    count, n = x.shape
    half = n // 2
    if n % 2 == 1:
        whole = np.empty((count, n), spectrum.dtype)
        for row in range(count):
            whole[row, 0] = spectrum[row, 0].real
            for k in range(1, half + 1):
                whole[row, k], whole[row, n - k] = spectrum[row, k], np.conj(spectrum[row, k])
        _transform_rows(whole, -1, scale)
        x[:] = whole.real
        return
    packed, roots = np.empty((count, half), spectrum.dtype), np.empty(half, spectrum.dtype)
    fill_roots(roots, half, n)
    for row in range(count):
        first, last = spectrum[row, 0].real, spectrum[row, half].real
        packed[row, 0] = complex_of(first + last, first - last)
        for k in range(1, half):
            z, mirror = spectrum[row, k], np.conj(spectrum[row, half - k])
            packed[row, k] = z + mirror - _times_minus_i(np.conj(roots[k]) * (z - mirror))
    _transform_rows(packed, -1, scale)
    for row in range(count):
        for j in range(half):
            x[row, 2 * j], x[row, 2 * j + 1] = packed[row, j].real, packed[row, j].imag
