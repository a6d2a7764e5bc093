"""`einsum` and `multi_dot`: products of many operands, taken two at a time in a cheap order."""

import string
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from math import prod

import numpy as np

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import Problem, invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, MAX_RANK, Value, View
from ndport.translator.frontend.numpy.arithmetic.contractions import (
    Factor,
    Labels,
    contract,
    deliver,
)
from ndport.translator.frontend.numpy.operands.arguments import as_array, unwrap
from ndport.translator.frontend.numpy.operands.broadcast import (
    broadcast,
    require_equal,
    result_order,
)
from ndport.translator.frontend.numpy.operands.convert import as_dtype
from ndport.translator.ir import sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import DType, Expr

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_ELLIPSIS = "."  # stands for "..." in a term
_UNKNOWN_EXTENT = 100  # for an extent that no preset decides
_SEARCHED_OPERANDS = 5  # up to here every order is tried; with more, the cheapest pair goes first


@rule("numpy.einsum")
def einsum(
    b: Builder,
    *operands: Value,
    out: Value = None,
    dtype: Value = None,
    casting: str = "safe",
    optimize: Value = False,  # chooses only the order of the sums, and we choose our own
) -> Value:
    terms, result, values = _parse(b, operands)
    views = [as_array(b, value) for value in values]
    inputs, output = _label(terms, result, views)
    factors = [_diagonal(b, view, labels) for view, labels in zip(views, inputs, strict=True)]
    if len(factors) == 1 and len(output) == len(factors[0].labels) and out is None:
        (only,) = factors  # NumPy returns a view here, whatever `dtype` says
        shape = [only.view.shape[only.labels.index(label)] for label in output]
        at = [AXES[output.index(label)] for label in only.labels]
        return unwrap(b, only.view.remap(shape, at))
    dtypes = [view.dtype for view in (*views, out) if isinstance(view, View)]
    common = np.result_type(*dtypes) if dtype is None else as_dtype(dtype)
    if casting not in ("no", "equiv", "safe", "same_kind", "unsafe"):
        raise invalid("ValueError", f"unknown casting rule {casting!r}", "leave `casting` out")
    for view in views:
        if not np.can_cast(view.dtype, common, casting):  # type: ignore[arg-type]
            raise invalid(
                "TypeError",
                f"einsum cannot cast a {view.dtype} operand to {common} by the rule {casting!r}",
                'pass casting="unsafe"',
            )
    # With `optimize`, NumPy's layout follows from the path that it picks for the sizes at hand.
    factors = _broadcast(b, factors)
    order = _result_order(factors, output) if optimize is False and out is None else ()
    return deliver(b, _pairwise(b, factors, output, common, order), out, casting)


def _result_order(factors: Sequence[Factor], output: Labels) -> tuple[int, ...]:
    """NumPy sorts all labels by the operands' strides: the output's, then the others by name."""
    summed = {label for factor in factors for label in factor.labels} - {*output}
    every = (*output, *sorted(summed, key=str))
    if len(every) > MAX_RANK:
        return ()
    views = []
    for factor in factors:
        extents = dict(zip(factor.labels, factor.view.shape, strict=True))
        at = [AXES[every.index(label)] for label in factor.labels]
        views.append(factor.view.remap((extents.get(label, sizes.ONE) for label in every), at))
    return tuple(axis for axis in result_order(views) if axis < len(output))


@rule("numpy.linalg.multi_dot")
def multi_dot(b: Builder, arrays: Value, *, out: Value = None) -> Value:
    views = [as_array(b, item) for item in b.items(arrays)]
    count = len(views)
    if count < 2:
        raise invalid("ValueError", "multi_dot expects at least two arrays", "use the array itself")
    if count == 2:
        return b.call("numpy.dot", *views, out)
    factors = []
    for number, view in enumerate(views):
        if view.ndim != 2 and (view.ndim != 1 or 0 < number < count - 1):
            raise invalid("LinAlgError", "multi_dot needs two-dimensional arrays", "use `@`")
        if number:
            extents = views[number - 1].shape[-1], view.shape[0]
            require_equal(b, *extents, "the inner dimensions of multi_dot")
        ends = (number, number + 1)
        factors.append(Factor(view, ends[: view.ndim] if number else ends[-view.ndim :]))
    output = (0,) * (views[0].ndim - 1) + (count,) * (views[-1].ndim - 1)
    dtype = np.result_type(*(view.dtype for view in views))
    return deliver(b, _pairwise(b, factors, output, dtype), out, "no")


def _malformed(text: str) -> Problem:
    return invalid("ValueError", f"einsum: {text}", 'write subscripts such as "ij,jk->ik"')


def _parse(b: Builder, operands: Sequence[Value]) -> tuple[list[str], str | None, Sequence[Value]]:
    """Each operand's term, the result's if it is given, and the operands."""
    if len(operands) < 2:
        raise _malformed("it needs subscripts and at least one operand")
    if not isinstance(operands[0], str):  # operand, sublist, operand, sublist, ..., [sublist]
        terms = [_spell(b, sublist) for sublist in operands[1::2]]
        result = _spell(b, operands[-1]) if len(operands) % 2 else None
        return terms, result, operands[: 2 * len(terms) : 2]
    inputs, arrow, output = operands[0].replace(" ", "").partition("->")
    terms = inputs.split(",")
    for term in (*terms, output):
        if not set(term.replace("...", "", 1)) <= set(_LETTERS):
            raise _malformed(f"{term!r} must hold only letters and at most one '...'")
    if len(terms) != len(operands) - 1:
        raise _malformed(f"{len(terms)} terms were given for {len(operands) - 1} operands")
    *terms, output = (term.replace("...", _ELLIPSIS) for term in (*terms, output))
    return terms, output if arrow else None, operands[1:]


def _spell(b: Builder, sublist: Value) -> str:
    term = ""
    for item in b.items(sublist):
        if item is Ellipsis and _ELLIPSIS not in term:
            term += _ELLIPSIS
        elif 0 <= (number := b.static_int(item, "a subscript of einsum")) < len(_LETTERS):
            term += _LETTERS[number]
        else:
            raise _malformed(f"subscript {number} is not in range({len(_LETTERS)})")
    return term


def _label(terms: list[str], result: str | None, views: list[View]) -> tuple[list[Labels], Labels]:
    """A label for every axis. Those under an ellipsis are numbered -1, -2, ... from the right."""

    def expand(term: str, hidden: int) -> Labels:
        before, _, after = term.partition(_ELLIPSIS)
        return (*before, *range(-hidden, 0), *after)

    inputs, most = [], 0
    for term, view in zip(terms, views, strict=True):
        hidden = view.ndim - len(term.replace(_ELLIPSIS, ""))
        if hidden < 0 or (hidden and _ELLIPSIS not in term):
            spelled = term.replace(_ELLIPSIS, "...")
            raise _malformed(f"{spelled!r} does not fit an operand with {view.ndim} axes")
        inputs.append(expand(term, hidden))
        most = max(most, hidden)
    uses = Counter("".join(terms).replace(_ELLIPSIS, ""))
    if result is None:
        result = _ELLIPSIS + "".join(sorted(letter for letter in uses if uses[letter] == 1))
    if most and _ELLIPSIS not in result:
        raise _malformed("the output needs '...' for the axes that the operands' '...' covers")
    for letter in result.replace(_ELLIPSIS, ""):
        if letter not in uses or result.count(letter) > 1:
            raise _malformed(f"output subscript {letter!r} must appear once, and in an operand")
    return inputs, expand(result, most)


def _diagonal(b: Builder, view: View, labels: Labels) -> Factor:
    """The operand with one axis for each distinct label."""
    extents: dict[Hashable, Expr] = {}
    for label, extent in zip(labels, view.shape, strict=True):
        if label in extents:
            extent = require_equal(b, extents[label], extent, f"the axes labelled {label!r}")
        extents[label] = extent
    distinct = tuple(extents)
    at = [AXES[distinct.index(label)] for label in labels]
    return Factor(view.remap(extents.values(), at), distinct)


def _broadcast(b: Builder, factors: Sequence[Factor]) -> list[Factor]:
    """Give all axes of one label the same extent, repeating those of length 1."""
    views = [factor.view for factor in factors]
    for label in dict.fromkeys(label for factor in factors for label in factor.labels):
        axes = {n: f.labels.index(label) for n, f in enumerate(factors) if label in f.labels}
        # Index vectors, so that each axis is broadcast alone.
        lines = [View(views[n].buffer, (views[n].shape[a],), AXES[:1]) for n, a in axes.items()]
        (extent,), lines = broadcast(b, *lines)
        for (number, axis), line in zip(axes.items(), lines, strict=True):
            view = views[number]
            shape, at = list(view.shape), list[Expr](AXES[: view.ndim])
            shape[axis], (at[axis],) = extent, line.element([AXES[axis]]).indices
            views[number] = view.remap(shape, at)
    return [Factor(view, factor.labels) for view, factor in zip(views, factors, strict=True)]


def _pairwise(
    b: Builder, factors: Sequence[Factor], output: Labels, dtype: DType, order: Sequence[int] = ()
) -> View:
    if len(factors) == 1:
        return contract(b, factors, output, dtype, order)
    estimates = {
        label: _estimate(b, extent)
        for factor in factors
        for label, extent in zip(factor.labels, factor.view.shape, strict=True)
    }
    pending = list(factors)
    for number, factor in enumerate(pending):  # what no other operand has is summed first
        kept = _survivors([factor.labels for factor in pending], (number,), output)
        if len(kept) < len(factor.labels):
            pending[number] = Factor(contract(b, [factor], kept, dtype), kept)
    while len(pending) > 2:
        terms = [factor.labels for factor in pending]
        _, pair = _cheapest_pair(terms, output, estimates)
        kept = _survivors(terms, pair, output)
        product = Factor(contract(b, [pending[number] for number in pair], kept, dtype), kept)
        pending[pair[0]] = product
        del pending[pair[1]]
    return contract(b, pending, output, dtype, order)


def _survivors(terms: Sequence[Labels], chosen: tuple[int, ...], output: Labels) -> Labels:
    """The labels of the chosen terms that are still needed after they have been multiplied.

    Shared ones come first and those that a later product sums last, as matrix products like it.
    """
    needed = set(output).union(*(term for n, term in enumerate(terms) if n not in chosen))
    uses = Counter(label for number in chosen for label in terms[number] if label in needed)
    return tuple(sorted(uses, key=lambda label: (-uses[label], label not in output)))


def _cheapest_pair(
    terms: Sequence[Labels], output: Labels, extents: Mapping[Hashable, int]
) -> tuple[int, tuple[int, int]]:
    """The cost of the best order found, and the pair that it multiplies first."""

    def cost(pair: tuple[int, int]) -> int:
        kept = _survivors(terms, pair, output)
        work = prod(extents[label] for label in {*terms[pair[0]], *terms[pair[1]]})
        work += prod(extents[label] for label in kept)
        if 2 < len(terms) <= _SEARCHED_OPERANDS:
            rest = [term for number, term in enumerate(terms) if number not in pair]
            work += _cheapest_pair([kept, *rest], output, extents)[0]
        return work

    return min((cost(pair), pair) for pair in combinations(range(len(terms)), 2))


def _estimate(b: Builder, extent: Expr) -> int:
    """The extent at the preset where it is largest."""
    if (number := sizes.literal(extent)) is not None:
        return number
    values = [evaluate(extent, preset) for preset in b.hopes.presets.values()]
    return max((int(value) for value in values if value is not None), default=_UNKNOWN_EXTENT)
