"""Lines break where the printers allow it, and nowhere else."""

import numpy as np

from ndport.translator.targets.common.breaks import PLUS, assigned, called, enclosed, unbroken
from ndport.translator.targets.common.layout import wrap
from tests.support import ALL_TARGETS, assert_matches


def test_the_loosest_joint_breaks_and_arguments_align_under_their_bracket():
    inner = enclosed(PLUS.join(["second"] * 4))
    statement = assigned("x", called("f", "first_argument" * 2, inner, "third")) + ";"
    assert wrap(statement, 2, width=80) == [
        "  x = f(first_argumentfirst_argument, (second + second + second + second),",
        "        third);",
    ]


def test_text_that_looks_like_code_is_not_taken_for_it():
    literal = "'" + "a, (b + " * 8 + "'"
    lines = wrap(called("show", unbroken(literal), unbroken(literal)), 0)
    assert [line.strip() for line in lines] == [f"show({literal},", f"{literal})"]


def test_an_extent_whose_arithmetic_may_wrap_is_printed_in_every_place():
    source = """
        def kernel(k, out, m):
            table = np.zeros((3, abs(m)))
            rows = np.zeros((2, abs(k[0]) ** k[1]))
            for i in range(3):
                table[i, i] = i + 1
                rows[i % 2, i] = table[i].sum()
            out[0] = rows[1].sum() + table[k[1], 2]
        """
    inputs = {"k": np.array([-2, 2]), "out": np.zeros(1), "m": np.int64(-4)}
    assert_matches(source, targets=ALL_TARGETS, **inputs)
