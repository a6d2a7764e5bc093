"""`ndport profile`."""

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ndport.cli import nest_text
from ndport.cli.figures import aligned, counted, duration
from ndport.cli.measuring import measure_each
from ndport.cli.report import Report
from ndport.runtime.base.files import write_into_folder
from ndport.runtime.base.results import SetupError
from ndport.runtime.measure.case import Case
from ndport.runtime.measure.plan import BenchPlan
from ndport.runtime.measure.profiling.counters import NoCounters, available_ratios
from ndport.runtime.measure.profiling.nest_times import Profile, Profiler, trace_events
from ndport.translator.inspection.nests import Nest
from ndport.translator.targets.common.layout import printable

_SOURCE_WIDTH = 48


def run_profile(
    kernels: Sequence[str], plan: BenchPlan, counters: bool, trace: Path | None, as_json: bool
) -> int:
    if trace:
        _check_trace(trace)
    ratios: list[str] = []
    notes: tuple[str, ...] = ()
    try:
        ratios = available_ratios() if counters else []
    except NoCounters as reason:
        notes = (str(reason),) if as_json else ()
        print(reason, file=sys.stderr if as_json else sys.stdout)

    def work(case: Case) -> list[Profile]:
        return Profiler(case, ratios, trace is not None, notes).run()

    report, timed = Report(as_json), []
    for profiles in measure_each(kernels, plan, work, Profile):
        timed += (fine := [one for one in profiles if one.samples])
        for _, alike in groupby(() if as_json else fine, lambda one: one.target):
            print(*_table(list(alike)), "", sep="\n", flush=True)
        report.add(
            list({one.target: one for one in profiles}.values()) if not as_json else profiles
        )
    if trace and timed:
        _write_trace(trace, timed)
    return report.finish()


def _table(profiles: Sequence[Profile]) -> Iterator[str]:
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
    yield nest_text.title(first, first.target, first.sizes)
    yield from aligned(rows)
    if first.grows:
        name = first.grows
        shares = f"from {first.share(name):.0%} to {last.share(name):.0%} of the time"
        why = nest_text.why_serial(nests[name]) if name in nests else ""
        subject = name if name in nests else "the rest"
        yield f"  {subject} scales worst: it grows {shares}{f', as {why}' if why else ''}"
    elif len(profiles) > 1:
        yield "  no nest's share grows with the threads"


def _label(nest: Nest) -> str:
    source = printable(nest.place.source_line).strip()
    source = source if len(source) <= _SOURCE_WIDTH else source[: _SOURCE_WIDTH - 3] + "..."
    fused = f"  (with {nest_text.line_list(nest.fused, nest.place.path)})" if nest.fused else ""
    return f"{nest.name:<4} {source}{fused if len(fused) < 32 else '  (with other lines)'}"


def _check_trace(path: Path) -> None:
    """FILE is optional, so `--trace kernel.yaml` must not cost the user that file."""
    if not path.parent.is_dir():
        raise SetupError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if not file.read(20).startswith(b'{"traceEvents"'):
                raise SetupError(f"{path} exists and is no trace; give --trace another file")


def _write_trace(path: Path, profiles: Sequence[Profile]) -> None:
    titles = [nest_text.title(p, p.target, p.sizes, counted(p.threads, "thread")) for p in profiles]
    write_into_folder(path, json.dumps({"traceEvents": trace_events(profiles, titles)}).encode())
    print(f"wrote {path}, for Perfetto", file=sys.stderr)
