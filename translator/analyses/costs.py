"""Rough costs, in units of one addition. They steer choices and never decide legality."""

from collections.abc import Iterable
from functools import lru_cache

from ndport.translator.analyses.effects import declared, state
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Cast, Expr, Load, Op, Select, Size, Var
from ndport.translator.ir.statements import Body, For, Statement, While

LIBRARY_FUNCTION = 40
_DIVISION = 8
_UNKNOWN_TRIPS = 16

_COSTS = {
    name: cost
    for names, cost in (
        ("add sub mul neg min max fmin fmax copysign abs eq ne lt le gt ge and or not", 1),
        ("bitand bitor bitxor shl shr invert floor ceil trunc rint wrap", 1),
        ("isnan isinf isfinite signbit real imag conj complex thread_id thread_count", 1),
        ("div sqrt floordiv mod quot rem", _DIVISION),
    )
    for name in names.split()
}


@lru_cache(maxsize=1 << 16)
def cost(value: Expr) -> int:
    """The arithmetic in an expression. Loads at affine indices are free."""
    inner = sum(map(cost, traverse.operands(value)))
    match value:
        case Op(name, args):
            complex_factor = 4 if args and args[0].dtype.kind == "c" else 1
            return inner + complex_factor * _COSTS.get(name, LIBRARY_FUNCTION)
        case Load(_, indices) if any(map(state, indices)):
            return inner + 4
        case Select() | Cast():
            return inner + 1
    return inner


@lru_cache(maxsize=1 << 16)
def length(value: Expr) -> int:
    """How many operands a reader sees."""
    if isinstance(value, Load | Size):
        return 1
    return sum(map(length, traverse.operands(value))) or 1


def distance(loop: For) -> Expr:
    """How far a loop's variable travels; negative if the loop is empty."""
    return sizes.sub(loop.start, loop.stop) if loop.descending else sizes.sub(loop.stop, loop.start)


def literal_trips(loop: For) -> int | None:
    span, step = sizes.literal(distance(loop)), sizes.literal(loop.step)
    return None if span is None or not step else max(-(-span // abs(step)), 0)


def stride(element: Load, var: Var) -> Expr | None:
    """How many elements apart two consecutive values of `var` are, if that is fixed."""
    factor, rest = sizes.split(sizes.flat_index(element.buffer.shape, element.indices), var)
    return None if var in traverse.variables(factor) | traverse.variables(rest) else factor


def work(statement: Statement) -> Expr:
    """A polynomial in what is visible before the statement, with positive coefficients."""
    own = 1 + sum(
        cost(value) + sum(1 for _ in traverse.loads(value))
        for value in traverse.read_expressions(statement)
    )
    inside = sizes.add(*map(_body_work, traverse.bodies(statement)))
    if isinstance(statement, While):
        return sizes.mul(_UNKNOWN_TRIPS, sizes.add(own, inside))
    if not isinstance(statement, For):
        return sizes.add(own, inside)
    trips = _trips(statement)
    return sizes.mul(trips, _without(inside, {statement.var}, trips))


def _body_work(body: Body) -> Expr:
    local = {symbol for symbol in map(declared, body) if isinstance(symbol, Var)}
    return _without(sizes.add(*map(work, body)), local, sizes.size(_UNKNOWN_TRIPS))


def _without(total: Expr, hidden: set[Var], guess: Expr) -> Expr:
    def guessed(monomial: Iterable[Expr]) -> Iterable[Expr]:
        return (a if hidden.isdisjoint(traverse.variables(a)) else guess for a in monomial)

    return sizes.add(*(sizes.mul(k, *guessed(m)) for m, k in sizes.terms(total).items()))


def _trips(loop: For) -> Expr:
    """A short expression near the number of trips: N for range(1, N - 1)."""
    if (trips := literal_trips(loop)) is not None:
        return sizes.size(trips)
    span = _leading(distance(loop))
    if span is None or state(span):
        return sizes.size(_UNKNOWN_TRIPS)
    step = sizes.literal(loop.step)
    if step is not None and abs(step) <= 2:
        return span
    # Kept as one atom: a blocked loop's trips are far fewer than its distance.
    step_size = sizes.neg(loop.step) if loop.descending else loop.step
    return Op("floordiv", (sizes.add(span, step_size, -1), step_size), INT)


def _leading(span: Expr) -> Expr | None:
    """The main term of an extent, or None for a difference such as stop[i] - start[i]."""
    while isinstance(span, Op) and span.name == "max" and span.args[1] == sizes.ZERO:
        span = span.args[0]
    parts = {monomial: k for monomial, k in sizes.terms(span).items() if monomial}
    if len(parts) == 2 and sum(parts.values()) == 0:
        unnamed = [a for m in parts for a in m if isinstance(a, Var) and not a.name]
        if len(unnamed) == 2 or state(span):
            return None
    positive = [monomial for monomial, k in parts.items() if k > 0]
    if not positive:
        return None
    atoms = [
        _leading(a) if isinstance(a, Op) and a.name == "max" and a.args[1] == sizes.ZERO else a
        for a in positive[0]
    ]
    return sizes.mul(parts[positive[0]], *(atom or _UNKNOWN_TRIPS for atom in atoms))
