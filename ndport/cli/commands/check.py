"""`ndport check`."""

import sys
from typing import TYPE_CHECKING

import click

from ndport.cli import flags

if TYPE_CHECKING:
    from ndport.runtime.builds import Request


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration="all")
def check(kernels: tuple[str, ...], request: "Request", jobs: int | None, as_json: bool) -> None:
    """Report everything that would stop a translation."""
    from ndport.cli.translating import run_check

    sys.exit(run_check(kernels, request, jobs, as_json))
