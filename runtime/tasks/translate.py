"""`translate`: the builds of many manifests, or of one Python file that has none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.tasks.batch import Progress, builds_of_each, no_progress
from ndport.translator.manifest.model import Manifest


def translate_all(
    paths: Sequence[Path], request: Request, jobs: int | None, progress: Progress = no_progress
) -> Iterator[list[Build]]:
    """The builds of each manifest, in order."""
    work = partial(_translate_manifest, request=request)
    return builds_of_each(work, paths, request, jobs, progress("translating", len(paths)))


def _translate_manifest(path: Path, request: Request) -> list[Build]:
    return list(translate_builds(path, request))


def translate_lone_file(
    source: Path, manifest: Manifest, request: Request, name: str | None
) -> list[Build]:
    """`manifest` was made from `--arg`, and has no presets to choose from."""
    request = replace(request, options=replace(request.options, presets=()))
    named = replace(manifest, kernel=name or manifest.kernel)
    return list(translate_builds(source, request, load=lambda _: named))
