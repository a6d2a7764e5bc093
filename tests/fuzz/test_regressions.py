"""Faults that the fuzzer found, shrunk."""

from dataclasses import replace

import numpy as np
import pytest

from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.options import Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.driver import run_passes
from ndport.translator.result_forms import Returns
from ndport.translator.targets.common.legalise import legalise
from tests.fuzz.interpreter import Interpreter
from tests.support import (
    ALL_TARGETS,
    PLAIN,
    TUNED,
    UNOPTIMISED,
    assert_fails,
    assert_matches,
    kernel_signature,
    translated,
)


@pytest.mark.parametrize("options", [UNOPTIMISED, PLAIN])
def test_fortran_accepts_a_subscript_that_an_empty_inner_loop_protects(options):
    assert_matches(
        """
        def kernel(a, b):
            for i in range(a.shape[0]):
                for j in range(i):
                    a[j, i - 1] += a[i - 1, j]
            for i in range(4):
                for j in range(i + 1, 4):
                    b[i + 1, j] += b[j, i]
        """,
        targets=("fortran",),
        options=options,
        shapes={"b": "(4, 4)"},
        a=np.arange(25.0).reshape(5, 5),
        b=np.arange(16.0).reshape(4, 4),
    )


def test_an_array_of_one_branch_says_nothing_of_the_sizes_on_another():
    assert_matches(
        """
        def kernel(a, k):
            if k >= 3:
                part = a[:k] * 1j
            else:
                part = a[:k]
            part += 1
        """,
        also=[{"k": -2}, {"k": 4}],
        a=np.arange(7.0),
        k=2,
    )


def test_a_procedure_raises_for_a_negative_extent_of_its_result():
    calls = "    a[0] += ramp(a, k).sum()\n" * 9
    source = f"""
def ramp(a, k):
    made = np.zeros(k)
    for i in range(k):
        made[i] = np.tanh(a[0] * i) + (a * i).mean() - np.abs(a - i).max() + a.std()
    return made

def kernel(a, k):
{calls}"""
    assert "ramp(" in assert_matches(source, a=np.ones(3), k=2).files["kernel_fp64.c"]
    assert_fails(source, "is negative", a=np.ones(3), k=-2)


def test_a_mask_of_length_zero_fits_any_axis():
    source = """
        def kernel(a, m, out, k, n):
            mask = m[:n] > 0
            out[0] = a[:k][mask].sum() + a[:k][mask, 1].sum()
            a[:k][mask] *= 2
            a[:k][mask] = a[:k][mask] + 1
            a[:k, 0][mask] = 7
        """
    inputs = {"a": np.arange(15.0).reshape(5, 3), "m": np.ones(6), "out": np.ones(1), "k": 3}
    assert_matches(source, targets=ALL_TARGETS, also=[{"n": 0}], n=3, **inputs)
    assert_fails(source, "a mask of length", n=2, **inputs)


def test_a_loop_that_allocates_in_the_end_has_no_threads():
    assert_matches(
        """
        def kernel(a, k):
            trips = 0
            while trips < k:
                trips += 1
                mask = 1 <= a[:, -2::-1, trips::-1]
                a[:, 1:, trips::-1][mask] = 1
        """,
        targets=ALL_TARGETS,
        options=TUNED,
        a=np.arange(216.0).reshape(6, 6, 6) % 3,
        k=2,
    )


def test_a_comparison_with_a_hidden_zero_builds_without_a_warning():
    assert_matches(
        """
        def kernel(a, b, out):
            for i in range(len(a)):
                out[i, 0] = a[i] >= 0 * b[i]
                out[i, 1] = b[i] - b[i] > a[i]
                out[i, 2] = a[i] < (b[i] ^ b[i])
                out[i, 3] = a[i] >= (b[i] & 0)
        """,
        targets=ALL_TARGETS,
        a=np.arange(5, dtype=np.uint32),
        b=np.arange(5, dtype=np.uint8),
        out=np.ones((5, 4)),
    )


@pytest.mark.parametrize("options", [UNOPTIMISED, TUNED])
def test_a_copy_between_strides_of_one_array_goes_in_the_order_of_numpy(options):
    assert_matches(
        """
        def kernel(m, x, lines, n):
            m[0, 1, :] = m[0, :, 3]
            m[1, :, 3] = m[1, 1, :]
            for i in range(n):
                m[2, i, :] = m[2, :, i]
                m[3, i, ::-1] = m[3, ::-1, n - 1 - i]
            x[0, : 2 * n : 2] = x[0, :n]
            x[1, :n] = x[1, : 2 * n : 2]
            np.copyto(x[2, : 2 * n : 2], x[2, :n])
            for row in range(3, len(x)):
                start, step, other, stride = lines[row]
                x[row, start::step][:n] = x[row, other::stride][:n]
        """,
        targets=ALL_TARGETS,
        options=options,
        shapes={"lines": "(R, 4)", "x": "(R, 24)"},
        m=np.arange(64.0).reshape(4, 4, 4),
        x=np.arange(24.0) + np.zeros((300, 1)),
        lines=np.add(np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 3], (300, 4)), [12, 0] * 2),
        n=3,
        also=[{"n": 0}, {"n": 1}],
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_comparison_with_a_narrow_complement_builds_without_a_warning(dtype):
    ones = np.iinfo(dtype).max
    assert_matches(
        f"""
        def kernel(a, b, out):
            out[0] = ~a <= b
            out[1] = {ones} - a > b
            out[2] = a ^ {ones} == 3
            out[3] = ~a ^ b != a
            out[4] = ~(a + b) // 3 - ~a * ~b
            out[5] = (~a >> 2) + ~~b
        """,
        targets=ALL_TARGETS,
        shapes={"out": "(6, 4)", "a": "(4,)", "b": "(4,)"},
        a=np.array([0, 7, ones - 3, ones], dtype),
        b=np.array([ones, 2, 3, 9], dtype),
        out=np.ones((6, 4)),
    )


def test_fortran_converts_one_mask_to_floats_of_two_widths():
    assert_matches(
        """
        def kernel(keys, limits, a):
            found = keys * 1.0 == 7.0
            a[:] = np.where(found > limits, found, a)
        """,
        targets=("fortran",),
        exact=True,
        keys=np.arange(40),
        limits=np.full(40, 0.5, np.float32),
        a=np.full(40, 1 + 2.0**-52),
    )


def test_a_negative_power_may_be_subnormal():
    assert_matches(
        """
        def kernel(a, out):
            out[0], out[1], out[2] = a**-2 > 0, a**-1.5 > 0, a**-7 > 0
        """,
        a=np.array([2.0**513, 2.0**690, 2.0**150, -(2.0**513), -0.0, np.inf, -np.inf]),
        out=np.zeros((3, 7), bool),
    )


def test_a_masked_product_reaches_a_library_function():
    assert_matches(
        """
        def kernel(out, n):
            out[0], out[1] = np.modf((n * 257 + 3) % 128)
            out[2] = len(range(1, n, 2**63 - 1)) + len(range(n, 128, 3))
        """,
        exact=True,
        also=[{"n": 2**63 - 1}, {"n": 2**62}],
        out=np.zeros(3),
        n=5,
    )


def test_a_product_that_fits_is_rounded_once():
    assert_matches(
        """
        def kernel(a, out):
            for i in range(len(a)):
                out[i] = float(int(a[i]) * 3)
        """,
        exact=True,
        a=np.array([2**53 + 1, 2**60 + 129, -(2**57) - 17, 0]),
        out=np.zeros(4),
    )


def test_frequencies_of_a_negative_count():
    source = "def kernel(out, n):\n    out[0] = np.fft.fftfreq(n).sum()"
    assert_fails(source, "negative dimensions", out=np.zeros(1), n=-2)


def test_a_workspace_whose_size_depends_on_a_power():
    assert_matches(
        """
        def kernel(out, base, count):
            grid = np.mgrid[0:base, 0 : base**count][1]
            for i in range(count):
                out[: base**i] += np.cumsum(grid[:, : base**i], axis=1).sum(0)
        """,
        targets=ALL_TARGETS,
        also=[{"base": 3, "count": 2}],
        out=np.zeros(16),
        base=2,
        count=4,
    )


def test_an_empty_array_is_partitioned_anywhere():
    source = "def kernel(a, out, n):\n    out[0] = np.partition(a[:n], 2).sum()"
    assert_matches(source, also=[{"n": 0}], a=np.arange(5.0), out=np.ones(1), n=4)
    assert_fails(source, "kth is out of bounds", a=np.arange(5.0), out=np.ones(1), n=2)


def test_a_convolution_without_taps_leaves_its_target_alone():
    source = """
        def kernel(image, taps, out, width, count):
            for row in range(image.shape[0]):
                for channel in range(2):
                    for k in range(count):
                        for x in range(width):
                            out[channel, x] += image[row, x + k] * taps[channel, row, k]
        """
    inputs = {"image": np.ones((3, 9)), "taps": np.ones((2, 3, 3)), "out": np.ones((2, 6))}
    assert_matches(source, also=[{"width": 10**7, "count": 0}], width=6, count=3, **inputs)


def test_placing_no_values():
    source = "def kernel(a, n):\n    np.place(a, a > 1, a[:n] * 2)"
    assert_matches(source, also=[{"a": np.zeros(3), "n": 0}], a=np.arange(3.0), n=2)
    assert_fails(source, "empty array", a=np.arange(3.0), n=0)


def test_interpolating_no_values_between_no_points():
    source = "def kernel(a, n, m):\n    a[:n] = np.interp(a[:n], a[:m], a[:m] * 2)"
    assert_fails(source, "no points", a=np.arange(4.0), n=1, m=0)
    if np.lib.NumpyVersion(np.__version__) < "2.5.0":
        assert_fails(source, "no points", a=np.arange(4.0), n=0, m=0)
    else:
        assert_matches(source, also=[{"n": 0, "m": 0}], a=np.arange(4.0), n=2, m=3)


def test_a_large_constant_is_reduced_before_it_is_added_to_a_remainder():
    source = "def kernel(out, h, m):\n    out[0] = (int(out[1]) * 31 + 9223372036854775807) % m"
    assert_matches(source, out=np.array([0, 2**60]), h=0, m=-2147483649)


def test_the_quantile_of_no_integers_that_skips_nan():
    source = "def kernel(a, out):\n    out[:] = np.nanquantile(a, 0.5, axis=0)"
    inputs = {"a": np.arange(6).reshape(2, 3), "out": np.zeros(3)}
    assert_matches(source, also=[{"a": np.zeros((0, 3), int)}], **inputs)


def test_gcc_finds_no_overflow_in_a_general_version():
    assert_matches(
        """
        def kernel(z, a, total, out, N, M, stride):
            for i in range(M - 3):
                x = -z[:i]
                for j in range(1, N - 1, stride):
                    last = -a[i, j + 1]
                    a[:i] += 2
                    x = x + (x[:] + (0.5 - 2j))
                    total[0] += last
                out[:i] += x
        """,
        shapes=dict.fromkeys(("z", "a", "out"), "(M, N)"),
        z=np.ones((5, 6), np.complex64),
        a=np.ones((5, 6), np.uint8),
        total=np.zeros(1, np.uint8),
        out=np.zeros((5, 6), np.complex64),
        N=6,
        M=5,
        stride=2,
    )


def test_time_steps_over_a_triangle_are_not_skewed():
    source = """
        def kernel(a, steps):
            for _ in range(steps):
                for i in range(a.shape[0]):
                    for j in range(i, a.shape[1]):
                        a[i, j] += 1
        """
    assert_matches(source, options=TUNED, a=np.zeros((4, 5)), steps=3)


def assert_reads_inside(source, shapes, inputs):
    """The interpreter traps a read outside an array, which compiled code may survive."""
    with kernel_signature(source, shapes=shapes, **inputs) as signature:
        program, _ = evaluate_kernel(replace(signature, presets={}), PLAIN)
    assert Interpreter(legalise(run_passes(pipeline.NATIVE, program, PLAIN))).run(inputs) is None


def test_an_operand_is_not_packed_for_a_product_of_no_points():
    source = """
        def kernel(out, taps, x, N, K, width):
            for i in range(N):
                for j in range(width):
                    for k in range(K):
                        for c in range(N):
                            out[i, j + k] += abs(x[c, j]) * taps[c, i, k]
        """
    shapes = {"out": "(N, M)", "taps": "(N, N, K)", "x": "(N, M)"}
    arrays = {"out": np.ones((2, 3)), "taps": np.ones((2, 2, 0)), "x": np.ones((2, 3))}
    assert_reads_inside(source, shapes, arrays | {"N": 2, "M": 3, "K": 0, "width": 9})


def test_a_column_is_not_read_for_a_store_of_nothing():
    source = "def kernel(a, n):\n    for i in range(n):\n        a[:, i:] = a[:, i % 3][:, None]"
    inputs = {"a": np.eye(4, 3), "N": 4, "n": 5}
    assert_reads_inside(source, {"a": "(N, 3)"}, inputs)
    assert inputs["a"].tolist() == [[1] * 3, *[[0] * 3] * 3]


def test_a_test_of_shapes_stays_behind_an_index_in_a_helper():
    source = """
        def rows(a, b, n):
            last = b[2:][-1]
            for i in range(n):
                return a[:1:-1] + 1

        def kernel(a, b, out, n):
            out[2:] = rows(a, b, n)
        """
    shapes = {"a": "(N, N)", "out": "(N, N)", "b": "(N,)"}
    one = np.ones((1, 1))
    assert_fails(source, "index -1", shapes=shapes, a=one, b=np.ones(1), out=one, n=1)


def test_a_16_bit_factor_puts_no_limit_on_the_arguments():
    source = "def kernel(a, k):\n    return int(a[0]) * k * k"
    assert_matches(source, also=[{"k": 2**24}], a=np.int16([3, 4]), k=5)


def test_numba_negates_a_quotient_and_not_its_dividend():
    source = "def kernel(a, out):\n    out[:] = np.fft.ifftshift(a)"
    text = translated(source, targets=("numba",), a=np.zeros(3), out=np.zeros(3)).files.popitem()[1]
    names, out = {}, np.zeros(3)
    exec(text.replace("from numba import njit", "njit = lambda **_: lambda f: f"), names)
    names["kernel"](np.arange(3.0), out)
    assert out.tolist() == [1, 2, 0]


def test_a_truncated_float_comes_back_without_a_sign():
    source = """
        import math
        def kernel(a, out):
            whole = a.astype(np.int32)
            out[:] = whole / a
            out[0] = math.ceil(a[0])
            out[1] = float(int(a[1])) * 2
        """
    assert_matches(source, targets=ALL_TARGETS, exact=True, a=np.full(4, -0.5), out=np.ones(4))


def test_a_result_is_not_stored_over_the_argument_that_the_presets_return():
    source, a = "def kernel(a, step):\n    return a[::step]", np.arange(4.0)
    assert_matches(source, also=[{"a": np.ones(4), "step": -1}], a=a, step=1)
    with pytest.raises(AssertionError, match="is not `a`"):
        assert_matches(source, also=[{"step": -1}], a=a, step=1)


def test_a_shifted_sum_fits_although_its_shifted_terms_are_vast():
    source = """
        def kernel(out, k, n, count):
            out[0] = (n * k - n) << 63
            out[1] = (n * k - n - 1) << count
        """
    inputs = {"out": np.ones(2, np.int64), "n": 1 - 2**63, "count": 63}
    assert_matches(source, k=1, **inputs)
    assert_fails(source, "outgrows 64 bits", k=2, **inputs)
    assert_fails(source, "outgrows 64 bits", **inputs | {"k": 1, "count": 64})


def test_a_level_is_tested_before_an_empty_array():
    source = "def kernel(a, level):\n    return np.quantile(a, level)"
    with kernel_signature(source, a=np.ones(3), level=0.5, shapes={"a": "(N,)"}, N=3) as signature:
        program, _ = evaluate_kernel(signature, PLAIN)
    program = legalise(run_passes(pipeline.NATIVE, program, PLAIN))
    outputs = {each.name: np.ones(1) for each in program.signature.arguments if each.output}
    failure = Interpreter(program).run({"a": np.ones(0), "N": 0, "level": -1.5} | outputs)
    assert failure.exception == "ValueError"


def test_angles_in_single_precision_are_scaled_as_in_numpy():
    source = "def kernel(x):\n    return np.rad2deg(x), np.deg2rad(x)"
    assert_matches(source, exact=True, x=np.arange(1, 9, dtype=np.float32))


def test_a_call_unlike_the_presets_rounds_no_wider_float_into_an_output():
    source = """
        def kernel(a, k):
            total = 1
            for _ in range(k % 2):
                total = total + a[0]
            return np.sqrt(total + k + 3)
        """
    with kernel_signature(source, a=np.int16([3]), k=1) as signature:
        program, warnings = evaluate_kernel(signature, PLAIN)
    run = Interpreter(legalise(run_passes(pipeline.NATIVE, program, PLAIN))).run
    values = {"a": np.int16([3]), "ret_arr0": np.zeros(1, np.float32)}
    assert run(values | {"k": 0}) is None and values["ret_arr0"] == 2 and not warnings
    assert "does not fit the output" in run(values | {"k": 2}).text


def test_a_narrow_update_that_cancels_compiles_without_a_warning():
    assert_matches("def kernel(a):\n    a.T[:] -= 3 + a.T", a=np.int16([[1, 32767], [-5, 0]]))


def test_a_check_that_is_hoisted_above_the_test_of_an_integer_does_not_replace_it():
    source = "def kernel(a, n):\n    a[:] = np.divmod(max(n - (2**63 - 1), -5), a)[0]"
    values = {"a": np.ones(2, np.uint64), "n": -(2**63), "N": 2}
    with kernel_signature(source, shapes={"a": "(N,)"}, **values) as signature:
        program, _ = evaluate_kernel(replace(signature, presets={}, returns=Returns()), PLAIN)
    program = legalise(run_passes(pipeline.NATIVE, program, PLAIN))
    assert Interpreter(program).run(values).exception == "OverflowError"


def test_an_empty_run_time_container_is_false_to_every_function_that_asks():
    source = """
        import collections, operator

        class Bag:
            def __len__(self):
                return 0

        def kernel(a, out):
            items = [int(x) for x in a if x > 9]
            others = set(items), collections.deque(items), Bag()
            for at, each in enumerate((items, *others)):
                out[at] = bool(each), operator.truth(each), operator.not_(each), any([each])
        """
    assert_matches(source, a=np.arange(3), out=np.full((4, 4), 7))


def test_a_slice_of_a_list_that_starts_past_its_end_appends():
    source = """
        def kernel(a, n):
            items = a.tolist()
            items[n:] = [7]
            a[:2] = len(items), items[-1]
        """
    assert_matches(source, a=np.arange(3), n=5)


def test_a_container_that_leaves_early_lacks_the_changes_that_come_later():
    source = """
        class Cell:
            def __init__(self, level):
                self.level = level

        def replaced(x):
            items, table, cell = [2.0], {"a": 2.0}, Cell(2.0)
            if x < 1:
                return items, table, cell
            items[0] = table["a"] = cell.level = 1.0
            return items, table, cell

        def grown(x):
            items = [2.0]
            if x < 1:
                return items
            items.append(x)
            return items

        def kernel(out, x):
            items, table, cell = replaced(x)
            for _ in range(len(out)):
                last = Cell(cell.level + x)
                if x < 1:
                    break
                last.level += 1.0
            out[:] = items[0], table["a"], cell.level, len(grown(x)), last.level
        """
    assert_matches(source, out=np.zeros(5), x=0.5, also=[{"x": 3.0}])


def test_a_short_loop_far_from_zero_is_not_too_large():
    source = """
        def kernel(k, big):
            total = 0
            for i in range(big, big + k):
                total += i
            scaled = total * big
            return scaled
        """
    assert_matches(source, k=2, big=-32769, also=[{"k": 3, "big": 2**24 + 1}])


def test_a_name_that_is_a_float_on_another_path_is_an_index_on_this_one():
    source = """
        def kernel(a, out, k):
            at = 1
            for _ in range(k):
                at = a[0]
            out[0] = len(range(at, 6)) + a[at]
        """
    assert_matches(source, a=np.arange(4.0), out=np.zeros(1), k=0)


def test_no_integers_may_be_raised_to_a_negative_power():
    source = """
        def kernel(a, out, power):
            out[0] = np.sum(np.flatnonzero(a) ** power)
        """
    inputs = {"a": np.ones(3), "out": np.zeros(1), "power": 2}
    assert_matches(source, **inputs, also=[{"a": np.zeros(3), "power": -1}])


def test_a_function_that_a_loop_defines_is_not_carried_to_the_next_trip():
    source = """
        def kernel(a, out):
            for value in a:
                def reached(t):
                    return t - value
                reached.terminal = True
                out[0] += reached(2.0)
        """
    assert_matches(source, a=np.arange(3.0), out=np.zeros(1))


def test_scipy_solves_for_no_columns_whatever_the_matrix():
    source = """
        import scipy.linalg
        def kernel(a, b, out):
            out[0] = scipy.linalg.solve(a, b).size + scipy.linalg.solve_triangular(a, b).size + 1
        """
    assert_matches(source, a=np.zeros((2, 2)), b=np.zeros((2, 0)), out=np.zeros(1))


def test_fromiter_takes_a_count_that_the_run_decides():
    source = """
        def kernel(out, n, count):
            out[0] = np.fromiter((i + 1 for i in range(n)), np.int64, count).sum()
        """
    assert_matches(source, out=np.zeros(1), n=4, count=2, also=[{"count": -1}, {"count": -2}])


def test_a_product_stays_in_a_loop_that_alone_makes_its_depth_a_length():
    source = """
        def kernel(a, out):
            for i in range(len(a) - 2):
                out += a[:, 3:] @ a[:, :2:-1].T
        """
    square = {"a": np.ones((2, 2)), "out": np.ones((2, 2))}
    shapes = dict.fromkeys(square, "(N, N)")
    inputs = {"a": np.ones((9, 9)), "out": np.ones((9, 9))}
    with kernel_signature(source, shapes=shapes, **inputs) as signature:
        program, _ = evaluate_kernel(replace(signature, presets={}), PLAIN)
    program = run_passes(pipeline.NATIVE, program, Options())
    assert Interpreter(program).run({**square, "N": 2}) is None
    assert (square["out"] == 1).all()


def test_the_workspace_is_measured_without_overflow():
    source = """
        def kernel(a, k, big):
            if len(a) <= k - big:
                a[2::-1, k] += a[:0:-1, 0]
        """
    with kernel_signature(source, shapes={"a": "(M, N)"}, a=np.ones((4, 5)), k=2, big=1) as given:
        program = run_passes(pipeline.NATIVE, evaluate_kernel(given, PLAIN)[0], PLAIN)
    failure = Interpreter(program).run(
        {"a": np.ones((0, 0)), "M": 0, "N": 0, "k": 0, "big": -(2**63)}
    )
    assert failure.exception == "OverflowError"


def test_a_zero_that_is_shifted_far_becomes_a_float():
    source = "def kernel(out, bit, count):\n    out[0] = 0.5 + (bit << count)"
    assert_matches(source, out=np.zeros(1), bit=0, count=70, also=[{"bit": 3, "count": 62}])


def test_a_power_is_tested_for_overflow_only_once_it_is_an_integer():
    source = "def kernel(out, base, count):\n    out[0] = ~(base**count)"
    assert_fails(source, "by zero", out=np.zeros(1, int), base=0, count=-3)


def test_a_bound_whose_sum_outgrows_64_bits_is_an_error():
    source = """
        def kernel(out, k, big):
            for i in range(len(range(big, k, 3)), k):
                out[0] ^= i
        """
    with kernel_signature(source, out=np.zeros(1, int), k=0, big=-(2**63)) as given:
        program = run_passes(pipeline.NATIVE, evaluate_kernel(given, PLAIN)[0], PLAIN)
    failure = Interpreter(program).run({"out": np.zeros(1, int), "N0": 1, "k": 5, "big": 5 - 2**63})
    assert failure.exception == "OverflowError"
