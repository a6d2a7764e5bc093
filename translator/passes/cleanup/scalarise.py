"""Keeps a buffer of one element in a variable.

Given `out[1], x`, `scalarise` turns

    alloc square: float64[()]
    square[()] = x * x
    out[0] = square[()]

into

    var square: float64
    square = x * x
    out[0] = square

Every access that is in range names that one element. A buffer that is handed to a procedure or
a library routine needs an address, and stays, as does the target of a whole-array statement.
"""

from ndport.translator.analyses.memory import addressed_buffers
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Compute,
    Let,
    Program,
    Statement,
    Store,
)
from ndport.translator.passes.common.rewriting import (
    inherit,
    map_procedure_bodies,
    map_values,
    rebuild,
    rewrite_where,
)


def scalarise(program: Program) -> Program:
    return map_procedure_bodies(program, _scalarise)


def _scalarise(body: Body) -> Body:
    addressed = addressed_buffers(body)
    addressed.update(x.target.buffer for x in traverse.walk(body) if isinstance(x, Compute))
    variables: dict[Buffer, Var] = {
        each.buffer: Var(each.buffer.name, each.buffer.dtype, mutable=True)
        for each in traverse.walk(body)
        if isinstance(each, Alloc)
        and each.buffer not in addressed
        and all(extent == sizes.ONE for extent in each.buffer.shape)
    }
    if not variables:
        return body

    def read(value: Expr) -> Expr:
        return variables.get(value.buffer, value) if isinstance(value, Load) else value

    def change(statement: Statement) -> Body:
        statement = map_values(statement, lambda value: rewrite_where(value, variables, read))
        match statement:
            case Alloc(buffer) if buffer in variables:
                return (inherit(Let(variables[buffer], None), statement),)
            case Store(Load(buffer), value) if buffer in variables:
                return (inherit(Assign(variables[buffer], value), statement),)
        return (statement,)

    return rebuild(body, change)
