"""`ndport translate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli import flags

if TYPE_CHECKING:
    from ndport.runtime.builds import Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Write sources, headers and the binding.")
@flags.on_kernels(default_configuration="all")
@click.option(
    "-o", "--output", metavar="DIR", default="generated", show_default=True, help="Where to write."
)
def translate(
    kernels: tuple[str, ...], request: "Request", output: str, jobs: int | None, as_json: bool
) -> None:
    """Write sources, headers and the binding. Needs no compiler and runs none of your code."""
    from ndport.cli.translating import run_translate

    sys.exit(run_translate(kernels, request, Path(output), jobs, as_json))
