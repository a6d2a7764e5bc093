"""Masks at sizes that fill whole vectors and blocks, dense and sparse."""

import numpy as np
import pytest

from tests.support import TUNED, assert_matches, generated

RNG = np.random.default_rng(0)
COUNT = 20_011


def masks(count=COUNT):
    every = [RNG.random(count) < share for share in (0.5, 0.002, 0, 1)]
    return [{"m": mask} for mask in every]


def test_compactions_keep_order_and_write_nothing_past_their_end():
    source = """
        def kernel(x, m, out, at):
            kept = x[m]
            out[: kept.size] = kept * 2
            found = np.argwhere(m.reshape(1, -1))
            at[: len(found)] = found[:, 1] + np.flatnonzero(m)
        """
    first, *others = masks()
    inputs = {"x": RNG.random(COUNT), "out": np.ones(COUNT), "at": np.ones(COUNT, int), **first}
    assert_matches(source, targets=("c", "fortran"), exact=True, also=others, **inputs)
    assert generated(source, **inputs).count("if (any != 0)") >= 2


def test_appending_to_the_users_own_array_leaves_its_tail_alone():
    source = """
        def kernel(x, m, out):
            scratch = np.zeros(len(x))
            k = 0
            for i in range(len(x)):
                if m[i]:
                    scratch[k] = x[i]
                    k += 1
            out[:] = scratch
        """
    assert_matches(source, exact=True, x=RNG.random(99), out=np.ones(99), m=np.arange(99) % 7 == 0)


@pytest.mark.parametrize("options", [None, TUNED], ids=["one thread", "threads"])
def test_related_tests_in_one_vector_loop_add_up(options):
    """GCC 12 walked off the stack for the first three, with AVX-512."""
    source = """
        def kernel(m, k, x, out):
            out[0] = np.count_nonzero(m & k)
            out[1] = np.count_nonzero(m & ~k)
            out[2] = np.count_nonzero(~m & k)
            both, one, peak = 0.0, 0.0, -1.0
            for i in range(len(x)):
                both += m[i] and k[i]
                one += m[i] and not k[i]
                if k[i] and not m[i]:
                    peak = np.maximum(peak, x[i])
                    one += x[i]
            out[3:] = both, one, peak
        """
    first, *others = masks()
    inputs = {"k": RNG.random(COUNT) < 0.9, "x": RNG.random(COUNT), "out": np.zeros(6), **first}
    inputs |= {"options": options} if options else {}
    assert_matches(source, targets=("c", "fortran"), also=others, **inputs)


def test_a_count_passes_sixteen_bits():
    source = "def kernel(m, out):\n    out[0] = m.sum()"
    inputs = {"m": np.ones(200_003, bool), "out": np.zeros(1, int)}
    assert_matches(source, targets=("c", "fortran"), **inputs)
    assert "uint16_t part" in generated(source, **inputs)


def test_complex_updates_under_a_mask_leave_the_other_elements():
    source = """
        def kernel(z, age, limit):
            for _ in range(3):
                live = np.abs(z) < limit
                z[live] = z[live] ** 2 / (z[live] - 0.5j)
                age[live] += 1
        """
    z = RNG.normal(size=1000) + 1j * RNG.normal(size=1000)
    z[:4] = complex(np.nan, np.inf), complex(np.inf, 0), complex(0, np.nan), 0
    inputs = {"z": z, "age": np.zeros(1000, int), "limit": 1.0}
    assert_matches(source, targets=("c", "cpp", "fortran"), also=[{"limit": 0.05}], **inputs)
    assert "chosen[" in generated(source, **inputs)


def test_flags_combine_and_choose_in_vector_loops():
    source = """
        def kernel(m, k, x, z):
            near = (x > 0.1) & (x < 0.9) & np.isfinite(x) | m & ~k
            return np.where(x > 0.5, m, k), near == k, x * m + ~k, np.where(m, z, 2j)
        """
    x = np.where(RNG.random(COUNT) < 0.1, np.nan, RNG.random(COUNT))
    inputs = {"k": RNG.random(COUNT) < 0.5, "x": x, "z": x[::-1] - 1j, **masks()[0]}
    assert_matches(source, targets=("c", "fortran"), exact=True, **inputs)
