"""Finds the integers that may be as large as `sys.maxsize`, to which a pass must not add."""

from ndport.translator.analyses.context import defines_size
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Expr, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Let, Procedure


def open_limits(procedure: Procedure) -> frozenset[Var]:
    """The arguments and data that are not also the size of something."""
    found, buffers = set(procedure.scalars), list(procedure.buffers)
    for statement in traverse.walk(procedure.body):
        if isinstance(statement, Let) and not defines_size(statement):
            found.add(statement.var)
        elif isinstance(statement, Alloc):
            buffers.append(statement.buffer)
    extents = {extent for buffer in buffers for extent in buffer.shape}
    return frozenset(found.difference(*map(traverse.variables, extents)))


def may_overflow(bound: Expr, test: Expr, limits: frozenset[Var], facts: Facts) -> bool:
    """Whether a loop's bound adds to a limit that the test behind it only compares with."""
    return any(
        sizes.is_huge(side)
        or (side in limits and side in sizes.atoms(bound) and not facts.at_most(bound, side))
        for side in traverse.operands(test)
    )
