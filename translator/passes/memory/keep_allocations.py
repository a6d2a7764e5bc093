"""Keeps an array's heap memory from one trip of a loop to the next.

Given `lengths: int64[n], out[n]`, `keep_allocations` turns

    for i in range(n):
      let length: int64 = lengths[i]
      alloc row: float64[length] on heap
      row[0] = 1.0
      out[i] = row[0]

into

    alloc row: float64[...] on heap
    var row_room: int64 = -1
    for i in range(n):
      let length: int64 = lengths[i]
      if length > row_room:
        resize row to length
        row_room = length
      row[0] = 1.0
      out[i] = row[0]

An allocator hands large blocks back to the system, and their pages then fault again on each trip,
which costs more than most loops over them. Legal as a new array's contents are undefined.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ndport.translator.analyses.memory import addressed_buffers, element_count
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FALSE, INT, Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    For,
    If,
    Let,
    Program,
    Resize,
    Statement,
    While,
)
from ndport.translator.passes.common.rewriting import (
    Substitution,
    inherit,
    map_inner,
    map_procedure_bodies,
    rebuild,
)


def keep_allocations(program: Program) -> Program:
    return map_procedure_bodies(program, _kept)


def _kept(body: Body) -> Body:
    loops = (
        _kept_by(each) if isinstance(each, For | While) else (map_inner(each, _kept),)
        for each in body
    )
    return tuple(statement for each in loops for statement in each)


def _unshared(body: Body) -> Iterator[Statement]:
    """The statements outside threaded loops. In those, each thread needs memory of its own."""
    for statement in body:
        if not (isinstance(statement, For) and statement.schedule.threaded not in (None, FALSE)):
            yield statement
            for inner in traverse.bodies(statement):
                yield from _unshared(inner)


def _kept_by(loop: For | While) -> Body:
    inside = (each for each in _unshared((loop,)) if isinstance(each, Alloc))
    # A matrix loses its shape here, which is worth it only if every trip allocates it.
    worth = (x for x in inside if len(x.buffer.shape) == 1 or any(x is y for y in loop.body))
    arrays = [each.buffer for each in worth if each.placement == "heap"]
    addressed = addressed_buffers(loop.body) if arrays else set()
    growing = {
        old: replace(old, shape=(sizes.ZERO,), growable=True)
        for old in arrays
        if not old.growable and old not in addressed
    }
    if not growing:
        return (loop,)

    rooms = {old: Var(f"{old.name or 'array'}_room", INT, mutable=True) for old in growing}

    def resized(statement: Statement) -> Body:
        if not isinstance(statement, Alloc) or (old := statement.buffer) not in growing:
            return (statement,)
        length, room = element_count(old), rooms[old]
        grow = Resize(growing[old], length), Assign(room, length)
        return (inherit(If(ops.op("gt", length, room), grow), statement),)

    def element(old: Buffer, indices: tuple[Expr, ...]) -> Load:
        return Load(growing[old], (sizes.flat_index(old.shape, indices),))

    flat = Substitution(accesses={old: partial(element, old) for old in growing})
    loop = replace(loop, body=flat.body(rebuild(loop.body, resized)))
    if isinstance(loop, For):
        loop = replace(loop, schedule=replace(loop.schedule, independent=False))
    pairs = ((Alloc(new, "heap"), Let(rooms[old], sizes.size(-1))) for old, new in growing.items())
    return *(replace(each, origins=loop.origins) for pair in pairs for each in pair), loop
