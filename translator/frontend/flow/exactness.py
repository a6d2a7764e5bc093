"""Distinctions that multiply a kernel's cases, and seldom show in what it computes.

Each is kept if the kernel translates with it. If it does not, `kernel.py` waives it and tries
again, and each place that then needs it gets a warning.
"""

from dataclasses import dataclass, field
from itertools import combinations

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend.core.problems import Distinction

_WARNINGS: dict[Distinction, tuple[str, str]] = {
    "no axes": (
        "this gives a NumPy scalar, where NumPy gives a 0-D array",
        "take the scalar with [()]",
    ),
    "no items": (
        "the call fails if this list is empty, as NumPy then makes a vector of float64",
        "give a dtype, and reshape the array",
    ),
    "widths": (
        "a float whose width the run decides is computed in one width here",
        "convert it with float(...), np.float32(...) or np.float64(...)",
    ),
    "item types": (
        "the items of this list may have several types, and are given their common one",
        "convert the items with float(...) or int(...) as they are stored",
    ),
    "identity": (
        "this array is returned with memory of its own, where Python's may be shared",
        "take a .copy() here",
    ),
}


@dataclass
class Exactness:
    waived: frozenset[Distinction] = frozenset()
    kept: set[Distinction] = field(default_factory=set)  # those that were needed, and not waived
    warnings: dict[Diagnostic, None] = field(default_factory=dict)

    def keeps(self, distinction: Distinction, place: Place) -> bool:
        if distinction in self.waived:
            self.warn(distinction, place)
        else:
            self.kept.add(distinction)
        return distinction not in self.waived

    def warn(self, distinction: Distinction, place: Place) -> None:
        self.warnings[Diagnostic(place, "inexact", *_WARNINGS[distinction], "warning")] = None

    def waivers(self) -> list[frozenset[Distinction]]:
        """What to try next, the fewest first."""
        counts = range(1, len(self.kept) + 1)
        return [self.waived.union(x) for n in counts for x in combinations(sorted(self.kept), n)]
