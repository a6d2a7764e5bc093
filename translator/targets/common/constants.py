"""The constants to which the user gave names, and which the output defines once."""

from typing import TypeAlias

from ndport.translator.ir.expressions import Const, Definition, DType, Expr
from ndport.translator.ir.statements import Program
from ndport.translator.ir.traverse import operands, read_expressions, walk

# A statement that is evaluated again defines its constant again.
Key: TypeAlias = tuple[str, complex, DType]


def key_of(definition: Definition) -> Key:
    return definition.name, definition.value.value, definition.value.dtype


def named_constants(program: Program) -> list[Definition]:
    """In the order of the source, which has each after those that its formula names."""
    found = {key_of(each): each for each in program.integers}
    statements = (each for p in (program.entry, *program.procedures) for each in walk(p.body))
    pending: list[Expr] = [value for each in statements for value in read_expressions(each)]
    while pending:
        match value := pending.pop():
            case Const(spelling=Definition() as definition):
                known = found.get(key_of(definition))
                if known is None or definition.serial < known.serial:
                    found[key_of(definition)] = definition
                    pending.append(definition.value)
            case Const(spelling=formula) if formula and not isinstance(formula, Definition):
                pending.append(formula)
            case _:
                pending += operands(value)
    return sorted(found.values(), key=lambda each: each.serial)
