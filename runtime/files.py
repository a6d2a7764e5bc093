"""Writes generated files, and never a hand-written one or half of one."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ndport.runtime.builds import Build
from ndport.runtime.results import Result, SetupError
from ndport.translator.diagnostics import Diagnostic, Place

PARTIAL_NAME = ".ndport-{}.tmp"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_COMMENT = rb"[ \t]*(//|!|#)[ \t]*"
_MARKER = re.compile(_COMMENT + rb"ndport-generated")
_HARNESS_MARKER = re.compile(
    _COMMENT + rb"(hpcagent_bench-autogen|.*auto-generated from the numpy reference)"
)
_SEAL = re.compile(rb" \[([0-9a-f]{8})\]$")
_TARGET_OF_SUFFIX = {
    ".c": "c",
    ".h": "c",
    ".cpp": "cpp",
    ".hpp": "cpp",
    ".f90": "fortran",
    ".cu": "cuda",
    ".py": "numba",
}


def _parts(data: bytes) -> tuple[bytes, bytes, str | None]:
    """Line 1 without its checksum, the rest, and that checksum. Line ends make no difference."""
    data = data.removeprefix(_BYTE_ORDER_MARK)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    first, _, rest = data.partition(b"\n")
    seal = _SEAL.search(first) if _MARKER.match(first) else None
    return (first[: seal.start()], rest, seal[1].decode()) if seal else (first, rest, None)


def digest(data: bytes) -> str:
    first, rest, _ = _parts(data)
    return hashlib.sha256(first + b"\n" + rest).hexdigest()[:16]


def sealed(text: str) -> bytes:
    """A generated file, with its checksum at the end of the marker, so that an edit shows."""
    data = text.encode()
    if not _MARKER.match(data):
        return data
    return data.replace(b"\n", f" [{digest(data)[:8]}]\n".encode(), 1)


def is_binding(name: str) -> bool:
    return name.endswith("_binding.json")


def author_of(name: str, data: bytes) -> Literal["ndport", "harness", "user", "both"]:
    """It is `both` for a file with our marker and without the checksum of its contents."""
    if is_binding(name):
        return "ndport"
    first, _, seal = _parts(data)
    if _MARKER.match(first):
        return "ndport" if seal == digest(data)[:8] else "both"
    return "harness" if _HARNESS_MARKER.match(first) else "user"


def is_override(path: Path) -> bool:
    """Whether the file exists and is not ours: a source without our marker on line 1."""
    return path.exists() and author_of(path.name, path.read_bytes()) in ("harness", "user")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step. One that is already right keeps its time, for `make`."""
    path = path.resolve()  # write through a link, not over it
    if path.is_file() and path.read_bytes() == data:
        return
    partial = path.with_name(PARTIAL_NAME.format(os.urandom(8).hex()))
    try:
        partial.write_bytes(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_into_folder(path: Path, data: bytes) -> None:
    """Like `write_atomically`, but makes the folder, and raises `SetupError`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except FileExistsError:
        raise SetupError(f"cannot write into {path.parent}: it is not a folder") from None
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None


class OutputFolder:
    """The folder that one command writes into. It notices when two manifests claim one name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._claims: dict[str, tuple[Path, str]] = {}  # name -> manifest, digest

    def write(self, build: Build, targets: tuple[str, ...]) -> list[Result]:
        texts = build.translation.files if build.translation else {}
        files = {name: sealed(text) for name, text in texts.items()}
        claims = {name: (build.path, digest(files[name])) for name in files}
        for name, (_, ours) in claims.items():
            owner, owners_digest = self._claims.get(name, claims[name])
            if owners_digest != ours:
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
            if is_override(path):
                return False
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from None
        write_into_folder(path, data)
        return True
