"""A recursion under `lru_cache` visits each of its arguments once, or these would never end."""

from functools import cache

import numpy as np

from tests.defaults.support import assert_like_python
from tests.support import ALL_TARGETS, assert_matches, generated


def test_a_table_grows_and_lasts_from_call_to_call():
    assert_matches(
        """
        from functools import lru_cache

        @lru_cache(maxsize=None)
        def paths(rows, columns):
            if rows == 0 or columns == 0:
                return 1
            return (paths(rows - 1, columns) + paths(rows, columns - 1)) % 1000003

        def kernel(out, n):
            out[0] = paths(n, n)
            for i in range(50_000):  # deeper than any stack, but for the earlier calls
                out[1] += paths(i, 2)
        """,
        targets=ALL_TARGETS,
        out=np.zeros(2, int),
        n=60,
    )


def test_keys_and_results_of_any_type_through_several_functions():
    @cache
    def price(steps, level, is_up):
        if steps == 0:
            return max(level, 0.0), np.float32(is_up), 1j
        return both(steps - 1, level)

    def both(steps, level):
        up, down = price(steps, level + 0.25, True), price(steps, level - 0.25, False)
        return (up[0] + down[0]) / 2, up[1], up[2] * 1j

    calls = [(50, 1.0), (3, np.inf), (45, -1e12)]
    assert_like_python(lambda steps, level: both(steps, level), calls)


def test_an_error_inside_is_python_s():
    @cache
    def ways(n, k):
        return 1 // (k - 7) if n < 2 else sum(ways(n - step, k) for step in range(1, 3))

    assert_like_python(ways, [(80, 8), (80, 7)], [(120, 8)])


def test_constant_arguments_are_remembered_in_translating():
    @cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert_like_python(lambda x: fibonacci(50) + x, [(1,)])


def test_a_recursion_that_does_not_branch_needs_no_table():
    source = """
        from functools import cache

        @cache
        def steps(n):
            return 0 if n <= 1 else 1 + (steps(n // 2) if n % 2 == 0 else steps(n - 1))

        def kernel(out, n):
            out[0] = steps(n)
        """
    assert "memo[" not in generated(source, out=np.zeros(1, int), n=9)
