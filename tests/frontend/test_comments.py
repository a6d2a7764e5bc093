"""Each of the user's comments reaches the output once, at its statement."""

import re
from collections import Counter

import numpy as np
import pytest

from tests.support import TUNED, UNOPTIMISED, assert_matches, translated

KERNEL = '''\
#!/usr/bin/env python
# <licence>
"""Doc."""
import numpy as np  # <import>
from units import GRAVITY, UNUSED  # noqa: F401

# <section>

HALF = 0.5  # <half>
# <above constant>
WEIGHT = 2 * HALF
TAPS = np.array([1.0,  # <tap>
                 2.0])
IDLE = 3  # never used


# <above helper>
def limited(v, cap=WEIGHT):  # <def>
    # <helper>
    return np.clip(v, -cap, cap)
    # <after return>


def kernel(u, v, out, steps):
    n = u.shape[0]  # <no code>
    unused = v * 2  # <dead>
    for t in range(steps):  # <time loop>
        v[1:-1, 1:-1] = (u[:-2, 1:-1]  # <term>
                         + u[2:, 1:-1]) * GRAVITY
        # <second sweep>
        u[1:-1, 1:-1] = v[1:-1, :-2] + v[1:-1, 2:]
        # <end of loop>
    for k in (0, 1):
        out[k] = limited(out[k]) + TAPS[k]  # <unrolled>
    out[2] = sum(u[i, 0] for i in range(n))  # <fold>
    if steps > 3:  # <if>
        pass  # <pass>
    elif steps > 1:  # <elif>
        out[3] = limited(out[0])
    # <above else>
    else:  # <else>
        out[: n - 3] = 1  # <clamped>
# <end of file>
'''
UNITS = "GRAVITY = 0.25  # <imported>\nUNUSED = 1\n"
INPUTS = {"u": np.ones((7, 9)), "v": np.ones((7, 9)), "out": np.ones(7), "steps": 2}
INPUTS["files"] = {"units.py": UNITS}
TAG = re.compile(r"(?:#|//|!) .*?(<[a-z ]+>)")


@pytest.mark.parametrize("options", [UNOPTIMISED, TUNED], ids=["unoptimised", "threaded"])
def test_each_comment_is_printed_once(options):
    targets = ("c", "cpp", "fortran", "cuda", "numba")
    files = translated(KERNEL, targets=targets, options=options, **INPUTS).files
    sources = [text for name, text in files.items() if not name.endswith((".h", ".hpp", ".json"))]
    assert len(sources) == len(targets)
    for text in sources:
        assert Counter(TAG.findall(text)) == Counter(TAG.findall(KERNEL + UNITS))
        assert not re.search("noqa|env python|never used", text)


def test_each_comment_stands_at_its_statement():
    files = assert_matches(KERNEL, targets=("c", "fortran"), options=UNOPTIMISED, **INPUTS).files
    text = next(text for name, text in files.items() if name.endswith(".c"))
    assert TAG.findall(text[: text.index("#include")]) == [
        *("<licence>", "<import>", "<section>", "<end of file>")
    ]
    assert re.search(r"// <time loop>\n    for \(int64_t t ", text)
    assert re.search(r"(?s)GRAVITY = 0.25;  // <imported>\n.* \* GRAVITY;", text)
    assert re.search(r"// <helper>\n +// <after return>\n.*\n +out\[0\] = min", text)
    assert re.search(r"\n        }\n        // <end of loop>\n    }\n", text)
    assert re.search(r"} else {\n +// <above else>\n +// <else>\n", text)
