"""Decides whether an array is NumPy's answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Tolerance:
    """Relative tolerances. The absolute one is rtol / 100 times the array's largest value."""

    double: float = 1e-9
    single: float = 1e-3
    signed_zeros: bool = False

    def relative(self, dtype: np.dtype[Any]) -> float:
        return self.double if np.finfo(dtype).bits == 64 else self.single


EXACT = Tolerance(0.0, 0.0, signed_zeros=True)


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
