"""`ndport translate` and `ndport check`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ndport.cli.kernels import chosen_manifests
from ndport.cli.report import Report, progress
from ndport.runtime.builds import Build, Request, translate_builds
from ndport.runtime.files import OutputFolder


def _builds(kernels: Sequence[str], request: Request, jobs: int | None) -> Iterator[list[Build]]:
    """The builds of each manifest."""
    paths = chosen_manifests(kernels, request.options.presets)

    def work(path: Path) -> list[Build]:
        return list(translate_builds(path, request))

    if len(paths) == 1:
        yield work(paths[0])
        return
    from ndport.runtime.sweep import available_cores, sweep

    with progress("translating", len(paths)) as advance:
        yield from sweep(
            work, lambda lost: [lost], paths, request, jobs or available_cores(), advance
        )


def run_translate(
    kernels: Sequence[str], request: Request, folder: Path, jobs: int | None, as_json: bool
) -> int:
    report, output = Report(as_json), OutputFolder(folder)
    for builds in _builds(kernels, request, jobs):
        results = [one for build in builds for one in output.write(build, request.options.targets)]
        if not as_json:
            for path in sorted({path for result in results for path in result.files}):
                print(path)
        report.add(results)
    return report.finish()


def run_check(kernels: Sequence[str], request: Request, jobs: int | None, as_json: bool) -> int:
    report = Report(as_json, diagnostics_are_results=True)
    for builds in _builds(kernels, request, jobs):
        report.add([build.result(target) for build in builds for target in request.options.targets])
    return report.finish()
