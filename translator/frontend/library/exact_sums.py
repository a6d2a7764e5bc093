"""`math.fsum`, by Shewchuk's algorithm as CPython has it.

The sum so far is held without rounding, as floats whose bits do not overlap, the smallest first.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, procedure, require

_MOST_PARTIALS = 2100  # one for each bit from the smallest float to the largest


@implements("math.fsum")
def fsum(iterable: Iterable[Any], /) -> float:
    partials, count = np.empty(_MOST_PARTIALS), 0
    special, infinite = np.float64(0.0), np.float64(0.0)  # sums of what is not finite
    for item in iterable:
        x = np.float64(float(item))
        if np.isfinite(x):
            count = add_exactly(partials, count, x)
            require(count >= 0, "OverflowError", "intermediate overflow in fsum")
        else:
            special, count = special + x, 0
            infinite += x if np.isinf(x) else np.float64(0.0)
    require(not np.isnan(infinite), "ValueError", "-inf + inf in fsum")
    return float(special if special != 0.0 else rounded_sum(partials, count))


@procedure
def add_exactly(partials: Array, count: int, x: Array) -> int:
    """Adds x to the partial sums, and returns their new count, or -1 on overflow."""
    kept = 0
    for j in range(count):
        y = partials[j]
        if abs(x) < abs(y):
            x, y = y, x
        high = x + y
        low = y - (high - x)
        if low != 0.0:
            partials[kept] = low
            kept += 1
        x = high
    if not np.isfinite(x):
        return -1
    if x != 0.0:
        partials[kept] = x
        kept += 1
    return kept


@procedure
def rounded_sum(partials: Array, count: int) -> Array:
    """The float nearest to the sum of the partial sums."""
    high, low = np.float64(0.0), np.float64(0.0)
    while count > 0 and low == 0.0:
        count -= 1
        x = high
        high = x + partials[count]
        low = partials[count] - (high - x)
    # What looked like a tie is none if the rest lies on the same side.
    if count > 0 and (low < 0.0) == (partials[count - 1] < 0.0):
        further = high + (low + low)
        if low + low == further - high:
            high = further
    return high
