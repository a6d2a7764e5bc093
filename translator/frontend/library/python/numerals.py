"""The text of a number that the run decides, and the integer that a text spells."""

from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    code_points,
    implements,
    require,
    string,
)
from ndport.translator.frontend.library.python.decimals import (
    FIXED,
    GENERAL,
    MOST_WHOLE_DIGITS,
    POINTED,
    SCIENTIFIC,
    SHORTEST,
    spell,
)

_ZERO, _MINUS, _PLUS = ord("0"), ord("-"), ord("+")
_STYLES = {"f": FIXED, "e": SCIENTIFIC, "g": GENERAL, "": POINTED}


def _digits(magnitude: Array, base: int, letters: str) -> Array:
    codes, start, rest = np.empty(64, np.int32), 64, np.uint64(magnitude)
    while rest > 0 or start == 64:
        start -= 1
        digit = np.int32(rest % np.uint64(base))
        codes[start] = digit + (_ZERO if digit < 10 else ord(letters) - 10)
        rest //= np.uint64(base)
    return codes[start:]


def _signed(digits: Array, is_negative: Any, plus: str, prefix: str = "") -> Any:
    codes = np.concatenate((code_points(plus or "-"), code_points(prefix), digits))
    if is_negative:
        codes[0] = _MINUS
    return string(codes[0 if plus or is_negative else 1 :])


@implements("numerals.integer")
def integer(number: Any, base: int, letters: str, plus: str, prefix: str = "") -> Any:
    bits = np.asarray(number).astype(np.uint64)[()]
    magnitude = np.uint64(0) - bits if number < 0 else bits
    return _signed(_digits(magnitude, base, letters), number < 0, plus, prefix)


@implements("numerals.real")
def real(number: Any, kind: str, places: int | None, plus: str) -> Any:
    """`kind` is the last letter of a format, or empty."""
    style = _STYLES[kind.lower()] if kind or places is not None else SHORTEST
    number, places = np.float64(number), 6 if places is None else places
    codes, length = np.empty(MOST_WHOLE_DIGITS + 8 + places, np.int32), 3
    if np.isfinite(number):
        length = spell(abs(number), np.int64(style), np.int64(places), codes)
    else:
        codes[:3] = np.where(number != number, code_points("nan"), code_points("inf"))
    text = _signed(codes[:length], number == number and np.signbit(number), plus)
    return text.upper() if kind.isupper() else text


@implements("numerals.grouped")
def grouped(text: Any, separator: str) -> Any:
    """With the separator between the thousands of its first run of digits."""
    codes = code_points(text)
    start = stop = int(not _ZERO <= codes[0] <= ord("9"))
    while stop < len(codes) and _ZERO <= codes[stop] <= ord("9"):
        stop += 1
    made, length = np.empty(2 * len(codes), np.int32), 0
    for at in range(len(codes)):
        if start < at < stop and (stop - at) % 3 == 0:
            made[length], length = ord(separator), length + 1
        made[length], length = codes[at], length + 1
    return string(made[:length])


@implements("numerals.padded")
def padded(text: Any, width: int, fill: str, side: str) -> Any:
    """`side` is an alignment of Python's formats."""
    codes = code_points(text)
    made = np.full(max(width, len(codes)), ord(fill), np.int32)
    spare = len(made) - len(codes)
    start = 0 if side == "<" else spare // 2 if side == "^" else spare
    made[start : start + len(codes)] = codes
    if side == "=" and len(codes) > 0 and codes[0] in (_MINUS, _PLUS):
        made[start] = ord(fill)
        made[0] = codes[0]
    return string(made)


@implements("run-time string.zfill")
def zero_filled(text: Any, width: int, /) -> Any:
    return padded(text, width, "0", "=")


@implements("run-time string.ljust")
def left_justified(text: Any, width: int, fill: str = " ", /) -> Any:
    return padded(text, width, fill, "<")


@implements("run-time string.rjust")
def right_justified(text: Any, width: int, fill: str = " ", /) -> Any:
    return padded(text, width, fill, ">")


def _spelled(digits: Any) -> Any:
    return integer(digits._number, 2, "a", "", "0b")


@implements("bin.__getitem__")
def binary_part(digits: Any, key: Any) -> Any:
    return _spelled(digits)[key]


@implements("bin.__len__")
def binary_length(digits: Any) -> int:
    return len(_spelled(digits))


@implements("numerals.parsed")
def parsed(text: Any, base: int) -> int:
    require(2 <= base <= 36, "NotImplementedError", "this base for a string that the run decides")
    codes = text.strip()._codes
    has_sign = len(codes) > 0 and codes[0] in (_MINUS, _PLUS)
    require(len(codes) > has_sign, "ValueError", "the text is not an integer")
    total = 0
    for character in codes[int(has_sign) :]:
        code = int(character)
        digit = code - _ZERO if code <= ord("9") else (code | 32) - ord("a") + 10
        is_digit = _ZERO <= code <= ord("9") or ord("a") <= code | 32 <= ord("z")
        is_rare = code > 127 or code == ord("_") or (base in (2, 8, 16) and digit in (11, 24, 33))
        is_digit = is_digit and digit < base
        require(is_digit or not is_rare, "NotImplementedError", "this spelling of an integer")
        require(is_digit, "ValueError", "the text is not an integer")
        total = total * base + digit
    return -total if codes[0] == _MINUS else total
