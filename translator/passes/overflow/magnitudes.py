"""How large each int64 value of a program can be.

A variable or a temporary array holds only what some statement gives it, so the order of the
statements is ignored. Variables that feed each other are bounded if each assignment adds a step
to one of them, as a counter's does: they then move by at most that step each time that it runs.
So they are if the tests before each assignment bound what it gives.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import add, mul, or_
from typing import NamedTuple, TypeAlias

import numpy as np

from ndport.translator.analyses import context
from ndport.translator.analyses.effects import Symbol, calls, symbols
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import (
    BOOL,
    INT,
    Cast,
    Const,
    Expr,
    Load,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.traverse import bodies
from ndport.translator.passes.overflow.bounds import (
    ANY,
    LARGEST_COUNT,
    NONE,
    WIDE,
    ZERO,
    Bound,
    Formula,
    Interval,
)

_SMALL = 2**16  # a larger bound is not worth a limit on the arguments
_ONCE = Bound.of(1)
_OFTEN = Bound(LARGEST_COUNT)
_UNKNOWN = Var("", INT)  # what a statement that we cannot follow leaves behind
_ITSELF = ((Var("", INT), 0),)  # stands for the largest of the variables in a cycle
_Loops: TypeAlias = tuple[ir.For | None, ...]  # None repeats any number of times


class _Source(NamedTuple):
    value: Expr
    loops: _Loops = ()
    is_summed: bool = False
    facts: Facts = Facts()  # where it is given


class Magnitudes:
    def __init__(self, program: ir.Program) -> None:
        entry = program.entry
        self.extents = _plain_extents(entry)
        self._arguments = frozenset(entry.scalars)
        self._procedures = {each.name: each for each in program.procedures}
        self._sources: dict[Symbol, list[_Source]] = defaultdict(list)
        self._counters: dict[Var, ir.For] = {}
        self._names: dict[Var, Expr] = {}
        self._known: dict[Expr | Symbol, Interval] = {}
        self._reached: dict[Symbol, set[Symbol]] = {}
        self._collect(entry.body, (), Facts())
        versions = set(calls(entry.body))
        for procedure in program.procedures:
            loops = () if procedure.name in versions else (None,)
            self._collect(procedure.body, loops, context.entry_facts(procedure))
        self._fixed = {var for name in versions for var in self._procedures[name].scalars}
        for procedure in (entry, *program.procedures):
            for buffer in procedure.buffers:
                self._sources[buffer].append(_Source(_UNKNOWN))

    def _collect(self, body: ir.Body, loops: _Loops, before: Facts) -> None:
        for statement, facts in context.with_facts(body, before):
            inside = loops
            match statement:
                case ir.Let(var, value) if value is not None and not var.mutable:
                    self._names[var] = value
                case ir.Let(var, value) | ir.Assign(var, value):
                    self._sources[var].append(_Source(value or sizes.ZERO, loops, facts=facts))
                case ir.Store(target, value):
                    self._sources[target.buffer].append(_Source(value, loops))
                case ir.Compute(target, axes, value, reduced, combiner):
                    for axis in axes + reduced:
                        counted = ir.For(axis.var, sizes.ZERO, axis.extent, sizes.ONE, ())
                        self._counters[axis.var] = counted
                    # An empty maximum is an error, so its identity is never read.
                    known = value if combiner in (None, "add", "min", "max") else _UNKNOWN
                    self._sources[target.buffer].append(_Source(known, loops, combiner == "add"))
                case ir.For(var):
                    self._counters[var], inside = statement, (*loops, statement)
                case ir.While():
                    inside = (*loops, None)
                case ir.Call(name, buffers, scalars, results):
                    callee = self._procedures[name]
                    given = zip(
                        (*callee.scalars, *results), (*scalars, *callee.results), strict=True
                    )
                    for var, value in given:
                        self._sources[var].append(_Source(value, (None,)))
                    for buffer in buffers:
                        self._sources[buffer].append(_Source(_UNKNOWN))
                case ir.LibraryCall(_, args):
                    for arg in args:
                        if isinstance(arg, ir.Address):
                            self._sources[arg.start.buffer].append(_Source(_UNKNOWN))
            for inner, there in zip(
                bodies(statement), context.facts_inside(statement, facts), strict=True
            ):
                self._collect(inner, inside, there)

    def of(self, value: Expr) -> Interval:
        """Of the exact value, which for a polynomial or a power may not fit in 64 bits."""
        if (known := self._known.get(value)) is None:
            known = self._known[value] = self._compute(value)
        return known

    def of_term(self, atoms: tuple[Expr, ...], factor: int) -> Interval:
        return reduce(mul, map(self.of, atoms), Interval.of(factor))

    def _compute(self, value: Expr) -> Interval:
        match value:
            case Const(number):
                return Interval.of(int(number.real))
            case Var() if value in self._arguments:
                return self._argument(value)
            case Cast(inner) if inner.dtype.kind in "biu" and inner.dtype.itemsize < INT.itemsize:
                return self.of(inner) if inner in self._arguments else _of_dtype(inner)
            case _ if value.dtype != INT:
                return _of_dtype(value)
            case Cast(inner) if inner.dtype.kind == "f":
                return Interval(ANY.below, Bound(int(math.nextafter(WIDE, 0))))
            case Var() if value in self._names:
                return self.of(self._names[value]).in_64_bits()
            case Var() if value in self._counters:
                return self._counter(self._counters[value])
            case Var():
                return self._held(value)
            case Load(buffer) if buffer.data is not None:
                ends = (buffer.data.min(initial=0), buffer.data.max(initial=0))
                return Interval.of(int(ends[0])) | Interval.of(int(ends[1]))
            case Load(buffer):
                return self._held(buffer)
            case Size(terms):
                return reduce(add, (self.of_term(*term) for term in terms))
            case Select(_, then, otherwise):
                return self.of(then) | self.of(otherwise)
            case Op():
                return self._operation(value)
        return ANY

    def _argument(self, var: Var) -> Interval:
        whole = Interval(NONE, _OFTEN) if var in self.extents else _of_dtype(var)
        below = Bound(whole.below.limit, {((var, -1),): 1}) if whole.below.limit else NONE
        return Interval(below, Bound(whole.above.limit, {((var, 1),): 1}))

    def _counter(self, loop: ir.For) -> Interval:
        start, stop, step = (
            self.of(each).in_64_bits() for each in (loop.start, loop.stop, loop.step)
        )
        if loop.descending:
            start, stop = -start, -stop
        farthest = Bound(start.above.limit + step.limit * LARGEST_COUNT)
        covered = Interval(start.below, stop.above & farthest)
        return -covered if loop.descending else covered

    def _operation(self, value: Op) -> Interval:
        if not value.args:
            return Interval(NONE, Bound.of(_SMALL))  # a count of threads
        if value.name == "pow":
            return self._power(*value.args)
        x, *others = (self.of(arg) for arg in value.args)
        y = others[0] if others else ZERO
        match value.name:
            case "add" | "sub" | "mul" | "neg":
                exact = {"add": x + y, "sub": x + -y, "mul": x * y, "neg": -x}[value.name]
                return exact if exact.fits else ANY
            case "bitand" if not (x.below.limit and y.below.limit):
                natural = [each.above for each in (x, y) if not each.below.limit]
                return Interval(NONE, reduce(Bound.__and__, natural))
            case "bitand" | "bitor" | "bitxor" | "invert":
                above = Bound.of(2) * (x.reach | y.reach) + _ONCE
                is_signed = x.below.limit or y.below.limit or value.name == "invert"
                return Interval(above if is_signed else NONE, above).in_64_bits()
        x, y = x.in_64_bits(), y.in_64_bits()
        match value.name:
            case "min":
                return Interval(x.below | y.below, x.above & y.above)
            case "max":
                return Interval(x.below & y.below, x.above | y.above)
            case "abs":
                return Interval(NONE, x.reach).in_64_bits()
            case "wrap":
                return Interval(x.below, x.above | y.above)
            case "mod" | "rem":
                return y
            case "floordiv" | "quot" | "shr":
                return self._quotient(value, x, y)
        return ANY

    @staticmethod
    def _quotient(value: Op, x: Interval, y: Interval) -> Interval:
        number = sizes.literal(value.args[1])
        if number is not None and number > 0:
            divisor = 2 ** min(number, 63) if value.name == "shr" else number
            return Interval(x.below / divisor + _ONCE if x.below.limit else NONE, x.above / divisor)
        return x | -x if value.name != "shr" and y.below.limit else x

    def _power(self, base: Expr, exponent: Expr) -> Interval:
        x, count = self.of(base), self.of(exponent).above.limit
        limit = min(max(x.limit, 1) ** min(count, 65), 4 * WIDE)
        above = Bound.of(limit) if limit <= _SMALL else Bound(limit)
        return Interval(above if x.below.limit else NONE, above)

    def _held(self, symbol: Symbol) -> Interval:
        if symbol not in self._sources:
            return ANY
        if symbol not in self._known:
            reached = self._reach(symbol)
            if symbol in reached:
                cycle = [each for each in reached if symbol in self._reach(each)]
                cycle.sort(key=lambda each: each.serial)
                self._known.update(dict.fromkeys(cycle, self._of_cycle(cycle)))
            else:
                self._known[symbol] = reduce(or_, map(self._given, self._sources[symbol]))
        return self._known[symbol]

    def _given(self, source: _Source) -> Interval:
        given = self.of(source.value)
        if source.is_summed:
            given *= Interval(NONE, _OFTEN)
            return given if given.fits else ANY
        return given.in_64_bits()

    def _reach(self, symbol: Symbol) -> set[Symbol]:
        """The variables and arrays whose contents decide those of this one."""
        if symbol not in self._reached:
            seen: set[Symbol] = set()
            pending = list(self._inputs(symbol))
            while pending:
                if (each := pending.pop()) not in seen and each.dtype == INT:
                    seen.add(each)
                    pending += self._inputs(each)
            self._reached[symbol] = {each for each in seen if each in self._sources}
        return self._reached[symbol]

    def _inputs(self, symbol: Symbol) -> Iterator[Symbol]:
        values = [source.value for source in self._sources.get(symbol, ())]
        if isinstance(symbol, Var) and symbol in self._names:
            values.append(self._names[symbol])
        elif isinstance(symbol, Var) and (loop := self._counters.get(symbol)):
            values += (loop.start, loop.stop, loop.step)
        for value in values:
            yield from symbols(value)

    def _of_cycle(self, cycle: list[Symbol]) -> Interval:
        itself = Bound(WIDE, {_ITSELF: 1})
        settled = self._known
        # What is found from here on is in terms of `itself`, and is forgotten afterwards.
        self._known = {key: each for key, each in settled.items() if key in self._sources}
        self._known.update(dict.fromkeys(cycle, Interval(itself, itself)))
        try:
            start, moved = NONE, NONE
            for symbol in cycle:
                for source in self._sources[symbol]:
                    for value in self._alternatives(source.value):
                        reach = self._reach_of(symbol, source._replace(value=value))
                        if reach is None:
                            return ANY
                        start, moved = start | reach[0], moved + reach[1]
            return Interval(start + moved, start + moved).in_64_bits()
        finally:
            self._known = settled

    def _reach_of(self, symbol: Symbol, source: _Source) -> tuple[Bound, Bound] | None:
        """How far one source puts a cycle from zero, and how far it moves it in all."""
        reach = self._given(source).reach
        if reach.limit < WIDE / 2 or (reach.formula is not None and not _mentions_itself(reach)):
            return _without_itself(reach), NONE
        if reach.formula is not None and (step := _step(reach)) is not None:
            moved = self._valued(step) * self._repeats(source.loops)
            if moved.limit < WIDE / 2 or moved.formula is not None:
                return NONE, moved
        # As in a bisection, where a test keeps it within an array.
        most = source.facts.upper_bound(source.value, self._fixed.__contains__)
        least = symbol.least if isinstance(symbol, Var) else None
        floor = (
            source.facts.floor(source.value, self._fixed.__contains__) if least is None else least
        )
        if most is None or floor is None:
            return None
        return self.of(most).above | self.of(sizes.size(floor)).below, NONE

    def _alternatives(self, value: Expr) -> Iterator[Expr]:
        """Values between which this one lies."""
        match value:
            case Var() if value in self._names:
                parts: tuple[Expr, ...] = (self._names[value],)
            case Op("min" | "max", args) if self.of(value).limit >= WIDE / 2:
                parts = args
            case Select(_, then, otherwise):
                parts = then, otherwise
            case _:
                yield value
                return
        for part in parts:
            yield from self._alternatives(part)

    def _valued(self, formula: Formula) -> Bound:
        terms = (
            reduce(mul, (self.of(var).limit for var, _ in product), scale)
            for product, scale in formula.items()
        )
        return Bound(math.ceil(sum(terms)), formula)

    def _repeats(self, loops: _Loops) -> Bound:
        total = _ONCE
        for loop in loops:
            total *= self.of(sizes.sub(loop.stop, loop.start)).reach if loop else _OFTEN
        return _without_itself(total) & _OFTEN


def _mentions_itself(bound: Bound) -> bool:
    return any(_ITSELF[0] in product for product in bound.formula or ())


def _without_itself(bound: Bound) -> Bound:
    return Bound(bound.limit) if _mentions_itself(bound) else bound


def _step(bound: Bound) -> Formula | None:
    """What a bound adds to the cycle's own, if it does no more than that."""
    rest = dict(bound.formula or {})
    return None if rest.pop(_ITSELF, 0) > 1 or _mentions_itself(Bound(0, rest)) else rest


def _of_dtype(value: Expr) -> Interval:
    if value.dtype == BOOL:
        return Interval.of(1)
    if value.dtype.kind not in "iu" or value.dtype.itemsize == INT.itemsize:
        return ANY
    limits = np.iinfo(value.dtype)
    if value.dtype.itemsize == 1:  # a wider dtype says nothing of the actual values
        return Interval.of(int(limits.min)) | Interval.of(int(limits.max))
    return Interval(Bound(-int(limits.min)) if limits.min else NONE, Bound(int(limits.max)))


def _plain_extents(entry: ir.Procedure) -> frozenset[Var]:
    """The arguments that are the length of an axis."""
    extents = (extent for buffer in entry.buffers for extent in buffer.shape)
    return frozenset(each for each in extents if isinstance(each, Var))
