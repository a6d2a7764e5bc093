"""Repeats a call on the card for arguments of the same layouts, without the general path.

That path takes many times as long as a small kernel. What it passed to the kernel is kept, and a
like call only puts in its own addresses and floats.
"""

from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from ndport.runtime.native.cuda.array_libraries import ArrayLibrary, library_of
from ndport.runtime.native.cuda.arrays import CardArray, is_on_card
from ndport.runtime.native.cuda.driver import wait_for
from ndport.runtime.python.calling.cuda.stand_ins import CardCall
from ndport.runtime.python.calling.error_state import acting_settings
from ndport.runtime.python.calling.marshalling.argument_layout import MISS
from ndport.runtime.python.calling.marshalling.return_values import NoRoom, rebuild
from ndport.translator import result_forms as forms

_MOST_KEPT = 64
_BYTE = np.dtype(np.uint8)
_FLOATS = (float, np.float64, np.float32)
_BY_VALUE = (int, bool, str, type(None), np.int64, np.int32)


class Repeats:
    """The calls of one function that can be repeated, by what their arguments are like."""

    def __init__(self) -> None:
        self._known: dict[Hashable, _Repeat] = {}
        self._libraries: dict[type, ArrayLibrary] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Repeats, ()

    def call(self, args: Any, kwargs: Any, defaults: tuple[Any, Any]) -> Any:
        """MISS unless a like call is known."""
        key: list[Hashable] = []
        leaves: list[Any] = []
        if not (self._known and self._describe(args, kwargs, key, leaves)):
            return MISS
        repeat = self._known.get(tuple(key))
        if not repeat or repeat.defaults[0] is not defaults[0] or defaults[1]:
            return MISS
        return repeat.call(leaves)

    def learn(self, args: Any, kwargs: Any, defaults: tuple[Any, Any], call: CardCall) -> None:
        if not (call.specialisation and call.latest and call.library.can_repeat):
            return
        for value in (*args, *kwargs.values()):
            self._note_types(value, call.library)
        key: list[Hashable] = []
        leaves: list[Any] = []
        if self._describe(args, kwargs, key, leaves) and _can_repeat(call, leaves):
            if len(self._known) >= _MOST_KEPT:
                self._known.clear()
            self._known[tuple(key)] = _Repeat(call, leaves, defaults)

    def _note_types(self, value: Any, library: ArrayLibrary) -> None:
        if type(value) in (tuple, list, dict):
            for item in value.values() if type(value) is dict else value:
                self._note_types(item, library)
        elif is_on_card(value) and library_of(value) is library:
            self._libraries[type(value)] = library

    def _describe(
        self, items: Iterable[Any], named: Any, key: list[Any], leaves: list[Any]
    ) -> bool:
        """Adds the arrays and floats to `leaves`, and all else about the values to `key`."""
        if named:
            key += named
            items = (*items, *named.values())
        for value in items:
            key.append(kind := type(value))
            if library := self._libraries.get(kind):
                key.append(library.layout(value))
                leaves.append(value)
            elif kind in _FLOATS:
                leaves.append(value)
            elif kind in _BY_VALUE:
                key.append(value)
            elif kind is dict and all(type(name) is str for name in value):
                key.append(len(value))
                if not self._describe((), value, key, leaves):
                    return False
            elif kind in (tuple, list):
                key.append(len(value))
                if not self._describe(value, None, key, leaves):
                    return False
            else:
                return False
        return True


def _can_repeat(call: CardCall, leaves: list[Any]) -> bool:
    """Whether the kernel took each leaf as it is, and its result is of plain parts."""
    assert call.latest
    kernel, given, values = call.latest.kernel, call.latest.given, call.latest.values
    arrays = [leaf for leaf in leaves if type(leaf) not in _FLOATS]
    floats = [id(leaf) for leaf in leaves if type(leaf) in _FLOATS]
    taken = [id(value) for value in given]
    passed = [values[each.name] for _, each in kernel.layout.arrays]
    return (
        kernel.is_plain
        and not any(isinstance(form, forms.Window) for form in kernel.forms)
        and all(list(form.axes) == sorted(form.axes) for form in kernel.fresh.values())
        and not (kernel.layout.viewed and call.specialisation.axes)
        and all(taken.count(one) == floats.count(one) for one in floats)
        and all(library_of(leaf) is call.library for leaf in arrays)
        and len({array.address for array in passed if array.nbytes}) == len(passed) == len(arrays)
        and {array.address for array in passed} == set(map(call.library.address, arrays))
    )


class _Repeat:
    def __init__(self, call: CardCall, leaves: list[Any], defaults: tuple[Any, Any]) -> None:
        assert call.latest
        kernel, given, values = call.latest.kernel, call.latest.given, call.latest.values
        made, layout = call.specialisation, kernel.layout
        self.kernel, self.defaults, self.library = kernel, defaults, call.library
        self.context, self.holds = call.context, made.watches.hold
        self.tuple_types = made.kernel.origin.tuple_types
        self.returns_none = kernel.returns.cases == (forms.Constant(None),)
        self.fail: Callable[[int], Any] = made.kernel.failure_of(layout)
        self.arguments, self.room = kernel.arguments(values)
        places = {id(leaf): at for at, leaf in enumerate(leaves)}
        self.floats = [
            (layout.cells[each.name], places[id(value)])
            for each, value in zip(layout.given, given, strict=True)
            if type(value) in _FLOATS and id(value) in places
        ]
        # Where one object stood in several places, nothing tells which cell is whose.
        numbers = ((at, places[id(x)]) for at, x in enumerate(leaves) if type(x) in _FLOATS)
        self.twins = [(at, other) for at, other in numbers if at != other]
        arrays = (pair for pair in enumerate(leaves) if type(pair[1]) not in _FLOATS)
        places = {call.library.address(leaf): at for at, leaf in arrays}
        self.arrays: list[tuple[int, int, int, int]] = []  # cell, leaf, bytes and alignment
        self.named: list[tuple[str, int]] = []  # the leaves that may be returned
        self.written: list[
            tuple[int, int]
        ] = []  # cell and bytes, if the call may have to be undone
        for _, each in layout.arrays:
            array: CardArray = values[each.name]
            cell, leaf = layout.cells[each.name], places[array.address]
            self.arrays.append((cell, leaf, array.nbytes, array.dtype.itemsize))
            self.named += [(each.name, leaf)] * (each.name in layout.viewed)
            self.written += [(cell, array.nbytes)] * bool(each.written and layout.returns.capacity)
        self.outputs = [
            (name, layout.cells[name], values[name].shape, values[name].dtype)
            for name in kernel.fresh
        ]

    def call(self, leaves: list[Any]) -> Any:
        library, context, arguments = self.library, self.context, self.arguments.copy()
        spans = []
        for cell, leaf, size, alignment in self.arrays:
            arguments[cell] = address = library.address(leaves[leaf])
            if address % alignment:
                return MISS
            spans.append((address, address + size))
        spans.sort()
        for (_, end), (start, _) in pairwise(spans):
            if start < end:
                return MISS
        if not (self.holds() and context.is_current()) or acting_settings():
            return MISS
        for one, other in self.twins:
            if leaves[one] is not leaves[other]:
                return MISS
        for cell, leaf in self.floats:
            arguments[cell] = float(leaves[leaf])
        stream, arrays = library.stream(leaves[self.arrays[0][1]]), {}
        for name, cell, shape, dtype in self.outputs:
            arrays[name] = library.new(context, shape, dtype)
            arguments[cell] = library.address(arrays[name])
        backups = [self._copy(arguments[cell], size, _BYTE, stream) for cell, size in self.written]

        status, numbers = self.kernel.run(arguments, self.room, context, stream)
        if status:
            return self.fail(status)
        if self.returns_none:
            return None
        if self.kernel.returns.capacity:
            self._trim(arrays, numbers, stream)
        if numbers is not None:
            arrays |= {name: numbers[name] for name in numbers.dtype.names}
        for name, leaf in self.named:
            arrays[name] = leaves[leaf]
        try:
            return rebuild(self.kernel.returns, arrays, self.tuple_types)
        except NoRoom:
            for (cell, size), backup in zip(self.written, backups, strict=True):
                context.queue_copy(arguments[cell], library.address(backup), size, stream)
            return MISS

    def _copy(self, address: int, length: int, dtype: np.dtype[Any], stream: int) -> Any:
        copy = self.library.new(self.context, (length,), dtype)
        self.context.queue_copy(
            self.library.address(copy), address, length * dtype.itemsize, stream
        )
        return copy

    def _trim(self, arrays: dict[str, Any], numbers: Any, stream: int) -> None:
        for name, _, shape, dtype in self.outputs:
            if shape and (length := self.kernel.used_length(name, shape[0], numbers)) < shape[0]:
                arrays[name] = self._copy(self.library.address(arrays[name]), length, dtype, stream)
                wait_for(stream)
