"""`ndport translate`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli import flags
from ndport.cli.spreading import spread_options

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Build, Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Write sources, headers and the binding.")
@flags.on_kernels(default_configuration="all")
@spread_options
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
    request: "Request",
    output: str,
    declarations: tuple[str, ...],
    function: str | None,
    name: str | None,
    force: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Write sources, headers and the binding. Needs no compiler and runs none of your code."""
    from ndport.cli.translating import kernel_builds, lone_builds, write_builds
    from ndport.runtime.tasks.output_folder import OutputFolder

    if declarations or function:
        builds: Iterable[list[Build]] = [
            lone_builds(kernels, request, function, declarations, name)
        ]
    elif name is not None:
        raise click.UsageError(
            "--name goes with --arg; a manifest's `module_name` names its kernel"
        )
    else:
        builds = kernel_builds(kernels, request, jobs)
    sys.exit(write_builds(builds, request, OutputFolder(Path(output), force), as_json))
