"""The ufuncs of `scipy.special` that `library/special/` computes, one float64 at a time."""

import importlib
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import library_functions, rule
from ndport.translator.frontend.core.values import Scalar, Value, View, dtype_of, expr_of, scalar
from ndport.translator.frontend.numpy.arithmetic.elementwise import (
    as_operand,
    as_source,
    deliver,
    read,
)
from ndport.translator.frontend.numpy.arithmetic.ufuncs import operand_type, require_castable
from ndport.translator.frontend.numpy.operands.broadcast import (
    broadcast,
    broadcast_to,
    result_order,
)
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import COMPLEX, FALSE, FLOAT, DType, Expr

# Of the functions that give other than one real number.
_RESULTS = {
    **{
        path.removeprefix("special."): (COMPLEX,)
        for path in library_functions()
        if path.startswith("special._complex_")
    },
    "_wofz": (COMPLEX,),
    "_sici": (FLOAT, FLOAT),
    "_fresnel": (FLOAT, FLOAT),
    "_airy": (FLOAT,) * 4,
    "_ellipj": (FLOAT,) * 4,
}
_OF_COMPLEX = ("erfcx", "erfi", "dawsn", "gamma", "loggamma", "digamma", "psi")
_BESSEL = ("iv", "ive", "jn", "jv", "jve", "kn", "kv", "kve", "yn", "yv", "yve")
_HIGHEST_ORDER = 1e9
# Where these operands are all infinite, SciPy's answer follows its algorithm and not the limit.
_UNDEFINED: dict[str, list[tuple[int, ...]]] = {
    "_ellipj chdtri expn gammainccinv gammaincinv": [(0,)],
    "binom eval_chebyt eval_chebyu eval_laguerre eval_legendre": [(1,)],
    "betainccinv betaincinv nbdtr nbdtrc poch": [(0,), (1,)],
    "bdtrc": [(0, 1)],
    "fdtr fdtrc": [(0, 2), (1, 2)],
    "eval_gegenbauer eval_genlaguerre": [(1,), (2,)],
    "eval_jacobi": [(3,)],
    "hyp1f1 lpmv": [(0,), (1,), (2,)],
    "hyp2f1": [(0,), (1,), (2,), (3,)],
    "voigt_profile": [(2,)],
}
_UNDEFINED_AT = {name: groups for names, groups in _UNDEFINED.items() for name in names.split()}


def _require_defined(b: Builder, name: str, numbers: Sequence[Expr], dtypes: list[DType]) -> None:
    def exceeds(at: int, limit: float) -> Expr:
        is_bounded = dtypes[at].kind != "f" and limit > _HIGHEST_ORDER
        size = ops.op("abs", numbers[at])
        return FALSE if is_bounded else ops.op("gt", size, ops.const(limit, FLOAT))

    def rule_out(condition: Expr, what: str) -> None:
        text = f"{name.strip('_')} is not compiled for {what}"
        b.require(ops.negate(condition), "NotImplementedError", text, "pass a smaller number")

    if name in _BESSEL:
        rule_out(exceeds(0, _HIGHEST_ORDER), "an order above 1e9")
    for group in _UNDEFINED_AT.get(name, ()):
        rule_out(ops.all_of(*(exceeds(at, sys.float_info.max) for at in group)), "this infinity")


def _mapped(b: Builder, name: str, operands: Sequence[Value], dtype: DType) -> Value:
    if any(dtype_of(x).kind == "c" for x in operands):
        raise unsupported(f"scipy.special.{name} of other than real numbers", "pass real numbers")
    sources = [as_source(b, x, dtype) for x in operands]
    views = [source for source in sources if isinstance(source, View)]

    def computed(at: Indices) -> Value:
        numbers = [b.let(ops.cast(read(x, at), FLOAT)) for x in sources]
        _require_defined(b, name, numbers, list(map(dtype_of, operands)))
        return b.call(f"special.{name}", *(Scalar(each, False) for each in numbers))

    def narrowed(number: Value) -> Expr:
        return expr_of(number) if dtype_of(number).kind == "c" else ops.cast(expr_of(number), dtype)

    if not views:
        value = computed(())
        return value if isinstance(value, tuple) else scalar(narrowed(value))
    shape, views = broadcast(b, *views)
    sources = [broadcast_to(b, x, shape) if isinstance(x, View) else x for x in sources]
    results = [b.empty(shape, each, result_order(views)) for each in _RESULTS.get(name, (dtype,))]
    with b.loops(shape) as at:
        value = computed(at)
        for result, number in zip(results, value if len(results) > 1 else [value], strict=True):
            b.store(result, at, narrowed(number))
    return tuple(results) if len(results) > 1 else results[0]


@rule("intrinsics.special_function")
def special_function(b: Builder, name: str, *arrays: Value) -> Value:
    return _mapped(b, name, [as_operand(b, x) for x in arrays], FLOAT)


def _call(name: str, b: Builder, /, *x: Value, out: Value = None) -> Value:
    ufunc = getattr(importlib.import_module("scipy.special"), name)
    if len(x) == ufunc.nin + 1 and out is None:
        x, out = x[:-1], x[-1]
    if len(x) != ufunc.nin:
        raise invalid("TypeError", f"{name} takes {ufunc.nin} operands", "correct the call")
    operands = [as_operand(b, each) for each in x]
    if name in _OF_COMPLEX and dtype_of(operands[0]).kind == "c":
        return deliver(b, b.call("complex special.call", name, operands[0]), out)
    if name.startswith("eval_") and dtype_of(operands[0]).kind not in "biu":
        raise unsupported(f"{name} of a degree that is no integer", "convert it with int(...)")
    given = tuple(
        {"i": int, "f": float, "c": complex}[each[0]] if isinstance(each, tuple) else each
        for each in map(operand_type, operands)
    )
    is_real = all(dtype_of(each).kind != "c" for each in operands)
    dtype: DType = ufunc.resolve_dtypes((*given, None))[-1] if is_real else FLOAT
    if dtype not in (np.float32, FLOAT):
        raise unsupported(f"scipy.special.{name} of these dtypes", "convert them to float64")
    require_castable(name, dtype, out.dtype if isinstance(out, View) else None, "same_kind")
    return deliver(b, _mapped(b, name, operands, dtype), out)


for _path in library_functions():
    if _path.startswith("special.") and not _path.startswith("special._"):
        rule(f"scipy.{_path}")(partial(_call, _path.removeprefix("special.")))
