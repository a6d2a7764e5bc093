"""`ndport verify`."""

import sys
from typing import TYPE_CHECKING

import click

from ndport.cli import flags

if TYPE_CHECKING:
    from ndport.runtime.builds import Request


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None)
@flags.fill_range_option
@flags.option(
    "--seeds", read=flags.seeds, metavar="LIST", default="0,1", show_default=True, help="Of inputs."
)
@flags.timeout_option
def verify(
    kernels: tuple[str, ...],
    request: "Request",
    fill_range: tuple[float, float] | None,
    seeds: tuple[int, ...],
    timeout: float | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Translate, build, run beside NumPy and compare."""
    from ndport.cli.verifying import find_toolchains, run_verify
    from ndport.runtime.fills import DEFAULT_RANGE
    from ndport.runtime.verify import Plan

    are_named = click.get_current_context().params["targets"] is not None
    toolchains = find_toolchains(request.options.targets, all_needed=are_named)
    plan = Plan(request, toolchains, seeds, fill_range or DEFAULT_RANGE, timeout)
    sys.exit(run_verify(kernels, plan, jobs, as_json))
