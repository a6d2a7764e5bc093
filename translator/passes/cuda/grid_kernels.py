"""Finds the runs of host code that are better as one kernel, and puts barriers between its phases.

A launch costs a few microseconds, and a value that the host waits for costs ten. In a grid kernel
all threads follow the host's control flow on the same values, each nest is a phase that they share,
and the blocks wait for each other only where one's access may meet another's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import gcd

from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import is_short
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.device import GridBarrier, OnHost, Spread, is_on_card, is_spread
from ndport.translator.ir.expressions import INT, TRUE, Buffer, Load, Var
from ndport.translator.ir.statements import (
    Alloc,
    Block,
    Body,
    Call,
    Exit,
    For,
    If,
    Label,
    LibraryCall,
    Resize,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.cuda.ordered_loops import SCAN
from ndport.translator.passes.cuda.teams import (
    IS_FIRST_BLOCK,
    IS_FIRST_THREAD,
    Unsynchronised,
    collapsed,
)
from ndport.translator.passes.machine import Card, Nanoseconds


def outside_nests(body: Body) -> Iterator[Statement]:
    """The statements that the host would run, each nest as one."""
    for statement in body:
        yield statement
        for inner in () if is_spread(statement) else traverse.bodies(statement):
            yield from outside_nests(inner)


def is_long_loop(statement: Statement) -> bool:
    if isinstance(statement, For):
        return not is_spread(statement) and not is_short(statement, Card.steps_per_launch)
    return isinstance(statement, While)


@dataclass(frozen=True)
class Finder:
    effects: EffectAnalysis
    estimates: CardEstimates
    is_recursive: bool  # the procedure, whose small arrays are then allocated

    def can_join(self, statement: Statement) -> bool:
        """Whether a grid kernel can hold it, and would run its nests as fast as launches do."""
        for each in outside_nests((statement,)):
            match each:
                case LibraryCall(routine, (_, count, _)) if routine.startswith(SCAN):
                    if self.estimates.value(count) > Card.phase_points:  # type: ignore[arg-type]
                        return False
                case Call() | LibraryCall() | Resize() | OnHost() | Alloc(_, "heap"):
                    return False
                case Alloc(_, "stack") if self.is_recursive:
                    return False
                case For(schedule=Spread(mapping=mapping)):
                    points, work = self.estimates.points(collapsed(each)), self.estimates.work(each)
                    most = Card.phase_blocks if mapping == "blocks" else Card.phase_points
                    if any(isinstance(inner, While) for inner in traverse.walk(each.body)):
                        most = min(most, Card.phase_searches)
                    if mapping != "one block" and (points > most or work > Card.phase_work):
                        return False
        return True

    def saving(self, body: Body) -> int:
        """Nanoseconds that the launches and waits of these statements cost more than phases."""
        total, in_serial_run = 0, False
        for statement in body:
            effects = self.effects.of(statement)
            if is_spread(statement) or isinstance(statement, LibraryCall):
                waits = effects.fails or any(isinstance(each, Var) for each in effects.writes)
                total += _SAVED_LAUNCH + Nanoseconds.wait * waits
                match statement:
                    case For(schedule=Spread(mapping="blocks")):
                        total -= Nanoseconds.phase_row * self.estimates.points(collapsed(statement))
            elif has_phases(statement):
                times = Card.few_points if isinstance(statement, For | While) else 1
                total += times * max(map(self.saving, traverse.bodies(statement)))
            elif any(isinstance(each, Buffer) and is_on_card(each) for each in effects.uses):
                stores = any(isinstance(each, Store) for each in traverse.walk((statement,)))
                if not (isinstance(statement, Alloc) or in_serial_run):
                    total += _SAVED_LAUNCH if stores else Nanoseconds.wait
                    in_serial_run = True
            in_serial_run &= not has_phases(statement)
        return total


_SAVED_LAUNCH = Nanoseconds.launch - Nanoseconds.grid_barrier


def has_phases(statement: Statement) -> bool:
    return any(is_spread(s) or isinstance(s, LibraryCall) for s in outside_nests((statement,)))


def is_for_the_first(statement: Statement) -> bool:
    """Whether it guards a phase for the first thread or block, in which no barrier may stand."""
    return isinstance(statement, If) and statement.condition in (IS_FIRST_THREAD, IS_FIRST_BLOCK)


def in_chunks(loop: Statement, launch: Callable[[Statement], Body]) -> Body:
    """The host's loop around launches of some trips each. Between those it can be interrupted."""
    trips = Card.steps_per_launch
    if isinstance(loop, For):
        first, step = Var("first_step", INT), sizes.mul(trips, loop.step)
        nearer = sizes.maximum if loop.descending else sizes.minimum
        part = replace(loop, start=first, stop=nearer(sizes.add(first, step), loop.stop))
        return (replace(loop, var=first, step=step, body=launch(part), comments=()),)
    assert isinstance(loop, While)
    end, body = Label("finished"), loop.body
    if loop.condition != TRUE:
        body = (If(ops.negate(loop.condition), (Exit(end),)), *body)
    part = For(Var("trip", INT), sizes.ZERO, sizes.size(trips), sizes.ONE, body)
    part = replace(part, origins=loop.origins, comments=loop.comments)
    return (Block(end, (replace(loop, condition=TRUE, body=launch(part), comments=()),)),)


def can_be_chunked(loop: Statement) -> bool:
    """A bound that is read anew, or a step that could overflow, rules it out."""
    if not isinstance(loop, For):
        return True
    step = sizes.literal(loop.step)
    return step is not None and abs(step) < 2**32 and not any(map(state, (loop.start, loop.stop)))


def are_apart(first: Load, second: Load) -> bool:
    """Whether two accesses to a buffer differ on some axis, as `2 * i` and `2 * j + 1` do."""
    for indices in zip(first.indices, second.indices, strict=True):
        one, other = (dict(sizes.terms(each)) for each in indices)
        gap = one.pop((), 0) - other.pop((), 0)
        if gcd(gap, period := gcd(*one.values(), *other.values())) != period:
            return True
    return False


class Barriers:
    """`touched` gives what one statement reads and writes itself, apart from its bodies.

    `interleave` tells whether two statements that touch one buffer keep to different elements.
    """

    def __init__(
        self,
        touched: Callable[[Statement], Unsynchronised],
        interleave: Callable[[Statement, Statement], bool],
    ) -> None:
        self._touched, self._interleave = touched, interleave
        self._leaving: dict[Label, Unsynchronised] = {}

    def body(self, body: Body, pending: Unsynchronised) -> tuple[Body, Unsynchronised]:
        """With its barriers, and what is unsynchronised at its end."""
        result: list[Statement] = []
        earlier = pending  # without the last statement
        for statement in body:
            own = self._touched(statement)
            if isinstance(statement, While) and own.reads:
                end = Label("done")
                test = If(ops.negate(statement.condition), (Exit(end),))
                loop = replace(statement, condition=TRUE, body=(test, *statement.body))
                statement, own = Block(end, (loop,)), Unsynchronised()
            if pending.meets(own) and (
                earlier.meets(own) or not (result and self._interleave(result[-1], statement))
            ):
                result.append(GridBarrier())
                pending = Unsynchronised()
            earlier = pending
            statement, pending = self._inside(statement, pending | own)
            result.append(statement)
        return tuple(result), pending

    def _repeated(self, inner: Body, entry: Unsynchronised) -> tuple[Body, Unsynchronised]:
        """A barrier that only later trips need is best at the end, where it serves what follows."""
        first, after = self.body(inner, entry)
        body, pending = first, entry
        while pending | after != pending:
            pending |= after
            body, after = self.body(inner, pending)
        if first.count(GridBarrier()) < body.count(GridBarrier()):
            return (*first, GridBarrier()), entry
        return body, pending

    def _inside(self, old: Statement, pending: Unsynchronised) -> tuple[Statement, Unsynchronised]:
        match old:
            case For(body=inner) | While(body=inner):
                body, pending = self._repeated(inner, pending | self._touched(old))
                return replace(old, body=body), pending
            case If(_, then, otherwise) if not is_for_the_first(old):
                (then, first), (otherwise, second) = (
                    self.body(b, pending) for b in (then, otherwise)
                )
                return replace(old, then=then, otherwise=otherwise), first | second
            case Block(label, inner):
                body, after = self.body(inner, pending)
                return replace(old, body=body), after | self._leaving.pop(label, Unsynchronised())
            case Exit(label):
                self._leaving[label] = pending | self._leaving.get(label, Unsynchronised())
        return old, pending
