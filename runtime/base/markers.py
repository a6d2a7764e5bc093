"""Tells generated files from the user's. Line 1 of a generated one has a marker and a checksum.

JSON has no comments, so the binding has them under the key `generated`.
"""

import hashlib
import re
from typing import Literal

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_COMMENT = rb"[ \t]*(//|!|#)[ \t]*"
_MARKER = re.compile(_COMMENT + rb"ndport-generated")
_HARNESS_MARKER = re.compile(
    _COMMENT + rb"(hpcagent_bench-autogen|.*auto-generated from the numpy reference)"
)
_SEAL = re.compile(rb" \[([0-9a-f]{8})\]$")
_BINDING_NOTE = b"by ndport; write 'by hand' here to keep your edits"
_BINDING_SEAL = re.compile(rb'\s*"generated":\s*"%b \[([0-9a-f]{8})\]",?' % _BINDING_NOTE)
_FUNCTION = re.compile(rb" \(def ([^\s()]+)\)")


def _parts(data: bytes) -> tuple[bytes, bytes, str | None]:
    """Line 1 without its checksum, the rest, and that checksum. Line ends make no difference."""
    data = data.removeprefix(_BYTE_ORDER_MARK)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if data.lstrip().startswith(b"{") and (seal := _BINDING_SEAL.search(data)):
        first, _, rest = (data[: seal.start()] + data[seal.end() :]).partition(b"\n")
        return first, rest, seal[1].decode()
    first, _, rest = data.partition(b"\n")
    seal = _SEAL.search(first) if _MARKER.match(first) else None
    return (first[: seal.start()], rest, seal[1].decode()) if seal else (first, rest, None)


def digest(data: bytes) -> str:
    first, rest, _ = _parts(data)
    return hashlib.sha256(first + b"\n" + rest).hexdigest()[:16]


def sealed(text: str | bytes) -> bytes:
    """A generated file, with its checksum at the end of the marker, so that an edit shows."""
    data = text.encode() if isinstance(text, str) else text
    if data.startswith(b"{\n"):
        return (
            b'{\n  "generated": "%b [%b]",' % (_BINDING_NOTE, digest(data)[:8].encode()) + data[1:]
        )
    if not _MARKER.match(data):
        return data
    return data.replace(b"\n", f" [{digest(data)[:8]}]\n".encode(), 1)


def naming(text: str, function: str) -> str:
    """A generated file whose marker says which function it comes from."""
    first, newline, rest = text.partition("\n")
    if not _MARKER.match(first.encode()):
        return text
    start = first.partition("ndport-generated")[0]
    hint = "delete this line to keep your edits."
    return f"{start}ndport-generated (def {function}); {hint}{newline}{rest}"


def function_named(data: bytes) -> str | None:
    first = _parts(data)[0]
    found = _FUNCTION.match(first, marker.end()) if (marker := _MARKER.match(first)) else None
    return found[1].decode(errors="replace") if found else None


def is_binding(name: str) -> bool:
    return name.endswith("_binding.json")


def author_of(name: str, data: bytes) -> Literal["ndport", "harness", "user", "both"]:
    """It is `both` for a file with our marker and without the checksum of its contents."""
    first, _, seal = _parts(data)
    if is_binding(name) and not seal:  # HPCAgent-Bench writes bindings too, with no such key
        return "user" if re.search(rb'"generated"\s*:', data) else "ndport"
    if seal or _MARKER.match(first):
        return "ndport" if seal == digest(data)[:8] else "both"
    return "harness" if _HARNESS_MARKER.match(first) else "user"


def is_edited(name: str, old: bytes, new: bytes) -> bool:
    """Whether writing `new` over a generated file would lose somebody's edit."""
    return author_of(name, old) == "both" and digest(old) != digest(new)


def advice_on_edit(name: str) -> str:
    keep = 'set "generated" to "by hand"' if is_binding(name) else "delete line 1"
    return f"its checksum shows an edit; {keep} to keep it, or pass --force to replace it"
