"""Writes sizes with the names that the user gave them.

Given `a[n]`, `restore_names` turns

    let half: int64 = n // 2
    for i in range(n // 2):
      a[i] = 0.0

into

    let half: int64 = n // 2
    for i in range(half):
      a[i] = 0.0

Until now every size was a polynomial in normal form, for the sake of proofs. A name is an
immutable variable that equals its polynomial wherever it is visible.
"""

from collections import defaultdict
from functools import lru_cache

from ndport.translator.analyses.context import defines_size
from ndport.translator.analyses.offsets import cancels_divisions
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Op, Size, Var
from ndport.translator.ir.statements import Alloc, Body, Let, Program, Statement, Store
from ndport.translator.passes.common.rewriting import Substitution, map_inner, map_procedure_bodies
from ndport.translator.passes.machine import Effort


def restore_names(program: Program) -> Program:
    def restore(body: Body) -> Body:
        if not any(map(_is_name, traverse.walk(body))):
            return body
        return _Namer(body).body(body)

    return map_procedure_bodies(program, restore)


def _is_name(statement: Statement) -> bool:
    return (
        isinstance(statement, Let)
        and bool(statement.var.name)
        and defines_size(statement)
        and isinstance(statement.value, Size | Op)
    )


class _Namer:
    def __init__(self, body: Body) -> None:
        self._exact: dict[Expr, Var] = {}
        self._by_atom: dict[Expr, list[tuple[Var, Expr]]] = defaultdict(list)
        self._reshaped = Substitution()
        self._flattened: set[Buffer] = set()
        for statement in traverse.walk(body):
            targets = (statement.target,) if isinstance(statement, Store) else ()
            for value in (*targets, *traverse.read_expressions(statement)):
                self._flattened.update(
                    load.buffer for load in traverse.loads(value) if cancels_divisions(load)
                )

    def body(self, body: Body) -> Body:
        result = []
        defined = []
        for old in body:
            new = traverse.map_expressions(old, self._expression, self._element)
            if isinstance(new, Alloc) and new.buffer not in self._flattened:
                self._reshaped.reshape(new.buffer, tuple(map(self._expression, new.buffer.shape)))
            new = self._reshaped.header(new) if self._reshaped.buffers else new
            result.append(map_inner(new, self.body))
            if isinstance(old, Let) and isinstance(new, Let) and _is_name(old):
                assert old.value is not None and new.value is not None
                if old.value not in self._exact and (key := _key_atom(new.value)) is not None:
                    self._exact[old.value] = old.var
                    self._by_atom[key].append((old.var, new.value))
                    defined.append((old.value, key))
        for value, key in defined:
            del self._exact[value]
            self._by_atom[key].pop()
        return tuple(result)

    def _element(self, element: Load) -> Load:
        if element.buffer in self._flattened and cancels_divisions(element):
            return element
        return Load(element.buffer, tuple(map(self._expression, element.indices)))

    def _expression(self, value: Expr) -> Expr:
        if not self._exact:
            return value
        if isinstance(value, Load):
            return self._element(value)
        if value.dtype == INT and value in self._exact:
            return self._exact[value]
        value = traverse.map_operands(value, self._expression)
        if value.dtype == INT and isinstance(value, Size | Op):
            while (shorter := self._shorten(value)) is not None:
                value = shorter
        return value

    def _shorten(self, value: Expr) -> Expr | None:
        spellings = []
        for atom in sizes.atoms(value):
            for name, definition in self._by_atom.get(atom, [])[-Effort.names_tried :]:
                quotient, rest = sizes.divide(value, definition)
                if quotient != sizes.ZERO:
                    spellings.append(sizes.add(sizes.mul(quotient, name), rest))
        best = min(spellings, key=_length, default=value)
        return best if _length(best) < _length(value) else None


def _key_atom(definition: Expr) -> Expr | None:
    """An atom that every multiple of the polynomial has."""
    return max(sizes.atoms(definition), key=sizes.order, default=None)


@lru_cache(maxsize=1 << 14)
def _length(value: Expr) -> int:
    """The number of names, numbers and calls in a value as it is printed."""
    if isinstance(value, Size):
        return sum(
            sum(map(_length, monomial)) + (abs(factor) != 1 or not monomial)
            for monomial, factor in value.terms
        )
    return 1 + sum(map(_length, traverse.operands(value)))
