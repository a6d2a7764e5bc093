"""The two ways to call a kernel: through the C ABI, and as a Python function."""

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ndport.runtime.base.results import Failure
from ndport.runtime.native.library_cache import build_library, compile_flags, link_flags
from ndport.runtime.native.loader import Interface, NativeKernel
from ndport.runtime.native.toolchains import Toolchain
from ndport.runtime.verify.guarded_arrays import Guarded
from ndport.runtime.verify.inputs import shape_of
from ndport.runtime.verify.reference import received, returned_values
from ndport.runtime.verify.sparse import buffers_of
from ndport.translator.signature import Signature


class Operands:
    """The arguments of one implementation. It shares the arrays that the kernel only reads."""

    def __init__(self, signature: Signature, inputs: Mapping[str, Any]) -> None:
        self.signature, self._inputs = signature, inputs
        self._written = {
            one.name: Guarded(shape_of(one.shape, inputs), one.dtype, inputs.get(one.name))
            for one in signature.arguments
            if one.shape is not None and not one.is_const
        }
        self._matrices = {
            one.name: inputs[one.name].copy()
            for one in signature.sparse
            if self._written.keys() & one.buffers.values()
        }
        arrays = {name: one.array for name, one in self._written.items()}
        self.values = {**inputs, **arrays, **self._matrices}

    def restore(self) -> None:
        for name, one in self._written.items():
            if name in self._inputs:
                np.copyto(one.array, self._inputs[name])
        for name, matrix in self._matrices.items():
            vars(matrix).update(vars(self._inputs[name].copy()))

    def arrays(self) -> dict[str, Any]:
        for name, one in self._written.items():
            one.check(name)
        pointers = (one.name for one in self.signature.arguments if one.is_pointer)
        return {name: self.values[name] for name in pointers}


@dataclass(frozen=True)
class BuildInfo:
    """How an implementation was made."""

    compiler: str
    flags: tuple[str, ...] = ()
    build_seconds: float | None = None
    card: str | None = None  # the GPU that it runs on
    copies_timed: bool | None = None  # whether its time includes those to and from that card


class Implementation(Protocol):
    """One version of a kernel that can be timed: a target of ours, or a peer."""

    build_info: BuildInfo

    def bind(self) -> tuple[Callable[[], Any], int | None]:
        """The call for the present number of threads, and the bytes of its workspace."""

    def outcome(self, returned: Any) -> dict[str, Any]:
        """Every array argument after the call that returned this."""


@dataclass(frozen=True)
class Source:
    """A source file with our ABI."""

    name: str
    text: str
    toolchain: Toolchain
    link: Sequence[str]
    extra_flags: Sequence[str] = ()
    hand_written: bool = False
    translation_seconds: float = 0.0


class Native:
    """A source that is compiled here and called through the C ABI."""

    kernel_class = NativeKernel

    def __init__(
        self, source: Source, interface: Interface, folder: Path, operands: Operands
    ) -> None:
        """`folder` is empty, so that the build is timed and never found in a cache."""
        recipe = source.toolchain, source.link, source.extra_flags
        start = time.perf_counter()
        library = build_library(source.name, source.text, *recipe, cache=folder)
        seconds = time.perf_counter() - start + source.translation_seconds
        flags = [flag for flag in compile_flags(*recipe) if str(folder.parent) not in flag]
        link = link_flags(source.toolchain, source.text, source.link)
        flags = [*source.toolchain.command[1:], *flags, *(f for f in link if f[:2] in ("-l", "-f"))]
        self.build_info = BuildInfo(source.toolchain.version, tuple(dict.fromkeys(flags)), seconds)
        self._kernel = self.kernel_class(interface, library, source.hand_written)
        self._describe_error = (
            "error code {}".format if source.hand_written else interface.describe_error
        )
        self._operands = operands
        self._workspaces: dict[int, Guarded] = {}  # by size, which may depend on the threads

    def bind(self) -> tuple[Callable[[], Any], int | None]:
        size = self._kernel.workspace_size(self._operands.values)
        if size < 0:
            raise Failure("mismatch", f"the code asks for a workspace of {size} bytes")
        if size not in self._workspaces:  # filling it touches every page
            self._workspaces[size] = Guarded((size,), np.dtype(np.uint8), None)
        return self._kernel.bound(self._operands.values, self._workspaces[size].array), size

    def outcome(self, returned: Any) -> dict[str, Any]:
        if returned:
            raise Failure("mismatch", f"the code fails with {self._describe_error(returned)}")
        for workspace in self._workspaces.values():
            workspace.check("the workspace")
        return self._operands.arrays()


def python_arguments(function: Callable[..., Any], operands: Operands) -> inspect.BoundArguments:
    """The call of a function with the kernel's parameters, its defaults included."""
    signature = inspect.signature(function)
    if unknown := [name for name in operands.signature.inputs if name not in signature.parameters]:
        raise Failure("refused", f"the function has no parameter `{unknown[0]}`")
    bound = signature.bind_partial()
    bound.arguments.update({name: operands.values[name] for name in operands.signature.inputs})
    bound.apply_defaults()
    return bound


class Python:
    """A Python function, or what Numba or Pythran made of one."""

    def __init__(self, call: partial[Any], build_info: BuildInfo, operands: Operands) -> None:
        self._call, self.build_info, self._operands = call, build_info, operands

    def bind(self) -> tuple[Callable[[], Any], int | None]:
        return self._call, None

    def outcome(self, returned: Any) -> dict[str, Any]:
        signature, arrays = self._operands.signature, self._operands.arrays()
        for operand in signature.sparse:
            arrays |= buffers_of(self._operands.values[operand.name], operand.buffers)
        if any(signature.results):
            arrays |= received(signature.results, returned_values(returned), arrays)
        return arrays
