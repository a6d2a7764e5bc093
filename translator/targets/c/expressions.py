"""Expressions in C."""

import math
from functools import reduce
from typing import Any

import numpy as np

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import (
    BOOL,
    FLOAT,
    Cast,
    Const,
    DType,
    Expr,
    Load,
    Op,
    Select,
    Var,
)
from ndport.translator.targets.common.breaks import called, enclosed, indexed
from ndport.translator.targets.common.expressions import (
    Binding,
    Code,
    ExpressionPrinter,
    as_logic,
    digits,
    joined,
    truncation_type,
    unwidened,
)
from ndport.translator.targets.common.support import Support
from ndport.translator.targets.common.survey import Survey

SUPPORT = "c/support.c.j2"
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BITWISE = {"bitand": "&", "bitor": "|", "bitxor": "^"}
_ROUTINES = (
    "floordiv",
    "mod",
    "min",
    "max",
    "fmin",
    "fmax",
    "larger",
    "smaller",
    "wrap",
    "ratio",
    "modulus",
)


def _is_literal(value: Expr) -> bool:
    """Whether C gives the value the type of a literal, which may be narrower than its dtype."""
    if isinstance(value, Select):
        return _is_literal(value.then) and _is_literal(value.otherwise)
    return isinstance(value, Const)


class CExpressions(ExpressionPrinter):
    times = " * "
    negation = Binding.PREFIX
    qualifiers = "static inline"  # of support routines

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.support = Support(SUPPORT, self._vocabulary)
        self.headers = {"stdint", "stdio", "stdlib"}
        self.results: tuple[Var, ...] = ()  # passed by address
        self.vector_calls: set[tuple[str, DType]] = set()

    def _vocabulary(self, dtype: DType) -> dict[str, Any]:
        real = ops.real_dtype(dtype)
        return {
            "inline": self.qualifiers,
            "T": self.type_name(dtype),
            "R": self.type_name(real),
            "U": f"uint{max(8 * dtype.itemsize, 32)}_t",
            "make": self.complex_maker(dtype) if dtype.kind == "c" else "",
            "fn": lambda name: self.function(name, dtype),
            "real_fn": lambda name: self.function(name, real),
            "double_fn": lambda name: self.function(name, FLOAT),
            "number": lambda value: self.text(ops.const(value, real)),
        }

    def type_name(self, dtype: DType) -> str:
        match dtype.kind:
            case "b":
                self.headers.add("stdbool")
                return "bool"
            case "f":
                return "float" if dtype.itemsize == 4 else "double"
            case "c":
                self.headers.add("complex")
                return self.complex_type(self.type_name(ops.real_dtype(dtype)))
        return f"{dtype.name}_t"

    def complex_type(self, part: str) -> str:
        return f"{part} complex"

    def complex_maker(self, dtype: DType) -> str:
        self.headers.add("complex")
        self.support.use("complex_makers")
        return "CMPLXF" if dtype.itemsize == 8 else "CMPLX"

    def function(self, name: str, dtype: DType) -> str:
        """The name of a function of the maths library."""
        self.headers.add("complex" if dtype.kind == "c" else "math")
        if name in ("isnan", "isinf", "isfinite"):
            return name
        prefix = "c" if dtype.kind == "c" and name != "conj" else ""
        return prefix + name + ("f" if ops.real_dtype(dtype).itemsize == 4 else "")

    def variable(self, var: Var) -> Code:
        name = super().variable(var)
        return Code("*" + name.text, Binding.PREFIX) if var in self.results else name

    def constant(self, value: Const) -> Code:
        number, dtype = value.value, value.dtype
        match dtype.kind:
            case "b":
                self.headers.add("stdbool")
                return Code("true" if number else "false")
            case "c":
                part = ops.real_dtype(dtype)
                parts = Const(number.real, part), Const(number.imag, part)
                return self.call(self.complex_maker(dtype), *parts)
            case "u":
                text = f"{number}u" if dtype.itemsize >= 4 else str(number)
            case "i" if dtype.itemsize >= 4 and number == np.iinfo(dtype).min:
                text = f"{dtype.name.upper()}_MIN"
            case "i":
                text = str(number)
            case _ if math.isfinite(number.real):
                text = digits(number.real, dtype) + ("f" if dtype.itemsize == 4 else "")
            case _:
                self.headers.add("math")
                sign = "-" if math.copysign(1, number.real) < 0 else ""
                text = sign + ("NAN" if math.isnan(number.real) else self._infinity(dtype))
                if dtype.itemsize == 8 and math.isnan(number.real):
                    return Code(f"(double){text}", Binding.PREFIX)
        return Code(text, Binding.PREFIX if text[0] == "-" else Binding.ATOM)

    @staticmethod
    def _infinity(dtype: DType) -> str:
        return "INFINITY" if dtype.itemsize == 4 else "HUGE_VAL"

    def element(self, element: Load) -> str:
        if len(element.indices) == 1:
            return indexed(self.names[element.buffer], self.text(unwidened(element.indices[0])))
        return indexed(self.names[element.buffer], self.sum(self.arranger.offset(element)).text)

    def truth_of_byte(self, element: Load) -> Code:
        return Code(called(self.support.use("is_true"), "&" + self.element(element)))

    def operand(self, value: Expr, binding: int) -> str:
        code = self.code(value)
        is_wide = value.dtype.kind in "iu" and value.dtype.itemsize == 8
        if is_wide and binding >= Binding.BITS and isinstance(value, Select) and _is_literal(value):
            code = self.converted(code, value.dtype)
        return code.at(binding)

    def converted(self, code: Code, dtype: DType) -> Code:
        return Code(enclosed(self.type_name(dtype)) + code.at(Binding.PREFIX), Binding.PREFIX)

    def cast(self, value: Expr, dtype: DType) -> Code:
        if value.dtype.kind == "f" and dtype.kind in "iu":
            via = truncation_type(dtype)
            code = self.call(self.support.use("trunc", via), value)
            return code if via == dtype else self.converted(code, dtype)
        if value.dtype == BOOL and dtype.kind == "f" and self.in_vector_loop:
            # GCC 12 vectorises this choice, but not always the conversion.
            return self.select(Select(value, ops.const(1, dtype), ops.const(0, dtype)))
        return self.converted(self.code(value), dtype)

    def select(self, value: Select) -> Code:
        if logic := as_logic(value):
            return self.operation(logic)
        condition, then = (self.operand(part, Binding.OR) for part in (value.condition, value.then))
        arms = joined(" : ", Binding.CHOICE, then, self.text(value.otherwise))
        return joined(" ? ", Binding.CHOICE, condition, arms.text)

    def operation(self, value: Op) -> Code:
        name, args = value.name, value.args
        if not args:
            return self.call(self.support.use(name))
        dtype = args[0].dtype
        if name in _COMPARISONS:
            # Compilers suspect a mistake in `!a == b`.
            binding = Binding.ATOM if dtype == BOOL else Binding.SUM
            left, right = (self._compared(unwidened(arg), binding) for arg in args)
            return joined(f" {_COMPARISONS[name]} ", Binding.COMPARISON, left, right)
        if name in ops.CONVERSIONS:
            return self.call(self.support.use(name), *args)
        if name == "bits_float":
            return self.call(self.support.use(name, value.dtype), *args)
        if name.startswith("tame_"):
            self.vector_calls.add((name.removeprefix("tame_"), dtype))
            return self.call(self.support.use(name, dtype), *args)
        if name in _ROUTINES or name == "float_bits":
            return self.call(self.support.use(name, dtype), *args)
        if dtype == BOOL:
            return self._logic(value)
        if dtype.kind in "iu":
            return self._integer(value)
        if dtype.kind == "c" and name in ("mul", "div", "pow"):
            return self.call(self.support.use(f"c{name}", dtype), *args)
        if name in ("add", "sub", "mul", "div", "neg"):
            return self.arithmetic(value)
        if name == "fmod":
            return self.call(self.support.use(name, dtype), *args)
        if name == "signbit":  # the macro does not vectorise
            one = ops.const(1, dtype)
            return self.code(ops.op("lt", ops.op("copysign", one, *args), ops.const(0, dtype)))
        if name == "complex":
            return self.call(self.complex_maker(value.dtype), *args)
        if self.in_vector_loop and dtype.kind == "f":
            self.vector_calls.add((name, dtype))
        name = "fabs" if name == "abs" and dtype.kind == "f" else name
        code = self.call(self.function(name, dtype), *args)
        # This one answers with any non-zero number.
        return self.converted(code, BOOL) if name == "isinf" else code

    def _compared(self, value: Expr, binding: int) -> str:
        """GCC warns of a widened unsigned complement in a comparison, unless a call hides it."""
        inner = value
        casts: list[DType] = []
        while isinstance(inner, Cast) and inner.value.dtype.kind in "iu":
            inner, casts = inner.value, [inner.dtype, *casts]
        is_unsigned = inner.dtype.kind == "u"
        flipped = _complemented(inner) if is_unsigned and isinstance(inner, Op) else None
        if flipped is None or not (casts or isinstance(flipped, Cast)):
            return self.operand(value, binding)
        code = self.call(self.support.use("flip_bits", inner.dtype), flipped)
        return reduce(self.converted, casts, code).at(binding)

    def _logic(self, value: Op) -> Code:
        if value.name == "not":
            return Code("!" + self.operand(value.args[0], Binding.PREFIX), Binding.PREFIX)
        binding, sign = (Binding.AND, " && ") if value.name == "and" else (Binding.OR, " || ")
        codes = map(self.code, value.args)
        texts = (c.text if c.binding == binding else c.at(Binding.NOT) for c in codes)
        return joined(sign, binding, *texts)

    def _integer(self, value: Op) -> Code:
        name, args, dtype = value.name, value.args, value.dtype
        promoted = dtype.itemsize < 4  # C computes in `int`, and a cast wraps the result
        if promoted and dtype.kind == "u" and (flipped := _complemented(value)):
            # GCC warns of a comparison with any other spelling, and of this one under a cast.
            return self.infix(ops.const(-1, dtype), " - ", flipped, Binding.SUM)
        match name, args:
            case "quot" | "rem", (left, right):
                return self.infix(left, " / " if name == "quot" else " % ", right, Binding.PRODUCT)
            case "bitand" | "bitor" | "bitxor", (left, right):
                chained = isinstance(left, Op) and left.name == name
                first = self.text(left) if chained else self._mask(left)
                return joined(f" {_BITWISE[name]} ", Binding.BITS, first, self._mask(right))
            case "invert", (inner,):
                return Code("~" + self.operand(inner, Binding.PREFIX), Binding.PREFIX)
            case "shl" | "shr", (left, Const(int(count))) if 0 <= count < 8 * dtype.itemsize and (
                name == "shr" or dtype.kind == "u"
            ):
                sign = "<<" if name == "shl" else ">>"
                code = Code(f"{self.operand(left, Binding.PREFIX)} {sign} {count}", Binding.BITS)
                promoted &= name == "shl"
            case "add" | "sub" | "mul" | "neg", _ if self.wraps(name, dtype):
                code = self.arithmetic(value)
            case _:
                routine = {"pow": "power", "fmod": "remainder"}.get(name, name)
                return self.call(self.support.use(routine, dtype), *args)
        return self.converted(code, dtype) if promoted else code

    def _mask(self, value: Expr) -> str:
        text = self.operand(value, Binding.PREFIX)
        if isinstance(value, Const) and value.value.real > 15:
            return f"0x{value.value:X}" + "u" * text.endswith("u")
        return text

    @staticmethod
    def wraps(name: str, dtype: DType) -> bool:
        """Whether C's own operator cannot overflow a signed type."""
        if dtype.itemsize < 4:
            return not (name == "mul" and dtype == np.uint16)
        return dtype.kind == "u"


def _complemented(value: Op) -> Expr | None:
    """The operand whose bits an integer operation flips, if that is all that it does."""
    ones = ops.const(-1, value.dtype)
    match value.name, value.args:
        case "invert", (inner,):
            return inner
        case "sub" | "bitxor", (left, right) if left == ones:
            return right
        case "bitxor", (left, right) if right == ones:
            return left
    return None
