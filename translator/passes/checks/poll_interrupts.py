"""Lets Ctrl-C end a call from Python. The caller passes the address of a flag that it then sets.

Given `u[n], steps: int64`, `poll_interrupts` turns

    for step in range(steps):
      for i in range(n):
        u[i] = 0.5 * u[i]

into

    block stopped:
      for step in range(steps):
        if interrupted(interrupt):
          exit stopped
        for i in range(n):
          u[i] = 0.5 * u[i]

An innermost `for` is never touched. One that memory does not bound is taken in chunks, with a
test between them. A test leaves its procedure, or its trip of a threaded loop, and is repeated at
once outside, so that nothing reads what was left unfinished. The entry reports the failure.

It runs last, since no other pass knows that the flag changes.
"""

from collections.abc import Iterator
from dataclasses import replace

from ndport.translator.analyses.effects import CallGraph
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.device import Kernel
from ndport.translator.ir.expressions import BOOL, INT, Expr, Load, Op, Var
from ndport.translator.ir.host_arguments import with_host_argument
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Call,
    Check,
    Exit,
    Failure,
    For,
    If,
    Label,
    Let,
    LibraryCall,
    Program,
    Statement,
    Store,
    While,
)
from ndport.translator.passes.machine import CPU

_LONG_STEP = 1 << 32  # a chunk of such steps could overflow
_MOST = (1 << 63) - 1


def poll_interrupts(program: Program) -> Program:
    graph = CallGraph(program.procedures)
    polling = set(graph.recursive)
    changed = {}
    for procedure in graph.callees_first:
        if isinstance(procedure, Kernel):
            continue
        poller, label = _Poller(Var("interrupt", INT), polling), Label("stopped")
        body = poller.body(procedure.body, label)
        if procedure.name in graph.recursive:
            body = (poller.poll(label), *body)
        if poller.count:
            polling.add(procedure.name)
            scalars = (*procedure.scalars, poller.flag)
            changed[procedure.name] = replace(
                procedure, scalars=scalars, body=(Block(label, body),)
            )
    if not changed:
        return program
    program, flag = with_host_argument(program, "interrupt")
    poller = _Poller(flag, polling, Failure(program.place, "KeyboardInterrupt", ""))
    entry = replace(program.entry, body=poller.body(program.entry.body, Label("")))
    procedures = tuple(changed.get(each.name, each) for each in program.procedures)
    return replace(program, entry=entry, procedures=procedures)


class _Poller:
    def __init__(self, flag: Var, polling: set[str], failure: Failure | None = None) -> None:
        self.flag, self.polling, self.failure = flag, polling, failure
        self.count = 0

    def poll(self, way_out: Label) -> Statement:
        self.count += 1
        interrupted = Op("interrupted", (self.flag,), BOOL)
        if self.failure:
            return Check(ops.negate(interrupted), self.failure)
        return If(interrupted, (Exit(way_out),))

    def body(self, body: Body, way_out: Label) -> Body:
        return tuple(new for each in body for new in self._statement(each, way_out))

    def _statement(self, statement: Statement, way_out: Label) -> Body:
        match statement:
            case Call(name) if name in self.polling:
                call = replace(statement, scalars=(*statement.scalars, self.flag))
                return call, self.poll(way_out)
            case While(_, body):
                return (replace(statement, body=(self.poll(way_out), *self.body(body, way_out))),)
            case For(schedule=schedule) if schedule.simd and _has_calls(statement):
                plain = replace(statement, schedule=replace(schedule, simd=False))
                return self._statement(plain, way_out)
            case For(schedule=schedule) if schedule.simd or not any(_slow_parts(statement.body)):
                is_bounded = _is_short(statement) or _is_one_sweep(statement)
                return (statement,) if is_bounded else self._in_chunks(statement, way_out)
            case For(schedule=schedule) if schedule.threaded is not None:
                return self._threaded(statement, schedule.collapse), self.poll(way_out)
            case For():
                return (self._polled(statement, way_out),)
        return (traverse.map_bodies(statement, lambda inner: self.body(inner, way_out)),)

    def _polled(self, loop: For, way_out: Label) -> For:
        body = loop.body if _is_one_sweep(loop) else self.body(loop.body, way_out)
        return replace(loop, body=(self.poll(way_out), *body))

    def _threaded(self, loop: For, depth: int) -> For:
        """The loops that share the threads stay perfectly nested."""
        match loop.body:
            case (For() as inner,) if depth > 1 and not inner.schedule.simd:
                if _is_one_sweep(loop) and not any(_slow_parts(inner.body)):
                    return loop
                return replace(loop, body=(self._threaded(inner, depth - 1),))
        label = Label("trip")
        return replace(loop, body=(Block(label, self._polled(loop, label).body),))

    def _in_chunks(self, loop: For, way_out: Label) -> Body:
        """No sum here overflows, even for a range that ends at `sys.maxsize`."""
        is_threaded = loop.schedule.threaded is not None
        if abs(sizes.literal(loop.step) or _LONG_STEP) >= _LONG_STEP:
            return (loop if is_threaded or loop.schedule.simd else self._polled(loop, way_out),)
        trips = CPU.threaded_trips_between_polls if is_threaded else CPU.trips_between_polls
        length = (sizes.literal(loop.step) or 0) * trips
        nearer, before, edge = ("max", "gt", -_MOST) if loop.descending else ("min", "lt", _MOST)
        first, end = Var("chunk", INT, mutable=True), Var("chunk_end", INT)
        further = sizes.add(ops.op(nearer, first, sizes.size(edge - length)), length)
        body = (
            self.poll(way_out),
            Let(end, ops.op(nearer, further, loop.stop)),
            replace(loop, start=first, stop=end),
            Assign(first, end),
        )
        return Let(first, loop.start), While(ops.op(before, first, loop.stop), body)


def _has_calls(loop: For) -> bool:
    return any(isinstance(each, Call) for each in traverse.walk(loop.body))


def _is_short(loop: For) -> bool:
    """Also where the stop is the least of several, as that of a tile or a block is."""
    start, stop = (loop.stop, loop.start) if loop.descending else (loop.start, loop.stop)
    lengths = (sizes.literal(sizes.sub(end, start)) for end in sizes.candidates("min", stop))
    return any(length is not None and length <= CPU.unpolled_trips for length in lengths)


def _slow_parts(body: Body) -> Iterator[Statement]:
    """The outermost statements that may take long."""
    for statement in body:
        is_long_loop = isinstance(statement, For) and not _is_short(statement)
        if is_long_loop or isinstance(statement, While | Call | LibraryCall):
            yield statement
        else:
            for inner in traverse.bodies(statement):
                yield from _slow_parts(inner)


def _is_one_sweep(loop: For, outer: tuple[Expr, ...] = ()) -> bool:
    """Whether each point of the nest has an element of its own, as in one NumPy operation."""
    counters = (*outer, loop.var)
    if parts := list(_slow_parts(loop.body)):
        return all(isinstance(each, For) and _is_one_sweep(each, counters) for each in parts)
    return any(_has_axis_for_each(element, counters) for element in _elements(loop))


def _elements(loop: For) -> Iterator[Load]:
    for statement in traverse.walk(loop.body):
        if isinstance(statement, Store):
            yield statement.target
        for value in traverse.read_expressions(statement):
            yield from traverse.loads(value)


def _has_axis_for_each(element: Load, counters: tuple[Expr, ...]) -> bool:
    found = [set(sizes.atoms(index)).intersection(counters) for index in element.indices]
    return {each for own in found if len(own) == 1 for each in own} == set(counters)
