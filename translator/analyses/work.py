"""Estimates of how much a statement computes, as a sum of products of trip counts."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

from ndport.translator.analyses import costs, thresholds
from ndport.translator.analyses.context import defines_size
from ndport.translator.analyses.effects import state
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import FLOAT, TRUE, Expr, Var
from ndport.translator.ir.statements import (
    Address,
    Body,
    Call,
    For,
    Let,
    LibraryCall,
    Statement,
    While,
)

# From trip counts, which are visible before the statement, to the cost for each of their product.
Work: TypeAlias = Counter[tuple[Expr, ...]]

_UNKNOWN_TRIPS = sizes.size(thresholds.UNKNOWN_TRIPS)


def work(statement: Statement) -> Work:
    values = traverse.read_expressions(statement)
    own = 1 + sum(costs.cost(value) + sum(1 for _ in traverse.loads(value)) for value in values)
    total: Work = Counter({(): own + thresholds.CALL_COST * isinstance(statement, Call)})
    for body in traverse.bodies(statement):
        total += _of_body(body)
    match statement:
        case LibraryCall(args=(Address(start), *_), provider="host") if start.buffer.shape:
            return _repeated(Counter({(): thresholds.CALL_COST}), start.buffer.shape[-1])
        case While():
            return _repeated(total, _UNKNOWN_TRIPS)
        case For(var):
            count = trips(statement)
            return _repeated(_changed(total, lambda each: _without(each, var, count)), count)
    return total


def main_term(total: Work) -> tuple[tuple[Expr, ...], int]:
    def degree(counts: tuple[Expr, ...]) -> int:
        return sum(max(map(len, sizes.terms(count))) for count in counts)

    return max(total.items(), key=lambda term: (degree(term[0]), term[1]), default=((), 0))


def weight(statement: Statement) -> tuple[int, int]:
    """A key that sorts statements by their work."""
    counts, cost = main_term(work(statement))
    return len(counts), cost


def exceeds(counts: Iterable[Expr], limit: int) -> Expr:
    """A short test of a product of counts. Sums stay factors, and are not multiplied out."""
    listed = list(counts)
    if len(listed) > thresholds.MOST_FACTORS:
        return TRUE
    sums = [count for count in listed if len(sizes.terms(count)) > 1]
    product = sizes.mul(*(count for count in listed if count not in sums))
    if not sums or len(listed) == 1:
        return ops.op("gt", sizes.mul(product, *sums), sizes.size(limit))
    first, *others = (ops.cast(each, FLOAT) for each in (product, *sums) if each != sizes.ONE)
    for other in others:
        first = ops.op("mul", first, other)
    return ops.op("gt", first, ops.const(limit, FLOAT))


def trips(loop: For) -> Expr:
    """A short expression near the number of trips: N for range(1, N - 1)."""
    if (number := costs.literal_trips(loop)) is not None:
        return sizes.size(number)
    span = costs.distance(loop)
    if state(span) or state(loop.step):
        return _UNKNOWN_TRIPS
    if span == sizes.maximum(arm := sizes.candidates("max", span)[0], 0):
        span = arm
    if len(atoms := sizes.atoms(span)) == 1 and isinstance(atoms[0], Var):
        terms = sizes.terms(span).items()
        span = sizes.from_terms({m: k for m, k in terms if m or k > thresholds.NEGLIGIBLE_TRIPS})
    step = sizes.neg(loop.step) if loop.descending else loop.step
    if step in (sizes.ONE, sizes.size(2)):
        return span
    return sizes.floordiv(sizes.add(span, step, -1), step)


def _of_body(body: Body) -> Work:
    total: Work = Counter()
    for statement in reversed(body):
        if isinstance(statement, Let) and any(total):
            total = _outside(total, statement)
        total.update(work(statement))
    return total


def _outside(total: Work, let: Let) -> Work:
    if let.value is not None and defines_size(let):
        definition = {let.var: let.value}
        return _changed(total, lambda each: traverse.substitute(each, definition))
    return _changed(total, lambda each: _without(each, let.var, _UNKNOWN_TRIPS))


def _without(count: Expr, var: Var, guess: Expr) -> Expr:
    if var not in traverse.variables(count):
        return count
    limits = (arm for arm in sizes.candidates("min", count) if var not in traverse.variables(arm))
    return next(limits, guess)


def _changed(total: Work, change: Callable[[Expr], Expr]) -> Work:
    result: Work = Counter()
    for counts, cost in total.items():
        term: Work = Counter({(): cost})
        for count in counts:
            term = _repeated(term, change(count))
        result.update(term)
    return result


def _repeated(total: Work, count: Expr) -> Work:
    count = _UNKNOWN_TRIPS if state(count) else count
    if (number := sizes.literal(count)) is not None:
        return Counter({counts: cost * max(number, 1) for counts, cost in total.items()})
    return Counter({(count, *counts): cost for counts, cost in total.items()})
