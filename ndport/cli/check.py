"""`ndport check`."""

from __future__ import annotations

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ndport.cli.shared import flags
from ndport.cli.shared.figures import counted
from ndport.cli.shared.kernels import chosen_manifests
from ndport.cli.shared.report import Report, progress

if TYPE_CHECKING:
    from ndport.runtime.base.results import Result
    from ndport.runtime.native.builds import Request
    from ndport.translator.diagnostics import Diagnostic
    from ndport.translator.vetting.fixes.rounds import Fixed

_EXAMPLES_WIDTH = 45
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


@click.command(epilog=flags.KERNEL_HELP, short_help="Report every problem of a kernel.")
@flags.on_kernels(default_configuration="all")
@flags.distribution_options
@click.option(
    "--strict/--no-strict",
    default=None,
    help="Demand canonical form, and make the house rules errors.",
)
@click.option(
    "--fix",
    is_flag=True,
    help="First make the rewrites that are mechanical and change no result. "
    "They include those to canonical form, unless --no-strict is given.",
)
@click.option("--diff", is_flag=True, help="Only show what --fix would change.")
@click.option(
    "--format",
    "layout",
    type=click.Choice(("text", "json", "github")),
    default="text",
    help="github prints annotations for GitHub Actions.  [default: text]",
)
@click.option("--changed", is_flag=True, help="Take any files, and check the kernels beside them.")
def check(
    kernels: tuple[str, ...],
    request: Request,
    strict: bool | None,
    fix: bool,
    diff: bool,
    layout: str,
    changed: bool,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Report everything that would stop a translation, and vet the kernel's folder.

    Runs none of your code, and writes nothing without --fix.
    """
    from ndport.runtime.tasks.check import check_all
    from ndport.translator.manifest.discovery import manifests_beside

    paths = (
        manifests_beside(kernels) if changed else chosen_manifests(kernels, request.options.presets)
    )
    paths = request.distribution.share_of(paths)
    layout = "json" if as_json else layout
    if diff and layout != "text":
        raise click.UsageError("--diff prints a patch, so it takes no other format")
    if fix or diff:
        _fix(paths, request, jobs, canonical=strict is not False, only_shows=diff)
    report = Report(layout == "json", diagnostics_are_results=True)
    for builds in check_all(paths, request, jobs, bool(strict), progress):
        results = [build.result(target) for build in builds for target in request.options.targets]
        if layout == "github":
            report.results += results
            _print_annotations(results, builds[0].path)
        else:
            report.add(results)
    if layout != "json" and len(paths) > 1:
        _print_counts(report.results)
    sys.exit(report.finish())


def _fix(
    paths: Sequence[Path], request: Request, jobs: int | None, canonical: bool, only_shows: bool
) -> None:
    from ndport.runtime.tasks.fix import find_fixes, write_fixes

    if request.distribution.scheduler:
        raise click.UsageError("--fix and --diff work on this machine; leave out --scheduler")
    fixes = find_fixes(paths, request, jobs, canonical, progress)
    total = f"{counted(sum(x.count for x in fixes), 'rewrite')} in {counted(len(fixes), 'file')}"
    if only_shows:
        for each in fixes:
            sys.stdout.buffer.write(_patch(each))
        print(f"would make {total}", file=sys.stderr)
        sys.exit(1 if fixes else 0)
    write_fixes(fixes)
    for each in fixes:
        print(f"{'fixed':<9} {each.path}  {counted(each.count, 'rewrite')}", file=sys.stderr)
    if len(fixes) != 1:
        print(f"made {total}", file=sys.stderr)


def _patch(fixed: Fixed) -> bytes:
    """In the file's own bytes, so that `patch -p0` takes it."""
    import difflib

    name = os.fsencode(os.path.relpath(fixed.path))
    old, new = (each.splitlines(keepends=True) for each in (fixed.before, fixed.after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, name, name)
    unended = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith((b"\n", b"\r")) else line + unended for line in lines)


def _print_counts(results: Sequence[Result]) -> None:
    """For each code, errors first: how many kernels and places have it, and the first of them."""
    kernels: dict[tuple[str, str], list[str]] = defaultdict(list)
    places: Counter[tuple[str, str]] = Counter()
    for kernel, severity, code, _ in dict.fromkeys(
        (result.kernel, one.severity, one.code, one.place)
        for result in results
        for one in result.diagnostics
    ):
        places[severity, code] += 1
        if kernel not in kernels[severity, code]:
            kernels[severity, code].append(kernel)
    if not kernels:
        return
    print(f"\n{'code':<32}kernels  places  in")
    for key in sorted(kernels, key=lambda key: (key[0], -len(kernels[key]), key[1])):
        names = [Path(kernel).name for kernel in kernels[key][:3]]
        while len(names) > 1 and len(", ".join(names)) > _EXAMPLES_WIDTH:
            names.pop()
        more = ", ..." * (len(kernels[key]) > len(names))
        label = f"{key[0]}[{key[1]}]"
        print(f"{label:<32}{len(kernels[key]):>7}{places[key]:>8}  {', '.join(names)}{more}")
    print()


def _print_annotations(results: Sequence[Result], manifest: Path) -> None:
    from ndport.translator.diagnostics import Diagnostic, Place

    diagnostics = [one for result in results for one in result.diagnostics]
    diagnostics += [
        Diagnostic(Place(manifest, 1), "internal", result.message)
        for result in results
        if result.failed and not result.diagnostics
    ]
    for line in dict.fromkeys(map(_annotation, diagnostics)):
        print(line, flush=True)


def _annotation(diagnostic: Diagnostic) -> str:
    """A workflow command of GitHub Actions, which appears on a line of a pull request."""
    place = diagnostic.place
    properties = {
        "file": _in_repository(place.path).as_posix(),
        "line": str(place.line),
        "col": str(place.column),
        "title": f"ndport {diagnostic.code}",
    }
    lines = [diagnostic.text, *(f"called from {call}" for call in diagnostic.calls)]
    if diagnostic.rewrite:
        lines.append(f"help: {diagnostic.rewrite}")
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(lines).translate(_IN_MESSAGE)
    return f"::{diagnostic.severity} {listed}::{message}"


def _in_repository(path: Path) -> Path:
    """GitHub matches paths from the repository's root, whichever folder the step runs in."""
    root = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    absolute = path.parent.resolve() / path.name
    return absolute.relative_to(root) if absolute.is_relative_to(root) else path
