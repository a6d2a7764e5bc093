"""Parts a time step into its work on the grids, and the scalars that follow from its reductions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ndport.translator.analyses.context import never_falls_through
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, declared, state, symbols
from ndport.translator.analyses.interleaving import varying_in
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import Buffer, Const, Expr, Load, Op, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Check,
    Exit,
    For,
    If,
    Label,
    Let,
    Resize,
    Statement,
    Store,
)

_SIMPLE = Let | Assign | Store | Resize | If | Check | Exit
_DIVISIONS = ("quot", "rem", "floordiv", "mod")


@dataclass(frozen=True)
class Step:
    """A step in which no work on a grid needs the result of a reduction."""

    body: Body  # in which every arm that leaves the loop is just an exit to `way_out`
    way_out: Label
    nests: frozenset[int]  # the ids of the statements that use grids
    late: frozenset[Symbol]  # reductions, what follows from them, and records of the steps
    may_end: bool  # at a test that waits for a reduction, or by an exit

    def on_grids(self, effects: EffectAnalysis) -> Body:
        """The nests and the scalars that they may need. If the loop may end, it has no tests."""

        def kept(body: Body) -> Iterator[Statement]:
            for each in body:
                if id(each) in self.nests:
                    yield each
                elif self.is_group(each) or (
                    isinstance(each, If) and not self._is_late(each, effects)
                ):
                    yield traverse.map_bodies(each, lambda arm: tuple(kept(arm)))
                elif not self._is_late(each, effects):
                    yield from () if self.may_end and isinstance(each, Check | Exit) else (each,)

        return tuple(kept(self.body))

    def is_group(self, statement: Statement) -> bool:
        return any(id(each) in self.nests for each in traverse.walk((statement,)))

    def _is_late(self, statement: Statement, effects: EffectAnalysis) -> bool:
        return not self.late.isdisjoint(effects.of(statement).uses)


def as_step(loop: For, effects: EffectAnalysis) -> Step | None:
    """None if the loop has no reduction, or if its grids cannot run ahead of its scalars."""
    way_out = Label("ended")
    body = _with_bare_exits(loop.body, way_out, effects)
    loops = [each for each in traverse.walk(body) if isinstance(each, For)]
    written = effects.of_body(loops).writes
    grids: set[Symbol] = {each for each in written if isinstance(each, Buffer)}
    groups: list[If] = []
    nests, scalars = list[Statement](), list[Statement]()
    for each in _leaves(body, grids, groups, effects):
        if isinstance(each, For | Alloc) or not grids.isdisjoint(effects.of(each).uses):
            nests.append(each)
            grids |= {*filter(None, [declared(each)])}
        else:
            scalars.append(each)
    totals = {var for each in nests for _, var in reductions_of(each)}
    if not totals or not all(_only_reduces(each, effects) for each in nests):
        return None
    if not all(isinstance(each, _SIMPLE) for each in traverse.walk(tuple(scalars))):
        return None
    records = {each for each in effects.of_body(scalars).writes if isinstance(each, Buffer)}
    if any(records & state(value) for value in _values(tuple(scalars))):
        return None
    late = _following({*totals, *records}, scalars, effects)
    needed = [effects.of(each).uses - {var for _, var in reductions_of(each)} for each in nests]
    if any(late & each for each in (*needed, *(symbols(group.condition) for group in groups))):
        return None
    tests = (effects.of(each) for each in scalars)
    may_end = any(each.exits or (each.fails and late & each.uses) for each in tests)
    step = Step(body, way_out, frozenset(map(id, nests)), frozenset(late), may_end)
    if may_end and not _can_overrun(step, loop, groups, effects):
        return None
    return step


def reductions_of(nest: Statement) -> tuple[tuple[str, Var], ...]:
    return nest.schedule.reductions if isinstance(nest, For) else ()


def _with_bare_exits(body: Body, way_out: Label, effects: EffectAnalysis) -> Body:
    def bare(arm: Body) -> Body:
        leaves = never_falls_through(arm)
        return (Exit(way_out),) if leaves else _with_bare_exits(arm, way_out, effects)

    return tuple(
        traverse.map_bodies(each, bare) if isinstance(each, If) and effects.of(each).exits else each
        for each in body
    )


def _leaves(
    body: Body, grids: set[Symbol], groups: list[If], effects: EffectAnalysis
) -> Iterator[Statement]:
    """Enters the branches that hold work on grids, which may grow meanwhile."""
    for each in body:
        if isinstance(each, If) and grids.isdisjoint(symbols(each.condition)):
            inside = traverse.walk((each,))
            if grids & effects.of(each).uses or any(isinstance(x, For | Alloc) for x in inside):
                groups.append(each)
                yield from _leaves(each.then + each.otherwise, grids, groups, effects)
                continue
        yield each


def _only_reduces(nest: Statement, effects: EffectAnalysis) -> bool:
    own = effects.of(nest)
    assigned = {each for each in own.writes if isinstance(each, Var)}
    is_plain = own.falls_through and not own.calls
    return is_plain and assigned == {var for _, var in reductions_of(nest)}


def _following(late: set[Symbol], scalars: list[Statement], effects: EffectAnalysis) -> set[Symbol]:
    while True:
        users = [each for each in scalars if late & effects.of(each).uses]
        more = effects.of_body(users).writes | {*filter(None, map(declared, users))}
        if more <= late:
            return late
        late = late | more


def _values(body: Body) -> Iterator[Expr]:
    return (value for each in traverse.walk(body) for value in traverse.read_expressions(each))


def _can_overrun(step: Step, loop: For, groups: list[If], effects: EffectAnalysis) -> bool:
    """Whether the grids' work is as safe past the loop's end as it was in an earlier step."""
    for arm in (arm for group in groups for arm in traverse.bodies(group)):
        tests = [at for at, each in enumerate(arm) if not effects.of(each).falls_through]
        if tests and any(map(step.is_group, arm[tests[0] + 1 :])):
            return False  # what the test ensures may not have been tested yet
    work = step.on_grids(effects)
    parts = [part for value in _values(work) for part in traverse.subexpressions(value)]
    elements = (*traverse.elements(work), *(each for each in parts if isinstance(each, Load)))
    places = [index for each in elements for index in each.indices]
    places += _values(tuple(x for x in traverse.walk(work) if isinstance(x, Alloc)))
    places += (x for s in traverse.walk(work) if isinstance(s, For) for x in (s.start, s.stop))
    divisors = (x.args[1] for x in parts if isinstance(x, Op) and x.name in _DIVISIONS)
    places += (each for each in divisors if not isinstance(each, Const))
    varying = varying_in(replace(loop, body=work), effects)
    return all(varying.isdisjoint(symbols(each)) for each in places)


def as_exit(check: Check, label: Label) -> If:
    return If(ops.negate(check.condition), (Exit(label),))
