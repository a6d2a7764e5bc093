"""Finds the function that a user means among the frames of a running program."""

import gc
import inspect
import os
import sys
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@dataclass(frozen=True)
class Target:
    """`pkg.module:function`, `module:Class.method` or `path/to/file.py:function`."""

    module: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Target":
        module, _, name = (part.strip() for part in text.rpartition(":"))
        name = name.removesuffix("()").replace(".<locals>", "")
        if not (module and all(part.isidentifier() for part in name.split("."))):
            raise ValueError(f"{text!r} names no function; write it as pkg.module:function")
        is_file = module.endswith(".py") and (os.sep in module or os.path.isfile(module))
        return cls(os.path.realpath(module) if is_file else module, name)

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def kernel(self) -> str:
        return kernel_name(self.name)

    def matches(self, frame: FrameType) -> bool:
        """Imports nothing, so the program's modules load when and as they would."""
        if plain_name(frame.f_code) == self.name and self.module in _module_names(frame):
            return True
        # The module may have taken the function from another, or have given it a second name.
        found: Any = sys.modules.get(self.module)
        if found is None or frame.f_code.co_name.startswith("<"):
            return False
        for part in self.name.split("."):
            found = inspect.getattr_static(found, part, None)
        function = undecorated(found)
        return function is not None and function.__code__ is frame.f_code


def kernel_name(name: str) -> str:
    """`step` for `Solver.step`, and `Solver` for `Solver.__call__`. It can start a C symbol."""
    parts = [part for part in name.split(".") if part.isidentifier() and not part.endswith("__")]
    letters = unicodedata.normalize("NFKD", "".join(parts[-1:])).encode("ascii", "ignore").decode()
    return letters.lstrip("_0123456789") or "kernel"


def plain_name(code: CodeType) -> str:
    return code.co_qualname.replace(".<locals>", "")


def _module_names(frame: FrameType) -> list[str]:
    """The best name first. The main module is also known by the name that would import it."""
    name, file = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
    names = [name]
    if name in ("__main__", "__mp_main__"):
        spec = frame.f_globals.get("__spec__")
        imported = spec.name if spec else os.path.basename(file).removesuffix(".py")
        names = [imported, imported.removesuffix(".__main__"), "__main__"]
        names = names if imported.replace(".", "_").isidentifier() else ["__main__", *names]
    return [*names, os.path.realpath(file), os.path.basename(file)]


def target_of(frame: FrameType) -> Target:
    return Target(_module_names(frame)[0], plain_name(frame.f_code))


def undecorated(found: Any) -> FunctionType | None:
    """The `def` behind a method or a decorator's wrapper."""
    for _ in range(100):
        if isinstance(found, MethodType | staticmethod | classmethod):
            found = found.__func__
        elif isinstance(found, partial):
            found = found.func
        elif (inner := inspect.getattr_static(found, "__wrapped__", None)) is not None:
            found = inner
        elif isinstance(found, FunctionType):
            return _replaced_by(found) or found
        else:
            break
    return None


def _replaced_by(wrapper: FunctionType) -> FunctionType | None:
    """For a decorator without `functools.wraps`: the enclosed function whose name it took."""
    for inner in enclosed(wrapper).values():
        if isinstance(inner, FunctionType) and inner is not wrapper:
            named: Any = sys.modules.get(inner.__module__)
            for part in inner.__qualname__.split("."):
                named = inspect.getattr_static(named, part, None)
            if named is wrapper:
                return inner
    return None


def enclosed(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not bound yet
            values[name] = cell.cell_contents
    return values


def function_of(frame: FrameType) -> FunctionType | None:
    """A frame does not tell its function, and closures share one code object."""
    names = frame.f_locals
    for found in gc.get_referrers(frame.f_code):
        if (
            type(found) is FunctionType
            and found.__globals__ is frame.f_globals
            and all(names.get(name) is value for name, value in enclosed(found).items())
        ):
            return found
    return None


def arguments_of(frame: FrameType) -> dict[str, Any]:
    """Every parameter's value at the start of a call."""
    code, names = frame.f_code, frame.f_locals
    starred = (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    count = code.co_argcount + code.co_kwonlyargcount + starred
    return {name: names[name] for name in code.co_varnames[:count]}
