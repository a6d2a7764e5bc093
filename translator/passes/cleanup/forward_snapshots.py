"""Puts values that the user did not name back where they are used.

The frontend reads each element into a variable, a snapshot, so that no later store can change it.

Given `a[n], index: int64[n]`, `forward_snapshots` turns

    for i in range(n):
      let t: int64 = index[i]
      let t'1: float64 = a[i]
      a[t] = 2.0 * t'1

into

    for i in range(n):
      let t: int64 = index[i]
      a[t] = 2.0 * a[i]

Given `a[n], index: int64[1]`, `forward_all_snapshots` turns

    let t: int64 = index[0]
    a[t] = 0.0

into

    a[index[0]] = 0.0

Given `a[n], b[1]`, `forward_elements` turns

    let t: float64 = b[0]
    a[i] := t for i < n

into

    a[i] := b[0] for i < n

The value is the same at its use if nothing that it reads is written in between. Work is never
repeated: only a plain variable or constant goes into several uses, or into a loop.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from ndport.translator.analyses.context import never_falls_through
from ndport.translator.analyses.effects import EffectAnalysis, Symbol, state
from ndport.translator.ir import traverse
from ndport.translator.ir.expressions import INT, Const, Expr, Load, Size, Var
from ndport.translator.ir.statements import (
    Alloc,
    Assign,
    Body,
    Compute,
    For,
    If,
    Let,
    Procedure,
    Program,
    Statement,
    While,
)
from ndport.translator.passes.common.rewriting import (
    BodyBuilder,
    Substitution,
    map_inner,
    map_procedure_bodies,
    map_procedures,
)
from ndport.translator.passes.machine import Readability


def forward_snapshots(program: Program) -> Program:
    """Keeps the names of int64 values, since facts can only be known about immutable variables."""
    effects = EffectAnalysis(program)
    program = map_procedures(program, lambda each: _forward(each, effects, integers=False))
    return map_procedure_bodies(program, partial(_with_late_copies, effects=effects))


def forward_all_snapshots(program: Program) -> Program:
    effects = EffectAnalysis(program)
    return map_procedures(program, lambda each: _forward(each, effects, integers=True))


def forward_elements(program: Program) -> Program:
    """Also puts an array's element into the one array statement that uses it."""
    effects = EffectAnalysis(program)
    return map_procedures(program, lambda each: _forward(each, effects, False, elements=True))


def _with_late_copies(body: Body, effects: EffectAnalysis) -> Body:
    """`total = total + x.sum()` reads the total before the inner loop, and may as well after it."""
    result = [map_inner(each, partial(_with_late_copies, effects=effects)) for each in body]
    for at in reversed(range(len(body))):
        match result[at]:
            case Let(Var(mutable=False) as copy, Var(mutable=True) as source):
                end = at
                for later, each in enumerate(result[at + 1 :], at + 1):
                    if copy in effects.of(each).uses or source in effects.of(each).writes:
                        break
                    end = later if isinstance(each, For) else end
                result.insert(end, result.pop(at))
    return tuple(result)


@dataclass(slots=True)
class _Snapshot:
    trivial: bool  # costs nothing to repeat
    reads: frozenset[Symbol]  # with those of the snapshots that may be put into it
    nodes: int
    time: int
    loop_depth: int
    named: bool
    is_element: bool
    uses: int = 0
    movable: bool = True


def _forward(
    procedure: Procedure, effects: EffectAnalysis, integers: bool, elements: bool = False
) -> Procedure:
    survey = _Survey(procedure, effects, integers, elements)
    moved = {var for var, each in survey.snapshots.items() if each.movable and each.uses}
    if not moved and not any(survey.restores.values()):
        return procedure
    substitution = Substitution()

    def rewrite(body: Body) -> Body:
        result = BodyBuilder()
        for statement in body:
            if survey.restores.get(id(statement)):
                result.drop(statement)
                continue
            match statement := map_inner(substitution.header(statement), rewrite):
                case Let(var, value) if var in moved and value is not None:
                    if isinstance(value, Var) and not value.name:
                        value.name = var.name  # only a hint: the accumulator of `total = a.sum()`
                    substitution.values[var] = value
                    result.drop(statement)
                case Assign(var, value) if var is value:
                    result.drop(statement)
                case _:
                    result.add(statement)
        return result.finish()

    return replace(procedure, body=rewrite(procedure.body))


class _Survey:
    """One walk in program order that knows when each symbol was last written."""

    def __init__(
        self, procedure: Procedure, effects: EffectAnalysis, integers: bool, elements: bool
    ) -> None:
        self._effects = effects
        self._integers, self._elements = integers, elements
        self.snapshots: dict[Var, _Snapshot] = {}
        # By identity: the assignments that give a variable the value that it still has.
        self.restores: dict[int, bool] = {}
        self._copies: dict[Var, tuple[Var, int]] = {}  # the source, and the time
        self._written: dict[Symbol, int] = {}
        self._time = 0
        self._visit(procedure.body, 0)

    def _visit(self, body: Body, depth: int) -> None:
        for statement in body:
            self._time += 1
            if isinstance(statement, Assign):
                # One object may stand in two places, and must then be idle in both.
                idle = self._restores(statement) and self.restores.get(id(statement), True)
                self.restores[id(statement)] = idle
                if idle:
                    self._use(statement.value, statement, depth)
                    continue
            writes = self._effects.of(statement).writes
            repeats = isinstance(statement, For | While | Compute)
            if repeats:
                self._write(writes)
            for value in traverse.read_expressions(statement):
                self._use(value, statement, depth + repeats)
            if isinstance(statement, If):
                self._visit_branches(statement, depth)
                continue
            for inner in traverse.bodies(statement):
                self._visit(inner, depth + repeats)
            self._write(writes)
            if isinstance(statement, Let):
                self._define(statement, depth)

    def _restores(self, assign: Assign) -> bool:
        if not isinstance(assign.value, Var) or assign.value not in self._copies:
            return False
        source, time = self._copies[assign.value]
        return source is assign.var and self._written.get(source, 0) <= time

    def _visit_branches(self, branch: If, depth: int) -> None:
        """Neither arm sees what the other writes, and what follows sees those that reach it."""
        reaching: set[Symbol] = set()
        for arm in (branch.then, branch.otherwise):
            writes = self._effects.of_body(arm).writes
            before = {symbol: self._written.get(symbol, 0) for symbol in writes}
            self._visit(arm, depth)
            self._written.update(before)
            if not never_falls_through(arm):
                reaching |= writes
        self._write(frozenset(reaching))

    def _write(self, writes: frozenset[Symbol]) -> None:
        self._time += 1
        for symbol in writes:
            self._written[symbol] = self._time

    def _define(self, let: Let, depth: int) -> None:
        var, value = let.var, let.value
        if isinstance(value, Var) and not var.mutable:
            self._copies[var] = (value, self._time)
        if var.mutable or value is None or (var.dtype == INT and not self._integers):
            return
        copies = isinstance(value, Var) and (value.name in ("", var.name) or not value.mutable)
        reads, nodes = state(value), 0
        trivial = isinstance(value, Var | Const)
        for part in traverse.subexpressions(value):
            nodes += 1
            inner = self.snapshots.get(part) if isinstance(part, Var) else None
            if inner and inner.movable and not inner.named:
                reads |= inner.reads
                nodes += inner.nodes - 1
                trivial &= inner.trivial
        if nodes <= Readability.largest_expression:
            named = bool(var.name) and not (copies and trivial)
            is_element = self._elements and isinstance(value, Load)
            self.snapshots[var] = _Snapshot(
                trivial, reads, nodes, self._time, depth, named, is_element
            )

    def _use(self, value: Expr, statement: Statement, depth: int) -> None:
        if self.snapshots.keys().isdisjoint(traverse.variables(value)):
            return
        for var, count in _occurrences(value).items():
            snapshot = self.snapshots.get(var)
            if snapshot is None or not snapshot.movable:
                continue
            snapshot.uses += count
            is_read_once = snapshot.is_element and isinstance(statement, Compute)
            repeated = snapshot.uses > 1 or depth - is_read_once > snapshot.loop_depth
            if (
                (repeated and not snapshot.trivial)
                or (snapshot.named and not _keeps_name(var, statement))
                or (isinstance(statement, Alloc) and (snapshot.reads or not snapshot.trivial))
                or any(self._written.get(each, 0) > snapshot.time for each in snapshot.reads)
            ):
                snapshot.movable = False


def _keeps_name(var: Var, statement: Statement) -> bool:
    """Whether the statement only hands a value to a mutable variable of the same name."""
    match statement:
        case Assign(receiver, value) | Let(receiver, value):
            return value is var and receiver.mutable and receiver.name == var.name
    return False


def _occurrences(value: Expr) -> Counter[Var]:
    """How often each variable would be printed."""
    found: Counter[Var] = Counter()
    pending = [value]
    while pending:
        match part := pending.pop():
            case Var():
                found[part] += 1
            case Size(terms):
                pending += (atom for monomial, _ in terms for atom in monomial)
            case _:
                pending += traverse.operands(part)
    return found
