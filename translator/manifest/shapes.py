"""Shape expressions such as `(N + 1, 2 * M)`. They are parsed, and never run."""

from collections.abc import Iterable, Iterator, Mapping

from ndport.translator.signature import EXTENT_OPERATORS, Extent, extent_text
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_expression

MAX_RANK = 15  # Fortran's limit
MAX_LENGTH = 500
_LARGEST = 2**63 - 1
# A length is whole, so a `/` is meant to be exact.
_OPERATORS = {"+": "+", "-": "-", "*": "*", "/": "//", "//": "//", "%": "%", "**": "**"}


class ShapeError(ValueError):
    """Why a text is not a shape, or why a shape has no value."""


def parse_shape(text: str) -> tuple[Extent, ...]:
    if len(text) > MAX_LENGTH:
        raise ShapeError(f"a shape may be at most {MAX_LENGTH} characters long")
    try:
        tree = parse_expression(" ".join(text.split()))
        axes = tree.elts if isinstance(tree, py.Tuple | py.List) else [tree]
        if len(axes) > MAX_RANK:
            raise ShapeError(f"an array may have at most {MAX_RANK} axes")
        return tuple(extent_of(axis) for axis in axes)
    except (SyntaxError, RecursionError):
        raise ShapeError(f"`{text}` is not a tuple of sizes") from None


def extent_of(node: py.Expr) -> Extent:
    match node:
        case py.Name(name):
            return name
        case py.Constant(int() | float() as value) if abs(value) <= _LARGEST and value % 1 == 0:
            return int(value)
        case py.UnaryOp("+", operand):
            return extent_of(operand)
        case py.UnaryOp("-", operand):
            return "-", 0, extent_of(operand)
        case py.BinOp(left, operator, right) if operator in _OPERATORS:
            return _OPERATORS[operator], extent_of(left), extent_of(right)
        case py.Call(py.Name("min" | "max" as name), [first, *others], []) if others:
            extent = extent_of(first)
            for other in others:
                extent = name, extent, extent_of(other)
            return extent
    raise ShapeError(f"`{node.text}` is not whole-number arithmetic on sizes")


def shape_text(shape: Iterable[Extent]) -> str:
    """The text that `parse_shape` reads as this shape."""
    axes = [extent_text(extent) for extent in shape]
    return f"({', '.join(axes)}{',' * (len(axes) == 1)})"


def names_in(extents: Iterable[Extent]) -> Iterator[str]:
    for extent in extents:
        if isinstance(extent, str):
            yield extent
        elif isinstance(extent, tuple):
            yield from names_in(extent[1:])


def bounded_value(extent: Extent, sizes: Mapping[str, int]) -> int:
    """The extent's value, provided that 64-bit arithmetic reaches it."""
    if not isinstance(extent, tuple):
        return sizes[extent] if isinstance(extent, str) else extent
    operator = extent[0]
    left, right = bounded_value(extent[1], sizes), bounded_value(extent[2], sizes)
    if operator in ("//", "%") and right == 0:
        raise ShapeError("divides by zero")
    if operator == "**" and right < 0:
        raise ShapeError("has a negative exponent")
    is_huge_power = operator == "**" and abs(left) > 1 and right > 63
    if is_huge_power or abs(value := EXTENT_OPERATORS[operator](left, right)) > _LARGEST:
        raise ShapeError("does not fit in 64 bits")
    return value
