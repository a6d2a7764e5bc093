"""What an interpreted program runs on: numbers, memory, BLAS, and the traps.

Numbers are Python's, always within their dtype. Memory is lists, in which an element that was
never written is `UNDEFINED`. That value spreads through arithmetic, so a program may compute with
it freely, as long as it decides no branch and no address, and reaches no result.
"""

import ctypes
import ctypes.util
import math
from functools import cache

import numpy as np

from ndport.translator.ir import ops

THREADS = 3
OVERFLOW = "a size overflows"
_LARGEST_BUFFER = 2**24
_ODD_NAN = np.uint64(0x7FFD_EAD0_0000_0000).view(np.float64).item()
_MARGIN = 64  # elements after those that a library routine is given


class Trap(Exception):
    """The program does what the IR leaves undefined."""


class Raised(Exception):
    """A `Check` fails. Its argument is the `Failure`."""


class _Undefined:
    def __bool__(self):
        raise Trap("an undefined value decides a branch or an address")

    __index__ = __bool__

    def _spread(self, *_):
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _spread
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __xor__ = __rxor__ = _spread
    __hash__ = None

    def __and__(self, other):
        return False if other is False else self

    def __or__(self, other):
        return True if other is True else self

    __rand__, __ror__ = __and__, __or__


UNDEFINED = _Undefined()


def outside(name, offset):
    raise Trap(f"an access outside its array: element {offset} of `{name}`")


def size(value):
    if value is UNDEFINED or -(2**63) <= value < 2**63:
        return value
    raise Trap(OVERFLOW)


def select(condition, then, otherwise):
    return UNDEFINED if condition is UNDEFINED else then if condition else otherwise


def trips(start, stop, step, descending):
    if step == 0 or (step < 0) != descending:
        if start > stop if descending else start < stop:
            raise Trap("a loop steps away from its end")
        return range(0)
    return range(start, stop, step)


def count(*extents):
    if any(extent < 0 for extent in extents):
        raise Trap("an array has a negative extent")
    return math.prod(extents)


def allocate(elements):
    if elements > _LARGEST_BUFFER:
        raise Trap("an array is far larger than any of NumPy's")
    return [UNDEFINED] * elements


def borrow(room, offset, elements):
    """How many elements of a slot lie inside its parent."""
    if offset < 0:
        raise Trap("a slot starts before its parent")
    return max(min(elements, room - offset), 0)


def forget(memory, start, elements):
    memory[start : start + elements] = [UNDEFINED] * elements


def _quotient(dividend, divisor, operation):
    if divisor == 0:
        raise Trap("`quot` or `rem` divides by zero")
    return UNDEFINED if dividend < 0 or divisor < 0 else operation(dividend, divisor)


# Meanings for integers that are faster than NumPy's, or undefined where it has an answer.
_INTEGER = {
    "quot": lambda a, b: _quotient(a, b, int.__floordiv__),
    "rem": lambda a, b: _quotient(a, b, int.__mod__),
    "mod": lambda a, b: a % b if b else 0,
    "min": min,
    "max": max,
    "wrap": lambda index, extent: index + extent if index < 0 else index,
}


def _spreading(function):
    def apply(*operands):
        for operand in operands:
            if operand is UNDEFINED:
                return UNDEFINED
        return function(*operands)

    return apply


def _of_maths_library(name):
    library = ctypes.CDLL(ctypes.util.find_library("m"))
    return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)((name, library))


@cache
def primitive(name, operand_dtypes, dtype):
    """An `Op` as a function of Python numbers."""
    if dtype.kind in "iu" and name in _INTEGER:
        return _spreading(_INTEGER[name])
    fold = ops.PRIMITIVES[name].fold or _of_maths_library(name)
    types = [each.type for each in operand_dtypes]

    def apply(*operands):
        if name.endswith("pow") and dtype.kind == "i" and operands[1] < 0:
            return UNDEFINED
        result = fold(*[kind(operand) for kind, operand in zip(types, operands, strict=True)])
        return result.item() if type(result) is dtype.type else ops.const(result, dtype).value

    return _spreading(apply)


@cache
def cast(source, dtype):
    if dtype == np.float64 and source.kind != "c":
        return _spreading(float)
    return _spreading(lambda value: ops.const(source.type(value), dtype).value)


@cache
def _routine(name):
    from scipy.linalg import cython_blas, cython_lapack

    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    api, address = ctypes.pythonapi, ctypes.c_void_p
    label = ctypes.PYFUNCTYPE(address, ctypes.py_object)(("PyCapsule_GetName", api))(capsule)
    pointer = ctypes.PYFUNCTYPE(address, ctypes.py_object, address)(("PyCapsule_GetPointer", api))
    return ctypes.CFUNCTYPE(None)(pointer(capsule, label))


def _blank(dtype):
    """How a routine sees an undefined element: as a NaN that no input has, or the least integer."""
    return _ODD_NAN if dtype.kind in "fc" else np.iinfo(dtype).min


def library(name, *args):
    """An argument is a flag, (dtype, number), or (dtype, memory, start, elements, offset)."""
    arrays, passed, lent = [], [], {}
    for arg in args:
        match arg:
            case str():
                arrays.append(np.array([arg.encode()]))
            case (dtype, number):
                arrays.append(np.array([number], dtype))
            case (dtype, memory, start, elements, offset):
                if (key := (id(memory), start)) not in lent:
                    blank, old = _blank(dtype), memory[start : start + elements]
                    numbers = [blank if each is UNDEFINED else each for each in old]
                    lent[key] = memory, start, old, np.array(numbers + [7] * _MARGIN, dtype)
                arrays.append(lent[key][3][offset:])
        passed.append(ctypes.c_void_p(arrays[-1].ctypes.data))
    _routine(name)(*passed)
    for memory, start, old, array in lent.values():
        if (array[len(old) :] != 7).any():
            raise Trap(f"{name} writes outside an array")
        bits = f"u{array.real.itemsize}"
        blank = array.real.copy().view(bits) == np.array(
            _blank(array.dtype), array.real.dtype
        ).view(bits)
        memory[start : start + len(old)] = [
            before if before is UNDEFINED and is_blank else after
            for before, after, is_blank in zip(old, array.tolist(), blank.tolist(), strict=False)
        ]
