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
from ndport.runtime.measure.tuning.checkpoint import Checkpoint
from ndport.runtime.measure.tuning.search import FINAL_TURNS, beats, search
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
    """A call that the program made, which can be run with any settings."""

    @property
    def written(self) -> Sequence[NDArray[Any]]:
        """The arguments that it may change."""

    def with_settings(self, settings: Settings) -> Run:
        """Builds the code if need be."""

    def parameters(self, settings: Settings) -> Sequence[Parameter]: ...


class _Untried(Exception):
    """Stops the search at the first candidate whose cost is not known yet."""


@dataclass
class _Trial:
    """One candidate's times beside the default's. The final trial decides whether it is kept."""

    settings: Settings
    is_final: bool
    is_warm: bool = False
    pairs: list[tuple[float, float]] = field(default_factory=list)  # the default's time, and its

    @property
    def ratios(self) -> Samples:
        return Samples(tuple(ours / theirs for theirs, ours in self.pairs))


@dataclass(frozen=True)
class _Outcome:
    """The results and the time of one run."""

    returned: Any
    seconds: float
    arrays: list[NDArray[Any]]  # copies: the written arguments, then all that it returned


class OnlineSearch:
    """The search for one kernel at one size. Each call of the program advances it by a step."""

    def __init__(
        self, checkpoint: Checkpoint, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self.checkpoint, self._clock = checkpoint, clock
        self._trial: _Trial | None = None
        self._parameters: dict[Settings, Sequence[Parameter]] = {}

    @property
    def candidate(self) -> Settings:
        return self._trial.settings if self._trial else ()

    def step(self, call: Call) -> Any:
        """Make the call, and learn from it."""
        self._call = call
        default = call.with_settings(())
        trial = self._trial = self._trial or self._next_trial()
        if trial.settings:
            theirs, ours = self._pair(trial, default)
        else:
            ours = theirs = self._timed(default, ())
        if isinstance(ours, str):
            self.checkpoint.note(trial.settings, ours)
            self._trial = None
        elif not trial.is_warm:
            trial.is_warm = True
        else:
            trial.pairs.append((theirs.seconds, ours.seconds))
            self._judge(trial)
        return theirs.returned

    def parameters(self, settings: Settings) -> Sequence[Parameter]:
        if settings not in self._parameters:
            self._parameters[settings] = self._call.parameters(settings)
        return self._parameters[settings]

    def cost(self, settings: Settings) -> float:
        if settings not in self.checkpoint.trials:
            raise _Untried(settings)
        return cost_of(self.checkpoint.trials[settings])

    def _next_trial(self) -> _Trial:
        try:
            self.cost(())
            return _Trial(search(self, automatic), is_final=True)
        except _Untried as untried:
            if len(self.checkpoint.trials) < _MOST_CANDIDATES:
                return _Trial(untried.args[0], is_final=False)
            return _Trial(self.checkpoint.best(), is_final=True)

    def _judge(self, trial: _Trial) -> None:
        is_deciding = trial.is_final and trial.settings
        if len(trial.pairs) < (FINAL_TURNS if is_deciding else _WINDOW):
            return
        self._trial = None
        default = statistics.median(theirs for theirs, _ in trial.pairs)
        if not trial.is_final:
            scale = cost_of(self.checkpoint.trials.get((), default))
            self.checkpoint.note(trial.settings, scale * trial.ratios.seconds)
        elif beats(trial.ratios, Samples((1.0,) * FINAL_TURNS)):
            self.checkpoint.conclude(trial.settings, default, default * trial.ratios.seconds, True)
        else:
            self.checkpoint.conclude((), default, None, True)

    def _pair(self, trial: _Trial, default: Run) -> tuple[_Outcome, _Outcome | str]:
        """The default's outcome, and the candidate's or why it is dropped."""
        written = self._call.written
        before = [array.copy() for array in written]
        # The second finds the caches warm, so they take turns at being first.
        theirs = self._timed(default, written) if len(trial.pairs) % 2 == 0 else None
        try:
            _put(written, before)
            ours = self._candidate(trial)
        finally:
            _put(written, theirs.arrays if theirs else before)
        theirs = theirs or self._timed(default, written)
        if isinstance(ours, _Outcome) and (fault := _fault(ours.arrays, theirs.arrays)):
            return theirs, f"mismatch: {fault}"
        return theirs, ours

    def _candidate(self, trial: _Trial) -> _Outcome | str:
        is_new = not (trial.is_warm or trial.is_final)
        try:
            run = self._call.with_settings(trial.settings)
            if not is_new:
                return self._timed(run, self._call.written)
            with self.checkpoint.noting_if_crashed(trial.settings, _CRASHED):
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
