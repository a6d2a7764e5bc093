"""The results of `bench`: times, the speed-ups between them, and their geometric means."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ndport.runtime.base.results import Result
from ndport.runtime.measure.plan import NUMPY
from ndport.runtime.measure.timing import Samples


@dataclass(frozen=True)
class Ratio:
    """A speed-up over the implementation `against`. It is a tie if noise explains it."""

    ratio: float  # the other's time over this one's, so more is faster
    tie: bool
    against: str


@dataclass(frozen=True)
class Timing(Result):
    """One implementation at one thread count. For a peer, `target` is the peer's name."""

    peer: bool = False
    threads: int = 1
    sizes: Mapping[str, Any] = field(default_factory=dict)
    reference: str | None = None  # "numpy" or "O0"
    samples: Samples | None = None  # only a correct result has any
    build_seconds: float | None = None
    workspace_bytes: int | None = None
    compiler: str = ""
    flags: tuple[str, ...] = ()
    card: str | None = None
    copies_timed: bool | None = None
    vs_numpy: Ratio | None = None
    vs_best_peer: Ratio | None = None
    vs_fewest_threads: Ratio | None = None

    def over(self, other: "Timing | None") -> Ratio | None:
        if other is None or other is self or not (self.samples and other.samples):
            return None
        ratio = other.samples.seconds / self.samples.seconds
        return Ratio(ratio, self.samples.ties_with(other.samples), other.target)

    def as_json(self) -> dict[str, Any]:
        entry = super().as_json()
        return {
            name: asdict(value) if isinstance(value, Ratio) else value
            for name, value in entry.items()
        } | {
            "samples": self.samples.turns if self.samples else (),
            "seconds": self.samples and self.samples.seconds,
            "noise_seconds": self.samples and self.samples.noise,
        }


def with_ratios(timings: Sequence[Timing]) -> list[Timing]:
    """Compare the timings of one kernel at one size with each other."""
    compared = []
    for one in timings:
        peers = [other for other in timings if other.peer and other.threads == one.threads]
        times = [(other.samples.seconds, other) for other in peers if other.samples]
        best = min(times, key=lambda pair: pair[0])[1] if times else None
        numpy = next((other for other in peers if other.target == NUMPY), None)
        own = [other for other in timings if other.target == one.target]
        compared.append(
            replace(
                one,
                vs_numpy=one.over(numpy),
                vs_best_peer=one.over(best),
                vs_fewest_threads=one.over(min(own, key=lambda other: other.threads)),
            )
        )
    return compared


@dataclass(frozen=True)
class Mean:
    """A geometric mean over the kernels for which both sides are correct."""

    target: str
    threads: int
    against: str  # "numpy" or "best peer"
    ratio: float
    kernels: int
    lowest: float
    lowest_kernel: str


def geometric_means(timings: Sequence[Timing]) -> list[Mean]:
    groups: dict[tuple[str, int, str], list[tuple[float, str]]] = {}
    for one in timings:
        ratios = {NUMPY: one.vs_numpy, "best peer": None if one.peer else one.vs_best_peer}
        for against, found in ratios.items():
            if found:
                group = groups.setdefault((one.target, one.threads, against), [])
                group.append((found.ratio, one.kernel))
    return [
        Mean(*key, statistics.geometric_mean(ratio for ratio, _ in group), len(group), *min(group))
        for key, group in groups.items()
    ]
