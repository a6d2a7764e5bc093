"""Lists that are cut from others, or picked from labels, at run time."""

import numpy as np
import pytest

from tests.api.support import assert_same
from tests.rules.interpreted import interpreted
from tests.support import refusal

SOURCES = {
    "the latest arrays": """
def kernel(a):
    kept = []
    for row in a:
        kept.append(2 * row)
        kept = kept[-2:]
    return np.array(kept)
""",
    "sorted rows": """
def kernel(a):
    rows = sorted(list(a), key=lambda row: -row[1])
    return rows[0] + 0
""",
    "labels": """
def kernel(a):
    names, path = ("low", "high"), [int(a[k % 3, 0] > 1) for k in range(12)]
    return [names[k] for k in path]
""",
}


@pytest.mark.parametrize("name", SOURCES)
def test_like_python(name):
    source, a = "import numpy as np" + SOURCES[name], np.arange(8.0).reshape(4, 2)
    exec(source, names := {})
    assert_same(interpreted(source, {"a": a}), names["kernel"](a))


def test_labels_do_not_pass_for_dtypes():
    source = "def kernel(a):\n    return np.select([a > 0], ['up'], 'down')"
    (problem,) = refusal(source, a=np.ones(2))
    assert "an array of strings" in problem.text


def test_a_list_and_a_number_have_no_order():
    """As a `TypeError`, it is left to the run for a dict that holds both."""
    (problem,) = refusal("def kernel(a):\n    return a.tolist() < 3", a=np.ones(2))
    assert "cannot take" in problem.text
