"""`ndport tune` for one build, target and size: every candidate runs in a process of its own."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ndport.runtime.base.processes import time_limit
from ndport.runtime.base.results import Failure, Result
from ndport.runtime.measure.case import Case
from ndport.runtime.measure.timed_process import Problem, TimedProcess
from ndport.runtime.measure.timing import Samples, alternate
from ndport.runtime.measure.tuning.checkpoint import Checkpoint
from ndport.runtime.measure.tuning.search import FINAL_TURNS, beats, search
from ndport.runtime.measure.tuning.space import worth_trying
from ndport.runtime.measure.tuning.strategies import Strategy
from ndport.runtime.native.toolchains import Toolchain
from ndport.runtime.native.tuned.keys import content_digest, key_for
from ndport.runtime.native.tuned.store import Outcome, cost_of, tuning_file
from ndport.translator.choices import Parameter
from ndport.translator.options import Settings
from ndport.translator.translation import Translation, translate

_FAR_SLOWER = 1.5  # a candidate this much slower than the best needs no more turns
_LONG_TURN = 0.1  # seconds; a shorter one may have been a stall, and is always repeated
_SLOWEST, _LEAST_LIMIT = 20, 10.0  # a first call may take that many times the best, or seconds


@dataclass(frozen=True)
class Tuning(Result):
    """The result of one search."""

    sizes: Mapping[str, Any] = field(default_factory=dict)
    threads: int = 1
    settings: Settings = ()  # none if the default stays
    challenger: Settings = ()  # the best that the search found
    default: Samples | None = None  # these two are of the fresh run
    tuned: Samples | None = None
    trials: Mapping[Settings, Outcome] = field(default_factory=dict)
    resumed: int = 0  # of the trials, those that an earlier run made
    finished: bool = False

    @property
    def gain(self) -> float:
        if self.settings and self.default and self.tuned:
            return self.default.seconds / self.tuned.seconds
        return 1.0

    def as_json(self) -> dict[str, Any]:
        entry = super().as_json() | {
            "settings": dict(self.settings),
            "challenger": dict(self.challenger),
            "gain": self.gain if self.status == "ok" else None,
            "trials": [
                {"settings": dict(settings), "seconds": None, "dropped": None}
                | {"dropped" if isinstance(outcome, str) else "seconds": outcome}
                for settings, outcome in self.trials.items()
            ],
        }
        for name, samples in (("default", self.default), ("challenger", self.tuned)):
            entry[f"{name}_seconds"] = samples and samples.seconds
            entry[f"{name}_noise_seconds"] = samples and samples.noise
        del entry["default"], entry["tuned"]
        return entry


@dataclass(frozen=True)
class SearchOptions:
    """How to search, and for how long."""

    strategy: Strategy
    window: int
    budget: float | None  # seconds, for all targets of one build at one size
    # Is called for each new best and each dropped candidate.
    on_trial: Callable[[Result, Settings, Outcome], None]


def tune_case(case: Case, search_options: SearchOptions) -> list[Tuning]:
    """Runs the user's code, so it needs a process of its own."""
    problem, warnings, _ = case.problem()
    end = None if search_options.budget is None else time.monotonic() + search_options.budget
    tunings = []
    for done, (target, toolchain) in enumerate(case.plan.toolchains.items()):
        common = Tuning(
            **vars(replace(case.build.result(target, case.preset), warnings=tuple(warnings))),
            sizes=case.build.sizes(case.preset),
            threads=problem.most_threads,
        )
        now = time.monotonic()
        deadline = end and now + (end - now) / (len(case.plan.toolchains) - done)
        try:
            if isinstance(toolchain, str):
                raise Failure("skipped", toolchain)
            tunings.append(_Tuner(case, problem, toolchain, search_options, common, deadline).run())
        except Failure as failure:
            tunings.append(replace(common, status=failure.status, message=failure.message))
    return tunings


class _OutOfTime(Exception):
    """Ends a search whose budget is spent."""


class _Tuner:
    """One search. It is the `Objective`, and builds and times a candidate for each cost."""

    def __init__(
        self,
        case: Case,
        problem: Problem,
        toolchain: Toolchain,
        search_options: SearchOptions,
        common: Tuning,
        deadline: float | None,
    ) -> None:
        self.case, self.problem, self.toolchain = case, problem, toolchain
        self.search_options, self.common, self.deadline = search_options, common, deadline
        self.signature = case.manifest.signature(case.build.precision, case.build.configuration)
        self.options = replace(
            case.plan.request.options, targets=(common.target,), keep_programs=True
        )
        name, threads = case.build.path.stem, common.threads
        key = key_for(name, self.signature, self.options, threads, common.sizes)
        path = tuning_file(case.build.path.parent, self.signature.kernel)
        self.checkpoint = Checkpoint(path, key, content_digest(self.signature))
        self.resumed = len(self.checkpoint.trials)
        self._parent = os.getppid()
        self._translated: dict[Settings, tuple[Translation, Sequence[Parameter]] | str] = {}
        self._by_source: dict[tuple[str, ...], Outcome] = {}

    def run(self) -> Tuning:
        checkpoint, finished = self.checkpoint, True
        self.cost(())
        try:
            earlier = checkpoint.settings
            self.cost(earlier)
            challenger = min(search(self, self.search_options.strategy), earlier, key=self.cost)
        except _OutOfTime:
            challenger, finished = checkpoint.best(), False
        default, tuned = self._final_run(challenger)
        settings = challenger if tuned and beats(tuned, default) else ()
        seconds = tuned.seconds if tuned and settings else None
        checkpoint.conclude(settings, default.seconds, seconds, finished)
        return replace(
            self.common,
            files=(checkpoint.path,),
            settings=settings,
            challenger=challenger,
            default=default,
            tuned=tuned,
            trials=checkpoint.trials,
            resumed=self.resumed,
            finished=finished,
        )

    def parameters(self, settings: Settings) -> Sequence[Parameter]:
        found = self._translation(settings)
        return () if isinstance(found, str) else found[1]

    def cost(self, settings: Settings) -> float:
        checkpoint = self.checkpoint
        if settings not in checkpoint.trials:
            if os.getppid() != self._parent:  # the command was killed
                raise SystemExit
            has_advanced = len(checkpoint.trials) > max(self.resumed, 1)
            if has_advanced and self.deadline and time.monotonic() > self.deadline:
                raise _OutOfTime
            best = cost_of(checkpoint.trials.get(checkpoint.best(), "none"))
            checkpoint.note(settings, outcome := self._outcome(settings, best))
            if isinstance(outcome, str) or outcome < best:
                self.search_options.on_trial(self.common, settings, outcome)
        return cost_of(checkpoint.trials[settings])

    def _translation(self, settings: Settings) -> tuple[Translation, Sequence[Parameter]] | str:
        if settings not in self._translated:
            try:
                with time_limit(self.problem.timeout):
                    made = translate(self.signature, replace(self.options, settings=settings))
            except Exception as error:  # a fault that only these settings bring out
                self._translated[settings] = f"refused: {error!r:.200}"
            else:
                scalars = self.case.build.numbers(self.case.preset)
                parameters = worth_trying(made, scalars, self.common.threads)
                self._translated[settings] = replace(made, lowered={}), parameters
        return self._translated[settings]

    def _outcome(self, settings: Settings, best: float) -> Outcome:
        if isinstance(found := self._translation(settings), str):
            return found
        source = tuple(found[0].files.values())
        if source not in self._by_source:
            self._by_source[source] = self._measure(settings, best)
        return self._by_source[source]

    def _measure(self, settings: Settings, best: float) -> Outcome:
        threads, turns = self.common.threads, []
        limit = max(_SLOWEST * best, _LEAST_LIMIT)
        has_own_limit = limit < (self.problem.timeout or math.inf)
        with self._started(settings, limit=limit if has_own_limit else None) as (process,):
            for _ in range(self.search_options.window):
                if (seconds := process.turn(threads)) is None:
                    break
                turns.append(seconds)
                if min(turns) > _FAR_SLOWER * best and (len(turns) > 1 or seconds > _LONG_TURN):
                    break
            else:  # once more, against code that is only right the first time
                process.check(threads)
        if process.failure and not settings:
            raise process.failure
        if process.failure and process.failure.status == "timeout" and has_own_limit:
            return "timeout: far slower than the best so far"
        return (
            str(process.failure).partition("\n")[0] if process.failure else statistics.median(turns)
        )

    def _final_run(self, challenger: Settings) -> tuple[Samples, Samples | None]:
        """Time both anew, in turns. The search's own time for its best is biased by luck."""
        threads = self.common.threads
        with self._started((), *filter(None, [challenger])) as processes:
            repeats = max(self.search_options.window, FINAL_TURNS)
            samples = alternate(processes, lambda process: process.turn(threads), repeats)
            for process in processes:
                process.check(threads)
        default, last = processes[0], processes[-1]
        if default.failure:
            raise default.failure
        if last.failure:
            self.checkpoint.note(challenger, dropped := str(last.failure))
            self.search_options.on_trial(self.common, challenger, dropped)
        return samples[default], samples[last] if challenger and not last.failure else None

    @contextmanager
    def _started(
        self, *candidates: Settings, limit: float | None = None
    ) -> Iterator[list[TimedProcess]]:
        """A process for each candidate, built and checked for the right answer."""
        processes = [TimedProcess(str(settings)) for settings in candidates]
        try:
            for process, settings in zip(processes, candidates, strict=True):
                if isinstance(found := self._translation(settings), str):
                    process.failure = Failure("refused", found)
                    continue
                prepare = partial(self.case.target, found[0], self.toolchain)
                process.start(self.problem, prepare, self.case.scratch)
                process.finish_building()
                process.check(self.common.threads, limit)
            yield processes
        finally:
            for process in processes:
                process.stop()
