"""The order of numbers, with NaN last, and integers that have the same order."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, assume, float_bits, named

HIGHEST_KEY = 2**63 - 1
LOWEST_KEY = -(2**63)
_BITS_OF_INFINITY = {4: 0x7F800000, 8: 0x7FF0000000000000}
_UNITS_IN_LAST_PLACE = 2.0**52
_BITS_OF_THAT = 0x4330000000000000
_GOLDEN_STEP = 40503  # 2**16 over the golden ratio
_BLOCK = 64  # pairs that one vector loop compares


def precedes(x: Array, y: Array) -> Array:
    return (x < y) | ((y != y) & (x == x)) if x.dtype.kind == "f" else x < y


def limits_of(dtype: Array) -> tuple[Array, Array]:
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).min), dtype.type(np.iinfo(dtype).max)
    return (np.False_, np.True_) if dtype.kind == "b" else (dtype.type(-np.inf), dtype.type(np.inf))


def key_of(x: Array) -> int:
    """Both zeros have one key, and so have all NaN."""
    if x.dtype.kind == "f":
        bits, infinity = named(int(float_bits(x))), _BITS_OF_INFINITY[x.dtype.itemsize]
        magnitude = named(bits & (2 ** (8 * x.dtype.itemsize - 1) - 1))
        signed = -magnitude if bits < 0 else magnitude
        return named(infinity + 1 if magnitude > infinity else signed)
    return int(np.int64(x)) ^ LOWEST_KEY if x.dtype == np.uint64 else int(x)


def key_range(values: Array, start: int, stop: int) -> tuple[int, Array]:
    """The least key, and how far the greatest lies above it."""
    low, high = HIGHEST_KEY, LOWEST_KEY
    for i in range(start, stop):
        key = key_of(values[i])
        low, high = min(low, key), max(high, key)
    return low, distance(low, high)


def unsigned(number: Array) -> Array:
    """The same bits. `np.uint64` alone would test a Python integer's sign."""
    return np.uint64(np.int64(number))


def distance(low: int, high: int) -> Array:
    """It may need all 64 bits."""
    return unsigned(high) - unsigned(low)


def offset_of(x: Array, low: int) -> int:
    """How far a number's key lies above `low`, where that is known to be little."""
    return int(np.int64(distance(low, key_of(x))))


def integer_at(low: int, offset: int, dtype: Array) -> Array:
    """The inverse of `offset_of`, for integers and booleans."""
    key = np.int64(low + offset)
    return dtype.type(key ^ LOWEST_KEY if dtype == np.uint64 else key)


def bit_length(number: Array) -> int:
    rest, length = unsigned(number), 0
    while rest != 0:
        rest >>= np.uint64(1)
        length += 1
    assume(length >= 0)
    return length


def nearest_slot(position: Array, last: int) -> int:
    """The nearest integer from 0 to `last`, which is `last` for NaN. A cast would not vectorise."""
    clamped = position if position < np.float64(last) else np.float64(last)
    clamped = clamped if clamped > 0.0 else np.float64(0.0)
    return int(float_bits(clamped + _UNITS_IN_LAST_PLACE)) - _BITS_OF_THAT


def scattered(number: int, stride: int) -> int:
    """Where to take a sample: somewhere in that stride, so that no period of the data misleads."""
    return number * stride + (((number * _GOLDEN_STEP) & 0xFFFF) * stride >> 16)


def trend(lane: Array) -> int:
    """1 if it is sorted, -1 if it falls at every step, and else 0, as most data soon shows."""
    falls = 0
    for start in range(1, len(lane), _BLOCK):
        stop = min(start + _BLOCK, len(lane))
        for i in range(start, stop):
            falls += int(precedes(lane[i], lane[i - 1]))
        if 0 < falls < stop - 1:
            return 0
    return 1 if falls == 0 else -1
