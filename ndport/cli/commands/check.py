"""`ndport check`."""

import sys
from typing import TYPE_CHECKING

import click

from ndport.cli import flags
from ndport.cli.spreading import spread_options

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Report every problem of a kernel.")
@flags.on_kernels(default_configuration="all")
@spread_options
@click.option(
    "--strict/--no-strict", help="Demand canonical form, and make the house rules errors."
)
@click.option(
    "--format",
    "style",
    type=click.Choice(("text", "json", "github")),
    default="text",
    help="github prints annotations for GitHub Actions.  [default: text]",
)
@click.option("--changed", is_flag=True, help="Take any files, and check the kernels beside them.")
def check(
    kernels: tuple[str, ...],
    request: "Request",
    strict: bool,
    style: str,
    changed: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Report everything that would stop a translation, and vet the kernel's folder.

    Writes nothing and runs none of your code.
    """
    from ndport.cli.checking import run_check
    from ndport.cli.kernels import chosen_manifests
    from ndport.translator.manifest.discovery import manifests_beside

    paths = (
        manifests_beside(kernels) if changed else chosen_manifests(kernels, request.options.presets)
    )
    share = request.spread.share_of(paths)
    sys.exit(run_check(share, request, jobs, strict, "json" if as_json else style))
