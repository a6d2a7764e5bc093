"""The commands and their options."""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from ndport import __version__
from ndport.cli import flags
from ndport.translator.options import TARGETS, Options

if TYPE_CHECKING:
    from ndport.runtime.builds import Request

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ndport {__version__}")
        raise typer.Exit


@app.callback()
def ndport(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Translate NumPy kernels to C, C++ and Fortran, and prove them against NumPy."""


def _request(
    targets: str | None, precisions: str, configuration: str | None, **options: bool
) -> "Request":
    chosen_targets = TARGETS if targets is None else flags.chosen(targets, TARGETS, "--targets")
    widths = flags.chosen(precisions, ("fp64", "fp32"), "--precision")
    from ndport.runtime.builds import Request

    return Request(
        Options(chosen_targets, **options),
        tuple("fp64" if width == "fp64" else "fp32" for width in widths),
        configuration,
    )


def _without_blas_threads() -> None:
    """NumPy starts BLAS's threads on import, which costs time and does nothing for translating."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"


@app.command()
def translate(
    kernels: flags.Kernels,
    output: flags.Output = Path("generated"),
    targets: flags.Targets = None,
    precision: flags.Precisions = "fp64",
    configuration: flags.Configuration = "all",
    openmp: flags.OpenMP = False,
    blas: flags.Blas = False,
    level: flags.Level = 2,
    checked: flags.Checked = False,
    ignore_workspace: flags.IgnoreWorkspace = False,
    jobs: flags.Jobs = None,
    as_json: flags.Json = False,
) -> None:
    """Write sources, headers and the binding. Needs no compiler."""
    _without_blas_threads()
    request = _request(
        targets,
        precision,
        configuration,
        openmp=openmp,
        blas=blas,
        optimise=level > 0,
        checked=checked,
        ignore_workspace=ignore_workspace,
    )
    from ndport.cli.translating import run_translate

    raise typer.Exit(run_translate(kernels, request, output, jobs, as_json))


@app.command()
def check(
    kernels: flags.Kernels,
    targets: flags.Targets = None,
    precision: flags.Precisions = "fp64",
    configuration: flags.Configuration = "all",
    openmp: flags.OpenMP = False,
    blas: flags.Blas = False,
    level: flags.Level = 2,
    checked: flags.Checked = False,
    ignore_workspace: flags.IgnoreWorkspace = False,
    jobs: flags.Jobs = None,
    as_json: flags.Json = False,
) -> None:
    """Report everything that would stop a translation. Writes nothing."""
    _without_blas_threads()
    request = _request(
        targets,
        precision,
        configuration,
        openmp=openmp,
        blas=blas,
        optimise=level > 0,
        checked=checked,
        ignore_workspace=ignore_workspace,
    )
    from ndport.cli.translating import run_check

    raise typer.Exit(run_check(kernels, request, jobs, as_json))


@app.command()
def verify(
    kernels: flags.Kernels,
    presets: flags.Presets = "",
    targets: flags.Targets = None,
    precision: flags.Precisions = "fp64",
    configuration: flags.Configuration = None,
    openmp: flags.OpenMP = False,
    blas: flags.Blas = False,
    level: flags.Level = 2,
    checked: flags.Checked = False,
    ignore_workspace: flags.IgnoreWorkspace = False,
    fill_range: flags.FillRange = None,
    seeds: flags.Seeds = "0,1",
    timeout: flags.Timeout = 300,
    jobs: flags.Jobs = None,
    as_json: flags.Json = False,
) -> None:
    """Translate, build, run beside NumPy and compare every array."""
    request = _request(
        targets,
        precision,
        configuration,
        openmp=openmp,
        blas=blas,
        optimise=level > 0,
        checked=checked,
        ignore_workspace=ignore_workspace,
    )
    from ndport.cli.verifying import find_toolchains, run_verify
    from ndport.runtime.fills import DEFAULT_RANGE
    from ndport.runtime.verify import Plan

    plan = Plan(
        request,
        find_toolchains(request.options.targets, all_needed=targets is not None),
        flags.split(presets),
        flags.seeds(seeds),
        DEFAULT_RANGE if fill_range is None else flags.float_range(fill_range),
        flags.seconds(timeout),
    )
    raise typer.Exit(run_verify(kernels, plan, jobs, as_json))


@app.command()
def doctor(as_json: flags.Json = False) -> None:
    """Show which compilers and libraries work, and how to install the others."""
    from ndport.cli.doctor import run_doctor

    raise typer.Exit(run_doctor(as_json))


def _stop(message: str, status: int) -> NoReturn:
    print(f"ndport: {message}", file=sys.stderr)
    sys.exit(status)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # users' names reach terminals of any encoding
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="ndport")
    except Exception as error:
        from ndport.runtime.results import SetupError, debugging
        from ndport.translator.manifest.discovery import KernelNotFound

        if isinstance(error, SetupError | KernelNotFound):
            _stop(f"error: {error}", 2)
        if debugging():
            raise
        _stop(f"internal error: {error!r}; NDPORT_DEBUG=1 prints details to report", 1)
