"""How the threads of one parallel region run a time loop together, if they can.

Every thread runs the loop, with its own copy of the variables that the region declares. The nests
are shared out, and one thread runs the other statements that change anything else. Each of those
ends in a barrier, so all threads read the same values and take the same branches.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from ndport.translator.analyses import costs, thresholds
from ndport.translator.analyses.effects import Symbol, declared, state, symbols
from ndport.translator.analyses.nests import height
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import FALSE, TRUE, Buffer, Const, Expr, Op
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Block,
    Body,
    Exit,
    For,
    If,
    Label,
    Let,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.ir.traverse import (
    bodies,
    read_expressions,
    subexpressions,
    variables,
    walk,
)

_Symbols = frozenset[Symbol]


class Team(Label):
    """Marks a block that may be one region. It means the same if it is not."""


@dataclass(frozen=True)
class Single(Block):
    """One thread runs it while the others wait."""


@dataclass(frozen=True)
class Barrier(Statement):
    """No thread goes on before all have come here."""


@dataclass(frozen=True)
class Region:
    condition: Expr  # under which it has more than one thread
    body: Body  # with its `Single` and `Barrier` statements

    @cached_property
    def pays(self) -> bool:
        """Whether its loop waits less than it would with a region for each of its main nests."""
        most = max(len(variables(_condition(each))) for each in _nests(self.body))

        def saving(statement: Statement) -> int:
            if isinstance(statement, For) and is_nest(statement):
                is_main = len(variables(_condition(statement))) == most
                return is_main * thresholds.BARRIERS_IN_A_REGION - 1
            if isinstance(statement, Single | Barrier):
                return -1
            parts = [sum(map(saving, body)) for body in bodies(statement)]
            trips = costs.literal_trips(statement) if isinstance(statement, For) else None
            return (trips or 1) * sum(parts)

        return sum(saving(each) for each in self.body if holds_nest(each)) > 0


def as_region(body: Body, parents: Mapping[Buffer, Buffer]) -> Region | None:
    """`parents` are the procedure's `slot_parents`."""
    branches = (each for each in outline(body) if isinstance(each, If))
    if any(nest.schedule.threaded == TRUE for each in branches for nest in _nests((each,))):
        return None  # the branch is the nest's test of its work, and small calls never take it
    own = frozenset(filter(None, map(declared, walk(body))))
    variables_inside = own | {each.var for each in walk(body) if isinstance(each, For)}
    if (condition := _region_condition(list(_nests(body)), variables_inside)) is None:
        return None
    private = frozenset(each for each in own if not isinstance(each, Buffer))
    try:
        return Region(condition, _Planner(private, parents).body(body, frozenset())[0])
    except _Race:
        return None


def slot_parents(body: Body) -> dict[Buffer, Buffer]:
    """Buffers that share a parent may share their memory."""
    allocs = (each for each in walk(body) if isinstance(each, Alloc))
    return {x.buffer: x.placement.parent for x in allocs if isinstance(x.placement, Slot)}


def is_nest(statement: Statement) -> bool:
    return isinstance(statement, For) and statement.schedule.threaded not in (None, FALSE)


def holds_nest(statement: Statement) -> bool:
    return any(map(is_nest, walk((statement,))))


def asks_team(value: Expr) -> bool:
    """The number of threads, and which one this is, are other ones inside a region."""
    return any(isinstance(part, Op) and not part.args for part in subexpressions(value))


def is_poll(value: Expr) -> bool:
    """Two threads that test for Ctrl-C may get different answers."""
    return any(isinstance(x, Op) and x.name == "interrupted" for x in subexpressions(value))


def outline(body: Body) -> Iterator[Statement]:
    """The statements that are not inside a nest."""
    for statement in body:
        yield statement
        for inner in () if is_nest(statement) else bodies(statement):
            yield from outline(inner)


def changes(statement: Statement) -> _Symbols:
    """What it assigns or stores into, apart from what it declares."""
    inside = list(walk((statement,)))
    found: set[Symbol] = {each.var for each in inside if isinstance(each, Assign)}
    found.update(each.target.buffer for each in inside if isinstance(each, Store))
    slots = {x.buffer for x in inside if isinstance(x, Alloc) and isinstance(x.placement, Slot)}
    return frozenset(found - (set(map(declared, inside)) - slots))


def _nests(body: Body) -> Iterator[For]:
    return (each for each in outline(body) if isinstance(each, For) and is_nest(each))


def _condition(nest: For) -> Expr:
    """A loop that is cut for the threads has as many trips as it needs threads."""
    threaded = nest.schedule.threaded or FALSE
    return ops.op("gt", costs.distance(nest), sizes.ONE) if threaded == TRUE else threaded


def _region_condition(nests: list[For], inside: _Symbols) -> Expr | None:
    """That some nest would have threads. A lesser nest whose size varies has no say."""
    tallest = max((height(each, 0) for each in nests), default=0)
    least: dict[Expr, Const] = {}
    others = []
    for nest in nests:
        match test := _condition(nest):
            case _ if state(test) or not symbols(test).isdisjoint(inside):
                if height(nest, 0) == tallest:
                    return None
            case Op("gt", (points, Const() as limit)):
                least[points] = min(least.get(points, limit), limit, key=lambda x: x.value.real)
            case _:
                others.append(test)
    tests = (*(Op("gt", pair, TRUE.dtype) for pair in least.items()), *dict.fromkeys(others))
    return ops.any_of(*tests) if nests else None


class _Race(Exception):
    """The threads might disagree, or one might leave the others waiting."""


@dataclass
class _Planner:
    """Follows what some thread may have yet to read, which a thread ahead of it must not change."""

    private: _Symbols
    parents: Mapping[Buffer, Buffer]
    at_exits: dict[Label, _Symbols] = field(default_factory=dict)

    def body(self, body: Body, unread: _Symbols) -> tuple[Body, _Symbols]:
        result: list[Statement] = []
        for is_serial, run in groupby(body, self._is_serial):
            for statement in (Single(Label(""), tuple(run)),) if is_serial else run:
                if is_serial or is_nest(statement):
                    result += self._shared_out(statement, unread)
                    unread = frozenset()
                else:
                    statement, unread = self._by_all(statement, unread)
                    result.append(statement)
        return tuple(result), unread

    def _is_serial(self, statement: Statement) -> bool:
        changed = changes(statement)
        is_apart = changed.isdisjoint(self.private) and _comes_to_its_end(statement)
        return bool(changed) and is_apart and not holds_nest(statement)

    def _shared_out(self, statement: Statement, unread: _Symbols) -> Body:
        changed, header = self._memory(changes(statement)), read_expressions(statement)
        is_limited = isinstance(statement, For) and statement.schedule.threads is not None
        if is_limited or changed & (self.private | self._reads(header)):
            raise _Race
        if not _comes_to_its_end(statement):
            raise _Race
        return (statement,) if changed.isdisjoint(unread) else (Barrier(), statement)

    def _by_all(self, statement: Statement, unread: _Symbols) -> tuple[Statement, _Symbols]:
        header = self._reads(read_expressions(statement))
        unread |= header
        match statement:
            case Let() | Alloc(_, Slot()):
                pass
            case Assign(var) if var in self.private:
                pass
            case Exit(label) if label in self.at_exits:
                self.at_exits[label] |= unread
            case Block(label, body):
                self.at_exits[label] = frozenset()
                body, unread = self.body(body, unread)
                return replace(statement, body=body), unread | self.at_exits.pop(label)
            case If(_, then, otherwise):
                (then, first), (otherwise, second) = (
                    self.body(x, unread) for x in (then, otherwise)
                )
                return replace(statement, then=then, otherwise=otherwise), first | second
            case For() | While() if holds_nest(statement) or changes(statement) <= self.private:
                while True:  # until it holds for every trip
                    body, after = self.body(statement.body, unread)
                    if after <= unread:
                        return replace(statement, body=body), unread
                    unread |= after
            case _:
                raise _Race
        return statement, unread

    def _reads(self, values: tuple[Expr, ...]) -> _Symbols:
        if any(asks_team(each) or is_poll(each) for each in values):
            raise _Race
        return self._memory(symbol for each in values for symbol in state(each)) - self.private

    def _memory(self, used: Iterable[Symbol]) -> _Symbols:
        return frozenset(self.parents.get(x, x) if isinstance(x, Buffer) else x for x in used)


def _comes_to_its_end(statement: Statement) -> bool:
    """It neither fails nor jumps out, and calls nothing."""
    inside = list(walk((statement,)))
    labels = {each.label for each in inside if isinstance(each, Block)}
    return all(
        isinstance(each, For | While | If | Block | Let | Assign | Store)
        or (isinstance(each, Exit) and each.label in labels)
        or (isinstance(each, Alloc) and (each.placement != "heap" or each.status is not None))
        for each in inside
    )
