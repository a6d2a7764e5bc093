"""The search for each nest's schedule.

Moves are tried in a fixed order, each on inner loops first. Of the forms that a move offers for a
loop, the cost model's cheapest is kept if it gains enough, and the next move starts from there.
Each such decision is a choice, which `tune` may overrule.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

from ndport.translator.analyses.estimates import typical_sizes
from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.statements import Body, For, Let, Program, While
from ndport.translator.passes.common.rewriting import map_procedure_bodies, map_values, rebuild
from ndport.translator.passes.machine import Machine
from ndport.translator.passes.schedule.cost_model import CostModel

Around: TypeAlias = tuple[For | While, ...]
_UNCHANGED = 0
_THREAD_COUNT = ops.op("thread_count")


@dataclass(frozen=True)
class Offer:
    """The forms that some statements may take, by the value of one parameter."""

    name: str
    values: Sequence[int]
    form: Callable[[int], Body | None]  # none if it is not legal
    # What the model is to price instead, if the form is not how one thread would run it.
    priced: Callable[[int], Body | None] | None = None
    novelty: float = 1.0  # of an added statement to a reader, which is less for a mere copy


class Search:
    def __init__(
        self,
        program: Program,
        choices: Choices,
        machine: Machine,
        will_peel: bool = False,
        threads: int | None = None,
    ) -> None:
        """`threads` is the count at which loops that are already cut for threads are priced."""
        self._threads = threads
        self._program, self.choices, self.machine = program, choices, machine
        self._will_peel = will_peel
        self._whole: Body = ()

    @cached_property
    def model(self) -> CostModel:
        program = self._program
        if (count := self._threads) is not None:
            program = map_procedure_bodies(program, partial(_on_threads, sizes.size(count)))
        return CostModel(typical_sizes(program), self.machine, self._will_peel)

    def enter(self, body: Body) -> None:
        """Begin a procedure, against which each of its nests is weighed."""
        self._whole = body
        vars(self).pop("_least", None)

    @cached_property
    def _least(self) -> float:
        """The cycles below which no gain is worth more code."""
        return max(
            self.model.cycles(self._whole) * self.machine.least_share, self.machine.least_cycles
        )

    def decide(
        self, offer: Offer, old: Body, origins: Sequence[Place], around: Around
    ) -> Body | None:
        """The chosen form, or none if the statements stay."""
        if not offer.values or not origins:
            return None
        price = partial(self.model.cycles, around=around)
        priced = offer.priced or offer.form
        old = (offer.priced and offer.priced(_UNCHANGED)) or old
        before, machine = price(old), self.machine
        best, least = _UNCHANGED, before - max(before * machine.least_gain, self._least)
        for value in offer.values if least > 0 else ():
            if (form := priced(value)) is None:
                return None
            # Readers and compilers pay for each statement.
            added = max(traverse.count(form) - traverse.count(old), 0) * offer.novelty
            if (cycles := price(form) * (1 + added * machine.statement_price)) < least:
                best, least = value, cycles * (1 - machine.least_further_gain)
        chosen = self.choices.of_nest(origins)(offer.name, best, (_UNCHANGED, *offer.values))
        return offer.form(chosen) if chosen else None


def _on_threads(count: Expr, body: Body) -> Body:
    def fixed(value: Expr) -> Expr:
        return count if value == _THREAD_COUNT else traverse.map_operands(value, fixed)

    return rebuild(body, lambda each: (map_values(each, fixed) if isinstance(each, Let) else each,))
