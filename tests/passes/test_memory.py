"""Where temporaries live, and how large the workspace is."""

import numpy as np

from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.statements import Alloc, Slot
from tests.passes.lowering import lowered, main_procedure, statements
from tests.support import ALL_TARGETS, TUNED, UNOPTIMISED, assert_matches

RNG = np.random.default_rng(2)


def placements(program):
    return {each.buffer.name: each.placement for each in statements(program, Alloc)}


def workspace_elements(program, **scalars):
    values = {var: scalars[var.name] for var in program.entry.scalars}
    extents = [[evaluate(x, values) for x in buffer.shape] for buffer in program.workspace]
    assert all(extent >= 0 for shape in extents for extent in shape)
    return sum(np.prod(shape, dtype=object) for shape in extents)


def test_buffers_that_are_never_alive_together_share_a_slot():
    source = """
        def kernel(a):
            first = a.copy()
            second = first[::-1].copy()
            third = second[::-1].copy()
            fourth = third[::-1].copy()
            a[:] = fourth
        """
    program = lowered(source, UNOPTIMISED, a=np.ones(5))
    assert workspace_elements(program, N0=1000) == 2000
    assert_matches(source, options=UNOPTIMISED, a=RNG.random(5))


def test_a_buffer_read_on_every_trip_lives_through_the_loop():
    source = """
        def kernel(a, steps):
            kept = a * 2.0
            for _ in range(steps):
                a += kept
                late = a[::-1] + 1.0
                a[:] = late
        """
    assert_matches(source, options=UNOPTIMISED, targets=ALL_TARGETS, a=RNG.random(5), steps=3)


def test_a_lone_temporary_becomes_a_parameter():
    source = """
        def kernel(a):
            flipped = a[::-1].copy()
            a += flipped
        """
    program = lowered(source, UNOPTIMISED, a=np.ones(5))
    assert "flipped" in [buffer.name for buffer in main_procedure(program).buffers]
    assert not placements(program)


def test_each_kind_of_size_gets_its_kind_of_memory():
    source = """
        def kernel(a, counts):
            for i in range(a.shape[0]):
                small = np.zeros(3)
                growing = np.zeros(i + 1)
                unknown = np.zeros(counts[i])
                small[i % 3] = a[i]
                growing[i] = a[i]
                unknown[0] = a[i]
                a[i] = small.sum() + growing.sum() + unknown.sum()
        """
    inputs = {"a": RNG.random(5), "counts": np.array([3, 1, 9, 2, 4], np.int32)}
    program = lowered(source, UNOPTIMISED, **inputs)
    found = placements(program)
    assert (found["small"], found["unknown"]) == ("stack", "heap")
    assert isinstance(found["growing"], Slot)
    assert workspace_elements(program, N0=1000) == 1000
    assert_matches(source, options=UNOPTIMISED, **inputs)


def test_a_branch_that_is_not_taken_costs_no_workspace():
    source = """
        def kernel(a, n):
            if n < 50:
                cube = np.ones((n, n, n))
                a[0] = cube.sum()
        """
    program = lowered(source, UNOPTIMISED, a=np.ones(2), n=4)
    assert workspace_elements(program, N0=2, n=4) == 64
    assert workspace_elements(program, N0=2, n=10**6) == 0
    assert workspace_elements(program, N0=2, n=-3) == 0
    assert_matches(source, options=UNOPTIMISED, a=np.ones(2), n=4, also=[{"n": 10**6}])


def test_the_workspace_size_is_defined_for_any_arguments():
    source = """
        def kernel(a, step, n):
            picked = a[::step][::-1].copy()
            padded = np.zeros(n - 2)
            a[0] = picked.sum() + padded.sum()
        """
    program = lowered(source, UNOPTIMISED, a=np.ones(9), step=2, n=5)
    for step in (-2, 0, 1):
        for n in (-1, 0, 5):
            assert 0 <= workspace_elements(program, N0=9, step=step, n=n) <= 30


def test_threads_do_not_share_their_temporaries():
    source = """
        def kernel(a):
            for i in range(a.shape[0]):
                row = a[i].copy()
                for j in range(1, a.shape[1]):
                    row[j] += 0.5 * row[j - 1]
                a[i] = row[::-1]
        """
    a = RNG.random((400, 301))
    assert "thread_id" in str(placements(lowered(source, TUNED, a=a))["row"].offset)
    assert_matches(source, options=TUNED, targets=ALL_TARGETS, a=a)
