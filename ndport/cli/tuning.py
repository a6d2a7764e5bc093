"""`ndport tune`."""

import os
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ndport.cli import nest_text
from ndport.cli.figures import aligned, counted, duration, three_digits
from ndport.cli.measuring import measure_each
from ndport.cli.report import Report, case_label
from ndport.runtime.base.results import Result
from ndport.runtime.measure.plan import BenchPlan
from ndport.runtime.measure.timing import Samples
from ndport.runtime.measure.tuning.offline import Effort, Tuning, tune_case
from ndport.runtime.measure.tuning.strategies import STRATEGIES
from ndport.runtime.native.tuned.keys import machine_for
from ndport.runtime.native.tuned.store import Outcome, spelled
from ndport.translator.options import Settings


def run_tune(
    kernels: Sequence[str], plan: BenchPlan, strategy: str, budget: float | None, as_json: bool
) -> int:
    report, tuned = Report(as_json), []
    # A search has a process of its own, whose standard streams hold the user's prints.
    with open(os.dup(2), "w", encoding=sys.stderr.encoding, errors="backslashreplace") as log:

        def tell(search: Result, settings: Settings, outcome: Outcome) -> None:
            news = f"dropped ({outcome})" if isinstance(outcome, str) else duration(outcome)
            label = f"{case_label(search)}  {search.target}"
            print(f"{label}: {news} with {spelled(settings)}", file=log, flush=True)

        effort = Effort(STRATEGIES[strategy], plan.repeats, budget, tell)
        for tunings in measure_each(kernels, plan, partial(tune_case, effort=effort), Tuning):
            tuned += (fine := [one for one in tunings if one.status == "ok"])
            for one in () if as_json else fine:
                print(*_verdict(one), "", sep="\n", flush=True)
            report.add(tunings)
    if len(tuned) > 1 and not as_json:
        print(*_table(tuned), "", sep="\n")
    return report.finish()


def _time(samples: Samples | None) -> str:
    if samples is None:
        return "failed"
    return f"{duration(samples.seconds)} (noise {samples.noise / samples.seconds:.1%})"


def _verdict(tuning: Tuning) -> Iterator[str]:
    yield nest_text.title(tuning, tuning.target, tuning.sizes, counted(tuning.threads, "thread"))
    dropped = sum(isinstance(outcome, str) for outcome in tuning.trials.values())
    counts = [counted(len(tuning.trials), "candidate")]
    counts += [f"{tuning.resumed} resumed from an earlier run"] if tuning.resumed else []
    counts += [f"{dropped} dropped"] if dropped else []
    ending = "" if tuning.finished else "; the budget ran out, and another run goes on from here"
    yield f"  {', '.join(counts)}{ending}"
    yield f"  default: {_time(tuning.default)}"
    if tuning.challenger:
        yield f"  best:    {_time(tuning.tuned)} with {spelled(tuning.challenger)}"
    if tuning.settings:
        yield f"  {three_digits(tuning.gain)}x faster; kept in {tuning.files[0]}"
    else:
        yield "  nothing beat the default by more than the noise, so it stays"


def _table(tunings: Sequence[Tuning]) -> Iterator[str]:
    rows = [["tuned against default", "target", "candidates", "default", "tuned", "gain"]]
    for one in tunings:
        assert one.default
        winner = one.tuned if one.settings and one.tuned else one.default
        rows.append(
            [
                case_label(replace(one, kernel=Path(one.kernel).name)),
                one.target,
                f"{len(one.trials)}{'' if one.finished else '+'}",
                duration(one.default.seconds),
                duration(winner.seconds),
                f"{three_digits(one.gain)}x" if one.settings else "none",
            ]
        )
    mean = statistics.geometric_mean(one.gain for one in tunings)
    yield from aligned([*rows, ["geometric mean", "", "", "", "", f"{three_digits(mean)}x"]])
    yield from dict.fromkeys(f"  on {machine_for(one.target)}" for one in tunings)
