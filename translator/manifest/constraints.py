"""Conditions on a manifest's sizes, such as `N % 2 == 0`. They are parsed, and never run."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from ndport.translator.manifest.shapes import MAX_LENGTH, ShapeError, bounded_value, extent_of
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.parsing import parse_expression

_COMPARISONS: Mapping[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
}


def names_in_constraint(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def holds(text: str, values: Mapping[str, Any]) -> bool | None:
    """None if the text is more than comparisons of whole-number arithmetic on `values`."""
    if len(text) > MAX_LENGTH:
        return None
    try:
        return bool(_value(parse_expression(text), values))
    except (SyntaxError, RecursionError, ShapeError, KeyError, TypeError, ValueError):
        return None


def _value(node: py.Expr, values: Mapping[str, Any]) -> Any:
    match node:
        case py.BoolOp(kind, terms):
            return (all if kind == "and" else any)(_value(t, values) for t in terms)
        case py.UnaryOp("not", operand):
            return not _value(operand, values)
        case py.Compare(first, kinds, others):
            sides = [_value(side, values) for side in (first, *others)]
            pairs = zip(kinds, sides, sides[1:], strict=False)
            return all(_COMPARISONS[kind](left, right) for kind, left, right in pairs)
        case py.Tuple(items) | py.List(items) | py.Set(items):
            return [_value(item, values) for item in items]
    return bounded_value(extent_of(node), values)
