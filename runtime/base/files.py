"""Reads and writes files. A write is atomic, so that no reader sees half a file."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ndport.runtime.base.results import SetupError

PARTIAL_NAME = ".ndport-{}.tmp"


def contents_of(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def write_atomically(path: Path, data: bytes) -> None:
    """Replace the file in one step. One that is already right keeps its time, for `make`."""
    path = path.resolve()  # write through a link, not over it
    if path.is_file() and path.read_bytes() == data:
        return
    partial = path.with_name(PARTIAL_NAME.format(os.urandom(8).hex()))
    try:
        partial.write_bytes(data)
        with suppress(FileNotFoundError):
            shutil.copymode(path, partial)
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
