"""Polynomials and element offsets, arranged as a person would write them."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from math import gcd
from typing import TypeAlias

from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import Const, Expr, Load, Op, Size, Var
from ndport.translator.ir.traverse import variables


@dataclass(frozen=True)
class Product:
    """One term of a sum."""

    coefficient: int
    factors: "tuple[Expr | Sum, ...]" = ()


Sum: TypeAlias = list[Product]


def unclamped(extent: Expr) -> Expr:
    """An extent without its max(..., 0): where that matters, no element exists."""
    match extent:
        case Op("max", (inner, sizes.ZERO) | (sizes.ZERO, inner)):
            return inner
    return extent


def _divisions(*values: Expr) -> int:
    atoms = {atom for v in values if isinstance(v, Size | Op) for atom in sizes.atoms(v)}
    return sum(isinstance(atom, Op) and atom.name in ("floordiv", "quot") for atom in atoms)


def cancelled_offset(element: Load) -> Expr | None:
    """The element's offset, if that needs fewer divisions than its indices, as after a reshape."""
    shape = element.buffer.shape
    if len(shape) < 2 or not (before := _divisions(*element.indices)):
        return None
    offsets = [sizes.flat_index(s, element.indices) for s in (map(unclamped, shape), shape)]
    best = min(offsets, key=_divisions)
    return best if _divisions(best) < before else None


def times(left: Sum, right: Sum) -> Sum:
    if not left or not right:
        return []
    first, second = (part[0] if len(part) == 1 else Product(1, (part,)) for part in (left, right))
    product = Product(first.coefficient * second.coefficient, first.factors + second.factors)
    match product:
        case Product(1, (list() as only,)):
            return only
    return [product]


def plus(left: Sum, right: Sum) -> Sum:
    if left and right and not left[-1].factors and not right[-1].factors:
        constant = left[-1].coefficient + right[-1].coefficient
        return left[:-1] + right[:-1] + ([Product(constant)] if constant else [])
    return left + right


class Arranger:
    """Factors and orders polynomials: `(i - 1) * (N - 2) + j`, `i + 1`, `N - 1 - i`."""

    def __init__(self, counters: Container[Var]) -> None:
        self._counters = counters
        self._known: dict[Expr, Sum] = {}

    def polynomial(self, value: Expr) -> Sum:
        if isinstance(value, Const):
            return [Product(int(value.value.real))] if value.value else []
        if not isinstance(value, Size):
            return [Product(1, (value,))]
        known = self._known.get(value)
        if known is None:
            known = self._known[value] = self._ordered(self._factored(value))
        return known

    def offset(self, element: Load) -> Sum:
        if (cancelled := cancelled_offset(element)) is not None:
            return self.polynomial(cancelled)
        total: Sum = []
        for extent, index in zip(element.buffer.shape, element.indices, strict=True):
            if total:
                total = times(total, self.polynomial(unclamped(extent)))
            total = plus(total, self.polynomial(index))
        return total

    def count(self, shape: tuple[Expr, ...], unit: int = 1) -> Sum:
        total = [Product(unit)]
        for extent in shape:
            total = times(total, self.polynomial(extent))
        return total

    def _factored(self, value: Expr) -> Sum:
        terms = sizes.terms(value)
        uses = Counter(atom for monomial in terms for atom in dict.fromkeys(monomial))
        shared = max(uses, key=lambda atom: (uses[atom], self._varies(atom)), default=None)
        if shared is None or uses[shared] < 2:
            common = gcd(*terms.values())
            if common > 1 and len(uses) > 1 and len(terms) > 1:
                inner = sizes.from_terms({m: factor // common for m, factor in terms.items()})
                return [Product(common, (self.polynomial(inner),))]
            return [Product(factor, monomial) for monomial, factor in terms.items()]
        cofactor, rest = sizes.split(value, shared)
        extra, remainder = sizes.divide(rest, cofactor)
        if len(sizes.terms(remainder)) + len(sizes.terms(extra)) < len(sizes.terms(rest)):
            shared, rest = sizes.add(shared, extra), remainder
        if negative := all(factor < 0 for factor in sizes.terms(cofactor).values()):
            cofactor = sizes.neg(cofactor)
        product = times(self.polynomial(shared), self.polynomial(cofactor))
        return (times([Product(-1)], product) if negative else product) + self._factored(rest)

    def _varies(self, factor: Expr | Sum) -> bool:
        if isinstance(factor, list):
            return any(self._varies(part) for product in factor for part in product.factors)
        return any(var in self._counters for var in variables(factor))

    def _ordered(self, total: Sum) -> Sum:
        rising = any(product.coefficient > 0 and self._varies([product]) for product in total)

        def place(product: Product) -> tuple[int, int]:
            varies = self._varies([product])
            weight = -len(product.factors) - (abs(product.coefficient) > 1)
            if not product.factors:
                return 4, 0
            if product.coefficient > 0:
                return (0 if varies else 1), weight
            return (5 if varies and not rising else 3), weight

        products = [
            Product(p.coefficient, tuple(sorted(p.factors, key=lambda f: not self._varies(f))))
            for p in sorted(total, key=place)
        ]
        first = next((at for at, product in enumerate(products) if product.coefficient > 0), 0)
        return products[first : first + 1] + products[:first] + products[first + 1 :]
