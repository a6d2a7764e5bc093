"""The implementations that run on a GPU, and are timed with its events."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ndport.runtime.base.results import Failure
from ndport.runtime.measure.implementations import BuildInfo, Native, Operands, Python, Source
from ndport.runtime.native.cuda.driver import Card, Context, find_card
from ndport.runtime.native.loader import Interface
from ndport.runtime.verify.gpu_copies import (
    Mirror,
    ResidentKernel,
    as_failure,
    is_resident,
    require_card,
)


def built(source: Source, interface: Interface, folder: Path, operands: Operands) -> Native:
    """The implementation of a source in any language."""
    kind = Cuda if source.toolchain.target == "cuda" else Native
    return kind(source, interface, folder, operands)


class OnCard:
    """An implementation whose arrays are on a GPU, and whose time comes from the GPU's clock."""

    context: Context

    def restore(self) -> None:
        """Undo what a call did to its inputs."""
        raise NotImplementedError


class Cuda(Native, OnCard):
    """A CUDA library. Its time includes the copies unless it takes the card's pointers."""

    def __init__(
        self, source: Source, interface: Interface, folder: Path, operands: Operands
    ) -> None:
        if is_resident(source.text):
            self.kernel_class = _Resident
        super().__init__(source, interface, folder, operands)
        card, resident = require_card(), isinstance(self._kernel, ResidentKernel)
        self.build_info = replace(self.build_info, card=card.name, copies_timed=not resident)
        self.context = Context().make_current()
        # For each array that is written: its mirror, and one that keeps the input.
        self._written: list[tuple[Mirror, Mirror, int]] = []
        if isinstance(self._kernel, ResidentKernel):
            for one in operands.signature.arguments:
                if one.is_pointer and not one.is_const:
                    array = operands.values[one.name]
                    mirrors = self._kernel.mirror(array), Mirror(self.context, array)
                    self._written.append((*mirrors, array.nbytes))

    def restore(self) -> None:
        if self.build_info.copies_timed:
            self._operands.restore()
        for mirror, kept, size in self._written:
            self.context.copy(mirror.address, kept.address, size)

    def outcome(self, returned: Any) -> dict[str, Any]:
        with as_failure():
            self.context.synchronise()
            for mirror, _, _ in self._written:
                mirror.download()
        return super().outcome(returned)


class _Resident(ResidentKernel):
    """A `ResidentKernel` that skips the result where there is no card."""

    def __init__(self, interface: Interface, library: Path, hand_written: bool = False) -> None:
        require_card()
        super().__init__(interface, library, hand_written)


class CuPy(Python, OnCard):
    """The kernel's own source, with `cupy` wherever its modules have `numpy`."""

    def __init__(
        self, cupy: Any, call: partial[Any], operands: Operands, copies_timed: bool
    ) -> None:
        if not isinstance(card := find_card(), Card):
            raise Failure("skipped", card)
        if operands.signature.sparse:
            raise Failure("refused", "a SciPy matrix cannot be passed to CuPy")
        build_info = BuildInfo(f"CuPy {cupy.__version__}", (), None, card.name, copies_timed)
        super().__init__(call, build_info, operands)
        self.context, self._cupy = Context().make_current(), cupy
        _replace_numpy(cupy, operands.signature.source.parent, call.func.__globals__)
        arrays = [
            one for one in (*call.args, *call.keywords.values()) if isinstance(one, np.ndarray)
        ]
        self._pairs = {id(array): (array, cupy.asarray(array)) for array in arrays}
        written = (one.name for one in operands.signature.arguments if not one.is_const)
        changing = {id(operands.values[name]) for name in written}
        self._written = [
            (*pair, pair[1].copy()) for key, pair in self._pairs.items() if key in changing
        ]

        def moved(value: Any) -> Any:
            return self._pairs.get(id(value), (None, value))[1]

        keywords = {name: moved(value) for name, value in call.keywords.items()}
        self._call = partial(call.func, *map(moved, call.args), **keywords)

    def bind(self) -> tuple[Callable[[], Any], int | None]:
        return self._with_copies if self.build_info.copies_timed else self._call, None

    def _with_copies(self) -> Any:
        for host, card in self._pairs.values():
            card.set(host)
        return self._download(self._call())

    def _download(self, returned: Any) -> Any:
        for host, card, _ in self._written:
            card.get(out=host)
        if isinstance(returned, tuple | list):
            return tuple(map(self._cupy.asnumpy, returned))
        return returned if returned is None else self._cupy.asnumpy(returned)

    def restore(self) -> None:
        if self.build_info.copies_timed:
            self._operands.restore()
        for _, card, kept in self._written:
            card[...] = kept

    def outcome(self, returned: Any) -> dict[str, Any]:
        return super().outcome(self._download(returned))


def _replace_numpy(cupy: Any, folder: Path, own: dict[str, Any]) -> None:
    scopes = [
        vars(module) for module in list(sys.modules.values()) if isinstance(module, ModuleType)
    ]
    beside = [each for each in scopes if Path(each.get("__file__") or "").parent == folder]
    for scope in (own, *beside):
        for name, value in list(scope.items()):
            own_name = getattr(value, "__name__", "")
            if value is np:
                scope[name] = cupy
            elif callable(value) and value is getattr(np, own_name, None):
                scope[name] = getattr(cupy, own_name, value)
