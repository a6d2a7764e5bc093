"""`check --fix`: the rewrites that are mechanical, made in each kernel's own file."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ndport.runtime.base.files import contents_of, write_into_folder
from ndport.runtime.base.results import SetupError
from ndport.runtime.native.builds import Build, Request
from ndport.runtime.tasks.batch import Progress, no_progress, run_batch
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.discovery import manifests_beside
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.vetting.fixes.rounds import Fixed, fix_file


def find_fixes(
    paths: Sequence[Path],
    request: Request,
    jobs: int | None,
    canonical: bool,
    progress: Progress = no_progress,
) -> list[Fixed]:
    """One for each file that would change. Nothing is written."""
    work = partial(_fixed, request=request, canonical=canonical)
    answers = run_batch(work, _lost, paths, request, jobs, progress("fixing", len(paths)))
    return list({each.path.resolve(): each for each in answers if each and each.count}.values())


def _lost(build: Build) -> None:
    raise SetupError(f"could not fix {build.path}: {build.message}")


def _fixed(path: Path, request: Request, canonical: bool) -> Fixed | None:
    """A fix must suit every build of every manifest that shares the file."""
    with suppress(Refusal):  # the check that follows reports it
        own = load_manifest(path)
        beside = [each for each in manifests_beside([str(path)]) if not each.samefile(path)]
        signatures = [
            manifest.signature("fp64", name)
            for manifest in (own, *map(load_manifest, beside))
            if manifest.source.samefile(own.source)
            for name in manifest.configurations
            if name == manifest.default_configuration or not manifest.undescribed(name)
        ]
        return fix_file(signatures, request.options, canonical)
    return None


def write_fixes(fixes: Sequence[Fixed]) -> None:
    for each in fixes:
        if contents_of(each.path) != each.before:
            raise SetupError(f"{each.path} changed while it was being fixed; run the command again")
        if not os.access(each.path, os.W_OK):
            raise SetupError(f"cannot fix {each.path}: it is read-only")
    for each in fixes:
        write_into_folder(each.path, each.after)
