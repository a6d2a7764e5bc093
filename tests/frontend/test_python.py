"""Python as scientists write it."""

import numpy as np
import pytest

from tests.support import assert_fails, assert_matches, refusal

RNG = np.random.default_rng(4)
A, G = RNG.normal(size=6), RNG.normal(size=(4, 6))
KERNELS = {
    "containers": """
        weights = {"near": 0.5, "far": (0.25, 0.125)}
        terms = [weights["near"] * a]
        for shift, weight in enumerate(weights["far"], start=1):
            terms.append(weight * np.roll(a, shift))
        first, *others = terms
        out[:] = first + sum(others) + len(weights) * ("far" in weights)
        stages = []
        for level in range(3):
            stages += [a * level]
        while len(stages) < 5:
            stages.append(stages[-1] + 1)
        out += stages[-1] + (1.5, 2.5, 3.5)[n % 3] + g.shape[n % 2]""",
    "iteration": """
        for i, (row, x) in enumerate(zip(g, reversed(a))):
            row += x * i
        for x in a[::2]:
            out[0] += x
        for i, j in np.ndindex(g.shape):
            out[j] += g[i, j] * i
        for di, dj in ((0, 1), (1, 0), (1, 1)):
            if g[di, dj] > 9:
                break
            out[di] -= g[di, dj]
        for i in reversed(range(n)):
            out[i] *= 2""",
    "comprehensions": """
        out[:] = [x * x for x in a]
        out[0] = sum(a[i] * g[j, i] for i in range(n) for j in range(4) if i != j)
        out[1] = max(abs(x) for x in a) + any(x > 1 for x in a) + all(k < 3 for k in range(n))
        g[:] = np.array([row[::-1] * k for k, row in enumerate(g)])
        out[2] = {k: k * k for k in range(4) if k}[3] + len([0 for _ in range(n)])""",
    "closures": """
        def scaler(factor):
            def apply(x, *more, offset=1.0, **rest):
                return x * factor + offset + sum(more) + rest.get("extra", 0)
            return apply
        late = 1.0
        use_late = lambda: late
        late = a[0]
        out[:] = scaler(g[0, 0])(a, 1, 2, extra=n) + use_late()
        if (m := n + 1) > 2 and isinstance(m, (int, np.integer)):
            out[0] = m""",
    "run-time axis": """
        axis = n % 2
        centred = g - g.mean(axis=axis, keepdims=True)
        key = [slice(None)] * g.ndim
        key[axis] = slice(0, 1)
        g[tuple(key)] = np.cumsum(centred, axis)[tuple(key)]
        for each in range(2):
            out[each] = g.max(axis=each).sum()""",
    "caught failure": """
        def solved(matrix):
            try:
                return np.linalg.solve(matrix, a[:4])
            except np.linalg.LinAlgError:
                return None
        with np.errstate(all="ignore"):
            x = solved(g[:, :4] * (n % 2))
        out[:4] = -1.0 if x is None else x""",
}


@pytest.mark.parametrize("name", KERNELS)
def test_construct(name):
    source = "def kernel(a, g, out, n):" + KERNELS[name]
    assert_matches(source, a=A, g=G, out=np.zeros(6), n=5, also=[{"n": 0}, {"n": 4}])


def test_every_way_to_import():
    source = """
        import numpy
        import numpy.linalg as la
        from math import *
        from numpy import exp as e, pi
        from numpy.linalg import norm
        import neighbour
        from neighbour import TABLE, twice

        def kernel(a):
            import math as m
            a[:] = twice(e(a)) * pi + numpy.cos(a) + la.norm(a) - norm(a) + sqrt(2) + m.e
            a[0] = TABLE[3] + neighbour.SCALE

        if __name__ == "__main__":
            print(open("never.txt").read())
        """
    neighbour = """import numpy as np
SCALE = 2.0
TABLE = np.zeros(5)
for i in range(5):
    TABLE[i] = i * i
def twice(x):
    return SCALE * x
"""
    assert_matches(source, a=A, files={"neighbour.py": neighbour})


def test_a_result_that_may_be_either_argument_overwrites_neither():
    source = """
        def kernel(u, v, steps):
            for _ in range(steps):
                v[:] = u + 1
                u, v = v, u
            return u
    """
    made = assert_matches(source, u=A, v=2 * A, steps=3, also=[{"steps": 2}])
    assert made.signature.results == ("ret_arr0",)


def test_returned_values_become_outputs():
    source = """
        def kernel(a):
            slopes = a[1:] - a[:-1]
            a += 1.0
            return slopes, a.argmax(), a
        """
    signature = assert_matches(source, a=A, outputs=[]).signature
    assert signature.results == ("slopes", "ret_arr1", "a")


def test_raise_and_assert_fail_with_their_text():
    source = """
        def kernel(a, n):
            assert n >= 0, "n is negative"
            if a[0] < n:
                raise ValueError(f"too small for {n}")
        """
    assert_fails(source, "n is negative", a=A, n=-1)
    assert_fails(source, "too small for {n}", a=A, n=99)


def test_runaway_python_int_is_an_error_not_a_number():
    source = """
        def kernel(out, n):
            p = 1
            for i in range(1, n):
                p *= i
            out[0] = p
        """
    assert_fails(source, "outgrows 64 bits", out=np.zeros(1, np.int64), n=25)


def test_all_problems_are_reported_in_one_run():
    source = """
        def helper(x):
            return np.softplus(x)

        def kernel(a, n):
            y = helper(a)
            a[:] = y
            for i in range(n):
                a[i] = missing
            a[0] = len(str(a[1] * 1j))
        """
    problems = refusal(source, a=A, n=2)
    assert [problem.code for problem in problems] == ["name", "name", "unsupported"]
    assert "helper(a)" in problems[0].calls[0].source_line
    assert all(problem.rewrite for problem in problems)


@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("global-state", "STATE[0] += 1; a[0] = STATE[0]"),
        (
            "unsupported",
            "pairs = zip(a, a); a[0] = sum(x for x, _ in pairs) + sum(x for x, _ in pairs)",
        ),
        ("unsupported", "a[:] = np.random.rand(len(a))"),
        ("arguments", "a[0] = np.sum(a, colour=1)"),
        ("unsupported", "a[0] = BROKEN"),
        ("raises", "assert len(a) == 5"),
    ],
)
def test_refusal(code, body):
    source = f"STATE = np.zeros(1)\nBROKEN = np.loadtxt('x')\ndef kernel(a):\n    {body}\n"
    assert [problem.code for problem in refusal(source, a=A)] == [code]


@pytest.mark.parametrize(
    "module",
    [
        "def state(kept=np.zeros(1)): return kept",
        "ALL = {'a': (np.zeros(1),)}\ndef state(): return ALL['a'][0]",
        "def make():\n    kept = np.zeros(1)\n    return lambda: kept\nstate = make()",
    ],
)
def test_state_is_refused_wherever_the_module_keeps_it(module):
    source = f"{module}\ndef kernel(a):\n    state()[0] += 1\n    a[0] = state()[0]\n"
    assert [problem.code for problem in refusal(source, a=A)] == ["global-state"]
