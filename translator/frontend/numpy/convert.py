"""Dtypes as users spell them, and numbers converted as NumPy converts them."""

import numpy as np

from ndport.translator.frontend.builder import Builder
from ndport.translator.frontend.problems import invalid, unsupported
from ndport.translator.frontend.values import (
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import INT, Cast, Const, DType, Expr, Var
from ndport.translator.ir.facts import compare

_SUPPORTED = frozenset(map(np.dtype, "?bhiqBHIQfdFD"))


def as_dtype(spec: Value) -> DType:
    """What `np.dtype(spec)` gives, provided that the targets have such a type."""
    try:
        if not (spec is None or isinstance(spec, str | type | np.dtype | np.generic)):
            raise TypeError
        dtype: DType = np.dtype(spec)
    except (TypeError, ValueError, SyntaxError):
        shown = repr(spec) if isinstance(spec, str | type) else describe(spec)
        raise invalid(
            "TypeError", f"{shown} is not a dtype", "give a dtype such as np.float64 or a.dtype"
        ) from None
    if dtype not in _SUPPORTED:
        raise unsupported(
            f"the dtype {dtype}",
            "use bool, an integer type, float32, float64, complex64 or complex128",
        )
    return np.dtype(dtype.str)  # one spelling for long and long long


def result_dtype(dtype: DType, function: str) -> DType:
    """The dtype that NumPy chose for a result, which is float16 for some small integers."""
    if dtype == np.float16:
        raise unsupported(
            f"{function} of bool or 8-bit integers, which NumPy computes in float16,",
            "convert the argument first: x.astype(np.float32)",
        )
    return as_dtype(dtype)


def convert(b: Builder, number: Value, dtype: DType) -> Expr:
    """A number as it is after being assigned to an element of this dtype."""
    if isinstance(number, View) and not number.ndim:
        number = b.snapshot(number.read(()))
    if not is_number(number):
        raise invalid("TypeError", f"expected a number, not {describe(number)}", "give one number")
    if not is_weak(number):
        return ops.cast(expr_of(number), dtype)
    kind = dtype_of(number).kind
    if kind == "c" and dtype.kind not in "bc":
        raise invalid(
            "TypeError",
            f"a Python complex cannot be converted to {dtype}",
            "take its .real, or use a complex array",
        )
    if isinstance(number, int | float | complex):
        return _constant(number, dtype)
    value = expr_of(number)
    if kind == "i" and dtype.kind in "iu" and dtype != INT:
        limits = np.iinfo(dtype)
        bounds = [compare("ge", value, int(limits.min))]
        if dtype.itemsize < INT.itemsize:
            bounds.append(compare("le", value, int(limits.max)))
        require_cheaply(
            b,
            ops.all_of(*bounds),
            "OverflowError",
            f"a Python integer is out of bounds for {dtype}",
            "use a wider dtype, or reduce the value with % first",
        )
    return ops.cast(value, dtype)


def _constant(number: complex, dtype: DType) -> Const:
    try:
        with np.errstate(all="ignore"):
            return Const(np.array(number, dtype).item(), dtype)
    except (OverflowError, ValueError) as error:
        raise invalid(
            type(error).__name__,
            f"{number} is out of bounds for {dtype}",
            "use a wider dtype, or a value that fits",
        ) from None


def require_cheaply(b: Builder, condition: Expr, exception: str, text: str, rewrite: str) -> None:
    """`require`, but keep the test out of loops if a guard on the arguments can stand for it."""
    if not (b.known.loops and b.hope(condition)):
        b.require(condition, exception, text, rewrite)


def reusable(b: Builder, value: Expr) -> Expr:
    """An expression that may be repeated without repeating work, or hiding it from the prover."""
    core = value.value if isinstance(value, Cast) else value
    if isinstance(core, Const | Var):
        return value
    if core.dtype == INT and all(isinstance(atom, Var) for atom in sizes.atoms(core)):
        return value
    return b.let(value)
