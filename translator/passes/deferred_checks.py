"""Checks in loops that cannot be left early: a failure sets a flag, which is read after the loop.

    for i: check x[i] >= 0; y[i] = sqrt(x[i])

becomes

    for i: failed |= x[i] < 0; y[i] = sqrt(x[i])
    check not failed

The flags are read in the order of their checks, so a failure that only follows from an earlier one
is never the one reported.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import BOOL, TRUE, DType, Expr, Op, Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Check,
    Exit,
    Failure,
    For,
    If,
    Label,
    Let,
    Statement,
    Store,
)
from ndport.translator.passes.rewriting import inherit, rebuild

_LANE: DType = np.dtype(np.int32)  # a reduction of bools is not vectorised


def may_run_on(loop: For) -> bool:
    """Whether a trip may go on past a failed check, as no check keeps an access in range."""
    inside = list(traverse.walk(loop.body))
    checks = (each for each in inside if isinstance(each, Check))
    others = {check.failure.exception for check in checks if not _is_on_floats(check.condition)}
    if others != {"OverflowError"}:
        return not others
    local = {each.var for each in inside if isinstance(each, Let)}
    values = (value for each in inside for value in traverse.read_expressions(each))
    elements = [each.target for each in inside if isinstance(each, Store)]
    elements += (element for value in values for element in traverse.loads(value))
    return all(
        local.isdisjoint(traverse.variables(index)) and not any(traverse.loads(index))
        for element in elements
        for index in element.indices
    )


def _is_on_floats(condition: Expr) -> bool:
    """Whether it only compares floats, so that no proof about an index can rest on it."""
    match condition:
        case Op("and" | "or" | "not", args):
            return all(map(_is_on_floats, args))
        case Op(_, args):
            return args[0].dtype.kind in "fc"
    return False


def flag_failures(loop: For) -> Body:
    """For a vector loop that `may_run_on`."""

    def note(check: Check, flag: Var) -> Statement:
        return Assign(flag, ops.op("bitor", flag, ops.cast(ops.negate(check.condition), _LANE)))

    return _deferred(loop, _LANE, note, lambda body: body)


def end_failing_trips(loop: For) -> Body:
    """For a threaded loop: a failing trip ends, and the others go on."""
    trip = Label("trip")

    def note(check: Check, flag: Var) -> Statement:
        return If(ops.negate(check.condition), (Assign(flag, TRUE), Exit(trip)))

    return _deferred(loop, BOOL, note, lambda body: (Block(trip, body),))


def _deferred(
    loop: For,
    dtype: DType,
    note: Callable[[Check, Var], Statement],
    enclose: Callable[[Body], Body],
) -> Body:
    flags: dict[Failure, Var] = {}

    def defer(statement: Statement) -> Body:
        if not isinstance(statement, Check):
            return (statement,)
        flag = flags.setdefault(statement.failure, Var("failed", dtype, mutable=True))
        return (inherit(note(statement, flag), statement),)

    body = enclose(rebuild(loop.body, defer))
    combiner, clear = "or" if dtype == BOOL else "bitor", ops.const(0, dtype)
    reductions = loop.schedule.reductions + tuple((combiner, flag) for flag in flags.values())
    return (
        *(Let(flag, clear) for flag in flags.values()),
        replace(loop, body=body, schedule=replace(loop.schedule, reductions=reductions)),
        *(Check(ops.negate(ops.cast(flag, BOOL)), failure) for failure, flag in flags.items()),
    )
