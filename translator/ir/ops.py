"""The primitive operations: all that a target must be able to print.

A primitive means what the NumPy ufunc beside it means, for NaN, infinities, signed zeros, zero
divisors and wrap-around too. Its operands have one dtype; there is no implicit conversion.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from ndport.translator.ir import half_formats
from ndport.translator.ir.expressions import (
    BOOL,
    FALSE,
    FLOAT,
    INT,
    SINGLE,
    TRUE,
    Cast,
    Const,
    DType,
    Expr,
    Op,
    Select,
)
from ndport.translator.precisions import is_half

_Result: TypeAlias = Literal[
    "same", "bool", "real", "complex", "int", "float", "bits", "unbits", "single", "short"
]


@dataclass(frozen=True)
class Primitive:
    """The operands, the result and the meaning of one operation."""

    arity: int
    kinds: str  # the dtype kinds that its operands may have
    fold: Callable[..., Any] | None  # its meaning on NumPy scalars
    result: _Result = "same"


def _family(
    arity: int,
    kinds: str,
    result: _Result = "same",
    /,
    **meanings: Callable[..., Any] | None,
) -> dict[str, Primitive]:
    return {name: Primitive(arity, kinds, fold, result) for name, fold in meanings.items()}


def _ratio(dividend: np.int64, divisor: np.int64) -> Any:
    return int(dividend) / int(divisor) if divisor else np.divide(dividend, divisor)


PRIMITIVES: dict[str, Primitive] = {
    **_family(2, "iufc", add=np.add, sub=np.subtract, mul=np.multiply),
    **_family(1, "iufc", neg=np.negative),
    **_family(2, "fc", div=np.divide),
    # Python's `/` of two int64, which rounds once. Converting each first rounds beyond 2**53.
    **_family(2, "i", "float", ratio=_ratio),
    # An integer exponent is never negative.
    **_family(2, "iufc", pow=operator.pow),  # `np.power` takes `sqrt` for a scalar 0.5
    **_family(2, "iuf", floordiv=np.floor_divide, mod=np.remainder, fmod=np.fmod),
    # `floordiv` and `mod` of a dividend that is not negative and a positive divisor.
    **_family(2, "iu", quot=np.floor_divide, rem=np.remainder),
    **_family(2, "iuf", min=np.minimum, max=np.maximum),
    **_family(2, "f", fmin=np.fmin, fmax=np.fmax, copysign=np.copysign),
    **_family(2, "f", atan2=np.arctan2, hypot=np.hypot, nextafter=np.nextafter),
    # The `abs` of a complex number from its parts, by the formula of NumPy's own vector loops.
    **_family(2, "f", modulus=np.hypot),
    **_family(1, "ifc", "real", abs=np.absolute),
    # An int64 `abs` or `pow` is Python's and does not overflow, as for a `Size`. These are NumPy's.
    **_family(1, "i", wrapping_abs=np.absolute),
    **_family(2, "i", wrapping_pow=np.power),
    **_family(2, "biufc", "bool", eq=np.equal, ne=np.not_equal),
    **_family(2, "iuf", "bool", lt=np.less, le=np.less_equal, gt=np.greater, ge=np.greater_equal),
    "and": Primitive(2, "b", np.logical_and),
    "or": Primitive(2, "b", np.logical_or),
    "not": Primitive(1, "b", np.logical_not),
    **_family(2, "iu", bitand=np.bitwise_and, bitor=np.bitwise_or, bitxor=np.bitwise_xor),
    # A count that is negative or reaches the width shifts every bit out.
    **_family(2, "iu", shl=np.left_shift, shr=np.right_shift),
    **_family(1, "iu", invert=np.invert),
    **_family(1, "fc", sqrt=np.sqrt, exp=np.exp, log=np.log),
    **_family(1, "fc", sin=np.sin, cos=np.cos, tan=np.tan),
    **_family(1, "fc", sinh=np.sinh, cosh=np.cosh, tanh=np.tanh),
    **_family(1, "fc", asin=np.arcsin, acos=np.arccos, atan=np.arctan),
    **_family(1, "fc", asinh=np.arcsinh, acosh=np.arccosh, atanh=np.arctanh),
    **_family(1, "f", cbrt=np.cbrt, exp2=np.exp2, expm1=np.expm1),
    **_family(1, "f", log2=np.log2, log10=np.log10, log1p=np.log1p),
    # The same values, by routines that are quick for the lanes of a vector that underflow or fail.
    **_family(1, "f", tame_exp=np.exp, tame_log=np.log, tame_log2=np.log2, tame_log10=np.log10),
    **_family(1, "f", erf=None, erfc=None, tgamma=None, lgamma=None),
    **_family(1, "f", floor=np.floor, ceil=np.ceil, trunc=np.trunc, rint=np.rint),
    **_family(1, "f", "bool", isnan=np.isnan, isinf=np.isinf, isfinite=np.isfinite),
    **_family(1, "f", "bool", signbit=np.signbit),
    **_family(1, "f", "bits", float_bits=lambda x: x.view(f"i{x.dtype.itemsize}")),
    # Its inverse, for integers of 32 and 64 bits.
    **_family(1, "i", "unbits", bits_float=lambda x: x.view(f"f{x.dtype.itemsize}")),
    # Between float32 and a float of 16 bits, which is a uint16 of its bits.
    **_family(1, "u", "single", from_half=half_formats.from_half),
    **_family(1, "u", "single", from_bfloat=half_formats.from_bfloat),
    **_family(1, "f", "short", to_half=half_formats.to_half, to_bfloat=half_formats.to_bfloat),
    **_family(1, "f", "single", odd_single=half_formats.odd_single),
    **_family(1, "c", "real", real=np.real, imag=np.imag),
    **_family(1, "c", conj=np.conj),
    **_family(2, "f", "complex", complex=complex),
    # Python's negative indices: `index + extent` if the index is negative, else the index.
    **_family(2, "i", wrap=lambda index, extent: index + extent if index < 0 else index),
    # The number itself, but a compiler learns nothing about it.
    **_family(1, "iu", opaque=np.positive),
    # Which thread runs this trip of a parallel loop, and how many a parallel loop may use.
    **_family(0, "", "int", thread_id=None, thread_count=None),
}

# Each of these takes only one dtype.
CONVERSIONS = {
    **dict.fromkeys(("from_half", "from_bfloat"), np.dtype(np.uint16)),
    **dict.fromkeys(("to_half", "to_bfloat"), SINGLE),
    "odd_single": FLOAT,
}
# The operations that may combine the elements of a reduction.
COMBINERS = ("add", "mul", "min", "max", "fmin", "fmax", "and", "or", "bitand", "bitor", "bitxor")
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def real_dtype(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def const(value: Any, dtype: DType) -> Const:
    """A constant, converted as `astype` would."""
    with np.errstate(all="ignore"):
        if dtype.kind in "iu" and isinstance(value, int):
            return Const(np.uint64(value % 2**64).astype(dtype).item(), dtype)
        if dtype.kind not in "bc":
            value = value.real
        if isinstance(value, np.generic):
            return Const(value.astype(dtype).item(), dtype)
        if dtype.kind in "iu":
            return const(np.float64(value), dtype)
        return Const(dtype.type(value).item(), dtype)


def spelled(value: Const, formula: Expr) -> Const:
    """A constant that is printed as the formula that gave it, if compilers fold that silently."""
    if value.dtype.kind != "f" or is_half(value.dtype):
        return value
    limits = np.finfo(value.dtype)
    is_normal = float(limits.tiny) <= abs(value.value) <= float(limits.max)
    return Const(value.value, value.dtype, formula) if is_normal else value


def result_dtype(name: str, *args: Expr) -> DType:
    match PRIMITIVES[name].result:
        case "same":
            return args[0].dtype
        case "bool":
            return BOOL
        case "real":
            return real_dtype(args[0].dtype)
        case "complex":
            return np.dtype(f"c{args[0].dtype.itemsize * 2}")
        case "single":
            return SINGLE
        case "short":
            return np.dtype(np.uint16)
        case "int":
            return INT
        case "float":
            return FLOAT
        case "bits":
            return np.dtype(f"i{args[0].dtype.itemsize}")
        case "unbits":
            return np.dtype(f"f{args[0].dtype.itemsize}")


def op(name: str, *args: Expr) -> Expr:
    """Apply a primitive, folding constant operands. Floats of 16 bits compute as float32."""
    if args and is_half(args[0].dtype) and name != "float_bits":
        result = op(name, *(cast(each, SINGLE) for each in args))
        return cast(result, args[0].dtype) if result.dtype == SINGLE else result
    primitive, dtype = PRIMITIVES[name], result_dtype(name, *args)
    constants = [arg for arg in args if isinstance(arg, Const)]
    if primitive.fold and len(constants) == len(args):
        if name.endswith("pow") and dtype.kind == "i" and constants[1].value.real < 0:
            return Const(0, dtype)  # unreachable at run time, and NumPy would raise here
        with np.errstate(all="ignore"):
            return const(primitive.fold(*(c.dtype.type(c.value) for c in constants)), dtype)
    return Op(name, args, dtype)


def cast(value: Expr, dtype: DType) -> Expr:
    if value.dtype == dtype:
        return value
    if isinstance(value, Const):
        converted = const(value.dtype.type(value.value), dtype)
        return spelled(converted, Cast(value, dtype)) if value.spelling else converted
    return Cast(value, dtype)


def select(condition: Expr, then: Expr, otherwise: Expr, guarded: bool = False) -> Expr:
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    if then == otherwise:
        return then
    if then.dtype == BOOL and not guarded:
        if otherwise == FALSE:
            return all_of(condition, then)
        if then == TRUE:
            return any_of(condition, otherwise)
    return Select(condition, then, otherwise, guarded)


def negate(condition: Expr) -> Expr:
    match condition:
        case Op("not", (inner,)):
            return inner
        # With a NaN, `not a < b` differs from `a >= b`.
        case Op(name, args) if name in ("eq", "ne") or (
            name in _OPPOSITE and args[0].dtype.kind in "iu"
        ):
            return Op(_OPPOSITE[name], args, BOOL)
    return op("not", condition)


def opposite(condition: Expr) -> Expr:
    """`negate`, taken through `and` and `or` where that leaves no `not`."""
    if isinstance(condition, Op) and condition.name in ("and", "or"):
        parts = tuple(map(opposite, condition.args))
        if not any(isinstance(part, Op) and part.name == "not" for part in parts):
            return Op("or" if condition.name == "and" else "and", parts, BOOL)
    return negate(condition)


def all_of(*conditions: Expr) -> Expr:
    return _connect("and", TRUE, FALSE, conditions)


def any_of(*conditions: Expr) -> Expr:
    return _connect("or", FALSE, TRUE, conditions)


def _connect(name: str, neutral: Const, decisive: Const, conditions: tuple[Expr, ...]) -> Expr:
    if decisive in conditions:
        return decisive
    result: Expr = neutral
    for condition in dict.fromkeys(conditions):
        if condition != neutral:
            result = condition if result == neutral else Op(name, (result, condition), BOOL)
    return result


def identity(combiner: str, dtype: DType) -> Const:
    """The value that a reduction over nothing starts from."""
    if combiner in ("min", "max"):
        if dtype.kind == "f" or is_half(dtype):
            return Const(np.inf if combiner == "min" else -np.inf, dtype)
        limits = np.iinfo(dtype)
        return Const(int(limits.max if combiner == "min" else limits.min), dtype)
    special = {"mul": 1, "and": 1, "bitand": -1, "fmin": np.nan, "fmax": np.nan}
    return const(special.get(combiner, 0), dtype)
