"""The quick way into a kernel: a small extension module, built once for each Python.

It takes the arguments apart into cells. A trampoline, built once for each list of C types, then
passes the cells to the kernel, whatever its language.
"""

import ctypes
import os
import sys
import sysconfig
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from typing import Any

import numpy as np

from ndport.runtime.base.results import Failure, SetupError, debugging
from ndport.runtime.native.abi import passed_as
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.python.calling.argument_layout import MISS, SHAPES_KEPT, ArgumentLayout
from ndport.runtime.python.calling.error_state import ERROR_STATE
from ndport.runtime.python.live.assumptions import ABSENT, Watches
from ndport.runtime.python.live.patterns import Static
from ndport.translator.signature import Argument, Signature

SOURCES = Path(__file__).resolve().parents[3] / "templates" / "python"
_ARRAY, _NUMPY_SCALAR, _INT, _BOOL, _DOUBLE, _SAME, _EQUAL, _SYMBOL, _OUTPUT = range(9)
_PARTS = ("hosting.c", "shim.c")
_WRITTEN, _EXCLUSIVE, _MEASURED = 1, 2, 4
_PYTHON_KINDS = {"int64": _INT, "bool": _BOOL, "float64": _DOUBLE}


def shim_module() -> Any:
    """None if it is turned off or cannot be built here, as without Python's headers."""
    return None if os.environ.get("NDPORT_SHIM") == "0" else _built_module()


@cache
def _built_module() -> Any:
    folders = {sysconfig.get_path("include"), sysconfig.get_path("platinclude"), np.get_include()}
    flags = ["-O1", "-fno-strict-aliasing", "-pthread", *(f"-I{x}" for x in sorted(folders))]
    link = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    source = "".join((SOURCES / name).read_text() for name in _PARTS)
    source += f"/* {sys.version!r} {sys.abiflags} {np.__version__} */\n"
    try:
        library = str(build_library("shim.c", source, find_toolchain("c"), link, flags))
        loader = ExtensionFileLoader("ndport_shim", library)
        return loader.create_module(ModuleSpec(loader.name, loader, origin=library))
    except (Failure, SetupError, ImportError):
        if debugging():
            raise
        return None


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


def number_type(argument: Argument) -> type:
    """The type of the objects that stand for a scalar argument."""
    return argument.dtype.type if argument.typed else type(argument.dtype.type().item())


class Shim:
    """Makes quick callers for one loaded kernel: C functions that check arguments and call it."""

    def __init__(
        self, layout: ArgumentLayout, library: ctypes.CDLL, trampoline: Path, pool: list[Any]
    ) -> None:
        self._layout, self._pool, self._module = layout, pool, shim_module()
        loaded, base = ctypes.CDLL(str(trampoline)), layout.signature.base
        functions = library[f"{base}_try"], library[f"{base}_workspace_size"]
        self._addresses = [
            ctypes.cast(function, ctypes.c_void_p).value or 0
            for function in (*functions, loaded["call"], loaded["size"])
        ]

        @lru_cache(maxsize=SHAPES_KEPT)
        def measure(key: bytes) -> bytes | None:
            sizes = layout.measure(array("q", key))
            return None if sizes is None else array("q", sizes).tobytes()

        self._measure = measure

    def caller(
        self,
        takes: Sequence[Argument | Static],
        finish: Callable[..., Any] | bool | None,
        fail: Callable[[int], Any],
        watches: Watches,
        compares_arrays: bool = False,
    ) -> Callable[..., Any]:
        """A function of `takes`, which has the layout's given arguments in their order."""
        layout = self._layout
        slots = [self._slot(each, compares_arrays) for each in takes]
        slots += [(None, _SYMBOL, layout.cells[each.name], 0, 0) for each in layout.symbols]
        for output in layout.outputs:
            cell = layout.cells[output.name]
            slots.append((output.dtype, _OUTPUT, cell, len(output.shape or ()), 0))
        key_length = sum(
            each.name in layout.measured if each.shape is None else len(each.shape)
            for each in layout.given
        )
        counts = len(takes), len(layout.symbols), len(layout.outputs), len(layout.cells), key_length
        returns = layout.returns
        hosts = (layout.cells.get(name or "", -1) for name in (returns.interrupt, returns.depth))
        numbers = [*counts, *hosts, returns.level_bytes, *self._addresses]
        numbers += (part for slot in slots for part in slot[1:])
        plan = array("q", numbers).tobytes(), tuple(slot[0] for slot in slots), self._measure
        watched = tuple(watches.items), tuple(watches.attributes), tuple(watches.tests)
        caller: Callable[..., Any] = self._module.bind(
            (*plan, finish, fail, self._pool, [None], *watched, ABSENT, MISS, ERROR_STATE)
        )
        return caller

    def _slot(self, taken: Argument | Static, exclusive: bool) -> tuple[Any, int, int, int, int]:
        """The dtype, type or value that is wanted, then the fields of the C struct."""
        if isinstance(taken, Static):
            is_plain = isinstance(taken.value, int | str | np.integer)
            return taken.value, _EQUAL if is_plain else _SAME, 0, 0, 0
        cell = self._layout.cells[taken.name]
        if taken.shape is not None:
            flags = (_WRITTEN | _EXCLUSIVE) if taken.written else _EXCLUSIVE * exclusive
            return taken.dtype, _ARRAY, cell, len(taken.shape), flags
        kind = _NUMPY_SCALAR if taken.typed else _PYTHON_KINDS.get(taken.dtype.name, _NUMPY_SCALAR)
        return number_type(taken), kind, cell, 0, _MEASURED * (taken.name in self._layout.measured)
