"""Finds the scalars that a loop only accumulates into."""

from typing import TypeAlias

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.dependences import carries_elements
from ndport.translator.analyses.effects import EffectAnalysis
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Expr, Op, Select, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Call, For

Reductions: TypeAlias = tuple[tuple[str, Var], ...]

_UNCHANGED = ""


def accumulators(loop: For, effects: EffectAnalysis) -> Reductions | None:
    """The combiner of each outer variable that the loop assigns, if all are plain reductions."""
    assigned = {symbol for symbol in effects.of(loop).writes if isinstance(symbol, Var)}
    known = {var: name for name, var in loop.schedule.reductions if var in assigned}
    assigned -= known.keys()
    found = dict.fromkeys(sorted(assigned, key=lambda var: var.serial), _UNCHANGED)
    for statement in traverse.walk(loop.body) if assigned else ():
        read = assigned.intersection(
            var
            for value in traverse.read_expressions(statement)
            for var in traverse.variables(value)
        )
        if isinstance(statement, Assign) and statement.var in assigned:
            var = statement.var
            combiner = _agree(found[var], _combiner(var, statement.value))
            if combiner is None or read != {var}:
                return None
            found[var] = combiner
        elif read or (isinstance(statement, Call) and not assigned.isdisjoint(statement.results)):
            return None
    if _UNCHANGED in found.values():
        return None
    return tuple((name, var) for var, name in (known | found).items())


def free_order(loop: For, facts: Facts, accesses: AccessAnalysis) -> Reductions | None:
    """The loop's reductions if, checks apart, its trips may run in any order; else None."""
    if accesses.effects.of(loop).exits:
        return None
    reductions = accumulators(loop, accesses.effects)
    if reductions is None or carries_elements(loop, facts, accesses):
        return None
    return reductions


def _agree(first: str | None, second: str | None) -> str | None:
    if first in (_UNCHANGED, second):
        return second
    return first if second == _UNCHANGED else None


def _combiner(var: Var, value: Expr) -> str | None:
    """The operation by which `value` combines `var` with something that does not depend on it."""
    if value is var:
        return _UNCHANGED
    match value:
        case Size():
            factor, rest = sizes.split(value, var)
            return "add" if factor == sizes.ONE and var not in traverse.variables(rest) else None
        case Select(condition, then, otherwise) if var not in traverse.variables(condition):
            return _agree(_combiner(var, then), _combiner(var, otherwise))
        case Op(name, (left, right)) if name in ops.COMBINERS or name == "sub":
            if name != "sub" and var not in traverse.variables(left):
                left, right = right, left
            if var not in traverse.variables(right):
                return _agree("add" if name == "sub" else name, _combiner(var, left))
    return None
