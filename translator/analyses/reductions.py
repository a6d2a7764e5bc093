"""Finds the scalars that a loop only accumulates into."""

from collections.abc import Iterable
from typing import TypeAlias

from ndport.translator.analyses.accesses import AccessAnalysis
from ndport.translator.analyses.dependences import carries_elements, private_axis
from ndport.translator.analyses.effects import EffectAnalysis, Effects
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Const, Expr, Op, Select, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Assign, Body, Call, For, Let, Statement, While

Reductions: TypeAlias = tuple[tuple[str, Var], ...]

_UNCHANGED = ""


def accumulators(loop: For, effects: EffectAnalysis) -> Reductions | None:
    """The combiner of each outer variable that the loop assigns, if all are plain reductions."""
    assigned = {symbol for symbol in effects.of(loop).writes if isinstance(symbol, Var)}
    known = {var: name for name, var in loop.schedule.reductions if var in assigned}
    assigned -= known.keys()
    scan = _Scan(assigned, effects)
    if assigned and not (scan.body(loop.body, {}) and all(scan.combiners.values())):
        return None
    return tuple((name, var) for var, name in (known | scan.combiners).items())


class _Scan:
    """Follows each accumulator's value, through named copies too, back into the accumulator."""

    def __init__(self, assigned: set[Var], effects: EffectAnalysis) -> None:
        self.combiners = dict.fromkeys(sorted(assigned, key=lambda var: var.serial), _UNCHANGED)
        self.effects = effects
        self.tainted = set(assigned)  # and all that was computed from them

    def body(self, body: Body, current: dict[Var, Expr]) -> bool:
        """`current` spells those tainted names whose accumulators have not changed since."""
        for statement in body:
            effects = self.effects.of(statement)
            if self.tainted.isdisjoint(effects.uses):
                continue
            if not self._statement(statement, current):
                return False
            current = _still_current(current, effects) if effects.writes else current
        return True

    def _statement(self, statement: Statement, current: dict[Var, Expr]) -> bool:
        values = [traverse.substitute(v, current) for v in traverse.read_expressions(statement)]
        read = self.tainted.intersection(var for v in values for var in traverse.variables(v))
        match statement:
            case Let(var) if not var.mutable and read <= self.combiners.keys():
                self.tainted.add(var)
                current[var] = values[0]
                return True
            case Assign(var) if var in self.combiners:
                combiner = _agree(self.combiners[var], _combiner(var, values[0]))
                self.combiners[var] = combiner or _UNCHANGED
                return combiner is not None and read <= {var}
            case Call(results=results) if not self.tainted.isdisjoint(results):
                return False
            case For() | While():
                current = _still_current(current, self.effects.of(statement))
        return not read and all(self.body(b, dict(current)) for b in traverse.bodies(statement))


def _still_current(current: dict[Var, Expr], effects: Effects) -> dict[Var, Expr]:
    return {
        var: value
        for var, value in current.items()
        if effects.writes.isdisjoint(traverse.variables(value))
    }


def free_order(loop: For, facts: Facts, accesses: AccessAnalysis) -> Reductions | None:
    """The loop's reductions if, checks apart, its trips may run in any order; else None."""
    if accesses.effects.of(loop).exits:
        return None
    reductions = accumulators(loop, accesses.effects)
    if reductions is None or carries_elements(loop, facts, accesses):
        return None
    return reductions


def obstacle(loop: For, facts: Facts, accesses: AccessAnalysis) -> str:
    """In words, why a loop has no `free_order`."""
    effects = accesses.effects.of(loop)
    if effects.exits:
        return "it may be left early"
    if accumulators(loop, accesses.effects) is None:
        assigned = (symbol for symbol in effects.writes if isinstance(symbol, Var))
        return f"a trip needs {_named(assigned, 'a value')} from the trip before"
    trip = accesses.of_body(loop.body)
    shared = (
        buffer
        for buffer, each in trip.items()
        if any(access.writes for access in each) and private_axis(each, loop.var, facts) is None
    )
    return f"a trip may write an element of {_named(shared, 'a temporary')} that another uses"


def _named(symbols: Iterable[Var | Buffer], otherwise: str) -> str:
    return " or ".join(sorted({f"`{each.name}`" for each in symbols if each.name})) or otherwise


def _agree(first: str | None, second: str | None) -> str | None:
    if first in (_UNCHANGED, second):
        return second
    return first if second == _UNCHANGED else None


def _combiner(var: Var, value: Expr) -> str | None:
    """The operation by which `value` combines `var` with something that does not depend on it."""
    if value is var:
        return _UNCHANGED
    match value:
        case Const(bool(flag)):
            return "or" if flag else "and"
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
