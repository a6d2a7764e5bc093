"""Evaluating code once for each case of something that is decided at run time.

A unit is a statement, an arm of a conditional expression or an element of a comprehension. When a
rule needs an axis or a `Choice` to be known, the outermost unit that began after it was made is
taken back and evaluated for each case. If it was made in the innermost unit, that unit is resumed
in each case instead, with the values of the expressions that it had finished.
"""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace

from ndport.translator.frontend.core.problems import NeedCases, PathEnds, Problem
from ndport.translator.frontend.core.values import Value
from ndport.translator.frontend.flow.branches import Action, Arm, fork
from ndport.translator.frontend.flow.joins import tag_in
from ndport.translator.frontend.flow.parts import Unit
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Expr, Var

# Given a need, what to evaluate in each case instead of the unit alone, and what is live after it.
Widen = Callable[[NeedCases], tuple[Action, frozenset[str]] | None]


def resolve(ev: State, value: Value, what: str = "the type of this value") -> Value:
    return ev.resolve(value, what)


def tried(
    ev: State, condition: Expr, action: Callable[[], Value]
) -> tuple[Value, list[ir.Statement]]:
    """The result in one case, or the problem with it, and its statements. All is taken back."""
    mark, body, result = ev.checkpoint(), list[ir.Statement](), None
    presets, ev.hopes.presets = ev.hopes.presets, {}  # a hope would be taken back
    try:
        with ev.scope(body, replace(ev.inside(condition), samples=())), suppress(PathEnds):
            result = action()
    except Problem as problem:
        result = problem
    finally:
        ev.hopes.presets = presets
    ev.rollback(mark)
    return result, body


def unit(
    ev: State,
    action: Action,
    live: frozenset[str] | None = None,
    widen: Widen | None = None,
    replayed: Mapping[Hashable, Value] | None = None,
) -> Value:
    mark = ev.checkpoint()
    outer, finished = ev.unit, dict(replayed or {})
    ev.unit = Unit(mark.serial, finished, replayed or {})
    try:
        return action()
    except NeedCases as caught:
        if sizes.age(caught.subject) < outer.start or ev.can_unroll_for(caught):
            raise
        need = caught
    finally:
        ev.unit = outer
    if sizes.age(need.subject) > mark.serial:
        if replayed is not None and finished.keys() == replayed.keys():
            # An unfinished expression made the subject, and each case would make it anew.
            raise ev.located(Problem(need.code, need.text, need.rewrite))
        return _split(ev, need, lambda: unit(ev, action, live, widen=None, replayed=finished), live)
    ev.rollback(mark)
    if widen and not replayed and (wider := widen(need)):
        return _split(ev, need, *wider)
    return _split(ev, need, lambda: unit(ev, action, live, replayed=replayed), live)


def _split(ev: State, need: NeedCases, action: Action, live: frozenset[str] | None) -> Value:
    conditions = {tag_in(need.subject, group): group for group in need.groups}
    if not need.exhaustive:
        conditions[ops.all_of(*map(ops.negate, conditions))] = frozenset()

    def attempt(speculative: bool) -> Value:
        arms = []
        for condition, group in conditions.items():
            known = replace(ev.inside(condition), speculative=speculative)
            if need.exhaustive and isinstance(need.subject, Var):
                known = replace(known, tags={**known.tags, need.subject: group})
            if ev.facts.decide(condition) is not False:
                arms.append(Arm(condition, known, action))
        return fork(ev, arms, live)

    mark = ev.checkpoint()
    try:
        return attempt(speculative=True)
    except PathEnds:
        if ev.exits.open != mark.open_exits or ev.known.speculative:
            raise
    # Every case fails, so the fault is the kernel's and deserves a diagnostic.
    ev.rollback(mark)
    return attempt(speculative=False)
