"""Calls from Python, on arrays of the card. A script, as the driver is chosen at start-up.

Its argument names the library whose arrays it passes.
"""

import importlib
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndport
from ndport.runtime.native.cuda.arrays import CardArray
from ndport.runtime.native.cuda.driver import Context
from ndport.runtime.python.calling import residency

OFFSETS = np.arange(5.0)
START = np.linspace(-1, 1, 20).reshape(4, 5)
GAIN = 2.0


def cupy_arrays(cupy):
    return SimpleNamespace(
        to_card=cupy.asarray,
        to_host=lambda array: array.get(),
        backwards=-1,
        stream=lambda: cupy.cuda.Stream(non_blocking=True),
    )


def torch_arrays(torch):
    return SimpleNamespace(
        to_card=lambda array: torch.tensor(array, device="cuda"),
        to_host=lambda array: array.cpu().numpy(),
        backwards=1,
        stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
    )


def step(u, pair, scale):
    if u[0, 0] > 100.0:
        raise ValueError("too hot")
    u += scale * OFFSETS
    return u, {"fresh": (u * pair[0]).T, "view": u[1:, ::2]}, u.sum(), u[u > pair[1]]


def results_and_strides(on):
    compiled = ndport.jit(step, target="cuda", blas=False)
    expected = step(START.copy(), (START, 0.25), 0.5)
    frame = on.to_card(np.zeros((9, 5)))
    for u in (on.to_card(START), on.to_card(np.repeat(START, 2, axis=0))[::2]):
        other = on.to_card(START[:, :: on.backwards])[:, :: on.backwards]
        same, parts, total, chosen = compiled(u, (other, 0.25), scale=0.5)
        assert same is u and type(chosen) is type(parts["view"]) is type(u)
        wanted = expected[0], *expected[1].values(), expected[3]
        for got, want in zip((u, *parts.values(), chosen), wanted, strict=True):
            assert_array_equal(on.to_host(got), want)
        assert total == pytest.approx(expected[2], rel=1e-14)
    assert "Residency: device" in compiled.source()
    with pytest.raises(ValueError, match="too hot"):
        compiled(on.to_card(START + 200), (u, 0.25), 0.5)
    with pytest.raises(ValueError, match="share memory"):
        compiled(frame[:4], (frame[3:7], 0.25), 0.5)


def sift(x, y, settings):
    x += GAIN * settings["shift"]
    if x[0] > 1e6:
        raise ValueError("too large")
    return x, np.repeat(x[x > y], 3 + 40000 * (settings["shift"] > 50.0)), np.sum(x * y)


def like_calls(on):
    """They skip the general path, and must still see all that it would."""
    global GAIN
    compiled = ndport.jit(sift, target="cuda")

    def agrees(shift):
        x, y = np.random.default_rng(int(shift)).random((2, 300))
        ours = on.to_card(x)
        same, kept, total = compiled(ours, on.to_card(y), {"shift": shift})
        expected = sift(x, y, {"shift": shift})
        assert same is ours and total == pytest.approx(expected[2], rel=1e-13)
        assert_array_equal(on.to_host(ours), x)
        assert_array_equal(on.to_host(kept), expected[1])

    agrees(0.125)
    with mock.patch.object(residency, "CardCall", side_effect=AssertionError("the general path")):
        agrees(0.25), agrees(1.5)
        with pytest.raises(ValueError, match="too large"):
            agrees(1e7)
    agrees(51.0)  # its result needs more room, so it is undone and made again
    whole = on.to_card(np.zeros(400))
    with pytest.raises(ValueError, match="share memory"):
        compiled(whole[:300], whole[100:], {"shift": 0.5})
    GAIN = 3.0
    agrees(0.25)


def one_float_twice(on):
    compiled, half = ndport.jit(lambda x, a, b: a * x + b, target="cuda"), 0.5
    compiled(on.to_card(START), half, half)
    with mock.patch.object(residency, "CardCall", side_effect=AssertionError("the general path")):
        assert_array_equal(on.to_host(compiled(on.to_card(START), half, half)), START / 2 + 0.5)
    assert_array_equal(on.to_host(compiled(on.to_card(START), half, 3.0)), START / 2 + 3)


def beyond_32_bits(cupy):
    """The first call makes a kernel with both widths of index."""

    def shift(a, out):
        out[1:, :-1] = a[:-1, 1:] + 1

    compiled = ndport.jit(shift, target="cuda")
    for side in (4096, 30_000, 50_000):
        a = cupy.arange(side, dtype="u1")[:, None] * 3 + cupy.arange(side, dtype="u1")
        compiled(a, out := cupy.zeros_like(a))
        assert (out[1:, :-1] == a[:-1, 1:] + 1).all() and not out[0].any()


def draws(on):
    def noisy(x, rng):
        return x + rng.exponential(2.0, (500, *x.shape)).sum(axis=0) + rng.random()

    ours, theirs = np.random.default_rng(3), np.random.default_rng(3)
    got = ndport.jit(noisy, target="cuda")(on.to_card(START), ours)
    assert on.to_host(got) == pytest.approx(noisy(START, theirs), rel=1e-13)
    assert ours.bit_generator.state == theirs.bit_generator.state


def indices_out_of_range(on):
    """They are tested after the gather, and before anything of the caller's is written."""

    def pick(x, at, out):
        out[:] = x[at] + x[at + 1]

    compiled, out = ndport.jit(pick, target="cuda"), on.to_card(np.zeros(3))
    for x, at in ((OFFSETS, [0, 4, 1]), (OFFSETS, [0, -(2**50), 1]), (OFFSETS[:0], [0, 0, 0])):
        with pytest.raises(IndexError):
            compiled(on.to_card(x), on.to_card(np.array(at)), out)
    assert_array_equal(on.to_host(out), 0)
    compiled(on.to_card(OFFSETS), on.to_card(np.array([3, -5, -1])), out)
    assert_array_equal(on.to_host(out), [7, 1, 4])


@dataclass
class Moved:
    doubled: np.ndarray


def tuned_with_an_object(on):
    """A search would repeat the update. The arrays in an object come to the host."""

    def advance(x):
        x += 1
        return Moved(2 * x)

    x = on.to_card(START)
    moved = ndport.jit(advance, target="cuda", tune=True)(x)
    assert_array_equal(on.to_host(x), START + 1)
    assert_array_equal(moved.doubled, 2 * (START + 1))


def loaded_kernel(on):
    blend = ndport.load("crossfade", "cuda")
    track, other, share = np.random.default_rng(0).random((3, 100))
    want, on_card = track + share * (other - track), on.to_card(track)
    blend(on_card, other, on.to_card(share))
    assert_array_equal(on.to_host(on_card), want)


def only_the_interface():
    context, blend = Context().make_current(), ndport.load("crossfade", "cuda")
    rows = np.random.default_rng(0).random((3, 100))
    want, memory = (
        rows[0] + rows[2] * (rows[1] - rows[0]),
        CardArray.empty(context, (100,), rows.dtype),
    )
    context.copy(memory.address, rows.ctypes.data, memory.nbytes)
    blend(SimpleNamespace(__cuda_array_interface__=memory.__cuda_array_interface__), *rows[1:])
    context.copy(rows.ctypes.data, memory.address, memory.nbytes)
    assert_array_equal(rows[0], want)


def behind_slow_work(cupy):
    """The array is still being made on a stream that the default one does not wait for."""
    double = ndport.jit(lambda x: 2 * x[::3], target="cuda")
    x, big = cupy.zeros((600, 2)), cupy.ones((4096, 4096))
    for view in (x, x[:, 0]) * 2:
        with cupy.cuda.Stream(non_blocking=True):
            x[...] = (big @ big @ big)[0, 0] + x
            doubled = double(view)
            assert_array_equal(doubled.get(), 2 * view.get()[::3])


def jax_arrays(jax):
    jax.config.update("jax_enable_x64", True)
    x = jax.numpy.asarray(START) + 1
    doubled, part, total = ndport.jit(lambda x: ((2 * x).T, x[1:, ::2], x.sum()), target="cuda")(x)
    assert isinstance(doubled, jax.Array) and isinstance(part, jax.Array)
    assert_array_equal(np.asarray(doubled), 2 * (START + 1).T)
    assert_array_equal(np.asarray(part), (START + 1)[1:, ::2])
    assert total == pytest.approx(20.0)
    with pytest.raises(ValueError, match="read-only"):
        ndport.jit(step, target="cuda")(x, (START, 0.25), 0.5)


def main(name):
    library = importlib.import_module(name)
    if name == "jax":
        return jax_arrays(library)
    if name.endswith("small_cupy"):
        sys.modules["cupy"] = library
    on = torch_arrays(library) if name == "torch" else cupy_arrays(library)
    with on.stream():
        results_and_strides(on)
        like_calls(on)
        one_float_twice(on)
        draws(on)
        indices_out_of_range(on)
        tuned_with_an_object(on)
        loaded_kernel(on)
    only_the_interface()
    if name == "cupy":
        behind_slow_work(library)
        beyond_32_bits(library)


if __name__ == "__main__":
    main(sys.argv[1])
