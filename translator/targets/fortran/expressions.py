"""Expressions in Fortran. An unsigned value keeps its bits in the signed kind of its width."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    BOOL,
    INT,
    Buffer,
    Cast,
    Const,
    DType,
    Expr,
    Load,
    Op,
    Select,
    Var,
)
from ndport.translator.ir.statements import Slot
from ndport.translator.ir.traverse import subexpressions, variables
from ndport.translator.targets.common.arithmetic import plus
from ndport.translator.targets.common.breaks import called, enclosed, listed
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

SUPPORT = "fortran/support.f90.j2"
# Each kind of iso_c_binding, and the names that we would like for it.
KINDS = {
    "c_float": ("sp", "f32"),
    "c_double": ("dp", "wp", "f64"),
    **{f"c_int{bits}_t": (f"i{bits}", f"ik{bits}") for bits in (8, 16, 32, 64)},
}
_COMPARISONS = {"eq": "==", "ne": "/=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_CLASSES = {"isnan": "{0} /= {0}", "isinf": "abs({0}) > huge({0})"}
_CLASSES["isfinite"] = "abs({0}) <= huge({0})"
_REPEATED_LENGTH = 24  # characters of an operand that those may spell twice
_BITWISE = {"bitand": "iand", "bitor": "ior", "bitxor": "ieor", "invert": "not"}
_SAME_NAME = """abs sqrt exp log log10 atan2 hypot erf erfc real sin cos tan sinh cosh tanh
asin acos atan asinh acosh atanh"""
_INTRINSICS = {name: name for name in _SAME_NAME.split()}
_INTRINSICS |= {"copysign": "sign", "trunc": "aint", "tgamma": "gamma", "lgamma": "log_gamma"}
_INTRINSICS |= {"imag": "aimag", "conj": "conjg"}
_FROM_C = ("cbrt", "expm1", "log1p", "log2", "nextafter")


class FortranExpressions(ExpressionPrinter):
    times = "*"
    negation = Binding.SUM
    first = 0  # the lower bound of every array

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.support = Support(SUPPORT, self._vocabulary)
        self.kind_names: Mapping[str, str] = {}
        self.imports: set[str] = set()  # from iso_c_binding
        self.flat: set[Buffer] = set(survey.reshaped)  # declared with one axis
        self.slots: dict[Buffer, Slot] = {}
        self._in_subscript = False

    def _vocabulary(self, dtype: DType) -> dict[str, Any]:
        real = ops.real_dtype(dtype)
        return {
            "T": self.type_name(dtype),
            "first": self.first,
            "R": self.type_name(real),
            "K": self.kind(dtype),
            "kind_of": lambda other: self.kind(np.dtype(other)),
            "number": lambda value, other=real: self.argument(ops.const(value, np.dtype(other))),
        }

    def kind(self, dtype: DType) -> str:
        if dtype.kind in "fc":
            name = "c_float" if ops.real_dtype(dtype).itemsize == 4 else "c_double"
        else:
            name = "c_bool" if dtype == BOOL else f"c_int{8 * dtype.itemsize}_t"
        self.imports.add(name)
        return self.kind_names.get(name, name)

    def type_name(self, dtype: DType) -> str:
        name = {"b": "logical", "f": "real", "c": "complex"}.get(dtype.kind, "integer")
        return f"{name}({self.kind(dtype)})"

    def constant(self, value: Const) -> Code:
        """A literal. A small int64 or a logical has the default kind, which mixes with any."""
        if value.dtype == BOOL:
            return Code(".true." if value.value else ".false.")
        if value.dtype == INT and abs(value.value) < 2**31:
            return self._signed(str(value.value))
        return self._typed(value)

    def _typed(self, value: Const) -> Code:
        number, dtype = value.value, value.dtype
        if dtype.kind == "c":
            parts = (Const(part, ops.real_dtype(dtype)) for part in (number.real, number.imag))
            return Code(enclosed(listed(*map(self.text, parts))))
        if dtype.kind in "iu":
            signed = np.dtype(f"i{dtype.itemsize}")
            number = ops.const(number, signed).value
            if number == np.iinfo(signed).min:
                return Code(self.support.use("lowest", signed))
            return self._signed(f"{number}_{self.kind(dtype)}")
        if math.isfinite(number.real):
            return self._signed(f"{digits(number.real, dtype)}_{self.kind(dtype)}")
        name = "nan" if math.isnan(number.real) else "inf" if number.real > 0 else "minus_inf"
        return self.special(name, dtype)

    def special(self, name: str, dtype: DType) -> Code:
        return Code(self.support.use(name, dtype))

    @staticmethod
    def _signed(text: str) -> Code:
        return Code(text, Binding.SUM if text[0] == "-" else Binding.ATOM)

    def argument(self, value: Expr) -> str:
        """A value in exactly its own kind."""
        if isinstance(value, Const) and value.dtype != BOOL:
            return (self.spelled(value) or self._typed(value)).text
        if value.dtype != BOOL or isinstance(value, Var | Load):
            return self.text(value)
        if isinstance(value, Const):
            return f"{self.text(value)}_{self.kind(BOOL)}"
        return called("logical", self.text(value), self.kind(BOOL))

    def element(self, element: Load) -> str:
        buffer, arranger = element.buffer, self.arranger
        slot = self.slots.get(buffer)
        was_inside, self._in_subscript = self._in_subscript, True
        if buffer in self.flat or not element.indices:
            first = arranger.polynomial(sizes.size(self.first))
            start = arranger.polynomial(slot.offset if slot else sizes.ZERO)
            subscripts = self.sum(plus(plus(start, arranger.offset(element)), first)).text
        else:
            subscripts = listed(*map(self.subscript, reversed(element.indices)))
        self._in_subscript = was_inside
        return called(self.names[slot.parent if slot else buffer], subscripts)

    def subscript(self, index: Expr) -> str:
        return self.text(unwidened(index))

    def truth_of_byte(self, element: Load) -> Code:
        return Code(called(self.support.use("is_true"), self.element(element)))

    def select(self, value: Select) -> Code:
        if logic := as_logic(value):  # `legalise` has left no select that must stop early
            return self.operation(logic)
        tested = {_mask_of_literals(part) for part in subexpressions(value.condition)} - {None}

        def arm(part: Expr) -> str:
            if _mask_of_literals(part) in tested:
                return self.call(self.support.use("as_is", part.dtype), part).text
            return self.argument(part)

        arms = arm(value.then), arm(value.otherwise)
        return Code(called("merge", *arms, self.text(value.condition)))

    def cast(self, value: Expr, dtype: DType) -> Code:
        source, kind = value.dtype, self.kind(dtype)
        if source == BOOL and dtype.kind == "f":
            # gfortran 12 vectorises two `merge`s of reals, of one mask and two widths, wrongly.
            return Code(called("real", called("merge", "1", "0", self.text(value)), kind))
        if source == BOOL:
            return self.select(Select(value, ops.const(1, dtype), ops.const(0, dtype)))
        if source.kind == "c":
            return Code(called("cmplx", self.text(value), f"kind={kind}"))
        if source.kind == "f" and dtype.kind in "iu":
            via = truncation_type(dtype)
            wide = ops.cast(value, np.dtype(np.float64))
            text = self.call(self.support.use("trunc", via), wide).text
            return Code(text if via.itemsize == dtype.itemsize else called("int", text, kind))
        if source == np.uint64 and dtype.kind == "f":
            return self.call(self.support.use("from_unsigned", dtype), value)
        if dtype.kind == "f":
            code = (
                self.call(self.support.use("widen", source), value) if source.kind == "u" else None
            )
            return Code(called("real", code.text if code else self.text(value), kind))
        if source.itemsize == dtype.itemsize:
            return self.code(value)
        if source.kind == "u" and source.itemsize < dtype.itemsize:
            code = self.call(self.support.use("widen", source), value)
            return code if dtype.itemsize == 8 else Code(called("int", code.text, kind))
        return Code(called("int", self.text(value), kind))

    def operation(self, value: Op) -> Code:
        name, args = value.name, value.args
        if not args:
            return self.call(self.support.use(name))
        dtype = args[0].dtype
        if dtype == BOOL:
            return self._logic(value)
        if name in _COMPARISONS:
            if dtype.kind == "u" and name not in ("eq", "ne"):
                return self.call(f"b{name}", *args)
            left, right = (self.operand(unwidened(arg), Binding.SUM) for arg in args)
            return joined(f" {_COMPARISONS[name]} ", Binding.COMPARISON, left, right)
        is_test = name in _CLASSES and self.in_vector_loop and isinstance(args[0], Var | Load)
        if is_test and len(text := self.text(args[0])) <= _REPEATED_LENGTH:
            # gfortran 12 cannot vectorise the conversion of a function's `logical`.
            return Code(_CLASSES[name].format(text), Binding.COMPARISON)
        if name in ops.CONVERSIONS:
            return self.call(self.support.use(name), *args)
        if name in ("float_bits", "bits_float"):
            mold = f"{value.dtype.type(0)}_{self.kind(value.dtype)}"
            return Code(called("transfer", self.text(args[0]), mold))
        return self._integer(value) if dtype.kind in "iu" else self._floating(value, dtype)

    def _logic(self, value: Op) -> Code:
        if value.name == "not":
            return Code(".not. " + self.operand(value.args[0], Binding.ATOM), Binding.NOT)
        if value.name in ("eq", "ne"):
            sign = " .eqv. " if value.name == "eq" else " .neqv. "
            texts = (self.operand(arg, Binding.ATOM) for arg in value.args)
            return joined(sign, Binding.CHOICE, *texts)
        binding = Binding.AND if value.name == "and" else Binding.OR
        codes = map(self.code, value.args)
        texts = (code.text if code.binding == binding else code.at(Binding.NOT) for code in codes)
        return joined(f" .{value.name}. ", binding, *texts)

    def _integer(self, value: Op) -> Code:
        name, args, dtype = value.name, value.args, value.dtype
        signed = np.dtype(f"i{dtype.itemsize}")
        match name, args:
            case "bitand" | "bitor" | "bitxor" | "invert", _:
                return self.call(_BITWISE[name], *args)
            case "shl" | "shr", (left, Const(int(count))) if 0 <= count < 8 * dtype.itemsize:
                shift = "shiftl" if name == "shl" else "shifta" if dtype == signed else "shiftr"
                return Code(called(shift, self.text(left), str(count)))
            case "min" | "max", _ if dtype == signed:
                # gfortran's time doubles with each level of nesting.
                return self.call(name, *_flattened(name, value))
            case "quot", (left, right) if dtype == signed:
                used = variables(value)
                if self._in_subscript and len(used) == 1 and used <= self.survey.counters:
                    # gfortran tries a loop's literal bounds here, and warns of the remainder.
                    return self.call(self.support.use("quot", dtype), *args)
                return self.infix(left, "/", right, Binding.PRODUCT)
            case "mod", (_, Const(int(divisor))) if dtype == signed and divisor > 0:
                return self.call("modulo", *args)
            case "ratio" | "modulus", (left, _):
                dtype = left.dtype
            case "rem", _ if dtype == signed:
                return self.call("mod", *args)
            case "floordiv" | "mod" | "fmod" | "quot" | "rem", _ if dtype != signed:
                name = "floordiv" if name in ("floordiv", "quot") else "mod"
            case "add" | "sub" | "mul" | "neg" | "shl" | "pow" | "opaque", _:
                dtype = signed  # the bits are the same
        routine = {"pow": "power", "fmod": "remainder"}.get(name, name)
        return self.call(self.support.use(routine, dtype), *args)

    def _floating(self, value: Op, dtype: DType) -> Code:
        name, args = value.name, value.args
        if dtype.kind == "c" and name in ("div", "pow"):
            return self.call(self.support.use(f"c{name}", dtype), *args)
        if name in ("add", "sub", "mul", "div", "neg"):
            return self.arithmetic(value)
        if name in ("pow", "exp2"):
            base, exponent = args if name == "pow" else (Const(2.0, dtype), *args)
            texts = self.operand(base, Binding.ATOM), self.operand(exponent, Binding.ATOM)
            return joined("**", Binding.PREFIX, *texts)
        if name == "complex":
            return Code(called("cmplx", *map(self.text, args), self.kind(dtype)))
        if name in _INTRINSICS:
            return self.call(_INTRINSICS[name], *args)
        routine = f"c_{name}" if name in _FROM_C else {"fmod": "remainder"}.get(name, name)
        return self.call(self.support.use(routine, dtype), *args)


def _mask_of_literals(value: Expr) -> Expr | None:
    """The condition by which a number is one of some literals, if it is."""
    match value:
        case _ if value.dtype == BOOL:
            return None
        case Cast(inner):
            return inner if inner.dtype == BOOL else _mask_of_literals(inner)
        case Select(condition, then, otherwise):
            are_literal = (isinstance(x, Const) or _mask_of_literals(x) for x in (then, otherwise))
            return condition if all(are_literal) else None
    return None


def _flattened(name: str, value: Expr) -> list[Expr]:
    """The operands of a nest of one associative primitive."""
    if isinstance(value, Op) and value.name == name:
        return [part for arg in value.args for part in _flattened(name, arg)]
    return [value]
