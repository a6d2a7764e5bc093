"""Scalar optimisations: what facts decide, powers, sharing and hoisting."""

import numpy as np
import pytest

from ndport.translator.ir.statements import Check, For
from ndport.translator.ir.traverse import walk
from ndport.translator.options import Options
from tests.passes.lowering import listing, lowered, statements
from tests.support import ALL_TARGETS, assert_fails, assert_matches, generated

RNG = np.random.default_rng(4)


def test_powers_keep_their_special_values():
    exponents = (0, 1, 2, 3, 4, 7, -1, -2, -3, 1.5, 2.5, -0.5, -1.5, -2.5)
    lines = [f"    out[{at}] = np.power(x, {float(e)})" for at, e in enumerate(exponents)]
    # Dividing by a result shows the sign of a zero.
    source = "\n".join(["def kernel(x, out, signs):", *lines, "    signs[:] = 1.0 / out\n"])
    x = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0, 1.7, -0.6])
    out = np.zeros((len(exponents), x.size))
    inputs = {"x": x, "out": out, "signs": out, "shapes": {"out": "(14, N)", "x": "(N,)"}}
    inputs["shapes"]["signs"] = "(14, N)"
    assert "**" not in listing(source, **inputs)
    assert_matches(source, targets=ALL_TARGETS, **inputs)


def test_only_divisions_of_known_signs_are_cheapened():
    source = """
        def kernel(a, shift):
            for i in range(a.shape[0]):
                a[i] = i // 3 + (i + shift) % 5
        """
    text = listing(source, a=np.zeros(7), shift=1)
    assert "quot(i, 3)" in text
    assert_matches(source, a=np.zeros(7), shift=1, also=[{"shift": -9}])


def test_a_repeated_value_is_computed_once_until_its_inputs_change():
    source = """
        def kernel(a, b):
            for i in range(a.shape[0]):
                b[i] = np.exp(a[i]) / (1.0 + np.exp(a[i]))
                a[i] = np.exp(a[i]) - 1.0
                b[i] += np.exp(a[i])
        """
    inputs = {"a": RNG.random(5), "b": np.zeros(5)}
    assert listing(source, **inputs).count("exp(") == 2
    assert_matches(source, **inputs)


def test_costly_invariants_leave_their_loops():
    source = """
        def kernel(a, c):
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    a[i, j] = a[i, j] * np.exp(c[i]) + np.sin(a[i, 0])
        """
    inputs = {"a": RNG.random((3, 4)), "c": RNG.random(3)}
    in_order = Options(settings=[(f"L{line}.sink2", 0) for line in (3, 4, 5)])
    outside, inside = listing(source, in_order, **inputs).split("for j")
    assert ("exp(" in outside, "exp(" in inside, "sin(" in inside) == (True, False, True)
    assert_matches(source, **inputs)


def test_an_invariant_check_fails_only_if_its_loop_runs():
    source = """
        def kernel(a, n, scale):
            for i in range(n):
                if scale < 0.0:
                    raise ValueError("negative scale")
                a[i] *= scale
        """
    program = lowered(source, a=np.ones(4), n=4, scale=2.0)
    (loop,) = statements(program, For)
    assert not any(isinstance(each, Check) for each in walk(loop.body))
    assert_matches(source, a=np.ones(4), n=4, scale=2.0, also=[{"n": 0, "scale": -1.0}])
    assert_fails(source, "negative scale", a=np.ones(4), n=4, scale=-1.0)


def test_an_overwritten_store_goes_unless_something_reads_it():
    source = """
        def kernel(a, b, c, k):
            for i in range(a.shape[0]):
                a[i] = 7.0
                a[i] = b[i]
                a[i] = a[i] * 2.0
                c[i] = 5.0
                c[i] = c[k] + 1.0
        """
    inputs = {"a": np.zeros(4), "b": RNG.random(4), "c": np.zeros(4), "k": 2}
    text = listing(source, **inputs)
    assert ("7.0" in text, "b[i] * 2.0" in text, "5.0" in text) == (False, True, True)
    assert_matches(source, **inputs)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_lanes_of_exp_and_log_have_numpys_values(dtype):
    source = """
        def kernel(x, out):
            out[0] = np.exp(x)
            out[1] = np.where(x != 2, np.log(x), 0)
            out[2] = np.where(x != 2, np.log2(x) + np.log10(x), 0)
        """
    special = [0.0, -0.0, 1, 2, -3, -100, -105, -740, -747, 1e-40, np.nan, np.inf, -np.inf]
    inputs = {"x": np.array(special * 9, dtype), "out": np.zeros((3, 117), dtype)}
    assert "tame_log10" in generated(source, **inputs)
    assert_matches(source, targets=("c", "fortran"), **inputs)
