"""Where each argument of the C ABI comes from. It is worked out once for a translation."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ndport.translator.manifest.shapes import names_in
from ndport.translator.result_forms import Given, all_forms
from ndport.translator.signature import Argument, Signature, evaluate_extent, extent_text

MISS: Any = object()  # this code does not serve the call, and has written nothing
_MOST_ELEMENTS = 2**36


class ArgumentLayout:
    """Splits the arguments into those that a call gives, size symbols, and new outputs."""

    def __init__(self, signature: Signature, given: Sequence[str]) -> None:
        assert signature.returns is not None
        self.signature, self.returns = signature, signature.returns
        arguments = {each.name: each for each in signature.arguments}
        self.cells = {name: position for position, name in enumerate(arguments)}
        given = [*given, *filter(None, [self.returns.capacity])]
        self.given = [arguments.pop(name) for name in given]
        self.arrays = [(at, each) for at, each in enumerate(self.given) if each.is_pointer]
        self.outputs = [arguments.pop(name) for name in self.returns.outputs]
        hosts = self.returns.interrupt, self.returns.depth
        self.symbols = [each for each in arguments.values() if each.name not in hosts]
        shapes = (each.shape or () for each in signature.arguments)
        self.measured = {name for shape in shapes for name in names_in(shape)}
        # The arrays of which a part may be returned.
        self.viewed = {each.name for each in all_forms(self.returns) if isinstance(each, Given)}

    def key(self, values: Sequence[Any]) -> list[int]:
        """All that sizes depend on: the arrays' extents, and the integers that shapes name."""
        key: list[int] = []
        for argument, value in zip(self.given, values, strict=True):
            if argument.is_pointer:
                key += value.shape
            elif argument.name in self.measured:
                key.append(int(value))
        return key

    def sizes(self, key: Sequence[int]) -> dict[str, int]:
        """Every name that shapes use. Raises `ValueError` for an array of the wrong shape."""
        numbers, sizes = iter(key), dict(self.signature.constants)
        shapes: dict[Argument, tuple[int, ...]] = {}
        for argument in self.given:
            if argument.shape is not None:
                shapes[argument] = tuple(next(numbers) for _ in argument.shape)
            elif argument.name in self.measured:
                sizes[argument.name] = next(numbers)
        for argument, shape in shapes.items():
            for extent, length in zip(argument.shape or (), shape, strict=True):
                if isinstance(extent, str):
                    sizes.setdefault(extent, length)
        for argument, shape in shapes.items():
            if shape != (wanted := _shape(argument, sizes)):
                raise ValueError(_wrong_shape(argument, shape, wanted))
        return sizes

    def measure(self, key: Sequence[int]) -> list[int] | None:
        """The size symbols, then the outputs' extents. None if this code cannot serve them."""
        sizes = self.sizes(key)
        shapes = [_shape(output, sizes) for output in self.outputs]
        extents = [extent for shape in shapes for extent in shape or ()]
        if None in shapes or not all(0 <= extent < 2**63 for extent in extents):
            return None
        # The guard that such a size breaks would be tested only after the output is allocated.
        if any(math.prod(shape or ()) > _MOST_ELEMENTS for shape in shapes):
            return None
        return [*(sizes[symbol.name] for symbol in self.symbols), *extents]

    def output_shapes(self, measured: Sequence[int]) -> list[tuple[Argument, tuple[int, ...]]]:
        """Each output with its shape, from an answer of `measure`."""
        extents = iter(measured[len(self.symbols) :])
        return [(each, tuple(next(extents) for _ in each.shape or ())) for each in self.outputs]


def number_type(argument: Argument) -> type:
    """The type of the objects that stand for a scalar argument."""
    return argument.dtype.type if argument.typed else type(argument.dtype.type().item())


def _shape(argument: Argument, sizes: Mapping[str, int]) -> tuple[int, ...] | None:
    try:
        shape = tuple(evaluate_extent(extent, sizes) for extent in argument.shape or ())
    except ZeroDivisionError:
        return None
    return shape if all(isinstance(extent, int) for extent in shape) else None


def _wrong_shape(argument: Argument, shape: tuple[int, ...], wanted: tuple[int, ...] | None) -> str:
    declared = ", ".join(map(extent_text, argument.shape or ()))
    return f"`{argument.name}` has the shape {shape}, and must have ({declared}) = {wanted}"
