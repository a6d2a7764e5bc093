"""What all the distributions of `scipy.stats` derive from their own functions."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, require


@implements("stats.interval")
def interval(family: Array, confidence: Array, *args: Array, **keywords: Array) -> Array:
    level = np.asarray(confidence)
    require(not np.any((level > 1) | (level < 0)), "ValueError", "the level must be from 0 to 1")
    return tuple([family.ppf(q / 2, *args, **keywords) for q in (1.0 - level, 1.0 + level)])


class Frozen:
    def __init__(self, family: Array, args: Array, keywords: Array) -> None:
        self._family, self.args, self.kwds = family, args, keywords

    def pdf(self, x: Array) -> Array:
        return self._family.pdf(x, *self.args, **self.kwds)

    def logpdf(self, x: Array) -> Array:
        return self._family.logpdf(x, *self.args, **self.kwds)

    def pmf(self, k: Array) -> Array:
        return self._family.pmf(k, *self.args, **self.kwds)

    def logpmf(self, k: Array) -> Array:
        return self._family.logpmf(k, *self.args, **self.kwds)

    def cdf(self, x: Array) -> Array:
        return self._family.cdf(x, *self.args, **self.kwds)

    def sf(self, x: Array) -> Array:
        return self._family.sf(x, *self.args, **self.kwds)

    def ppf(self, q: Array) -> Array:
        return self._family.ppf(q, *self.args, **self.kwds)

    def isf(self, q: Array) -> Array:
        return self._family.isf(q, *self.args, **self.kwds)

    def interval(self, confidence: Array) -> Array:
        return self._family.interval(confidence, *self.args, **self.kwds)


@implements("stats.frozen")
def frozen(family: Array, *args: Array, **keywords: Array) -> Frozen:
    return Frozen(family, args, keywords)
