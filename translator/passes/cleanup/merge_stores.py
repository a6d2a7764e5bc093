"""Drops a store that the next one overwrites, as fusion often leaves them.

Given `a[n], b[n]`, `merge_stores` turns

    for i in range(n):
      a[i] = b[i]
      a[i] = max(a[i], 0.0)

into

    for i in range(n):
      a[i] = max(b[i], 0.0)

Nothing between the two reads the buffer or writes anything. The second may read it only at that
element, and then gets the first value in its place.
"""

from dataclasses import replace

from ndport.translator.analyses.effects import state, symbols
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Const, Expr, Load, Var
from ndport.translator.ir.statements import Body, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    map_inner,
    map_procedure_bodies,
    rewrite_where,
)


def merge_stores(program: Program) -> Program:
    return map_procedure_bodies(program, _merge)


def _merge(body: Body) -> Body:
    statements: list[Statement] = [map_inner(statement, _merge) for statement in body]
    overwritten = set()
    pending: tuple[int, Store] | None = None
    for at, statement in enumerate(statements):
        match statement:
            case Store():
                if pending and (value := _without(pending[1], statement)) is not None:
                    overwritten.add(pending[0])
                    statement = statements[at] = replace(statement, value=value)
                pending = (at, statement)
            case Let(_, value) if pending and value is not None:
                if pending[1].target.buffer in symbols(value):
                    pending = None
            case _:
                pending = None
    result = BodyBuilder()
    for at, statement in enumerate(statements):
        if at in overwritten:
            result.drop(statement)
        else:
            result.add(statement)
    return result.finish()


def _without(first: Store, second: Store) -> Expr | None:
    """What the second store must write if the first is left out."""
    target = first.target
    if second.target != target or any(map(state, target.indices)):
        return None
    reads = [load for load in traverse.loads(second.value) if load.buffer is target.buffer]
    if not reads:
        return second.value
    if any(load != target for load in reads) or not isinstance(first.value, Const | Var | Load):
        return None
    return rewrite_where(second.value, [target.buffer], lambda x: first.value if x == target else x)
