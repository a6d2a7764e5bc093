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
@flags.option(
    "--fill-range",
    read=flags.float_range,
    metavar="LO,HI",
    help="Range of floats with no initializer or dist.  [default: -1000,1000]",
)
@flags.option(
    "--seeds", read=flags.seeds, metavar="LIST", default="0,1", show_default=True, help="Of inputs."
)
@flags.option(
    "--timeout",
    read=flags.seconds,
    metavar="SECONDS",
    default="300",
    show_default=True,
    help="Limit for each step of a kernel; 0 for none.",
)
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
