"""Extra arguments of a program that `jit` or `load` calls."""

from dataclasses import replace
from typing import Any

from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.statements import Program
from ndport.translator.signature import Argument


def with_host_argument(program: Program, field: str, **more: Any) -> tuple[Program, Var]:
    """Adds a last scalar to the entry, and puts its name in that field of `Returns`."""
    signature, name = program.signature, f"call_{field}"
    assert signature.returns is not None
    while any(each.name == name for each in signature.arguments):
        name += "_"
    signature = replace(
        signature,
        arguments=(*signature.arguments, Argument(name, INT)),
        returns=replace(signature.returns, **{field: name, **more}),
    )
    var = Var(name, INT)
    entry = replace(program.entry, scalars=(*program.entry.scalars, var))
    return replace(program, signature=signature, entry=entry), var
