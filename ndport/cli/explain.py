"""`ndport explain`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.figures import counted
from ndport.cli.shared.kernels import chosen_manifests
from ndport.cli.shared.report import Report, case_title

if TYPE_CHECKING:
    from ndport.runtime.measure.explanation import Explanation
    from ndport.runtime.native.builds import Request

_MARGIN = " " * 9 + "| "


@click.command(epilog=flags.KERNEL_HELP, short_help="Show what became of each source line.")
@flags.on_kernels(default_configuration=None, presets="Sizes to explain.  [default: M]", jobs=None)
@flags.threads_option("The threads that a call would have.  [default: all cores]")
@click.option("--ir", is_flag=True, help="Also dump the IR after each pass that changes it.")
def explain(
    kernels: tuple[str, ...],
    request: Request,
    threads: int | None,
    ir: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Show what became of each source line at one size: M, unless -p names others.

    Runs none of your code.
    """
    from ndport.runtime.base.machine import available_cores
    from ndport.runtime.tasks.explain import explain_manifest

    report = Report(as_json)
    for path in chosen_manifests(kernels, request.options.presets):
        for explanations in explain_manifest(path, request, threads or available_cores(), ir):
            if not as_json:
                _print(explanations, request)
            report.add(explanations)
    sys.exit(report.finish())


def _print(explanations: Sequence[Explanation], request: Request) -> None:
    """Targets that share a program share its text."""
    targets: dict[str, list[Explanation]] = {}
    for one in explanations:
        if one.status == "ok":
            targets.setdefault("\n".join(_lines(one)), []).append(one)
    for text, alike in targets.items():
        first = alike[0]
        threads = counted(first.threads, "thread") if request.options.openmp else "no --openmp"
        print(case_title(first, ",".join(one.target for one in alike), first.sizes, threads))
        print(text, "", sep="\n", flush=True)


def _lines(explanation: Explanation) -> Iterator[str]:
    from ndport.cli.shared.nests import estimate, nest_lines
    from ndport.translator.targets.common.layout import printable

    for name, text in explanation.ir:
        yield from (f"# after {name}", textwrap.indent(text, "  "))
    nests = {nest.name: nest for nest in explanation.nests}
    path: Path | None = None
    for line in explanation.lines:
        if line.path != path:
            yield f"  {(path := line.path).name}"
        yield f"{line.line:6}  {printable(line.text)}".rstrip()
        notes = [f"fused into {', '.join(line.fused_into)}"] if line.fused_into else []
        if line.nest and (nests[line.nest].runs or not notes):
            notes += nest_lines(nests[line.nest])
        if choices := [one for one in explanation.parameters if one.nest == line.nest]:
            notes.append("  choices: " + " ".join(f"{one.name}={one.value}" for one in choices))
        yield from (_MARGIN + printable(note) for note in notes)
    workspace = explanation.workspace_bytes
    yield f"  workspace: {'set by the data' if workspace is None else f'{workspace:,} B'}"
    figures = explanation.flops or 0, explanation.bytes or 0, explanation.is_open_ended
    yield f"  one call: {estimate(*figures)}"
