"""Making shapes agree, and keeping a source apart from the target that it overlaps."""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from math import gcd

from ndport.translator.frontend.core.builder import Builder
from ndport.translator.frontend.core.problems import invalid
from ndport.translator.frontend.core.values import AXES, Shape, View
from ndport.translator.frontend.numpy.operands.strides import generic_point, strided_axes
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.dump import show
from ndport.translator.ir.expressions import INT, Expr
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.traverse import subexpressions, variables

_ALIGN = "slice the arrays to equal lengths, or add an axis of length 1 with None"


def show_shape(shape: Shape) -> str:
    return f"({', '.join(map(show, shape))}{',' if len(shape) == 1 else ''})"


def require_equal(b: Builder, x: Expr, y: Expr, what: str) -> Expr:
    """One spelling for two extents that must be equal. `what` names them, in the plural."""
    if x == y:
        return x
    if not (b.facts.equal(x, y) or (b.hopes.are_free and b.hope(compare("eq", x, y)))):
        text = f"{what} differ: {show(x)} and {show(y)}"
        b.require(compare("eq", x, y), "ValueError", text, "slice the arrays to equal lengths")
    return _plainer(b, x, y)


def _plainer(b: Builder, x: Expr, y: Expr) -> Expr:
    def cost(extent: Expr) -> tuple[int, int]:
        return sum(1 for _ in subexpressions(extent)), sizes.age(extent)

    return min(x, y, b.facts.simplify(x), b.facts.simplify(y), key=cost)


def _may_be_one(b: Builder, extent: Expr) -> bool:
    return not b.facts.prove(compare("ne", extent, 1))


def broadcast(b: Builder, *views: View) -> tuple[Shape, list[View]]:
    """The common shape, and each view stretched to it."""
    shape = broadcast_shapes(b, *(view.shape for view in views))
    return shape, [_stretch(b, view, shape) for view in views]


def broadcast_shapes(b: Builder, *shapes: Shape) -> Shape:
    def common(left: Shape, right: Shape) -> Shape:
        pairs = zip_longest(reversed(left), reversed(right), fillvalue=ONE)
        return tuple(reversed([_common_extent(b, x, y, (left, right)) for x, y in pairs]))

    return reduce(common, shapes, ())


def _common_extent(b: Builder, x: Expr, y: Expr, shapes: tuple[Shape, Shape]) -> Expr:
    if y in (x, ONE):
        return x
    if b.facts.equal(x, 1):
        return y
    if b.facts.equal(y, 1):
        return x
    if b.facts.equal(x, y):
        return _plainer(b, x, y)
    text = f"shapes {show_shape(shapes[0])} and {show_shape(shapes[1])} do not broadcast"
    equal = compare("eq", x, y)
    # An extent that may be 1, and the result if it is.
    units = [(compare("eq", u, 1), other) for u, other in ((x, y), (y, x)) if _may_be_one(b, u)]
    if not units or b.hope(equal):
        b.require(equal, "ValueError", text, _ALIGN)
        return _plainer(b, x, y)
    for is_one, other in units:
        if b.hope(is_one):
            return other
    b.require(ops.any_of(equal, *(is_one for is_one, _ in units)), "ValueError", text, _ALIGN)
    is_one, other = units[0]
    if len(units) == 1:
        return other
    # Behind a name, as choices nested through a long expression would swamp the prover.
    extent = b.let(ops.select(is_one, y, x), "extent")
    b.assume(ops.all_of(compare("ge", extent, 0), compare("le", extent, sizes.maximum(x, y))))
    return extent


def broadcast_to(b: Builder, view: View, shape: Shape) -> View:
    """The view stretched to a shape, which does not stretch in return."""
    if view.shape == shape:
        return view
    text = f"shape {show_shape(view.shape)} does not broadcast to {show_shape(shape)}"
    if view.ndim > len(shape):
        raise invalid("ValueError", text, "index or reduce the axes that are too many")
    for extent, wanted in zip(view.shape, shape[len(shape) - view.ndim :], strict=True):
        if extent in (wanted, ONE) or b.facts.equal(extent, wanted) or b.facts.equal(extent, 1):
            continue
        equal, is_one = compare("eq", extent, wanted), compare("eq", extent, 1)
        if not _may_be_one(b, extent):
            b.require(equal, "ValueError", text, _ALIGN)
        elif not (b.hope(equal) or b.hope(is_one)):
            b.require(ops.any_of(equal, is_one), "ValueError", text, _ALIGN)
    return _stretch(b, view, shape)


def _stretch(b: Builder, view: View, shape: Shape) -> View:
    """Each extent is known to be 1 or the one wanted, though perhaps not which of the two."""
    if view.shape == shape:
        return view

    def index(extent: Expr, axis: int) -> Expr:
        if extent == ONE:
            return ZERO
        if b.facts.equal(extent, shape[axis]):
            return AXES[axis]
        advances = b.facts.simplify(compare("ne", extent, 1))
        return sizes.mul(AXES[axis], ops.cast(advances, INT))

    first = len(shape) - view.ndim
    return view.remap(shape, [index(n, axis) for axis, n in enumerate(view.shape, first)])


def result_order(views: Sequence[View]) -> tuple[int, ...]:
    """The layout that NumPy gives a result: the operands' own, and C order where they conflict."""
    ndim = max((view.ndim for view in views), default=0)
    if ndim < 2:
        return tuple(range(ndim))
    depths = []
    for view in views:
        strided = strided_axes(view)
        order = (axis + ndim - view.ndim for axis in view.memory_order() if axis in strided)
        depths.append({axis: depth for depth, axis in enumerate(order)})
    # NumPy's insertion sort, which passes over pairs of axes on which no operand has a say.
    result: list[int] = []
    for axis in reversed(range(ndim)):
        place = 0
        for position, other in enumerate(result):
            votes = [d[axis] > d[other] for d in depths if axis in d and other in d]
            if not all(votes):
                break
            if votes:
                place = position + 1
        result.insert(place, axis)
    return tuple(result)


def require_writeable(view: View) -> None:
    if not view.writeable:
        raise invalid("ValueError", "this array is read-only", "write to a copy: a = a.copy()")


def unaliased(b: Builder, source: View, target: View) -> View:
    """The source, or a copy of it if it may overlap the target other than element for element."""
    return frozen(b, source) if may_overlap(b, source, target) else source


def may_overlap(b: Builder, source: View, target: View) -> bool:
    return source.buffer is target.buffer and not (
        _in_step(b, source, target) or _disjoint(b.facts, source, target)
    )


def frozen(b: Builder, view: View) -> View:
    """A copy for reading, which holds the elements of a broadcast axis only once."""
    strided = strided_axes(view)
    extents = [
        extent if axis in strided else b.facts.simplify(sizes.minimum(extent, 1))
        for axis, extent in enumerate(view.shape)
    ]
    at = [AXES[axis] if axis in strided else ZERO for axis in range(view.ndim)]
    return b.copy(view.remap(extents, at)).remap(view.shape, at)


def same_elements(b: Builder, first: View, second: View) -> bool:
    """Whether two views are provably the same array."""
    if first.buffer is not second.buffer or first.part != second.part:
        return False
    return _same_shape(b, first, second) and all(
        x == y or b.facts.equal(x, y) for x, y in _index_pairs(first, second)
    )


def _same_shape(b: Builder, first: View, second: View) -> bool:
    return first.ndim == second.ndim and all(map(b.facts.equal, first.shape, second.shape))


def _index_pairs(first: View, second: View) -> list[tuple[Expr, Expr]]:
    at = [ZERO if extent == ONE else AXES[axis] for axis, extent in enumerate(first.shape)]
    return list(zip(first.element(at).indices, second.element(at).indices, strict=True))


def _in_step(b: Builder, source: View, target: View) -> bool:
    """Whether the views coincide or else are disjoint, as two rows of a matrix do."""
    return _same_shape(b, source, target) and all(
        x == y or (variables(x) | variables(y)).isdisjoint(AXES) or b.facts.equal(x, y)
        for x, y in _index_pairs(source, target)
    )


def _disjoint(facts: Facts, source: View, target: View) -> bool:
    facts, read = generic_point(facts, source.shape)
    facts, written = generic_point(facts, target.shape)
    for x, y in zip(source.element(read).indices, target.element(written).indices, strict=True):
        parts = sizes.terms(sizes.sub(x, y))
        offset = parts.pop((), 0)
        interleaved = bool(parts) and offset % gcd(*parts.values()) != 0
        if interleaved or facts.prove(compare("ne", x, y)):
            return True
    return False
