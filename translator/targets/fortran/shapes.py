"""Reads and tests the shapes of assumed-shape dummies."""

from collections.abc import Iterator

from ndport.translator.ir.expressions import INT, Buffer, Expr, Var
from ndport.translator.targets.common.breaks import (
    Joint,
    before,
    called,
    clauses,
    enclosed,
    indexed,
    unbroken,
)
from ndport.translator.targets.fortran.expressions import FortranExpressions
from ndport.translator.targets.fortran.signatures import Signature

_TESTS_AT_ONCE = 32  # so that a statement fits Fortran's continuation lines
_DIFFERS, _OR = before(" /= ", Joint.COMPARISON), before(" .or. ", Joint.OR)


def extent(buffer: Buffer, axis: int, expressions: FortranExpressions) -> str:
    dim = [str(len(buffer.shape) - axis)] * (len(buffer.shape) > 1)
    return called("size", expressions.names[buffer], *dim, f"kind={expressions.kind(INT)}")


def shape_tests(name: str, signature: Signature, expressions: FortranExpressions) -> list[str]:
    """Statements for a public procedure, to which a program may pass arrays of any shapes."""
    tests = list(_mismatches(signature, expressions)) if signature.assumes_shapes else []
    stop = unbroken(f'error stop "{name}: shapes differ"')
    groups = (tests[at : at + _TESTS_AT_ONCE] for at in range(0, len(tests), _TESTS_AT_ONCE))
    return [clauses(f"if {enclosed(_OR.join(group))}", stop) for group in groups]


def _mismatches(signature: Signature, expressions: FortranExpressions) -> Iterator[str]:
    firsts: dict[tuple[Expr, ...], Buffer] = {}
    vectors: dict[Buffer, list[str]] = {}  # the sizes that must be those of each first one
    for buffer in (each for each in signature.dummies if isinstance(each, Buffer)):
        first, name = firsts.setdefault(buffer.shape, buffer), expressions.names[buffer]
        sources = [signature.extents.get(x) for x in buffer.shape if isinstance(x, Var)]
        if sources == [(buffer, axis) for axis in range(len(buffer.shape))]:
            continue  # it defines all of its extents
        match buffer.shape:
            case (length,) if first is buffer:
                yield extent(buffer, 0, expressions) + _DIFFERS + expressions.text(length)
            case (_,):
                vectors.setdefault(first, []).append(called("size", name))
            case shape if first is buffer:
                wanted = indexed("", *map(expressions.argument, reversed(shape)))
                yield called("any", called("shape", name) + _DIFFERS + wanted)
            case _:
                wanted = called("shape", expressions.names[first])
                yield called("any", called("shape", name) + _DIFFERS + wanted)
    for first, sizes in vectors.items():
        differs = _DIFFERS + called("size", expressions.names[first])
        for at in range(0, len(sizes), _TESTS_AT_ONCE):
            some = sizes[at : at + _TESTS_AT_ONCE]
            yield called("any", indexed("", *some) + differs) if some[1:] else some[0] + differs
