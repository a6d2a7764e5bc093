"""A seeded slice of the fuzzer, and proof that the fuzzer notices, blames and shrinks a fault."""

from dataclasses import replace

import numpy as np
import pytest

from ndport.translator.ir import sizes
from ndport.translator.ir.statements import Schedule
from ndport.translator.options import TARGETS, Options
from ndport.translator.passes import pipeline
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.driver import Step
from tests.fuzz import campaign, harness, reference
from tests.fuzz.harness import IR
from tests.fuzz.kernels import Array, Kernel
from tests.fuzz.shrink import shrink
from tests.fuzz.writing.generate import FAMILIES, generate

SETTINGS = ({"N": 5, "k": 1, "big": 1}, {"N": 0, "k": 0, "big": 2**62})
ARRAYS = {name: Array(np.dtype("f8"), ("N",)) for name in "ab"}


def kernel(*lines, **fields):
    return Kernel(0, "\n    ".join(["def kernel():", *lines]), ARRAYS, SETTINGS, **fields)


def examined(*kernels, target=IR):
    variant = harness.Variant(Options((target,)), ("-O0",))
    return harness.examine([(case, reference.expected(case)) for case in kernels], variant)


@pytest.fixture
def mistranslate(monkeypatch):
    """Makes the translator read one text for another."""
    translated = harness.translated

    def install(old, new):
        def wrongly(case, *args):
            return translated(replace(case, code=case.code.replace(old, new)), *args)

        monkeypatch.setattr(harness, "translated", wrongly)

    return install


# Between them: plain, threads with BLAS, low thresholds and -O0.
@pytest.mark.parametrize(
    ("batch", "count", "targets", "choices"),
    [
        (0, 30, (IR,), {}),
        (3, 10, (IR,), {}),
        (1, 10, (IR, *TARGETS), {}),
        (2, 10, (IR, *TARGETS), {"style": "readable"}),
        (0, 5, (IR,), {"family": "structures"}),
    ],
)
def test_random_kernels_agree_with_numpy(batch, count, targets, choices):
    (results,) = campaign.run(batch * campaign.BATCH, count, targets, **choices)
    faults = [
        f"{case.seed}: {found.cause}, {found.target}, {found.variant}\n{found.detail}\n{case}"
        for case, found in results
        if found and found.kind != "refused"
    ]
    assert not faults, "\n\n".join(faults)
    assert sum(found is None for _, found in results) >= 0.8 * count


@pytest.mark.parametrize("family", FAMILIES)
def test_a_number_always_gives_the_same_kernel(family):
    assert generate(7, family)[0] == generate(7, family)[0] != generate(8, family)[0]


@pytest.mark.parametrize(
    "line",
    [
        "a[:] = b / 3",
        "a[N] = 1",
        "a[:] = (b - 9).astype(np.uint8)",
        "a[:] = np.sqrt(b.astype(np.int8) * 0)",
        "while N: pass",
    ],
)
def test_a_kernel_without_one_right_answer_is_rejected(line):
    with pytest.raises(reference.Invalid):
        reference.expected(kernel(line))


@pytest.mark.parametrize(
    ("lines", "old", "new", "cause"),
    [
        (["a[0] = 1"], "a[0]", "a[:1]", "no IndexError"),
        (["a[:1] = 1"], "a[:1]", "a[0]", "fails: IndexError"),
        (["if N == 0: raise ValueError"], "Value", "Runtime", "RuntimeError for ValueError"),
        (["x = a[1:]", "return (x,)"], "1:", "2:", "shape"),
        (["x = a * 0", "return (x,)"], "a * 0", "np.zeros(N, int)", "dtype"),
        (["bits = -a * 0", "return (bits,)"], "-a", "a", "values"),
        (["x = np.zeros(N)", "x[1:] = 1", "a[:] = x"], "zeros", "empty", "an undefined value"),
    ],
)
def test_each_kind_of_difference_is_noticed(mistranslate, lines, old, new, cause):
    case = kernel(*lines, caller="unguided")
    assert examined(case) == [None]
    mistranslate(old, new)
    assert examined(case)[0].cause.startswith(f"the frontend: {cause}")


def test_either_of_two_errors_may_come_first(mistranslate):
    first, second = "assert N > 0", "a[0] = 1"
    mistranslate(f"{first}\n    {second}", f"{second}\n    {first}")
    assert examined(kernel(first, second)) == [None]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda loop: replace(loop, schedule=Schedule(independent=True)), "values"),
        (lambda loop: replace(loop, stop=sizes.add(loop.stop, 1)), "an access outside its array"),
        (lambda loop: replace(loop, stop=sizes.mul(loop.stop, 2**62)), "a size overflows"),
    ],
)
def test_the_pass_that_breaks_a_program_is_named(monkeypatch, change, cause):
    def broken(procedure):
        body = (change(each) if hasattr(each, "schedule") else each for each in procedure.body)
        return replace(procedure, body=tuple(body))

    def merge_axes(program):
        return map_procedures(program, broken)

    steps = [Step(merge_axes) if s.rewrite is pipeline.merge_axes else s for s in pipeline.NATIVE]
    monkeypatch.setattr(pipeline, "NATIVE", steps)
    (found,) = examined(kernel("for i in range(1, N):", "    a[i] = a[i] + a[i - 1] * b[i]"))
    assert found.cause.startswith(f"merge_axes: {cause}")


def test_a_wrong_translation_is_found_in_c_and_shrunk(mistranslate):
    mistranslate("floor", "ceil")
    sound = kernel("a[1:] += b[:-1]")
    faulty = kernel(
        "b *= 3", "for i in range(N):", "    a[i] = 2 * np.floor(b[i]) + 1", "b[::2] = 0"
    )
    findings = examined(sound, faulty, target="c")
    assert [found and found.kind for found in findings] == [None, "mismatch"]
    small, _ = shrink(faulty, examined(faulty)[0], seconds=60)
    assert [line.strip() for line in small.code.splitlines()[1:]] == [
        "for i in range(N):",
        "a[i] = np.floor(b[i])",
    ]
    assert [setting["N"] for setting in small.settings] == [1]
