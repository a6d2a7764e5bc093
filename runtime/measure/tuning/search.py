"""The search for the best settings of a kernel: nest by nest, and variant by variant.

Nests run one after another, so their times add up and each can be tuned with the others fixed.
A variant decides which other parameters exist. Its values are tuned, and only then compared.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from ndport.runtime.measure.timing import Samples
from ndport.runtime.measure.tuning.strategies import Grid, Point, Strategy
from ndport.translator.choices import Parameter
from ndport.translator.options import Setting, Settings

FINAL_TURNS = 9  # of the winner and of the default, in the run that decides between them
_LEAST_GAIN = 1.02  # so that noise alone does not move a parameter from its default


class Objective(Protocol):
    """What a search minimises. Either method may raise an exception to end the search."""

    def parameters(self, settings: Settings) -> Sequence[Parameter]:
        """Those that exist with these settings, the most promising nest's first."""

    def cost(self, settings: Settings) -> float:
        """Infinite if they fail. The same each time."""


def search(objective: Objective, strategy: Strategy) -> Settings:
    return _Search(objective, strategy).run()


def beats(challenger: Samples, default: Samples) -> bool:
    """Whether it is faster by more than the noise of either."""
    return challenger.seconds * _LEAST_GAIN < default.seconds and not challenger.ties_with(default)


@dataclass(frozen=True)
class _Search:
    """One run of `search`."""

    objective: Objective
    strategy: Strategy

    def run(self) -> Settings:
        best = self._try_each_variant()
        tuned: set[str] = set()
        while waiting := [one for one in self.objective.parameters(best) if one.nest not in tuned]:
            nest = waiting[0].nest
            others = {one.key for one in self.objective.parameters(best) if one.nest != nest}
            best = self._tuned(best, others)
            # Loops inside a serial one get parameters, which were tuned as part of that variant.
            tuned |= {nest, *(one.nest for one in self._free(best, others))}
        return best

    def _try_each_variant(self) -> Settings:
        """Try each variant once, so that a short budget is not all spent on the first nest."""
        best: Settings = ()
        for variant in self.objective.parameters(best):
            if variant.is_variant:
                best = self._cheapest([best, *self._alternatives(best, variant)])
        return best

    def _tuned(self, settings: Settings, fixed: set[str]) -> Settings:
        if math.isinf(self.objective.cost(settings)):
            return settings
        free = self._free(settings, fixed)
        if variant := next((one for one in free if one.is_variant), None):
            starts = self._alternatives(settings, variant)
            return self._cheapest([self._tuned(start, fixed | {variant.key}) for start in starts])
        return self._best_on_grid(settings, free) if free else settings

    def _free(self, settings: Settings, fixed: set[str]) -> list[Parameter]:
        parameters = self.objective.parameters(settings)
        return [one for one in parameters if one.key not in fixed and len(one.values) > 1]

    def _alternatives(self, settings: Settings, variant: Parameter) -> list[Settings]:
        """The settings with each value of a variant, the default first."""
        found = []
        for value in sorted(variant.values, key=lambda value: value != variant.default):
            changed = _changed(settings, {variant: value})
            if existing := {one.key for one in self.objective.parameters(changed)}:
                changed = tuple(pair for pair in changed if pair[0] in existing)
            found.append(changed)
        return found

    def _best_on_grid(self, settings: Settings, free: Sequence[Parameter]) -> Settings:
        costs: dict[Point, float] = {}

        def at(point: Point) -> Settings:
            return _changed(settings, {p: p.values[i] for p, i in zip(free, point, strict=True)})

        def cost(point: Point) -> float:
            if point not in costs:
                costs[point] = self.objective.cost(at(point))
            return costs[point]

        start = tuple(one.values.index(one.value) for one in free)
        # Two values are neighbours whatever they mean.
        is_ordered = all(len(one.values) == 2 or not isinstance(one.value, str) for one in free)
        cost(start)
        self.strategy(Grid(tuple(len(one.values) for one in free), start, is_ordered, cost))
        return self._cheapest([settings, at(min(costs, key=cost))])

    def _cheapest(self, candidates: Sequence[Settings]) -> Settings:
        """The first, unless another is clearly cheaper."""
        first, best = candidates[0], min(candidates, key=self.objective.cost)
        gains = self.objective.cost(best) * _LEAST_GAIN < self.objective.cost(first)
        return best if gains else first


def _changed(settings: Settings, values: Mapping[Parameter, Setting]) -> Settings:
    """In the one spelling that all equal settings share: sorted, and without defaults."""
    changed = dict(settings)
    for parameter, value in values.items():
        changed[parameter.key] = value
        if value == parameter.default:
            del changed[parameter.key]
    return tuple(sorted(changed.items()))
