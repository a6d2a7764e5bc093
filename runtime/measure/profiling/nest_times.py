"""Times each nest of one build, at each thread count."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ndport.runtime.base.results import Result
from ndport.runtime.measure.case import Case
from ndport.runtime.measure.explanation import Explanation, explain_build
from ndport.runtime.measure.profiling.counters import Counters, NoCounters
from ndport.runtime.measure.profiling.observers import MOST_SPANS, CallObserver, Clock, observed
from ndport.runtime.measure.timed_process import Prepare, Problem, TimedProcess
from ndport.runtime.measure.timing import Samples, alternate
from ndport.runtime.native.toolchains import Toolchain
from ndport.translator.inspection.nests import Nest
from ndport.translator.translation import Translation

_LEAST_GROWTH = 0.03  # of the whole time


@dataclass(frozen=True)
class Profile(Result):
    """One target at one thread count."""

    threads: int = 1
    sizes: Mapping[str, Any] = field(default_factory=dict)
    samples: Samples | None = None  # of the build without marks
    nests: tuple[Nest, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)  # by nest, without those inside it
    grows: str | None = None  # the nest whose share grows most with the threads
    counters: Mapping[str, float | None] = field(default_factory=dict)
    spans: Sequence[tuple[int, str, float, float]] = ()

    def share(self, nest: str) -> float:
        return self.seconds.get(nest, 0) / (sum(self.seconds.values()) or 1)

    def as_json(self) -> dict[str, Any]:
        known = {nest.name: nest for nest in self.nests}
        entry = super().as_json() | {
            "samples": self.samples.turns if self.samples else (),
            "seconds": self.samples and self.samples.seconds,
            "instrumented_seconds": sum(self.seconds.values()) if self.samples else None,
            "nests": [
                {"name": name, "seconds": seconds, "share": self.share(name)}
                | (known[name].where() if name in known else {})
                for name, seconds in self.seconds.items()
            ],
        }
        del entry["spans"]
        return entry


def growing_nest(fewest: Profile, most: Profile) -> str | None:
    """Of those in both. On one thread, a nest may run as part of another."""
    shared = (nest for nest in most.seconds if nest in fewest.seconds)
    growth = {nest: most.share(nest) - fewest.share(nest) for nest in shared}
    nest = max(growth, key=growth.__getitem__, default=None)
    return nest if nest and growth[nest] >= _LEAST_GROWTH else None


@dataclass(frozen=True)
class Profiler:
    """Times each target of a case twice: as it is, and with a clock reading around each nest."""

    case: Case
    ratios: Sequence[str]  # of counters
    traces: bool
    warnings: Sequence[str]

    def run(self) -> list[Profile]:
        """Runs the user's code, so it needs a process of its own."""
        case = self.case
        problem, warnings, _ = case.problem()
        warnings += self.warnings
        profiles: list[Profile] = []
        for target, toolchain in case.plan.toolchains.items():
            explained = explain_build(case.build, target, case.preset, case.plan.threads[-1])
            common = Profile(
                **vars(replace(case.build.result(target, case.preset), warnings=tuple(warnings))),
                sizes=explained.sizes,
                nests=explained.nests,
            )
            if isinstance(toolchain, str) or explained.tally is None:
                why = toolchain if isinstance(toolchain, str) else explained.message
                profiles.append(replace(common, status="skipped", message=why))
            else:
                profiles += self._target(problem, toolchain, explained, common)
        return profiles

    def _target(
        self, problem: Problem, toolchain: Toolchain, explained: Explanation, common: Profile
    ) -> list[Profile]:
        assert explained.tally
        case, counters = self.case, Counters()
        processes = plain, marked = [TimedProcess("plain"), TimedProcess("marked")]

        def start(
            process: TimedProcess, translation: Translation, observer: CallObserver | None
        ) -> None:
            prepare: Prepare = partial(case.target, translation, toolchain)
            process.start(
                problem, observed(prepare, observer) if observer else prepare, case.scratch
            )
            process.finish_building()
            for threads in case.plan.threads:
                process.check(threads)

        try:
            start(plain, case.translation, counters if self.ratios else None)
            if (seconds := plain.turn(case.plan.threads[0])) is None:
                return [_failed(common, plain)]
            clock = Clock(case.translation, common.target, explained.tally, seconds, self.traces)
            start(marked, clock.translation, clock)
            profiles = self._measure(plain, marked, clock, common)
            profiles = [self._counted(one, plain, counters) for one in profiles]
        finally:
            for process in processes:
                process.stop()
        if plain.failure or marked.failure:
            return [_failed(common, plain if plain.failure else marked)]
        return [replace(one, grows=growing_nest(profiles[0], profiles[-1])) for one in profiles]

    def _measure(
        self, plain: TimedProcess, marked: TimedProcess, clock: Clock, common: Profile
    ) -> list[Profile]:
        counts = self.case.plan.threads
        cells = [(process, threads) for threads in counts for process in (plain, marked)]
        readings: dict[int, list[dict[str, float]]] = {threads: [] for threads in counts}
        profiles = {threads: replace(common, threads=threads) for threads in counts}

        def turn(cell: tuple[TimedProcess, int]) -> float | None:
            process, threads = cell
            clock.take()
            seconds = process.turn(threads)
            if process is marked:
                readings[threads].append(clock.take())
                lost = f"the trace holds {MOST_SPANS:,} visits, and lacks later ones of inner nests"
                warnings = common.warnings + (lost,) * clock.has_lost_spans
                profiles[threads] = replace(
                    profiles[threads], spans=clock.spans(), warnings=warnings
                )
            return seconds

        samples = alternate(cells, turn, self.case.plan.repeats)
        return [
            replace(
                profile, samples=samples.get((plain, threads)), seconds=_medians(readings[threads])
            )
            for threads, profile in profiles.items()
        ]

    def _counted(self, profile: Profile, process: TimedProcess, counters: Counters) -> Profile:
        if process.failure:
            return profile
        turn = partial(process.turn, profile.threads)
        try:
            found = {name: counters.ratio(name, turn) for name in self.ratios}
        except NoCounters as error:
            return replace(profile, warnings=(*profile.warnings, str(error)))
        return replace(profile, counters=found)


def _failed(profile: Profile, process: TimedProcess) -> Profile:
    assert process.failure
    return replace(profile, status=process.failure.status, message=process.failure.message)


def _medians(readings: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Without the nests that never ran."""
    medians = {nest: statistics.median(one[nest] for one in readings) for nest in readings[0]}
    return {nest: seconds for nest, seconds in medians.items() if seconds}
