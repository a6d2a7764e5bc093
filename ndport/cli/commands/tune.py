"""`ndport tune`."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ndport.cli import flags, timed_flags

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request

_STRATEGIES = ("automatic", "exhaustive", "random", "annealing", "genetic", "nelder-mead")


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None, timed=True, jobs=None, tuned=None)
@click.option(
    "--strategy",
    type=click.Choice(_STRATEGIES, case_sensitive=False),
    default="automatic",
    show_default=True,
    help="How to search the parameters of one nest.",
)
@click.option(
    "--window",
    type=click.IntRange(1),
    metavar="N",
    default=5,
    show_default=True,
    help="Timed turns of each candidate.",
)
@flags.option(
    "--budget",
    read=flags.seconds,
    metavar="SECONDS",
    default="60",
    show_default=True,
    help="Search time for each kernel and size, which its targets share; 0 for no limit.",
)
@flags.threads_option("The most that a nest may use.  [default: all cores]")
@timed_flags.input_options
def tune(
    kernels: tuple[str, ...],
    request: "Request",
    strategy: str,
    window: int,
    budget: float | None,
    threads: int | None,
    jobs: int | None,
    as_json: bool,
    **inputs: Any,
) -> None:
    """Search schedules, and keep the best beside the manifest."""
    from ndport.cli.measuring import plan_for
    from ndport.cli.tuning import run_tune
    from ndport.runtime.base.machine import available_cores

    counts = (threads or available_cores(),)
    plan = plan_for(replace(request, tuned=False), counts, window, **inputs)
    sys.exit(run_tune(kernels, plan, strategy, budget, as_json))
