"""`ndport translate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from ndport.cli.flags import is_typed
from ndport.cli.kernels import chosen_manifests, lone_file
from ndport.cli.progress import progress
from ndport.cli.report import Report
from ndport.runtime.native.builds import Build, Request, translate_builds
from ndport.runtime.tasks.operations import translated
from ndport.runtime.tasks.output_folder import OutputFolder
from ndport.translator.diagnostics import Refusal


def kernel_builds(
    kernels: Sequence[str], request: Request, jobs: int | None
) -> Iterable[list[Build]]:
    paths = request.spread.share_of(chosen_manifests(kernels, request.options.presets))
    return translated(paths, request, jobs, progress)


def lone_builds(
    kernels: Sequence[str],
    request: Request,
    function: str | None,
    declarations: Sequence[str],
    name: str | None,
) -> list[Build]:
    if len(kernels) != 1 or is_typed("presets"):
        raise click.UsageError("--arg and --function describe one Python file, with no presets")
    if name is not None and not (name.isascii() and name.isidentifier()):
        raise click.UsageError(f"`{name}` cannot start a C symbol: use letters, digits and _")
    source = Path(kernels[0])
    request = replace(request, options=replace(request.options, presets=()))
    try:
        manifest = lone_file(source, function, declarations).manifest(trusts_invented_values=False)
    except Refusal as refusal:
        return [Build(source, one).refused(*refusal.diagnostics) for one in request.precisions]
    manifest = replace(manifest, kernel=name or manifest.kernel)
    return list(translate_builds(source, request, load=lambda _: manifest))


def write_builds(
    every: Iterable[list[Build]], request: Request, output: OutputFolder, as_json: bool
) -> int:
    report = Report(as_json)
    for builds in every:
        results = [one for build in builds for one in output.write(build, request.options.targets)]
        if not as_json:
            for path in sorted({path for result in results for path in result.files}):
                print(path)
        report.add(results)
    return report.finish()
