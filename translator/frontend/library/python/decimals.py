"""The decimal text of a float, rounded from all the digits of its exact value."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, procedure

# Python's formats `f`, `e` and `g`, a precision alone, and no format.
FIXED, SCIENTIFIC, GENERAL, POINTED, SHORTEST = range(5)
MOST_WHOLE_DIGITS = 309
_ZERO = ord("0")
_STRIDE = 13  # a digit times 5**13, with its carry, fits easily


@procedure
def _expand(whole: Array, power: Array, digits: Array) -> None:
    """Those of `whole * 2**power`, without the point."""
    digits[:] = 0
    carry, factor, left = whole, np.int64(1), abs(power)
    while factor > 0:
        for at in range(len(digits) - 1, -1, -1):
            carry += digits[at] * factor
            digits[at], carry = carry % 10, carry // 10
        factor = np.int64(left > 0)
        for _ in range(min(left, _STRIDE)):
            factor *= 2 if power > 0 else 5
        left = np.maximum(left - _STRIDE, 0)


@procedure
def _end(digits: Array) -> int:
    """Only zeros follow it."""
    end = len(digits)
    while end > 0 and digits[end - 1] == 0:
        end -= 1
    return end


@procedure
def _first(digits: Array, otherwise: int) -> int:
    for at in range(len(digits)):
        if digits[at] != 0:
            return at
    return otherwise


def _shortest(digits: Array, whole: Array, power: Array) -> tuple[int, int]:
    """How many digits tell the float from its neighbours, and the direction to round, if forced."""
    low, high = np.empty_like(digits), np.empty_like(digits)
    is_binade = whole == 2**54 and power > -1076  # the float below it is nearer
    _expand(whole - (1 if is_binade else 2), power, low)
    _expand(whole + 2, power, high)
    wins_ties, low_end, high_end = whole % 8 == 0, _end(low), _end(high)
    below, above = np.int64(0), np.int64(0)
    for at in range(len(digits)):
        below, above = 10 * below + digits[at] - low[at], 10 * above + high[at] - digits[at]
        may_fall = below > 0 or (wins_ties and low_end <= at + 1)
        may_rise = above > 1 or (above == 1 and (wins_ties or high_end > at + 1))
        if may_fall or may_rise:
            return at + 1, int(may_rise) - int(may_fall)
    return len(digits), 0


def _round(digits: Array, stop: int, direction: int) -> None:
    """To the nearest, with ties to even, unless the direction is not 0."""
    if 0 < stop < len(digits):
        is_tie = digits[stop] == 5 and _end(digits) == stop + 1
        is_nearer = digits[stop - 1] % 2 == 1 if is_tie else digits[stop] >= 5
        carry = np.int64(is_nearer if direction == 0 else direction > 0)
        digits[stop:] = 0
        for at in range(stop - 1, -1, -1):
            carry += digits[at]
            digits[at], carry = carry % 10, carry // 10


@procedure
def spell(size: Array, style: Array, places: Array, codes: Array) -> int:
    """Writes a finite `float64` that is not negative, and gives the length of its text."""
    # In quarters of its last bit, so that the points halfway to its neighbours are whole too.
    power = np.maximum(np.int64(np.frexp(size)[1]), -1021) - 55
    whole, shift = np.int64(np.ldexp(size, -power)), int(np.minimum(power, 0))
    digits = np.empty(20 + max(int(power) // 3, -shift), np.int64)
    point, count = len(digits) + shift, max(int(places), 1)
    _expand(whole, power, digits)
    first = _first(digits, point - 1)
    stop, direction = first + (int(places) + 1 if style == SCIENTIFIC else count), 0
    if style == FIXED:
        stop = point + int(places)
    elif style == SHORTEST and whole > 0:
        stop, direction = _shortest(digits, whole, power)
    _round(digits, stop, direction)

    first = _first(digits, point - 1)
    exponent, limit = point - first - 1, 16 if style == SHORTEST else count - int(style == POINTED)
    has_exponent = style == SCIENTIFIC or (style != FIXED and not -4 <= exponent < limit)
    dot, least = (first + 1, 0) if has_exponent else (point, int(style >= POINTED))
    decimals, length = int(places) if style < GENERAL else max(_end(digits) - dot, least), 0
    for at in range(min(first, dot - 1), dot + decimals):
        assume(at >= 0)
        if at == dot:
            codes[length], length = ord("."), length + 1
        codes[length], length = _ZERO + (digits[at] if at < len(digits) else 0), length + 1
    if has_exponent:
        codes[length], codes[length + 1] = ord("e"), ord("-") if exponent < 0 else ord("+")
        length += 4 + int(abs(exponent) >= 100)
        rest = abs(exponent)
        for at in range(length - 1, length - 3 - int(rest >= 100), -1):
            codes[at], rest = _ZERO + rest % 10, rest // 10
    return length
