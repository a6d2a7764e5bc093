"""A large strided view is worked on where it lies. The tests make small ones count as large."""

import numpy as np
import pytest

import ndport
from ndport.runtime.python.calling import frames, jit
from ndport.runtime.python.calling.marshalling import staging
from tests.api.support import assert_same, count_kernels


@pytest.fixture
def copied(monkeypatch):
    """The names of the arguments that the general path copies."""
    names = []
    for module in (frames, jit):
        monkeypatch.setattr(module, "LEAST_FRAMED", 4)
    require = staging._require_copyable
    monkeypatch.setattr(
        staging, "_require_copyable", lambda x, *rest: names.append(x.name) or require(x, *rest)
    )
    return names


def block(*shape):
    return np.arange(np.prod(shape), dtype=float).reshape(shape).copy()


def test_a_frame_gives_the_view_and_stays_inside_its_owner():
    rng, found = np.random.default_rng(0), 0
    for _ in range(2000):
        owner = np.zeros(rng.integers(4, 9, rng.integers(1, 4)), complex, rng.choice(["C", "F"]))
        cuts = [slice(*map(rng.choice, ([0, 1], [None, -1], [1, 2]))) for _ in owner.shape]
        view = np.flip(owner[tuple(cuts)], [k for k in range(owner.ndim) if rng.random() < 0.3])
        view = (view.imag if rng.random() < 0.3 else view).transpose(rng.permutation(view.ndim))
        if framed := frames._framed(view):
            found += 1
            again = eval(framed.spelling.format("frame", *framed.bounds), {"frame": framed.frame})
            assert again.__array_interface__ == view.__array_interface__
            (low, high), (least, most) = map(np.lib.array_utils.byte_bounds, (framed.frame, owner))
            assert least <= low < high <= most
    assert found > 1000


@pytest.mark.parametrize("target", ["c", "fortran"])
def test_views_are_read_written_and_returned_without_a_copy(copied, target):
    def step(a, b):
        a += b[::-1] * 2
        return a, b[1:], a - b, b.sum(axis=0)

    fast = ndport.jit(step, target=target)
    for cut in (np.s_[:, 1:-1, 1], np.s_[1:4, :2, 0], np.s_[::-2, 2:, 2]):
        results = []
        for function in (fast, step):
            owners = block(6, 5, 3), block(6, 5, 3) ** 2
            a, b = (owner[cut].T for owner in owners)
            results.append((function(a, b), owners))
            assert results[-1][0][0] is a
            assert results[-1][0][1].ctypes.data == b[1:].ctypes.data
        assert_same(*results)
    assert not copied


def test_a_view_is_copied_where_a_frame_would_not_do(copied):
    def add(out, a):
        out += a

    pairs, fast = block(6, 2), ndport.jit(add)
    fast(pairs[:, 0], pairs[:, 1])  # the two frames are one
    assert pairs[:2].tolist() == [[1, 1], [5, 3]]
    assert copied == ["out", "a"]
    with pytest.raises(ValueError, match="`out` and `a` share memory"):
        fast(pairs[1:, 0], pairs[:-1, 0])
    (fixed := block(6, 2)[:, 0]).flags.writeable = False
    with pytest.raises(ValueError, match="`out` is read-only"):
        ndport.jit(add)(fixed, block(6))


def test_a_function_with_a_loop_is_translated_once_and_the_shim_copies(copied, monkeypatch):
    def smooth(a):
        for _ in range(3):
            a[1:] += a[:-1]

    loaded, fast = count_kernels(monkeypatch), ndport.jit(smooth)
    ours, theirs = block(12), block(12)
    for _ in range(3):
        fast(ours[::2]), smooth(theirs[::2])
    assert_same(ours, theirs)
    assert (len(loaded), copied) == (1, ["a"])
