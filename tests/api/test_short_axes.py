"""A large array's short last axis gets a translation of its own, and a small array's does not."""

import numpy as np

import ndport
from ndport.runtime.python.calling.kernel import Kernel


def lengths(x, centre):
    return np.sqrt(((x - centre) ** 2).sum(axis=-1))


def test_each_call_gets_code_for_its_own_shape(monkeypatch):
    made, add = [], Kernel._add
    monkeypatch.setattr(Kernel, "_add", lambda *args: made.append(add(*args)))
    fast, builds = ndport.jit(lengths), []
    for shape in [(5, 3), (7, 4), (20_000, 9), (20_000, 3), (30_000, 3), (20_000, 2), (6, 3)]:
        x = np.random.default_rng(0).random(shape)
        np.testing.assert_allclose(fast(x, x[0].copy()), lengths(x, x[0]), rtol=1e-12)
        builds.append(len(made))
    assert builds == [1, 1, 1, 2, 2, 3, 3]
