"""Sums that GCC 12 vectorises wrongly, unless `gather_terms` or `hide_integer_sums` prevents it."""

import numpy as np
import pytest

from tests.support import PLAIN, UNOPTIMISED, assert_matches, generated

# `w` keeps each loop from being a simd loop.
CHAINS = """
    def kernel(a, m, z, w, out, N):
        s, p, q, r, c = 0.0, 1.0, 0.0, 0.0, 0j
        for i in range(N):
            w[i + 1] = w[i] + 1
            s += a[i, 1]
            s += a[i, 0]
        for i in range(N):
            w[i + 1] = w[i] + 2
            p = p * a[i, 1] * a[i, 0]
        for i in range(N):
            w[i + 1] = w[i] + 3
            for k in range(2):
                term = a[i, (k + 1) % 2]
                q -= term
        for i in range(N):
            w[i + 1] = w[i] + 4
            for j in range(2):
                for k in range(2):
                    r += m[i, k, j]
        for i in range(N):
            w[i + 1] = w[i] + 5
            c = c + z[i, 1] + z[i, 0]
        for i in range(N):
            w[i + 1] = w[i] + 6
            out[0] += a[i, 1] * 2
            out[0] += a[i, 0] * 3
        out[1], out[2], out[3], out[4], out[5], out[6] = s, p, q, r, c.real, c.imag
    """
SHAPES = {"a": "(N, 2)", "m": "(N, 2, 2)", "z": "(N, 2)", "w": "(N + 1,)", "out": "(7,)"}


def inputs():
    m = 2.0 ** np.random.default_rng(0).integers(-1, 2, (21, 2, 2))
    arrays = {"a": m[:, 0].copy(), "m": m, "z": m[:, 0] + 1j * m[:, 1]}
    return arrays | {"w": np.zeros(22, int), "out": np.ones(7), "N": 21, "shapes": SHAPES}


@pytest.mark.parametrize(("target", "options"), [("fortran", PLAIN), ("c", UNOPTIMISED)])
def test_each_term_counts_once(target, options):
    assert_matches(CHAINS, targets=(target,), options=options, exact=True, **inputs())


def test_a_sum_in_order_and_one_that_is_read_stay_as_written():
    source = """
        def kernel(a, m, z, w, out, N):
            s, t = 0.0, 0.0
            for i in range(N):
                s = s + a[i, 0] + a[i, 1]
                t += a[i, 1]
                m[i, 0, 0] = t
                t += a[i, 0]
            out[0], out[1] = s, t
        """
    assert "part" not in generated(source, **inputs())
    assert_matches(source, exact=True, **inputs())


@pytest.mark.parametrize(("target", "dtype"), [("c", np.int64), ("fortran", np.int16)])
def test_integer_sums_of_neighbouring_columns_stay_whole(target, dtype):
    source = """
        def kernel(a, w, out, N):
            out[0] = 1 - a.sum(axis=0, dtype=a.dtype)
            s, t = a[0, 0], a[0, 1]
            for i in range(N):
                w[i + 1] = w[i] + 1
                s += a[i, 0]
                t += a[i, 1]
            out[1, 0], out[1, 1] = s - t, t * 3
            for i in range(N):
                w[i + 1] = w[i] + 2
                for k in range(2):
                    out[2, k] -= a[i, k]
            out[2] *= 3
        """
    shapes = {"a": "(N, 2)", "w": "(N + 1,)", "out": "(3, 2)"}
    a = np.arange(128, dtype=dtype).reshape(64, 2)
    arrays = {"a": a, "w": np.zeros(65, dtype), "out": np.ones((3, 2), dtype)}
    assert_matches(source, targets=(target,), shapes=shapes, N=64, **arrays)
