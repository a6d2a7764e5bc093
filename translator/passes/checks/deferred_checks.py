"""Checks in loops that cannot be left early: a failure sets a flag, which is read after the loop.

Given `x[n], y[n]`, `parallelise` turns

    for i in range(n):
      check x[i] >= 0.0 else ValueError
      y[i] = sqrt(x[i])

into

    var failed: int32 = 0
    for i in range(n):  # independent, simd, bitor(failed)
      failed = failed | int32(not x[i] >= 0.0)
      y[i] = sqrt(x[i])
    check failed == 0 else ValueError

The flags are read in the order of their checks, so a failure that only follows from an earlier one
is never the one reported.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import DType, Expr, Op, Var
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
from ndport.translator.passes.common.rewriting import inherit, rebuild

_FLAG: DType = np.dtype(np.int32)  # a reduction of bools is not vectorised
_CLEAR = ops.const(0, _FLAG)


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
    flags: dict[Failure, Var] = {}

    def note(check: Check) -> Statement:
        flag = flags.setdefault(check.failure, Var("failed", _FLAG, mutable=True))
        return Assign(flag, ops.op("bitor", flag, ops.cast(ops.negate(check.condition), _FLAG)))

    body = _without_checks(loop.body, note)
    after = [Check(ops.op("eq", flag, _CLEAR), failure) for failure, flag in flags.items()]
    return (*_reducing(loop, body, "bitor", list(flags.values())), *after)


def end_failing_trips(loop: For) -> Body:
    """For a threaded loop: a failing trip notes the number of its failure and ends."""
    numbers: dict[Failure, Expr] = {}
    worst, trip = Var("failure", _FLAG, mutable=True), Label("trip")

    def note(check: Check) -> Statement:
        number = numbers.setdefault(check.failure, ops.const(len(numbers) + 1, _FLAG))
        return If(
            ops.negate(check.condition), (Assign(worst, ops.op("max", worst, number)), Exit(trip))
        )

    body = (Block(trip, _without_checks(loop.body, note)),)
    after = [Check(ops.op("ne", worst, number), failure) for failure, number in numbers.items()]
    return (*_reducing(loop, body, "max", [worst]), *after)


def _without_checks(body: Body, note: Callable[[Check], Statement]) -> Body:
    return rebuild(body, lambda s: (inherit(note(s), s) if isinstance(s, Check) else s,))


def _reducing(loop: For, body: Body, combiner: str, flags: list[Var]) -> Body:
    reductions = loop.schedule.reductions + tuple((combiner, flag) for flag in flags)
    schedule = replace(loop.schedule, reductions=reductions)
    return (*(Let(flag, _CLEAR) for flag in flags), replace(loop, body=body, schedule=schedule))
