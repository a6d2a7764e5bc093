"""Names that are rebound in run-time loops and branches."""

import numpy as np
import pytest

from tests.support import assert_fails, assert_matches, generated, refusal

RNG = np.random.default_rng(3)
KERNELS = {
    "rotation of three arrays": """
        spare = np.zeros_like(a)
        for _ in range(n):
            spare[1:] = a[:-1] + b[1:]
            a, b, spare = b, spare, a
        out[:] = a""",
    "first trip sees the argument": """
        x = a
        for _ in range(n):
            x += 1.0
            x = x * 0.5
        out[:] = x""",
    "recurrence on fresh arrays": """
        x, y = a, b
        for _ in range(n):
            x, y = y, 0.5 * y - x
        out[:] = x + y""",
    "old value outlives a rebinding": """
        x = a.copy()
        for i in range(n):
            old = x
            if b[i] > 0:
                x = x[::-1] + 1.0
            out += x - old""",
    "write through a chosen array": """
        target = a if n > 2 else b
        target[0] = 7.0
        maybe = b
        if n > 1:
            maybe = b * 2.0
        maybe[1] = 3.0
        out[:] = maybe""",
    "growing and shrinking": """
        x = a[:1]
        for i in range(n):
            x = np.concatenate((x, x[-1:] * b[i], b[:1]))
        while len(x) > 2:
            x = x[1:] + x[:-1]
        out[0], out[1] = x.sum(), len(x)""",
    "scalar becomes an array": """
        total = 0
        for i in range(n):
            total = total + a * i
        out[:] = total""",
    "none or a tuple": """
        best = None
        for i in range(n):
            if best is None or a[i] < best[0]:
                best = (a[i], i, b * a[i])
        if best is not None:
            out[:] = best[2] + best[1]""",
    "python int until it meets a narrow one": """
        previous, total = 0, 0
        small = (np.abs(a) * 99).astype(np.uint8)
        for i in range(n):
            out[i] = previous - 1
            previous = small[i] // 200
            total += small[i]
        out[-1] = total""",
    "largest of three types": """
        small = (a * 9).astype(np.int32)
        for i in range(n):
            out[i] = max(0, small[i], np.int64(small[i + 1]) - 2) * 2**28""",
    "assigned on an earlier trip": """
        for i in range(n):
            if i > 0:
                out[i] = a[i] - last
            last = a[i]""",
    "choice of function": """
        shift = b[0]
        f = np.sin if n > 2 else lambda x: x + shift
        out[:] = f(a)""",
    "while with else": """
        i = 0
        while i < n:
            if a[i] > 1.5:
                break
            i += 1
            if i == 2:
                continue
            out[i] = i
        else:
            out[0] = -1.0
        out[-1] = i""",
}


@pytest.mark.parametrize("name", KERNELS)
def test_rebinding(name):
    a, b = RNG.normal(size=(2, 8))
    source = "def kernel(a, b, out, n):" + KERNELS[name]
    assert_matches(source, a=a, b=b, out=np.zeros(8), n=5, also=[{"n": n} for n in (0, 1, 2, 7)])


def test_unbound_after_an_empty_loop_fails_as_in_python():
    source = """
        def kernel(out, n):
            for i in range(n):
                out[i] = 1.0
            out[0] = i
        """
    assert_fails(source, "`i` is read before it is assigned", out=np.zeros(3), n=0)


def test_rank_that_keeps_growing_is_refused():
    source = """
        def kernel(a, n):
            x = a
            for _ in range(n):
                x = x[None] + 1.0
            a[0] = x.sum()
        """
    assert (
        refusal(source, a=np.zeros(3), n=2)[0].place.source_line.strip().startswith(("x =", "for"))
    )


def test_aliases_made_in_a_branch_are_refused_when_it_would_show():
    source = """
        def kernel(a, n):
            if n > 0:
                x = a * 2.0
                y = x[::-1]
            else:
                x, y = a + 1.0, a + 2.0
            x[0] = 5.0
            a[:] = y
        """
    assert [problem.code for problem in refusal(source, a=np.zeros(3), n=2)] == ["alias"]


def test_accumulator_reads_like_the_source():
    source = """
        def kernel(a, out):
            total = 0
            for i in range(len(a)):
                total += a[i]
            out[0] = total
        """
    assert "total += a[i];" in generated(source, a=np.zeros(5), out=np.zeros(1))
