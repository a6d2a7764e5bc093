"""Takes a nest that reads across the rows that it writes along, one square at a time.

Given `a[m, n], b[n, m]`, `tile_transposes` turns

    for i in range(n):  # independent
      for j in range(m):  # independent
        b[i, j] = a[j, i]

into

    for i0 in range(0, n, 32):  # independent
      for j0 in range(0, m, 32):  # independent
        for i in range(i0, min(i0 + 32, n)):  # independent
          for j in range(j0, min(j0 + 32, m)):  # independent
            b[i, j] = a[j, i]

Each cache line of `a` is then used up while it is at hand. Legal as both loops are independent.
"""

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.effects import state
from ndport.translator.analyses.nests import depends_on
from ndport.translator.choices import Choices
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Load, Var
from ndport.translator.ir.statements import Body, For, Let, Program, Schedule, Statement, Store
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild
from ndport.translator.passes.machine import CPU, Candidates, Machine


def tile_transposes(program: Program, choices: Choices, machine: Machine = CPU) -> Program:
    def change(outer: Statement) -> Body:
        match outer:
            case For(body=(For() as inner,)) if _transposes(outer, inner, machine):
                side = choices.of_nest(outer.origins)(
                    "tile", machine.transposed_tile, Candidates.tile
                )
                return (outer if side == 1 else _tiled(outer, inner, side),)
        return (outer,)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _transposes(outer: For, inner: For, machine: Machine) -> bool:
    for loop in (outer, inner):
        if loop.schedule != Schedule(independent=True) or loop.step != sizes.ONE:
            return False
        trips = costs.literal_trips(loop)
        if state(loop.start) | state(loop.stop) or (trips or 0) in range(
            1, machine.transposed_tile
        ):
            return False
    if depends_on(inner, [outer.var]) or not all(isinstance(s, Let | Store) for s in inner.body):
        return False
    values = [value for each in inner.body for value in traverse.read_expressions(each)]
    elements = [load for value in values for load in traverse.loads(value)]
    elements += [each.target for each in inner.body if isinstance(each, Store)]
    return all(
        any(_runs_along(element, one.var, other.var) for element in elements)
        for one, other in ((outer, inner), (inner, outer))
    )


def _runs_along(element: Load, along: Var, across: Var) -> bool:
    """Whether its last two subscripts are these, so that each step across is a whole row."""
    steps = [costs.stride(element, var) for var in (along, across)]
    rows = element.buffer.shape[-1:]
    return steps == [sizes.ONE, *rows] and sizes.literal(rows[0]) is None


def _tiled(outer: For, inner: For, side: int) -> For:
    firsts = [Var(f"{loop.var.name or name}0", INT) for loop, name in ((outer, "i"), (inner, "j"))]
    body = inner.body
    for loop, first in zip((inner, outer), firsts[::-1], strict=True):
        stop = sizes.minimum(sizes.add(first, side), loop.stop)
        body = (replace(loop, start=first, stop=stop, body=body, comments=()),)
    for loop, first in zip((inner, outer), firsts[::-1], strict=True):
        body = (replace(loop, var=first, step=sizes.size(side), body=body),)
    (tiled,) = body
    assert isinstance(tiled, For)
    return tiled
