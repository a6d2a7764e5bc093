"""Faults that the fuzzer found in functions of the library. The interpreter runs them."""

import numpy as np
import pytest

from ndport.translator.options import Options
from tests.fuzz import harness, reference
from tests.fuzz.kernels import Array, Kernel

ARRAYS = {
    "a": Array(np.dtype("f4"), ("N",)),
    "b": Array(np.dtype("f8"), ("N",)),
    "i": Array(np.dtype("i8"), ("N",)),
    "short": Array(np.dtype("i2"), ("N",), "extreme"),
}
SETTINGS = tuple({"N": n, "k": k} for n, k in ((40, 2), (0, -1), (2, 0), (2, -1), (0, 0)))


@pytest.mark.parametrize(
    "call",
    [
        "np.gcd(short, short[::-1]), np.lcm(short, short[::-1])",
        "np.tri(k, 2), np.tril_indices(2, 0, k)",
        "np.indices((2, k))",
        "np.fromfunction(lambda x, y: x + y, (2, k))",
        "np.unravel_index(abs(i), (9, k))",
        "np.ravel_multi_index((i, i), (2, abs(k)), mode='clip')",
        "np.polymul(a, a[:2])",
        "np.repeat(a, k)",
        "np.mgrid[:N, 0:k:2], np.mgrid[:2, k:0:-0.5]",
        "np.bincount(abs(i), a)",
        "np.tile(a, k)",
        "np.pad(a, k * k, 'wrap')",
        "np.put(a, 0, a[:0])",
        "np.apply_along_axis(np.sum, 1, a[:, None])",
        "np.histogram2d(a, a, 2, [[-4, 4], [-2, 2]]), np.histogram2d(a, b, 2)[1]",
    ],
)
def test_empty_arrays_negative_counts_and_least_integers(call):
    code = f"def kernel():\n    result = {call}\n    return (result,)"
    kernel = Kernel(0, code, ARRAYS, SETTINGS, "unguided")
    variant = harness.Variant(Options((harness.IR,)))
    assert harness.examine([(kernel, reference.expected(kernel))], variant) == [None]
