"""The types in which a function under Numba's `@njit` computes, where they are not NumPy's.

Numba takes a Python number for an int64 or a float64, widens every integer for arithmetic, and
gives a name one type on all paths. So operands are converted here, and the usual rules do the rest.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from ndport.translator.frontend.core.frames import ErrorModel
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import (
    List,
    Scalar,
    Value,
    View,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    scalar,
)
from ndport.translator.frontend.evaluator.modules import is_ufunc
from ndport.translator.frontend.evaluator.names import usable
from ndport.translator.frontend.flow import wide_integers
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.float_errors import is_zero
from ndport.translator.frontend.python.operators import UFUNCS
from ndport.translator.frontend.python.storage.stored_lists import is_array_list
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import BOOL, FLOAT, INT, DType

Apply = Callable[[Sequence[Value], Mapping[str, Value]], Value]

_UNSIGNED, _SINGLE = np.dtype(np.uint64), np.dtype(np.float32)
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_DIVISIONS = ("truediv", "floordiv", "mod", "divmod")
_LOGICAL = ("and_", "or_", "xor", "invert")
_WIDENING_AFTERWARDS = ("neg", "invert")
_IN_DOUBLE = {
    *("var", "std", "median", "ptp", "trace", "trapezoid"),
    *("nanmean", "nanvar", "nanstd", "nanmedian"),
}


@contextmanager
def under_numba(ev: State, model: ErrorModel | None) -> Iterator[None]:
    outer, ev.inlining.numba = ev.inlining.numba, model
    try:
        yield
    finally:
        ev.inlining.numba = outer


def boxed(ev: State, result: Value) -> Value:
    """What a caller in Python gets, to whom every number is Python's."""
    result = usable(ev, result) if isinstance(result, List) else result
    if is_array_list(result) and result.values[0].ndim == 1 and not result.values[1]:
        return ev.call("ndarray.tolist", result.values[0])
    if type(result) is tuple or (type(result) is List and any(map(is_number, result))):
        items = [boxed(ev, item) for item in result]
        return tuple(items) if isinstance(result, tuple) else ev.new_list(items)
    if not is_number(result) or is_weak(result):
        return result
    if isinstance(result, Scalar) and result.dtype == _UNSIGNED:
        return wide_integers.as_python(result)
    return ev.call("ndarray.item", result)


def unboxed(argument: Value) -> Value:
    """Numba takes a Python int from 2**63 for a `uint64`."""
    if type(argument) is tuple:
        return tuple(map(unboxed, argument))
    return wide_integers.unmarked(argument) if isinstance(argument, Scalar) else argument


def call(
    ev: State,
    model: ErrorModel,
    path: str,
    apply: Apply,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    """`apply` is the rule for `path`, and the evaluator is no longer `under_numba`."""
    package, _, name = path.rpartition(".")
    if package in ("RandomState", "Random"):
        what = "a legacy draw under Numba, which has a global state of its own,"
        raise unsupported(what, "remove the decorator, or pass a np.random.Generator")
    if args and not keywords and all(isinstance(x, View) or is_number(x) for x in args):
        has_arrays = any(isinstance(each, View) for each in args)
        is_in_place = package == "operator" and name not in UFUNCS
        operator = next((x for x in UFUNCS if name == f"i{x.rstrip('_')}"), name)
        if is_ufunc(path) and len(args) == getattr(np, name).nin:
            return _elementwise(ev, getattr(np, name), None, apply, args)
        if package == "operator" and operator in UFUNCS and has_arrays:
            if is_in_place and isinstance(args[0], View):
                return _in_place(ev, operator, apply, *args)
            return _elementwise(ev, getattr(np, UFUNCS[operator]), operator, apply, args)
        if package == "operator" and name in _WIDENING_AFTERWARDS and _is_narrow(args[0]):
            return as_dtype(ev, apply(args, {}), _arithmetic_dtype(name, [_dtype(args[0])]))
        if (package == "operator" and operator in UFUNCS) or path == "builtins.divmod":
            return apply(_numbers(ev, model, operator, args), {})
        if package in ("math", "builtins") and not has_arrays:
            return _function_of_numbers(ev, name, apply, args)
    return apply(_other_operands(ev, path, args), keywords)


def as_dtype(ev: State, value: Value, dtype: DType) -> Value:
    """Numba's conversions wrap around, and never raise."""
    if isinstance(value, View):
        return value if value.dtype == dtype else ev.call("numpy.astype", value, dtype)
    if type(value) is int:
        return scalar(ops.const(value, dtype))
    return scalar(ops.cast(expr_of(value), dtype))


def _dtype(value: Value) -> DType:
    return _UNSIGNED if type(value) is int and value >= 2**63 else dtype_of(value)


def _is_narrow(value: Value) -> bool:
    return _dtype(value).kind in "iu" and _dtype(value).itemsize < INT.itemsize


def _arithmetic_dtype(operator: str, dtypes: Sequence[DType]) -> DType:
    """That to which an operator converts numbers."""
    kinds = {each.kind for each in dtypes}
    if operator == "pow" and dtypes[0].kind == "f" and dtypes[1].kind in "biu":
        return dtypes[0]
    if operator in (*_COMPARISONS, "divmod") or kinds & {"f", "c"}:
        return np.result_type(*dtypes)
    if operator in ("lshift", "rshift"):
        kinds = {dtypes[0].kind}
    if kinds == {"b"} and operator in _LOGICAL:
        return BOOL
    return FLOAT if operator == "truediv" else _UNSIGNED if kinds == {"u"} else INT


def _converted(ev: State, operands: Sequence[Value], dtypes: Sequence[DType]) -> list[Value]:
    """A Python number stays one beside a NumPy value, if that comes to the same."""
    has_strong = not all(map(is_weak, operands))
    return [
        x
        if has_strong and is_weak(x) and (dtype == _dtype(x) or dtype.kind in "fc")
        else as_dtype(ev, x, dtype)
        for x, dtype in zip(operands, dtypes, strict=True)
    ]


def _numbers(ev: State, model: ErrorModel, operator: str, numbers: Sequence[Value]) -> list[Value]:
    dtype = _arithmetic_dtype(operator, list(map(_dtype, numbers)))
    is_pythons = all(is_weak(x) and _dtype(x) not in (BOOL, _UNSIGNED) for x in numbers)
    if operator == "pow" and dtype == INT:  # a negative one gives no float
        is_pythons = is_pythons and ev.facts.nonnegative(expr_of(numbers[1]))
    if is_pythons and (operator not in _DIVISIONS or model == "python" or _is_nonzero(numbers[1])):
        return list(numbers)
    if operator in _DIVISIONS and model == "python":
        is_allowed = ops.negate(is_zero(ev, expr_of(as_dtype(ev, numbers[1], dtype))))
        rewrite = 'test the divisor first, or give error_model="numpy"'
        ev.check(is_allowed, "ZeroDivisionError", "division by zero under Numba", rewrite)
    return _converted(ev, numbers, [dtype] * len(numbers))


def _is_nonzero(number: Value) -> bool:
    return not isinstance(number, Scalar) and number != 0


def _loop(ufunc: np.ufunc, dtypes: Sequence[DType]) -> list[DType] | None:
    """The first that takes the operands. Beside a float, any float can take any integer."""
    is_mixed = any(x.kind in "iu" for x in dtypes) and any(x.kind in "fc" for x in dtypes)

    def takes(inner: DType, outer: DType) -> bool:
        return np.can_cast(outer, inner) or (is_mixed and outer.kind in "iu" and inner.kind in "fc")

    for codes in ufunc.types:
        if set(codes).isdisjoint("egGmMO"):
            loop = [np.dtype(np.dtype(code).str) for code in codes.replace("->", "")]
            if all(map(takes, loop, dtypes)):
                return loop
    return None


def _elementwise(
    ev: State, ufunc: np.ufunc, operator: str | None, apply: Apply, operands: Sequence[Value]
) -> Value:
    """Numba evaluates a whole expression of arrays on numbers, and only then narrows the result.

    So `(a + b) // 2` of uint8 arrays does not wrap around, unless the sum is given a name.
    """
    if (loop := _loop(ufunc, list(map(_dtype, operands)))) is None:
        return apply(operands, {})
    unwrapped = ev.inlining.unwrapped
    wide = [
        unwrapped.get(x, x) if isinstance(x, View) and not x.buffer.name else x for x in operands
    ]
    dtypes = list(map(_dtype, wide))
    are_whole = all(each.kind in "biu" for each in dtypes)
    if operator and are_whole and operator not in ("truediv", *_WIDENING_AFTERWARDS):
        inputs = [_arithmetic_dtype(operator, dtypes)] * len(wide)
    else:
        inputs = (_loop(ufunc, dtypes) or loop)[: len(wide)]
    is_exact = operator in _COMPARISONS and FLOAT in inputs and {x.kind for x in dtypes} == {*"iu"}
    result = apply(wide if is_exact else _converted(ev, wide, inputs), {})
    if not isinstance(result, View) or result.dtype == loop[-1]:
        return result
    unwrapped[narrow := as_dtype(ev, result, loop[-1])] = result
    return narrow


def _in_place(ev: State, operator: str, apply: Apply, target: View, other: Value) -> Value:
    dtypes = target.dtype, _dtype(other)
    if (loop := _loop(getattr(np, UFUNCS[operator]), dtypes)) is None:
        return apply((target, other), {})
    operands = _converted(ev, (target, other), loop[:2])
    if operands[0] is target:
        return apply(operands, {})
    result = ev.call(f"operator.{operator}", *operands)
    ev.call("operator.setitem", target, ..., as_dtype(ev, result, target.dtype))
    return target


def _function_of_numbers(ev: State, name: str, apply: Apply, numbers: Sequence[Value]) -> Value:
    dtype = np.result_type(*map(_dtype, numbers))
    if name in ("min", "max") and any(_dtype(each) != dtype for each in numbers):
        return apply([as_dtype(ev, each, dtype) for each in numbers], {})
    if name in ("int", "floor", "ceil", "trunc") and dtype.kind == "u":
        return numbers[0] if name == "int" else as_dtype(ev, numbers[0], _UNSIGNED)
    result = apply(numbers, {})
    is_float = is_number(result) and dtype_of(result) == FLOAT
    return as_dtype(ev, result, _SINGLE) if is_float and dtype == _SINGLE else result


def _other_operands(ev: State, path: str, args: Sequence[Value]) -> Sequence[Value]:
    name = path.rpartition(".")[2]
    match path, args:
        case "operator.setitem", [View() as target, key, value] if is_number(value):
            wraps = target.dtype.kind in "iu" and _dtype(value).kind in "iuf"
            return (target, key, as_dtype(ev, value, target.dtype)) if wraps else args
        case "numpy.generic", [kind, value] if is_number(value) and is_weak(value):
            return kind, as_dtype(ev, value, _dtype(value))
        case "numpy.where", [condition, *arms] if arms:
            return condition, *(as_dtype(ev, x, _dtype(x)) if is_weak(x) else x for x in arms)
        case "numpy.clip" | "ndarray.clip", [View() as array, *bounds]:
            return array, *(as_dtype(ev, x, array.dtype) if is_number(x) else x for x in bounds)
        case "builtins.sum", [View() as array]:
            return (as_dtype(ev, array, _arithmetic_dtype("add", (INT, array.dtype))),)
        case _, [View() as array, *rest] if name in _IN_DOUBLE:
            if array.dtype == _SINGLE or (name == "ptp" and array.dtype.kind != "c"):
                return as_dtype(ev, array, FLOAT), *rest
    return args
