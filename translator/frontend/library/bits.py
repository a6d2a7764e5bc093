"""Bits packed into bytes."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements


def _shifts(bitorder: str) -> Array:
    if bitorder not in ("big", "little"):
        raise ValueError("bitorder must be 'big' or 'little'")
    return np.array([7 - bit if bitorder == "big" else bit for bit in range(8)], np.uint8)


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
    weights = [1 << (7 - bit if bitorder == "big" else bit) for bit in range(8)]
    packed[..., :whole] = sum(bits[..., bit] * weight for bit, weight in enumerate(weights))
    for bit in range(8 * whole, length):
        packed[..., bit // 8] |= np.asarray(lanes[..., bit] != 0, np.uint8) << shifts[bit % 8]
    return packed if axis is None else np.moveaxis(packed, -1, axis).copy()


@implements("numpy.unpackbits")
def unpackbits(a: Array, /, axis: Array = None, *, bitorder: str = "big") -> Array:
    a = np.asarray(a)
    if a.dtype != np.uint8:
        raise TypeError("unpackbits takes uint8")
    lanes = np.ravel(a) if axis is None else np.moveaxis(a, axis, -1)
    bits = (lanes[..., None] >> _shifts(bitorder)) & 1
    bits = bits.reshape(*lanes.shape[:-1], lanes.shape[-1] * 8)
    return bits if axis is None else np.moveaxis(bits, -1, axis).copy()
