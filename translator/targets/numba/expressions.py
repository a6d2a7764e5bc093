"""Expressions for Numba, each with the dtype that it has in the IR.

Numba computes with narrow integers in 64 bits, takes a literal for an int64 or a float64, and
assumes that signed sums do not overflow. So results are cast back, and literals carry their type.
"""

import math

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    Const,
    DType,
    Expr,
    Load,
    Op,
    Select,
)
from ndport.translator.targets.common.arithmetic import cancelled_offset
from ndport.translator.targets.common.breaks import called, indexed, listed
from ndport.translator.targets.common.expressions import (
    Binding,
    Code,
    ExpressionPrinter,
    as_logic,
    digits,
    joined,
    truncation_type,
)
from ndport.translator.targets.common.support import Support
from ndport.translator.targets.common.survey import Survey
from ndport.translator.targets.numba.text import tuple_of

SUPPORT = "numba/support.py.j2"
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE = {"bitand": " & ", "bitor": " | ", "bitxor": " ^ "}
_FROM_MATH = ("erf", "erfc", "lgamma", "tgamma")
_INVERSES = ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")


def type_name(dtype: DType) -> str:
    return "np.bool_" if dtype == BOOL else f"np.{dtype.name}"


def new_support() -> Support:
    """Its sections are named as their routines are, with a leading underscore."""
    return Support(SUPPORT, lambda dtype: {"T": type_name(dtype)})


class NumbaExpressions(ExpressionPrinter):
    times = " * "
    division_floors = True
    negation = Binding.PREFIX

    def __init__(self, survey: Survey, support: Support) -> None:
        super().__init__(survey)
        self.support = support

    def type_name(self, dtype: DType) -> str:
        return type_name(dtype)

    def shape(self, extents: tuple[Expr, ...]) -> str:
        texts = list(map(self.text, extents))
        return texts[0] if len(texts) == 1 else tuple_of(texts)

    def constant(self, value: Const) -> Code:
        number, dtype = value.value, value.dtype
        match dtype.kind:
            case "b":
                return Code(str(bool(number)))
            case "c":
                text = called("complex", _real(number.real, FLOAT), _real(number.imag, FLOAT))
            case "f":
                text = _real(number.real, dtype)
            case _:
                text = str(number)
        if dtype not in (INT, FLOAT, COMPLEX):
            return self._converted(Code(text), dtype)
        return Code(text, Binding.PREFIX if text[0] == "-" else Binding.ATOM)

    def element(self, element: Load) -> str:
        name = self.names[element.buffer]
        if (offset := cancelled_offset(element)) is not None:
            return indexed(f"{name}.flat", self.text(offset))
        return indexed(name, listed(*map(self.text, element.indices)) or "()")

    def _converted(self, code: Code, dtype: DType) -> Code:
        return Code(called(type_name(dtype), code.text))

    def _routine(self, section: str, value: Op) -> Code:
        return self.call(self.support.use(f"_{section}", value.args[0].dtype), *value.args)

    def cast(self, value: Expr, dtype: DType) -> Code:
        if value.dtype.kind == "f" and dtype.kind in "iu":
            via = truncation_type(dtype)
            code = self.call(self.support.use("_trunc", via), value)
            return code if via == dtype else self._converted(code, dtype)
        return self._converted(self.code(value), dtype)

    def select(self, value: Select) -> Code:
        if logic := as_logic(value):
            return self.operation(logic)
        condition, then = (self.operand(part, Binding.OR) for part in (value.condition, value.then))
        rest = joined(" else ", Binding.CHOICE, condition, self.text(value.otherwise))
        return joined(" if ", Binding.CHOICE, then, rest.text)

    def operation(self, value: Op) -> Code:
        name, args = value.name, value.args
        kind = args[0].dtype.kind
        if name in _COMPARISONS:
            left, right = (self.operand(_widened(arg), Binding.SUM) for arg in args)
            return joined(f" {_COMPARISONS[name]} ", Binding.COMPARISON, left, right)
        if name == "not":
            return Code("not " + self.operand(args[0], Binding.ATOM), Binding.NOT)
        if kind == "b":
            binding = Binding.AND if name == "and" else Binding.OR
            codes = map(self.code, args)
            texts = (c.text if c.binding == binding else c.at(Binding.NOT) for c in codes)
            return joined(f" {name} ", binding, *texts)
        if name in ("float_bits", "bits_float"):
            number = self._converted(self.code(args[0]), args[0].dtype).text
            return Code(f"{number}.view({type_name(value.dtype)})")
        if name == "opaque":
            return self.code(args[0])
        if name == "modulus":
            return self.call("np.hypot", *args)
        if name == "ratio":
            return self._routine(name, value)
        if kind in "iu":
            return self._integer(value)
        if kind == "c" and name in ("mul", "div", "pow"):
            return self._routine(f"c{name}", value)
        if name in ("add", "sub", "mul", "div", "neg"):
            return self.arithmetic(value)
        if name in ("floordiv", "mod", "min", "max", "fmin", "fmax"):
            return self._routine(name, value)
        if name in ("real", "imag"):
            return Code(f"{self.operand(args[0], Binding.ATOM)}.{name}")
        if name == "pow":
            base, exponent = (self.operand(arg, Binding.ATOM) for arg in args)
            return joined(" ** ", Binding.PREFIX, base, exponent)
        if name in ("abs", "complex"):
            return self.call(name, *args)
        if kind == "c" and name in ("tan", "tanh"):  # Numba's ufuncs overflow to NaN
            return self.call(f"cmath.{name}", *args)
        if name in _FROM_MATH:
            return self.call(f"math.{name.removeprefix('t')}", *args)
        return self.call(f"np.arc{name[1:]}" if name in _INVERSES else f"np.{name}", *args)

    def _integer(self, value: Op) -> Code:
        name, dtype = value.name, value.dtype
        args = tuple(map(_widened, value.args))
        match name, args:
            case "min" | "max", _:
                return self.call(name, *value.args)
            case "quot" | "rem", (left, right):
                code = self.infix(left, " // " if name == "quot" else " % ", right, Binding.PRODUCT)
            case "bitand" | "bitor" | "bitxor", (left, right):
                first, second = (self.operand(arg, Binding.PREFIX) for arg in args)
                code = joined(_BITWISE[name], Binding.BITS, first, second)
            case "invert", (inner,):
                code = Code("~" + self.operand(inner, Binding.PREFIX), Binding.PREFIX)
            case "shl" | "shr", (left, Const(int(count))) if 0 <= count < 8 * dtype.itemsize:
                sign = "<<" if name == "shl" else ">>"
                code = Code(f"{self.operand(left, Binding.PREFIX)} {sign} {count}", Binding.BITS)
            case "add" | "sub" | "mul" | "neg", _ if dtype != INT or name == "mul":
                code = self.arithmetic(Op(name, args, dtype))
            case _:
                return self._routine({"pow": "power", "fmod": "remainder"}.get(name, name), value)
        return code if dtype.itemsize == 8 else self._converted(code, dtype)


def _widened(value: Expr) -> Expr:
    """A narrow integer constant as a plain literal, for an operator that widens it anyway."""
    is_narrow = value.dtype.kind in "iu" and value.dtype.itemsize < 8
    return ops.cast(value, INT) if is_narrow and isinstance(value, Const) else value


def _real(number: float, dtype: DType) -> str:
    if not math.isfinite(number):
        return ("-" if math.copysign(1, number) < 0 else "") + f"np.{abs(number)}"
    # Python reads a float32 through a double, and the second rounding may pick a neighbour.
    short = digits(number, dtype)
    return short if float(dtype.type(float(short))) == number else repr(number)
