"""Accesses through a reshape, whose indices divide but whose offset in memory need not."""

from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import Expr, Load, Op


def divisions(value: Expr) -> set[Expr]:
    return {
        atom
        for atom in sizes.atoms(value)
        if isinstance(atom, Op) and atom.name in ("floordiv", "quot")
    }


def offset_divisions(element: Load) -> set[Expr]:
    return divisions(sizes.flat_index(element.buffer.shape, element.indices))


def cancels_divisions(element: Load) -> bool:
    """Whether an access only stays cheap while its indices and its shape are spelled alike."""
    found = set().union(*map(divisions, element.indices[1:]))
    return bool(found) and not found <= offset_divisions(element)
