"""Turns each reduction into loops in which a point sums in a register.

Given `a[n, m], out[m]`, `expand_reductions` turns

    out[j] := add(a[i, j] for i < n) for j < m

into

    for j in range(m):  # independent
      var t: float64 = 0.0  # a long sum
      for i in range(n):  # independent, add(t)
        t = t + a[i, j]
      out[j] = t

Where few points have many terms, each sum is first taken in pieces, so that it fills the card.
Along a short axis, such as that of coordinates, each point gets loops of its own, which then fuse
with each other and with what they read. A `Compute` may combine its terms in any order.

`expand_small_products` does the same earlier, for the sums that are not worth a call of cuBLAS:
those with few terms, which fuse with their neighbours, and small ones in a loop.

Given `a[n, 3], x[3], out[n]` with `n = 100000`, `expand_small_products` turns

    out[i] := add(a[i, k] * x[k] for k < 3) for i < n

into

    for i in range(n):  # independent
      var t: float64 = 0.0
      for k in range(3):  # independent, add(t)
        t = t + a[i, k] * x[k]
      out[i] = t
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod

from ndport.translator.analyses import costs
from ndport.translator.analyses.matrices import in_memory_order
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Alloc,
    Axis,
    Body,
    Compute,
    For,
    Let,
    Program,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.arrays.expand_computes import expand
from ndport.translator.passes.common.loop_tools import fresh_axes
from ndport.translator.passes.common.rewriting import (
    Substitution,
    map_inner,
    map_procedure_bodies,
    rebuild,
)
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.machine import Card


def expand_reductions(program: Program) -> Program:
    estimates = CardEstimates(program)

    def change(statement: Statement) -> Body:
        if not (isinstance(statement, Compute) and statement.combiner and statement.axes):
            return (statement,)
        parts = _along_short_axes(_without_units(statement), estimates)
        return tuple(each for part in parts for each in as_loops(part))

    def as_loops(compute: Compute) -> Body:
        if _wants_pieces(compute, estimates):
            declarations, first, second = _in_pieces(compute)
            return (*declarations, *_in_registers(first), *_in_registers(second))
        return _in_registers(compute)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def expand_small_products(program: Program) -> Program:
    estimates = CardEstimates(program)

    def is_small(compute: Compute, in_loop: bool) -> bool:
        points, terms = _points_and_terms(compute, estimates)
        if terms <= Card.short_product and points >= Card.enough_threads:
            return True
        return in_loop and points * terms <= Card.small_product and terms <= Card.wide_nest

    def visit(body: Body, in_loop: bool = False) -> Body:
        result: list[Statement] = []
        for each in body:
            if isinstance(each, Compute) and each.combiner == "add" and each.axes:
                result += _in_registers(_without_units(each)) if is_small(each, in_loop) else [each]
            else:
                repeats = in_loop or isinstance(each, For | While)
                result.append(map_inner(each, partial(visit, in_loop=repeats)))
        return tuple(result)

    return map_procedure_bodies(program, visit)


def _points_and_terms(compute: Compute, estimates: CardEstimates) -> tuple[int, int]:
    points, terms = (
        prod(estimates.value(axis.extent) for axis in axes)
        for axes in (compute.axes, compute.reduced)
    )
    return points, terms


def _without_units(compute: Compute) -> Compute:
    units = {axis.var: sizes.ZERO for axis in compute.axes if axis.extent == sizes.ONE}
    fixed = Substitution(units).header(compute)
    assert isinstance(fixed, Compute)
    return replace(fixed, axes=tuple(axis for axis in fixed.axes if axis.var not in units))


def _along_short_axes(compute: Compute, estimates: CardEstimates) -> Iterator[Compute]:
    lengths = {axis.var: sizes.literal(axis.extent) or 0 for axis in compute.axes}
    short = {var: length for var, length in lengths.items() if 0 < length <= Card.few_sums}
    others = tuple(axis for axis in compute.axes if axis.var not in short)
    if (
        not 1 < prod(short.values()) <= Card.few_sums
        or _points_and_terms(compute, estimates)[1] < Card.row_scan
        or (others and not _sums_along_rows(compute))
    ):
        yield compute
        return
    for number, point in enumerate(product(*map(range, short.values()))):
        fresh, names = fresh_axes(others + compute.reduced)
        axes, reduced = fresh[: len(others)], fresh[len(others) :]
        part = replace(compute, axes=axes, reduced=reduced)
        names |= dict(zip(short, map(sizes.size, point), strict=True))
        fixed = Substitution(names).header(part)
        assert isinstance(fixed, Compute)
        yield replace(fixed, comments=()) if number else fixed


def _sums_along_rows(compute: Compute) -> bool:
    """Whether the terms of a point are near neighbours in some array that all axes move through."""
    moving = {axis.var for axis in compute.axes + compute.reduced}
    whole = (x for x in traverse.loads(compute.value) if moving <= traverse.variables(x))
    strides = (costs.stride(load, axis.var) for load in whole for axis in compute.reduced)
    return any(x is not None and sizes.literal(x) in range(Card.few_sums + 1) for x in strides)


def _in_registers(compute: Compute) -> Body:
    point = expand(replace(compute, axes=(), comments=()))
    # A plain store at the same points gives the loops around, in the order of the target.
    around = replace(compute, value=compute.target, reduced=(), combiner=None, where=None)
    return rebuild(expand(around), lambda each: point if isinstance(each, Store) else (each,))


def _wants_pieces(compute: Compute, estimates: CardEstimates) -> bool:
    every = compute.axes + compute.reduced
    moving = {axis.var for axis in every}
    if not compute.axes or any(moving & traverse.variables(axis.extent) for axis in every):
        return False
    points, terms = _points_and_terms(compute, estimates)
    last = in_memory_order(compute.axes, compute.target)[-1]
    strides = {costs.stride(load, last.var) for load in traverse.loads(compute.value)}
    is_coalesced = strides <= {sizes.ZERO, sizes.ONE} and estimates.value(last.extent) >= Card.warp
    fewest_points, fewest_terms = (
        Card.pieces_for_threads if is_coalesced else Card.pieces_for_blocks
    )
    return points < fewest_points and terms >= fewest_terms


def _in_pieces(compute: Compute) -> tuple[Body, Compute, Compute]:
    cut, *others = in_memory_order(compute.reduced, compute.value)
    wanted = sizes.floordiv(cut.extent, 1 if others else Card.shortest_piece)
    count = sizes.maximum(sizes.minimum(wanted, Card.most_pieces), 1)
    length = sizes.floordiv(sizes.add(cut.extent, count, -1), count)
    axes = (Axis(Var("piece", INT), count), *in_memory_order(compute.axes, compute.target))
    shape = tuple(sizes.maximum(axis.extent, 0) for axis in axes)
    pieces = Buffer("pieces", compute.target.dtype, shape)
    start = sizes.mul(axes[0].var, length)
    shift: dict[Var, Expr] = {cut.var: sizes.add(start, cut.var)}
    first = replace(
        compute,
        target=Load(pieces, tuple(axis.var for axis in axes)),
        axes=axes,
        value=traverse.substitute(compute.value, shift),
        reduced=(Axis(cut.var, sizes.minimum(length, sizes.sub(cut.extent, start))), *others),
        where=compute.where and traverse.substitute(compute.where, shift),
    )
    (piece, *points), names = fresh_axes(axes)
    second = Compute(
        Substitution(names).element(compute.target),
        tuple(points),
        Substitution(names).element(first.target),
        (piece,),
        compute.combiner,
        origins=compute.origins,
    )
    named = (Let(Var("piece_count", INT), count), Let(Var("piece_length", INT), length))
    return (*named, Alloc(pieces)), first, second
