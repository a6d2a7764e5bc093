"""Strings that the run decides. Each is an array of code points, which nothing changes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    code_points,
    implements,
    known,
    refuse,
    require,
    string,
)

_CASE_DISTANCE = ord("a") - ord("A")
_OTHER_SPACES = (133, 160, 5760, 8232, 8233, 8239, 8287, 12288)


@implements("run-time string.__len__")
def length(text: Any) -> int:
    return len(text._codes)


@implements("run-time string.__getitem__")
def get_item(text: Any, key: Any) -> Any:
    return string(text._codes[key] if isinstance(key, slice) else text._codes[key, None])


@implements("run-time string.__add__")
def add(left: Any, right: Any) -> Any:
    return string(np.concatenate((code_points(left), code_points(right))))


@implements("run-time string.__radd__")
def add_after(right: Any, left: Any) -> Any:
    return add(left, right)


@implements("run-time string.join")
def join(separator: Any, pieces: Iterable[Any], /) -> Any:
    codes, is_first = [], True
    for piece in pieces:
        if not is_first:
            for code in code_points(separator):
                codes.append(code)
        for code in code_points(piece):
            codes.append(code)
        is_first = False
    return string(np.array(codes, np.int32))


def _matches_at(codes: Array, part: Array, start: int) -> bool:
    if known(len(part) == 1):
        return bool(codes[start] == part[0])
    return all(codes[start + at] == part[at] for at in range(len(part)))


@implements("run-time string.__eq__")
def equal(left: Any, right: Any) -> bool:
    return isinstance(right, str) and len(left) == len(right) and starts_with(left, right)


def _precedes(left: Any, right: Any, or_ties: bool) -> bool:
    first, second = code_points(left), code_points(right)
    for at in range(min(len(first), len(second))):
        if first[at] != second[at]:
            return bool(first[at] < second[at])
    return len(first) < len(second) + or_ties


@implements("run-time string.__lt__", "run-time string.__rgt__")
def less(left: Any, right: Any) -> bool:
    return _precedes(left, right, False)


@implements("run-time string.__le__", "run-time string.__rge__")
def at_most(left: Any, right: Any) -> bool:
    return _precedes(left, right, True)


@implements("run-time string.__gt__", "run-time string.__rlt__")
def greater(left: Any, right: Any) -> bool:
    return _precedes(right, left, False)


@implements("run-time string.__ge__", "run-time string.__rle__")
def at_least(left: Any, right: Any) -> bool:
    return _precedes(right, left, True)


@implements("run-time string.startswith")
def starts_with(text: Any, prefix: Any, /) -> bool:
    if isinstance(prefix, tuple):
        return any(starts_with(text, each) for each in prefix)
    return len(prefix) <= len(text) and _matches_at(code_points(text), code_points(prefix), 0)


@implements("run-time string.endswith")
def ends_with(text: Any, suffix: Any, /) -> bool:
    if isinstance(suffix, tuple):
        return any(ends_with(text, each) for each in suffix)
    start = len(text) - len(suffix)
    return start >= 0 and _matches_at(code_points(text), code_points(suffix), start)


def _occurrences(text: Any, part: Any, start: int) -> Iterator[int]:
    """Those that do not overlap."""
    codes, wanted = code_points(text), code_points(part)
    at = start if start >= 0 else max(start + len(codes), 0)
    while at + len(wanted) <= len(codes):
        if _matches_at(codes, wanted, at):
            yield at
            at += max(len(wanted) - 1, 0)
        at += 1


@implements("run-time string.find")
def find(text: Any, part: Any, start: int = 0, /) -> int:
    for at in _occurrences(text, part, start):
        return at
    return -1


@implements("run-time string.index")
def index(text: Any, part: Any, start: int = 0, /) -> int:
    require((at := find(text, part, start)) >= 0, "ValueError", "the substring was not found")
    return at


@implements("run-time string.__contains__")
def contains(text: Any, part: Any) -> bool:
    return find(text, part) >= 0


@implements("run-time string.count")
def count(text: Any, part: Any, /) -> int:
    return sum(1 for _ in _occurrences(text, part, 0))


def _is_space(code: Array) -> Any:
    is_ascii = 9 <= code <= 13 or 28 <= code <= 32
    return is_ascii or (code > 127 and (8192 <= code <= 8202 or code in _OTHER_SPACES))


@implements("run-time string.split")
def split(text: Any, sep: Any = None) -> list[Any]:
    codes, words, start = text._codes, [], 0
    if sep is None:
        for at in range(len(codes) + 1):
            if at == len(codes) or _is_space(codes[at]):
                if at > start:
                    words.append(text[start:at])
                start = at + 1
        return words
    require(len(sep) > 0, "ValueError", "the separator is empty")
    for at in _occurrences(text, sep, 0):
        words.append(text[start:at])
        start = at + len(sep)
    words.append(text[start:])
    return words


def _stripped(text: Any, chars: Any, left: bool, right: bool) -> Any:
    whole = string(code_points(text))

    def is_dropped(at: int) -> Any:
        code = whole._codes[at]
        return _is_space(code) if chars is None else code in code_points(chars)

    start, stop = 0, len(text)
    while left and start < stop and is_dropped(start):
        start += 1
    while right and start < stop and is_dropped(stop - 1):
        stop -= 1
    return whole[start:stop]


@implements("run-time string.strip")
def strip(text: Any, chars: Any = None, /) -> Any:
    return _stripped(text, chars, True, True)


@implements("run-time string.lstrip")
def strip_left(text: Any, chars: Any = None, /) -> Any:
    return _stripped(text, chars, True, False)


@implements("run-time string.rstrip")
def strip_right(text: Any, chars: Any = None, /) -> Any:
    return _stripped(text, chars, False, True)


@implements("run-time string.rfind")
def find_last(text: Any, part: Any, /) -> int:
    at = len(text) - len(part)
    while at >= 0 and not _matches_at(code_points(text), code_points(part), at):
        at -= 1
    return max(at, -1)


@implements("run-time string.partition")
def partition(text: Any, sep: Any, /) -> tuple[Any, Any, Any]:
    require(len(sep) > 0, "ValueError", "the separator is empty")
    whole, at = string(code_points(text)), find(text, sep)
    at = len(text) if at < 0 else at
    return whole[:at], whole[at : at + len(sep)], whole[at + len(sep) :]


@implements("run-time string.replace")
def replace(text: Any, old: Any, new: Any, /) -> Any:
    codes, given = code_points(text), code_points(new)
    made = np.empty(len(codes) + count(text, old) * (len(new) - len(old)), np.int32)
    read, written = 0, 0
    for at in _occurrences(text, old, 0):
        made[written : written + at - read] = codes[read:at]
        written += at - read + len(given)
        made[written - len(given) : written] = given
        read = at + len(old)
    made[written:] = codes[read:]
    return string(made)


@implements("strings.translate")
def translate(text: Any, sources: Array, targets: Array) -> Any:
    """`sources` is sorted. A negative target drops its character."""
    made, length = np.empty(len(text), np.int32), 0
    for code in text._codes:
        at = np.searchsorted(sources, code)
        made[length] = targets[at] if at < len(sources) and sources[at] == code else code
        length += int(made[length] >= 0)
    return string(made[:length])


@implements("run-time string.__mul__", "run-time string.__rmul__")
def repeated(text: Any, times: int) -> Any:
    return string(np.tile(code_points(text), max(times, 0)))


def _ascii(text: Any) -> Array:
    codes = text._codes
    require(np.all(codes < 128), "NotImplementedError", "the class of a character beyond ASCII")
    return codes


def _within(codes: Array, first: str, last: str) -> Array:
    return (codes >= ord(first)) & (codes <= ord(last))


@implements("run-time string.isdigit", "run-time string.isdecimal", "run-time string.isnumeric")
def is_digit(text: Any, /) -> bool:
    return len(text) > 0 and bool(np.all(_within(_ascii(text), "0", "9")))


@implements("run-time string.isalpha")
def is_alphabetic(text: Any, /) -> bool:
    return len(text) > 0 and bool(np.all(_within(_ascii(text) | _CASE_DISTANCE, "a", "z")))


@implements("run-time string.isalnum")
def is_alphanumeric(text: Any, /) -> bool:
    is_letter = _within(_ascii(text) | _CASE_DISTANCE, "a", "z")
    return len(text) > 0 and bool(np.all(is_letter | _within(text._codes, "0", "9")))


@implements("run-time string.isspace")
def is_blank(text: Any, /) -> bool:
    return len(text) > 0 and all(_is_space(code) for code in text._codes)


@implements("run-time string.isupper")
def is_upper(text: Any, /) -> bool:
    codes = _ascii(text)
    return bool(np.any(_within(codes, "A", "Z")) and not np.any(_within(codes, "a", "z")))


@implements("run-time string.islower")
def is_lower(text: Any, /) -> bool:
    codes = _ascii(text)
    return bool(np.any(_within(codes, "a", "z")) and not np.any(_within(codes, "A", "Z")))


def _with_case(text: Any, first: str, change: int) -> Any:
    codes = text._codes
    require(np.all(codes < 128), "NotImplementedError", "the case of a letter beyond ASCII")
    is_letter = (codes >= ord(first)) & (codes < ord(first) + 26)
    return string(np.where(is_letter, codes + change, codes))


@implements("run-time string.upper")
def upper(text: Any, /) -> Any:
    return _with_case(text, "a", -_CASE_DISTANCE)


@implements("run-time string.lower")
def lower(text: Any, /) -> Any:
    return _with_case(text, "A", _CASE_DISTANCE)


@implements("strings.ord")
def code_point(text: Any) -> int:
    require(len(text) == 1, "TypeError", "`ord` takes one character")
    return int(text._codes[0])


@implements("strings.chr")
def character(code: int) -> Any:
    require(0 <= code < 0x110000, "ValueError", "`chr` takes a code point")
    return string(np.full(1, code, np.int32))


@implements("strings.hash")
def hashed(text: Any) -> Array:
    """As `hash_of_string` has it for a string that is known."""
    total = np.uint64(0)
    for code in text._codes:
        total = total * np.uint64(1_000_003) + np.uint64(code)
    return total & np.uint64(2**63 - 1)


@implements("message.__eq__", "bin.__eq__")
def compare_unknown(text: Any, other: Any) -> bool:
    refuse("comparing the text of a run-time number", "compare the numbers")
