"""Writes a short last axis of a large array into the code of a call from Python.

Colours, coordinates and small matrices make inner loops of three or four trips, which cost more to
start than to run. With a literal length they are unrolled, and the long axis gets the vectors.
Such a call gets a translation of its own, so it is done only where the array is large.
"""

from collections.abc import Iterator, Mapping
from math import prod

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.options import Options
from ndport.translator.result_forms import GUIDE
from ndport.translator.signature import Signature

_LONGEST = 8
_MOST_ELEMENTS = 64  # of the axes that are written in, together
_LARGE = 1 << 10  # elements; all pairs of so few points are already much work
_FILLS_A_CARD = 1 << 22  # elements
_GROWTH = 16


def _shapes(signature: Signature, options: Options) -> Iterator[tuple[str, ...]]:
    """Of the arguments with several axes, each a symbol, if a call guides the translation."""
    if options.hosted and options.optimise:
        guide = signature.presets.get(GUIDE, {})
        for shape in (each.shape or () for each in signature.arguments if each.declared):
            if len(shape) > 1 and all(isinstance(x, str) and x in guide for x in shape):
                yield tuple(map(str, shape))


def short_lengths(signature: Signature, options: Options) -> dict[str, int]:
    """The sizes to write in, with their values in the guiding call."""
    lengths: dict[str, int] = {}
    for shape in _shapes(signature, options):
        values = [int(signature.presets[GUIDE][name]) for name in shape]
        for axis in reversed(range(1, len(shape))) if prod(values) >= _LARGE else ():
            if values[axis] > _LONGEST or prod(values[axis:]) > _MOST_ELEMENTS:
                break
            lengths[shape[axis]] = values[axis]
    return lengths


def guards_against_short_axes(
    signature: Signature, options: Options, used: Mapping[str, Expr]
) -> Iterator[Expr]:
    """They fail for a call that `short_lengths` would serve better."""
    for shape in _shapes(signature, options):
        lengths = [used[name] for name in shape]
        if isinstance(lengths[-1], Var):
            is_small = compare("lt", sizes.mul(*lengths), _LARGE)
            yield ops.any_of(compare("gt", lengths[-1], _LONGEST), is_small)


def guards_against_growth(
    signature: Signature, options: Options, used: Mapping[str, Expr]
) -> Iterator[Expr]:
    """They fail for a far larger call, which a card's code for small arrays would serve badly."""
    guide = signature.presets.get(GUIDE, {}) if options.hosted and "cuda" in options.targets else {}
    for shape in (each.shape for each in signature.arguments if each.declared and each.shape):
        if all(isinstance(x, str) and x in guide for x in shape):
            size = prod(int(guide[str(x)]) for x in shape)
            if size < _FILLS_A_CARD:
                most = _GROWTH << max(size, _MOST_ELEMENTS).bit_length()
                yield compare("le", sizes.mul(*(used[str(x)] for x in shape)), most)
