"""Reading users' files, with a diagnostic for each way in which that can fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ndport.translator.diagnostics import Diagnostic, Place, Refusal

MAX_FILE_BYTES = 4 * 2**20
_REPLACEMENT: ContextVar[tuple[Path, bytes] | None] = ContextVar("replacement", default=None)


@contextmanager
def reading_as(path: Path, data: bytes) -> Iterator[None]:
    """Read a file as if it held this, so that a change can be tried before it is written."""
    token = _REPLACEMENT.set((path.resolve(), data))
    try:
        yield
    finally:
        _REPLACEMENT.reset(token)


def read_bytes(path: Path) -> bytes:
    """The contents of one of the user's files."""
    if (replacement := _REPLACEMENT.get()) and replacement[0] == path.resolve():
        return replacement[1]
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        text = f"cannot read the file: {error.strerror}"
        raise Refusal(Diagnostic(Place(path, 1), "unreadable-file", text)) from None
    if len(data) > MAX_FILE_BYTES:
        text = f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB"
        rewrite = "keep data in a file of its own, and load it in the initializer"
        raise Refusal(Diagnostic(Place(path, 1), "limit", text, rewrite))
    return data
