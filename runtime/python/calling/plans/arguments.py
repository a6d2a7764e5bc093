"""The part of a plan that takes a call's arguments apart: the `Pattern` and `Input` structs."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import FunctionType
from typing import Any

import numpy as np

from ndport.runtime.python.calling.marshalling.argument_layout import ArgumentLayout, number_type
from ndport.runtime.python.calling.marshalling.copy_safety import LayoutUse
from ndport.runtime.python.calling.plans.tables import NULL, Row, Tables
from ndport.runtime.python.live.assumptions import Watches
from ndport.runtime.python.live.patterns import (
    ArrayPattern,
    GeneratorPattern,
    Group,
    NumberPattern,
    Pattern,
    Repeat,
    Static,
    is_bare,
)
from ndport.runtime.python.live.standalone import Reference
from ndport.translator.signature import Argument

_INPUT, _REPEAT, _SEQUENCE, _DICT, _SLICE, _SAME, _EQUAL, _FUNCTION = range(8)
_ARRAY, _INT, _BOOL, _DOUBLE, _COMPLEX, _NUMPY_SCALAR = range(6)
_WRITTEN, _EXCLUSIVE, _MEASURED, _TRANSPOSED, _MAY_COPY, _MAY_COPY_IN_ORDER = 1, 2, 4, 8, 16, 32
_PYTHON_KINDS = {int: _INT, bool: _BOOL, float: _DOUBLE, complex: _COMPLEX}
# Two of these that have one type are equal only if they are the same `Static`.
_COMPARED = (int, str, bytes, np.integer, np.bool_, np.dtype)

Conversions = Mapping[type, Callable[[Any], Any]]


@dataclass(frozen=True)
class Intake:
    """The calls that a quick caller serves.

    The patterns are those of its parameters, and then of the lifted variables. Their leaves are the
    kernel's given arguments, in order. An `Argument` stands for an array in any order, or a number.
    """

    patterns: Sequence[Pattern | Argument]
    lifted: Sequence[Reference] = ()
    watches: Watches = field(default_factory=Watches)
    constants: tuple[Any, ...] | None = None  # see `LiveKernel`
    shared: tuple[int, ...] = ()  # see `sharing`
    most_copied: int = sys.maxsize  # elements of one array
    # By a number's name, the other types that it may have; and the default of one that is optional.
    conversions: Mapping[str, Conversions] = field(default_factory=dict)
    unset: Mapping[str, Any] = field(default_factory=dict)


class ArgumentRows:
    """Turns an intake into patterns, and finds the inputs on the way."""

    def __init__(
        self,
        tables: Tables,
        intake: Intake,
        layout: ArgumentLayout,
        positions: Mapping[str, int],
        use: LayoutUse,
    ) -> None:
        """`positions` says where each given argument is among the call's sizes."""
        self._tables, self._intake, self._layout = tables, intake, layout
        self._positions, self._use = positions, use
        self._shared = iter(intake.shared)
        self.inputs: list[Row] = []
        self.patterns = list(map(self._pattern, intake.patterns))

    def _pattern(self, pattern: Pattern | Argument) -> Row:
        match pattern:
            case Repeat(leaf):
                return self._row(_REPEAT, leaf)
            case Group(kind, keys, items):
                number = next(self._shared, 0)
                if kind is dict:
                    pairs = zip(keys, items, strict=True)
                    return self._row(_DICT, number, dict, [*chain.from_iterable(pairs)])
                return self._row(_SEQUENCE, number, kind, items)
            case Static(slice(start=start, stop=stop, step=step)):
                return self._row(_SLICE, items=[Static(start), Static(stop), Static(step)])
            case Static(FunctionType() as function) if is_bare(function):
                return self._row(_FUNCTION, wanted=function)
            case Static(value):
                is_compared = isinstance(value, _COMPARED) and not _is_users(type(value))
                return self._row(_EQUAL if is_compared else _SAME, wanted=value)
        assert not isinstance(pattern, GeneratorPattern)
        self.inputs.append(self._input(self._layout.given[len(self.inputs)], pattern))
        return self._row(_INPUT, len(self.inputs) - 1)

    def _row(
        self, kind: int, index: int = 0, wanted: Any = None, items: Collection[Pattern] = ()
    ) -> Row:
        tables = self._tables
        return kind, index, tables.object(wanted), *tables.counted(map(self._pattern, items))

    def _input(self, argument: Argument, pattern: ArrayPattern | NumberPattern | Argument) -> Row:
        tables, name = self._tables, argument.name
        place = self._layout.cells[name], len(argument.shape or ()), self._positions[name]
        if argument.is_pointer:
            flags, order = self._array_flags(argument), NULL
            if isinstance(pattern, ArrayPattern):
                flags |= _TRANSPOSED * (list(pattern.axes) != sorted(pattern.axes))
                order = tables.words(pattern.axes)
            return _ARRAY, flags, *place, tables.object(argument.dtype), order, NULL, NULL
        kind = pattern.kind if isinstance(pattern, NumberPattern) else number_type(argument)
        conversions, unset = (
            tables.object(each[name]) if name in each else NULL
            for each in (self._intake.conversions, self._intake.unset)
        )
        head = _PYTHON_KINDS.get(kind, _NUMPY_SCALAR), _MEASURED * (name in self._layout.measured)
        return *head, *place, tables.object(kind), NULL, conversions, unset

    def _array_flags(self, argument: Argument) -> int:
        """They permit what `staging.py` does."""
        use = self._use
        flags = _WRITTEN * argument.written | _EXCLUSIVE * bool(argument.written or use.compares)
        if use.observes:
            return flags
        if not use.reshapes:
            return flags | _MAY_COPY
        is_only_read = not (argument.written or argument.name in self._layout.viewed)
        return flags | _MAY_COPY_IN_ORDER * is_only_read


def _is_users(kind: type) -> bool:
    """Such a class may have its own `__eq__`."""
    return kind.__module__.partition(".")[0] not in ("builtins", "numpy")
