"""The kernels that a command line means."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.report import progress
from ndport.runtime.builds import Build, Request
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.discovery import find_manifests
from ndport.translator.manifest.reader import load_manifest

if TYPE_CHECKING:
    from ndport.translator.manifest.lone_file import LoneFile


def chosen_manifests(kernels: Sequence[str], presets: Sequence[str]) -> list[Path]:
    """A preset that none of them has is wrong usage. In a tree, some may lack it."""
    paths = find_manifests(kernels)
    known: dict[str, object] = {}
    for path in paths:
        if all(preset in known for preset in presets):
            break
        try:
            known |= load_manifest(path).presets
        except Refusal:
            continue  # the command itself reports why
    if known and (unknown := [preset for preset in presets if preset not in known]):
        message = f"there is no preset {unknown[0]}; choose from {', '.join(known)}"
        raise click.BadParameter(message, param_hint="'-p' / '--presets'")
    return paths


def lone_file(source: Path, function: str | None, declarations: Sequence[str]) -> "LoneFile":
    """Raises `Refusal` if the file is at fault, and a usage error if the options are."""
    from ndport.translator.manifest.declarations import DeclarationError
    from ndport.translator.manifest.lone_file import read_lone_file

    if not (source.suffix == ".py" and source.is_file()):
        raise click.UsageError(f"there is no Python file {source}")
    try:
        return read_lone_file(source, function, declarations)
    except DeclarationError as error:
        raise click.UsageError(str(error)) from None


def builds_of(
    work: Callable[[Path], list[Build]],
    paths: Sequence[Path],
    request: Request,
    jobs: int | None,
    title: str,
) -> Iterator[list[Build]]:
    """The builds of each manifest, in order. `work` must pickle."""
    if len(paths) < 2 and not request.spread.scheduler:
        yield from map(work, paths)
        return
    from ndport.runtime.sweep import available_cores, sweep

    with progress(title, len(paths)) as advance:
        workers = jobs or available_cores()
        yield from sweep(work, lambda lost: [lost], paths, request, workers, advance)
