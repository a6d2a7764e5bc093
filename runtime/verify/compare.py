"""Decides whether an array is NumPy's answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.base.results import Failure
from ndport.runtime.verify.locations import where
from ndport.translator.precisions import PRECISIONS, epsilon_of, is_half, kind_of
from ndport.translator.signature import Signature
from ndport.translator.targets.numba.python_signature import returned_arrays

Arrays: TypeAlias = Mapping[str, NDArray[Any]]  # by argument
Sizes: TypeAlias = NDArray[np.float64]  # what `magnitudes` gives

_MOST_SORTED = 100_000


class Differs(Failure):
    """A mismatch in the values of a written array, which rounding might explain."""


@dataclass(frozen=True)
class Tolerance:
    """Relative tolerances for each width of float, and an absolute one on top."""

    double: float = 1e-9
    single: float = 1e-3
    signed_zeros: bool = False
    # Each element's absolute tolerance, by array, as `Sensitivity` measures it. Where nothing can
    # be measured this is None, and an array's own values give one for all of its elements.
    slack: Mapping[str, NDArray[np.float64]] | None = None

    def relative(self, dtype: np.dtype[Any]) -> float:
        if is_half(dtype):  # one unit in the last place, as every step is rounded as NumPy does
            return epsilon_of(dtype) if self.single else 0.0
        if dtype.kind not in "fc":
            return 0.0
        return self.double if np.finfo(dtype).bits == 64 else self.single

    def absolute(self, name: str, sizes: Sizes, dtype: np.dtype[Any]) -> Any:
        """For one array, whose right values have the `magnitudes` in `sizes`."""
        if self.slack is not None:
            return self.slack.get(name, 0.0)
        if not (relative := self.relative(dtype)):
            return 0.0
        # A fill value such as 1e20 says nothing of how the other elements were rounded.
        scale = min(sizes.max(initial=0), max(100 * typical(sizes), 1))
        return float(max(relative / 100, (1 if is_half(dtype) else 8) * epsilon_of(dtype)) * scale)

    def allowed(self, name: str, sizes: Sizes, dtype: np.dtype[Any]) -> NDArray[np.float64]:
        """How far each element of an array of `dtype` may be from its right value."""
        return np.asarray(self.relative(dtype) * sizes + self.absolute(name, sizes, dtype))


EXACT = Tolerance(0.0, 0.0, signed_zeros=True)
# For comparisons that cannot run the reference again.
TOLERANCES = {"fp64": Tolerance(1e-9, 1e-5), **dict.fromkeys(PRECISIONS[1:], Tolerance(1e-3, 1e-3))}


def magnitudes(array: NDArray[Any]) -> Sizes:
    """0 where not finite. Both parts of a complex number are rounded at the scale of the larger."""
    if array.dtype.kind == "c":
        return np.asarray(np.maximum(magnitudes(array.real), magnitudes(array.imag)))
    return np.where(np.isfinite(array), np.abs(array.astype(np.float64)), 0.0)


def typical(sizes: Sizes) -> float:
    """The median of the distinct values above zero, so that a fill value counts only once."""
    positive = sizes[sizes > 0]
    distinct = np.unique(positive[:: positive.size // _MOST_SORTED + 1])
    return float(distinct[(distinct.size - 1) // 2]) if distinct.size else 0.0


def distance(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.float64]:
    """By element. It is 0 between two NaNs, and infinite between a NaN and anything else."""
    if "c" in (one.dtype.kind, other.dtype.kind):
        return np.asarray(
            np.maximum(distance(one.real, other.real), distance(one.imag, other.imag))
        )
    with np.errstate(all="ignore"):
        apart = np.abs(one.astype(np.float64) - other.astype(np.float64))
    if "f" not in (kind_of(one.dtype), kind_of(other.dtype)):
        apart = np.maximum(apart, 1)  # large integers may round to one float
    is_same = (one == other) | (np.isnan(one) & np.isnan(other))
    return np.where(is_same, 0.0, np.where(np.isnan(apart), np.inf, apart))


def difference(
    name: str, got: NDArray[Any], want: NDArray[Any], tolerance: Tolerance, source: str = "NumPy"
) -> str | None:
    """Where `got` first departs from `want`, which `source` gave, in words; None if it does not."""
    if got.shape != want.shape:
        return f"{name} has shape {got.shape}, and {source}'s has {want.shape}"
    if got.dtype == np.bool_:  # a byte that is neither 0 nor 1 is wrong too
        got = got if got.view(np.uint8).max(initial=0) <= 1 else got.view(np.uint8)
    if not tolerance.signed_zeros and np.array_equal(got, want):
        return None
    agrees = distance(got, want) <= tolerance.allowed(name, magnitudes(want), got.dtype)
    if tolerance.signed_zeros and kind_of(got.dtype) in "fc":
        for ours, theirs in ((got.real, want.real), (got.imag, want.imag)):
            agrees &= (np.signbit(ours) == np.signbit(theirs)) | np.isnan(theirs)
    if agrees.all():
        return None
    index = np.unravel_index(np.argmin(agrees), got.shape)
    element = f"{name}[{', '.join(map(str, index))}]" if index else name
    count = f"{agrees.size - np.count_nonzero(agrees)} of {agrees.size} elements differ"
    extent = ", ".join(filter(None, (count, where(name, ~agrees))))
    return f"{element} is {got[index]}, and {source} gives {want[index]} ({extent})"


def as_functional(signature: Signature) -> Signature:
    """With only those arrays that a function returns if it changes no argument, as in JAX."""
    if not (returned := returned_arrays(signature)):
        raise Failure("inconclusive", "it returns no array, so there is nothing to compare")
    kept = (one for one in signature.arguments if one.name in returned or not one.is_pointer)
    return replace(signature, arguments=tuple(kept))


def compare_arrays(
    signature: Signature,
    arrays: Mapping[str, Any],
    expected: Mapping[str, Any],
    tolerance: Tolerance,
    source: str = "NumPy",
) -> None:
    """Raise `Failure` unless every array argument, inputs too, holds what `source` left in it.

    It has a line for each array that does not. The kernel's own arguments come before its results.
    """
    lines, may_be_rounding = [], False
    for one in sorted(signature.arguments, key=lambda one: one.name in signature.results):
        if one.is_pointer and one.name not in arrays:
            lines.append(f"it gives no {one.name}")
        elif one.is_pointer:
            got, want = arrays[one.name], expected[one.name]
            if one.is_const and np.array_equal(got, want):
                continue
            allowed = EXACT if one.is_const else tolerance
            if found := difference(one.name, got, want, allowed, source):
                lines.append(found)
                may_be_rounding |= not one.is_const and got.shape == want.shape
    if lines:
        raise (Differs if may_be_rounding else Failure)("mismatch", "\n".join(lines))
