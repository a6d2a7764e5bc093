"""Calls on arrays that live on a GPU.

Each such array gets a stand-in: a NumPy array of its shape on pages that nothing touches. The rest
of this package then checks, specialises and builds results as it does for any array. Only `run`
knows the addresses on the card, and afterwards the stand-ins in a result are changed back.
"""

import mmap
import sys
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from ndport.runtime.native.cuda.arrays import CardArray, is_on_card
from ndport.runtime.native.cuda.driver import Context
from ndport.runtime.native.loader import Interface, NativeKernel
from ndport.runtime.python.calling.disk_cache import Translated
from ndport.runtime.python.calling.interrupts import host_values, interruptibly
from ndport.runtime.python.calling.marshalling.argument_layout import MISS, ArgumentLayout
from ndport.translator import result_forms as forms

_BYTE = np.dtype(np.uint8)
current_call: ContextVar["CardCall"] = ContextVar("call")


class CardCall:
    """The arrays of one call, by the addresses of their stand-ins."""

    def __init__(self, context: Context, arrays: Iterable[CardArray]) -> None:
        self.context = context
        self.backups: dict[str, CardArray] = {}
        self._pairs: list[tuple[Any, CardArray]] = []
        # Arrays that overlap on the card must do so here too.
        groups: list[list[CardArray]] = []
        for array in sorted(arrays, key=lambda one: one.address):
            if not groups or array.address >= _end(groups[-1]):
                groups.append([])
            groups[-1].append(array)
        for group in groups:
            self.add(*group)
        self._has_inputs = bool(groups)
        self._given = {id(array.owner): stand_in for stand_in, array in self._pairs}

    def add(self, *group: CardArray) -> Any:
        """The stand-in of the last of these arrays, which ascend."""
        start = group[0].address
        flags = mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000)
        pages = mmap.mmap(-1, _end(group) - start + 1, flags)
        for array in group:
            stand_in = np.ndarray(array.shape, array.dtype, pages, array.address - start)
            stand_in.flags.writeable = not array.is_read_only
            self._pairs.append((stand_in, array))
        return stand_in

    def stand_in(self, _: str, value: Any) -> Any:
        return self._given.get(id(value), value)

    def find(self, view: Any) -> CardArray | None:
        """What a view of a stand-in stands for."""
        for stand_in, array in self._pairs:
            if 0 <= (offset := view.ctypes.data - stand_in.ctypes.data) < max(array.nbytes, 1):
                is_read_only = not view.flags.writeable
                place = array.address + offset
                return CardArray(array, place, view.shape, view.dtype, view.strides, is_read_only)
        return None

    def uploaded(self, array: Any) -> CardArray:
        array = np.asarray(array, order="C")
        copy = CardArray.empty(self.context, array.shape, array.dtype)
        self.context.copy(copy.address, array.ctypes.data, array.nbytes)
        return copy

    def downloaded(self, array: CardArray, into: Any = None) -> Any:
        host = np.empty(array.shape, array.dtype) if into is None else into
        self.context.copy(host.ctypes.data, array.address, array.nbytes)
        return host

    def result(self, _: str, value: Any) -> Any:
        """Arrays come back where the call's were."""
        if not isinstance(value, np.ndarray) or not self._has_inputs:
            return value
        for stand_in, array in self._pairs:
            if value is stand_in and is_on_card(array.owner):
                return array.owner
        found, cupy = self.find(value) or self.uploaded(value), sys.modules.get("cupy")
        return cupy.asarray(found) if cupy else found

    def output(self, array: CardArray, may_stay: bool) -> Any:
        return self.add(array) if may_stay and self._has_inputs else self.downloaded(array)


def _end(group: Iterable[CardArray]) -> int:
    return max(one.address + one.nbytes for one in group)


class _Kernel(NativeKernel):
    """A library whose array arguments are `CardArray`s."""

    def _pointer(self, array: Any) -> Any:
        return self._ffi.cast("void *", array.address)


def on_card(layout: ArgumentLayout, translated: Translated, library: Path) -> Callable[..., Any]:
    """`Variant.run` for code that takes the card's pointers. It returns once the card is done."""
    kernel = _Kernel(Interface(translated.signature, translated.files), library)
    names = [each.name for each in (*layout.given, *layout.symbols)]
    staying = _large_outputs(layout.returns)
    pools: dict[int, list[CardArray]] = {}  # for each card, the workspaces that no call is using

    def run(*given: Any) -> Any:
        if (sizes := layout.measure(layout.key(given))) is None:
            return MISS
        values: dict[str, Any] = dict(zip(names, (*given, *sizes), strict=False))
        call = current_call.get()
        context = call.context
        written = {each.name: values[each.name] for each in layout.given if each.written}
        for each in layout.given:
            if each.is_pointer:
                values[each.name] = call.find(values[each.name]) or call.uploaded(values[each.name])
        for output, shape in layout.output_shapes(sizes):
            values[output.name] = CardArray.empty(context, shape, output.dtype)
        values |= host_values(layout.returns)
        pool, needed = pools.setdefault(context.card, []), kernel.workspace_size(values)
        space = next((one for one in [_taken(pool)] if one and one.nbytes >= needed), None)
        space = space or CardArray.empty(context, (needed,), _BYTE)

        context.synchronise()  # the arrays may come from any stream
        if layout.returns.capacity:
            _start_afresh(call, {name: values[name] for name in written})

        def launch() -> int:
            with context.current():
                return kernel.try_call(values, space)  # type: ignore[arg-type]

        status = interruptibly(launch, values, layout.returns)
        context.synchronise()
        pool.append(space)
        for name, array in written.items():
            if call.find(array) is None:
                call.downloaded(values[name], array)
        outputs = (call.output(values[each.name], each.name in staying) for each in layout.outputs)
        return status or tuple(outputs)

    return run


def _taken(pool: list[CardArray]) -> CardArray | None:
    try:
        return pool.pop()
    except IndexError:
        return None


def _start_afresh(call: CardCall, written: Mapping[str, CardArray]) -> None:
    """A call whose result needs more room runs again, and must find its arrays as they were."""
    for name, array in written.items():
        if backup := call.backups.get(name):
            call.context.copy(array.address, backup.address, array.nbytes)
        else:
            backup = call.backups[name] = CardArray.empty(call.context, array.shape, array.dtype)
            call.context.copy(backup.address, array.address, array.nbytes)


def _large_outputs(returns: forms.Returns) -> set[str]:
    """Those that the host never reads or resizes to build a result."""
    every = list(forms.all_forms(returns))
    fresh = {form.output for form in every if isinstance(form, forms.Fresh)}
    if any(isinstance(form, forms.Listed) for form in every):
        return set()
    return fresh - {form.output for form in every if isinstance(form, forms.Fresh) and form.shape}
