"""What is known about the scalars at one place in a program, and what follows from it."""

from __future__ import annotations

from collections.abc import Callable

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    BOOL,
    FALSE,
    INT,
    TRUE,
    Cast,
    Const,
    Expr,
    Load,
    Op,
    Select,
    Var,
)
from ndport.translator.ir.inequalities import cases, compare, rank, replace_atom
from ndport.translator.ir.prover import NOTHING, Knowledge, Search
from ndport.translator.ir.sizes import ONE, ZERO, Int, add, literal, mul, neg, sub
from ndport.translator.ir.traverse import loads, map_operands, operands

__all__ = ["Facts", "compare"]


class Facts:
    """Immutable, and cheap to extend. Every answer is sound; what is unknown is not proved."""

    def __init__(self, known: Knowledge = NOTHING) -> None:
        self._known = known

    @property
    def contradictory(self) -> bool:
        """Whether this place is known to be unreachable. Then everything is proved."""
        return self._known.contradictory

    def assume(self, condition: Expr) -> Facts:
        """Parts that read memory or a mutable variable are ignored, as they may change."""
        known = Search().assuming(self._known, condition, lasting=True)
        return self if known is self._known else Facts(known)

    def counting(self, *counts: Var) -> Facts:
        """With new variables that are not negative, which needs no search for consequences."""
        known = Knowledge(self._known)
        for count in counts:
            known.bounds[count] = (count,)
            known.note_change(count)
        return Facts(known)

    def in_range(
        self, var: Var, start: Int, stop: Int, step: Int = ONE, descending: bool = False
    ) -> Facts:
        """The facts inside `for var in range(start, stop, step)`."""
        sign = -1 if descending else 1
        span, stride = mul(sign, sub(stop, start)), mul(sign, step)
        entered = self.assume(ops.all_of(compare("ge", span, 1), compare("ge", stride, 1)))
        reach = sub(entered.simplify(span), 1)
        if (number := literal(stride)) and number > 1:
            last = mul(sizes.floordiv(reach, number), number)
            reach = last if isinstance(sub(last, reach), Const) else reach
        begin = entered.simplify(sizes.size(start))
        gone = mul(sign, sub(var, begin))
        return entered.assume(ops.all_of(compare("ge", gone, 0), compare("le", gone, reach)))

    def prove(self, condition: Expr) -> bool:
        return Search().holds(self._known, condition) is not None

    def decide(self, condition: Expr) -> bool | None:
        if self.prove(condition):
            return True
        return False if self.prove(ops.negate(condition)) else None

    def nonnegative(self, x: Int) -> bool:
        return Search().nonnegative(self._known, sizes.size(x)) is not None

    def positive(self, x: Int) -> bool:
        return self.nonnegative(sub(x, 1))

    def at_most(self, a: Int, b: Int) -> bool:
        return self.nonnegative(sub(b, a))

    def equal(self, a: Int, b: Int) -> bool:
        if a == b:
            return True
        difference = self.simplify(sub(a, b))
        return self.nonnegative(difference) and self.nonnegative(neg(difference))

    def sufficient(
        self, condition: Expr, plausible: Callable[[Expr], bool]
    ) -> tuple[Expr, ...] | None:
        """Plausible conditions that prove the condition, () if it needs none."""
        if self.prove(condition):
            return ()
        proof = Search(plausible).holds(self._known, condition)
        return None if proof is None else tuple(dict.fromkeys(proof))

    def lower_bound(self, x: Int) -> int | None:
        bound = _Bounder(None).floor(self._known, sizes.size(x))
        return None if bound is None else literal(bound)

    def floor(self, x: Int, visible: Callable[[Var], bool]) -> Expr | None:
        """A lower bound in visible variables."""
        return _Bounder(visible).floor(self._known, sizes.size(x))

    def upper_bound(self, x: Int, visible: Callable[[Var], bool]) -> Expr | None:
        """An upper bound in visible variables."""
        bound = self.floor(neg(x), visible)
        return None if bound is None else sizes.minimum(neg(bound))

    def simplify(self, value: Expr) -> Expr:
        """An equal expression without the choices and divisions that the facts decide."""
        if isinstance(value, Const) or self.contradictory:
            return value
        known = self._known.about(value)
        if (result := known.simplified.get(value)) is None:
            known.simplified[value] = value  # ends a cycle of equalities
            result = known.simplified[value] = Facts(known)._simplify(value)
        return value if result == value else result

    def _simplify(self, value: Expr) -> Expr:
        values = self._known.values
        if value in values:
            return self.simplify(values[value])
        if isinstance(value, Select):
            value = self._select(value)
        else:
            value = map_operands(value, self.simplify)
        if isinstance(value, Op) and value.dtype == INT:
            value = self._integer(value)
        if value.dtype == BOOL and (decision := self.decide(value)) is not None:
            return TRUE if decision else FALSE
        match value:
            case Op("and", args):
                return ops.all_of(*args)
            case Op("or", args):
                return ops.any_of(*args)
            case Op("not", (inner,)):
                return ops.negate(inner)
        return self.simplify(values[value]) if value in values else value

    def _select(self, value: Select) -> Expr:
        condition = self.simplify(value.condition)
        if isinstance(condition, Const):
            return self.simplify(value.then if condition.value else value.otherwise)

        def arm(chosen: Expr, when: Expr) -> Expr:
            # A load that is evaluated either way must stay in range when its arm is not chosen.
            if not operands(chosen) or (not value.guarded and any(loads(chosen))):
                return self.simplify(chosen)
            return self.assume(when).simplify(chosen)

        then, otherwise = arm(value.then, condition), arm(value.otherwise, ops.negate(condition))
        return ops.select(condition, then, otherwise, value.guarded)

    def _integer(self, value: Op) -> Expr:
        match value:
            case Op("min" | "max" as name, _):
                kept = sizes.candidates(name, value)
                sign = 1 if name == "max" else -1
                for at in reversed(range(len(kept))):
                    others = kept[:at] + kept[at + 1 :]
                    if any(self.nonnegative(mul(sign, sub(other, kept[at]))) for other in others):
                        kept = others
                return sizes.maximum(*kept) if name == "max" else sizes.minimum(*kept)
            case Op("abs", (inner,)) if self.at_most(inner, 0):
                return neg(inner)
            case Op("abs" | "wrap", _):
                return next((c.value for c in cases(value) if self.prove(c.condition)), value)
            case Op("floordiv" | "quot" | "mod" | "rem" as name, (dividend, divisor)):
                if not self.positive(divisor):
                    return value
                quotient = self._evident_quotient(dividend, divisor)
                if quotient is not None:
                    is_quotient = name in ("floordiv", "quot")
                    return quotient if is_quotient else sub(dividend, mul(quotient, divisor))
                if name == "mod":
                    return sizes.mod(dividend, divisor)
                if name == "floordiv" and (normal := sizes.floordiv(dividend, divisor)) != value:
                    return self.simplify(normal)
        return value

    def _evident_quotient(self, dividend: Expr, divisor: Expr) -> Expr | None:
        quotient, rest = sizes.divide(dividend, divisor)
        if rest == ZERO:
            return quotient
        for whole, part in dict.fromkeys([(quotient, rest), (ZERO, dividend)]):
            for carry in (0, 1) if self.nonnegative(part) else (-1,):
                remainder = sub(part, mul(carry, divisor))
                if self.nonnegative(remainder) and self.positive(sub(divisor, remainder)):
                    return add(whole, carry)
        return None


class _Bounder:
    """Finds lower bounds in visible variables, or constant ones if `visible` is None."""

    def __init__(self, visible: Callable[[Var], bool] | None) -> None:
        self.visible = visible
        self.steps = 100
        self.shown: dict[Expr, bool] = {}

    def may_show(self, value: Expr) -> bool:
        if isinstance(value, Const):
            return True
        if self.visible is None or isinstance(value, Load):
            return False
        if isinstance(value, Var):
            return self.visible(value)
        if value not in self.shown:
            varies = isinstance(value, Op) and value.name == "thread_id"
            self.shown[value] = not varies and all(map(self.may_show, operands(value)))
        return self.shown[value]

    def floor(self, known: Knowledge, value: Expr) -> Expr | None:
        hidden = [atom for atom in sizes.atoms(value) if not self.may_show(atom)]
        if not hidden:
            return value
        self.steps -= 1
        if self.steps < 0:
            return None
        atom = max(hidden, key=rank)
        found = []
        for scale, rest, _ in Search().eliminations(known, value, atom):
            bound = self.floor(known, rest) if self.may_show(scale) else None
            if bound is not None and not self.is_mere_dtype_limit(atom, rest):
                found.append(neg(sizes.floordiv(neg(bound), scale)))
        if not found or self.visible is None:
            found += self.by_cases(known, value, atom)
        if not found:
            return None
        best = sizes.maximum(*found)
        simple = Facts(known).simplify(best)
        return simple if self.may_show(simple) else best

    def is_mere_dtype_limit(self, atom: Expr, rest: Expr) -> bool:
        """Nobody wants room for 2**31 elements because a count was read from an int32."""
        huge = any(abs(factor) >= 2**31 - 2**16 for factor in sizes.terms(rest).values())
        return huge and self.visible is not None and isinstance(atom, Cast)

    def by_cases(self, known: Knowledge, value: Expr, atom: Expr) -> list[Expr]:
        bounds = []
        for condition, arm in cases(atom):
            within = Search().assuming(known, condition)
            if within.contradictory:
                continue
            chosen = replace_atom(value, atom, arm)
            bound = self.floor(known, chosen) if self.visible else None
            bound = self.floor(within, chosen) if bound is None else bound
            if bound is None:
                return []
            bounds.append(bound)
        return [sizes.minimum(*bounds)] if bounds else []
