"""Turning what the kernel returns into stores to its output arguments."""

from collections.abc import Mapping
from functools import reduce
from typing import Literal

import numpy as np

from ndport.translator.frontend.core.problems import Problem, StartOver, unsupported
from ndport.translator.frontend.core.values import (
    Choice,
    List,
    Record,
    Scalar,
    Value,
    View,
    describe,
    dtype_of,
    expr_of,
    is_number,
)
from ndport.translator.frontend.flow.cases import resolve
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.containers import as_operand
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import FLOAT, Buffer, Const, DType, Expr, Op, Size, Var
from ndport.translator.ir.facts import compare
from ndport.translator.signature import RESERVED_NAMES, Argument, Extent
from ndport.translator.syntax import nodes as py

_EXTENT_OPERATORS = {"floordiv": "//", "mod": "%", "pow": "**", "min": "min", "max": "max"}


def returned_values(ev: State, result: Value) -> list[Value]:
    result = resolve(ev, result)
    if isinstance(result, Record) and result.is_tuple:
        result = result.values
    several = isinstance(result, tuple | List)
    return [as_operand(each) for each in (result if several else [result] * (result is not None))]


def settled(result: Value, count: int) -> list[bool]:
    """For each returned value, whether it is the same object on every path."""
    parts = result.values if isinstance(result, Record) else result
    if isinstance(parts, tuple | List) and len(parts) == count:
        return [not isinstance(part, Choice) for part in parts]
    return [not isinstance(result, Choice)] * count


def container_of(ev: State, result: Value) -> Literal["tuple", "list"] | None:
    result = resolve(ev, result)
    is_tuple = isinstance(result, tuple) or (isinstance(result, Record) and result.is_tuple)
    return "tuple" if is_tuple else "list" if isinstance(result, List) else None


def kind_of(value: Value) -> Literal["array", "scalar", "number"]:
    if isinstance(value, View):
        return "array"
    is_weak = value.weak if isinstance(value, Scalar) else not isinstance(value, np.generic)
    return "number" if is_weak else "scalar"


def returned_names(function: py.FunctionDef, count: int) -> list[str]:
    """The variables that the last `return` lists, where it lists variables."""
    returns = [node for node in function.body if isinstance(node, py.Return)]
    value = returns[-1].value if returns else None
    parts: list[py.Expr | None] = [value]
    if isinstance(value, py.Tuple | py.List):
        parts = [*value.elts]
    if len(parts) != count:
        parts = [None] * count
    return [part.id if isinstance(part, py.Name) else "" for part in parts]


def new_output(
    ev: State, value: Value, hint: str, position: int, taken: set[str], symbols: Mapping[Var, str]
) -> Argument:
    """An argument to receive a returned value; a number takes one element."""
    if not (isinstance(value, View) or is_number(value)):
        raise unsupported(f"returning {describe(value)}", "return arrays and numbers")
    array = ev.call("numpy.asarray", value)
    name = hint if hint and hint not in (*taken, *RESERVED_NAMES) else f"ret_arr{position}"
    while name in taken:
        name += "_"
    shape = tuple(as_extent(ev.facts.simplify(each), symbols) for each in array.shape)
    dtype = ev.session.result_dtypes.setdefault(name, array.dtype)
    return Argument(name, dtype, shape if isinstance(value, View) else (1,), output=True)


def _widen(ev: State, name: str, value: Value) -> None:
    """An output of our own making must hold what each path returns."""
    dtype = np.asarray(value).dtype if type(value) is int else dtype_of(value)
    dtypes = ev.session.result_dtypes
    held = dtypes.get(name, dtype)
    is_rounding = ev.session.signature.precision == "fp32" and held.kind == dtype.kind in "fc"
    if is_rounding or np.can_cast(dtype, held):
        return
    if not (ev.session.has_fixed_outputs and held.kind == dtype.kind in "fc"):
        dtypes[name] = np.result_type(held, dtype)
        raise StartOver
    whole = ev.call("numpy.asarray", value)
    fits = ev.call("numpy.array_equal", ev.call("numpy.astype", whole, held), whole, equal_nan=True)
    text = f"the returned value does not fit the output `{name}`, which the presets make {held}"
    ev.require(expr_of(fits), "ValueError", text, "return one type on every path")


def as_extent(size: Expr, symbols: Mapping[Var, str]) -> Extent:
    match size:
        case Const():
            return int(size.value.real)
        case Var() if size in symbols:
            return symbols[size]
        case Op(name, (left, right)) if name in _EXTENT_OPERATORS:
            return _EXTENT_OPERATORS[name], as_extent(left, symbols), as_extent(right, symbols)
        case Size():
            total: Extent = 0
            for monomial, factor in sorted(size.terms, key=lambda term: term[1] < 0):
                parts: list[Extent] = [abs(factor)] * (abs(factor) != 1 or not monomial)
                parts += [as_extent(atom, symbols) for atom in monomial]
                term = reduce(lambda left, right: ("*", left, right), parts)
                total = term if total == 0 < factor else ("+" if factor > 0 else "-", total, term)
            return total
    raise Problem(
        "result-size",
        "the size of a returned array is decided by the data, so no caller can allocate it",
        "take an output array that is large enough, fill `out[:n]`, and return n",
    )


def store_result(ev: State, value: Value, output: Buffer) -> None:
    target = View.whole(output)
    if isinstance(value, View) and value.shape == (sizes.ZERO,) and target.ndim > 1:
        value = ev.empty((sizes.ZERO, *target.shape[1:]), target.dtype)  # a list of no rows
    if isinstance(value, View) or is_number(value):
        _widen(ev, output.name, value)
    if isinstance(value, View) and value.ndim == target.ndim:
        for ours, theirs in zip(value.shape, target.shape, strict=True):
            text = f"the returned array does not have the shape of the output `{output.name}`"
            rewrite = "return one shape on every path, and make the manifest agree if it has one"
            ev.require(compare("eq", ours, theirs), "ValueError", text, rewrite)
    if output.name in ev.session.signature.inputs:
        _require_argument(ev, value, target)
        return
    if output.name in ev.session.result_dtypes and _may_be_rounded(value, output.dtype):
        whole = ev.call("numpy.asarray", value)
        back = ev.call("numpy.astype", ev.call("numpy.astype", whole, FLOAT), whole.dtype)
        ev.require(
            expr_of(ev.call("numpy.all", ev.call("numpy.equal", back, whole))),
            "OverflowError",
            f"the integer does not fit the output `{output.name}`, which other paths make a float",
            "return one type on every path",
        )
    ev.call("operator.setitem", target, ..., value)


def _require_argument(ev: State, value: Value, argument: View) -> None:
    """The presets return the argument itself. Another result must not be stored over it."""
    if value != argument:
        is_equal = ev.call("numpy.array_equal", value, argument, equal_nan=True)
        text = f"the returned array is not `{argument.buffer.name}`, as it is at the presets"
        ev.require(expr_of(is_equal), "ValueError", text, "return a .copy(), or add a preset")


def _may_be_rounded(value: Value, dtype: DType) -> bool:
    if type(value) is int:
        return abs(value) > 2**53 and dtype.kind in "fc"
    is_numeric = isinstance(value, View) or is_number(value)
    return is_numeric and dtype_of(value) in ("i8", "u8") and dtype.kind in "fc"
