"""Removes what cannot affect a result.

Given `a[n]`, `remove_dead_code` turns

    let half: int64 = n // 2
    var total: float64 = 0.0
    for i in range(n):
      total = total + a[i]
      a[i] = 0.0

into

    let half: int64 = n // 2
    for i in range(n):
      a[i] = 0.0

Given `a[n]`, `remove_all_dead_code` turns

    let half: int64 = n // 2
    a[0] = 0.0

into

    a[0] = 0.0

A statement is needed if it can fail, if it writes a parameter or a result, or if it declares or
writes something that a needed statement uses. So are the statements around it. Everything else
goes, and with it the parameters and procedures that nothing needs. A loop is taken to end.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress

from ndport.translator.analyses.context import defines_size, never_falls_through
from ndport.translator.analyses.effects import (
    CallGraph,
    EffectAnalysis,
    Symbol,
    calls,
    declared,
    symbols,
)
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.expressions import FALSE, TRUE, Buffer, Const
from ndport.translator.ir.statements import (
    Block,
    Body,
    Call,
    Check,
    Exit,
    For,
    If,
    Label,
    Let,
    Procedure,
    Program,
    Statement,
    While,
)
from ndport.translator.passes.common.rewriting import BodyBuilder, map_inner, rebuild


def remove_dead_code(program: Program) -> Program:
    """Keeps the user's names for sizes, which `restore_names` may yet put to use."""
    return _sweep_program(program, keep_names=True)


def remove_all_dead_code(program: Program) -> Program:
    return _sweep_program(program, keep_names=False)


@dataclass(frozen=True)
class _Parameters:
    """Which of a procedure's parameters it needs."""

    buffers: tuple[bool, ...]
    scalars: tuple[bool, ...]

    def trim(self, call: Call) -> Call:
        return replace(
            call,
            buffers=tuple(compress(call.buffers, self.buffers)),
            scalars=tuple(compress(call.scalars, self.scalars)),
        )


def _sweep_program(program: Program, keep_names: bool) -> Program:
    effects = EffectAnalysis(program)
    graph = CallGraph(program.procedures)
    needed: dict[str, _Parameters] = {}
    swept: dict[str, Procedure] = {}
    for procedure in graph.callees_first:
        # Within a cycle, what the callee needs is not known yet, so its calls stay whole.
        sweep = _Sweep(procedure, effects, needed, keep_names)
        live = sweep.live
        if procedure.name in graph.recursive:
            live.update(procedure.buffers, procedure.scalars)
        needed[procedure.name] = _Parameters(
            tuple(buffer in live for buffer in procedure.buffers),
            tuple(var in live for var in procedure.scalars),
        )
        swept[procedure.name] = replace(
            procedure,
            buffers=tuple(buffer for buffer in procedure.buffers if buffer in live),
            scalars=tuple(var for var in procedure.scalars if var in live),
            assumes=tuple(each for each in procedure.assumes if symbols(each) <= live),
            body=sweep.result,
        )
    entry = _Sweep(program.entry, effects, needed, keep_names)
    reachable = set(CallGraph(swept.values()).reachable(calls(entry.result)))
    return replace(
        program,
        entry=replace(program.entry, body=entry.result),
        procedures=tuple(swept[p.name] for p in program.procedures if p.name in reachable),
        workspace=tuple(buffer for buffer in program.workspace if buffer in entry.live),
    )


@dataclass(eq=False, slots=True)
class _Node:
    statement: Statement
    parent: "_Node | None"
    bodies: "tuple[list[_Node], ...]" = ()
    needed: bool = False


class _Sweep:
    def __init__(
        self,
        procedure: Procedure,
        effects: EffectAnalysis,
        parameters: Mapping[str, _Parameters],
        keep_names: bool,
    ) -> None:
        self._effects = effects
        self._parameters = parameters
        self._keep_names = keep_names
        self._outputs = {*procedure.buffers, *procedure.results}
        self._sources: dict[Symbol | Label, list[_Node]] = defaultdict(list)
        self._pending: list[_Node] = []
        self._exits: set[Label] = set()
        self.live: set[Symbol | Label] = set()
        nodes = self._index(rebuild(procedure.body, _fold_constant_conditions), None)
        self._need(procedure.results)
        while self._pending:
            self._mark(self._pending.pop())
        self.result = self._keep(nodes)

    def _index(self, body: Body, parent: _Node | None) -> list[_Node]:
        nodes = []
        for statement in body:
            node = _Node(statement, parent)
            nodes.append(node)
            if inner := traverse.bodies(statement):
                node.bodies = tuple(self._index(each, node) for each in inner)
            elif isinstance(statement, Exit):
                self._sources[statement.label].append(node)
            elif symbol := declared(statement):
                self._sources[symbol].append(node)
            else:
                effects = self._effects.of(statement)
                for symbol in effects.writes:
                    self._sources[symbol].append(node)
                if effects.fails or not self._outputs.isdisjoint(effects.writes):
                    self._pending.append(node)
            if never_falls_through((statement,)):
                break
        return nodes

    def _need(self, used: Iterable[Symbol | Label]) -> None:
        for symbol in used:
            if symbol not in self.live:
                self.live.add(symbol)
                self._pending += self._sources.get(symbol, ())
                if isinstance(symbol, Buffer):
                    for extent in symbol.shape:
                        self._need(symbols(extent))

    def _mark(self, node: _Node) -> None:
        if node.needed:
            return
        node.needed = True
        if node.parent:
            self._pending.append(node.parent)
        statement = node.statement
        if isinstance(statement, Call) and statement.procedure in self._parameters:
            statement = node.statement = self._parameters[statement.procedure].trim(statement)
        for value in traverse.read_expressions(statement):
            self._need(symbols(value))
        match statement:
            case Block(label):
                self._need([label])
            case Exit(label):
                self._exits.add(label)
            case For(var):
                self.live.add(var)
            case Call(_, buffers, _, results):
                self._need((*buffers, *results))
            case If() | While() | Let():
                pass
            case _:
                self._need(self._effects.of(statement).uses)

    def _keep(self, nodes: list[_Node]) -> Body:
        result = BodyBuilder()
        for node in nodes:
            statement = node.statement
            if not node.needed:
                if isinstance(statement, Let) and self._is_possible_name(statement):
                    self.live.add(statement.var)
                    result.add(statement)
                else:
                    result.drop(statement)
                continue
            inner = iter(node.bodies)
            statement = map_inner(statement, lambda _: self._keep(next(inner)))  # noqa: B023
            match statement:
                case Block(label, body) if label not in self._exits:
                    result.drop(statement)
                    result.add(*body)
                case If(condition, (), otherwise):
                    negated = ops.negate(condition)
                    result.add(replace(statement, condition=negated, then=otherwise, otherwise=()))
                case For(schedule=schedule) if schedule.reductions:
                    kept = tuple(each for each in schedule.reductions if each[1] in self.live)
                    if kept != schedule.reductions:
                        statement = replace(statement, schedule=replace(schedule, reductions=kept))
                    result.add(statement)
                case _:
                    result.add(statement)
        return result.finish()

    def _is_possible_name(self, let: Let) -> bool:
        return (
            self._keep_names
            and bool(let.var.name)
            and defines_size(let)
            and bool(traverse.operands(let.value or let.var))
            and symbols(let.value or let.var) <= self.live
        )


def _fold_constant_conditions(statement: Statement) -> Body:
    match statement:
        case If(Const(value), then, otherwise):
            result = BodyBuilder()
            result.drop(statement)
            result.add(*(then if value else otherwise))
            return result.finish()
        case Check(condition) if condition == TRUE:
            return ()
        case While(condition) if condition == FALSE:
            return ()
    return (statement,)
