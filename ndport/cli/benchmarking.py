"""`ndport bench`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from ndport.cli import bench_text, chart
from ndport.cli.flags import is_typed
from ndport.cli.kernels import chosen_manifests
from ndport.cli.progress import progress
from ndport.cli.report import print_json
from ndport.cli.sizes import check_sizes
from ndport.runtime.base.machine import describe_machine
from ndport.runtime.base.results import SetupError
from ndport.runtime.measure.plan import NAMED_PEERS, NUMPY, BenchPlan, Peer
from ndport.runtime.measure.speedups import Timing, geometric_means
from ndport.runtime.native.builds import Build, Request
from ndport.runtime.native.library_cache import scratch_folder
from ndport.runtime.native.toolchains import find_toolchain
from ndport.runtime.tasks.batch import sweep
from ndport.runtime.tasks.bench import bench_manifest, untimed
from ndport.runtime.verify.hand_written import LANGUAGE_OF_SUFFIX, PYTHON


def read_peers(texts: Sequence[str]) -> tuple[Peer, ...]:
    names: list[str] = []
    for text in texts:
        is_one_file = Path(text).suffix in LANGUAGE_OF_SUFFIX and Path(text).is_file()
        names += [text] if is_one_file else filter(None, map(str.strip, text.split(",")))
    return tuple(dict.fromkeys(map(_peer, names or [NUMPY])))


def _peer(name: str) -> Peer:
    if name.lower() in NAMED_PEERS:
        return Peer(name.lower())
    path = Path(name).expanduser()
    if path.suffix not in LANGUAGE_OF_SUFFIX:
        known = f"{', '.join(NAMED_PEERS)}, or a file that ends in {', '.join(LANGUAGE_OF_SUFFIX)}"
        raise click.BadParameter(f"{name!r}: choose from {known}", param_hint="'--vs'")
    try:
        path.open("rb").close()
    except OSError as error:
        message = f"cannot read {name}: {error.strerror}"
        raise click.BadParameter(message, param_hint="'--vs'") from None
    target = LANGUAGE_OF_SUFFIX[path.suffix]
    return Peer(name, path.absolute(), None if target == PYTHON else find_toolchain(target))


def without_numba(request: Request) -> Request:
    """Here that name is a peer. `[tool.ndport]` may list the target for the other commands."""
    targets = tuple(target for target in request.options.targets if target != "numba")
    if targets != request.options.targets and (is_typed("targets") or not targets):
        raise click.UsageError(
            "bench does not time the target numba; write the sibling with "
            "`ndport translate KERNEL -t numba --openmp --blas`, and time it with "
            "`--vs generated/<k>_numba_np.py`"
        )
    return replace(request, options=replace(request.options, targets=targets))


def _warn_about(machine: Mapping[str, Any], plan: BenchPlan) -> None:
    if plan.threads[-1] > machine["cores"]:
        cores = f"{plan.threads[-1]} threads exceed the number of cores, {machine['cores']}"
        print(f"ndport: warning: {cores}", file=sys.stderr)
    if not machine["warm_heap"]:
        print("ndport: warning: without glibc, peers may be timed on a cold heap", file=sys.stderr)


def run_bench(kernels: Sequence[str], plan: BenchPlan, as_json: bool, picture: Path | None) -> int:
    paths = chosen_manifests(kernels, plan.request.options.presets)
    check_sizes(paths, plan.sizes)
    if picture:
        chart.check_possible(picture)
    machine = describe_machine()
    _warn_about(machine, plan)

    def lost(build: Build) -> list[list[Timing]]:
        return [untimed(build, plan, preset) for preset in plan.presets]

    cases: list[list[Timing]] = []
    with scratch_folder() as scratch, progress("timing", len(paths)) as advance:
        work = partial(bench_manifest, plan=plan, scratch=Path(scratch))
        for found in sweep(work, lost, paths, plan.request, 1, advance):
            cases += found
            for case in () if as_json else found:
                for diagnostic in case[0].diagnostics:
                    print(diagnostic, file=sys.stderr, flush=True)
                print(*bench_text.case_lines(case), "", sep="\n", flush=True)

    timings = [timing for case in cases for timing in case]
    means = geometric_means(timings)
    if as_json:
        results = [timing.as_json() for timing in timings]
        print_json(results, machine=machine, means=[asdict(mean) for mean in means])
    else:
        print(*bench_text.summary_lines(cases, means, machine), sep="\n", flush=True)
    if picture:
        chart.draw(cases, machine["processor"], picture)
    ours = [timing for timing in timings if not timing.peer]
    if all(timing.status == "skipped" for timing in ours):
        raise SetupError(f"nothing was done: {ours[0].message}")
    return int(any(timing.failed for timing in ours))
