"""Chooses the inputs on which one preset is verified, and gives each target's verdict."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ndport.runtime.base.processes import Died, isolated
from ndport.runtime.base.results import Failure
from ndport.runtime.verify.draws import Draw, Variation
from ndport.runtime.verify.odd_sizes import OddSizes
from ndport.runtime.verify.side_by_side import Comparison, Outcome

_SEARCH_SECONDS = 5  # after which no more sizes are tried one by one
_VARIATIONS: tuple[Variation, ...] = ("rough", "ties")


class Verdicts:
    """Tries sets of inputs in turn, and keeps each target's first failure and its warnings."""

    def __init__(self, comparison: Comparison, draws: Sequence[Draw]) -> None:
        """`draws` are those that the user asked for."""
        self._comparison, self._draws = comparison, draws
        self._outcomes: list[Outcome] = []
        self._tried: list[Draw] = []
        self._warnings: list[str] = []
        self.failures: dict[str, Failure] = {}  # each target's first
        self.failing_draws: dict[str, Draw] = {}  # the inputs of each

    def run(self, may_refill: bool, second_set: bool) -> None:
        """Raises `Failure` if the reference does not run on the first inputs."""
        for draw in self._draws:
            self._asked_for(draw)
        best = self._draws[0], self._outcomes[0]
        for draw in self._draws[0].others(self._comparison.manifest) if may_refill else ():
            if not any(map(self._untested, self._remaining)):
                break
            if _outputs_tested(outcome := self._further(draw, self._outcomes[0])) > _outputs_tested(
                best[1]
            ):
                best = draw, outcome
        if second_set and self._remaining:
            self._second_set(*best)
        for target in self._remaining:
            untested = self._untested(target)
            if len(untested) == len(self._outcomes[0].evidence[target].outputs):
                lines = [*untested.values(), *["no other inputs did better"] * may_refill]
                self.failures[target] = Failure("inconclusive", "; ".join(lines))

    def warnings(self, target: str) -> tuple[str, ...]:
        """For a target that has not failed."""
        caveats = self._outcomes[0].evidence[target].caveats
        return *self._warnings, *self._untested(target).values(), *caveats

    @property
    def _remaining(self) -> list[str]:
        return [target for target in self._comparison.candidates if target not in self.failures]

    def _untested(self, target: str) -> dict[str, str]:
        """The outputs that no inputs have tested so far."""
        first, *others = (one.evidence[target] for one in self._outcomes if target in one.evidence)
        return {
            name: why
            for name, why in first.untested.items()
            if all(name in other.untested for other in others)
        }

    def _asked_for(self, draw: Draw) -> None:
        if not self._remaining:
            return
        try:
            self._compare(draw, partial(Comparison.asked_for, draw=draw))
            return
        except Failure as error:
            failure = error
        except MemoryError:
            message = f"preset {self._comparison.preset} does not fit in memory"
            failure = Failure("reference-failed", message)
        except Died as death:
            failure = Failure("reference-failed", f"the NumPy reference {death}")
            if death.timed_out:
                failure = death.as_failure("the initializer or the NumPy reference")
        if not self._outcomes or failure.status != "reference-failed":
            raise failure.amended(draw.departure_from(self._draws[0])) from None
        self._warnings.append(f"seed {draw.seed} was not compared: {failure.message}")

    def _further(self, draw: Draw, base: Outcome) -> Outcome:
        """The user did not ask for these inputs, so a reference that rejects them is no failure."""
        if self._remaining and draw not in self._tried:
            with suppress(Failure, MemoryError, Died):
                return self._compare(draw, partial(Comparison.further, draw=draw, base=base))
        return Outcome()

    def _compare(self, draw: Draw, method: Callable[[Comparison], Outcome]) -> Outcome:
        self._tried.append(draw)
        comparison = replace(
            self._comparison,
            candidates={target: self._comparison.candidates[target] for target in self._remaining},
            seen={one.checksum for one in self._outcomes},
        )
        outcome, _ = isolated(partial(method, comparison))
        self._outcomes.append(outcome)
        for target, failure in outcome.failures.items():
            self.failures[target] = failure.amended(draw.departure_from(self._draws[0]))
            self.failing_draws[target] = draw
        return outcome

    def _second_set(self, draw: Draw, base: Outcome) -> None:
        """Odd sizes and awkward values at once. If the kernel does not take that, as many of the
        sizes as it does take, and then the most awkward values that it takes at those."""

        def takes(sizes: Mapping[str, int], variation: Variation) -> bool:
            outcome = self._further(replace(draw, sizes=sizes, variation=variation), base)
            return _outputs_tested(outcome) >= min(_outputs_tested(base), 1)

        comparison = self._comparison
        configuration = comparison.signature.configuration
        odd = OddSizes(comparison.manifest, comparison.preset, configuration, base.seconds)
        plain = draw.variation
        variations = _VARIATIONS if plain == "plain" else (plain,)
        wanted = odd.all_different()
        if any(
            sizes and takes(sizes, variations[0]) for sizes in (odd.with_counters(wanted), wanted)
        ):
            return
        sizes = _sizes_taken(odd, lambda sizes: bool(sizes) and takes(sizes, plain))
        any(takes(sizes, variation) for variation in variations)
        if odd.names and not sizes:
            self._warnings.append("only the preset's sizes were tested: no others nearby would do")


def _sizes_taken(odd: OddSizes, takes: Callable[[dict[str, int]], bool]) -> dict[str, int]:
    if takes(wanted := odd.all_different()):
        return wanted
    alike = odd.equal_ones_alike()
    kept = alike if takes(alike) else {}
    deadline = time.monotonic() + _SEARCH_SECONDS
    for name in reversed(wanted):
        sizes = kept | {name: wanted[name]}
        is_new = wanted[name] not in kept.values()
        if is_new and time.monotonic() < deadline and odd.fit(sizes) and takes(sizes):
            kept = sizes
    for name in reversed(wanted):
        for size in odd.even_ones(name):
            sizes = kept | {name: size}
            is_new = name not in kept and size not in kept.values()
            if is_new and time.monotonic() < deadline and odd.fit(sizes) and takes(sizes):
                kept = sizes
    return kept


def _outputs_tested(outcome: Outcome) -> int:
    """The number of outputs that it tested in every target, or -1 if it compared nothing."""
    counts = (len(one.outputs) - len(one.untested) for one in outcome.evidence.values())
    return min(counts, default=-1)
