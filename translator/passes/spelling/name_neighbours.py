"""Names the periodic neighbours of a loop's variable.

Given `a[n], b[n]`, `name_neighbours` turns

    for t in range(n):
      b[t] = a[rem(t + 1, n)]

into

    for t in range(n):
      let after: int64 = rem(t + 1, n)
      b[t] = a[after]

The divisor is the loop's own length, so it is positive wherever the body runs.
"""

from dataclasses import replace

from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Expr, Neighbour, Op, Var
from ndport.translator.ir.statements import Body, For, Let, Program, Statement
from ndport.translator.passes.common.rewriting import map_procedure_bodies, rebuild, rewrite_where


def name_neighbours(program: Program) -> Program:
    return map_procedure_bodies(program, lambda body: rebuild(body, _named))


def _named(loop: Statement) -> Body:
    if not isinstance(loop, For) or loop.start != sizes.ZERO or loop.descending or loop.var.name:
        return (loop,)
    if loop.schedule.collapse > 1:
        return (loop,)
    roles = {
        Op("rem", (sizes.add(loop.var, shift), loop.stop), INT): role
        for role, shift in (("before", sizes.sub(loop.stop, 1)), ("after", sizes.ONE))
    }
    names: dict[Expr, Var] = {}

    def name(value: Expr) -> Expr:
        if isinstance(value, Op) and value in roles:
            return names.setdefault(value, Neighbour(roles[value], INT, of=loop.var))
        return value

    def change(statement: Statement) -> Body:
        return (traverse.map_expressions(statement, lambda x: rewrite_where(x, {loop.var}, name)),)

    body = rebuild(loop.body, change)
    lets = (Let(var, value, origins=loop.origins) for value, var in names.items())
    return (replace(loop, body=(*lets, *body)) if names else loop,)
