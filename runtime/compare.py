"""Decides whether an array is NumPy's answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndport.runtime.results import Failure
from ndport.translator.signature import Signature


@dataclass(frozen=True)
class Tolerance:
    """Relative tolerances. The absolute one is rtol / 100 times the array's largest value."""

    double: float = 1e-9
    single: float = 1e-3
    signed_zeros: bool = False

    def relative(self, dtype: np.dtype[Any]) -> float:
        return self.double if np.finfo(dtype).bits == 64 else self.single


EXACT = Tolerance(0.0, 0.0, signed_zeros=True)
TOLERANCES = {"fp64": Tolerance(1e-9, 1e-3), "fp32": Tolerance(1e-3, 1e-3)}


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
    agrees = _close(got, want, tolerance) if got.dtype.kind in "fc" else got == want
    if agrees.all():
        return None
    index = np.unravel_index(np.argmin(agrees), got.shape)
    element = f"{name}[{', '.join(map(str, index))}]" if index else name
    return (
        f"{element} is {got[index]}, and {source} gives {want[index]} "
        f"({agrees.size - np.count_nonzero(agrees)} of {agrees.size} elements differ)"
    )


def _close(got: NDArray[Any], want: NDArray[Any], tolerance: Tolerance) -> NDArray[np.bool_]:
    relative = tolerance.relative(got.dtype)
    agrees = np.ones(got.shape, np.bool_)
    with np.errstate(all="ignore"):
        want = want.astype(np.result_type(want, got), copy=False)
        parts = [(got.real, want.real)]
        if want.dtype.kind == "c":
            parts.append((got.imag, want.imag))
        # Both parts of a complex number are rounded at the scale of the larger.
        scale = np.max([np.where(np.isfinite(part), np.abs(part), 0) for _, part in parts], axis=0)
        allowed = relative * scale + relative / 100 * scale.max(initial=0)
        for ours, theirs in parts:
            same = (np.abs(ours - theirs) <= allowed) | (ours == theirs)
            if tolerance.signed_zeros:
                same &= np.signbit(ours) == np.signbit(theirs)
            agrees &= same | (np.isnan(ours) & np.isnan(theirs))
    return agrees


def compare_arrays(
    signature: Signature,
    arrays: Mapping[str, Any],
    expected: Mapping[str, Any],
    tolerance: Tolerance,
    source: str = "NumPy",
) -> None:
    """Raise `Failure` unless every array argument, inputs too, holds what `source` left in it."""
    for one in signature.arguments:
        if one.is_pointer:
            got, want = arrays[one.name], expected[one.name]
            if one.is_const and np.array_equal(got, want):
                continue
            allowed = EXACT if one.is_const else tolerance
            if found := difference(one.name, got, want, allowed, source):
                raise Failure("mismatch", found)


def why_vacuous(want: NDArray[Any], before: NDArray[Any] | None) -> str | None:
    """Why matching this reference would prove nothing, if that is so."""
    if want.size == 0:
        return "empty"
    if want.dtype.kind in "fc" and not np.isfinite(want).any():
        return "all NaN" if np.isnan(want).all() else "all NaN or infinite"
    if not want.any():
        return "all zero"
    if before is not None and np.array_equal(want, before, equal_nan=want.dtype.kind in "fc"):
        return "unchanged"
    return None


def vacuous_outputs(
    signature: Signature,
    values: Mapping[str, Any],
    expected: Mapping[str, Any],
    source: str = "NumPy",
) -> dict[str, str]:
    """A warning for each output whose match with `source` proves nothing."""
    pointers = [argument for argument in signature.arguments if argument.is_pointer]
    outputs = [one.name for one in pointers if one.output] or [
        one.name for one in pointers if one.written
    ]
    reasons = {name: why_vacuous(expected[name], values.get(name)) for name in outputs}
    return {
        name: f"the match of {name} proves nothing: {source}'s is {why}"
        for name, why in (reasons or {"the arrays": "unchanged"}).items()
        if why
    }
