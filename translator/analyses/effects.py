"""What a statement reads and writes, and whether it can end other than by falling through."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Block,
    Body,
    Call,
    Check,
    Compute,
    Exit,
    For,
    Label,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Slot,
    Statement,
    Store,
)

Symbol: TypeAlias = Buffer | Var


@lru_cache(maxsize=1 << 16)
def symbols(value: Expr) -> frozenset[Symbol]:
    """The variables and buffers that an expression names."""
    if isinstance(value, Var):
        return frozenset((value,))
    own: frozenset[Symbol] = frozenset((value.buffer,) if isinstance(value, Load) else ())
    return own.union(*map(symbols, traverse.operands(value)))


@lru_cache(maxsize=1 << 16)
def state(value: Expr) -> frozenset[Symbol]:
    """The symbols of an expression whose contents can change: buffers and mutable variables."""
    return frozenset(filter(can_change, symbols(value)))


def can_change(symbol: Symbol) -> bool:
    return symbol.mutable if isinstance(symbol, Var) else symbol.data is None


def declared(statement: Statement) -> Symbol | None:
    """What a statement makes visible to the rest of its body."""
    if isinstance(statement, Let):
        return statement.var
    return statement.buffer if isinstance(statement, Alloc) else None


@dataclass(frozen=True, slots=True)
class Effects:
    """What may happen, as seen from outside: symbols declared in inner bodies are left out.

    Buffers that share a workspace slot count as distinct, so nothing may be reordered once
    memory is placed.
    """

    reads: frozenset[Symbol] = frozenset()  # buffers and mutable variables
    writes: frozenset[Symbol] = frozenset()  # the same; a mutable `Let` counts as a write
    uses: frozenset[Symbol] = frozenset()  # every symbol read or written, immutable ones too
    fails: bool = False  # through a `Check`; running out of memory does not count
    exits: frozenset[Label] = frozenset()
    calls: bool = False  # so these effects depend on the rest of the program

    @property
    def falls_through(self) -> bool:
        return not (self.fails or self.exits)

    def conflicts(self, other: "Effects") -> bool:
        """Whether one writes what the other reads or writes."""
        return not (
            self.writes.isdisjoint(other.reads)
            and self.writes.isdisjoint(other.writes)
            and self.reads.isdisjoint(other.writes)
        )


@dataclass(frozen=True)
class Summary:
    """The effects of a procedure, by position in its buffer parameters."""

    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    fails: bool = False


_NOTHING = Effects()


def combine(parts: Iterable[Effects]) -> Effects:
    listed = list(parts)
    if len(listed) == 1:
        return listed[0]
    nothing = _NOTHING
    return Effects(
        nothing.reads.union(*(part.reads for part in listed)),
        nothing.writes.union(*(part.writes for part in listed)),
        nothing.uses.union(*(part.uses for part in listed)),
        any(part.fails for part in listed),
        nothing.exits.union(*(part.exits for part in listed)),
        any(part.calls for part in listed),
    )


class EffectAnalysis:
    """Effects of the statements of one program, and of new statements made from them."""

    def __init__(self, program: Program) -> None:
        self._procedures = {procedure.name: procedure for procedure in program.procedures}
        self._summaries: dict[str, Summary] | None = None
        # By identity, as hashing a statement walks all of it. The entry keeps the key alive.
        self._cache: dict[int, tuple[Statement, Effects]] = {}

    def of(self, statement: Statement) -> Effects:
        # Kept on the statement, as `cached_property` would, so that later passes find them too.
        effects: Effects | None = vars(statement).get("_effects")
        if effects is not None:
            return effects
        if entry := self._cache.get(id(statement)):
            return entry[1]
        effects = self._analyse(statement)
        if effects.calls:
            self._cache[id(statement)] = (statement, effects)
        else:
            vars(statement)["_effects"] = effects
        return effects

    def of_body(self, body: Iterable[Statement]) -> Effects:
        """The effects of a run of statements, including those on what it declares itself."""
        return combine(map(self.of, body))

    def summary(self, name: str) -> Summary:
        if self._summaries is None:
            self._summaries = dict.fromkeys(self._procedures, Summary())
            self._summarise(self._summaries)
        return self._summaries[name]

    def _summarise(self, summaries: dict[str, Summary]) -> None:
        graph = CallGraph(self._procedures.values())
        called = set().union(*graph.callees.values())
        changed = True
        while changed:
            changed = False
            for procedure in graph.callees_first:
                effects = self.of_body(procedure.body)
                parameters = list(enumerate(procedure.buffers))
                summary = Summary(
                    frozenset(at for at, buffer in parameters if buffer in effects.reads),
                    frozenset(at for at, buffer in parameters if buffer in effects.writes),
                    effects.fails,
                )
                if summary != summaries[procedure.name]:
                    summaries[procedure.name] = summary
                    changed |= bool(graph.recursive) and procedure.name in called
            if changed:
                self._cache.clear()

    def _analyse(self, statement: Statement) -> Effects:
        uses: set[Symbol] = set()
        reads: set[Symbol] = set()
        writes: set[Symbol] = set()
        exits: set[Label] = set()
        fails = isinstance(statement, Check)
        calls = isinstance(statement, Call)
        for value in traverse.read_expressions(statement):
            uses |= symbols(value)
            reads |= state(value)
        for body in traverse.bodies(statement):
            inner = self.of_body(body)
            local = set(map(declared, body))
            uses |= inner.uses - local
            reads |= inner.reads - local
            writes |= inner.writes - local
            exits |= inner.exits
            fails |= inner.fails
            calls |= inner.calls
        match statement:
            case Let(var) | Assign(var) if var.mutable:
                writes.add(var)
            case Store(target):
                writes.add(target.buffer)
            case Compute(target):
                writes.add(target.buffer)
                uses.difference_update(axis.var for axis in statement.axes + statement.reduced)
            case For(var):
                uses.discard(var)
            case Resize(buffer, keeps=True):
                reads.add(buffer)
                writes.add(buffer)
            case Resize(buffer) | Alloc(_, Slot(buffer)):
                writes.add(buffer)
            case Block(label):
                exits.discard(label)
            case Exit(label):
                exits.add(label)
            case Call(name, buffers, _, results):
                summary = self.summary(name)
                reads.update(buffers[at] for at in summary.reads if can_change(buffers[at]))
                writes.update(results, (buffers[at] for at in summary.writes))
                uses.update(buffers)
                fails = summary.fails
            case LibraryCall(_, args):
                for arg in args:
                    if isinstance(arg, Address):
                        uses.add(arg.start.buffer)
                        reads.update(filter(can_change, [arg.start.buffer]))
                        if arg.access == "write":
                            writes.add(arg.start.buffer)
        return Effects(
            frozenset(reads),
            frozenset(writes),
            frozenset(uses | writes),
            fails,
            frozenset(exits),
            calls,
        )


class CallGraph:
    """Which procedures call which, and which of them are recursive."""

    def __init__(self, procedures: Iterable[Procedure]) -> None:
        self._procedures = {procedure.name: procedure for procedure in procedures}
        self.callees = {name: calls(each.body) for name, each in self._procedures.items()}
        self.recursive = frozenset(
            name for name, callees in self.callees.items() if name in self.reachable(callees)
        )
        # Each after all that it calls, except within a cycle.
        self.callees_first = tuple(map(self._procedures.__getitem__, self.reachable(self.callees)))

    def reachable(self, roots: Iterable[str]) -> list[str]:
        """The roots and all that they call in turn, callees first."""
        seen: set[str] = set()
        order: list[str] = []

        def visit(name: str) -> None:
            if name not in seen:
                seen.add(name)
                for callee in self.callees[name]:
                    visit(callee)
                order.append(name)

        for root in roots:
            visit(root)
        return order


def calls(body: Body) -> tuple[str, ...]:
    """The procedures that a body calls itself, in order of first call."""
    return tuple(dict.fromkeys(s.procedure for s in traverse.walk(body) if isinstance(s, Call)))
