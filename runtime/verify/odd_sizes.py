"""Chooses sizes near a preset's that reveal swapped extents and lost remainder loops."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from ndport.translator.manifest.constraints import holds, names_in_constraint
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.shapes import ShapeError, bounded_value, names_in

_REACH = 64  # how far from its aim a size is looked for
_GROWTH, _FEW_ELEMENTS = 4, 50_000  # the arrays may grow by the factor, or up to the count
_SECONDS = 5  # the work may grow by that factor too, or up to this time
_SLOW_SECONDS = 10
_SMALL = 16  # sizes up to this are never halved


class OddSizes:
    """New values for a preset's sizes: primes if possible, within the manifest's constraints."""

    def __init__(
        self, manifest: Manifest, preset: str, configuration: str | None, seconds: float = 0.0
    ) -> None:
        """`seconds` is what the reference takes at the preset. A slow one gets smaller sizes."""
        # An initializer may be given a size and return it too.
        given = (manifest.initializer and manifest.initializer.inputs) or ()
        known = {*manifest.known_values(preset, configuration), *given}
        known -= manifest.storage_sizes(configuration)
        self._values = {
            n: v for n, v in manifest.values(preset, configuration).items() if n in known
        }
        self._halves = seconds > _SLOW_SECONDS
        arrays = [*manifest.arrays.values(), *(one.matrix for one in manifest.layouts.values())]
        self._shapes = [a.shape for a in arrays if self._values.keys() >= {*names_in(a.shape)}]
        verdicts = {text: holds(text, self._values) for text in manifest.constraints}
        self._constraints = [text for text, verdict in verdicts.items() if verdict]
        unread = (names_in_constraint(t) for t, verdict in verdicts.items() if verdict is None)
        fixed = set(manifest.constants).union(*unread)
        axes = {extent for shape in self._shapes for extent in shape}
        names = [
            name
            for name in dict.fromkeys(names_in(itertools.chain(*self._shapes)))
            if name not in fixed and type(self._values[name]) is int
            # A 1 or 2 that is no axis by itself is a stride or a padding.
            if self._values[name] > (0 if name in axes else 2)
        ]
        self.names = sorted(names, key=self._values.__getitem__)
        # Such as a number of time steps. A smaller one, such as an axis, chooses what is computed.
        self._counters = [
            name
            for name in manifest.inputs
            if name in manifest.symbols
            and name not in (*fixed, *names_in(itertools.chain(*self._shapes)))
            if type(self._values.get(name)) is int and self._values[name] > 3
        ]
        self._largest = {n: 2 ** (8 * t.itemsize - 1) - 1 for n, t in manifest.dtypes.items()}
        # Many small sizes must all grow to become different, and a deep nest multiplies them.
        while len(self.names) > 2 and self._growth() * seconds > max(_GROWTH * seconds, _SECONDS):
            del self.names[0]

    def _growth(self) -> float:
        return math.prod(new / self._values[name] for name, new in self.all_different().items())

    def all_different(self) -> dict[str, int]:
        return self._chosen([[name] for name in self.names])

    def equal_ones_alike(self) -> dict[str, int]:
        """For a kernel that needs two sizes to be equal, although the manifest names them apart."""
        groups = itertools.groupby(self.names, self._values.__getitem__)
        return self._chosen([list(names) for _, names in groups])

    def with_counters(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """Also changes the presets' integers that no shape names. They fall, to cost no time."""
        found = dict(sizes)
        for name in self._counters:
            lower = range(self._values[name] - 1, max(self._values[name] - _REACH, 2), -1)
            unused = (new for new in filter(_is_prime, lower) if new not in found.values())
            found |= next(({name: new} for new in unused if self.fit(found | {name: new})), {})
        return found

    def even_ones(self, name: str) -> tuple[int, int]:
        """For a size that cannot be odd: one that 4 does not divide, and a multiple of the old."""
        old = self._values[name]
        return old // 4 * 4 + (6 if old % 4 == 2 else 2), 2 * old

    def fit(self, sizes: Mapping[str, int]) -> bool:
        """Whether the constraints hold, no axis vanishes and the arrays stay about as large."""
        values = {**self._values, **sizes}
        try:
            before, after = self._counts(self._values), self._counts(values)
        except ShapeError:
            return False
        return (
            all(holds(text, values) for text in self._constraints)
            and all(size <= self._largest.get(name, size) for name, size in sizes.items())
            and all(new or not old for old, new in zip(before, after, strict=True))
            and sum(after) <= max(_GROWTH * sum(before), _FEW_ELEMENTS)
        )

    def _counts(self, values: Mapping[str, Any]) -> list[int]:
        return [
            math.prod(max(bounded_value(extent, values), 0) for extent in shape)
            for shape in self._shapes
        ]

    def _chosen(self, groups: list[list[str]]) -> dict[str, int]:
        """One new value for each group that can have one. Groups come in rising order."""
        sizes: dict[str, int] = {}
        for _ in range(2):  # a constraint may hold a size back until a larger one has moved
            for group in (group for group in groups if group[0] not in sizes):
                old = self._values[group[0]]
                for new in self._candidates(old):
                    change = dict.fromkeys(group, new)
                    if new not in (old, *sizes.values()) and self.fit(sizes | change):
                        sizes |= change
                        break
        return sizes

    def _candidates(self, old: int) -> Iterator[int]:
        """Primes first, which no unrolling divides. Larger ones first, which keep indices valid."""
        aim = max(old // 2, _SMALL) if self._halves and old > _SMALL else old
        near = [*range(max(aim, 3), aim + _REACH), *range(aim - 1, max(aim - _REACH, 2), -1)]
        yield from filter(_is_prime, near)
        yield from sorted(near, key=lambda size: (size % 2 == 0, size % 4 == 0))
        yield from (old * 3 // 2, old // 2 or old, old * 2)


def _is_prime(number: int) -> bool:
    return all(number % factor for factor in range(2, min(math.isqrt(number), 1000) + 1))
