"""Reads a build's loop nests and their estimated costs, for `explain` and `profile`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Build
from ndport.translator.choices import Parameter
from ndport.translator.inspection.lines import SourceLine, source_lines
from ndport.translator.inspection.nests import Nest, nests_of
from ndport.translator.inspection.tally import Tally
from ndport.translator.passes.arrays.expand_computes import expand_computes


@dataclass(frozen=True)
class Explanation(Result):
    """The schedule of one target at one preset, with estimates of its work."""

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


def explain_build(build: Build, target: str, preset: str | None, threads: int) -> Explanation:
    """The build must have kept its programs."""
    explanation = Explanation(**vars(build.result(target, preset)), threads=threads)
    if not (build.translation and preset):
        return explanation
    if target not in build.translation.lowered:
        return replace(explanation, status="skipped", message=f"{target} has no schedule to read")
    numbers = build.numbers(preset)
    # Readable Fortran keeps whole-array statements, which are counted as their loops.
    tally = Tally(expand_computes(build.translation.lowered[target].program), numbers, threads)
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
