"""Builds a kernel in each language and runs it beside NumPy."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ndport.runtime.builds import Build, Request, no_such, translate_builds
from ndport.runtime.candidates import Candidate, Workshop
from ndport.runtime.compare import TOLERANCES, vacuous_outputs
from ndport.runtime.fills import DEFAULT_RANGE
from ndport.runtime.inputs import make_inputs
from ndport.runtime.isolation import Died, isolated, time_limit
from ndport.runtime.reference import expected_arrays
from ndport.runtime.results import Failure, Result, SetupError
from ndport.runtime.toolchains import LANGUAGES, Toolchain, find_toolchain
from ndport.runtime.user_code import prepare_imports
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.signature import Signature


@dataclass(frozen=True)
class Plan:
    request: Request
    toolchains: Mapping[str, Toolchain | str]  # for each compiled target; or why there is none
    seeds: tuple[int, ...] = (0, 1)
    float_range: tuple[float, float] = DEFAULT_RANGE
    timeout: float | None = None  # for each step: translating, compiling, or one call
    load: Callable[[Path], Manifest] = load_manifest
    reference: Callable[[Signature, Mapping[str, Any]], dict[str, Any]] = expected_arrays

    @property
    def presets(self) -> tuple[str | None, ...]:
        """None stands for each manifest's default."""
        return self.request.options.presets or (None,)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.request.options.targets

    def toolchain(self, target: str) -> Toolchain | None:
        """None for Python. Raises `Failure` if the compiler is missing."""
        found = self.toolchains.get(target)
        if found is None and target in LANGUAGES:  # on a cluster's worker
            try:
                found = find_toolchain(target)
            except SetupError as error:
                found = str(error)
        if isinstance(found, str):
            raise Failure("skipped", found)
        return found

    def unrun(self, build: Build) -> list[Result]:
        """The results of a build that gave nothing to run."""
        return [build.result(target, preset) for preset in self.presets for target in self.targets]


@dataclass(frozen=True)
class _Run:
    """What came of one preset and seed."""

    inputs_checksum: int
    failures: dict[str, Failure] = field(default_factory=dict)  # by target
    vacuous: dict[str, str] | None = None  # output -> warning; None if the inputs were a repeat


def verify_manifest(path: Path, plan: Plan) -> list[Result]:
    """Meant for a worker process, which a translation that overruns the time limit ends."""
    with time_limit(plan.timeout):
        builds = list(translate_builds(path, replace(plan.request, all_presets=False), plan.load))
    results = []
    for build in builds:
        if not (build.manifest and build.translation):
            results += plan.unrun(build)
            continue
        workshop = Workshop(build.manifest, build.translation, plan.timeout)
        makers = {target: partial(_generated, workshop, target, plan) for target in plan.targets}
        results += Verifier(build, workshop, makers, plan).all_results()
    return results


def _generated(workshop: Workshop, target: str, plan: Plan) -> Candidate:
    toolchain = plan.toolchain(target)
    return workshop.generated_library(toolchain) if toolchain else workshop.generated_module()


class Verifier:
    """One build of one kernel. Its candidates serve every preset."""

    def __init__(
        self,
        build: Build,
        workshop: Workshop,
        makers: Mapping[str, Callable[[], Candidate]],
        plan: Plan,
    ) -> None:
        """The keys of `makers` become the targets of the results."""
        self.build, self.manifest, self.plan = build, workshop.manifest, plan
        self.signature = workshop.translation.signature
        self.targets = tuple(makers)
        self.candidates: dict[str, Candidate] = {}
        self.unbuilt: dict[str, Failure] = {}
        for target, make in makers.items():
            try:
                self.candidates[target] = make()
            except Failure as failure:
                self.unbuilt[target] = failure

    def all_results(self) -> list[Result]:
        presets = [preset or self.manifest.default_preset for preset in self.plan.presets]
        return [result for preset in presets for result in self.results(preset)]

    def results(self, preset: str) -> list[Result]:
        failures = dict(self.unbuilt)
        warnings: list[str] = []
        try:
            if preset not in self.manifest.presets:
                raise Failure("skipped", no_such("preset", preset, self.manifest.presets))
            warnings = self.try_seeds(preset, failures)
        except Failure as failure:
            failures = dict.fromkeys(self.candidates, failure) | failures
        results = []
        for target in self.targets:
            result = self.build.result(target, preset)
            if found := failures.get(target):
                results.append(replace(result, status=found.status, message=found.message))
            else:
                results.append(replace(result, warnings=tuple(warnings)))
        return results

    def try_seeds(self, preset: str, failures: dict[str, Failure]) -> list[str]:
        """Adds each target's first failure to `failures`. Returns warnings."""
        runs: list[_Run] = []
        warnings = []
        for seed in self.plan.seeds:
            targets = [target for target in self.candidates if target not in failures]
            if not targets:
                break
            when = f" (seed {seed})" if runs else ""
            try:
                run = self.run_apart(preset, seed, targets, runs)
            except Failure as failure:
                if not runs or failure.status != "reference-failed":
                    raise Failure(failure.status, failure.message + when) from None
                warnings.append(f"seed {seed} was not compared: {failure.message}")
                continue
            for target, found in run.failures.items():
                failures[target] = Failure(found.status, found.message + when)
            runs.append(run)
        vacuous = [run.vacuous for run in runs if run.vacuous is not None]
        for name, warning in vacuous[0].items() if vacuous else ():
            if all(name in others for others in vacuous):
                warnings.append(warning)
        return warnings

    def run_apart(self, preset: str, seed: int, targets: list[str], earlier: list[_Run]) -> _Run:
        try:
            return isolated(partial(self.run, preset, seed, targets, earlier))[0]
        except MemoryError:
            raise Failure("reference-failed", f"preset {preset} does not fit in memory") from None
        except Died as death:
            if death.timed_out:
                raise death.as_failure("the initializer or the NumPy reference") from None
            raise Failure("reference-failed", f"the NumPy reference {death}") from None

    def run(self, preset: str, seed: int, targets: list[str], earlier: list[_Run]) -> _Run:
        """Runs the user's code, so it needs a process of its own."""
        signature, timeout = self.signature, self.plan.timeout
        prepare_imports(signature.source.parent, signature.precision)
        with time_limit(timeout):
            values = make_inputs(self.manifest, signature, preset, seed, self.plan.float_range)
        checksum = _checksum(signature, values)
        if any(run.inputs_checksum == checksum for run in earlier):
            return _Run(checksum)  # an initializer that takes no seed
        try:
            with time_limit(timeout):
                expected = self.plan.reference(signature, values)
        except Failure as failure:
            if failure.status != "reference-failed":
                raise
            ours = _ours_too(self.candidates[targets[0]], values)
            raise Failure(failure.status, failure.message + ours) from None

        failures, tolerance = {}, TOLERANCES[signature.precision]
        for target in targets:
            try:
                self.candidates[target].check(values, expected, tolerance, is_first=not earlier)
            except Failure as failure:
                failures[target] = failure
        return _Run(checksum, failures, vacuous_outputs(signature, values, expected))


def _ours_too(candidate: Candidate, values: Mapping[str, Any]) -> str:
    """What the generated code does on inputs where NumPy has raised, if it reports an error."""
    try:
        error = candidate.error(values)
    except Failure:
        return ""
    return f"; the generated code fails too, with {error}" if error else ""


def _checksum(signature: Signature, values: Mapping[str, Any]) -> int:
    checksum = 0
    for argument in signature.arguments:
        if argument.name in values:
            data = np.asarray(values[argument.name]).reshape(-1).view(np.uint8)
            checksum = zlib.crc32(data.data, checksum)
    return checksum
