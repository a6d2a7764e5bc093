"""SciPy matrices, and the buffers that the ABI passes for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.base.results import Failure

_SCIPY_FORMATS = {
    "csr": "csr",
    "csc": "csc",
    "coo": "coo",
    "dia": "dia",
    "bsr": "bsr",
    "bcsr": "bsr",
}


def in_format(name: str, matrix: Any, format_name: str, dtype: np.dtype[Any]) -> Any:
    """A copy of the matrix in canonical form, which SciPy then has no reason to rearrange."""
    from scipy import sparse  # slow to import, and most kernels are dense

    if format_name not in _SCIPY_FORMATS:
        raise Failure("skipped", f"SciPy has no {format_name} format to make {name} in")
    if not sparse.issparse(matrix):
        if np.ndim(matrix) != 2:
            raise Failure("reference-failed", f"the initializer's {name} is not a matrix")
        matrix = sparse.csr_array(matrix)
    matrix = matrix.asformat(_SCIPY_FORMATS[format_name]).astype(dtype, copy=True)
    if hasattr(matrix, "sum_duplicates"):
        matrix.sum_duplicates()
    return matrix


def random_matrix(
    shape: tuple[int, ...], stored: int, rng: np.random.Generator, float_range: tuple[float, float]
) -> Any:
    from scipy import sparse

    rows, columns = shape
    positions = rng.choice(rows * columns, min(stored, rows * columns), replace=False)
    entries = rng.uniform(*float_range, len(positions))
    return sparse.coo_array((entries, np.divmod(positions, max(columns, 1))), shape=shape)


def buffers_of(matrix: Any, roles: Mapping[str, str]) -> dict[str, NDArray[Any]]:
    """The matrix's arrays by argument name. Roles are named as SciPy's attributes are."""
    for role in roles:
        if not isinstance(getattr(matrix, role, None), np.ndarray):
            raise Failure("reference-failed", f"a {matrix.format} matrix has no `{role}` buffer")
    return {name: getattr(matrix, role) for role, name in roles.items()}
