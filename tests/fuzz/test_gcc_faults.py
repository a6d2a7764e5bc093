"""Right sources that GCC 12 compiled wrongly or warned of, until they were spelled otherwise."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import ALL_TARGETS, PLAIN, UNOPTIMISED, assert_matches, generated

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


def test_a_comparison_with_a_widened_complement_builds_without_a_warning():
    source = """
        def kernel(a, b, out):
            out[0] = a[0] >= ~a[1]
            out[1] = np.int64(a[0]) >= np.int64(4294967295 - a[1])
            out[2] = np.int64(~b[0]) == np.int64(b[1])
            out[3] = np.uint64(a[0]) >= ~np.uint64(b[0])
        """
    inputs = {"a": np.uint32([5, 2**32 - 3]), "b": np.uint8([5, 250]), "out": np.zeros(4)}
    assert_matches(source, targets=("c", "cpp"), **inputs)


@pytest.mark.parametrize("options", [UNOPTIMISED, PLAIN])
def test_two_choices_of_equal_literals_keep_their_widths(options):
    source = """
        def kernel(m, short, single, wide, fine, out, real):
            out[0] = np.where(m > short, m, wide)
            out[1] = np.where(m <= short, wide, m)
            out[2] = np.where(np.where(m, np.int16(3), 5) > short, np.where(m, 3, 5), wide)
            out[3] = np.where(np.where(m, np.int32(3), 5) > short, np.where(m, 3, 5), wide)
            real[0] = np.where(m > single, m, fine)
            narrow = np.where(m, np.float32(1), np.float32(0.5))
            real[1] = np.where(narrow > single, np.where(m, 1.0, 0.5), fine)
            for i in range(3):
                low, high = np.int32(3) if m[i] else np.int32(5), 3 if m[i] else 5
                out[4, i] = high if low > short[i] else wide[i]
        """
    inputs = {"m": np.array([True, False, True]), "short": np.int16([7, 7, -1])}
    inputs |= {"single": np.float32([7, 7, -1]), "wide": np.full(3, 2**40 + 1)}
    inputs |= {"fine": np.full(3, 0.1), "out": np.zeros((5, 3), int), "real": np.zeros((2, 3))}
    assert_matches(source, targets=ALL_TARGETS, options=options, exact=True, **inputs)


@pytest.mark.parametrize("style", ["fast", "readable"])
def test_conditional_loads_of_neighbours_keep_their_order(style):
    source = """
        def kernel(a, b, c, out, flat):
            out[0] = np.where(a > 0, b[:, ::-1], 0)
            out[1] = np.where(a[:, ::-1] > 0, b, 0)
            for i in range(len(a)):
                out[2, i, 0] = b[i, 1] if a[i, 0] > 0 else 0.0
                out[2, i, 1] = b[i, 0] if a[i, 1] > 0 else 0.0
            for i in range(0, len(flat), 2):
                odd, even = c[i + 1], c[i]
                flat[i] = odd if flat[i] > 0 else 0.0
                flat[i + 1] = even if flat[i + 1] > 0 else 0.0
        """
    a, b, c, flat = np.random.default_rng(0).normal(size=(4, 99, 2))
    inputs = {"a": a, "b": b, "c": c.ravel(), "flat": flat.ravel(), "out": np.zeros((3, 99, 2))}
    shapes = {"a": "(N, 2)", "b": "(N, 2)", "out": "(3, N, 2)"}
    options = replace(PLAIN, style=style)
    assert_matches(source, targets=ALL_TARGETS, options=options, shapes=shapes, **inputs)
