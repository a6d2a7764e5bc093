"""Rebuilds a function's return value from the output arrays of its generated code."""

import math
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from ndport.runtime.python.calling.marshalling import tables
from ndport.runtime.python.calling.marshalling.identities import Objects
from ndport.runtime.python.calling.marshalling.lent_objects import maker, own_matrix
from ndport.runtime.python.calling.marshalling.shared_memory import (
    MAKERS,
    Traced,
    place_of,
    view_of,
)
from ndport.runtime.python.calling.marshalling.sparse_arguments import sparse_matrix
from ndport.runtime.python.live.patterns import mapped
from ndport.translator import result_forms as forms

TupleTypes = Mapping[tuple[str, ...] | str, Any]  # classes by name, plain named tuples by fields


class NoRoom(Exception):
    """An array whose size the data decides was larger than its output."""

    def __init__(self, needed: int) -> None:
        self.needed = needed


def rebuild(returns: forms.Returns, arrays: Mapping[str, Any], tuple_types: TupleTypes) -> Any:
    """`arrays` has the outputs, and the caller's own arguments, by name."""
    case = arrays[returns.case][0] if returns.case else 0
    return _Rebuilder(arrays, tuple_types).value(returns.cases[case])


def with_own_arrays(result: Any, arrays: Sequence[Any]) -> Any:
    """Puts each array in place of a view that is exactly it.

    The kernel gives such a view for an argument that it was passed transposed or in a frame.
    """

    def own(_: str, value: Any) -> Any:
        if type(value) is not np.ndarray or any(value is each for each in arrays):
            return value
        alike = (each for each in arrays if each.shape == value.shape)
        return next((each for each in alike if place_of(each) == place_of(value)), value)

    return mapped(result, own)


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
                return as_type(next(types, (own.dtype, weak)), own)
            case forms.Constant(value):
                return value
            case forms.Given(name):
                return self.arrays[name]
            case forms.Listed(rows, _, nesting, types, forms.Fresh() as tags):
                return tagged_list(types, ("list", *nesting), self.value(rows), self.value(tags))
            case forms.Listed(rows, weak, nesting):
                return listed(weak, ("list", *nesting), self.value(rows))
            case forms.Container(items=items):
                return builder(self.tuple_types, form)(*map(self.value, items))
            case forms.Made(items=items) | forms.Table(items=items) if form not in self.made:
                self.made[form] = builder(self.tuple_types, form)(*map(self.value, items))
            case forms.Fresh() if form not in self.made:
                self.made[form] = self._fresh(form)
            case forms.Window() if form not in self.made:
                self.made[form] = self._window(form)
        return self.made[form]

    def _fresh(self, form: forms.Fresh) -> Any:
        array = self.arrays[form.output]
        if form.shape:
            shape = self.arrays[form.shape].tolist()
            if (size := math.prod(shape)) > len(array):
                raise NoRoom(size)
            if isinstance(array, np.ndarray) and array.flags.owndata:
                array.resize(shape, refcheck=False)  # gives the spare room back
            else:  # it is on a card
                array = array[:size].reshape(shape)
        array = array if list(form.axes) == sorted(form.axes) else array.transpose(form.axes)
        return with_quirk(form.quirk, array)

    def _window(self, form: forms.Window) -> Any:
        base = np.asarray(self.value(form.base))
        offset, *numbers = self.arrays[form.layout].tolist()
        shape, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        if 0 in shape:
            return np.empty(shape, form.dtype)
        view = view_of(base, form.dtype, offset, shape, strides)
        if not form.writeable:
            view.flags.writeable = False
        return view


def builder(
    classes: TupleTypes, form: forms.Container | forms.Made | forms.Table
) -> Callable[..., Any]:
    """It takes the values of the form's items."""
    match form:
        case forms.Table():
            return partial(tables.rebuild, form, partial(builder, classes), classes)
        case forms.Made("collection", names):
            return partial(tables.collection, names)
        case forms.Made("objects"):
            return Objects
        case forms.Made("own", (label,)):
            return partial(Objects.own, label=label)
        case forms.Made("identified"):
            return Objects.identified
        case forms.Made("global", (label,)):
            return partial(classes[label])
        case forms.Made("boxed"):
            return Objects.boxed
        case forms.Made("sparse", (name,)):
            return lambda own, *parts: (
                own_matrix(own, classes) if own else sparse_matrix(name, *parts)
            )
        case forms.Made(how) if how in MAKERS:
            return MAKERS[how]
        case forms.Made():
            return maker(form, classes)
        case forms.Container("named tuple", keys):
            return partial(tuple_type(classes, keys))
        case forms.Container("dict", keys):
            return lambda *values: dict(zip(keys, values, strict=True))
    return lambda *values: list(values) if form.kind == "list" else values


def with_quirk(quirk: forms.Quirk, array: Any) -> Any:
    if quirk == "swapped":
        return array.byteswap(inplace=True).view(array.dtype.newbyteorder())
    return array.view(np.matrix) if quirk == "matrix" else array


def as_type(kind: tuple[Any, bool], number: Any) -> Any:
    """`kind` is a dtype, and whether the number is Python's."""
    dtype, weak = kind
    if dtype != number.dtype:
        number = dtype.type(number if dtype.kind == "c" else number.real)
    return number.item() if weak else number


def tagged_list(
    types: Sequence[tuple[Any, bool]], nesting: tuple[str, ...], rows: Any, tags: Any
) -> Any:
    pairs = zip(rows, tags, strict=True)
    if len(nesting) > 1:
        items = [tagged_list(types, nesting[1:], *pair) for pair in pairs]
    elif len(tags) and (tags == tags[0]).all():
        dtype, weak = types[tags[0]]
        return listed(weak, nesting, (rows if dtype.kind == "c" else rows.real).astype(dtype))
    else:
        items = [as_type(types[tag], number) for number, tag in pairs]
    return items if nesting[0] == "list" else tuple(items)


def listed(weak: bool, nesting: tuple[str, ...], rows: Any) -> Any:
    if isinstance(rows, Traced) and nesting in ((), ("0-D",)):
        return rows.whole()
    if not nesting:
        return rows.item() if weak else rows
    if nesting[0] == "0-D":
        return np.array(rows)
    if len(nesting) > 1 or isinstance(rows, Traced):
        items = [listed(weak, nesting[1:], row) for row in rows]
    else:
        items = rows.tolist() if weak else list(rows)
    return items if nesting[0] == "list" else tuple(items)


def tuple_type(known: TupleTypes, fields: tuple[str, ...]) -> Any:
    return known.get(fields) or _named_tuple(fields)


@cache
def _named_tuple(fields: tuple[str, ...]) -> Any:
    return namedtuple("Result", fields)
