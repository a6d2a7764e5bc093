"""Identifies this copy of ndport. A checkout can change while its release number stays."""

import hashlib
import os
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]


@cache
def translator_version() -> str:
    """The release, and a digest of the translator's code. It is the same on every machine."""
    from ndport.release import __version__  # a call of `jit` needs only the stamp below

    code = hashlib.sha256()
    for part in ("translator", "templates"):
        for file in sorted((_PACKAGE / part).rglob("*")):
            if file.suffix in (".py", ".j2", ".txt"):
                code.update(file.read_bytes())
    return f"{__version__}+{code.hexdigest()[:12]}"


@cache
def installation_stamp() -> str:
    """Changes with any file that a cached translation depends on. It reads none, for speed."""
    stamps = []
    for part in ("translator", "templates", "runtime/python/calling"):
        for folder, subfolders, names in os.walk(_PACKAGE / part):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            for name in sorted(names):
                status = os.stat(os.path.join(folder, name))
                stamps.append(f"{name} {status.st_size} {status.st_mtime_ns}")
    return hashlib.sha256(" ".join(stamps).encode()).hexdigest()[:32]
