"""Times the program's own functions, inside its process. Library calls count for their caller."""

import inspect
import os
import re
import site
import sys
import sysconfig
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any, TypeAlias

from ndport.runtime.python.capture.functions import (
    SUSPENDS,
    Target,
    arguments_of,
    function_of,
    target_of,
)
from ndport.runtime.verify.capture_file.folder import Staging

if TYPE_CHECKING:
    from ndport.runtime.python.capture.kernel_folder import KernelDraft
    from ndport.runtime.verify.capture_file.values import Node

# A kernel and the kinds of its results, or why there is none.
Verdict: TypeAlias = tuple["KernelDraft", "Node"] | str
_INSTALLED = re.compile(r"/(site|dist)-packages/")


@dataclass
class _Function:
    """The totals for one of the program's functions."""

    target: Target | None  # None for Python's import machinery, whose time is left out
    code: CodeType
    calls: int = 0
    own: float = 0.0
    total: float = 0.0
    draft: Verdict | Callable[[], Verdict] | None = None  # from its first call


@dataclass
class _Activation:
    """A call in progress. `elsewhere` is its time in the program's other functions."""

    frame: FrameType
    function: _Function
    is_outermost: bool
    start: float = 0.0
    elsewhere: float = 0.0
    call: tuple[FunctionType | None, dict[str, Any]] | None = None


class _Stack(threading.local):
    """One thread's calls in progress, and the time that the profiler itself has taken."""

    def __init__(self) -> None:
        self.activations: list[_Activation] = []
        self.overhead = 0.0


class Profiler:
    """The profile hook of `capture --find`. It also drafts a kernel from each first call."""

    def __init__(self) -> None:
        paths = sysconfig.get_paths()
        folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages()]
        self._libraries = tuple(os.path.join(folder, "") for folder in folders)
        self._functions: dict[int, _Function | None] = {}
        self._seen: list[CodeType] = []  # keeps the ids taken
        self._stack = _Stack()
        self._start = perf_counter()

    def start(self) -> None:
        threading.setprofile(self._hook)
        sys.setprofile(self._hook)

    def _hook(self, frame: FrameType, event: str, value: Any) -> None:
        if event == "call":
            if id(frame.f_code) not in self._functions:
                self._meet(frame)
            if function := self._functions[id(frame.f_code)]:
                self._enter(frame, function)
        elif event == "return" and (stack := self._stack.activations) and stack[-1].frame is frame:
            self._leave(stack, value)

    def _now(self) -> float:
        return perf_counter() - self._stack.overhead

    def _meet(self, frame: FrameType) -> None:
        code, function = frame.f_code, None
        if code.co_name == "_find_and_load":
            function = _Function(None, code)
        elif self._is_own(frame):
            function = _Function(target_of(frame), code)
        self._seen.append(code)
        self._functions[id(code)] = function

    def _enter(self, frame: FrameType, function: _Function) -> None:
        stack = self._stack.activations
        is_outermost = all(one.function is not function for one in stack)
        stack.append(activation := _Activation(frame, function, is_outermost, self._now()))
        if function.target and is_outermost and not function.calls:
            start = perf_counter()
            activation.call = function_of(frame), arguments_of(frame)
            self._stack.overhead += perf_counter() - start

    def _leave(self, stack: list[_Activation], result: Any) -> None:
        done = stack.pop()
        function, seconds = done.function, self._now() - done.start
        if function.target is None:
            self._stack.overhead += seconds - done.elsewhere
            seconds = done.elsewhere
        function.own += seconds - done.elsewhere
        if stack:
            stack[-1].elsewhere += seconds
        if done.is_outermost:
            function.calls += 1
            function.total += seconds
        if done.call and function.target:
            start = perf_counter()
            function.draft = partial(_drafted, function.target.kernel, *done.call, result)
            if hasattr(sys.modules.get("numpy"), "ndarray"):  # else the program is to import it
                function.draft = function.draft()  # lets go of the arrays
            self._stack.overhead += perf_counter() - start

    def _is_own(self, frame: FrameType) -> bool:
        code = frame.f_code
        is_def = code.co_flags & inspect.CO_NEWLOCALS and not code.co_name.startswith("<")
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        # A generator's time goes to the function that drives it, as only that can be captured.
        if not is_def or code.co_flags & SUSPENDS or package == "ndport":
            return False
        file = code.co_filename
        is_library = file.startswith(("<", *self._libraries)) or bool(_INSTALLED.search(file))
        # An installed application is the package that `python -m` names.
        spec = getattr(sys.modules.get("__main__"), "__spec__", None)
        return not is_library or (spec is not None and spec.name.partition(".")[0] == package)

    def finish(self, staging: Staging, top: int) -> None:
        seconds = self._now() - self._start
        sys.setprofile(None)
        threading.setprofile(None)
        ran = [one for one in list(self._functions.values()) if one and one.calls]
        hottest = sorted((one for one in ran if one.target), key=lambda one: -one.own)[:top]
        rows = [
            {
                "function": str(one.target),
                "file": one.code.co_filename,
                "line": one.code.co_firstlineno,
                "calls": one.calls,
                "own_seconds": one.own,
                "total_seconds": one.total,
                **_written(one, staging.path / f"{os.getpid()}-{rank}"),
            }
            for rank, one in enumerate(hottest)
        ]
        staging.report(profile={"seconds": seconds, "functions": rows})


def _drafted(
    kernel: str, function: FunctionType | None, arguments: dict[str, Any], result: Any
) -> Verdict:
    try:
        from ndport.runtime.python.capture.kernel_folder import draft_kernel
        from ndport.runtime.verify.capture_file.values import describe

        draft, kernel_arguments = draft_kernel(function, kernel, arguments)
        return draft, describe(kernel_arguments.result(result)).without_data()
    except Exception as error:
        return str(error)


def _written(function: _Function, folder: Path) -> dict[str, str]:
    """The manifest of a kernel for the function's first call, or why there is none."""
    verdict = function.draft() if callable(function.draft) else function.draft
    if not isinstance(verdict, tuple):
        return {"reason": str(verdict)}
    folder.mkdir()
    return {"manifest": str(verdict[0].write(folder, verdict[1], (), ""))}
