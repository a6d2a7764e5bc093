"""`ndport tune`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ndport.cli.shared import flags, inputs
from ndport.cli.shared.figures import aligned, counted, duration, three_digits
from ndport.cli.shared.report import Report, case_label, case_title

if TYPE_CHECKING:
    from ndport.runtime.base.results import Result
    from ndport.runtime.measure.timing import Samples
    from ndport.runtime.measure.tuning.offline import Tuning
    from ndport.runtime.native.builds import Request
    from ndport.runtime.native.tuned.store import Outcome
    from ndport.translator.options import Settings

_STRATEGIES = ("automatic", "exhaustive", "random", "annealing", "genetic", "nelder-mead")


@click.command(epilog=flags.KERNEL_HELP)
@flags.on_kernels(default_configuration=None, timed=True, jobs=None, tuned=None)
@click.option(
    "--strategy",
    type=click.Choice(_STRATEGIES, case_sensitive=False),
    default="automatic",
    show_default=True,
    help="How to search the parameters of one nest.",
)
@click.option(
    "--window",
    type=click.IntRange(1),
    metavar="N",
    default=5,
    show_default=True,
    help="Timed turns of each candidate.",
)
@flags.option(
    "--budget",
    read=flags.seconds,
    metavar="SECONDS",
    default="60",
    show_default=True,
    help="Search time for each kernel and size, which its targets share; 0 for no limit.",
)
@flags.threads_option("The most that a nest may use.  [default: all cores]")
@inputs.timing_options
def tune(
    kernels: tuple[str, ...],
    request: Request,
    strategy: str,
    window: int,
    budget: float | None,
    threads: int | None,
    jobs: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Search schedules, and keep the best beside the manifest."""
    from ndport.runtime.base.machine import available_cores
    from ndport.runtime.native.tuned.store import spelled
    from ndport.runtime.tasks.tune import tune_all

    counts = (threads or available_cores(),)
    plan = inputs.timing_plan(replace(request, tuned=False), counts, window, **given)
    paths = inputs.timed_manifests(kernels, plan)
    report, tuned = Report(as_json), []
    # A search has a process of its own, whose standard streams hold the user's prints.
    with open(os.dup(2), "w", encoding=sys.stderr.encoding, errors="backslashreplace") as log:

        def print_trial(search: Result, settings: Settings, outcome: Outcome) -> None:
            news = f"dropped ({outcome})" if isinstance(outcome, str) else duration(outcome)
            label = f"{case_label(search)}  {search.target}"
            print(f"{label}: {news} with {spelled(settings)}", file=log, flush=True)

        for tunings in tune_all(paths, plan, strategy, budget, print_trial):
            tuned += (fine := [one for one in tunings if one.status == "ok"])
            for one in () if as_json else fine:
                print(*_verdict(one), "", sep="\n", flush=True)
            report.add(tunings)
    if len(tuned) > 1 and not as_json:
        print(*_table(tuned), "", sep="\n")
    sys.exit(report.finish())


def _time(samples: Samples | None) -> str:
    if samples is None:
        return "failed"
    return f"{duration(samples.seconds)} (noise {samples.noise / samples.seconds:.1%})"


def _verdict(tuning: Tuning) -> Iterator[str]:
    from ndport.runtime.native.tuned.store import spelled

    yield case_title(tuning, tuning.target, tuning.sizes, counted(tuning.threads, "thread"))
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
    import statistics

    from ndport.runtime.native.tuned.keys import machine_for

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
