"""Gives each thread its own copy of an array that the trips of a loop only accumulate into.

Given `bins: int64[n], counts[64]` with `threads`, `parallelise` turns

    for i in range(n):
      counts[bins[i]] = counts[bins[i]] + 1.0

into

    let parts: int64 = int64(min(float64(max(n, 0)) / 2032.0, float64(thread_count())))
    if parts >= 2:
      alloc counts_parts: float64[parts, 576]
      for part in range(parts):  # independent, threaded if True
        for t in range(64):  # independent, simd
          counts_parts[part, t] = -0.0
        let count: int64 = max(n, 0)
        let first: int64 = quot(part * count, parts)
        let end: int64 = quot(part * count + count, parts)
        for i in range(first, end):
          counts_parts[part, bins[i]] = counts_parts[part, bins[i]] + 1.0
      for block in range(0, 64, 2048):  # independent
        for part in range(parts):
          for t in range(block, min(block + 2048, 64)):  # independent, simd
            counts[t] = counts[t] + counts_parts[part, t]
    else:
      for i in range(n):
        counts[bins[i]] = counts[bins[i]] + 1.0

The copies are then combined in a fixed order. Legal when every other use of the array's elements
in the loop is such an update, with one combiner, and nothing else ties the trips together.
"""

from dataclasses import replace
from functools import partial

from ndport.translator.analyses.effects import state
from ndport.translator.analyses.reductions import accumulators
from ndport.translator.analyses.updates import as_update, collisions
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, DType, Expr, Load, Var
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.statements import Alloc, Body, Comment, For, Schedule, Statement, Store
from ndport.translator.passes.common.loop_tools import in_blocks, standing_for
from ndport.translator.passes.common.rewriting import Substitution
from ndport.translator.passes.machine import CPU
from ndport.translator.passes.transforms.parts import one_part, over_parts
from ndport.translator.passes.transforms.site import IN_ORDER, Site, told


def accumulated(site: Site) -> dict[Buffer, str] | None:
    """The combiner of each array in which trips collide, if they only accumulate into it."""
    loop, found = site.loop, dict[Buffer, str]()
    if accumulators(loop, site.effects) is None:
        return None
    for buffer in collisions(loop, site.facts, site.accesses):
        combiners = set()
        for statement in traverse.walk((loop,)):
            if isinstance(statement, Store) and statement.target.buffer is buffer:
                combiners.add((as_update(statement) or ("",))[0])
            elif any(buffer in state(value) for value in traverse.read_expressions(statement)):
                return None
        if len(combiners) != 1 or "" in combiners or buffer.growable:
            return None
        found[buffer] = combiners.pop()
    return found or None


def privatise(site: Site, combiners: dict[Buffer, str], parts: Var, is_cyclic: bool) -> Body:
    loop, part = site.loop, Var("part", INT)
    before, clears, after = list[Alloc](), list[For](), list[For]()
    moved = Substitution()
    for buffer, combiner in combiners.items():
        count = sizes.mul(*buffer.shape)
        length = sizes.add(count, CPU.thread_gap // buffer.dtype.itemsize)
        copies = Buffer(f"{buffer.name or 'result'}_parts", buffer.dtype, (parts, length))
        moved.accesses[buffer] = partial(_element, copies, part, buffer.shape)
        before.append(Alloc(copies))
        at = Var("", INT)
        clear = Store(Load(copies, (part, at)), neutral(combiner, buffer.dtype))
        clears.append(For(at, ZERO, count, ONE, (clear,), schedule=Schedule(True)))
        after.append(_combined(buffer, copies, combiner))
    lets, own = one_part(loop, part, parts, is_cyclic)
    body = (
        *standing_for(tuple(clears), Statement(origins=loop.origins)),
        *lets,
        *moved.body((own,)),
    )
    schedule = Schedule(reductions=accumulators(loop, site.effects) or ())
    note = Comment("Each thread accumulates into copies of its own, which are combined in order.")
    shared = replace(over_parts(loop, part, parts, body, schedule), comments=(note,))
    shared = told(shared, "each thread has its own copy of what it accumulates into")
    return *before, shared, *standing_for(tuple(after), Statement(origins=loop.origins))


def neutral(combiner: str, dtype: DType) -> Expr:
    """What leaves every value as it is, even a negative zero."""
    if combiner == "add" and dtype.kind in "fc":
        return ops.const(complex(-0.0, -0.0), dtype)
    return ops.identity(combiner, dtype)


def _element(copies: Buffer, part: Var, shape: tuple[Expr, ...], at: tuple[Expr, ...]) -> Load:
    return Load(copies, (part, sizes.flat_index(shape, at)))


def _combined(buffer: Buffer, copies: Buffer, combiner: str) -> For:
    part, at = Var("part", INT), Var("", INT)
    element = Load(buffer, sizes.unflatten(at, buffer.shape))
    step = Store(element, ops.op(combiner, element, Load(copies, (part, at))))
    every = For(at, ZERO, sizes.mul(*buffer.shape), ONE, (step,), schedule=Schedule(True))
    return in_blocks(
        every,
        CPU.sum_block,
        lambda block: (For(part, ZERO, copies.shape[0], ONE, (block,), schedule=IN_ORDER),),
    )
