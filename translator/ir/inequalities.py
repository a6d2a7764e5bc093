"""Integer inequalities, and what each kind of atom says about itself.

An inequality is a polynomial `p` of `sizes` and stands for `p >= 0`. Like a `Size`, an int64 `abs`
or `pow` is assumed not to overflow.
"""

import operator
from functools import lru_cache
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import BOOL, INT, Cast, Const, Expr, Load, Op, Select, Var
from ndport.translator.ir.sizes import ZERO, Int, add, mul, neg, sub
from ndport.translator.ir.traverse import operands

_MIRROR = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
THREAD_COUNT = Op("thread_count", (), INT)


class Rule(NamedTuple):
    """An inequality that an atom such as `a // b` meets."""

    holds: Expr  # an inequality
    needs: tuple[Expr, ...] = ()  # provided that these do


class Case(NamedTuple):
    """The value of an atom such as `max(a, b)` under one condition."""

    condition: Expr
    value: Expr


@lru_cache(maxsize=1 << 14)
def compare(name: str, left: Int, right: Int) -> Expr:
    """`left <name> right` as a person would write it: `N >= 3`, not `N - 3 >= 0`."""
    parts = sizes.terms(sub(left, right))
    offset = parts.pop((), 0)
    if not parts:
        return Const(getattr(operator, name)(offset, 0), BOOL)
    plus = sizes.from_terms({monomial: k for monomial, k in parts.items() if k > 0})
    minus = sizes.from_terms({monomial: -k for monomial, k in parts.items() if k < 0})
    if plus == ZERO:
        name, plus, minus, offset = _MIRROR[name], minus, plus, -offset
    if minus == ZERO:
        if abs(offset) >= 2**63:  # not an int64
            return Op(name, (sizes.size(left), sizes.size(right)), BOOL)
        return Op(name, (plus, sizes.size(-offset)), BOOL)
    absorbed = {("ge", -1): "gt", ("le", 1): "lt", ("gt", 1): "ge", ("lt", -1): "le"}
    if (name, offset) in absorbed:
        name, offset = absorbed[name, offset], 0
    return Op(name, (add(plus, max(offset, 0)), add(minus, max(-offset, 0))), BOOL)


@lru_cache(maxsize=1 << 14)
def relation(condition: Expr) -> tuple[str, Expr] | None:
    """An int64 comparison as `p >= 0`, `p == 0` or `p != 0`: the operator's name and `p`."""
    match condition:
        case Op(name, (left, right)) if name in _MIRROR and left.dtype == INT:
            if name in ("lt", "le"):
                name, left, right = _MIRROR[name], right, left
            if name == "gt":
                return "ge", sub(left, add(right, 1))
            return name, sub(left, right)
    return None


@lru_cache(maxsize=1 << 16)
def rank(atom: Expr) -> tuple[Any, ...]:
    """The order of elimination: by age, and any atom before those inside it."""
    depth = 1 + max((rank(operand)[1] for operand in operands(atom)), default=0)
    return sizes.age(atom), depth, sizes.order(atom)


@lru_cache(maxsize=1 << 16)
def leading(polynomial: Expr) -> tuple[Expr, Expr, Expr]:
    """(x, c, r) such that the polynomial is c * x + r, and x is its atom of highest rank."""
    atom = max(sizes.atoms(polynomial), key=rank)
    return atom, *sizes.split(polynomial, atom)


@lru_cache(maxsize=1 << 16)
def tighten(inequality: Expr) -> Expr:
    """The same inequality in lowest terms: `2*x - 1 >= 0` is `x - 1 >= 0`."""
    parts = sizes.terms(inequality)
    common = gcd(*(factor for monomial, factor in parts.items() if monomial))
    if common <= 1:
        return inequality
    return sizes.from_terms({monomial: factor // common for monomial, factor in parts.items()})


def is_never_zero(polynomial: Expr) -> bool:
    """Whether divisibility alone rules out a root, as in `2*i - 2*j + 1`."""
    parts = sizes.terms(polynomial)
    offset = parts.pop((), 0)
    return bool(offset % gcd(*parts.values()) if parts else offset)


@lru_cache(maxsize=1 << 16)
def replace_atom(polynomial: Expr, atom: Expr, value: Expr) -> Expr:
    coefficient, rest = sizes.split(polynomial, atom)
    if coefficient == ZERO:
        return polynomial
    return add(mul(replace_atom(coefficient, atom, value), value), rest)


@lru_cache(maxsize=1 << 16)
def is_stable(value: Expr) -> bool:
    """Whether no statement can change the value."""
    if isinstance(value, Var):
        return not value.mutable
    return not isinstance(value, Load) and all(map(is_stable, operands(value)))


@lru_cache(maxsize=1 << 14)
def rules(atom: Expr) -> tuple[Rule, ...]:
    """The inequalities that follow from an atom's definition, the most useful first."""
    match atom:
        case Op("floordiv" | "quot", (dividend, divisor)):
            remainder = sub(dividend, mul(divisor, atom))
            positive = (sub(divisor, 1),)
            exact = Rule(remainder, positive), Rule(sub(sub(divisor, 1), remainder), positive)
            if isinstance(divisor, Const):
                return exact
            signs = (divisor, dividend)
            return Rule(atom, signs), *exact, Rule(sub(dividend, atom), signs)
        case Op("mod" | "rem", (dividend, divisor)):
            positive = (sub(divisor, 1),)
            excess = add(atom, mul(divisor, sizes.floordiv(dividend, divisor)), neg(dividend))
            return (
                Rule(atom, (divisor,)),
                Rule(sub(sub(divisor, 1), atom), positive),
                Rule(sub(dividend, atom), (divisor, dividend)),
                Rule(excess, positive),
                Rule(neg(excess), positive),
            )
        case Op("max", args):
            return tuple(Rule(sub(atom, arg)) for arg in reversed(args))
        case Op("min", args):
            return tuple(Rule(sub(arg, atom)) for arg in reversed(args))
        case Op("abs", _):
            return (Rule(atom),)
        case Op("pow", (base, exponent)):
            return (
                Rule(sub(atom, 1), (sub(base, 1),)),
                Rule(atom, (base,)),
                Rule(sub(atom, base), (base, sub(exponent, 1))),
            )
        case Op("bitand", args):
            return tuple(Rule(bound, (arg,)) for arg in args for bound in (atom, sub(arg, atom)))
        case Op("bitor" | "bitxor", args):
            return Rule(atom, args), Rule(sub(add(*args), atom), args)
        case Op("shr", (shifted, _)):
            return Rule(atom, (shifted,)), Rule(sub(shifted, atom), (shifted,))
        case Op("thread_id", _):
            return Rule(atom), Rule(sub(THREAD_COUNT, add(atom, 1)))
        case Op("thread_count", _):
            return (Rule(sub(atom, 1)),)
        case Cast(Op("min", (_, Const(int(most))), dtype)) if dtype == np.uint64 and most < 2**63:
            return (Rule(atom),)
        case Cast(inner) if inner.dtype == BOOL:
            return Rule(atom), Rule(sub(1, atom))
        case Cast(inner) if inner.dtype.kind in "iu" and inner.dtype.itemsize < 8:
            limits = np.iinfo(inner.dtype)
            return Rule(sub(atom, int(limits.min))), Rule(sub(int(limits.max), atom))
    return ()


@lru_cache(maxsize=1 << 14)
def cases(atom: Expr) -> tuple[Case, ...]:
    """The values that an atom chooses between, if it is a choice."""
    match atom:
        case Op("max" | "min" as name, (then, otherwise)):
            condition = compare("ge" if name == "max" else "le", then, otherwise)
        case Op("abs", (then,)):
            condition, otherwise = compare("ge", then, 0), neg(then)
        case Op("wrap", (then, extent)):
            condition, otherwise = compare("ge", then, 0), add(then, extent)
        case Select():
            condition, then, otherwise = atom.condition, atom.then, atom.otherwise
        case _:
            return ()
    return Case(condition, then), Case(ops.negate(condition), otherwise)


@lru_cache(maxsize=1 << 14)
def connective(condition: Expr) -> tuple[str, Expr, Expr] | None:
    """A condition as "and" or "or" of two others, through `not` and bool selects."""
    match condition:
        case Op("and" | "or" as name, (left, right)):
            return name, left, right
        case Op("not", (inner,)) if parts := connective(inner):
            return "or" if parts[0] == "and" else "and", ops.negate(parts[1]), ops.negate(parts[2])
        case Select(test, then, Const(otherwise)):
            return ("or", ops.negate(test), then) if otherwise else ("and", test, then)
        case Select(test, Const(then), otherwise):
            return ("or", test, otherwise) if then else ("and", ops.negate(test), otherwise)
        case Select(test, then, otherwise):
            return "and", ops.any_of(ops.negate(test), then), ops.any_of(test, otherwise)
    return None
