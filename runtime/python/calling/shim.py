"""The quick way into a kernel: a small extension module, built once for each Python.

It takes the arguments apart into cells, as a plan tells it. A trampoline, built once for each list
of C types, then passes the cells to the kernel, whatever its language.
"""

import ctypes
import os
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from typing import Any

import numpy as np

from ndport.runtime.base.overlap import may_overlap
from ndport.runtime.base.results import Failure, SetupError, debugging
from ndport.runtime.native.abi import passed_as
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.python.calling.error_state import ERROR_VARIABLE, acting_settings
from ndport.runtime.python.calling.marshalling.argument_layout import MISS
from ndport.runtime.python.live.assumptions import ABSENT
from ndport.translator.signature import Argument, Signature

SOURCES = Path(__file__).resolve().parents[3] / "templates" / "python"
# In this order, each file needs only those before it.
_FILES = [
    "plan.h",
    "hosting.c",
    "memory.c",
    "watches.c",
    "arguments.c",
    "sizes.c",
    "staging.c",
    "results.c",
    "call.c",
    "binding.c",
    "module.c",
]


def shim_module() -> Any:
    """None if it is turned off or cannot be built here, as without Python's headers."""
    return None if os.environ.get("NDPORT_SHIM") == "0" else _built_module()


def shim_source() -> str:
    return "".join(f'#line 1 "{name}"\n{(SOURCES / "shim" / name).read_text()}' for name in _FILES)


def include_folders() -> list[str]:
    return sorted({*map(sysconfig.get_path, ("include", "platinclude")), np.get_include()})


@cache
def _built_module() -> Any:
    flags = ["-O1", "-fno-strict-aliasing", "-pthread", *(f"-I{x}" for x in include_folders())]
    link = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    source = shim_source() + f"/* {sys.version!r} {sys.abiflags} {np.__version__} */\n"
    try:
        library = str(build_library("shim.c", source, find_toolchain("c"), link, flags))
        loader = ExtensionFileLoader("ndport_shim", library)
        module: Any = loader.create_module(ModuleSpec(loader.name, loader, origin=library))
    except (Failure, SetupError, ImportError):
        if debugging():
            raise
        return None
    module.configure(MISS, ABSENT, ERROR_VARIABLE, acting_settings, may_overlap)
    return module


@contextmanager
def building_meanwhile(build: Callable[[], object]) -> Iterator[None]:
    """Fills the cache on another core. Asking again afterwards gives the result, or its error."""

    def quietly() -> None:
        with suppress(Failure, SetupError):
            build()

    thread = threading.Thread(target=quietly)
    with suppress(RuntimeError):  # Python is shutting down
        thread.start()
    try:
        yield
    finally:
        if thread.ident:
            thread.join()


def build_trampoline(signature: Signature) -> Path | None:
    """None if there is no shim to use it, or no C compiler."""
    if not shim_module():
        return None

    def passing(arguments: dict[int, Argument], *more: tuple[str, str]) -> str:
        pairs = [
            (passed_as(each), f"*({passed_as(each)} *)cells[{n}]") for n, each in arguments.items()
        ]
        types, values = (", ".join(pair[part] for pair in (*pairs, *more)) for part in (0, 1))
        return f"(*)({types or 'void'}))function)({values})"

    every = dict(enumerate(signature.arguments))
    scalars = {n: each for n, each in every.items() if not each.is_pointer}
    source = f"""#include <stdint.h>
int32_t call(void *function, char (*cells)[16], void *workspace, int64_t bytes) {{
    return ((int32_t {passing(every, ("void *", "workspace"), ("int64_t", "bytes"))};
}}
int64_t size(void *function, char (*cells)[16]) {{
    return ((int64_t {passing(scalars)};
}}
"""
    try:
        return build_library("trampoline.c", source, find_toolchain("c"))
    except SetupError:
        return None


def entry_points(signature: Signature, library: ctypes.CDLL, trampoline: Path) -> list[int]:
    """The addresses of the kernel's two functions, and then of their trampolines."""
    loaded, base = ctypes.CDLL(str(trampoline)), signature.base
    own = library[f"{base}_try"], library[f"{base}_workspace_size"]
    functions = *own, loaded["call"], loaded["size"]
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]
