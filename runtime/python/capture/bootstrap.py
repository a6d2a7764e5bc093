"""The part of `ndport capture` that runs inside each Python process of the program."""

import atexit
import difflib
from pathlib import Path

from ndport.runtime.python.capture.call_hook import CallHook
from ndport.runtime.python.capture.functions import Target
from ndport.runtime.python.capture.hotspots import Profiler
from ndport.runtime.verify.capture_file.folder import Staging


def start(folder: str, target: list[str] | None = None, invocation: int = 1, top: int = 0) -> None:
    """With no target, profiles the program and drafts kernels for its `top` hottest functions."""
    staging = Staging(Path(folder))
    staging.report(started=True)
    if target is None:
        profiler = Profiler()
        atexit.register(profiler.finish, staging, top)
        profiler.start()
    elif not staging.is_claimed:
        wanted = Target(*target)
        hook = CallHook(wanted.matches, wanted.kernel, invocation, staging)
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
