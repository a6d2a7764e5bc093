"""Limits on a kernel's arguments under which its integer arithmetic cannot overflow.

One test on entry stands for a test at every operation. It is used only if all presets pass it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial, reduce

from ndport.translator.ir import ops
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FLOAT, Const, Expr, Var
from ndport.translator.passes.overflow.bounds import LARGEST_COUNT, Bound, Product
from ndport.translator.signature import Number

# Below 2**62, so that a pass may add or subtract two such values.
MODEST = 4e18
# A kernel that cannot be translated again for a larger call must not turn away likely ones.
_LEAST_FIXED_LIMIT = 1e12
_SMALL_MULTIPLE = 2**10


class ArgumentLimits:
    def __init__(
        self,
        entry: ir.Procedure,
        extents: frozenset[Var],
        presets: Iterable[Mapping[str, Number]] | None,
        is_provisional: bool,
    ) -> None:
        """With `presets` of None, only extents are limited.

        A call that fails a provisional limit gets a translation of its own.
        """
        self._extents, self.is_provisional = extents, is_provisional
        self._presets = None if presets is None else list(presets)
        self._arrays = [Counter[Expr](each.shape) for each in entry.buffers]
        self._limits: dict[Product, float] = {}

    def for_sum(self, terms: Iterable[Bound], most: float = MODEST) -> dict[Product, float] | None:
        """Limits that keep a sum of such terms below `most`, if there are acceptable ones."""
        room, scales = most, dict[Product, float]()
        small = min(MODEST / 64, most / 8)  # such a term needs no limit
        for term in terms:
            if term.limit < small:
                room -= term.limit
            elif term.formula is None:
                return None
            else:
                for product, scale in term.formula.items():
                    if (known := scale * self._largest(product)) < small:
                        room -= known
                    else:
                        scales[product] = scales.get(product, 0) + scale
        if room <= 0 or () in scales:
            return None
        limits = dict.fromkeys(scales, _round_down(room / sum(scales.values())) if scales else 0)
        return limits if all(self._is_acceptable(*each) for each in limits.items()) else None

    def has(self, limits: Mapping[Product, float]) -> bool:
        return all(self._limits.get(each, math.inf) <= limit for each, limit in limits.items())

    def impose(self, limits: Mapping[Product, float]) -> None:
        # A new dict, so that a copy of this object is independent.
        self._limits = self._limits | {
            product: min(limit, self._limits.get(product, limit))
            for product, limit in limits.items()
        }

    def is_within_two_arrays(self, count: Bound) -> bool:
        """Whether a count is at most the product of two arrays' sizes, or a small multiple."""
        return count.limit <= _SMALL_MULTIPLE * LARGEST_COUNT or (
            count.formula is not None
            and all(self._arrays_in(product) <= 2 for product in count.formula)
            and sum(count.formula.values()) <= _SMALL_MULTIPLE
        )

    def _largest(self, product: Product) -> float:
        return (1, LARGEST_COUNT, math.inf)[int(min(self._arrays_in(product), 2))]

    def _arrays_in(self, product: Product) -> float:
        """How many of the arguments' sizes it takes to make up a product of extents."""
        missing, count = Counter[Expr](var for var, _ in product), 0
        if not missing.keys() <= self._extents:
            return math.inf
        while missing:
            rests = (missing - array for array in self._arrays)
            missing, count = min(rests, key=Counter.total), count + 1
        return count

    def _is_acceptable(self, product: Product, limit: float) -> bool:
        if limit < _LEAST_FIXED_LIMIT and not self.is_provisional:
            return False
        if self._presets is None:
            return all(var in self._extents for var, _ in product)
        return all(
            math.prod(_part(values.get(var.name, 0), sign) for var, sign in product) < limit
            for values in self._presets
        )

    def condition(self, given: "ArgumentLimits | None" = None) -> Expr:
        """That the limits beyond those given are met, in floats, which cannot overflow."""
        limits = {p: x for p, x in self._limits.items() if not (given and given.has({p: x}))}
        merged: dict[Product, float] = {}
        for product, limit in limits.items():
            (var, sign), *others = product
            if not others and ((var, -sign),) in limits:
                product = ((var, 0),)
            merged[product] = min(limit, merged.get(product, limit))
        return ops.all_of(*(self._test(*each) for each in merged.items()))

    def _test(self, product: Product, limit: float) -> Expr:
        value = reduce(partial(ops.op, "mul"), (ops.cast(var, FLOAT) for var, _ in product))
        if product[0][1] < 0:
            return ops.op("gt", value, Const(-limit, FLOAT))
        if any(sign == 0 and var not in self._extents for var, sign in product):
            value = ops.op("abs", value)
        return ops.op("lt", value, Const(limit, FLOAT))


def _part(number: Number, sign: int) -> float:
    return max(sign * number.real, 0) if sign else abs(number)


def _round_down(limit: float) -> float:
    """To one digit, which reads well."""
    exponent = math.floor(math.log10(limit))
    return float(f"{int(limit / 10.0**exponent)}e{exponent}")
