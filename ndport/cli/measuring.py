"""What the timed commands share: their plan, and working on each build and size in turn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ndport.cli.flags import is_given
from ndport.cli.kernels import chosen_manifests
from ndport.cli.sizes import check_sizes, read_sizes
from ndport.runtime.base.results import Result
from ndport.runtime.measure.case import Case, cases
from ndport.runtime.measure.plan import BenchPlan
from ndport.runtime.native.builds import Build, Request
from ndport.runtime.native.library_cache import scratch_folder
from ndport.runtime.native.toolchains import find_toolchains
from ndport.runtime.verify.fills import DEFAULT_RANGE
from ndport.translator.diagnostics import Refusal

Measured = TypeVar("Measured", bound=Result)


def plan_for(request: Request, threads: tuple[int, ...], repeats: int, **given: Any) -> BenchPlan:
    """`given` holds the values of `timed_flags.input_options`."""
    targets = request.options.targets
    found = find_toolchains(targets, all_needed=is_given("targets"))
    return BenchPlan(
        request=request,
        toolchains={t: found.get(t, f"{t} has no build to time") for t in targets},
        peers=(),
        sizes=read_sizes(given["size"]),
        threads=threads,
        repeats=repeats,
        float_range=given["fill_range"] or DEFAULT_RANGE,
        numpy_limit=given["numpy_limit"],
        timeout=given["timeout"],
        builds_at_once=1,
        load=given["load"],
    )


def measure_each(
    kernels: Sequence[str],
    plan: BenchPlan,
    work: Callable[[Case], list[Measured]],
    kind: type[Measured],
) -> Iterator[list[Measured]]:
    """The results of each case. `work` runs in a process of its own."""
    paths = chosen_manifests(kernels, plan.request.options.presets)
    check_sizes(paths, plan.sizes)
    options = replace(plan.request.options, keep_programs=True, line_directives=False)
    plan = replace(plan, request=replace(plan.request, options=options))

    def unrun(build: Build, preset: str | None) -> list[Measured]:
        return [kind(**vars(build.result(target, preset))) for target in plan.toolchains]

    with scratch_folder() as scratch:
        for path in paths:
            # A time limit ends the process that sets it, so this one translates without.
            for case in cases(path, replace(plan, timeout=None), Path(scratch)):
                if not isinstance(case, Case):
                    yield unrun(*case)
                    continue
                case = replace(case, plan=replace(case.plan, timeout=plan.timeout))
                try:
                    found = case.apart(partial(work, case))
                except Refusal as refusal:
                    found = case.build.refused(*refusal.diagnostics)
                yield unrun(found, case.preset) if isinstance(found, Build) else found
