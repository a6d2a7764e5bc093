"""Limits on a kernel's arguments under which its integer arithmetic cannot overflow.

One test on entry stands for a test at every operation. It is used only if all presets pass it.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import partial, reduce

from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FLOAT, Const, Expr, Var
from ndport.translator.passes.overflow.bounds import LARGEST_COUNT, Bound, Product
from ndport.translator.signature import Number

# Below 2**62, so that a pass may add or subtract two such values.
MODEST = 4e18
# A kernel that cannot be translated again for a larger call must not turn away likely ones.
_LEAST_FIXED_LIMIT = 1e12


class ArgumentLimits:
    def __init__(
        self,
        entry: ir.Procedure,
        extents: Collection[Var],
        presets: Iterable[Mapping[str, Number]] | None,
        is_provisional: bool,
    ) -> None:
        """With `presets` of None, only extents are limited.

        A call that fails a provisional limit gets a translation of its own.
        """
        self._extents, self.is_provisional = extents, is_provisional
        self._presets = None if presets is None else list(presets)
        self._arrays = [sizes.atoms(sizes.mul(*each.shape), True) for each in entry.buffers]
        self._limits: dict[Product, float] = {}

    def for_sum(self, terms: Iterable[Bound]) -> dict[Product, float] | None:
        """Limits that keep a sum of such terms modest, if there are acceptable ones."""
        room, scales = MODEST, dict[Product, float]()
        for term in terms:
            if term.limit < MODEST / 64:
                room -= term.limit
            elif term.formula is None:
                return None
            else:
                for product, scale in term.formula.items():
                    if (known := scale * self._largest(product)) < MODEST / 64:
                        room -= known
                    else:
                        scales[product] = scales.get(product, 0) + scale
        if room <= 0 or () in scales:
            return None
        limits = dict.fromkeys(scales, _round_down(room / sum(scales.values())) if scales else 0)
        return limits if all(self._is_acceptable(*each) for each in limits.items()) else None

    def impose(self, limits: Mapping[Product, float]) -> None:
        for product, limit in limits.items():
            self._limits[product] = min(limit, self._limits.get(product, limit))

    def _largest(self, product: Product) -> float:
        factors = [var for var, _ in product]
        if not factors:
            return 1
        is_count = all(var in self._extents for var in factors) and any(
            all(factors.count(var) <= array.count(var) for var in factors) for array in self._arrays
        )
        return LARGEST_COUNT if is_count else math.inf

    def _is_acceptable(self, product: Product, limit: float) -> bool:
        if limit < _LEAST_FIXED_LIMIT and not self.is_provisional:
            return False
        if self._presets is None:
            return all(var in self._extents for var, _ in product)
        return all(
            math.prod(_part(values.get(var.name, 0), sign) for var, sign in product) < limit
            for values in self._presets
        )

    def condition(self) -> Expr:
        """That all limits are met. It computes in floats, which cannot overflow."""
        merged: dict[Product, float] = {}
        for product, limit in self._limits.items():
            (var, sign), *others = product
            if not others and ((var, -sign),) in self._limits:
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
