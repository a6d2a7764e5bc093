"""`ndport bench`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ndport.cli import flags, timed_flags

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None, timed=True, jobs="Builds at once.  [default: 1]")
@click.option(
    "--vs",
    metavar="LIST",
    multiple=True,
    help="Peers: numpy, numba, numba-parallel, pythran, cupy, or a .c, .cpp, .f90, .cu or .py "
    "file.  [default: numpy]",
)
@flags.thread_counts_option("give a scaling table")
@click.option(
    "--repeats",
    type=click.IntRange(3),
    metavar="N",
    default=7,
    show_default=True,
    help="Turns of each implementation.",
)
@timed_flags.input_options
@click.option("--chart", metavar="FILE", help="Draw the ratios into a .svg, .png or .pdf file.")
def bench(
    kernels: tuple[str, ...],
    request: "Request",
    vs: tuple[str, ...],
    threads: tuple[int, ...],
    repeats: int,
    chart: str | None,
    jobs: int | None,
    as_json: bool,
    **inputs: Any,
) -> None:
    """Check and time each target beside NumPy and other peers."""
    from ndport.cli.benchmarking import read_peers, run_bench, without_numba
    from ndport.cli.measuring import plan_for

    peers = read_peers(vs)
    plan = plan_for(without_numba(request), threads, repeats, **inputs)
    plan = replace(plan, peers=peers, builds_at_once=jobs or 1)
    sys.exit(run_bench(kernels, plan, as_json, None if chart is None else Path(chart)))
