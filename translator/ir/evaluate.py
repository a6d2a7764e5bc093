"""The value of a scalar expression for given values of its variables."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import INT, Cast, Const, Expr, Op, Select, Size, Var

# Where Python's integers behave as int64 does, so that NumPy need not be asked.
_EXACT: dict[str, Callable[..., int | bool]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **dict.fromkeys(("floordiv", "quot"), lambda left, right: left // right if right else 0),
    **dict.fromkeys(("mod", "rem"), lambda left, right: left % right if right else 0),
    "min": min,
    "max": max,
}


def evaluate(value: Expr, values: Mapping[Var, int | float | bool]) -> int | float | bool | None:
    """None if the value needs memory or a variable that is not given, or is complex."""
    result = _Evaluator(values).visit(value)
    return None if isinstance(result, complex) else result


class _Evaluator:
    def __init__(self, values: Mapping[Var, int | float | bool]) -> None:
        self.values = values
        self.seen: dict[int, Any] = {}  # by identity: nested sizes share most of their nodes

    def visit(self, value: Expr) -> Any:
        if isinstance(value, Var):
            return self.values.get(value)
        if isinstance(value, Const):
            return value.value
        if id(value) not in self.seen:
            self.seen[id(value)] = self._compound(value)
        return self.seen[id(value)]

    def _compound(self, value: Expr) -> Any:
        match value:
            case Size():
                total = 0
                for monomial, term in value.terms:
                    for atom in monomial:
                        if (factor := self.visit(atom)) is None:
                            return None
                        term *= int(factor)
                    total += term
                return total
            case Op():
                return self._primitive(value)
            case Cast(inner, dtype) if (number := self.visit(inner)) is not None:
                return ops.const(
                    inner.dtype.type(ops.const(number, inner.dtype).value), dtype
                ).value
            case Select(condition, then, otherwise):
                chosen = self.visit(condition)
                return None if chosen is None else self.visit(then if chosen else otherwise)
        return None

    def _primitive(self, value: Op) -> Any:
        numbers = [self.visit(arg) for arg in value.args]
        if value.name in ("and", "or"):
            decisive = value.name == "or"
            if decisive in numbers:
                return decisive
            return None if None in numbers else not decisive
        if not numbers or None in numbers:
            return None
        if value.name in _EXACT and value.args[0].dtype == INT:
            return _EXACT[value.name](*map(int, numbers))
        constants = (ops.const(n, arg.dtype) for n, arg in zip(numbers, value.args, strict=True))
        folded = ops.op(value.name, *constants)
        return folded.value if isinstance(folded, Const) else None
