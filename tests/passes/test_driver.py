"""The driver of the passes, and what a translation leaves of the process's state."""

import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from ndport.translator.diagnostics import Refusal
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir.verify import InvalidProgram
from ndport.translator.options import Options
from ndport.translator.passes.driver import Step, always, run_passes, when
from ndport.translator.recursion_limit import deep_recursion
from tests.support import kernel_signature, translated

DOUBLE = "def kernel(a):\n    a *= 2"


@pytest.fixture(scope="module")
def program():
    with kernel_signature(DOUBLE, a=np.ones(3)) as signature:
        return evaluate_kernel(signature, Options())[0]


@pytest.fixture
def limit():
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    yield 1234
    sys.setrecursionlimit(before)


def test_a_pass_runs_when_its_options_are_on_and_gets_what_it_asks_for(program):
    seen = []

    def note(program, threads, label="plain"):
        seen.append((label, threads))
        return program

    fixed = Step(note, arguments={"label": "fixed", "threads": False})
    pipeline = (*always(note), *when("optimise", fixed, *when("blas", note)))
    run_passes(pipeline, program, Options(openmp=True))
    assert seen == [("plain", True), ("fixed", False)]


def test_the_pass_that_leaves_a_stage_unfinished_is_named(program):
    def lazy(program):
        return program

    with pytest.raises(InvalidProgram, match="after lazy"):
        run_passes([Step(lazy, reaches="loop")], program, replace(Options(), verify_ir=True))


def test_a_deep_kernel_translates_and_the_recursion_limit_is_put_back(limit):
    translated("def kernel(a):\n    a[0] = " + " + ".join(["a[1]"] * 400), a=np.ones(3))
    assert sys.getrecursionlimit() == limit
    with pytest.raises(Refusal):
        translated("def kernel(a):\n    open(a)", a=np.ones(3))
    assert sys.getrecursionlimit() == limit


def test_the_limit_stays_raised_until_the_last_thread_is_done(limit):
    entered, may_leave = threading.Event(), threading.Event()

    def other():
        with deep_recursion():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=other, daemon=True)
    with deep_recursion():
        thread.start()
        entered.wait()
    meanwhile = sys.getrecursionlimit()
    may_leave.set()
    thread.join()
    assert meanwhile > limit == sys.getrecursionlimit()


def test_a_limit_that_the_program_sets_meanwhile_is_kept(limit):
    with deep_recursion():
        sys.setrecursionlimit(20_000)
    assert sys.getrecursionlimit() == 20_000
