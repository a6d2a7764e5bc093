"""A seeded slice of the fuzzer, and proof that the fuzzer notices and shrinks a fault."""

from dataclasses import replace

import numpy as np
import pytest

from ndport.translator.options import Options
from tests.fuzz import campaign, harness, reference
from tests.fuzz.generate import generate
from tests.fuzz.kernels import Array, Kernel
from tests.fuzz.shrink import shrink

SETTINGS = ({"N": 5}, {"N": 0})
ARRAYS = {name: Array(np.dtype("f8"), ("N",)) for name in "ab"}
IN_C = harness.Variant(Options(targets=("c",)))


def kernel(*lines):
    return Kernel(0, "\n    ".join(["def kernel():", *lines]), ARRAYS, SETTINGS)


# Between them: plain, threads, BLAS, --checked, -O1 and -O3.
@pytest.mark.parametrize(("batch", "count"), [(0, 10), (1, 10), (18, 5), (4, 2)])
def test_random_kernels_agree_with_numpy(batch, count):
    (results,) = campaign.run(batch * campaign.BATCH, count)
    faults = [
        f"kernel {case.seed}: {found.kind}, {found.target}, {found.variant}\n{found.detail}\n{case}"
        for case, found in results
        if found and found.kind != "refused"
    ]
    assert not faults, "\n\n".join(faults)
    assert sum(found is None for _, found in results) >= 0.8 * count


def test_a_number_always_gives_the_same_kernel():
    assert generate(7)[0] == generate(7)[0] != generate(8)[0]


@pytest.mark.parametrize(
    "line",
    [
        "a[:] = b / 3",
        "a[0] = 1",
        "a[:] = (b - 9).astype(np.uint8)",
        "a[:] = N << 40 > 0",
        "while N: pass",
    ],
)
def test_a_kernel_without_one_right_answer_is_rejected(line):
    with pytest.raises(reference.Invalid):
        reference.expected(kernel(line))


def test_a_wrong_translation_is_found_and_shrunk(monkeypatch):
    translated = harness.translated

    def mistranslated(case, *args):
        return translated(replace(case, code=case.code.replace("floor", "ceil")), *args)

    monkeypatch.setattr(harness, "translated", mistranslated)
    sound = kernel("a[1:] += b[:-1]")
    faulty = kernel(
        "b *= 3", "for i in range(N):", "    a[i] = 2 * np.floor(b[i]) + 1", "b[::2] = 0"
    )
    findings = harness.examine([(case, reference.expected(case)) for case in (sound, faulty)], IN_C)
    assert [found and found.kind for found in findings] == [None, "mismatch"]
    small, _ = shrink(faulty, findings[1], seconds=60)
    assert [line.strip() for line in small.code.splitlines()[1:]] == [
        "for i in range(N):",
        "a[i] = np.floor(b[i])",
    ]
