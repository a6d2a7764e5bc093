"""Everything that a generated file depends on, in a form that is quick to compare."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

from ndport.runtime.base.markers import digest
from ndport.runtime.base.version import translator_version
from ndport.translator.options import Options

_WITHOUT_EFFECT = ("targets", "verify_ir")  # on the text of a source


@dataclass(frozen=True)
class Inputs:
    """The version of ndport, the options and the user's files that a sibling was made from."""

    ndport: str
    options: str
    files: Mapping[str, str | None]  # relative to the kernel's folder -> digest; None if absent


class Sources:
    """The user's files as they were when first asked for, which is before they are translated."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: dict[str, str | None] = {}

    def digest(self, name: str) -> str | None:
        if name not in self._digests:
            try:
                self._digests[name] = digest((self._folder / name).read_bytes())
            except OSError:
                self._digests[name] = None
        return self._digests[name]

    def inputs(self, files: Iterable[Path], options: str) -> Inputs:
        names = sorted({relative_name(file, self._folder) for file in files})
        return Inputs(translator_version(), options, {name: self.digest(name) for name in names})

    def changes(self, inputs: Inputs, options: str | None = None) -> list[str]:
        """What differs from `inputs`, in words. Options count only if they are given."""
        found = [name for name, known in inputs.files.items() if self.digest(name) != known]
        if options is not None and options != inputs.options:
            found.append(f"the options (from {inputs.options} to {options})")
        if inputs.ndport != translator_version():
            found.append("ndport's version")
        return found


def relative_name(file: Path, folder: Path) -> str:
    """A link keeps its own name, so that pointing it elsewhere counts as a change."""
    return os.path.relpath(file.parent.resolve() / file.name, folder.resolve())


def describe(options: Options, tuned: bool) -> str:
    """Those that are not at their defaults."""
    chosen = [
        f"{'' if value else 'no-'}{field.name}"
        if isinstance(value, bool)
        else f"{field.name}={value}"
        for field in fields(options)
        if (value := getattr(options, field.name)) != field.default
        and field.name not in _WITHOUT_EFFECT
    ]
    return ", ".join(chosen + ["tuned"] * tuned) or "defaults"
