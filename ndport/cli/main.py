"""The commands and their options."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from ndport import __version__
from ndport.cli import flags

if TYPE_CHECKING:
    from ndport.runtime.builds import Request

_KERNEL_HELP = (
    "KERNEL is a kernel's folder, its manifest, its _numpy.py file, a folder that holds many "
    "kernels, or the name of one that ships with ndport."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="ndport %(version)s")
@click.pass_context
def ndport(context: click.Context) -> None:
    """Translate NumPy kernels to C, C++ and Fortran, and prove them against NumPy."""
    if context.invoked_subcommand in ("translate", "check"):
        # NumPy starts BLAS's threads on import, which takes time and does nothing for these.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"


@ndport.command(epilog=_KERNEL_HELP, short_help="Write sources, headers and the binding.")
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


@ndport.command(epilog=_KERNEL_HELP)
@flags.on_kernels(default_configuration="all")
def check(kernels: tuple[str, ...], request: "Request", jobs: int | None, as_json: bool) -> None:
    """Report everything that would stop a translation."""
    from ndport.cli.translating import run_check

    sys.exit(run_check(kernels, request, jobs, as_json))


@ndport.command(epilog=_KERNEL_HELP)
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


@ndport.command(epilog=_KERNEL_HELP)
@flags.on_kernels(default_configuration=None, timed=True)
@click.option(
    "--vs",
    metavar="LIST",
    multiple=True,
    help="Peers: numpy, numba, numba-parallel, pythran, or a .c, .cpp, .f90 or .py file.  "
    "[default: numpy]",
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
    chart: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Check and time each target beside NumPy and other peers."""
    from ndport.cli.benchmarking import read_peers, read_sizes, run_bench
    from ndport.cli.verifying import find_toolchains
    from ndport.runtime.bench.plan import BenchPlan
    from ndport.runtime.fills import DEFAULT_RANGE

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
    )
    sys.exit(run_bench(kernels, plan, as_json, None if chart is None else Path(chart)))


@ndport.command()
@flags.json_option
def doctor(as_json: bool) -> None:
    """Show which tools work, and how to install the others."""
    from ndport.cli.doctor import run_doctor

    sys.exit(run_doctor(as_json))


def _stop(message: str, status: int) -> NoReturn:
    print(f"ndport: {message}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    # Imports and the IR make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # users' names reach terminals of any encoding
            stream.reconfigure(errors="backslashreplace")
    try:
        ndport(prog_name="ndport")
    except Exception as error:
        from ndport.runtime.results import SetupError, debugging
        from ndport.translator.manifest.discovery import KernelNotFound

        if isinstance(error, SetupError | KernelNotFound):
            _stop(f"error: {error}", 2)
        if debugging():
            raise
        _stop(f"internal error: {error!r}; NDPORT_DEBUG=1 prints details to report", 1)
    finally:
        gc.freeze()  # spares the collection at exit
