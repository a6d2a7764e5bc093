"""Where in an array the wrong elements are, in words."""

import math

import numpy as np
from numpy.typing import NDArray

_MOST_LISTED = 4


def where(name: str, is_wrong: NDArray[np.bool_]) -> str:
    """Such as "all in the last column, u[:, 7]". Empty if there is no more to say."""
    if np.count_nonzero(is_wrong) < 2:
        return ""
    rank = is_wrong.ndim
    others = (tuple(n for n in range(rank) if n != axis) for axis in range(rank))
    hit = [np.flatnonzero(is_wrong.any(axis=axes)) for axes in others]
    partial = [axis for axis in range(rank) if hit[axis].size < is_wrong.shape[axis]]
    if not partial:
        inside = is_wrong[(slice(1, -1),) * rank]
        return "all on the border" if rank > 1 and inside.size and not inside.any() else ""
    parts = [_subscript(each, length) for each, length in zip(hit, is_wrong.shape, strict=True)]
    region, axis = f"{name}[{', '.join(parts)}]", partial[0]
    ends = {0: "first", is_wrong.shape[axis] - 1: "last"}
    if rank > 1 and len(partial) == 1 and set(hit[axis]) <= ends.keys():
        which = " and ".join(ends[index] for index in hit[axis])
        noun = {rank - 1: "column", rank - 2: "row"}.get(axis, f"index of axis {axis}")
        return f"all in the {which} {noun}, {region}"
    # Elements that are strewn over most of the array have no place to name.
    span = math.prod(int(each[-1] - each[0]) + 1 for each in hit)
    is_strewn = 2 * span > is_wrong.size and any(
        part.count(":") == 1 and each.size <= each[-1] - each[0]
        for part, each in zip(parts, hit, strict=True)
    )
    return "" if is_strewn else f"all in {region}"


def _subscript(indices: NDArray[np.intp], length: int) -> str:
    """The smallest slice that holds them, or the indices themselves if they are few."""
    first, last = int(indices[0]), int(indices[-1])
    if indices.size == 1 and length > 1:
        return str(first)
    step = int(np.gcd.reduce(np.diff(indices))) or 1
    is_whole = indices.size == (last - first) // step + 1 and (step == 1 or indices.size > 2)
    if not is_whole and indices.size <= _MOST_LISTED:
        return str(indices.tolist())
    stop = last + 1 if last + step < length else ""
    return f"{first or ''}:{stop}" + f":{step}" * (step > 1)
