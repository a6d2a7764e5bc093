"""Proves integer inequalities by eliminating one atom at a time, the youngest first.

To prove `c*x + r >= 0`, subtract a multiple of a known inequality in which `x` has the same sign,
and prove what is left. Each inequality is filed under its youngest atom, so a step looks at few
of them however many are known. Giving up is always safe, and a step budget makes it quick.
"""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias, TypeVar

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import Const, Expr
from ndport.translator.ir.inequalities import (
    cases,
    compare,
    connective,
    is_never_zero,
    is_stable,
    leading,
    relation,
    replace_atom,
    rules,
    tighten,
)
from ndport.translator.ir.sizes import ZERO, add, literal, mul, neg, sub
from ndport.translator.ir.traverse import variables

# The conditions that a proof takes on trust, or None if there is no proof.
Proof: TypeAlias = "tuple[Expr, ...] | None"

STEPS = 250
_DEEPEST = 60
_CONSEQUENCE_DEPTH = 3  # how many atoms a new inequality is projected through
_PARTNERS = 6  # how many older inequalities it is combined with at each
_ALTERNATIVES = 6  # how many undecided `or`s are kept for a later fact to decide

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class _Recent(OrderedDict[_Key, _Value]):
    """Forgets its oldest entries, so that it may live as long as the process."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity

    def __setitem__(self, key: _Key, value: _Value) -> None:
        super().__setitem__(key, value)
        if len(self) > self.capacity:
            self.popitem(last=False)


class Knowledge:
    """What is known at one place. Only the `Search` that creates it adds to it."""

    def __init__(self, parent: Knowledge | None = None) -> None:
        self.parent = parent
        self.bounds: dict[Expr, tuple[Expr, ...]] = dict(parent.bounds) if parent else {}
        self.values: dict[Expr, Expr] = dict(parent.values) if parent else {}
        self.nonzero: frozenset[Expr] = parent.nonzero if parent else frozenset()
        self.conditions: frozenset[Expr] = parent.conditions if parent else frozenset()
        self.alternatives: tuple[Expr, ...] = parent.alternatives if parent else ()
        self.contradictory: bool = parent.contradictory if parent else False
        self.oldest_change = sys.maxsize  # of anything older, the parent knows as much
        self.revision = 0
        self.proved: dict[Expr, bool] = {} if parent else _Recent(1 << 14)
        self.simplified: dict[Expr, Expr] = {} if parent else _Recent(1 << 14)

    def about(self, value: Expr) -> Knowledge:
        """The earliest ancestor that knows as much about a value, so that results are shared."""
        age, known = sizes.age(value), self
        while known.parent and age < known.oldest_change:
            known = known.parent
        return known

    def note_change(self, subject: Expr) -> None:
        self.oldest_change = min(self.oldest_change, sizes.age(subject))
        self.revision += 1
        self.proved.clear()


NOTHING = Knowledge()
# Every pass walks through the same loops and branches, and so meets the earlier passes' proofs.
_derived: _Recent[tuple[Knowledge, int, Expr, bool], Knowledge] = _Recent(1 << 12)


class Step(NamedTuple):
    """`scale * goal >= rest`, where the scale is positive and `rest` lacks the eliminated atom."""

    scale: Expr
    rest: Expr
    trusted: tuple[Expr, ...]


@lru_cache(maxsize=1 << 16)
def _cancel(goal: Expr, fact: Expr, atom: Expr) -> tuple[tuple[tuple[Expr, ...], Step], ...]:
    """The steps by which a fact can cancel the atom, each with the inequalities that it needs."""
    wanted, given = sizes.split(goal, atom)[0], sizes.split(fact, atom)[0]
    ratio, remainder = sizes.divide(wanted, given)
    options: list[tuple[Expr, Expr]] = []
    if remainder == ZERO:
        options = [(sizes.ONE, ratio)]
    elif atom not in sizes.atoms(given):
        options = [(given, wanted), (neg(given), neg(wanted))]
    found = []
    for scale, factor in options:
        signs = (factor, sub(scale, 1))
        if all((literal(sign) or 0) >= 0 for sign in signs):
            unknown = tuple(sign for sign in signs if not isinstance(sign, Const))
            found.append((unknown, Step(scale, sub(mul(scale, goal), mul(factor, fact)), ())))
    return tuple(found)


class Search:
    """One question, with its budget. Conditions that `plausible` accepts are taken on trust."""

    def __init__(self, plausible: Callable[[Expr], bool] | None = None, steps: int = STEPS) -> None:
        self.plausible = plausible
        self.steps = steps
        self.depth = 0
        self.trusting: dict[tuple[Knowledge, Expr], Proof] = {}

    def holds(self, known: Knowledge, condition: Expr) -> Proof:
        if known.contradictory or condition in known.conditions:
            return ()
        if isinstance(condition, Const):
            return () if condition.value else None
        match relation(condition):
            case "ge", difference:
                return self.nonnegative(known, difference)
            case "eq", difference:
                if self.plausible and (proof := self._certain_or_trusted(known, condition)):
                    return proof
                return self.all_nonnegative(known, difference, neg(difference))
            case "ne", difference:
                if difference in known.nonzero or is_never_zero(difference):
                    return ()
                if self.plausible and (proof := self._certain_or_trusted(known, condition)):
                    return proof
                proof = self.nonnegative(known, sub(difference, 1))
                return self.nonnegative(known, sub(-1, difference)) if proof is None else proof
        match connective(condition):
            case "and", left, right:
                if (first := self.holds(known, left)) is None:
                    return None
                second = self.holds(known, right)
                return None if second is None else first + second
            case "or", left, right:
                if self.plausible and Search().holds(known, condition) == ():
                    return ()
                for side in (left, right):
                    if (proof := self.holds(known, side)) is not None:
                        return proof
                if (proof := self._under(known, left, right)) is not None:
                    return proof
        return (condition,) if self.plausible and self.plausible(condition) else None

    def _under(self, known: Knowledge, unless: Expr, condition: Expr) -> Proof:
        if self.steps <= 0 or self.depth >= _DEEPEST:
            return None
        return self.holds(self.assuming(known, ops.negate(unless)), condition)

    def _certain_or_trusted(self, known: Knowledge, condition: Expr) -> Proof:
        if Search().holds(known, condition) == ():
            return ()
        return (condition,) if self.plausible and self.plausible(condition) else None

    def all_nonnegative(self, known: Knowledge, *goals: Expr) -> Proof:
        trusted: tuple[Expr, ...] = ()
        for goal in goals:
            if (proof := self.nonnegative(known, goal)) is None:
                return None
            trusted += proof
        return trusted

    def nonnegative(self, known: Knowledge, goal: Expr) -> Proof:
        if known.contradictory:
            return ()
        if isinstance(goal, Const):
            return () if goal.value.real >= 0 else None
        goal = tighten(goal)
        known = known.about(goal)
        if self.plausible:
            return self._trusting(known, goal, self.plausible)
        if (result := known.proved.get(goal)) is None:
            outermost = self.depth == 0 and self.steps >= STEPS
            result = self._attempt(known, goal) is not None
            if result or self.steps > 0 or outermost:
                known.proved[goal] = result
        return () if result else None

    def _trusting(self, known: Knowledge, goal: Expr, plausible: Callable[[Expr], bool]) -> Proof:
        if (known, goal) not in self.trusting:
            proof = Search().nonnegative(known, goal) if self.steps > 0 else None
            if proof is None:
                condition = compare("ge", goal, 0)
                proof = (condition,) if plausible(condition) else self._attempt(known, goal)
            self.trusting[known, goal] = proof
        return self.trusting[known, goal]

    def _attempt(self, known: Knowledge, goal: Expr) -> Proof:
        if self.steps <= 0 or self.depth >= _DEEPEST:
            return None
        self.steps -= 1
        self.depth += 1
        proof = self._eliminate(known, goal)
        self.depth -= 1
        return proof

    def _eliminate(self, known: Knowledge, goal: Expr) -> Proof:
        atom, coefficient, rest = leading(goal)
        if atom in known.values:
            proof = self.nonnegative(known, replace_atom(goal, atom, known.values[atom]))
            if proof is not None:
                return proof
        for step in self.eliminations(known, goal, atom):
            # Between integers, `scale * goal > -scale` is enough.
            slack = step.rest if step.scale == sizes.ONE else add(step.rest, step.scale, -1)
            if (proof := self.nonnegative(known, slack)) is not None:
                return step.trusted + proof
        nearly = add(goal, 1) if known.nonzero else None
        if nearly in known.nonzero and (proof := self.nonnegative(known, nearly)) is not None:
            return proof
        if not isinstance(coefficient, Const):
            factor, remainder = sizes.split(coefficient, atom)
            if remainder == ZERO:  # a square
                return self.all_nonnegative(known, factor, rest)
        return self._split(known, goal, atom)

    def _split(self, known: Knowledge, goal: Expr, atom: Expr) -> Proof:
        if not (choices := cases(atom)):
            return None
        trusted: tuple[Expr, ...] = ()
        for condition, value in choices:
            chosen = replace_atom(goal, atom, value)
            proof = self.nonnegative(known, chosen)
            if proof != () and self.steps > 0:
                within = self.nonnegative(self.assuming(known, condition), chosen)
                proof = proof if within is None else within
            if proof is None:
                return None
            trusted += proof
        return trusted

    def eliminations(self, known: Knowledge, goal: Expr, atom: Expr) -> Iterator[Step]:
        """Each way to bound the goal from below without the atom."""
        for fact, needs in (*[(fact, ()) for fact in known.bounds.get(atom, ())], *rules(atom)):
            for signs, step in _cancel(goal, fact, atom):
                if (trusted := self.all_nonnegative(known, *signs, *needs)) is not None:
                    yield step._replace(trusted=trusted) if trusted else step
                    break

    def assuming(self, known: Knowledge, condition: Expr, lasting: bool = False) -> Knowledge:
        """More knowledge. If it is `lasting`, it must stay true when memory changes."""
        if known.contradictory:
            return known
        key = known, known.revision, condition, lasting
        if (result := _derived.get(key)) is not None:
            _derived.move_to_end(key)
            self.steps -= 1
            return result
        learner = _Learner(Knowledge(known), lasting, None if lasting else self)
        learner.learn(condition)
        result = known if learner.known.oldest_change == sys.maxsize else learner.known
        if self.steps > 0:
            _derived[key] = result
        return result


class _Learner:
    """Files conditions, and their consequences for older atoms, which elimination needs."""

    def __init__(self, known: Knowledge, lasting: bool, payer: Search | None) -> None:
        self.known = known
        self.lasting = lasting
        self.search = Search(steps=min(payer.steps, STEPS - 1) if payer else 2 * STEPS)
        self.search.depth = payer.depth + 1 if payer else 1
        self.payer = payer

    def learn(self, condition: Expr) -> None:
        before = self.search.steps
        # Settling one alternative may split on another, so only the outer levels try.
        waiting = self.known.alternatives if self.search.depth < 4 else ()
        self.condition(condition)
        for alternative in waiting if self.known.oldest_change != sys.maxsize else ():
            if not variables(alternative).isdisjoint(variables(condition)):
                self.settle(alternative)
        if self.payer:
            self.payer.steps -= 1 + before - self.search.steps

    def proves(self, goal: Expr) -> bool:
        return self.search.nonnegative(self.known, goal) is not None

    def contradict(self) -> None:
        self.known.contradictory, self.known.oldest_change = True, -1

    def condition(self, condition: Expr) -> None:
        known = self.known
        if isinstance(condition, Const):
            if not condition.value:
                self.contradict()
            return
        parts = connective(condition)
        if parts and parts[0] == "and":
            self.condition(parts[1])
            self.condition(parts[2])
            return
        if condition in known.conditions or self.settle(condition):
            return
        if self.lasting and not is_stable(condition):
            return
        match relation(condition):
            case "ge", difference:
                self.inequality(difference, _CONSEQUENCE_DEPTH)
            case "eq", difference:
                self.inequality(difference, _CONSEQUENCE_DEPTH)
                self.inequality(neg(difference), _CONSEQUENCE_DEPTH)
                self.equation(difference)
            case "ne", difference:
                self.disequation(difference)
            case _ if ops.negate(condition) in known.conditions:
                self.contradict()
            case _:
                known.conditions |= {condition}
                known.note_change(condition)
                if parts:
                    known.alternatives = (condition, *known.alternatives)[:_ALTERNATIVES]

    def settle(self, alternative: Expr) -> bool:
        """Learns one side of an `or` if the other is false."""
        known = self.known
        if parts := connective(alternative):
            for side, other in (parts[1:], parts[:0:-1]):
                if self.search.holds(known, ops.negate(side)) is not None:
                    known.alternatives = tuple(a for a in known.alternatives if a != alternative)
                    self.condition(other)
                    return True
        return False

    def disequation(self, difference: Expr) -> None:
        for side in (difference, neg(difference)):
            if self.proves(side):
                self.inequality(sub(side, 1), _CONSEQUENCE_DEPTH)
                return
        if not isinstance(difference, Const):
            self.known.nonzero |= {difference, neg(difference)}
            self.known.note_change(difference)

    def equation(self, difference: Expr) -> None:
        if isinstance(difference, Const) or self.known.contradictory:
            return
        atom, coefficient, rest = leading(difference)
        if (factor := literal(coefficient)) is not None:
            value, remainder = sizes.divide(neg(rest), factor)
            if remainder == ZERO and not isinstance(self.known.values.get(atom), Const):
                self.known.values[atom] = value
                self.known.note_change(atom)

    def inequality(self, fact: Expr, depth: int) -> None:
        known = self.known
        fact = tighten(fact)
        while fact in known.nonzero:
            fact = sub(fact, 1)
        if self.proves(fact):
            return
        if isinstance(fact, Const) or self.proves(sub(-1, fact)):
            self.contradict()
            return
        atom, coefficient, _ = leading(fact)
        partners = known.bounds.get(atom, ())
        # An inequality that differs only by a constant is weaker, as this one did not follow.
        kept = [old for old in partners if not isinstance(sub(old, fact), Const)]
        known.bounds[atom] = (fact, *kept)
        known.note_change(atom)
        if isinstance(coefficient, Const) and self.proves(neg(fact)):
            self.equation(fact)
        if depth:
            for consequence in list(self.consequences(fact, atom)):
                self.inequality(consequence, depth - 1)

    def consequences(self, fact: Expr, atom: Expr) -> Iterator[Expr]:
        steps = self.search.eliminations(self.known, neg(fact), atom)
        for _, step in zip(range(_PARTNERS), steps, strict=False):
            yield neg(step.rest)
        for choice in sizes.atoms(fact):
            arms = [replace_atom(fact, choice, case.value) for case in cases(choice)]
            possible = [arm for arm in arms if not self.proves(sub(-1, arm))]
            if len(possible) == 1:
                yield possible[0]
        match sizes.terms(fact):  # a positive product has no zero factor
            case parts if len(parts) == 2 and parts.pop((), 0) < 0 and min(parts.values()) > 0:
                factors = next(iter(parts))
                if len(factors) > 1:
                    yield from (sub(factor, 1) for factor in factors if self.proves(factor))
