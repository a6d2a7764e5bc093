"""From the kernels' sources to a library's folder."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ndport.runtime.base.results import Failure, Result
from ndport.runtime.native.builds import ALL_CONFIGURATIONS, Request
from ndport.runtime.native.tuned.store import tuning_file
from ndport.runtime.tasks.functions import Source
from ndport.runtime.tasks.library.cases import case_of
from ndport.runtime.tasks.library.folder import require_depfile, write_depfile, write_library
from ndport.runtime.tasks.library.translating import Kernel, translated
from ndport.runtime.verify.draws import Draw
from ndport.runtime.verify.fills import DEFAULT_RANGE
from ndport.translator.imports import files_consulted
from ndport.translator.options import TARGETS
from ndport.translator.targets.library.members import Library, with_common_codes
from ndport.translator.targets.library.project import project_of, why_no_name


class BadPlan(ValueError):
    """The options describe no library."""


@dataclass(frozen=True)
class LibraryPlan:
    """What `library` is asked to write. Raises `BadPlan`."""

    name: str
    folder: Path
    request: Request
    tests: bool = True
    float_range: tuple[float, float] = DEFAULT_RANGE
    timeout: float | None = 300  # for each run of the user's code
    depfile: Path | None = None  # by default, `<name>.d` in the folder
    force: bool = False

    def __post_init__(self) -> None:
        request = self.request
        if why := why_no_name(self.name):
            raise BadPlan(f"a library cannot be named {self.name!r}: {why}")
        if len(request.options.targets) > 1 or self.target not in TARGETS:
            raise BadPlan(f"a library has one target, among {', '.join(TARGETS)}")
        if len(request.precisions) > 1 or request.configuration == ALL_CONFIGURATIONS:
            raise BadPlan("a library has one precision, and one configuration of each kernel")

    @property
    def target(self) -> str:
        return self.request.options.targets[0]


def make_library(sources: Sequence[Source], plan: LibraryPlan) -> list[Result]:
    """A result for each kernel. If one fails, nothing is written."""
    if not sources:
        raise BadPlan("a library needs a kernel")
    depfile = plan.depfile or plan.folder / f"{plan.name}.d"
    require_depfile(depfile)
    kernels = translated(sources, plan.request)
    _require_known(plan.request, kernels)
    results = [kernel.result(plan.target) for kernel in kernels]
    if any(result.status != "ok" for result in results):
        return [replace(x, status="refused") if x.status == "skipped" else x for x in results]
    members = with_common_codes([kernel.member(plan.target) for kernel in kernels])
    cases = []
    for at, kernel in enumerate(kernels if plan.tests else ()):
        manifest = kernel.build.manifest
        assert manifest
        chosen = (each for each in plan.request.options.presets if each in manifest.presets)
        preset, draw = next(chosen, manifest.default_preset), Draw(0, plan.float_range)
        try:
            case, evidence = case_of(members[at], manifest, preset, draw, plan.timeout)
        except Failure as failure:
            results[at] = replace(results[at], status=failure.status, message=failure.message)
        else:
            cases.append(case)
            results[at] = _warned(results[at], *evidence.untested.values())
    if any(result.failed for result in results):
        return results

    library = Library(plan.name, plan.target, members)
    project = project_of(library, cases)
    for at, kernel in enumerate(kernels):
        if other := project.renamed.get(kernel.name):
            text = f"the module cannot have a procedure `{kernel.name}`, so it is `{other}`"
            results[at] = _warned(results[at], text)
    written, kept = write_library(plan.folder, plan.name, project.files, plan.force)
    target = plan.folder / library.source
    inputs = (path for kernel in kernels for path in _inputs(kernel, plan))
    write_depfile(depfile, target, inputs, may_touch=target in written)
    notes = [f"kept the hand-written {path}" for path in kept]
    if plan.name in sys.stdlib_module_names:
        notes.append(f"Python's own module `{plan.name}` will hide the package of that name")
    results[0] = _warned(results[0], *notes)
    return [replace(result, files=(*written, depfile)) for result in results]


def _warned(result: Result, *warnings: str) -> Result:
    return replace(result, warnings=result.warnings + warnings)


def _require_known(request: Request, kernels: Sequence[Kernel]) -> None:
    """Some kernels may lack a preset or a configuration, but not all."""
    manifests = [each.build.manifest for each in kernels if each.build.manifest]
    choices = {
        "preset": (request.options.presets, {x for one in manifests for x in one.presets}),
        "configuration": (
            filter(None, [request.configuration]),
            {x for one in manifests for x in one.configurations if x},
        ),
    }
    for kind, (wanted, known) in choices.items():
        for name in wanted:
            if manifests and name not in known:
                hint = ", ".join(sorted(known)) or "none"
                raise BadPlan(f"there is no {kind} {name}; the kernels have {hint}")


def _inputs(kernel: Kernel, plan: LibraryPlan) -> Iterator[Path]:
    """The files that the library depends on."""
    manifest = kernel.build.manifest
    assert manifest
    yield from (kernel.source.path, *files_consulted(manifest.source))
    yield from filter(None, [kernel.source.capture])
    if manifest.initializer and plan.tests:
        yield from files_consulted(manifest.initializer.source)
    if plan.request.tuned:
        yield tuning_file(kernel.source.path.parent, manifest.kernel)
