"""`ndport replay`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli import flags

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
@click.option("--force", is_flag=True, help="Also replace exported files that were edited.")
@flags.timeout_option
def replay(
    kernels: tuple[str, ...],
    request: "Request",
    threads: int | None,
    standalone: str | None,
    force: bool,
    timeout: float | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Run a recorded call in each target, and compare with its recorded results."""
    from ndport.cli.replaying import run_replay

    if len(kernels) > 1:
        raise click.UsageError("give one capture")
    folder = None if standalone is None else Path(standalone)
    sys.exit(run_replay(Path(kernels[0]), request, threads, folder, force, timeout, as_json))


next(one for one in replay.params if one.name == "kernels").metavar = "DIR"
