"""`ndport explain`."""

import sys
from typing import TYPE_CHECKING

import click

from ndport.cli import flags

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Show what became of each source line.")
@flags.on_kernels(default_configuration=None, presets="Sizes to explain.  [default: M]", jobs=None)
@flags.threads_option("The threads that a call would have.  [default: all cores]")
@click.option("--ir", is_flag=True, help="Also dump the IR after each pass that changes it.")
def explain(
    kernels: tuple[str, ...],
    request: "Request",
    threads: int | None,
    ir: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Show what became of each source line at one size: M, unless -p names others.

    Runs none of your code.
    """
    from ndport.cli.explaining import run_explain
    from ndport.runtime.base.machine import available_cores

    sys.exit(run_explain(kernels, request, threads or available_cores(), ir, as_json))
