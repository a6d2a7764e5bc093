"""Python's integers from 2**63 to 2**64 - 1, such as a hash that Numba hands back.

One is kept as a `uint64`, with `WIDE` among its other types. What reduces it is computed in those
bits. Any other arithmetic gets it as a polynomial, and so is exact or raises as for any Python int.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ndport.translator.frontend.core.values import (
    NumberType,
    Scalar,
    Value,
    View,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    python_int,
    scalar,
    with_types,
)
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, FLOAT, INT, TRUE, Expr
from ndport.translator.ir.facts import compare

Rule = Callable[[Sequence[Value], Mapping[str, Value]], Value]

UNSIGNED = np.dtype(np.uint64)
WIDE = NumberType(UNSIGNED, weak=True, is_large=True)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_DIVISIONS = ("mod", "imod", "floordiv", "ifloordiv")
_IN_BITS = (*_DIVISIONS, "rshift", "irshift", "and_", "iand", "or_", "ior", "xor", "ixor")


def as_python(number: Scalar) -> Value:
    """A `uint64` as `.item()` gives it."""
    fits = ops.op("lt", number.expr, ops.const(2**63, UNSIGNED))
    narrow = NumberType(INT, weak=True, is_large=True)
    return with_types(Scalar(number.expr, False), {narrow: fits, WIDE: ops.negate(fits)})


def condition_of(number: Scalar) -> Expr:
    """That it is a Python int, if it may be a wide one. `call` serves the smaller ones too."""
    kinds = {kind: x for kind, x in number.other_types if kind.weak and not kind.is_guess}
    if not any(kind.is_wide for kind in kinds):
        return FALSE
    conditions = list(kinds.values())
    return TRUE if ops.negate(conditions[0]) in conditions else ops.any_of(*conditions)


def unmarked(number: Scalar) -> Scalar:
    """A `uint64` where it is wide, which is how NumPy takes it."""
    return replace(number, other_types=tuple(x for x in number.other_types if not x[0].is_wide))


def known_wide(number: Scalar) -> Scalar:
    """The operand of `call` in the case that `condition_of` holds."""
    return Scalar(number.expr, True)


def is_wide(value: Value) -> bool:
    return isinstance(value, Scalar) and value.weak and value.dtype == UNSIGNED


def call(
    ev: State, path: str, rule: Rule, operands: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Apply an operator or a builtin to operands of which some may be wide."""
    if not any(map(is_wide, operands)):
        return rule(operands, keywords)
    name = path.rpartition(".")[2]

    def applied(change: Callable[[Scalar], Value]) -> Value:
        return rule([change(x) if is_wide(x) else x for x in operands], keywords)

    def strong(number: Scalar) -> Value:
        return Scalar(number.expr, False)

    def as_float(number: Scalar) -> Value:
        return Scalar(ops.cast(number.expr, FLOAT), True)

    if path.startswith("builtins."):
        return applied(_polynomial)
    if not all(isinstance(x, View) or is_number(x) for x in operands):
        return applied(strong)
    are_pythons = all(map(is_weak, operands))
    if name in _COMPARISONS:
        result = applied(strong)
        return scalar(expr_of(result), weak=True) if are_pythons else result
    if name.endswith("truediv") or any(dtype_of(x).kind in "fc" for x in operands):
        return applied(as_float)
    if not are_pythons:
        return applied(strong if all(dtype_of(x) == UNSIGNED for x in operands) else _polynomial)
    if name not in _IN_BITS:
        return applied(_polynomial)
    signs = (compare("ge", ops.cast(expr_of(x), INT), 0) for x in operands if _may_be_signed(x))
    return ev.choose(
        ops.all_of(*signs), lambda: _in_bits(ev, name, rule, operands), lambda: applied(_polynomial)
    )


def _may_be_signed(number: Value) -> bool:
    return not (is_wide(number) or (type(number) is int and number >= 0))


def _polynomial(number: Scalar) -> Value:
    one = ops.const(1, UNSIGNED)
    half, last = (ops.cast(ops.op(name, number.expr, one), INT) for name in ("shr", "bitand"))
    return python_int(sizes.add(sizes.mul(half, 2), last))


def _in_bits(ev: State, name: str, rule: Rule, operands: Sequence[Value]) -> Value:
    """Of operands that are not negative."""
    bits = [x if type(x) is int else scalar(ops.cast(expr_of(x), UNSIGNED)) for x in operands]
    if name in _DIVISIONS:
        is_allowed = expr_of(ev.call("operator.ne", bits[1], 0))
        ev.check(is_allowed, "ZeroDivisionError", "integer division by zero", "test it first")
    result, right = rule(bits, {}), operands[1]
    is_small = not is_wide(right) and not (type(right) is int and right > 2**63)
    is_reduced = name.endswith("mod") or (name in ("and_", "iand") and right != 2**63)
    if isinstance(result, Scalar) and not (is_small and is_reduced):
        return as_python(result)
    return scalar(ops.cast(expr_of(result), INT), weak=True)
