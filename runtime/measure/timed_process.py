"""Keeps an implementation in a process of its own, so that it stays warm between its turns.

A turn is one timed call, or a few if they are short. Implementations take turns, so that drift in
the machine's speed affects them alike.
"""

import gc
import os
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ndport.runtime.base.processes import Child, Died, telling_line, time_limit
from ndport.runtime.base.results import Failure
from ndport.runtime.measure.gpu_implementations import OnCard
from ndport.runtime.measure.implementations import BuildInfo, Implementation, Operands
from ndport.runtime.measure.jax_peer import Jax
from ndport.runtime.measure.process_state import ThreadPools, keep_heap
from ndport.runtime.measure.timing import time_turn
from ndport.runtime.verify.compare import as_functional, compare_arrays
from ndport.runtime.verify.evidence import evidence_of
from ndport.runtime.verify.sensitivity import Sensitivity
from ndport.translator.signature import Signature

Prepare: TypeAlias = Callable[[Path, Operands], Implementation]
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MESSAGE_LINES = 3


@dataclass(frozen=True)
class Problem:
    """The inputs that every implementation gets, and the answer that it must give."""

    signature: Signature
    inputs: Mapping[str, Any]
    expected: Mapping[str, Any]
    sensitivity: Sensitivity
    reference: str  # who gave `expected`, in words
    most_threads: int
    timeout: float | None

    def compare(self, arrays: Mapping[str, Any], is_functional: bool = False) -> None:
        """Raises `Failure` if they differ, or agree only within a tolerance that tests nothing."""
        signature = as_functional(self.signature) if is_functional else self.signature
        expected, source = self.expected, self.reference
        check = partial(compare_arrays, signature, arrays, expected, source=source)
        if (tolerance := self.sensitivity.judge(check)).slack:
            evidence = evidence_of(signature, self.inputs, expected, tolerance, source)
            if evidence.tests_nothing:
                raise Failure("inconclusive", "; ".join(evidence.untested.values()))


class _Runner:
    """The child's side of a `TimedProcess`."""

    def __init__(self, problem: Problem, prepare: Prepare, folder: Path) -> None:
        self.problem, self.prepare, self.folder = problem, prepare, folder

    def build(self) -> BuildInfo:
        tempfile.tempdir = os.environ["TMPDIR"] = str(self.folder)
        np.seterr(all="ignore")
        warnings.simplefilter("ignore")
        self.pools = ThreadPools(self.problem.most_threads)
        # Before the build, so that the arrays lie alike in every process.
        self.operands = Operands(self.problem.signature, self.problem.inputs)
        self.implementation = self.prepare(self.folder, self.operands)
        self.restore, self.clock = self.operands.restore, time.perf_counter
        if isinstance(self.implementation, OnCard):
            self.restore = self.implementation.restore
            self.clock = self.implementation.context.clock
        keep_heap()
        gc.freeze()
        self.pools.find()
        return self.implementation.build_info

    def check(self, threads: int, limit: float | None) -> int | None:
        """Compare one call's results, which warms everything up. Returns the workspace's bytes."""
        self.pools.use(threads)
        call, workspace_bytes = self.implementation.bind()
        self.restore()
        with time_limit(limit or self.problem.timeout):
            arrays = self.implementation.outcome(call())
        self.problem.compare(arrays, is_functional=isinstance(self.implementation, Jax))
        self.pools.find()  # a first call may load a BLAS
        return workspace_bytes

    def turn(self, threads: int) -> float:
        self.pools.use(threads)
        return time_turn(self.restore, self.implementation.bind()[0], self.clock)

    def take_step(self, request: tuple[str, tuple[Any, ...]]) -> Any:
        """The request names a method and its arguments. Any exception becomes a `Failure`."""
        step, arguments = request
        try:
            with time_limit(self.problem.timeout):
                return getattr(self, step)(*arguments)
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            raise Failure("refused" if step == "build" else "crashed", _summary(error)) from None
        finally:
            self.pools.settle()


def _summary(error: BaseException) -> str:
    lines = [line.strip()[:200] for line in _COLOUR.sub("", str(error)).splitlines()]
    text = " ".join([line for line in lines if line][:_MESSAGE_LINES])
    return f"{type(error).__name__}: {text}".removesuffix(": ")


class TimedProcess:
    """Builds, checks and times one implementation in a child process.

    After the first failure the process is gone, `failure` says why, and each step gives None.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.failure: Failure | None = None
        self.build_info = BuildInfo("")
        self._child: Child[Any] | None = None

    def start(self, problem: Problem, prepare: Prepare, scratch: Path) -> None:
        """Begin to build. `finish_building` waits for the end."""
        runner = _Runner(problem, prepare, Path(tempfile.mkdtemp(dir=scratch)))
        self._child = Child(runner.take_step, own_group=True)
        self._child.send(("build", ()))

    def finish_building(self) -> None:
        assert self._child
        self.build_info = self._receive(self._child, "the build") or self.build_info
        if self.failure and "CompileError" in self.failure.message:  # the cause was only printed
            cause = telling_line(self._child.output)
            self.failure = Failure("build-failed", cause or self.failure.message)

    def check(self, threads: int, limit: float | None = None) -> int | None:
        """`limit` is the call's own time limit in seconds, in place of the problem's."""
        workspace_bytes: int | None = self._ask("check", threads, limit)
        return workspace_bytes

    def turn(self, threads: int) -> float | None:
        seconds: float | None = self._ask("turn", threads)
        return seconds

    def stop(self) -> None:
        if self._child:
            self._child.stop()

    def _ask(self, step: str, threads: int, *more: object) -> Any:
        if self.failure or not self._child:
            return None
        self._child.send((step, (threads, *more)))
        return self._receive(self._child, "a call", f" (on {threads} threads)" * (threads > 1))

    def _receive(self, child: Child[Any], what: str, when: str = "") -> Any:
        try:
            return child.receive()
        except Died as death:
            failure = death.as_failure(what)
        except Failure as error:
            failure = error
        child.stop()
        self.failure = Failure(failure.status, failure.message + when)
        return None
