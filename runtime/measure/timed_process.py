"""An arm is one implementation in a process of its own, which stays warm between its turns."""

import gc
import os
import re
import signal
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ndport.runtime.base.processes import Died, fork, telling_line, time_limit
from ndport.runtime.base.results import Failure, Status
from ndport.runtime.measure.gpu_implementations import OnCard
from ndport.runtime.measure.implementations import Implementation, Operands, Origin
from ndport.runtime.measure.process_state import ThreadPools, keep_heap
from ndport.runtime.measure.timing import time_turn
from ndport.runtime.verify.compare import compare_arrays
from ndport.runtime.verify.evidence import evidence_of
from ndport.runtime.verify.sensitivity import Sensitivity
from ndport.translator.signature import Signature

Prepare: TypeAlias = Callable[[Path, Operands], Implementation]
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MESSAGE_LINES = 3


@dataclass(frozen=True)
class Problem:
    """What all arms are given, and what they must make of it."""

    signature: Signature
    inputs: Mapping[str, Any]
    expected: Mapping[str, Any]
    sensitivity: Sensitivity
    reference: str  # who gave `expected`, in words
    most_threads: int
    timeout: float | None

    def compare(self, arrays: Mapping[str, Any]) -> None:
        """Raises `Failure` if they differ, or agree only within a tolerance that tests nothing."""
        signature, expected, source = self.signature, self.expected, self.reference
        check = partial(compare_arrays, signature, arrays, expected, source=source)
        if (tolerance := self.sensitivity.judge(check)).slack:
            evidence = evidence_of(signature, self.inputs, expected, tolerance, source)
            if evidence.tests_nothing:
                raise Failure("inconclusive", "; ".join(evidence.untested.values()))


class _Runner:
    """The steps of an arm, as its own process takes them."""

    def __init__(self, problem: Problem, prepare: Prepare, folder: Path) -> None:
        self.problem, self.prepare, self.folder = problem, prepare, folder
        self.pools = ThreadPools(problem.most_threads)

    def build(self) -> Origin:
        # First of all, so that the arrays lie alike in every arm.
        self.operands = Operands(self.problem.signature, self.problem.inputs)
        self.implementation = self.prepare(self.folder, self.operands)
        self.restore, self.clock = self.operands.restore, time.perf_counter
        if isinstance(self.implementation, OnCard):
            self.restore, self.clock = (
                self.implementation.restore,
                self.implementation.context.clock,
            )
        keep_heap()
        gc.freeze()
        self.pools.find()
        return self.implementation.origin

    def check(self, threads: int, patience: float | None) -> int | None:
        """Compare one call's results, which warms everything up. Returns the workspace's bytes."""
        self.pools.use(threads)
        call, workspace_bytes = self.implementation.bind()
        self.restore()
        with time_limit(patience or self.problem.timeout):
            arrays = self.implementation.outcome(call())
        self.problem.compare(arrays)
        self.pools.find()  # a first call may load a BLAS
        return workspace_bytes

    def turn(self, threads: int) -> float:
        self.pools.use(threads)
        return time_turn(self.restore, self.implementation.bind()[0], self.clock)

    def serve(self, connection: Connection) -> None:
        np.seterr(all="ignore")
        warnings.simplefilter("ignore")
        with suppress(EOFError, ConnectionError):
            while True:
                step, arguments = connection.recv()
                status: Status = "refused" if step == "build" else "crashed"
                try:
                    with time_limit(self.problem.timeout):
                        answer = getattr(self, step)(*arguments)
                except Failure as failure:
                    answer = failure
                except (Exception, SystemExit) as error:
                    answer = Failure(status, _summary(error))
                self.pools.settle()
                connection.send(answer)


def _summary(error: BaseException) -> str:
    lines = [line.strip()[:200] for line in _COLOUR.sub("", str(error)).splitlines()]
    text = " ".join([line for line in lines if line][:_MESSAGE_LINES])
    return f"{type(error).__name__}: {text}".removesuffix(": ")


class Arm:
    """After its first failure, an arm's process is gone and every step answers None."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.failure: Failure | None = None
        self.origin = Origin("")
        self._process: int | None = None

    def start(self, problem: Problem, prepare: Prepare, scratch: Path, others: list["Arm"]) -> None:
        """Begin to build. `finish_building` waits for the end."""
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self._log = folder / "printed.log"
        self._connection, theirs = Pipe()

        def body() -> None:
            os.setpgid(0, 0)  # so that a compiler ends along with the arm that started it
            for arm in (self, *(other for other in others if other._process)):
                arm._connection.close()
            with self._log.open("wb") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
            _Runner(problem, prepare, folder).serve(theirs)

        self._process = fork(body)
        theirs.close()
        self._connection.send(("build", ()))

    def finish_building(self) -> None:
        self.origin = self._receive("the build") or self.origin
        if self.failure and "CompileError" in self.failure.message:  # the cause was only printed
            cause = telling_line(self._printed())
            self.failure = Failure("build-failed", cause or self.failure.message)

    def check(self, threads: int, patience: float | None = None) -> int | None:
        """`patience` gives the call fewer seconds than the problem's limit."""
        workspace_bytes: int | None = self._ask("check", threads, patience)
        return workspace_bytes

    def turn(self, threads: int) -> float | None:
        seconds: float | None = self._ask("turn", threads)
        return seconds

    def stop(self) -> int:
        """End the process, and return its wait status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        self._connection.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process, signal.SIGKILL)
        return os.waitpid(process, 0)[1]

    def _ask(self, step: str, threads: int, *more: object) -> Any:
        if self._process is None:
            return None
        with suppress(ConnectionError):  # `_receive` finds out why it is gone
            self._connection.send((step, (threads, *more)))
        return self._receive("a call", f" (on {threads} threads)" if threads > 1 else "")

    def _receive(self, what: str, when: str = "") -> Any:
        try:
            answer = self._connection.recv()
        except (EOFError, ConnectionError):
            answer = Died(self.stop(), self._printed()).as_failure(what)
        if not isinstance(answer, Failure):
            return answer
        self.stop()
        self.failure = Failure(answer.status, answer.message + when)
        return None

    def _printed(self) -> str:
        with suppress(OSError), self._log.open("rb") as log:
            return log.read(2**20).decode(errors="replace")
        return ""
