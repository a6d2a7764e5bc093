"""Runs a range of numbered kernels in batches."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

from ndport.translator.options import TARGETS
from tests.fuzz.generate import generate
from tests.fuzz.harness import examine, variants

BATCH = 40  # a kernel's number decides its batch, and the batch how it is built


def run_batch(seeds, targets=TARGETS, sanitize=False):
    """Each kernel with its first finding, or None."""
    cases = [generate(seed) for seed in seeds]
    findings = {}
    for variant in variants(seeds[0] // BATCH, targets, sanitize):
        cases_left = [case for case in cases if not findings.get(case[0].seed)]
        found = examine(cases_left, variant)
        findings |= {kernel.seed: one for (kernel, _), one in zip(cases_left, found, strict=True)}
    return [(kernel, findings[kernel.seed]) for kernel, _ in cases]


def run(first, count, jobs=1, targets=TARGETS, sanitize=False):
    """Yields the results of `run_batch` for the kernels from number `first` on."""
    end = first + count
    starts = range(first - first % BATCH, end, BATCH)
    batches = [range(max(start, first), min(start + BATCH, end)) for start in starts]
    work = partial(run_batch, targets=targets, sanitize=sanitize)
    if jobs == 1:
        yield from map(work, batches)
    else:
        with ProcessPoolExecutor(jobs) as pool:
            yield from pool.map(work, batches)
