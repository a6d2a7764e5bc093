"""Checks and times every implementation of one kernel."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ndport.runtime.bench.arms import Arm, Prepare, Problem
from ndport.runtime.bench.implementations import Native, Operands, Source
from ndport.runtime.bench.peers import prepare_peer
from ndport.runtime.bench.plan import NUMPY, BenchPlan, resized, timed_preset
from ndport.runtime.bench.results import Timing, with_ratios
from ndport.runtime.bench.timing import alternate
from ndport.runtime.builds import Build, Request, translate_builds
from ndport.runtime.inputs import make_inputs
from ndport.runtime.isolation import Died, isolated, time_limit
from ndport.runtime.native import Interface
from ndport.runtime.reference import expected_arrays
from ndport.runtime.results import Failure
from ndport.runtime.toolchains import Toolchain
from ndport.runtime.user_code import prepare_imports
from ndport.runtime.verify import vacuous_outputs
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.translation import Translation

_SEED = 0


def untimed(build: Build, plan: BenchPlan, preset: str | None) -> list[Timing]:
    """The results of a build that got no further than its status says."""
    return [
        Timing(**vars(build.result(target, preset)), threads=threads)
        for threads in plan.threads
        for target in plan.toolchains
    ]


def bench_manifest(path: Path, plan: BenchPlan, scratch: Path) -> list[list[Timing]]:
    """The timings of each preset and build. Meant for a worker process."""
    return [case for preset in plan.presets for case in _bench_preset(path, preset, plan, scratch)]


def _bench_preset(
    path: Path, preset: str | None, plan: BenchPlan, scratch: Path
) -> Iterator[list[Timing]]:
    try:
        manifest = load_manifest(path)
    except Refusal:
        yield from (untimed(build, plan, preset) for build in translate_builds(path, plan.request))
        return
    preset = preset or timed_preset(manifest)
    if preset not in manifest.presets:
        message = f"there is no preset {preset}; the manifest has {', '.join(manifest.presets)}"
        for precision in plan.request.precisions:
            yield untimed(Build(path, precision, status="skipped", message=message), plan, preset)
        return
    manifest = resized(manifest, preset, plan.sizes)
    request = replace(plan.request, options=replace(plan.request.options, presets=(preset,)))
    for build, seconds in _translated(manifest, path, request, plan.timeout):
        if build.translation:
            with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                case = build, manifest, build.translation, seconds, preset
                yield _Contest(*case, replace(plan, request=request), Path(folder)).run_apart()
        else:
            yield untimed(build, plan, preset)


def _translated(
    manifest: Manifest, path: Path, request: Request, timeout: float | None
) -> Iterator[tuple[Build, float]]:
    """Each build with the seconds that its translation took."""
    builds = translate_builds(path, request, lambda _: manifest)
    while True:
        start = time.perf_counter()
        with time_limit(timeout):
            build = next(builds, None)
        if build is None:
            return
        yield build, time.perf_counter() - start


@dataclass(frozen=True)
class _Contest:
    """One build of one kernel at one size."""

    build: Build
    manifest: Manifest
    translation: Translation
    translation_seconds: float
    preset: str
    plan: BenchPlan
    scratch: Path

    def run_apart(self) -> list[Timing]:
        try:
            return isolated(self.run)[0]
        except Failure as error:
            failure = error
        except MemoryError:
            failure = Failure("reference-failed", "the arrays do not fit in memory")
        except Died as death:
            failure = Failure(
                "timeout" if death.timed_out else "reference-failed", f"the initializer {death}"
            )
        failed = replace(self.build, status=failure.status, message=failure.message)
        return untimed(failed, self.plan, self.preset)

    def run(self) -> list[Timing]:
        """Runs the user's code, so it needs a process of its own."""
        plan, signature = self.plan, self.translation.signature
        prepare_imports(signature.source.parent, signature.precision)
        with time_limit(plan.timeout):
            inputs = make_inputs(self.manifest, signature, self.preset, _SEED, plan.float_range)
        expected, too_slow = self.reference(inputs)
        reference = "the -O0 build" if too_slow else "NumPy"
        problem = Problem(signature, inputs, expected, reference, plan.threads[-1], plan.timeout)
        warnings = (
            [f"{too_slow.message}, so results were checked against the -O0 build"]
            if too_slow
            else []
        )
        warnings += [
            f"the match of {name} proves nothing: {reference}'s is {why}"
            for name, why in vacuous_outputs(signature, inputs, expected).items()
        ]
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
        arms = [Arm(name) for name in entries]
        try:
            self.build_arms(arms, entries, problem)
            return with_ratios(self.measure(arms, common))
        finally:
            for arm in arms:
                arm.stop()

    def reference(self, inputs: Mapping[str, Any]) -> tuple[dict[str, Any], Failure | None]:
        """The right answer, and why it is not NumPy's if that is so."""
        limit = min(filter(None, (self.plan.numpy_limit, self.plan.timeout)), default=None)

        def numpy() -> dict[str, Any]:
            with time_limit(limit):
                return expected_arrays(self.translation.signature, inputs)

        try:
            return isolated(numpy)[0], None
        except Died as death:
            if not death.timed_out:
                raise Failure("reference-failed", f"the NumPy reference {death}") from None
            if not self.plan.numpy_limit:
                raise death.as_failure("the NumPy reference") from None
        try:
            expected, _ = isolated(partial(self.unoptimised, inputs))
        except (Died, Failure) as error:
            cause = error.message if isinstance(error, Failure) else str(error)
            message = f"NumPy takes over {limit:g} s, and the -O0 build gave no answer: {cause}"
            raise Failure("reference-failed", message) from None
        return expected, Failure("timeout", f"NumPy takes over {limit:g} s")

    def unoptimised(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        toolchain = next(one for one in self.plan.toolchains.values() if isinstance(one, Toolchain))
        options = replace(
            self.plan.request.options, targets=(toolchain.target,), optimise=False, openmp=False
        )
        request = Request(options, (self.build.precision,), self.build.configuration)
        build, _ = next(_translated(self.manifest, self.build.path, request, self.plan.timeout))
        if build.translation is None:
            raise Failure(build.status, build.message)
        with time_limit(self.plan.timeout):
            operands = Operands(self.translation.signature, inputs)
            native = self.target(build.translation, toolchain, self.scratch, operands)
            return native.outcome(native.bind()[0]())

    def target(
        self, translation: Translation, toolchain: Toolchain, folder: Path, operands: Operands
    ) -> Native:
        interface = Interface(translation.signature, translation.files)
        name = translation.signature.base + toolchain.language.extension
        source = Source(
            name,
            translation.files[name],
            toolchain,
            interface.link,
            translation_seconds=self.translation_seconds,
        )
        return Native(source, interface, folder, operands)

    def entries(self, too_slow: Failure | None) -> dict[str, Prepare | Failure]:
        """How to prepare each arm, or why it cannot take part."""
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

    def build_arms(
        self, arms: list[Arm], entries: Mapping[str, Prepare | Failure], problem: Problem
    ) -> None:
        building: list[Arm] = []
        for arm in arms:
            entry = entries[arm.name]
            if isinstance(entry, Failure):
                arm.failure = entry
                continue
            if len(building) == self.plan.builds_at_once:
                building.pop(0).finish_building()
            arm.start(problem, entry, self.scratch, arms)
            building.append(arm)
        for arm in building:
            arm.finish_building()

    def measure(self, arms: list[Arm], common: Timing) -> list[Timing]:
        cells = [(arm, threads) for threads in self.plan.threads for arm in arms]
        workspaces = {(arm, threads): arm.check(threads) for arm, threads in cells}
        samples = alternate(cells, lambda cell: cell[0].turn(cell[1]), self.plan.repeats)
        for arm in arms:  # once more, against code that is only right the first time
            arm.check(self.plan.threads[-1])
        return [
            replace(
                common,
                target=arm.name,
                peer=arm.name not in self.plan.toolchains,
                threads=threads,
                status=arm.failure.status if arm.failure else "ok",
                message=arm.failure.message if arm.failure else "",
                samples=None if arm.failure else samples[arm, threads],
                workspace_bytes=workspaces[arm, threads],
                **vars(arm.origin),
            )
            for arm, threads in cells
        ]
