"""Compares a sibling on disk with what it should be, and writes or removes it.

An override is a hand-written file in a sibling's place. It is a misfit if its parameters are not
the kernel's.
"""

import difflib
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

from ndport.runtime.base import files, markers
from ndport.runtime.base.results import SetupError
from ndport.runtime.tasks.prototypes import misfit
from ndport.runtime.tasks.siblings.names import NATIVE_FOLDER
from ndport.translator.signature import Signature

State: TypeAlias = Literal["fresh", "missing", "stale", "obsolete", "edited", "override", "misfit"]


@dataclass(frozen=True)
class Sibling:
    """One file, with its state and its old and new contents."""

    path: Path
    state: State  # as it was found
    old: bytes | None = field(default=None, repr=False)
    new: bytes | None = field(default=None, repr=False)  # None if it should not exist
    why: str = ""  # how a misfit, which is an override, departs from the signature

    def is_due(self, force: bool) -> bool:
        return self.state in ("missing", "stale", "obsolete") or (force and self.state == "edited")

    def refresh(self) -> None:
        if self.new is not None:
            files.write_into_folder(self.path, self.new)
            return
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise SetupError(f"cannot remove {self.path}: {error.strerror}") from None

    def diff(self) -> str:
        if not self.is_due(force=True):
            return ""
        sides = self.old, self.new
        old, new = ((data or b"").decode(errors="replace").splitlines() for data in sides)
        before, after = (os.devnull if data is None else str(self.path) for data in sides)
        lines = difflib.unified_diff(old, new, before, after, lineterm="")
        return "".join(f"{line}\n" for line in lines)


def compared(path: Path, digest: str, new: bytes | None) -> Sibling:
    """A file that should have this digest. `new` is its text, if that was made."""
    old = files.contents_of(path)
    if old is None:
        return Sibling(path, "missing", old, new)
    author = markers.author_of(path.name, old)
    if author == "user":
        return Sibling(path, "override", old)
    if (
        markers.digest(old) == digest
    ):  # an edit that the translator has caught up with loses nothing
        return Sibling(path, "fresh") if author == "ndport" else Sibling(path, "stale", old, new)
    return Sibling(path, "edited" if author == "both" else "stale", old, new)


def left_over(path: Path, recorded: str | None) -> Sibling | None:
    """A file that nothing generates any more, unless it is absent or another tool's."""
    old = files.contents_of(path)
    if old is None:
        return None
    author = markers.author_of(path.name, old)
    if markers.is_binding(path.name) and author == "ndport" and markers.digest(old) != recorded:
        return None
    states: dict[str, State] = {"ndport": "obsolete", "both": "edited", "user": "override"}
    state = states.get(author)
    return Sibling(path, state, old) if state else None


def checked_against(signature: Signature | None, sibling: Sibling) -> Sibling:
    """An override that takes other arguments is a misfit."""
    if signature and sibling.state == "override" and sibling.old:
        why = misfit(sibling.path.name, sibling.old, signature)
        return replace(sibling, state="misfit", why=why) if why else sibling
    return sibling


def is_ours(path: Path) -> bool:
    data = files.contents_of(path)
    return data is not None and markers.author_of(path.name, data) in ("ndport", "both")


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keeps other runs out of a kernel's folder, and clears away what a killed one left there.

    Where the file system has no such lock, each file is still replaced in one step.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for pattern in (files.PARTIAL_NAME, f"{NATIVE_FOLDER}/{files.PARTIAL_NAME}"):
                for path in folder.glob(pattern.format("*")):
                    path.unlink()
        yield
    finally:
        os.close(descriptor)
