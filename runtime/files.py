"""Writes generated files, and never a hand-written one or half of one."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

from ndport.runtime.builds import Build
from ndport.runtime.results import Result, SetupError
from ndport.translator.diagnostics import Diagnostic, Place

_MARKER = re.compile(rb"(\xef\xbb\xbf)?[ \t]*(//|!|#)[ \t]*ndport-generated")
_TARGET_OF_SUFFIX = {".c": "c", ".h": "c", ".cpp": "cpp", ".hpp": "cpp", ".f90": "fortran"}


def is_override(path: Path) -> bool:
    """Whether the file exists and is the user's own: a source without our marker on line 1."""
    if path.name.endswith("_binding.json") or not path.exists():
        return False
    with path.open("rb") as file:
        return not _MARKER.match(file.readline(200))


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step. One that is already right keeps its time, for `make`."""
    path = path.resolve()  # write through a link, not over it
    if path.is_file() and path.read_bytes() == data:
        return
    partial = path.with_name(f".ndport-{os.urandom(8).hex()}.tmp")
    try:
        partial.write_bytes(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


class OutputFolder:
    """The folder that one command writes into. It notices when two manifests claim one name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._claims: dict[str, tuple[Path, bytes]] = {}  # name -> manifest, digest

    def write(self, build: Build, targets: tuple[str, ...]) -> list[Result]:
        texts = build.translation.files if build.translation else {}
        files = {name: text.encode() for name, text in texts.items()}
        claims = {name: (build.path, hashlib.sha256(files[name]).digest()) for name in files}
        for name, (_, digest) in claims.items():
            owner, owners_digest = self._claims.get(name, claims[name])
            if owners_digest != digest:
                text = f"this manifest and {owner} both write {name}, with different contents"
                rewrite = "rename one kernel, or translate the two into different folders with -o"
                clash = build.refused(Diagnostic(Place(build.path, 1), "name-clash", text, rewrite))
                return [clash.result(target) for target in targets]
        self._claims |= claims

        written = [name for name, data in files.items() if self._write(self.folder / name, data)]
        results = []
        for target in targets:
            names = [n for n in files if _TARGET_OF_SUFFIX.get(Path(n).suffix, target) == target]
            warnings = tuple(
                f"kept the hand-written {self.folder / name} (no `ndport-generated` on line 1)"
                for name in names
                if name not in written
            )
            paths = tuple(self.folder / name for name in names if name in written)
            results.append(replace(build.result(target), files=paths, warnings=warnings))
        return results

    def _write(self, path: Path, data: bytes) -> bool:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if is_override(path):
                return False
            write_atomically(path, data)
        except FileExistsError:
            raise SetupError(f"cannot write into {self.folder}: it is not a folder") from None
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from None
        return True
