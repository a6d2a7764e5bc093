"""Names of SciPy that stand for a table's entry, or for one case of a library function."""

import importlib
from functools import partial

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.registry import library_functions, rule
from ndport.translator.frontend.core.values import External, Value
from ndport.translator.ir.expressions import DType

_LAPACK_TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}


@rule("scipy.constants.physical_constants.__getitem__")
def physical_constant(b: Builder, key: Value, /) -> Value:
    if not isinstance(key, str):
        raise unsupported("a constant's name that is no fixed string", "write the name out")
    table = importlib.import_module("scipy.constants").physical_constants
    if key not in table:
        raise invalid("KeyError", f"there is no constant {key!r}", "correct the name")
    return table[key]


@rule("scipy.constants.value")
def constant_value(b: Builder, key: Value) -> Value:
    return physical_constant(b, key)[0]


def _call_lapack(
    routine: str, dtype: DType, b: Builder, /, *arrays: Value, **flags: Value
) -> Value:
    return b.call(f"lapack.{routine}", dtype, *arrays, **flags)


for _routine in ("gtsv", "gttrf", "gttrs", "ptsv", "pttrf", "pttrs"):
    for _letter, _dtype in _LAPACK_TYPES.items():
        rule(f"scipy.linalg.lapack.{_letter}{_routine}")(
            partial(_call_lapack, _routine, np.dtype(_dtype))
        )


def _of_family(name: str, family: str, b: Builder, /, *args: Value, **keywords: Value) -> Value:
    return b.call(f"stats.{name}", External(family), *args, **keywords)


for _path in library_functions():
    _family, _, _method = _path.rpartition(".")
    if _family.startswith("scipy.stats.") and _method == "cdf":
        rule(_family)(partial(_of_family, "frozen", _family))
    elif _family.startswith("scipy.stats.") and _method == "ppf":
        rule(f"{_family}.interval")(partial(_of_family, "interval", _family))
