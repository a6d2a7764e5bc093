"""Conditions on a manifest's sizes, such as `N % 2 == 0`. They are parsed, and never run."""

import ast
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ndport.translator.manifest.shapes import MAX_LENGTH, ShapeError, bounded_value, extent_of

_COMPARISONS: Mapping[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def names_in_constraint(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def holds(text: str, values: Mapping[str, Any]) -> bool | None:
    """None if the text is more than comparisons of whole-number arithmetic on `values`."""
    if len(text) > MAX_LENGTH:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(_value(ast.parse(text.strip(), mode="eval").body, values))
    except (SyntaxError, RecursionError, ShapeError, KeyError, TypeError, ValueError):
        return None


def _value(node: ast.expr, values: Mapping[str, Any]) -> Any:
    match node:
        case ast.BoolOp(kind, terms):
            return (all if isinstance(kind, ast.And) else any)(_value(t, values) for t in terms)
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand, values)
        case ast.Compare(first, kinds, others):
            sides = [_value(side, values) for side in (first, *others)]
            pairs = zip(kinds, sides, sides[1:], strict=False)
            return all(_COMPARISONS[type(kind)](left, right) for kind, left, right in pairs)
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return [_value(item, values) for item in items]
    return bounded_value(extent_of(node), values)
