"""`ndport explain`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

from ndport.cli import nest_text
from ndport.cli.figures import counted
from ndport.cli.kernels import chosen_manifests
from ndport.cli.report import Report
from ndport.runtime.measure.explanation import Explanation, explain_manifest
from ndport.runtime.native.builds import Request
from ndport.translator.targets.common.layout import printable

_MARGIN = " " * 9 + "| "


def run_explain(
    kernels: Sequence[str], request: Request, threads: int, with_ir: bool, as_json: bool
) -> int:
    report = Report(as_json)
    for path in chosen_manifests(kernels, request.options.presets):
        for explanations in explain_manifest(path, request, threads, with_ir):
            if not as_json:
                _print(explanations, request)
            report.add(explanations)
    return report.finish()


def _print(explanations: Sequence[Explanation], request: Request) -> None:
    """Targets that share a program share its text."""
    targets: dict[str, list[Explanation]] = {}
    for one in explanations:
        if one.status == "ok":
            targets.setdefault("\n".join(_lines(one)), []).append(one)
    for text, alike in targets.items():
        first = alike[0]
        threads = counted(first.threads, "thread") if request.options.openmp else "no --openmp"
        print(nest_text.title(first, ",".join(one.target for one in alike), first.sizes, threads))
        print(text, "", sep="\n", flush=True)


def _lines(explanation: Explanation) -> Iterator[str]:
    for name, text in explanation.ir:
        yield from (f"# after {name}", indent(text, "  "))
    nests = {nest.name: nest for nest in explanation.nests}
    path: Path | None = None
    for line in explanation.lines:
        if line.path != path:
            yield f"  {(path := line.path).name}"
        yield f"{line.line:6}  {printable(line.text)}".rstrip()
        notes = [f"fused into {', '.join(line.fused_into)}"] if line.fused_into else []
        if line.nest and (nests[line.nest].runs or not notes):
            notes += nest_text.nest_lines(nests[line.nest])
        if choices := [one for one in explanation.parameters if one.nest == line.nest]:
            notes.append("  choices: " + " ".join(f"{one.name}={one.value}" for one in choices))
        yield from (_MARGIN + printable(note) for note in notes)
    workspace = explanation.workspace_bytes
    yield f"  workspace: {'set by the data' if workspace is None else f'{workspace:,} B'}"
    figures = explanation.flops or 0, explanation.bytes or 0, explanation.is_open_ended
    yield f"  one call: {nest_text.estimate(*figures)}"
