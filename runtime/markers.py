"""Who wrote a file: line 1 of a generated one has a marker and a checksum."""

import hashlib
import re
from pathlib import Path
from typing import Literal

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_COMMENT = rb"[ \t]*(//|!|#)[ \t]*"
_MARKER = re.compile(_COMMENT + rb"ndport-generated")
_HARNESS_MARKER = re.compile(
    _COMMENT + rb"(hpcagent_bench-autogen|.*auto-generated from the numpy reference)"
)
_SEAL = re.compile(rb" \[([0-9a-f]{8})\]$")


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
