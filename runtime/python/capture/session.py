"""`with ndport.capture(...)`."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from types import FrameType, TracebackType
from typing import Any, Self

from ndport.runtime.python.capture.call_hook import CallHook, why_not_reached
from ndport.runtime.python.capture.functions import Target, kernel_name, plain_name, undecorated
from ndport.runtime.verify.capture_file.folder import Staging, require_h5py

__all__ = ["capture"]


class capture:
    """Records one call of `function` inside the block, into the folder `output`.

    `function` is a function, a method, or a name such as "pkg.module:function". Calls count from 1.
    Entering raises if the folder cannot take a capture. After that the block runs as it would
    have, and whatever goes wrong with the capture is a `RuntimeWarning` at its end.
    """

    def __init__(
        self,
        function: Callable[..., Any] | str,
        output: str | os.PathLike[str],
        *,
        invocation: int = 1,
    ) -> None:
        if invocation != int(invocation) or invocation < 1:
            raise ValueError(f"invocation is {invocation!r}, and calls count from 1")
        self._output, self._invocation, self._recorded = Path(output), invocation, False
        self._matches: Callable[[FrameType], bool]
        if isinstance(function, str):
            target = Target.parse(function)
            self._name, self._matches = target.name, target.matches
            return
        found = undecorated(function) or undecorated(getattr(type(function), "__call__", None))  # noqa: B004
        if found is None:
            raise TypeError(f"cannot capture {function!r}: it is not a function written in Python")
        code = found.__code__
        self._name, self._matches = plain_name(code), lambda frame: frame.f_code is code

    @property
    def recorded(self) -> bool:
        """After the block: whether the folder holds the call."""
        return self._recorded

    def __enter__(self) -> Self:
        require_h5py()
        kernel = kernel_name(self._name)
        staging = Staging.create(self._output, kernel)
        self._hook = CallHook(self._matches, kernel, self._invocation, staging)
        try:
            self._hook.start()
        except RuntimeError:
            staging.remove()
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        hook = self._hook
        hook.stop()
        report = hook.staging.reports()
        hook.staging.remove()
        self._recorded = "files" in report
        messages = [f"{self._name}: {warning}" for warning in report.get("warnings", ())]
        if not self._recorded:
            cause = "the block ended during the call"
            if hook.calls < self._invocation:
                cause = why_not_reached(hook.calls, self._invocation)
            messages = [f"{self._name} was not captured: {report.get('problem', cause)}"]
        if error is None:  # a warning may be set to raise, and would hide the program's own error
            for message in messages:
                warnings.warn(message, RuntimeWarning, stacklevel=2)
