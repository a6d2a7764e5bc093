"""Bits packed into bytes."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, require


def _shifts(bitorder: str) -> Array:
    if bitorder not in ("big", "little"):
        raise ValueError("bitorder must be 'big' or 'little'")
    return [7 - bit if bitorder == "big" else bit for bit in range(8)]


@implements("numpy.packbits")
def packbits(a: Array, /, axis: Array = None, bitorder: str = "big") -> Array:
    a = np.asarray(a)
    if a.dtype.kind not in "biu":
        raise TypeError("packbits takes integers or booleans")
    lanes = np.ravel(a) if axis is None else np.moveaxis(a, axis, -1)
    shifts, length = _shifts(bitorder), lanes.shape[-1]
    packed = np.zeros((*lanes.shape[:-1], (length + 7) // 8), np.uint8)
    whole = length // 8
    bits = np.asarray(lanes[..., : 8 * whole] != 0, np.uint8).reshape(*lanes.shape[:-1], whole, 8)
    packed[..., :whole] = sum(bits[..., bit] * (1 << shift) for bit, shift in enumerate(shifts))
    table = np.array(shifts, np.uint8)
    for bit in range(8 * whole, length):
        packed[..., bit // 8] |= np.asarray(lanes[..., bit] != 0, np.uint8) << table[bit % 8]
    return packed if axis is None else np.moveaxis(packed, -1, axis).copy()


@implements("numpy.unpackbits")
def unpackbits(
    a: Array, /, axis: Array = None, count: Array = None, bitorder: str = "big"
) -> Array:
    a = np.asarray(a)
    if a.dtype != np.uint8:
        raise TypeError("unpackbits takes uint8")
    lanes = np.ravel(a) if axis is None else np.moveaxis(a, axis, -1)
    bits = np.empty((*lanes.shape[:-1], lanes.shape[-1] * 8), np.uint8)
    for bit, shift in enumerate(_shifts(bitorder)):
        bits[..., bit::8] = lanes >> shift & 1
    if count is not None:
        require(count >= -bits.shape[-1], "ValueError", "-count is larger than the number of bits")
        padding = [(0, 0)] * (bits.ndim - 1) + [(0, max(count - bits.shape[-1], 0))]
        bits = np.pad(bits[..., :count], padding)
    return bits if axis is None else np.moveaxis(bits, -1, axis).copy()
