"""Spells control flow without jumps where that is plainer.

Given `out[1], x`, `remove_jumps` turns

    block helper:
      if x > 0.0:
        out[0] = x
        exit helper
      out[0] = 0.0

into

    if x > 0.0:
      out[0] = x
    else:
      out[0] = 0.0

Given `a[1]`, `restore_while_conditions` turns

    block done:
      while True:
        if a[0] < 1.0:
          exit done
        a[0] = 0.5 * a[0]

into

    block done:
      while not a[0] < 1.0:
        a[0] = 0.5 * a[0]

Given `out[2], x`, `merge_branches` turns

    if x > 0.0:
      out[0] = x
    if x > 0.0:
      out[1] = x

into

    if x > 0.0:
      out[0] = x
      out[1] = x

Given `out[2], x`, `thread_branches` turns

    var phase: int64
    if x > 0.0:
      out[0] = x
      phase = 0
    else:
      phase = 1
    if phase == 0:
      out[1] = x

into

    var phase: int64
    if x > 0.0:
      out[0] = x
      phase = 0
      out[1] = x
    else:
      phase = 1

Each form runs the same statements in the same order.
"""

from dataclasses import replace

from ndport.translator.analyses.context import never_falls_through
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import FALSE, TRUE, Const, Expr, Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Check,
    Exit,
    If,
    Label,
    Let,
    Program,
    Statement,
    While,
)
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    inherit,
    map_inner,
    map_procedure_bodies,
    rebuild,
)
from ndport.translator.passes.machine import Readability


def remove_jumps(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def change(statement: Statement) -> Body:
        match statement:
            case If(condition, (Check(always) as check,), ()) if always == FALSE:
                return (inherit(replace(check, condition=ops.negate(condition)), statement),)
            case Block(label, body):
                if (plain := _without_exits(body, label, effects, 0)) is not None:
                    result = BodyBuilder()
                    result.drop(statement)
                    result.add(*plain)
                    return result.finish()
        return (statement,)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _without_exits(body: Body, label: Label, effects: EffectAnalysis, depth: int) -> Body | None:
    """The same body for a place where falling off its end is the same as leaving the block."""
    at = next((at for at, each in enumerate(body) if label in effects.of(each).exits), None)
    if at is None:
        return body
    statement, rest = body[at], body[at + 1 :]
    if isinstance(statement, Exit):
        return body[:at]
    if not isinstance(statement, If) or depth >= Readability.deepest_nesting:
        return None
    arms = [statement.then, statement.otherwise]
    continuing = [index for index, arm in enumerate(arms) if not never_falls_through(arm)]
    if rest and len(continuing) > 1:
        return None
    for index in continuing:
        arms[index] += rest
    then, otherwise = (_without_exits(arm, label, effects, depth + 1) for arm in arms)
    if then is None or otherwise is None:
        return None
    condition = statement.condition
    if not then:
        condition, then, otherwise = ops.negate(condition), otherwise, ()
    return (*body[:at], replace(statement, condition=condition, then=then, otherwise=otherwise))


def merge_branches(program: Program) -> Program:
    effects = EffectAnalysis(program)

    def merge(body: Body) -> Body:
        result: list[Statement] = []
        for statement in body:
            match result[-2:], statement:
                case [If(condition) as first, Let(_, None) as bare], If(same) if condition == same:
                    result[-2:] = bare, first
            match result[-1:], statement:
                case [If(condition) as first], If() as second if (
                    condition == second.condition
                    and state(condition).isdisjoint(effects.of(first).writes)
                ):
                    then = BodyBuilder()
                    then.add(*first.then)
                    then.drop(second)
                    then.add(*second.then)
                    otherwise = first.otherwise + second.otherwise
                    result[-1] = replace(first, then=then.finish(), otherwise=otherwise)
                case _:
                    result.append(statement)
        return tuple(map_inner(statement, merge) for statement in result)

    return map_procedure_bodies(program, merge)


def thread_branches(program: Program) -> Program:
    """Joins a branch to the one before it, each arm of which decides its test."""

    def thread(body: Body) -> Body:
        result: list[Statement] = []
        for statement in body:
            result.append(statement)
            match result[-3:]:
                case [*_, If() as first, If() as second] if joined := _threaded(first, second):
                    result[-2:] = [joined]
                case [*_, If() as first, If() as second] if split := _left_early(first, second):
                    result[-2:] = *split, second
                case [If() as first, Let(copy, Var() as flag) as let, If() as second]:
                    is_test_only = not copy.mutable and not any(
                        copy in effects.of_body(arm).uses for arm in traverse.bodies(second)
                    )
                    test = traverse.substitute(second.condition, {copy: flag})
                    is_kept = flag not in effects.of(second).writes
                    second = replace(second, condition=test)
                    if is_test_only and is_kept and (joined := _threaded(first, second)):
                        result[-3:] = joined, let
        return tuple(map_inner(statement, thread) for statement in result)

    effects = EffectAnalysis(program)
    return map_procedure_bodies(program, thread)


def _threaded(first: If, second: If) -> If | None:
    answers = [
        traverse.substitute(second.condition, {last.var: last.value})
        for arm in (first.then, first.otherwise)
        for last in arm[-1:]
        if isinstance(last, Assign) and isinstance(last.value, Const)
    ]
    if set(answers) != {TRUE, FALSE}:
        return None
    then, otherwise = (second.then if each == TRUE else second.otherwise for each in answers)
    joined = replace(first, then=first.then + then, otherwise=first.otherwise + otherwise)
    return inherit(joined, second)


def _left_early(first: If, second: If) -> Body | None:
    """`while a and b` leaves as soon as `a` fails, so that its body knows what `a` says."""
    match first.otherwise, second.then:
        case (Assign(flag, Const() as value) as step,), (Exit(),):
            if traverse.substitute(second.condition, {flag: value}) == TRUE:
                leave = replace(first, condition=ops.negate(first.condition), otherwise=())
                return replace(leave, then=(step, *second.then)), *first.then
    return None


def restore_while_conditions(program: Program) -> Program:
    def change(statement: Statement) -> Body:
        match statement:
            case Block(label, (*before, While() as loop)) if loop.condition == TRUE:
                return (replace(statement, body=(*before, _with_condition(loop, label))),)
        return (statement,)

    return map_procedure_bodies(program, lambda body: rebuild(body, change))


def _with_condition(loop: While, done: Label) -> While:
    """Snapshots ahead of the test stay in the body, and the test reads their sources."""
    values: dict[Var, Expr] = {}
    for at, statement in enumerate(loop.body):
        match statement:
            case Let(var, value) if value is not None and not var.mutable:
                if traverse.operands(value) and state(value) and var.name:
                    break
                values[var] = traverse.substitute(value, values)
            case If(leave, (Exit(label),), otherwise) if label is done:
                condition = ops.negate(traverse.substitute(leave, values))
                body = (*loop.body[:at], *otherwise, *loop.body[at + 1 :])
                return inherit(replace(loop, condition=condition, body=body), statement)
            case _:
                break
    return loop
