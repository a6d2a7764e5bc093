"""Gives each thread or block of a kernel its own copy of the temporaries of a trip.

Given `a[n, 4096]` with `n = 100000`, `spread_nests` turns

    for i in range(n):
      alloc old: float64[4096]
      for j in range(4096):
        old[j] = a[i, j]
      for j in range(4096):
        a[i, j] = old[4095 - j]

into

    let blocks: int64 = max(min(n, 1024), 1)
    alloc old: float64[max(min(n, 1024), 1), 4096]
    for i in range(n):  # on blocks
      for j in range(4096):  # shared by the block
        old[0, j] = a[i, j]
      for j in range(4096):  # shared by the block
        a[i, j] = old[0, 4095 - j]

The code names row 0, and each block is given its own. For threads, the last axis is the thread.
The copies are bounded in number and in bytes, and the launch starts no more workers than that.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.analyses.context import walk_with_facts
from ndport.translator.analyses.effects import declared, state
from ndport.translator.analyses.memory import Capacities, clamped, fits_stack
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.device import BlockRows, Team, ThreadColumns
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Body, For, Let, Statement
from ndport.translator.passes.common.rewriting import Substitution, rebuild
from ndport.translator.passes.machine import Card

Shapes = dict[Buffer, tuple[Expr, ...]]


def bounded_shapes(loop: For, facts: Facts, capacities: Capacities) -> Shapes | None:
    """For each temporary of a loop, a shape that holds in every trip; None if there is none."""
    inside = list(traverse.walk((loop,)))
    if not any(isinstance(each, Alloc) for each in inside):
        return {}
    local = {each.var if isinstance(each, For) else declared(each) for each in inside}

    def is_visible(var: Var) -> bool:
        return var not in local and not var.mutable

    def is_fixed(extent: Expr) -> bool:
        return all(map(is_visible, traverse.variables(extent))) and not state(extent)

    shapes: Shapes = {}
    for statement, known in walk_with_facts((loop,), facts):
        if not isinstance(statement, Alloc):
            continue
        buffer = statement.buffer
        if buffer.growable:
            return None
        shape = [capacities.expand(extent) for extent in buffer.shape]
        # `Capacities` knows which bounds are plausible.
        if not all(map(is_fixed, shape)) and capacities.of(buffer, known) is None:
            return None
        bounds = [each if is_fixed(each) else known.upper_bound(each, is_visible) for each in shape]
        found = [capacities.expand(bound) for bound in bounds if bound and is_fixed(bound)]
        if len(found) < len(bounds):
            return None
        shapes[buffer] = clamped(found, facts)
    return shapes


def for_threads(loop: For, shapes: Shapes, points: Expr) -> Body:
    """Small temporaries stay in the thread's own memory."""
    shapes = {buffer: shape for buffer, shape in shapes.items() if not fits_stack(buffer)}
    affordable = sizes.floordiv(Card.private_bytes // Card.warp, _bytes(shapes))
    wanted = sizes.floordiv(sizes.add(points, Card.warp - 1), Card.warp)
    count = sizes.mul(
        Card.warp, sizes.maximum(sizes.minimum(wanted, affordable, Card.most_private_warps), 1)
    )
    workers = Let(Var("threads", INT), count)
    copies: dict[Buffer, Buffer] = {
        old: ThreadColumns(old.name, old.dtype, (*shape, count)) for old, shape in shapes.items()
    }
    return _moved(loop, copies, workers)


def for_blocks(loop: For, shapes: Shapes, points: Expr) -> Body:
    """What a team loop declares belongs to one thread, and stays."""
    own = set(_team_temporaries(loop))
    shapes = {buffer: shape for buffer, shape in shapes.items() if buffer not in own}
    affordable = sizes.floordiv(Card.private_bytes, _bytes(shapes))
    count = points
    if points != sizes.ONE:
        count = sizes.maximum(sizes.minimum(points, affordable, Card.most_private_blocks), 1)
    copies: dict[Buffer, Buffer] = {
        old: BlockRows(old.name, old.dtype, (count, *shape)) for old, shape in shapes.items()
    }
    return _moved(loop, copies, Let(Var("blocks", INT), count))


def _team_temporaries(loop: For) -> Iterator[Buffer]:
    for statement in traverse.walk(loop.body):
        if isinstance(statement, For) and isinstance(statement.schedule, Team):
            yield from (s.buffer for s in traverse.walk(statement.body) if isinstance(s, Alloc))


def _bytes(shapes: Shapes) -> Expr:
    parts = (sizes.mul(buffer.dtype.itemsize, *shape) for buffer, shape in shapes.items())
    return sizes.maximum(sizes.add(*parts), 1)


def _element(copy: Buffer, indices: tuple[Expr, ...]) -> Load:
    if isinstance(copy, BlockRows):
        return Load(copy, (sizes.ZERO, *indices))
    return Load(copy, (*indices, ops.op("thread_id")))


def _moved(loop: For, copies: dict[Buffer, Buffer], workers: Let) -> Body:
    """`workers` only offers a name for the count."""
    if not copies:
        return (loop,)

    def drop(statement: Statement) -> Body:
        return () if isinstance(statement, Alloc) and statement.buffer in copies else (statement,)

    accesses = {old: partial(_element, new) for old, new in copies.items()}
    body = Substitution(accesses=accesses).body(rebuild(loop.body, drop))
    return (workers, *map(Alloc, copies.values()), replace(loop, body=body))
