"""Rebuilds a function's return value from the output arrays of its generated code."""

import math
from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ndport.translator import result_forms as forms

TupleTypes = Mapping[tuple[str, ...], Any]  # the classes of named tuples, by their fields


class NoRoom(Exception):
    """An array whose size the data decides was larger than its output."""

    def __init__(self, needed: int) -> None:
        self.needed = needed


def rebuild(returns: forms.Returns, arrays: Mapping[str, Any], tuple_types: TupleTypes) -> Any:
    """`arrays` has the outputs, and the caller's own arguments, by name."""
    case = arrays[returns.case][0] if returns.case else 0
    return _Rebuilder(arrays, tuple_types).value(returns.cases[case])


class _Rebuilder:
    """Builds the values of one call from their forms, which the translator described."""

    def __init__(self, arrays: Mapping[str, Any], tuple_types: TupleTypes) -> None:
        self.arrays, self.tuple_types = arrays, tuple_types
        self.made: dict[forms.Form, Any] = {}  # an array that is returned twice is one object

    def value(self, form: forms.Form) -> Any:
        match form:
            case forms.Number(output, weak, other_types, flags):
                own = self.arrays[output][0]
                types = compress(other_types, self.arrays[flags] if flags else ())
                return _as_type(own, *next(types, (own.dtype, weak)))
            case forms.Constant(value):
                return value
            case forms.Given(name):
                return self.arrays[name]
            case forms.Listed(rows, types=types, tags=forms.Fresh() as tags):
                pairs = zip(self.value(rows), self.value(tags), strict=True)
                return [_as_type(number, *types[tag]) for number, tag in pairs]
            case forms.Listed(rows, weak, nesting):
                return _listed(self.value(rows), weak, ("list", *nesting))
            case forms.Container(kind, keys, items):
                values = list(map(self.value, items))
                if kind == "named tuple":
                    return (self.tuple_types.get(keys) or _named_tuple(keys))(*values)
                if kind == "dict":
                    return dict(zip(keys, values, strict=True))
                return values if kind == "list" else tuple(values)
            case forms.Fresh() if form not in self.made:
                self.made[form] = self._fresh(form)
            case forms.Window() if form not in self.made:
                self.made[form] = self._window(form)
        return self.made[form]

    def _fresh(self, form: forms.Fresh) -> Any:
        array = self.arrays[form.output]
        if form.shape:
            shape = self.arrays[form.shape].tolist()
            if (size := math.prod(shape)) > array.size:
                raise NoRoom(size)
            array.resize(shape, refcheck=False)  # gives the spare room back
        if form.quirk == "swapped":
            array = array.byteswap(inplace=True).view(array.dtype.newbyteorder())
        array = array if list(form.axes) == sorted(form.axes) else array.transpose(form.axes)
        return array.view(np.matrix) if form.quirk == "matrix" else array

    def _window(self, form: forms.Window) -> Any:
        base = np.asarray(self.value(form.base))
        offset, *numbers = self.arrays[form.layout].tolist()
        shape, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        if 0 in shape:
            return np.empty(shape, form.dtype)
        if base.flags.c_contiguous:
            view = np.ndarray(shape, form.dtype, base, offset, strides)
        else:
            view = _same_elements(base, form.dtype, offset, shape, strides)
        if not form.writeable:
            view.flags.writeable = False
        return view


def _same_elements(base: Any, dtype: Any, offset: int, shape: list[int], steps: list[int]) -> Any:
    """The view of `base` that matches a view of its contiguous copy."""

    def index(position: int) -> Any:
        return np.array(np.unravel_index(position // base.itemsize, base.shape))

    first = index(offset)
    strides = [
        int((index(offset + step) - first) @ base.strides) if length > 1 else 0
        for step, length in zip(steps, shape, strict=True)
    ]
    start = base[tuple(slice(each, None) for each in first)]
    if dtype != base.dtype:
        start = start.imag if offset % base.itemsize else start.real
    return as_strided(start, shape, strides)


def _as_type(number: Any, dtype: Any, weak: bool) -> Any:
    if dtype != number.dtype:
        number = dtype.type(number if dtype.kind == "c" else number.real)
    return number.item() if weak else number


def _listed(rows: Any, weak: bool, nesting: tuple[str, ...]) -> Any:
    if not nesting:
        return rows.item() if weak else rows
    if nesting[0] == "0-D":
        return np.array(rows)
    items = [_listed(row, weak, nesting[1:]) for row in rows]
    return items if nesting[0] == "list" else tuple(items)


@cache
def _named_tuple(fields: tuple[str, ...]) -> Any:
    return namedtuple("Result", fields)
