"""Substitutes whole-array temporaries into the statements that read them.

Given `a[n], b[n], c[n]`, `inline_producers` turns

    alloc tmp: float64[n]
    tmp[i] := b[i] * c[i] for i < n
    a[i] := a[i] + tmp[i] for i < n

into

    a[i] := a[i] + b[i] * c[i] for i < n

Legal when the temporary is written once, wholly, and nothing changes what its value reads before
the last reader. A reader that writes one of those inputs must remain a valid `Compute`; where only
a row or a column of the input is in the way, that part is copied first.

This restores the expressions of the source. A temporary that the user named or that is read
twice is left to `inline_nests`, which can keep it as a scalar.
"""

from dataclasses import replace

from ndport.translator.analyses import costs
from ndport.translator.analyses.accesses import access_on_axes
from ndport.translator.analyses.context import (
    entry_facts,
    map_bodies_with_facts,
    with_facts,
)
from ndport.translator.analyses.dependences import has_division, may_overlap
from ndport.translator.analyses.effects import EffectAnalysis, state
from ndport.translator.analyses.nests import Timeline, covers, is_in_range_on, point_of, reads_once
from ndport.translator.ir import ops, sizes, traverse
from ndport.translator.ir.expressions import INT, Buffer, Cast, Expr, Load, Var
from ndport.translator.ir.facts import Facts, compare
from ndport.translator.ir.statements import Alloc, Axis, Body, Compute, If, Program, Statement
from ndport.translator.passes.common.rewriting import Substitution, inherit, map_procedures
from ndport.translator.passes.machine import CPU, Machine


def inline_producers(program: Program, machine: Machine = CPU) -> Program:
    effects = EffectAnalysis(program)

    def visit(body: Body, facts: Facts) -> Body:
        known = list(with_facts(body, facts))
        body = tuple(map_bodies_with_facts(each, before, visit) for each, before in known)
        if not any(isinstance(statement, Alloc) for statement in body):
            return body
        return _Inliner(body, [before for _, before in known], effects, machine).run()

    return map_procedures(program, lambda p: replace(p, body=visit(p.body, entry_facts(p))))


class _Inliner:
    def __init__(
        self, body: Body, facts: list[Facts], effects: EffectAnalysis, machine: Machine
    ) -> None:
        # What stands at each position. Its last statement is the one that stood there at first.
        self.places: list[Body] = [(statement,) for statement in body]
        self.facts = facts
        self.timeline = Timeline(body, effects)
        self.machine = machine

    def run(self) -> Body:
        for position, place in enumerate(self.places):
            match place:
                case (Compute(combiner=None, where=None) as producer,):
                    self._try(position, producer)
        return tuple(statement for place in self.places for statement in place)

    def _try(self, position: int, producer: Compute) -> None:
        buffer, timeline = producer.target.buffer, self.timeline
        if buffer not in timeline.declared or timeline.writes[buffer] != [position]:
            return
        first, *readers = timeline.uses[buffer]
        inputs = state(producer.value)
        if first != position or not readers or buffer in inputs:
            return
        if not covers(producer.target, producer.axes):
            return
        if timeline.written_between(inputs, position, readers[-1]):
            return
        if len(readers) > 1 and not _is_free(producer.value):
            return
        changed: dict[int, Body] = {}
        for reader in readers:
            match self.places[reader]:
                case (Compute() as consumer,) if self._pays(producer, consumer):
                    if (merged := _merge(producer, consumer, self.facts[reader])) is None:
                        return
                    changed[reader] = merged
                case _:
                    return
        declaration = timeline.declared[buffer]
        head, *rest = changed[readers[0]]
        changed[readers[0]] = (inherit(head, *self.places[declaration], producer), *rest)
        for at, place in {declaration: (), position: (), **changed}.items():
            self.places[at] = place

    def _pays(self, producer: Compute, consumer: Compute) -> bool:
        buffer = producer.target.buffer
        reads = [load for load in _loads(consumer) if load.buffer is buffer]
        moving = [axis.var for axis in consumer.axes + consumer.reduced]
        if any(has_division(load.indices, moving) for load in reads) and len(buffer.shape) > 1:
            return _keeps_flat_order(producer)
        if _is_free(producer.value):
            return True
        if len(reads) != 1 or (buffer.name and consumer.value != reads[0]):
            return False
        size = costs.length(producer.value) + costs.length(consumer.value) - 1
        return (
            size <= self.machine.longest_expression
            and not any(map(state, reads[0].indices))
            and reads_once(reads[0], consumer.axes + consumer.reduced)
        )


def _loads(compute: Compute) -> list[Load]:
    return [load for value in traverse.read_expressions(compute) for load in traverse.loads(value)]


def _is_free(value: Expr) -> bool:
    """Whether evaluating a value costs no more than loading it."""
    while isinstance(value, Cast):
        value = value.value
    if isinstance(value, Load):
        return costs.cost(value) == 0
    return costs.cost(value) <= (0 if state(value) else 1)


def _keeps_flat_order(producer: Compute) -> bool:
    """Whether a constant or a straight copy, which a reshaped view reads without dividing."""
    value, target = producer.value, producer.target
    if isinstance(value, Load):
        return (value.indices, value.buffer.shape) == (target.indices, target.buffer.shape)
    return not traverse.operands(value) and value not in target.indices


def _merge(producer: Compute, consumer: Compute, facts: Facts) -> Body | None:
    def value_at(indices: tuple[Expr, ...]) -> Expr:
        point = point_of(producer.target, producer.axes, indices)
        return traverse.substitute(producer.value, point)

    def inline(value: Expr) -> Expr:
        if producer.target.buffer not in state(value):
            return value
        if isinstance(value, Load) and value.buffer is producer.target.buffer:
            return value_at(tuple(map(inline, value.indices)))
        return traverse.map_operands(value, inline)

    merged = traverse.map_expressions(consumer, inline)
    assert isinstance(merged, Compute)
    if merged.target.buffer not in state(producer.value):
        return (merged,)
    if any(merged.target.buffer in state(index) for index in merged.target.indices):
        return None
    hazards = overwritten_reads(merged, facts)
    return _copy_first(merged, hazards, facts) if hazards else (merged,)


def overwritten_reads(compute: Compute, facts: Facts) -> list[Load]:
    """The loads that might see what another point of the statement has stored."""
    target, axes = compute.target, compute.axes + compute.reduced
    stored = access_on_axes(target, axes, writes=True)
    return [
        load
        for load in dict.fromkeys(_loads(compute))
        if load.buffer is target.buffer
        and (load != target or compute.combiner)
        and may_overlap(target.buffer, stored, access_on_axes(load, axes), facts)
    ]


def _copy_first(compute: Compute, hazards: list[Load], facts: Facts) -> Body | None:
    """Read broadcast parts of the target from copies, which are far smaller than a temporary."""
    if compute.combiner or compute.where is not None or _has_guard(compute.value):
        return None
    before: list[Statement] = []
    copies: dict[Expr, Expr] = {}
    for load in hazards:
        used = [axis for axis in compute.axes if axis.var in traverse.variables(load)]
        unused = [axis for axis in compute.axes if axis not in used]
        if any(map(state, load.indices)) or all(
            sizes.literal(axis.extent) is not None for axis in unused
        ):
            return None
        name = f"old_{load.buffer.name}" if load.buffer.name else ""
        copy = Buffer(name, load.dtype, tuple(axis.extent for axis in used))
        axes = tuple(Axis(Var(axis.var.name, INT), axis.extent) for axis in used)
        renaming = Substitution({old.var: new.var for old, new in zip(used, axes, strict=True)})
        target = Load(copy, tuple(axis.var for axis in axes))
        filling: Statement = Compute(target, axes, renaming.element(load))
        # An index may be in range only where the other axes have a point.
        has_points = ops.all_of(*(compare("ge", axis.extent, 1) for axis in unused))
        if not (facts.prove(has_points) or is_in_range_on(load, used, facts)):
            filling = If(has_points, (filling,))
        before += [Alloc(copy), filling]
        copies[load] = Load(copy, tuple(axis.var for axis in used))

    def redirect(value: Expr) -> Expr:
        return copies.get(value) or traverse.map_operands(value, redirect)

    return (*before, replace(compute, value=redirect(compute.value)))


def _has_guard(value: Expr) -> bool:
    return any(getattr(part, "guarded", False) for part in traverse.subexpressions(value))
