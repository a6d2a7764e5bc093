"""Helpers that become procedures, and the general version of a kernel."""

import numpy as np

from tests.support import ALL_TARGETS, assert_matches, generated

RNG = np.random.default_rng(6)


def test_recursion_to_a_run_time_depth():
    source = """
        def pairwise(x):
            if len(x) <= 2:
                return x.sum()
            return pairwise(x[: len(x) // 2]) + pairwise(x[len(x) // 2 :])

        def smoothed(x):
            if len(x) < 2:
                return x * 1.0
            result = x.copy()
            result[: len(x) // 2] += smoothed(x[1::2])
            return result

        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        def kernel(a, out):
            out[:] = smoothed(a) + pairwise(a) + fibonacci(len(a) % 12)
        """
    shorter = {"a": RNG.normal(size=1), "out": np.zeros(1)}
    assert_matches(
        source, a=RNG.normal(size=23), out=np.zeros(23), targets=ALL_TARGETS, also=[shorter]
    )


def test_recursion_over_a_static_list():
    source = """
        def descend(levels, depth):
            if depth == len(levels) - 1 or levels[depth][0] > 50:
                return levels[depth].sum()
            return 2 * descend(levels, depth + 1)

        def kernel(a):
            a[0] = descend([a, a[1:] * 99, a[2:]], 0)
        """
    assert_matches(source, a=np.arange(5.0), also=[{"a": np.zeros(5)}])


def test_a_helper_that_is_called_often_is_printed_once():
    layers = "".join(f"    x = layer(x, {'wv'[n % 2]}, {n % 2})\n" for n in range(40))
    source = f"""
def layer(x, weight, gain):
    y = np.tanh(x @ weight)
    for i in range(len(y)):
        y[i] -= y[i].mean() * gain
    return y

def kernel(x, w, v, out):
{layers}    out[:] = x
"""
    inputs = {"x": RNG.normal(size=(3, 5)), "out": np.zeros((3, 5))}
    inputs |= {"w": RNG.normal(size=(5, 6)) / 3, "v": RNG.normal(size=(6, 5)) / 3}
    assert_matches(source, **inputs)
    assert generated(source, **inputs).count("= tanh(") <= 4


def test_arguments_that_no_preset_has_take_the_general_version():
    source = """
        def kernel(a, out, lag, stride):
            for i in range(3):
                out[i] = a[i * stride + lag]
        """
    inputs = {"a": np.arange(9.0), "out": np.zeros(3), "lag": 1, "stride": 1}
    assert_matches(source, also=[{"lag": -2}, {"stride": -3}, {"stride": 2}], **inputs)
    assert "kernel_general" in generated(source, **inputs)
