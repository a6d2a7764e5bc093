"""`ndport replay`."""

from __future__ import annotations

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.against import against_option, request_against
from ndport.cli.shared.report import Report

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(
    epilog="DIR is a folder that `ndport capture` wrote.",
    short_help="Run a recorded call in each target.",
)
@flags.on_kernels(default_configuration=None, presets=None, configuration=None, jobs=None)
@flags.threads_option("For OpenMP and BLAS. It turns --openmp on.")
@click.option(
    "--standalone",
    metavar="OUT",
    help="Export C or Fortran main programs, their data and a Makefile instead.",
)
@against_option
@click.option("--force", is_flag=True, help="Also replace exported files that were edited.")
@flags.timeout_option
def replay(
    kernels: tuple[str, ...],
    request: Request,
    threads: int | None,
    standalone: str | None,
    against: str | None,
    force: bool,
    timeout: float | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Run a recorded call in each target, and compare with its recorded results."""
    from ndport.runtime.native.toolchains import find_toolchains
    from ndport.runtime.tasks.replay import captures_in, export_capture, manifest_of, replay_capture

    captures = [each for kernel in kernels for each in captures_in(Path(kernel))]
    if standalone is not None and len(captures) > 1:
        raise click.UsageError("--standalone takes one capture; `ndport library` takes several")
    if standalone is not None and against is not None:
        raise click.UsageError("give --standalone or --against, not both")
    if flags.is_typed("presets"):
        raise click.UsageError("a capture has its own sizes, so leave out -p")
    manifests = {capture: manifest_of(capture) for capture in captures}
    request, file = (request, None) if against is None else request_against(request, against)
    options = replace(request.options, presets=())
    if threads and not flags.is_typed("openmp"):
        options = replace(options, openmp=True)
    request, report = replace(request, options=options, all_presets=False), Report(as_json)
    if standalone is None:
        toolchains = find_toolchains(options.targets, flags.is_typed("targets") or bool(file))
        for capture, manifest in manifests.items():
            results = replay_capture(manifest, capture, request, toolchains, threads, timeout, file)
            report.add(results, show_ok=True)
    else:
        folder, capture, manifest = Path(standalone), captures[0], manifests[captures[0]]
        results = export_capture(manifest, capture, _exportable(request), folder, threads, force)
        report.add(results)
        if results[0].files:
            hint = f"`make -C {shlex.quote(str(folder))} check` builds and compares"
            print(f"ndport: wrote {len(results[0].files)} files; {hint}", file=sys.stderr)
    sys.exit(report.finish())


next(one for one in replay.params if one.name == "kernels").metavar = "DIR..."


def _exportable(request: Request) -> Request:
    """The request with the targets that `--standalone` means."""
    from ndport.runtime.tasks.export import MAIN_FILES

    targets = request.options.targets if flags.is_typed("targets") else tuple(MAIN_FILES)
    if not set(targets) <= MAIN_FILES.keys() or len(request.precisions) > 1:
        raise click.UsageError("--standalone takes the targets c and fortran, and one precision")
    return replace(request, options=replace(request.options, targets=targets))
