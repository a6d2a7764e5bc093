"""Fusion, interchange and threading, at sizes that enter the threaded paths."""

import re

import numpy as np
import pytest

from ndport.translator.options import Options
from tests.support import ALL_TARGETS, assert_fails, assert_matches, generated

THREADS = Options(openmp=True)


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape)


def arrays(names, *shape):
    return {name: random(*shape, seed=seed) for seed, name in enumerate(names.split())}


def kernel_text(text):
    """The procedure that runs at ordinary sizes."""
    return re.search(r"^static \w+ kernel\(.*?^}", text, re.DOTALL | re.MULTILINE).group()


def checked(source, **inputs):
    files = assert_matches(source, options=THREADS, **inputs).files
    return kernel_text(files["kernel_fp64.c"])


def needs_memory(source, **inputs):
    return "aligned_alloc" in generated(source, options=THREADS, **inputs)


def test_elementwise_statements_become_one_loop_with_the_users_names():
    source = """
        def kernel(x, y, out):
            # Distance first.
            radius = np.sqrt(x * x + y * y)
            # Then the weight.
            weight = np.exp(-radius)
            out[:] = weight * x + radius
            y += weight
    """
    text = checked(source, **arrays("x y out", 100_003))
    assert text.count("for (") == 1 and "parallel for simd" in text
    assert "double radius =" in text and "double weight =" in text
    assert text.index("Distance first") < text.index("radius =") < text.index("Then the weight")


def test_shifted_reads_are_recomputed():
    source = """
        def kernel(u, out):
            flux = u[1:] - u[:-1]
            limited = np.where(flux > 0.0, flux, 0.5 * flux)
            out[1:-1] = limited[1:] - limited[:-1]
    """
    inputs = arrays("u out", 400, 301)
    assert checked(source, **inputs).count("for (") == 2
    assert not needs_memory(source, **inputs)


def test_values_from_before_a_write_survive_fusion():
    source = """
        def kernel(a, b, c, d, e, m):
            old = a * 2.0
            a[:] = b + 1.0
            b[:] = old + a[::-1]
            lap = c[2:] + c[:-2]
            c[1:-1] += 0.25 * lap
            d[1:] = d[:-1] * 3.0
            d[:-1] += d[1:]
            kept = e.copy()
            e[0] = 5.0
            e += kept[0] + kept
            m[:] = m.T + m
            m -= m[3]
            m /= m[:, 2:3] + 7.0
    """
    checked(source, m=random(300, 300), **arrays("a b c d e", 250_001))


def test_a_row_and_a_column_are_copied_to_update_in_place():
    source = """
        def kernel(d):
            for k in range(5):
                d[:] = np.minimum(d, d[:, k, None] + d[None, k, :])
    """
    text = generated(source, options=THREADS, d=random(300, 300))
    assert "old_d" in checked(source, d=random(300, 300))
    assert not re.search(r"pad_to_64\([^+;]*N0[^+;]*N0", text)


def test_softmax_runs_row_by_row_and_keeps_nans():
    source = """
        def kernel(x, out, low, whole):
            e = np.exp(x - x.max(axis=1, keepdims=True))
            out[:] = e / e.sum(axis=1, keepdims=True)
            low[:] = x.min(axis=1)
            whole[0] = x.max()
    """
    x = random(700, 501)
    odd = x.copy()
    odd[3, 0] = odd[4, 500] = odd[699, 77] = np.nan
    odd[5], odd[6, 3] = -np.inf, np.inf
    inputs = {"out": x * 0, "low": random(700), "whole": random(2)}
    text = checked(source, targets=ALL_TARGETS, also=[{"x": odd}], x=x, **inputs)
    assert re.search(r"\be\[\w+\] = tame_exp", text)
    assert "omp simd reduction" in text


def test_a_recurrence_along_the_last_axis_moves_inward():
    source = """
        def kernel(a, b):
            carry = np.zeros(a.shape)
            for k in range(1, a.shape[1]):
                carry[:, k] = 0.5 * carry[:, k - 1] + a[:, k]
            for k in range(a.shape[1] - 2, -1, -1):
                b[:, k] = 0.5 * b[:, k + 1] + carry[:, k]
    """
    text = checked(source, **arrays("a b", 600, 200))
    assert text.count("omp parallel") == 1 and "carry_memory" in text  # each thread has a strip


def test_interchange_keeps_a_diagonal_dependence():
    source = """
        def kernel(a, b):
            for j in range(1, a.shape[1]):
                for i in range(a.shape[0] - 1):
                    a[i, j] = 0.5 * a[i + 1, j - 1] + b[i, j]
            for j in range(b.shape[1]):
                for i in range(1, b.shape[0]):
                    b[i, j] += 0.5 * b[i - 1, j]
    """
    text = checked(source, **arrays("a b", 500, 400))
    assert re.findall(r"for \(int64_t ([ij]) ", text) == ["j", "i", "i", "j"]


INDEPENDENT = [
    "for i in range(n): a[i] = a[i] + b[i]",
    "for i in range(n // 2): a[2 * i] = a[2 * i + 1]",
    "for i in range(1, n, 2): a[i] = a[i - 1]",
    "for i in range(n // 2): a[i] = a[n - 1 - i]",
    "for i in range(n - 1, -1, -1): a[i] = b[n - 1 - i]",
    "for i in range(1, n): a[i] += a[0]",
    "for i in range(n): a[0] += b[i]",
    "for i in range(n // m):\n        for j in range(m): a[i * m + j] += b[j]",
]
DEPENDENT = [
    "for i in range(1, n): a[i] = a[i - 1] + b[i]",
    "for i in range(n - 1): a[i] = a[i + 1] + b[i]",
    "for i in range(n): a[i] = a[n - 1 - i] + 1.0",
    "for i in range(n): a[i] += a[n // 2]",
    "for i in range(n): a[i // 2] = b[i]",
    "for i in range(n): a[index[i]] = b[i] - a[index[i]]",
    "for i in range(n - m): a[i + m] = a[i] + 1.0",
    "for i in range(n): a[0] = 0.5 * a[0] + b[i]",
    "for i in range(n): a[0] = b[i] - a[0]",
    "for i in range(n):\n        a[0] += b[i]\n        b[i] = a[0]",
    "for i in range(n):\n        if b[i] > 0.999: break\n        a[i] = 0.0",
]


def loop_inputs(count=100_001):
    index = np.random.default_rng(1).integers(0, 9, count)
    return {"index": index, "m": 7, "shapes": {"a": "(n,)", "b": "(n,)", "index": "(n,)"}}


@pytest.mark.parametrize("loop", INDEPENDENT + DEPENDENT)
def test_only_independent_loops_are_threaded(loop):
    source = f"def kernel(a, b, index, n, m):\n    {loop}"
    text = generated(source, options=THREADS, n=100_001, **arrays("a b", 100_001), **loop_inputs())
    assert ("omp parallel" in text) == (loop in INDEPENDENT)
    assert loop in INDEPENDENT or "omp simd" not in text


def test_those_loops_give_numpys_values():
    loops = INDEPENDENT + DEPENDENT
    lines = [f"    a = rows[{at}]\n    {loop}" for at, loop in enumerate(loops)]
    source = "def kernel(rows, b, index, n, m):\n" + "\n".join(lines)
    inputs = loop_inputs(60_001)
    inputs["shapes"] = {"rows": "(R, n)", "b": "(n,)", "index": "(n,)"}
    checked(source, rows=random(len(loops), 60_001), b=random(60_001), n=60_001, **inputs)


def test_reductions_in_users_loops():
    source = """
        def kernel(a, k, sums, counts):
            total, product, count, largest, found = 0.0, 1.0, 0, 0, False
            for i in range(a.shape[0]):
                total -= a[i]
                product *= 1.0 + 1e-6 * a[i]
                if a[i] > 0.5:
                    count += 1
                largest = max(largest, k[i])
                found |= a[i] > 0.99999
            sums[0], sums[1] = total, product
            counts[0], counts[1], counts[2] = count, largest, found
    """
    k = np.random.default_rng(2).integers(0, 1 << 40, 100_001)
    inputs = {"a": random(100_001), "k": k, "sums": random(2), "counts": np.zeros(3, np.int64)}
    assert "omp parallel" in checked(source, targets=ALL_TARGETS, **inputs)


def test_scratch_is_private_only_if_each_trip_overwrites_it():
    source = """
        def kernel(a, out):
            scratch = np.zeros(a.shape[1])
            for i in range(a.shape[0]):
                for j in range({}, a.shape[1]):
                    scratch[j] = a[i, j] * a[i, j]
                out[i] = scratch[::-1]
                scratch[0] = a[i, 1]
    """
    inputs = arrays("a out", 400, 300)
    assert "thread_id()" in checked(source.format(0), **inputs)
    assert "thread_id()" not in checked(source.format(1), **inputs)


def test_triangles_get_a_dynamic_schedule():
    source = """
        def kernel(a, out):
            for i in range(a.shape[0]):
                for j in range(i):
                    out[i] += a[i, j]
    """
    assert "schedule(dynamic)" in checked(source, a=random(500, 500), out=random(500))


def test_a_guard_becomes_bounds():
    source = """
        def kernel(a, out, shift):
            for i in range(out.shape[0]):
                if 0 <= 3 * i - shift < a.shape[0]:
                    out[i] = a[3 * i - shift]
    """
    others = [{"shift": shift} for shift in (-100, -4, 0, 1, 2, 200)]
    text = checked(source, also=others, a=random(31), out=random(17), shift=5)
    assert not re.search(r"^ *if \(", text, re.MULTILINE)


def test_a_check_in_a_threaded_loop_is_reported_after_it():
    source = """
        def kernel(a, out):
            for i in range(a.shape[0]):
                if a[i] > 1.5:
                    raise ValueError("too large")
                out[i] = 2.0 * a[i]
    """
    inputs = arrays("a out", 100_001)
    assert "omp parallel" in checked(source, **inputs)
    inputs["a"][90_000] = 2.0
    assert_fails(source, "too large", options=THREADS, targets=ALL_TARGETS, **inputs)


def test_a_costly_invariant_array_is_computed_once():
    source = """
        def kernel(x, y, u, steps):
            for step in range(steps):
                u *= np.exp(x) + np.sin(y) + x.sum() * u.max()
                y *= 0.5
    """
    text = checked(source, also=[{"steps": 0}], steps=3, **arrays("x y u", 50))
    before, inside = text.split("for (int64_t step")
    assert "+= x[" in before and "+= x[" not in inside
    assert "sin(" in inside


def test_short_rows_of_a_sweep_open_no_parallel_region():
    source = """
        def kernel(starts, out):
            for i in range(starts.shape[0] - 1):
                out[starts[i] : starts[i + 1]] = i
    """
    assert "omp parallel" not in checked(source, starts=np.array([0, 3, 2, 7]), out=random(9))
