"""The part of `ndport capture` that runs inside each Python process of the program."""

import atexit
import difflib
from collections.abc import Sequence
from pathlib import Path

from ndport.runtime.python.capture.call_hook import CallHook
from ndport.runtime.python.capture.functions import Target
from ndport.runtime.python.capture.hotspots import Profiler
from ndport.runtime.verify.capture_file.folder import Staging


def start(
    folder: str, targets: Sequence[Sequence[str]] = (), invocation: int = 1, top: int = 0
) -> None:
    """Each target is a module, a function, its kernel's name, and its own staging folder.

    With none, profiles the program and drafts kernels for its `top` hottest functions.
    """
    staging = Staging(Path(folder))
    staging.report(started=True)
    if not targets:
        profiler = Profiler()
        atexit.register(profiler.finish, staging, top)
        profiler.start()
    for module, name, kernel, own_folder in targets:
        if not (own := Staging(Path(own_folder))).is_claimed:
            wanted = Target(module, name)
            hook = CallHook(wanted.matches, kernel, invocation, own)
            atexit.register(_report_calls, hook, wanted)
            hook.start()


def _report_calls(hook: CallHook, wanted: Target) -> None:
    report: dict[str, object] = {"calls": hook.calls}
    if hook.was_displaced:
        report["problem"] = "a profiler or an interrupt removed ndport's hook before the call"
    hook.stop()
    if not hook.calls:
        others = sorted(hook.others, key=str)
        namesakes = [str(one) for one in others if one.kernel == wanted.kernel]
        close = difflib.get_close_matches(
            str(wanted), namesakes or map(str, others), 1, 0.8 * (not namesakes)
        )
        report |= {"close": close[0]} if close else {}
    hook.staging.report(**report)
