"""`numpyto_common.dtypes`: how each dtype is spelt in C, Fortran, ctypes and bindings."""

import ctypes
from dataclasses import dataclass, replace
from typing import Any

__all__ = [
    "REGISTRY",
    "SCALAR_KINDS",
    "DTypeInfo",
    "c_type",
    "ctype_for",
    "ctype_for_scalar_kind",
    "fortran_kind",
    "info",
    "info_for_kind",
    "numpy_for_kind",
    "ptr_kind",
    "scalar_kind",
    "size_multiple",
    "storage_dtype",
    "value_range",
]  # fmt: skip


@dataclass(frozen=True)
class DTypeInfo:
    numpy: str
    c: str
    fortran: str | None
    ctype: Any  # None where ctypes has no such type
    scalar_kind: str
    compute: str | None = None  # the dtype of its arithmetic, if that is another
    storage: str | None = None  # the dtype of its arrays, if NumPy lacks this one
    value_range: tuple[int, int] | None = None  # if narrower than that of its storage
    size_multiple: int = 1  # of the last extent

    @property
    def ptr_kind(self) -> str:
        return f"ptr_{self.scalar_kind}"


def _integer(name: str) -> DTypeInfo:
    fortran = f"integer(c_{name.removeprefix('u')}_t)"
    return DTypeInfo(name, f"{name}_t", fortran, getattr(ctypes, f"c_{name}"), name)


_ROWS = [
    DTypeInfo("float64", "double", "real(c_double)", ctypes.c_double, "double"),
    DTypeInfo("float32", "float", "real(c_float)", ctypes.c_float, "float"),
    DTypeInfo("float16", "_Float16", None, None, "float16"),
    DTypeInfo("complex128", "double _Complex", "complex(c_double_complex)", None, "complex128"),
    DTypeInfo("complex64", "float _Complex", "complex(c_float_complex)", None, "complex64"),
    DTypeInfo("bool", "bool", "logical(c_bool)", ctypes.c_bool, "bool"),
    *(_integer(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)),
    replace(_integer("int8"), numpy="int4", storage="int8", value_range=(-8, 7), size_multiple=2),
]
_ALIASES = {"int": "int64", "float": "float64", "double": "float64", "bool_": "bool"}
_BY_KIND = {k: row for row in _ROWS if not row.storage for k in (row.scalar_kind, row.ptr_kind)}

REGISTRY = {row.numpy: row for row in _ROWS}
SCALAR_KINDS = frozenset(row.scalar_kind for row in _ROWS)


def info(dtype: str) -> DTypeInfo:
    if (row := REGISTRY.get(_ALIASES.get(dtype, dtype))) is None:
        raise KeyError(f"ndport's numpyto has no dtype {dtype}; it has {', '.join(REGISTRY)}")
    return row


def info_for_kind(kind: str) -> DTypeInfo:
    return _BY_KIND[kind]


def numpy_for_kind(kind: str) -> str:
    return info_for_kind(kind).numpy


def c_type(dtype: str) -> str:
    return info(dtype).c


def fortran_kind(dtype: str) -> str:
    if (kind := info(dtype).fortran) is None:
        raise KeyError(f"Fortran has no type for {dtype}")
    return kind


def scalar_kind(dtype: str) -> str:
    return info(dtype).scalar_kind


def ptr_kind(dtype: str) -> str:
    return info(dtype).ptr_kind


def ctype_for(dtype: str) -> Any:
    if (ctype := info(dtype).ctype) is None:
        raise KeyError(f"ctypes has no type for {dtype}")
    return ctype


def ctype_for_scalar_kind(kind: str) -> Any:
    return ctype_for(numpy_for_kind(kind))


def storage_dtype(dtype: str) -> str:
    """The harness also asks about the dtypes of `ml_dtypes`, which store themselves."""
    row = REGISTRY.get(_ALIASES.get(dtype, dtype))
    return dtype if row is None else row.storage or row.numpy


def value_range(dtype: str) -> tuple[int, int] | None:
    return REGISTRY[dtype].value_range if dtype in REGISTRY else None


def size_multiple(dtype: str) -> int:
    return REGISTRY[dtype].size_multiple if dtype in REGISTRY else 1
