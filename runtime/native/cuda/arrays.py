"""Arrays in a card's memory, as the CUDA array interface describes them."""

import math
import sys
import weakref
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ndport.runtime.native.cuda.driver import Context, DriverError

INTERFACE = "__cuda_array_interface__"


def is_on_card(value: Any) -> bool:
    return not isinstance(value, np.ndarray | type) and hasattr(value, INTERFACE)


@dataclass(frozen=True, eq=False)
class CardArray:
    """An array on a card, which CuPy and others can read. `owner` keeps its memory alive."""

    owner: Any
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...] | None = None
    is_read_only: bool = False

    @staticmethod
    def of(value: Any, name: str = "an array") -> "CardArray":
        """Raises `TypeError` or `ValueError` for one that the C ABI cannot take."""
        found = getattr(value, INTERFACE)
        shape, dtype = tuple(found["shape"]), np.dtype(found["typestr"])
        if found.get("mask") is not None or not dtype.isnative:
            raise TypeError(f"`{name}` must have no mask, and the machine's byte order")
        (address, is_read_only), step = found["data"], dtype.itemsize
        steps = found.get("strides") if math.prod(shape) else None
        for length, stride in zip(reversed(shape), reversed(steps or ()), strict=False):
            if length > 1 and stride != step:
                raise ValueError(f"`{name}` is on the card and not in C order; pass a copy that is")
            step *= length
        if (address or 0) % dtype.itemsize:
            raise ValueError(f"`{name}` is on the card and not aligned; pass a copy")
        return CardArray(value, address or 0, shape, dtype, None, is_read_only)

    @staticmethod
    def empty(context: Context, shape: tuple[int, ...], dtype: np.dtype[Any]) -> "CardArray":
        """From CuPy's pool if the program uses it, which is far quicker than the driver."""
        if cupy := sys.modules.get("cupy"):
            return CardArray.of(cupy.empty(shape, dtype))
        memory = _Memory(context, math.prod(shape) * dtype.itemsize)
        return CardArray(memory, memory.address, shape, dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": self.strides,
            "data": (self.address if self.nbytes else 0, self.is_read_only),
        }


class _Memory:
    """An allocation on the card, which is freed along with this object."""

    def __init__(self, context: Context, size: int) -> None:
        try:
            self.address = context.allocate(size)
        except DriverError as error:
            raise MemoryError(f"cannot allocate {size} bytes on the card: {error}") from None
        weakref.finalize(self, _free, context, self.address).atexit = False


def _free(context: Context, address: int) -> None:
    with suppress(DriverError), context.current():  # after a fault, nothing can be freed
        context.free(address)
