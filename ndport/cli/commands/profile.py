"""`ndport profile`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ndport.cli import flags, timed_flags

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(epilog=flags.KERNEL_HELP, short_help="Show where the time goes, by source line.")
@flags.on_kernels(default_configuration=None, timed=True, jobs=None)
@flags.thread_counts_option("show which nest does not scale")
@click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    default=5,
    show_default=True,
    help="Turns at each thread count.",
)
@click.option("--counters", is_flag=True, help="Add ratios of hardware counters, from perf stat.")
@click.option(
    "--trace",
    metavar="[FILE]",
    is_flag=False,
    flag_value="trace.json",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one call of each as a trace for Perfetto.  [default FILE: trace.json]",
)
@timed_flags.input_options
def profile(
    kernels: tuple[str, ...],
    request: "Request",
    threads: tuple[int, ...],
    repeats: int,
    counters: bool,
    trace: Path | None,
    jobs: int | None,
    as_json: bool,
    **inputs: Any,
) -> None:
    """Show where the time goes, by source line and thread count."""
    from ndport.cli.measuring import plan_for
    from ndport.cli.profiling import run_profile

    plan = plan_for(request, threads, repeats, **inputs)
    sys.exit(run_profile(kernels, plan, counters, trace, as_json))
