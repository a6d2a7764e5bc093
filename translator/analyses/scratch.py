"""Whether a body reads only those elements of a vector that it has stored before."""

from dataclasses import dataclass
from typing import TypeAlias

from ndport.translator.analyses import thresholds
from ndport.translator.analyses.context import facts_inside, with_facts
from ndport.translator.analyses.effects import EffectAnalysis, declared, state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Body, Call, For, If, Let, LibraryCall, Statement, Store

# The ranges of elements that are surely stored, each with its start and its stop.
_Range: TypeAlias = tuple[Expr, Expr]
_Stored: TypeAlias = tuple[_Range, ...]


def is_scratch(buffer: Buffer, body: Body, facts: Facts, effects: EffectAnalysis) -> bool:
    """As the factors of a tridiagonal solve are, which one sweep stores and the next reads."""
    return _Walk(buffer, effects).body(body, (), facts) is not None


@dataclass(frozen=True)
class _Walk:
    """Each method gives what is stored afterwards, or None at a read that it cannot account for."""

    buffer: Buffer
    effects: EffectAnalysis

    def body(self, body: Body, stored: _Stored, facts: Facts) -> _Stored | None:
        for statement, known in with_facts(body, facts):
            if self.buffer in self.effects.of(statement).uses:
                if (after := self._statement(statement, stored, known)) is None:
                    return None
                stored = after
        local = set(map(declared, body))
        return tuple(x for x in stored if all(local.isdisjoint(traverse.variables(y)) for y in x))

    def _statement(self, statement: Statement, stored: _Stored, facts: Facts) -> _Stored | None:
        loads = (x for value in traverse.read_expressions(statement) for x in traverse.loads(value))
        read = [each.indices[0] for each in loads if each.buffer is self.buffer]
        if not all(_holds(stored, (at, sizes.add(at, 1)), facts) for at in read):
            return None
        match statement:
            case Store(Load(self.buffer, (at,))):
                return stored if state(at) else _joined(stored, (at, sizes.add(at, 1)), facts)
            case For() if (swept := self._sweep(statement, stored, facts)) is not None:
                return swept
        inner = zip(traverse.bodies(statement), facts_inside(statement, facts), strict=True)
        ends = [self.body(body, stored, known) for body, known in inner]
        if None in ends or isinstance(statement, Call | LibraryCall):
            return None
        if isinstance(statement, If):
            then, otherwise = (each or () for each in ends)
            return (*stored, *(x for x in then if x not in stored and _holds(otherwise, x, facts)))
        return stored

    def _sweep(self, loop: For, stored: _Stored, facts: Facts) -> _Stored | None:
        """By induction, for a loop in which each trip stores one more element."""
        stores = (each.target for each in traverse.walk(loop.body) if isinstance(each, Store))
        at = next((each.indices[0] for each in stores if each.buffer is self.buffer), None)
        if at is None or sizes.literal(loop.step) not in (1, -1):
            return None
        offset = sizes.sub(at, loop.var)
        local = {each.var for each in traverse.walk((loop,)) if isinstance(each, For | Let)}
        if any(map(state, (offset, loop.start, loop.stop))) or local & traverse.variables(offset):
            return None

        def before(trip: Expr) -> _Range:
            first, here = sizes.add(loop.start, offset), sizes.add(trip, offset)
            return (sizes.add(here, 1), sizes.add(first, 1)) if loop.descending else (first, here)

        (inside,) = facts_inside(loop, facts)
        after = self.body(loop.body, _joined(stored, before(loop.var), inside), inside)
        if after is None or not _holds(after, (at, sizes.add(at, 1)), inside):
            return None
        return _joined(stored, before(loop.stop), facts)


def _holds(stored: _Stored, part: _Range, facts: Facts) -> bool:
    if any(map(state, part)):
        return False
    return any(facts.at_most(x, part[0]) and facts.at_most(part[1], y) for x, y in stored[::-1])


def _joined(stored: _Stored, new: _Range, facts: Facts) -> _Stored:
    """Two ranges that meet make a longer one. That holds even if one of them is empty."""
    upwards = ((old[0], new[1]) for old in stored if facts.equal(old[1], new[0]))
    downwards = ((new[0], old[1]) for old in stored if facts.equal(new[1], old[0]))
    return tuple(dict.fromkeys((*stored, new, *upwards, *downwards)))[-thresholds.MOST_RANGES :]
