"""Runs the user's program with the hook in each of its Python processes."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ndport import release
from ndport.runtime.base.results import SetupError
from ndport.runtime.verify.capture_file.folder import Staging

_PACKAGE = Path(release.__file__).with_name("__init__.py")
_STARTUP = Path(__file__).with_name("startup")
# A terminal sends the first two to the program as well. The others may be meant for us alone.
_SHARED, _FORWARDED = (signal.SIGINT, signal.SIGQUIT), (signal.SIGTERM, signal.SIGHUP)


def run_program(
    command: Sequence[str], staging: Staging, settings: dict[str, Any], quiet_stdout: bool = False
) -> int:
    """The exit status, as a shell gives it. `settings` go to `bootstrap.start`."""
    settings = settings | {"folder": str(staging.path), "package": str(_PACKAGE)}
    environment = os.environ | {
        "NDPORT_CAPTURE": json.dumps(settings),
        "PYTHONPATH": os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH")))),
    }
    try:
        program = subprocess.Popen(
            command, env=environment, close_fds=False, stdout=sys.stderr if quiet_stdout else None
        )
    except OSError as error:
        hint = f"; try `python {command[0]}`" if command[0].endswith(".py") else ""
        raise SetupError(f"cannot run {command[0]}: {error.strerror}{hint}") from None

    def on_signal(number: int, frame: object) -> None:
        if number in _FORWARDED:
            program.send_signal(number)

    handlers = {number: signal.signal(number, on_signal) for number in (*_SHARED, *_FORWARDED)}
    try:
        status = program.wait()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def why_unhooked(report: dict[str, Any]) -> str | None:
    if report.get("started"):
        return None
    default = "the command started no Python, or one that ignores PYTHONPATH (-E, -I or -S)"
    return str(report.get("unable", default))
