"""Facts about this machine: its processor and its cores."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import Any


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def can_keep_heap() -> bool:
    return platform.libc_ver()[0] == "glibc"


def describe_machine() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError):
        description = Path("/proc/cpuinfo").read_text("utf-8", "replace")
        if model := re.search(r"^model name\s*: (.*)", description, re.MULTILINE):
            processor = model[1].strip()
    return {"processor": processor, "cores": available_cores(), "warm_heap": can_keep_heap()}
