"""Reductions, running totals and the methods of ufuncs."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions, kernel_of
from tests.support import assert_fails, assert_matches, refusal

CUBE = np.random.default_rng(1).integers(-3, 4, (2, 3, 4))
FUNCTIONS = "sum prod min max all any mean count_nonzero argmin argmax cumsum cumprod"


@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "f4", "c16"])
def test_each_function_on_each_dtype(dtype):
    a = (CUBE + 1j * CUBE[::-1] if dtype == "c16" else CUBE).astype(dtype)
    forms = ["a", "a, 1", "a.T, axis=-1"]
    assert_expressions([f"np.{name}({form})" for name in FUNCTIONS.split() for form in forms], a=a)


def test_keywords():
    assert_expressions(
        """
        a.sum((0, -1)); a.sum(()); a.sum(keepdims=True); a.max((2, 0), keepdims=True)
        a.sum(dtype=np.float32); a.sum(1, dtype=int); k.sum(dtype=np.int8); k.mean(0, np.float32)
        a.sum(initial=5); a.max(0, initial=1.5); k.min(initial=-2.5); a.prod(2, initial=2)
        a.sum(1, where=k > 0); a.max(where=k[0] > 2, initial=-9); a.mean(0, where=k[0, 0] != 0)
        np.all(a > 0, 2, where=k > 0); np.any(k, (0, 1), keepdims=True); k.mean(dtype=int)
        a.argmax(keepdims=True); a.argmin(1, keepdims=True); np.count_nonzero(k, 0, keepdims=True)
        np.sum(a, 0, out=np.zeros(a.shape[1:], np.float32)); np.max(k, 0, a[0] * 0)
        np.argmax(a, 0, out=k[0] * 0); np.cumsum(a, 1, out=a * 0); k.cumsum(0, np.float32)
        np.sum(2.5); np.max(a[0, 0, 0]); np.sum([a[0], a[1]], 0); np.max((1, 2.5)); np.cumsum(3)
        np.argmax(3); a[::-1, 1:, ::2].sum(1); a[:, :1].mean(1); a.transpose(1, 2, 0).cumsum(1)
        """,
        a=CUBE * 0.75,
        k=CUBE[:, ::-1].astype(np.int32),
    )


def test_nan_and_ties():
    a = np.array([[1, np.nan, 3, np.nan], [2, 5, 5, 2], [-np.inf] * 4])
    names = ["max", "min", "argmax", "argmin", "fmax.reduce", "fmin.reduce"]
    calls = [f"np.{name}(a, {axis})" for name in names for axis in (0, 1, None)]
    assert_expressions([*calls, "np.cumsum(-0.0 * a[1])", "np.argmax(a.T)"], exact=True, a=a)


def test_selections_by_a_mask():
    names = ["sum", "mean", "max", "argmin", "all"]
    calls = [f"np.{name}(2 * a[a > 0])" for name in names]
    assert_expressions([*calls, "a[a > 9].sum()", "np.count_nonzero(a[a >= 0])"], a=CUBE * 0.75)


def test_empty_axes():
    calls = """
        e.sum(0); e.prod(); e.all(0); e.any(); e.mean(0); e.max(1); e.max(0, initial=2)
        e.cumsum(0); e.cumsum(1); e.argmax(1); np.count_nonzero(e); np.logaddexp.reduce(e)
    """
    assert_expressions(calls, e=np.zeros((0, 3)))


@pytest.mark.parametrize("call", ["e.max()", "e.argmin()", "np.subtract.reduce(e)", "min(e)"])
def test_an_empty_axis_has_no_extreme(call):
    source = kernel_of([f"out[0] = {call}"], ["e", "out"])
    assert_fails(source, "empty axis", e=np.zeros(0), out=np.zeros(1))


def test_long_single_precision_sums_stay_accurate():
    assert_expressions("x.sum(); x.mean(); (x * 1j).sum()", x=np.full(3_000_000, 0.1, np.float32))


def test_methods_of_ufuncs():
    assert_expressions(
        """
        np.add.reduce(k); np.subtract.reduce(a, 1); np.divide.reduce(k + 9, -1); np.hypot.reduce(a)
        np.logaddexp.reduce(a, (0, 2)); np.bitwise_xor.reduce(k, None); np.bitwise_and.reduce(k, 2)
        np.logical_xor.reduce(k, 2); np.logical_or.reduce(a); np.gcd.reduce(6 * k, 2)
        np.subtract.reduce(a, 2, initial=1, where=k > 0); np.lcm.reduce(k + 4, 1, keepdims=True)
        np.maximum.accumulate(a, 2); np.minimum.accumulate(k); np.subtract.accumulate(a, 1)
        np.logaddexp.accumulate(a, 2); np.logical_and.accumulate(k > -3, 2)
        np.add.outer(a[0], k[0, 0]); np.less.outer(k[0, 0], 1); np.multiply.outer([1, 2], a[1, 1])
        np.add.reduceat(a, [0, 1, 3], 2); np.maximum.reduceat(k[0, 0], starts)
        np.add.reduceat(k, starts, axis=-1, dtype=float)
        """,
        a=CUBE * 0.75,
        k=CUBE[:, ::-1].astype(np.int32),
        starts=np.array([0, 2, 2, 1, 3]),
    )


def test_an_axis_that_is_decided_at_run_time():
    assert_matches(
        """
        def kernel(a, out, axis):
            out[:] = np.cumsum(a, axis=axis) - np.max(a, axis=axis, keepdims=True)
            out += np.argmin(a, axis, keepdims=True)
        """,
        a=CUBE * 0.5,
        out=np.zeros(CUBE.shape),
        axis=1,
        also=[{"axis": axis} for axis in (0, 2, -1, -3)],
    )


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("a.max(where=a > 0)", "initial"),
        ("np.subtract.reduce(a, None)", "one axis"),
        ("np.sqrt.reduce(a)", "two arguments"),
        ("np.bitwise_or.reduce(a)", "cannot combine"),
        ("a.sum(0, out=a)", "axes"),
    ],
)
def test_refusals(call, text):
    (problem,) = refusal(kernel_of([f"a += {call}"], "a"), a=np.ones((2, 3)))
    assert text in str(problem)
