"""Code that runs before and after each call of a timed process, such as the clock for nests."""

import ctypes
import json
import mmap
from collections.abc import Callable
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.measure.gpu_implementations import OnCard
from ndport.runtime.measure.implementations import Implementation, Operands
from ndport.runtime.measure.timed_process import Prepare
from ndport.runtime.native.abi import binding_name, binding_of
from ndport.runtime.native.library_cache import build_library
from ndport.runtime.native.toolchains import find_toolchain
from ndport.translator.inspection.marks import with_marks
from ndport.translator.inspection.tally import Tally
from ndport.translator.translation import Translation

MOST_SPANS = 50_000
_KEPT_CALLS = 64
# The two marks of a visit take about 100 ns, and a site may add a twentieth to the call.
_VISITS_PER_SECOND, _LEAST_VISITS = 500_000, 20


class CallObserver(Protocol):
    """Runs in the timed process, so it reports through shared memory."""

    def before_call(self) -> None: ...

    def after_call(self) -> None: ...


def observed(prepare: Prepare, observer: CallObserver) -> Prepare:
    def prepare_observed(folder: Path, operands: Operands) -> Implementation:
        made = prepare(folder, operands)
        return (
            _ObservedOnCard(made, observer)
            if isinstance(made, OnCard)
            else _Observed(made, observer)
        )

    return prepare_observed


class _Observed:
    """An implementation that tells an observer of each call."""

    def __init__(self, implementation: Implementation, observer: CallObserver) -> None:
        self._implementation, self._observer = implementation, observer
        self.build_info = implementation.build_info

    def bind(self) -> tuple[Callable[[], Any], int | None]:
        call, workspace_bytes = self._implementation.bind()

        def observed_call() -> Any:
            self._observer.before_call()
            returned = call()
            self._observer.after_call()
            return returned

        return observed_call, workspace_bytes

    def outcome(self, returned: Any) -> dict[str, Any]:
        return self._implementation.outcome(returned)


class _ObservedOnCard(_Observed, OnCard):
    """The same for one that runs on a GPU."""

    def __init__(self, implementation: Any, observer: CallObserver) -> None:
        super().__init__(implementation, observer)
        self.context, self._restore = implementation.context, implementation.restore

    def restore(self) -> None:
        self._restore()


def shared_array(count: int) -> NDArray[np.float64]:
    """Zeros that stay the same memory in the processes that are forked from now on."""
    return np.frombuffer(mmap.mmap(-1, 8 * count), np.float64)


class Clock:
    """A build that reads the time around each nest, and the times that it has recorded."""

    def __init__(
        self, translation: Translation, target: str, tally: Tally, seconds: float, traces: bool
    ) -> None:
        """`seconds` is the time of a call without marks."""
        source = resources.files("ndport.templates").joinpath("profile/clock.c").read_text("utf-8")
        path = build_library("clock.c", source, find_toolchain("c"))
        self._library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        self._library.ndport_end.restype = ctypes.c_int64

        self._most_visits = max(seconds * _VISITS_PER_SECOND, _LEAST_VISITS)
        program, self.nests = with_marks(tally, self._most_visits)
        name = binding_name(translation.signature)
        binding = binding_of(translation.signature, translation.files)
        binding["link"].append(str(path))
        files = {**translation.lowered[target].render(program), name: json.dumps(binding)}
        self.translation = replace(translation, files=files)

        self._seconds = shared_array(_KEPT_CALLS * len(self.nests)).reshape(_KEPT_CALLS, -1)
        self._visits = np.zeros(len(self.nests))
        self._counts = shared_array(2)  # calls, and what `ndport_end` said of the last
        self._spans = shared_array(4 * MOST_SPANS).reshape(-1, 4)
        self._arguments = (
            ctypes.c_void_p(self._visits.ctypes.data),
            ctypes.c_double(self._most_visits),
            ctypes.c_void_p(self._spans.ctypes.data),
            ctypes.c_int64(MOST_SPANS if traces else 0),
            ctypes.CDLL("libcuda.so.1").cuCtxSynchronize if target == "cuda" else None,
        )

    def before_call(self) -> None:
        # A site that the data has made too busy in one call stays silent from then on.
        self._visits[self._visits <= self._most_visits] = 0
        row = self._seconds[int(self._counts[0]) % _KEPT_CALLS]
        row[:] = 0
        self._library.ndport_begin(ctypes.c_void_p(row.ctypes.data), *self._arguments)

    def after_call(self) -> None:
        self._counts[1] = self._library.ndport_end()
        self._counts[0] += 1

    def take(self) -> dict[str, float]:
        """Each nest's seconds: the median of the calls since the last time."""
        calls, self._counts[0] = max(int(self._counts[0]), 1), 0
        seconds = dict.fromkeys(self.nests, 0.0)
        for nest, median in zip(self.nests, np.median(self._seconds[:calls], axis=0), strict=True):
            seconds[nest] += float(median)
        return seconds

    @property
    def has_lost_spans(self) -> bool:
        return bool(self._counts[1] < 0)

    def spans(self) -> list[tuple[int, str, float, float]]:
        """Thread, nest, start and stop of each visit in the last call."""
        rows = self._spans[: abs(int(self._counts[1]))].tolist()
        return [(int(who), self.nests[int(site)], start, stop) for who, site, start, stop in rows]
