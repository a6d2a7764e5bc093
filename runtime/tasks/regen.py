"""`regen`: refreshes the generated files of many kernels, and translates only the stale ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Build, Request
from ndport.runtime.tasks.batch import Progress, run_batch
from ndport.runtime.tasks.siblings.refresh import Finding, Mode, Refresh, translate_requests


@dataclass(frozen=True)
class RegenResult(Result):
    """A result with the state of each of its files, for `--json`."""

    siblings: tuple[dict[str, str], ...] = ()


def regen_all(
    paths: Sequence[Path], request: Request, mode: Mode, jobs: int | None, progress: Progress
) -> Iterator[tuple[Path, Sequence[Finding]]]:
    """Each manifest, in order, with what was found and done in its folder."""
    refreshes = {path: Refresh(path, request, mode) for path in paths}
    due = {path: one.requests for path, one in refreshes.items() if one.requests}
    translations = _translations(due, request, jobs, progress)
    for path, refresh in refreshes.items():
        yield path, refresh.finish(next(translations) if path in due else {})
    next(translations, None)  # ends the workers and the progress bar


def _translations(
    due: Mapping[Path, Sequence[Request]], request: Request, jobs: int | None, progress: Progress
) -> Iterator[dict[Request, Build]]:
    """For each manifest in turn, the builds that it asked for."""

    def lost(build: Build) -> dict[Request, Build]:
        return {one: replace(build, precision=one.precisions[0]) for one in due[build.path]}

    by_name: dict[str, set[Request]] = {}  # on another machine, a manifest keeps only its name
    for path, requests in due.items():
        by_name.setdefault(path.name, set()).update(requests)
    work = partial(_translate, by_name=by_name)
    once = replace(request, precisions=("fp64",))  # `lost` is called for each of these
    return run_batch(work, lost, list(due), once, jobs, progress("translating", len(due)))


def _translate(path: Path, by_name: Mapping[str, set[Request]]) -> dict[Request, Build]:
    return translate_requests(path, by_name[path.name])
