"""Which whole-array statements Fortran's array syntax can say, and in what form.

An order of axes is always row-major, the outermost first. Given facts, these functions also prove
what a form needs at run time. Without, they trust that an earlier call did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ndport.translator.analyses.nests import is_in_range_on
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import BOOL, Cast, Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Axis, Compute

Order: TypeAlias = tuple[Axis, ...]

LARGEST_CONSTRUCTOR = 256  # elements; a larger table is declared with one axis
_MOST_NODES = 120  # of a statement, so that it fits Fortran's continuation lines
_NOT_ELEMENTAL = {"cbrt", "expm1", "log1p", "log2", "nextafter", "opaque", "thread_id"}
_NOT_ELEMENTAL |= {"float_bits", "bits_float"}
_COMBINED_KINDS = {"add": "fc", "mul": "f", "and": "b", "or": "b", "min": "if", "max": "if"}


@dataclass(frozen=True)
class Run:
    """The subscript `start + step * axis`, or with a shift `(axis + shift) % extent`."""

    axis: Axis
    start: Expr = sizes.ZERO
    step: Expr = sizes.ONE
    shift: Expr | None = None


@dataclass(frozen=True)
class Gather:
    """A subscript that is an array along one axis."""

    axis: Axis
    indices: Expr


@dataclass(frozen=True)
class Form:
    """A statement's value: an array, a reduction of one, or a product of two."""

    kind: Literal["elementwise", "reduction", "product"]
    operands: tuple[tuple[Expr, Order], ...]


def used(value: Expr, axes: Sequence[Axis]) -> Order:
    names = traverse.variables(value)
    return tuple(axis for axis in axes if axis.var in names)


def subscript(index: Expr, axes: Sequence[Axis]) -> Run | Gather | None:
    """An index that depends on exactly one of the axes as a range of subscripts, if it is one."""
    if len(moving := used(index, axes)) != 1:
        return None
    (axis,) = moving
    step, start = sizes.split(index, axis.var)
    if not used(step, moving) and not used(start, moving):
        return Run(axis, start, step)
    match index:
        case Op("mod" | "rem", (dividend, length)) if length == axis.extent:
            step, shift = sizes.split(dividend, axis.var)
            if step == sizes.ONE and not used(shift, moving):
                rest = sizes.divide(shift, length)[1] if sizes.literal(length) is None else shift
                return Run(axis, shift=rest)
    return Gather(axis, index)


def order_of(element: Load, axes: Sequence[Axis]) -> Order | None:
    """The axes along which an element moves, if each has a subscript to itself."""
    parts = [subscript(index, axes) for index in element.indices if used(index, axes)]
    order = tuple(part.axis for part in parts if part)
    return order if len(set(order)) == len(parts) else None


def is_whole(element: Load, axes: Sequence[Axis]) -> bool:
    """Whether it stands for all of its array, with an axis for each subscript."""
    extents: dict[Expr, Expr] = {axis.var: axis.extent for axis in axes}
    pairs = zip(element.indices, element.buffer.shape, strict=True)
    return all(is_same_extent(extents.pop(index, None), extent) for index, extent in pairs)


def is_same_extent(one: Expr | None, other: Expr) -> bool:
    return one is not None and sizes.maximum(one, 0) == sizes.maximum(other, 0)


def form_of(compute: Compute, facts: Facts | None = None) -> Form | None:
    every = compute.axes + compute.reduced
    order = order_of(compute.target, every)
    nodes = sum(
        1 for each in traverse.read_expressions(compute) for _ in traverse.subexpressions(each)
    )
    if order is None or len(order) != len(compute.axes) or nodes > _MOST_NODES:
        return None
    runs = (subscript(index, order) for index in compute.target.indices if used(index, order))
    if not all(isinstance(run, Run) and run.shift is None for run in runs):
        return None
    if any(used(axis.extent, every) for axis in every) or not _fits(compute.target, order, facts):
        return None
    if compute.where is not None and not _may_be_masked(compute, every, facts):
        return None
    if compute.combiner is None:
        is_masked = compute.where is None or _is_array(compute.where, order, facts)
        fits = order and is_masked and _fits(compute.value, order, facts)
        return Form("elementwise", ((compute.value, order),)) if fits else None
    return _product(compute, order, facts) or _reduction(compute, order, facts)


def counted(value: Expr) -> Expr | None:
    """The condition of which an integer is the truth."""
    is_truth = isinstance(value, Cast) and value.value.dtype == BOOL and value.dtype.kind == "i"
    return value.value if isinstance(value, Cast) and is_truth else None


def _may_be_masked(compute: Compute, axes: Order, facts: Facts | None) -> bool:
    """A section is formed whole, whatever the mask says."""
    elements = (compute.target, *traverse.loads(compute.value))
    return facts is None or all(is_in_range_on(each, axes, facts) for each in elements)


def _is_array(value: Expr, order: Order, facts: Facts | None) -> bool:
    return bool(order) and used(value, order) == order and _fits(value, order, facts)


def _fits(value: Expr, order: Order, facts: Facts | None) -> bool:
    """Whether it is a scalar, or an array with these axes."""
    match value:
        case Load():
            return _is_section(value, order, facts)
        case Var():
            return not used(value, order)
        case Select(guarded=True):
            return False
        case Op("quot" | "rem", (_, divisor)) if facts and not facts.positive(divisor):
            return False  # it would be evaluated for an empty array too
        case Op(name, args) if name in _NOT_ELEMENTAL or all(isinstance(x, Const) for x in args):
            return False
    return all(_fits(operand, order, facts) for operand in traverse.operands(value))


def _is_section(element: Load, order: Order, facts: Facts | None) -> bool:
    buffer, own = element.buffer, order_of(element, order)
    if own not in ((), order) and not (own and len(own) == 2 and own[::-1] == order):
        return False
    is_flat = buffer.data is not None and buffer.data.size > LARGEST_CONSTRUCTOR
    if own and (buffer.growable or (is_flat and len(buffer.shape) > 1)):
        return False
    for index, extent in zip(element.indices, buffer.shape, strict=True):
        match subscript(index, order):
            case Gather(axis, indices):
                fits = _fits(indices, (axis,), facts)
            case Run() as run:
                parts = (run.start, run.step, run.shift or sizes.ZERO)
                fits = _is_range(run, extent, facts) and all(_fits(x, (), facts) for x in parts)
            case _:
                fits = _fits(index, (), facts)
        if not fits:
            return False
    return True


def _is_range(run: Run, extent: Expr, facts: Facts | None) -> bool:
    """A stride of zero is an error, and compilers warn of literals out of bounds in dead code."""
    if sizes.literal(run.step) is None and facts and not facts.positive(run.step):
        return False
    last = sizes.add(run.start, sizes.mul(run.step, sizes.sub(run.axis.extent, 1)))
    ends = [end for end in map(sizes.literal, (run.start, last)) if end is not None]
    length = sizes.literal(extent)
    return all(end >= 0 and (length is None or end < length) for end in ends)


def _product(compute: Compute, order: Order, facts: Facts | None) -> Form | None:
    """The operands of `matmul` or `dot_product`, in Fortran's order."""
    value, dtype = compute.value, compute.value.dtype
    if compute.combiner != "add" or compute.where is not None or len(compute.reduced) != 1:
        return None
    if not (isinstance(value, Op) and value.name == "mul" and dtype.kind in "fc"):
        return None
    (inner,) = compute.reduced
    match order:
        case () if dtype == "f8" and value.args[0] != value.args[1]:
            layouts: list[tuple[Order, Order]] = [((inner,), (inner,))]
        case (only,):
            layouts = [((inner,), (only, inner)), ((inner, only), (inner,))]
        case (rows, columns):
            layouts = [((inner, columns), (rows, inner))]
        case _:
            return None
    every = (*order, inner)
    if order and not all(_is_plain(factor, every) for factor in value.args):
        return None
    forms = [
        Form("product", tuple(zip(factors, layout, strict=True)))
        for layout in layouts
        for factors in (value.args, value.args[::-1])
        if all(
            len(used(factor, every)) == len(axes) and _is_array(factor, axes, facts)
            for factor, axes in zip(factors, layout, strict=True)
        )
    ]
    return min(forms, key=_transposes, default=None)


def _is_plain(factor: Expr, axes: Order) -> bool:
    """gfortran warns of its own temporary for any other operand of `matmul`."""
    if not isinstance(factor, Load):
        return False
    runs = (subscript(index, axes) for index in factor.indices if used(index, axes))
    return all(isinstance(run, Run) and run.shift is None for run in runs)


def _transposes(form: Form) -> int:
    pairs = ((load, order) for value, order in form.operands for load in traverse.loads(value))
    return sum(order_of(load, order) not in (order, ()) for load, order in pairs)


def _reduction(compute: Compute, order: Order, facts: Facts | None) -> Form | None:
    combiner, value, every = str(compute.combiner), compute.value, order + compute.reduced
    if combiner == "add" and compute.where is None and (condition := counted(value)) is not None:
        value = condition
    elif value.dtype.kind not in _COMBINED_KINDS.get(combiner, ""):
        return None
    if not compute.reduced or (order and len(compute.reduced) > 1):
        return None
    if compute.where is not None and combiner not in ("add", "mul"):
        return None
    # The `maxval` of no reals is finite.
    is_extreme = combiner in ("min", "max") and value.dtype.kind == "f"
    if is_extreme and facts and not all(facts.positive(each.extent) for each in compute.reduced):
        return None
    for load in traverse.loads(value):
        full = order_of(load, every) or ()
        kept = tuple(axis for axis in full if axis in order)
        arrays = (value,) if compute.where is None else (value, compute.where)
        if len(full) == len(every) and kept == order:
            fits = all(_is_array(each, full, facts) for each in arrays)
            return Form("reduction", ((value, full),)) if fits else None
    return None
