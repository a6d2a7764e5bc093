"""The part of a plan that works out sizes, as `ArgumentLayout.measure` does: the `Step` structs."""

from collections.abc import Collection

from ndport.runtime.python.calling.marshalling.argument_layout import ArgumentLayout
from ndport.runtime.python.calling.plans.tables import Row
from ndport.translator.signature import Extent

_OPERATORS = "+", "-", "*", "//", "%", "**", "min", "max"
_LITERAL, _REQUIRE, _PASS, _INFER = range(len(_OPERATORS), len(_OPERATORS) + 4)


class SizeSteps:
    """A call keeps its sizes in one array: the arrays' extents, the integers, and what follows."""

    def __init__(self, layout: ArgumentLayout, optional: Collection[str]) -> None:
        """`optional` names the sizes that a call may leave out."""
        self.count = 0
        self.steps: list[Row] = []
        self.positions = {x.name: self._reserve(len(x.shape or ()) or 1) for x in layout.given}
        self._constants = layout.signature.constants
        self._known: dict[Extent, int] = {
            each.name: self.positions[each.name] for each in layout.given if not each.is_pointer
        }
        axes = [
            (extent, self.positions[each.name] + axis)
            for each in layout.given
            for axis, extent in enumerate(each.shape or ())
        ]
        for extent, position in axes:
            if isinstance(extent, str) and extent not in self._constants:
                self._known.setdefault(extent, position)
        for index, each in enumerate(layout.given):
            if each.name in optional:
                told = next(position for extent, position in axes if extent == each.name)
                self.steps.append((_INFER, index, told, 0))
        for extent, position in axes:
            if (wanted := self.position(extent)) != position:
                self.steps.append((_REQUIRE, 0, wanted, position))
        for symbol in layout.symbols:
            self.pass_on(symbol.name, layout.cells[symbol.name])

    def position(self, extent: Extent) -> int:
        """Adds the steps that compute it, unless some have."""
        if extent not in self._known:
            if isinstance(extent, tuple):
                kind, operands = _OPERATORS.index(extent[0]), [*map(self.position, extent[1:])]
            else:
                value = self._constants[extent] if isinstance(extent, str) else extent
                kind, operands = _LITERAL, [int(value), 0]
            self._known[extent] = self._reserve(1)
            self.steps.append((kind, self._known[extent], *operands))
        return self._known[extent]

    def pass_on(self, name: str, cell: int) -> None:
        self.steps.append((_PASS, cell, self.position(name), 0))

    def _reserve(self, count: int) -> int:
        self.count += count
        return self.count - count
