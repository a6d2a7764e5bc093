"""`ndport verify`."""

import os
from collections.abc import Sequence
from functools import partial

from ndport.cli.kernels import chosen_manifests
from ndport.cli.report import Report, progress
from ndport.runtime.results import SetupError
from ndport.runtime.sweep import available_cores, sweep
from ndport.runtime.toolchains import LANGUAGES, Toolchain, find_toolchain, is_chosen
from ndport.runtime.verify import Plan, verify_manifest

_MOST_KERNELS_LISTED = 20  # beyond this, only those with something to say get a line


def find_toolchains(targets: tuple[str, ...], all_needed: bool) -> dict[str, Toolchain | str]:
    """A target with no compiler is skipped, unless the user named it or its compiler."""
    found: dict[str, Toolchain | str] = {}
    for target in targets:
        if target not in LANGUAGES:  # Python needs no compiler
            continue
        try:
            found[target] = find_toolchain(target)
        except SetupError as error:
            if all_needed or is_chosen(target):
                raise
            found[target] = str(error)
    if all(isinstance(found.get(target), str) for target in targets):
        raise SetupError(str(found[targets[0]]))
    return found


def _share_cores(workers: int) -> None:
    """Keep the workers' BLAS threads from spinning on each other's cores."""
    from threadpoolctl import threadpool_limits

    if "OPENBLAS_NUM_THREADS" not in os.environ:
        threads = max(available_cores() // workers, 1)
        os.environ["OPENBLAS_NUM_THREADS"] = str(threads)
        threadpool_limits(threads, "blas")


def run_verify(kernels: Sequence[str], plan: Plan, jobs: int | None, as_json: bool) -> int:
    paths = chosen_manifests(kernels, plan.request.options.presets)
    workers = min(jobs or available_cores(), len(paths))
    if workers > 1:
        _share_cores(workers)

    report = Report(as_json)
    with progress("verifying", len(paths)) as advance:
        work = partial(verify_manifest, plan=plan)
        for results in sweep(work, plan.unrun, paths, plan.request, workers, advance):
            report.add(results, show_ok=len(paths) <= _MOST_KERNELS_LISTED)
    return report.finish()
