"""`explain`: translates a manifest at each size, and reads the schedule from the result."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ndport.runtime.measure.explanation import Explanation, explain_build
from ndport.runtime.measure.plan import timed_preset
from ndport.runtime.native.builds import Build, Request, no_such, translate_builds
from ndport.translator.diagnostics import Refusal
from ndport.translator.inspection.nests import Step
from ndport.translator.ir.dump import dump
from ndport.translator.ir.statements import Program
from ndport.translator.manifest.reader import load_manifest


def explain_manifest(
    path: Path, request: Request, threads: int, with_ir: bool
) -> Iterator[list[Explanation]]:
    """Those of each build and preset, one for each target."""
    dumps: list[tuple[str, str]] = []

    def note(name: str, program: Program) -> None:
        text = dump(program)
        if not dumps or text != dumps[-1][1]:
            dumps.append((name, text))

    options = replace(request.options, keep_programs=True, after_pass=note if with_ir else None)
    # With --tuned, each size may have a program of its own.
    for preset in request.options.presets or [_default_preset(path)]:
        asked = replace(request, options=replace(options, presets=(preset,) if preset else ()))
        for build in translate_builds(path, asked):
            if build.manifest and preset not in build.manifest.presets:
                message = no_such("preset", preset, build.manifest.presets)
                build = replace(build, translation=None, status="skipped", message=message)
            explained = (explain_build(build, t, preset, threads) for t in options.targets)
            yield [replace(_with_registers(one, build), ir=tuple(dumps)) for one in explained]
            dumps.clear()


def _with_registers(explanation: Explanation, build: Build) -> Explanation:
    if explanation.target != "cuda" or not build.translation:
        return explanation
    from ndport.runtime.measure.occupancy import kernel_usages, with_usage

    usages = kernel_usages(build.translation.files[f"{build.translation.signature.base}.cu"])

    def told(step: Step) -> Step:
        launch = step.launch and with_usage(step.launch, step.name, usages)
        return replace(step, launch=launch, steps=tuple(map(told, step.steps)))

    nests = (replace(nest, steps=list(map(told, nest.steps))) for nest in explanation.nests)
    return replace(explanation, nests=tuple(nests))


def _default_preset(path: Path) -> str | None:
    with suppress(Refusal):  # translating reports it
        return timed_preset(load_manifest(path))
    return None
