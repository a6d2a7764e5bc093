"""What is known at one point of the kernel: proved facts, and examples that reach it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ndport.translator.analyses.monotonicity import on_every_trip
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import For
from ndport.translator.signature import Number


@dataclass(frozen=True)
class Sample:
    """Values with which a run at a declared preset certainly gets here."""

    preset: str
    values: Mapping[Var, Number]
    last_trips: bool  # follows loops to their last trip rather than their first


@dataclass(frozen=True)
class Knowledge:
    facts: Facts = field(default_factory=Facts)
    samples: tuple[Sample, ...] = ()
    tags: Mapping[Var, frozenset[int]] = field(default_factory=dict)  # of narrowed choices
    # Equal for two points exactly when every run that reaches the one reaches the other once.
    region: int = 0
    loops: tuple[int, ...] = ()  # the serial at which each enclosing run-time loop began
    ranges: tuple[For, ...] = ()  # the enclosing counted loops, without their bodies
    is_conditional: bool = False  # a run-time test decides whether this point is reached
    speculative: bool = False  # in a case that may never occur, so errors wait for run time

    def given(self, condition: Expr) -> Knowledge:
        samples = tuple(each for each in self.samples if evaluate(condition, each.values))
        return replace(self, facts=self.facts.assume(condition), samples=samples)

    def in_range(
        self, var: Var, bounds: tuple[Expr, Expr, Expr], descending: bool, may_leave: bool
    ) -> Knowledge:
        samples = []
        for sample in self.samples:
            start, stop, step = (evaluate(bound, sample.values) for bound in bounds)
            if start is None or stop is None or not step:
                continue
            if trips := range(int(start), int(stop), int(step)):
                value = trips[-1] if sample.last_trips and not may_leave else trips[0]
                samples.append(replace(sample, values={**sample.values, var: value}))
        facts = self.facts.in_range(var, *bounds, descending)
        ranges = (*self.ranges, For(var, *bounds, (), descending))
        return replace(self, facts=facts, samples=tuple(samples), ranges=ranges)

    def throughout(self, condition: Expr) -> Expr | None:
        """A condition without counters under which this one holds on every trip of every loop."""
        general: Expr | None = condition
        for loop in reversed(self.ranges):
            general = general and on_every_trip(general, loop, self.facts)
        return general

    def counterexample(self, condition: Expr) -> Sample | None:
        for sample in self.samples:
            holds = evaluate(condition, sample.values)
            if holds is not None and not holds:
                return sample
        return None

    def presets_against_and_for(self, condition: Expr) -> tuple[list[str], list[str]]:
        """Those at which the condition certainly breaks, and those at which it was seen to hold."""
        verdicts = [(each.preset, evaluate(condition, each.values)) for each in self.samples]
        against = dict.fromkeys(name for name, holds in verdicts if holds is not None and not holds)
        held = dict.fromkeys(name for name, holds in verdicts if holds and name not in against)
        return list(against), list(held)
