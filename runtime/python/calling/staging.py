"""Copies arrays that are strided, unaligned or byte-swapped, which the C ABI cannot take.

It raises an error where the kernel could give another answer on a copy.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ndport.runtime.base.overlap import may_overlap
from ndport.runtime.python.calling.copy_safety import LayoutUse
from ndport.runtime.python.live.patterns import memory_order
from ndport.translator.signature import Argument


@contextmanager
def staged(
    arguments: Sequence[Argument], values: Sequence[Any], use: LayoutUse, viewed: Collection[str]
) -> Iterator[list[Any]]:
    """The values, with a contiguous copy for each array that needs one. Writes are copied back.

    `viewed` names the arrays of which a part may be returned.
    """
    arrays = [pair for pair in zip(arguments, values, strict=False) if pair[0].is_pointer]
    _require_apart(arrays, use)
    copies = {}
    for argument, array in arrays:
        flags = array.flags
        if argument.written and not flags.writeable:
            raise ValueError(f"`{argument.name}` is read-only, and the kernel writes to it")
        if not (flags.c_contiguous and flags.aligned and array.dtype.isnative):
            _require_copyable(argument, array, use, argument.name in viewed)
            copies[argument.name] = np.array(array, argument.dtype, order="C")
    try:
        yield [
            copies.get(each.name, np.asarray(value)) if each.is_pointer else value
            for each, value in zip(arguments, values, strict=False)
        ]
    finally:
        for argument, array in arrays:
            if argument.written and argument.name in copies:
                array[...] = copies[argument.name]


def _require_apart(arrays: list[tuple[Argument, Any]], use: LayoutUse) -> None:
    for position, (first, left) in enumerate(arrays):
        for second, right in arrays[:position]:
            if (first.written or second.written or use.compares) and may_overlap(left, right):
                written = [each.name for each in (first, second) if each.written]
                does = f"writes to `{written[0]}`" if written else f"uses `{use.compares}`"
                raise ValueError(
                    f"`{second.name}` and `{first.name}` share memory, and the kernel {does}; "
                    "pass a copy of one, or pass the whole array and slice it in the kernel"
                )


def _require_copyable(argument: Argument, array: Any, use: LayoutUse, is_viewed: bool) -> None:
    is_in_order = memory_order(array) == tuple(range(array.ndim)) and all(array.strides)
    cause = use.observes
    if argument.written or is_viewed or not is_in_order:
        cause = cause or use.reshapes
    if cause:
        problem = f"the kernel's `{cause}` may act differently on a contiguous copy"
    elif argument.written and _may_overlap_itself(array):
        problem = "the kernel writes to it while its elements may share memory"
    else:
        return
    raise ValueError(
        f"`{argument.name}` is not a plain array in C order, and {problem}; "
        f"pass {argument.name}.copy()"
    )


def _may_overlap_itself(array: Any) -> bool:
    reach = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < reach:
            return bool(array.size)
        reach += stride * max(length - 1, 0)
    return False
