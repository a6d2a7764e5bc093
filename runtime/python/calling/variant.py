"""A variant is one translation of a kernel, built and loaded."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ndport.runtime.base.results import Failure, SetupError
from ndport.runtime.native.abi import binding_of
from ndport.runtime.native.library_cache import build_library, cache_folder
from ndport.runtime.native.probes import openmp_runtime
from ndport.runtime.native.toolchains import Toolchain, find_toolchain
from ndport.runtime.python.calling.disk_cache import Translated
from ndport.runtime.python.calling.host_routines import with_host_library
from ndport.runtime.python.calling.interrupts import host_values, interruptibly
from ndport.runtime.python.calling.marshalling.argument_layout import MISS, ArgumentLayout
from ndport.runtime.python.calling.plans.planner import Planner
from ndport.runtime.python.calling.shim import (
    SOURCES,
    build_trampoline,
    building_meanwhile,
    entry_points,
    shim_module,
)
from ndport.translator.options import Options

# Takes the layout's given arguments. Gives the outputs, an error code or MISS.
Run: TypeAlias = Callable[..., Any]
_ALIGNMENT = 64
_SHAPES_KEPT = 256  # answers of `ArgumentLayout.measure`
_PAUSE_SOFT = 1  # of OpenMP's `omp_pause_resource_t`
_paused_before_fork: set[int | None] = set()


class Variant:
    """Its `run` needs contiguous arrays that do not overlap, and numbers of the exact types."""

    def __init__(
        self, translated: Translated, given: Sequence[str], options: Options, pool: list[Any]
    ) -> None:
        """`pool` holds the workspaces that no call is using."""
        self.translated = translated
        self.layout = ArgumentLayout(translated.signature, given)
        base = translated.signature.base
        binding = binding_of(translated.signature, translated.files)
        self.errors: dict[str, dict[str, str]] = binding["errors"]
        toolchain = find_toolchain(options.targets[0])
        name = base + toolchain.language.extension
        link = _link_flags(binding["link"], toolchain)
        if toolchain.target != "cuda" and "allocate" in translated.files[name]:
            link = [*link, *_huge_page_flags()]
        try:
            with building_meanwhile(partial(build_trampoline, translated.signature)):
                path = build_library(name, translated.files[name], toolchain, link)
            trampoline = build_trampoline(translated.signature)
            library = ctypes.CDLL(str(path))
        except (Failure, OSError) as error:
            raise SetupError(f"cannot build or load {name}: {error}") from None
        _allow_forks(library)
        self.planner: Planner | None = None  # if the shim can call it
        self.run: Run
        # Whether `run` itself copies an array, where it must be contiguous or be restored.
        self.stages_itself: Callable[[Any], bool] = lambda _: False
        if options.residency == "device":
            from ndport.runtime.python.calling.cuda.card_kernel import CardKernel
            from ndport.runtime.python.calling.cuda.stand_ins import is_stand_in, on_card

            self.run = on_card(CardKernel(self.layout, translated, path))
            self.stages_itself = is_stand_in
        elif trampoline:
            addresses = entry_points(translated.signature, library, trampoline)
            is_on_cpu = toolchain.target != "cuda"
            self.planner = Planner(self.layout, translated.layout_use, addresses, pool, is_on_cpu)
            self.shim = shim_module()
            self.run = self.shim.caller(self.planner.bare_call())
        else:
            self.run = through_cffi(self.layout, translated, path, pool)


def _huge_page_flags() -> list[str]:
    """For arrays outside the workspace, whose sizes the data decides."""
    if sys.platform != "linux":
        return []
    source = SOURCES / "huge_pages.c"
    try:
        library = build_library(source.name, source.read_text(), find_toolchain("c"))
    except (Failure, SetupError):  # as with a compiler for Fortran alone
        return []
    return [str(library), "-Wl,--wrap=malloc,--wrap=realloc"]


def _link_flags(needed: list[str], toolchain: Toolchain) -> list[str]:
    needed = with_host_library(needed)
    if "-fopenmp" not in needed or toolchain.target == "cuda":
        return needed
    runtime = openmp_runtime(toolchain, cache_folder())
    if runtime is None:  # the same source runs on one thread
        return [flag for flag in needed if flag != "-fopenmp"]
    if runtime == "gnu" and sys.platform == "linux":
        return [str(SOURCES / "serial_regions.c"), "-Wl,--wrap=GOMP_parallel", *needed]
    return needed


def through_cffi(
    layout: ArgumentLayout, translated: Translated, library: Path, pool: list[Any]
) -> Run:
    from ndport.runtime.native.loader import Interface, NativeKernel

    kernel = NativeKernel(Interface(translated.signature, translated.files), library)
    names = [each.name for each in (*layout.given, *layout.symbols)]
    measure = lru_cache(_SHAPES_KEPT)(layout.measure)

    def run(*given: Any) -> Any:
        if (sizes := measure(tuple(layout.key(given)))) is None:
            return MISS
        values = dict(zip(names, (*given, *sizes), strict=False))
        for output, shape in layout.output_shapes(sizes):
            values[output.name] = np.empty(shape, output.dtype)
        values |= host_values(layout.returns)
        needed = kernel.workspace_size(values)
        space = _borrow(pool, needed)
        aligned = None if space is None else space[-space.ctypes.data % _ALIGNMENT :][:needed]
        status = interruptibly(partial(kernel.try_call, values, aligned), values, layout.returns)
        if space is not None:
            pool.append(space)
        return status or tuple(values[output.name] for output in layout.outputs)

    return run


def _borrow(pool: list[Any], needed: int) -> Any:
    """As in the shim. With no workspace, the kernel allocates for itself."""
    if needed <= 0:
        return None
    try:
        space = pool.pop()
    except IndexError:
        space = ()
    try:
        return (
            space if len(space) >= needed + _ALIGNMENT else np.empty(needed + _ALIGNMENT, np.uint8)
        )
    except (MemoryError, ValueError):
        return None


def _allow_forks(library: ctypes.CDLL) -> None:
    """A child would wait for GNU OpenMP's threads, which it lacks. So they end before a fork."""
    if pause := getattr(library, "omp_pause_resource_all", None):
        address = ctypes.cast(pause, ctypes.c_void_p).value
        if address not in _paused_before_fork:
            _paused_before_fork.add(address)
            os.register_at_fork(before=partial(pause, _PAUSE_SOFT))
