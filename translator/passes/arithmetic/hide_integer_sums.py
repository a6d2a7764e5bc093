"""Keeps GCC from reading one lane of a vector for the whole of an integer sum.

Given `a: int32[n, 2], out: int32[1]`, `hide_integer_sums` turns

    var s: int32 = out[0]
    var t: int32 = out[0]
    for i in range(n):
      s = s + a[i, 0]
      t = t + a[i, 1]
    out[0] = s - t

into

    var s: int32 = out[0]
    var t: int32 = out[0]
    for i in range(n):
      s = s + a[i, 0]
      t = t + a[i, 1]
    s = opaque(s)
    t = opaque(t)
    out[0] = s - t

Wrapping arithmetic passes through unsigned numbers. Where more of it follows a loop, GCC 12 takes
the loop's last unsigned value, which it gets wrong if several sums share a vector. It cannot see
through `opaque`, which changes no value. A loop that sums into elements gets an opaque counter
instead, and so is not vectorised, although the short loops inside it may be.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import prod
from typing import NamedTuple

from ndport.translator.analyses.effects import EffectAnalysis, Symbol, symbols
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Op, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Program, Statement, Store, While
from ndport.translator.passes.common.rewriting import (
    map_inner,
    map_procedure_bodies,
    map_values,
    rebuild,
)
from ndport.translator.passes.machine import CPU

_WRAPPING = ("add", "sub", "mul")
_WIDEST_VECTOR = 64  # bytes


class _Sum(NamedTuple):
    total: Var | Load
    copies: int  # once the loops around its update are unrolled
    arrays: set[Buffer]  # that its terms read


def hide_integer_sums(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, collapsed: int = 0, in_simd: bool = False) -> Body:
        return tuple(new for each in body for new in change(each, collapsed, in_simd))

    def change(old: Statement, collapsed: int, in_simd: bool) -> Body:
        depth = max(collapsed, old.schedule.collapse) - 1 if isinstance(old, For) else 0
        is_simd = isinstance(old, For) and old.schedule.simd
        loop = map_inner(old, lambda inner: visit(inner, depth, in_simd or is_simd))
        if not isinstance(loop, For | While) or collapsed or depth:
            return (loop,)
        if in_simd and (_trips(loop) or CPU.short_loop + 1) <= CPU.short_loop:
            return (loop,)
        sums = _sharing_vectors(loop, effects)
        if isinstance(loop, For) and any(isinstance(total, Load) for total in sums):
            return (_with_opaque_counter(loop),)
        return (loop, *(Assign(x, ops.op("opaque", x)) for x in sums if isinstance(x, Var)))

    return map_procedure_bodies(program, visit)


def _trips(loop: Statement) -> int | None:
    if not isinstance(loop, For):
        return None
    span, step = sizes.literal(sizes.sub(loop.stop, loop.start)), sizes.literal(loop.step)
    return None if span is None or not step else len(range(0, span, step))


def _sharing_vectors(loop: For | While, effects: EffectAnalysis) -> list[Var | Load]:
    updates = [each for each in _assignments(loop.body, ()) if each[0].dtype.kind in "iu"]
    if not updates or not effects.of_body(loop.body).falls_through:
        return []
    names = {x.var: x.value for x in traverse.walk(loop.body) if isinstance(x, Let) and x.value}
    local = {each.var for each in traverse.walk((loop,)) if isinstance(each, For | Let)}
    sums = []
    for total, value, around in updates:
        parts = list(_parts(value, names, set()))
        if total not in parts or not any(isinstance(x, Op) and x.name in _WRAPPING for x in parts):
            continue
        address = [total] if isinstance(total, Var) else total.indices
        used = {x for each in address for part in _parts(each, names, set()) for x in symbols(part)}
        moving: set[Symbol] = {var for var in local if all(var is not x.var for x in around)}
        if isinstance(total, Load):
            moving = (moving - names.keys()) | effects.of_body(loop.body).writes
        if used.isdisjoint(moving):
            copies = prod(_trips(each) or 0 for each in around if each.var in used)
            arrays = {part.buffer for part in parts if isinstance(part, Load) and part != total}
            sums.append(_Sum(total, copies, arrays))
    # Sums that fill whole vectors keep to their lanes.
    found = [x for x in sums if x.copies > 1 and x.copies * x.total.dtype.itemsize % _WIDEST_VECTOR]
    for first, second in combinations(sums, 2):
        is_alike = first.total.dtype.itemsize == second.total.dtype.itemsize
        is_grouped = first.arrays & second.arrays or first.arrays == second.arrays
        if is_alike and is_grouped and first.total != second.total:
            found += first, second
    return list(dict.fromkeys(each.total for each in found))


def _assignments(
    body: Body, around: tuple[For, ...]
) -> Iterator[tuple[Var | Load, Expr, tuple[For, ...]]]:
    """Those of one trip, once its short loops are unrolled."""
    for statement in body:
        match statement:
            case Assign(total, value) | Store(total, value):
                yield total, value, around
            case For():
                if 0 < (_trips(statement) or 0) <= CPU.longest_unrolled:
                    yield from _assignments(statement.body, (*around, statement))
            case While():
                pass
            case _:
                for inner in traverse.bodies(statement):
                    yield from _assignments(inner, around)


def _parts(value: Expr, names: dict[Var, Expr], seen: set[Var]) -> Iterator[Expr]:
    """Those behind the trip's names too."""
    for part in traverse.subexpressions(value):
        yield part
        if isinstance(part, Var) and part in names and part not in seen:
            seen.add(part)
            yield from _parts(names[part], names, seen)


def _with_opaque_counter(loop: For) -> For:
    counter = Var(f"{loop.var.name or 'i'}_now", loop.var.dtype)

    def hidden(statement: Statement) -> Body:
        if not isinstance(statement, Let | Assign | Store):
            return (statement,)
        return (map_values(statement, lambda x: traverse.substitute(x, {loop.var: counter})),)

    return replace(
        loop, body=(Let(counter, ops.op("opaque", loop.var)), *rebuild(loop.body, hidden))
    )
