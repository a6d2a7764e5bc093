"""`ndport regen`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ndport.cli.kernels import chosen_manifests
from ndport.cli.progress import progress
from ndport.cli.regen_report import RegenReport
from ndport.runtime.native.builds import Build, Request
from ndport.runtime.tasks.siblings.names import NUMBA, is_in_harness
from ndport.runtime.tasks.siblings.refresh import Mode, Refresh, translate_requests


def run_regen(
    kernels: Sequence[str], request: Request, mode: Mode, jobs: int | None, as_json: bool
) -> int:
    paths = request.spread.share_of(chosen_manifests(kernels, request.options.presets))
    _warn_of_link_flags(paths, request)
    refreshes = {path: Refresh(path, request, mode) for path in paths}
    due = {path: one.requests for path, one in refreshes.items() if one.requests}
    translations = _translations(due, request, jobs)
    report = RegenReport(mode, as_json, len(paths))
    for path, refresh in refreshes.items():
        report.add(path, refresh.finish(next(translations) if path in due else {}))
    next(translations, None)  # ends the workers and the progress bar
    return report.finish()


def _translate(path: Path, by_name: Mapping[str, set[Request]]) -> dict[Request, Build]:
    return translate_requests(path, by_name[path.name])


def _translations(
    due: Mapping[Path, Sequence[Request]], request: Request, jobs: int | None
) -> Iterator[dict[Request, Build]]:
    """For each manifest in turn, the builds that it asked for."""
    if not due:
        return
    from ndport.runtime.base.machine import available_cores
    from ndport.runtime.tasks.batch import sweep

    def lost(build: Build) -> dict[Request, Build]:
        return {one: replace(build, precision=one.precisions[0]) for one in due[build.path]}

    by_name: dict[str, set[Request]] = {}  # on another machine, a manifest keeps only its name
    for path, requests in due.items():
        by_name.setdefault(path.name, set()).update(requests)
    work, workers = partial(_translate, by_name=by_name), jobs or available_cores()
    once = replace(request, precisions=("fp64",))  # `lost` is called for each of these
    with progress("translating", len(due)) as advance:
        yield from sweep(work, lost, list(due), once, workers, advance)


def _warn_of_link_flags(paths: Sequence[Path], request: Request) -> None:
    options = request.options
    needed = [flag for flag, on in (("--openmp", options.openmp), ("--blas", options.blas)) if on]
    if needed and options.targets != (NUMBA,) and any(is_in_harness(p.parent) for p in paths):
        print(
            "ndport: warning: HPCAgent-Bench's runner links neither OpenMP nor BLAS, "
            f"so sources made with {' and '.join(needed)} may not load there",
            file=sys.stderr,
        )
