"""Whether a call does nothing that its caller could see, as when all of its ranges are empty."""

from collections.abc import Mapping, Set

from ndport.translator.analyses import context
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import (
    Body,
    Call,
    Check,
    Compute,
    For,
    LibraryCall,
    Procedure,
    Statement,
    Store,
    While,
)


def is_idle(procedure: Procedure, condition: Expr, others: Mapping[str, Procedure]) -> bool:
    """Whether, under the condition, it surely ends without failing or writing a parameter."""
    facts = context.entry_facts(procedure).assume(condition)
    return _is_idle(procedure.body, facts, frozenset(procedure.buffers), others)


def _is_idle(body: Body, facts: Facts, seen: Set[Buffer], others: Mapping[str, Procedure]) -> bool:
    def holds(statement: Statement, known: Facts) -> bool:
        match statement:
            case Store(target):
                return target.buffer not in seen
            case Compute(target, axes):
                is_empty = (known.at_most(axis.extent, 0) for axis in axes)
                return target.buffer not in seen or any(is_empty)
            case Check(condition):
                return known.prove(condition)
            case While() | LibraryCall():
                return False
            case Call():
                return _is_idle_call(statement, known, seen, others)
            case For(_, start, stop):
                span = sizes.sub(start, stop) if statement.descending else sizes.sub(stop, start)
                if known.at_most(span, 0):
                    return True
        inside = context.facts_inside(statement, known)
        pairs = zip(traverse.bodies(statement), inside, strict=True)
        return all(_is_idle(inner, within, seen, others) for inner, within in pairs)

    statements = context.with_facts(body, facts)
    return all(holds(each, known) or known.contradictory for each, known in statements)


def _is_idle_call(
    call: Call, facts: Facts, seen: Set[Buffer], others: Mapping[str, Procedure]
) -> bool:
    if (callee := others.get(call.procedure)) is None:
        return False  # it is running already
    for var, value in zip(callee.scalars, call.scalars, strict=True):
        if var.dtype == INT:
            facts = facts.assume(compare("eq", var, value))
    passed = {own for own, given in zip(callee.buffers, call.buffers, strict=True) if given in seen}
    rest = {name: each for name, each in others.items() if each is not callee}
    return _is_idle(callee.body, facts, passed, rest)
