"""Ratios of hardware counters, from `perf stat`.

Each ratio has a run of its own, so that its two events never have to share a counter. They count
only while the kernel runs: the timed process switches them on and off at each call.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import wait

from ndport.runtime.base.processes import telling_line
from ndport.runtime.measure.profiling.observers import shared_array

RATIOS: Mapping[str, tuple[str, str]] = {
    "instructions per cycle": ("instructions", "cycles"),
    "branch misses per branch": ("branch-misses", "branches"),
    "L1 misses per load": ("L1-dcache-load-misses", "L1-dcache-loads"),
    "cache misses per reference": ("cache-misses", "cache-references"),
}
_MOST_SECONDS = 20  # seconds


class NoCounters(Exception):
    """This machine gives no counters. The message says why."""


def available_ratios() -> list[str]:
    if not shutil.which("perf"):
        raise NoCounters("this machine has no counters to read: `perf` is not installed")
    found, complaint = [], "`perf stat` supports none of the hardware events"
    for name, events in RATIOS.items():
        command = [*_perf_stat(events), "true"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            complaint = f"perf says: {_complaint(done.stderr)}"
        elif None not in (_count(done.stderr, event) for event in events):
            found.append(name)
    if not found:
        raise NoCounters(f"this machine has no counters to read: {complaint}")
    return found


class Counters:
    """A `CallObserver` that lets perf count during calls. Make it before the timed process."""

    def __init__(self) -> None:
        self._commands, self._replies = os.pipe(), os.pipe()
        self._state = shared_array(2)  # the timed process's id, and whether perf listens

    def before_call(self) -> None:
        self._state[0] = os.getpid()
        if self._state[1]:
            self._tell(b"enable\n")

    def after_call(self) -> None:
        if self._state[1]:
            self._tell(b"disable\n")

    def ratio(self, name: str, turn: Callable[[], object]) -> float | None:
        """Over the calls of one turn. The timed process must have made a call before."""
        theirs = self._commands[0], self._replies[1]
        control = "--delay=-1", "--control=fd:{},{}".format(*theirs), f"--pid={self._state[0]:.0f}"
        with subprocess.Popen(
            [*_perf_stat(RATIOS[name]), *control],
            pass_fds=theirs,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        ) as perf:
            try:
                if listens := self._tell(b"disable\n", unless=lambda: perf.poll() is not None):
                    self._state[1] = True
                    turn()
            finally:
                self._state[1] = False
                perf.send_signal(signal.SIGINT)
            report = perf.communicate()[1]
        if not listens:
            raise NoCounters(f"perf could not count the calls: {_complaint(report)}")
        above, below = (_count(report, event) for event in RATIOS[name])
        return above / below if above is not None and below else None

    def _tell(self, command: bytes, unless: Callable[[], bool] = lambda: False) -> bool:
        os.write(self._commands[1], command)
        for _ in range(10 * _MOST_SECONDS):
            if wait([self._replies[0]], 0.1):
                return bool(os.read(self._replies[0], 64))
            if unless():
                break
        return False


def _perf_stat(events: tuple[str, str]) -> list[str]:
    # Not commas, which some locales put into numbers.
    return ["perf", "stat", "--field-separator=;", f"--event={','.join(events)}"]


def _count(report: str, event: str) -> float | None:
    """A processor with two kinds of core has a row for each."""
    counts = []
    for number, *fields in (line.split(";") for line in report.splitlines()):
        if len(fields) > 1 and event in fields[1]:
            with suppress(ValueError):
                counts.append(float(number.replace(",", ".")))
    return sum(counts) if counts else None


def _complaint(report: str) -> str:
    return telling_line(report.replace("Error:\n", "")) or "nothing"
