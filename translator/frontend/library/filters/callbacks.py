"""The functions of `scipy.ndimage` that call a function for each window."""

import numpy as np

from ndport.translator.frontend.library.filters.borders import as_image, delivered, extended
from ndport.translator.frontend.library.filters.ranks import as_footprint
from ndport.translator.frontend.library.filters.windowing import offsets_in
from ndport.translator.frontend.library.intrinsics import Array, Function, implements


@implements("scipy.ndimage.generic_filter")
def generic_filter(
    input: Array,
    function: Function,
    size: Array = None,
    footprint: Array = None,
    output: Array = None,
    mode: str = "reflect",
    cval: Array = 0.0,
    origin: Array = 0,
    extra_arguments: tuple[Array, ...] = (),
) -> Array:
    a = as_image(input)
    chosen = as_footprint(a, size, footprint)
    padded = extended(a, chosen.shape, origin, mode, cval, np.dtype(np.float64))
    offsets = offsets_in(padded.shape, chosen.shape)[chosen.ravel()]
    corners, flat, values = offsets_in(padded.shape, a.shape), padded.ravel(), np.empty(a.size)
    for k in range(a.size):
        values[k] = function(flat[corners[k] + offsets], *extra_arguments)
    return delivered(values.reshape(a.shape), a, output)
