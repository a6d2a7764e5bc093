"""Syntax trees on disk, so that a process whose kernels are all cached never imports libcst."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from ndport.runtime.base.files import write_atomically
from ndport.runtime.base.version import installation_stamp
from ndport.runtime.native.library_cache import cache_folder
from ndport.translator.syntax.memo import kept_in


def cached_syntax() -> AbstractContextManager[None]:
    return kept_in(_stored)


def _stored(key: str, text: str, compute: Callable[[], Any]) -> Any:
    path, stamp = cache_folder() / "syntax" / _digest(key), _digest(installation_stamp() + text)
    with suppress(Exception), path.open("rb") as file:  # damage can make unpickling raise anything
        if pickle.load(file) == stamp:
            return pickle.load(file)
    value = compute()
    with suppress(OSError, RecursionError):  # the next process parses again
        # A tree holds all of its file's text, so it is as private as that may be.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, pickle.dumps(stamp) + pickle.dumps(value))
    return value


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
