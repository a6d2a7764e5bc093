"""Python's identity and state: `is`, caches, defaults, reloads and NumPy's error settings."""

import runpy
from functools import cache, lru_cache

import numpy as np
import pytest

import ndport
from tests.api.support import assert_like_numpy, assert_same

USUAL = (1.0, 2.0)
SAME_AS_USUAL = USUAL
TABLE = np.ones(2)


def test_a_container_is_itself_and_not_its_equal():
    @ndport.jit
    def identities(left, right, pair=USUAL):
        return left is right, left[0] is right[0], pair is SAME_AS_USUAL, left[0] is USUAL

    group = [USUAL, {"a": np.ones(2)}]
    for args in ((group, group), (group, list(group), tuple(list(USUAL))), (group, group)):  # noqa: C414
        assert identities(*args) == identities.py_func(*args)


def test_is_on_a_container_that_was_handed_on_is_refused():
    def handed(p, q, x):
        return (p if x > 0 else q) is p

    with pytest.raises(ndport.Refusal, match="`is` on a tuple"):
        ndport.jit(handed)((1.0, 2.0), (3.0, 4.0), 1.0)


def test_cached_helpers_that_are_pure_compile():
    @lru_cache(maxsize=4)
    def weights(n, power=1):
        return np.arange(n) ** power * TABLE[0], [n]

    @cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert_like_numpy(ndport.jit(lambda n: weights(n, power=2)[0] * fibonacci(n)), 7)
    assert ndport.jit(fibonacci)(7) == 13


def test_a_cache_that_could_show_is_refused():
    @cache
    def zeros(n):
        return np.zeros(n)

    def write(c):
        held = zeros(2) if c > 0 else np.ones(2)
        held[0] += 1
        return held[0]

    with pytest.raises(ndport.Refusal, match="carry state"):
        ndport.jit(write)(1)
    with pytest.raises(TypeError, match="hashable"):
        ndport.jit(lambda a: zeros(a))(np.ones(2))
    read = ndport.jit(lambda: zeros(2).sum())
    assert read() == read() == 0
    zeros(2)[0] = 5
    with pytest.raises(ndport.Refusal, match="holds other values"):
        read()

    gain = 2
    scaled = cache(lambda n: n * gain)
    stale = ndport.jit(lambda n: scaled(n))
    assert stale(3) == stale(3) == 6
    gain = 5
    with pytest.raises(ndport.Refusal, match="globals have changed"):
        stale(3)


def test_a_helper_may_not_change_its_default_list():
    def remember(x, seen=[]):  # noqa: B006
        seen.append(x * TABLE[0])
        return len(seen)

    with pytest.raises(ndport.Refusal, match="list"):
        ndport.jit(lambda x: remember(x))(1.0)


def test_present_defaults_are_used():
    def helper(x, *, shift=1):
        return x + shift

    def function(x, gain=2):
        return helper(x) * gain

    fast = ndport.jit(function)
    assert [fast(1), fast(1)] == [4, 4]
    function.__defaults__ = (3,)
    assert [fast(1), fast(1)] == [6, 6]
    helper.__kwdefaults__["shift"] = 2
    assert fast(1) == 9
    fast.__defaults__ = (10, 4)
    assert [fast(), fast(1), fast(gain=1)] == [48, 12, 12]


def test_a_reload_in_place_runs_the_new_body(tmp_path):
    def define(number, parameters, body):
        (path := tmp_path / f"model_{number}.py").write_text(
            f"import ndport\n@ndport.jit\ndef step({parameters}):\n    return {body}\n"
        )
        return runpy.run_path(str(path))["step"]

    step = define(1, "x, y", "x - y")
    outer = ndport.jit(lambda: step(5, 1))
    assert [step(5, 1), step(5, 1), outer(), outer()] == [4] * 4
    step.__code__ = define(2, "x, y", "x * y").__code__
    assert [step(5, 1), outer()] == [5, 5]
    other = define(3, "y, x", "x + 10 * y")
    for name in ("__code__", "__defaults__", "__dict__"):
        setattr(step, name, getattr(other, name))
    assert [step(x=5, y=1), outer()] == [15, 51]
    step.py_func.__code__ = define(4, "a, b, c", "a + b + c").py_func.__code__
    assert step(1, 2, 3) == 6


def test_a_callers_error_settings_are_not_ignored():
    ratio, gemm = ndport.jit(lambda a, b: a / b), ndport.load("gemm")
    one, zero = np.ones((1, 1)), np.zeros((1, 1))
    assert ratio(one, zero) == ratio(one, zero) == np.inf
    with np.errstate(divide="raise"):
        with pytest.warns(UserWarning, match="plain Python"), pytest.raises(FloatingPointError):
            ratio(one, zero)
        assert_same(ratio(one, one), one)
        with pytest.raises(ndport.Refusal, match="divide='raise'"):
            gemm(1.0, 1.0, zero, one, one)
    assert ratio(one, zero) == np.inf


def test_a_result_is_the_callers_array_where_it_is_in_python():
    @ndport.jit
    def maybe(a, c, steps):
        y = a if c > 0 else 2 * a
        z = a[1:] if c > 1 else a[1:] + 1
        u = a
        for _ in range(steps):
            u = u * 2
        return y, z, u

    a = np.arange(3.0)
    for args in ((0, 2), (1, 1), (2, 0)):
        ours, theirs = maybe(a, *args), maybe.py_func(a, *args)
        assert_same(ours, theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert (one is a, np.shares_memory(one, a)) == (other is a, np.shares_memory(other, a))


@pytest.mark.parametrize("target", ["c", "cpp", "fortran"])
def test_any_byte_but_zero_is_true(target):
    sorts = target == "c"  # which takes long to compile, and reads the mask as the rest does

    def uses(mask, other, image, marks):
        for i in range(len(marks)):
            if image[i] > 150:
                marks[i] = False
        marks[image == 1] = False
        np.putmask(marks, image == 2, False)
        np.copyto(marks, False, where=image == 3)
        np.logical_not(other, out=marks, where=image == 4)
        numbers = mask.sum(), (~mask).sum(), (mask == other).sum(), np.argmax(mask), marks.sum()
        ordered = np.sort(mask) if sorts else mask
        return numbers, image[mask], mask * image, mask ^ other, ordered, np.cumsum(mask)

    def arguments():
        raw = np.resize(np.uint8([0, 2, 255, 1, 128, 0, 254]), 200)
        return raw.view(bool), (raw > 100), np.arange(200.0), raw.copy().view(bool)

    ours, theirs = arguments(), arguments()
    *results, ordered, running = ndport.jit(uses, target=target)(*ours)
    *expected, _, totals = uses(*theirs)
    assert_same([*results, running], [*expected, totals])
    assert ordered.tolist() == (sorted if sorts else list)(ours[0].tolist())
    assert [each.tobytes() for each in ours] == [each.tobytes() for each in theirs]
