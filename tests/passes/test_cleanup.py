"""The output reads like the user's code, and still means the same."""

import numpy as np
import pytest

from ndport.translator.ir.statements import Block, Let, While
from tests.passes.lowering import listing, lowered, main_procedure, statements
from tests.support import PLAIN, UNOPTIMISED, assert_matches, generated

RNG = np.random.default_rng(3)
LEVELS = pytest.mark.parametrize("options", [UNOPTIMISED, PLAIN], ids=["O0", "optimised"])


@LEVELS
def test_an_accumulation_is_one_statement(options):
    source = """
        def kernel(a, out):
            s = 0.0
            for i in range(a.shape[0]):
                s += a[i]
            out[0] = s
        """
    inputs = {"a": np.ones(4), "out": np.zeros(1)}
    assert len(statements(lowered(source, options, **inputs), Let)) == 1
    assert "s += a[i];" in generated(source, options=options, **inputs)


@LEVELS
def test_old_values_survive_the_writes_that_follow_them(options):
    source = """
        def kernel(a, k, out):
            x, y, n = 1.0, 2.0, 0
            for i in range(a.shape[0] - 1):
                a[i], a[i + 1] = a[i + 1], a[i]
                x, y = y, x + y
                old = x
                x = x * 0.5
                if x > 3.0:
                    n += 1
                    continue
                y += old
                k[k[0]], k[0] = k[0], k[k[0]]
                if y > 40.0:
                    x = -x
                    break
            while n < 9:
                before = n
                n += 2
                a[before % 5] += n
            out[0], out[1], out[2] = x, y, n
        """
    inputs = {"a": RNG.random(12), "k": np.array([2, 0, 1]), "out": np.zeros(3)}
    assert_matches(source, options=options, also=[{"a": RNG.random(5)}], **inputs)


def test_nothing_unused_remains():
    source = """
        def kernel(a, b, unused):
            # Kept for the next statement.
            wasted = np.exp(b)
            count = 0
            for i in range(unused):
                count += 1
            a += 1.0
        """
    inputs = {"a": np.ones(3), "b": np.ones(4), "unused": 2}
    kernel = main_procedure(lowered(source, UNOPTIMISED, **inputs))
    assert [each.name for each in (*kernel.buffers, *kernel.scalars)] == ["a", "N0"]
    (loop,) = kernel.body
    assert "Kept for the next statement." in loop.comments[0].text


def test_a_while_loop_gets_its_condition_back():
    source = """
        def kernel(a):
            x = a[0]
            while x > 1.0:
                x = x / 2.0
            a[0] = x
        """
    program = lowered(source, a=np.ones(1))
    assert len(statements(program, While)) == 1
    assert not statements(program, Block)
    assert "while x > 1.0:" in listing(source, a=np.ones(1))
    assert_matches(source, a=np.array([37.0]), also=[{"a": np.array([np.nan])}])


def test_early_returns_become_a_choice():
    source = """
        def limit(x):
            if x < 0.0:
                return 0.0
            return x * x

        def kernel(a):
            for i in range(a.shape[0]):
                a[i] = limit(a[i])
        """
    text = listing(source, a=np.ones(3))
    assert "block" not in text
    assert "0.0 if x < 0.0 else x * x" in text
    assert_matches(source, a=np.array([-1.0, np.nan, 3.0]))


@LEVELS
def test_sizes_keep_their_names(options):
    source = """
        def kernel(a, k, s):
            oh = (a.shape[0] - k) // s + 1
            for y in range(oh):
                a[oh - 1 - y] += y
        """
    text = listing(source, options, a=np.ones(9), k=3, s=2)
    assert "range(oh)" in text
    assert "a[oh - y - 1]" in text
    assert_matches(source, options=options, a=np.ones(9), k=3, s=2, also=[{"k": 20}])


def test_branches_on_one_condition_merge_unless_the_first_changes_it():
    source = """
        def kernel(a, b):
            for i in range(a.shape[0]):
                if a[i] > 0.5:
                    b[i] += 1.0
                if a[i] > 0.5:
                    a[i] -= 0.3
                if a[i] > 0.5:
                    b[i] *= 3.0
        """
    inputs = {"a": np.array([0.1, 0.6, 0.9]), "b": np.zeros(3)}
    assert listing(source, **inputs).count("if ") == 2
    assert_matches(source, **inputs)
