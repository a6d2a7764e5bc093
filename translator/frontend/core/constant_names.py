"""Remembers what the user calls floating constants, so that the output can call them the same.

A constant is an ordinary Python or NumPy float, on which every rule may rely. It is known again by
its identity, so an equal literal elsewhere does not get its name.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import FLOAT, Const, Definition, Op
from ndport.translator.ir.traverse import operands

_PRIMITIVES = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "neg": "neg"}
_MOST_OPERANDS = 12  # of a formula; a loop that is unrolled could make one of any length

# By `id`. An entry holds its number, so that no other gets that identity.
_known: ContextVar[dict[int, tuple[Any, Const]]] = ContextVar("constant_names")


@contextmanager
def remembering() -> Iterator[None]:
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def spelled(number: Any) -> Const | None:
    found = _known.get({}).get(id(number))
    return found and found[1]


def define(name: str, number: Any, comments: Mapping[Place, str] | None = None) -> None:
    """Name a number, unless it is no finite float or has a name."""
    if type(number) not in (float, np.float64, np.float32) or not np.isfinite(number):
        return
    value = spelled(number) or ops.const(number, np.dtype(type(number)))
    if not isinstance(value.spelling, Definition):
        definition = Definition(name, value, dict(comments or {}))
        _known.get({})[id(number)] = number, Const(value.value, value.dtype, definition)


def note_folded(operator: str, result: Any, *numbers: Any) -> None:
    """Remember how Python's arithmetic made a float of named ones."""
    if type(result) is not float or operator not in _PRIMITIVES or not any(map(spelled, numbers)):
        return
    if any(abs(each) > 2**53 for each in numbers if isinstance(each, int)):
        return
    parts = tuple(spelled(each) or ops.const(each, FLOAT) for each in numbers)
    value = ops.spelled(Const(result, FLOAT), Op(_PRIMITIVES[operator], parts, FLOAT))
    if _length(value) <= _MOST_OPERANDS and not any(result is each for each in numbers):
        _known.get()[id(result)] = result, value


def _length(value: Const) -> int:
    if not isinstance(value.spelling, Op):
        return 1
    return sum(_length(each) for each in operands(value.spelling) if isinstance(each, Const))
