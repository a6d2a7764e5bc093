"""One region around a time loop, and threads for loops that allocate or share scratch memory."""

import re

import numpy as np
import pytest

import ndport
from ndport.translator.targets.native import backend
from tests.passes.test_loops import THREADS, arrays, kernel_text, random
from tests.passes.test_search import transforms
from tests.support import assert_fails, assert_matches, generated

BOTH = {"options": THREADS, "targets": ("c", "fortran")}
GRIDS = {**arrays("u v", 400, 400), "steps": 7}
STEPS = """
def kernel(u, v, steps):
    total, t = 0.0, 0
    while t < steps:
        t += 1
        v[1:-1, 1:-1] = (u[:-2, 1:-1] + u[1:-1, 2:]) / (t + 2)
        if t % 3:
            u[:] = np.roll(v, t, 0) + v.T
        elif v[1, 1] > 0:
            v[1, 1] *= -1
        {}
    return total, t
"""


@pytest.fixture(autouse=True)
def five_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")


def regions(text):
    return set(re.findall(r"omp parallel (\w+)", text))


def test_one_region_holds_steps_that_sum_stop_early_and_fail():
    step = """v[0] = np.cumsum(v[-2])
        total += (u * v).sum() / (900 // (steps - 8 * t))
        u += v.T / np.abs(u).max()
        if t == 5 and u[1, 1] < 9: break
        v -= u[2, 2]"""
    others = [arrays("u v", 3, 3), {"steps": 0}, {"steps": 2}]
    source = STEPS.format(step)
    made = assert_matches(source, **BOTH, also=others, **GRIDS)
    assert regions(made.files["kernel_fp64.c"]) == {"if"}
    assert_fails(source, "by zero", options=THREADS, **{**GRIDS, "steps": 24})


def test_a_barrier_keeps_an_element_until_all_threads_have_read_it():
    text = generated(STEPS.format("u -= u[2, 2]"), options=THREADS, **GRIDS)
    assert re.search(r"= u\[.*;\n *#pragma omp barrier\n *#pragma omp for", text)


@pytest.mark.parametrize(
    "last", ["total += u[u > 0].std()", "for i in range(t): v[int(u[i, 0]), 0] = t"]
)
def test_steps_that_allocate_or_fail_on_one_thread_get_a_region_for_each_nest(last):
    assert regions(generated(STEPS.format(last), options=THREADS, **GRIDS)) == {"for"}


def test_one_thread_tests_for_ctrl_c_for_all(monkeypatch):
    def relax(u, v, steps):
        total = 0.0
        for _ in range(steps):
            u[:] = v[::-1] + 1
            v[:] = u[::-1] / 2
            total += u[1]
        return total

    texts, render = [], backend.render
    monkeypatch.setattr(
        backend, "render", lambda *a, **k: texts.append(render(*a, **k)) or texts[-1]
    )
    assert ndport.jit(relax)(*np.ones((2, 90_000)), 9) == relax(*np.ones((2, 90_000)), 9)
    (text,) = (text for name, text in texts[0].items() if name.endswith(".c"))
    assert regions(text) == {"if"} and re.search(r"single\s*{\s*stop = interrupted", text)


ROWS = """
def kernel(x, near, counts):
    for i in range(len(x)):
        d = np.abs(x - x[i])
        near[i] = np.bincount((d[d < 0.5] * 20).astype(np.int64)).argmax()
    for i in range(len(x)):
        d = np.abs(x[i:] - x[i])
        counts += np.bincount((d[d < 0.5] * 20).astype(np.int64), minlength=len(counts))
    return np.repeat(np.arange(len(x)), near * 90 + 60).cumsum().sum()
"""


def test_threads_share_rows_that_allocate():
    inputs = {"x": random(700), "near": np.zeros(700, int), "counts": np.ones(10, int)}
    assert transforms(ROWS, **inputs) >= {
        "each thread allocates",
        "each thread has its own copy of what it accumulates into",
    }
    assert_matches(
        ROWS, **BOTH, exact=True, also=[{"x": random(9), "near": np.zeros(9, int)}], **inputs
    )


def test_a_thread_that_finds_no_memory_fails_the_call():
    @ndport.jit
    def last(lengths, out):
        for i in range(len(lengths)):
            out[i] = np.cumsum(np.full(lengths[i], out[i]))[::-1].argmin()

    lengths = np.full(9000, 3)
    last(lengths, out := np.ones(9000))
    assert set(out) == {2} and "lacking" in last.source()
    lengths[7000] = 1 << 55
    with pytest.raises(MemoryError):
        last(lengths, out)


COLUMNS = """
def kernel(t, depth):
    c = np.zeros(t.shape[1])
    for i in range(len(t)):
        n = depth[i]
        if n < {least}:
            continue
        {first}
        for k in range(1, n):
            c[k] = (t[i, k] - c[{earlier}]) / 3
        t[i, 0] = c[n - 1]
        for k in range(n - 2, -1, -1):
            t[i, k] -= c[{later}] * t[i, k + 1]
    return {result}
"""
PRIVATE = {"least": 1, "first": "c[0] = t[i, 0]", "earlier": "k - 1", "later": "k", "result": 0}
DEPTHS = {"t": random(3000, 20), "depth": np.random.default_rng(0).integers(0, 19, 3000)}


def test_columns_that_share_only_a_scratch_vector_get_threads():
    made = assert_matches(COLUMNS.format(**PRIVATE), options=THREADS, **DEPTHS)
    assert "c_memory" in made.files["kernel_fp64.c"]


@pytest.mark.parametrize(
    "change",
    [
        {"least": 0},
        {"first": "if t[i, 0] > 0: c[0] = 1"},
        {"earlier": "k"},
        {"later": "k + 2"},
        {"result": "c[3]"},
    ],
)
def test_a_vector_that_may_carry_an_element_from_one_column_stays_shared(change):
    assert "c_memory" not in generated(
        COLUMNS.format(**PRIVATE | change), options=THREADS, **DEPTHS
    )


def test_a_product_that_is_summed_over_samples_is_a_batch():
    source = 'def kernel(x, y): return np.einsum("nohw,nchw->oc", x, y[:, :, 1:, :-1])'
    inputs = {"x": random(6, 7, 9, 8), "y": random(6, 5, 10, 9)}
    shallow = {"x": random(6, 7, 2, 1), "y": random(6, 5, 3, 2)}
    made = assert_matches(source, options=THREADS, also=[shallow], **inputs)
    assert ">= thread_count()" in kernel_text(made.files["kernel_fp64.c"])
