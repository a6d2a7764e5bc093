"""`ndport regen`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ndport.cli import flags
from ndport.cli.spreading import spread_options

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Refresh the generated siblings in place.")
@flags.on_kernels(
    default_configuration="all", precision="fp64, fp32, or both.  [default: the manifest's]"
)
@spread_options
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if any is stale.")
@click.option("--diff", is_flag=True, help="Like --check, and show what would change.")
@click.option("--force", is_flag=True, help="Also replace generated files that were edited.")
def regen(
    kernels: tuple[str, ...],
    request: "Request",
    check: bool,
    diff: bool,
    force: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Refresh the stale files in each kernel's cpp_backend/, and with -t numba its Python sibling.

    Without --precision, it writes every precision of the manifest. It needs no compiler, runs none
    of your code, and never touches a hand-written file.
    """
    from ndport.cli.regenerating import run_regen
    from ndport.runtime.tasks.siblings.refresh import Mode

    if not flags.is_given("precision"):
        request = replace(request, precisions=())
    mode = Mode(write=not (check or diff), force=force, diff=diff)
    sys.exit(run_regen(kernels, request, mode, jobs, as_json))
