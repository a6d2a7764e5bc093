"""`ndport translate`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.kernels import chosen_manifests, lone_file, require_symbol
from ndport.cli.shared.report import Report, progress

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Build, Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Write sources, headers and the binding.")
@flags.on_kernels(default_configuration="all")
@flags.distribution_options
@flags.lone_file_options
@click.option(
    "--name",
    metavar="NAME",
    help="With --arg, starts the names of files and symbols.  [default: the file's]",
)
@click.option("--force", is_flag=True, help="Also replace generated files that were edited.")
@click.option(
    "-o", "--output", metavar="DIR", default="generated", show_default=True, help="Where to write."
)
def translate(
    kernels: tuple[str, ...],
    request: Request,
    output: str,
    declarations: tuple[str, ...],
    function: str | None,
    name: str | None,
    force: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Write sources, headers and the binding. Needs no compiler and runs none of your code."""
    from ndport.runtime.tasks.output_folder import OutputFolder
    from ndport.runtime.tasks.translate import translate_all

    every: Iterable[list[Build]]
    if declarations or function:
        every = [_lone_file_builds(kernels, request, function, declarations, name)]
    elif name is not None:
        raise click.UsageError(
            "--name goes with --arg; a manifest's `module_name` names its kernel"
        )
    else:
        paths = request.distribution.share_of(chosen_manifests(kernels, request.options.presets))
        every = translate_all(paths, request, jobs, progress)
    folder, report = OutputFolder(Path(output), force), Report(as_json)
    for builds in every:
        results = [one for build in builds for one in folder.write(build, request.options.targets)]
        if not as_json:
            for path in sorted({path for result in results for path in result.files}):
                print(path)
        report.add(results)
    sys.exit(report.finish())


def _lone_file_builds(
    kernels: Sequence[str],
    request: Request,
    function: str | None,
    declarations: Sequence[str],
    name: str | None,
) -> list[Build]:
    from ndport.runtime.native.builds import Build
    from ndport.runtime.tasks.translate import translate_lone_file
    from ndport.translator.diagnostics import Refusal

    if len(kernels) != 1 or flags.is_typed("presets"):
        raise click.UsageError("--arg and --function describe one Python file, with no presets")
    require_symbol(name)
    source = Path(kernels[0])
    try:
        manifest = lone_file(source, function, declarations).manifest(trusts_invented_values=False)
    except Refusal as refusal:
        return [Build(source, one).refused(*refusal.diagnostics) for one in request.precisions]
    return translate_lone_file(source, manifest, request, name)
