"""CPython's hashes of numbers and tuples."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, require

_BITS = np.uint64(61)
_MODULUS = np.uint64(2**61 - 1)  # equal numbers of any type are equal modulo this prime
_INFINITY = np.uint64(314159)
_PRIME_1 = np.uint64(11400714785074694791)  # of xxHash
_PRIME_2 = np.uint64(14029467366897019727)
_PRIME_5 = np.uint64(2870177450012600261)
_RESERVED = np.uint64(2**64 - 1)  # -1, which CPython keeps for errors


def _signed(magnitude: Array, is_negative: Array) -> Array:
    negated = np.uint64(0) - (np.uint64(2) if magnitude == 1 else magnitude)
    return negated if is_negative else magnitude


@implements("hashes.integer")
def integer(number: Array) -> Array:
    bits = np.asarray(number).astype(np.uint64)[()]
    magnitude = np.uint64(0) - bits if number < 0 else bits
    folded = (magnitude & _MODULUS) + (magnitude >> _BITS)
    return _signed(folded - _MODULUS if folded >= _MODULUS else folded, number < 0)


@implements("hashes.real")
def real(number: Array) -> Array:
    require(number == number, "ValueError", "NaN is a key, and only its identity could find it")
    magnitude = _INFINITY
    if np.isfinite(number):
        fraction, exponent = np.frexp(np.abs(np.float64(number)))
        digits, turn = np.uint64(fraction * 2.0**53), np.uint64((np.int64(exponent) - 53) % 61)
        magnitude = ((digits << turn) & _MODULUS) | (digits >> (_BITS - turn))
    return _signed(magnitude, number < 0)


@implements("hashes.combined")
def combined(hashes: tuple[Array, ...]) -> Array:
    total = _PRIME_5
    for each in hashes:
        total = total + each * _PRIME_2
        total = ((total << np.uint64(31)) | (total >> np.uint64(33))) * _PRIME_1
    total = total + (np.uint64(len(hashes)) ^ _PRIME_5 ^ np.uint64(3527539))
    return np.uint64(1546275796) if total == _RESERVED else total
