"""Where Python's floats and the `math` module raise, while IEEE 754 gives infinity or NaN.

A test is on the operands where it can be, so that it may leave a loop without the operation.
NaN passes every test, as it does in Python.
"""

import math
from typing import NamedTuple

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.float_ranges import float_range
from ndport.translator.frontend.numpy.arithmetic.formulas import classify, op
from ndport.translator.frontend.numpy.operands.convert import reusable
from ndport.translator.ir.expressions import FALSE, INT, TRUE, Cast, Expr, Op
from ndport.translator.ir.facts import compare
from ndport.translator.ir.ops import all_of, any_of, negate

_LARGEST = math.nextafter(math.inf, 0)
_USE_NUMPY = "test the operands first, or use NumPy's function, which gives NaN or infinity"


class _Interval(NamedTuple):
    least: float
    most: float


_POSITIVE = _Interval(math.ulp(0), math.inf)
_DOMAINS = {
    "sqrt": _Interval(0, math.inf),
    **dict.fromkeys(("log", "log2", "log10"), _POSITIVE),
    "log1p": _Interval(math.nextafter(-1, 0), math.inf),
    **dict.fromkeys(("sin", "cos", "tan"), _Interval(-_LARGEST, _LARGEST)),
    **dict.fromkeys(("asin", "acos"), _Interval(-1, 1)),
    "acosh": _Interval(1, math.inf),
    "atanh": _Interval(math.nextafter(-1, 0), math.nextafter(1, 0)),
}
# The finite arguments whose result is finite.
_RANGES = {
    **dict.fromkeys(("exp", "expm1"), _Interval(-math.inf, 709.782712893384)),
    "exp2": _Interval(-math.inf, math.nextafter(1024, 0)),
    **dict.fromkeys(("sinh", "cosh"), _Interval(-710.4758600739439, 710.4758600739439)),
}
MAY_RAISE = frozenset((*_DOMAINS, *_RANGES, "gamma", "lgamma", "fmod", "pow", "atan", "tanh"))


def _forbid(b: Builder, condition: Expr, exception: str, text: str) -> None:
    if condition != FALSE:
        b.check(negate(condition), exception, text, _USE_NUMPY)


def is_zero(b: Builder, x: Expr) -> Expr:
    if isinstance(x, Cast) and x.value.dtype == INT:
        return compare("eq", x.value, 0)
    if x.dtype.kind == "f":
        least, most = float_range(b, x)
        if least > 0 or most < 0:
            return FALSE
    return op("eq", x, 0)


def _beyond(name: str, x: Expr, limit: float) -> Expr:
    """`x > limit` or `x < limit`, spelled with a round number if one is next to the limit."""
    if abs(limit) == _LARGEST:
        return op("eq", x, math.copysign(math.inf, limit))
    outside = math.nextafter(limit, math.inf if name == "gt" else -math.inf)
    return op(name[0] + "e", x, outside + 0.0) if outside.is_integer() else op(name, x, limit)


def _outside(b: Builder, x: Expr, allowed: _Interval) -> Expr:
    least, most = float_range(b, x)
    below, above = least < allowed.least, most > allowed.most
    if below and above and allowed.least == -allowed.most:
        return _beyond("gt", op("abs", x), allowed.most)
    return any_of(
        _beyond("lt", x, allowed.least) if below else FALSE,
        _beyond("gt", x, allowed.most) if above else FALSE,
    )


def _is_whole(x: Expr) -> Expr:
    return TRUE if isinstance(x, Cast) and x.value.dtype == INT else op("eq", op("floor", x), x)


def check_divisor(b: Builder, divisor: Expr) -> None:
    text = "division of Python floats by zero"
    rewrite = "test the divisor first, or use np.divide, which gives infinity or NaN"
    b.check(negate(is_zero(b, divisor)), "ZeroDivisionError", text, rewrite)


def finite(b: Builder, result: Expr, operands: list[Expr], function: str) -> Expr:
    """The result, after a test that finite operands have not made it infinite."""
    is_bounded = result.dtype.kind == "f" and all(map(math.isfinite, float_range(b, result)))
    if is_bounded or b.in_library:
        return result
    if not (isinstance(result, Op) and result.name in ("mul", "div")):
        result = reusable(b, result)
    overflows = all_of(classify("isinf", result), *(classify("isfinite", x) for x in operands))
    _forbid(b, overflows, "OverflowError", f"the result of {function} is too large")
    return result


def check_power(b: Builder, base: Expr, exponent: Expr, at_zero: str) -> None:
    """The operands of a real power. `at_zero` is what zero to a negative power raises."""
    if float_range(b, exponent)[0] < 0:
        negative = all_of(op("lt", exponent, 0), classify("isfinite", exponent))
        _forbid(b, all_of(is_zero(b, base), negative), at_zero, "zero has no negative power")
    if float_range(b, base)[0] < 0:
        fractional = all_of(negate(_is_whole(exponent)), classify("isfinite", exponent))
        is_complex = all_of(op("lt", base, 0), classify("isfinite", base), fractional)
        b.check(
            negate(is_complex),
            "ValueError",
            "a negative Python number to a fractional power is complex",
            "write complex(x) ** p for the complex power, or np.power(x, p) for NaN",
        )


def check_complex_power(b: Builder, base: Expr, exponent: Expr) -> None:
    forbidden = any_of(op("lt", op("real", exponent), 0), op("ne", op("imag", exponent), 0))
    text = "zero has no negative or complex power"
    _forbid(b, all_of(op("eq", base, 0), forbidden), "ZeroDivisionError", text)


def _domain(b: Builder, condition: Expr, function: str) -> None:
    _forbid(b, condition, "ValueError", f"the argument of {function} is outside its domain")


def check_real(b: Builder, name: str, operands: list[Expr], result: Expr) -> Expr:
    """The result of a function of `math`, after its tests."""
    function, x = f"math.{name}", operands[0]
    if name in _DOMAINS:
        for operand in operands:
            _domain(b, _outside(b, operand, _DOMAINS[name]), function)
    if name == "log" and len(operands) == 2:
        check_divisor(b, op("sub", operands[1], 1))
    elif name in _RANGES:
        overflows = all_of(_outside(b, x, _RANGES[name]), classify("isfinite", x))
        _forbid(b, overflows, "OverflowError", f"the result of {function} is too large")
    elif name in ("gamma", "lgamma"):
        is_pole = all_of(_outside(b, x, _POSITIVE), _is_whole(x))
        _domain(b, is_pole if name == "gamma" else all_of(is_pole, op("isfinite", x)), function)
    elif name == "fmod":
        y = operands[1]
        _domain(b, all_of(any_of(op("isinf", x), is_zero(b, y)), _are_numbers(x, y)), function)
    elif name == "pow":
        check_power(b, x, operands[1], "ValueError")
    return finite(b, result, operands, function) if name in ("gamma", "lgamma", "pow") else result


def _are_numbers(*values: Expr) -> Expr:
    return all_of(*(negate(op("isnan", x)) for x in values))


def check_complex(b: Builder, name: str, operands: list[Expr], result: Expr) -> Expr:
    """The result of a function of `cmath`, after its tests."""
    function, z = f"cmath.{name}", operands[0]
    real, imag = op("real", z), op("imag", z)
    if name in ("sin", "cos", "tan", "atan"):
        real, imag, name = imag, real, f"{name}h"  # the same function of i * z
    if name in ("log", "log10"):
        # With a base, Python looks only at the base.
        singular = (0, 1) if len(operands) == 2 else (0,)
        _domain(b, any_of(*(op("eq", operands[-1], each) for each in singular)), function)
    elif name == "atanh":
        _domain(b, all_of(op("eq", op("abs", real), 1), op("eq", imag, 0)), function)
    elif name in ("exp", "sinh", "cosh", "tanh"):
        turns = {"exp": op("gt", real, -math.inf), "tanh": op("isfinite", real)}
        _domain(b, all_of(op("isinf", imag), turns.get(name, _are_numbers(real))), function)
        if name != "tanh":
            return finite(b, result, operands, function)
    return result
