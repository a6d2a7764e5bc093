"""Uses the machine's division where it agrees with Python's.

Given `a[n], b[n]`, `cheapen_divisions` turns

    for i in range(n):
      b[i] = a[i // 2] + a[(i + 1) % n]

into

    for i in range(n):
      b[i] = a[quot(i, 2)] + a[rem(i + 1, n)]

Rounding down and towards zero agree for a dividend that is not negative and a positive divisor.
The new forms may trap elsewhere, so no later pass moves them out of their loops and branches.
"""

from dataclasses import replace
from functools import lru_cache

from ndport.translator.analyses import context
from ndport.translator.analyses.nests import collapsed_counters
from ndport.translator.analyses.offsets import cancels_divisions
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import INT, Buffer, Const, Expr, Load, Op
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Alloc, Body, For, Procedure, Program, Statement, Store
from ndport.translator.passes.common.rewriting import Substitution, map_procedures, map_values

_CHEAP_FORMS = {"floordiv": "quot", "mod": "rem"}


def cheapen_divisions(program: Program) -> Program:
    return map_procedures(program, _procedure)


def _procedure(procedure: Procedure) -> Procedure:
    shapes: dict[Buffer, _Speller] = {}
    reshaped = Substitution()
    collapsed = collapsed_counters(procedure.body)

    def change(statement: Statement, facts: Facts) -> Body:
        if not any(map(_divides, traverse.read_expressions(statement))):
            return (statement,)
        if isinstance(statement, Alloc):
            # A shape may become a parameter's, and be evaluated before any check.
            speller = shapes[statement.buffer] = _Speller(facts, shapes, literal_divisors=True)
            reshaped.reshape(statement.buffer, tuple(map(speller.spell, statement.buffer.shape)))
            return (statement,)
        # The bounds of a collapsed nest are all evaluated, even if its outer loop is empty.
        is_early = isinstance(statement, For) and statement.var in collapsed
        speller = _Speller(facts, shapes, literal_divisors=is_early)
        if isinstance(statement, Store):
            target, value = speller.element(statement.target), speller.spell(statement.value)
            return (replace(statement, target=target, value=value),)
        return (map_values(statement, speller.spell),)

    procedure = context.rebuild_with_facts(procedure, change)
    return replace(procedure, body=reshaped.body(procedure.body)) if reshaped.buffers else procedure


class _Speller:
    def __init__(
        self, facts: Facts, shapes: "dict[Buffer, _Speller]", literal_divisors: bool = False
    ) -> None:
        self._facts = facts
        self._shapes = shapes
        self._literal_divisors = literal_divisors
        self._done: dict[Expr, Expr] = {}

    def spell(self, value: Expr) -> Expr:
        if not _divides(value):
            return value
        if isinstance(value, Load):
            return self.element(value)
        if value not in self._done:
            new = traverse.map_operands(value, self.spell)
            if isinstance(value, Op) and isinstance(new, Op) and self._is_cheap(value):
                new = ops.op(_CHEAP_FORMS[value.name], *new.args)
            self._done[value] = new
        return self._done[value]

    def element(self, element: Load) -> Load:
        speller = self
        if cancels_divisions(element):  # so what it shares with the shape is spelled as there
            speller = _Speller(self._facts, self._shapes)
            declared = self._shapes.get(element.buffer)
            for extent in element.buffer.shape:
                for part in traverse.subexpressions(extent):
                    speller._done[part] = declared.spell(part) if declared else part
        return Load(element.buffer, tuple(map(speller.spell, element.indices)))

    def _is_cheap(self, value: Op) -> bool:
        if not _is_division(value):
            return False
        dividend, divisor = value.args
        if self._literal_divisors and not isinstance(divisor, Const):
            return False
        return self._facts.positive(divisor) and self._facts.nonnegative(dividend)


def _is_division(value: Op) -> bool:
    return value.name in _CHEAP_FORMS and value.dtype == INT


@lru_cache(maxsize=1 << 16)
def _divides(value: Expr) -> bool:
    if isinstance(value, Op) and _is_division(value):
        return True
    return any(map(_divides, traverse.operands(value)))
