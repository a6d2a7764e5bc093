"""`ndport bench`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli import flags, recorded

if TYPE_CHECKING:
    from collections.abc import Callable

    from ndport.runtime.builds import Request
    from ndport.translator.manifest.model import Manifest


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None, timed=True)
@click.option(
    "--vs",
    metavar="LIST",
    multiple=True,
    help="Peers: numpy, numba, numba-parallel, pythran, cupy, or a .c, .cpp, .f90, .cu or .py "
    "file.  [default: numpy]",
)
@flags.option(
    "--threads",
    read=flags.thread_counts,
    metavar="LIST",
    default="1",
    show_default=True,
    help="For OpenMP and BLAS. Several give a scaling table.",
)
@click.option("--size", metavar="NAME=VALUE", multiple=True, help="Override the preset's value.")
@click.option(
    "--repeats",
    type=click.IntRange(3),
    metavar="N",
    default=7,
    show_default=True,
    help="Turns of each implementation.",
)
@flags.option(
    "--numpy-limit",
    read=flags.seconds,
    metavar="SECONDS",
    default="30",
    show_default=True,
    help="Where NumPy takes longer, check against the -O0 build; 0 for no limit.",
)
@flags.fill_range_option
@flags.timeout_option
@recorded.data_option
@click.option("--chart", metavar="FILE", help="Draw the ratios into a .svg, .png or .pdf file.")
def bench(
    kernels: tuple[str, ...],
    request: "Request",
    vs: tuple[str, ...],
    threads: tuple[int, ...],
    size: tuple[str, ...],
    repeats: int,
    numpy_limit: float | None,
    fill_range: tuple[float, float] | None,
    timeout: float | None,
    load: "Callable[[Path], Manifest]",
    chart: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Check and time each target beside NumPy and other peers."""
    from ndport.cli.benchmarking import read_peers, read_sizes, run_bench
    from ndport.cli.verifying import find_toolchains
    from ndport.runtime.bench.plan import BenchPlan
    from ndport.runtime.fills import DEFAULT_RANGE

    if "numba" in request.options.targets:
        raise click.UsageError(
            "bench does not time the target numba; write the sibling with "
            "`ndport translate KERNEL -t numba --openmp --blas`, and time it with "
            "`--vs generated/<k>_numba_np.py`"
        )
    are_named = click.get_current_context().params["targets"] is not None
    plan = BenchPlan(
        request=request,
        peers=read_peers(vs),
        sizes=read_sizes(size),
        toolchains=find_toolchains(request.options.targets, all_needed=are_named),
        threads=threads,
        repeats=repeats,
        float_range=fill_range or DEFAULT_RANGE,
        numpy_limit=numpy_limit,
        timeout=timeout,
        builds_at_once=jobs or 1,
        load=load,
    )
    sys.exit(run_bench(kernels, plan, as_json, None if chart is None else Path(chart)))
