"""A SciPy matrix as the arguments of a loaded kernel, or as a result."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ndport.translator.signature import Argument, SparseOperand


def matrix_parts(operand: SparseOperand, matrix: Any, given: Sequence[Argument]) -> dict[str, Any]:
    """Its buffers and sizes, by argument name."""
    name, wanted = operand.name, operand.format.replace("bcsr", "bsr")
    if getattr(matrix, "format", None) != wanted:
        raise TypeError(f"`{name}` must be a SciPy {wanted} matrix, not {type(matrix).__name__}")
    if hasattr(matrix, "indptr") and not matrix.has_canonical_format:
        raise ValueError(f"`{name}` has unsorted or repeated entries; call {name}.sum_duplicates()")
    parts: dict[str, Any] = {}
    for extent, length in zip(operand.shape, matrix.shape, strict=True):
        if length != (parts.setdefault(extent, length) if isinstance(extent, str) else extent):
            declared = ", ".join(map(str, operand.shape))
            raise ValueError(f"`{name}` has the shape {matrix.shape}, and must have ({declared})")
    arguments = {each.name: each for each in given}
    for role, buffer in operand.buffers.items():
        array, argument = getattr(matrix, role), arguments[buffer]
        # SciPy picks the width of its indices by itself.
        if role != "data" and not argument.written:
            if max(*matrix.shape, matrix.nnz) > np.iinfo(argument.dtype).max:
                raise OverflowError(f"`{name}` is too large for indices of {argument.dtype}")
            array = array.astype(argument.dtype, copy=False)
        if array.dtype != argument.dtype:
            raise TypeError(
                f"`{name}.{role}` must have the dtype {argument.dtype}, not {array.dtype}"
            )
        parts[buffer] = array
    return parts


def sparse_matrix(name: str, rows: int, columns: int, data: Any, *positions: Any) -> Any:
    """A result, of SciPy's class of this name."""
    parts = (data, positions) if name.startswith("coo") else (data, *positions)
    return getattr(importlib.import_module("scipy.sparse"), name)(parts, shape=(rows, columns))


def is_spmatrix(matrix: Any) -> bool:
    """Whether it is of SciPy's matrix classes rather than its array classes."""
    return any(kind.__name__ == "spmatrix" for kind in type(matrix).__mro__)
