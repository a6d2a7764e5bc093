"""`ndport verify`."""

import sys
from typing import TYPE_CHECKING

import click

from ndport.cli import flags, recorded
from ndport.cli.spreading import spread_options

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from ndport.runtime.native.builds import Request
    from ndport.translator.manifest.model import Manifest


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None, presets="Sizes to run.  [default: S]")
@spread_options
@flags.fill_range_option
@flags.option(
    "--seeds", read=flags.seeds, metavar="LIST", default="0,1", show_default=True, help="Of inputs."
)
@click.option(
    "--second-set/--no-second-set",
    default=True,
    help="Also try odd sizes, negative values and ties.  [default: on]",
)
@flags.timeout_option
@click.option("--siblings", is_flag=True, help="Check the files on disk, overrides included.")
@click.option(
    "--against",
    metavar="FILE",
    help="Check this source or Python file. '{k}_reference.py' means one in each kernel's folder.",
)
@recorded.data_option
def verify(
    kernels: tuple[str, ...],
    request: "Request",
    fill_range: tuple[float, float] | None,
    seeds: tuple[int, ...],
    second_set: bool,
    timeout: float | None,
    siblings: bool,
    against: str | None,
    load: "Callable[[Path], Manifest]",
    jobs: int | None,
    as_json: bool,
) -> None:
    """Translate, build, run beside NumPy and compare."""
    from ndport.cli.verifying import run_verify, what_to_verify
    from ndport.runtime.native.toolchains import find_toolchains
    from ndport.runtime.tasks.verify import Plan
    from ndport.runtime.verify.fills import DEFAULT_RANGE

    request, on_disk = what_to_verify(request, siblings, against)
    are_named = flags.is_given("targets") or against is not None
    is_local = not request.spread.scheduler  # a cluster's workers find their own compilers
    toolchains = find_toolchains(request.options.targets, all_needed=are_named) if is_local else {}
    plan = Plan(
        request,
        toolchains,
        seeds,
        fill_range or DEFAULT_RANGE,
        timeout,
        load=load,
        second_set=second_set,
    )
    sys.exit(run_verify(kernels, plan, jobs, as_json, on_disk))
