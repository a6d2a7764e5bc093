"""Calls a library that takes the card's pointers, on copies of the host's arrays."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.base.results import Failure
from ndport.runtime.native.cuda.driver import Card, Context, DriverError, find_card
from ndport.runtime.native.loader import Interface, NativeKernel
from ndport.runtime.verify.native_trial import Trial

_ALIGNMENT = 256


def require_card() -> Card:
    """Raises the `Failure` that skips a result."""
    card = find_card()
    if not isinstance(card, Card):
        raise Failure("skipped", f"the code was built but not run, as {card}")
    return card


def is_resident(source: str) -> bool:
    """Whether a `.cu` file says in its opening comment that it takes the card's pointers."""
    opening = re.split(r"^#include", source, maxsplit=1, flags=re.MULTILINE)[0]
    return re.findall(r"^// Residency: (\w+)", opening, re.MULTILINE)[-1:] == ["device"]


@contextmanager
def as_failure() -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        raise Failure("crashed", f"the card reports: {error}") from None


class Mirror:
    """A copy on the card of an array, and of the guard bytes around it if it has any."""

    def __init__(self, context: Context, array: NDArray[Any]) -> None:
        self._context = context
        whole = np.asarray(array.base) if isinstance(array.base, memoryview | np.ndarray) else array
        self._host = whole if whole.flags.c_contiguous else array
        self._memory = context.allocate(self._host.nbytes + _ALIGNMENT)
        # The array starts as `cudaMalloc` would start it. cuBLAS is a quarter slower otherwise.
        before = array.ctypes.data - self._host.ctypes.data
        self._start = self._memory + -before % _ALIGNMENT
        self.address = self._start + before
        context.copy(self._start, self._host.ctypes.data, self._host.nbytes)

    def download(self) -> None:
        self._context.copy(self._host.ctypes.data, self._start, self._host.nbytes)

    def free(self) -> None:
        self._context.free(self._memory)


class ResidentKernel(NativeKernel):
    """Copies each array to the card when it is first passed, and back after the call."""

    def __init__(self, interface: Interface, library: Path, hand_written: bool = False) -> None:
        super().__init__(interface, library, hand_written)
        self.context = Context().make_current()
        self._mirrors: dict[int, tuple[NDArray[Any], Mirror]] = {}

    def mirror(self, array: NDArray[Any]) -> Mirror:
        if id(array) not in self._mirrors:
            self._mirrors[id(array)] = array, Mirror(self.context, array)
        return self._mirrors[id(array)][1]

    def call(self, values: Mapping[str, Any], workspace: NDArray[np.uint8] | None = None) -> None:
        with self._copying_back():
            super().call(values, workspace)

    def try_call(
        self, values: Mapping[str, Any], workspace: NDArray[np.uint8] | None = None
    ) -> int:
        with self._copying_back():
            return super().try_call(values, workspace)

    @contextmanager
    def _copying_back(self) -> Iterator[None]:
        with as_failure():
            yield
            self.context.synchronise()
            while self._mirrors:
                _, mirror = self._mirrors.popitem()[1]
                mirror.download()
                mirror.free()

    def _pointer(self, array: NDArray[Any]) -> Any:
        return self._ffi.cast("void *", self.mirror(array).address)


class ResidentTrial(Trial):
    """A `Trial` of a library that takes pointers to the card's memory."""

    def _load(self, library: Path) -> NativeKernel:
        with as_failure():
            return ResidentKernel(self.interface, library, hand_written=self.file is not None)
