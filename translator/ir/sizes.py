"""Integer polynomials in a normal form, so that equal sizes are equal nodes."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from math import gcd
from typing import Any, TypeAlias, TypeVar, cast

from ndport.translator.ir.expressions import (
    INT,
    Cast,
    Const,
    Expr,
    Load,
    Monomial,
    Op,
    Select,
    Size,
    Var,
)

Int: TypeAlias = Expr | int
Terms: TypeAlias = dict[Monomial, int]

ZERO = Const(0, INT)
ONE = Const(1, INT)

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cached(function: _Function) -> _Function:
    """Equal results then share one node, which makes comparing them cheap too."""
    return cast(_Function, lru_cache(maxsize=1 << 15)(function))


def size(value: Int) -> Expr:
    return Const(int(value), INT) if isinstance(value, int) else value


def literal(value: Int) -> int | None:
    """The value of a constant integer, else None."""
    if isinstance(value, Const):
        return int(value.value.real)
    return value if isinstance(value, int) else None


def is_huge(value: Expr) -> bool:
    """Whether it is a constant such as `sys.maxsize`, to which no size can safely be added."""
    return abs(literal(value) or 0) >= 2**62


def terms(value: Int) -> Terms:
    if isinstance(value, Size):
        return dict(value.terms)
    if (number := literal(value)) is not None:
        return {(): number} if number else {}
    return {(size(value),): 1}


def from_terms(parts: Mapping[Monomial, int]) -> Expr:
    kept = [(monomial, factor) for monomial, factor in parts.items() if factor]
    match kept:
        case []:
            return ZERO
        case [((), number)]:
            return Const(number, INT)
        case [((atom,), 1)]:
            return atom
    kept.sort(key=lambda term: (not term[0], [order(atom) for atom in term[0]]))
    return Size(tuple(kept))


@_cached
def order(value: Expr) -> tuple[Any, ...]:
    """A total order on expressions that starts with the age of their youngest symbol."""
    match value:
        case Var():
            return (value.serial, "")
        case Const():
            return (0, "const", repr(value.value))
        case Size():
            tag, children = f"size{[factor for _, factor in value.terms]}", atoms(value, True)
            tag += str([len(monomial) for monomial, _ in value.terms])
        case Op():
            tag, children = f"op {value.name}", value.args
        case Cast():
            tag, children = f"cast {value.dtype.str}", (value.value,)
        case Select():
            tag, children = "select", (value.condition, value.then, value.otherwise)
        case Load():
            keys = ((value.buffer.serial, ""), *map(order, value.indices))
            return (max(key[0] for key in keys), "load", keys)
    keys = tuple(map(order, children))
    return (max((key[0] for key in keys), default=0), tag, keys)


def age(value: Expr) -> int:
    """The serial of the youngest variable or buffer in an expression, 0 if it has none."""
    return int(order(value)[0])


@_cached
def atoms(value: Int, repeats: bool = False) -> tuple[Expr, ...]:
    found = [atom for monomial in terms(value) for atom in monomial]
    return tuple(found if repeats else dict.fromkeys(found))


@_cached
def add(*values: Int) -> Expr:
    total: Terms = {}
    for value in values:
        for monomial, factor in terms(value).items():
            total[monomial] = total.get(monomial, 0) + factor
    return from_terms(total)


@_cached
def sub(left: Int, right: Int) -> Expr:
    total = terms(left)
    for monomial, factor in terms(right).items():
        total[monomial] = total.get(monomial, 0) - factor
    return from_terms(total)


def neg(value: Int) -> Expr:
    return sub(0, value)


@_cached
def mul(*values: Int) -> Expr:
    total: Terms = {(): 1}
    for value in values:
        previous, total = total, {}
        for right, scale in terms(value).items():
            for left, factor in previous.items():
                monomial = (
                    tuple(sorted(left + right, key=order)) if left and right else left + right
                )
                total[monomial] = total.get(monomial, 0) + factor * scale
    return from_terms(total)


@_cached
def split(value: Int, atom: Expr) -> tuple[Expr, Expr]:
    """(c, r) such that value = c * atom + r, where no term of r has the atom as a factor."""
    coefficient: Terms = {}
    rest: Terms = {}
    for monomial, factor in terms(value).items():
        if atom in monomial:
            at = monomial.index(atom)
            coefficient[monomial[:at] + monomial[at + 1 :]] = factor
        else:
            rest[monomial] = factor
    return from_terms(coefficient), from_terms(rest)


@_cached
def divide(dividend: Int, divisor: Int) -> tuple[Expr, Expr]:
    """(q, r) such that dividend = q * divisor + r, taking out only whole multiples."""
    parts = terms(divisor)
    if not parts:
        return ZERO, size(dividend)

    def rank(monomial: Monomial) -> tuple[int, list[Any]]:
        return len(monomial), [order(atom) for atom in reversed(monomial)]

    lead = max(parts, key=rank)
    quotient: Terms = {}
    rest: Terms = {}
    pending = terms(dividend)
    while pending:
        monomial = max(pending, key=rank)
        others = list(monomial)
        if pending[monomial] % parts[lead] or any(lead.count(a) > others.count(a) for a in lead):
            rest[monomial] = pending.pop(monomial)
            continue
        for atom in lead:
            others.remove(atom)
        step = {tuple(others): pending[monomial] // parts[lead]}
        quotient.update(step)
        pending = terms(sub(from_terms(pending), mul(from_terms(step), divisor)))
    return from_terms(quotient), from_terms(rest)


def floordiv(dividend: Int, divisor: Int) -> Expr:
    """Python's `//`. The result for a zero divisor is unspecified, but never a crash."""
    number = literal(divisor)
    if number == 0:
        return ZERO
    if number is None:
        quotient, rest = divide(dividend, divisor)
        if rest == ZERO:
            return quotient
        if len(terms(divisor)) > 1:
            quotient, rest = ZERO, size(dividend)
        return add(quotient, Op("floordiv", (rest, size(divisor)), INT))
    if number < 0:
        return floordiv(neg(dividend), -number)
    quotient, rest = divide(dividend, number)
    parts = terms(rest)
    carry, offset = divmod(parts.pop((), 0), number)
    if not parts:
        return add(quotient, carry)
    common = gcd(number, *parts.values())
    rest = add(from_terms({m: factor // common for m, factor in parts.items()}), offset // common)
    number //= common
    for atom in atoms(rest):
        coefficient, others = split(rest, atom)
        match atom:  # (x // a + y) // b == (x + a * y) // (a * b)
            case Op("floordiv", (inner, Const(int(by)))) if coefficient == ONE and by > 0:
                return add(quotient, carry, floordiv(add(inner, mul(by, others)), by * number))
    return add(quotient, carry, Op("floordiv", (rest, size(number)), INT))


def mod(dividend: Int, divisor: Int) -> Expr:
    """Python's `%`. The result for a zero divisor is unspecified, but never a crash."""
    number, value = literal(divisor), literal(dividend)
    if number == 0:
        return ZERO
    if number is not None and value is not None:
        return size(value % number)
    _, rest = divide(dividend, divisor)
    if rest == ZERO:
        return ZERO
    if number is not None and (value := literal(rest)) is not None:
        return size(value % number)
    # Multiples of the divisor stay: users add them to keep the dividend positive.
    return Op("mod", (size(dividend), size(divisor)), INT)


def maximum(*values: Int) -> Expr:
    return _extreme("max", values)


def minimum(*values: Int) -> Expr:
    return _extreme("min", values)


def candidates(name: str, value: Int) -> list[Expr]:
    """Expressions whose "min" or "max" is the value: max(a, b) + 1 gives [a + 1, b + 1]."""
    found = [atom for atom in atoms(value) if isinstance(atom, Op) and atom.name in ("min", "max")]
    if len(found) == 1:
        coefficient, rest = split(value, found[0])
        factor = literal(coefficient)
        if factor is not None and (factor > 0) == (found[0].name == name):
            arms = [add(mul(factor, arm), rest) for arm in found[0].args]
            return [candidate for arm in arms for candidate in candidates(name, arm)]
    return [size(value)]


def _extreme(name: str, values: Iterable[Int]) -> Expr:
    choose = max if name == "max" else min
    offsets: dict[Expr, int] = {}
    for value in values:
        for candidate in candidates(name, value):
            parts = terms(candidate)
            offset = parts.pop((), 0)
            key = from_terms(parts)
            offsets[key] = choose(offsets.get(key, offset), offset)
    result, *others = [add(key, offsets[key]) for key in sorted(offsets, key=order, reverse=True)]
    for other in others:
        result = Op(name, (result, other), INT)
    return result


def as_size(value: Expr) -> Expr:
    """Read wrapping int64 arithmetic as a polynomial, for use where it cannot overflow."""
    match value:
        case Op("add" | "sub" | "mul" as name, (left, right)):
            first, second = as_size(left), as_size(right)
            if name == "sub":
                return sub(first, second)
            return add(first, second) if name == "add" else mul(first, second)
        case Op("neg", (inner,)):
            return neg(as_size(inner))
    return value


def flat_index(shape: Iterable[Expr], indices: Iterable[Expr]) -> Expr:
    """The row-major offset of an element."""
    offset: Expr = ZERO
    for extent, index in zip(shape, indices, strict=True):
        offset = add(mul(offset, extent), index)
    return offset


def unflatten(offset: Expr, shape: tuple[Expr, ...]) -> tuple[Expr, ...]:
    """The indices of a row-major offset, spelled so that `flat_index` cancels every division."""
    indices = []
    for extent in reversed(shape[1:]):
        rows = floordiv(offset, extent)
        indices.append(sub(offset, mul(rows, extent)))
        offset = rows
    return (offset, *reversed(indices)) if shape else ()
