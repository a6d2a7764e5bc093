"""Waits for one call of a function, in the process of the user's program.

A profile hook sees every Python function, however it was imported, and replaces none of the
program's objects. Until the call comes, only the standard library is imported: a program may set
its thread counts before it imports NumPy.
"""

import dis
import os
import sys
import threading
import traceback
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from ndport.runtime.python.capture.functions import SUSPENDS, Target, target_of
from ndport.runtime.verify.capture_file.folder import Staging

if TYPE_CHECKING:
    from ndport.runtime.python.capture.recording import Recording

_RETURNS = {dis.opmap[name] for name in ("RETURN_VALUE", "RETURN_CONST") if name in dis.opmap}
_hooks: list["CallHook"] = []


def _on_event(frame: FrameType, event: str, value: Any) -> None:
    if event == "call":
        if not _hooks:
            sys.setprofile(None)  # a thread can only remove its own
        for hook in tuple(_hooks):
            hook.entered(frame)
    elif event == "return":
        for hook in tuple(_hooks):
            if frame is hook.frame:
                hook.left(frame, value)


class CallHook:
    """Counts the calls that `matches` accepts, and records one. It never raises in the program."""

    def __init__(
        self, matches: Callable[[FrameType], bool], kernel: str, invocation: int, staging: Staging
    ) -> None:
        self.matches, self.kernel = matches, kernel
        self.invocation, self.staging = invocation, staging
        self.calls = 0
        self.others: set[Target] = set()  # the functions that ran, to suggest after a typo
        self.frame: FrameType | None = None
        self._verdicts: dict[int, tuple[CodeType, bool]] = {}  # the code keeps its id taken
        self._lock = threading.Lock()
        self._recording: Recording | None = None
        self._exception, self._process = "", 0

    def start(self) -> None:
        if sys.getprofile() not in (None, _on_event):
            raise RuntimeError("a call cannot be captured while a profiler is running")
        _hooks.append(self)
        threading.setprofile(_on_event)
        sys.setprofile(_on_event)

    def stop(self) -> None:
        if self in _hooks:
            _hooks.remove(self)
        if not _hooks and threading.getprofile() is _on_event:
            threading.setprofile(None)
        if not _hooks and sys.getprofile() is _on_event:
            sys.setprofile(None)

    @property
    def was_displaced(self) -> bool:
        return self in _hooks and sys.getprofile() is not _on_event

    def entered(self, frame: FrameType) -> None:
        try:
            if self._is_wanted(frame) and not _is_recursive(frame):
                with self._lock:
                    self.calls += 1
                    is_due = self.calls == self.invocation
                if is_due:
                    self._begin(frame)
        except Exception as error:
            self.staging.report(problem=_explained(error))
            self.stop()

    def _is_wanted(self, frame: FrameType) -> bool:
        code = frame.f_code
        if id(code) not in self._verdicts:
            self._verdicts[id(code)] = code, self.matches(frame)
            if not code.co_name.startswith("<"):
                self.others.add(target_of(frame))
        return self._verdicts[id(code)][1]

    def _begin(self, frame: FrameType) -> None:
        if not self.staging.claim():
            return self.stop()
        if frame.f_code.co_flags & SUSPENDS:
            raise ValueError("it is a generator or a coroutine; capture a function that it calls")
        from ndport.runtime.python.capture.recording import Recording

        self._recording = Recording(frame, self.kernel, self.invocation, self.staging)
        self.frame, self._process = frame, os.getpid()
        if sys.gettrace() in (None, _no_trace):  # only a tracer is told which exception was raised
            frame.f_trace, frame.f_trace_lines = self._traced, False
            sys.settrace(_no_trace)
        return None

    def _traced(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "exception":
            self._exception = traceback.format_exception_only(value[1])[0].strip()[:1000]
        return self._traced

    def left(self, frame: FrameType, result: Any) -> None:
        recording, self._recording, self.frame = self._recording, None, None
        if sys.gettrace() is _no_trace and not any(other.frame for other in _hooks):
            sys.settrace(None)
        self.stop()
        if recording is None or os.getpid() != self._process:  # the call forked
            return
        has_returned = frame.f_code.co_code[frame.f_lasti] in _RETURNS
        try:
            recording.finish(result, None if has_returned else self._exception or "an exception")
        except Exception as error:
            self.staging.report(problem=_explained(error))


def _no_trace(frame: FrameType, event: str, value: Any) -> None:
    return None


def _is_recursive(frame: FrameType) -> bool:
    caller = frame.f_back
    while caller and caller.f_code is not frame.f_code:
        caller = caller.f_back
    return caller is not None


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"cannot write the capture: {os.strerror(error.errno)}"
    if isinstance(error, ImportError):
        return f"in {sys.executable}: {error}"
    return str(error) if isinstance(error, OSError | ValueError) else repr(error)


def why_not_reached(calls: int, invocation: int) -> str:
    if not calls:
        return "it was never called"
    times = "once" if calls == 1 else f"{calls} times"
    return f"it was called {times}, so invocation {invocation} never came"
