"""Integers and slices as subscripts: negative values, bounds, clamping and lengths."""

from dataclasses import dataclass

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.values import Shape
from ndport.translator.frontend.numpy.operands.arguments import as_integer
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import Const, Expr, Op, Size, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.sizes import ONE, ZERO, add, neg, sub

OUT_OF_RANGE = "keep the index below the length of its axis"


def _in_bounds(b: Builder, index: Expr, extent: Expr) -> Expr:
    # `position` lets the library count from the end only where the sign is known.
    least = ZERO if b.in_library and not b.facts.at_most(index, -1) else neg(extent)
    return ops.all_of(compare("lt", index, extent), compare("ge", index, least))


def position(b: Builder, index: Expr, extent: Expr, shape: Shape) -> Expr:
    """The element that an integer subscript means, counted from the front."""
    index = _with_unit_strides(b, index, shape)
    check_bounds(b, index, extent)
    if isinstance(index, Const):
        return add(index, extent) if index.value.real < 0 else index
    if b.facts.nonnegative(index):
        return index
    if b.facts.at_most(index, -1):
        return add(index, extent)
    if b.in_library:
        return index
    # An axis that can be indexed is not empty, so a[n - 1] does not count from the end.
    if b.facts.at_most(sub(extent, 1), index):
        return index
    # Once there is a guard, the general version exists anyway and another guard costs nothing.
    if (b.varies(index) or b.hopes.guards) and b.hope(compare("ge", index, 0)):
        return index
    return ops.op("wrap", index, extent)


def check_bounds(b: Builder, index: Expr, extent: Expr) -> None:
    """This runs for every element access, so the examples at hand are tried before any proof."""
    verdicts = []
    for sample in b.known.samples:
        number, length = evaluate(index, sample.values), evaluate(extent, sample.values)
        if number is None or length is None:
            break
        verdicts.append(-length <= number < length)
    is_wanted = b.options.checked and not (b.proves_its_indices and b.varies(index))
    tested = is_wanted or (not verdicts and _is_out_of_bounds(b, index, extent))
    if tested and b.known.loops and all(verdicts) and _hope_in_bounds(b, index, extent):
        return
    if tested or not all(verdicts):
        text = f"index {show(index)} is out of bounds for an axis of length {show(extent)}"
        if isinstance(index, Var) and not index.name:
            text = f"an index is out of bounds for an axis of length {show(extent)}"
        demand = b.require if tested else b.expect
        demand(_in_bounds(b, index, extent), "IndexError", text, OUT_OF_RANGE)


def _hope_in_bounds(b: Builder, index: Expr, extent: Expr) -> bool:
    """A test on entry leaves the loop free to be vectorised and threaded.

    A first guard costs a general version. That is worth it only in a branch, since elsewhere the
    test can be made exactly, before the loop.
    """
    if not (b.hopes.are_free or b.hopes.guards or b.known.is_conditional):
        return False
    for condition in compare("lt", index, extent), _in_bounds(b, index, extent):
        if not b.hope(condition):
            general = b.known.throughout(condition) if b.hopes.presets else None
            if general is None or not b.hope(general):
                return False
            b.assume(condition)
    return True


def _is_out_of_bounds(b: Builder, index: Expr, extent: Expr) -> bool:
    if b.varies(index):
        return False
    return b.facts.at_most(extent, index) or b.facts.at_most(add(index, extent), -1)


def _with_unit_strides(b: Builder, index: Expr, shape: Shape) -> Expr:
    """`i * stride` becomes `i` if every preset has a stride of 1."""
    if not isinstance(index, Size) or not b.hopes.presets:
        return index
    factors = [
        atom
        for monomial, _ in index.terms
        if len(monomial) > 1 and any(map(b.varies, monomial))
        for atom in monomial
    ]
    return b.facts.simplify(index) if _hope_for_ones(b, factors, shape) else index


def _hope_for_ones(b: Builder, factors: list[Expr], shape: Shape) -> bool:
    settings = [
        factor
        for factor in dict.fromkeys(factors)
        if isinstance(factor, Var)
        and factor not in shape
        and all(values.get(factor) == 1 for values in b.hopes.presets.values())
    ]
    return sum(b.hope(compare("eq", setting, 1)) for setting in settings) > 0


@dataclass(frozen=True)
class Progression:
    """The elements `start + step * k` for `k` below `length`. An empty one may start anywhere."""

    start: Expr
    step: Expr
    length: Expr


def progression(b: Builder, key: slice, extent: Expr, shape: Shape) -> Progression:
    """What a slice selects from an axis."""
    if key.start is None and key.stop is None and key.step is None:
        return Progression(ZERO, ONE, extent)
    start, stop, step = (
        None
        if bound is None
        else _with_unit_strides(b, as_integer(b, bound, "a slice bound"), shape)
        for bound in (key.start, key.stop, key.step)
    )
    if step is None:
        step = ONE
    _hope_for_ones(b, list(sizes.atoms(step)), shape)
    start, stop = (None if bound is None else b.facts.simplify(bound) for bound in (start, stop))
    step = b.facts.simplify(step)

    rises, falls = compare("ge", step, 1), compare("le", step, -1)
    if b.facts.prove(rises) or (not b.facts.prove(falls) and b.hope(rises)):
        first, length = _rising(b, start, stop, step, extent)
    elif b.hope(falls):
        first, length = _falling(b, start, stop, step, extent)
    else:
        b.require(
            compare("ne", step, 0), "ValueError", "a slice's step is zero", "use another step"
        )
        up, down = _rising(b, start, stop, step, extent), _falling(b, start, stop, step, extent)
        first, length = (ops.select(rises, x, y) for x, y in zip(up, down, strict=True))
    return Progression(b.facts.simplify(first), step, b.facts.simplify(length))


def _rising(
    b: Builder, start: Expr | None, stop: Expr | None, step: Expr, extent: Expr
) -> tuple[Expr, Expr]:
    """A start past the end, or a stop before the beginning, selects nothing without any clamp."""
    first = ZERO if start is None else _at_least(b, _from_front(b, start, extent), ZERO)
    if stop is None:
        end = extent
    elif _empty_if_wrapped(b, first, stop, extent):
        end = _at_most(b, stop, extent)
    else:
        end = _from_front(b, stop, extent)
        if isinstance(end, Op) and end.name == "wrap" and first != ZERO and b.varies(end):
            end = sizes.maximum(end, 0)  # so that the length cannot overflow
        end = _at_most(b, end, extent)
    return first, _count(b, sub(end, first), step)


def _falling(
    b: Builder, start: Expr | None, stop: Expr | None, step: Expr, extent: Expr
) -> tuple[Expr, Expr]:
    last, before = sub(extent, 1), sizes.size(-1)
    first = last if start is None else _at_most(b, _from_front(b, start, extent), last)
    end = before if stop is None else _at_least(b, _from_front(b, stop, extent), before)
    return first, _count(b, sub(first, end), neg(step))


def _empty_if_wrapped(b: Builder, first: Expr, stop: Expr, extent: Expr) -> bool:
    """As in a[2 : n - 2], where a stop that counts from the end still lies before the start."""
    if isinstance(stop, Const) or b.facts.nonnegative(stop):
        return False
    return b.facts.assume(compare("lt", stop, 0)).at_most(add(stop, extent), first)


def _from_front(b: Builder, bound: Expr, extent: Expr) -> Expr:
    if b.facts.nonnegative(bound):
        return bound
    ahead, behind = compare("ge", bound, 0), compare("le", bound, -1)
    if not b.facts.prove(behind) and b.hope(ahead):
        return bound
    return add(bound, extent) if b.hope(behind) else ops.op("wrap", bound, extent)


def _at_least(b: Builder, value: Expr, limit: Expr) -> Expr:
    return value if b.hope(compare("ge", value, limit)) else sizes.maximum(value, limit)


def _at_most(b: Builder, value: Expr, limit: Expr) -> Expr:
    return value if b.hope(compare("le", value, limit)) else sizes.minimum(value, limit)


def _count(b: Builder, span: Expr, step: Expr) -> Expr:
    count = sizes.floordiv(add(span, step, -1), step)
    return _at_least(b, count, ZERO) if b.varies(count) else sizes.maximum(count, 0)
