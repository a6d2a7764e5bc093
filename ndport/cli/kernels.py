"""The kernels that a command line means."""

from collections.abc import Sequence
from pathlib import Path

import click

from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.discovery import find_manifests
from ndport.translator.manifest.reader import load_manifest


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
