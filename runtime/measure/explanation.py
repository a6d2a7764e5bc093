"""What one build does at one preset, for `explain`, `profile` and `tune`."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ndport.runtime.base.results import Result
from ndport.runtime.measure.plan import timed_preset
from ndport.runtime.native.builds import Build, Request, no_such, translate_builds
from ndport.translator.choices import Parameter
from ndport.translator.diagnostics import Refusal
from ndport.translator.inspection.lines import SourceLine, source_lines
from ndport.translator.inspection.nests import Nest, Step, nests_of
from ndport.translator.inspection.tally import Tally
from ndport.translator.ir.dump import dump
from ndport.translator.ir.statements import Program
from ndport.translator.manifest.reader import load_manifest


@dataclass(frozen=True)
class Explanation(Result):
    threads: int = 1
    sizes: Mapping[str, Any] = field(default_factory=dict)
    workspace_bytes: int | None = None
    flops: int | None = None
    bytes: int | None = None
    is_open_ended: bool = False
    nests: tuple[Nest, ...] = ()
    lines: tuple[SourceLine, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    ir: tuple[tuple[str, str], ...] = ()  # each pass, and the program after it
    tally: Tally | None = None

    def as_json(self) -> dict[str, Any]:
        entry = super().as_json() | {
            "nests": [nest.as_json() for nest in self.nests],
            "lines": [asdict(line) | {"path": str(line.path)} for line in self.lines],
            "parameters": [asdict(one) for one in self.parameters],
            "ir": [{"after": name, "text": text} for name, text in self.ir],
        }
        del entry["tally"]
        return entry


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
    from ndport.runtime.native.cuda.occupancy import kernel_usages, with_usage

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


def explain_build(build: Build, target: str, preset: str | None, threads: int) -> Explanation:
    """The build must have kept its programs."""
    explanation = Explanation(**vars(build.result(target, preset)), threads=threads)
    if not (build.translation and preset):
        return explanation
    if target not in build.translation.lowered:
        return replace(explanation, status="skipped", message=f"{target} has no schedule to read")
    numbers = build.numbers(preset)
    tally = Tally(build.translation.lowered[target].program, numbers, threads)
    nests = nests_of(tally)
    return replace(
        explanation,
        sizes=build.sizes(preset),
        workspace_bytes=tally.workspace_bytes(),
        flops=round(sum(tally.flops.values())),
        bytes=round(sum(tally.moved.values())),
        is_open_ended=bool(tally.open_ended),
        nests=tuple(nests),
        lines=tuple(source_lines(tally.program, nests)),
        parameters=build.translation.parameters,
        tally=tally,
    )
