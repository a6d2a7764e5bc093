"""Tuning on a program's own calls.

While the search goes on, a call runs the default and one candidate on the same arguments, compares
them, and gives the default's answer. A candidate is judged by the ratio of the two times, which
holds up when the data or the machine's load changes between calls.
"""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.measure.timing import Samples
from ndport.runtime.measure.tuning.checkpoint import Record
from ndport.runtime.measure.tuning.search import DUEL_TURNS, beats, search
from ndport.runtime.measure.tuning.strategies import automatic
from ndport.runtime.native.tuned.store import cost_of
from ndport.runtime.verify.compare import Tolerance, difference
from ndport.translator.choices import Parameter
from ndport.translator.options import Settings

Run = Callable[[], Any]
_WINDOW = 3
_MOST_CANDIDATES = 60
_CRASHED = "crashed: the process ended during its first call"


class Call(Protocol):
    """One call of the program's."""

    @property
    def written(self) -> Sequence[NDArray[Any]]:
        """The arguments that it may change."""

    def with_settings(self, settings: Settings) -> Run:
        """Builds the code if need be."""

    def parameters(self, settings: Settings) -> Sequence[Parameter]: ...


class _Untried(Exception):
    """Stops the search at the first candidate whose cost is not known yet."""


@dataclass
class _Contest:
    settings: Settings
    is_final: bool
    is_warm: bool = False
    pairs: list[tuple[float, float]] = field(default_factory=list)  # the default's time, and its

    @property
    def ratios(self) -> Samples:
        return Samples(tuple(ours / theirs for theirs, ours in self.pairs))


@dataclass(frozen=True)
class _Outcome:
    returned: Any
    seconds: float
    arrays: list[NDArray[Any]]  # copies: the written arguments, then all that it returned


class OnlineSearch:
    """For one kernel at one size."""

    def __init__(self, record: Record, clock: Callable[[], float] = time.perf_counter) -> None:
        self.record, self._clock = record, clock
        self._contest: _Contest | None = None
        self._parameters: dict[Settings, Sequence[Parameter]] = {}

    @property
    def candidate(self) -> Settings:
        return self._contest.settings if self._contest else ()

    def step(self, call: Call) -> Any:
        """Make the call, and learn from it."""
        self._call = call
        default = call.with_settings(())
        contest = self._contest = self._contest or self._next_contest()
        if contest.settings:
            theirs, ours = self._pair(contest, default)
        else:
            ours = theirs = self._timed(default, ())
        if isinstance(ours, str):
            self.record.note(contest.settings, ours)
            self._contest = None
        elif not contest.is_warm:
            contest.is_warm = True
        else:
            contest.pairs.append((theirs.seconds, ours.seconds))
            self._judge(contest)
        return theirs.returned

    def parameters(self, settings: Settings) -> Sequence[Parameter]:
        if settings not in self._parameters:
            self._parameters[settings] = self._call.parameters(settings)
        return self._parameters[settings]

    def cost(self, settings: Settings) -> float:
        if settings not in self.record.trials:
            raise _Untried(settings)
        return cost_of(self.record.trials[settings])

    def _next_contest(self) -> _Contest:
        try:
            self.cost(())
            return _Contest(search(self, automatic), is_final=True)
        except _Untried as untried:
            if len(self.record.trials) < _MOST_CANDIDATES:
                return _Contest(untried.args[0], is_final=False)
            return _Contest(self.record.best(), is_final=True)

    def _judge(self, contest: _Contest) -> None:
        is_duel = contest.is_final and contest.settings
        if len(contest.pairs) < (DUEL_TURNS if is_duel else _WINDOW):
            return
        self._contest = None
        default = statistics.median(theirs for theirs, _ in contest.pairs)
        if not contest.is_final:
            scale = cost_of(self.record.trials.get((), default))
            self.record.note(contest.settings, scale * contest.ratios.seconds)
        elif beats(contest.ratios, Samples((1.0,) * DUEL_TURNS)):
            self.record.conclude(contest.settings, default, default * contest.ratios.seconds, True)
        else:
            self.record.conclude((), default, None, True)

    def _pair(self, contest: _Contest, default: Run) -> tuple[_Outcome, _Outcome | str]:
        """The default's outcome, and the candidate's or why it is dropped."""
        written = self._call.written
        before = [array.copy() for array in written]
        # The second finds the caches warm, so they take turns at being first.
        theirs = self._timed(default, written) if len(contest.pairs) % 2 == 0 else None
        try:
            _put(written, before)
            ours = self._candidate(contest)
        finally:
            _put(written, theirs.arrays if theirs else before)
        theirs = theirs or self._timed(default, written)
        if isinstance(ours, _Outcome) and (fault := _fault(ours.arrays, theirs.arrays)):
            return theirs, f"mismatch: {fault}"
        return theirs, ours

    def _candidate(self, contest: _Contest) -> _Outcome | str:
        is_new = not (contest.is_warm or contest.is_final)
        try:
            run = self._call.with_settings(contest.settings)
            if not is_new:
                return self._timed(run, self._call.written)
            with self.record.presuming(contest.settings, _CRASHED):
                return self._timed(run, self._call.written)
        except Exception as error:  # if the fault is the call's, the default raises it too
            return f"failed: {error!r:.200}"

    def _timed(self, run: Run, written: Sequence[NDArray[Any]]) -> _Outcome:
        start = self._clock()
        returned = run()
        seconds = max(self._clock() - start, 1e-9)
        return _Outcome(returned, seconds, [np.array(x) for x in (*written, *_leaves(returned))])


def _put(arrays: Sequence[NDArray[Any]], contents: Sequence[NDArray[Any]]) -> None:
    for array, saved in zip(arrays, contents, strict=False):
        np.copyto(array, saved)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _fault(got: Sequence[NDArray[Any]], want: Sequence[NDArray[Any]]) -> str | None:
    if len(got) != len(want):
        return f"it gives {len(got)} arrays, and the default {len(want)}"
    pairs = zip(got, want, strict=True)
    faults = (difference("an output", *pair, Tolerance(), "the default") for pair in pairs)
    return next(filter(None, faults), None)
