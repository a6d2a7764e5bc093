"""Builds or imports a hand-written version of a kernel: a source with our ABI, or Python."""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from ndport.runtime.base.results import Failure
from ndport.runtime.native import blas
from ndport.runtime.native.toolchains import Toolchain

PYTHON = "python"
LANGUAGE_OF_SUFFIX = {
    ".c": "c",
    **dict.fromkeys((".cpp", ".cc", ".cxx"), "cpp"),
    **dict.fromkeys((".f90", ".F90"), "fortran"),
    ".cu": "cuda",
    ".py": PYTHON,
}
PEER_MODULE = "_ndport_peer"
_USES_THREADS = re.compile(r"\bomp\s+(parallel|task|target|teams)|\bomp_\w+|\bomp\.h", re.I)


@dataclass(frozen=True)
class Recipe:
    """The arguments of `build_library` for one file."""

    name: str
    text: str
    link: tuple[str, ...]
    flags: tuple[str, ...]


def recipe_for(
    file: Path, toolchain: Toolchain, generated: Mapping[str, str], folder: Path, wants_blas: bool
) -> Recipe:
    """The file may include its neighbours and our headers, which are put in the empty `folder`."""
    for name, text in generated.items():
        if name.endswith((".h", ".hpp")):
            (folder / name).write_text(text, "utf-8")
    text = file.read_text("utf-8-sig", "surrogateescape")
    link = ["-fopenmp"] if _USES_THREADS.search(text) else []
    if wants_blas or blas.embedded_library():
        link.append(blas.LINK_FLAGS[0])
    flags = [f"-I{file.absolute().parent}", f"-I{folder}"]
    if toolchain.target == "c":
        flags.append("-D_DEFAULT_SOURCE")  # strict C hides M_PI and POSIX
    name = "peer" + file.suffix if file.name.startswith(("-", "@")) else file.name
    return Recipe(name, text, tuple(link), tuple(flags))


def load_module(path: Path) -> ModuleType:
    """Import a file as a package of its folder, so that relative imports work. For a child."""
    folder = str(path.absolute().parent)
    sys.path.append(folder)
    spec = spec_from_file_location(PEER_MODULE, path, submodule_search_locations=[folder])
    assert spec and spec.loader
    module = sys.modules[PEER_MODULE] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def function_in(path: Path, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(load_module(path), name, None)
    if not callable(function):
        raise Failure("refused", f"it defines no function `{name}`")
    return function
