"""`profile`: times the nests of many kernels, and writes their trace."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ndport.runtime.base.files import write_into_folder
from ndport.runtime.base.results import SetupError
from ndport.runtime.measure.case import measure_each
from ndport.runtime.measure.plan import BenchPlan
from ndport.runtime.measure.profiling.nest_times import Profile, Profiler


def profile_all(
    paths: Sequence[Path],
    plan: BenchPlan,
    ratios: Sequence[str],
    traces: bool,
    warnings: Sequence[str],
) -> Iterator[list[Profile]]:
    """For each build and size, a profile of each target at each thread count."""
    return measure_each(
        paths, plan, lambda case: Profiler(case, ratios, traces, warnings).run(), Profile
    )


def check_trace_file(path: Path) -> None:
    """FILE is optional, so `--trace kernel.yaml` must not cost the user that file."""
    if not path.parent.is_dir():
        raise SetupError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if not file.read(20).startswith(b'{"traceEvents"'):
                raise SetupError(f"{path} exists and is no trace; give --trace another file")


def write_trace(path: Path, profiles: Sequence[Profile], titles: Sequence[str]) -> None:
    write_into_folder(path, json.dumps({"traceEvents": _trace_events(profiles, titles)}).encode())


def _trace_events(profiles: Sequence[Profile], titles: Sequence[str]) -> list[dict[str, Any]]:
    """Chrome's trace format, which Perfetto opens: one call of each profile, as a process."""
    events: list[dict[str, Any]] = []
    for process, (profile, title) in enumerate(zip(profiles, titles, strict=True), 1):
        events.append({"ph": "M", "name": "process_name", "pid": process, "args": {"name": title}})
        known = {nest.name: {"source": nest.place.source_line.strip()} for nest in profile.nests}
        zero = min((start for _, _, start, _ in profile.spans), default=0)
        events += [
            {
                "ph": "X",
                "name": nest,
                "pid": process,
                "tid": 1000 * process + thread,  # Perfetto wants them unique in the file
                "ts": round(1e6 * (start - zero), 3),
                "dur": round(1e6 * (stop - start), 3),
                "args": known.get(nest, {}),
            }
            for thread, nest, start, stop in sorted(profile.spans, key=lambda span: span[2])
        ]
    return events
