"""Shape expressions such as `(N + 1, 2 * M)`. They are parsed, and never run."""

import ast
import warnings
from collections.abc import Iterable, Iterator, Mapping

from ndport.translator.signature import EXTENT_OPERATORS, Extent

MAX_RANK = 15  # Fortran's limit
MAX_LENGTH = 500
_LARGEST = 2**63 - 1
_OPERATORS: Mapping[type[ast.operator], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "//",  # a length is whole, so the division is meant to be exact
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}


class ShapeError(ValueError):
    """Why a text is not a shape, or why a shape has no value."""


def parse_shape(text: str) -> tuple[Extent, ...]:
    if len(text) > MAX_LENGTH:
        raise ShapeError(f"a shape may be at most {MAX_LENGTH} characters long")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(text.split()), mode="eval").body
        axes = tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]
        if len(axes) > MAX_RANK:
            raise ShapeError(f"an array may have at most {MAX_RANK} axes")
        return tuple(extent_of(axis) for axis in axes)
    except (SyntaxError, RecursionError, MemoryError):
        raise ShapeError(f"`{text}` is not a tuple of sizes") from None


def extent_of(node: ast.expr) -> Extent:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(int() | float() as value) if abs(value) <= _LARGEST and value % 1 == 0:
            return int(value)
        case ast.UnaryOp(ast.UAdd(), operand):
            return extent_of(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return "-", 0, extent_of(operand)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)], extent_of(left), extent_of(right)
        case ast.Call(ast.Name("min" | "max" as name), [first, *others], []) if others:
            extent = extent_of(first)
            for other in others:
                extent = name, extent, extent_of(other)
            return extent
    raise ShapeError(f"`{ast.unparse(node)}` is not whole-number arithmetic on sizes")


def shape_text(shape: Iterable[Extent]) -> str:
    """The text that `parse_shape` reads as this shape."""
    return ast.unparse(ast.Tuple([_syntax(extent) for extent in shape]))


def _syntax(extent: Extent) -> ast.expr:
    if not isinstance(extent, tuple):
        return ast.Name(extent) if isinstance(extent, str) else ast.Constant(int(extent))
    name, left, right = extent[0], _syntax(extent[1]), _syntax(extent[2])
    if name in ("min", "max"):
        return ast.Call(ast.Name(name), [left, right], [])
    operators = {spelling: operator for operator, spelling in _OPERATORS.items()}
    return ast.BinOp(left, operators[name](), right)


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
