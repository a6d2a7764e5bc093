"""The kernels that a command line means."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ndport.translator.manifest.lone_file import LoneFile


def chosen_manifests(kernels: Sequence[str], presets: Sequence[str]) -> list[Path]:
    """A preset that none of them has is wrong usage. In a tree, some may lack it."""
    from ndport.runtime.tasks.batch import UnknownPreset, manifests_of

    try:
        return manifests_of(kernels, presets)
    except UnknownPreset as error:
        raise click.BadParameter(str(error), param_hint="'-p' / '--presets'") from None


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
