"""`ndport library`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.report import Report

if TYPE_CHECKING:
    from ndport.runtime.native.builds import Request


@click.command(
    epilog="KERNEL is a kernel's folder or manifest, a capture, a folder that holds many of those, "
    "the name of a kernel that ships with ndport, or a Python file that --arg describes.",
    short_help="Write several kernels as one library.",
)
@flags.on_kernels(
    default_configuration=None,
    targets="One of c, cpp and fortran.  [default: c]",
    precision="fp64 or fp32.  [default: fp64]",
    presets="Sizes of the stored tests.  [default: S, or the captured call]",
    residency=None,
    jobs=None,
)
@click.option("--name", required=True, metavar="NAME", help="Of the header, module and package.")
@click.option("-o", "--output", metavar="DIR", help="Where to write.  [default: NAME]")
@click.option(
    "--function",
    "functions",
    multiple=True,
    metavar="NAME",
    help="A function of a Python file. Repeat it for each.  [default: the public ones]",
)
@click.option(
    "--arg",
    "declarations",
    multiple=True,
    metavar="TEXT",
    help="A parameter of those functions: 'u: float64[NX, NY]' for all that take `u`, or "
    "'step.u: float64[N]' for one. Repeat it for each.",
)
@click.option(
    "--tests/--no-tests",
    default=True,
    help="Run the kernels in NumPy, and store the answers for ctest.  [default: on]",
)
@flags.fill_range_option
@flags.timeout_option
@click.option("--depfile", metavar="FILE", help="For make, Ninja or CMake.  [default: DIR/NAME.d]")
@click.option("--force", is_flag=True, help="Also replace generated files that were edited.")
def library(
    kernels: tuple[str, ...],
    request: Request,
    name: str,
    output: str | None,
    functions: tuple[str, ...],
    declarations: tuple[str, ...],
    tests: bool,
    fill_range: tuple[float, float] | None,
    timeout: float | None,
    depfile: str | None,
    force: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Write several kernels as one library, with CMake files, tests and a Python package."""
    from ndport.runtime.native.builds import Build
    from ndport.runtime.tasks.functions import find_sources
    from ndport.runtime.tasks.library.making import BadPlan, LibraryPlan, make_library
    from ndport.runtime.verify.fills import DEFAULT_RANGE
    from ndport.translator.diagnostics import Refusal
    from ndport.translator.manifest.declarations import DeclarationError

    if not flags.is_typed("targets"):
        targets = request.options.targets[:1]
        request = replace(request, options=replace(request.options, targets=targets))
    names = [each for text in functions for each in flags.split(text)]
    try:
        plan = LibraryPlan(
            name,
            Path(name if output is None else output),
            request,
            tests,
            fill_range or DEFAULT_RANGE,
            timeout,
            Path(depfile) if depfile else None,
            force,
        )
        results = make_library(find_sources(kernels, names, declarations), plan)
    except (BadPlan, DeclarationError) as error:
        raise click.UsageError(str(error)) from None
    except Refusal as refusal:
        build = Build(refusal.diagnostics[0].place.path, request.precisions[0])
        results = [build.refused(*refusal.diagnostics).result(plan.target)]
    report = Report(as_json)
    for result in results:
        report.add([result], show_ok=True)
    status = report.finish()
    if not as_json:
        count = len(results[0].files)
        done = f"wrote {count} files in {plan.folder}" if count else "nothing was written"
        print(f"ndport: {done}", file=sys.stderr)
    sys.exit(status)
