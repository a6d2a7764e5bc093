"""Which elements a statement may touch."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from ndport.translator.analyses.effects import EffectAnalysis, declared
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Expr, Load, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Address,
    Axis,
    Body,
    Call,
    Compute,
    For,
    LibraryCall,
    Resize,
    Statement,
    Store,
)


@dataclass(frozen=True)
class Span:
    """The values that a loop variable takes."""

    var: Var
    start: Expr
    stop: Expr
    step: Expr = sizes.ONE
    descending: bool = False

    @staticmethod
    def of(source: For | Axis) -> "Span":
        if isinstance(source, Axis):
            return Span(source.var, sizes.ZERO, source.extent)
        return Span(source.var, source.start, source.stop, source.step, source.descending)

    @property
    def bounds(self) -> tuple[Expr, Expr, Expr]:
        return self.start, self.stop, self.step

    def assume(self, facts: Facts) -> Facts:
        return facts.in_range(self.var, self.start, self.stop, self.step, self.descending)

    def renamed(self, values: Mapping[Var, Expr]) -> "Span":
        var = values.get(self.var, self.var)
        assert isinstance(var, Var)
        start, stop, step = (traverse.substitute(bound, values) for bound in self.bounds)
        return Span(var, start, stop, step, self.descending)


@dataclass(frozen=True)
class Access:
    """The elements at `indices` for all values of `varying`; without indices, any element."""

    indices: tuple[Expr, ...] | None
    writes: bool
    spans: tuple[Span, ...] = ()  # the loops that the indices depend on, outermost first
    varying: frozenset[Var] = frozenset()  # their variables, and others that are declared inside

    @cached_property
    def variables(self) -> frozenset[Var]:
        bounds = (bound for span in self.spans for bound in span.bounds)
        return frozenset().union(*map(traverse.variables, (*(self.indices or ()), *bounds)))

    def within(self, span: Span) -> "Access":
        if span.var not in self.variables:
            return self
        return replace(self, spans=(span, *self.spans), varying=self.varying | {span.var})

    def renamed(self, values: Mapping[Var, Expr]) -> "Access":
        if self.indices is None or self.variables.isdisjoint(values):
            return self
        varying = (values.get(var, var) for var in self.varying)
        return Access(
            tuple(traverse.substitute(index, values) for index in self.indices),
            self.writes,
            tuple(span.renamed(values) for span in self.spans),
            frozenset(var for var in varying if isinstance(var, Var)),
        )


Footprint: TypeAlias = Mapping[Buffer, tuple[Access, ...]]


def gather(accesses: Iterable[tuple[Buffer, Access]]) -> Footprint:
    found: dict[Buffer, dict[Access, None]] = {}
    for buffer, access in accesses:
        found.setdefault(buffer, {})[access] = None
    return {buffer: tuple(each) for buffer, each in found.items()}


def flatten(footprint: Footprint) -> Iterator[tuple[Buffer, Access]]:
    return ((buffer, access) for buffer, each in footprint.items() for access in each)


def access_on_axes(element: Load, axes: Iterable[Axis], writes: bool = False) -> Access:
    access = Access(element.indices, writes)
    for axis in reversed(list(axes)):
        access = access.within(Span.of(axis))
    return access


def _access_of_row(address: Address) -> Access:
    buffer, writes = address.start.buffer, address.access == "write"
    if len(buffer.shape) < 2:
        return Access(None, writes)
    along = Axis(Var("", INT), buffer.shape[-1])
    return access_on_axes(Load(buffer, (*address.start.indices[:-1], along.var)), [along], writes)


class AccessAnalysis:
    """Footprints as seen from outside: buffers that are declared inside are left out."""

    def __init__(self, effects: EffectAnalysis) -> None:
        self.effects = effects
        # By identity, as hashing a statement walks all of it. The entry keeps the key alive.
        self._cache: dict[int, tuple[object, Footprint]] = {}

    def of(self, statement: Statement) -> Footprint:
        if id(statement) not in self._cache:
            self._cache[id(statement)] = (statement, gather(self._accesses(statement)))
        return self._cache[id(statement)][1]

    def of_body(self, body: Body) -> Footprint:
        """The footprint of one run of a body, such as one trip of a loop."""
        if id(body) not in self._cache:
            self._cache[id(body)] = (body, gather(self._body_accesses(body)))
        return self._cache[id(body)][1]

    def _body_accesses(self, body: Body) -> Iterator[tuple[Buffer, Access]]:
        local = set(map(declared, body))
        for statement in body:
            for buffer, access in flatten(self.of(statement)):
                if buffer not in local:
                    if inside := {var for var in access.variables if var in local}:
                        access = replace(access, varying=access.varying | inside)
                    yield buffer, access

    def _accesses(self, statement: Statement) -> Iterator[tuple[Buffer, Access]]:
        if isinstance(statement, LibraryCall) and statement.provider == "host":
            for arg in statement.args:
                if isinstance(arg, Address):
                    yield arg.start.buffer, _access_of_row(arg)
        elif isinstance(statement, Call | LibraryCall | Resize):
            effects = self.effects.of(statement)
            buffers = [symbol for symbol in effects.uses if isinstance(symbol, Buffer)]
            for buffer in sorted(buffers, key=lambda each: each.serial):
                yield buffer, Access(None, buffer in effects.writes)
            return
        axes = statement.axes + statement.reduced if isinstance(statement, Compute) else ()
        for value in traverse.read_expressions(statement):
            for load in traverse.loads(value):
                yield load.buffer, access_on_axes(load, axes)
        if isinstance(statement, Store | Compute):
            yield statement.target.buffer, access_on_axes(statement.target, axes, writes=True)
        span = Span.of(statement) if isinstance(statement, For) else None
        for body in traverse.bodies(statement):
            for buffer, access in flatten(self.of_body(body)):
                yield buffer, access.within(span) if span else access
