"""`tune`: searches the schedules of many kernels, one build and size at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from ndport.runtime.base.results import Result
from ndport.runtime.measure.case import measure_each
from ndport.runtime.measure.plan import BenchPlan
from ndport.runtime.measure.tuning.offline import SearchOptions, Tuning, tune_case
from ndport.runtime.measure.tuning.strategies import STRATEGIES
from ndport.runtime.native.tuned.store import Outcome
from ndport.translator.options import Settings


def tune_all(
    paths: Sequence[Path],
    plan: BenchPlan,
    strategy: str,
    budget: float | None,
    on_trial: Callable[[Result, Settings, Outcome], None],
) -> Iterator[list[Tuning]]:
    """For each build and size, the search of each target. `on_trial` runs in a child process."""
    search_options = SearchOptions(STRATEGIES[strategy], plan.repeats, budget, on_trial)
    return measure_each(paths, plan, partial(tune_case, search_options=search_options), Tuning)
