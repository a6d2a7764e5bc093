"""Every index is tested, and outside the loop where its first and last trips decide."""

import re

import numpy as np
import pytest

from tests.support import ALL_TARGETS, TUNED, assert_fails, assert_matches, generated

NESTS = {
    "shifted": "for i in range(n): out[i] = a[i + 2]",
    "falling": "for i in range(n, -1, -3): out[0] += a[i + 2]",
    "triangle": "for i in range(n):\n        for j in range(i + 1): out[i] += a[j + 2]",
    "halved": "for i in range(2 * n): out[i // 2] += a[i // 2 + 2]",
    "product": "for i in range(2):\n        for j in range(n): out[j] += a[i * (n - 4) + j]",
}


@pytest.mark.parametrize("name", NESTS)
def test_a_regular_nest_is_tested_before_it_runs(name):
    source = f"def kernel(a, out, n):\n    {NESTS[name]}"
    inputs = {"a": np.arange(8.0), "out": np.zeros(20)}
    translation = assert_matches(source, **inputs, n=5, also=[{"n": 0}, {"n": -3}, {"n": 4}])
    usual = translation.files["kernel_fp64.c"].partition("kernel_general")[0]
    assert "IndexError" not in re.split(r"\bfor \(", usual, maxsplit=1)[1].partition("\n}")[0]
    assert_fails(source, "out of bounds", **inputs, n=7)


def test_a_loop_that_is_left_in_time_does_not_fail():
    source = """
        def kernel(a, out, n):
            for i in range(n):
                out[0] += a[i]
                if a[i] > 2:
                    break
        """
    assert_matches(source, a=np.arange(5.0), out=np.zeros(1), n=3, also=[{"n": 2**63 - 1}])


def test_an_index_from_the_data_is_tested_on_threads_too():
    source = """
        def kernel(a, keys, out):
            for i in range(len(keys)):
                out[i] = a[keys[i] + 1]
        """
    inputs = {"a": np.arange(4.0), "out": np.zeros(3), "targets": ALL_TARGETS, "options": TUNED}
    assert_fails(source, "out of bounds", keys=np.array([0, 3, 1]), **inputs)
    assert "outgrows" not in generated(
        source, keys=np.array([0, 2, 1]), a=np.ones(4), out=np.ones(3)
    )


def test_a_row_of_a_sparse_product_is_tested_as_it_is_read():
    source = """
        def kernel(starts, columns, x, y):
            for i in range(len(y)):
                y[i] = x[columns[starts[i] : starts[i + 1]]].sum()
        """
    inputs = {"starts": np.array([0, 2, 2, 5]), "x": np.arange(6.0), "y": np.zeros(3)}
    inputs |= {
        "targets": ALL_TARGETS,
        "options": TUNED,
        "shapes": {"starts": "(M + 1,)", "y": "(M,)"},
    }
    text = assert_matches(source, columns=np.array([0, -6, 5, -1, 2]), **inputs).files[
        "kernel_fp64.c"
    ]
    assert "IndexError" in text and "flag" not in text
    assert_fails(source, "out of bounds", columns=np.array([0, 1, 2, -7, 2]), **inputs)
