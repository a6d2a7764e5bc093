"""The kernels that a command line means."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ndport.translator.manifest.lone_file import LoneFile
    from ndport.translator.manifest.model import Manifest


def chosen_manifests(kernels: Sequence[str], presets: Sequence[str]) -> list[Path]:
    """A preset that none of them has is wrong usage. In a tree, some may lack it."""
    from ndport.runtime.tasks.batch import UnknownPreset, manifests_of

    try:
        return manifests_of(kernels, presets)
    except UnknownPreset as error:
        raise click.BadParameter(str(error), param_hint="'-p' / '--presets'") from None


def chosen_functions(
    kernels: Sequence[str],
    presets: Sequence[str],
    function: str | None,
    declarations: Sequence[str],
    name: str | None,
) -> tuple[list[Path], Callable[[Path], Manifest]]:
    """The manifests, or the one Python file, and what reads the chosen function of each."""
    from ndport.runtime.tasks import functions
    from ndport.translator.diagnostics import Refusal
    from ndport.translator.manifest.reader import load_manifest

    if declarations or (function and any(map(functions.is_module, kernels))):
        if len(kernels) != 1:
            raise click.UsageError("--arg describes one Python file")
        require_symbol(name)
        with suppress(Refusal):  # the command itself reports it
            lone_file(Path(kernels[0]), function, declarations)
        read = partial(functions.load_lone_file, function=function, lines=declarations, name=name)
        return [Path(kernels[0])], read
    if name is not None:
        raise click.UsageError(
            "--name goes with --arg; a manifest's `module_name` names its kernel"
        )
    paths = chosen_manifests(kernels, presets)
    if function is None:
        return paths, load_manifest
    try:
        paths = functions.manifests_with(paths, function)
    except LookupError as error:
        raise click.BadParameter(str(error), param_hint="'--function'") from None
    return paths, partial(functions.load_for_function, function=function)


def require_symbol(name: str | None) -> None:
    if name is not None and not (name.isascii() and name.isidentifier()):
        raise click.UsageError(f"`{name}` cannot start a C symbol: use letters, digits and _")


def lone_file(source: Path, function: str | None, declarations: Sequence[str]) -> LoneFile:
    """Raises `Refusal` if the file is at fault, and a usage error if the options are."""
    from ndport.translator.manifest.declarations import DeclarationError
    from ndport.translator.manifest.lone_file import read_lone_file

    if not (source.suffix == ".py" and source.is_file()):
        raise click.UsageError(f"there is no Python file {source}")
    try:
        return read_lone_file(source, function, declarations)
    except DeclarationError as error:
        raise click.UsageError(str(error)) from None
