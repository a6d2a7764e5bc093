"""Lets pickle find `fast = jit(plain)`.

Pickle saves a function as its qualified name, which here leads to `plain`. So `fast` gets a name
that leads through a `Finder`, and says enough for another process to compile the same.
"""

import itertools
import json
import pkgutil
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any
from weakref import WeakValueDictionary

_NAME = "jitted"
_SCRIPT = ("__main__", "__mp_main__")


class Finder:
    """It is the variable `jitted` of the module of `jit`."""

    def __init__(self, jit: Callable[..., Any]) -> None:
        self._jit, self._numbers = jit, itertools.count()
        self._made: WeakValueDictionary[str, FunctionType] = WeakValueDictionary()

    def name(self, front: FunctionType, plain: FunctionType, options: dict[str, Any]) -> None:
        """Under `@jit` nothing changes, as `plain` is not bound to its name."""
        path = f"{plain.__module__}:{plain.__qualname__}"
        with suppress(ImportError, AttributeError, ValueError):
            if pkgutil.resolve_name(path) is plain:
                key = json.dumps([path, options, next(self._numbers)]).replace(".", "/")
                self._made[key] = front
                front.__qualname__ = f"{_NAME}.{key}"
                if plain.__module__ in _SCRIPT:  # whose functions cloudpickle sends whole
                    vars(plain)[_NAME] = vars(front)[_NAME] = self
                    front.__qualname__ = f"{plain.__qualname__}.{front.__qualname__}"
                else:
                    front.__module__ = self._jit.__module__

    def __getattr__(self, key: str) -> Any:
        if not key.startswith("["):
            raise AttributeError(key)
        if (found := self._made.get(key)) is not None:
            return found
        path, options, _ = json.loads(key.replace("/", "."))
        return self._jit(pkgutil.resolve_name(path), **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self._jit.__module__}:{_NAME}",)
