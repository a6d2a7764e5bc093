"""Tests once before a loop what would be tested on every trip.

Given `a[m], n: int64`, `hoist_checks` turns

    for i in range(n):
      check i < m else IndexError
      a[i] = 0.0

into

    check n <= m else IndexError
    for i in range(n):
      a[i] = 0.0

Given `a[n], x`, `hoist_fixed_checks` turns

    for i in range(n):
      check x != 0.0 else ZeroDivisionError
      a[i] = 1.0 / x

into

    check n <= 0 or x != 0.0 else ZeroDivisionError
    for i in range(n):
      a[i] = 1.0 / x

A check on a procedure's scalars that always runs also moves to its start, out of the way of
fusion. The call fails exactly when it did before, but may do so ahead of some of its writes, or
of another failure.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from ndport.translator.analyses import context
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, state, symbols
from ndport.translator.analyses.monotonicity import on_every_trip
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, TRUE, Expr, Op, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import Body, Check, For, Let, Procedure, Program, Statement
from ndport.translator.ir.traverse import substitute
from ndport.translator.passes.common.rewriting import map_procedures
from ndport.translator.passes.machine import Readability


def hoist_checks(program: Program) -> Program:
    """Computes with the bounds of loops, so `check_overflow` must follow."""
    return _hoist(program, by_last_trip=True)


def hoist_fixed_checks(program: Program) -> Program:
    return _hoist(program, by_last_trip=False)


def _hoist(program: Program, by_last_trip: bool) -> Program:
    effects = EffectAnalysis(program)

    def out_of_loop(statement: Statement, facts: Facts) -> Body:
        if not isinstance(statement, For) or not effects.of(statement).fails:
            return (statement,)
        loop, (inside,) = statement, context.facts_inside(statement, facts)
        runs_every_trip = by_last_trip and not effects.of(loop).exits

        def before_loop(condition: Expr) -> Expr | None:
            if loop.var not in traverse.variables(condition):
                return condition
            decisive = on_every_trip(condition, loop, inside) if runs_every_trip else None
            return (
                _tidy(decisive)
                if decisive and _has_at_most(Readability.largest_hoisted_test, decisive)
                else None
            )

        checks, rest = _movable_checks(loop.body, before_loop, effects, effects.of(loop).writes)
        if not checks:
            return (loop,)
        skipped = ops.op("ge" if loop.descending else "le", loop.stop, loop.start)
        hoisted = (replace(c, condition=_either(skipped, c.condition, facts)) for c in checks)
        return (*hoisted, replace(loop, body=rest))

    def change(procedure: Procedure) -> Procedure:
        if not effects.of_body(procedure.body).fails:
            return procedure
        procedure = context.rebuild_with_facts(procedure, out_of_loop)
        checks, rest = _movable_checks(procedure.body, lambda condition: condition, effects, None)
        return replace(procedure, body=(*checks, *rest))

    return map_procedures(program, change)


def _either(skipped: Expr, condition: Expr, facts: Facts) -> Expr:
    """`skipped or condition`, as briefly as the facts allow."""
    if _loads(condition):
        return ops.select(facts.simplify(skipped), TRUE, condition, guarded=True)
    condition = facts.assume(ops.negate(skipped)).simplify(condition)
    if facts.assume(skipped).prove(condition):
        return condition
    return ops.any_of(facts.simplify(skipped), condition)


def _tidy(condition: Expr) -> Expr:
    """`n - 1 < m`, which the last trip gives, as `n <= m`."""
    match condition:
        case Op("and" | "or", _):
            return traverse.map_operands(condition, _tidy)
        case Op("lt" | "le" | "gt" | "ge" as name, (left, right)) if left.dtype == INT:
            offsets = (sizes.terms(side).get((), 0) for side in (left, right))
            if any(offsets) and len(sizes.terms(sizes.sub(left, right))) <= 3:
                return compare(name, left, right)
    return condition


def _movable_checks(
    body: Body,
    outside: Callable[[Expr], Expr | None],
    effects: EffectAnalysis,
    written: frozenset[Symbol] | None,
) -> tuple[list[Check], Body]:
    """Split off the checks that every run of the body reaches, and that could run before it.

    With `written`, they may read any other memory.
    """
    checks: list[Check] = []
    rest: list[Statement] = []
    local: set[Symbol | None] = set()
    indexed: set[Var] = set()  # what the index checks that stay behind test
    tested: set[Symbol] = set()  # what any statement that may fail uses
    unbounded: set[Var] = set()  # what the integers that are yet to be tested for overflow read
    names: dict[Var, Expr] = {}  # of local values that could be computed before the body too

    def is_fixed(value: Expr) -> bool:
        if written is None:
            return not (_loads(value) or state(value)) and local.isdisjoint(symbols(value))
        is_plain = not any(isinstance(each, Var) for each in state(value))
        return is_plain and written.isdisjoint(state(value)) and local.isdisjoint(symbols(value))

    for at, statement in enumerate(body):
        match statement:
            case Check(condition) if is_fixed(spelled := substitute(condition, names)):
                moved = outside(spelled)
                is_safe = moved is spelled or not _loads(spelled)
                is_safe &= not _may_rely_on(statement, indexed) and tested.isdisjoint(
                    _exponents(spelled)
                )
                if moved is not None and is_safe:
                    is_tested = unbounded.isdisjoint(traverse.variables(spelled))
                    is_trusted = statement.is_trusted and is_tested
                    checks.append(replace(statement, condition=moved, is_trusted=is_trusted))
                    continue
            case Let(var, value) if value and var.mutable and var.dtype == INT and not var.name:
                unbounded.update(traverse.variables(substitute(value, names)))
            case Let(var, value) if value and not var.mutable:
                spelled = substitute(value, names)
                if is_fixed(spelled) and _has_at_most(Readability.largest_repeated_value, spelled):
                    names[var] = spelled
            case _ if effects.of(statement).exits:
                return checks, (*rest, *body[at:])
        if effects.of(statement).fails:
            written = None  # a later load may be in range only thanks to this
            indexed.update(_indexed(statement))
            tested |= effects.of(statement).uses
        local.add(declared(statement))
        rest.append(statement)
    return checks, tuple(rest)


def _indexed(statement: Statement) -> Iterator[Var]:
    """What its index checks test, but for those in a `for`, which imply nothing afterwards."""
    if isinstance(statement, Check) and statement.failure.exception == "IndexError":
        yield from traverse.variables(statement.condition)
    for body in () if isinstance(statement, For) else traverse.bodies(statement):
        for each in body:
            yield from _indexed(each)


def _may_rely_on(check: Check, indexed: set[Var]) -> bool:
    """A test of shapes may be simplified by what an index implied, as that an axis is not empty."""
    is_shape_test = check.failure.exception == "ValueError"
    return is_shape_test and not indexed.isdisjoint(traverse.variables(check.condition))


def _exponents(value: Expr) -> Iterator[Var]:
    """Those of integer powers, which have a value only where they are not negative."""
    for part in traverse.subexpressions(value):
        if isinstance(part, Op) and part.name.endswith("pow") and part.dtype == INT:
            yield from traverse.variables(part.args[1])


def _loads(value: Expr) -> bool:
    return any(traverse.loads(value))


def _has_at_most(nodes: int, value: Expr) -> bool:
    return next(islice(traverse.subexpressions(value), nodes, None), None) is None
