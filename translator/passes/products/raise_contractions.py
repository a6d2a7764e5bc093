"""Turns matrix products and convolutions that were written as loops into whole-array statements.

Given `a[n, n], b[n, n], c[n, n]`, `raise_contractions` turns

    for i in range(n):
      for j in range(n):
        var total: float64 = 0.0
        for k in range(n):
          total = total + a[i, k] * b[k, j]
        c[i, j] = total + 1.0

into

    c[i, j] := add(a[i, k] * b[k, j] for k < n) for i < n, j < n
    c[i, j] := c[i, j] + 1.0 for i < n, j < n

Legal when the nest is rectangular and does nothing else, and the factors do not read the target:
all that changes is the order of a sum. A channel's group, `o // per_group`, becomes a loop of its
own. Where several points add into one element, as in a transposed convolution, the products of a
block of points are summed into a temporary and then scattered. A loop around a contraction becomes
one more of its axes if its trips are independent.
"""

from dataclasses import replace
from itertools import permutations

from ndport.translator.analyses.accesses import Access, AccessAnalysis
from ndport.translator.analyses.accumulations import Accumulation, as_accumulation
from ndport.translator.analyses.context import (
    entry_facts,
    facts_on_axes,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.contractions import Contraction, as_contraction, extent
from ndport.translator.analyses.dependences import carries_elements, private_axis
from ndport.translator.analyses.effects import EffectAnalysis, declared, state
from ndport.translator.analyses.matrices import Axes, has_window, in_memory_order
from ndport.translator.analyses.memory import clamped
from ndport.translator.analyses.nests import is_in_range, only_names
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Op, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Alloc,
    Axis,
    Body,
    Compute,
    For,
    If,
    Let,
    Program,
    Schedule,
    Statement,
    Store,
)
from ndport.translator.passes.common.loop_tools import (
    fresh_axes,
    fresh_compute,
    over_axes,
    standing_for,
)
from ndport.translator.passes.common.rewriting import Substitution, inherit, map_procedures
from ndport.translator.passes.machine import CPU, Machine

_IMAGE_RANK = 4  # samples, channels and two sides


def raise_contractions(program: Program, machine: Machine = CPU) -> Program:
    accesses = AccessAnalysis(EffectAnalysis(program))

    def visit(body: Body, facts: Facts) -> Body:
        result: list[Statement] = []
        for statement, known in with_facts(body, facts):
            found = as_accumulation(statement) if isinstance(statement, For) else None
            if found and (raised := _raise(found, known, machine)):
                result += standing_for(raised, *traverse.walk([statement]))
                continue
            statement = map_bodies_with_facts(statement, known, visit)
            result.append(_absorb(statement, known, accesses) or statement)
        return tuple(result)

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p))))


def _absorb(loop: Statement, facts: Facts, accesses: AccessAnalysis) -> Compute | None:
    if not isinstance(loop, For) or loop.step != sizes.ONE or state(loop.start) | state(loop.stop):
        return None
    *names, inner = loop.body or (loop,)
    if not isinstance(inner, Compute) or not all(map(only_names, names)):
        return None
    effects = accesses.effects.of(inner)
    if inner.target.buffer in effects.reads or any(declared(s) in effects.uses for s in names):
        return None
    if any(loop.var in traverse.variables(axis.extent) for axis in inner.axes + inner.reduced):
        return None
    axis = Axis(loop.var, sizes.maximum(sizes.sub(loop.stop, loop.start), 0))
    axis = replace(axis, extent=facts.simplify(axis.extent))
    moved = Substitution({loop.var: sizes.add(loop.var, loop.start)}).header(inner)
    assert isinstance(moved, Compute)
    whole = replace(moved, axes=(axis, *moved.axes))
    product = as_contraction(whole)
    if product is None or axis in product.batch or carries_elements(loop, facts, accesses):
        return None
    return inherit(whole, loop, *names)


def _raise(nest: Accumulation, facts: Facts, machine: Machine) -> Body | None:
    def sized(axes: Axes) -> Axes:
        extents = clamped((axis.extent for axis in axes), facts)
        return tuple(Axis(axis.var, each) for axis, each in zip(axes, extents, strict=True))

    nest = replace(nest, axes=sized(nest.axes), reduced=sized(nest.reduced))
    if outer := _split_samples(nest) or _split_groups(nest, facts):
        loop, nest = outer
        body = _raise(nest, facts.in_range(loop.var, loop.start, loop.stop), machine)
        return (replace(loop, body=body),) if body else None
    if nest.result is None:
        fixed = frozenset().union(*map(traverse.variables, nest.target.indices + nest.guards))
        axes = tuple(axis for axis in nest.axes if axis.var in fixed)
        nest = replace(nest, axes=axes, reduced=tuple(a for a in nest.axes if a.var not in fixed))
    product = as_contraction(Compute(nest.target, nest.axes, nest.product, nest.reduced, "add"))
    if product is None or nest.product.dtype != nest.target.dtype:
        return None
    is_matrix_product = product.is_matrix_product(machine.narrow_product)
    if not nest.guards and _is_one_to_one(nest.target, nest.axes, facts):
        pays = is_matrix_product or has_window(nest.product, nest.axes, nest.reduced)
        return _if_any_term(_gathered(nest), nest, facts) if pays else None
    if nest.result is None and is_matrix_product:
        return _if_any_term(_scattered(nest, product, facts, machine), nest, facts)
    return None


def _if_any_term(body: Body | None, nest: Accumulation, facts: Facts) -> Body | None:
    """Loops that add nothing never touch their target, whose indices may then be out of range."""
    if body is None or nest.result is not None:
        return body
    inside, target = facts_on_axes(nest.axes, facts), nest.target
    pairs = zip(target.indices, target.buffer.shape, strict=True)
    unsure = [axis.extent for axis in nest.reduced if not facts.positive(axis.extent)]
    if not unsure or all(is_in_range(index, size, inside) for index, size in pairs):
        return body
    return (If(ops.all_of(*(ops.op("gt", each, sizes.ZERO) for each in unsure)), body),)


def _is_one_to_one(target: Load, axes: Axes, facts: Facts) -> bool:
    moving = frozenset(axis.var for axis in axes if axis.extent != sizes.ONE)
    return all(
        private_axis([Access(target.indices, True, varying=moving - {var})], var, facts) is not None
        for var in moving
    )


def _split_samples(nest: Accumulation) -> tuple[For, Accumulation] | None:
    """Keep the loop over a convolution's images, each of which is product enough."""
    target = nest.target
    if len(target.indices) < _IMAGE_RANK or not nest.axes:
        return None
    axis, *others = nest.axes
    values = (nest.product, *nest.guards, *([] if nest.result is None else [nest.result]))
    elements = [target, *(load for value in values for load in traverse.loads(value))]
    if any(each.buffer is target.buffer and each.indices[0] is not axis.var for each in elements):
        return None
    everyone = nest.axes + nest.reduced
    if not any(has_window(each, everyone, everyone) for each in elements):
        return None
    if any(axis.var in traverse.variables(each.extent) for each in everyone):
        return None
    loop = For(
        axis.var, sizes.ZERO, axis.extent, sizes.ONE, (), schedule=Schedule(independent=True)
    )
    return loop, replace(nest, axes=tuple(others))


def _split_groups(nest: Accumulation, facts: Facts) -> tuple[For, Accumulation] | None:
    """Split an axis that is divided, as `axis = group * size + member`."""
    moving = {axis.var for axis in nest.axes + nest.reduced}
    parts = (part for each in (nest.product, nest.target) for part in traverse.subexpressions(each))
    for part in parts:
        match part:
            case Op("floordiv", (Var() as var, size)) if moving.isdisjoint(
                traverse.variables(size)
            ):
                axis = next((each for each in nest.axes if each.var is var), None)
                if axis and not state(size) and facts.positive(size):
                    break
    else:
        return None
    assert axis is not None
    group = Var("group", INT)
    first = sizes.mul(group, size)

    def split(value: Expr) -> Expr:
        if value == part:
            return group
        return sizes.add(first, var) if value is var else traverse.map_operands(value, split)

    members = Axis(var, sizes.minimum(size, sizes.sub(axis.extent, first)))
    axes = tuple(members if each is axis else each for each in nest.axes)
    groups = sizes.floordiv(sizes.add(axis.extent, size, -1), size)
    return For(group, sizes.ZERO, groups, sizes.ONE, ()), replace(
        nest.substituted(split), axes=axes
    )


def _gathered(nest: Accumulation) -> Body | None:
    """Each element has one sum."""
    target = nest.target
    total = nest.total or Var("", target.dtype)
    result = nest.result or ops.op("sub" if nest.subtracts else "add", target, total)
    if any(load.buffer is target.buffer and load != target for load in traverse.loads(result)):
        return None
    before: Body = ()
    sums = target
    if target.buffer in state(result):
        buffer = Buffer("sums", target.dtype, tuple(axis.extent for axis in nest.axes))
        before, sums = (Alloc(buffer),), Load(buffer, tuple(axis.var for axis in nest.axes))
    summed = Compute(sums, nest.axes, nest.product, nest.reduced, "add")
    if result is total:
        return (summed,)
    value = traverse.substitute(result, {total: sums})
    return (*before, summed, fresh_compute(target, nest.axes, value))


def _scattered(
    nest: Accumulation, product: Contraction, facts: Facts, machine: Machine
) -> Body | None:
    """Several sums meet in one element, or some are left out."""
    everywhere = facts_on_axes(nest.axes + nest.reduced, facts)
    # Factors are now read where a guard fails too, so an index that it restrains needs a proof.
    moving = {axis.var for axis in nest.axes}
    guarded = moving.intersection(var for guard in nest.guards for var in traverse.variables(guard))
    for element in traverse.loads(nest.product):
        for index, size in zip(element.indices, element.buffer.shape, strict=True):
            if guarded & traverse.variables(index) and not is_in_range(index, size, everywhere):
                return None
    if not all(moving & traverse.variables(guard) for guard in nest.guards):
        return None

    def overlapping(side: Axes, other: Axes) -> Axes:
        return tuple(axis for axis in side if has_window(nest.target, (axis,), other))

    # The points come before the taps in a nest, and are the more numerous.
    sides = [(overlapping(a, b), b) for a, b in permutations((product.rows, product.columns))]
    if not sides[0][0]:
        return None
    points, taps = min(sides, key=lambda side: nest.axes.index(side[0][0]))
    points = points[-2:]
    outer = [a for a in nest.axes if a not in points + taps and a.extent != sizes.ONE]
    first = Var("first", INT)
    row = sizes.maximum(extent(points[1:]), 1)
    block = sizes.maximum(sizes.floordiv(machine.window_points, row), 1)
    count = sizes.minimum(block, sizes.sub(points[0].extent, first))
    taps = in_memory_order(taps, product.left if taps == product.rows else product.right)
    axes = (*taps, Axis(points[0].var, count), *points[1:])
    shift: dict[Var, Expr] = {a.var: sizes.ZERO for a in nest.axes if a.extent == sizes.ONE}
    shift[points[0].var] = sizes.add(first, points[0].var)
    nest = nest.substituted(lambda value: traverse.substitute(value, shift))
    buffer = Buffer("terms", nest.target.dtype, tuple(axis.extent for axis in axes))
    terms = Load(buffer, tuple(axis.var for axis in axes))
    body = (
        Let(Var("count", INT), count),
        Alloc(buffer),
        Compute(terms, axes, nest.product, nest.reduced, "add"),
        *_scatter(nest, terms, axes),
    )
    loops = over_axes(outer, (For(first, sizes.ZERO, points[0].extent, block, body),))
    return (Let(Var("block", INT), block), *loops)


def _scatter(nest: Accumulation, terms: Load, axes: Axes) -> Body:
    """Each guard stands just inside the last loop that it depends on, to become its bounds."""
    copies, names = fresh_axes(axes)
    target = traverse.substitute(nest.target, names)
    assert isinstance(target, Load)
    term = traverse.substitute(terms, names)
    body: Body = (Store(target, ops.op("sub" if nest.subtracts else "add", target, term)),)
    guards = [traverse.substitute(guard, names) for guard in nest.guards]
    for axis in reversed(copies):
        own = [g for g in guards if axis is copies[0] or axis.var in traverse.variables(g)]
        guards = [guard for guard in guards if guard not in own]
        body = over_axes([axis], (If(ops.all_of(*own), body),) if own else body)
    return body
