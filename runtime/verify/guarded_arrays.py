"""Arrays that reveal a write past their ends, and a read of uninitialised memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.base.results import Failure
from ndport.runtime.verify.inputs import shape_of
from ndport.translator.signature import Signature

_GUARD_BYTES, _GUARD_FILL = 256, 0xA5
_DIRT = 0xFF  # NaN as a float, and -1 as an index


class Guarded:
    """An aligned array between two bands of known bytes."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], contents: Any, margin: int = 0
    ) -> None:
        """`margin` more bytes follow it, for code that may write far past its end."""
        size = int(np.prod(shape)) * dtype.itemsize
        raw = np.empty(size + 3 * _GUARD_BYTES + margin, np.uint8)
        start = _GUARD_BYTES + -raw.ctypes.data % _GUARD_BYTES
        self.before, self.after = raw[:start], raw[start + size :]
        self.before[:] = self.after[:] = _GUARD_FILL
        self.array: NDArray[Any] = np.ndarray(shape, dtype, raw.data, start)
        if contents is None:
            raw[start : start + size] = _DIRT
        else:
            self.array[...] = contents

    def overrun(self) -> int:
        """How many bytes past its end the code wrote."""
        is_written = self.after != _GUARD_FILL
        return int(is_written.size - np.argmax(is_written[::-1])) if is_written.any() else 0

    def check(self, name: str) -> None:
        for band, side in ((self.before, "before the start"), (self.after, "past the end")):
            if (band != _GUARD_FILL).any():
                raise Failure("mismatch", f"the code wrote {side} of {name}")


def guarded_arrays(signature: Signature, values: Mapping[str, Any]) -> dict[str, Guarded]:
    """A copy of each array. One that only receives a returned value starts out dirty."""
    return {
        one.name: Guarded(shape_of(one.shape, values), one.dtype, values.get(one.name))
        for one in signature.arguments
        if one.shape is not None
    }
