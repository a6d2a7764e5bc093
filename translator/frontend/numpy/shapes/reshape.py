"""Reshaping, with a view exactly where NumPy returns one.

Any reshape can be spelled as a view of the same buffer. Whether it may be one follows from the
strides; if they do not tell, a copy stands for it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import AXES, Shape, Value, View, checked_rank, is_number
from ndport.translator.frontend.numpy.operands.arguments import (
    as_array,
    as_extent,
    as_flag,
    as_integer,
    one_or_many,
    unwrap,
)
from ndport.translator.frontend.numpy.operands.broadcast import show_shape
from ndport.translator.frontend.numpy.operands.strides import (
    as_order,
    evidently_equal,
    generic_point,
    is_contiguous,
    is_likely,
    layout,
    permuted,
    stand_in,
    strides,
    transposed,
    view_or_copy,
)
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.traverse import substitute, variables

_KEEP_SIZE = "keep the number of elements, or write -1 for one extent"


def regrouped(b: Builder, view: View, shape: Shape) -> View:
    """The same elements in row-major order under a shape of the same size."""
    if view.shape == shape:
        return view
    if view.linear_form() is None and _covers_buffer(view):
        whole = View.whole(view.buffer)
        view = replace(view, shape=whole.shape, indices=whole.indices)
    steps = strides(view)
    at: list[Expr] = [ZERO] * view.ndim
    for old, new in _groups(b, view.shape, shape):
        offset = sizes.flat_index([shape[axis] for axis in new], [AXES[axis] for axis in new])
        extents = [view.shape[axis] for axis in old]
        for number in range(1, len(old)):
            # Spelled as in the buffer, the extent lets the divisions cancel in the address.
            ratio, rest = sizes.divide(steps[old[number - 1]], steps[old[number]])
            if rest == ZERO and evidently_equal(b, ratio, extents[number]):
                extents[number] = ratio
        for axis, index in zip(old, sizes.unflatten(offset, tuple(extents)), strict=True):
            at[axis] = index
    result = view.remap(shape, at)
    splits_merged = len(shape) > view.ndim and view.linear_form() is None
    return _without_divisions(b, result) if splits_merged else result


def _covers_buffer(view: View) -> bool:
    at = [ZERO if extent == ONE else AXES[axis] for axis, extent in enumerate(view.shape)]
    offset = sizes.flat_index(view.buffer.shape, view.element(at).indices)
    return view.size == sizes.mul(*view.buffer.shape) and offset == sizes.flat_index(view.shape, at)


def _groups(b: Builder, old: Shape, new: Shape) -> Iterator[tuple[list[int], list[int]]]:
    """The shortest runs of old and of new axes that hold as many elements as each other."""
    left, right = ([k for k, extent in enumerate(shape) if extent != ONE] for shape in (old, new))
    while left and right:
        if old[left[-1]] == new[right[-1]] and len(left) > 1 and len(right) > 1:
            yield [left.pop()], [right.pop()]
            continue
        ours = accumulate((old[axis] for axis in left[:-1]), sizes.mul)
        theirs = list(accumulate((new[axis] for axis in right[:-1]), sizes.mul))
        cuts = (
            (i, j)
            for i, x in enumerate(ours, 1)
            for j, y in enumerate(theirs, 1)
            if evidently_equal(b, x, y)
        )
        i, j = next(cuts, (len(left), len(right)))
        yield left[:i], right[:j]
        left, right = left[i:], right[j:]


def _without_divisions(b: Builder, view: View) -> View:
    """Splitting an axis that was merged before makes every quotient evident."""
    facts, at = generic_point(b.facts, view.shape)
    back: dict[Var, Expr] = {i: AXES[axis] for axis, i in enumerate(at) if isinstance(i, Var)}
    indices = (substitute(facts.simplify(index), back) for index in view.element(at).indices)
    plain = replace(view, indices=tuple(indices))
    return view if plain.linear_form() is None else plain


def _needs_no_copy(view: View, shape: Shape) -> Expr:
    """NumPy's test: neighbouring axes longer than 1 are contiguous, or are not merged."""
    steps = strides(view)
    cuts = [sizes.mul(*shape[axis:]) for axis in range(1, len(shape))]
    conditions = []
    for outer in range(view.ndim):
        behind = sizes.mul(*view.shape[outer + 1 :])
        for inner in range(outer + 1, view.ndim):
            between = view.shape[outer + 1 : inner]
            conditions.append(
                ops.any_of(
                    compare("eq", steps[outer], sizes.mul(view.shape[inner], steps[inner])),
                    *(compare("eq", behind, cut) for cut in cuts),
                    *(compare("eq", view.shape[axis], 1) for axis in (outer, inner)),
                    *(compare("ne", extent, 1) for extent in between),
                )
            )
    return ops.all_of(*conditions)


def _merges_contiguous_axes(b: Builder, view: View, shape: Shape) -> bool:
    """The usual reason for a view, and far cheaper to see than NumPy's whole condition."""
    steps = strides(view)
    return all(
        evidently_equal(b, steps[outer], sizes.mul(view.shape[inner], steps[inner]))
        for old, _ in _groups(b, view.shape, shape)
        for outer, inner in pairwise(old)
    )


def _reshaped(b: Builder, view: View, shape: Shape, copy: bool | None) -> Value:
    if copy:
        return _copied(b, view, shape)
    if _merges_contiguous_axes(b, view, shape):
        return regrouped(b, view, shape)
    if copy is None and b.place not in b.exact_sites:
        return stand_in(b, _copied(b, view, shape), view)
    is_view = _needs_no_copy(view, shape)
    if copy is None:
        return view_or_copy(
            b, view, is_view, lambda: regrouped(b, view, shape), lambda: _copied(b, view, shape)
        )
    possible = ops.any_of(is_view, compare("eq", view.size, 0))
    b.require(possible, "ValueError", "this reshape needs a copy", "leave `copy=False` out")
    return regrouped(b, view, shape)


def _copied(b: Builder, view: View, shape: Shape) -> View:
    return regrouped(b, b.tabulate(view.shape, view.read), shape)


def _is_left_open(b: Builder, extent: Expr) -> bool:
    """Whether it is negative. A caller in Python translates again for an argument that is."""
    if b.facts.nonnegative(extent) or (b.options.hosted and b.hope(compare("ge", extent, 0))):
        return False
    is_negative = compare("le", extent, -1)
    has_value = b.hopes.unvalued.isdisjoint(variables(extent))  # or a hope would be a guess
    return b.hope(is_negative) if has_value else b.facts.prove(is_negative)


def _new_shape(b: Builder, view: View, requested: Value) -> Shape:
    items = one_or_many(b, requested)
    given = [b.facts.simplify(as_integer(b, item, "an extent")) for item in items]
    unknown = [axis for axis, extent in enumerate(given) if _is_left_open(b, extent)]
    if len(unknown) > 1:
        raise invalid("ValueError", "only one extent may be -1", "write the others out")
    known = [as_extent(b, item) for axis, item in enumerate(items) if axis not in unknown]
    text = f"shape {show_shape(view.shape)} cannot be reshaped to {show_shape(tuple(given))}"

    ours, theirs = Counter(map(b.facts.simplify, view.shape)), Counter(known)
    shared = ours & theirs
    have, want = (sizes.mul(*(side - shared).elements()) for side in (ours, theirs))
    if unknown:
        filled = ops.all_of(*(compare("ge", extent, 1) for extent in known))
        b.require(filled, "ValueError", text, "write every extent out if one may be 0")
        missing = b.facts.simplify(sizes.floordiv(have, want))
        known.insert(unknown[0], missing)
        want = sizes.mul(want, missing)
    fits = compare("eq", have, want)
    if have != want and not _hope_for_splits(b, view.shape, known) and not b.hope(fits):
        empty = (compare("eq", extent, 0) for extent in shared)
        b.require(ops.any_of(fits, *empty), "ValueError", text, _KEEP_SIZE)
    return checked_rank(known)


def _hope_for_splits(b: Builder, old: Sequence[Expr], new: Sequence[Expr]) -> bool:
    """Equal sizes run by run, as `h == h // w * w`: smaller facts than one about all axes."""
    if not b.known.samples:
        return False
    values = b.known.samples[0].values
    left, right = ([extent for extent in shape if extent != ONE] for shape in (old, new))
    conditions = []
    while left and right:
        have, want = left.pop(0), right.pop(0)
        while (excess := evaluate(sizes.sub(have, want), values)) and (
            right if excess > 0 else left
        ):
            if excess > 0:
                want = sizes.mul(want, right.pop(0))
            else:
                have = sizes.mul(have, left.pop(0))
        conditions.append(compare("eq", have, want))
    whole = not left and not right and all(is_likely(b, each) for each in conditions)
    return whole and all(map(b.hope, conditions))


def _in_order(b: Builder, view: View, order: str, action: Callable[[View, bool], Value]) -> Value:
    """`action` of the view with its axes as `order` reads them, and whether they are reversed."""
    if order == "K":
        return action(permuted(view, layout(b, view, "K")), False)
    if order == "A":
        is_fortran = ops.all_of(is_contiguous(transposed(view)), ops.negate(is_contiguous(view)))
        if not b.hope(is_fortran) and not b.hope(ops.negate(is_fortran)):
            return b.choose(
                is_fortran, lambda: action(transposed(view), True), lambda: action(view, False)
            )
        order = "F" if b.facts.prove(is_fortran) else "C"
    return action(transposed(view), True) if order == "F" else action(view, False)


@rule("numpy.reshape")
def reshape(
    b: Builder, a: Value, /, shape: Value, order: Value = "C", *, copy: Value = None
) -> Value:
    view = as_array(b, a)
    wanted = _new_shape(b, view, shape)
    if is_number(a) and not wanted:
        return unwrap(b, view)

    wants_copy = None if copy is None else as_flag(b, copy, "`copy`")

    def arrange(source: View, is_reversed: bool) -> Value:
        result = _reshaped(b, source, wanted[::-1] if is_reversed else wanted, wants_copy)
        return b.call("numpy.transpose", result) if is_reversed else result

    return _in_order(b, view, as_order(order, "C", "CFA"), arrange)


@rule("ndarray.reshape")
def reshape_method(
    b: Builder, a: Value, /, *shape: Value, order: Value = "C", copy: Value = None
) -> Value:
    if not shape:
        raise invalid("TypeError", "reshape needs a shape", "write a.reshape(-1) or a.reshape(())")
    return reshape(b, a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@rule("numpy.ravel", "ndarray.ravel")
def ravel(b: Builder, a: Value, order: Value = "C") -> Value:
    """Unlike `reshape(-1)`, this copies whatever is not contiguous."""

    def arrange(source: View, _: bool) -> Value:
        shape = (source.size,)
        return view_or_copy(
            b,
            source,
            is_contiguous(source),
            lambda: regrouped(b, source, shape),
            lambda: _copied(b, source, shape),
        )

    return _in_order(b, as_array(b, a), as_order(order, "C"), arrange)


@rule("ndarray.flatten")
def flatten(b: Builder, a: Value, order: Value = "C") -> Value:
    letter = as_order(order, "C")
    return _in_order(b, as_array(b, a), letter, lambda view, _: _copied(b, view, (view.size,)))
