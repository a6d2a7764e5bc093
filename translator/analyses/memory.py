"""Which kind of memory a buffer can live in, and how much of it to set aside."""

from collections.abc import Iterable
from functools import cached_property

from ndport.translator.analyses import thresholds
from ndport.translator.analyses.context import defines_size, entry_facts, walk_with_facts
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import Buffer, Const, Expr, Op, Size, Var
from ndport.translator.ir.facts import Facts
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Body,
    Call,
    For,
    Let,
    LibraryCall,
    Procedure,
)

_TOTAL_FORMS = {"quot": "floordiv", "rem": "mod"}


def element_count(buffer: Buffer) -> Expr:
    return sizes.mul(*buffer.shape)


def fits_stack(buffer: Buffer) -> bool:
    count = sizes.literal(element_count(buffer))
    literal = all(isinstance(extent, Const) for extent in buffer.shape)
    return (
        literal
        and count is not None
        and 0 < count * buffer.dtype.itemsize <= thresholds.STACK_BYTES
    )


def addressed_buffers(body: Body) -> set[Buffer]:
    """The buffers that are used other than through loads and stores."""
    found: set[Buffer] = set()
    for statement in traverse.walk(body):
        if isinstance(statement, Call):
            found.update(statement.buffers)
        elif isinstance(statement, LibraryCall):
            found.update(arg.start.buffer for arg in statement.args if isinstance(arg, Address))
    return found


def clamped(extents: Iterable[Expr], facts: Facts) -> tuple[Expr, ...]:
    return tuple(each if facts.nonnegative(each) else sizes.maximum(each, 0) for each in extents)


class Capacities:
    """Bounds on the sizes of one procedure's buffers that its callers can evaluate."""

    def __init__(self, procedure: Procedure) -> None:
        self._procedure = procedure
        self._scalars = frozenset(procedure.scalars)
        self.facts = entry_facts(procedure)
        self._definitions: dict[Var, Expr] = {}
        self._counters: set[Var] = set()
        self._expansions: dict[Expr, Expr] = {}
        for statement in traverse.walk(procedure.body):
            match statement:
                case Let(var, value) if value is not None and defines_size(statement):
                    self._definitions[var] = value
                case For(var):
                    self._counters.add(var)

    def is_known_at_entry(self, value: Expr) -> bool:
        return traverse.variables(value) <= self._scalars and not any(traverse.loads(value))

    def expand(self, value: Expr) -> Expr:
        """Spell a value without local names, and so that it is safe for any arguments."""
        if value not in self._expansions:
            if isinstance(value, Var) and value in self._definitions:
                result = self.expand(self._definitions[value])
            else:
                result = traverse.map_operands(value, self.expand)
            if isinstance(result, Op) and result.name in _TOTAL_FORMS:
                result = ops.op(_TOTAL_FORMS[result.name], *result.args)
            self._expansions[value] = result
        return self._expansions[value]

    def of(self, buffer: Buffer, facts: Facts) -> Expr | None:
        """An element count that is never negative, or None if only the heap will do."""
        if buffer.growable:
            return None
        bounds = []
        from_data = False
        for extent in map(self.expand, buffer.shape):
            if self.is_known_at_entry(extent):
                bounds.append(extent)
                continue
            bound = facts.upper_bound(extent, self._scalars.__contains__)
            if bound is None or not self.is_known_at_entry(bound):
                return None
            if _largest_constant(bound) > max(
                _largest_constant(extent), thresholds.PLAUSIBLE_CONSTANT
            ):
                return None
            from_data |= not traverse.variables(extent) <= self._scalars | self._counters
            bounds.append(self.expand(bound))
        count = sizes.mul(*clamped(bounds, self.facts))
        # Bounds on a selection can be far too high, and a product of them beyond any memory.
        several = sum(not isinstance(extent, Const) for extent in buffer.shape) > 1
        return None if from_data and several and not self.is_modest(count) else count

    def is_modest(self, count: Expr) -> bool:
        """Whether some argument is at least this large, so that the memory is surely there."""
        return any(self.facts.at_most(count, other) for other in self._argument_counts)

    @cached_property
    def _argument_counts(self) -> list[Expr]:
        return list(dict.fromkeys(map(element_count, self._procedure.buffers)))

    def needs_heap(self, loop: For, facts: Facts) -> bool:
        """Whether a loop allocates as it runs, given the facts before it."""
        if not any(isinstance(each, Alloc) for each in traverse.walk(loop.body)):
            return False
        return any(
            self.of(each.buffer, known) is None
            for each, known in walk_with_facts((loop,), facts)
            if isinstance(each, Alloc) and not fits_stack(each.buffer)
        )


def _largest_constant(value: Expr) -> int:
    largest = 0
    for part in traverse.subexpressions(value):
        if isinstance(part, Size):
            largest = max(largest, *(abs(factor) for _, factor in part.terms))
        elif isinstance(part, Const) and part.dtype.kind in "iu":
            largest = max(largest, abs(int(part.value.real)))
    return largest
