"""The order of complex numbers: by real part, then imaginary part, and those with a NaN last."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements
from ndport.translator.frontend.library.lanes import along, flattened


def argsort_complex(z: Array, axis: Array) -> Array:
    z, axis = flattened(z, axis)
    order = np.argsort(z.real, axis)
    real = np.take_along_axis(z.real, order, axis)
    is_rising = np.all(real[along(axis, slice(-1))] < real[along(axis, slice(1, None))])
    if not is_rising or np.any(np.isnan(z.imag)):
        order[...] = np.lexsort((z.imag, z.real, 2 * np.isnan(z.real) + np.isnan(z.imag)), axis)
    return order


def sorted_complex(z: Array, axis: Array) -> Array:
    z, axis = flattened(z, axis)
    return np.take_along_axis(z, argsort_complex(z, axis), axis)


@implements("numpy.sort_complex")
def sort_complex(a: Array) -> Array:
    a = np.asarray(a)
    if a.dtype.kind == "c":
        return sorted_complex(a, -1)
    is_short = a.dtype.kind in "iu" and a.dtype.itemsize <= 2
    return np.sort(a).astype(np.complex64 if is_short else np.complex128)
