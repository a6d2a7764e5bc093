"""`check`: whether a kernel translates, keeps the house rules, and is in canonical form."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.tasks.batch import Progress, builds_of_each, no_progress
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.evaluator.observer import observed_by
from ndport.translator.vetting.canonical import CanonicalForm
from ndport.translator.vetting.equal_sizes import EqualSizes
from ndport.translator.vetting.folder import folder_findings, unwritten_outputs

HOUSE_RULES = (
    *("missing-key", "unknown-key", "taxonomy", "preset-order", "initializer", "upstream-name"),
    *("unwritten-output", "equal-sizes"),
)


def check_all(
    paths: Sequence[Path],
    request: Request,
    jobs: int | None,
    strict: bool,
    progress: Progress = no_progress,
) -> Iterator[list[Build]]:
    """The builds of each manifest, in order."""
    work = partial(check_manifest, request=request, strict=strict)
    return builds_of_each(work, paths, request, jobs, progress("checking", len(paths)))


def check_manifest(path: Path, request: Request, strict: bool) -> list[Build]:
    """Each build with every finding about the kernel, and without its translation."""
    observers = (EqualSizes(), CanonicalForm()) if strict else (EqualSizes(),)
    with observed_by(*observers):
        builds = list(translate_builds(path, request))
    found = folder_findings(path, builds[0].manifest)
    signatures = [build.translation.signature for build in builds if build.translation]
    if signatures:
        found += unwritten_outputs(path, signatures)
    found += (finding for observer in observers for finding in observer.findings)
    return [_with_findings(build, found, strict) for build in builds]


def _with_findings(build: Build, found: list[Diagnostic], strict: bool) -> Build:
    bare = replace(build, manifest=None, translation=None, diagnostics=())
    if build.status == "skipped":
        return bare
    diagnostics = [
        replace(one, severity="error") if strict and one.code in HOUSE_RULES else one
        for one in dict.fromkeys((*build.diagnostics, *found))
    ]
    diagnostics.sort(key=lambda one: (one.place.path, one.place.line, one.place.column))
    if any(one.severity == "error" for one in diagnostics):
        return bare.refused(*diagnostics)
    return replace(bare, diagnostics=tuple(diagnostics))
