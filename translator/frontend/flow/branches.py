"""Control flow that moves forward: branches, and blocks that several paths leave."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.forms import Number
from ndport.translator.frontend.core.frames import Broken, Path, Target
from ndport.translator.frontend.core.knowledge import Knowledge
from ndport.translator.frontend.core.problems import AlreadyReported, PathEnds, Problem
from ndport.translator.frontend.core.values import (
    Value,
    chosen_types,
    expr_of,
    is_number,
    types_of,
    with_types,
)
from ndport.translator.frontend.flow.joins import Join, if_chain
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir import ops
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Const, Expr, Var, next_serial
from ndport.translator.ir.traverse import loads, substitute, variables

Action = Callable[[], Value]
_SELECT_SNAPSHOT_LIMIT = 16


@dataclass(frozen=True)
class Arm:
    condition: Expr
    known: Knowledge
    action: Action


def branch(
    ev: State, condition: Expr, then: Action, otherwise: Action, live: frozenset[str] | None = None
) -> Value:
    decided = ev.facts.decide(condition)
    if decided is not None:
        return then() if decided else otherwise()
    opposite = ops.negate(condition)
    arms = Arm(condition, ev.inside(condition), then), Arm(opposite, ev.inside(opposite), otherwise)
    return fork(ev, arms, live)


def fork(ev: State, arms: Sequence[Arm], live: frozenset[str] | None) -> Value:
    """Evaluate arms of which exactly one runs, and join those that finish."""
    frame, outer, exits = ev.frame, ev.known, ev.exits.open
    join = Join(ev, frame)
    comments = ev.comments.take()
    outcomes: list[tuple[Expr, list[ir.Statement], Path | None]] = []
    for arm in arms:
        frame.names, body = dict(join.entry), list[ir.Statement]()
        with ev.scope(body, arm.known):
            outcomes.append((arm.condition, body, _finish(ev, arm.action)))
    ev.comments.pending = comments
    paths = [path for _, _, path in outcomes if path]
    region = outer.region if ev.exits.open == exits else next_serial()

    if len(paths) == 1:
        # What the one surviving arm made and learnt stays valid, so it needs no scope.
        for condition, body, path in sorted(outcomes, key=lambda outcome: outcome[2] is not None):
            ev.emit(Hole(body) if path else ir.If(condition, tuple(body)))
        is_conditional = outer.is_conditional or ev.exits.open != exits
        known = replace(paths[0].known, region=region, is_conditional=is_conditional)
        adopt(ev, replace(known, speculative=outer.speculative))
        frame.names = paths[0].names
        return paths[0].value
    if paths and (selected := _as_select(ev, join, outcomes)) is not None:
        frame.names = join.entry
        return selected
    if paths:
        join.merge(paths, live)
    for statement in if_chain([(condition, body) for condition, body, _ in outcomes]):
        ev.emit(statement)
    if not paths:
        raise PathEnds
    after_exits(ev, exits)
    return join.load()


def _finish(ev: State, action: Action) -> Path | None:
    try:
        value = action()
    except PathEnds:
        return None
    except AlreadyReported:
        value = Broken()
    except Problem as problem:
        # The rest of the statement is not to blame for an arm, as of `x if c else y`.
        with suppress(PathEnds):
            ev.leave_to_the_run(problem)
            raise
        return None
    return ev.path(ev.frame, value)


def adopt(ev: State, known: Knowledge) -> None:
    """Go on from what a path knows, which may predate some hopes."""
    ev.known = known
    for guard in ev.hopes.guards:
        if not known.facts.prove(guard):
            ev.assume(guard)


def after_exits(ev: State, exits_before: int) -> None:
    """If some paths have left, what follows no longer runs whenever the construct does."""
    if ev.exits.open != exits_before:
        ev.known = replace(ev.known, samples=(), region=next_serial(), is_conditional=True)


def _as_select(
    ev: State, join: Join, outcomes: Sequence[tuple[Expr, list[ir.Statement], Path | None]]
) -> Value | None:
    """One expression for two arms that only read memory and give a number."""
    paths = [path for _, _, path in outcomes if path and is_number(path.value)]
    if not len(paths) == len(outcomes) == 2 or any(path.names != join.entry for path in paths):
        return None
    form = join.summariser.summarise([(path.value, path.known.facts) for path in paths])
    if not isinstance(form, Number):
        return None
    arms = []
    for (_, body, _), path in zip(outcomes, paths, strict=True):
        definitions: dict[Var, Expr] = {}
        if not _collect_snapshots(body, definitions) or len(definitions) > _SELECT_SNAPSHOT_LIMIT:
            return None
        conditions = types_of(path.value).values()
        if not all(definitions.keys().isdisjoint(variables(each)) for each in conditions):
            return None
        arms.append(ops.cast(substitute(expr_of(path.value), definitions), form.dtype))
    condition, guarded = outcomes[0][0], any(any(loads(arm)) for arm in arms)
    chosen = ops.select(condition, arms[0], arms[1], guarded)
    if not form.other_types:
        return ev.snapshot(chosen, form.weak)
    number = ev.snapshot(ev.let(chosen) if isinstance(chosen, Const) else chosen, form.weak)
    return with_types(number, chosen_types(condition, paths[0].value, paths[1].value))


def _collect_snapshots(body: Sequence[ir.Statement], definitions: dict[Var, Expr]) -> bool:
    for statement in body:
        match statement:
            case ir.Let(var, value) if value is not None and not var.name and not var.mutable:
                definitions[var] = substitute(value, definitions)
            case Hole() if _collect_snapshots(statement.body, definitions):
                pass
            case _:
                return False
    return True


def block(ev: State, target: Target, live: frozenset[str], action: Action, join: Join) -> Value:
    """Run an action that may leave for the target, and join those paths with its normal end."""
    outer, exits = ev.known, ev.exits.open
    with ev.scope(target.body, outer):
        try:
            ev.leave(target, action())
        except PathEnds:
            ev.exits.open -= len(target.paths)
    if not target.exits:
        ev.body.extend(target.body)
        if not target.paths:
            raise PathEnds
        adopt(ev, target.paths[0].known)
        target.frame.names = target.paths[0].names
        return target.paths[0].value
    join.merge(target.paths, live)
    ev.emit(ir.Block(target.label, tuple(target.body)))
    after_exits(ev, exits)
    return join.load()
