"""Tests each Python integer where it is used, unless it cannot outgrow 64 bits.

Given `a: int64[2]`, `check_overflow` turns

    let x: int64 = a[0]
    a[1] = x + 1

into

    let x: int64 = a[0]
    check x <= 9223372036854775806 else OverflowError('a Python integer outgrows 64 bits')
    a[1] = x + 1

An index such as `x[i * stride]` stays as it is, with one test of `n * stride` on entry.
The frontend computes with unbounded polynomials, so one that only feeds a mask, or that cancels,
is never tested. After this, every `Size` that is evaluated fits.
"""

import copy
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from operator import mul

from ndport.translator.analyses import context
from ndport.translator.diagnostics import Place
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import (
    FALSE,
    FLOAT,
    INT,
    TRUE,
    Buffer,
    Const,
    Expr,
    Load,
    Op,
    Size,
    Var,
)
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import Comment
from ndport.translator.ir.traverse import (
    map_expressions,
    map_operands,
    read_expressions,
    subexpressions,
    variables,
    walk,
)
from ndport.translator.passes.overflow.bounds import Bound
from ndport.translator.passes.overflow.exact import Spelled, Speller
from ndport.translator.passes.overflow.limits import MODEST, ArgumentLimits
from ndport.translator.passes.overflow.magnitudes import Magnitudes
from ndport.translator.result_forms import GUIDE, UNMET_GUARD

TOO_BIG = "the array is too big"
_MOST_ELEMENTS = 1e17  # of 16 bytes each, with room for a few such arrays in one workspace


def check_overflow(program: ir.Program, checked: bool) -> ir.Program:
    signature, entry = program.signature, program.entry
    magnitudes = Magnitudes(program)
    is_provisional = signature.returns is not None and signature.presets.keys() == {GUIDE}
    takes_any_call = signature.returns is not None and not signature.presets
    presets = None if takes_any_call else signature.presets.values()
    limits = ArgumentLimits(entry, magnitudes.extents, presets, is_provisional)

    def tested(procedure: ir.Procedure) -> ir.Procedure:
        tester = _Tester(procedure, magnitudes, limits, checked, program.place)
        return replace(procedure, body=tester.body(procedure.body, context.entry_facts(procedure)))

    procedures = tuple(map(tested, program.procedures))
    match entry.body:
        case (ir.If(guard) as choice,):
            # Arguments that are too large for a guard are unusual ones: the general version's.
            own = copy.copy(limits)
            spelled = Speller(magnitudes, own, context.entry_facts(entry), True).exact(guard)
            is_safe = ops.all_of(own.condition(limits), spelled.is_right) if checked else TRUE
            guard = ops.select(is_safe, spelled.value, FALSE, guarded=True)
            entry = replace(entry, body=(replace(choice, condition=guard),))
        case _:
            entry = tested(entry)
    if checked and (condition := limits.condition()) != TRUE:
        exception = UNMET_GUARD if is_provisional else "OverflowError"
        failure = ir.Failure(program.place, exception, "the arguments are too large")
        entry = replace(entry, body=(ir.Check(condition, failure), *entry.body))
    return replace(program, entry=entry, procedures=procedures)


class _Tester:
    def __init__(
        self,
        procedure: ir.Procedure,
        magnitudes: Magnitudes,
        limits: ArgumentLimits,
        checked: bool,
        place: Place,
    ) -> None:
        self._magnitudes, self._limits = magnitudes, limits
        self._checked, self._place = checked, place
        read = (value for each in walk(procedure.body) for value in read_expressions(each))
        self._uses = Counter(var for value in read for var in variables(value))
        self._named: dict[Expr, ir.Let] = {}

    def body(self, body: ir.Body, facts: Facts, around: frozenset[type] = frozenset()) -> ir.Body:
        result: list[ir.Statement] = []
        comments: tuple[Comment, ...] = ()
        for old in body:
            may_limit = self._prefers_limits(old, around)
            new = self._statement(old, Speller(self._magnitudes, self._limits, facts, may_limit))
            comments += old.comments
            for statement in new:
                if statement.comments != comments:
                    statement = replace(statement, comments=comments)
                comments = ()
                inner = partial(self.body, around=around | {type(statement)})
                result.append(context.map_bodies_with_facts(statement, facts, inner))
                facts = context.facts_after(statement, facts)
        return tuple(result)

    def _prefers_limits(self, statement: ir.Statement, around: frozenset[type]) -> bool:
        """A limit turns away some calls that would work, so it is kept for where it gains speed."""
        if self._limits.is_provisional or not around.isdisjoint((ir.For, ir.While)):
            return True
        # A branch may be there to keep large arguments away.
        return ir.If not in around and not isinstance(statement, ir.Store | ir.Assign)

    def _statement(self, statement: ir.Statement, speller: Speller) -> ir.Body:
        if isinstance(statement, ir.Check) and statement.failure.exception != "IndexError":
            # What a limit could settle is left to what follows, or to the test of an argument.
            willing = replace(speller, may_limit=True)
            statement = replace(statement, condition=willing.total(statement.condition))
        if statement.is_trusted:
            return (_with_low_bits(statement, speller),)
        conditions: list[tuple[Expr, Expr]] = []  # each with the value that needs it

        def by(spell: Callable[[Expr], Spelled]) -> Callable[[Expr], Expr]:
            def change(value: Expr) -> Expr:
                spelled = spell(value)
                conditions.append((spelled.is_right, value))
                return spelled.value

            return change

        def target(element: Load) -> Load:
            return Load(element.buffer, tuple(map(by(speller.index), element.indices)))

        before: list[ir.Statement] = []
        match statement:
            case ir.Let(var, value) if value and var.dtype == INT and not self._is_used(var):
                # It only offers a name, which a value that is tested elsewhere has no use for.
                self._named.setdefault(value, statement)
                parts = (each for each in subexpressions(value) if isinstance(each, Size))
                is_plain = all(speller.is_modest(each, impose=False) for each in parts)
                return (statement,) if is_plain else ()
            case ir.Alloc(buffer):
                for extent in buffer.shape:
                    by(speller.size)(extent)
                conditions.append((self._can_be_addressed(buffer), sizes.ZERO))
                new: ir.Statement = statement
            case ir.For(_, _, Size((((Var(),), 1), ((), 1))), sizes.ONE, body) if not any(
                isinstance(each, ir.Exit | ir.Check) for each in walk(body)
            ):
                # Python would never finish `range(1, n + 1)` for the one `n` that overflows.
                new = replace(statement, start=by(speller.size)(statement.start))
            case ir.For():
                size = by(speller.size)
                new = map_expressions(_with_safe_step(statement, speller, size), size)
            case ir.Resize() | ir.Call() | ir.LibraryCall():
                new = map_expressions(statement, by(speller.size), target)
            case ir.Compute(_, axes, _, reduced):
                exact, size = by(speller.exact), by(speller.size)
                new = self._compute(statement, axes + reduced, exact, size, speller.cheapest_ratio)
            case ir.Check(condition, failure) if failure.exception == "IndexError":
                first, spelled = speller.bounds_test(condition)
                if first != TRUE and not speller.facts.prove(first):
                    before.append(ir.Check(first, failure, origins=statement.origins))
                new = replace(statement, condition=by(lambda _: spelled)(condition))
            case _:
                new = map_expressions(statement, by(speller.exact), target)
        tests = self._tests(statement, conditions, speller.facts) if self._checked else ()
        return (*tests, *before, statement if new == statement else new)

    def _can_be_addressed(self, buffer: Buffer) -> Expr:
        """That a temporary's bytes can be counted, unless only vast arguments could prevent it."""
        lengths = (self._magnitudes.of(extent).above for extent in buffer.shape)
        if self._limits.is_within_two_arrays(reduce(mul, lengths, Bound.of(1))):
            return TRUE
        extents = (ops.cast(extent, FLOAT) for extent in buffer.shape)
        count = reduce(partial(ops.op, "mul"), extents)
        return ops.op("lt", count, Const(_MOST_ELEMENTS, FLOAT))

    def _is_used(self, var: Var) -> bool:
        return var.mutable or var in self._uses

    @staticmethod
    def _compute(
        compute: ir.Compute,
        axes: Iterable[ir.Axis],
        exact: Callable[[Expr], Expr],
        size: Callable[[Expr], Expr],
        ratio: Callable[[Expr, Expr], Expr],
    ) -> ir.Statement:
        """What varies along the axes is NumPy's own arithmetic, or an index that is in range."""
        moving = {axis.var for axis in axes}
        extents = {axis.extent for axis in axes}

        def change(value: Expr) -> Expr:
            if value in extents:
                return size(value)
            if isinstance(value, Load):
                return map_operands(value, inside)
            if moving.isdisjoint(variables(value)):
                return exact(value)
            if isinstance(value, Op) and value.name == "ratio":
                value = ratio(*value.args)
            if isinstance(value, Size):
                fixed = {m: k for m, k in value.terms if all(map(is_fixed, m))}
                size(sizes.from_terms(fixed))
            return map_operands(value, change)

        def is_fixed(atom: Expr) -> bool:
            return moving.isdisjoint(variables(atom))

        def inside(index: Expr) -> Expr:
            return map_operands(index, change) if isinstance(index, Size) else change(index)

        def target(element: Load) -> Load:
            return Load(element.buffer, tuple(map(inside, element.indices)))

        return map_expressions(compute, change, target)

    def _tests(
        self, statement: ir.Statement, conditions: list[tuple[Expr, Expr]], facts: Facts
    ) -> ir.Body:
        tests = {}
        for condition, value in conditions:
            if condition != TRUE and condition not in tests and not facts.prove(condition):
                source = self._named.get(value, statement)
                place = source.origins[0] if source.origins else self._place
                if isinstance(statement, ir.Alloc):
                    failure = ir.Failure(place, "MemoryError", TOO_BIG)
                else:
                    text = "a Python integer outgrows 64 bits"
                    failure = ir.Failure(place, "OverflowError", text)
                tests[condition] = ir.Check(condition, failure, origins=(place,))
        return tuple(tests.values())


def _with_low_bits(statement: ir.Statement, speller: Speller) -> ir.Statement:
    """A library function's arguments were tested, but a masked one may have terms that overflow."""
    parts = (part for value in read_expressions(statement) for part in subexpressions(value))
    if not any(map(_is_masked, parts)):
        return statement
    speller = replace(speller, may_limit=False)

    def change(value: Expr) -> Expr:
        return speller.exact(value).value if _is_masked(value) else map_operands(value, change)

    return map_expressions(statement, change)


def _is_masked(value: Expr) -> bool:
    is_mask = isinstance(value, Op) and value.name in ("bitand", "mod")
    return is_mask and any(isinstance(part, Size) for part in subexpressions(value))


def _with_safe_step(loop: ir.For, speller: Speller, require: Callable[[Expr], Expr]) -> ir.For:
    """The counter takes one step past the end, and that must fit too."""
    if abs(sizes.literal(loop.step) or 0) == 1 or speller.is_modest(sizes.add(loop.var, loop.step)):
        return loop
    if speller.is_modest(loop.stop) and speller.is_modest(sizes.sub(loop.stop, loop.start)):
        # Any step that is longer than the range gives the same single trip.
        limit = int(MODEST)
        step = (
            sizes.maximum(loop.step, -limit) if loop.descending else sizes.minimum(loop.step, limit)
        )
        return replace(loop, step=step)
    require(sizes.add(loop.stop, loop.step, 1 if loop.descending else -1))
    return loop
