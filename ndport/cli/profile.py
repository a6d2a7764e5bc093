"""`ndport profile`."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ndport.cli.shared import flags, inputs
from ndport.cli.shared.figures import aligned, counted, duration
from ndport.cli.shared.report import Report, case_title

if TYPE_CHECKING:
    from ndport.runtime.measure.profiling.nest_times import Profile
    from ndport.runtime.native.builds import Request
    from ndport.translator.inspection.nests import Nest

_SOURCE_WIDTH = 48


@click.command(epilog=flags.KERNEL_HELP, short_help="Show where the time goes, by source line.")
@flags.on_kernels(default_configuration=None, timed=True, jobs=None)
@flags.thread_counts_option("show which nest does not scale")
@click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    default=5,
    show_default=True,
    help="Turns at each thread count.",
)
@click.option("--counters", is_flag=True, help="Add ratios of hardware counters, from perf stat.")
@click.option(
    "--trace",
    metavar="[FILE]",
    is_flag=False,
    flag_value="trace.json",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one call of each as a trace for Perfetto.  [default FILE: trace.json]",
)
@inputs.timing_options
def profile(
    kernels: tuple[str, ...],
    request: Request,
    threads: tuple[int, ...],
    repeats: int,
    counters: bool,
    trace: Path | None,
    jobs: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Show where the time goes, by source line and thread count."""
    from ndport.runtime.measure.profiling.counters import NoCounters, available_ratios
    from ndport.runtime.tasks.profile import check_trace_file, profile_all, write_trace

    plan = inputs.timing_plan(request, threads, repeats, **given)
    if trace:
        check_trace_file(trace)
    ratios: list[str] = []
    notes: tuple[str, ...] = ()
    try:
        ratios = available_ratios() if counters else []
    except NoCounters as reason:
        notes = (str(reason),) if as_json else ()
        print(reason, file=sys.stderr if as_json else sys.stdout)
    paths = inputs.timed_manifests(kernels, plan)
    report, timed = Report(as_json), []
    for profiles in profile_all(paths, plan, ratios, trace is not None, notes):
        timed += (fine := [one for one in profiles if one.samples])
        for _, alike in groupby(() if as_json else fine, lambda one: one.target):
            print(*_table(list(alike)), "", sep="\n", flush=True)
        report.add(profiles if as_json else list({one.target: one for one in profiles}.values()))
    if trace and timed:
        titles = [case_title(p, p.target, p.sizes, counted(p.threads, "thread")) for p in timed]
        write_trace(trace, timed, titles)
        print(f"wrote {trace}, for Perfetto", file=sys.stderr)
    sys.exit(report.finish())


def _table(profiles: Sequence[Profile]) -> Iterator[str]:
    from ndport.cli.shared.nests import why_serial

    first, last = profiles[0], profiles[-1]
    nests = {nest.name: nest for nest in first.nests}
    timed = {name for one in profiles for name in one.seconds}
    ordered = sorted(nests.values(), key=lambda nest: (nest.place.path, nest.place.line))
    labels = {nest.name: _label(nest) for nest in ordered if nest.name in timed}
    labels |= dict.fromkeys(timed - nests.keys(), "the rest")

    def cell(profile: Profile, nest: str) -> str:
        seconds = profile.seconds.get(nest)
        return f"{duration(seconds)} {profile.share(nest):6.1%}" if seconds else "-"

    rows = [["nest", *(counted(one.threads, "thread") for one in profiles)]]
    rows += [[label, *(cell(one, name) for one in profiles)] for name, label in labels.items()]
    totals: dict[str, list[float | None]] = {
        "instrumented": [sum(one.seconds.values()) for one in profiles],
        "not instrumented": [one.samples.seconds if one.samples else None for one in profiles],
    }
    rows += [[name, *(duration(s) + " " * 7 for s in times)] for name, times in totals.items()]
    for name in first.counters:
        values = (one.counters.get(name) for one in profiles)
        rows.append([name, *("-" if value is None else f"{value:.3g}" for value in values)])
    yield case_title(first, first.target, first.sizes)
    yield from aligned(rows)
    if first.grows:
        name = first.grows
        shares = f"from {first.share(name):.0%} to {last.share(name):.0%} of the time"
        why = why_serial(nests[name]) if name in nests else ""
        subject = name if name in nests else "the rest"
        yield f"  {subject} scales worst: it grows {shares}{f', as {why}' if why else ''}"
    elif len(profiles) > 1:
        yield "  no nest's share grows with the threads"


def _label(nest: Nest) -> str:
    from ndport.cli.shared.nests import line_list
    from ndport.translator.targets.common.layout import printable

    source = printable(nest.place.source_line).strip()
    source = source if len(source) <= _SOURCE_WIDTH else source[: _SOURCE_WIDTH - 3] + "..."
    fused = f"  (with {line_list(nest.fused, nest.place.path)})" if nest.fused else ""
    return f"{nest.name:<4} {source}{fused if len(fused) < 32 else '  (with other lines)'}"
