"""`ndport check`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ndport.cli.annotations import annotation
from ndport.cli.progress import progress
from ndport.cli.report import Report
from ndport.runtime.base.results import Result
from ndport.runtime.native.builds import Request
from ndport.runtime.tasks.operations import vetted
from ndport.translator.diagnostics import Diagnostic, Place

_EXAMPLES_WIDTH = 45


def run_check(
    paths: Sequence[Path], request: Request, jobs: int | None, strict: bool, style: str
) -> int:
    """`style` is text, json or github."""
    report = Report(style == "json", diagnostics_are_results=True)
    for builds in vetted(paths, request, jobs, strict, progress):
        results = [build.result(target) for build in builds for target in request.options.targets]
        if style == "github":
            report.results += results
            _annotate(results, builds[0].path)
        else:
            report.add(results)
    if style != "json" and len(paths) > 1:
        _print_counts(report.results)
    return report.finish()


def _annotate(results: Sequence[Result], manifest: Path) -> None:
    diagnostics = [one for result in results for one in result.diagnostics]
    diagnostics += [
        Diagnostic(Place(manifest, 1), "internal", result.message)
        for result in results
        if result.failed and not result.diagnostics
    ]
    for line in dict.fromkeys(map(annotation, diagnostics)):
        print(line, flush=True)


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
