"""The option `--size`, which replaces values of a manifest."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import click

from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.reader import load_manifest


def read_sizes(texts: Sequence[str]) -> dict[str, int | float]:
    sizes: dict[str, int | float] = {}
    for text in texts:
        for item in re.sub(r"\s*=\s*", "=", text).replace(",", " ").split():
            name, _, digits = item.partition("=")
            value: int | float = math.nan
            with suppress(ValueError):
                value = float(digits)
                value = int(digits)
            if not (name and abs(value) < 2**63):
                raise _bad_size(f"{text!r}: give a name and a number, as in N=2000")
            sizes[name] = value
    return sizes


def _bad_size(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="'--size'")


def check_sizes(paths: Sequence[Path], sizes: Mapping[str, int | float]) -> None:
    """A name that no kernel has is wrong usage. In a tree, some may lack it."""
    known: set[str] = set()
    for path in paths if sizes else ():
        try:
            manifest = load_manifest(path)
        except Refusal:
            continue  # the command itself reports why
        settings = [one.settings for one in manifest.configurations.values()]
        presets = list(manifest.presets.values())
        for values in (*presets, manifest.scalars, *settings):
            known.update(values)
            for name in sizes.keys() & values.keys():
                old, new = values[name], sizes[name]
                if not isinstance(old, int | float):
                    raise _bad_size(f"{name} is not a number in {path}")
                if isinstance(old, int) and new != int(new):
                    raise _bad_size(f"{name} is a whole number in {path}, and {new} is not")
                if isinstance(old, int) and values in presets and new < 0 <= old:
                    raise _bad_size(f"{name} is a size in {path}, and {new} is negative")
    if known and (unknown := [name for name in sizes if name not in known]):
        choices = ", ".join(sorted(known))
        raise _bad_size(f"there is no size or scalar {unknown[0]}; choose from {choices}")
