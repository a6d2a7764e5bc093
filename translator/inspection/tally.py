"""What a program does for given values of its scalars, estimated without running it.

A loop whose inner bounds move with its variable is sampled at two points, which is exact for a
triangle. A test of the data goes each way half of the time. A loop that the data ends counts once.
An array moves once for each sweep over it, and a small one stays in the cache.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ndport.translator.choices import Choices
from ndport.translator.diagnostics import Place
from ndport.translator.inspection.arithmetic import Evaluator, Values, flops, routine_flops
from ndport.translator.ir import traverse
from ndport.translator.ir.device import Kernel
from ndport.translator.ir.expressions import Buffer, Expr, Load, Var
from ndport.translator.ir.statements import (
    Address,
    Body,
    Call,
    For,
    If,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Statement,
    Store,
    While,
)
from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.signature import Number

_CACHE_BYTES = 2**20
_GAUSS_POINTS = (0.5 - 0.5 / math.sqrt(3), 0.5 + 0.5 / math.sqrt(3))
_MOST_SAMPLES = 16  # of one statement, through all of the loops around it
_MOST_RECURSIONS = 64
_UNKNOWN_WORK = 1e6  # of a library call whose flops are not known


@dataclass
class Visits:
    """One statement in one nest, over a whole call of the kernel."""

    values: Values  # at its first visit
    runs: float = 0
    trips: float = 0  # of all runs together
    work: float = 0  # operations and accesses, those of its bodies too
    is_counted: bool = True  # its trips do not depend on the data


@dataclass
class _Sweep:
    """The reads, or the writes, of one buffer."""

    limit: float  # the buffer's bytes
    counters: frozenset[Var]  # the loops that move along it
    moved: dict[str, float]  # bytes, by nest


_Traffic = dict[tuple[Buffer, bool], _Sweep]


@dataclass(frozen=True)
class _Scope:
    nest: str
    weight: float = 1  # how often this is reached
    samples: int = 1
    callers: frozenset[tuple[str, tuple[Number, ...]]] = frozenset()  # with the known arguments
    values: dict[Var, Number] = field(default_factory=dict)


class Tally:
    """How often each statement runs, and each nest's flops and bytes, for one set of scalars."""

    @deep_recursion()
    def __init__(self, program: Program, scalars: Mapping[str, Number], threads: int) -> None:
        self.program, self.evaluator = program, Evaluator(threads)
        self.procedures = {procedure.name: procedure for procedure in program.procedures}
        self.name_nest = Choices(program.signature.source).nest
        self.visits: dict[int, dict[str, Visits]] = defaultdict(dict)  # by identity, then by nest
        self.flops: dict[str, float] = defaultdict(float)
        self.moved: dict[str, float] = defaultdict(float)
        self.open_ended: set[str] = set()  # nests whose figures leave out what the data decides
        self._work = 0.0
        self._recursions = 0
        self._counters: dict[Var, frozenset[Var]] = {}  # the loops that a variable moves with
        self._steering: dict[int, frozenset[Var]] = {}

        names = [one.name for one in program.signature.arguments if not one.is_pointer]
        pairs = zip(program.entry.scalars, names, strict=True)
        self.values = {var: scalars[name] for var, name in pairs if name in scalars}
        scope = _Scope(self.name_nest(()), values=dict(self.values))
        for sweep in self._body(program.entry.body, scope).values():
            for nest, moved in sweep.moved.items():
                self.moved[nest] += moved

    def origins_of(self, statement: Statement) -> tuple[Place, ...]:
        """Empty for a statement that is only part of the nest around it."""
        callee = self.procedures[statement.procedure] if isinstance(statement, Call) else None
        if isinstance(callee, Kernel) and callee.spread is None:  # its lines run one by one
            return statement.origins[:1]
        return statement.origins if isinstance(statement, For | While | Call | LibraryCall) else ()

    def nest_of(self, statement: Statement, around: str) -> str:
        return self.name_nest(origins) if (origins := self.origins_of(statement)) else around

    def workspace_bytes(self) -> int | None:
        parts = [self.evaluator.bytes_of(buffer, self.values) for buffer in self.program.workspace]
        return None if None in parts else sum(-(-(part or 0) // 64) * 64 for part in parts)

    def _body(self, body: Body, scope: _Scope) -> _Traffic:
        traffic: _Traffic = {}
        for statement in body:
            inside = replace(scope, nest=self.nest_of(statement, scope.nest))
            places = self.visits[id(statement)]
            if inside.nest not in places:
                places[inside.nest] = Visits(scope.values)
            visits, before = places[inside.nest], self._work
            visits.runs += scope.weight
            _add(traffic, self._own(statement, inside))
            _add(traffic, self._inner(statement, inside, visits))
            visits.work += self._work - before
        return traffic

    def _own(self, statement: Statement, scope: _Scope) -> _Traffic:
        expressions = traverse.read_expressions(statement)
        count = 0 if isinstance(statement, For) else sum(map(flops, expressions))
        accesses = {(load, False) for value in expressions for load in traverse.loads(value)}
        if isinstance(statement, Store):
            accesses.add((statement.target, True))
        self.flops[scope.nest] += scope.weight * count
        self._work += scope.weight * (1 + count + len(accesses))
        traffic: _Traffic = {}
        for load, is_write in accesses:
            _add(traffic, self._access(load, is_write, scope, whole=False))
        return traffic

    def _access(self, element: Load, is_write: bool, scope: _Scope, whole: bool) -> _Traffic:
        buffer = element.buffer
        size = self.evaluator.bytes_of(buffer, scope.values)
        moved = (size or 0) if whole else buffer.dtype.itemsize
        limit = math.inf if size is None else size
        sweep = _Sweep(limit, self._moves_with(element.indices), {scope.nest: moved})
        return {(buffer, is_write): sweep}

    def _inner(self, statement: Statement, scope: _Scope, visits: Visits) -> _Traffic:
        match statement:
            case Let(var, value) if value is not None and not var.mutable:
                self._counters[var] = self._moves_with([value])
                if (number := self.evaluator.value(value, scope.values)) is not None:
                    scope.values[var] = number
            case For():
                return self._loop(statement, scope, visits)
            case While():
                return self._uncounted(statement.body, scope, visits)
            case If(condition, then, otherwise):
                if (holds := self.evaluator.value(condition, scope.values)) is not None:
                    return self._body(then if holds else otherwise, scope)
                if not otherwise and len(then) == 1 and isinstance(then[0], For):
                    return self._body(then, scope)  # most often a test that the loop has trips
                return self._weighted([(then, scope, 0.5), (otherwise, scope, 0.5)])
            case Call():
                return self._call(statement, self.procedures[statement.procedure], scope)
            case LibraryCall():
                return self._library_call(statement, scope)
        return self._weighted((body, scope, 1) for body in traverse.bodies(statement))

    def _weighted(self, parts: Iterable[tuple[Body, _Scope, float]]) -> _Traffic:
        traffic: _Traffic = {}
        for body, scope, times in parts:
            _add(traffic, self._body(body, replace(scope, weight=scope.weight * times)), times)
        return traffic

    def _uncounted(self, body: Body, scope: _Scope, visits: Visits) -> _Traffic:
        visits.is_counted = False
        self.open_ended.add(scope.nest)
        return self._body(body, scope)

    def _loop(self, loop: For, scope: _Scope, visits: Visits) -> _Traffic:
        self._counters[loop.var] = self._moves_with([loop.start]) | {loop.var}
        bounds = (loop.start, loop.stop, loop.step)
        start, stop, step = (self.evaluator.count(bound, scope.values) for bound in bounds)
        if start is None or stop is None or not step:
            return self._uncounted(loop.body, scope, visits)
        trips = max(-((start - stop) // step), 0)
        visits.trips += scope.weight * trips
        if not trips:
            return {}
        points = [(trips // 2, float(trips))]  # a trip, and how many it stands for
        if trips > 1 and loop.var in self._steered_by(loop) and scope.samples < _MOST_SAMPLES:
            points = [(int(trips * at), trips / 2) for at in _GAUSS_POINTS]
            if step > 2:  # blocks, of which the last is short
                points = [((trips - 1) // 2, trips - 1), (trips - 1, 1)]
        inside = replace(scope, samples=scope.samples * len(points))
        traffic = self._weighted(
            (loop.body, replace(inside, values=scope.values | {loop.var: start + at * step}), times)
            for at, times in points
        )
        for sweep in traffic.values():
            if loop.var in sweep.counters or sweep.limit <= _CACHE_BYTES:
                left = sweep.limit
                for nest, moved in sweep.moved.items():  # the first to touch it fetches it
                    sweep.moved[nest] = min(moved, left)
                    left -= sweep.moved[nest]
        return traffic

    def _call(self, call: Call, callee: Procedure, scope: _Scope) -> _Traffic:
        given = (self.evaluator.value(value, scope.values) for value in call.scalars)
        values = {v: n for v, n in zip(callee.scalars, given, strict=True) if n is not None}
        frame = callee.name, tuple(values.values())
        if any(name == callee.name for name, _ in scope.callers):
            self._recursions += 1
            if frame in scope.callers or self._recursions > _MOST_RECURSIONS:
                self.open_ended.add(scope.nest)
                return {}
        for var, value in zip(callee.scalars, call.scalars, strict=True):
            self._counters[var] = self._moves_with([value])
        inside = replace(scope, values=values, callers=scope.callers | {frame})
        passed = dict(zip(callee.buffers, call.buffers, strict=True))
        traffic: _Traffic = {}
        for (buffer, is_write), sweep in self._body(callee.body, inside).items():
            _add(traffic, {(passed.get(buffer, buffer), is_write): sweep})
        return traffic

    def _library_call(self, call: LibraryCall, scope: _Scope) -> _Traffic:
        count = routine_flops(call.routine, self.evaluator.arguments(call, scope.values))
        if count is None:
            self.open_ended.add(scope.nest)
        self.flops[scope.nest] += scope.weight * (count or 0)
        self._work += scope.weight * (_UNKNOWN_WORK if count is None else count)
        traffic: _Traffic = {}
        for arg in call.args:
            if isinstance(arg, Address):
                traffic |= self._access(arg.start, arg.access == "write", scope, whole=True)
        return traffic

    def _moves_with(self, values: Iterable[Expr]) -> frozenset[Var]:
        used = (var for value in values for var in traverse.variables(value))
        return frozenset().union(*(self._counters.get(var, ()) for var in used))

    def _steered_by(self, loop: For) -> frozenset[Var]:
        """The variables that the bounds and tests inside a loop may come from."""
        if id(loop) not in self._steering:
            used = map(traverse.variables, _steering(loop.body))
            self._steering[id(loop)] = frozenset().union(*used)
        return self._steering[id(loop)]


def _steering(body: Body) -> Iterator[Expr]:
    for statement in traverse.walk(body):
        if isinstance(statement, For | If | Call | LibraryCall) or (
            isinstance(statement, Let) and statement.var.dtype.kind == "i"
        ):
            yield from traverse.read_expressions(statement)


def _add(total: _Traffic, part: _Traffic, times: float = 1) -> None:
    for key, sweep in part.items():
        known = total.setdefault(key, _Sweep(sweep.limit, frozenset(), {}))
        known.limit, known.counters = max(known.limit, sweep.limit), known.counters | sweep.counters
        for nest, moved in sweep.moved.items():
            known.moved[nest] = known.moved.get(nest, 0) + moved * times
