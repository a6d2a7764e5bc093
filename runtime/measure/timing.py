"""How calls are timed, and when two times differ."""

import statistics
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Subject = TypeVar("Subject", bound=Hashable)
TURN_SECONDS = 0.01
_MOST_CALLS_IN_A_TURN = 200


def time_turn(
    restore: Callable[[], None],
    call: Callable[[], object],
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """The time of one call on restored inputs.

    A short call is repeated, since the first finds the caches as another implementation left them.
    """
    times: list[float] = []
    began = clock()
    while not times or (clock() - began < TURN_SECONDS and len(times) < _MOST_CALLS_IN_A_TURN):
        restore()
        start = clock()
        call()
        times.append(clock() - start)
    return statistics.median(times)


@dataclass(frozen=True)
class Samples:
    """The times of one implementation's turns, in the order in which they were taken."""

    turns: tuple[float, ...]

    @property
    def seconds(self) -> float:
        return statistics.median(self.turns)

    @property
    def noise(self) -> float:
        """The spread in seconds. The slowest quarter, at least one turn, is put down to stalls."""
        kept = sorted(self.turns)[: -max(len(self.turns) // 4, 1)]
        return kept[-1] - kept[0]

    def ties_with(self, other: "Samples") -> bool:
        return abs(self.seconds - other.seconds) <= max(self.noise, other.noise)


def alternate(
    subjects: Sequence[Subject], turn: Callable[[Subject], float | None], repeats: int
) -> dict[Subject, Samples]:
    """Time the subjects as A, B, A, B, so that drift hits all alike.

    One whose turn gives None has failed, and is left out.
    """
    turns: dict[Subject, list[float]] = {subject: [] for subject in subjects}
    for _ in range(repeats):
        for subject in list(turns):
            if (seconds := turn(subject)) is None:
                del turns[subject]
            else:
                turns[subject].append(seconds)
    return {subject: Samples(tuple(times)) for subject, times in turns.items()}
