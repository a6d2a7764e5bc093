"""Calls of BLAS on row-major matrices."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import DType, Expr, Load
from ndport.translator.ir.facts import compare
from ndport.translator.ir.statements import Address, Check, Failure, LibraryCall

_PREFIXES = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
_BLAS_INT = np.dtype(np.int32)
LARGEST_DIMENSION = int(np.iinfo(_BLAS_INT).max)


@dataclass(frozen=True)
class Operand:
    """A row-major matrix as BLAS is given it."""

    start: Load
    leading_dimension: Expr
    flag: str = "N"  # or "T" for transposed, "C" for conjugated too


def routine_name(family: str, dtype: DType) -> str:
    return _PREFIXES[dtype.name] + family


def dimension(value: Expr) -> Expr:
    return ops.cast(value, _BLAS_INT)


def require_dimensions(
    values: Iterable[Expr], place: Place, exception: str = "OverflowError"
) -> Check:
    text = "a dimension of this product is too large for BLAS's 32-bit integers; turn BLAS off"
    fit = (compare("le", value, LARGEST_DIMENSION) for value in values)
    return Check(ops.all_of(*fit), Failure(place, exception, text), origins=(place,))


def gemm(
    a: Operand, b: Operand, c: Operand, extents: tuple[Expr, ...], alpha: Expr, beta: Expr
) -> LibraryCall:
    """c = alpha a b + beta c. BLAS is column-major, so it is asked for the transposed product."""
    m, n, k = map(dimension, extents)
    arguments = (
        *(b.flag, a.flag, n, m, k, alpha),
        *(Address(b.start, "read"), dimension(b.leading_dimension)),
        *(Address(a.start, "read"), dimension(a.leading_dimension)),
        *(beta, Address(c.start, "write"), dimension(c.leading_dimension)),
    )
    return LibraryCall(routine_name("gemm", c.start.dtype), arguments)


def syrk(a: Operand, c: Operand, order: Expr, depth: Expr) -> LibraryCall:
    """The lower triangle of c = a a^T."""
    dtype = c.start.dtype
    arguments = (
        *("U", "T" if a.flag == "N" else "N", dimension(order), dimension(depth)),
        *(ops.const(1, dtype), Address(a.start, "read"), dimension(a.leading_dimension)),
        *(ops.const(0, dtype), Address(c.start, "write"), dimension(c.leading_dimension)),
    )
    return LibraryCall(routine_name("syrk", dtype), arguments)
