"""Runs a library on guarded copies of the inputs, and compares every array with NumPy's."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.base.processes import Died, isolated, telling_line, time_limit
from ndport.runtime.base.results import Failure
from ndport.runtime.native.loader import Interface, NativeKernel
from ndport.runtime.verify.compare import Differs, Tolerance, compare_arrays
from ndport.runtime.verify.guarded_arrays import Guarded, guarded_arrays

Workspace: TypeAlias = Literal["no", "a short", "a dirty"]
WORKSPACES: tuple[Workspace, ...] = ("no", "a short", "a dirty")
_LEAST_MARGIN, _MOST_MARGIN = 16 << 20, 256 << 20  # of bytes after a workspace that is watched


@dataclass(frozen=True)
class Trial:
    """One set of inputs, to be tried on the libraries of one translation."""

    interface: Interface
    values: Mapping[str, Any]
    timeout: float | None
    file: Path | None = None  # the source, if it came from disk; it may lack the optional symbols

    def check(
        self,
        library: Path,
        expected: Mapping[str, NDArray[Any]],
        tolerance: Tolerance,
        workspaces: Sequence[Workspace] = WORKSPACES,
    ) -> None:
        """Raise `Failure` unless each call leaves `expected` in the arrays."""

        def calls() -> None:
            kernel = self._load(library)
            needed = kernel.workspace_size(self.values)
            if needed < 0:
                raise Failure("mismatch", f"the code asks for a workspace of {needed} bytes")
            for index, workspace in enumerate(workspaces):
                if workspace == "a short" and needed == 0:
                    continue
                size = {"no": None, "a short": needed // 2, "a dirty": needed}[workspace]
                # The plain form would stop the process, so it runs once `_try` has succeeded.
                plain = index > 0 and workspace == "a dirty"
                try:
                    arrays = self._call(kernel, size, plain)
                    compare_arrays(self.interface.signature, arrays, expected, tolerance)
                except Failure as failure:
                    when = f", with {workspace} workspace" if index else ""
                    raise failure.amended(when) from None

        try:
            _, printed = isolated(calls)
        except Died as death:
            failure = death.as_failure(self.file.name if self.file else "the generated code")
            raise self._with_cause(failure, library) from None
        except Differs:
            raise
        except Failure as failure:
            raise self._with_cause(failure, library) from None
        if "runtime error" in printed:  # a sanitizer that lets the program go on
            raise Failure("crashed", telling_line(printed))

    def _with_cause(self, failure: Failure, library: Path) -> Failure:
        """A hand-written file that crashes, or writes where it must not, often misuses its
        workspace. So it gets one that is followed by ample memory, and is watched."""
        if self.file is None or failure.status not in ("crashed", "mismatch"):
            return failure

        def watched() -> Failure:
            kernel, symbol = self._load(library), f"`{self.interface.symbol}_workspace_size`"
            needed = kernel.workspace_size(self.values)
            arrays = guarded_arrays(self.interface.signature, self.values)
            total = sum(each.array.nbytes for each in arrays.values())
            margin = min(max(16 * total, _LEAST_MARGIN), _MOST_MARGIN)
            workspace = Guarded((needed,), np.dtype(np.uint8), None, margin)
            passed = {**self.values, **{name: each.array for name, each in arrays.items()}}
            with time_limit(self.timeout):
                code = kernel.try_call(passed, workspace.array)
            if overrun := workspace.overrun():
                asked = f"{symbol} asks for {needed}"
                asked = asked if kernel.states_workspace else f"defines no {symbol} to ask for any"
                used = f"it writes the first {needed + overrun} bytes"
                return Failure("mismatch", f"the code overruns its workspace: {used}, and {asked}")
            lacked_room = failure.status == "crashed" or "a short workspace" in failure.message
            if needed and lacked_room and not code:
                return failure.amended(
                    f"; it runs with a workspace of {needed} bytes, but with none or a shorter "
                    "one it must allocate for itself"
                )
            return failure

        with suppress(Died, Failure, MemoryError, ValueError):
            return isolated(watched)[0]
        return failure

    def arrays_after(self, library: Path) -> dict[str, Any]:
        """The arrays after one call in this process."""
        return self._call(self._load(library), None, plain=False)

    def error(self, library: Path) -> str | None:
        """The place and text of the error that `_try` returns, or None if it succeeds."""

        def call() -> int:
            kernel = self._load(library)
            arrays = guarded_arrays(self.interface.signature, self.values)
            with time_limit(self.timeout):
                code = kernel.try_call({**self.values, **{k: v.array for k, v in arrays.items()}})
            for name, guarded in arrays.items():
                guarded.check(name)
            return code

        try:
            code, _ = isolated(call)
        except Died as death:
            raise death.as_failure("the generated code") from None
        return self.interface.describe_error(code) if code else None

    def _load(self, library: Path) -> NativeKernel:
        # Several trials may share the cores, and a spinning thread would starve the others.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        return NativeKernel(self.interface, library, hand_written=self.file is not None)

    def _call(self, kernel: NativeKernel, size: int | None, plain: bool) -> dict[str, Any]:
        guarded = guarded_arrays(self.interface.signature, self.values)
        arrays = {name: one.array for name, one in guarded.items()}
        workspace = None
        if size is not None:
            try:
                guarded["the workspace"] = Guarded((size,), np.dtype(np.uint8), None)
            except (MemoryError, ValueError):
                raise Failure("crashed", f"no memory for a workspace of {size} bytes") from None
            workspace = guarded["the workspace"].array
        with time_limit(self.timeout):
            code = (kernel.call if plain else kernel.try_call)({**self.values, **arrays}, workspace)
        if code:
            error = self.interface.describe_error(code)
            raise Failure("mismatch", f"NumPy succeeds, but the code fails with {error}")
        for name, one in guarded.items():
            one.check(name)
        return arrays
