"""The search gives one computation one schedule, however it is spelled, and explains it."""

import re
from dataclasses import replace

import numpy as np
import pytest

from ndport.translator.choices import Choices
from ndport.translator.ir.statements import For
from ndport.translator.passes import machine
from ndport.translator.passes.schedule.schedule_loops import stagger_rows
from tests.passes import ir_text
from tests.passes.lowering import lowered, statements
from tests.passes.test_loops import THREADS, arrays, random
from tests.support import PLAIN, assert_fails, assert_matches, generated

GRID = {**arrays("u", 80, 70), "steps": 40}
AVERAGE = "0.25 * ({0}[:-2, 1:-1] + {0}[2:, 1:-1] + {0}[1:-1, :-2] + {0}[1:-1, 2:])"
STEPS = {
    "in place": f"u[1:-1, 1:-1] = {AVERAGE.format('u')}",
    "a copy": f"old = u.copy(); u[1:-1, 1:-1] = {AVERAGE.format('old')}",
    "a new array": f"new = u.copy(); new[1:-1, 1:-1] = {AVERAGE.format('u')}; u = new",
    "an updated copy": f"new = u.copy(); new[1:-1, 1:-1] += {AVERAGE.format('u')}; u = new",
    "a swap": f"v[1:-1, 1:-1] = {AVERAGE.format('u')}; u, v = v, u",
    "edges": f"u[1:-1, 1:-1] = {AVERAGE.format('u')}; u[0] = u[1]; u[:, -1] = np.sin(0.1 * t)",
    "roll": "u = 0.5 * (np.roll(u, 1, 0) + np.roll(u, -1, 1))",
    "pad": f"p = np.pad(u, 1, 'wrap'); u = {AVERAGE.format('p')}",
    "two fields": "v[1:] -= 0.3 * (u[1:] - u[:-1]); u[:-1] -= 0.3 * (v[1:] - v[:-1])",
    "a source": f"u[1:-1, 1:-1] = {AVERAGE.format('u')}; u[len(u) // 2, 1] += 0.5**t",
}


def time_loop(step, head="for t in range(steps):"):
    return f"def kernel(u, steps):\n v, t = u.copy(), 0\n {head}\n  {step}\n return u + v"


def transforms(source, options=THREADS, **inputs):
    loops = statements(lowered(source, options, **inputs), For)
    return {re.sub(r"\d+", "n", each) for loop in loops for each in loop.transforms}


@pytest.mark.parametrize("step", STEPS)
def test_every_spelling_of_a_stencil_is_tiled_in_time(step):
    assert "skewed, n steps at a time" in transforms(time_loop(STEPS[step]), **GRID)


def test_a_while_that_counts_its_steps_is_tiled_too():
    source = time_loop(f"{STEPS['in place']}; t += 1", "while t < steps:")
    assert "skewed, n steps at a time" in transforms(source, **GRID)


@pytest.mark.parametrize("step", ["in place", "a copy", "a new array"])
def test_no_spelling_copies_the_grid_in_each_step(step):
    text = generated(time_loop(STEPS[step]), **GRID)
    steps = text.partition("for (int64_t front")[2].partition("\n    }")[0]
    assert steps.count("omp simd") == steps.count("0.25") == 2


def test_a_residual_is_taken_on_the_same_trip_through_memory():
    source = time_loop(f"{STEPS['a copy']}\n  if np.abs(u - old).max() < 1e-3: break")
    assert "its nests are shifted and fused" in transforms(source, **GRID)


def test_steps_run_ahead_of_a_residual_and_end_where_numpys_do(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setitem(vars(machine.CPU), "speculated_bytes", 0)
    source = f"""
        def kernel(u, changes, tolerance):
            v, change, t = u.copy(), 1.0, 0
            while change > tolerance:
                {STEPS["a swap"]}
                change = np.abs(u - v).max()
                changes[t] = change
                t += 1
        """
    inputs = {**arrays("u", 300, 70), "changes": np.zeros(400), "tolerance": 0.12}
    others = [{"tolerance": each} for each in (0.9, 0.2, 0.15, 0.1)]
    assert "skewed, n steps at a time" in transforms(source, **inputs)
    assert_matches(source, options=THREADS, exact=True, also=others, **inputs)


@pytest.mark.parametrize("far", ["v[:] = u[::-1]", "u[0, 0] = u.sum()", "u[:] = u - u[t % 9]"])
def test_steps_that_reach_across_the_grid_stay_apart(far):
    source = time_loop(f"{STEPS['two fields']}; {far}")
    assert "skewed, n steps at a time" not in transforms(source, **GRID)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_tiled_steps_give_numpys_bits(threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    loops = (STEPS[name] for name in ("edges", "roll"))
    source = time_loop("\n for t in range(steps):\n  ".join(loops)).replace("np.sin(0.1 * t)", "t")
    others = [{"steps": 1}, arrays("u", 5, 40_000), arrays("u", 3, 2)]
    inputs = {**arrays("u", 301, 203), "steps": 19}
    assert_matches(source, options=THREADS, targets=("c",), exact=True, also=others, **inputs)


CONTRACTIONS = [
    "c[:] = np.abs(a[:, :, None] - b).sum(axis=1)",
    "for k in range(len(b)): c += np.abs(a[:, k, None] - b[k])",
    "for i in range(len(a)):\n  for j in range(b.shape[1]): c[i, j] = np.abs(a[i] - b[:, j]).sum()",
]


@pytest.mark.parametrize("spelling", CONTRACTIONS)
def test_any_contraction_gets_tiles_for_the_cache_and_the_registers(spelling):
    inputs = {"a": random(70, 80), "b": random(80, 90), "c": random(70, 90)}
    found = transforms(f"def kernel(a, b, c):\n {spelling}", **inputs)
    assert found >= {"tiled in squares of n", "unrolled by n and jammed"}


def test_the_long_axis_gets_the_vectors_where_the_last_is_short():
    source = "def kernel(x, y): return np.sqrt(((x[:, None] - y) ** 2).sum(axis=2)).sum(axis=1)"
    assert transforms(source, **arrays("x y", 2000, 3)) == {"written out for a length of n"}
    assert_matches(source, also=[arrays("x y", 9, 2)], targets=("c",), **arrays("x y", 1400, 3))


def test_a_nest_that_gains_nothing_stays_as_it_is():
    assert not transforms("def kernel(a, b): a[1:] += np.exp(b[:-1])", **arrays("a b", 90, 80))


def test_a_setting_overrules_the_search():
    source, inputs = "def kernel(a, b): a += b.T", arrays("a b", 90, 90)
    assert transforms(source, **inputs) == {"tiled in squares of n"}
    settings = ("L1.tile2", 0), ("L1.sink2", 0)
    assert not transforms(source, replace(THREADS, settings=settings), **inputs)


ORDERED = """
    def kernel(x, bins, grid):
        sums = np.zeros(50)
        np.add.at(sums, bins, x)
        for i in range(1, grid.shape[0]):
            for j in range(1, grid.shape[1] - 1):
                grid[i, j] = 0.3 * (grid[i - 1, j + 1] + grid[i, j - 1] + grid[i, j])
        return sums, np.cumsum(x * (bins > 40)), x[bins > 20].std(), np.exp(x).sum()
"""


def test_scatters_scans_and_wavefronts_get_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    bins = np.random.default_rng(1).integers(0, 50, 200_003)
    inputs = {"x": random(len(bins)), "bins": bins, "grid": random(700, 601)}
    assert transforms(ORDERED, **inputs) >= {
        "each thread has its own copy of what it accumulates into",
        "a scan in two passes",
        "a wavefront of tiles",
    }
    few = {"x": random(7), "bins": bins[:7], "grid": random(2, 3)}
    made = assert_matches(ORDERED, options=THREADS, targets=("c", "fortran"), also=[few], **inputs)
    # OpenMP would add the threads' shares in the order that they finish.
    assert not re.search(r"omp parallel.*reduction\(\+", made.files["kernel_fp64.c"])


def test_a_thread_copies_only_the_rows_of_a_large_array_that_it_updates(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    source, rng = "def kernel(at, x, out): np.add.at(out, at, x)", np.random.default_rng(2)
    near = np.arange(300_000) // 2 + rng.integers(0, 900, 300_000)
    inputs = {"at": near, "x": random(300_000), "out": random(300_000)}
    assert any("own copy of the rows" in each for each in transforms(source, **inputs))
    others = [{"at": rng.permutation(300_000)}, {"at": near // 1000}, {"at": near[::-1].copy()}]
    assert_matches(source, options=THREADS, targets=("c", "fortran"), also=others, **inputs)


def test_a_scatter_is_shared_only_if_its_indices_ascend(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    source = "def kernel(at, x, out): out[at] = x"
    inputs = {"at": np.arange(400_000), **arrays("x out", 400_000)}
    assert "its indices are found to ascend" in transforms(source, **inputs)
    assert_matches(source, options=THREADS, exact=True, also=[{"at": inputs["at"] % 3}], **inputs)


def test_the_lines_of_an_fft_are_shared_among_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    source, z = "def kernel(z): z[:] = np.fft.fft(z, axis=0)", random(120, 163) * (1 + 2j)
    made = assert_matches(source, options=THREADS, also=[{"z": z[:, :5].copy()}], z=z)
    assert re.search(r"omp parallel for\n *for \(int64_t first", made.files["kernel_fp64.c"])


def test_a_value_between_two_loops_does_not_keep_them_in_their_order():
    rows = "def kernel(a, p, out):\n for i, w in enumerate(p): out[i] = w * a[i] - p * a[:, i]"
    inputs = {**arrays("a out", 2000, 2000), "p": random(2000)}
    assert "tiled in squares of n" in transforms(rows, **inputs)
    columns = "def kernel(a, p):\n for k in range(1, len(p)): a[:, k] += a[:, k - 1] * p[k]"
    outer, *_ = statements(lowered(columns, a=inputs["a"], p=inputs["p"]), For)
    assert outer.var.name != "k"
    assert_matches(columns.replace("p[k]", "a[0, k - 1]"), a=random(9, 7), p=random(7))


def test_permuted_components_take_one_trip_through_memory():
    source = "def kernel(a, b): return a[:, [1, 2, 0]] * b[:, [2, 0, -2]] - a"
    made = assert_matches(source, exact=True, **arrays("a b", 50, 3))
    assert "an index is out of bounds" not in made.files["kernel_fp64.c"]


KEEPING = """
def kernel(x, y, room):
    kept, m = np.empty(room), 0
    for i in range(len(x)):
        e = x[i] / y[i]
        if e > 1 and y[i] > 0:
            kept[m] = e
            m += 1
    return m, np.cumsum(kept[:m])[m // 2], kept[m - 1]
"""


def test_a_loop_that_appends_has_no_branch_on_its_data():
    x, y = np.random.default_rng(3).normal(size=(2, 300))
    needed = int(np.sum((x / y > 1) & (y > 0)))
    made = assert_matches(KEEPING, exact=True, also=[{"room": needed}], x=x, y=y, room=300)
    assert " += (int64_t)(" in made.files["kernel_fp64.c"]
    assert_fails(KEEPING, "index m is out of bounds", x=x, y=y, room=needed - 1)


@pytest.mark.parametrize("first", ["best", "max(best, i)"])
def test_trips_that_run_together_all_reach_a_running_maximum(first):
    loop = f"for i in range(len(a)): best = max({first}, (a[i] * x).sum())"
    source = f"def kernel(a, x):\n best = 0\n {loop}\n return best"
    inputs = {"a": np.arange(800, 0, -1).reshape(8, 100), "x": np.arange(100)}
    options = replace(THREADS, settings=(("L3.jam2", 4),))
    assert_matches(source, options=options, **inputs)
    assert first != "best" or "unrolled by n and jammed" in transforms(source, options, **inputs)


def test_a_column_that_is_overwritten_is_read_again():
    source = """
    def kernel(b, v, x, p):
        for j in range(b.shape[1]):
            b[:, j] = x - 0.3 * b[:, 2]
        for i in range(len(v)):
            for k in range(4):
                v[i, k] = x[i] - 0.5 * v[i, p]
    """
    inputs = {"b": random(420, 431), "v": random(420, 4), "x": random(420), "p": 1}
    options = replace(THREADS, settings=(("L4.sink2", 64), ("L4.jam2", 4)))
    assert_matches(source, options=options, targets=("c", "fortran"), **inputs)


def test_rows_of_a_recurrence_run_together_at_any_width():
    source = """
        def kernel(u):
            for i in range(1, u.shape[0] - 1):
                for j in range(1, u.shape[1] - 1):
                    u[i, j] = (u[i, j - 1] + u[i - 1, j + 1] + u[i + 1, j - 1]) / 3
        """
    others = [arrays("u", *shape) for shape in ((11, 4), (3, 30), (9, 9))]
    assert "staggered, n rows at a time" in transforms(source, PLAIN, **arrays("u", 80, 70))
    assert_matches(source, exact=True, also=others, **arrays("u", 80, 70))


def test_what_follows_a_recurrence_gets_vectors():
    source = """
        def kernel(x, out):
            level, total = 1.0, 0.0
            for t in range(len(x)):
                level = 0.5 * level + x[t] ** 2
                total += np.log(level) + x[t] / level
            out[:] = level, total
        """
    inputs = {"x": random(3001), "out": np.zeros(2)}
    assert "distributed, n trips at a time" in transforms(source, **inputs)
    assert_matches(source, **inputs)


def test_running_extrema_are_reductions_that_keep_the_first_zero():
    source = """
        def kernel(x, out):
            high, low = -9.0, 9.0
            for i in range(len(x)):
                if x[i] > high:
                    high = x[i]
                low = min(low, -x[i])
            out[:] = high, low, np.copysign(1, high), np.copysign(1, low)
        """
    zeros = [{"x": np.array([-1.0, np.nan, first] + [-first] * 40)} for first in (0.0, -0.0)]
    inputs = {"x": random(3001), "out": np.zeros(4)}
    assert "omp simd reduction" in generated(source, **inputs)
    assert_matches(source, targets=("c", "fortran"), exact=True, also=zeros, **inputs)


def test_a_branch_is_flattened_only_where_its_loads_are_in_range():
    source = """
        def kernel(p, out):
            for i in range(len(p)):
                near = 0.0
                for j in range(len(p)):
                    if j != i and j != len(p) - 1:
                        near += 1 / (p[i, 0] + p[j, 1])
                out[i] = near
        """
    inputs = {"p": random(50, 2), "out": np.zeros(50)}
    assert "? term : -0.0;" in generated(source, **inputs)
    assert "? term : -0.0;" not in generated(source.replace("[j, 1]", "[j + 1, 1]"), **inputs)
    assert_matches(source, targets=("c", "fortran"), **inputs)


def test_a_loop_that_has_become_empty_gets_no_move():
    program = ir_text.program("a[n]", "for i in range(n):\n")
    assert stagger_rows(program, Choices(ir_text.PLACE.path, ())) == program
