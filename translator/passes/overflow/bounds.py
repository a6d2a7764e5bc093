"""Interval arithmetic whose ends are known twice: as numbers, and in the kernel's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from ndport.translator.ir.expressions import Var

WIDE = 2**63
# No array is longer, and no run of Python takes more steps.
LARGEST_COUNT = 2**48
_MOST_TERMS = 24

# (x, 1) stands for max(x, 0), (x, -1) for max(-x, 0), and (x, 0) for abs(x).
Factor: TypeAlias = tuple[Var, int]
Product: TypeAlias = tuple[Factor, ...]
Formula: TypeAlias = Mapping[Product, float]


@dataclass(frozen=True)
class Bound:
    """A limit on a distance from zero. `formula` is another, if the arguments decide one."""

    limit: int
    formula: Formula | None = None

    def __post_init__(self) -> None:
        if self.formula and len(self.formula) > _MOST_TERMS:
            object.__setattr__(self, "formula", None)

    @classmethod
    def of(cls, number: int) -> Bound:
        return cls(number, {(): float(number)} if number else {})

    def __add__(self, other: Bound) -> Bound:
        if self.formula is None or other.formula is None:
            return Bound(self.limit + other.limit)
        total = dict(self.formula)
        for product, scale in other.formula.items():
            total[product] = total.get(product, 0) + scale
        return Bound(self.limit + other.limit, total)

    def __mul__(self, other: Bound) -> Bound:
        if not (self.limit and other.limit):
            return NONE
        if self.formula is None or other.formula is None:
            return Bound(self.limit * other.limit)
        total: dict[Product, float] = {}
        for left, first in self.formula.items():
            for right, second in other.formula.items():
                product = _times(left, right)
                total[product] = total.get(product, 0) + first * second
        return Bound(self.limit * other.limit, total)

    def __truediv__(self, divisor: int) -> Bound:
        formula = self.formula and {p: scale / divisor for p, scale in self.formula.items()}
        return Bound(self.limit // divisor, formula)

    def __or__(self, other: Bound) -> Bound:
        """A bound on the larger of two distances."""
        limit = max(self.limit, other.limit)
        if self.formula is None or other.formula is None:
            return Bound(limit)
        first, second = self.formula, other.formula
        return Bound(
            limit, {p: max(first.get(p, 0), second.get(p, 0)) for p in {**first, **second}}
        )

    def __and__(self, other: Bound) -> Bound:
        """A bound on the smaller of two distances."""
        better, worse = sorted((self, other), key=lambda each: each.limit)
        return Bound(better.limit, worse.formula if better.formula is None else better.formula)


def _times(left: Product, right: Product) -> Product:
    if not (left and right):
        return left + right
    return tuple((var, 0) for var, _ in sorted(left + right, key=lambda each: each[0].serial))


NONE = Bound.of(0)


@dataclass(frozen=True)
class Interval:
    """The integers from `-below` to `above`, so that it always holds zero."""

    below: Bound
    above: Bound

    @classmethod
    def of(cls, number: int) -> Interval:
        return cls(Bound.of(max(-number, 0)), Bound.of(max(number, 0)))

    @property
    def reach(self) -> Bound:
        return self.below | self.above

    @property
    def limit(self) -> int:
        return max(self.below.limit, self.above.limit)

    @property
    def fits(self) -> bool:
        return self.below.limit <= WIDE and self.above.limit < WIDE

    def __neg__(self) -> Interval:
        return Interval(self.above, self.below)

    def __add__(self, other: Interval) -> Interval:
        return Interval(self.below + other.below, self.above + other.above)

    def __mul__(self, other: Interval) -> Interval:
        return Interval(
            self.above * other.below | self.below * other.above,
            self.above * other.above | self.below * other.below,
        )

    def __or__(self, other: Interval) -> Interval:
        return Interval(self.below | other.below, self.above | other.above)

    def in_64_bits(self) -> Interval:
        """For a value that is known to fit."""
        return Interval(self.below & ANY.below, self.above & ANY.above)


ANY = Interval(Bound(WIDE), Bound(WIDE - 1))
ZERO = Interval(NONE, NONE)
