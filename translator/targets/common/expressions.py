"""What printing an expression has in common in all languages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ndport.translator.ir.expressions import (
    BOOL,
    FALSE,
    FLOAT,
    INT,
    TRUE,
    Buffer,
    Cast,
    Const,
    Definition,
    DType,
    Expr,
    Load,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.targets.common.arithmetic import Product, Sum
from ndport.translator.targets.common.breaks import Joint, after, before, called, enclosed
from ndport.translator.targets.common.constants import Key, key_of
from ndport.translator.targets.common.support import Support
from ndport.translator.targets.common.survey import Survey


class Binding(IntEnum):
    """How tightly the outermost operator of some text binds."""

    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    BITS = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    PREFIX = 8
    ATOM = 9


_JOINTS = {
    Binding.CHOICE: Joint.CLAUSE,
    Binding.OR: Joint.OR,
    Binding.AND: Joint.AND,
    Binding.BITS: Joint.SUM,
    Binding.COMPARISON: Joint.COMPARISON,
    Binding.SUM: Joint.SUM,
    Binding.PRODUCT: Joint.PRODUCT,
    Binding.PREFIX: Joint.POWER,
}


def joined(sign: str, binding: Binding, *operands: str) -> "Code":
    """A line may break before an operator that has spaces, and after one that has none."""
    joint = (before if sign.startswith(" ") else after)(sign, _JOINTS[binding])
    return Code(joint.join(operands), binding)


class Code(NamedTuple):
    """A printed expression, and how tightly it binds, which tells whether it needs brackets."""

    text: str  # with the marks of `breaks`
    binding: int = Binding.ATOM

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else enclosed(self.text)


def digits(value: float, dtype: DType) -> str:
    """The shortest decimal that reads back as this finite value."""
    # A subnormal keeps all digits, lest a compiler find it below the smallest number.
    is_short = dtype.itemsize == 4 and abs(value) >= np.finfo(np.float32).tiny
    return repr(float(str(np.float32(value)) if is_short else value))


def unwidened(value: Expr) -> Expr:
    """A signed integer without its cast to int64, which a subscript or comparison implies."""
    if isinstance(value, Cast) and value.dtype == INT and value.value.dtype.kind == "i":
        return value.value
    return value


def truncation_type(dtype: DType) -> DType:
    """As NumPy on x86-64, a float goes through the narrowest instruction that holds the range."""
    return np.dtype("u8" if dtype == "u8" else "i8" if dtype in ("i8", "u4") else "i4")


def as_logic(value: Select) -> Op | None:
    """The same choice as `and` or `or`, for a language in which those stop early."""
    if value.otherwise == FALSE:
        return Op("and", (value.condition, value.then), BOOL)
    return Op("or", (value.condition, value.otherwise), BOOL) if value.then == TRUE else None


def _by_bits(value: Op) -> Op:
    """A division by a power of two rounds down as a shift does, and leaves the low bits."""
    match value:
        case Op("floordiv" | "mod" as name, (left, Const(int(divisor)))) if divisor > 1:
            if value.dtype.kind == "i" and divisor.bit_count() == 1:
                if name == "mod":
                    return Op("bitand", (left, Const(divisor - 1, value.dtype)), value.dtype)
                return Op("shr", (left, Const(divisor.bit_length() - 1, value.dtype)), value.dtype)
    return value


class ExpressionPrinter(ABC):
    """Prints expressions. A language fills in its types, constants, elements and operations."""

    support: Support
    times: str  # the multiplication sign, with its spacing
    division_floors = False  # and does not truncate
    negation: Binding  # of a leading minus

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.in_vector_loop = False
        self.arranger = survey.arranger
        self.names: Mapping[Var | Buffer, str] = {}
        self.read: set[Var | Buffer] = set()  # by the text printed so far
        self.constant_names: dict[Key, str] = {}  # empty where constants are printed as numbers
        self.integers: Mapping[complex, Definition] = {}  # that the statement's own line names
        self.constants_read: set[Key] = set()
        self.folded: Mapping[Var | Buffer, Callable[[], Code]] = {}  # printed where they are read

    def code(self, value: Expr) -> Code:
        match value:
            case Var():
                return self.folded[value]() if value in self.folded else self.variable(value)
            case Const():
                return self.spelled(value) or self.constant(value)
            case Size():
                return self.sum(self.arranger.polynomial(value))
            case Load():
                self.read.add(value.buffer)
                # GCC 12 vectorises a test of a byte, but no choice by a bool from memory.
                is_byte = value.dtype == BOOL and self.in_vector_loop
                if is_byte or value.buffer in self.survey.foreign_bools:
                    return self.truth_of_byte(value)
                return Code(self.element(value))
            case Op("interrupted", args):
                return self.call(self.support.use("interrupted"), *args)
            case Op():
                return self.operation(value if self.division_floors else _by_bits(value))
            case Cast():
                return self.cast(value.value, value.dtype)
            case Select():
                return self.select(value)

    def spelled(self, value: Const) -> Code | None:
        """A constant as the user wrote it, if that is not a mere number."""
        if value.spelling is None and value.dtype in (INT, FLOAT) and value.value in self.integers:
            named = Const(int(value.value.real), INT, self.integers[value.value])
            return self.code(named if value.dtype == INT else Cast(named, FLOAT))
        if value.spelling is None or not self.constant_names:
            return None
        if not isinstance(value.spelling, Definition):
            return self.code(value.spelling)
        if name := self.constant_names.get(key := key_of(value.spelling)):
            self.constants_read.add(key)
        return Code(name) if name else None

    def text(self, value: Expr) -> str:
        return self.code(value).text

    def operand(self, value: Expr, binding: int) -> str:
        return self.code(value).at(binding)

    def argument(self, value: Expr) -> str:
        """A value that is passed to a routine."""
        return self.text(value)

    def call(self, function: str, *args: Expr) -> Code:
        return Code(called(function, *map(self.argument, args)))

    def infix(self, left: Expr, sign: str, right: Expr, binding: Binding) -> Code:
        """A left-associative operator, with the parentheses that keep the order of evaluation."""
        return joined(sign, binding, self.operand(left, binding), self.operand(right, binding + 1))

    def arithmetic(self, value: Op) -> Code:
        """An operation whose operator means in the language what it means in NumPy."""
        match value.name, value.args:
            case "neg", (inner,):
                return Code("-" + self.operand(inner, self.negation + 1), self.negation)
            case "add" | "sub", (left, Const(int(number) | float(number), dtype, None)) if (
                -(1 << 8 * dtype.itemsize - 1) < number < 0
            ):
                sign = " - " if value.name == "add" else " + "
                return self.infix(left, sign, Const(-number, dtype), Binding.SUM)
            case "add" | "sub", (left, right):
                return self.infix(left, " + " if value.name == "add" else " - ", right, Binding.SUM)
        sign = self.times if value.name == "mul" else self.times.replace("*", "/")
        left, right = value.args
        is_literal = isinstance(left, Const) and left.dtype.kind == "f" and not left.spelling
        if isinstance(left, Const) and is_literal and -np.inf < left.value.real < 0:
            # The sign may as well apply to the product, as Fortran reads it.
            product = self.infix(Const(-left.value, left.dtype), sign, right, Binding.PRODUCT)
            return Code("-" + product.text, min(self.negation, Binding.PRODUCT))
        return self.infix(left, sign, right, Binding.PRODUCT)

    def sum(self, total: Sum) -> Code:
        match total:
            case []:
                return Code("0")
            case [Product(1, (only,))] if not isinstance(only, list):
                return self.code(only)
        first = self._product(total[0])
        if total[0].coefficient < 0:
            operand = Binding.PREFIX if self._is_floored(total[0]) else Binding.PRODUCT
            first = Code("-" + first.at(operand), min(self.negation, Binding.PRODUCT))
        if len(total) == 1:
            return first
        rest = (
            before(" - " if product.coefficient < 0 else " + ", Joint.SUM)
            + self._product(product).at(Binding.PRODUCT)
            for product in total[1:]
        )
        return Code(first.at(Binding.SUM) + "".join(rest), Binding.SUM)

    def _is_floored(self, product: Product) -> bool:
        """Whether it is a lone `//` or `%`, whose dividend a minus in front would take."""
        match product:
            case Product(-1, (Op("quot" | "rem"),)):
                return self.division_floors
        return False

    def _product(self, product: Product) -> Code:
        scale = abs(product.coefficient)
        if scale == 1 and len(product.factors) == 1 and not isinstance(product.factors[0], list):
            return Code(self.operand(product.factors[0], Binding.PRODUCT), Binding.PRODUCT)
        texts = [
            self.sum(factor).at(Binding.PREFIX)
            if isinstance(factor, list)
            else self.operand(factor, Binding.PREFIX)
            for factor in product.factors
        ]
        if scale != 1 or not texts:
            texts.insert(0, self.text(Const(scale, INT)))
        return joined(self.times, Binding.PRODUCT, *texts) if len(texts) > 1 else Code(texts[0])

    def truth_of_byte(self, element: Load) -> Code:
        """A bool for which any byte but 0 is true."""
        return Code(self.element(element))

    def variable(self, var: Var) -> Code:
        self.read.add(var)
        return Code(self.names[var])

    @abstractmethod
    def type_name(self, dtype: DType) -> str: ...

    @abstractmethod
    def constant(self, value: Const) -> Code: ...

    @abstractmethod
    def element(self, element: Load) -> str: ...

    @abstractmethod
    def operation(self, value: Op) -> Code: ...

    @abstractmethod
    def cast(self, value: Expr, dtype: DType) -> Code: ...

    @abstractmethod
    def select(self, value: Select) -> Code: ...
