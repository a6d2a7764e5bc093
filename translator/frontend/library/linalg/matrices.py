"""What the linear algebra modules share: checks, stacks of matrices and the working layout.

Like NumPy, they compute in double precision whatever they are given. Like LAPACK, they work on
columns: in an array made by `columns_of`, `a[j]` is column j and `a[j, i]` its element in row i.
"""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    DType,
    Function,
    Shape,
    hoped,
    known,
    on_card,
    require,
    uses_blas,
)

EPSILON = 2.0**-53  # the unit round-off
PANEL = 32  # columns that are kept in cache together
LAPACK_BLOCK = 64  # columns of workspace that let LAPACK use its blocked algorithms
_LARGEST_INTEGER = 2**31 - 1  # of BLAS and LAPACK
_TINY_ORDER = 8  # up to here a call to LAPACK costs more than the work
_BLOCK_ORDER = (
    64  # up to here a block of a card's threads beats cuSOLVER, and can take one of a stack
)


def fills_a_card(order: int) -> Array:
    return on_card() and not hoped(order <= _BLOCK_ORDER)


def wants_lapack(order: int) -> Array:
    if uses_blas() and on_card():
        return fills_a_card(order)
    return uses_blas() and not known(order <= _TINY_ORDER)


def workspace_length(work: Array, least: Array) -> Array:
    """LAPACK's `lwork` for an array, of which the routine needs the first `least` elements."""
    require_lapack_sizes(least)
    return min(work.size, _LARGEST_INTEGER)


def require_lapack_sizes(*numbers: Array) -> None:
    """No square matrix that fits in memory has an order that would need this."""
    require(
        max(0, *numbers) <= _LARGEST_INTEGER,
        "OverflowError",
        "the matrix is too large for LAPACK's 32-bit integers; turn BLAS off",
        "translate without --blas",
    )


def require_success(info: Array) -> None:
    """For a routine that fails only if it rejects an argument."""
    require(info[0] == 0, "LinAlgError", "LAPACK rejected an argument", "translate without --blas")


def is_complex(a: Array) -> Array:
    return a.dtype.kind == "c"


def as_matrices(a: Array) -> Array:
    a = np.asarray(a)
    require(
        a.ndim >= 2,
        "LinAlgError",
        "the array must be at least two-dimensional",
        "add an axis with `[None]` or `[:, None]`",
    )
    return a


def as_square(a: Array, exception: str = "LinAlgError") -> Array:
    a = as_matrices(a)
    require(
        a.shape[-2] == a.shape[-1],
        exception,
        "the last two dimensions of the array must be square",
        "pass a square matrix",
    )
    return a


def result_dtype(*arrays: Array) -> DType:
    """The dtype of NumPy's results, for which integers count as float64."""
    return np.result_type(*[a.dtype if a.dtype.kind in "fc" else np.float64 for a in arrays])


def real_dtype(dtype: DType) -> DType:
    return np.dtype(np.float32 if dtype == np.float32 or dtype == np.complex64 else np.float64)


def working_dtype(dtype: DType) -> DType:
    return np.dtype(np.complex128 if dtype.kind == "c" else np.float64)


def as_inexact(x: Array) -> Array:
    x = np.asarray(x)
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def columns_of(matrix: Array, dtype: DType) -> Array:
    """A copy to work on, for results of this dtype."""
    columns = np.empty((matrix.shape[1], matrix.shape[0]), working_dtype(dtype))
    columns[:] = matrix.T
    return columns


def unit_columns(count: int, length: int, dtype: DType) -> Array:
    columns = np.zeros((count, length), working_dtype(dtype))
    for j in range(min(count, length)):
        columns[j, j] = 1.0
    return columns


def conjugate(x: Array) -> Array:
    return np.conj(x) if is_complex(x) else x


def adjoint(a: Array) -> Array:
    return conjugate(np.swapaxes(a, -1, -2))


def squared_modulus(x: Array) -> Array:
    return x.real * x.real + x.imag * x.imag if is_complex(x) else x * x


def swap_rows(a: Array, first: int, second: int) -> None:
    for i in range(a.shape[1]):
        a[first, i], a[second, i] = a[second, i], a[first, i]


def product(extents: Shape) -> Array:
    total = 1
    for extent in extents:
        total = total * extent
    return total


def for_each(stack: Shape, function: Function, *arrays: Array) -> None:
    """Calls the function on the arrays' items at each index of their leading shape `stack`."""
    if len(stack) == 0:
        function(*arrays)
        return
    for item in range(product(stack)):
        index: tuple[Array, ...] = (Ellipsis,)
        rest = item
        for extent in reversed(stack[1:]):
            index = (rest % extent, *index)
            rest = rest // extent
        function(*[array[(rest, *index)] for array in arrays])
