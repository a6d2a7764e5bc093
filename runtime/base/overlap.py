"""Whether two arrays share memory."""

from typing import Any

import numpy as np

_OVERLAP_EFFORT: Any = 10**6  # candidate solutions; NumPy's stubs allow only two special values


def may_overlap(left: Any, right: Any) -> bool:
    """Whether two arrays share an element, or that is too hard to tell."""
    try:
        return left is right or bool(np.shares_memory(left, right, _OVERLAP_EFFORT))
    except np.exceptions.TooHardError:
        return True
