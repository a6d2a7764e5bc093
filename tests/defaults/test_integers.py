"""A Python integer gives the exact result, or OverflowError."""

import itertools
import math
import sys

import numpy as np

import ndport
from tests.defaults.support import assert_like_python, outcome
from tests.support import ALL_TARGETS, assert_fails, assert_matches, generated

MOST, LEAST = 2**63 - 1, -(2**63)
EDGES = (LEAST, LEAST + 1, -(2**32), -3, -1, 0, 1, 2, 62, 63, 3_037_000_500, MOST - 1, MOST)


def test_a_recurrence_is_exact_for_as_long_as_it_fits():
    def fibonacci(n):
        a, b = 0, 1
        for _ in range(n):
            a, b = b, a + b
        return a, a / b

    assert_like_python(fibonacci, [(10,), (91,)], [(92,), (100,)], ALL_TARGETS)


def test_each_operator_at_the_ends_of_the_range():
    def apply(which, numbers):
        a, b = int(numbers[0]), int(numbers[1])
        if which == 0:
            return a + b
        if which == 1:
            return a - b
        if which == 2:
            return a * b
        if which == 3:
            return a // b
        if which == 4:
            return abs(a) if b else abs(~a)
        if which == 5:
            return 5 - a
        if which == 6:
            return ~a - 1
        if which == 7:
            return (a - b) ** 2
        if which == 8:
            return a ** (b % 70)
        if which == 9:
            return (a * 3) ^ b
        if which == 10:
            return (a * b) & b
        return a << (b % 70)

    def is_too_large(call):
        found = outcome(apply, call)
        return found is not ZeroDivisionError and not LEAST <= found[0] <= MOST

    pairs = [np.array(pair) for pair in itertools.product(EDGES, repeat=2)]
    calls = [(which, pair) for which in range(12) for pair in pairs]
    # An operand that outgrows 64 bits may raise too, although the result fits.
    fitting = [
        call
        for call in calls
        if not is_too_large(call)
        and (call[0] not in (7, 9, 10) or max(map(abs, call[1].tolist())) < 2**31)
    ]
    assert_like_python(apply, fitting, list(filter(is_too_large, calls)), ALL_TARGETS)


def test_what_is_reduced_at_once_stays_exact():
    def mix(seed, n, modulus, mask):
        h = seed
        for i in range(n):
            h = (h * 6364136223846793005 + i) & mask
            h = (h ^ (h << 13) ^ (h << (i + 20))) & 0xFFFFFFFFFFFF
            h = (h * 2**40 * 2**40 + 1) % modulus
            h += (h * 6364136223846793005 >> 33) & 0x7FFFFFFF
        return h

    assert_like_python(mix, [(12345, 50, 2**61 - 1, 2**62 - 1), (MOST, 3, 97, 255)])


def test_terms_may_cancel_and_a_product_may_become_a_float():
    def spread(a, b):
        return (a - b) * (a - b), a * a * a * b / 1e9

    assert_like_python(spread, [(3, 4), (2**40 + 3, 2**40), (3_000_000, 1000)])


def test_the_terms_of_a_comparison_stay_on_their_sides():
    def count(i, j, limit):
        best, near = -sys.maxsize, 0
        for k in range(i, j):
            if k - 2 > best:
                best = k - 2
            if j - k <= limit:
                near += 1
        return best, near

    assert_like_python(count, [(5, 9, 2), (5, 9, MOST), (-9, -5, LEAST)], targets=ALL_TARGETS)


def test_an_integer_is_compared_with_a_float_exactly():
    def relate(n, x):
        return n == x, n < x, x <= n

    pairs = itertools.product(
        (3, 2**53 + 1, -(2**53) - 1, MOST, LEAST), (3.0, 2.0**53, -(2.0**53), 2.0**63)
    )
    assert_like_python(relate, list(pairs))


def test_a_range_may_have_any_step():
    def pick(x, start, stop, step):
        total = 0.0
        for i in range(start, min(stop, len(x)), step):
            total += x[i]
        return total, len(range(0, stop, 3))

    x = np.arange(9.0)
    assert_like_python(pick, [(x, 1, 7, 2), (x, 2, MOST, MOST), (x, 5, -3, -MOST)])


def test_a_huge_bound_of_a_returned_slice_allocates_nothing():
    x = np.arange(9.0)
    assert_like_python(lambda x, k: x[-k:].copy(), [(x, 7), (x, MOST), (x, 2**50)])


def test_an_untaken_arm_does_not_overflow():
    def cube(numbers):
        n = int(numbers[0])
        return n * n * n if abs(n) < 1000 else 0, n < 1000 and n * n > 5

    assert_like_python(cube, [(np.array([7]),), (np.array([2**50]),)])


def test_a_sentinel_that_the_data_leaves_a_python_int_does_not_wrap():
    def next_after_least(a):
        best = sys.maxsize
        for value in a:
            best = min(best, value)
        return best + 1

    assert_like_python(next_after_least, [(np.array([4, 2]),)], [(np.array([], int),)])


def test_numpy_s_own_integers_still_wrap():
    def wrapped(a):
        return (
            np.abs(a[0]) < 0,
            a[1] ** a[2] > 0,
            a[1] * a[1] * a[0],
            np.gcd(a[0], a[2]),
            int(a[0]).bit_length(),
            math.floor(a[0] + 1),
        )

    assert_like_python(wrapped, [(np.array([LEAST, 3, 40]),)])


def test_an_index_that_wraps_into_range_is_out_of_range():
    def pick(a, keys):
        return a[int(keys[0]) * 4 + 1]

    a = np.arange(9.0)
    assert_like_python(pick, [(a, np.array([key])) for key in (1, -2, 2, 2**62, LEAST)])


def test_a_huge_unsigned_index_does_not_count_from_the_end():
    def before(a, keys):
        return a[: keys[0] - 1].sum()

    assert_like_python(before, [(np.arange(4.0), np.array([key], np.uint64)) for key in (2, 0)])


def test_an_integer_that_goes_to_the_library_is_tested():
    def shift(a, keys):
        n = int(keys[0])
        return np.trace(a, n * n * 4)

    assert_like_python(shift, [(np.eye(3), np.array([0]))], [(np.eye(3), np.array([2**31]))])


def test_counters_and_index_arithmetic_need_no_test():
    source = """
        def kernel(a, out):
            count, last = 0, -1
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    if a[i, j] > 0:
                        count += 1
                        last = max(last, i * a.shape[1] + j)
            out[0] = (count + 1) * 2 + last
        """
    text = generated(source, a=np.ones((3, 4)), out=np.zeros(1, int))
    assert "Error" not in text.replace("IndexError", "")


STRIDED = """
    def kernel(out, stride):
        for i in range(len(out)):
            out[i] = i * stride + 1
    """


def test_arguments_are_limited_once_on_entry():
    inputs = {"out": np.zeros(5, int), "stride": 3}
    text = assert_matches(STRIDED, **inputs, also=[{"stride": 10**17}]).files["kernel_fp64.c"]
    assert "omp simd" in text
    assert_fails(STRIDED, "too large", out=np.zeros(5, int), stride=2**62, targets=ALL_TARGETS)


def test_a_preset_with_large_arguments_gets_exact_tests():
    assert_matches(STRIDED, out=np.zeros(3, int), stride=2**62 - 1)


def test_where_treats_an_integer_that_does_not_fit_as_the_installed_numpy_does():
    def kernel(a, n):
        return np.where(a > 1, a, n)

    a = np.arange(4, dtype=np.uint8)
    assert_like_python(kernel, [(a, 7), (a, 300), (a, -1)])


def test_a_quotient_of_integers_is_rounded_once():
    def divide(numbers, n):
        a, b = int(numbers[0]), int(numbers[1])
        return a / b, a / 3, 7 / b, a / -4, [i / n for i in range(len(numbers))][-1]

    drawn = np.random.default_rng(0).integers(LEAST, MOST, (300, 2)) >> np.arange(300)[:, None] % 12
    ties = [(3 * (2**53 + 1), 3), (3 * (2**53 + 3), -3), (3 * (2**53 + 1) + 1, 3)]
    pairs = [*itertools.product(EDGES, repeat=2), *ties, *drawn]
    jitted = ndport.jit(divide)
    for call in ((np.array(pair), n) for pair in pairs for n in (3, 2**53 + 1)):
        assert str(outcome(jitted, call)) == str(outcome(divide, call))


def test_a_quotient_of_small_integers_is_a_plain_division():
    source = """
        def kernel(a, out):
            for i in range(len(out)):
                out[i] = (i + 1) / len(out) + i / a.size
        """
    assert "ratio" not in generated(source, a=np.ones((3, 4)), out=np.zeros(5))


def test_a_product_beyond_64_bits_is_still_divided():
    assert_like_python(lambda n, m: n * n * n / m, [(3, 7), (2**40, 3), (2**21 - 1, 2**53 + 1)])


def test_a_floor_division_needs_no_room_for_its_offset():
    def count(numbers):
        n = int(numbers[0])
        return len(range(n, 0, 3)), len(range(0, n, 3)), (n + 2) // 7, (2 - n) // 7

    ends = (*range(-MOST, -MOST + 8), *range(-8, 8), *range(MOST - 8, MOST + 1))
    assert_like_python(count, [(np.array([n]),) for n in ends])


def test_a_power_of_what_may_be_a_python_int_is_python_s():
    def power(a, cap, k):
        return min(a[0], cap) ** k

    a = np.array([5])
    assert_like_python(power, [(a, 3, 2), (a, 3, -2), (a, 9, -2), (a, 9, 40)], [(a, 3, 40)])


def test_our_own_tests_do_not_overflow_where_the_user_s_numbers_fit():
    def narrow(a, numbers):
        i, j = int(numbers[0]), int(numbers[1])
        return a + (i - j), 1 << (i - j + 3), np.divmod(1 - (i - j) * 2, a)

    a = np.uint8([3])
    assert_like_python(narrow, [(a, np.array(pair)) for pair in ([MOST] * 2, [LEAST] * 2, [5, 7])])


def test_a_list_of_unsigned_integers_does_not_wrap():
    fitting, beyond = np.uint64([1, MOST]), np.uint64([1, 2**63])
    assert_like_python(lambda a: a.tolist(), [(fitting,), (fitting[:0],)], [(beyond,)])
