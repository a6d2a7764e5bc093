"""Writes a library's folder and its depfile, and never over a person's work."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ndport.runtime.base import markers
from ndport.runtime.base.files import contents_of, write_into_folder
from ndport.runtime.base.results import SetupError
from ndport.translator.targets.library.checks import DATA_FOLDER, PROGRAMS
from ndport.translator.targets.library.members import MARKER, source_paths

_DEPFILE = re.compile(rb"[^\n]+\.(c|cpp|f90):( \\\n[^\n]+)*\n(\n[^\n]+:\n)*")


def write_library(
    folder: Path, name: str, contents: Mapping[str, str | bytes], force: bool
) -> tuple[list[Path], list[Path]]:
    """The files that are ours now, and the hand-written ones that stay in place of others.

    Raises `SetupError`, before anything is written, if a generated file was edited.
    """
    files = {folder / path: markers.sealed(text) for path, text in contents.items()}
    kept = []
    for path, new in files.items():
        if (old := contents_of(path)) is None:
            continue
        if markers.author_of(path.name, old) in ("harness", "user"):
            kept.append(path)
        elif markers.is_edited(path.name, old, new) and not force:
            raise SetupError(f"nothing was written: {path}: {markers.advice_on_edit(path.name)}")
    if (owner := _owner(folder)) not in (None, name) and not force:
        raise SetupError(
            f"nothing was written: {folder} holds the library `{owner}`; choose another folder, "
            "or pass --force to replace it"
        )
    ours = [path for path in files if path not in kept]
    for path in ours:
        write_into_folder(path, files[path])
    for path in _possible_files(folder, {name, owner or name}):
        if path not in files and _is_untouched(path):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
    return ours, kept


def _owner(folder: Path) -> str | None:
    """The library that was last written there."""
    text = contents_of(folder / "CMakeLists.txt") or b""
    found = re.search(rb"^project\((\w+)", text, re.MULTILINE)
    return found[1].decode() if found and MARKER.encode() in text else None


def _possible_files(folder: Path, names: Iterable[str]) -> list[Path]:
    """What a run with another target, or with other kernels, may have left."""
    paths = ["fpm.toml", *PROGRAMS.values()]
    for name in names:
        paths += [f"{name}.h", *source_paths(name).values()]
        paths += [f"python/{name}/__init__.py", f"python/{name}/_calls.py"]
    return [*(folder / DATA_FOLDER).glob("*.bin"), *(folder / path for path in paths)]


def _is_untouched(path: Path) -> bool:
    data = contents_of(path) if path.is_file() else None
    is_generated = data is not None and markers.author_of(path.name, data) == "ndport"
    return is_generated and MARKER.encode() in (data or b"")[:100]


def require_depfile(path: Path) -> None:
    """It can hold no marker, as Ninja reads no comments. So it is known by its form."""
    if (old := contents_of(path)) and not _DEPFILE.fullmatch(old):
        raise SetupError(
            f"nothing was written: {path} is no depfile; choose another with --depfile"
        )


def write_depfile(path: Path, target: Path, sources: Iterable[Path], may_touch: bool) -> None:
    """In the form of `gcc -MD -MP`. Paths are absolute if that of the target is."""
    spelled = os.path.abspath if target.is_absolute() else os.path.relpath
    existing = sorted({spelled(each) for each in sources if each.is_file()})
    names = list(map(_escaped, existing))
    rule = " \\\n  ".join([f"{_escaped(str(target))}:", *names])
    write_into_folder(path, os.fsencode("\n\n".join([rule, *(f"{x}:" for x in names)]) + "\n"))
    # A target that stayed older than a source would be made again by every build.
    if may_touch and any(os.stat(x).st_mtime_ns > target.stat().st_mtime_ns for x in existing):
        os.utime(target)


def _escaped(path: str) -> str:
    if "\n" in path:
        raise SetupError(f"a depfile cannot name {path!r}, which holds a line break")
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")
