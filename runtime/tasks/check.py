"""`check` on one manifest: its translation, the house rules, and canonical form."""

from dataclasses import replace
from pathlib import Path

from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.translator.diagnostics import Diagnostic
from ndport.translator.frontend.evaluator.observer import observed_by
from ndport.translator.vetting.canonical import CanonicalForm
from ndport.translator.vetting.equal_sizes import EqualSizes
from ndport.translator.vetting.folder import folder_findings, unwritten_outputs

HOUSE_RULES = (
    *("missing-key", "unknown-key", "taxonomy", "preset-order", "initializer", "upstream-name"),
    *("unwritten-output", "equal-sizes"),
)


def vet(path: Path, request: Request, strict: bool) -> list[Build]:
    """Each build with every finding about the kernel, and without its translation."""
    watchers = (EqualSizes(), CanonicalForm()) if strict else (EqualSizes(),)
    with observed_by(*watchers):
        builds = list(translate_builds(path, request))
    found = folder_findings(path, builds[0].manifest)
    signatures = [build.translation.signature for build in builds if build.translation]
    if signatures:
        found += unwritten_outputs(path, signatures)
    found += (finding for watcher in watchers for finding in watcher.findings)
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
