"""Calls from Python, on arrays of the card. A script, as the driver is chosen at start-up."""

import importlib
import sys

import numpy as np
import pytest

import ndport
from ndport.runtime.native.cuda.arrays import CardArray
from ndport.runtime.native.cuda.driver import Context

CONTEXT = Context().make_current()
OFFSETS = np.arange(5.0)


def to_card(array):
    if cupy := sys.modules.get("cupy"):
        return cupy.asarray(array)
    copy = CardArray.empty(CONTEXT, array.shape, array.dtype)
    CONTEXT.copy(copy.address, array.ctypes.data, array.nbytes)
    return copy


def to_host(value):
    found = value.__cuda_array_interface__
    shape, dtype = found["shape"], np.dtype(found["typestr"])
    strides = found["strides"] or np.empty(shape, dtype).strides
    memory = np.empty(dtype.itemsize + np.dot(np.subtract(shape, 1), strides), np.uint8)
    CONTEXT.copy(memory.ctypes.data, found["data"][0], memory.nbytes)
    return np.ndarray(shape, dtype, memory, strides=strides)


def step(u, pair, scale):
    if u[0, 0] > 100.0:
        raise ValueError("too hot")
    u += scale * OFFSETS
    return u, {"fresh": (u * pair[0]).T, "view": u[1:, ::2]}, u.sum(), u[u > pair[1]]


def main():
    start = np.linspace(-1, 1, 20).reshape(4, 5)
    compiled = ndport.jit(step, target="cuda", blas=False)
    expected = step(start.copy(), (start, 0.25), 0.5)

    u = to_card(start)
    same, parts, total, chosen = compiled(u, (to_card(start), 0.25), scale=0.5)
    assert same is u and type(chosen) is type(u)
    assert "Residency: device" in compiled.source()
    for got, want in zip(
        (u, *parts.values(), chosen), (expected[0], *expected[1].values(), expected[3]), strict=True
    ):
        np.testing.assert_array_equal(to_host(got), want)
    assert total == pytest.approx(expected[2], rel=1e-14)

    with pytest.raises(ValueError, match="too hot"):
        compiled(to_card(start + 200), (u, 0.25), 0.5)
    address = CardArray.of(u).address
    shifted = CardArray(u, address + 8, (4, 5), u.dtype)
    with pytest.raises(ValueError, match="share memory"):
        compiled(u, (shifted, 0.25), 0.5)
    with pytest.raises(ValueError, match="not in C order"):
        compiled(CardArray(u, address, (4, 5), u.dtype, (8, 32)), (start, 0.25), 0.5)

    blend = ndport.load("crossfade", "cuda")
    track, other, share = np.random.default_rng(0).random((3, 100))
    want, on_card = track + share * (other - track), to_card(track)
    blend(on_card, other, to_card(share))
    np.testing.assert_array_equal(to_host(on_card), want)
    blend(track, other, share)
    np.testing.assert_array_equal(track, want)


if __name__ == "__main__":
    for library in sys.argv[1:]:
        importlib.import_module(library)
    main()
