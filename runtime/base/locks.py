"""A lock between processes, also on file systems that have no `flock`, such as some Lustres."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PATIENCE = 10.0  # seconds, after which the holder of a folder is taken to have died
_PAUSE = 0.02


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """For work of well under a second. Raises `OSError` if the file cannot be made.

    Nodes with and without `flock` may share the file system, so all of them also make a folder.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    held = path.with_suffix(".held")
    with path.open("ab") as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        _claim(held)
        try:
            yield
        finally:
            with suppress(FileNotFoundError):
                held.rmdir()


def _claim(folder: Path) -> None:
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            return folder.mkdir()
        time.sleep(_PAUSE)
