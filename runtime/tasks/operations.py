"""Translating, checking and verifying many kernels. The command line and the API both use this."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.discovery import find_manifests
from ndport.translator.manifest.reader import load_manifest

if TYPE_CHECKING:
    from ndport.runtime.tasks.verify import Plan

# Given a title and a count, a context that gives what to call after each kernel.
Progress: TypeAlias = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class UnknownPreset(ValueError):
    pass


def _silently(title: str, count: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


def manifests_of(kernels: Sequence[str], presets: Sequence[str]) -> list[Path]:
    """A preset that none of them has is an error. In a tree, some may lack it."""
    paths = find_manifests(kernels)
    known: dict[str, object] = {}
    for path in paths:
        if all(preset in known for preset in presets):
            break
        try:
            known |= load_manifest(path).presets
        except Refusal:
            continue  # the operation itself reports why
    if known and (unknown := [preset for preset in presets if preset not in known]):
        raise UnknownPreset(f"there is no preset {unknown[0]}; choose from {', '.join(known)}")
    return paths


def translated(
    paths: Sequence[Path], request: Request, jobs: int | None, progress: Progress = _silently
) -> Iterator[list[Build]]:
    work = partial(_translated, request=request)
    return _builds(work, paths, request, jobs, progress("translating", len(paths)))


def _translated(path: Path, request: Request) -> list[Build]:
    return list(translate_builds(path, request))


def vetted(
    paths: Sequence[Path],
    request: Request,
    jobs: int | None,
    strict: bool,
    progress: Progress = _silently,
) -> Iterator[list[Build]]:
    from ndport.runtime.tasks.check import vet

    work = partial(vet, request=request, strict=strict)
    return _builds(work, paths, request, jobs, progress("checking", len(paths)))


def _builds(
    work: Callable[[Path], list[Build]],
    paths: Sequence[Path],
    request: Request,
    jobs: int | None,
    showing: AbstractContextManager[Callable[[], None]],
) -> Iterator[list[Build]]:
    """The builds of each manifest, in order. `work` must pickle."""
    if len(paths) < 2 and not request.spread.scheduler:
        yield from map(work, paths)
        return
    from ndport.runtime.base.machine import available_cores
    from ndport.runtime.tasks.batch import sweep

    with showing as advance:
        workers = jobs or available_cores()
        yield from sweep(work, lambda lost: [lost], paths, request, workers, advance)


def verified(
    paths: Sequence[Path],
    plan: "Plan",
    jobs: int | None,
    progress: Progress = _silently,
    work: Callable[[Path], list[Result]] | None = None,
) -> Iterator[list[Result]]:
    """The results of each manifest, in order. `work` may verify something other than new code."""
    from ndport.runtime.base.machine import available_cores
    from ndport.runtime.tasks.batch import sweep
    from ndport.runtime.tasks.verify import verify_manifest

    work = work or partial(verify_manifest, plan=plan)
    request = replace(plan.request, precisions=plan.request.precisions or ("fp64",))
    with progress("verifying", len(paths)) as advance:
        yield from sweep(work, plan.unrun, paths, request, jobs or available_cores(), advance)
