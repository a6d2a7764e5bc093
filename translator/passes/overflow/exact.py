"""Spells arithmetic on unbounded integers in 64 bits, and says when that is right.

A polynomial that is known to be modest stays one. Any other is computed in wrapping arithmetic,
which is exact if the true result fits, whatever its terms do. Whether it fits shows in floats:
an estimate of it lies near the wrapped result, or else 2**64 away.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import (
    FALSE,
    FLOAT,
    INT,
    TRUE,
    Cast,
    Const,
    DType,
    Expr,
    Load,
    Monomial,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.inequalities import relation
from ndport.translator.ir.traverse import loads, map_operands, operands, subexpressions
from ndport.translator.passes.overflow.limits import MODEST, ArgumentLimits
from ndport.translator.passes.overflow.magnitudes import Magnitudes

_LEAST, _MOST = -(2**63), 2**63 - 1
# Terms beyond this are rounded by so much that an estimate of their sum tells nothing.
_LARGEST_ESTIMATE = 2.0**110
_EXACT_FLOATS = 2**53  # every integer up to this is a float
_BITWISE = ("bitand", "bitor", "bitxor")
_MIRROR = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


class Spelled(NamedTuple):
    value: Expr
    is_right: Expr = TRUE


@dataclass(frozen=True)
class Speller:
    magnitudes: Magnitudes
    limits: ArgumentLimits
    facts: Facts
    may_limit: bool  # whether it may impose new limits on the arguments

    def given(self, condition: Expr) -> "Speller":
        return replace(self, facts=self.facts.assume(condition))

    def is_modest(self, value: Expr, impose: bool = True) -> bool:
        """Whether a polynomial is far from overflowing, if need be by limiting the arguments."""
        if self.magnitudes.of(value).limit < MODEST:
            return True
        terms = [self.magnitudes.of_term(*term) for term in sizes.terms(value).items()]
        below = self.limits.for_sum(term.below for term in terms)
        above = self.limits.for_sum(term.above for term in terms)
        if below is not None and above is not None:
            needed = [each for each in (below, above) if not self.limits.has(each)]
            if self.may_limit or not needed:
                for each in needed if impose else ():
                    self.limits.impose(each)
                return True
        return impose and all(map(self._is_bounded_above, (value, sizes.neg(value))))

    def _is_bounded_above(self, value: Expr) -> bool:
        def is_small(bound: Expr) -> bool:
            return self.magnitudes.of(bound).limit < MODEST

        if self.magnitudes.of(value).above.limit < MODEST:
            return True
        bound = self.facts.upper_bound(value, is_small)
        return bound is not None and self.magnitudes.of(bound).above.limit < MODEST

    def exact(self, value: Expr) -> Spelled:
        match value:
            case Const() | Var():
                return Spelled(value)
            case Load():
                return _with_operands(value, self.index)
            case Size():
                return self._polynomial(value)
            case Select(condition, then, otherwise, guarded):
                test = self.exact(condition)
                first = self._if(condition, then)
                second = self._if(ops.negate(condition), otherwise)
                either = _choice(test.value, first.is_right, second.is_right)
                chosen = ops.select(test.value, first.value, second.value, guarded)
                return _keeping(value, chosen, ops.all_of(test.is_right, either))
            case Op("and" | "or" as name, (left, right)):
                first = self.exact(left)
                goes_on = left if name == "and" else ops.negate(left)
                second = self._if(goes_on, right)
                goes_on = first.value if name == "and" else ops.negate(first.value)
                is_right = ops.all_of(first.is_right, _choice(goes_on, second.is_right, TRUE))
                connect = ops.all_of if name == "and" else ops.any_of
                return _keeping(value, connect(first.value, second.value), is_right)
            case Cast(Size(((atoms, factor),)) as product, dtype) if dtype == FLOAT:
                if not self.magnitudes.of(product).fits:  # a float holds it all the same
                    factors = [self.exact(atom) for atom in atoms]
                    estimate = _term(tuple(each.value for each in factors), factor, FLOAT)
                    if factor < 0 or (len(atoms) > 1 and self.magnitudes.of(product).below.limit):
                        estimate = ops.op("add", estimate, Const(0.0, FLOAT))  # never -0.0
                    if len(atoms) > 1 or factor.bit_count() > 1 or factor < 0:
                        # Each factor of the estimate is rounded, so it serves only beyond 64 bits.
                        # GCC 12 would also make -0.0 of a negated zero, in spite of the sum.
                        low = _term(tuple(each.value for each in factors), factor, INT)
                        fits = ops.op("lt", ops.op("abs", estimate), Const(9e18, FLOAT))
                        estimate = ops.select(fits, ops.cast(low, FLOAT), estimate)
                    if len(atoms) > 1 and any(map(self._is_vast_power, atoms)):
                        return self._zero_or(estimate, factors, atoms)
                    return Spelled(estimate, _all_right(factors))
            case Op("mod" | "fmod", (Cast(Size() as product, dtype), _)) if dtype == FLOAT:
                # A remainder would make much of the estimate's last digit.
                rough = _with_operands(value, self.exact)
                return Spelled(rough.value, _all_right([rough, self.exact(product)]))
            case Op("ratio", (dividend, divisor)):
                return self._ratio(dividend, divisor)
            case Op(_, (first, *_)) if first.dtype == INT:
                return self._integer(value)
        return _with_operands(value, self.exact)

    def _is_vast_power(self, value: Expr) -> bool:
        return _is_power(value) and not self.magnitudes.of(value).fits

    def _zero_or(self, estimate: Expr, factors: list[Spelled], atoms: Monomial) -> Spelled:
        """A power need not fit if another factor is zero."""
        others = [
            x for x, atom in zip(factors, atoms, strict=True) if not self._is_vast_power(atom)
        ]
        sides = [
            self.exact(x) for atom in filter(self._is_vast_power, atoms) for x in operands(atom)
        ]
        is_zero = ops.any_of(*(ops.op("eq", each.value, sizes.ZERO) for each in others))
        is_right = ops.any_of(ops.all_of(_all_right(others + sides), is_zero), _all_right(factors))
        return Spelled(ops.select(is_zero, Const(0.0, FLOAT), estimate, guarded=True), is_right)

    def index(self, value: Expr) -> Spelled:
        """An index is in range, so only the operations inside its polynomial can overflow."""
        return _with_operands(value, self.exact) if isinstance(value, Size) else self.exact(value)

    def size(self, value: Expr) -> Spelled:
        """An extent or a loop's bound, which must stay a polynomial."""
        whole = self.exact(value)
        if whole.is_right == TRUE:
            return whole
        # It keeps its spelling, so each sum in it must fit as it stands.
        parts = (part for part in subexpressions(value) if isinstance(part, Op))
        sums = [self.exact(part.args[0]) for part in parts if part.name == "floordiv"]
        return Spelled(value, _all_right([whole, *sums]))

    def _if(self, condition: Expr, value: Expr) -> Spelled:
        spelled = self.exact(value)
        return spelled if spelled.is_right == TRUE else self.given(condition).exact(value)

    def cheapest_ratio(self, dividend: Expr, divisor: Expr) -> Expr:
        """A plain division of floats, if they hold both integers."""
        if self._is_a_float(dividend) and self._is_a_float(divisor):
            return _quotient_of_floats(dividend, divisor)
        return ops.op("ratio", dividend, divisor)

    def _is_a_float(self, value: Expr) -> bool:
        if self.magnitudes.of(value).limit <= _EXACT_FLOATS:
            return True
        terms = (self.magnitudes.of_term(*term).reach for term in sizes.terms(value).items())
        needed = self.limits.for_sum(terms, _EXACT_FLOATS)
        # A limit that turns calls away is too dear, as `ratio` only costs a test.
        if needed is None or not (self.limits.has(needed) or self.limits.is_provisional):
            return False
        self.limits.impose(needed)
        return True

    def _ratio(self, dividend: Expr, divisor: Expr) -> Spelled:
        ratio = self.cheapest_ratio(dividend, divisor)
        whole = _with_operands(ratio, self.exact)
        if whole.is_right == TRUE:
            return whole
        # A product beyond 64 bits still has an estimate.
        rough = self.exact(_quotient_of_floats(dividend, divisor))
        if rough.is_right == whole.is_right:
            return whole
        return Spelled(ops.select(whole.is_right, whole.value, rough.value), rough.is_right)

    def _polynomial(self, value: Size) -> Spelled:
        if self.is_modest(value) or self.magnitudes.of(value).fits:
            return _with_operands(value, self.exact)
        # A power need not fit if another factor can be zero, as in `bit << 63`.
        factors = (atom for part, _ in value.terms if len(part) > 1 for atom in part)
        powers = {x for x in factors if self._is_vast_power(x)}
        atoms = {x: self._low_bits(x) if x in powers else self.exact(x) for x in sizes.atoms(value)}
        terms = [(tuple(atoms[atom].value for atom in part), k) for part, k in value.terms]
        estimates = {atom: spelled.value for atom, spelled in atoms.items()}
        conditions = [spelled.is_right for spelled in atoms.values()]
        for power in powers:
            sides = [self.exact(each) for each in operands(power)]
            estimates[power] = ops.op("pow", *(ops.cast(each.value, FLOAT) for each in sides))
            conditions.append(_all_right(sides))
        rough = [(tuple(estimates[atom] for atom in part), k) for part, k in value.terms]
        wrapped = _sum(terms, INT)
        match terms:
            case [((atom,), 1), ((), offset)] if abs(offset) <= _MOST:
                name, limit = ("le", _MOST) if offset > 0 else ("ge", _LEAST)
                fits = ops.op(name, atom, sizes.size(limit - offset))
            case [((atom,), -1), *rest] if all(not part and abs(k) <= _MOST for part, k in rest):
                offset = sum(k for _, k in rest)
                name, limit = ("ge", _MOST) if offset >= 0 else ("le", _LEAST)
                fits = ops.op(name, atom, sizes.size(offset - limit))
            case _:
                fits = _is_near(_sum(rough, FLOAT), wrapped)
                is_vast = powers or self.magnitudes.of(value).limit > _LARGEST_ESTIMATE
                if len(terms) > 1 and is_vast and (shift := _shift_of(value)):
                    (common, factor), unshifted = shift
                    low, low_fits = replace(self, may_limit=False).exact(unshifted)
                    estimate = _term((low, *(estimates[atom] for atom in common)), factor, FLOAT)
                    fits = ops.all_of(low_fits, _is_near(estimate, wrapped))
                elif len(terms) > 1 and is_vast:
                    spread = (ops.op("abs", _term(*term, FLOAT)) for term in rough)
                    total = reduce(partial(ops.op, "add"), spread)
                    fits = ops.all_of(fits, ops.op("lt", total, Const(_LARGEST_ESTIMATE, FLOAT)))
        return Spelled(wrapped, ops.all_of(*conditions, fits))

    def _integer(self, value: Op) -> Spelled:
        match value.name, value.args:
            case "bitand", (left, right):
                return self._masked(left, right)
            case "mod", (Size() as dividend, Const(int(modulus))) if modulus.bit_count() == 1:
                if modulus > 0 and not self.is_modest(dividend, impose=False):
                    return self._masked(dividend, sizes.size(modulus - 1))
            case "floordiv", (Size((*_, ((), offset))) as dividend, Const(int(divisor))):
                if 0 < offset < divisor and not self.is_modest(dividend):
                    return self._shifted_quotient(sizes.sub(dividend, offset), offset, divisor)
            case "pow", (base, exponent) if not self.magnitudes.of(value).fits:
                return self._power(self.exact(base), self.exact(exponent))
            case "abs", (inner,) if not self.is_modest(inner):
                spelled = self.exact(inner)
                fits = ops.op("ne", spelled.value, sizes.size(_LEAST))
                return Spelled(ops.op("abs", spelled.value), ops.all_of(spelled.is_right, fits))
            case "ge", (Op("wrapping_abs", (inner,)), Const(int(least))) if (
                self.magnitudes.of(inner).limit < least
            ):
                return Spelled(FALSE)  # as where a counter is compared with a float
            case name, (left, right) if name in _MIRROR:
                if (isolated := self._isolated(value)) is not None:
                    return isolated
        return _with_operands(value, self.exact)

    def _shifted_quotient(self, number: Expr, offset: int, divisor: int) -> Spelled:
        """`(number + offset) // divisor`, without the sum, for a number such as `sys.maxsize`."""
        rounds_up, by = offset == divisor - 1, sizes.size(divisor)
        value, is_right = self.exact(sizes.sub(number, int(rounds_up)))
        if isinstance(value, Size):  # or the shift would be normalised away
            value = _sum(value.terms, INT)
        carry: Expr = sizes.ONE
        if not rounds_up:
            rest = ops.op("mod", value, by)
            carry = ops.cast(ops.op("ge", rest, sizes.size(divisor - offset)), INT)
        return Spelled(ops.op("add", ops.op("floordiv", value, by), carry), is_right)

    def _isolated(self, test: Op) -> Spelled | None:
        """A comparison of one large number with a modest one needs no arithmetic on the former."""
        if self.may_limit and not self.limits.is_provisional:
            # This way turns no call away, as a limit would.
            unlimited = replace(self, may_limit=False)._isolated(test)
            if unlimited is not None and unlimited.is_right == TRUE:
                return unlimited
        if all(self.is_modest(side) for side in test.args if isinstance(side, Size)):
            return None
        terms = sizes.terms(sizes.sub(*test.args)).items()
        wide = [term for term in terms if not self.is_modest(sizes.from_terms(dict([term])))]
        match wide:
            case [((atom,), 1 | -1 as sign)]:
                rest = sizes.sub(atom, sizes.mul(sign, sizes.sub(*test.args)))
                if self.is_modest(rest):
                    name = test.name if sign > 0 else _MIRROR[test.name]
                    return _with_operands(Op(name, (atom, rest), test.dtype), self.exact)
        return None

    def _power(self, base: Spelled, exponent: Spelled) -> Spelled:
        x, y = base.value, exponent.value
        if (number := sizes.literal(x)) is not None:
            largest = max(count for count in range(64) if abs(number) ** count <= _MOST)
            fits = TRUE if abs(number) <= 1 else ops.op("le", y, sizes.size(largest))
        else:
            estimate = ops.op("pow", ops.cast(x, FLOAT), ops.cast(y, FLOAT))
            fits = _is_near(estimate, ops.op("wrapping_pow", x, y))
        return Spelled(ops.op("pow", x, y), ops.all_of(base.is_right, exponent.is_right, fits))

    def _masked(self, left: Expr, right: Expr) -> Spelled:
        """A mask that is not negative keeps only low bits, which wrapping arithmetic gets right."""
        for other, mask in ((left, right), (right, left)):
            if not self.magnitudes.of(mask).below.limit or self.facts.nonnegative(mask):
                bits, kept = self._low_bits(other, sizes.literal(mask)), self.exact(mask)
                if kept.is_right == TRUE or other is right:
                    sides = (bits, kept) if other is left else (kept, bits)
                    value = ops.op("bitand", *(each.value for each in sides))
                    return Spelled(value, _all_right(sides))
        whole, low = [*map(self.exact, (left, right))], [*map(self._low_bits, (left, right))]
        if (both_fit := _all_right(whole)) == TRUE:
            return Spelled(ops.op("bitand", *(each.value for each in whole)))
        masks = (ops.all_of(x.is_right, ops.op("ge", x.value, sizes.ZERO)) for x in whole)
        is_right = ops.all_of(_all_right(low), ops.any_of(*masks, both_fit))
        return Spelled(ops.op("bitand", *(each.value for each in low)), is_right)

    def _low_bits(self, value: Expr, mask: int | None = None) -> Spelled:
        """The value modulo 2**64, or at least those bits of it that a literal mask keeps."""
        if self.magnitudes.of(value).limit >= MODEST or isinstance(value, Op):
            match value:
                case Size(terms):
                    atoms = {atom: self._low_bits(atom) for atom in sizes.atoms(value)}
                    low = [(tuple(atoms[atom].value for atom in part), k) for part, k in terms]
                    return Spelled(_sum(low, INT), _all_right(atoms.values()))
                case Op(name, _) if name in _BITWISE:
                    return _with_operands(value, partial(self._low_bits, mask=mask))
                case Op("shr", (inner, Const(int(count)))) if (
                    mask is not None and mask.bit_length() + count <= 64
                ):
                    shifted = self._low_bits(inner)
                    return shifted._replace(value=ops.op("shr", shifted.value, value.args[1]))
                case Op("pow", (base, exponent)):
                    sides = self._low_bits(base), self.exact(exponent)
                    power = ops.op("wrapping_pow", *(each.value for each in sides))
                    return Spelled(power, _all_right(sides))
        return self.exact(value)

    def total(self, condition: Expr) -> Expr:
        """A condition of ours, with no comparison that could overflow.

        The frontend moves terms from side to side in these, so that a side may not fit although
        all of the user's numbers do. An estimate decides where the wrapped difference cannot.
        """
        match condition:
            case Op("and" | "or" | "not"):
                return map_operands(condition, self.total)
            case Op(name, (left, right)) if name in _MIRROR and left.dtype == INT:
                sides = [side for side in (left, right) if isinstance(side, Size)]
                if all(self.is_modest(side, impose=False) for side in sides):
                    return condition
                if (spelled := self.exact(condition)).is_right == TRUE:
                    return spelled.value
                difference = sizes.sub(left, right)
                atoms_fit = _all_right(map(self.exact, sizes.atoms(difference))) == TRUE
                if atoms_fit and 0 < self.magnitudes.of(difference).limit < _LARGEST_ESTIMATE:
                    terms = list(sizes.terms(difference).items())
                    estimate = _sum(terms, FLOAT)
                    fits = ops.op("lt", ops.op("abs", estimate), Const(MODEST, FLOAT))
                    near = ops.op(name, _sum(terms, INT), sizes.ZERO)
                    return ops.select(fits, near, ops.op(name, estimate, Const(0.0, FLOAT)))
        return condition

    def bounds_test(self, condition: Expr) -> tuple[Expr, Spelled]:
        """The test of an index, and one that must pass before it.

        An index with huge terms is out of range. With that ruled out it stays a polynomial, which
        later passes can move out of loops.
        """
        if isinstance(condition, Op) and condition.name == "and":
            (first, left), (second, right) = map(self.bounds_test, condition.args)
            both = Spelled(ops.all_of(left.value, right.value), _all_right((left, right)))
            return ops.all_of(first, second), both
        spelled = self.exact(condition)
        if spelled.is_right == TRUE or relation(condition) is None:
            return TRUE, spelled
        assert isinstance(condition, Op)
        terms = sizes.terms(sizes.sub(*condition.args)).items()
        wide = [term for term in terms if not self.is_modest(sizes.from_terms(dict([term])))]
        atoms = [self.exact(atom) for side in condition.args for atom in sizes.atoms(side)]
        if len(wide) != 1 or any(each.is_right != TRUE for each in atoms):
            return TRUE, spelled
        size = ops.op("abs", _term(wide[0][0], abs(wide[0][1]), FLOAT))
        return ops.op("lt", size, Const(MODEST, FLOAT)), _with_operands(condition, self.index)


def _with_operands(value: Expr, spell: Callable[[Expr], Spelled]) -> Spelled:
    spelled: list[Spelled] = []

    def operand(part: Expr) -> Expr:
        spelled.append(spell(part))
        return spelled[-1].value

    return Spelled(map_operands(value, operand), _all_right(spelled))


def _quotient_of_floats(dividend: Expr, divisor: Expr) -> Expr:
    return ops.op("div", ops.cast(dividend, FLOAT), ops.cast(divisor, FLOAT))


def _all_right(parts: Iterable[Spelled]) -> Expr:
    return ops.all_of(*(part.is_right for part in parts))


def _keeping(old: Expr, new: Expr, is_right: Expr) -> Spelled:
    return Spelled(old if new == old else new, is_right)


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    if any(loads(then)) or any(loads(otherwise)):
        return ops.select(condition, then, otherwise, guarded=True)
    # The test comes first: it nearly always holds, while the data decides the condition.
    if then == TRUE:
        return ops.any_of(otherwise, condition)
    if otherwise == TRUE:
        return ops.any_of(then, ops.negate(condition))
    return ops.select(condition, then, otherwise)


def _term(atoms: Monomial, factor: int, dtype: DType) -> Expr:
    shifts = [each for each in atoms if dtype == INT and _is_power_of_two(each)]
    factors = [ops.cast(atom, dtype) for atom in atoms if atom not in shifts]
    if factor != 1 or not factors:
        factors.append(ops.const(factor, dtype))
    product = reduce(partial(ops.op, "mul"), factors)
    return reduce(lambda x, power: ops.op("shl", x, operands(power)[1]), shifts, product)


def _is_power(value: Expr) -> bool:
    return isinstance(value, Op) and value.name in ("pow", "wrapping_pow")


def _is_power_of_two(value: Expr) -> bool:
    return _is_power(value) and sizes.literal(operands(value)[0]) == 2


def _shift_of(value: Size) -> tuple[tuple[Monomial, int], Expr] | None:
    """A term that all terms share, as after `<<`, and what is left. That must fit by itself."""
    factor = math.gcd(*(k for _, k in value.terms))
    counts = (Counter(filter(_is_power_of_two, part)) for part, _ in value.terms)
    common = reduce(and_, counts)
    if factor == 1 and not common:
        return None
    rest = (sizes.mul(k // factor, *(Counter(part) - common).elements()) for part, k in value.terms)
    return (tuple(common.elements()), factor), sizes.add(*rest)


def _sum(terms: Sequence[tuple[Monomial, int]], dtype: DType) -> Expr:
    """A polynomial in primitives: wrapping around in int64, or an estimate in float64."""
    first, *others = sorted(terms, key=lambda term: term[1] < 0)
    total = _term(first[0], abs(first[1]), dtype)
    total = ops.op("neg", total) if first[1] < 0 else total
    for atoms, factor in others:
        total = ops.op("add" if factor > 0 else "sub", total, _term(atoms, abs(factor), dtype))
    return total


def _is_near(estimate: Expr, wrapped: Expr) -> Expr:
    gap = ops.op("abs", ops.op("sub", estimate, ops.cast(wrapped, FLOAT)))
    return ops.op("lt", gap, Const(1e19, FLOAT))
