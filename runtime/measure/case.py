"""Prepares a build for timing: its translation, its inputs and the right answer."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from ndport.runtime.base.processes import Died, isolated, time_limit
from ndport.runtime.base.results import Failure, Result
from ndport.runtime.measure.gpu_implementations import built
from ndport.runtime.measure.implementations import Native, Operands, Source
from ndport.runtime.measure.plan import BenchPlan, timed_preset
from ndport.runtime.measure.timed_process import Problem
from ndport.runtime.native.builds import Build, Request, no_such, translate_builds
from ndport.runtime.native.library_cache import scratch_folder
from ndport.runtime.native.loader import Interface
from ndport.runtime.native.toolchains import Toolchain
from ndport.runtime.verify.capture_file.presets import CapturedManifest
from ndport.runtime.verify.draws import Draw
from ndport.runtime.verify.evidence import Evidence, evidence_of
from ndport.runtime.verify.reference import expected_arrays
from ndport.runtime.verify.sensitivity import Sensitivity
from ndport.runtime.verify.user_code import prepare_imports
from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.model import Manifest
from ndport.translator.translation import Translation

_SEED = 0
Answer = TypeVar("Answer")
Measured = TypeVar("Measured", bound=Result)
Unrun: TypeAlias = tuple[Build, str | None]  # a build that cannot run, and the preset


def cases(path: Path, plan: BenchPlan, scratch: Path) -> Iterator["Case | Unrun"]:
    """Each preset and build of a manifest."""
    for preset in plan.presets:
        yield from _cases_at(path, preset, plan, scratch)


def _cases_at(
    path: Path, preset: str | None, plan: BenchPlan, scratch: Path
) -> Iterator["Case | Unrun"]:
    try:
        manifest = plan.load(path)
    except Refusal:
        yield from ((build, preset) for build in translate_builds(path, plan.request, plan.load))
        return
    preset = preset or timed_preset(manifest)
    if preset not in manifest.presets:
        message = no_such("preset", preset, manifest.presets)
        for precision in plan.request.precisions:
            yield Build(path, precision, status="skipped", message=message), preset
        return
    manifest = manifest.resized(preset, plan.sizes)
    request = replace(plan.request, options=replace(plan.request.options, presets=(preset,)))
    for build, seconds in _translated(manifest, path, request, plan.timeout):
        if build.translation:
            with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                found = build, manifest, build.translation, seconds, preset
                yield Case(*found, replace(plan, request=request), Path(folder))
        else:
            yield build, preset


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
class Case:
    """One build at one preset: the unit that `bench`, `profile` and `tune` work on."""

    build: Build
    manifest: Manifest
    translation: Translation
    translation_seconds: float
    preset: str
    plan: BenchPlan
    scratch: Path

    def in_child(self, work: Callable[[], Answer]) -> Answer | Build:
        """Do `work` in a process of its own. If it fails, the answer is the build that says why."""
        try:
            return isolated(work)[0]
        except Failure as error:
            failure = error
        except MemoryError:
            failure = Failure("reference-failed", "the arrays do not fit in memory")
        except Died as death:
            failure = Failure(
                "timeout" if death.timed_out else "reference-failed", f"the initializer {death}"
            )
        return replace(self.build, status=failure.status, message=failure.message)

    def problem(self) -> tuple[Problem, list[str], Failure | None]:
        """The problem, warnings about it, and why NumPy did not solve it if that is so.

        Runs the user's code, so it needs a process of its own.
        """
        signature = self.translation.signature
        prepare_imports(signature.source.parent, signature.precision)
        first = Draw(_SEED, self.plan.float_range)
        problem, evidence, too_slow = self._problem_on(first)
        warnings = []
        is_recorded = isinstance(self.manifest, CapturedManifest)
        for draw in (
            first.others(self.manifest) if evidence.tests_nothing and not is_recorded else ()
        ):
            with suppress(Failure):
                if not (other := self._problem_on(draw))[1].tests_nothing:
                    problem, evidence, too_slow = other
                    warnings.append(
                        f"the inputs test nothing, so others were used{draw.departure_from(first)}"
                    )
                    break
        if too_slow:
            warnings.append(f"{too_slow.message}, so results were checked against the -O0 build")
        return problem, [*warnings, *evidence.untested.values()], too_slow

    def _problem_on(self, draw: Draw) -> tuple[Problem, Evidence, Failure | None]:
        plan, signature = self.plan, self.translation.signature
        with time_limit(plan.timeout):
            inputs = draw.inputs(self.manifest, signature, self.preset)
        expected, too_slow = self.reference(inputs)
        source = "the -O0 build" if too_slow else "NumPy"
        run = self.unoptimised if too_slow else partial(expected_arrays, signature)
        memo = Path(tempfile.mkdtemp(dir=self.scratch), "sensitivity")
        sensitivity = Sensitivity(signature, inputs, expected, run, plan.timeout, memo=memo)
        problem = Problem(
            signature, inputs, expected, sensitivity, source, plan.threads[-1], plan.timeout
        )
        return (
            problem,
            evidence_of(signature, inputs, expected, sensitivity.tight, source),
            too_slow,
        )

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
        return built(source, interface, folder, operands)


def measure_each(
    paths: Sequence[Path],
    plan: BenchPlan,
    work: Callable[[Case], list[Measured]],
    kind: type[Measured],
) -> Iterator[list[Measured]]:
    """The results of each case. `work` runs in a process of its own."""
    options = replace(plan.request.options, keep_programs=True, line_directives=False)
    plan = replace(plan, request=replace(plan.request, options=options))

    def unrun(build: Build, preset: str | None) -> list[Measured]:
        return [kind(**vars(build.result(target, preset))) for target in plan.toolchains]

    with scratch_folder() as scratch:
        for path in paths:
            # A time limit ends the process that sets it, so this one translates without.
            for case in cases(path, replace(plan, timeout=None), Path(scratch)):
                if not isinstance(case, Case):
                    yield unrun(*case)
                    continue
                case = replace(case, plan=replace(case.plan, timeout=plan.timeout))
                try:
                    found = case.in_child(partial(work, case))
                except Refusal as refusal:
                    found = case.build.refused(*refusal.diagnostics)
                yield unrun(found, case.preset) if isinstance(found, Build) else found
