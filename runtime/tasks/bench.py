"""`bench`: checks and times every implementation of a kernel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ndport.runtime.base.results import Failure
from ndport.runtime.measure.case import Case, cases
from ndport.runtime.measure.peers import prepare_peer
from ndport.runtime.measure.plan import NUMPY, BenchPlan
from ndport.runtime.measure.speedups import Timing, with_ratios
from ndport.runtime.measure.timed_process import Prepare, Problem, TimedProcess
from ndport.runtime.measure.timing import alternate
from ndport.runtime.native.builds import Build
from ndport.runtime.native.library_cache import scratch_folder
from ndport.runtime.tasks.batch import Progress, run_batch


def bench_all(paths: Sequence[Path], plan: BenchPlan, progress: Progress) -> Iterator[list[Timing]]:
    """The timings of each build and size. One kernel runs at a time."""

    def lost(build: Build) -> list[list[Timing]]:
        return [_untimed(build, plan, preset) for preset in plan.presets]

    with scratch_folder() as scratch:
        work = partial(_bench_manifest, plan=plan, scratch=Path(scratch))
        for found in run_batch(work, lost, paths, plan.request, 1, progress("timing", len(paths))):
            yield from found


def _untimed(build: Build, plan: BenchPlan, preset: str | None) -> list[Timing]:
    """The results of a build that got no further than its status says."""
    return [
        Timing(**vars(build.result(target, preset)), threads=threads)
        for threads in plan.threads
        for target in plan.toolchains
    ]


def _bench_manifest(path: Path, plan: BenchPlan, scratch: Path) -> list[list[Timing]]:
    """The timings of each preset and build. Meant for a worker process."""
    timings = []
    for case in cases(path, plan, scratch):
        if isinstance(case, Case):
            found = case.in_child(_Benchmark(**vars(case)).run)
            timings.append(
                _untimed(found, plan, case.preset) if isinstance(found, Build) else found
            )
        else:
            timings.append(_untimed(case[0], plan, case[1]))
    return timings


class _Benchmark(Case):
    """Builds, checks and times the targets and the peers of one case."""

    def run(self) -> list[Timing]:
        plan, signature = self.plan, self.translation.signature
        problem, warnings, too_slow = self.problem()
        numbers = self.manifest.values(self.preset, signature.configuration)
        common = Timing(
            **vars(replace(self.build.result("", self.preset), warnings=tuple(warnings))),
            sizes={
                name: value
                for name, value in numbers.items()
                if isinstance(value, int | float)
                and (name in self.manifest.symbols or name in plan.sizes)
            },
            reference="O0" if too_slow else NUMPY,
        )
        entries = self.entries(too_slow)
        processes = [TimedProcess(name) for name in entries]
        try:
            self.build_all(processes, entries, problem)
            return with_ratios(self.measure(processes, common))
        finally:
            for process in processes:
                process.stop()

    def entries(self, too_slow: Failure | None) -> dict[str, Prepare | Failure]:
        """How to prepare each implementation, or why it cannot take part."""
        entries: dict[str, Prepare | Failure] = {}
        for target, toolchain in self.plan.toolchains.items():
            if isinstance(toolchain, str):
                entries[target] = Failure("skipped", toolchain)
            else:
                entries[target] = partial(self.target, self.translation, toolchain)
        for peer in self.plan.peers:
            if too_slow and peer.name == NUMPY:
                entries[peer.name] = too_slow
            else:
                entries[peer.name] = partial(prepare_peer, peer, self.plan, self.translation)
        return entries

    def build_all(
        self,
        processes: list[TimedProcess],
        entries: Mapping[str, Prepare | Failure],
        problem: Problem,
    ) -> None:
        building: list[TimedProcess] = []
        for process in processes:
            entry = entries[process.name]
            if isinstance(entry, Failure):
                process.failure = entry
                continue
            if len(building) == self.plan.builds_at_once:
                building.pop(0).finish_building()
            process.start(problem, entry, self.scratch)
            building.append(process)
        for process in building:
            process.finish_building()

    def measure(self, processes: list[TimedProcess], common: Timing) -> list[Timing]:
        cells = [(process, threads) for threads in self.plan.threads for process in processes]
        workspaces = {(process, threads): process.check(threads) for process, threads in cells}
        samples = alternate(cells, lambda cell: cell[0].turn(cell[1]), self.plan.repeats)
        for process in processes:  # once more, against code that is only right the first time
            process.check(self.plan.threads[-1])
        return [
            replace(
                common,
                target=process.name,
                peer=process.name not in self.plan.toolchains,
                threads=threads,
                status=process.failure.status if process.failure else "ok",
                message=process.failure.message if process.failure else "",
                samples=None if process.failure else samples[process, threads],
                workspace_bytes=workspaces[process, threads],
                **vars(process.build_info),
            )
            for process, threads in cells
        ]
